"""Places: where in one message a path has arrived. Each kind of place knows how it is spelled, written and removed."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import cast

from dynmsg._descriptors.locations import joined, key_step
from dynmsg._descriptors.well_known_types import TYPE_URL_PREFIX
from dynmsg._errors import EditError, InvalidProtocolBufferException, brief
from dynmsg._messages.content.printing import is_secret
from dynmsg._messages.direct.cursor import Cursor
from dynmsg._messages.interface import Builder, Key, MessageField, MessageType, parse_partial
from dynmsg._messages.storage.core import Field
from dynmsg._paths.anys import packed_name
from dynmsg._paths.slots import MessageSlot, PlainSlot, Slot, Stored, slot_of
from dynmsg._paths.unknown.drafts import NO_FIELDS, Fields, UnknownDraft
from dynmsg._paths.unknown.readings import likely_records
from dynmsg._paths.workspace import Address, ContentDraft, Draft, Workspace, refuse_if_altered

# A *rank* tells a place from its siblings, and orders them. In a message it is a field number and whether that is
# unknown. No field has the number 0, which leaves these two free.
CONTENT_RANK = 0, False
ALL_UNKNOWN_RANK = 0, True


def key_rank(key: Key) -> int | bytes:
    """Return the rank of an index or a map key. Strings rank as bytes, since a key that is not UTF-8 is bytes."""
    return key.encode() if isinstance(key, str) else key


def plain_key_step(key: str) -> str:
    """Spell a key of a `Struct`: as a name, unless it is none or a real field would win over it."""
    is_name = key.isascii() and key.isidentifier() and key not in ("fields", "values") and not key.endswith("_value")
    return f".{key}" if is_name else key_step(key)


def unknown_step(message_type: MessageType | None, number: int) -> str:
    """Spell an unknown field. It needs a `?` if the type also has a field with its number."""
    return f".?{number}" if message_type and message_type.find(number) else f".{number}"


class Place(Cursor):
    """The whole message, and the base of the other places. The functions at the end of this module make them.

    Its `key` may also be an unknown number. Its `value` is None if the place is yet to be made.

    Attributes:
        attached: The attached builder of a message's place, once one was needed.
    """

    __slots__ = ("attached", "slot")

    slot: Slot
    attached: Builder | None

    def exported(self) -> object:
        """Return the value as attributes give it."""
        if self.field is not None and self.raw is None and type(self.stored) is str:
            return self.stored
        return self.slot.public(self.value)

    def resume(self) -> None:
        """Let another walk start here. The one that found this place has released it, so it would read as empty."""
        if self.is_released:
            self.point_at_element(self.parent, self.key)

    def catch_up(self, workspace: Workspace) -> None:
        """Let a walk from the message here see the edits that were made since it was found."""
        is_element = self.is_element
        self.point_at(self.parent, self.field, self.key, self.builder(workspace).buildPartial())
        self.is_element = is_element

    def step(self) -> str:
        """Return the part of a path that leads here from the parent."""
        return ""

    def rank(self) -> Hashable:
        return key_rank(self.key)

    def lineage(self) -> list[Place]:
        """Return the places from below the root down to this one."""
        places = []
        place = self
        while place.parent is not None:
            places.append(place)
            place = place.parent
        return places[::-1]

    def address(self) -> Address:
        """Return the ranks that lead here. Each run of a path makes new objects, so this is what identifies a place."""
        return tuple([place.rank() for place in self.lineage()])

    def draft_address(self) -> Address:
        """Return an address that lies inside every draft which a write to this place needs."""
        return self.address()

    def path(self) -> str:
        text = ""
        for place in self.lineage():
            text = joined(text, place.step())
        return text or "."

    def is_secret(self) -> bool:
        """Say whether the value is, or lies in, one that `debug_redact` keeps out of logs."""
        for place in self.lineage():
            field, owner = place.field, place.parent
            if field is None or not isinstance(place, Member):
                continue
            if field.is_redacted or (field.owner.well_known and owner.is_there() and is_secret(field, owner.value)):
                return True
        return False

    def content(self, slot: MessageSlot) -> Place:
        """Parse the Any at this place, and return the place of its content."""
        try:
            return place_of(Content, self, slot, None, parse_partial(slot.message_type, self.value.value))
        except InvalidProtocolBufferException as error:
            reason = f"this Any does not hold a sound {slot.message_type.name}: {error.reason}"
            raise InvalidProtocolBufferException(reason, path=self.path()) from None

    def builder(self, workspace: Workspace) -> Builder:
        """Return the attached builder of the message here, making it and its parents if need be."""
        if self.attached is None:
            self.attached = self._attach(workspace)
        return self.attached

    def _attach(self, workspace: Workspace) -> Builder:
        return workspace.root

    def owner(self, workspace: Workspace) -> Builder:
        """Return the attached builder of the nearest message around this place."""
        if self.parent is None:
            raise EditError("the message itself cannot be deleted; to empty it, set it to {}", path=".")
        parent: Place = self.parent
        return parent.builder(workspace)

    def current(self, workspace: Workspace) -> Stored:
        """Return what is stored here now, with the edits below it."""
        return self.builder(workspace) if self.slot.message_type else self.value

    def put(self, workspace: Workspace, stored: Stored) -> None:
        self.builder(workspace).clear().mergeFrom(stored)

    def remove(self, workspace: Workspace, siblings: Sequence[Place]) -> None:
        """Remove some places together, which are this one and others of its kind with the same parent."""
        raise NotImplementedError


class Member(Place):
    """A whole field."""

    __slots__ = ()
    parent: Place
    key: Field

    def step(self) -> str:
        return self.key.step if self.slot.spelling is None else self.slot.spelling

    def rank(self) -> Hashable:
        return self.key.number, False

    def owner_to_set(self, workspace: Workspace) -> Builder:
        """Return the owner, but refuse if setting this field would clear another member of its oneof."""
        owner = self.parent.builder(workspace)
        field = self.key
        rival = field.oneof.which(owner) if field.oneof else None
        if field.oneof and rival and rival is not field:
            raise EditError(
                f"this would discard {rival.key}, the member of the oneof {field.oneof.name} that is set; "
                f"if that is meant, first run: del {unset_member(self.parent, slot_of(rival), rival).path()}",
                path=self.path(),
            )
        return owner

    def _attach(self, workspace: Workspace) -> Stored:
        return cast(MessageField, self.key).child(self.owner_to_set(workspace))

    def current(self, workspace: Workspace) -> Stored:
        if self.slot.message_type or not (self.key.repeated or self.parent.attached is not None):
            return super().current(workspace)
        return self.key.stored(self.owner(workspace))

    def put(self, workspace: Workspace, stored: Stored) -> None:
        self.key.put(self.owner_to_set(workspace), stored)

    def remove(self, workspace: Workspace, siblings: Sequence[Place]) -> None:
        for sibling in siblings:
            field = sibling.key
            field.clear(self.parent.builder(workspace))
            if workspace.drafts and field.key == "value":  # If this is an Any, a draft would bring its content back.
                workspace.drafts.pop((*self.parent.address(), CONTENT_RANK), None)


class Element(Place):
    """An element of a list, or the value of a map's entry."""

    __slots__ = ()

    def step(self) -> str:
        if isinstance(self.slot, PlainSlot) and isinstance(self.key, str):
            return plain_key_step(self.key)
        return key_step(self.key)

    def owner(self, workspace: Workspace) -> Builder:
        collection: Place = self.parent
        return collection.owner(workspace)

    def _attach(self, workspace: Workspace) -> Stored:
        return self.field.child(self.owner(workspace), self.key)

    def put(self, workspace: Workspace, stored: Stored) -> None:
        self.parent.slot.put_element(self.owner(workspace), self.key, stored)

    def remove(self, workspace: Workspace, siblings: Sequence[Place]) -> None:
        self.parent.slot.remove_elements(self.owner(workspace), [sibling.key for sibling in siblings])


