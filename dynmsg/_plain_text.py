"""Two questions about text that many layers ask: whether it has a byte order mark, and whether people can read it.

A mark is taken off where a text comes in, so no parser meets one. An edit that keeps a file's layout puts it back.
"""

from __future__ import annotations

import codecs
from typing import AnyStr

MARK = codecs.BOM_UTF8


def without_mark(text: AnyStr) -> AnyStr:
    """Return a text, or its bytes in UTF-8, without the byte order mark that it may start with."""
    if isinstance(text, str):
        return text.removeprefix("\ufeff")
    return text.removeprefix(MARK)


def mark_of(data: bytes) -> bytes:
    """Return the byte order mark that some bytes start with, which is empty if there is none."""
    return MARK if data.startswith(MARK) else b""


def is_readable(text: str) -> bool:
    """Say whether a text is printable, apart from tabs and line ends."""
    return text.isprintable() or text.replace("\t", "").replace("\n", "").replace("\r", "").isprintable()


def readable_text(data: bytes, limit: int | None = None) -> str | None:
    """Return bytes as text, if they are UTF-8 and readable. With a `limit`, only that many are judged and returned."""
    is_whole = limit is None or len(data) <= limit
    try:
        text, _ = codecs.utf_8_decode(data[:limit], "strict", is_whole)  # The limit may fall inside a character.
    except UnicodeDecodeError:
        return None
    return text if is_readable(text) else None
