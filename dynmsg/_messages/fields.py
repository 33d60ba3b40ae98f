"""Every operation on a field, written once per shape: scalar, message, list and map.

Named accessors, reflection, constructors and path statements all end here. A method that takes a caller's
value checks everything before it changes anything. `stored` values are the ones described in `State`.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from dynmsg._errors import ArgumentValueError, NotFoundError, OutOfRangeError, brief
from dynmsg._first_use import lazy
from dynmsg._formats.descriptors import FieldDescriptor, Raw, demands_utf8, is_map, is_repeated
from dynmsg._messages.containers import Container, Entries, Items
from dynmsg._messages.kinds import Kind, MessageKind, kind_of
from dynmsg._messages.scalars import as_int, bytes_check, text_of, wrong_type
from dynmsg._messages.state import PURE_PYTHON, State, changing, wrapped
from dynmsg._messages.views import Export, MapView, RepeatedView

if TYPE_CHECKING:
    from dynmsg._messages.layout import MessageType


def extensions_of(raw: Raw) -> Any:
    return object.__getattribute__(raw, "Extensions")  # A field of that name would shadow it.


class Field:
    """One field or extension of a message type.

    Attributes:
        key: Its key in `State._changes`, and its spelling in a path: the name, or `(full.name)`.
        kind: The kind of its value, of its elements, or of its map values.
        read: Returns what an engine message holds for it.
        reach: The same, for writing into.
    """

    shape: str
    oneof: Oneof | None = None

    def __init__(self, descriptor: FieldDescriptor, owner: MessageType) -> None:
        self.descriptor = descriptor
        self.owner = owner
        self.number: int = descriptor.number
        self.path: str = descriptor.full_name
        self.is_extension: bool = descriptor.is_extension
        self.key: str = f"({self.path})" if self.is_extension else descriptor.name
        self.reach: Callable[[Raw], Any] = (
            (lambda raw: extensions_of(raw)[descriptor]) if self.is_extension else attrgetter(self.key)
        )
        self.read = self._read_listed if self.is_extension and self.shape == "list" else self.reach
        element = descriptor.message_type.fields_by_name["value"] if self.shape == "map" else descriptor
        self.kind: Any = kind_of(element, self.path, owner.types)

    def stored(self, owner: State) -> Any:
        raise NotImplementedError

    def get(self, owner: State) -> Any:
        """Return the value as attributes give it."""
        raise NotImplementedError

    def has(self, owner: State) -> bool:
        """Say whether the field would be serialized."""
        raise NotImplementedError

    def checked(self, value: Any) -> Any:
        """Turn a caller's value for the whole field into the one to store."""
        raise NotImplementedError

    def values(self, stored: Any) -> Iterable[Any]:
        """Return the single values in what is stored: itself, a list's elements or a map's values."""
        return (stored,)

    def reflect(self, owner: State) -> Any:
        """Return the value as `getField` gives it."""
        return self.get(owner)

    def set(self, builder: State, value: Any) -> Any:
        return self.put(builder, self.checked(value))

    def put(self, builder: State, stored: Any) -> Any:
        """Store a value that is already checked."""
        if self.oneof is not None:
            self.oneof.switch(builder, self)
        changing(builder)[self.key] = stored
        return builder

    def clear(self, builder: State) -> Any:
        changing(builder)[self.key] = None
        return builder

    def merge(self, builder: State, stored: Any) -> None:
        """Merge what another message stores for this field, unless both hold a singular message."""
        self.put(builder, stored)

    def from_utf8(self, data: Any) -> str | bytes:
        """Check the argument of `setXBytes`. Invalid UTF-8 is kept where the engine would parse it."""
        raw: bytes = bytes_check(self.path)(data)
        try:
            return raw.decode()
        except UnicodeDecodeError as error:
            reason = f"expected UTF-8, got {brief(raw)} with an invalid byte at offset {error.start}"
        if demands_utf8(self.descriptor):
            raise ArgumentValueError(reason, path=self.path)
        return raw

    def _read_listed(self, raw: Raw) -> Any:
        """Read a repeated extension. Before protobuf 7, asking for one that is absent adds it to the message."""
        return next((value for each, value in self.owner.raw_class.ListFields(raw) if each is self.descriptor), ())

    def _in_base(self, base: Raw) -> bool:
        if self.is_extension:
            return bool(self.owner.raw_class.HasExtension(base, self.descriptor))
        return self.owner.has_field(base, self.key)


