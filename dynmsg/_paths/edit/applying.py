"""Checking a statement against a type, and applying it to each match through builders."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, product
from typing import TYPE_CHECKING

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._errors import EditError, Error, ParseError, PathError, located
from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._messages.interface import ScalarField, items_of, same_scalar
from dynmsg._paths.edit.array_values import in_place_of
from dynmsg._paths.edit.expectations import (
    BindPath,
    BoundExpectations,
    key_field_of,
    require_length,
    require_value,
    stale,
)
from dynmsg._paths.edit.in_place import InPlace, few_matches
from dynmsg._paths.edit.merging import merge
from dynmsg._paths.inner_places import Packed
from dynmsg._paths.places import Member, Place, UnknownElement, UnknownNumber
from dynmsg._paths.query.binder import DELETE, EXTEND, UPDATE, WRITE
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.selection import bound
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
from dynmsg._paths.unknown.forms import fitted, refuse_one_for_several, with_replaced
from dynmsg._paths.unknown.readings import UnknownValue
from dynmsg._paths.values import PythonValue, RecordedValue, Value, YamlValue
from dynmsg._paths.walking.walks import Keys
from dynmsg._paths.workspace import Address, Workspace
from dynmsg._wire.wire import LENGTH, START_GROUP
from dynmsg.display import counted

if TYPE_CHECKING:
    from dynmsg._paths.edit.computing import Computation


class BoundStatement:
    """A statement that was checked against a type, with its value converted for each slot that it goes into."""

    def __init__(self, statement: Statement, bind: BindPath) -> None:
        self.statement = statement
        self.path = statement.path
        self._values: dict[Slot, Stored] = {}
        if statement.operation == "insert":
            self.binding, self._keys = bind(self.path._replace(steps=self.path.steps[:-1]), EXTEND)
            self.insert_index = self._index_of_insert()
        else:
            self.binding, self._keys = bind(self.path, _purpose_of(statement))
        self._expected = BoundExpectations(statement.expectations, self.path, bind) if statement.expectations else None
        self._computation: Computation | None = None
        if statement.value is not None:
            self._refuse_expressions()
        if statement.expression is not None or _is_sum(statement, self.binding):
            from dynmsg._paths.edit.computing import Computation

            self.binding, self._keys = bind(self.path, UPDATE)
            self._computation = Computation(
                statement, bound(self.path, self.binding.root, UPDATE, self.binding.schemas)
            )
        elif statement.value is not None:
            self._check_value()
            self._refuse_comments()

    def _error_at_end(self, reason: str) -> PathError:
        """Make an error that points at the path's last step."""
        return self.path.error(self.path.steps[-1].at if self.path.steps else 0, reason)

    def _index_of_insert(self) -> int:
        steps = self.path.steps
        if steps and steps[-1].kind == "key" and steps[-1].argument.form != "string":
            index = str(steps[-1].argument.value)
            is_in_list = any(isinstance(slot, (ListSlot, UnknownsSlot)) for slot in self.binding.slots)
            if is_in_list and re.fullmatch("-?[0-9]{1,20}", index):
                return int(index)
        raise self._error_at_end("an insert's path ends in a list and an index, as in node[3]")

    def _check_value(self) -> None:
        """Raise unless the value fits at least one of the path's slots. One that it does not fit raises if matched."""
        errors = []
        for slot in self.binding.declared_slots:
            try:
                self.value_for(slot)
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
        at = self.statement.value_at
        if at is not None:
            restated = in_source(error, self.path, at)
            if any(map(_is_redacted, self.binding.declared_slots)) or REDACTED in error.reason:
                restated.source = self.path.source[:at] + REDACTED
                restated.column = at + 1
            return restated
        error.path = f"{self.path.text}: {error.path}" if error.path else self.path.text
        return error

    def value_for(self, slot: Slot) -> Stored:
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
        if operation in ("set", "add"):
            return value.stored(slot)
        if operation == "reorder":
            return _order_of(value, slot)
        if operation == "insert":
            if not isinstance(slot, (ListSlot, UnknownsSlot)):
                raise self._error_at_end(f"an insert goes into a list, and this is {slot}")
            return value.stored(slot.element)
        if self.statement.may_multiply and _reads_as_product(value, slot):
            advice = "to append, write +=" if isinstance(slot, CollectionSlot) else "to replace the value, write ="
            advice += f"; to multiply, {self.path.text}{'[*]' * isinstance(slot, CollectionSlot)} |= @ * NUMBER"
            raise self._error_at_end(f"*= does not multiply; {advice}")
        if isinstance(slot, ListSlot) and not value.is_list():
            return items_of([value.stored(slot.element)])
        if isinstance(slot, CollectionSlot):
            return value.stored(slot)
        if operation == "append":
            if isinstance(slot, ScalarSlot) and slot.field.value_field.kind in ("string", "bytes"):
                return value.stored(slot)
            raise self._error_at_end(f"+= adds to a number, a list, a map or text, and this is {slot}")
        if isinstance(slot, MessageSlot):
            return value.to_merge(slot)
        advice = f"; to multiply, write: {self.path.text} |= @ * NUMBER" if _is_number(slot) else ""
        raise self._error_at_end(f"*= merges into a message or a map, and this is {slot}{advice}")

    @property
    def is_computed(self) -> bool:
        """Whether each new value comes from the old one, as in a sum too."""
        return self.statement.is_computed or self._computation is not None

    @lazy
    def in_place(self) -> InPlace | None:
        """The quicker way to run the statement, if it is of a kind that has one."""
        statement = self.statement
        if statement.operation not in ("set", "append", "delete"):
            return None
        if statement.is_recorded or self._expected is not None:
            return None
        if not self.path.steps or self.binding.descents > 1:
            return None
        if statement.operation == "set" and statement.value is not None and statement.value.is_array:
            return None  # What it gives depends on each old value.
        compute = None if statement.function is None else self._result_of_function
        assignment_for = self._computation.assignment_for if self._computation else None
        waits = statement.has_sign("^") and not (self._computation and self._computation.reads_only_others)
        return InPlace(self.binding, self._keys, statement.operation, self.value_for, compute, assignment_for, waits)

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
        if self.binding.is_concrete and not self._computation:
            return self._apply(workspace, self._concrete_places(workspace, keys))
        workspace.put_back()
        places = None
        if in_place is not None:
            places = few_matches(self.binding, workspace, keys)
            if places is None and (count := in_place.run(workspace)) is not None:
                return count
        if places is None:
            places = self.binding.run(workspace.root, keys)
        count = self._apply(workspace, places)
        workspace.put_back()
        return count

    def _concrete_places(self, workspace: Workspace, keys: Keys | None) -> list[Place]:
        """Find the place of a concrete path, and put back the drafts that it does not lie in."""
        places = self.binding.run(workspace.root, keys, workspace.drafts)
        if workspace.drafts:
            address = places[0].draft_address() if places else ()
            if workspace.put_back(keeping=address):  # That may have changed what is there.
                places = self.binding.run(workspace.root, keys, workspace.drafts)
        return places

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
        if self._computation:
            for place, stored in list(zip(places, map(self._computation.stored, places), strict=True)):
                if workspace.drafts:
                    workspace.put_back(keeping=place.draft_address())
                _put_if_changed(workspace, place, place.value, stored)
            return len(places)
        write = _WRITERS[statement.operation]
        for unknown_number, run in groupby(places, _unknown_number_of):
            if unknown_number is not None:
                self._set_unknown(workspace, unknown_number, run)
                continue
            for place in run:
                if workspace.drafts:
                    workspace.put_back(keeping=place.draft_address())
                write(self, workspace, place)
        return len(places)

    def _check_old(self, place: Place) -> None:
        """Raise unless a place holds what the patch recorded."""
        statement = self.statement
        slot, value = place.slot, place.value
        length = len(self.value_for(slot)) if statement.operation == "reorder" else statement.length
        if length is not None and isinstance(slot, (ListSlot, UnknownsSlot)):
            require_length(place, length)
        if statement.operation == "add" and _is_set(place):
            raise stale(place.path(), "expected nothing here, found a value")
        if statement.key is not None and isinstance(slot, ListSlot):  # Only the keys of the elements were recorded.
            field = key_field_of(place, statement.key)
            slot = ListSlot(slot.field, ScalarSlot(field))
            value = list(map(field.stored, value))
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
            old = place.value
            stored = self.value_for(place.slot)
            value = self.statement.value
            if value is not None and value.is_array:
                stored = in_place_of(place, old, value, stored)
        else:
            old = place.current(workspace)
            stored = self._new_value(place, old)
        if isinstance(place, UnknownNumber):
            stored = self._fitted(place, stored, old)
        _put_if_changed(workspace, place, old, stored)

    def _set_unknown(self, workspace: Workspace, field: Place, places: Iterable[Place]) -> None:
        """Set values of one unknown field together, since each write copies all of them."""
        workspace.put_back(keeping=field.draft_address())
        values = list(field.current(workspace))
        for place in places:
            new = self._new_value(place, values[place.key])
            values[place.key] = self._fitted(place, [new], [place.value])[0]
        field.put(workspace, values)

    def _fitted(self, place: Place, new: Sequence[UnknownValue], old: Sequence[UnknownValue]) -> Stored:
        """Give unknown values the wire types of those that they replace or join. A diff has recorded exact ones."""
        statement = self.statement
        if statement.is_recorded:
            return new
        if statement.operation == "set" and statement.value is not None and not statement.value.is_list():
            refuse_one_for_several(new, old, place.path)
        as_shown = statement.function is None
        return tuple(fitted(value, was, place.path, as_shown=as_shown) for value, was in with_replaced(new, old))

    def _new_value(self, place: Place, old: Stored) -> Stored:
        if self.statement.function is None:
            return self.value_for(place.slot)
        known = self.in_place.results if self.in_place else None
        return known.popleft() if known else self._result_of_function(place, old)

    def _result_of_function(self, place: Place, old: Stored) -> Stored:
        slot, function = place.slot, self.statement.function
        assert function is not None
        if old is None and slot.field and isinstance(field := slot.field.value_field, ScalarField):
            old = field.default
        shown = slot.public(old)
        new = function(shown)
        if new is shown and slot.message_type is None:
            return old  # The function did not see all of it: a wire type, or a string's bytes that are not UTF-8.
        try:
            if type(new) in (str, bytes, int, float, bool):  # Most results are these, which need no unwrapping.
                return slot.from_object(new)
            value = PythonValue(new)
            stored = value.stored(slot)
        except Error as error:
            error.path = place.path()
            raise
        return in_place_of(place, old, value, stored) if value.is_array else stored

    def _append(self, workspace: Workspace, place: Place) -> None:
        slot = place.slot
        value = self.value_for(slot)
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
            source, spelling = self.value_for(place.slot)
            merge(workspace, place, source, spelling, self.statement.list_keys or {})
        else:
            self._append(workspace, place)

    def _insert(self, workspace: Workspace, place: Place) -> None:
        statement = self.statement
        value = self.value_for(place.slot)
        size = len(place.value)
        index = self.insert_index
        if not -size <= index <= size:
            reason = f"the list has only {counted(size, 'element')}"
            is_in_patch = statement.value_at is None and isinstance(statement.value, (YamlValue, RecordedValue))
            raise stale(self.path.text, reason) if is_in_patch else EditError(reason, path=place.path())
        if index < 0:
            index += size
        if isinstance(place, UnknownNumber):
            old = place.current(workspace)
            place.put(workspace, old[:index] + tuple(self._fitted(place, [value], old[-1:])) + old[index:])
        else:
            place.field.writable(place.owner(workspace)).insert(index, value)

    def _reorder(self, workspace: Workspace, place: Place) -> None:
        place.field.writable(place.owner(workspace)).rearrange(self.value_for(place.slot))


