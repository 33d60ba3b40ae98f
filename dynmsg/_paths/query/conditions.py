"""Conditions in selectors. A test holds if it holds for at least one of the places that its path matches."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any, Protocol

from dynmsg._descriptors.locations import key_step
from dynmsg._errors import Error, PathError, brief
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._messages.interface import Field
from dynmsg._paths.places import Place
from dynmsg._paths.query.walks import Condition, Found, Keys, Walk
from dynmsg._paths.slots import MapSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.syntax import Literal, Logic, Path, Step, Test, unescaped
from dynmsg._wire.scalar_types import text_of

Comparison = Callable[[Stored], bool]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


class BoundPath(Protocol):
    """What conditions need of a `Binding`, which in turn binds the conditions in its path."""

    path: Path
    slots: list[Slot]
    first_walk: Walk
    keys: Keys

    def inner(self, steps: tuple[Step, ...], slot: Slot, compares: bool) -> BoundPath: ...


def bind(binding: BoundPath, condition: Test | Logic, slot: Slot, collection: Slot) -> Condition:
    """Bind a condition on places with a slot. `collection` is the list or map that they are in, or else that slot."""
    if isinstance(condition, Test):
        if condition.steps is None:
            return _key_test(binding.path, condition, collection)
        return _test(binding, condition, slot, collection)
    parts = [bind(binding, part, slot, collection) for part in condition.parts]
    return _Logic(condition.operator, parts)


class _Logic(Condition):
    def __init__(self, operator: str, parts: list[Condition]) -> None:
        self.parts = parts
        self.decisive = operator != "and"  # The outcome of a part that settles the whole.
        self.is_negated = operator == "not"

    def holds(self, place: Place) -> bool:
        for part in self.parts:
            if _holds(part, place) == self.decisive:
                return self.decisive != self.is_negated
        return self.decisive == self.is_negated


def _holds(condition: Condition, place: Place) -> bool:
    """Tell compiled code the class of a list's element."""
    return condition.holds(place)


class _KeyTest(Condition):
    def __init__(self, compare: Comparison) -> None:
        self.compare = compare

    def holds(self, place: Place) -> bool:
        return self.compare(place.key)


class _PathTest(Condition):
    """A path that must match, or with a `test`, must match something for which its comparison holds."""

    def __init__(self, inner: BoundPath, test: Test) -> None:
        self.path, self.test = inner.path, test
        self.walk, self.keys = inner.first_walk, inner.keys
        self.comparisons: dict[Slot, Comparison | PathError] = {}
        self.usual_slot: Slot | None = None  # Without a descent there is no other, and `usual` is its comparison.
        self.usual: Any = None
        if test.operator is not None:
            outcomes = [self.comparison(slot) for slot in inner.slots]
            errors = [outcome for outcome in outcomes if isinstance(outcome, PathError)]
            if len(errors) == len(outcomes):
                raise errors[0]
            self.usual_slot, self.usual = (None, None) if errors else (inner.slots[0], outcomes[0])

    def comparison(self, slot: Slot) -> Comparison | PathError:
        """After a descent the matches have several slots, and the literal need fit only some of them."""
        if slot not in self.comparisons:
            try:
                self.comparisons[slot] = _comparison(self.path, self.test, slot)
            except PathError as error:
                self.comparisons[slot] = error
        return self.comparisons[slot]

    def accepts(self, match: Place) -> bool:
        if match.slot is self.usual_slot:
            return bool(self.usual(match.stored))
        if self.test.operator is None:
            return True
        compare = self.comparison(match.slot)
        return not isinstance(compare, PathError) and compare(match.stored)

    def probe(self) -> _Probe:
        probe = _Probe.__new__(_Probe)
        probe.drafts = probe.seen = None
        probe.test, probe.keys, probe.has_match = self, self.keys, False
        return probe

    def holds(self, place: Place) -> bool:
        probe = self.probe()
        self.walk.run(place, probe)
        return probe.has_match


class _Probe(Found):
    """One run of a test's path."""

    __slots__ = ("has_match", "test")

    test: _PathTest
    has_match: bool

    def add(self, place: Place) -> None:
        self.has_match = self.has_match or self.test.accepts(place)


