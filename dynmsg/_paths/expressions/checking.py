"""Holding an expression against a type before it runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from dynmsg._errors import ArgumentValueError, Error, PathError, described
from dynmsg._paths.current_file import CURRENT_FILE
from dynmsg._paths.expressions import operations
from dynmsg._paths.expressions.kinds import (
    BOOL,
    BYTES,
    DURATION,
    ENUM,
    INTEGER,
    NUMBERS,
    REAL,
    TEXT,
    TEXTS,
    TIMES,
    TIMESTAMP,
    WHOLE,
    Kinds,
    Operand,
    as_float,
    as_written,
    default_of,
    kind_of,
    kinds_for,
    kinds_in,
    number_in,
    operand_of,
    scalar_slot,
    text_for,
    time_in,
)
from dynmsg._paths.expressions.references import BoundPath, bound_path
from dynmsg._paths.expressions.surroundings import key_around
from dynmsg._paths.expressions.terms import (
    Arithmetic,
    ConstantTerm,
    FoundTerm,
    FunctionTerm,
    OwnScalar,
    RightSide,
    SiblingScalar,
    Term,
)
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import COMPUTE, READ, Binder
from dynmsg._paths.slots import CollectionSlot, ListSlot, RepeatedSlot, ScalarSlot, Slot
from dynmsg._paths.syntax_tree import Call, Expression, Literal, PathStep, Reference
from dynmsg._paths.values import PythonValue, value_of

_NO_KINDS: Kinds = frozenset()
_SCALARS = NUMBERS | TEXTS | TIMES | {BOOL, ENUM}


class Checked(NamedTuple):
    """An expression that fits. `kinds` are those that its values can have, and `path` is there if it is just one."""

    term: Term
    kinds: Kinds
    path: BoundPath | None = None

    def every(self, place: Place) -> list[Operand]:
        """Return all its values, of which a path may have several."""
        if self.path is None:
            values = [self.term.value(place)]
        else:
            values = [operand_of(match.slot, match.value) for match in self.path.find(place)]
        return [value for value in values if value is not None]


class ExpressionChecker:
    """Checks expressions for the places that have one slot.

    Args:
        purpose: What their paths are bound for, which says whether a field that is not set has a value.
    """

    def __init__(self, binder: Binder, slot: Slot, purpose: str = COMPUTE) -> None:
        self._binder, self._slot, self._purpose = binder, slot, purpose

    def assignment(self, expression: Expression, text: str) -> RightSide:
        """Check the right side of a `|=`. A list takes all the matches of a path."""
        slot, wanted = self._slot, kinds_for(self._slot)
        if not wanted:
            raise self._no_schema(expression.at)
        checked = self.check(expression, kinds_in(slot))
        term = checked.term
        if isinstance(slot, ListSlot) and checked.path and checked.path.may_repeat:
            term, wanted = FoundTerm(checked.every), kinds_for(slot.element)
        if checked.kinds.isdisjoint(wanted):
            advice = "; text(...) makes text of it" if TEXT in wanted and WHOLE not in checked.kinds else ""
            if isinstance(slot, CollectionSlot):
                advice = "; for each element, write [*] first"
            raise self._error(expression.at, f"this is {named(checked.kinds)}, and the place is {slot}{advice}")
        return RightSide(term, slot, text)

    def check(self, expression: Expression, beside: Kinds = _NO_KINDS, purpose: str | None = None) -> Checked:
        """`beside` are the kinds of what it meets, by which a variable that is text from outside is read."""
        if isinstance(expression, Literal):
            with self.placing(expression.at):
                value = _constant(expression, beside)
            return Checked(ConstantTerm(value), frozenset([kind_of(value)]))
        if isinstance(expression, Reference):
            return self._reference(expression, purpose or self._purpose)
        if expression.name in "+-*/":
            return self._arithmetic(expression, beside)
        if expression.name == "first":
            return self._first(expression, beside)
        functions = {"length": self._length, "sub": self._sub, "text": self._text}
        return functions.get(expression.name, self._change_of_case)(expression)

    @contextmanager
    def placing(self, at: int) -> Iterator[None]:
        """Give the errors in a block a position in the source."""
        try:
            yield
        except PathError:
            raise
        except Error as error:
            raise self._binder.path.error(at, error.reason, error.suggestion) from None

    def _error(self, at: int, reason: str) -> PathError:
        return self._binder.path.error(at, reason)

    def _no_schema(self, at: int) -> PathError:
        return self._error(at, "without a schema it is a guess what a field holds, so nothing is computed with it")

    def _reference(self, reference: Reference, purpose: str) -> Checked:
        if reference.subject == "@path":
            return Checked(FoundTerm(lambda place: place.path()), frozenset([TEXT]))
        if reference.subject == "@file":
            return Checked(FoundTerm(lambda place: CURRENT_FILE.get()), frozenset([TEXT]))
        if reference.subject in ("@key", "@index"):
            return self._key(reference)
        path = bound_path(self._binder, reference, self._slot, purpose)
        kinds = _NO_KINDS.union(*(kinds_in(slot) for binding in path.bindings for slot in binding.declared_slots))
        if not kinds:
            raise self._no_schema(reference.at)

        def only_match(place: Place) -> Operand:
            matches = path.find(place)
            if len(matches) > 1:
                reason = f"expected one value, but a path matches {len(matches):,}, starting with {matches[0].path()}"
                raise ArgumentValueError(f"{reason}; first(...) takes the first")
            return operand_of(matches[0].slot, matches[0].value) if matches else None

        return Checked(self._shortcut(reference, path, kinds, purpose) or FoundTerm(only_match), kinds, path)

    def _shortcut(self, reference: Reference, path: BoundPath, kinds: Kinds, purpose: str) -> Term | None:
        """Return a quicker term for a scalar that is the place itself, or beside it."""
        slot, own = path.slots[0], self._slot.field
        if len(path.slots) > 1 or not isinstance(slot, ScalarSlot) or ENUM in kinds:
            return None
        if reference.subject == "@" and not reference.steps:
            return OwnScalar(default_of(slot))
        holders = path.holder.types if path.holder else []
        is_plain = own is not None and holders == [own.owner] and not slot.field.oneof
        is_one_field = reference.subject == "^" and [step.kind for step in reference.steps] == ["name"]
        return SiblingScalar(slot) if is_plain and is_one_field and purpose == COMPUTE else None

    def _key(self, reference: Reference) -> Checked:
        """Of a list's element, `@key` is the index."""
        own = self._slot.field
        is_element = own is not None and own.repeated and not isinstance(self._slot, RepeatedSlot)
        is_map = reference.subject == "@key" and not (own and is_element and not own.is_map)
        fields = [field for field in self._binder.passed if field.repeated and field.is_map == is_map]
        if own and is_element and own.is_map == is_map:
            fields = [own]
        if not fields:
            where = "a map" if is_map else "a list"
            raise self._error(reference.at, f"{reference.subject} is for what lies in {where}, and this is in none")
        kinds = [kinds_in(ScalarSlot(field.key_field)) if is_map else {INTEGER} for field in fields]
        return Checked(FoundTerm(lambda place: key_around(place, is_map=is_map)), _NO_KINDS.union(*kinds))

    def _arithmetic(self, call: Call, beside: Kinds) -> Checked:
        """A side that is not a literal is checked first, since it says how to read one."""
        sign, (one, other) = call.name, call.arguments
        is_swapped = isinstance(one, Literal) and not isinstance(other, Literal)
        if is_swapped:
            one, other = other, one
        first = self.check(one, beside if sign == "+" else NUMBERS)
        second = self.check(other, first.kinds if sign in "+-" or first.kinds & NUMBERS else NUMBERS)
        left, right = (second, first) if is_swapped else (first, second)
        results = {operations.RESULTS.get((sign, *pair)) for pair in product(left.kinds, right.kinds)}
        kinds = frozenset(filter(None, results))
        if not kinds:
            raise self._error(call.at, operations.misfit(sign, named(left.kinds), named(right.kinds)))
        with self.placing(call.at):
            return Checked(Arithmetic(sign, _beside_floats(left, right), _beside_floats(right, left)), kinds)

    def _argument(self, call: Call, position: int, kinds: Kinds, wanted: str) -> Checked:
        argument = self.check(call.arguments[position], frozenset([TEXT]))
        if argument.kinds.isdisjoint(kinds):
            reason = f"{call.name}(...) takes {wanted}, got {named(argument.kinds)}"
            raise self._error(call.arguments[position].at, reason)
        return argument

    def _length(self, call: Call) -> Checked:
        """Of a path that can match several times, it is the number of matches."""
        argument = self.check(call.arguments[0], frozenset([TEXT]))
        path, term = argument.path, argument.term
        if path and path.may_repeat:
            return Checked(FoundTerm(lambda place: len(path.find(place))), frozenset([INTEGER]))
        if not (argument.kinds & TEXTS or (path and any(map(_has_length, path.slots)))):
            what = path.slots[0] if path else named(argument.kinds)
            raise self._error(call.at, f"length(...) takes text, a list or a map, and this is {what}")
        return Checked(FoundTerm(lambda place: operations.length_of(term.value(place))), frozenset([INTEGER]))

    def _first(self, call: Call, beside: Kinds) -> Checked:
        """It is the first value of any argument. A list stands for its elements."""
        arguments: list[Checked] = []
        for expression in call.arguments:
            argument = self.check(expression, arguments[0].kinds if arguments else beside, READ)
            is_list = argument.path and all(isinstance(slot, RepeatedSlot) for slot in argument.path.slots)
            if isinstance(expression, Reference) and is_list:
                elements = expression._replace(steps=(*expression.steps, PathStep(expression.at, "all", None)))
                argument = self.check(elements, beside, READ)
            arguments.append(argument)

        def first(place: Place) -> Operand:
            return next((value for argument in arguments for value in argument.every(place)), None)

        return Checked(FoundTerm(first), _NO_KINDS.union(*(argument.kinds for argument in arguments)))

    def _text(self, call: Call) -> Checked:
        argument = self._argument(call, 0, _SCALARS, "a single value")
        slots = argument.path.slots if argument.path else []
        is_float32 = bool(slots) and all(slot.field and slot.field.value_field.kind == "float" for slot in slots)

        def text(value: Operand) -> str:
            if kind_of(value) == WHOLE:
                raise ArgumentValueError(f"text(...) takes a single value, got {WHOLE}")
            return text_for(as_written(value) if is_float32 else value)

        return Checked(FunctionTerm(text, argument.term), frozenset([TEXT]))

    def _change_of_case(self, call: Call) -> Checked:
        argument = self._argument(call, 0, TEXTS, "text")
        change = operations.on_text(call.name, str.lower if call.name == "lower" else str.upper)
        return Checked(FunctionTerm(change, argument.term), argument.kinds & TEXTS)

    def _sub(self, call: Call) -> Checked:
        """Only a replacement in quotes can name groups. One from a variable or a field is put in as it is."""
        text, replacement = (self._argument(call, position, TEXTS, "text") for position in (0, 2))
        _, given, written = call.arguments
        if not isinstance(given, Literal):
            raise self._error(given.at, "the pattern of sub(...) is text in quotes, or a variable")
        with self.placing(given.at):
            pattern = operations.pattern_in(_constant(given, frozenset([TEXT])))
        has_groups = isinstance(written, Literal) and written.form == "string"
        if isinstance(written, Literal) and has_groups:
            try:
                pattern.sub(written.value, "")
            except (re.error, IndexError) as error:
                raise self._error(written.at, f"this is not a sound replacement: {error}") from None
        change = operations.on_text("sub", operations.substitution(pattern, has_groups))
        return Checked(FunctionTerm(change, text.term, replacement.term), text.kinds & TEXTS)


