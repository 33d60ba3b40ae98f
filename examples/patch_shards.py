"""Apply a patch to every record of many TFRecord shards, on Dask.

    python examples/patch_shards.py PATCH SHARD... -o OUT_DIR [-s SCHEMA] [-t TYPE] [--workers N | --scheduler ADDRESS]

`save` gives its executor one task for each shard, whose output has the same name in OUT_DIR. The class and the patch
travel to the workers as pickles, so those need dynmsg and the shards' paths, but not the schema's files. If a task
fails or is killed, no shard is written.
"""

from __future__ import annotations

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import distributed

import dynmsg

dask: Any = distributed  # Most of its interface has no annotations.


def local_cluster(workers: int) -> Any:
    """Start worker processes that only this machine can reach. Each process serves HTTP even without a dashboard."""
    return dask.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    )


def run(options: argparse.Namespace) -> dynmsg.Report:
    schema = dynmsg.load(*options.schema) if options.schema else None
    with ExitStack() as stack:
        shards = stack.enter_context(dynmsg.open(options.shards, options.type, schema=schema, format="tfrecord"))
        cluster = options.scheduler or (options.workers > 0 and stack.enter_context(local_cluster(options.workers)))
        executor = stack.enter_context(dask.Client(cluster)).get_executor(pure=False) if cluster else None
        return shards.edit(options.patch, allow_empty=True).save(f"{options.out}/", executor=executor)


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
    try:
        report = run(options)
    except (dynmsg.Error, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"wrote {report.records} records in {len(options.shards)} shards to {options.out}")


if __name__ == "__main__":
    main()
