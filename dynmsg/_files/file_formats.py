"""The formats and the compressions. Other code asks an entry for its facts, and does not compare names.

To add a framing, write a module in `framing/` with a `Framing`, and add a `Format` here. To add a compression, write a
module in `compression/` with a `CompressionMethod`, and add a `Compression`. An entry names its code as
`module:object`, so that the module is imported only when a file needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, described, nearest
from dynmsg._wire.faults import WireFault
from dynmsg._wire.wire import read_varint

if TYPE_CHECKING:
    from dynmsg._files.compression.members import CompressionMethod
    from dynmsg._files.framing.frames import Framing


class Syntax(NamedTuple):
    """How one message is spelled. `name` is that of the format which holds just one."""

    name: str
    parser: str
    printer: str = ""  # Binary has none, since messages serialize themselves.
    rewriter: str = ""  # Carries an edit into a text, and keeps the rest of that text.
    has_unknown_fields: bool = False  # Whether it can express them.


class Format(NamedTuple):
    """What a file holds: one message in some syntax, or a stream of such messages in some framing."""

    name: str
    title: str  # What an error calls it.
    suffixes: str  # Of file names, separated by spaces.
    syntax: Syntax
    framing_code: str = ""
    mark: bytes = b""  # Bytes that every record's header has. The framing is not asked about data without them.
    stream_name: str = ""  # The format to use instead when records are written to a file with one of these suffixes.
    is_one_line: bool = False  # Whether each message must be printed on one line.
    encoding: str = ""  # For a log, how each line spells its binary message.

    @property
    def is_text(self) -> bool:
        return bool(self.syntax.printer)

    @property
    def is_stream(self) -> bool:
        """Whether it can hold any number of records. YAML is both a stream and a format for one message."""
        return bool(self.framing_code)

    @property
    def is_single(self) -> bool:
        """Whether it can be one message with nothing around it."""
        return self.name == self.syntax.name

    @property
    def has_sure_headers(self) -> bool:
        """Whether its records' headers are too particular to come about by chance."""
        return len(self.mark) > 1

    @property
    def single_form(self) -> Format:
        """The format of one record."""
        return FORMATS[self.syntax.name]

    @property
    def stream_form(self) -> Format | None:
        """The format for records that this one stands for, if there is any."""
        return self if self.is_stream else FORMATS.get(self.stream_name)

    @property
    def framing(self) -> Framing:
        framing: Framing = load(self.framing_code)
        return framing


class Compression(NamedTuple):
    """A way to compress a whole file."""

    name: str
    suffixes: str = ""
    method_code: str = ""
    magic: bytes = b""  # What its data usually starts with.
    is_header: Callable[[bytes], bool] | None = None  # Tests the first bytes, if there are starts other than `magic`.

    @property
    def is_compressed(self) -> bool:
        return bool(self.method_code)

    def may_start(self, start: bytes) -> bool:
        """Say whether its data can have these first bytes."""
        if self.is_header:
            return self.is_header(start)
        return bool(self.magic) and start.startswith(self.magic)

    @property
    def method(self) -> CompressionMethod:
        method: CompressionMethod = load(self.method_code)
        return method


def _is_zlib_header(start: bytes) -> bool:
    """RFC 1950: the method is deflate, there is no preset dictionary, and the two bytes are a multiple of 31."""
    if len(start) < 2:
        return False
    method, flags = start[:2]
    return method & 0x8F == 8 and not flags & 0x20 and (method << 8 | flags) % 31 == 0


def _is_zstd_header(start: bytes) -> bool:
    """A frame, or one of the frames to be skipped that parallel compressors put first."""
    return start.startswith(b"\x28\xb5\x2f\xfd") or (start[1:4] == b"\x2a\x4d\x18" and start[0] >> 4 == 5)


def _is_bzip2_header(start: bytes) -> bool:
    """The level is followed by the mark of a block, or that of the end."""
    return start.startswith(b"BZh") and start[4:10] in (b"1AY&SY", b"\x17rE8P\x90")


def _is_snappy_header(start: bytes) -> bool:
    """There is no mark. But a block's two lengths must be in proportion, and its first element is a literal."""
    try:
        size, after = read_varint(start, 4)
    except WireFault:
        return False
    stored = int.from_bytes(start[:4], "big")
    starts_with_literal = after < len(start) and start[after] & 3 == 0
    return starts_with_literal and size // 32 < stored <= size + size // 6 + 8


_BINARY = Syntax("binary", "_formats.binary:parse", has_unknown_fields=True)
_TEXT = Syntax(
    "text",
    "_formats.text.text_in:parse",
    "_formats.text.text_out:printed",
    "_formats.layout.text_layout:rewrite",
    has_unknown_fields=True,
)
_JSON = Syntax(
    "json", "_formats.json.json_in:parse", "_formats.json.json_out:printed", "_formats.layout.trees.json_layout:rewrite"
)
_YAML = Syntax(
    "yaml",
    "_formats.yaml.yaml_format:parse",
    "_formats.yaml.yaml_format:printed",
    "_formats.layout.trees.yaml_layout:rewrite",
)

