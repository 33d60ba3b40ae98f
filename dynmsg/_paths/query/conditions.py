"""Conditions in selectors. A test holds if it holds for at least one of the places that its path matches."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from dynmsg._descriptors.locations import key_step
from dynmsg._errors import Error, PathError
from dynmsg._messages.interface import Field
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import COMPARE, PRESENT, Binder
from dynmsg._paths.query.comparisons import Comparison, comparison, of_one_kind
from dynmsg._paths.slots import MapSlot, ScalarSlot, Slot
from dynmsg._paths.syntax_tree import AnyTest, ComputedTest, Literal, Logic, Path, Reference, Test, unescaped
from dynmsg._paths.values import value_of
from dynmsg._paths.walking.misses import watch_of
from dynmsg._paths.walking.walks import Condition, Found


def bind(binding: Binder, condition: AnyTest, slot: Slot, collection: Slot) -> Condition:
    """Bind a condition on places with a slot. `collection` is the list or map that they are in, or else that slot."""
    if isinstance(condition, Logic):
        return LogicCondition(condition.operator, [bind(binding, part, slot, collection) for part in condition.parts])
    if isinstance(condition, ComputedTest):
        return _computed(binding, condition, slot, collection)
    if condition.literals and condition.literals[0].form == "list":
        condition = condition._replace(literals=_choices(binding.path, condition.literals[0]))
    if condition.subject == "@key":
        if isinstance(collection, MapSlot) and condition.literals:
            return _key_test(binding.path, condition, collection)
        key = Reference(condition.at, condition.subject, ())
        return _computed(binding, ComputedTest(condition.at, key, condition.operator, condition.literals), slot, slot)
    if condition.subject == "@field":
        return _FieldTest(binding, condition)
    if condition.subject != "@":
        return _holder_test(binding, condition, slot)
    return _test(binding, condition, slot, collection)


def _choices(path: Path, variable: Literal) -> tuple[Literal, ...]:
    try:
        return tuple([Literal(variable.at, choice, "variable") for choice in value_of(variable.value).choices()])
    except Error as error:
        raise path.error(variable.at, error.reason) from None


class _AnyTest(Condition):
    """A test that is not worth compiling."""

    def __init__(self, check: Callable[[Place], bool]) -> None:
        self.check = check

    def holds(self, place: Place) -> bool:
        return self.check(place)


class LogicCondition(Condition):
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


class KeyCondition(Condition):
    def __init__(self, compare: Comparison) -> None:
        self.compare = compare

    def holds(self, place: Place) -> bool:
        return self.compare(place.key)


class PathCondition(Condition):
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

    def comparison_at(self, slot: Slot) -> Comparison | None:
        """Return what decides on a match with this slot, or None if any will do."""
        if self.test.operator is None:
            return None
        compare = self.compare_for(slot)
        if isinstance(compare, PathError):
            return None if self.misfit_holds else _never
        return compare

    def accepts(self, match: Place) -> bool:
        if match.slot is self.usual_slot and self.usual is not None:
            return bool(self.usual(match.value if match.stored is None else match.stored))
        compare = None if self.test.operator is None else self.comparison_at(match.slot)
        return compare is None or compare(match.value)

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


def _never(value: object) -> bool:
    return False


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

    test: PathCondition
    has_match: bool

    def add(self, place: Place) -> None:
        self.has_match = self.has_match or self.test.accepts(place)


class _FieldTest(Condition):
    """A test of `@field`. An option that is set to false does not count as present."""

    def __init__(self, binding: Binder, test: Test) -> None:
        from dynmsg._paths.query.declared import declaration_slot

        self.slot = declaration_slot(binding.root)
        self.inner = binding.inner(test.steps, self.slot, COMPARE if test.operator else PRESENT)
        self.test = PathCondition(self.inner, test) if test.operator else None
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
    return _WatchedTest(PathCondition(inner, test), path) if inner.descents else PathCondition(inner, test)


def _holder_test(binding: Binder, test: Test, slot: Slot) -> Condition:
    from dynmsg._paths.expressions.surroundings import AtHolder

    holder = AtHolder(binding, test.at, len(test.subject), slot, lambda own: _test(binding, test, own, own))

    def holds(place: Place) -> bool:
        found = holder.find(place)
        return found is not None and _outcome(found[1], found[0])

    return _AnyTest(holds)


def _computed(binding: Binder, test: ComputedTest, slot: Slot, collection: Slot) -> Condition:
    from dynmsg._paths.query import computed_tests

    if test.rights and isinstance(test.rights[0], Literal) and test.rights[0].form == "list":
        test = test._replace(rights=_choices(binding.path, test.rights[0]))
    if test.as_text is not None and _is_text(test.as_text.literals[0].value, binding, slot):
        return bind(binding, test.as_text, slot, collection)
    return _AnyTest(computed_tests.bind(binding, test, slot))


def _is_text(word: str, binding: Binder, slot: Slot) -> bool:
    """Say whether a word such as `.cache` is meant as text, since neither the element nor the root has such a field."""
    name = word[1:].partition(".")[0]
    for owner in (slot.message_type, binding.root):
        if owner is not None and (owner.find(name) or name in owner.by_json_key or owner.view):
            return False
    return True


def _key_test(path: Path, test: Test, collection: MapSlot) -> Condition:
    """Bind a comparison of a map's `@key`."""
    key = unescaped(test.literals[0].value)
    if test.operator in ("==", "!=") and key is not test.literals[0].value:  # It is not UTF-8, so compare its bytes.
        return KeyCondition(of_one_kind(test.operator, [key]))
    return KeyCondition(comparison(path, test, ScalarSlot(collection.field.key_field)))
