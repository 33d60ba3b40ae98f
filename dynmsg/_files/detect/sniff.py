"""Telling compression and format from the first bytes. The file's name only breaks ties."""

from __future__ import annotations

import io
import re
from itertools import islice

from dynmsg._errors import MissingExtraError
from dynmsg._files.compression.snappy_sizes import size_of_block
from dynmsg._files.file_formats import (
    BINARY,
    COMPRESSIONS,
    FORMATS,
    JSON,
    JSONL,
    SNAPPY_BLOCK,
    TEXT,
    UNCOMPRESSED,
    YAML,
    Compression,
    Format,
)
from dynmsg._files.source import CHUNK, Source
from dynmsg._formats.faults.other_files import identify
from dynmsg._plain_text import without_mark
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import VARINT

HEAD = CHUNK  # How much of the start is examined.
_START = 12  # Enough for any compression's magic bytes, or a record's header.
_LONGEST_TRIAL = 1 << 25
OPENING = 1 << 20  # How far comments may go before the content of a text.

# How well data keeps to a binary format's framing.
_BROKEN, _CUT_OFF, _SOUND = range(3)

# Patterns are compiled on first use, so that binary files do not pay for them.
_BLANK = rb"\s*(?:#[^\r\n]*\s*)*"
_CONTROL = rb"[\0-\x08\x0e-\x1f]"
_NAME = rb"(?:[A-Za-z_]\w*|\[[A-Za-z_][\w./-]*\])"
_KEY = rb"""(?:[^\s#:"'{}<>\[\]][^\r\n#:"'{}<>]*|"[^"\r\n]*"[ \t]*|'[^'\r\n]*'[ \t]*):"""
_END = rb"[ \t]*(?:#[^\r\n]*)?[\r\n]"
_LINE_START = rb"(?<![^\r\n])"
_ONLY_TEXT = _LINE_START + _NAME + rb"(?:\s*[{<]|[ \t]*\[|:[^\s:/\xc2]|: <<\w+[\r\n])"
_OPEN_KEY = _KEY + rb"(?:[ \t]+[|>!&*]|" + _END + rb"\s*" + _KEY + rb"\s)"  # A block, a tag or another key follows.
_ONLY_YAML = _LINE_START + rb"(?:---\s|%YAML|[ \t]*- |" + _OPEN_KEY + rb")"


def decompress(source: Source, named: str | None = None) -> Compression:
    """Have a source decompressed if it is compressed, and return the compression. `named` is that of its name."""
    compression = _compression_of(source, named)
    if compression is UNCOMPRESSED and _is_snappy_block(source, named in SNAPPY_BLOCK.suffixes.split()):
        compression = SNAPPY_BLOCK
    if compression.is_compressed:
        source.decompress(compression.method)
    return compression


def _compression_of(source: Source, named: str | None) -> Compression:
    """Uncompressed data can start with the same bytes as compressed data, so a part is decompressed on trial."""
    start = source.peek(_START)
    possible = [compression for compression in COMPRESSIONS.values() if compression.may_start(start)]
    if not possible or recognised(source, BINARY, None):
        return UNCOMPRESSED
    found = possible[0]
    is_named = named == found.name
    head = source.peek(HEAD)
    # Without magic bytes, only a whole member is evidence. It follows its length.
    member_end = min(4 + int.from_bytes(start[:4], "big"), _LONGEST_TRIAL)
    sample = head[:1024] if found.magic else source.peek(member_end)
    try:
        trial = found.method.decompress(iter([sample]))
    except MissingExtraError:
        if found.magic or is_named:
            raise
        return UNCOMPRESSED
    if is_named:
        return found
    size = sum(map(len, islice(trial, 8)))
    if not found.magic:
        return found if trial.members and size >= 16 else UNCOMPRESSED
    is_undamaged = trial.is_truncated or not trial.damage
    if trial.members or (is_undamaged and (size >= 512 or len(found.magic) > 2)):
        return found
    is_plain = _SOUND in _grades(head).values() or (is_text(head) and head.isascii())
    return UNCOMPRESSED if is_plain or not start.startswith(found.magic) else found


