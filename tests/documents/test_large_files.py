"""A document leaves the large bytes values of a large file in that file. Only the memory may show it."""

import gzip
import io
import os
import pickle
import random
import sys

import pytest
from small_schemas import run_python

import dynmsg
from dynmsg._wire import wire
from dynmsg.tf import GraphDef, NodeDef, to_numpy

WEIGHTS = 'node[{}].attr["value"].tensor.tensor_content'


def weights(number, size=100_000):
    return random.Random(number).randbytes(size)


def constant(number, content):
    tensor = {"dtype": "DT_UINT8", "tensor_shape": {"dim": [{"size": len(content)}]}, "tensor_content": content}
    return NodeDef(name=f"n{number}", op="Const", device="gpu", attr={"value": {"tensor": tensor}})


DATA = dynmsg.encode(GraphDef(node=[constant(n, weights(n)) for n in range(50)], version=3))
WHOLE = GraphDef.parseFrom(DATA)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "graph.pb").write_bytes(DATA)
    return tmp_path / "graph.pb"


def saved(document, **options):
    document.save(stream := io.BytesIO(), **options)
    return stream.getvalue()


def overwrite_a_byte(file):
    times = file.stat()
    with file.open("r+b") as stream:
        stream.seek(DATA.index(weights(7)))
        stream.write(b"changed")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


USES = {
    "bytes": dynmsg.encode,
    "unsorted bytes": lambda graph: GraphDef.parseFrom(graph.toByteArray()),
    "a part's bytes": lambda graph: dynmsg.encode(graph.node[7]),
    "size": lambda graph: graph.node[7].getSerializedSize(),
    "attribute": lambda graph: graph.node[7].attr["value"].tensor.tensor_content,
    "getter": lambda graph: graph.getNode(7).getAttrOrThrow("value").getTensor().getTensorContent(),
    "reflection": lambda graph: list(graph.node[7].attr["value"].tensor.getAllFields().values())[-1],
    "builder": lambda graph: graph.toBuilder().getNodeBuilder(7).attr["value"].tensor.tensor_content,
    "merged": lambda graph: dynmsg.encode(NodeDef(name="x").toBuilder().mergeFrom(graph.node[7]).build()),
    "merged tensors": lambda graph: dynmsg.encode(
        (tensor := graph.node[7].attr["value"].tensor).toBuilder().mergeFrom(tensor).build()
    ),
    "in a new message": lambda graph: GraphDef(node=graph.node[6:8]).toByteArray(),
    "path": lambda graph: dynmsg.get(graph, WEIGHTS.format(7)),
    "descent": lambda graph: [match.value for match in dynmsg.select(graph, "..tensor_content")],
    "appended to": lambda graph: dynmsg.encode(dynmsg.edit(graph, WEIGHTS.format("*") + " += x")),
    "function": lambda graph: dynmsg.encode(dynmsg.edit(graph, ("..tensor_content", lambda old: old[:9]))),
    "array": lambda graph: to_numpy(graph.node[7].attr["value"].tensor).tobytes(),
    "text": lambda graph: str(graph.node[7]),
    "json": lambda graph: dynmsg.encode(graph.node[7], format="json"),
    "yaml": lambda graph: dynmsg.encode(graph.node[7], format="yaml"),
    "hash": lambda graph: hash(graph.node[7]),
    "equality": lambda graph: (graph == WHOLE, WHOLE.node[7] == graph.node[7], graph.node[7] == graph.node[8]),
    "diff": lambda graph: dynmsg.diff(graph, dynmsg.edit(WHOLE, WEIGHTS.format(7) + " = x")).to_yaml(),
    "pickle": lambda graph: pickle.loads(pickle.dumps(graph)),
    "compact": lambda graph: dynmsg.compact(graph.node[7]),
    "engine": lambda graph: dynmsg.to_protobuf(graph.node[7]).SerializeToString(),
}


@pytest.mark.parametrize("use", USES)
def test_each_use_gives_the_real_bytes_or_says_that_the_file_has_changed(file, use):
    graph = dynmsg.open(file).message
    assert USES[use](graph) == USES[use](WHOLE)
    overwrite_a_byte(file)
    if use != "size":
        with pytest.raises(dynmsg.FileError, match=r"graph\.pb.*changed"):
            USES[use](graph)


@pytest.mark.parametrize(
    "statement",
    [
        "node[3].name = a_longer_name",
        '..(tensorflow.NodeDef).device = ""',
        "del node[10:40]",
        "del " + WEIGHTS.format(4),
        WEIGHTS.format(4) + " = small",
        "node[0].attr['other'].i = 1",
        ".1000 = 7",
    ],
)
@pytest.mark.filterwarnings("ignore:.*after this edit")
def test_saving_gives_the_same_bytes_as_an_edit_in_memory(file, statement):
    expected, document = dynmsg.encode(dynmsg.edit(WHOLE, statement)), dynmsg.open(file).edit(statement)
    with dynmsg.allow("broken"):  # One of the edits leaves a tensor with too few bytes.
        assert saved(document) == expected
        assert gzip.decompress(saved(document, compression="gzip")) == expected
        assert next(dynmsg.read_records(io.BytesIO(saved(document, format="tfrecord")), GraphDef)) == document.message
        document.save()
    assert file.read_bytes() == expected