# By operation, what writes one place. A delete is not here, since it takes all its places together.
_WRITERS = {
    "set": BoundStatement._set,
    "add": BoundStatement._set,
    "append": BoundStatement._append,
    "merge": BoundStatement._merge,
    "insert": BoundStatement._insert,
    "reorder": BoundStatement._reorder,
}


def _put_if_changed(workspace: Workspace, place: Place, old: Stored, new: Stored) -> None:
    """Writing a scalar that is already there would only copy its parents, which the old message could share."""
    is_same = type(place.slot) is ScalarSlot and place.value is not None and same_scalar(new, old)
    if not (is_same and place.parent and place.parent.value is not None):
        place.put(workspace, new)


def _is_number(slot: Slot) -> bool:
    """Say whether a slot has one number or one time."""
    if isinstance(slot, ScalarSlot):
        return slot.field.value_field.kind in ("integer", "float", "double")
    well_known = slot.message_type.well_known if slot.message_type else ""
    return re.fullmatch("Duration|Timestamp|(U?Int..|Float|Double)Value", well_known) is not None


def _is_sum(statement: Statement, binding: Binding) -> bool:
    """Say whether a statement is a `+=` that adds, and does not append."""
    if statement.operation != "append":
        return False
    slots = binding.declared_slots
    return any(map(_is_number, slots)) and not any(isinstance(slot, CollectionSlot) for slot in slots)


