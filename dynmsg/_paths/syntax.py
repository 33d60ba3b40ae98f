"""The grammar of paths and statements. Parsing knows no types, and gives the parts of `syntax_tree.py`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, PathError, described, nearest
from dynmsg._paths.syntax_tree import Column, Literal, Logic, Path, PathStep, Test, column_name

Variables = Mapping[str, object] | None  # What each `$name` stands for.

MAX_STEPS = 250  # Enough to name any place in a message of 100 levels.
MAX_NESTING = 20

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FIRST = re.compile(r"[A-Za-z_({]")  # A first step needs no dot before these.
_FULL_NAME = re.compile(r"\.?([A-Za-z_][A-Za-z0-9_]*(?:\.[A-Za-z_][A-Za-z0-9_]*)*)")
_NUMBER = re.compile(r"[0-9]{1,10}(?![0-9])")
_SLICE = re.compile(r"(-?[0-9]{1,20})?\s*:\s*(-?[0-9]{1,20})?")
_KEY_WORD = re.compile(r"(?:-?[0-9]{1,20}|true|false)(?=\s*\])")
_PLAIN_STEP = re.compile(rf"\.({_NAME.pattern})|\[(-?[0-9]{{1,20}})\]")  # The usual steps, in one match.
_VARIABLE = re.compile(rf"\${_NAME.pattern}\s*")
_WORD = re.compile(r"[-+]?\.?[A-Za-z0-9_][-+.A-Za-z0-9_]*")
_STRING = re.compile(r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'""", re.DOTALL)
_ESCAPE = re.compile(r'\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]|(\\)')
_CONTROL_ESCAPES = {r"\b", r"\f", r"\n", r"\r", r"\t"}
_COMPARISON = re.compile(r"==|!=|<=|>=|<|>|=~")
_OPERATOR = re.compile(r"[+*]?=(?![=~])")
_KEYWORD = re.compile(r"(del|insert|copy|move)\s+(?![\s=]|[+*]=)")
_TO = re.compile(r"to(?![A-Za-z0-9_])")
_IN = re.compile(r"in\s*\[")
_BINARY = re.compile(r"""!!binary\s+(?:"([^"]*)"|'([^']*)'|([-+/=\w]+))""")
_SUBJECT = re.compile(r"@key|@field(?![A-Za-z0-9_])")
_COLUMN_NAME = re.compile(rf"(?:{_NAME.pattern}|{_STRING.pattern})\s*:")
_NOT = re.compile(r"not(?![A-Za-z0-9_.\[])(?!\s*[\]=!<>)])")
_COMMA = re.compile(",")
_SPACE = re.compile(r"\s*")
_OR = re.compile(r"or(?![A-Za-z0-9_])")
_AND = re.compile(r"and(?![A-Za-z0-9_])")
_MEMBER_START = re.compile(r"[\w(?{*]")
_CONDITION_START = re.compile(r"[A-Za-z_.(@\[]")

_AFTER_PATH = "'.', '[' or the end of the path"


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


def path_at_start(source: str) -> Path:
    """Parse the path with which a text starts, whatever follows it."""
    return _Parser(source, None).path()


def parse_path(source: str, variables: Variables = None, *, is_by_hand: bool = False) -> Path:
    """Parse a path. In one that `is_by_hand`, and not made by a program, a Windows path with escapes is refused."""
    parser = _Parser(source, variables, is_by_hand)
    path = parser.path()
    parser.end(_AFTER_PATH)
    return path


def parse_condition(source: str, variables: Variables = None) -> Path:
    """Parse a condition alone, as the path that matches a message if the condition holds for it."""
    parser = _Parser(source, variables, is_by_hand=True)
    step = PathStep(0, "condition", parser.condition())
    parser.end("'and', 'or' or the end of the condition")
    return Path(source, source, (step,))


