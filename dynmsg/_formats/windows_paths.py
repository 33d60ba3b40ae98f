r"""Finding a Windows path whose backslashes were read as escapes, as in "C:\train\new".

Such a string is valid, so only its look gives it away. What could as well be lines of text or binary data passes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from dynmsg._descriptors.locations import line_and_column
from dynmsg._errors import ParseError, warn

# For each kind of quote, since a pattern that starts with one character is searched for many times faster.
_SHORT_STRINGS = [re.compile(quote + r"""(?<!\\.)(?=([^"'\\\n]{0,200}\\[^"'\n]{1,300})["'])""") for quote in "\"'"]
_CHARACTER_CODE = re.compile(r"(\\\\)|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")
# A drive, a variable, dots, a server or the home folder. Not "A:" and "Q:", which also start an answer and a question.
_SURE_ROOT = re.compile(r"(?:.*[=;/])?(?:[C-PR-Zc-h]:|%\w+%)|(?:.*=)?\.\.?|/{1,2}[\w.-]{2,}|~")
_DRIVE = re.compile(r"(?:.*[ =;/])?[A-Za-z]:(?:/.*)?")
_FOLDER = re.compile(r"[\w./=-]*[^\W\d][\w.-]*\w")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,9}$")
# What follows a lone backslash: a word, a year or a numbered file. Not a bare \n, one before a capital, or a byte.
_NAME = re.compile(r"(?:[nrt][a-z0-9_]|(?![nrtx])[A-Za-z_]|20[0-9]{2}\b|[0-9][\w-]*\.[A-Za-z]\w)[-\w ./$()~+*=@]*")
# Text has \n, \r and \t too, so these count only where they complete a usual name: "\train" does, and "\treadme" not.
_USUAL_NAME = re.compile(
    r"[abfv][a-z]{2}|new|note|night|noise|neural|number|numpy|nvidia|nginx|native|nested|network|normal"
    r"|train(?!bow|fall|y)|tmp(?![0-9])|tf[-_]|tfrecord|tflite|token|tensor|templat|test(?![aei])|tool|target"
    r"|torch|tutorial|thumb|transf|run|raw|result|resnet|resource|record|report|repos|release|readme"
    r"|(?:name|node|temp|testing|text|table|task|tag|tile|tiny|todo|trial|tune|type)s?(?![a-z ])"
)


def find(source: str, format: str) -> ParseError | None:
    """Return a remark, with its line, on the first such path in a valid text, JSON or YAML."""
    if "\\" not in source:
        return None
    source = source.removeprefix("\ufeff")
    if format == "text" and "<<" in source:
        from dynmsg._formats.text.text_literals import without_multiline

        source = without_multiline(source)
    suspects = {match.start() for match in _short_strings(source) if _is_path(match[1])}
    for start in _string_starts(source, format) if suspects else ():
        if start in suspects:
            reason = "a string looks like a Windows path, but its backslashes start escapes: write \\\\ or / for each"
            return ParseError(reason, line=line_and_column(source, start)["line"])
    return None


def check(source: str, format: str) -> None:
    """Warn of what `find` finds."""
    if remark := find(source, format):
        warn(None, str(remark))


def _short_strings(source: str) -> Iterator[re.Match[str]]:
    """Yield what looks like a short string with a backslash in it. Lines without one are passed over."""
    end = 0
    while (backslash := source.find("\\", end)) >= 0:
        start, end = max(end, backslash - 201), source.find("\n", backslash + 200) + 1 or len(source)
        for pattern in _SHORT_STRINGS:
            yield from pattern.finditer(source, start, end)


def _is_path(spelled: str) -> bool:
    """Say whether what stands between quotes is a path with a lone backslash in it."""
    # A doubled backslash is a sound separator, like a slash, and the code of a character is a letter.
    head, *names = _CHARACTER_CODE.sub(lambda match: "/" if match[1] else "X", spelled).split("\\")
    if not names or not all(map(_NAME.fullmatch, names)):
        return False
    unusual = {name[0] for name in names if not _USUAL_NAME.match(name)}  # The escapes that start no usual name.
    has_usual_name = any(map(_USUAL_NAME.match, names))
    has_rare_escape = any(name[0] not in "nt_" for name in names)  # YAML writes a no-break space as \_.
    may_be_lines = "n" in unusual and not has_rare_escape
    is_file = bool(_EXTENSION.search(names[-1]))
    root = re.match(r"/*[^/]*", head)
    if _SURE_ROOT.fullmatch(head) or (root and _SURE_ROOT.fullmatch(root[0]) and " " not in names[-1]):
        return has_usual_name or not may_be_lines
    if may_be_lines:
        return False
    if _DRIVE.fullmatch(head):
        return has_usual_name or is_file or bool(unusual & set("abfv"))
    if is_file:
        return head[-1:].isalnum() and (has_usual_name or has_rare_escape)
    return bool(_FOLDER.fullmatch(head)) and not unusual and " " not in spelled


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
