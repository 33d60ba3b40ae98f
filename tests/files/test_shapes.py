"""Framings, wrappings and compressions: each is recognised or named, and an edit writes the same one back."""

import base64
import bz2
import gzip
import hashlib
import io
import json
import lzma
import struct
import sys
import zlib
from importlib import import_module
from pathlib import Path

import pytest

import dynmsg
from dynmsg import DataWarning, ParseError

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

POT, MUG, NEW_POT = b"\n\x06teapot\x10\x03", b"\n\x03mug\x10\x05", b"\n\x06teapot\x10\xac\x02"


@pytest.fixture
def Pen(zoo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return zoo["zoo3.Pen"]


@pytest.fixture
def areas(Pen):
    return lambda data, **options: [each.area for each in dynmsg.open(io.BytesIO(data), Pen, **options)]


@pytest.fixture
def edited(Pen):
    def edited(data, name="data.bin", **options):
        Path(name).write_bytes(data)
        dynmsg.open(name, Pen, **options).edit("area = 300", where='label == "teapot"').save(f"new-{name}")
        dynmsg.open(name, Pen, **options).edit("area = 300", where='label == "teapot"').save()
        assert Path(name).read_bytes() == Path(f"new-{name}").read_bytes()
        return Path(name).read_bytes()

    return edited


def frame(data, flag=0):
    return bytes([flag]) + len(data).to_bytes(4, "big") + data


@pytest.mark.parametrize(
    ("format", "framed"),
    [
        ("grpc", frame),
        ("fixed32be", lambda data: len(data).to_bytes(4, "big") + data),
        ("fixed32le", lambda data: len(data).to_bytes(4, "little") + data),
    ],
)
def test_a_framing_is_detected_and_kept(areas, edited, format, framed):
    assert dynmsg.open(io.BytesIO(framed(POT)), "raw").format == format
    assert areas(framed(POT) + framed(b"") + framed(MUG)) == [3, 0, 5]
    assert edited(framed(POT)) == framed(NEW_POT)
    assert edited(framed(MUG) + framed(POT)) == framed(MUG) + framed(NEW_POT)
    with pytest.raises(ParseError, match=r"record 1, offset 1[45]: truncated"):
        areas(framed(POT) + framed(MUG)[:-1])
    with pytest.raises(ParseError, match="a newline follows"):
        areas(framed(POT) + b"\n")


@pytest.mark.parametrize("module", [gzip, zlib, zstd])
def test_compressed_grpc_frames_and_trailers_stay(areas, edited, module):
    first, trailers = frame(module.compress(MUG, 1), 1), frame(b"grpc-status: 0\r\n", 0x80)
    body = first + frame(module.compress(POT), 1) + trailers
    assert areas(body) == [5, 3]
    middle = edited(body).removeprefix(first).removesuffix(trailers)
    assert middle == frame(middle[5:], 1)
    assert module.decompress(middle[5:]) == NEW_POT


def test_a_grpc_frame_in_an_unknown_compression_says_so(areas):
    with pytest.raises(ParseError, match="record 1, offset 15: the frame is compressed, but not with"):
        areas(frame(POT) + frame(b"????", 1))


def test_zeros_at_the_start_are_empty_records_only_with_a_warning(areas):
    with pytest.warns(DataWarning, match="guess.*are empty records.*format=.*prefix="):
        assert areas(b"\0\0\n" + POT) == [0, 0, 3]
    with pytest.warns(DataWarning, match="guess that this is a gRPC body"):
        assert areas(bytes(5)) == [0]
    assert areas(b"\0\0\n" + POT, format="delimited") == [0, 0, 3]


@pytest.mark.parametrize(
    ("encoding", "spelled"),
    [
        ("base64", lambda data: base64.b64encode(data) + b"\n"),
        ("base64", lambda data: b"\xef\xbb\xbf" + base64.b64encode(data).rstrip(b"=") + b"\r\n"),
        ("base64", lambda data: base64.encodebytes(data + b"\x2a\x7f" + b"~" * 127)),
        ("base64", lambda data: base64.urlsafe_b64encode(data + b"\x2a\x09" + b"~" * 9)),
        ("base64", lambda data: base64.b64encode(frame(data))),
        ("hex", lambda data: data.hex().encode()),
        ("hex", lambda data: data.hex(" ").upper().encode() + b"\n"),
        ("hex", lambda data: b"\\x" + data.hex().encode() + b"\n"),
    ],
)
def test_an_encoding_is_named_and_then_kept_as_it_was_spelled(areas, edited, encoding, spelled):
    for type in (None, "raw", "NodeDef"):
        with pytest.raises(ParseError, match=f'encoding="{encoding}"'):
            dynmsg.read(io.BytesIO(spelled(POT)), type)
    assert areas(spelled(POT), encoding=encoding) == [3]
    assert edited(spelled(POT), "data", encoding=encoding) == spelled(NEW_POT)


def test_compressed_data_inside_an_encoding_stays_inside(edited):
    data = edited(base64.b64encode(gzip.compress(POT)), "data", encoding="base64")
    assert gzip.decompress(base64.b64decode(data)) == NEW_POT


def test_converting_takes_a_wrapping_off(Pen):
    dynmsg.open(io.BytesIO(base64.b64encode(b"ab" + POT)), Pen, encoding="base64", prefix=2).convert("out.binpb")
    assert Path("out.binpb").read_bytes() == POT


@pytest.mark.parametrize(
    ("data", "encoding", "said"),
    [
        (b"CgZ0\nZW!w", "base64", "line 2, column 3: '!' is not a character of base64"),
        (b"0a067", "hex", "cut off or damaged"),
    ],
)
def test_bad_digits_are_refused(areas, data, encoding, said):
    with pytest.raises(ParseError, match=said):
        areas(data, encoding=encoding)


@pytest.mark.parametrize("header", [b"\0\0\0\0\x2a\0", b"\0\0\0\0\1\0", b"\0\0\1\x86\xa1\x04\x02\0"])
def test_a_header_is_named_and_then_kept(areas, edited, header):
    for type in (None, "raw", "NodeDef"):
        with pytest.raises(ParseError, match=f"header.*prefix={len(header)}"):
            dynmsg.read(io.BytesIO(header + POT), type)
    assert edited(header + POT, prefix=len(header)) == header + NEW_POT
    with pytest.raises(ParseError, match="fewer than the prefix"):
        areas(header, prefix=99)


WHOLE_PREFIXES = {
    "gRPC": lambda data: struct.pack(">xI", len(data)),
    "two bytes": lambda data: struct.pack(">H", len(data)),
    "little-endian": lambda data: struct.pack("<I", len(data)),
    "eight bytes": lambda data: struct.pack("<Q", len(data)),
    "counting itself": lambda data: struct.pack(">I", len(data) + 4),
    "checksum": lambda data: struct.pack("<I", zlib.crc32(data)),
    "digest": lambda data: hashlib.sha256(data).digest(),
}
UNSURE_PREFIXES = {
    "one byte": bytes([len(POT)]),
    "after a mark": b"PEN" + struct.pack(">H", len(POT)),
    "in the middle": b"PEN" + struct.pack("<I", len(POT)) + b"v1",
    "a checksum among others": b"PEN" + struct.pack(">I", zlib.crc32(POT)),
}


@pytest.mark.parametrize("prefix_of", WHOLE_PREFIXES.values(), ids=WHOLE_PREFIXES)
def test_a_prefix_that_is_just_a_length_or_a_checksum_is_renewed(edited, prefix_of):
    assert edited(prefix_of(POT) + POT, prefix=len(prefix_of(POT))) == prefix_of(NEW_POT) + NEW_POT


@pytest.mark.parametrize("prefix", UNSURE_PREFIXES.values(), ids=UNSURE_PREFIXES)
def test_a_prefix_that_may_go_stale_is_refused(Pen, edited, prefix):
    with pytest.raises(dynmsg.LossError, match="the prefix is kept, but") as caught:
        edited(prefix + POT, prefix=len(prefix))
    assert (caught.value.kind, Path("data.bin").read_bytes()) == ("guess", prefix + POT)
    assert not Path("new-data.bin").exists()
    with dynmsg.allow("guess"), pytest.warns(DataWarning, match="the prefix is kept"):
        assert edited(prefix + POT, prefix=len(prefix)) == prefix + NEW_POT


def test_a_known_header_is_not_taken_for_a_length(edited):
    header = struct.pack(">xIx", len(POT))  # Confluent's, for the schema with that number.
    assert edited(header + POT, prefix=6) == header + NEW_POT


def test_a_stream_s_length_in_its_prefix_does_not_go_stale(edited):
    records = bytes([len(POT)]) + POT + bytes([len(MUG)]) + MUG
    with pytest.raises(dynmsg.LossError, match="the old length, 19; it is now 20"):
        edited(struct.pack("<I", len(records)) + records, prefix=4, format="delimited")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (POT + b"\n", "a newline follows.*head -c -1"),
        (POT + b"\r\n", "a newline follows.*head -c -2"),
        (b'goo.gle/debugonly   \nlabel: "x"\n', "debug output"),
        (b'```json\n{"area": 1}\n```\n', "Markdown fence"),
        (b"label:\xc2\xa0a\n", "a no-break space"),
        (b"stalls:\n- area: 1\nannex:\n\tarea: 1\n", "line 4, column 1: not valid YAML: a tab"),
        (b'// Note.\n{"area": 1}', "comment"),
        (b'{\n  "area": 1 // Note.\n}', "line 2, column 13: not valid JSON: a comment"),
        (b'{"area": 1,\n}', "line 1, column 11: not valid JSON: a trailing comma"),
        (b'[{"area": 1},\n]', "a trailing comma"),
        (b'[{"area": 1},\n /* Note. */ {}]', "line 2, column 2: not valid JSON: a comment"),
        (b'[{"area": 1}, {"area": "x"}]', "record 1, line 1, column 16: area"),
        (b'[{"area": 1} {}]', "expected ',' and an object"),
        (b'[{"area": 1}, 5]', "must be a JSON object"),
        (b'[{"area": 1}, {"area": 2}', "no closing bracket"),
        (b'{\n"area": 1}\n{\n"area": ', "record 1, line 4.*truncated"),
    ],
)
def test_what_cannot_be_read_safely_has_its_cause_named(areas, data, said):
    with pytest.raises(ParseError, match=said):
        areas(data)


