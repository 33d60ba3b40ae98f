"""Logs with one message on each line, in base64 or hex, and writing such text."""

import base64
import gzip
import io
import random
import struct
from pathlib import Path

import pytest
from google.protobuf.type_pb2 import EnumValue
from running import run, snapshot

import dynmsg
from dynmsg import DataWarning, LossError, ParseError

pytestmark = pytest.mark.usefixtures("folder")
Value = dynmsg.load(EnumValue)["google.protobuf.EnumValue"]
SPELLINGS = {
    "base64": ("base64", base64.b64encode),
    "unpadded": ("base64", lambda data: base64.b64encode(data).rstrip(b"=")),
    "for URLs": ("base64", base64.urlsafe_b64encode),
    "hex": ("hex", lambda data: data.hex().encode()),
    "upper case": ("hex", lambda data: b"0x" + data.hex().upper().encode()),
    "with spaces": ("hex", lambda data: data.hex(" ").encode()),
    "PostgreSQL": ("hex", lambda data: b" \\x" + data.hex().encode()),
}


def wire(name, number):
    return EnumValue(name=name, number=number).SerializeToString()


def numbers(source, **options):
    return [value.number for value in dynmsg.open(source, Value, **options)]


@pytest.fixture
def flags():
    dynmsg.write_schema("value.binpb", dynmsg.schema_of(Value))
    return "-s", "value.binpb", "-t", "EnumValue"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(("encoding", "spelled"), SPELLINGS.values(), ids=SPELLINGS)
def test_an_edit_spells_a_line_as_the_log_does(encoding, spelled, line_end):
    def log(*middle):
        lines = [spelled(wire("~~~~~~z", 1)), b"", spelled(wire(*middle)), spelled(wire("", 3))]
        return b"\xef\xbb\xbf" + line_end.join(lines) + 2 * line_end

    Path("log.txt").write_bytes(log("b", 2))
    assert numbers("log.txt", encoding=encoding) == [1, 2, 3]
    edited = dynmsg.open("log.txt", Value, encoding=encoding).edit('name = "~~~~~~zz"', where="number == 2")
    edited.save("copy.txt")
    edited.save()
    assert Path("log.txt").read_bytes() == Path("copy.txt").read_bytes() == log("~~~~~~zz", 2)


@pytest.mark.parametrize("seed", range(30))
def test_a_log_and_a_broken_up_message_are_never_mistaken_for_each_other_in_silence(seed, recwarn):
    draw = random.Random(seed)
    records = [wire("x" * draw.choice([0, 3, 3, 20, 53]), number) for number in range(1, draw.randrange(3, 9))]
    one = wire("".join(draw.choices("\n\x10\x01ab", k=draw.randrange(100, 400))), 7)
    for encoding, spelled, width in ("base64", base64.b64encode, 76), ("hex", lambda data: data.hex().encode(), 60):
        digits = spelled(one)
        broken_up = b"".join(digits[start : start + width] + b"\n" for start in range(0, len(digits), width))
        assert numbers(io.BytesIO(broken_up), encoding=encoding) == [7]
        found = numbers(io.BytesIO(b"\n".join(map(spelled, records))), encoding=encoding)
        assert found == list(range(1, len(records) + 1))


def test_lines_that_fit_both_readings_are_a_guess():
    Path("log.txt").write_bytes(b"".join(wire("x" * 26, number).hex().encode() + b"\n" for number in (1, 2, 3)))
    with pytest.warns(DataWarning, match="guess that each line is a message"), pytest.raises(LossError):
        dynmsg.open("log.txt", Value, encoding="hex").edit("number = 9").save()
    assert numbers("log.txt", format="hex-lines") == [1, 2, 3]
    with pytest.warns(DataWarning, match="guess that the lines are the parts of one"):
        assert numbers(io.BytesIO(b"0a0161\n1005\n"), encoding="hex") == [5]
    assert numbers(io.BytesIO(b"0a0161\n1005\n"), encoding="hex", format="binary") == [5]


def test_a_log_is_named_when_no_encoding_is_given():
    with pytest.raises(ParseError, match='encoding="base64"'):
        numbers(io.BytesIO(b"CgFhEAE\nCgJiYhAC\nCgFhEAE\n"))