class ScalarField(Field):
    shape = "scalar"

    def __init__(self, descriptor: FieldDescriptor, owner: MessageType) -> None:
        super().__init__(descriptor, owner)
        if PURE_PYTHON and descriptor.type == descriptor.TYPE_FLOAT:  # That engine leaves a default at 64 bits.
            self.read = lambda raw: struct.unpack("f", struct.pack("f", self.reach(raw)))[0]
        self.default = self.read(owner.empty)
        self.has_presence: bool = descriptor.has_presence

    def stored(self, owner: State) -> Any:
        changes = owner._changes
        if self.key not in changes:
            return self.read(owner._base)
        value = changes[self.key]
        return self.default if value is None else value

    def get(self, owner: State) -> Any:
        return self.kind.public(self.stored(owner))

    def has(self, owner: State) -> bool:
        if not self.has_presence:
            value = self.stored(owner)
            return bool(value) or (type(value) is float and math.copysign(1, value) < 0)
        changes = owner._changes
        return changes[self.key] is not None if self.key in changes else self._in_base(owner._base)

    def checked(self, value: Any) -> Any:
        return self.kind.check(value)


class MessageField(Field):
    shape = "message"

    def stored(self, owner: State) -> Any:
        """Return the child message or builder, or None."""
        if self.key in owner._changes:
            return owner._changes[self.key]
        base = owner._base
        return wrapped(self.kind.cls, self.read(base), owner._facts.below) if self._in_base(base) else None

    def or_builder(self, owner: State) -> Any:
        value = self.stored(owner)
        return self.kind.type.default if value is None else value

    def get(self, owner: State) -> Any:
        return self.or_builder(owner)._frozen()

    def has(self, owner: State) -> bool:
        changes = owner._changes
        return changes[self.key] is not None if self.key in changes else self._in_base(owner._base)

    def checked(self, value: Any) -> Any:
        return self.kind.check(value)

    def child(self, builder: State) -> Any:
        """Return the attached child builder, making it, and the field present, if need be."""
        child = self.or_builder(builder)._thawed()
        child._watch = builder._watch
        self.put(builder, child)
        return child


class Collection(Field):
    """What list and map fields share."""

    container: Any

    @lazy
    def value_class(self) -> Any:
        return self.kind.cls if self.kind.is_message else None

    def stored(self, owner: State) -> Any:
        if self.key not in owner._changes:
            return self.parsed(owner)
        value = owner._changes[self.key]
        return self.container() if value is None else value

    def parsed(self, owner: State) -> Container:
        """Return a container of what the owner's base holds."""
        raise NotImplementedError

    def count(self, owner: State) -> int:
        changes = owner._changes
        return len(changes[self.key] or ()) if self.key in changes else len(self.read(owner._base))

    def has(self, owner: State) -> bool:
        return self.count(owner) > 0

    def get(self, owner: State) -> Any:
        return self.view(owner, self.kind.export)

    def view(self, owner: State, export: Export) -> Any:
        raise NotImplementedError

    def writable(self, builder: State) -> Any:
        container = changing(builder)[self.key] = self.stored(builder).writable()
        return container

    def index(self, index: Any, size: int, *, inserting: bool = False) -> int:
        position: int = index if type(index) is int else as_int(index, self.path, "an int as index")
        if 0 <= position < size + inserting:
            return position
        raise OutOfRangeError(f"index {brief(position)} is out of range for {size} elements", path=self.path)

    def _listed(self, values: Any) -> list[Any]:
        if isinstance(values, (str, bytes, bytearray, memoryview, Mapping)) or not isinstance(values, Iterable):
            raise wrong_type(self.path, "a list or another iterable of elements", values)
        return list(values)

    def _view_arguments(self, owner: State, export: Export) -> tuple[Any, Export, FieldDescriptor, bool]:
        container: Container = self.stored(owner)
        if self.kind.is_message and not container.attached:
            export = None
        return container, export, self.descriptor, self.key in owner._changes and not container.shared


