"""The examples that are programs. Those on Dask and gRPC use real processes and sockets of this machine."""

import runpy
import subprocess
import sys
from pathlib import Path

import grpc
import psutil
import pytest

import dynmsg

EXAMPLES = Path(__file__).parents[2] / "examples"
PROTO = Path(__file__).parents[1] / "protos" / "zoo3.proto"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def job(zoo, tmp_path):
    """The arguments for patching three shards of a type that is not TensorFlow's."""
    shards = [tmp_path / name for name in ("a.tfrecord", "b.tfrecord", "c.tfrecord.gz")]
    for shard in shards:
        dynmsg.write_records(shard, (zoo["zoo3.Pen"](label=shard.name, area=area) for area in range(50)))
    patch = tmp_path / "patch.yaml"
    patch.write_text(dynmsg.Patch("[area >= 48].notes += large").to_yaml())
    return [patch, *shards, "-s", PROTO, "-t", "Pen"]


@pytest.mark.not_under_wine("Dask's workers do not start")
def test_two_workers_write_what_one_process_does(job, zoo, tmp_path):
    for workers in (0, 2):
        result = run("patch_shards.py", *job, "-o", tmp_path / str(workers), "--workers", workers)
        assert "wrote 150 records in 3 shards" in result.stdout, result.stderr
    assert contents(tmp_path / "2") == contents(tmp_path / "0")
    pens = dynmsg.read_records(tmp_path / "2/c.tfrecord.gz", zoo["zoo3.Pen"], compression="gzip")
    assert [pen.notes for pen in pens] == [[]] * 48 + [["large"]] * 2


@pytest.mark.not_under_wine("Dask's workers do not start")
def test_on_a_running_cluster_a_damaged_shard_leaves_the_folder_as_it_was(job, tmp_path):
    out, damaged = tmp_path / "out", tmp_path / "b.tfrecord"
    damaged.write_bytes(damaged.read_bytes()[:-3])
    out.mkdir()
    (out / damaged.name).write_bytes(b"old")
    with runpy.run_path(EXAMPLES / "patch_shards.py")["local_cluster"](1) as cluster:
        result = run("patch_shards.py", *job, "-o", out, "--scheduler", cluster.scheduler_address)
        processes = [psutil.Process(), *(psutil.Process(nanny.pid) for nanny in cluster.workers.values())]
        listening = {each.laddr.ip for one in processes for each in one.net_connections() if each.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    assert result.returncode == 1
    assert f"error: {damaged}: record 49" in result.stderr
    assert contents(out) == {damaged.name: b"old"}


def test_a_prediction_goes_over_grpc(capsys):
    example = runpy.run_path(EXAMPLES / "predict_grpc.py", run_name="__main__")
    assert "y = [[2.5, 3.0, 4.5]]" in capsys.readouterr().out
    with example["serving"]() as address:
        for model, inputs, words in [("other", {"x": 1}, "no model 'other'"), ("half_plus_two", {}, "no key 'x'")]:
            with pytest.raises(grpc.RpcError, match=words):
                example["predict"](address, model, **inputs)


def test_the_redactor_clears_marked_fields_and_refuses_what_it_cannot_see_into(tmp_path):
    (proto := tmp_path / "shop.proto").write_text("""
        syntax = "proto3";
        package shop;
        import "google/protobuf/any.proto";
        import "google/protobuf/descriptor.proto";
        extend google.protobuf.FieldOptions { bool pii = 50000; }
        message Buyer { string email = 1 [(pii) = true]; string city = 2 [(pii) = false]; }
        message Order { repeated Buyer buyers = 1; google.protobuf.Any extra = 2; }
    """)
    schema, source, out = dynmsg.load(proto), tmp_path / "in.binpb", tmp_path / "out.binpb"
    Order, Buyer = schema["shop.Order"], schema["shop.Buyer"]
    arguments = source, out, "-s", proto, "-t", "Order", "--option", "shop.pii"

    dynmsg.write(source, Order(extra={"type_url": "x/other.Secret", "value": b"\x08\x01"}))
    assert "other.Secret" in run("redact.py", *arguments).stderr
    assert not out.exists()

    dynmsg.write(source, Order(buyers=[{"email": "a@b", "city": "Oslo"}], extra=Buyer(email="c@d")))
    assert run("redact.py", *arguments).stdout == "cleared shop.Buyer.email: 2\n"
    assert dynmsg.read(out, Order) == Order(buyers=[{"city": "Oslo"}], extra=Buyer())