def test_reports_are_those_of_the_whole_file(file):
    document, whole = dynmsg.open(file), dynmsg.open(io.BytesIO(DATA))
    assert document.show("node[7]") == whole.show("node[7]")
    assert document.show() == whole.show()
    ours, theirs = document.info(), whole.info()
    assert ours.keys() >= theirs.keys()
    assert {key for key in theirs if ours[key] != theirs[key]} <= {"file", "file_bytes"}


def test_a_diff_of_two_files_sees_one_changed_byte(file):
    other = file.with_name("other.pb")
    other.write_bytes(DATA)
    assert dynmsg.open(file).message == dynmsg.open(other).message
    overwrite_a_byte(other)
    (difference,) = dynmsg.open(file).diff(dynmsg.open(other))
    assert [change.path for change in difference.patch] == [WEIGHTS.format(7)]


def test_parts_of_two_files_go_into_one_message(file):
    other = file.with_name("other.pb")
    dynmsg.write(other, GraphDef(node=WHOLE.node[::-1]))
    first, second = dynmsg.open(file).message, dynmsg.open(other).message
    mixed = dynmsg.edit(first, ("node[:2]", second.node[0]), "node[*].op = X")
    assert dynmsg.encode(mixed) == dynmsg.encode(dynmsg.edit(WHOLE, ("node[:2]", WHOLE.node[49]), "node[*].op = X"))


@pytest.mark.parametrize("change", [overwrite_a_byte, lambda file: os.truncate(file, 1000)])
def test_a_changed_file_is_not_saved(file, change):
    document = dynmsg.open(file).edit("node[0].name = a")
    assert document.message.node[0].name == "a"
    change(file)
    with pytest.raises(dynmsg.FileError, match="changed"):
        document.save(file.with_name("out.pb"))
    assert os.listdir(file.parent) == ["graph.pb"]


def test_a_message_outlives_its_document_and_the_name_of_its_file(file):
    with dynmsg.open(file) as document:
        graph = document.message
        document.edit("del node[1:]").save()
    assert graph == WHOLE


def test_read_holds_everything_in_memory(file):
    graph = dynmsg.read(file)
    os.truncate(file, 0)
    assert graph == WHOLE


def entry(*parts):
    return wire.delimited(1, wire.delimited(5, b"".join(parts)))


_KEY, _VALUE = wire.delimited(1, b"k"), wire.delimited(2, wire.delimited(2, weights(99)))


@pytest.mark.parametrize(
    "tail",
    [
        wire.delimited(900, weights(99)),
        entry(_KEY, _VALUE, wire.delimited(3, b"unknown")),
        entry(_VALUE, _KEY),
        entry(_KEY, _VALUE, _VALUE),
        wire.tag(900, wire.START_GROUP) + wire.delimited(1, weights(99)) + wire.tag(900, wire.END_GROUP) + DATA,
    ],
    ids=["unknown field", "entry with an unknown part", "value first", "value twice", "group"],
)
@pytest.mark.filterwarnings("ignore:.*unknown fields")
def test_unusual_encodings_read_as_they_do_in_memory(file, tail):
    file.write_bytes(DATA + tail)
    assert dynmsg.encode(dynmsg.open(file, GraphDef).message) == dynmsg.encode(GraphDef.parseFrom(DATA + tail))


@pytest.mark.parametrize(
    "damage", [DATA[:-50_000], DATA.replace(b"n45", b"n\xff5"), DATA + b"\x0a\xff\xff\xff\x7f"], ids=range(3)
)
def test_damage_is_placed_in_the_whole_file(file, damage):
    file.write_bytes(damage)
    errors = []
    for read in (lambda: dynmsg.open(file, GraphDef).message, lambda: dynmsg.read(file, GraphDef)):
        with pytest.raises(dynmsg.ParseError) as caught:
            read()
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_commands_take_far_less_memory_than_the_file(tmp_path):
    file, out = str(tmp_path / "large.pb"), str(tmp_path / "out.pb")
    with open(file, "wb") as stream:
        stream.writelines([DATA] * 30)
    code = f"""
import dynmsg.tf
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
dynmsg.tf.GraphDef()
start = peak()
document = dynmsg.open({file!r})
document.info(), document.show(), dynmsg.get(document.message, "node[9].name")
assert len(dynmsg.check(document.name)) == len(dynmsg.tf.check(document.name)) == 50  # Each name is repeated.
document.edit("node[*].device = cpu", "node[9].op = A").save({out!r})
assert len(next(document.diff(dynmsg.open({out!r}))).patch) == 1501
print(peak() - start)
"""
    assert int(run_python(code)) * 1024 < os.path.getsize(file) / 2
