"""Scanning the text format's tokens. As in `byte_primitives`, compiled code inlines the bodies in the `.pxd` file."""

from __future__ import annotations

import re

# The repeats in these patterns are bounded to limit memory: `re` keeps a record of each turn of a repeated group, and
# a matched piece of a string is copied at up to four bytes a character.
_SPACE = re.compile(r"[ \t-\r]*").match
_NAME = re.compile(r"\w*", re.ASCII).match
_WORD = re.compile(r"[-+.\w]*", re.ASCII).match
_NO_PUNCTUATION = re.compile(r"""[^{}<>#'"\0]*""").match
_COMMON_ESCAPE = r"""\\(?:[0-3][0-7][0-7]|[abfnrtv\\'"]|x[0-9a-fA-F]{2})"""  # These mean the same in Python.
_RUNS = {
    quote: rf"[^{quote}\\\n\0\x80-\U0010ffff]{{0,100000}}"
    rf"(?:{_COMMON_ESCAPE}[^{quote}\\\n\0\x80-\U0010ffff]{{0,500}}){{0,1000}}"
    for quote in "\"'"
}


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
