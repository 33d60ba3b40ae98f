"""The places in a message that a path can name, and how each is written to."""

from __future__ import annotations

from typing import Any, NamedTuple

from dynmsg._descriptors.engine import Descriptor, is_message, type_name
from dynmsg._descriptors.locations import joined, key_step
from dynmsg._errors import EditError, InvalidProtocolBufferException
from dynmsg._messages.interface import (
    MessageType,
    UnknownFieldSet,
    frozen,
    parse_partial,
    records_of,
    to_bytes,
    type_of,
    unknown_of,
)

_TYPE_URL_PREFIX = "type.googleapis.com/"
CONTENT_RANK = 0, False
DRAFT_RANK = 0, True

Address = tuple[Any, ...]


class Slot(NamedTuple):
    """What a place holds, as far as the schema tells.

    Attributes:
        shape: scalar, message, list or map; unknowns for all the values under an unknown number, unknown for one.
        field: The field that the place is, or is an element of. None for the root, an Any's content and the unknown.
        layout: A message's type.
    """

    shape: str
    field: Any = None
    message_type: Any = None

    @property
    def element(self) -> Slot:
        """The slot of one value of this slot's field."""
        if self.shape == "unknowns":
            return Slot("unknown")
        field = self.field
        return Slot("message", field, field.value_type) if field.holds_messages else Slot("scalar", field)

    def __str__(self) -> str:
        if self.shape in ("message", "scalar"):
            return f"of type {self.message_type.name if self.message_type else type_name(self.field.value_descriptor)}"
        return {"list": "a list", "map": "a map"}.get(self.shape, "an unknown field")


def slot_of(field: Any) -> Slot:
    slot = Slot(field.shape, field)
    return slot.element if field.shape == "message" else slot


def public(slot: Slot, stored: Any) -> Any:
    """Return a stored value as attributes give it. An unknown one is an int, bytes or an `UnknownFieldSet`."""
    if slot.shape == "message":
        return frozen(stored)
    if slot.shape == "scalar":
        return slot.field.public(stored)
    if slot.shape in ("list", "map"):
        holder = slot.field.owner.builder_class()
        return slot.field.get(slot.field.put(holder, frozen(stored)))
    return stored[1] if slot.shape == "unknown" else tuple(value for _, value in stored)


def key_rank(key: Any) -> Any:
    """Return an index or a map's key in a form that sorts, though only some of a map's keys may be UTF-8."""
    return key.encode() if type(key) is str else key


def is_any(descriptor: Any) -> bool:
    if descriptor.full_name != "google.protobuf.Any":
        return False
    return [(field.name, field.type) for field in descriptor.fields] == [("type_url", 9), ("value", 12)]


def packed_name(holder: Any) -> str:
    """Return the full name of the type that an Any holds, or an empty one."""
    return str(holder.type_url.rpartition("/")[2])


def packed_type(holder: Any) -> Descriptor | None:
    """Return the message type that an Any holds, if its schema has it."""
    descriptor = type_of(holder).types.descriptor(packed_name(holder))
    return descriptor if descriptor is not None and is_message(descriptor) else None


def unpacked(place: Place, message_type: MessageType) -> Any:
    """Return the content of the Any at a place."""
    try:
        return parse_partial(message_type, place.value.value)
    except InvalidProtocolBufferException as error:
        reason = f"this Any does not hold a sound {message_type.name}: {error.reason}"
        raise InvalidProtocolBufferException(reason, path=place.path()) from None


class Draft(dict[int, tuple[Any, ...]]):
    """A builder's unknown fields by number while they are edited, so that an edit does not cost as much as all."""

    def __init__(self, fields: UnknownFieldSet) -> None:
        self.records = records_of(fields)
        lists: dict[int, list[Any]] = {}
        for record in self.records:
            lists.setdefault(record[0], []).append(record[1:])
        self.before = {number: tuple(values) for number, values in lists.items()}
        super().__init__(self.before)

    def build(self) -> UnknownFieldSet:
        """Return the fields in their old order. A changed number's values stand where its first one stood."""
        changed = {number: values for number, values in self.items() if values is not self.before.get(number)}
        records: list[Any] = []
        for record in (*self.records, *((number,) for number in changed)):
            if record[0] in changed:
                records += [(record[0], *value) for value in changed[record[0]]]
                changed[record[0]] = ()
            else:
                records.append(record)
        return UnknownFieldSet(records)


