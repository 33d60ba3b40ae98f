"""A framing or a compression that is only a module and an entry is written, detected and read like the others."""

import io
import subprocess
import sys
from types import SimpleNamespace

import pytest

import dynmsg
from dynmsg._files.compression.members import CompressionMethod, Decompressor
from dynmsg._files.file_formats import BINARY, COMPRESSIONS, FORMATS, Compression, Format, load
from dynmsg._files.framing.frames import Framing, cut_off
from dynmsg.tf import Example

ROWS = [Example(features={"feature": {"id": {"int64_list": {"value": [number]}}}}) for number in range(1, 4)]


def split_sized(source):
    """Each record follows its length, in two bytes."""
    while header := source.take(2):
        offset, length = source.offset - len(header), int.from_bytes(header, "little")
        data = source.take(length)
        yield offset, data if len(header + data) == 2 + length else cut_off(source, "inside a record"), None


def join_sized(records):
    for data in map(b"".join, records):
        yield len(data).to_bytes(2, "little") + data


def sized_records_in(head):
    records = []
    while head:
        end = 2 + int.from_bytes(head[:2], "little")
        records.append((head[2:end], end <= len(head)))
        head = head[end:]
    return records


class Unflipper:
    """The data is FLIP, each byte inverted, and END."""

    eof, needs_input, unused_data, held = False, True, b"", b""

    def decompress(self, data, max_length):
        self.held += data
        self.eof = self.held.endswith(b"END")
        return bytes(byte ^ 0xFF for byte in self.held[4:-3]) if self.eof else b""


def flip(pieces):
    yield b"FLIP" + bytes(byte ^ 0xFF for byte in b"".join(pieces)) + b"END"


@pytest.fixture
def made_up(monkeypatch):
    module = SimpleNamespace(
        SIZED=Framing(split_sized, join_sized, records_in=sized_records_in),
        FLIP=CompressionMethod(lambda chunks: Decompressor(chunks, "flipped", Unflipper), flip),
    )
    monkeypatch.setitem(sys.modules, "dynmsg.made_up", module)
    monkeypatch.setitem(FORMATS, "sized", Format("sized", "a sized stream", "sized", BINARY.syntax, "made_up:SIZED"))
    monkeypatch.setitem(COMPRESSIONS, "flip", Compression("flip", "flip", "made_up:FLIP", b"FLIP"))


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.sized", b"\x0f\0\n"),
        ("a.sized.flip", b"FLIP\xf0\xff"),
        ("a.sized.gz", b"\x1f\x8b"),
        ("a.jsonl.flip", b"FLIP\x84"),
    ],
)
def test_the_name_chooses_them_and_the_content_alone_tells_them(made_up, tmp_path, name, start):
    assert dynmsg.write_records(tmp_path / name, ROWS) == 3
    data = (tmp_path / name).read_bytes()
    assert data.startswith(start)
    assert list(dynmsg.read_records(io.BytesIO(data))) == ROWS


def test_errors_know_them(made_up, tmp_path):
    dynmsg.write_records(tmp_path / "a", ROWS, format="sized")
    data = (tmp_path / "a").read_bytes()
    with pytest.raises(dynmsg.ParseError, match="record 2, offset 34: truncated inside a record"):
        list(dynmsg.read_records(io.BytesIO(data[:-1])))
    with pytest.raises(dynmsg.ParseError, match="the content looks like a sized stream"):
        dynmsg.decode(data, Example)
    with pytest.raises(dynmsg.Error, match="snappy-block or flip"):
        dynmsg.read(tmp_path / "a", compression="flop")


def test_every_entry_names_code_that_exists():
    for format in FORMATS.values():
        assert callable(load(format.syntax.parser))
        assert not format.is_text or callable(load(format.syntax.printer))
        assert not format.is_stream or isinstance(format.framing, Framing)
    assert all(isinstance(entry.method, CompressionMethod) for entry in COMPRESSIONS.values() if entry.is_compressed)


def test_the_modules_of_other_entries_stay_unloaded(tmp_path):
    dynmsg.write(tmp_path / "a.pb", ROWS[0])
    program = "import sys, dynmsg; dynmsg.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.pb"], text=True).split()
    names = {name.rpartition(".")[2] for name in loaded if name.startswith("dynmsg._files.")}
    assert "file_formats" in names
    assert not names & {"tfrecord", "lines", "gzip_zlib", "zstd_bzip2_xz", "json_values"}
