"""The grammar of paths and statements. Parsing knows no types, and gives the parts of `syntax_tree.py`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from dynmsg._errors import PathError, nearest
from dynmsg._paths.scanner import NAME, STRING, WORD, PathScanner, Variables
from dynmsg._paths.syntax_tree import (
    AnyTest,
    Call,
    Column,
    ComputedTest,
    Expression,
    Literal,
    Logic,
    Path,
    PathStep,
    Reference,
    Test,
    column_name,
)
from dynmsg.display import counted

MAX_STEPS = 250  # Enough to name any place in a message of 100 levels.
MAX_NESTING = 20
MAX_OPERATIONS = 100

_FIRST = re.compile(r"[A-Za-z_({]")  # A first step needs no dot before these.
_FULL_NAME = re.compile(r"\.?([A-Za-z_][A-Za-z0-9_]*(?:\.[A-Za-z_][A-Za-z0-9_]*)*)")
_NUMBER = re.compile(r"[0-9]{1,10}(?![0-9])")
_SLICE = re.compile(r"(-?[0-9]{1,20})?\s*:\s*(-?[0-9]{1,20})?")
_KEY_WORD = re.compile(r"(?:-?[0-9]{1,20}|true|false)(?=\s*\])")
_PLAIN_STEP = re.compile(rf"\.({NAME.pattern})|\[(-?[0-9]{{1,20}})\]")  # The usual steps, in one match.
_VARIABLE = re.compile(rf"\${NAME.pattern}\s*")
_COMPARISON = re.compile(r"==|!=|<=|>=|<|>|=~")
_OPERATOR = re.compile(r"[+*|]?=(?![=~])")
_KEYWORD = re.compile(r"(del|insert|copy|move)\s+(?![\s=]|[+*|]=)")
_TO = re.compile(r"to(?![A-Za-z0-9_])")
_IN = re.compile(r"in(?![A-Za-z0-9_])")
_SUBJECT = re.compile(r"@(?:key|index|path|file|field)(?![A-Za-z0-9_])|\^+")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|(?:true|false)(?![A-Za-z0-9_.\[])")
_CALL = re.compile(rf"({NAME.pattern})\(")
_SUM = re.compile(r"[-+](?!=)")
_PRODUCT = re.compile(r"[*/](?![=/])")
_ARITHMETIC = re.compile(r"\s*[-+*/]")
_GOES_ON = re.compile(r"\s*(?:[-+*/<>]|[=!][=~]|in\b)")  # After a parenthesis that holds a value, and no condition.
_COMPUTED = re.compile(rf"[@^(]|{_CALL.pattern}|\.(?![0-9])")  # How a test's right side starts, unless it is a literal.
_EXTENSION = re.compile(rf"\(\s*{_FULL_NAME.pattern}\s*\)")
_COLUMN_NAME = re.compile(rf"(?:{NAME.pattern}|{STRING.pattern})\s*:")
_NOT = re.compile(r"not(?![A-Za-z0-9_.\[])(?!\s*[\]=!<>)])")
_COMMA = re.compile(",")
_OR = re.compile(r"or(?![A-Za-z0-9_])")
_AND = re.compile(r"and(?![A-Za-z0-9_])")
_MEMBER_START = re.compile(r"[\w(?{*]")
_CONDITION_START = re.compile(r"[A-Za-z_.(@^\[]")

# By function, how many arguments it takes at least and at most.
FUNCTIONS = {
    "length": (1, 1),
    "first": (1, MAX_OPERATIONS),
    "sub": (3, 3),
    "lower": (1, 1),
    "upper": (1, 1),
    "text": (1, 1),
}
_WITHOUT_STEPS = "@key", "@index", "@path", "@file"
_T = TypeVar("_T")
_AFTER_PATH = "'.', '[' or the end of the path"


def path_at_start(source: str) -> Path:
    """Parse the path with which a text starts, whatever follows it."""
    return _Parser(source, None).path()


def parse_path(source: str, variables: Variables = None, *, is_by_hand: bool = False) -> Path:
    """Parse a path. In one that `is_by_hand`, and not made by a program, a Windows path with escapes is refused."""
    parser = _Parser(source, variables, is_by_hand)
    return parser.whole(parser.path, _AFTER_PATH)


def parse_condition(source: str, variables: Variables = None) -> Path:
    """Parse a condition alone, as the path that matches a message if the condition holds for it."""
    parser = _Parser(source, variables, is_by_hand=True)
    step = PathStep(0, "condition", parser.whole(parser.condition, "'and', 'or' or the end of the condition"))
    return Path(source, source, (step,))


def parse_statement(source: str, variables: Variables = None) -> tuple[Path, str, Expression | Path | None]:
    """Return the path that is written, the operator or the first word, and the value or the path that it comes from."""
    parser = _Parser(source, variables, is_by_hand=True)
    return parser.whole(lambda: parser.statement(variables is not None), "an operator or the end of the statement")


class _Parser(PathScanner):
    steps_seen = operations_seen = 0
    nesting = 0  # Of conditions, rows and expressions.
    column_start = -1  # Only there does a parenthesis start a path, with the name of an extension.

    @contextmanager
    def nested(self, what: str) -> Iterator[None]:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.error(f"{what} are nested past the limit of {MAX_NESTING} levels")
        yield
        self.nesting -= 1

    def whole(self, read: Callable[[], _T], after: str) -> _T:
        """Read what must be all of the source. If that looks like jq's, the error says how to spell it here."""
        try:
            result = read()
            self.end(after)
        except PathError as error:
            from dynmsg._paths.jq_spellings import advice_for

            if advice := advice_for(self.source):
                error.reason += f"; {advice}"
                error.suggestion = None
            raise
        return result

    def statement(self, has_variables: bool) -> tuple[Path, str, Expression | Path | None]:
        keyword = self.take(_KEYWORD)
        word = keyword[1] if keyword else None
        path = self.path()
        if word == "del":
            self.end(_AFTER_PATH)
            return path, word, None
        if word in ("copy", "move"):
            if not self.take(_TO):
                raise self.expected("'to' between the two paths")
            target = self.path()
            self.end(_AFTER_PATH)
            return target, word, path
        operator = self.insert_operator() if word == "insert" else self.operator()
        self.skip()
        if operator == "|=":
            return path, operator, self.expression()
        if has_variables and _VARIABLE.fullmatch(self.source, self.at):
            return path, operator, self.literal()
        at, self.at = self.at, len(self.source)
        return path, operator, Literal(at, self.source[at:], "yaml")

    def operator(self) -> str:
        operator = self.take(_OPERATOR)
        if operator is None:
            raise self.expected("'=', '+=', '*=' or '|=' after the path, or 'del' before it")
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
        if name := self.match(NAME):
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
            self.steps_seen, self.operations_seen = steps_before, 0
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
        self.column_start = self.at
        expression = self.expression()
        if name is None and isinstance(expression, Reference):
            name = column_name(expression.steps, expression.subject)
        elif name is None:
            name = expression.name if isinstance(expression, Call) and expression.name in FUNCTIONS else "value"
        return Column(at, name, expression)

    def expression(self, first: Expression | None = None) -> Expression:
        """Read a sum of products. `first` is its first factor, if that has been read."""
        left = self.product(first)
        while sign := self.take(_SUM):
            left = self.operation(sign.start(), sign[0], left, self.product())
        return left

    def product(self, first: Expression | None = None) -> Expression:
        left = first or self.factor()
        while sign := self.take(_PRODUCT):
            left = self.operation(sign.start(), sign[0], left, self.factor())
        return left

    def operation(self, at: int, name: str, *arguments: Expression) -> Call:
        self.operations_seen += 1
        if self.operations_seen > MAX_OPERATIONS:
            raise self.error(f"the expression is past the limit of {MAX_OPERATIONS} operations", at)
        return Call(at, name, arguments)

    def factor(self, *, is_pattern: bool = False) -> Expression:
        self.skip()
        at = self.at
        if number := self.match(_DECIMAL):
            return Literal(at, number[0], "word")
        if self.source.startswith(('"', "'", "$"), at):
            return self.literal(is_pattern=is_pattern)
        if at == self.column_start and _EXTENSION.match(self.source, at):
            return self.reference()
        if self.accept("-"):
            with self.nested("expressions"):
                return self.operation(at, "*", Literal(at, "-1", "word"), self.factor())
        if self.accept("("):
            with self.nested("expressions"):
                inner = self.expression()
            self.close(")", "an operator or ")
            return inner
        if call := self.match(_CALL):
            with self.nested("expressions"):
                return self.call(at, call[1])
        return self.reference()

    def call(self, at: int, name: str) -> Call:
        if name not in FUNCTIONS:
            reason = f"there is no function {name}, only {', '.join(FUNCTIONS)}"
            raise self.error(reason, at, nearest(name, FUNCTIONS))
        arguments = [self.expression()]
        while self.take(_COMMA):
            arguments.append(self.expression(self.factor(is_pattern=name == "sub" and len(arguments) == 1)))
        self.close(")", "an operator, ',' or ")
        least, most = FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            wanted = "a text, a pattern and a replacement" if name == "sub" else f"at most {counted(most, 'value')}"
            raise self.error(f"{name}(...) takes {wanted}, got {len(arguments)}", at)
        return self.operation(at, name, *arguments)

    def reference(self) -> Reference:
        at = self.at
        word = self.match(_SUBJECT)
        subject = word[0] if word else "@"
        if (word or self.accept("@")) and subject != "@field" and _FIRST.match(self.source, self.at):
            raise self.expected(f"'.', '[' or an operator after '{subject}'")
        steps = () if subject in _WITHOUT_STEPS else self.steps()
        if self.at == at:
            raise self.expected("a path or '@'")
        return Reference(at, subject, steps)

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

    def condition(self) -> AnyTest:
        parts = [self.conjunction()]
        while self.take(_OR):
            parts.append(self.conjunction())
        return parts[0] if len(parts) == 1 else Logic("or", tuple(parts))

    def conjunction(self) -> AnyTest:
        parts = [self.operand()]
        while self.take(_AND):
            parts.append(self.operand())
        return parts[0] if len(parts) == 1 else Logic("and", tuple(parts))

    def operand(self) -> AnyTest:
        with self.nested("conditions"):
            if self.take(_NOT):
                return Logic("not", (self.operand(),))
            at = self.at
            if not self.accept("("):
                return self.test(at, self.expression())
            inner = self.condition()
            self.close(")")
            if isinstance(inner, Logic) or inner.operator or not _GOES_ON.match(self.source, self.at):
                return inner
            value = inner.left if isinstance(inner, ComputedTest) else Reference(inner.at, inner.subject, inner.steps)
            return self.test(at, self.expression(value))

    def test(self, at: int, left: Expression) -> AnyTest:
        if isinstance(left, Literal) and left.form == "word" and left.value.isalpha():  # A field called `true`.
            left = Reference(at, "@", (PathStep(at, "name", left.value),))
        if comparison := self.take(_COMPARISON):
            return self.comparison(at, left, comparison[0])
        if self.match(_IN):
            return _test_of(at, left, "in", self.choices())
        if self.source.startswith("=", self.at):
            raise self.error("a condition compares, and does not assign", suggestion="==")
        return _test_of(at, left, None, ())

    def comparison(self, at: int, left: Expression, sign: str) -> AnyTest:
        """A word on the right is a literal. One that starts with a dot may be either that or a path."""
        self.skip()
        start = self.at
        if sign == "=~" or not _COMPUTED.match(self.source, start):
            literal = self.literal(is_pattern=sign == "=~")
            is_operand = literal.form in ("string", "variable") or _DECIMAL.fullmatch(str(literal.value))
            right = self.expression(literal) if is_operand and _ARITHMETIC.match(self.source, self.at) else literal
            return _test_of(at, left, sign, (right,))
        word = WORD.match(self.source, start) if self.source.startswith(".", start) else None
        as_text = _test_of(at, left, sign, (Literal(start, word[0], "word"),)) if word else None
        nesting = self.nesting
        try:
            right = self.expression()
        except PathError:
            if not (word and as_text) or self.at > word.end():
                raise
            self.nesting = nesting
            self.at = start
        if word and as_text and self.at < word.end():
            self.at = word.end()
            return as_text
        is_one_word = word is not None and self.source[start : self.at].rstrip() == word[0]
        return ComputedTest(at, left, sign, (right,), as_text if is_one_word and isinstance(as_text, Test) else None)

    def choices(self) -> tuple[Expression, ...]:
        """Read what follows `in`: literals in brackets, a variable that is a list, or a path."""
        self.skip()
        if self.source.startswith("$", self.at):
            variable = self.literal()
            return (variable._replace(form="list"),)
        if not self.accept("["):
            return (self.expression(),)
        literals = [self.literal()]
        while self.take(_COMMA):
            literals.append(self.literal())
        self.close("]", "',' or ")
        return tuple(literals)


def _test_of(at: int, left: Expression, operator: str | None, rights: tuple[Expression, ...]) -> Test | ComputedTest:
    """Return the simple kind of test where that will do."""
    literals = tuple(right for right in rights if isinstance(right, Literal))
    if isinstance(left, Reference) and left.subject not in _WITHOUT_STEPS[1:] and len(literals) == len(rights):
        return Test(at, left.subject, left.steps, operator, literals)
    return ComputedTest(at, left, operator, rights)
