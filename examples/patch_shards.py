"""Apply a patch to every record of many TFRecord shards, on Dask.

    python examples/patch_shards.py PATCH SHARD... -o OUT_DIR [-s SCHEMA] [-t TYPE] [--workers N | --scheduler ADDRESS]

Each shard is one task, and its output has the same name in OUT_DIR. The class and the patch travel to the workers as
pickles, so those need dynmsg and the shards' paths, but not the schema's files. `write_records` is atomic: a task that
fails or is killed leaves no partial shard, and Dask may run it again.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

import distributed

import dynmsg

dask: Any = distributed  # Most of its interface has no annotations.


def patch_shard(source: Path, *, out: Path, record_type: type[dynmsg.Message], patch: dynmsg.Patch) -> int:
    """Patch one shard, a record at a time, and return how many records it has. One that does not match is kept."""
    with dynmsg.read_records(source, record_type, format="tfrecord") as records:
        patched = (patch.apply(record, allow_empty=True) for record in records)
        return dynmsg.write_records(out / source.name, patched, format="tfrecord")


def local_cluster(workers: int) -> Any:
    """Start worker processes that only this machine can reach. The scheduler serves HTTP even without a dashboard."""
    return dask.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def run_on(cluster: Any, task: partial[int], shards: list[Path]) -> list[int]:
    """Run the task for each shard on a cluster, or at a scheduler's address."""
    with dask.Client(cluster) as client:
        futures = client.map(task, shards, pure=False)
        dask.wait(futures)  # One damaged shard does not stop the others.
        return list(client.gather(futures))


def run(options: argparse.Namespace) -> list[int]:
    schema = dynmsg.load(*options.schema) if options.schema else dynmsg.bundled("tensorflow")
    patch = dynmsg.Patch.from_yaml(options.patch.read_text(encoding="utf-8"))
    task = partial(patch_shard, out=options.out.absolute(), record_type=schema.find(options.type), patch=patch)
    shards = [shard.absolute() for shard in options.shards]
    options.out.mkdir(parents=True, exist_ok=True)
    if options.scheduler:
        return run_on(options.scheduler, task, shards)
    if options.workers < 1:
        return list(map(task, shards))
    with local_cluster(options.workers) as cluster:
        return run_on(cluster, task, shards)


def main() -> None:
    parser = argparse.ArgumentParser(description="Apply a patch to every record of TFRecord shards, on Dask.")
    parser.add_argument("patch", metavar="PATCH", type=Path, help="a patch file")
    parser.add_argument("shards", metavar="SHARD", type=Path, nargs="+")
    parser.add_argument("-o", "--out", metavar="OUT_DIR", type=Path, required=True)
    parser.add_argument("-s", "--schema", action="append", help="what dynmsg.load takes (default: TensorFlow's)")
    parser.add_argument("-t", "--type", default="tensorflow.Example", help="the records' type (default: %(default)s)")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", metavar="N", type=int, default=2, help="local processes (default 2; 0: this one)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="a running cluster's, such as tcp://HOST:8786")
    options = parser.parse_args()
    if len({shard.name for shard in options.shards}) < len(options.shards):
        parser.error("two shards have the same name, so one's output would replace the other's")
    try:
        counts = run(options)
    except (dynmsg.Error, OSError, UnicodeError) as error:
        sys.exit(f"error: {error}")
    print(f"wrote {sum(counts)} records in {len(counts)} shards to {options.out}")


if __name__ == "__main__":
    main()
