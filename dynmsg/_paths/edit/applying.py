"""Checking a statement against a type, and applying it to each match through builders."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, product, repeat

from dynmsg._errors import EditError, Error, ParseError, PathError, brief, located, warn
from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._messages.interface import ScalarField, items_of, same_scalar
from dynmsg._paths.edit.in_place import InPlace, few_matches
from dynmsg._paths.edit.merging import merge
from dynmsg._paths.edit.statements import Statement, in_source
from dynmsg._paths.inner_places import Packed
from dynmsg._paths.places import Member, Place, UnknownElement, UnknownNumber
from dynmsg._paths.query.binder import DELETE, EXTEND, UPDATE, WRITE
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.walks import Keys
from dynmsg._paths.slots import (
    CollectionSlot,
    ListSlot,
    MessageSlot,
    RepeatedSlot,
    ScalarSlot,
    Slot,
    Stored,
    UnknownsSlot,
)
from dynmsg._paths.syntax import Path
from dynmsg._paths.unknown.forms import fitted
from dynmsg._paths.unknown.readings import UnknownValue
from dynmsg._paths.values import PythonValue, RecordedValue, Value, YamlValue
from dynmsg._paths.workspace import Address, Workspace
from dynmsg.display import counted

Binder = Callable[[Path, str], tuple[Binding, Keys | None]]  # See `Program._bind`.


class BoundStatement:
    """A statement that was checked against a type, with its value converted for each slot that it goes into."""

    def __init__(self, statement: Statement, bind: Binder) -> None:
        self.statement = statement
        self.path, operation = statement.path, statement.operation
        self._values: dict[Slot, Stored] = {}
        if operation == "insert":
            self.binding, self._keys = bind(self.path._replace(steps=self.path.steps[:-1]), EXTEND)
            self._index = self._index_of_insert()
        elif operation == "delete":
            self.binding, self._keys = bind(self.path, DELETE)
        elif statement.function is not None or operation == "reorder":
            self.binding, self._keys = bind(self.path, UPDATE)
        else:
            self.binding, self._keys = bind(self.path, EXTEND if operation == "append" else WRITE)
        if statement.value is not None:
            self._check_value()
            self._warn_of_comment()

    def _index_of_insert(self) -> int:
        last = self.path.steps[-1] if self.path.steps else None
        index = str(last.argument.value) if last and last.kind == "key" and last.argument.form != "string" else ""
        is_index = re.fullmatch("-?[0-9]{1,20}", index)
        if not (is_index and any(isinstance(slot, (ListSlot, UnknownsSlot)) for slot in self.binding.slots)):
            raise self.path.error(last.at if last else 0, "an insert's path ends in a list and an index, as in node[3]")
        return int(index)

    def _check_value(self) -> None:
        """Raise unless the value fits at least one of the path's slots. One that it does not fit raises if matched."""
        errors = []
        for slot in self.binding.declared_slots:
            try:
                self._value(slot)
                return
            except Error as error:
                errors.append(error)
        raise errors[0]

    def _warn_of_comment(self) -> None:
        """Warn if a ` #` may have cut a text short: that is, if the value would also fit with the comment in it."""
        for (text, node), slot in product(self.statement.readings, self.binding.slots):
            try:
                self._converted(YamlValue(node), slot)
            except Error:
                continue
            warn(self.path.text, f"'#' starts a comment in {brief(text, 80)}; to keep all of it, put it in quotes")
            return

    def _value(self, slot: Slot) -> Stored:
        """Return the statement's value, converted for a slot."""
        if (converted := self._values.get(slot)) is None:
            assert self.statement.value is not None
            try:
                converted = self._values[slot] = self._converted(self.statement.value, slot)
            except ParseError as error:
                at = self.statement.value_at
                if at is not None:
                    raise in_source(error, self.path, at) from None
                error.path = self.path.text + (f": {error.path}" if error.path else "")
                raise
        return converted

    def _converted(self, value: Value, slot: Slot) -> Stored:
        """Convert a value as the operation needs it. Raise if the operation does not apply to the slot."""
        operation = self.statement.operation
        if operation == "reorder":
            return self._order(value, slot)
        if operation == "insert":
            if not isinstance(slot, (ListSlot, UnknownsSlot)):
                raise self.path.error(self.path.steps[-1].at, f"an insert goes into a list, and this is {slot}")
            return value.stored(slot.element)
        if isinstance(slot, ListSlot) and operation not in ("set", "add"):
            return value.stored(slot) if value.is_list() else items_of([value.stored(slot.element)])
        is_text = isinstance(slot, ScalarSlot) and slot.field.value_field.kind in ("string", "bytes")
        if operation in ("set", "add") or isinstance(slot, CollectionSlot) or (operation == "append" and is_text):
            return value.stored(slot)
        if operation == "merge" and isinstance(slot, MessageSlot):
            return value.to_merge(slot)
        takes = "+= appends to a list, a map or text" if operation == "append" else "*= merges into a message or a map"
        raise self.path.error(self.path.steps[-1].at if self.path.steps else 0, f"{takes}, and this is {slot}")

    def _order(self, value: Value, slot: Slot) -> list[int]:
        node = value.node()
        texts = [str(each) for each in node] if isinstance(node, list) and isinstance(slot, ListSlot) else ["?"]
        if set(texts) != set(map(str, range(len(texts)))):
            raise tree.at_node(ParseError("a reorder takes a list's path, and each of its old indexes once"), node)
        return list(map(int, texts))

    @lazy
    def in_place(self) -> InPlace | None:
        """The quicker way to run the statement, if it is of a kind that has one."""
        statement = self.statement
        is_simple = statement.operation in ("set", "append", "delete") and not statement.is_recorded
        if not (is_simple and self.path.steps and self.binding.descents <= 1):
            return None
        compute = None if statement.function is None else self._result_of_function
        return InPlace(self.binding, self._keys, statement.operation, self._value, compute)

    def run(self, workspace: Workspace) -> int:
        """Apply the statement, and return how many places it matched.

        After a concrete path, the drafts around its place stay out: the next statement is likely to go there too.
        """
        in_place = self.in_place
        if in_place is not None and workspace.is_small():
            if (count := in_place.run(workspace)) is not None:
                return count
            in_place = None
        if self.binding.is_concrete:
            places = self.binding.run(workspace.root, self._keys, workspace.drafts)
            if workspace.drafts and workspace.put_back(keeping=places[0].draft_address() if places else ()):
                places = self.binding.run(workspace.root, self._keys, workspace.drafts)
            return self._apply(workspace, places)
        workspace.put_back()
        few = None if in_place is None else few_matches(self.binding, workspace)
        if in_place is not None and few is None and (count := in_place.run(workspace)) is not None:
            return count
        count = self._apply(workspace, self.binding.run(workspace.root) if few is None else few)
        workspace.put_back()
        return count

    def _apply(self, workspace: Workspace, places: list[Place]) -> int:
        statement = self.statement
        if statement.is_recorded:
            if statement.operation != "add":  # A zero or an empty list in a message that is missing is no old value.
                places = [place for place in places if place.parent is None or place.parent.is_there()]
            if not places and not statement.optional:
                raise self._stale(self.path.text, "this is not there")
            for place in places:
                self._check_old(place)
        if statement.operation == "delete":
            delete(workspace, places)
            return len(places)
        write = getattr(self, f"_{statement.operation}")
        for unknown_number, run in groupby(places, _unknown_number_of):
            if unknown_number is not None:
                self._set_unknown(workspace, unknown_number, run)
                continue
            for place in run:
                if workspace.drafts:
                    workspace.put_back(keeping=place.draft_address())
                write(workspace, place)
        return len(places)

    def _stale(self, path: str, reason: str) -> EditError:
        return EditError(f"the patch does not fit this message: {reason}", path=path)

    def _check_old(self, place: Place) -> None:
        """Raise unless a place holds what the patch recorded."""
        statement, slot, value = self.statement, place.slot, place.value
        length = len(self._value(slot)) if statement.operation == "reorder" else statement.length
        if length is not None and isinstance(slot, (ListSlot, UnknownsSlot)) and len(value) != length:
            raise self._stale(place.path(), f"expected {length} elements, found {len(value)}")
        if statement.operation == "add" and _is_set(place):
            raise self._stale(place.path(), "expected nothing here, found a value")
        if statement.key is not None and isinstance(slot, ListSlot):  # Only the keys of the elements were recorded.
            field = slot.element.message_type and slot.element.message_type.find(statement.key)
            if not isinstance(field, ScalarField):
                raise PathError(f"its elements have no scalar field {brief(statement.key)}", path=place.path())
            slot, value = ListSlot(slot.field, ScalarSlot(field)), list(map(field.stored, value))
        if statement.old is None:
            return
        try:
            old = statement.old.stored(slot)
        except Error as error:
            raise located(error, path=self.path.text) from None
        if value is not None and slot.same(old, value):
            return
        if statement.key is not None:
            raise self._stale(place.path(), f"by {statement.key}, its elements are not those that were recorded")
        found = "nothing" if value is None else brief(slot.public(value), 80)
        raise self._stale(place.path(), f"expected {brief(slot.public(old), 80)}, found {found}")

    def _set(self, workspace: Workspace, place: Place) -> None:
        if self.statement.function is None:
            stored, old = self._value(place.slot), place.value
        else:
            stored = self._new_value(place, old := place.current(workspace))
        if isinstance(place, UnknownNumber):
            stored = self._fitted(place, stored, old)
        # Writing a scalar that is already there would only copy its parents, which the old message could share.
        is_same = type(place.slot) is ScalarSlot and place.value is not None and same_scalar(stored, old)
        if not (is_same and place.parent and place.parent.value is not None):
            place.put(workspace, stored)

    _add = _set

    def _set_unknown(self, workspace: Workspace, field: Place, places: Iterable[Place]) -> None:
        """Set values of one unknown field together, since each write copies all of them."""
        workspace.put_back(keeping=field.draft_address())
        values = list(field.current(workspace))
        for place in places:
            (values[place.key],) = self._fitted(place, [self._new_value(place, values[place.key])], [place.value])
        field.put(workspace, values)

    def _fitted(self, place: Place, new: Sequence[UnknownValue], old: Sequence[UnknownValue]) -> Stored:
        """Give unknown values the wire types of those that they replace or join. A diff has recorded exact ones."""
        statement = self.statement
        if statement.is_recorded:
            return new
        if (
            len(old) > 1 == len(new)
            and statement.operation == "set"
            and statement.value
            and not statement.value.is_list()
        ):
            warn(place.path(), f"one value replaces all {len(old)}; to set each, write [*], or to set one, its index")
        olds = chain(old, repeat(old[-1] if old else None))
        as_shown = statement.function is None
        return tuple(fitted(each, other, place.path, as_shown=as_shown) for each, other in zip(new, olds, strict=False))

    def _new_value(self, place: Place, old: Stored) -> Stored:
        if self.statement.function is None:
            return self._value(place.slot)
        known = self.in_place.results if self.in_place else None
        return known.popleft() if known else self._result_of_function(place, old)

    def _result_of_function(self, place: Place, old: Stored) -> Stored:
        slot, function = place.slot, self.statement.function
        assert function is not None
        if old is None and slot.field and isinstance(field := slot.field.value_field, ScalarField):
            old = field.default
        new = function(shown := slot.public(old))
        if new is shown and slot.message_type is None:
            return old  # The function did not see all of it: a wire type, or a string's bytes that are not UTF-8.
        try:
            return PythonValue(new).stored(slot)
        except Error as error:
            error.path = place.path()
            raise

    def _append(self, workspace: Workspace, place: Place) -> None:
        slot, value = place.slot, self._value(place.slot)
        if isinstance(slot, RepeatedSlot):
            slot.field.merge(place.owner(workspace), value)
        elif isinstance(place, UnknownNumber):
            old = place.current(workspace)
            place.put(workspace, old + self._fitted(place, value, old[-1:]))
        elif place.value is None:
            place.put(workspace, value)
        elif type(place.value) is type(value):  # Both are str, or both bytes.
            place.put(workspace, place.current(workspace) + value)
        else:
            raise EditError("cannot append, since one of the two strings is not UTF-8", path=place.path())

    def _merge(self, workspace: Workspace, place: Place) -> None:
        if isinstance(place.slot, MessageSlot):
            merge(workspace, place, *self._value(place.slot))
        else:
            self._append(workspace, place)

    def _insert(self, workspace: Workspace, place: Place) -> None:
        value, size = self._value(place.slot), len(place.value)
        if not -size <= self._index <= size:
            reason = f"the list has only {counted(size, 'element')}"
            is_in_patch = self.statement.value_at is None and isinstance(
                self.statement.value, (YamlValue, RecordedValue)
            )
            raise self._stale(self.path.text, reason) if is_in_patch else EditError(reason, path=place.path())
        index = self._index + size if self._index < 0 else self._index
        if isinstance(place, UnknownNumber):
            old = place.current(workspace)
            place.put(workspace, old[:index] + tuple(self._fitted(place, [value], old[-1:])) + old[index:])
        else:
            place.field.writable(place.owner(workspace)).insert(index, value)

    def _reorder(self, workspace: Workspace, place: Place) -> None:
        place.field.writable(place.owner(workspace)).rearrange(self._value(place.slot))


def _unknown_number_of(place: Place) -> Place | None:
    return place.parent if type(place) is UnknownElement else None


def _is_set(place: Place) -> bool:
    if isinstance(place, Member):
        return place.parent.value is not None and place.key.has(place.parent.value)
    return bool(place.value) if isinstance(place, UnknownNumber) else place.value is not None


def delete(workspace: Workspace, places: list[Place]) -> None:
    """Attach all builders first, while the indexes still hold. Then remove the siblings of each list together."""
    siblings: dict[object, tuple[Place, list[object]]] = {}
    for match in places:
        place = match.parent if isinstance(match, Packed) else match
        family = id(place.owner(workspace)), type(place), place.parent and place.parent.key
        siblings.setdefault((family, _unknown_address(place)), (place, []))[1].append(place.key)
    for place, keys in sorted(siblings.values(), key=lambda family: -len(_unknown_address(family[0]))):
        place.remove(workspace, keys)


def _unknown_address(place: Place) -> Address:
    """Unknown values have no builders to hold on to. So their address tells siblings, and the inner ones go first."""
    return place.parent.address() if isinstance(place, (UnknownNumber, UnknownElement)) else ()