def _purpose_of(statement: Statement) -> str:
    if statement.operation == "delete":
        return DELETE
    if statement.is_computed or statement.operation == "reorder":
        return UPDATE
    return EXTEND if statement.operation == "append" else WRITE


def _order_of(value: Value, slot: Slot) -> list[int]:
    """Return the value of a reorder: a list's old indexes, in their new order."""
    node = value.node()
    if isinstance(node, list) and isinstance(slot, ListSlot):
        texts = list(map(str, node))
        if set(texts) == set(map(str, range(len(texts)))):
            return list(map(int, texts))
    raise tree.at_node(ParseError("a reorder takes a list's path, and each of its old indexes once"), node)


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
    families: dict[object, list[Place]] = {}
    for match in places:
        place = match.parent if isinstance(match, Packed) else match
        owner = place.owner(workspace)  # Raises for the message itself, which has no parent.
        family = (id(owner), type(place), place.parent.key, _unknown_address(place))
        families.setdefault(family, []).append(place)
    for siblings in sorted(families.values(), key=lambda siblings: -len(_unknown_address(siblings[0]))):
        siblings[0].remove(workspace, siblings)


def _unknown_address(place: Place) -> Address:
    """Unknown values have no builders to hold on to. So their address tells siblings, and the inner ones go first."""
    return place.parent.address() if isinstance(place, (UnknownNumber, UnknownElement)) else ()
