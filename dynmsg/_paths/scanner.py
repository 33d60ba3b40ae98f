"""Reading the smallest parts of a path: spaces, words, strings and variables."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, PathError, described, nearest
from dynmsg._paths.syntax_tree import Literal

Variables = Mapping[str, object] | None  # What each `$name` stands for.

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
WORD = re.compile(r"[-+]?\.?[A-Za-z0-9_][-+.A-Za-z0-9_]*")
STRING = re.compile(r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'""", re.DOTALL)
_ESCAPE = re.compile(r'\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]|(\\)')
_CONTROL_ESCAPES = {r"\b", r"\f", r"\n", r"\r", r"\t"}
_BINARY = re.compile(r"""!!binary\s+(?:"([^"]*)"|'([^']*)'|([-+/=\w]+))""")
_SPACE = re.compile(r"\s*")


class TrackedVariables(Mapping[str, object]):
    """The variables of one edit, which notes those that its statements and its condition look up."""

    def __init__(self, given: Variables) -> None:
        self._given = _checked(given)
        self._unused = dict.fromkeys(self._given)

    def __getitem__(self, name: str) -> object:
        self._unused.pop(name, None)
        return self._given[name]

    def __contains__(self, name: object) -> bool:
        return name in self._given

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def refuse_unused(self) -> None:
        for name in self._unused:
            reason = f"the edit does not use the variable ${name}: it counts only outside quotes"
            raise ArgumentValueError(f"{reason}, and a shell replaces it first except in single quotes")


def _checked(variables: Variables) -> Mapping[str, object]:
    if variables is not None and not isinstance(variables, Mapping):
        raise ArgumentTypeError(f"expected variables as a mapping, got {described(variables)}")
    return variables or {}


def position_of(sign: str, source: str) -> int | None:
    """Return where a sign first stands in a path, outside strings, or None."""
    if sign not in source:
        return None
    at = STRING.sub(lambda string: " " * len(string[0]), source).find(sign)
    return None if at < 0 else at


def _escapes_in(text: str) -> list[str]:
    return [match[0] for match in _ESCAPE.finditer(text)]


class PathScanner:
    """A position in a source, which moves on with each part that is read."""

    def __init__(self, source: str, variables: Variables, is_by_hand: bool = False) -> None:
        if not isinstance(source, str):
            raise ArgumentTypeError(f"expected a path as a str, got {described(source)}")
        self.source = source
        self.is_by_hand = is_by_hand
        self.variables = _checked(variables)
        self.at = 0

    def error(self, reason: str, at: int | None = None, suggestion: str | None = None) -> PathError:
        column = (self.at if at is None else at) + 1
        return PathError(reason, source=self.source, column=column, suggestion=suggestion)

    def expected(self, what: str) -> PathError:
        self.skip()
        found = repr(self.source[self.at]) if self.at < len(self.source) else "the end"
        return self.error(f"expected {what}, got {found}")

    def skip(self) -> None:
        self.match(_SPACE)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.source, self.at)
        if match:
            self.at = match.end()
        return match

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.skip()
        return self.match(pattern)

    def accept(self, text: str) -> bool:
        if not self.source.startswith(text, self.at):
            return False
        self.at += len(text)
        return True

    def close(self, bracket: str, others: str = "") -> None:
        self.skip()
        if not self.accept(bracket):
            raise self.expected(f"{others}'{bracket}'")

    def end(self, what: str) -> None:
        self.skip()
        if self.at < len(self.source):
            raise self.expected(what)

    def unquoted(self, text: str, at: int, is_pattern: bool) -> str:
        """In double quotes, JSON's escapes count. Any other backslash stands for itself, as patterns need."""
        if text[0] == "'" or "\\" not in text:
            return text[1:-1]
        if self.is_by_hand and not is_pattern and not _CONTROL_ESCAPES.isdisjoint(_escapes_in(text)):
            from dynmsg._formats.faults import windows_paths

            if windows_paths.is_path(text[1:-1]):
                raise self.error(windows_paths.REFUSAL, at)

        def for_json(escape: re.Match[str]) -> str:
            is_kept = escape[1] or (is_pattern and escape[0] == r"\b")  # In a pattern, that is a word's boundary.
            return "\\" + escape[0] if is_kept else escape[0]

        return str(json.loads(_ESCAPE.sub(for_json, text), strict=False))

    def literal(self, *, is_pattern: bool = False) -> Literal:
        self.skip()
        at = self.at
        if self.accept("$"):
            name = self.match(NAME)
            if name is None or name[0] not in self.variables:
                similar = nearest(name[0], map(str, self.variables)) if name else None
                raise self.error("there is no such variable", at, f"${similar}" if similar else None)
            return Literal(at, self.variables[name[0]], "variable")
        if binary := self.match(_BINARY):
            return Literal(at, binary[binary.lastindex or 0], "binary")
        if string := self.match(STRING):
            return Literal(at, self.unquoted(string[0], at, is_pattern), "string")
        if self.source.startswith(('"', "'"), at):
            raise self.error("this string has no closing quote")
        if word := self.match(WORD):
            return Literal(at, word[0], "word")
        raise self.expected("a number, a name or a string in quotes")
