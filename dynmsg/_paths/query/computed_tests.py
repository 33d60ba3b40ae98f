"""Tests with an expression on either side. Like any, one holds if it does for some value of each side."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial

from dynmsg._errors import ArgumentValueError, Error, brief
from dynmsg._paths.expressions.checking import Checked, ExpressionChecker, named
from dynmsg._paths.expressions.kinds import (
    BOOL,
    ENUM,
    NUMBER,
    NUMBERS,
    TEXTS,
    TIMES,
    WHOLE,
    Operand,
    enum_in,
    number_in,
    time_in,
)
from dynmsg._paths.expressions.operations import ORDERS, comparable, family_of, pattern_in
from dynmsg._paths.expressions.surroundings import holder_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import COMPARE, Binder
from dynmsg._paths.slots import Slot
from dynmsg._paths.syntax_tree import ComputedTest, Expression, Literal

_Values = set[tuple[str, Operand]]  # As `comparable` gives them.
_Check = Callable[[Place], bool]


def bind(binder: Binder, test: ComputedTest, slot: Slot) -> _Check:
    checker = ExpressionChecker(binder, slot)
    left = checker.check(test.left, purpose=COMPARE)
    if test.operator is None:
        return partial(_placed, lambda place: any(value not in (False, "", b"") for value in left.every(place)))
    if left.kinds == {WHOLE}:
        raise binder.path.error(test.at, "only scalars can be compared")
    if test.operator == "=~":
        return partial(_placed, _search(binder, checker, left, test.rights[0]))
    rights = [_right_side(binder, checker, left, expression, test.operator) for expression in test.rights]
    sign = test.operator

    def holds(place: Place) -> bool:
        values = list(map(comparable, left.every(place)))
        return any(_compares(sign, value, right(place)) for right in rights for value in values)

    return partial(_placed, holds)


def _placed(check: _Check, place: Place) -> bool:
    try:
        return check(place)
    except Error as error:
        error.path = error.path or place.path()
        raise


def _compares(sign: str, value: tuple[str, Operand], others: _Values) -> bool:
    if sign in ORDERS:
        return any(family == value[0] and ORDERS[sign](value[1], other) for family, other in others)
    return len(others) > (value in others) if sign == "!=" else value in others


def _search(binder: Binder, checker: ExpressionChecker, left: Checked, pattern: Expression) -> _Check:
    if not isinstance(pattern, Literal):
        raise binder.path.error(pattern.at, "the pattern after =~ is text in quotes, or a variable")
    if left.kinds.isdisjoint(TEXTS | {ENUM}):
        raise binder.path.error(pattern.at, f"=~ searches text, and this is {named(left.kinds)}")
    with checker.placing(pattern.at):
        search = pattern_in(pattern.value).search

    def holds(place: Place) -> bool:
        texts = (text for _, text in map(comparable, left.every(place)) if isinstance(text, bytes))
        return any(search(text.decode(errors="replace")) for text in texts)

    return holds


def _right_side(
    binder: Binder, checker: ExpressionChecker, left: Checked, expression: Expression, sign: str
) -> Callable[[Place], _Values]:
    if isinstance(expression, Literal) and expression.form in ("word", "string"):
        with checker.placing(expression.at):
            constants = _as_set(_readings(expression, left))
        return lambda place: constants
    right = checker.check(expression, left.kinds, COMPARE)
    if not set(map(family_of, left.kinds)) & set(map(family_of, right.kinds)) - {WHOLE}:
        raise binder.path.error(expression.at, f"{named(left.kinds)} cannot be compared with {named(right.kinds)}")
    if sign in ORDERS and ENUM in left.kinds | right.kinds:
        raise binder.path.error(expression.at, f"{sign} orders an enum's value only against a literal")
    holder = right.path.holder if right.path else None
    if holder is None:
        return lambda place: _as_set(right.every(place))
    latest: tuple[Place | None, _Values] = None, set()

    def of_holder(place: Place) -> _Values:
        """All elements of a list have one holder, so its values are gathered once."""
        nonlocal latest
        start, known = holder_of(place, holder.levels), latest
        if start is not known[0]:
            known = latest = start, _as_set(right.every(place))
        return known[1]

    return of_holder


def _as_set(values: list[Operand]) -> _Values:
    """A decimal number equals the float that is nearest to it, too."""
    floats = [float(value) for value in values if isinstance(value, Fraction) and abs(value) < 1e300]
    return set(map(comparable, [*values, *floats]))


def _readings(literal: Literal, left: Checked) -> list[Operand]:
    """Return what a literal stands for beside each kind that the other side can have."""
    text, is_word = literal.value, literal.form == "word"
    readings: list[Operand] = [time_in(text, kind) for kind in left.kinds & TIMES]
    if left.kinds & NUMBERS and is_word and NUMBER.fullmatch(text):
        readings.append(number_in(text))
    elif BOOL in left.kinds and is_word and text in ("true", "false"):
        readings.append(text == "true")
    elif left.kinds == {ENUM} and left.path and (field := left.path.slots[0].field):
        readings.append(enum_in(text, field.value_field))
    elif left.kinds & (TEXTS | {ENUM}):
        readings.append(text)
    if not readings:
        raise ArgumentValueError(f"expected {named(left.kinds)}, got {brief(text)}")
    return readings
