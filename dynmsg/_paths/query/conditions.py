"""Conditions in selectors. A test holds if it holds for at least one of the places that its path matches."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dynmsg._descriptors.locations import key_step
from dynmsg._errors import Error, PathError, brief
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._paths.places import Place, Slot
from dynmsg._paths.syntax import Literal, Logic, Path, Test, unescaped
from dynmsg._wire.scalar_types import text_of

if TYPE_CHECKING:
    from dynmsg._paths.query.binding import Binding

Predicate = Callable[[Any], bool]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def bind(binding: Binding, condition: Test | Logic, slot: Slot, collection: Slot) -> Predicate:
    """Return the condition as a function of a place with a slot, which is the collection's or its elements'."""
    if isinstance(condition, Test):
        return (
            _key_test(binding.path, condition, collection)
            if condition.steps is None
            else _test(binding, condition, slot, collection)
        )
    parts = [bind(binding, part, slot, collection) for part in condition.parts]
    if condition.operator == "not":
        return lambda place: not parts[0](place)
    join = all if condition.operator == "and" else any
    return lambda place: join(part(place) for part in parts)


def _test(binding: Binding, test: Test, slot: Slot, collection: Slot) -> Predicate:
    path, steps = binding.path, test.steps or ()
    try:
        inner = binding.inner(steps, slot, compares=test.operator is not None)
    except PathError as error:
        if collection.shape == "map" and test.operator is None and [step.kind for step in steps] == ["name"]:
            reason = "a map's key needs quotes (which a shell may have removed)"
            raise path.error(test.at, reason, key_step(steps[0].argument)) from error
        raise
    if test.operator is None:
        return lambda place: bool(inner.places(place))
    comparisons: dict[Slot, Predicate | PathError] = {}

    def comparison(of: Slot) -> Predicate | PathError:
        if of not in comparisons:
            try:
                comparisons[of] = _comparison(path, test, of)
            except PathError as error:
                comparisons[of] = error
        return comparisons[of]

    outcomes = list(map(comparison, inner.slots))
    errors = [outcome for outcome in outcomes if isinstance(outcome, PathError)]
    if len(errors) == len(outcomes):
        raise errors[0]

    def holds(place: Place) -> bool:
        for match in inner.places(place):
            compare = comparison(match.slot)
            if not isinstance(compare, PathError) and compare(match.value):
                return True
        return False

    return holds


def _key_test(path: Path, test: Test, collection: Slot) -> Predicate:
    if collection.shape != "map" or test.operator is None:
        raise path.error(test.at, "@key is for comparing the keys of a map")
    if (
        test.literal
        and test.operator in ("==", "!=")
        and (key := unescaped(test.literal.value)) is not test.literal.value
    ):
        return lambda place: (place.key == key) is (test.operator == "==")
    compare = _comparison(path, test, Slot("scalar", collection.field.key_field))
    return lambda place: compare(place.key)


def _comparison(path: Path, test: Test, slot: Slot) -> Predicate:
    literal, sign = test.literal, test.operator or ""
    assert literal is not None
    if slot.shape == "message":
        raise path.error(test.at, f"this is {slot}, and only scalars can be compared")
    if sign == "=~":
        return _search(path, literal, slot)
    if slot.shape == "unknown":
        return _unknown_comparison(literal, sign)
    try:
        wanted = _typed(literal, slot.field, ordering=sign in _ORDER)
    except Error as error:
        raise path.error(literal.at, f"{slot.field.key}: {error.reason}", error.suggestion) from None
    compare = _compare(sign, wanted)
    return (lambda value: compare(text_of(value))) if isinstance(wanted, str) else compare


def _compare(sign: str, wanted: Any) -> Predicate:
    if sign in _ORDER:
        order = _ORDER[sign]
        return lambda value: bool(order(value, wanted))
    equal = sign == "=="
    if wanted != wanted:  # NaN equals NaN here, as it does between messages.
        return lambda value: bool(value != value) is equal
    return lambda value: bool(value == wanted) is equal


def _typed(literal: Literal, field: Any, ordering: bool) -> Any:
    """Convert a literal as the field would. For an order, any number will do beside an integer."""
    if literal.form == "variable":
        return field.check(literal.value)
    descriptor = field.value_descriptor
    is_word = literal.form == "word"
    if descriptor.type == descriptor.TYPE_STRING:
        return field.check(literal.value)
    tag = tree.TEXT_TAG if descriptor.type == descriptor.TYPE_BYTES else None
    try:
        return Reader().element(tree.scalar(literal.value, plain=is_word, tag=tag), field)
    except Error:
        if ordering and is_word and _NUMBER.fullmatch(literal.value) and descriptor.type != descriptor.TYPE_BOOL:
            return float(literal.value)
        raise


def _unknown_comparison(literal: Literal, sign: str) -> Predicate:
    wanted = literal.value
    if literal.form == "word" and re.fullmatch(r"-?[0-9]{1,20}", wanted):
        wanted = int(wanted) % 2**64
    elif isinstance(wanted, str):
        wanted = wanted.encode(errors="replace")
    compare = _compare(sign, wanted)
    return lambda unknown: compare(unknown[1]) if type(unknown[1]) is type(wanted) else sign == "!="


def _search(path: Path, literal: Literal, slot: Slot) -> Predicate:
    """Search strings, bytes read as UTF-8, and the names of enum values."""
    descriptor = slot.field and slot.field.value_descriptor
    if descriptor and descriptor.type not in (descriptor.TYPE_STRING, descriptor.TYPE_BYTES, descriptor.TYPE_ENUM):
        raise path.error(literal.at, f"=~ searches text, and {slot.field.key} is {slot}")
    try:
        search = re.compile(literal.value).search
        search("")
    except (re.error, TypeError, ValueError, OverflowError, RecursionError, Warning) as error:
        raise path.error(literal.at, f"{brief(literal.value)} is not a regular expression: {error}") from None
    if descriptor is None:
        return lambda unknown: isinstance(unknown[1], bytes) and search(text_of(unknown[1])) is not None
    if descriptor.enum_type:
        numbers = {value.number for value in descriptor.enum_type.values if search(value.name)}
        return lambda number: number in numbers
    return lambda value: search(text_of(value)) is not None
