"""What lies around a whole message or stream: base64 or hex, and a prefix of so many bytes.

Reading takes it off and notes how it was spelled, so that an edit can put the same around its result.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from dynmsg._descriptors.locations import line_and_column
from dynmsg._errors import ParseError, brief
from dynmsg._files.codec import text_of
from dynmsg._losses import refuse_unless_allowed
from dynmsg._plain_text import mark_of
from dynmsg._wire import wire

_STRAY = {"base64": r"[^-\w+/=\s]", "hex": r"[^0-9a-fA-F:\s]"}
_START = {"base64": r"\s*", "hex": r"\s*(?:0x|\\x)?"}  # PostgreSQL prints bytes after \x.


class Spelling(NamedTuple):
    """How a file spells bytes as text.

    Attributes:
        encoding: `base64` or `hex`.
        before, after: What stands around the digits.
        width: How many characters a line has at most; 0 if there is only one line.
        is_other_alphabet: For base64, whether it has `-` and `_`; for hex, whether it is in upper case.
        separator: What stands between two bytes in hex.
    """

    encoding: str
    before: str
    after: str
    width: int
    line_end: str
    is_other_alphabet: bool = False
    is_padded: bool = True
    separator: str = ""

    @classmethod
    def plain(cls, encoding: str) -> Spelling:
        """Return the spelling for new output: all on one line."""
        return cls(encoding, "", "\n", 0, "\n")

    def text_for(self, data: bytes) -> bytes:
        if self.encoding == "hex":
            digits = data.hex(self.separator) if self.separator else data.hex()
            digits = digits.upper() if self.is_other_alphabet else digits
        else:
            digits = base64.b64encode(data, b"-_" if self.is_other_alphabet else None).decode()
            digits = digits if self.is_padded else digits.rstrip("=")
        if self.width:
            starts = range(0, len(digits), self.width + len(self.separator))
            digits = self.line_end.join(digits[start : start + self.width] for start in starts)
        return (self.before + digits + self.after).encode()


def decoded(data: bytes, encoding: str) -> tuple[bytes, Spelling]:
    """Return the bytes that a file spells in base64 or hex, and how it does so."""
    text = text_of(data)
    before = re.findall("^" + _START[encoding], text)[0]
    body = text[len(before) :].rstrip()
    if stray := re.search(_STRAY[encoding], body, re.ASCII):
        place = line_and_column(text, len(before) + stray.start())
        raise ParseError(f"{brief(stray[0])} is not a character of {encoding}", **place)
    lines = [line.strip() for line in body.splitlines()]
    digits = "".join(body.split())
    try:
        content = bytes_of(digits, encoding)
    except ValueError:
        raise ParseError(f"the {encoding} is cut off or damaged: its digits do not make whole bytes") from None
    line_end = "\r\n" if "\r\n" in text else "\n"
    after = text[len(before) + len(body) :]
    width = len(lines[0]) if len(lines) > 1 else 0
    spelling = Spelling(encoding, mark_of(data).decode() + before, after, width, line_end)
    if encoding == "base64":
        is_padded = "=" in digits or len(digits) % 4 == 0
        has_url_digits = "-" in digits or "_" in digits
        return content, spelling._replace(is_other_alphabet=has_url_digits, is_padded=is_padded)
    separator = body[2:3] if body[2:3] in (" ", ":") else ""
    width -= (width + len(separator)) % (2 + len(separator))  # Whole bytes, whatever grouping the file had.
    return content, spelling._replace(width=max(width, 0), is_other_alphabet=digits.isupper(), separator=separator)


def bytes_of(digits: str, encoding: str) -> bytes:
    """Decode digits that have no white space between them, or raise ValueError."""
    if encoding == "hex":
        return bytes.fromhex(digits.replace(":", ""))
    parts = filter(None, digits.split("="))  # gRPC-Web's text pads each frame by itself.
    return b"".join(base64.b64decode(part + "=" * (-len(part) % 4), b"-_", validate=True) for part in parts)


def bytes_of_line(line: bytes, encoding: str) -> bytes:
    """Do as `decoded` does for one line of a log, which mostly has nothing but digits."""
    try:
        return bytes_of(line.decode(), encoding)
    except ValueError:
        return decoded(line, encoding)[0]


class Wrapping(NamedTuple):
    """The prefix lies inside any compression, and the spelling outside.

    Attributes:
        content: The one message that followed the prefix, if the prefix may describe it.
        stream_length: If records followed it: returns how long they were, once they have been read.
    """

    spelling: Spelling | None = None
    prefix: bytes = b""
    content: bytes | None = None
    stream_length: Callable[[], int] | None = None

    def prefixed(self, pieces: Iterable[bytes], name: str | None) -> Iterator[bytes]:
        """Yield the prefix and the pieces. A length or a checksum in the prefix is renewed, or else that is refused."""
        if self.content is not None:
            content = b"".join(pieces)
            yield self._prefix_for(self.content, content, name)
            yield content
            return
        yield self.prefix
        length = 0
        for piece in pieces:
            length += len(piece)
            yield piece
        if self.stream_length:
            self._refuse_stale_length(self.stream_length(), length, name)

    def _prefix_for(self, old: bytes, new: bytes, name: str | None) -> bytes:
        """Return the prefix for new content. It is renewed only if all of it is one fact about the old content."""
        size = len(self.prefix)
        sums = list(zip(_checksums(old, size), _checksums(new, size), strict=True))
        lengths = zip(_lengths(len(old), size), _lengths(len(new), size), strict=True)
        renewed = {after for before, after in (*lengths, *sums) if before == self.prefix}
        if size > 1 and len(renewed) == 1:  # One byte may well match by chance.
            (prefix,) = renewed
            if len(prefix) == size:  # The new length may be too large for it.
                return prefix
        if old and any(before != after and before in self.prefix for before, after in sums):
            refuse_unless_allowed("guess", "the prefix is kept, but holds a checksum of the old content", file=name)
        self._refuse_stale_length(len(old), len(new), name)
        return self.prefix

    def _refuse_stale_length(self, old: int, new: int, name: str | None) -> None:
        if old != new and any(self._seems_to_hold(form) for form in _lengths(old, len(self.prefix))):
            reason = f"the prefix is kept, but seems to hold the old length, {old}; it is now {new}"
            refuse_unless_allowed("guess", reason, file=name)

    def _seems_to_hold(self, form: bytes) -> bool:
        """Say whether the prefix has some bytes, other than by chance. A few count only at its start or its end."""
        if not any(form):
            return form == self.prefix
        if len(form) >= 4:
            return form in self.prefix
        return self.prefix.startswith(form) or self.prefix.endswith(form)

    def spelled(self, pieces: Iterable[bytes]) -> Iterable[bytes]:
        return [self.spelling.text_for(b"".join(pieces))] if self.spelling else pieces


BARE = Wrapping()


def _lengths(length: int, prefix_size: int) -> list[bytes]:
    """Return the ways in which a prefix may state a length. One that is too narrow for it is empty."""
    forms = [wire.varint(length), *_in_both_orders(length, 1)]
    for width in (2, 4, 8):
        forms += _in_both_orders(length, width) + _in_both_orders(length + prefix_size, width)
    return [*forms, b"\0" + _in_both_orders(length, 4)[0]]  # The last is gRPC's.


def _checksums(content: bytes, prefix_size: int) -> list[bytes]:
    """Return the usual checksums and digests of some content, as far as a prefix has room for them."""
    import hashlib
    import zlib

    import google_crc32c

    from dynmsg._files.framing.tfrecord import masked_crc

    forms = []
    if prefix_size >= 4:
        crc32c = google_crc32c.value(content)
        for checksum in (zlib.crc32(content), zlib.adler32(content), crc32c, masked_crc(crc32c)):
            forms += _in_both_orders(checksum, 4)
    if prefix_size >= 16:
        forms += [hashlib.new(kind, content, usedforsecurity=False).digest() for kind in ("md5", "sha1", "sha256")]
    return forms


def _in_both_orders(number: int, width: int) -> list[bytes]:
    if number >> 8 * width:
        return [b"", b""]
    return [number.to_bytes(width, "big"), number.to_bytes(width, "little")]
