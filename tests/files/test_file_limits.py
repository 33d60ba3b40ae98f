"""Input past a limit is refused under a 1 GB cap, and memory does not grow with a stream."""

import io
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import pytest
from checksums import checked

import dynmsg
from dynmsg._documents.opening.inputs import open_input
from dynmsg._files import source
from dynmsg._files.file_formats import COMPRESSIONS, FORMATS, stream_formats
from dynmsg._files.writing import write_to
from dynmsg._wire.wire import delimited, varint
from dynmsg.tf import GraphDef, NodeDef

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files, RLIMIT_AS and /proc")

CAPPED = """if True:
    import resource, sys, dynmsg
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    for path in sys.argv[1:]:
        try:
            list(dynmsg.read_records(path, "NodeDef"))
        except dynmsg.ParseError as error:
            print(error.record, error.reason)
"""
MEASURED = """if True:
    import re, sys, dynmsg.tf
    def peak():
        with open("/proc/self/status") as status:
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1])
"""


def python(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


@contextmanager
def traced():
    """Yield a dict that gets the bytes that Python has allocated in the block: `kept` at its end, and at the `peak`."""
    sizes = {}
    tracemalloc.start()
    try:
        yield sizes
    finally:
        sizes["kept"], sizes["peak"] = tracemalloc.get_traced_memory()
        tracemalloc.stop()


def header(length):
    return checked(length.to_bytes(8, "little"))


@linux
def test_a_length_is_not_trusted(tmp_path):
    files = {
        "a.pb": b"\n" + varint(2**31 - 99) + b"abc",
        "b.delimited": varint(2**31 - 1) + b"\n\1a",
        "c.tfrecord": header(2**31 - 1) + b"abc",
        "c.grpc": b"\0\x7f\xff\xff\xff\n\1a",
        "c.fixed32be": b"\x7f\xff\xff\xff\n\1a",
        "c.pb.snappy": b"\x10\0\0\0\x80\x80\x80\x80\1\0abc",
        "d.grpc": b"\0\xff\xff\xff\xff\n\1a",
        "d.delimited": varint(2**62),
        "e.tfrecord": header(2**31),
        "f.tfrecord": header(2**64 - 1),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    said = python(CAPPED, *(tmp_path / name for name in files))
    assert ["truncated" in line for line in said] == [True] * 6 + [False] * 4
    assert all("past the limit of 2 GiB" in line for line in said[6:])


@linux
def test_a_message_past_two_gibibytes_is_refused(tmp_path):
    starts = {"a.pb": b"\n" + varint(3 << 30), "b.pbtxt": b'name: "' + b"x" * 70_000, "c.json": b"{\n\n}"}
    for name, start in starts.items():
        with open(tmp_path / name, "wb") as file:
            file.write(start)
            file.truncate(2**31)
    assert python(CAPPED, *(tmp_path / name for name in starts)) == ["None past the limit of 2 GiB for one message"] * 3


@linux
def test_a_bomb_is_refused(tmp_path):
    member = b"".join(COMPRESSIONS["zstd"].method.compress([b"\n" * (1 << 26)]))
    (tmp_path / "a.pb.zst").write_bytes(member * 40)
    (tmp_path / "b.grpc").write_bytes(b"\1" + (40 * len(member)).to_bytes(4, "big") + member * 40)
    said = python(
        CAPPED.replace('"NodeDef"', '"NodeDef", format="grpc" if "grpc" in path else "binary"'),
        *sorted(tmp_path.iterdir()),
    )
    assert said == [f"{record} past the limit of 2 GiB for one message" for record in (None, 0)]


@pytest.fixture
def scaled(monkeypatch):
    """Make the limit 8 MiB, and the sizes past which data is counted small in proportion."""
    for name, size in {"MAX_SIZE": 8 << 20, "_UNCOUNTED_MESSAGE": 1 << 19, "_UNCOUNTED_TEXT": 1 << 17}.items():
        monkeypatch.setattr(source, name, size)


@pytest.mark.usefixtures("scaled")
@pytest.mark.parametrize(
    ("format", "compression"),
    [
        *(("binary", compression) for compression in ("gzip", "zstd", "bzip2", "snappy")),
        *(("text", "zlib"), ("jsonl", "none"), ("jsonl", "gzip"), ("yaml", "none"), ("yaml", "zlib")),
        *(("jsonl", "zstd"), ("json-array", "none"), ("json-objects", "zstd")),
    ],
)
def test_what_is_past_the_limit_is_counted_and_not_kept(tmp_path, format, compression):
    sound = [NodeDef(name="x" * size) for size in (1, 1 << 18, 2)] if format in stream_formats() else []
    with open(tmp_path / "data", "wb") as file:
        write_to(file, [*sound, NodeDef(input=["x" * (1 << 14)] * 600)], format, compression)
    read = []
    with traced() as sizes, pytest.raises(dynmsg.ParseError, match="past the limit") as caught:
        read.extend(dynmsg.read_records(tmp_path / "data", NodeDef, format=format))
    assert (read, caught.value.record) == (sound, len(sound) or None)
    assert sizes["peak"] < 4 << 20


@pytest.mark.usefixtures("scaled")
@pytest.mark.parametrize(
    "name", ["data.pb.gz", "data.yaml", *(f"data.jsonl{end}" for end in ("", ".gz", ".zst", ".xz", ".snappy"))]
)
def test_counting_ahead_loses_nothing(tmp_path, name):
    nodes = [NodeDef(name=letter * 3_000_000) for letter in "abc"]
    if name == "data.pb.gz":
        dynmsg.write(tmp_path / name, nodes[0])
        assert dynmsg.read(tmp_path / name, NodeDef) == nodes[0]
    else:
        dynmsg.write_records(tmp_path / name, nodes)
        assert list(dynmsg.read_records(tmp_path / name, NodeDef)) == nodes


@linux
def test_a_message_that_the_memory_cannot_hold_is_our_error(tmp_path):
    with open(tmp_path / "a.pb", "wb") as file:
        file.write(b"\n" + varint(1 << 30))
        file.truncate(file.tell() + (1 << 30))
    assert python(CAPPED, tmp_path / "a.pb")[0].startswith("None not enough memory")


@pytest.mark.parametrize("levels", [101, 5000])
@pytest.mark.parametrize("kind", ["messages", "groups"])
def test_binary_nesting_past_the_limit_is_refused_briefly(zoo, kind, levels):
    data = b"\xa3\x06" * levels + b"\xa4\x06" * levels if kind == "groups" else b""
    for _ in range(levels * (kind == "messages")):
        data = delimited(3, data)
    with pytest.raises(dynmsg.ParseError, match=r"nesting .* limit of 100 levels") as caught:
        dynmsg.read(io.BytesIO(data), zoo["zoo3.Pen"])
    assert len(str(caught.value)) < 250


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("format", stream_formats())
def test_ten_times_the_records_take_the_same_memory(tmp_path, format, compression):
    node = NodeDef(name="x" * 10_000)

    def peak(count):
        with open(tmp_path / "in", "wb") as file:
            write_to(file, [node] * count, format, compression)
        with traced() as sizes:
            records = dynmsg.read_records(tmp_path / "in", NodeDef, encoding=FORMATS[format].encoding or None)
            assert dynmsg.write_records(tmp_path / "out", records) == count
        return sizes["peak"]

    few = peak(80)
    assert peak(800) < few + 500_000


@linux
def test_the_engine_keeps_nothing_of_earlier_records(tmp_path):
    for count in (300, 3000):
        dynmsg.write_records(tmp_path / str(count), [NodeDef(name="x" * 10_000)] * count)
    code = (
        MEASURED + "    for path in sys.argv[1:]: print(sum(1 for _ in dynmsg.read_records(path, 'NodeDef')), peak())"
    )
    (_, few), (count, many) = (map(int, line.split()) for line in python(code, tmp_path / "300", tmp_path / "3000"))
    assert (count, many < few + 2_000_000) == (3000, True)


@linux
def test_a_large_file_is_held_only_as_bytes_and_parsed(tmp_path):
    node = {"name": "w", "op": "Const", "attr": {"value": {"tensor": {"tensor_content": bytes(1 << 20)}}}}
    dynmsg.write(tmp_path / "graph.pb", GraphDef(node=[node] * 40))
    code = MEASURED + "    before = peak(); dynmsg.read(sys.argv[1]); print(peak() - before)"
    assert int(python(code, tmp_path / "graph.pb")[0]) < 2.4 * (40 << 20)
    with traced() as sizes, open_input(tmp_path / "graph.pb") as opened:
        graph = next(iter(opened))
    assert (len(graph.node), sizes["kept"] < 5_000_000) == (40, True)


def test_a_saved_model_opens_without_the_code_for_other_inputs(tmp_path):
    dynmsg.write(tmp_path / "saved_model.pb", dynmsg.tf.SavedModel(meta_graphs=[{"graph_def": {"node": [{}]}}]))
    loaded = python("import sys, dynmsg; dynmsg.read(sys.argv[1]); print(*sys.modules, sep='\\n')", tmp_path)
    unneeded = {"yaml", "json", "google_crc32c", "dynmsg._files.detect.type_ranking", "dynmsg._formats.text.text_in"}
    assert "dynmsg._files.reading" in loaded
    assert not unneeded.intersection(loaded)
