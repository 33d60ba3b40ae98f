"""What a patch's change expects of the lists that its path goes through, so that an index means the same element."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._errors import EditError, Error, PathError, brief, located
from dynmsg._messages.interface import Field, Items, ScalarField
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import DELETE
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.slots import ListSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.statements.statement import EXPECT, FIND, KINDS, Expectation
from dynmsg._paths.syntax_tree import Path
from dynmsg._paths.values import Value
from dynmsg._paths.walking.walks import Keys
from dynmsg._paths.workspace import Workspace

BindPath = Callable[[Path, str], tuple[Binding, Keys | None]]  # See `Program._bind`.


def stale(path: str, reason: str) -> EditError:
    return EditError(f"the patch does not fit this message: {reason}", path=path)


def require_value(place: Place, slot: Slot, expected: Stored, found: Stored, why: str = "") -> None:
    """Raise unless a place has what a patch recorded."""
    if found is not None and slot.same(expected, found):
        return

    def shown(stored: Stored) -> str:
        return REDACTED if place.is_secret() else brief(slot.public(stored), 80)

    raise stale(place.path(), f"expected {shown(expected)}, found {'nothing' if found is None else shown(found)}{why}")


def require_length(place: Place, length: int) -> None:
    if len(place.value) != length:
        raise stale(place.path(), f"expected {length} elements, found {len(place.value)}")


def key_field_of(place: Place, name: str) -> ScalarField:
    """Return the field that a patch names as the key of the elements of a list."""
    field = place.field.value_type.find(name) if place.field.holds_messages else None
    if not isinstance(field, ScalarField):
        raise PathError(f"its elements have no scalar field {brief(name)}", path=place.path())
    return field


class _Found(NamedTuple):
    """An element that was looked for by its key: its path as recorded, the step that has its index, and its index."""

    path: str
    step: int
    position: int


class BoundExpectations:
    """The expectations of one change, checked against a type."""

    def __init__(self, expectations: Sequence[Expectation], target: Path, bind: BindPath) -> None:
        in_order = sorted(expectations, key=lambda one: (KINDS.index(one.kind), len(one.path.steps)))
        self._checks = [_Check(expectation, target, bind) for expectation in in_order]

    def aim(self, workspace: Workspace, keys: Keys | None) -> Keys | None:
        """Return the keys with which the change's path names the elements that are meant, or raise."""
        found: list[_Found] = []
        for check in self._checks:
            on_the_way = {
                element.step: element.position for element in found if check.path.text.startswith(element.path)
            }
            places = check.binding.run(workspace.root, check.keys | on_the_way, workspace.drafts)
            if not places or not (places[0].parent is None or places[0].parent.is_there()):
                raise stale(check.path.text, "this is not there")
            if check.kind == FIND:
                found.append(_Found(check.element, len(check.path.steps) - 2, check.index_in(places[0], workspace)))
            else:
                check.require(places[0])
        if not found:
            return keys
        return (keys or {}) | {element.step: element.position for element in found}


class _Check:
    """One expectation. For `FIND`, its binding is that of the list."""

    def __init__(self, expectation: Expectation, target: Path, bind: BindPath) -> None:
        self.kind = expectation.kind
        self.path = expectation.path
        self._value = expectation.value
        path, steps = self.path, self.path.steps
        if self.kind == FIND:
            self.element = path.text[: steps[-1].at - 1] if steps else ""
            is_key = [step.kind for step in steps[-2:]] == ["key", "name"] and steps[-2].argument.form == "word"
            if not (is_key and target.text.startswith(self.element) and bind(target, DELETE)[0].is_concrete):
                raise path.error(0, "expected a field of an element that the change's concrete path goes through")
            self._check_slot(bind(path, DELETE)[0], ScalarSlot, "a scalar")
            path = path._replace(steps=steps[:-2])
        self.binding, keys = bind(path, DELETE)
        self.keys = keys or {}
        if self.kind == EXPECT:
            self._check_slot(self.binding, Slot, "one place")
        else:
            self._check_slot(self.binding, ListSlot, "a list")

    def _check_slot(self, binding: Binding, kind: type[Slot], what: str) -> None:
        if not (binding.is_concrete and all(isinstance(slot, kind) for slot in binding.slots)):
            raise PathError(f"under '{self.kind}', this must name {what}", path=self.path.text)

    def _stored(self, slot: Slot) -> Stored:
        assert isinstance(self._value, Value)
        try:
            return self._value.stored(slot)
        except Error as error:
            raise located(error, path=self.path.text) from None

    def require(self, place: Place) -> None:
        if isinstance(self._value, int):
            require_length(place, self._value)
        else:
            why = ", so this may be another element; a diff with keys follows elements that have moved"
            require_value(place, place.slot, self._stored(place.slot), place.value, why)

    def index_in(self, place: Place, workspace: Workspace) -> int:
        """Return the index of the element with the key: the recorded index if it is still there, or its only other."""
        name = self.path.steps[-1].argument
        items = place.value
        field = key_field_of(place, name)
        wanted = self._stored(ScalarSlot(field))

        def has_key(index: int) -> bool:
            return -len(items) <= index < len(items) and _key_of(field, items[index]) == repr(wanted)

        recorded = int(self.path.steps[-2].argument.value)
        if has_key(recorded):
            return recorded
        of_list = place.address(), field
        indexes = workspace.indexes_by_key.get(of_list, {}).get(repr(wanted), [])
        if len(indexes) != 1 or not has_key(indexes[0]):
            workspace.indexes_by_key[of_list] = _indexes_by_key(field, items)
            indexes = workspace.indexes_by_key[of_list].get(repr(wanted), [])
        if len(indexes) != 1:
            shown = REDACTED if field.is_redacted or place.is_secret() else brief(field.exported(wanted), 80)
            raise stale(place.path(), f"expected one element whose {name} is {shown}, found {len(indexes)}")
        return indexes[0]


def _key_of(field: Field, element: Stored) -> str:
    """Return a text that is equal for equal keys. NaN equals NaN here, and 0.0 is not -0.0."""
    return repr(field.stored(element))


def _indexes_by_key(field: Field, items: Items) -> dict[Hashable, list[int]]:
    indexes: dict[Hashable, list[int]] = {}
    for index, element in enumerate(items):
        indexes.setdefault(_key_of(field, element), []).append(index)
    return indexes
