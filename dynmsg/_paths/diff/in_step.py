"""Comparing two messages as bytes, which is many times quicker than through the engine.

The changes are those that `Differ` would record, in its order. Where the two differ in shape, or in a way that needs
judgment, it takes over.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from dynmsg._compiled import byte_primitives, object_primitives
from dynmsg._descriptors.locations import joined, key_step
from dynmsg._errors import brief
from dynmsg._formats.pairs import OutOfStep, PairWalker
from dynmsg._formats.walking import Walker
from dynmsg._messages.content.equality import same_scalar
from dynmsg._messages.content.parsing import parse_partial
from dynmsg._messages.storage.core import Field, MessageType
from dynmsg._paths.diff.identities import ComparedList, Identity
from dynmsg._paths.slots import ListSlot, Slot, Stored, slot_of
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.values import RecordedValue

FEW = 8  # A list of scalars with more changes than this, and than a quarter of its length, is recorded as a whole.
_DEEPEST = 40
_LONGEST_LIST = 1024  # Of scalars. `Differ` compares a longer one in chunks.

Identities = tuple[Identity, ...]


class InStep(PairWalker):
    """Makes the changes between messages that are compared exactly.

    Args:
        key_of: Returns the field by which a list's elements are matched, or else the one with the name that is given.
        new_list: Makes the `ComparedList` for a path, a slot, and a function that returns the old and the new list.
    """

    def __init__(self, key_of: Callable[..., Field | None], new_list: Callable[..., ComparedList]) -> None:
        PairWalker.__init__(self)
        self._label_fields: dict[Field, Field | None] = {}
        self._key_of, self._new_list = key_of, new_list
        self._slots: dict[Field, Slot] = {}
        self._is_plain: dict[MessageType, bool] = {}
        self._changes: list[Statement] = []
        self._label = ""
        self._identities: Identities = ()
        self._has_files = False

    def changes(self, model: MessageType, old: bytes, new: bytes) -> list[Statement] | None:
        """Return the changes between two whole messages, or None if `Differ` must compare them."""
        self._changes = []
        self._label, self._identities, self._has_files = "", (), False
        try:
            self._message(model, old, new, "", 0)
        except OutOfStep:
            return None
        return self._changes

    def start_list(self, changes: list[Statement], label: str, identities: Identities, has_files: bool) -> None:
        """Prepare for `element`, with the list that gets the changes and with what is known of the way there.

        With `has_files` the elements may name files beside their own, which a value made of their bytes would not find.
        """
        self._changes = changes
        self._label, self._identities, self._has_files = label, identities, has_files

    def element(self, compared: ComparedList, i: int, j: int, length: int, old: bytes, new: bytes) -> bool:
        """Add the changes from one message of a list to another. Or else add none, and return False."""
        count, label, identities = len(self._changes), self._label, self._identities
        try:
            self._element(compared, i, j, length, old, new, 0)
        except OutOfStep:
            del self._changes[count:]
            self._label, self._identities = label, identities
            return False
        return True

    def _element(self, compared: ComparedList, i: int, j: int, length: int, old: bytes, new: bytes, depth: int) -> None:
        if old == new:
            return
        slot, label, identities = compared.slot, self._label, self._identities
        field = slot.field
        identity = Identity(compared, i, j, length)
        object_primitives.untrack(identity)
        self._identities = (*identities, identity)
        if field.is_message:
            self._label = self._label_of(field, slot, old) or label
        self._value(field, slot.element, old, new, f"{compared.path}[{i}]", depth)
        self._label, self._identities = label, identities

    def _message(self, model: Any, old: bytes, new: bytes, path: str, depth: int) -> None:
        is_plain = self._is_plain.get(model)
        if is_plain is None:
            is_plain = self._is_plain[model] = _is_plain(model)
        if depth > _DEEPEST or not is_plain:
            raise OutOfStep
        differing = self.differing(model, old, new, ())
        if len(differing) > 1:
            differing.sort(key=_is_kept_or_no_member)  # A oneof's old member must go before its new one comes.
        for field, before, after in differing:
            self._field(field, before, after, path, depth)

    def _field(self, field: Field, old: bytes, new: bytes, path: str, depth: int) -> None:
        """Compare a field, given all its bytes on each side."""
        slot = self._slots.get(field)
        if slot is None:
            slot = self._slots[field] = slot_of(field)
        path = joined(path, field.step)
        if field.is_map:
            self._map(field, slot.element, old, new, path, depth)  # type: ignore[attr-defined]
        elif field.repeated:
            self._list(field, slot, old, new, path, depth)  # type: ignore[arg-type]
        elif (old and new) or field.has_presence:
            self._value(field, slot, self.only_value(field, old), self.only_value(field, new), path, depth)
        else:
            self._record("set", path, slot, self._or_default(field, old), self._or_default(field, new))

    def _or_default(self, field: Any, run: bytes) -> Stored:
        value = self.only_value(field, run)
        return field.default if value is None else self.scalar(field, value)

    def _stored(self, field: Field, value: bytes) -> Stored:
        if not field.is_message:
            return self.scalar(field, value)
        if self._has_files:
            raise OutOfStep
        return parse_partial(field.message_type, value)

    def _value(self, field: Field, slot: Slot, old: bytes | None, new: bytes | None, path: str, depth: int) -> None:
        """Compare two values whose bytes differ. None is "not set"."""
        if old is None:
            assert new is not None
            self._record("add", path, slot, None, self._stored(field, new))
        elif new is None:
            self._record("delete", path, slot, self._stored(field, old), None)
        elif field.is_message:
            self._message(field.inner(), old, new, path, depth + 1)
        else:
            before, after = self._stored(field, old), self._stored(field, new)
            if field.is_real and same_scalar(before, after):  # Two NaNs.
                raise OutOfStep
            self._record("set", path, slot, before, after)

    def _map(self, field: Field, element: Slot, old: bytes, new: bytes, path: str, depth: int) -> None:
        olds, news = self.by_key(field, old), self.by_key(field, new)
        keys = [key for key in olds if olds[key] != news.get(key)] + [key for key in news if key not in olds]
        keys.sort()
        for key in keys:
            self._value(field.value_field, element, olds.get(key), news.get(key), path + key_step(key), depth + 1)

    def _list(self, field: Field, slot: ListSlot, old: bytes, new: bytes, path: str, depth: int) -> None:
        """Compare two lists that are equal but for one stretch, in which elements have kept their indexes."""
        olds, news = self.values(field, old, _LONGEST_LIST), self.values(field, new, _LONGEST_LIST)
        head, old_end, new_end = 0, len(olds), len(news)
        while head < old_end and head < new_end and olds[head] == news[head]:
            head += 1
        while head < old_end and head < new_end and olds[old_end - 1] == news[new_end - 1]:
            old_end -= 1
            new_end -= 1
        if not self._stay_in_place(field, slot, olds[head:old_end], news[head:new_end]):
            raise OutOfStep
        if not field.is_message and max(old_end, new_end) - head > max(FEW, len(news) // 4):
            before, after = _lists(field, old, new)
            self._record("set", path, slot, before, after)
            return

        compared: Any = self._new_list(path, slot, partial(_lists, field, old, new)) if head < old_end else None
        identities, element = self._identities, slot.element
        paired = min(old_end, new_end)
        for index in range(head, paired):
            self._element(compared, index, index, len(olds), olds[index], news[index], depth)
        for index in range(old_end - 1, paired - 1, -1):
            self._identities = (*identities, Identity(compared, index, None, len(olds) - (old_end - 1 - index)))
            self._value(field, element, olds[index], None, f"{path}[{index}]", depth)
        self._identities = identities
        for index in range(paired, new_end):
            self._record("insert", f"{path}[{index}]", element, None, self._stored(field, news[index]))
            self._changes[-1].length = len(olds) + index - paired

    def _stay_in_place(self, field: Field, slot: ListSlot, olds: list[bytes], news: list[bytes]) -> bool:
        """Say whether two stretches are surely to be paired index by index."""
        if not field.is_message:
            has_nan = field.is_real and any(map(_may_be_nan, olds))
            return len(olds) + len(news) <= 2 * _LONGEST_LIST and not has_nan and set(olds).isdisjoint(news)
        key = self._key_of(slot)
        if key is not None:
            return self._keys(key, olds) == self._keys(key, news)
        return not (olds and news) or have_stayed(olds, news)

    def _keys(self, key: Field, elements: list[bytes]) -> list[bytes | None]:
        return [self.only_value(key, element) for element in elements]

    def _label_of(self, field: Field, slot: ListSlot, element: bytes) -> str:
        """Return a message's key, or its `name` if it has one."""
        if field not in self._label_fields:
            self._label_fields[field] = self._key_of(slot, "name")
        key = self._label_fields[field]
        value = None if key is None or key.repeated or key.is_message else self.only_value(key, element)
        if key is None or value is None:
            return ""
        shown = key.exported(self.scalar(key, value))
        return f"{key.key}: {shown!r}" if type(shown) is str and len(shown) <= 80 else f"{key.key}: {brief(shown, 80)}"

    def _record(self, operation: str, path: str, slot: Slot, old: Stored, new: Stored) -> None:
        change = Statement(operation, path)
        object_primitives.untrack(change)
        if new is not None:
            change.value = RecordedValue(slot, new)
            object_primitives.untrack(change.value)
        if old is not None:
            change.old = RecordedValue(slot, old)
            object_primitives.untrack(change.old)
        change.label = self._label
        change.identities = self._identities
        self._changes.append(change)


