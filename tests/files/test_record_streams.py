"""Streams give their sound records first, then say which one is damaged, or skip it."""

import gzip
import io
import os
import zlib
from contextlib import nullcontext

import pytest
from checksums import checked

import dynmsg
from dynmsg._documents.opening.inputs import open_input
from dynmsg._files import source
from dynmsg._files.file_formats import FORMATS, stream_formats
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.writing import write_to
from dynmsg.tf import NodeDef

DETECTED = [name for name in stream_formats() if not FORMATS[name].encoding]
NODES = [NodeDef(name=f"node{number}", op="Add") for number in range(5)]
SIZE = 16 + NODES[0].getSerializedSize()  # Of one TFRecord.


def written(format, messages=NODES, compression="none"):
    stream = io.BytesIO()
    write_to(stream, messages, format, compression)
    return stream.getvalue()


def records(data, **options):
    return dynmsg.read_records(io.BytesIO(data), NodeDef, **options)


def flipped(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :]


TFRECORD = written("tfrecord")
# The data, the number of the damaged record, its place, the reason, and the records that can be saved.
DAMAGED = {
    "data": (flipped(TFRECORD, 2 * SIZE + 15), 2, {"offset": 2 * SIZE}, "checksum of the record's data", [0, 1, 3, 4]),
    "length": (flipped(TFRECORD, SIZE + 1), 1, {"offset": SIZE}, "checksum of the record's length", [0, 2, 3, 4]),
    "first length": (flipped(TFRECORD, 0), 0, {"offset": 0}, "checksum of the record's length", [1, 2, 3, 4]),
    "cut header": (TFRECORD[: 4 * SIZE + 5], 4, {"offset": 4 * SIZE}, "truncated", [0, 1, 2, 3]),
    "cut footer": (TFRECORD[:-1], 4, {"offset": 4 * SIZE}, "truncated", [0, 1, 2, 3]),
    "restarted": (TFRECORD[: SIZE + 15] + TFRECORD[2 * SIZE :], 1, {"offset": SIZE}, "checksum", [0, 2, 3, 4]),
    "no message": (TFRECORD + checked(b"\1" + bytes(7)) + checked(b"\7"), 5, {"offset": 5 * SIZE}, "wire", range(5)),
    "cut delimited": (written("delimited")[:-2], 4, {"offset": 4 * (SIZE - 15)}, "truncated", [0, 1, 2, 3]),
    "cut gzip": (gzip.compress(TFRECORD)[:-4], 5, {"offset": 5 * SIZE}, "truncated: the gzip data", range(5)),
    "gzip checksum": (flipped(gzip.compress(TFRECORD), -6), 5, {}, "gzip data is damaged", range(5)),
    "second line": (written("jsonl").replace(b'{"name":"node1', b"?"), 1, {"line": 2}, "not valid JSON", [0, 2, 3, 4]),
    "encoding": (written("jsonl").replace(b"node3", b"\xe9"), 3, {"line": 4, "column": 10}, "UTF-8", [0, 1, 2, 4]),
    "document": (written("yaml").replace(b"name: node2", b"nme: x"), 2, {"line": 8}, "mean name", [0, 1, 3, 4]),
}


def test_the_bytes_of_each_format():
    data = NODES[0].toByteArray()
    assert written("tfrecord", NODES[:1]) == checked(len(data).to_bytes(8, "little")) + checked(data)
    assert written("delimited", NODES[:1]) == bytes([len(data)]) + data
    assert written("jsonl", NODES[:1]) == b'{"name":"node0","op":"Add"}\n'
    assert written("yaml", NODES[:1]) == b"---\nname: node0\nop: Add\n"
    assert gzip.decompress(written("tfrecord", compression="gzip")) == TFRECORD
    assert zlib.decompress(written("tfrecord", compression="zlib")) == TFRECORD


@pytest.mark.parametrize("case", DAMAGED)
def test_sound_records_come_before_the_error(case):
    data, number, place, reason, _ = DAMAGED[case]
    read = []
    with pytest.raises(dynmsg.ParseError, match=reason) as caught:
        read.extend(records(data))
    assert read == NODES[:number]
    assert (caught.value.record, {fact: getattr(caught.value, fact) for fact in place}) == (number, place)


@pytest.mark.parametrize("case", DAMAGED)
def test_damaged_records_can_be_skipped_and_are_counted(case):
    data, number, _, _, saved = DAMAGED[case]
    stream = records(data, skip_damaged=True)
    with pytest.warns(dynmsg.DataWarning, match=f"skipped 1 damaged record, starting with record {number}"):
        assert list(stream) == [NODES[index] for index in saved]
    assert stream.skipped == 1


@pytest.mark.parametrize("in_bulk", [False, True])
@pytest.mark.parametrize("case", [case for case, row in DAMAGED.items() if "offset" in row[2] and "gzip" not in case])
def test_the_bytes_that_are_skipped_are_all_but_those_of_the_sound_records(case, in_bulk):
    data, _, _, _, saved = DAMAGED[case]
    lost = len(data) - len(written("delimited" if "delimited" in case else "tfrecord", [NODES[n] for n in saved]))
    opened = open_input(io.BytesIO(data), NodeDef, ReadOptions(skip_damaged=True))
    with pytest.warns(dynmsg.DataWarning, match=f"{lost} bytes passed over"):
        list(opened.blocks(are_written=False) if in_bulk else opened)
    assert opened.skipped_bytes == lost


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("format", "damage"), [("delimited", b"\xff" * 11), ("delimited", b"\xff\xff\xff\x7f"), ("json-array", b"?")]
)
def test_all_that_follows_a_lost_boundary_is_counted(tmp_path, format, damage, pack):
    start, rest = written(format).removesuffix(b"\n]\n"), damage + written(format, NODES * 5000)
    (tmp_path / "data").write_bytes(pack(start + rest))
    stream = dynmsg.read_records(tmp_path / "data", NodeDef, format=format, skip_damaged=True)
    with pytest.warns(dynmsg.DataWarning, match=f"1 damaged record.*{len(rest):,} bytes passed over"):
        assert list(stream) == NODES


