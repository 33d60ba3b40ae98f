"""Conditions in selectors. A test holds if it holds for at least one of the places that its path matches."""

from __future__ import annotations

import re
from functools import partial

from dynmsg._descriptors.locations import key_step
from dynmsg._errors import PathError
from dynmsg._messages.interface import Field, MessageType
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import COMPARE, PRESENT, Binder
from dynmsg._paths.query.comparisons import Comparison, comparison, of_one_kind
from dynmsg._paths.slots import MapSlot, ScalarSlot, Slot
from dynmsg._paths.syntax_tree import QUOTING_ADVICE, Literal, Logic, Path, Test, unescaped
from dynmsg._paths.walking.misses import watch_of
from dynmsg._paths.walking.walks import Condition, Found


def bind(binding: Binder, condition: Test | Logic, slot: Slot, collection: Slot) -> Condition:
    """Bind a condition on places with a slot. `collection` is the list or map that they are in, or else that slot."""
    if isinstance(condition, Logic):
        return _Logic(condition.operator, [bind(binding, part, slot, collection) for part in condition.parts])
    if condition.subject == "@key":
        return _key_test(binding.path, condition, collection)
    if condition.subject == "@field":
        return _FieldTest(binding, condition)
    return _test(binding, condition, slot, collection)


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
    """Run a condition. Compiled code can call `holds` only where it knows the class, as it does for this argument."""
    return condition.holds(place)


class _KeyTest(Condition):
    def __init__(self, compare: Comparison) -> None:
        self.compare = compare

    def holds(self, place: Place) -> bool:
        return self.compare(place.key)


class _PathTest(Condition):
    """A path that must match, or with a `test`, must match something for which its comparison holds."""

    def __init__(self, inner: Binder, test: Test) -> None:
        self.path = inner.path
        self.test = test
        self.walk = inner.first_walk
        self.keys = inner.keys
        self.comparisons: dict[Slot, Comparison | PathError] = {}
        self.usual_slot: Slot | None = None  # Without a descent there is no other, and `usual` is its comparison.
        self.usual: Comparison | None = None
        # A feature's integers differ from 0.5. But a descent passes over the fields that its literal does not fit.
        self.misfit_holds = test.operator == "!=" and not inner.descents
        if test.operator is not None:
            outcomes = [self.compare_for(slot) for slot in inner.slots]
            errors = [outcome for outcome in outcomes if isinstance(outcome, PathError)]
            if all(isinstance(self.comparisons[slot], PathError) for slot in inner.declared_slots):
                raise errors[0]
            if not errors and not isinstance(outcomes[0], PathError):
                self.usual_slot = inner.slots[0]
                self.usual = outcomes[0]

    def compare_for(self, slot: Slot) -> Comparison | PathError:
        """After a descent or a view's member, the matches have several slots. The literal need fit only some."""
        if slot not in self.comparisons:
            try:
                self.comparisons[slot] = comparison(self.path, self.test, slot)
            except PathError as error:
                self.comparisons[slot] = error
        return self.comparisons[slot]

    def accepts(self, match: Place) -> bool:
        if match.slot is self.usual_slot and self.usual is not None:
            return bool(self.usual(match.value if match.stored is None else match.stored))
        if self.test.operator is None:
            return True
        compare = self.compare_for(match.slot)
        return self.misfit_holds if isinstance(compare, PathError) else compare(match.value)

    def probe(self) -> _Probe:
        probe = _Probe.__new__(_Probe)
        probe.drafts = probe.seen = None
        probe.test = self
        probe.keys = self.keys
        probe.has_match = False
        return probe

    def holds(self, place: Place) -> bool:
        probe = self.probe()
        self.walk.run(place, probe)
        return probe.has_match


class _WatchedTest(Condition):
    """A test whose path has a descent, which may miss a match."""

    def __init__(self, test: Condition, path: Path) -> None:
        self.run = partial(_outcome, test)
        self.path = path

    def holds(self, place: Place) -> bool:
        watch = watch_of(self.path)
        return self.run(place) if watch is None else watch.judge(self.run, place)


def _outcome(test: Condition, place: Place) -> bool:
    """Do as `_holds` does, for code that is not compiled."""
    return _holds(test, place)


class _Probe(Found):
    """One run of a test's path."""

    __slots__ = ("has_match", "test")

    test: _PathTest
    has_match: bool

    def add(self, place: Place) -> None:
        self.has_match = self.has_match or self.test.accepts(place)


class _FieldTest(Condition):
    """A test of `@field`. An option that is set to false does not count as present."""

    def __init__(self, binding: Binder, test: Test) -> None:
        from dynmsg._paths.query.declared import declaration_slot

        self.slot = declaration_slot(binding.root)
        self.inner = binding.inner(test.steps, self.slot, COMPARE if test.operator else PRESENT)
        self.test = _PathTest(self.inner, test) if test.operator else None
        self.outcomes: dict[object, bool] = {}

    def holds(self, place: Place) -> bool:
        if place.field not in self.outcomes:
            self.outcomes[place.field] = self._holds_for(place.field)
        return self.outcomes[place.field]

    def _holds_for(self, field: Field | None) -> bool:
        from dynmsg._paths.query.declared import declaration_place

        if (declared := declaration_place(field, self.slot)) is None:
            return False
        if self.test is not None:
            return _holds(self.test, declared)
        return any(match.value is not False for match in self.inner.below(declared))


def _test(binding: Binder, test: Test, slot: Slot, collection: Slot) -> Condition:
    path, steps = binding.path, test.steps
    try:
        inner = binding.inner(steps, slot, COMPARE if test.operator else PRESENT)
    except PathError as error:
        if isinstance(collection, MapSlot) and test.operator is None and [step.kind for step in steps] == ["name"]:
            reason = "a map's key needs quotes (which a shell may have removed)"
            raise path.error(test.at, reason, key_step(steps[0].argument)) from error
        raise
    for literal in test.literals:
        _refuse_path(binding, literal, slot)
    return _WatchedTest(_PathTest(inner, test), path) if inner.descents else _PathTest(inner, test)


def _refuse_path(binding: Binder, literal: Literal, slot: Slot) -> None:
    """Raise for a word such as `.name` that fits the element or the root, since it would be compared as text."""
    if literal.form != "word" or not re.fullmatch(r"(?:\.[A-Za-z_]\w*)+", literal.value):
        return
    for start in (slot.message_type, binding.root):
        if start is not None and _has_fields(start, literal.value[1:].split(".")):
            reason = "this reads as a path, and a test compares only with a literal"
            raise binding.path.error(literal.at, f"{reason}; {QUOTING_ADVICE}")


def _has_fields(message_type: MessageType, names: list[str]) -> bool:
    field = message_type.find(names[0])
    if field is None:
        return False
    if len(names) == 1:
        return True
    return field.holds_messages and _has_fields(field.value_type, names[1:])


def _key_test(path: Path, test: Test, collection: Slot) -> Condition:
    """Bind a test of `@key`."""
    if not isinstance(collection, MapSlot) or test.operator is None:
        raise path.error(test.at, "@key is for comparing the keys of a map")
    key = unescaped(test.literals[0].value)
    if test.operator in ("==", "!=") and key is not test.literals[0].value:  # It is not UTF-8, so compare its bytes.
        return _KeyTest(of_one_kind(test.operator, [key]))
    return _KeyTest(comparison(path, test, ScalarSlot(collection.field.key_field)))