@pytest.mark.parametrize(
    "text",
    [
        '[{"label": "teapot", "area": 3}, {"area": 5, "label": "}\\"]{"}]',
        '\ufeff[\r\n  {\r\n\t"label": "teapot",\r\n\t"area": 3\r\n  } ,\r\n  {"area": 5}\r\n]\r\n\r\n',
        '{\n  "label": "teapot",\n  "area": 3\n}\n{\n  "area": 5\n}\n',
        '{"label":"teapot","area":3}{"area":5}',
        '\n{ "area": 3, "label": "teapot" }\r\n\r\n{"area":5e0}',
        "# One.\n---\nlabel: teapot  # Note.\narea: 3\n...\n---\n---\n# Two.\narea: 0x5\n...\n# End.\n",
    ],
)
def test_records_in_a_text_keep_all_that_is_around_them(areas, edited, text):
    assert areas(text.encode()) == [3, 5]
    name = "data.yaml" if "---" in text else "data.json"
    assert edited(text.encode(), name).decode() == text.replace("3", "300")
    if name == "data.json":
        assert areas(text.encode(), format="json") == [3, 5]


def test_an_array_is_one_message_where_the_type_is_a_list(zoo):
    assert len(dynmsg.read(io.BytesIO(b'[{"a": 1}, {}]'), zoo["google.protobuf.ListValue"]).values) == 2