def named(kinds: Kinds) -> str:
    return " or ".join(sorted(kinds - {INTEGER} if REAL in kinds else kinds))


def _has_length(slot: Slot) -> bool:
    well_known = slot.message_type.well_known if slot.message_type else ""
    return isinstance(slot, RepeatedSlot) or well_known in ("Struct", "ListValue")


def _beside_floats(own: Checked, other: Checked) -> Term:
    """Beside a float field, a constant becomes a float at once, and not for each place."""
    is_float = other.path is not None and other.kinds == {REAL}
    if is_float and isinstance(own.term, ConstantTerm) and own.kinds <= NUMBERS:
        return ConstantTerm(as_float(own.term.constant))
    return own.term


def _constant(literal: Literal, beside: Kinds) -> Operand:
    """Return a literal's value. Text that meets a time is read as one."""
    given = literal.value
    if literal.form == "word":
        return given == "true" if given in ("true", "false") else number_in(given)
    if literal.form == "string":
        given = PythonValue(given)
    value = value_of(given)
    if not isinstance(value, PythonValue):  # It is text from outside, which what it meets gives a type.
        if beside == {BYTES}:
            return value.stored(scalar_slot("bytes"))
        if beside == {BOOL}:
            return value.stored(scalar_slot("bool"))
        text = value.stored(scalar_slot("string"))
        if beside & NUMBERS and beside & TEXTS:
            raise ArgumentValueError("here this could be text or a number: write text(...) around it, or 1 * before it")
        if beside & NUMBERS:
            return number_in(text.strip())
        value = PythonValue(text)
    return _of_object(value.value, beside)


def _of_object(given: object, beside: Kinds) -> Operand:
    if isinstance(given, str):
        text = scalar_slot("string").from_object(given)
        if beside and beside <= TIMES:
            return time_in(text, TIMESTAMP if re.match("[0-9]{4}-", text) else DURATION)
        return text
    readings: Sequence[Callable[[object], Operand]] = [
        scalar_slot(kind).from_object for kind in ("bytes", "bool", "int64", "uint64", "double")
    ]
    for read in readings:
        try:
            value = read(given)
        except Error:
            continue
        is_decimal = isinstance(value, float) and value - value == 0
        return Fraction(repr(value)) if is_decimal else value  # 1.1 means the same as it does in the text.
    raise ArgumentValueError(f"here a variable must be text, bytes, a number or a bool, got {described(given)}")