def _is_snappy_block(source: Source, is_named: bool) -> bool:
    """Data that `reads_both_ways` is taken the likelier way, which is a guess."""
    start = source.at_hand()[:HEAD]  # A pipe's writer may be slow, so more is asked for only if this much fits.
    if not size_of_block(start, is_cut=True):
        return False
    if source.size is None and not (is_named or source.path or size_of_block(start, is_cut=len(start) > 1024)):
        return False
    head = source.peek(HEAD)
    size = size_of_block(head, is_cut=len(head) == HEAD)
    if not size or is_named:
        return bool(size)
    if recognised(source, BINARY, None) or (reads_both_ways(head) and not _starts_out_of_order(head)):
        return False
    if head.isascii() and any(format.is_text for format in formats_in(head)):
        return False
    is_plain = _SOUND in _grades(head).values()
    try:
        block = source.peek(min(size + size // 6 + 64, _LONGEST_TRIAL))
        content = next(SNAPPY_BLOCK.method.decompress(iter([block])), b"")
    except MissingExtraError:
        if is_plain:
            return False
        raise
    if is_plain:
        return bool(content) and (is_text(content[:HEAD]) or _SOUND in _grades(content[:HEAD]).values())
    return bool(content) and bool(formats_in(content[:HEAD]))


def reads_both_ways(data: bytes) -> bool:
    """Say whether short data is sound as it is and as a snappy block, whose lengths then pass for a first field."""
    could_be = 2 < len(data) < 200 and data[0] < 128 and data[0] & 7 == VARINT and size_of_block(data, is_cut=False)
    return bool(could_be) and _SOUND in _grades(data).values()


def _starts_out_of_order(data: bytes) -> bool:
    """Nearly all writers put a message's fields in the order of their numbers."""
    if not is_message(data, is_cut=False):
        return False
    numbers = [span[0] for span in islice(spans(data), 2)]
    return numbers != sorted(numbers)


def formats_in(data: bytes) -> list[Format]:
    """Return `formats_of` some bytes that have no name."""
    return formats_of(Source(io.BytesIO(data)), None)


def formats_of(source: Source, named: Format | None) -> list[Format]:
    """Return the formats that the content may have, likeliest first. Only a schema tells two apart."""
    if sure := recognised(source, BINARY, named):
        return sure
    head = source.peek(HEAD)
    if not head:
        return []
    grades = _grades(head)
    is_sound_binary = _SOUND in grades.values()
    texts = _formats_as_text(source, head, named, is_sound_binary)
    if texts is not None:
        return texts
    if not is_sound_binary:
        # A sound header after a damaged one tells the framing, unless this is an archive that has such a file in it.
        damaged = [format for format in _framed(BINARY, head) if format.framing.has_header(head)]
        if damaged and not identify(head):
            return damaged[:1]
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, which decoding will refuse with a clear error.
            return [named if named and named.is_text else TEXT]
        if named and named.has_sure_headers:  # Its headers are missing, and its own reader says that best.
            return []
    return _by_likelihood(grades, head, named)


def _formats_as_text(source: Source, head: bytes, named: Format | None, is_sound_binary: bool) -> list[Format] | None:
    """Return the formats that a text may have, which may be none. Return None if the data is taken to be binary."""
    named_text = named if named and named.is_text else None
    is_named_binary = named is not None and not named.is_text
    if not is_text(head):
        if is_sound_binary or is_named_binary:
            return None
        # It may be a text with stray control characters.
        if is_text(head[:16]) or (named_text and len(re.findall(_CONTROL, head)) <= 2):
            return _text_formats(source, head, named_text) or None
        return None
    # Binary data can pass for text, if all its tags and lengths are printable. Field 1's tag is a line feed.
    has_tag = head.startswith(b"\n")
    if texts := _text_formats(source, head, named_text):
        looks_binary = is_named_binary or (has_tag and not named and not head.endswith(b"\n"))
        return None if looks_binary and is_sound_binary and len(head) < HEAD else texts
    may_be_binary = (has_tag and is_sound_binary) if named_text else (has_tag or is_sound_binary)
    return None if may_be_binary else []


def _by_likelihood(grades: dict[Format, int], head: bytes, named: Format | None) -> list[Format]:
    """Order binary formats. Leading zeros are taken for empty records only if no framing has a use for them."""
    doubtful = {format for format in grades if format is not named and starts_empty(format, head)}
    formats = list(grades)
    if doubtful:
        others = [format for format in formats if format not in doubtful]
        if any(_has_whole_first_record(format, head) for format in others):
            formats = others
    return sorted(formats, key=lambda format: (-grades[format], format is not named, format in doubtful))


def _has_whole_first_record(format: Format, head: bytes) -> bool:
    return format.is_stream and format.framing.records_in(head)[0][1]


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
    formats = formats_in(head)
    if not formats or tried in formats or not content_of(head):
        return None
    grade = _grades(head).get(formats[0])
    if grade is None:  # A text, or a framing that was recognised.
        return formats[0]
    return formats[0] if grade == _SOUND and len(formats) == 1 and not is_text(head) else None


def is_prose(head: bytes) -> bool:
    """Say whether data is a text that has none of the formats."""
    return head[:3].isalnum() and b" " in head and is_text(head) and not formats_in(head)


def is_text(head: bytes) -> bool:
    """Say whether data is free of the control characters that nearly all binary data has."""
    return not re.search(_CONTROL, head)


def declared_type(head: bytes) -> str | None:
    """Return the name in a `# proto-message:` comment that precedes the content."""
    found = re.search(rb"#[ \t]*proto-message:[ \t]*\.?([\w.]+)", comments_of(head))
    return found[1].decode() if found else None


def declared_files(head: bytes) -> list[str]:
    """Return the names in the `# proto-file:` and `# proto-import:` comments that precede the content."""
    comments = comments_of(head).decode(errors="replace")
    return re.findall(r"#[ \t]*proto-(?:file|import):[ \t]*/*([^\s:\0\\]+\.proto)\b", comments)


def content_of(text: bytes) -> bytes:
    """Return a text without the white space and comments at its start."""
    text = without_mark(text)
    blank = re.match(_BLANK, text)
    return text[blank.end() :] if blank else text


def comments_of(text: bytes) -> bytes:
    """Return all that comes before the `content_of` a text."""
    return text[: len(text) - len(content_of(text))]


def _framed(single: Format, data: bytes) -> list[Format]:
    """Return the streams of a format's messages that some data may be. The modules of the others stay unloaded."""
    streams = (format for format in FORMATS.values() if format.is_stream and not format.encoding)
    return [format for format in streams if format.single_form is single and format.mark in data]


def recognised(source: Source, single: Format, named: Format | None) -> list[Format]:
    """Return the stream of a format's messages that the source surely is, in a list that is empty if there is none."""
    for format in _framed(single, source.peek(_START)):
        is_named = (named is format) if named in (format, single) else None
        if format.framing.recognises(source, is_named):
            return [format]
    return []


def _grades(head: bytes) -> dict[Format, int]:
    """Grade data as one binary message, and as records in each framing. Formats that it cannot have are left out."""
    grades = {BINARY: _as_message(head, is_cut=len(head) == HEAD)}
    for format in _framed(BINARY, head[:_START]):
        records = format.framing.records_in(head)
        grades[format] = _as_records(records, is_cut=len(head) == HEAD)
        if format.mark and grades[format] == _CUT_OFF and grades[BINARY] == _SOUND and not records[0][1]:
            grades[format] = _BROKEN  # A sound message has a zero among its first bytes, and that is all.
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
        is_yaml = named is YAML or b"#" in comments_of(head) or re.search(rb"[\r\n]---\s", content)
        has_bare_key = not named and re.match(rb"\{\s*[A-Za-z_]", content)
        if is_yaml or has_bare_key:
            return [YAML]
        return recognised(source, JSON, named) or [JSON]
    if not re.match(rb"---\s|%YAML|" + _NAME + rb"(?:\s|#[^\r\n]*[\r\n])*[:{<\[]|[\"'][^\r\n]*[\"'] *:", content):
        array_start = rb"\[\s*[{\]]" if named else rb"\[\s*[{\]\"]"
        if named is YAML or not re.match(array_start, content):
            return []
        return recognised(source, JSON, named) or [JSON]
    evidence = re.search(rb"(%s)|%s" % (_ONLY_TEXT, _ONLY_YAML), content + b"\n")
    if evidence:
        return [TEXT if evidence[1] else YAML]
    return [named] if named and named.single_form is not JSON else [TEXT, YAML]
