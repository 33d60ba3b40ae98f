"""Telling compression and format from the first bytes. The file's name only breaks ties."""

from __future__ import annotations

import io
import re
from itertools import islice

from dynmsg._files.source import CHUNK, Source
from dynmsg._files.tables import DELIMITED, FORMATS, JSONL
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import spans

TEXT_FORMATS = [name for name, format in FORMATS.items() if format.is_text]
BINARY_FORMATS = [name for name in FORMATS if name not in TEXT_FORMATS]
HEAD = CHUNK
OPENING = 1 << 20  # How far comments may go before the content of a text.

# How well data keeps to a binary format's framing.
_BROKEN, _CUT_OFF, _SOUND = range(3)

# Patterns are compiled on first use, so that binary files do not pay for them.
_BLANK = rb"(?:\xef\xbb\xbf)?\s*(?:#[^\r\n]*\s*)*"
_CONTROL = rb"[\0-\x08\x0e-\x1f]"
_NAME = rb"(?:[A-Za-z_]\w*|\[[A-Za-z_][\w./-]*\])"
_KEY = rb"""(?:[^\s#:"'{}<>\[\]][^\r\n#:"'{}<>]*|"[^"\r\n]*"[ \t]*|'[^'\r\n]*'[ \t]*):"""
_END = rb"[ \t]*(?:#[^\r\n]*)?[\r\n]"
_LINE_START = rb"(?<![^\r\n])"
_ONLY_TEXT = _LINE_START + _NAME + rb"(?:\s*[{<]|[ \t]*\[|:[^\s:/])"
_OPEN_KEY = _KEY + rb"(?:[ \t]+[|>!&*]|" + _END + rb"\s*" + _KEY + rb"\s)"  # A block, a tag or another key follows.
_ONLY_YAML = _LINE_START + rb"(?:---\s|%YAML|[ \t]*- |" + _OPEN_KEY + rb")"


def compression_of(source: Source, hint: str | None) -> str:
    """Return `gzip`, `zlib` or `none`. Uncompressed data can start with the magic bytes of either."""
    start = source.peek(12)
    is_gzip = start.startswith(b"\x1f\x8b")
    is_zlib = len(start) > 1 and start[0] & 0x8F == 8 and not start[1] & 0x20 and (start[0] << 8 | start[1]) % 31 == 0
    if not (is_gzip or is_zlib) or _is_tfrecord(start):
        return "none"
    from dynmsg._files.compression.gzip_zlib import Inflater

    compression = "gzip" if is_gzip else "zlib"
    head = source.peek(HEAD)
    trial = Inflater(iter([head[:1024]]), compression)
    inflated = sum(map(len, trial))
    if trial.members or hint == compression or (inflated >= 512 and trial.is_truncated):
        return compression
    is_plain = _SOUND in (_as_message(head), _as_delimited(head)) or (is_text(head) and head.isascii())
    return "none" if is_plain or not (is_gzip or start[0] == 0x78) else compression


def formats_of(source: Source, hint: str | None) -> list[str]:
    """Return the formats that the content may have, likeliest first. Only a schema tells two apart."""
    if _is_tfrecord(source.peek(12)):
        return ["tfrecord"]
    head = source.peek(HEAD)
    if not head:
        return []
    grades = {"binary": _as_message(head), "delimited": _as_delimited(head)}
    is_sound = _SOUND in grades.values()
    texts = _text_formats(source, head, hint) if is_text(head[:16]) else []
    if is_text(head):
        # Binary has no control characters if its lengths are all printable and its tags too, as field 1's is.
        has_tag = head.startswith(b"\n")
        if texts:
            is_binary = hint in BINARY_FORMATS or (has_tag and not hint and not head.endswith(b"\n"))
            if not (is_binary and is_sound and len(head) < HEAD):
                return texts
        elif has_tag + is_sound < (2 if hint in TEXT_FORMATS else 1):
            return []
    elif not is_sound and hint not in BINARY_FORMATS and (texts := texts or _with_stray_control(source, head, hint)):
        return texts
    if not is_sound and _is_damaged_tfrecord(head):
        return ["tfrecord"]
    if not is_sound and head.startswith((b"\xff\xfe", b"\xfe\xff")):  # A text, though decoding will refuse it.
        return [hint if hint in TEXT_FORMATS else "text"]
    if hint == "tfrecord" and not is_sound:
        return []
    return sorted(filter(grades.__getitem__, grades), key=lambda format: (-grades[format], format != hint))


