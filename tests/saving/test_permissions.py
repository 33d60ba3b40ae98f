"""A copy has the mode that `cp` gives it, and a file that is replaced keeps its own."""

import os
import stat
import struct
from pathlib import Path

import numpy as np
import pytest
from running import run
from small_models import write_model
from small_onnx import branching

import dynmsg
from dynmsg import tf

pytestmark = [pytest.mark.usefixtures("samples", "umask"), pytest.mark.skipif(os.name != "posix", reason="needs modes")]
ACCESS_LIST = "system.posix_acl_access"


@pytest.fixture
def umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize(("source", "copy"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o666, 0o644)])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("edit graph.pb node[0].device=d -o new.pb", "new.pb"),
        ("convert graph.pb new.json.gz", "new.json.gz"),
        ("convert train.tfrecord t --shards 2 --to tfrecord", "t-00001-of-00002"),
        ("convert train.tfrecord public.tfrecord -o all.jsonl", "all.jsonl"),
        ("convert train.tfrecord public.tfrecord -o out/ --to jsonl", "out/train.jsonl"),
        ("get graph.pb node[*].{name} -o names.csv", "names.csv"),
    ],
)
def test_an_output_is_no_easier_to_read_than_its_inputs(command, output, source, copy):
    Path("public.tfrecord").write_bytes(Path("train.tfrecord").read_bytes())
    os.chmod("graph.pb", source), os.chmod("train.tfrecord", source)
    run(*command.split())
    assert mode(output) == copy


@pytest.mark.parametrize("command", ["edit m saved_model_schema_version=2", "tf rename-variable m w kernel"])
def test_a_copy_of_a_private_model_is_private(command):
    write_model("m")
    for path in (Path("m"), *Path("m").rglob("*")):
        path.chmod(0o500 if path.is_dir() else 0o400)
    run(*command.split(), "-o", "n")
    assert {(path.is_dir(), mode(path)) for path in (Path("n"), *Path("n").rglob("*"))} == {
        (True, 0o700),
        (False, 0o600),
    }


def test_a_private_checkpoint_stays_private_at_every_step(monkeypatch):
    tf.write_checkpoint("c", {"v": np.float32([1])})
    for path in Path().glob("c.*"):
        path.chmod(0o600)
    replace, seen = os.replace, set()

    def watched(staged, target):
        seen.add(mode(staged))
        replace(staged, target)

    monkeypatch.setattr(os, "replace", watched)
    tf.set_variable("c", "v", [2])
    tf.set_variable("c", "v", [3], "d")
    assert seen == {0o600}


def access_list(user):
    """Linux's form of: the owner may write, `user` may read, and nobody else."""
    entries = (0x01, 6, -1), (0x02, 4, user), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_an_edit_in_place_keeps_the_access_list_and_takes_none_from_the_folder():
    try:
        os.setxattr("graph.pb", ACCESS_LIST, access_list(1234))
        os.setxattr(".", "system.posix_acl_default", access_list(4321))
    except (AttributeError, OSError):
        pytest.skip("this file system has no access lists")
    run("edit", "graph.pb", "node[0].device = d", "-i")
    run("edit", "net.onnx", "doc_string = d", "-i")
    assert os.getxattr("graph.pb", ACCESS_LIST) == access_list(1234)
    assert ACCESS_LIST not in os.listxattr("net.onnx")
    dynmsg.write("inline.onnx", branching())
    os.setxattr("inline.onnx", ACCESS_LIST, access_list(1234))
    run("onnx", "move-weights", "inline.onnx", "--external", "moved.bin", "-i")
    assert os.getxattr("moved.bin", ACCESS_LIST) == access_list(1234)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only the superuser can give a file away")
def test_an_edit_in_place_keeps_the_owner_or_is_refused(monkeypatch):
    os.chown("graph.pb", 1234, 4321)
    run("edit", "graph.pb", "node[0].device = d", "-i")
    assert (os.stat("graph.pb").st_uid, os.stat("graph.pb").st_gid) == (1234, 4321)

    def not_permitted(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "chown", not_permitted)
    assert "change its owner" in run("edit", "graph.pb", "node[0].device = e", "-i", status=2).stderr
    assert dynmsg.read("graph.pb").node[0].device == "d"
