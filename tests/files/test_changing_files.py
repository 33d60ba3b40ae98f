"""A file that is written to under its reader is an error. Growing as a log does, or getting a new name, is not."""

import gzip
import os

import pytest

import dynmsg
from dynmsg.tf import NodeDef, TensorProto

COUNT = 400
CONTENT = b"a" * 5_000_000


def records(letter, count=COUNT):
    data = NodeDef(name=letter * 1000).toByteArray()
    return (len(data).to_bytes(4, "big") + data) * count


def overwrite(path, data, offset=0):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def in_secret(change):
    """Return a change after which the modification time is as it was."""

    def changed(path):
        times = path.stat()
        change(path)
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    return changed


def replace(path):
    dynmsg.write(path, NodeDef())


HARMFUL = {
    "cut between records": lambda path: os.truncate(path, len(records("a", COUNT // 2))),
    "emptied": lambda path: os.truncate(path, 0),
    "written again": lambda path: path.write_bytes(records("b")),
    "written again, and longer": lambda path: path.write_bytes(records("b", 2 * COUNT)),
    "written again in secret": in_secret(lambda path: path.write_bytes(records("b"))),
    "changed further on": lambda path: overwrite(path, b"b", len(records("a")) - 1),
}
HARMLESS = {
    "chmod": lambda path: path.chmod(0o400),
    "link": lambda path: os.link(path, path.with_suffix(".link")),
    "rename": lambda path: path.rename(path.with_suffix(".moved")),
    "delete": os.remove,
    "replace": replace,
}


@pytest.fixture
def stream(tmp_path):
    (tmp_path / "log").write_bytes(records("a"))
    os.utime(tmp_path / "log", (0, 0))
    return tmp_path / "log"


@pytest.fixture
def large(tmp_path):
    dynmsg.write(tmp_path / "tensor.pb", TensorProto(tensor_content=CONTENT))
    return tmp_path / "tensor.pb"


def names_around(change, path, **options):
    with dynmsg.read_records(path, NodeDef, **options) as nodes:
        names = [next(nodes).name]
        change(path)
        return names + [node.name for node in nodes]


@pytest.mark.parametrize("skip_damaged", [False, True])
@pytest.mark.parametrize("change", HARMFUL.values(), ids=HARMFUL)
def test_a_stream_that_changes_is_an_error(stream, change, skip_damaged):
    with pytest.raises(dynmsg.FileError, match="log: the file changed while it was read"):
        names_around(change, stream, skip_damaged=skip_damaged)


def test_a_compressed_stream_that_loses_a_member_is_an_error(stream):
    member = gzip.compress(records("a"), compresslevel=0)
    stream.write_bytes(member * 2)
    with pytest.raises(dynmsg.FileError, match="changed while it was read"):
        names_around(lambda path: os.truncate(path, len(member)), stream)


def test_a_log_may_grow(stream):
    names = names_around(lambda path: overwrite(path, records("b", 2), len(records("a"))), stream)
    assert names == ["a" * 1000] * COUNT + ["b" * 1000] * 2


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_a_change_that_leaves_the_content_does_no_harm(stream, large, change):
    tensor = dynmsg.open(large, TensorProto).message
    change(large)
    assert tensor.tensor_content == CONTENT
    assert names_around(change, stream) == ["a" * 1000] * COUNT


def test_a_harmless_change_does_not_hide_a_rewrite(large):
    tensor = dynmsg.open(large, TensorProto).message
    os.link(large, large.with_name("second"))
    assert tensor.tensor_content == CONTENT
    in_secret(lambda path: overwrite(path, b"b", 1000))(large)
    with pytest.raises(dynmsg.FileError, match="changed after it was opened"):
        tensor.toByteArray()

    tensor = dynmsg.open(large, TensorProto).message
    in_secret(lambda path: overwrite(path, b"c" * 100_000, 1000))(large)
    large.chmod(0o400)
    with pytest.raises(dynmsg.FileError, match="changed after it was opened"):
        tensor.toByteArray()