BINARY = Format("binary", "binary", "pb binpb bin protobin desc protoset onnx", _BINARY, stream_name="delimited")
TEXT = Format("text", "text format", "txtpb pbtxt textproto textpb prototxt pbtext txt config", _TEXT)
JSON = Format("json", "JSON", "json", _JSON, stream_name="jsonl")
YAML = Format("yaml", "YAML", "yaml yml", _YAML, "_files.framing.lines:YAML_DOCUMENTS")
TFRECORD = Format(
    "tfrecord",
    "a TFRecord stream",
    "tfrecord tfrecords tfrec record records",
    _BINARY,
    "_files.framing.tfrecord:FRAMING",
    mark=b"\0\0\0",
)
DELIMITED = Format(
    "delimited", "a length-delimited stream", "delimited", _BINARY, "_files.framing.length_prefixed:DELIMITED"
)
JSONL = Format("jsonl", "JSON Lines", "jsonl ndjson", _JSON, "_files.framing.lines:JSON_LINES", is_one_line=True)
GRPC = Format("grpc", "a gRPC body", "grpc", _BINARY, "_files.framing.grpc:FRAMING", mark=b"\0")
_BIG_ENDIAN = Format(
    "fixed32be",
    "a stream with big-endian lengths",
    "fixed32be",
    _BINARY,
    "_files.framing.length_prefixed:BIG_ENDIAN",
    mark=b"\0",
)
_LITTLE_ENDIAN = Format(
    "fixed32le",
    "a stream with little-endian lengths",
    "fixed32le",
    _BINARY,
    "_files.framing.length_prefixed:LITTLE_ENDIAN",
    mark=b"\0",
)
JSON_ARRAY = Format("json-array", "a JSON array", "", _JSON, "_files.framing.json_values:ARRAY")
JSON_OBJECTS = Format("json-objects", "JSON objects in a row", "", _JSON, "_files.framing.json_values:OBJECTS")
ENCODINGS = ("base64", "hex")
LOGS = {
    name: Format(f"{name}-lines", f"a log in {name}", "", _BINARY, f"_files.framing.logs:{name.upper()}", encoding=name)
    for name in ENCODINGS
}
_RECORDS = TFRECORD, DELIMITED, JSONL, GRPC, _BIG_ENDIAN, _LITTLE_ENDIAN, JSON_ARRAY, JSON_OBJECTS, *LOGS.values()
FORMATS = {format.name: format for format in (BINARY, TEXT, JSON, YAML, *_RECORDS)}

UNCOMPRESSED = Compression("none")
GZIP = Compression("gzip", "gz gzip", "_files.compression.gzip_zlib:GZIP", b"\x1f\x8b")
ZLIB = Compression("zlib", "zz zlib", "_files.compression.gzip_zlib:ZLIB", b"\x78", _is_zlib_header)
_ZSTD = Compression("zstd", "zst zstd", "_files.compression.zstd_bzip2_xz:ZSTD", b"\x28\xb5\x2f\xfd", _is_zstd_header)
_BZIP2 = Compression("bzip2", "bz2 bzip2", "_files.compression.zstd_bzip2_xz:BZIP2", b"BZh", _is_bzip2_header)
_XZ = Compression("xz", "xz", "_files.compression.zstd_bzip2_xz:XZ", b"\xfd7zXZ\0")
_SNAPPY = Compression("snappy", "snappy", "_files.compression.snappy:SNAPPY", is_header=_is_snappy_header)
SNAPPY_BLOCK = Compression("snappy-block", "snappy", "_files.compression.snappy:BLOCK")
COMPRESSIONS = {entry.name: entry for entry in (UNCOMPRESSED, GZIP, ZLIB, _ZSTD, _BZIP2, _XZ, _SNAPPY, SNAPPY_BLOCK)}

EXPORT_FORMATS = (*FORMATS, "table", "csv", "parquet", "npy")  # What `get` writes.


def compression_by_magic(data: bytes) -> Compression | None:
    """Return the compression whose magic bytes some data starts with."""
    for compression in COMPRESSIONS.values():
        if compression.magic and compression.may_start(data[:12]):
            return compression
    return None


def message_formats() -> list[str]:
    """Return the names of the formats for one message."""
    return [name for name, format in FORMATS.items() if format.is_single]


def stream_formats() -> list[str]:
    """Return the names of the formats for records, first those that are for nothing else."""
    names = [name for name, format in FORMATS.items() if format.is_stream]
    return sorted(names, key=lambda name: FORMATS[name].is_single)


def choice(option: str, value: object, choices: Collection[str]) -> str:
    """Return an option's value after checking that it is one of its choices."""
    if isinstance(value, str) and value in choices:
        return value
    *others, last = choices
    allowed = f"{', '.join(others)} or {last}" if others else last
    reason = f"{option} must be {allowed}, got {described(value)}"
    if not isinstance(value, str):
        raise ArgumentTypeError(reason)
    raise ArgumentValueError(reason, suggestion=None if value in FORMATS else nearest(value, choices))


def load(code: str) -> Any:
    """Return the object that an entry names. The module's name is relative to dynmsg."""
    module, _, name = code.partition(":")
    return getattr(import_module(f"dynmsg.{module}"), name)