def parse_statement(source: str, variables: Variables = None) -> tuple[Path, str, Literal | Path | None]:
    """Return the path that is written, the operator or the first word, and the value or the path that it comes from."""
    parser = _Parser(source, variables, is_by_hand=True)
    keyword = parser.take(_KEYWORD)
    word = keyword[1] if keyword else None
    path = parser.path()
    if word == "del":
        parser.end(_AFTER_PATH)
        return path, word, None
    if word in ("copy", "move"):
        if not parser.take(_TO):
            raise parser.expected("'to' between the two paths")
        target = parser.path()
        parser.end(_AFTER_PATH)
        return target, word, path
    operator = parser.insert_operator() if word == "insert" else parser.operator()
    parser.skip()
    if variables is not None and _VARIABLE.fullmatch(source, parser.at):
        return path, operator, parser.literal()
    return path, operator, Literal(parser.at, source[parser.at :], "yaml")


def _escapes_in(text: str) -> list[str]:
    return [match[0] for match in _ESCAPE.finditer(text)]


class _Parser:
    def __init__(self, source: str, variables: Variables, is_by_hand: bool = False) -> None:
        if not isinstance(source, str):
            raise ArgumentTypeError(f"expected a path as a str, got {described(source)}")
        self.source = source
        self.is_by_hand = is_by_hand
        self.variables = _checked(variables)
        self.at = 0
        self.steps_seen = 0
        self.nesting = 0  # Of conditions and rows.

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

    def operator(self) -> str:
        operator = self.take(_OPERATOR)
        if operator is None:
            raise self.expected("'=', '+=' or '*=' after the path, or 'del' before it")
        return operator[0]

    def insert_operator(self) -> str:
        """Read the `=` of an insert, whose operator is its first word."""
        self.skip()
        if self.source.startswith(("==", "=~"), self.at) or not self.accept("="):
            raise self.expected("'=' after the path")
        return "insert"

    def path(self) -> Path:
        self.skip()
        start = self.at
        steps = self.steps()
        if self.at == start:
            is_number = self.source[start : start + 1].isdigit()
            raise self.expected("a path, which has a dot before a field's number" if is_number else "a path")
        return Path(self.source, self.source[start : self.at], steps)

    def steps(self) -> tuple[PathStep, ...]:
        steps = [self.member()] if _FIRST.match(self.source, self.at) else []
        while self.source.startswith((".", "["), self.at):
            at = self.at
            if steps and steps[-1].kind == "row":
                raise self.error("a row is the last step of a path")
            if plain := self.match(_PLAIN_STEP):
                name, index = plain.groups()
                if name:
                    steps.append(PathStep(at + 1, "name", name))
                else:
                    steps.append(PathStep(at + 1, "key", Literal(at + 1, index, "word")))
            elif self.accept(".."):
                if self.source.startswith("{", self.at):
                    raise self.expected("a field's name, '*' or a type in parentheses")
                steps.append(PathStep(at, "descent", self.member()))
            elif self.accept("["):
                steps.append(self.selector())
            else:
                self.accept(".")
                if steps or _MEMBER_START.match(self.source, self.at):  # A first dot alone is the message itself.
                    steps.append(self.member())
            self.steps_seen += 1
            if self.steps_seen > MAX_STEPS:
                raise self.error(f"the path is past the limit of {MAX_STEPS} steps", at)
        return tuple(steps)

    def member(self) -> PathStep:
        at = self.at
        if name := self.match(_NAME):
            return PathStep(at, "name", name[0])
        if self.accept("*"):
            return PathStep(at, "fields", None)
        if self.accept("{"):
            return PathStep(at, "row", self.columns())
        if self.accept("("):
            if not (name := self.take(_FULL_NAME)):
                raise self.expected("the full name of a type or an extension")
            self.close(")")
            return PathStep(name.start(), "full_name", name[1])
        kind = "unknown" if self.accept("?") else "number"
        if number := self.match(_NUMBER):
            return PathStep(at, kind, int(number[0]))
        raise self.expected("a field's name or number, or a full name in parentheses")

    def columns(self) -> tuple[Column, ...]:
        if self.nesting:
            raise self.error("a row cannot stand in a condition or in another row", self.at - 1)
        self.nesting += 1
        columns: dict[str, Column] = {}
        steps_before = self.steps_seen
        while not columns or self.accept(","):
            self.steps_seen = steps_before
            column = self.column()
            if columns.setdefault(column.name, column) is not column:
                raise self.error(f"two columns are named {column.name}: write another name and ':' first", column.at)
            self.skip()
        self.close("}", "',' or ")
        self.nesting -= 1
        return tuple(columns.values())

    def column(self) -> Column:
        self.skip()
        at = self.at
        name = None
        if _COLUMN_NAME.match(self.source, at):
            name = self.literal().value
            self.close(":")
            self.skip()
        subject, steps = self.subject()
        return Column(at, column_name(steps, subject) if name is None else name, subject, steps)

    def subject(self) -> tuple[str, tuple[PathStep, ...]]:
        """Read the path of a test or a column."""
        at = self.at
        word = self.match(_SUBJECT)
        subject = word[0] if word else "@"
        if not word and self.accept("@") and _FIRST.match(self.source, self.at):
            raise self.expected("'.', '[' or a comparison after '@'")
        steps = () if subject == "@key" else self.steps()
        if self.at == at:
            raise self.expected("a path or '@'")
        return subject, steps

    def selector(self) -> PathStep:
        self.skip()
        at = self.at
        if self.accept("*"):
            step = PathStep(at, "all", None)
        elif bounds := self.match(_SLICE):
            start, stop = (None if bound is None else int(bound) for bound in bounds.groups())
            step = PathStep(at, "slice", slice(start, stop))
        elif _KEY_WORD.match(self.source, at) or self.source.startswith(('"', "'", "$"), at):
            step = PathStep(at, "key", self.literal())
        elif _CONDITION_START.match(self.source, at):
            step = PathStep(at, "condition", self.condition())
            self.close("]", "a comparison, 'and', 'or' or ")
            return step
        else:
            raise self.expected("an index, a key in quotes, '*', a slice or a condition")
        self.close("]")
        return step

    def condition(self) -> Test | Logic:
        parts = [self.conjunction()]
        while self.take(_OR):
            parts.append(self.conjunction())
        return parts[0] if len(parts) == 1 else Logic("or", tuple(parts))

    def conjunction(self) -> Test | Logic:
        parts = [self.operand()]
        while self.take(_AND):
            parts.append(self.operand())
        return parts[0] if len(parts) == 1 else Logic("and", tuple(parts))

    def operand(self) -> Test | Logic:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.error(f"conditions are nested past the limit of {MAX_NESTING} levels")
        if self.take(_NOT):
            result: Test | Logic = Logic("not", (self.operand(),))
        elif self.accept("("):
            result = self.condition()
            self.close(")")
        else:
            result = self.test()
        self.nesting -= 1
        return result

    def test(self) -> Test:
        at = self.at
        subject, steps = self.subject()
        if comparison := self.take(_COMPARISON):
            return Test(at, subject, steps, comparison[0], (self.literal(is_pattern=comparison[0] == "=~"),))
        if self.match(_IN):
            literals = [self.literal()]
            while self.take(_COMMA):
                literals.append(self.literal())
            self.close("]", "',' or ")
            return Test(at, subject, steps, "in", tuple(literals))
        if self.source.startswith("=", self.at):
            raise self.error("a condition compares, and does not assign", suggestion="==")
        return Test(at, subject, steps, None, ())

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
            name = self.match(_NAME)
            if name is None or name[0] not in self.variables:
                similar = nearest(name[0], map(str, self.variables)) if name else None
                raise self.error("there is no such variable", at, f"${similar}" if similar else None)
            return Literal(at, self.variables[name[0]], "variable")
        if binary := self.match(_BINARY):
            return Literal(at, binary[binary.lastindex or 0], "binary")
        if string := self.match(_STRING):
            return Literal(at, self.unquoted(string[0], at, is_pattern), "string")
        if self.source.startswith(('"', "'"), at):
            raise self.error("this string has no closing quote")
        if word := self.match(_WORD):
            return Literal(at, word[0], "word")
        raise self.expected("a number, a name or a string in quotes")