class Workspace:
    """A root builder, and what is open below it: Anys' contents and unknown fields that are being edited apart.

    Attributes:
        opened: By address, the builder that it goes back into, and the content's builder or the `Draft`.
            Outer ones come first.
        has_packed_partial: Whether content that lacks a required field went into an Any.
    """

    def __init__(self, root: Any) -> None:
        self.root = root
        self.opened: dict[Address, tuple[Any, Any]] = {}
        self.has_packed_partial = False

    def repack(self, keeping: Place | None = None) -> bool:
        """Put back what is open, except around a place. Say whether there was any to put back."""
        if isinstance(keeping, Unknown):
            keeping = keeping.parent
        kept = keeping.address() if keeping and self.opened else ()
        if isinstance(keeping, Unknowns):
            kept = (*kept[:-1], DRAFT_RANK)
        done = [address for address in self.opened if address != kept[: len(address)]]
        for address in reversed(done):
            holder, content = self.opened.pop(address)
            if isinstance(content, Draft):
                holder.setUnknownFields(content.build())
            else:
                holder.setField("value", to_bytes(message := content.buildPartial()))
                self.has_packed_partial |= not message.isInitialized()
        return bool(done)

    def result(self) -> Any:
        self.repack()
        return self.root.buildPartial()


class Place:
    """The root, and the base of the other places.

    Attributes:
        key: The index, map key or unknown number, where there is one.
        value: What was stored there when the path ran, or None if the place is yet to be made.
        attached: The attached builder of a message's place, once one was needed.
    """

    __slots__ = ("attached", "key", "parent", "slot", "value")

    def __init__(self, parent: Any, slot: Slot, key: Any, value: Any) -> None:
        self.parent = parent
        self.slot = slot
        self.key = key
        self.value = value
        self.attached: Any = None

    def step(self) -> str:
        return ""

    def rank(self) -> Any:
        """Return what tells this place from its siblings, and orders them."""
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
        """Return what is equal for two objects of one place. Different steps of a path can lead there."""
        return tuple([place.rank() for place in self.lineage()])

    def path(self) -> str:
        text = ""
        for place in self.lineage():
            text = joined(text, place.step())
        return text or "."

    def builder(self, workspace: Workspace) -> Any:
        """Return the attached builder of the message here, making it and its parents if need be."""
        if self.attached is None:
            self.attached = self._thaw(workspace)
        return self.attached

    def _thaw(self, workspace: Workspace) -> Any:
        return workspace.root

    def current(self, workspace: Workspace) -> Any:
        """Return what is stored here now, with the edits below it."""
        return self.builder(workspace) if self.slot.shape == "message" else self.value

    def put(self, workspace: Workspace, stored: Any) -> None:
        self.builder(workspace).clear().mergeFrom(stored)

    def container(self, workspace: Workspace) -> Any:
        """Return the builder from which `remove` removes this place."""
        raise EditError("the message itself cannot be deleted; to empty it, set it to {}", path=".")

    def remove(self, container: Any, keys: list[Any]) -> None:
        """Remove this place and its siblings with these keys."""
        raise NotImplementedError


class Member(Place):
    """A whole field."""

    __slots__ = ()

    def step(self) -> str:
        return f".{self.slot.field.key}"

    def rank(self) -> Any:
        return self.slot.field.number, False

    def container(self, workspace: Workspace) -> Any:
        return self.parent.builder(workspace)

    def _owner(self, workspace: Workspace) -> Any:
        owner = self.parent.builder(workspace)
        self.check_oneof(owner)
        return owner

    def check_oneof(self, owner: Any) -> None:
        """Refuse to set this field if that would clear another."""
        field = self.slot.field
        rival = None if field.oneof is None else field.oneof.which(owner)
        if rival is not None and rival is not field:
            raise EditError(
                f"this would discard {rival.key}, the member of the oneof {field.oneof.name} that is set; "
                f"if that is meant, first run: del {Member(self.parent, slot_of(rival), None, None).path()}",
                path=self.path(),
            )

    def _thaw(self, workspace: Workspace) -> Any:
        return self.slot.field.child(self._owner(workspace))

    def current(self, workspace: Workspace) -> Any:
        if self.slot.shape in ("list", "map") or (self.slot.shape == "scalar" and self.parent.attached is not None):
            return self.slot.field.stored(self.parent.builder(workspace))
        return super().current(workspace)

    def put(self, workspace: Workspace, stored: Any) -> None:
        self.slot.field.put(self._owner(workspace), stored)

    def remove(self, container: Any, keys: list[Any]) -> None:
        self.slot.field.clear(container)


