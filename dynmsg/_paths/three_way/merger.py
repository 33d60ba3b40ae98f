"""The three-way merge of messages, field by field."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from dynmsg._descriptors.locations import joined, key_step
from dynmsg._errors import ConflictError, Error, listed
from dynmsg._formats.layout.trails import CONTENT, Trail
from dynmsg._messages import interface as messages
from dynmsg._messages.interface import Builder, Entries, Field, Message, MessageType, to_bytes, type_of
from dynmsg._paths.anys import content_of
from dynmsg._paths.diff.identities import fingerprint
from dynmsg._paths.diff.options import key_fields
from dynmsg._paths.places import key_rank, unknown_step
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot, Slot, Stored, UnknownsSlot, slot_of
from dynmsg._paths.three_way import list_identities
from dynmsg._paths.three_way.list_identities import Version
from dynmsg._paths.unknown.drafts import UnknownDraft
from dynmsg._paths.unknown.readings import by_number
from dynmsg._wire.wire import MAX_DEPTH

_M = TypeVar("_M", bound=Message)
_Three = Sequence[Stored]  # What the base, ours and theirs have at one place. None is "not set".


def merge(base: _M, ours: _M, theirs: _M, *, keys: Mapping[str, str] | None = None) -> _M:
    """Return a message with the changes that each of two versions has made to a base.

    Maps go by key, and lists by their elements' content. A time, a wrapper or a tensor is one value.

    Args:
        keys: By a list field's name or full name, the field by which its elements are matched, as for `diff`.

    Raises:
        ConflictError: The two have changed something in different ways. Its `paths` say what.
    """
    ours = messages.checked_message(ours)
    message_type = type_of(ours)
    base, theirs = (messages.message_of_type(version, message_type) for version in (base, theirs))
    outcome = three_way(base, ours, theirs, key_fields(message_type, {} if keys is None else keys))
    if outcome.conflicts:
        reason = f"both versions have changed {listed(outcome.conflicts)}, in different ways"
        raise ConflictError(reason, paths=tuple(outcome.conflicts))
    assert isinstance(outcome.message, type(ours))
    return outcome.message


class MergeOutcome(NamedTuple):
    """The merged message, the paths of the conflicts, and the trail to it from the base, from ours and from theirs."""

    message: Message
    conflicts: list[str]
    trails: Sequence[Trail]


def three_way(
    base: Message, ours: Message, theirs: Message, keys: Mapping[str, str], *, takes_theirs: bool = False
) -> MergeOutcome:
    """Merge, with our value at each conflict, or theirs. `keys` are as `key_fields` returns them."""
    merger = _Merger(keys, takes_theirs)
    at = _Where("", 0, [Trail("unknown") for _ in range(3)])
    merged = merger.value(at, MessageSlot(type_of(ours)), (base, ours, theirs))
    return MergeOutcome(merged, list(dict.fromkeys(merger.conflicts)), at.trails)


class _Where(NamedTuple):
    path: str
    depth: int
    trails: Sequence[Trail]

    def below(self, text: str, steps: Sequence[Hashable], levels: int = 0) -> _Where:
        """`steps` has the step in each version, or None where that lacks the value."""
        trails = [Trail("unknown") for _ in steps]
        for outer, step, trail in zip(self.trails, steps, trails, strict=True):
            if step is not None:
                outer.below[step] = trail
        return _Where(joined(self.path, text), self.depth + levels, trails)


def _same(slot: Slot, one: Stored, other: Stored) -> bool:
    return one is other or (one is not None and other is not None and slot.same(one, other))


def _value_in(field: Field, message: Message) -> Stored:
    return None if field.has_presence and not field.has(message) else field.stored(message)


class _Merger:
    def __init__(self, keys: Mapping[str, str], takes_theirs: bool) -> None:
        self._keys, self._takes_theirs = keys, takes_theirs
        self.conflicts: list[str] = []

    def _conflict(self, path: str, ours: Stored, theirs: Stored) -> Stored:
        self.conflicts.append(path or ".")
        return theirs if self._takes_theirs else ours

    def value(self, at: _Where, slot: Slot, three: _Three) -> Stored:
        base, ours, theirs = three
        is_ours_old, is_theirs_old = _same(slot, base, ours), _same(slot, base, theirs)
        if is_ours_old and is_theirs_old:
            return ours
        # Messages are entered even if only one side has changed them, so that the trails say which element is which.
        if ours is not None and theirs is not None:
            if isinstance(slot, ListSlot) and (slot.field.holds_messages or not (is_ours_old or is_theirs_old)):
                return self._list(at, slot, three)
            if isinstance(slot, MapSlot):
                return self._map(at, slot, three)
            if slot.message_type and (merged := self._message(at, slot.message_type, three)) is not None:
                return merged
        if is_theirs_old or _same(slot, ours, theirs):
            return ours
        return theirs if is_ours_old else self._conflict(at.path, ours, theirs)

    def _message(self, at: _Where, message_type: MessageType, three: _Three) -> Message | None:
        """Return None if the message is one value, whose fields must not be mixed."""
        base, ours, theirs = three
        if at.depth > MAX_DEPTH:
            raise messages.too_deep(ours)
        if message_type.view and message_type.view.is_one_value and message_type.well_known != "Value":
            return None
        if message_type.well_known == "Any":
            return self._content(at, three)
        base = message_type.message_class.getDefaultInstance() if base is None else base
        builder = ours.toBuilder()
        fields = {field for side in (ours, theirs) for field in messages.fields_that_may_differ(base, side)}
        done: set[Field] = set()
        for field in sorted(fields, key=lambda field: field.number):
            if field not in done:
                done.update(self._field(at, field, builder, (base, ours, theirs)))
        self._unknown(at, builder, (base, ours, theirs))
        merged: Message = builder.buildPartial()
        return merged

    def _field(self, at: _Where, field: Field, builder: Builder, three: _Three) -> Sequence[Field]:
        """Merge a field into a builder of ours, and return the fields that are settled by that."""
        members = [field.oneof.which(version) for version in three] if field.oneof else []
        if len(set(filter(None, members))) > 1:
            assert field.oneof is not None
            self._oneof(at, members, builder, three)
            return list(field.oneof.members.values())
        values = [_value_in(field, version) for version in three]
        merged = self.value(at.below(field.step, [field.number] * 3, 1), slot_of(field), values)
        if merged is None:
            field.clear(builder)
        elif merged is not values[1]:
            field.put(builder, merged)
        return [field]

    def _oneof(self, at: _Where, members: list[Field | None], builder: Builder, three: _Three) -> None:
        """Where the versions have different members, the oneof is one value."""
        _, ours, theirs = members
        values = [member and member.stored(version) for member, version in zip(members, three, strict=True)]

        def are_alike(one: int, other: int) -> bool:
            member = members[one]
            return member is members[other] and (member is None or _same(slot_of(member), values[one], values[other]))

        if ours is not None and ours is theirs:  # Both have chosen the same new member.
            ours.put(builder, self.value(at.below(ours.step, [None] * 3, 1), slot_of(ours), [None, *values[1:]]))
        elif not (are_alike(0, 2) or are_alike(1, 2)):
            named = ours or theirs
            assert named is not None
            if are_alike(0, 1) or self._conflict(joined(at.path, named.step), False, True):
                if ours is not None:
                    ours.clear(builder)
                if theirs is not None:
                    theirs.put(builder, values[2])

    def _content(self, at: _Where, three: _Three) -> Message | None:
        """Merge Anys of one known type by their content."""
        base, ours, theirs = three
        if base is None or not base.type_url == ours.type_url == theirs.type_url:
            return None
        try:
            contents = list(map(content_of, three))
        except Error:
            return None
        if contents[0] is None or any(messages.records_of(messages.unknown_of(holder)) for holder in three):
            return None
        content_type = type_of(contents[0])
        inside = at.below(f".({content_type.name})", [CONTENT] * 3, 1)
        merged = self.value(inside, MessageSlot(content_type), contents)
        for holder, content in zip(three[1:], contents[1:], strict=True):
            if content is not None and messages.equal(merged, content):
                unchanged: Message = holder
                return unchanged
        packed: Message = ours.toBuilder().setField("value", to_bytes(merged)).buildPartial()
        return packed

    def _unknown(self, at: _Where, builder: Builder, three: _Three) -> None:
        """All the values under one unknown number are one value."""
        fields = [by_number(messages.records_of(messages.unknown_of(version))) for version in three]
        draft = None
        for number in sorted({*fields[0], *fields[1], *fields[2]}):
            values = [own.get(number) for own in fields]
            merged = self.value(at.below(unknown_step(type_of(builder), number), [None] * 3), UnknownsSlot(), values)
            if merged is not values[1]:
                draft = draft or UnknownDraft(builder)
                draft.value.put(number, merged or ())
        if draft:
            draft.put_back(None)

    def _map(self, at: _Where, slot: MapSlot, three: _Three) -> Entries:
        merged = Entries()
        for key in sorted({*three[1].keys(), *three[2].keys()}, key=key_rank):
            value = self.value(at.below(key_step(key), [key] * 3), slot.element, [own.get(key) for own in three])
            if value is not None:
                merged.put(key, value)
        return messages.frozen(merged)

    def _list(self, at: _Where, slot: ListSlot, three: _Three) -> Stored:
        element_type = slot.element.message_type
        versions = [_version(items, element_type is not None) for items in three]
        key = element_type.by_key.get(self._keys.get(slot.field.full_name, "")) if element_type else None
        identities = list_identities.by_key(key, *versions) if key else None
        outvoted: set[int] = set()
        if identities is None:
            are_numbers = slot.field.kind in ("integer", "float", "double", "bool")
            identities = list_identities.by_content(versions[0], versions[1], versions[2], are_numbers)
            ours, theirs = list_identities.rivals(identities, are_numbers)
            if ours:
                outvoted = self._conflict(at.path, theirs, ours)
        order, is_conflict = list_identities.merged_order(identities, self._takes_theirs)
        if is_conflict:
            self.conflicts.append(at.path)
        sides = range(identities.base_size), identities.ours, identities.theirs
        positions = [{identity: index for index, identity in enumerate(side)} for side in sides]
        merged, kept = [], []
        for identity in order:
            indexes = [own.get(identity) for own in positions]
            if identity not in outvoted and (value := self._element(at, slot, versions, indexes)) is not None:
                merged.append(value)
                kept.append(indexes)
        for side, trail in enumerate(at.trails):
            trail.origins = [indexes[side] for indexes in kept]
        return messages.frozen(messages.items_of(merged))

    def _element(self, at: _Where, slot: ListSlot, versions: list[Version], indexes: list[int | None]) -> Stored:
        base, ours, theirs = indexes
        if base is not None and ours is not None and theirs is not None:
            digest = versions[0].digests[base]
            if digest == versions[1].digests[ours] and digest == versions[2].digests[theirs]:
                return versions[1].values[ours]
        values = [None if index is None else own.values[index] for own, index in zip(versions, indexes, strict=True)]
        index = ours if ours is not None else theirs
        assert index is not None
        if base is None and None not in (ours, theirs) and not _same(slot.element, values[1], values[2]):
            return self._conflict(joined(at.path, key_step(index)), values[1], values[2])  # Each has made its own.
        return self.value(at.below(key_step(index), indexes), slot.element, values)


def _version(items: Stored, has_messages: bool) -> Version:
    values = list(items)
    return Version(values, list(map(_sorted_bytes if has_messages else fingerprint, values)))


def _sorted_bytes(message: Message) -> Hashable:
    """A large value that stays in its file is not read, and then stands for itself."""
    raw = messages.skim(message)[0]
    data: bytes = type(raw).SerializePartialToString(raw, deterministic=True)
    return data
