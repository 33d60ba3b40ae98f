"""The text format's tokens: space, names, strings and numbers."""

from __future__ import annotations

import re

from dynmsg._compiled import text_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import ParseError, brief
from dynmsg._wire.scalar_types import to_float32

_LINE = re.compile(r"[^\r\n]*")
# By quote: a run of characters that stand for themselves. It is bounded, since it is copied at up to four bytes each.
_PLAIN = {quote: re.compile(rf"[^{quote}\\\n\0]{{1,100000}}") for quote in "\"'"}
_RARE_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|\?)")
_INTEGER = re.compile(r"-?(?:([1-9][0-9]*)|(0[0-7]*)|0[xX][0-9a-fA-F]+)")
_FLOAT = re.compile(r"(-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)f?|(-?(?:inf|infinity|nan))")
_MULTILINE = re.compile(r"<<(\w{1,100})[ \t]*(\r?\n)", re.ASCII)  # TensorFlow's addition to the format.
STRING_OR_COMMENT = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|#[^\r\n]*"""
_BOOLS = {"true": 1, "True": 1, "t": 1, "false": 0, "False": 0, "f": 0}

NAME = re.compile(r"\w+", re.ASCII)
WORD = re.compile(r"[\w.]+(?:(?<=[0-9.][eE])[-+][\w.]*)?", re.ASCII)
URL_CHARACTERS = re.compile(r"[-\w.~!$&()*+,;=%/]*", re.ASCII)
_BAD_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")


def skip_space(source: str, position: int) -> int:
    """Return the position of the next token, past space and comments."""
    position = text_primitives.space_end(source, position)
    while position < len(source) and source[position] == "#":
        comment = _LINE.match(source, position)
        assert comment is not None  # The pattern matches anywhere.
        position = text_primitives.space_end(source, comment.end())
    return position


def is_type_url(url: str) -> bool:
    """Say whether a URL can stand between brackets."""
    return bool(URL_CHARACTERS.fullmatch(url)) and not _BAD_PERCENT.search(url)


def read_string(out: bytearray, source: str, start: int) -> int:
    """Append the bytes of the quoted string at `start`, and return the position after it. An error has an `offset`."""
    quote = source[start]
    position = start + 1
    while True:
        position = text_primitives.unescape(out, source, position, quote)
        if position < len(source) and source[position] == quote:
            return position + 1
        if run := _PLAIN[source[start : start + 1]].match(source, position):
            out += run[0].encode()
            position = run.end()
        elif escape := _RARE_ESCAPE.match(source, position):
            out += _unescape(escape)
            position = escape.end()
        elif source.startswith("\0", position):
            raise ParseError("a string has a NUL character, which must be written \\0", offset=position)
        elif source.startswith("\\", position) and (letter := source[position + 1 : position + 2]).strip():
            what = "a malformed" if letter in "xXuU" else "not an"
            shown = letter if letter.isprintable() else brief(letter)
            raise ParseError(f"\\{shown} is {what} escape sequence; write \\\\ for a backslash", offset=position)
        else:
            raise ParseError(f"the string has no closing {quote} on its line", offset=start)


def read_multiline(out: bytearray, source: str, start: int) -> int:
    """The same for the lines between `<<WORD` and a line that starts with `WORD`. They have no escapes."""
    opening = _MULTILINE.match(source, start)
    if not opening:
        raise ParseError("a multi-line string starts with << and a word, which must end the line", offset=start)
    closing = re.compile(rf"\r?\n{opening[1]}\b").search(source, opening.start(2))
    if not closing:
        raise ParseError(f"the multi-line string has no line that starts with {brief(opening[1])}", offset=start)
    out += source[opening.end() : closing.start()].replace("\r\n", "\n").encode()
    return closing.end()


def as_multiline(source: str, start: int, value: object) -> str | None:
    """Write a value as the multi-line string at a position is written, if there is one and it can hold the value."""
    opening = _MULTILINE.match(source, start)
    if not (opening and isinstance(value, str) and value.replace("\n", "").replace("\t", "").isprintable()):
        return None
    word, newline = opening.groups()
    if f"\n{word}" in f"\n{value}":  # That line would end the string.
        return None
    return opening[0] + value.replace("\n", newline) + newline + word


