"""Checking a statement against a type, and applying it to each match through builders."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, product, repeat

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._errors import EditError, Error, ParseError, PathError, brief, located
from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._messages.interface import ScalarField, items_of, same_scalar
from dynmsg._paths.edit.array_values import in_place_of
from dynmsg._paths.edit.expectations import Binder, BoundExpectations, require_length, require_value, stale
from dynmsg._paths.edit.in_place import InPlace, few_matches
from dynmsg._paths.edit.merging import merge
from dynmsg._paths.inner_places import Packed
from dynmsg._paths.places import Member, Place, UnknownElement, UnknownNumber
from dynmsg._paths.query.binder import DELETE, EXTEND, UPDATE, WRITE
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
from dynmsg._paths.statements.reading import in_source
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.statements.unquoted import refuse_expressions
from dynmsg._paths.unknown.forms import fitted, refuse_one_for_several
from dynmsg._paths.unknown.readings import UnknownValue
from dynmsg._paths.values import PythonValue, RecordedValue, Value, YamlValue
from dynmsg._paths.walking.walks import Keys
from dynmsg._paths.workspace import Address, Workspace
from dynmsg._wire.wire import LENGTH, START_GROUP
from dynmsg.display import counted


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
        self._expected = BoundExpectations(statement.expectations, self.path, bind) if statement.expectations else None
        if statement.value is not None:
            self._refuse_expressions()
            self._check_value()
            self._refuse_comments()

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

    def _refuse_expressions(self) -> None:
        statement = self.statement
        if statement.value_at is not None and isinstance(statement.value, YamlValue):
            try:
                refuse_expressions(statement.value.node(), self.path, self.binding.root)
            except ParseError as error:
                raise self._placed(error) from None

    def _refuse_comments(self) -> None:
        """Raise if a ` #` may have cut a text short: that is, if the value would also fit with the comment in it."""
        for (scalar, node), slot in product(self.statement.readings, self.binding.declared_slots):
            try:
                self._converted(YamlValue(node), slot)
            except Error:
                continue
            reason = "' #' starts a comment after this text; put the text in quotes, with all that belongs to it"
            raise self._placed(tree.at_node(ParseError(reason), scalar))

    def _placed(self, error: ParseError) -> Error:
        """Say where in the statement or the patch an error in the value is."""
        if self.statement.value_at is not None:
            restated = in_source(error, self.path, at := self.statement.value_at)
            if any(map(_is_redacted, self.binding.declared_slots)) or REDACTED in error.reason:
                restated.source, restated.column = self.path.source[:at] + REDACTED, at + 1
            return restated
        error.path = self.path.text + (f": {error.path}" if error.path else "")
        return error

    def _value(self, slot: Slot) -> Stored:
        """Return the statement's value, converted for a slot."""
        if (converted := self._values.get(slot)) is None:
            assert self.statement.value is not None
            try:
                converted = self._values[slot] = self._converted(self.statement.value, slot)
            except ParseError as error:
                raise self._placed(error) from None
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
        if self.statement.may_multiply and _reads_as_product(value, slot):
            advice = "to append, write +=" if isinstance(slot, CollectionSlot) else "to replace the value, write ="
            raise self.path.error(self.path.steps[-1].at if self.path.steps else 0, f"*= does not multiply; {advice}")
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
        texts = list(map(str, node)) if isinstance(node, list) and isinstance(slot, ListSlot) else ["?"]
        if set(texts) != set(map(str, range(len(texts)))):
            raise tree.at_node(ParseError("a reorder takes a list's path, and each of its old indexes once"), node)
        return list(map(int, texts))

    @lazy
    def in_place(self) -> InPlace | None:
        """The quicker way to run the statement, if it is of a kind that has one."""
        statement = self.statement
        is_simple = statement.operation in ("set", "append", "delete") and not statement.is_recorded
        if not (is_simple and self.path.steps and self.binding.descents <= 1 and self._expected is None):
            return None
        if statement.operation == "set" and statement.value is not None and statement.value.is_array:
            return None  # What it gives depends on each old value.
        compute = None if statement.function is None else self._result_of_function
        return InPlace(self.binding, self._keys, statement.operation, self._value, compute)

    def places(self, workspace: Workspace) -> list[Place]:
        """Return the places that the statement would write: for an insert, the lists. No draft may be out."""
        return self.binding.run(workspace.root, self._aimed_keys(workspace))

    def _aimed_keys(self, workspace: Workspace) -> Keys | None:
        return self._keys if self._expected is None else self._expected.aim(workspace, self._keys)

    def run(self, workspace: Workspace) -> int:
        """Apply the statement, and return how many places it matched.

        After a concrete path, the drafts around its place stay out: the next statement is likely to go there too.
        """
        in_place = self.in_place
        if in_place is not None and workspace.is_small():
            if (count := in_place.run(workspace)) is not None:
                return count
            in_place = None
        keys = self._aimed_keys(workspace)
        if self.binding.is_concrete:
            places = self.binding.run(workspace.root, keys, workspace.drafts)
            if workspace.drafts and workspace.put_back(keeping=places[0].draft_address() if places else ()):
                places = self.binding.run(workspace.root, keys, workspace.drafts)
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
                raise stale(self.path.text, "this is not there")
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

    def _check_old(self, place: Place) -> None:
        """Raise unless a place holds what the patch recorded."""
        statement, slot, value = self.statement, place.slot, place.value
        length = len(self._value(slot)) if statement.operation == "reorder" else statement.length
        if length is not None and isinstance(slot, (ListSlot, UnknownsSlot)):
            require_length(place, length)
        if statement.operation == "add" and _is_set(place):
            raise stale(place.path(), "expected nothing here, found a value")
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
        if statement.key is not None and not slot.same(old, value):
            raise stale(place.path(), f"by {statement.key}, its elements are not those that were recorded")
        require_value(place, slot, old, value)

    def _set(self, workspace: Workspace, place: Place) -> None:
        if self.statement.function is None:
            stored, old, value = self._value(place.slot), place.value, self.statement.value
            if value is not None and value.is_array:
                stored = in_place_of(place, old, value, stored)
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
        if statement.operation == "set" and statement.value is not None and not statement.value.is_list():
            refuse_one_for_several(new, old, place.path)
        olds = chain(old, repeat(old[-1] if old else None))
        as_shown = statement.function is None
        return tuple(fitted(value, was, place.path, as_shown=as_shown) for value, was in zip(new, olds, strict=False))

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
        value = PythonValue(new)
        try:
            stored = value.stored(slot)
        except Error as error:
            error.path = place.path()
            raise
        return in_place_of(place, old, value, stored) if value.is_array else stored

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
            raise stale(self.path.text, reason) if is_in_patch else EditError(reason, path=place.path())
        index = self._index + size if self._index < 0 else self._index
        if isinstance(place, UnknownNumber):
            old = place.current(workspace)
            place.put(workspace, old[:index] + tuple(self._fitted(place, [value], old[-1:])) + old[index:])
        else:
            place.field.writable(place.owner(workspace)).insert(index, value)

    def _reorder(self, workspace: Workspace, place: Place) -> None:
        place.field.writable(place.owner(workspace)).rearrange(self._value(place.slot))


def _is_redacted(slot: Slot) -> bool:
    return slot.field is not None and slot.field.is_redacted


def _reads_as_product(value: Value, slot: Slot) -> bool:
    """Say whether `*=` has numbers on both sides. In one value, a zero gives zero whether it replaces or multiplies."""
    if isinstance(slot, ListSlot):
        return slot.field.kind in ("integer", "float", "double")
    if isinstance(slot, UnknownsSlot):
        return any(content != 0 and wire_type not in (LENGTH, START_GROUP) for wire_type, content in value.stored(slot))
    if not (slot.message_type and slot.message_type.well_known):
        return False
    view = slot.message_type.view
    if not (view and (view.wraps or slot.message_type.well_known == "Value")):
        return False
    number = view.plain(value.stored(slot))
    return type(number) in (int, float) and number != 0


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
