"""Recognising what people have in place of a protobuf file. It is asked only about data that does not read."""

from __future__ import annotations

import re

from dynmsg._plain_text import without_mark

# A pattern for the first bytes, and what the file is.
_TEXTS = (
    (
        rb"version https://(git-lfs|hawser)\.github\.com/spec/",
        "a Git LFS pointer, not the file that it points to: run git lfs pull",
    ),
    (rb"(\.\./)*(\.git)?/annex/objects/", "a git-annex pointer, not the file that it points to: run git annex get"),
    (
        rb"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|!--|(html|head|body|title|meta|script|div|h1|a)\b)",
        "an HTML page, not protobuf: download the raw file instead of the page about it",
    ),
    (
        rb"\s*(goo\.gle|go)/(debug|nodeserialize)",
        "a message's debug output, which starts with a link so that no parser takes it: "
        "delete the link, and any [REDACTED] field, to read the rest as text format",
    ),
    (rb"0{4,8}:? +[0-9a-f]{2}", "a hex dump with offsets: turn it back into bytes first, as xxd -r does"),
    (rb"\s*(```|~~~)", "inside a Markdown fence: delete the lines with ``` around it"),
    (rb"\s*<(\?xml|[A-Za-z][\w:]*[ >])", "an XML document, not protobuf"),
    (
        rb"(\s|//[^\n]*\n|/\*([^*]|\*(?!/))*\*/)*"
        rb"((syntax|edition)\s*=\s*[\"']|package\s+[\w.]+\s*;|import\s+\"|message\s+\w+\s*\{)",
        ".proto source, which is a schema and not a message: compile it with protoc --descriptor_set_out, "
        "or load it as a schema",
    ),
    (rb"\s*(//[^\n]*\n\s*|/\*([^*]|\*(?!/))*\*/\s*)+[{\[]", "JSON with a comment, and JSON has none: delete it"),
)
# Formats that have messages inside, in a framing of their own.
_CONTAINERS = (
    (rb"\0\0..\n(\tOSMHeader|\x07OSMData)", "an OpenStreetMap PBF file"),
    (rb"Cr24[\2\3]\0\0\0", "a Chrome extension (CRX)"),
    (rb"CrAU\0{7}", "an update payload of Android or ChromeOS"),
    (rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "a Riegeli or ArrayRecord file"),
    (rb"\x89MCAP0\r\n", "an MCAP recording"),
    (rb"PMTiles\x03", "a PMTiles archive"),
    (rb"PBDEMS2\0", "a Source 2 replay"),
    (rb":W&B\xe1\xbe", "a Weights & Biases log"),
    (rb".{16}\xed\xda\x0c\xed\x02\0\0\0", "a bbolt database, such as a snapshot of etcd"),
    (rb"SEQ\x06", "a Hadoop SequenceFile"),
    (rb"ORC[\0-\x20]", "an ORC file"),
    (rb"(\xd4\xc3|\x4d\x3c)\xb2\xa1\x02\0|\xa1\xb2\xc3\xd4\0\x02|\n\r\r\n.{4}\x4d\x3c\x2b\x1a", "a packet capture"),
)
_OTHERS = (
    *((pattern, f"{what}, a container that dynmsg does not read") for pattern, what in _CONTAINERS),
    (rb"k8s:enc:", "a Kubernetes object that is encrypted: get it from the API server"),
    (rb"Obj\x01.{1,3}avro\.", "an Avro file, not protobuf"),
    (rb"ARROW1\0\0", "an Arrow file, not protobuf"),
    (
        rb"PK(\x03\x04|\x05\x06)",
        "a zip archive (as .keras, .pt and .npz files are), not protobuf: name a file in it as zip://FILE::ARCHIVE",
    ),
    (rb".{257}ustar[\0 ]", "a tar archive, not protobuf: name a file in it as tar://FILE::ARCHIVE"),
    (rb"\x1f\x8b\x08", "gzip data, not protobuf: decompress it first"),
    (rb"BZh[1-9]1AY&SY", "bzip2 data, not protobuf: decompress it first"),
    (rb"\xfd7zXZ\0", "xz data, not protobuf: decompress it first"),
    (rb"\x28\xb5\x2f\xfd", "Zstandard data, not protobuf: decompress it first"),
    (rb"\xff\x06\0\0sNaPpY", "snappy data in its stream format, which is not TensorFlow's: decompress it first"),
    (rb"\x04\x22\x4d\x18", "LZ4 data, not protobuf: decompress it first"),
    (rb"\x89HDF\r\n\x1a\n", "an HDF5 file (as Keras .h5 models are), not protobuf"),
    (rb".{4}TFL3", "a TensorFlow Lite model, which is a FlatBuffer and not protobuf"),
    (rb'.{4}\0{4}\{"', "a safetensors file, not protobuf"),
    (rb"GGUF", "a GGUF model, not protobuf"),
    (rb"\x93NUMPY", "a NumPy array, not protobuf"),
    (rb"\x80([\x02\x03][c}\](]|[\x04\x05]\x95)", "a Python pickle, not protobuf"),
    (rb"PAR1", "a Parquet file, not protobuf"),
    (rb"SQLite format 3\0", "an SQLite database, not protobuf"),
    (rb"%PDF-", "a PDF document, not protobuf"),
    (rb"\{\\rtf1", "an RTF document, not protobuf: save it as plain text"),
    (rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a", "an image, not protobuf"),
    (rb"\x7fELF", "a program, not protobuf"),
    (rb"([\t\n\r -~]\0){8}|(\0[\t\n\r -~]){8}", "text in UTF-16, and it must be UTF-8"),
    (rb"\0{64,}\Z", "a run of zeros, not protobuf: an unfinished download can look like that"),
)


def identify(head: bytes) -> str | None:
    """Say what data with this start is, if it is something other than protobuf."""
    start = without_mark(head[:4096])
    signatures = _OTHERS if re.search(rb"[\0-\x08]", start) else _TEXTS + _OTHERS
    for pattern, what in signatures:
        if re.match(pattern, start, re.DOTALL):
            return f"this is {what}"
    return None


def json_mistake(rest: str) -> str | None:
    """Name the habit from another language that a JSON text shows at the point where it stops being valid."""
    if rest.startswith(("//", "/*", "#")):
        return "a comment, which JSON does not allow: delete it, or save the file as YAML with # comments"
    if re.match(r",\s*[\]}]", rest):
        return "a trailing comma, which JSON does not allow: delete it"
    if rest.startswith(("```", "~~~")):
        return "a Markdown fence: delete that line"
    if rest.startswith("'"):
        return "single quotes, where JSON needs double ones"
    return None


NEWLINES_BETWEEN = (
    "these seem to be several binary messages with a newline after each, which a message can also have inside:"
    " write them again in base64, or after their lengths as kcat -f '%R%s' does"
)


def line_end_follows(line_end: bytes) -> str:
    """Word the fault of binary data that is sound but for a line end after it."""
    return f"a newline follows the binary data, as echo and editors add one: remove it with head -c -{len(line_end)}"