def _test(binding: BoundPath, test: Test, slot: Slot, collection: Slot) -> Condition:
    path, steps = binding.path, test.steps or ()
    try:
        inner = binding.inner(steps, slot, compares=test.operator is not None)
    except PathError as error:
        if isinstance(collection, MapSlot) and test.operator is None and [step.kind for step in steps] == ["name"]:
            reason = "a map's key needs quotes (which a shell may have removed)"
            raise path.error(test.at, reason, key_step(steps[0].argument)) from error
        raise
    return _PathTest(inner, test)


def _key_test(path: Path, test: Test, collection: Slot) -> Condition:
    """Bind a test of `@key`."""
    if not isinstance(collection, MapSlot) or test.literal is None:
        raise path.error(test.at, "@key is for comparing the keys of a map")
    key = unescaped(test.literal.value)
    if test.operator in ("==", "!=") and key is not test.literal.value:  # It is not UTF-8, so compare its bytes.
        return _KeyTest(_compare(test.operator, key))
    return _KeyTest(_comparison(path, test, ScalarSlot(collection.field.key_field)))


def _comparison(path: Path, test: Test, slot: Slot) -> Comparison:
    literal, sign = test.literal, test.operator or ""
    assert literal is not None
    if slot.message_type:
        raise path.error(test.at, f"this is {slot}, and only scalars can be compared")
    if sign == "=~":
        return _search(path, literal, slot)
    if slot.field is None:
        return _unknown_comparison(literal, sign)
    try:
        wanted = _typed(literal, slot.field, ordering=sign in _ORDER)
    except Error as error:
        raise path.error(literal.at, f"{slot.field.key}: {error.reason}", error.suggestion) from None
    compare = _compare(sign, wanted)
    return _on_text(compare) if isinstance(wanted, str) else compare


def _on_text(compare: Comparison) -> Comparison:
    return lambda value: compare(value if type(value) is str else text_of(value))


def _compare(sign: str, wanted: Stored) -> Comparison:
    if sign in _ORDER:
        order = _ORDER[sign]
        return lambda value: bool(order(value, wanted))
    equal = sign == "=="
    if wanted != wanted:  # NaN equals NaN here, as it does between messages.
        return lambda value: bool(value != value) is equal
    return lambda value: bool(value == wanted) is equal


def _typed(literal: Literal, field: Field, ordering: bool) -> Stored:
    """Convert a literal as the field would. With `<` and the like, an integer field may also meet any other number."""
    kind, is_word = field.value_field.kind, literal.form == "word"
    if literal.form == "variable" or kind == "string":
        return field.check(literal.value)
    tag = tree.TEXT_TAG if kind == "bytes" and len(literal.value) != 2 * (field.value_field.hex_size or -1) else None
    try:
        return Reader().element(tree.scalar(literal.value, plain=is_word, tag=tag), field)
    except Error:
        if ordering and is_word and _NUMBER.fullmatch(literal.value) and kind != "bool":
            return float(literal.value)
        raise


def _unknown_comparison(literal: Literal, sign: str) -> Comparison:
    wanted = literal.value
    if literal.form == "word" and re.fullmatch(r"-?[0-9]{1,20}", wanted):
        wanted = int(wanted) % 2**64
    elif isinstance(wanted, str):
        wanted = wanted.encode(errors="replace")
    compare = _compare(sign, wanted)
    return lambda unknown: compare(unknown[1]) if type(unknown[1]) is type(wanted) else sign == "!="


def _search(path: Path, literal: Literal, slot: Slot) -> Comparison:
    """Search strings, bytes read as UTF-8, and the names of enum values."""
    field = slot.field
    if field and field.value_field.kind not in ("string", "bytes", "enum"):
        raise path.error(literal.at, f"=~ searches text, and {field.key} is {slot}")
    try:
        search = re.compile(literal.value).search
        search("")
    except (re.error, TypeError, ValueError, OverflowError, RecursionError, Warning) as error:
        raise path.error(literal.at, f"{brief(literal.value)} is not a regular expression: {error}") from None
    if field is None:
        return lambda unknown: isinstance(unknown[1], bytes) and search(text_of(unknown[1])) is not None
    if field.value_field.kind == "enum":
        numbers = {number for name, number in field.value_field.enum_numbers.items() if search(name)}
        return lambda number: number in numbers
    return lambda value: search(text_of(value)) is not None