class Element(Place):
    """An element of a list, or the value of a map's key."""

    __slots__ = ()

    def step(self) -> str:
        return key_step(self.key)

    def container(self, workspace: Workspace) -> Any:
        return self.parent.parent.builder(workspace)

    def _thaw(self, workspace: Workspace) -> Any:
        return self.slot.field.child(self.container(workspace), self.key)

    def put(self, workspace: Workspace, stored: Any) -> None:
        values = self.slot.field.writable(self.container(workspace))
        if self.parent.slot.shape == "map":
            values.put(self.key, stored)
        else:
            values[self.key] = stored

    def remove(self, container: Any, keys: list[Any]) -> None:
        field = self.slot.field
        if field.shape == "map" or len(keys) == 1:
            for key in keys:
                field.remove(container, key)
        else:
            items, gone = field.writable(container), set(keys)
            items.rearrange(index for index in range(len(items)) if index not in gone)


class Content(Place):
    """The message inside an Any."""

    __slots__ = ()

    def step(self) -> str:
        return f".({self.slot.message_type.name})"

    def rank(self) -> Any:
        return CONTENT_RANK

    def container(self, workspace: Workspace) -> Any:
        return self.parent.builder(workspace)

    def _thaw(self, workspace: Workspace) -> Any:
        holder, address, message_type = self.container(workspace), self.address(), self.slot.message_type
        if address not in workspace.opened:  # Read anew: an earlier match may have changed the content.
            workspace.opened[address] = holder, message_type.builder_class().mergeFrom(holder.getField("value"))
            if not packed_name(holder):
                holder.setField("type_url", _TYPE_URL_PREFIX + message_type.name)
        return workspace.opened[address][1]

    def remove(self, container: Any, keys: list[Any]) -> None:
        container.clear()


class Unknowns(Place):
    """All the values of an unknown field, as a tuple of wire types and values. Its key is the number."""

    __slots__ = ()

    def step(self) -> str:
        message_type = self.parent.slot.message_type
        return f".?{self.key}" if message_type and message_type.find(self.key) else f".{self.key}"

    def rank(self) -> Any:
        return self.key, True

    def container(self, workspace: Workspace) -> Any:
        owner, address = self.parent.builder(workspace), (*self.parent.address(), DRAFT_RANK)
        if address not in workspace.opened:
            workspace.opened[address] = owner, Draft(unknown_of(owner))
        return workspace.opened[address][1]

    def current(self, workspace: Workspace) -> Any:
        return self.container(workspace).get(self.key, ())

    def put(self, workspace: Workspace, stored: Any) -> None:
        self.container(workspace)[self.key] = tuple(stored)

    def remove(self, container: Any, keys: list[Any]) -> None:
        container.update(dict.fromkeys(keys, ()))


def unknown_values(fields: UnknownFieldSet, number: int) -> tuple[tuple[int, Any], ...]:
    return tuple(record[1:] for record in records_of(fields) if record[0] == number)


class Unknown(Place):
    """One value of an unknown field. It is set through its parent, together with its siblings."""

    __slots__ = ()

    def step(self) -> str:
        return key_step(self.key) if len(self.parent.value) > 1 else ""

    def container(self, workspace: Workspace) -> Any:
        return self.parent.container(workspace)

    def remove(self, container: Any, keys: list[Any]) -> None:
        gone = set(keys)
        container[self.parent.key] = tuple(each for index, each in enumerate(self.parent.value) if index not in gone)
