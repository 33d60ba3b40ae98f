"""Telling compression and format from the first bytes. The file's name only breaks ties."""

from __future__ import annotations

import io
import re
from itertools import islice

from dynmsg._errors import MissingExtraError
from dynmsg._files.file_formats import (
    BINARY,
    COMPRESSIONS,
    FORMATS,
    JSON,
    JSONL,
    TEXT,
    UNCOMPRESSED,
    YAML,
    Compression,
    Format,
)
from dynmsg._files.source import CHUNK, Source
from dynmsg._formats.faults.other_files import identify
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import spans

HEAD = CHUNK  # How much of the start is examined.
_START = 12  # Enough for any compression's magic bytes, or a record's header.
_LONGEST_TRIAL = 1 << 25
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
_ONLY_TEXT = _LINE_START + _NAME + rb"(?:\s*[{<]|[ \t]*\[|:[^\s:/]|: <<\w+[\r\n])"
_OPEN_KEY = _KEY + rb"(?:[ \t]+[|>!&*]|" + _END + rb"\s*" + _KEY + rb"\s)"  # A block, a tag or another key follows.
_ONLY_YAML = _LINE_START + rb"(?:---\s|%YAML|[ \t]*- |" + _OPEN_KEY + rb")"


def compression_of(source: Source, named: str | None) -> Compression:
    """Return the compression. Uncompressed data can start with the same bytes, so a part is decompressed on trial."""
    start = source.peek(_START)
    found = next((each for each in COMPRESSIONS.values() if each.may_start(start)), None)
    if found is None or recognised(source, BINARY, None):
        return UNCOMPRESSED
    head = source.peek(HEAD)
    # Without magic bytes, only a whole member is evidence. It follows its length.
    sample = head[:1024] if found.magic else source.peek(min(4 + int.from_bytes(start[:4], "big"), _LONGEST_TRIAL))
    try:
        trial = found.method.decompress(iter([sample]))
    except MissingExtraError:
        if found.magic or named == found.name:
            raise
        return UNCOMPRESSED
    size = sum(map(len, islice(trial, 8)))
    if not found.magic:
        return found if named == found.name or (trial.members and size >= 16) else UNCOMPRESSED
    is_sure = size >= 512 or len(found.magic) > 2
    if trial.members or named == found.name or (is_sure and (trial.is_truncated or not trial.damage)):
        return found
    is_plain = _SOUND in _grades(head).values() or (is_text(head) and head.isascii())
    return UNCOMPRESSED if is_plain or not start.startswith(found.magic) else found


def formats_of(source: Source, named: Format | None) -> list[Format]:
    """Return the formats that the content may have, likeliest first. Only a schema tells two apart."""
    if sure := recognised(source, BINARY, named):
        return sure
    head = source.peek(HEAD)
    if not head:
        return []
    grades = _grades(head)
    has_sound = _SOUND in grades.values()
    named_text = named if named and named.is_text else None
    is_named_binary = named is not None and not named.is_text
    texts = _text_formats(source, head, named_text) if is_text(head[:16]) else []
    if is_text(head):
        # Binary data can pass for text, if all its tags and lengths are printable. Field 1's tag is a line feed.
        has_tag = head.startswith(b"\n")
        if texts:
            is_binary = is_named_binary or (has_tag and not named and not head.endswith(b"\n"))
            if not (is_binary and has_sound and len(head) < HEAD):
                return texts
        elif has_tag + has_sound < (2 if named_text else 1):
            return []
    elif not has_sound and not is_named_binary:
        if not texts and named_text and len(re.findall(_CONTROL, head)) <= 2:  # A text with a stray control character.
            texts = _text_formats(source, head, named_text)
        if texts:
            return texts
    if not has_sound:
        # A sound header after a damaged one tells the framing, unless this is an archive that has such a file in it.
        damaged = [each for each in _framed(BINARY, head) if each.framing.has_header(head)]
        if damaged and not identify(head):
            return damaged[:1]
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, which decoding will refuse with a clear error.
            return [named_text or TEXT]
        if named and len(named.mark) > 1:  # Its headers are missing, and its own reader says that best.
            return []
    # Leading zeros are taken for empty records only if no framing has a use for them.
    doubtful = {each for each in grades if each is not named and starts_empty(each, head)}
    if any(each.is_stream and each.framing.records_in(head)[0][1] for each in grades.keys() - doubtful if doubtful):
        grades = {each: grade for each, grade in grades.items() if each not in doubtful}
    return sorted(grades, key=lambda format: (-grades[format], format is not named, format in doubtful))


def starts_empty(format: Format, head: bytes) -> bool:
    """Say whether data, as records in a framing, starts with an empty one. Zeros are more often part of a header."""
    return format.is_stream and head.startswith(b"\0") and format.framing.records_in(head)[:1] == [(b"", True)]


def is_sound(format: Format, head: bytes) -> bool:
    """Say whether data keeps to a binary format's framing, as far as it goes."""
    return _grades(head).get(format) == _SOUND


def is_message(data: bytes, *, is_cut: bool) -> bool:
    """Say whether data, or with `is_cut` the start of some, is sound as one binary message."""
    return _as_message(data, is_cut=is_cut) == _SOUND