class Content(Place):
    """The message inside an Any."""

    __slots__ = ()
    parent: Place
    slot: MessageSlot

    def step(self) -> str:
        return f".({self.slot.message_type.name})"

    def rank(self) -> Hashable:
        return CONTENT_RANK

    def _attach(self, workspace: Workspace) -> Stored:
        holder = self.owner(workspace)
        address = self.address()
        message_type = self.slot.message_type
        if address not in workspace.drafts:  # Parse it again: an earlier match may have changed the content.
            data = holder.getField("value")
            content = message_type.builder_class().mergeFrom(data)
            refuse_if_altered(message_type, data, self.parent.path)
            workspace.drafts[address] = ContentDraft(holder, content)
            if not packed_name(holder):
                holder.setField("type_url", TYPE_URL_PREFIX + message_type.name)
        return workspace.drafts[address].value

    def remove(self, workspace: Workspace, siblings: Sequence[Place]) -> None:
        workspace.drafts.pop(self.address(), None)
        self.owner(workspace).clear()


class UnknownNumber(Place):
    """All the values under a field number that the schema does not know."""

    __slots__ = ()
    parent: Place

    def step(self) -> str:
        return unknown_step(self.parent.slot.message_type, self.key)

    def rank(self) -> Hashable:
        return self.key, True

    def draft_address(self) -> Address:
        if isinstance(self.parent, UnknownElement):
            return self.parent.draft_address()
        return (*self.parent.address(), ALL_UNKNOWN_RANK)

    def owner(self, workspace: Workspace) -> Builder:
        return self.parent.owner(workspace) if isinstance(self.parent, UnknownElement) else super().owner(workspace)

    def fields(self, workspace: Workspace) -> Fields:
        """Return the fields that this is one of, for editing."""
        if isinstance(self.parent, UnknownElement):
            return self.parent.fields_inside(workspace, self)
        owner, address = self.owner(workspace), self.draft_address()
        if address not in workspace.drafts:
            workspace.drafts[address] = UnknownDraft(owner)
        fields: Fields = workspace.drafts[address].value
        return fields

    def current(self, workspace: Workspace) -> Stored:
        return self.fields(workspace).values(self.key)

    def put(self, workspace: Workspace, stored: Stored) -> None:
        self.fields(workspace).put(self.key, stored)

    def remove(self, workspace: Workspace, siblings: Sequence[Place]) -> None:
        for sibling in siblings:
            self.fields(workspace).put(sibling.key, ())


