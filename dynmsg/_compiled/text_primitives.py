"""Scanning the tokens of a text. As in `byte_primitives`, compiled code inlines the bodies in the `.pxd` file."""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Callable

from dynmsg._compiled import IS_COMPILED


def _matcher(pattern: str) -> Callable[[str, int], re.Match[str] | None]:
    """Compiled code has its own bodies, and so is spared the patterns at its start."""
    if IS_COMPILED:
        return lambda source, position: re.compile(pattern, re.ASCII).match(source, position)
    return re.compile(pattern, re.ASCII).match


# The repeats in these patterns are bounded to limit memory: `re` keeps a record of each turn of a repeated group, and
# a matched piece of a string is copied at up to four bytes a character.
_SPACE = _matcher(r"[ \t-\r]*")
_NAME = _matcher(r"\w*")
_WORD = _matcher(r"[-+.\w]*")
_NO_PUNCTUATION = _matcher(r"""[^{}<>#'"\0]*""")
_JSON_SPACE = _matcher(r"[ \n\r\t]*")
_JSON_PLAIN = _matcher(r'[^"\\\0-\x1f]*')
_DIGITS = _matcher(r"[0-9]*")
_BASE64 = _matcher(r"[-_+/0-9A-Za-z]*")
_COMMON_ESCAPE = r"""\\(?:[0-3][0-7][0-7]|[abfnrtv\\'"]|x[0-9a-fA-F]{2})"""  # These mean the same in Python.
_RUNS = {
    quote: rf"[^{quote}\\\n\0\x80-\U0010ffff]{{0,100000}}"
    rf"(?:{_COMMON_ESCAPE}[^{quote}\\\n\0\x80-\U0010ffff]{{0,500}}){{0,1000}}"
    for quote in "\"'"
}


def character_at(source: str, position: int) -> str:
    """Return a character, or NUL past the end."""
    return source[position] if position < len(source) else "\0"


def word_at(source: str, start: int, stop: int, known: list[str]) -> str:
    """Return a part of a text. Compiled code keeps 256 in `known`, and so need not make and hash them again."""
    return source[start:stop]


def space_end(source: str, position: int) -> int:
    """Return the position after any white space."""
    run = _SPACE(source, position)
    return run.end() if run else position


def name_end(source: str, position: int) -> int:
    """Return the position after any ASCII letters, digits and underscores."""
    run = _NAME(source, position)
    return run.end() if run else position


def word_end(source: str, position: int) -> int:
    """The same, with the signs and dots that a number may have."""
    run = _WORD(source, position)
    return run.end() if run else position


def punctuation_at(source: str, position: int) -> int:
    """Return the position of the next brace, angle bracket, quote, `#` or NUL, or else of the end."""
    run = _NO_PUNCTUATION(source, position)
    return run.end() if run else position


def unescape(out: bytearray, source: str, position: int, quote: str) -> int:
    """Append the bytes that a string's ASCII characters and common escapes stand for. Return where those end."""
    end = source.find(quote, position, position + 1000)
    if end >= 0 and "\\" not in (text := source[position:end]) and text.isascii() and text.isprintable():
        out += text.encode()
        return end
    match = re.compile(_RUNS[quote]).match
    while (run := match(source, position)) and run.end() > position:
        out += run[0].encode().decode("unicode_escape").encode("latin-1")
        position = run.end()
    return position


def json_space_end(source: str, position: int) -> int:
    run = _JSON_SPACE(source, position)
    return run.end() if run else position


def json_plain_end(source: str, position: int) -> int:
    """Return the position of the next quote, backslash or control character, or else of the end."""
    run = _JSON_PLAIN(source, position)
    return run.end() if run else position


def digits_end(source: str, position: int) -> int:
    run = _DIGITS(source, position)
    return run.end() if run else position


def append_utf8(out: bytearray, source: str, start: int, stop: int) -> None:
    out += source[start:stop].encode()


def decode_base64(out: bytearray, source: str, position: int) -> int:
    """Append the bytes that digits of either alphabet stand for. Return where they end, with any padding that fits."""
    run = _BASE64(source, position)
    digits = run[0] if run else ""
    if len(digits) % 4 == 1:
        digits = digits[:-1]
    padding = "=" * (-len(digits) % 4)
    out += a2b_base64(digits.replace("-", "+").replace("_", "/") + padding)
    end = position + len(digits)
    return end + len(padding) if source.startswith(padding, end) else end