class ListField(Collection):
    shape = "list"
    container = Items

    def parsed(self, owner: State) -> Items:
        return Items(self.read(owner._base), self.value_class, owner._facts.below)

    def view(self, owner: State, export: Export) -> RepeatedView:
        return RepeatedView(*self._view_arguments(owner, export), owner._base)

    def values(self, stored: Items) -> Iterable[Any]:
        return stored

    def element(self, owner: State, index: Any) -> Any:
        """Return what is stored at an index."""
        if self.key in owner._changes:
            items = owner._changes[self.key] or ()
            return items[self.index(index, len(items))]
        source = self.read(owner._base)
        value = source[self.index(index, len(source))]
        return wrapped(self.value_class, value, owner._facts.below) if self.kind.is_message else value

    def at(self, owner: State, index: Any) -> Any:
        return self.kind.public(self.element(owner, index))

    def checked(self, values: Any) -> Items:
        if hasattr(values, "ndim") and not isinstance(values, (memoryview, State)):
            from dynmsg._messages import arrays

            holder = arrays.holder_of(values, self.descriptor, self.owner.raw_class, self.reach, self.kind.check)
            if holder is not None:
                return Items(self.read(holder), holder=holder)
        items = Items()
        items.tail = list(map(self.kind.check, self._listed(values)))
        return items

    def set_at(self, builder: State, index: Any, value: Any) -> Any:
        position, stored = self.index(index, self.count(builder)), self.kind.check(value)
        self.writable(builder)[position] = stored
        return builder

    def add(self, builder: State, value: Any) -> Any:
        return self.append(builder, self.kind.check(value))

    def append(self, builder: State, stored: Any) -> Any:
        self.writable(builder).tail.append(stored)
        return builder

    def add_all(self, builder: State, values: Any) -> Any:
        items = self.checked(values)
        if self.has(builder):
            self.merge(builder, items)
            return builder
        return self.put(builder, items)

    def insert(self, builder: State, index: Any, value: Any) -> Any:
        position, stored = self.index(index, self.count(builder), inserting=True), self.kind.check(value)
        self.writable(builder).insert(position, stored)
        return builder

    def remove(self, builder: State, index: Any) -> Any:
        position = self.index(index, self.count(builder))
        del self.writable(builder)[position]
        return builder

    def merge(self, builder: State, stored: Any) -> None:
        self.writable(builder).tail.extend(stored)

    def child(self, builder: State, index: Any) -> Any:
        """Return the attached builder of an element."""
        position = self.index(index, self.count(builder))
        return self.writable(builder).child(position, builder)

    def put_in_each(self, builder: State, field: Field, stored: Any) -> None:
        """Set a plain scalar field of every element. The elements that are still as parsed cost nothing."""
        items = self.writable(builder)
        items.overlay = items.overlay | {field.key: stored}
        added = [index for start, values in items.added() for index in range(start, start + len(values))]
        for index in range(len(items)) if items.attached else added:
            field.put(self.child(builder, index), stored)

    def add_child(self, builder: State, index: Any) -> Any:
        self.insert(builder, index, self.kind.type.default)
        return self.child(builder, index)

    def children(self, builder: State) -> RepeatedView:
        """Return the attached builders of all elements. Asking again costs only as much as what is new."""
        size = self.count(builder)
        for index in range(self.stored(builder).first_attached, size):
            self.child(builder, index)
        self.stored(builder).first_attached = size
        return self.view(builder, None)


