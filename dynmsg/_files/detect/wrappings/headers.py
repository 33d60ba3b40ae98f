"""Recognising a message in a wrapping. That is too unsure to act on, but sure enough to name the option to use."""

from __future__ import annotations

import re
from typing import NamedTuple

from dynmsg._errors import InvalidProtocolBufferException, ParseError, Remedy
from dynmsg._files.detect import sniff
from dynmsg._files.file_formats import GRPC, TFRECORD
from dynmsg._formats.faults.other_files import identify
from dynmsg._plain_text import without_mark
from dynmsg._wire.faults import WireFault
from dynmsg._wire.wire import read_varint

# Hex comes first, since all of it is base64 too. Base64 has no spaces, which keeps prose out.
_LOOKS = {
    "hex": rb" *(?:0x|\\x)?(?:[0-9a-fA-F]{2}[:\s]*){2,}[0-9a-fA-F]?",
    "base64": rb"[-\w+/]{3}[-\w+/=\r\n]* *",
}


class KnownHeader(NamedTuple):
    name: str
    size: int


KUBERNETES_MAGIC = b"k8s\0"  # No message starts so, and so this header alone is taken off unasked.
KUBERNETES = KnownHeader("Kubernetes' header", len(KUBERNETES_MAGIC))


def wrapped(head: bytes) -> ParseError | None:
    """Return the error for data that starts like a message in a wrapping."""
    if encoding := _encoding_of(head):
        remedy = Remedy(f"read it with {{encoding:{encoding}}}")
        return InvalidProtocolBufferException(f"this looks like a message in {encoding}", remedy=remedy)
    if found := header_of(head):
        remedy = Remedy(f"skip it with {{prefix:{found.size}}}")
        return InvalidProtocolBufferException(f"this looks like a message after {found.name}", remedy=remedy)
    return None


def _encoding_of(head: bytes) -> str | None:
    from dynmsg._files.detect.wrappings.line_choice import line_choice
    from dynmsg._files.wrapping import bytes_of

    text = without_mark(head)
    is_cut = len(head) == sniff.HEAD
    for encoding, pattern in _LOOKS.items():
        if re.fullmatch(pattern, text):
            if line_choice(text.splitlines()[:50], encoding, 0).is_log:
                return encoding
            digits = re.sub(r"^(0x|\\x)|[\s:]", "", text.decode().lstrip())
            try:
                content = bytes_of(digits[: len(digits) // 4 * 4] if is_cut else digits, encoding)
            except ValueError:
                continue
            if _holds_messages(content, is_cut=is_cut):
                return encoding
    return None


def _holds_messages(data: bytes, *, is_cut: bool) -> bool:
    if header_of(data) or "decompress it" in (identify(data) or ""):
        return True
    formats = sniff.formats_in(data)
    return bool(formats) and (is_cut or formats[0] is TFRECORD or sniff.is_sound(formats[0], data))


def header_of(head: bytes) -> KnownHeader | None:
    """Return a known header that a sound message follows."""
    if head.startswith(KUBERNETES_MAGIC):
        return KUBERNETES
    if len(head) < 6 or head[0] or head[1] or not any(head[2:5]):  # A zero, and a schema's number in four bytes.
        return None
    if sniff.is_sound(GRPC, head):  # Its frames start in the same way.
        return None
    try:
        count, length = read_varint(head, 5)  # Which message of the schema it is, as a list of zigzag numbers.
        if count % 2 or count > 8:
            return None
        for _ in range(count // 2):
            length = read_varint(head, length)[1]
    except WireFault:
        return None
    is_sound = sniff.is_message(head[length:], is_cut=len(head) == sniff.HEAD)
    return KnownHeader("the header of Confluent's Kafka serializer", length) if is_sound else None
