r"""Finding a Windows path whose backslashes were read as escapes, as in "C:\train\new".

Such a string is valid, so only its form gives it away: names after the root of a path, or names that end in a file's
suffix. Other lines of text and binary data pass.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from dynmsg._descriptors.locations import line_and_column
from dynmsg._errors import ParseError

_REMARK = "a string looks like a Windows path, but its backslashes start escapes: write \\\\ or / for each"
REFUSAL = f"{_REMARK}, or use single quotes; a tab or a newline that is meant is \\u0009 or \\u000a"

# For each kind of quote, since a pattern that starts with one character is searched for many times faster.
_SHORT_STRINGS = [re.compile(quote + r"""(?<!\\.)(?=([^"'\\\n]{0,200}\\[^"'\n]{1,300})["'])""") for quote in "\"'"]
_CHARACTER_CODE = re.compile(r"(\\\\)|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")
# A drive, a variable, dots, a server or the home folder.
_ROOT = re.compile(r"(?:.*[=;/])?(?:[A-Za-z]:|%\w+%)|(?:.*=)?\.\.?|/{1,2}[\w.-]{2,}|~")
_DRIVE_AMONG_WORDS = re.compile(r".* [A-Za-z]:(?:/.*)?")
_FOLDER = re.compile(r"[\w./=-]*[^\W\d][\w.-]*\w")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,9}$")
# What follows a lone backslash: a word, a year or a numbered file. Not a bare \n, one before a capital, or a byte.
_NAME = re.compile(
    r"(?:[nrt][\w.-](?<![A-Z])|(?![nrtx])[A-Za-z_]|20[0-9]{2}\b|[0-9][\w-]*\.[A-Za-z]\w)[-\w ./$()~+*=@,&#]*"
)
_NUMBERED_ON_DRIVE = re.compile(r"[A-Za-z]:(?:\\[\w .-]+)+\\?")  # As "C:\x64\bin" is. A file's bytes may look so too.
_YAML_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|(.))")
_YAML_CODES = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True))


def find(source: str, format: str) -> ParseError | None:
    """Return a remark, with its line, on the first such path in a valid text, JSON or YAML."""
    if "\\" not in source:
        return None
    if format == "text" and "<<" in source:
        from dynmsg._formats.text.text_literals import without_multiline

        source = without_multiline(source)
    for match in _paths_in(source, format, _has_form_of_path):
        return ParseError(_REMARK, line=line_and_column(source, match.start())["line"])
    return None


def refuse_in_yaml(source: str) -> None:
    """Raise a `ParseError` for such a path in the valid YAML of a statement or a patch."""
    for match in _paths_in(source, "yaml", is_path):
        raise ParseError(REFUSAL, **line_and_column(source, match.start()))


def unmistakable(source: str) -> str:
    """Respell what `refuse_in_yaml` would refuse, in YAML whose escapes are all meant."""

    def as_code(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16)) if escape[1] else _YAML_CODES.get(escape[2])
        return f"\\u{ord(character):04x}" if character else escape[0]

    pieces: list[str] = []
    done = 0
    for match in _paths_in(source, "yaml", is_path):
        pieces += source[done : match.start(1)], _YAML_ESCAPE.sub(as_code, match[1])
        done = match.end(1)
    return "".join(pieces) + source[done:]


def is_path(spelled: str) -> bool:
    """Say whether what a person has typed between quotes is a path with a lone backslash in it."""
    is_numbered = _NUMBERED_ON_DRIVE.fullmatch(spelled) and re.search(r"\\[x0-9]\w", spelled)
    return bool(is_numbered) or _has_form_of_path(spelled)


def _paths_in(source: str, format: str, is_suspect: Callable[[str], bool]) -> Iterator[re.Match[str]]:
    suspects = {match.start(): match for match in _short_strings(source) if is_suspect(match[1])}
    if suspects:
        yield from (suspects[start] for start in _string_starts(source, format) if start in suspects)


def _short_strings(source: str) -> Iterator[re.Match[str]]:
    """Yield what looks like a short string with a backslash in it. Lines without one are passed over."""
    end = 0
    while (backslash := source.find("\\", end)) >= 0:
        start = max(end, backslash - 201)
        line_end = source.find("\n", backslash + 200)
        end = len(source) if line_end < 0 else line_end + 1
        for pattern in _SHORT_STRINGS:
            yield from pattern.finditer(source, start, end)


def _has_form_of_path(spelled: str) -> bool:
    # A doubled backslash is a sound separator, like a slash, and the code of a character is a letter.
    head, *names = _CHARACTER_CODE.sub(lambda match: "/" if match[1] else "X", spelled).split("\\")
    if not names or not all(map(_NAME.fullmatch, names)):
        return False
    root = re.match(r"/*[^/]*", head)
    if _ROOT.fullmatch(head) or (root and _ROOT.fullmatch(root[0]) and " " not in names[-1]):
        return True
    escapes = {name[0] for name in names}
    ends_in_file = bool(_EXTENSION.search(names[-1]))
    if _DRIVE_AMONG_WORDS.fullmatch(head):
        return ends_in_file or escapes != {"n"}
    if any(map(_EXTENSION.search, [head, *names[:-1]])):  # A list of files.
        return False
    if ends_in_file:
        may_be_prose = "_" in escapes or ("n" in escapes and re.search(r"\s", spelled))  # YAML's \_ is a space too.
        return head[-1:].isalnum() and not may_be_prose
    # Words have \n and \t between them, but no other escape.
    return bool(_FOLDER.fullmatch(head)) and " " not in spelled and not escapes.isdisjoint("abefrv")


def _string_starts(source: str, format: str) -> Iterator[int]:
    """Yield the position of each quote that opens a string in which a backslash escapes."""
    if format == "yaml":
        from dynmsg._formats.yaml.yaml_in import double_quotes

        yield from double_quotes(source)
        return
    quote = ""
    for match in re.finditer(r"""\\[\\"']|["'#\r\n]""", source):
        mark = match[0]
        if mark in (quote, "\r", "\n"):
            quote = ""
        elif not quote and mark in ('"', "'", "#"):  # A comment is like a string that only the line's end closes.
            quote = "\n" if mark == "#" else mark
            yield match.start()
