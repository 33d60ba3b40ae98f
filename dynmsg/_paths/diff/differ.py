"""Comparing two messages field by field, and recording the differences as the statements of a patch."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import NamedTuple

from dynmsg._descriptors.engine import all_fields, is_map, is_repeated
from dynmsg._descriptors.locations import joined, key_step
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, brief, described, nearest
from dynmsg._messages import interface as messages
from dynmsg._messages.content.printing import is_secret
from dynmsg._messages.direct import scratch
from dynmsg._messages.interface import Field, Items, Message, MessageType, ScalarField, may_differ, type_of, unknown_of
from dynmsg._paths.anys import content_of
from dynmsg._paths.diff import pairing, unknown_changes
from dynmsg._paths.diff.by_value import WholeChange
from dynmsg._paths.diff.identities import ComparedList, Identity
from dynmsg._paths.edit.patch import Patch, patch_of
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.inner_places import Packed, Viewed
from dynmsg._paths.places import CONTENT_RANK, Content, Place, key_rank, unknown_step
from dynmsg._paths.query.binder import DELETE
from dynmsg._paths.query.selection import bound
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot, ScalarSlot, Slot, Stored, slot_of
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.unknown.readings import by_number
from dynmsg._paths.values import RecordedValue, YamlValue
from dynmsg._paths.walking.descent import types_within
from dynmsg._paths.workspace import Address
from dynmsg._wire.wire import MAX_DEPTH

# The ignored places below a place, as a tree by rank. A place that is ignored as a whole has the key None.
_Ignored = dict[Hashable, "_Ignored"]

_NOTHING: _Ignored = {}
_FLOATS = "float", "double"
_FEW = 8  # A list of scalars with more changes than this, and than a quarter of its length, is recorded as a whole.
_SKETCHED = 12  # How many levels of a message, and how many elements of a list, a sketch covers (see `Likeness`).
_VALUE_RANK = 2, False  # The rank of an Any's field `value`.


def diff(
    old: Message,
    new: Message,
    *,
    keys: Mapping[str, str] | None = None,
    ignore: str | Iterable[str] = (),
    tolerance: float = 0.0,
) -> Patch:
    """Return the changes from one message to another, with concrete paths and the old values.

    Without `ignore` and `tolerance`, applying the result to `old` gives a message equal to `new`. So it also has the
    changes between two tensors that store the same values differently. With a tolerance, tensors go by their values.

    Args:
        keys: By a list field's name or full name, the field by which its elements are matched: `{"node": "name"}`.
            Other lists are aligned by their content.
        ignore: Paths whose matches, in either message, are not compared.
        tolerance: Floats count as equal if they differ by at most this, or by this share of the larger.
    """
    message_type = type_of(messages.checked_message(old))
    if type_of(messages.checked_message(new)) is not message_type:
        raise messages.wrong_message(message_type.name, message_type.name, new)
    return Differ(message_type, keys, ignore, tolerance).patch(old, new)


class _Position(NamedTuple):
    """Where the comparison is: the path in the old message, and what is ignored below it in each message."""

    path: str
    old_ignored: _Ignored
    new_ignored: _Ignored
    depth: int
    label: str = ""
    identities: tuple[Identity, ...] = ()  # Of the elements on the way.
    secret_at: str | None = None  # The path of the redacted field that it is in.

    def below(self, step: str, old_rank: Hashable, new_rank: Hashable, levels: int = 0) -> _Position:
        ignored = self.old_ignored.get(old_rank, _NOTHING), self.new_ignored.get(new_rank, _NOTHING)
        path, depth = joined(self.path, step), self.depth + levels
        return _Position(path, *ignored, depth, self.label, self.identities, self.secret_at)

    @property
    def is_ignored(self) -> bool:
        return None in self.old_ignored or None in self.new_ignored


class _Differs(Exception):
    """Ends a probe, which only asks whether there is any change."""


class Differ:
    """Makes diffs of messages of one type. The options are checked once, so that many records can be compared."""

    def __init__(
        self, message_type: MessageType, keys: Mapping[str, str] | None, ignore: str | Iterable[str], tolerance: float
    ) -> None:
        if isinstance(tolerance, bool) or not isinstance(tolerance, (int, float)) or not 0 <= tolerance < 1e300:
            raise ArgumentValueError(f"tolerance must be a number from 0 up, got {described(tolerance)}")
        paths = [ignore] if isinstance(ignore, str) or not isinstance(ignore, Iterable) else ignore
        self.message_type = message_type
        self.tolerance = tolerance
        self.ignored = [bound(parse_path(path), message_type, DELETE) for path in paths]
        self.keys = _key_fields(message_type, {} if keys is None else keys)
        self.changes: list[Statement] = []
        self.ignored_fields: set[Field | None] = set()  # Those that are ignored in any place, wholly or in part.
        self.is_probing = False

    def patch(self, old: Message, new: Message) -> Patch:
        self.changes, self.ignored_fields = [], set()
        at = _Position("", self._ignored_in(old), self._ignored_in(new), 0)
        self._value(at, MessageSlot(self.message_type), old, new)
        return patch_of(self.changes, self.message_type.name)

    def _ignored_in(self, message: Message) -> _Ignored:
        root: _Ignored = {}
        for place in (place for binding in self.ignored for place in binding.run(message)):
            for address, field in _stored_as(place):
                below = root
                for rank in address:
                    below = below.setdefault(rank, {})
                below[None] = {}
                self.ignored_fields.add(field)
        return root

    def _record(
        self, operation: str, at: _Position, slot: Slot, old: Stored, new: Stored, length: int | None = None
    ) -> None:
        if self.is_probing:
            raise _Differs
        change = Statement(operation, at.path, None if new is None else RecordedValue(slot, new))
        change.old, change.length, change.label = None if old is None else RecordedValue(slot, old), length, at.label
        change.identities, change.secret_at = at.identities, at.secret_at
        self.changes.append(change)

    def _record_order(self, at: _Position, key: Field, elements: list[Message], order: list[int]) -> None:
        change, slot = Statement("reorder", at.path, YamlValue(order)), slot_of(key)
        change.key, change.old = key.key, YamlValue([slot.to_node(key.stored(element)) for element in elements])
        change.identities = at.identities
        change.secret_at = at.secret_at or (at.path if key.is_redacted else None)
        self.changes.append(change)

    def _key_of(self, slot: ListSlot, default: str | None = None) -> Field | None:
        """Return the field by which the user wants a list's elements matched, or else the field named `default`."""
        message_type, name = slot.element.message_type, self.keys.get(slot.field.full_name, default)
        return message_type.by_key.get(name) if message_type and name else None

    def _value(self, at: _Position, slot: Slot, old: Stored, new: Stored) -> None:
        """Compare what a place holds; None is "not set"."""
        if at.is_ignored:
            return
        if old is None or new is None:
            self._record("add" if old is None else "delete", at, slot, old, new)
        elif isinstance(slot, MessageSlot):
            # The engine has compared a field or a list's element already, and a large root is best compared in parts.
            is_compared = not (slot.field.is_map or self.is_probing) if slot.field else not scratch.is_small(old)
            if old is not new and (is_compared or may_differ(old, new)):
                self._message(at, old, new)
        elif isinstance(slot, ListSlot):
            self._list(at, slot, old, new)
        elif isinstance(slot, MapSlot):
            for key in sorted({*old.keys(), *new.keys()}, key=key_rank):
                rank = key_rank(key)
                self._value(at.below(key_step(key), rank, rank), slot.element, old.get(key), new.get(key))
        elif not (slot.same(old, new) or pairing.is_close(old, new, self.tolerance)):
            self._record("set", at, slot, old, new)

    def _message(self, at: _Position, old: Message, new: Message) -> None:
        if at.depth > MAX_DEPTH:
            raise messages.too_deep(old)
        view, start = type_of(old).view, len(self.changes)
        is_whole = view and view.is_one_value and not (at.old_ignored or at.new_ignored)
        whole = WholeChange.of(at.path, old, new, self.tolerance) if is_whole else None
        if not (whole and self.tolerance and whole.is_same):
            self._fields(at, old, new)
        for change in self.changes[start:] if whole else ():
            change.whole = whole

    def _fields(self, at: _Position, old: Message, new: Message) -> None:
        if not (type_of(old).well_known == "Any" and self._content(at, old, new)):
            fields = messages.fields_that_may_differ(old, new)
            # A oneof's old member must be deleted before its new one is set.
            for field in sorted(fields, key=lambda each: (not each.oneof or each.has(new), each.number)):
                rank, always = (field.number, False), not field.has_presence
                pair = [field.stored(each) if always or field.has(each) else None for each in (old, new)]
                if pair[0] is not pair[1]:
                    inside = at.below(field.step, rank, rank, 1)
                    if at.secret_at is None and (is_secret(field, old) or is_secret(field, new)):
                        inside = inside._replace(secret_at=inside.path)
                    self._value(inside, slot_of(field), *pair)
        if unknown_of(old) is not unknown_of(new):
            self._unknown(at, old, new)

    def _unknown(self, at: _Position, old: Message, new: Message) -> None:
        ours, theirs = (by_number(messages.records_of(unknown_of(each))) for each in (old, new))
        for number in sorted(ours | theirs):
            field = at.below(unknown_step(type_of(old), number), (number, True), (number, True))
            for change in unknown_changes.changes(ours.get(number), theirs.get(number)):
                places = list(accumulate(change.steps, lambda place, step: place.below(*step), initial=field))
                if not any(place.is_ignored for place in places):
                    self._record(change.operation, places[-1], change.slot, change.old, change.new, change.length)

    def _content(self, at: _Position, old: Stored, new: Stored) -> bool:
        """Compare two Anys by their content, and say whether that worked.

        It does not if applying the changes to the old Any would give other bytes than the new one has.
        """
        if old.type_url != new.type_url or at.depth > MAX_DEPTH // 2:
            return False
        if at.below("", _VALUE_RANK, _VALUE_RANK).is_ignored:
            return False
        start = len(self.changes)
        try:
            if (content := content_of(old)) is None:
                return False
            inside = at.below(f".({type_of(content).name})", CONTENT_RANK, CONTENT_RANK, 1)
            self._value(inside, MessageSlot(type_of(content)), content, content_of(new))
            if self.ignored or self.tolerance:
                return True
            statements = [change.from_inside(at.path) for change in self.changes[start:]]
            if Program(statements, type_of(old)).run(old, allow_empty=False).value == new.value:
                return True
        except Error:
            pass
        del self.changes[start:]
        return False

    def _list(self, at: _Position, slot: ListSlot, old: Items, new: Items) -> None:
        """Record changes inside elements, then deletes from the back, then a new order, then inserts from the front."""
        element = slot.element
        old_at, new_at = _compared(len(old), at.old_ignored), _compared(len(new), at.new_ignored)
        if self.is_probing and len(old_at) != len(new_at):
            raise _Differs
        if element.message_type:
            pairs, deleted, inserted = self._pair_messages(at, slot, old, new, old_at, new_at)
        else:
            olds, news = (
                items if len(indexes) == len(items) else messages.items_of([items[index] for index in indexes])
                for items, indexes in ((old, old_at), (new, new_at))
            )
            is_whole = olds is old and news is new
            most = 0 if self.is_probing else max(_FEW, len(new) // 4) if is_whole else len(old) + len(new)
            is_float = slot.field.kind in _FLOATS
            found = pairing.of_scalars(olds, news, self.tolerance if is_float else None, most)
            if found is None:
                self._record("set", at, slot, old, new)
                return
            pairs, deleted, inserted = found
        is_exact = not (self.ignored or self.tolerance)
        compared = ComparedList(at.path, slot, old, self._key_of(slot), self.ignored_fields, is_exact)
        for i, j in pairs:
            before, after = old[old_at[i]], new[new_at[j]]
            if not element.message_type or may_differ(before, after):
                identities = *at.identities, Identity(compared, old_at[i], after, len(old))
                inside = at.below(key_step(old_at[i]), old_at[i], new_at[j])
                inside = inside._replace(label=self._label(slot, before) or at.label, identities=identities)
                self._value(inside, element, before, after)
        for count, i in enumerate(reversed(deleted)):
            identities = *at.identities, Identity(compared, old_at[i], None, len(old) - count)
            gone_at = at.below(key_step(old_at[i]), -1, -1)._replace(identities=identities)
            self._record("delete", gone_at, element, old[old_at[i]], None)
        if (key := self._key_of(slot)) and any(a[1] > b[1] for a, b in pairwise(pairs)):
            gone = {old_at[i] for i in deleted}
            kept = {i: index for index, i in enumerate(i for i in range(len(old)) if i not in gone)}
            moved = {
                old_at[i]: old_at[k] for (i, _), (k, _) in zip(pairs, sorted(pairs, key=itemgetter(1)), strict=True)
            }
            self._record_order(at, key, [old[i] for i in kept], [kept[moved.get(i, i)] for i in kept])
        # Ignored old elements stay, and shift the indexes of inserts. For each, count the other survivors before it.
        staying = [i - count for count, i in enumerate(_ignored_indexes(at.old_ignored))]
        staying = [count - bisect_left(deleted, count) for count in staying]
        index = -1
        for count, j in enumerate(inserted):
            first, last = j + bisect_left(staying, j - count), j + bisect_right(staying, j - count)
            index = max(index + 1, first, min(new_at[j], last))
            length = len(old) - len(deleted) + count
            self._record("insert", at.below(key_step(index), -1, -1), element, None, new[new_at[j]], length)

    def _pair_messages(
        self, at: _Position, slot: ListSlot, old: Items, new: Items, old_at: Sequence[int], new_at: Sequence[int]
    ) -> pairing.Pairing:
        """Say which old element is which new one, among those at the given indexes."""
        if self.is_probing:
            return pairing.Pairing([(i, i) for i in range(len(old_at))], [], [])
        element, key = slot.element, self._key_of(slot)
        if key is None and not (self.tolerance or at.old_ignored or at.new_ignored):
            head, tail = messages.equal_ends(old, new)
            middle = pairing.by_content(old.slice(head, len(old) - tail), new.slice(head, len(new) - tail), None)
            return middle.shifted(head)
        olds, news = [old[i] for i in old_at], [new[j] for j in new_at]
        likeness = None
        if self.tolerance or at.old_ignored or at.new_ignored:
            likeness = pairing.Likeness(
                cache(lambda i, j: self._are_alike(at.below("", old_at[i], new_at[j]), element, olds[i], news[j])),
                cache(lambda i: self._sketch(element, olds[i], 0)),
                cache(lambda j: self._sketch(element, news[j], 0)),
                lambda message: self._features(message, 0),
            )
        if key is None:
            return pairing.by_content(olds, news, likeness)
        old_keys, new_keys = (
            [
                None if None in ignored.get(index, _NOTHING).get((key.number, False), _NOTHING) else key.stored(each)
                for index, each in zip(indexes, messages, strict=True)
            ]
            for ignored, indexes, messages in ((at.old_ignored, old_at, olds), (at.new_ignored, new_at, news))
        )
        if all(each is None for each in old_keys) or all(each is None for each in new_keys):
            return pairing.by_content(olds, news, likeness)
        return pairing.by_key(old_keys, new_keys, likeness)

    def _are_alike(self, at: _Position, slot: Slot, old: Stored, new: Stored) -> bool:
        """Say whether comparing two values would record nothing."""
        self.is_probing = True
        try:
            self._value(at, slot, old, new)
        except _Differs:
            return False
        finally:
            self.is_probing = False
        return True

    def _sketch(self, slot: Slot, value: Stored, depth: int) -> Hashable:
        """Return a hash of only those parts that no option touches, so that values that are alike have the same."""
        if isinstance(slot, ScalarSlot):
            return pairing.fingerprint(value)
        if isinstance(slot, ListSlot):
            first = range(min(len(value), _SKETCHED))
            return len(value), *(self._sketch(slot.element, value[index], depth) for index in first)
        if isinstance(slot, MapSlot):
            return tuple((key, self._sketch(slot.element, each, depth)) for key, each in value.items())
        return hash(tuple(self._features(value, depth)))

    def _features(self, message: Message, depth: int) -> list[Hashable]:
        """Return the sketches of a message's fields. Those of an Any's content stand in for its bytes."""
        message_type = type_of(message)
        is_any = message_type.well_known == "Any"
        if self.tolerance and message_type.view and message_type.view.is_one_value and not message_type.well_known:
            return []  # Alike values may be stored in different fields.
        parts: list[Hashable] = []
        for field, stored in message_type.present(message) if depth < _SKETCHED else ():
            is_inexact = field in self.ignored_fields or (self.tolerance and field.value_field.kind in _FLOATS)
            if not (is_inexact or (is_any and field.key == "value")):
                parts.append((field.number, self._sketch(slot_of(field), stored, depth + 1)))
        if is_any and self.ignored_fields.isdisjoint(message_type.fields):
            with suppress(Error):
                if (content := content_of(message)) is not None:
                    parts += self._features(content, depth + 1)
        return parts

    def _label(self, slot: ListSlot, element: Stored) -> str:
        """Return an element's key, or its `name` if it has one."""
        key = self._key_of(slot, default="name")
        return f"{key.key}: {brief(key.get(element), 80)}" if isinstance(key, ScalarField) and key.has(element) else ""


def _stored_as(place: Place) -> list[tuple[Address, Field | None]]:
    """Return the address and the field of each real place that a match of `ignore` stands for."""
    if isinstance(place.parent, Viewed):
        holder = place.parent.parent
        owner = type_of(holder.value)
        fields = filter(None, map(owner.by_key.get, owner.view.members[place.parent.key].fields))
        return [((*holder.address(), (field.number, False)), field) for field in fields]
    if any(isinstance(each, (Packed, Viewed)) for each in place.lineage()):
        raise ArgumentValueError("bytes and a tensor's values can be ignored only as a whole", path=place.path())
    field = type_of(place.parent.value).by_key["value"] if isinstance(place, Content) else place.slot.field
    return [(place.address(), field)]


def _ignored_indexes(ignored: _Ignored) -> list[int]:
    return sorted(index for index, below in ignored.items() if isinstance(index, int) and None in below)


def _compared(size: int, ignored: _Ignored) -> Sequence[int]:
    """Return the indexes of a list's elements that are not ignored."""
    left_out = set(_ignored_indexes(ignored))
    return [index for index in range(size) if index not in left_out] if left_out else range(size)


def _key_fields(message_type: MessageType, keys: Mapping[str, str]) -> dict[str, str]:
    """Return, by the full name of each list that the option names, its key field's name."""
    if not isinstance(keys, Mapping) or not all(isinstance(each, str) for pair in keys.items() for each in pair):
        raise ArgumentTypeError(f"keys must map names of lists to names of fields, got {described(keys)}")
    *_, types = types_within(message_type) if keys else [[]]
    lists = [
        field
        for each in types
        for field in all_fields(each)
        if field.message_type and is_repeated(field) and not is_map(field)
    ]
    found: dict[str, str] = {}
    for name, key in keys.items():
        named = [field for field in lists if name in (field.name, field.full_name)]
        if not named:
            suggestion = nearest(name, {field.name for field in lists})
            raise ArgumentValueError(
                f"a {message_type.name} has no list of messages {brief(name)}", suggestion=suggestion
            )
        scalars = {
            field: [each.name for each in field.message_type.fields if not (each.message_type or is_repeated(each))]
            for field in named
        }
        fitting = {field.full_name: key for field in named if key in scalars[field]}
        if not fitting:
            reason = f"the elements of {name} have no scalar field {brief(key)}"
            raise ArgumentValueError(reason, suggestion=nearest(key, scalars[named[0]]))
        found |= fitting
    return found
