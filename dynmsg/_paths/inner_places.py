"""Places inside a value that is not stored as a message: one in bytes, and a list that a view computes.

Like the content of an Any, each is taken out as a draft while it is edited (see `workspace.py`).
"""

from __future__ import annotations

from collections.abc import Hashable

from dynmsg._errors import EditError, Error, InvalidProtocolBufferException
from dynmsg._messages.interface import Builder, Message, parse_partial, same_scalar, to_bytes, type_of
from dynmsg._paths.places import Content, Place, UnknownElement
from dynmsg._paths.slots import Stored
from dynmsg._paths.stand_ins import stand_in
from dynmsg._paths.workspace import Workspace, is_newly_partial, refuse_if_altered
from dynmsg._wire.wire import LENGTH


class Packed(Content):
    """The message in a bytes value, or in an unknown one."""

    __slots__ = ()

    def step(self) -> str:
        return "" if self.slot.message_type.is_schemaless else super().step()

    def owner(self, workspace: Workspace) -> Builder:
        return self.parent.owner(workspace)

    def parsed(self, data: bytes) -> Message:
        try:
            message: Message = parse_partial(self.slot.message_type, data)
        except InvalidProtocolBufferException as error:
            name = "message" if self.slot.message_type.is_schemaless else self.slot.message_type.name
            reason = f"these bytes are not a sound {name}: {error.reason}"
            raise InvalidProtocolBufferException(reason, path=self.parent.path()) from None
        return message

    def _attach(self, workspace: Workspace) -> Stored:
        owner, address = self.owner(workspace), self.address()
        if address not in workspace.drafts:
            data = self._current_bytes(workspace, owner)
            content = self.parsed(data)
            refuse_if_altered(self.slot.message_type, data, self.parent.path)
            workspace.drafts[address] = _BytesDraft(self.parent, content)
        return workspace.drafts[address].value

    def _current_bytes(self, workspace: Workspace, owner: Builder) -> bytes:
        place = self.parent
        if isinstance(place, UnknownElement):
            values = place.parent.current(workspace)
            return bytes(values[place.key][1]) if values else b""
        stored = place.field.stored(owner)
        if place.field.is_map:
            stored = stored.get(place.key)
        elif place.field.repeated:
            stored = stored[place.key]
        return stored or b""


class _BytesDraft:
    def __init__(self, place: Place, content: Message) -> None:
        self._place = place
        self._before = content
        self.value = content.toBuilder()

    def put_back(self, workspace: Workspace) -> None:
        place = self._place
        content = self.value.buildPartial()
        if content == self._before and place.value and place.value != (LENGTH, b""):
            return  # Serializing could put the same fields in another order.
        if is_newly_partial(self._before, content):
            reason = f"the {type_of(content).name} here would lack required fields"
            raise EditError(f"{reason}: {content.getInitializationErrorString()}", path=place.path())
        if isinstance(place, UnknownElement):
            values = list(place.parent.current(workspace))
            values[place.key : place.key + 1] = [(LENGTH, to_bytes(content))]
            place.parent.put(workspace, values)
        else:
            place.put(workspace, to_bytes(content))


class Viewed(Content):
    """The stand-in for a computed list. Its `key` is the name of the view's member."""

    __slots__ = ()

    def step(self) -> str:
        return ""  # The stand-in's field has the member's name.

    def rank(self) -> Hashable:
        """Members rank below zero, where no field does."""
        names = list(type_of(self.parent.value).view.members)
        return -1 - names.index(self.key), False

    def read(self, holder: Stored) -> Message:
        member = type_of(holder).view.members[self.key]
        try:
            return stand_in(self.key, member.kind(holder), member, holder)
        except Error as error:
            error.path = self.parent.path()
            raise

    def _attach(self, workspace: Workspace) -> Stored:
        holder, address = self.owner(workspace), self.address()
        if address not in workspace.drafts:
            workspace.drafts[address] = _ListDraft(self, holder)
        return workspace.drafts[address].value


class _ListDraft:
    def __init__(self, place: Viewed, holder: Builder) -> None:
        self._place, self._holder = place, holder
        self._before = place.read(holder)
        self.value = self._before.toBuilder()

    def put_back(self, workspace: Workspace) -> None:
        name = self._place.key
        member = type_of(self._holder).view.members[name]
        content = self.value.buildPartial()
        field = type_of(content).fields[0]
        old, new = field.stored(self._before), field.stored(content)
        is_patched = new.source is old.source and not new.is_shifted and len(new) == len(old)
        try:
            if is_patched and member.read(self._holder).is_lazy:
                changes = {start + step: value for start, run in new.added() for step, value in enumerate(run)}
                if not all(same_scalar(value, old[index]) for index, value in changes.items()):
                    member.replace(self._holder, changes)
            elif member.is_elsewhere(self._holder) or content != self._before:
                member.write(self._holder, list(content.getField(name)))
        except Error as error:
            raise EditError(error.reason, path=self._place.parent.path()) from None