def evident_format(head: bytes, tried: Format) -> Format | None:
    """Return the format that data with this start has beyond reasonable doubt, unless it may be the one `tried`."""
    formats = formats_of(Source(io.BytesIO(head)), None)
    if not formats or tried in formats or not content_of(head):
        return None
    grade = _grades(head).get(formats[0])
    return formats[0] if grade is None or (grade == _SOUND and len(formats) == 1 and not is_text(head)) else None


def is_prose(head: bytes) -> bool:
    """Say whether data is a text that has none of the formats."""
    return head[:3].isalnum() and b" " in head and is_text(head) and not formats_of(Source(io.BytesIO(head)), None)


def is_text(head: bytes) -> bool:
    """Say whether data is free of the control characters that nearly all binary data has."""
    return not re.search(_CONTROL, head)


def declared_type(head: bytes) -> str | None:
    """Return the name in a `# proto-message:` comment that precedes the content."""
    comments = head[: len(head) - len(content_of(head))]
    found = re.search(rb"#[ \t]*proto-message:[ \t]*\.?([\w.]+)", comments)
    return found[1].decode() if found else None


def declared_files(head: bytes) -> list[str]:
    """Return the names in the `# proto-file:` and `# proto-import:` comments that precede the content."""
    comments = head[: len(head) - len(content_of(head))].decode(errors="replace")
    return re.findall(r"#[ \t]*proto-(?:file|import):[ \t]*/*([^\s:\0\\]+\.proto)\b", comments)


def content_of(text: bytes) -> bytes:
    """Return a text without the white space and comments at its start."""
    blank = re.match(_BLANK, text)
    return text[blank.end() :] if blank else text


def _framed(single: Format, data: bytes) -> list[Format]:
    """Return the streams of a format's messages that some data may be. The modules of the others stay unloaded."""
    return [each for each in FORMATS.values() if each.is_stream and each.single_form is single and each.mark in data]


def recognised(source: Source, single: Format, named: Format | None) -> list[Format]:
    """Return the stream of a format's messages that the source surely is, in a list that is empty if there is none."""
    for each in _framed(single, source.peek(_START)):
        if each.framing.recognises(source, named is each if named in (each, single) else None):
            return [each]
    return []


def _grades(head: bytes) -> dict[Format, int]:
    """Grade data as one binary message, and as records in each framing. Formats that it cannot have are left out."""
    grades = {BINARY: _as_message(head, is_cut=len(head) == HEAD)}
    for each in _framed(BINARY, head[:_START]):
        records = each.framing.records_in(head)
        grades[each] = _as_records(records, is_cut=len(head) == HEAD)
        if each.mark and grades[each] == _CUT_OFF and grades[BINARY] == _SOUND and not records[0][1]:
            grades[each] = _BROKEN  # A sound message has a zero among its first bytes, and that is all.
    return {format: grade for format, grade in grades.items() if grade != _BROKEN}


def _as_message(data: bytes, *, is_cut: bool) -> int:
    """Grade the first fields. `is_cut` says that the data is only the start of the input, and so may stop anywhere."""
    try:
        list(islice(spans(data, enter_groups=True), 65))
    except Truncated:
        return _SOUND if is_cut else _CUT_OFF
    except WireFault:
        return _BROKEN
    return _SOUND


def _as_records(records: list[tuple[bytes, bool]], *, is_cut: bool) -> int:
    """Grade the first records. Zero bytes read as empty ones in any framing, so those prove nothing."""
    is_first_empty = bool(records) and records[0] == (b"", True)
    records = [(record, whole) for record, whole in records if record or not whole]
    if is_first_empty and not (records and records[0][1]):
        return _BROKEN
    for count, (record, whole) in enumerate(records):
        grade = _as_message(record, is_cut=False)
        if grade == _BROKEN or (whole and grade == _CUT_OFF):
            return _CUT_OFF if count and not is_first_empty else _BROKEN
        if not (whole or is_cut):
            return _CUT_OFF if record or count else _BROKEN
    return _SOUND if records else _BROKEN


def _text_formats(source: Source, head: bytes, named: Format | None) -> list[Format]:
    """Tell the syntaxes of text apart by their punctuation. `named` is the file name's format, if that is a text."""
    content = content_of(head)
    if not content:
        return [named] if named else [TEXT, YAML]
    if named is JSONL and re.search(rb'[\r\n]\{["}]', content):
        return [named]
    if named and named.single_form is JSON and re.match(rb"\[|(?:true|false|null)\s", content):  # Of well-known types.
        return recognised(source, JSON, named) or [named]
    if content.startswith(b"{"):
        is_yaml = named is YAML or b"#" in head[: -len(content)] or re.search(rb"[\r\n]---\s", content)
        has_bare_key = not named and re.match(rb"\{\s*[A-Za-z_]", content)
        return [YAML] if is_yaml or has_bare_key else recognised(source, JSON, named) or [JSON]
    if not re.match(rb"---\s|%YAML|" + _NAME + rb"(?:\s|#[^\r\n]*[\r\n])*[:{<\[]|[\"'][^\r\n]*[\"'] *:", content):
        is_array = named is not YAML and re.match(rb"\[\s*[{\]]" if named else rb"\[\s*[{\]\"]", content)
        return (recognised(source, JSON, named) or [JSON]) if is_array else []
    evidence = re.search(rb"(%s)|%s" % (_ONLY_TEXT, _ONLY_YAML), content + b"\n")
    if evidence:
        return [TEXT if evidence[1] else YAML]
    return [named] if named and named.single_form is not JSON else [TEXT, YAML]