def test_records_can_be_written_as_an_array(Pen):
    for records in ([], [Pen(area=1), Pen(label="a\nb")]):
        dynmsg.write_records("out.json", records, format="json-array")
        assert len(json.loads(Path("out.json").read_text())) == len(records)
        assert list(dynmsg.read_records("out.json", Pen)) == records


@pytest.mark.parametrize(("suffix", "module"), [("bz2", bz2), ("xz", lzma), ("zst", None), ("snappy", None)])
def test_a_compression_is_written_by_name_and_read_by_content(Pen, areas, suffix, module):
    records = [Pen(area=number, photo=bytes([number]) * 9000) for number in range(100)]
    dynmsg.write_records(name := Path(f"data.tfrecord.{suffix}"), records)
    data = name.read_bytes()
    assert len(data) < 100_000
    assert areas(data + data) == [*range(100)] * 2
    if module:
        assert areas(module.decompress(data)) == areas(module.compress(module.decompress(data), 1 + (module is bz2)))
    with pytest.raises(ParseError, match=r"truncated: the \w+ data ends early"):
        areas(data[:-5])
    with pytest.raises(ParseError, match=r"damaged|checksum"):
        areas(data[:-40] + bytes(byte ^ 0x55 for byte in data[-40:-20]) + data[-20:])


def test_a_missing_library_is_named(Pen, monkeypatch):
    dynmsg.write("a.pb.zst", Pen(area=1))
    for module in ("backports.zstd", "compression.zstd", "cramjam"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(dynmsg.MissingExtraError, match="compression"):
        dynmsg.read("a.pb.zst", Pen)
    with pytest.raises(dynmsg.MissingExtraError, match="compression"):
        dynmsg.write("a.pb.snappy", Pen(area=1))
    assert not Path("a.pb.snappy").exists()