@pytest.mark.plain
def test_headers_that_claim_the_same_bytes_do_not_have_them_read_again_and_again(monkeypatch):
    data, taken, take = checked((1 << 20).to_bytes(8, "little")) * 5000, [], source.Source.take
    monkeypatch.setattr(source.Source, "take", lambda *both: taken.append(take(*both)) or taken[-1])
    with pytest.warns(dynmsg.DataWarning, match="skipped"):
        assert list(records(data, skip_damaged=True)) == []
    assert sum(map(len, taken)) < 10 * len(data)


@pytest.mark.parametrize("format", [name for name in DETECTED if name != "json-array"])
@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_joined_members_read_as_one_stream(format, compress):
    assert list(records(compress(written(format)) + compress(b"") + compress(written(format)))) == NODES * 2


@pytest.mark.parametrize("suffix", [*DETECTED, "tfrecord.gz", "pb", "json"])
@pytest.mark.parametrize("messages", [[], [NodeDef()], [NodeDef()] * 3, [NodeDef(), NODES[0], NodeDef()]])
def test_empty_streams_and_empty_records(tmp_path, suffix, messages):
    assert dynmsg.write_records(tmp_path / f"data.{suffix}", messages) == len(messages)
    is_guess = suffix == "pb" and messages
    with pytest.warns(dynmsg.DataWarning, match="are empty records") if is_guess else nullcontext():
        assert list(dynmsg.read_records(tmp_path / f"data.{suffix}", NodeDef)) == messages


@pytest.mark.parametrize("format", DETECTED)
def test_records_that_are_longer_than_a_buffer(format):
    messages = [NodeDef(name="é" * size, op="x") for size in (100_000, 1, source.CHUNK // 2, 600_000)]
    assert list(records(written(format, messages))) == list(records(written(format, messages, "gzip"))) == messages


@pytest.mark.parametrize("format", DETECTED)
def test_a_stream_that_gives_one_byte_at_a_time(format):
    class Trickle(io.BytesIO):
        def read1(self, size):
            return self.read(1)

    data = written(format).replace(b"\n", b"\r\n") if format in dynmsg.TEXT_FORMATS else written(format)
    for each in (data, gzip.compress(data)):
        assert list(dynmsg.read_records(Trickle(each), NodeDef)) == NODES
    assert dynmsg.read(Trickle(b"# One node.\nname: 'x'"), NodeDef, format="text", compression="none").name == "x"


@pytest.mark.parametrize("format", ["jsonl", "yaml"])
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.rstrip(),
        lambda data: b"\n" + data.replace(b"\n", b" \n\n"),
    ],
    ids=["BOM and CRLF", "CR", "no final newline", "blank lines"],
)
def test_text_streams_as_people_save_them(format, save):
    assert list(records(save(written(format)))) == NODES


def test_yaml_markers_directives_and_blank_documents():
    text = b"%YAML 1.1\n--- # one\nname: a\n...\n---\n# nothing\n--- {name: b}\n---\nname: |\n  ---\n---\n"
    assert [node.name for node in records(text)] == ["a", "b", "---\n"]
    assert dynmsg.read(io.BytesIO(b"---\n---\nname: a\n...\n---\n"), NodeDef) == NodeDef(name="a")


def test_records_of_a_pipe_arrive_before_it_is_closed():
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, open(writing, "wb", buffering=0) as writer:
        writer.write(TFRECORD[:SIZE])
        stream = dynmsg.read_records(pipe, NodeDef)
        assert next(stream) == NODES[0]
        writer.write(TFRECORD[SIZE:])
        writer.close()
        assert list(stream) == NODES[1:]


def test_reading_is_lazy(tmp_path):
    (tmp_path / "data").write_bytes(TFRECORD * 20_000)
    with open_input(tmp_path / "data", NodeDef) as opened:
        assert next(iter(opened)) == NODES[0]
        assert opened.consumed < opened.size / 10


def test_closing_ends_the_records(tmp_path):
    dynmsg.write_records(tmp_path / "data", NODES)
    with dynmsg.read_records(tmp_path / "data", NodeDef) as stream:
        assert next(stream) == NODES[0]
    assert list(stream) == []


def test_one_message_and_one_record_stand_for_each_other():
    assert dynmsg.read(io.BytesIO(TFRECORD[:SIZE]), NodeDef) == NODES[0]
    assert list(records(dynmsg.encode(NODES[0], format="text"))) == NODES[:1]
    with pytest.raises(dynmsg.ParseError, match=r"several records: use read_records\(\)"):
        dynmsg.read(io.BytesIO(TFRECORD), NodeDef)
    with pytest.warns(dynmsg.DataWarning, match="empty"):
        assert list(records(b"", format="binary")) == [NodeDef()]