class MapField(Collection):
    shape = "map"
    container = Entries

    def __init__(self, descriptor: FieldDescriptor, owner: MessageType) -> None:
        super().__init__(descriptor, owner)
        self.key_kind: Kind = kind_of(descriptor.message_type.fields_by_name["key"], f"{self.path} key", owner.types)
        self.entry_kind = MessageKind(descriptor, self.path, owner.types)

    def parsed(self, owner: State) -> Entries:
        base = owner._base
        return Entries(self.read(base), self.value_class, owner._facts.below.below, partial(self._read_all, base))

    def _read_all(self, base: Raw) -> dict[Any, Any]:
        from dynmsg._formats.plans import field_of

        return dict(field_of(self.descriptor).entries(self.read(base), base))

    def check_key(self, key: Any) -> Any:
        """Check a caller's key. Bytes stand only for a string that is not UTF-8, where the schema allows one."""
        if type(key) is bytes and self.key_kind.export is not None and text_of(key).encode() != key:
            return self.entry_kind.type.by_key["key"].from_utf8(key)
        return self.key_kind.check(key)

    def view(self, owner: State, export: Export) -> MapView:
        return MapView(*self._view_arguments(owner, export), self.check_key)

    def values(self, stored: Entries) -> Iterable[Any]:
        return map(stored.get, stored.keys())

    def lookup(self, owner: State, key: Any) -> Any:
        """Return what is stored under a key, or None."""
        return self.stored(owner).get(self.check_key(key))

    def value(self, owner: State, key: Any, export: Export, *default: Any) -> Any:
        value = self.lookup(owner, key)
        if value is not None:
            return value if export is None else export(value)
        if default:
            return default[0]
        raise NotFoundError(f"there is no key {brief(key)}", path=self.path)

    def checked(self, values: Any) -> Entries:
        """Take a mapping, or a list of entry messages as reflection gives it."""
        if isinstance(values, Mapping):
            pairs = [(self.check_key(key), self.kind.check(value)) for key, value in values.items()]
        elif isinstance(values, Iterable) and not isinstance(values, (str, bytes)):
            pairs = [self._pair(entry) for entry in values]
        else:
            raise wrong_type(self.path, "a mapping", values)
        entries = Entries()
        for pair in pairs:
            entries.put(*pair)
        return entries

    def put_value(self, builder: State, key: Any, value: Any) -> Any:
        pair = self.check_key(key), self.kind.check(value)
        self.writable(builder).put(*pair)
        return builder

    def put_all(self, builder: State, values: Any) -> Any:
        self.merge(builder, self.checked(values))
        return builder

    def remove(self, builder: State, key: Any) -> Any:
        key = self.check_key(key)
        self.writable(builder).put(key, None)
        return builder

    def merge(self, builder: State, stored: Any) -> None:
        pairs = stored.items()
        entries = self.writable(builder)
        for pair in pairs:
            entries.put(*pair)

    def child(self, builder: State, key: Any) -> Any:
        """Return the attached builder of a key's value, adding the key if need be."""
        key = self.check_key(key)
        entries = self.writable(builder)
        if entries.get(key) is None:
            entries.put(key, self.kind.type.default)
        return entries.child(key, builder)

    # Reflection sees a map as Java does: as a repeated field of entry messages, here in the order of their keys.

    def reflect(self, owner: State) -> Sequence[Any]:
        items = Items()
        items.tail = [self._entry(*pair) for pair in self.stored(owner).items()]
        return RepeatedView(items, None, self.descriptor)

    def at(self, owner: Any, index: Any) -> Any:
        entries = self.stored(owner)
        if self.key not in owner._changes:  # Keep the sorted keys, or a loop over the indexes would be quadratic.
            last = getattr(owner, "_last_map", None)
            entries = owner._last_map = last if last is not None and last.source is entries.source else entries
        key = entries.keys()[self.index(index, len(entries))]
        return self._entry(key, entries.get(key))

    def add(self, builder: State, entry: Any) -> Any:
        pair = self._pair(entry)
        self.writable(builder).put(*pair)
        return builder

    def set_at(self, builder: State, index: Any, entry: Any) -> Any:
        position, (key, value) = self.index(index, self.count(builder)), self._pair(entry)
        entries = self.writable(builder)
        if entries.keys()[position] != key:
            entries.put(entries.keys()[position], None)
        entries.put(key, value)
        return builder

    def _entry(self, key: Any, value: Any) -> Any:
        entry = self.entry_kind.type.builder_class()
        entry._changes.update(key=key, value=value._frozen() if self.kind.is_message else value)
        return entry._frozen()

    def _pair(self, entry: Any) -> tuple[Any, Any]:
        entry = self.entry_kind.check(entry)
        key, value = entry._type.by_key["key"], entry._type.by_key["value"]
        return key.stored(entry), value.get(entry) if self.kind.is_message else value.stored(entry)


class Oneof:
    """A oneof. Setting a member records the one before it as cleared, so members read like any other field."""

    def __init__(self, descriptor: Any, owner: MessageType) -> None:
        self.descriptor = descriptor
        self.name: str = descriptor.name
        self.owner = owner
        self.members: dict[str, Field] = {field.name: owner.by_key[field.name] for field in descriptor.fields}
        for member in self.members.values():
            member.oneof = self

    def which(self, owner: State) -> Field | None:
        changes = owner._changes
        for key, value in changes.items():
            if value is not None and key in self.members:
                return self.members[key]
        name = self.owner.which_oneof(owner._base, self.name)
        return None if name is None or name in changes else self.members[name]

    def switch(self, builder: State, member: Field | None) -> Any:
        """Clear the current member, unless it is this one."""
        current = self.which(builder)
        if current is not None and current is not member:
            current.clear(builder)
        return builder


def make_field(descriptor: FieldDescriptor, owner: MessageType) -> Field:
    if is_repeated(descriptor):
        return (MapField if is_map(descriptor) else ListField)(descriptor, owner)
    return (MessageField if descriptor.message_type else ScalarField)(descriptor, owner)
