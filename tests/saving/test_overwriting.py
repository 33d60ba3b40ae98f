"""A write destroys nothing but what it was meant to replace, and a name does not lie about its content."""

import errno
import gzip
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

import dynmsg
from dynmsg._cli import commands
from dynmsg._documents.opening.inputs import open_input
from dynmsg._documents.saving import staging
from dynmsg._files.storage.transaction import Transaction
from dynmsg.tf import NodeDef, SavedModel

OLD, NEW = NodeDef(name="old"), NodeDef(name="new")

fcntl = pytest.importorskip("fcntl")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    result = CliRunner().invoke(commands, [*arguments, "-t", "NodeDef"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def write_both(first, second):
    for name, node in (first, NEW), (second, OLD):
        Path(name).parent.mkdir(exist_ok=True)
        dynmsg.write(name, node)


def unsupported(*_):
    raise OSError(errno.EOPNOTSUPP, "Operation not supported")


@pytest.mark.parametrize(
    "arguments",
    [
        "t.tfrecord-00000-of-00002 t.tfrecord-00001-of-00002",
        "t.tfrecord.gz-0-of-2 t.tfrecord.gz-1-of-2",
        "part-0001 ./part-0002 --to binary",
        "train_9.tfrecord.gz train_10.tfrecord",
        "day1/t.tfrecord day2/t.tfrecord",
        "a.json b.json --to jsonl",
        "a.pb b.pb",
        "train.tfrecord val.tfrecord --limit 1",
        "t-1.pb t-1.pb.gz",
        "in/t-1.pb out/t-1.pb",
        "train val --to json",
    ],
)
def test_convert_replaces_what_looks_like_a_second_input_only_with_the_option(arguments):
    first, second, *options = arguments.split()
    write_both(first, second)
    assert "-o OUT" in run("convert", first, second, *options, status=2)
    assert dynmsg.read(second, NodeDef) == OLD
    run("convert", first, "-o", second, *options)
    assert dynmsg.read(second, NodeDef) == NEW


@pytest.mark.parametrize("arguments", ["t1.pb t2.json", "a.json b.pb", "a.pb b.json --to jsonl"])
def test_convert_replaces_an_ordinary_output(arguments):
    first, second, *options = arguments.split()
    write_both(first, second)
    run("convert", first, second, *options)
    assert dynmsg.read(second, NodeDef) == NEW


@pytest.mark.parametrize("mode", ["w", "a"])
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/stderr", "/dev/fd/1", "link"])
def test_a_descriptor_is_written_through_in_order(name, mode):
    os.symlink("/dev/stdout", "link")
    code = "import dynmsg.tf; print(2); dynmsg.write(%r, dynmsg.tf.NodeDef(name='x'), format='text'); print(3)"
    with open("log", mode) as log:
        print(1, file=log, flush=True)
        subprocess.run([sys.executable, "-c", code % name], stdout=log, stderr=log, check=True)
    assert Path("log").read_text() == '1\n2\nname: "x"\n3\n'


@pytest.mark.parametrize(
    "command",
    ["edit m/saved_model.pb -i", "edit m -o m", "convert m -o m/saved_model.pb", "tf clear-devices m -i"],
)
def test_an_input_that_changed_is_not_replaced(command, monkeypatch):
    os.mkdir("m")
    dynmsg.write("m/saved_model.pb", SavedModel(meta_graphs=[{"graph_def": {"node": [{"device": "cpu"}]}}]))
    theirs, write_to = SavedModel(saved_model_schema_version=7), staging.write_to

    def interrupted(*arguments, **options):
        dynmsg.write("m/saved_model.pb", theirs)
        return write_to(*arguments, **options)

    monkeypatch.setattr(staging, "write_to", interrupted)
    result = CliRunner().invoke(commands, command.split() + ["del ..device"] * command.startswith("edit"))
    assert result.exit_code == 2
    assert "changed after it was read" in result.output
    assert (dynmsg.read("m"), os.listdir("m")) == (theirs, ["saved_model.pb"])


def test_a_second_writer_cannot_come_between_the_check_and_the_rename(monkeypatch):
    dynmsg.write("a.pb", OLD)
    stamp, replace, refused = open_input("a.pb", NodeDef).stamp, os.replace, []

    def write(data):
        try:
            with Transaction() as transaction, transaction.stage("a.pb", stamp=stamp) as stream:
                stream.write(data)
        except dynmsg.FileError:
            refused.append(data)

    def overtaken(*paths):
        monkeypatch.setattr(os, "replace", replace)
        second.start()
        second.join(0.2)
        replace(*paths)

    second = threading.Thread(target=write, args=[b"second"])
    monkeypatch.setattr(os, "replace", overtaken)
    write(b"first")
    second.join()
    assert (Path("a.pb").read_bytes(), refused, os.listdir()) == (b"first", [b"second"], ["a.pb"])


@pytest.mark.parametrize(("module", "call"), [(os, "chmod"), (os, "chown"), (fcntl, "flock")])
def test_a_mount_without_modes_or_locks_can_be_written(module, call, monkeypatch):
    dynmsg.write("a.pb", OLD)
    monkeypatch.setattr(module, call, unsupported)
    run("edit", "a.pb", "name = new", "-i")
    assert (dynmsg.read("a.pb", NodeDef), os.listdir()) == (NEW, ["a.pb"])


@pytest.mark.parametrize("name", ["t.json.gz-00000-of-00002", "t.json-0-of-2.gz", "t.json.GZ.1", "t.json.gz_1"])
def test_a_compression_suffix_counts_on_either_side_of_a_number(name):
    dynmsg.write(name, NEW)
    assert dynmsg.decode(gzip.decompress(Path(name).read_bytes()), NodeDef, format="json") == NEW


@pytest.mark.parametrize("name", ["t.pb.lz4", "t.pb.br-0-of-2", "t.pb.gz.gz", "t.pb.bz2.gz", "t.tar.gz"])
def test_a_suffix_that_cannot_be_honoured_is_refused_but_an_edit_in_place_goes_by_the_content(name):
    dynmsg.write("a.pb", OLD)
    for compression in None, "none":
        with pytest.raises(ValueError, match="cannot write"):
            dynmsg.write(name, NEW, compression=compression)
    assert "cannot write" in run("edit", "a.pb", "name = new", "-o", name, status=2)
    assert os.listdir() == ["a.pb"]
    os.rename("a.pb", name)
    assert "not compressed" in run("edit", name, "name = new", "-i")
    assert Path(name).read_bytes() == NEW.toByteArray()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b.json", {"format": "yaml"}),
        ("b.pb", {"format": "text"}),
        ("b.tfrecord", {"format": "jsonl"}),
        ("b.tfrecord-00000-of-00001", {"format": "delimited"}),
        ("b.txt", {"format": "binary"}),
        ("b.pb.gz", {"compression": "none"}),
        ("b.pb.gz", {"compression": "xz"}),
        ("b.csv", {}),
        ("b.npy.gz", {}),
        ("b.proto", {}),
        ("b.safetensors", {"format": "binary"}),
    ],
)
def test_content_never_contradicts_the_name(name, options):
    dynmsg.write("a.pb", OLD)
    document = dynmsg.open("a.pb", NodeDef)
    for write in (partial(dynmsg.write, message=NEW), document.save, document.convert):
        with pytest.raises(dynmsg.ArgumentValueError, match=r"name says|cannot write|does not tell"):
            write(name, **options)
    assert os.listdir() == ["a.pb"]


@pytest.mark.parametrize(
    ("name", "format"), [("b.txt", "json"), ("b.bin", "tfrecord"), ("b.pb", "delimited"), ("b.v2", "yaml")]
)
def test_a_suffix_may_leave_the_format_open(name, format):
    dynmsg.write(name, NEW, format=format)
    assert dynmsg.read(name, NodeDef, format=format) == NEW


def test_convert_takes_the_empty_file_that_mktemp_leaves():
    dynmsg.write("a.pb", NEW)
    Path("b.pb").touch()
    run("convert", "a.pb", "b.pb")
    assert dynmsg.read("b.pb", NodeDef) == NEW