def _is_plain(model: MessageType) -> bool:
    """Say whether a type is compared field by field, and hides none of them."""
    is_one_value = model.is_any or (model.view is not None and model.view.is_one_value)
    return not (is_one_value or model.is_message_set or any(field.is_redacted for field in model.fields))


def _is_kept_or_no_member(runs: tuple[Field, bytes, bytes]) -> bool:
    field, _, new = runs
    return field.oneof is None or len(new) > 0


def _may_be_nan(number: bytes) -> bool:
    return number[-1] & 0x7F == 0x7F


def _lists(field: Field, old: bytes, new: bytes) -> tuple[Stored, Stored]:
    return field.stored(parse_partial(field.owner, old)), field.stored(parse_partial(field.owner, new))


def features_in(message: bytes) -> list[Hashable]:
    """Return a hash of each value in a message, by which it can be recognized after a change."""
    walker = Walker()
    features: list[Hashable] = []
    position = 0
    while position < len(message):
        walker.next_field(message, position)
        features.append(hash(byte_primitives.part(message, position, walker.end)))
        position = walker.end
    return features


def have_stayed(olds: list[bytes], news: list[bytes]) -> bool:
    """Say whether messages have kept their indexes: none, and no value that only one has, turns up at another."""
    if len(olds) != len(news):
        return False
    if len(olds) == 1:
        return True
    changed = [index for index in range(len(olds)) if olds[index] != news[index]]
    if not {olds[index] for index in changed}.isdisjoint([news[index] for index in changed]):
        return False
    gone: dict[bytes, int] = {}  # By each value that an element has lost, its index; or -1 if several have.
    come: dict[bytes, int] = {}
    walker = Walker()
    for index in changed:
        object_primitives.check_interrupt()
        _note_missing(walker, gone, olds[index], news[index], index)
        _note_missing(walker, come, news[index], olds[index], index)
    for feature, owner in gone.items():  # noqa: SIM110  # Compiled, this function can have no generator.
        if owner >= 0 and come.get(feature, -1) not in (-1, owner):
            return False
    return True


def _note_missing(walker: Walker, owners: dict[bytes, int], message: bytes, other: bytes, index: int) -> None:
    """Note the values of a message but for those that another has too, as far from its start or from its end."""
    position, size, growth = 0, len(message), len(other) - len(message)
    while position < size:
        walker.next_field(message, position)
        start, position = position, walker.end
        if position <= len(other) and byte_primitives.same_ranges(message, start, position, other, start, position):
            continue
        if start + growth >= 0 and byte_primitives.same_ranges(
            message, start, position, other, start + growth, position + growth
        ):
            continue
        value = byte_primitives.part(message, start, position)
        if owners.setdefault(value, index) != index:
            owners[value] = -1
