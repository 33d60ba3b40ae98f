"""Comparing two messages field by field, and recording the differences as the statements of a patch."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from dynmsg._descriptors.locations import joined, key_step
from dynmsg._errors import ArgumentValueError, Error, brief, described
from dynmsg._formats.alignment import Pairs
from dynmsg._messages import interface as messages
from dynmsg._messages.content.printing import is_secret
from dynmsg._messages.direct import scratch
from dynmsg._messages.interface import Field, Items, Message, MessageType, ScalarField, may_differ, type_of, unknown_of
from dynmsg._paths.anys import content_of
from dynmsg._paths.diff import pairing, unknown_changes
from dynmsg._paths.diff.by_value import WholeChange
from dynmsg._paths.diff.identities import ComparedList, Identity, fingerprint
from dynmsg._paths.diff.in_step import FEW, InStep
from dynmsg._paths.diff.options import NOTHING, Ignored, compared_indexes, ignored_indexes, key_fields, stored_as
from dynmsg._paths.edit.patch import Patch, patch_of
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.places import CONTENT_RANK, key_rank, unknown_step
from dynmsg._paths.query.binder import DELETE
from dynmsg._paths.query.selection import bound
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot, ScalarSlot, Slot, Stored, slot_of
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.unknown.readings import by_number
from dynmsg._paths.values import RecordedValue, YamlValue
from dynmsg._wire.wire import MAX_DEPTH

_FLOATS = "float", "double"
_FEWEST_CHANGED = 20  # With keys, a list is worth serializing if more than one in so many elements has changed.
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
    old = messages.checked_message(old)
    message_type = type_of(old)
    new = messages.message_of_type(new, message_type)
    return Differ(message_type, keys, ignore, tolerance).patch(old, new)


class _Position(NamedTuple):
    """Where the comparison is: the path in the old message, and what is ignored below it in each message."""

    path: str
    old_ignored: Ignored
    new_ignored: Ignored
    depth: int
    label: str = ""
    identities: tuple[Identity, ...] = ()  # Of the elements on the way.
    secret_at: str | None = None  # The path of the redacted field that it is in.

    def below(self, step: str, old_rank: Hashable, new_rank: Hashable, levels: int = 0) -> _Position:
        return _Position(
            joined(self.path, step),
            self.old_ignored.get(old_rank, NOTHING),
            self.new_ignored.get(new_rank, NOTHING),
            self.depth + levels,
            self.label,
            self.identities,
            self.secret_at,
        )

    @property
    def is_ignored(self) -> bool:
        return None in self.old_ignored or None in self.new_ignored


class _InBytes(NamedTuple):
    """The elements of two lists from an index on, as bytes."""

    head: int
    old: pairing.Serialized
    new: pairing.Serialized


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
        self.keys = key_fields(message_type, {} if keys is None else keys)
        self.changes: list[Statement] = []
        self.ignored_fields: set[Field | None] = set()  # Those that are ignored in any place, wholly or in part.
        self.is_probing = False
        self._is_exact = not (self.ignored or tolerance)
        self._in_step = InStep(self._key_of, self._compared_list)

    def patch(self, old: Message, new: Message) -> Patch:
        if self._is_exact and (changes := self._changes_in_bytes(old, new)) is not None:
            return patch_of(changes, self.message_type.name)
        self.changes = []
        self.ignored_fields = set()
        at = _Position("", self._ignored_in(old), self._ignored_in(new), 0)
        self._value(at, MessageSlot(self.message_type), old, new)
        return patch_of(self.changes, self.message_type.name)

    def _changes_in_bytes(self, old: Message, new: Message) -> list[Statement] | None:
        most = pairing.LARGEST_AS_BYTES
        if scratch.weight(old, most) > most or scratch.weight(new, most) > most:
            return None
        if not may_differ(old, new):
            return []
        (before, files), (after, new_files) = messages.with_placeholders(old), messages.with_placeholders(new)
        if files or new_files:
            return None
        serialize = self.message_type.serialize
        return self._in_step.changes(self.message_type, serialize(before), serialize(after))

    def _compared_list(self, path: str, slot: ListSlot, read: Callable[[], tuple[Items, Items]]) -> ComparedList:
        return ComparedList(path, slot, read, self._key_of(slot), self.ignored_fields, self._is_exact)

    def _ignored_in(self, message: Message) -> Ignored:
        root: Ignored = {}
        places = [place for binding in self.ignored for place in binding.run(message)]
        for place in places:
            for address, field in stored_as(place):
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
        change = Statement(operation, at.path)
        if new is not None:
            change.value = RecordedValue(slot, new)
        if old is not None:
            change.old = RecordedValue(slot, old)
        change.length = length
        change.label = at.label
        change.identities = at.identities
        change.secret_at = at.secret_at
        self.changes.append(change)

    def _key_of(self, slot: ListSlot, default: str | None = None) -> Field | None:
        """Return the field by which the user wants a list's elements matched, or else the field named `default`."""
        message_type = slot.element.message_type
        name = self.keys.get(slot.field.full_name, default)
        return message_type.by_key.get(name) if message_type and name else None

    def _value(self, at: _Position, slot: Slot, old: Stored, new: Stored) -> None:
        """Compare what a place holds; None is "not set"."""
        if at.is_ignored:
            return
        if old is None or new is None:
            self._record("add" if old is None else "delete", at, slot, old, new)
        elif isinstance(slot, MessageSlot):
            if old is not new and (self._skips_engine(slot, old) or may_differ(old, new)):
                self._message(at, old, new)
        elif isinstance(slot, ListSlot):
            self._list(at, slot, old, new)
        elif isinstance(slot, MapSlot):
            for key in sorted({*old.keys(), *new.keys()}, key=key_rank):
                rank = key_rank(key)
                self._value(at.below(key_step(key), rank, rank), slot.element, old.get(key), new.get(key))
        elif not (slot.same(old, new) or pairing.is_close(old, new, self.tolerance)):
            self._record("set", at, slot, old, new)

    def _skips_engine(self, slot: MessageSlot, old: Message) -> bool:
        """Say whether to compare a message's fields without first asking the engine whether it has changed at all."""
        if slot.field is None:  # A large root is best compared in parts.
            return not scratch.is_small(old)
        return not (slot.field.is_map or self.is_probing)  # The engine has compared a field or a list's element.

    def _message(self, at: _Position, old: Message, new: Message) -> None:
        if at.depth > MAX_DEPTH:
            raise messages.too_deep(old)
        view = type_of(old).view
        is_whole = view and view.is_one_value and not (at.old_ignored or at.new_ignored)
        whole = WholeChange.of(at.path, old, new, self.tolerance) if is_whole else None
        if whole is None:
            self._fields(at, old, new)
        elif not (self.tolerance and whole.is_same):
            start = len(self.changes)
            self._fields(at, old, new)
            for change in self.changes[start:]:
                change.whole = whole

    def _fields(self, at: _Position, old: Message, new: Message) -> None:
        is_done = type_of(old).well_known == "Any" and self._content(at, old, new)
        if not is_done:
            fields = messages.fields_that_may_differ(old, new)
            # A oneof's old member must be deleted before its new one is set.
            for field in sorted(fields, key=lambda field: (not field.oneof or field.has(new), field.number)):
                before = None if field.has_presence and not field.has(old) else field.stored(old)
                after = None if field.has_presence and not field.has(new) else field.stored(new)
                if before is after:
                    continue
                rank = (field.number, False)
                inside = at.below(field.step, rank, rank, 1)
                if at.secret_at is None and (is_secret(field, old) or is_secret(field, new)):
                    inside = inside._replace(secret_at=inside.path)
                self._value(inside, slot_of(field), before, after)
        if unknown_of(old) is not unknown_of(new):
            self._unknown(at, old, new)

    def _unknown(self, at: _Position, old: Message, new: Message) -> None:
        ours = by_number(messages.records_of(unknown_of(old)))
        theirs = by_number(messages.records_of(unknown_of(new)))
        for number in sorted(ours | theirs):
            field = at.below(unknown_step(type_of(old), number), (number, True), (number, True))
            for change in unknown_changes.changes(ours.get(number), theirs.get(number)):
                places = [field]
                for step in change.steps:
                    places.append(places[-1].below(*step))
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
        old_at, new_at = compared_indexes(len(old), at.old_ignored), compared_indexes(len(new), at.new_ignored)
        if self.is_probing and len(old_at) != len(new_at):
            raise _Differs
        in_bytes = None
        if element.message_type is None:
            found = self._pair_scalars(at, slot, old, new, old_at, new_at)
        elif self.is_probing or self.tolerance or at.old_ignored or at.new_ignored:
            found = self._pair_alike_messages(at, slot, old, new, old_at, new_at)
        else:
            found, in_bytes = self._pair_messages(slot, old, new)
        if found is None:
            self._record("set", at, slot, old, new)
            return
        compared = self._compared_list(at.path, slot, lambda: (old, new))
        key = compared.key
        pairs: Iterable[tuple[int, int]] = found.pairs
        if in_bytes and not at.secret_at:
            pairs = self._not_in_step(at, compared, found.pairs, in_bytes, len(old))
        for i, j in pairs:
            before, after = old[old_at[i]], new[new_at[j]]
            if not element.message_type or may_differ(before, after):
                identities = (*at.identities, Identity(compared, old_at[i], new_at[j], len(old)))
                inside = at.below(key_step(old_at[i]), old_at[i], new_at[j])
                inside = inside._replace(label=self._label(slot, before) or at.label, identities=identities)
                self._value(inside, element, before, after)
        for count, i in enumerate(reversed(found.deleted)):
            identities = (*at.identities, Identity(compared, old_at[i], None, len(old) - count))
            gone_at = at.below(key_step(old_at[i]), -1, -1)._replace(identities=identities)
            self._record("delete", gone_at, element, old[old_at[i]], None)
        if key and any(one[1] > other[1] for one, other in pairwise(found.pairs)):
            self._record_order(at, key, old, old_at, found)
        if found.inserted:
            self._record_inserts(at, element, len(old), new, new_at, found)

    def _not_in_step(
        self, at: _Position, compared: ComparedList, pairs: Pairs, lists: _InBytes, length: int
    ) -> Iterator[tuple[int, int]]:
        """Record the changes in pairs of elements from their bytes. Yield the pairs for which that does not work."""
        head, (olds, _, old_has_files), (news, _, new_has_files) = lists
        in_step = self._in_step
        start = partial(in_step.start_list, self.changes, at.label, at.identities, old_has_files or new_has_files)
        start()
        for i, j in pairs:
            before, after = olds[i - head], news[j - head]
            if before is None or after is None or not in_step.element(compared, i, j, length, before, after):
                yield i, j
                start()

    def _record_order(
        self, at: _Position, key: Field, old: Items, old_at: Sequence[int], found: pairing.Pairing
    ) -> None:
        """Record the new order of the elements that the deletes have left. Ignored ones stay where they are."""
        gone = {old_at[i] for i in found.deleted}
        kept = [index for index in range(len(old)) if index not in gone]
        after_deletes = {index: position for position, index in enumerate(kept)}
        in_old_order = [old_at[i] for i, _ in found.pairs]
        in_new_order = [old_at[i] for i, _ in sorted(found.pairs, key=itemgetter(1))]
        replaced_by = dict(zip(in_old_order, in_new_order, strict=True))
        order = [after_deletes[replaced_by.get(index, index)] for index in kept]
        slot = slot_of(key)
        change = Statement("reorder", at.path, YamlValue(order))
        change.key = key.key
        change.old = YamlValue([slot.to_node(key.stored(old[index])) for index in kept])
        change.identities = at.identities
        change.secret_at = at.secret_at
        if key.is_redacted and not at.secret_at:
            change.secret_at = at.path
        self.changes.append(change)

    def _record_inserts(
        self, at: _Position, element: Slot, old_size: int, new: Items, new_at: Sequence[int], found: pairing.Pairing
    ) -> None:
        # Ignored old elements stay, and shift the indexes of inserts. For each, count the other survivors before it.
        staying = [i - count for count, i in enumerate(ignored_indexes(at.old_ignored))]
        staying = [count - bisect_left(found.deleted, count) for count in staying]
        index = -1
        for count, j in enumerate(found.inserted):
            first, last = j + bisect_left(staying, j - count), j + bisect_right(staying, j - count)
            index = max(index + 1, first, min(new_at[j], last))
            length = old_size - len(found.deleted) + count
            self._record("insert", at.below(key_step(index), -1, -1), element, None, new[new_at[j]], length)

    def _pair_scalars(
        self, at: _Position, slot: ListSlot, old: Items, new: Items, old_at: Sequence[int], new_at: Sequence[int]
    ) -> pairing.Pairing | None:
        """Do as `_pair_messages` does. Return None if so many have changed that the list is best set as a whole."""
        olds, news = _only(old, old_at), _only(new, new_at)
        if self.is_probing:
            most = 0
        elif olds is old and news is new:
            most = max(FEW, len(new) // 4)
        else:  # Setting the list would overwrite its ignored elements.
            most = len(old) + len(new)
        tolerance = self.tolerance if slot.field.kind in _FLOATS else None
        return pairing.of_scalars(olds, news, tolerance, most)

    def _pair_messages(self, slot: ListSlot, old: Items, new: Items) -> tuple[pairing.Pairing, _InBytes | None]:
        """Say which old element is which new one. Those that may differ are also returned as bytes."""
        key = self._key_of(slot)
        head, tail = messages.equal_ends(old, new) if key is None else (0, 0)
        old_middle, new_middle = range(head, len(old) - tail), range(head, len(new) - tail)
        if key is not None:
            found = pairing.by_key(list(map(key.stored, old)), list(map(key.stored, new)), None)
            if sum(may_differ(old[i], new[j]) for i, j in found.pairs) * _FEWEST_CHANGED <= len(old):
                return found, None
        elif len(old_middle) == len(new_middle) == 1 or not (old_middle and new_middle):
            # One element may well be most of a large message.
            return pairing.by_position(len(old_middle), len(new_middle)).shifted(head), None
        olds, news = pairing.elements_serialized(old, old_middle), pairing.elements_serialized(new, new_middle)
        if key is None:
            in_place = pairing.in_place(olds, news)
            found = in_place or pairing.by_content(
                old.slice(head, old_middle.stop), new.slice(head, new_middle.stop), (olds, news)
            )
            found = found.shifted(head)
        return found, _InBytes(head, olds, news)

    def _pair_alike_messages(
        self, at: _Position, slot: ListSlot, old: Items, new: Items, old_at: Sequence[int], new_at: Sequence[int]
    ) -> pairing.Pairing:
        """Do the same among the elements at some indexes, where the options let some values differ."""
        if self.is_probing:
            return pairing.by_position(len(old_at), len(old_at))
        element = slot.element
        key = self._key_of(slot)
        olds, news = [old[i] for i in old_at], [new[j] for j in new_at]
        likeness = pairing.Likeness(
            cache(lambda i, j: self._are_alike(at.below("", old_at[i], new_at[j]), element, olds[i], news[j])),
            cache(lambda i: self._sketch(element, olds[i], 0)),
            cache(lambda j: self._sketch(element, news[j], 0)),
            lambda message: self._features(message, 0),
        )
        if key is None:
            return pairing.by_content(olds, news, likeness)
        old_keys = _keys_of(key, olds, old_at, at.old_ignored)
        new_keys = _keys_of(key, news, new_at, at.new_ignored)
        if all(value is None for value in old_keys) or all(value is None for value in new_keys):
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
            return fingerprint(value)
        if isinstance(slot, ListSlot):
            first = range(min(len(value), _SKETCHED))
            return len(value), *(self._sketch(slot.element, value[index], depth) for index in first)
        if isinstance(slot, MapSlot):
            return tuple((key, self._sketch(slot.element, item, depth)) for key, item in value.items())
        return hash(tuple(self._features(value, depth)))

    def _features(self, message: Message, depth: int) -> list[Hashable]:
        """Return the sketches of a message's fields. Those of an Any's content stand in for its bytes."""
        message_type = type_of(message)
        is_any = message_type.well_known == "Any"
        if self.tolerance and message_type.view and message_type.view.is_one_value and not message_type.well_known:
            return []  # Alike values may be stored in different fields.
        parts: list[Hashable] = []
        if depth < _SKETCHED:
            for field, stored in message_type.present(message):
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
        if isinstance(key, ScalarField) and key.has(element):
            return f"{key.key}: {brief(key.get(element), 80)}"
        return ""


def _only(items: Items, indexes: Sequence[int]) -> Items:
    """Return the elements at some indexes, which is the list itself if those are all."""
    if len(indexes) == len(items):
        return items
    return messages.items_of([items[index] for index in indexes])


def _keys_of(key: Field, elements: list[Message], indexes: Sequence[int], ignored: Ignored) -> list[Hashable]:
    """Return the key of each element, or None where that is ignored."""
    rank = (key.number, False)
    keys: list[Hashable] = []
    for index, element in zip(indexes, elements, strict=True):
        is_ignored = None in ignored.get(index, NOTHING).get(rank, NOTHING)
        keys.append(None if is_ignored else key.stored(element))
    return keys