def evident_format(head: bytes, tried: str) -> str | None:
    """Return the format that data with this start has beyond reasonable doubt, unless it may be the one `tried`."""
    formats = formats_of(Source(io.BytesIO(head), ""), None)
    if not formats or tried in formats or not content_of(head):
        return None
    if formats[0] in ("binary", "delimited"):
        grade = _as_message(head) if formats[0] == "binary" else _as_delimited(head)
        return formats[0] if grade == _SOUND and len(formats) == 1 and not is_text(head) else None
    return formats[0]


def is_prose(head: bytes) -> bool:
    """Say whether data is a text that has none of the formats."""
    return head[:3].isalnum() and b" " in head and is_text(head) and not formats_of(Source(io.BytesIO(head), ""), None)


def is_text(head: bytes) -> bool:
    """Say whether data is free of the control characters that nearly all binary data has."""
    return not re.search(_CONTROL, head)


def declared_type(head: bytes) -> str | None:
    """Return the name in a `# proto-message:` comment that precedes the content."""
    comments = head[: len(head) - len(content_of(head))]
    found = re.search(rb"#[ \t]*proto-message:[ \t]*\.?([\w.]+)", comments)
    return found[1].decode() if found else None


def content_of(text: bytes) -> bytes:
    """Return a text without the white space and comments at its start."""
    blank = re.match(_BLANK, text)
    return text[blank.end() :] if blank else text


def _is_tfrecord(start: bytes) -> bool:
    if start[5:8] != b"\0\0\0":
        return False
    from dynmsg._files.framing.tfrecord import length_in

    return length_in(start) is not None


def _is_damaged_tfrecord(head: bytes) -> bool:
    """Say whether a sound header follows a first one that is not, in data that is no archive of such files."""
    if b"\0\0\0\0" not in head:
        return False
    from dynmsg._files.framing.tfrecord import find_header
    from dynmsg._formats.other_files import identify

    return find_header(head) is not None and not identify(head)


def _as_message(data: bytes | memoryview, *, whole: bool | None = None) -> int:
    """Grade the first fields. Unless the data is `whole`, it may stop anywhere."""
    try:
        list(islice(spans(data, enter_groups=True), 65))
    except Truncated:
        return _SOUND if len(data) == HEAD and not whole else _CUT_OFF
    except WireFault:
        return _BROKEN
    return _SOUND


def _as_delimited(head: bytes) -> int:
    for count, (record, whole) in enumerate(records := DELIMITED.framing.records_in(head)):
        grade = _as_message(record, whole=True)
        if grade == _BROKEN or (whole and grade == _CUT_OFF):
            return _CUT_OFF if count else _BROKEN
        if not whole and len(head) < HEAD:
            return _CUT_OFF
    return _SOUND if records else _BROKEN


def _text_formats(source: Source, head: bytes, hint: str | None) -> list[str]:
    content = content_of(head)
    named = [hint] if hint in TEXT_FORMATS else []
    if not content:
        return named or ["text", "yaml"]
    if hint == "jsonl" and re.search(rb'[\r\n]\{["}]', content):
        return named
    if hint in ("json", "jsonl") and re.match(rb"\[|(?:true|false|null)\s", content):  # Of well-known types.
        return named
    if content.startswith(b"{"):
        if hint == "yaml" or b"#" in head[: -len(content)] or re.search(rb"[\r\n]---\s", content):
            return ["yaml"]
        if not named and re.match(rb"\{\s*[A-Za-z_]", content):
            return ["yaml"]
        return ["jsonl" if JSONL.framing.recognises(source, hint) else "json"]
    if not re.match(rb"---\s|%YAML|" + _NAME + rb"(?:\s|#[^\r\n]*[\r\n])*[:{<\[]|[\"'][^\r\n]*[\"'] *:", content):
        return ["json"] if not named and re.match(rb"\[\s*[{\"]", content) else []
    evidence = re.search(rb"(%s)|%s" % (_ONLY_TEXT, _ONLY_YAML), content + b"\n")
    if evidence:
        return ["text" if evidence[1] else "yaml"]
    return named if hint in ("text", "yaml") else ["text", "yaml"]


def _with_stray_control(source: Source, head: bytes, hint: str | None) -> list[str]:
    """Return the formats of what is named as a text, and is one but for a control character or two."""
    is_nearly_text = hint in TEXT_FORMATS and len(re.findall(_CONTROL, head)) <= 2
    return _text_formats(source, head, hint) if is_nearly_text else []