def test_a_damaged_line_is_placed_and_can_be_skipped():
    log = b"CgFhEAE=\n\nCg!h\nCgFiEAI=\nCgVh\nCgFjEAM=\n"
    with pytest.raises(ParseError, match=r"record 1, line 3, column 3.*'!' is not a character"):
        numbers(io.BytesIO(log), encoding="base64")
    with pytest.warns(DataWarning, match=r"skipped 2 damaged records.*10 bytes"):
        assert numbers(io.BytesIO(log), encoding="base64", skip_damaged=True) == [1, 2, 3]


def test_a_compressed_log_stays_compressed():
    Path("log.txt.gz").write_bytes(gzip.compress(b"CgFhEAE=\nCgFiEAI=\n"))
    dynmsg.open("log.txt.gz", Value, encoding="base64").edit("number += 1").save()
    assert gzip.decompress(Path("log.txt.gz").read_bytes()) == b"CgFhEAI=\nCgFiEAM=\n"


@pytest.mark.parametrize("prefix_of", [lambda data: b"\0\0\0\0\x2a\0", lambda data: struct.pack(">IH", 0, len(data))])
def test_each_line_keeps_or_renews_its_prefix(prefix_of):
    def log(name):
        return b"".join(base64.b64encode(prefix_of(data) + data) + b"\n" for data in (wire(name, 1), wire("b", 2)))

    Path("topic").write_bytes(log("a"))
    opened = dynmsg.open("topic", Value, encoding="base64", prefix=6)
    with pytest.raises(ValueError, match="prefix of each line would be dropped"):
        opened.filter("number == 1").save()
    with pytest.raises(ValueError, match="prefix of each line would be dropped"):
        opened.save("hex.log", encoding="hex")
    with dynmsg.allow("guess"), pytest.warns(DataWarning) if prefix_of(b"") == bytes(6) else opened:
        opened.edit("name = abc", limit=1).save()
    assert numbers("topic", encoding="base64", prefix=6) == [1, 2]
    assert Path("topic").read_bytes()[8:] == log("abc")[8:]


def test_an_empty_message_is_refused_since_its_line_would_be_blank():
    Path("log.txt").write_bytes(b"CgFhEAE=\nCgFiEAI=\n")
    before = snapshot()
    with pytest.raises(dynmsg.EncodeError, match="blank line"):
        dynmsg.open("log.txt", Value, encoding="base64").edit("del name", "del number", limit=1).save()
    assert snapshot() == before


def test_to_encoding_writes_a_line_for_each_record(flags):
    dynmsg.write_records("two.tfrecord", [Value(name="a", number=1), Value(name="b", number=2)])
    dynmsg.write("one.json", Value(name="a", number=1))
    assert run("convert", "two.tfrecord", "-", "--to-encoding", "base64", *flags).stdout == "CgFhEAE=\nCgFiEAI=\n"
    assert run("edit", "one.json", "number = 2", "--to-encoding", "hex", *flags).stdout == "0a01611002\n"
    run("convert", "one.json", "one.txt", "--to-encoding", "base64", *flags)
    assert Path("one.txt").read_text() == "CgFhEAE=\n"
    run("convert", "one.json", "web.txt", "--to", "grpc", "--to-encoding", "base64", *flags)
    assert base64.b64decode(Path("web.txt").read_bytes()) == b"\0\0\0\0\5" + wire("a", 1)
    run("convert", "two.tfrecord", "two.hex.gz", "--to-encoding", "hex", *flags)
    assert gzip.decompress(Path("two.hex.gz").read_bytes()) == b"0a01611001\n0a01621002\n"
    run("convert", "two.hex.gz", "back.tfrecord", "--encoding", "hex", *flags)
    assert Path("back.tfrecord").read_bytes() == Path("two.tfrecord").read_bytes()
    before = snapshot()
    assert "the name says" in run("convert", "one.json", "one.pb", "--to-encoding", "hex", *flags, status=2).stderr
    run("edit", "one.json", "number = 2", "-i", "--to-encoding", "hex", *flags, status=2)
    assert snapshot() == before


def test_lines_that_would_be_joined_into_a_wrong_message_are_not_taken_for_one():
    compressed = b"\n".join(base64.b64encode(gzip.compress(wire("a", number))) for number in (1, 2))
    with pytest.raises(ParseError, match="each line is compressed"):
        numbers(io.BytesIO(compressed), encoding="base64")
    with pytest.warns(DataWarning, match="each may be one of its own"):
        numbers(io.BytesIO(b"0a01611001\n0a0542\n0a03416e\n"), encoding="hex")