def without_multiline(source: str) -> str:
    """Return a text with blanks for its multi-line strings, for code that looks for quotes and comments."""
    pieces = []
    done = 0
    while opening := _MULTILINE.search(source, done):
        try:
            end = read_multiline(bytearray(), source, opening.start())
        except (ParseError, UnicodeEncodeError):
            end = len(source)
        pieces += [source[done : opening.start()], '""', re.sub(r"[^\r\n]", " ", source[opening.start() + 2 : end])]
        done = end
    return "".join(pieces) + source[done:]


def scalar_tokens(source: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the spans that make up a valid scalar: adjacent strings, a sign and a number, or a word."""
    spans = []
    while start < end:
        if source[start] in "\"'":
            stop = read_string(bytearray(), source, start)
        else:
            stop = start + 1 if source[start] == "-" else end
        spans.append((start, stop))
        start = skip_space(source, stop)
    return spans


def read_word(field: FieldModel, word: str) -> int | float:
    """Return the value that a number or a bare name has in a field."""
    kind = field.kind
    if kind == "integer" and word.isdigit() and len(word) < 20 and word[0] != "0":
        return field.check_integer(int(word))
    if kind in ("float", "double"):
        if match := _FLOAT.fullmatch(word.lower()):
            real = float(match[1] or match[2])
            return to_float32(real) if kind == "float" else real
    elif kind in ("integer", "enum", "bool"):
        named = (_BOOLS if kind == "bool" else field.enum_numbers).get(word)
        if named is not None:
            return named
        if match := _INTEGER.fullmatch(word):
            if len(match[1] or "") > 40 or (word[0] == "-" and field.range.low == 0):
                raise field.out_of_range(word)
            if match[1]:
                return field.check_integer(int(word))
            return field.check_integer(int(word, 8 if match[2] else 16))
        if kind == "enum":
            number = field.enum_number_in_any_case(word)
            if number is None:
                raise field.no_such_value(word)
            return number
    raise ParseError(f"expected {expectation(field)}, got {brief(word)}")


def is_literal(word: str) -> bool:
    """Say whether a word is a value of any type."""
    return word.removeprefix("-").isidentifier() or bool(_INTEGER.fullmatch(word) or _FLOAT.fullmatch(word.lower()))


def expectation(field: FieldModel) -> str:
    """Say what a field's value looks like."""
    if field.kind in ("string", "bytes"):
        return "a string in quotes"
    words = {"message": "'{'", "bool": "true or false", "integer": "an integer", "enum": f"a name in {field.type_name}"}
    return words.get(field.kind, "a number")


def describe_token(source: str, position: int) -> str:
    """Say what stands at a position, with a hint for the usual mistakes."""
    character = source[position : position + 1]
    if not character:
        return "the end of the text"
    if character in "\u2018\u2019\u201c\u201d\u201e":
        return f"the curly quote {character}, which must be a straight one"
    if character == "\xa0":
        return "a no-break space, as text from a web page has: replace it with an ordinary one"
    if source.startswith(("//", "/*"), position):
        return f"{source[position : position + 2]!r}; a comment starts with #"
    if source.startswith("<<", position) and (name := NAME.match(source, position + 2)):
        return brief("<<" + name[0])
    if character in "\"'":
        return "a string"
    word = WORD.match(source, position)
    return brief(word[0] if word else character)


def _unescape(escape: re.Match[str]) -> bytes:
    octal, hexadecimal, character = escape.groups()
    try:
        if character:
            return chr(int(character[1:], 16)).encode()
        if octal:
            return bytes([int(octal, 8)])
        if hexadecimal:
            return bytes([int(hexadecimal, 16)])
        return b"?"
    except (ValueError, OverflowError):
        what = "a Unicode character" if character else "a byte"
        raise ParseError(f"{escape[0]} is not {what}", offset=escape.start()) from None


def comments_in(source: str) -> list[str]:
    """Return the comments of a valid text, or of a part of one that starts and ends between tokens."""
    matches = re.finditer(STRING_OR_COMMENT, without_multiline(source))
    return [match[0] for match in matches if match[0].startswith("#")]