class UnknownElement(Place):
    """One value under an unknown number. It is set through its parent, together with its siblings."""

    __slots__ = ()
    parent: UnknownNumber

    def step(self) -> str:
        return key_step(self.key) if len(self.parent.value) > 1 else ""

    def draft_address(self) -> Address:
        return self.parent.draft_address()

    def owner(self, workspace: Workspace) -> Builder:
        return self.parent.owner(workspace)

    def fields_inside(self, workspace: Workspace, wanted: UnknownNumber) -> Fields:
        """Return the fields in this value, for editing one of them. Refuse if it is not a message."""
        around = self.parent.fields(workspace)
        number = self.parent.key
        is_new = not wanted.value or wanted.value[0] is NO_FIELDS
        is_checked = around.opened(number, self.key) or self.value == NO_FIELDS or not is_new
        if not is_checked and likely_records(self.value) is None:
            raise EditError(f"this is {brief(self.value[1])}, which does not look like a message", path=self.path())
        return around.inside(number, self.key)

    def remove(self, workspace: Workspace, siblings: Sequence[Place]) -> None:
        gone = {sibling.key for sibling in siblings}
        values = self.parent.current(workspace)
        self.parent.put(workspace, [value for index, value in enumerate(values) if index not in gone])


def opened_fields(place: Place, drafts: Mapping[Address, Draft]) -> Fields | None:
    """Return the unknown fields of a message, or those inside an unknown value, if they are being edited."""
    if isinstance(place, UnknownElement):
        around = opened_fields(place.parent.parent, drafts)
        return None if around is None else around.opened(place.parent.key, place.key)
    draft = drafts.get((*place.address(), ALL_UNKNOWN_RANK))
    return draft.value if draft else None


def place_of(kind: type[Place], parent: Place | None, slot: Slot, key: object, stored: Stored) -> Place:
    """Make a place that is in no field of the schema: the root, an Any's content, or unknown data."""
    place = kind()
    place.point_at(parent, None, key, stored)
    place.slot, place.attached = slot, None
    return place


def member(parent: Place, slot: Slot, field: Field) -> Member:
    """Make the place of a field, which must be set if it is a single message."""
    place = Member.__new__(Member)
    place.point_at_field(parent, field)
    place.slot, place.attached = slot, None
    return place


def unset_member(parent: Place, slot: Slot, field: Field) -> Member:
    """Make the place of a field without looking at its value."""
    place = Member.__new__(Member)
    place.point_at(parent, field, field, None)
    place.slot, place.attached = slot, None
    return place


def element(parent: Place, slot: Slot, key: Key) -> Place:
    """Make the place of an index that a list has, or of any key of a map."""
    place: Place = UnknownElement() if parent.field is None else Element.__new__(Element)
    place.point_at_element(parent, key)
    place.slot, place.attached = slot, None
    return place


def element_to_edit(parent: Place, slot: Slot, index: int) -> Place:
    """Make the place of a list's element without looking at its value."""
    place: Place = Element.__new__(Element)
    place.point_at(parent, parent.field, index, None)
    place.slot, place.attached = slot, None
    return place
