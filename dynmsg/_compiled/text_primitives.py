"""Scanning the tokens of a text. As in `byte_primitives`, compiled code inlines the bodies in the `.pxd` file."""

from __future__ import annotations

import re
from base64 import b64decode

# The repeats in these patterns are bounded to limit memory: `re` keeps a record of each turn of a repeated group, and
# a matched piece of a string is copied at up to four bytes a character.
_SPACE = re.compile(r"[ \t-\r]*").match
_NAME = re.compile(r"\w*", re.ASCII).match
_WORD = re.compile(r"[-+.\w]*", re.ASCII).match
_NO_PUNCTUATION = re.compile(r"""[^{}<>#'"\0]*""").match
_JSON_SPACE = re.compile(r"[ \n\r\t]*").match
_JSON_PLAIN = re.compile(r'[^"\\\0-\x1f]*').match
_DIGITS = re.compile(r"[0-9]*").match
_BASE64 = re.compile(r"[-_+/0-9A-Za-z]*").match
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
    """Return a part of a text. Compiled code keeps the latest in `known`, and so need not make and hash them again."""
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
    out += b64decode(digits + padding, b"-_")
    end = position + len(digits)
    return end + len(padding) if source.startswith(padding, end) else end
