"""The operations that each shape of field adds to those of `Field`: scalar, message, list and map."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Generic, TypeVar

from dynmsg._descriptors.engine import PURE_PYTHON, FieldDescriptor, Raw, is_map, is_repeated
from dynmsg._descriptors.value_checks import Check, as_int, scalar_check, wrong_type
from dynmsg._errors import NotFoundError, OutOfRangeError, brief
from dynmsg._first_use import lazy
from dynmsg._messages.storage.core import Export, Field, MessageType, Owner, State, changing, wrapped
from dynmsg._messages.storage.entries import Entries, Key
from dynmsg._messages.storage.items import Items, items_of
from dynmsg._messages.storage.read_only import MapView, RepeatedView
from dynmsg._wire.scalar_types import text_of

_C = TypeVar("_C", Items, Entries)


class ScalarField(Field):
    def __init__(self, descriptor: FieldDescriptor, owner: MessageType) -> None:
        super().__init__(descriptor, owner)
        if PURE_PYTHON and descriptor.type == descriptor.TYPE_FLOAT:  # That engine leaves a default at 64 bits.
            self.read = lambda raw: struct.unpack("f", struct.pack("f", self.reach(raw)))[0]
        self.default = self.read(owner.empty)

    def stored(self, owner: State) -> Any:
        changes = owner._changes
        if self.key not in changes:
            return self.read(owner._base)
        value = changes[self.key]
        return self.default if value is None else value

    def get(self, owner: State) -> object:
        return self.public(self.stored(owner))

    def has(self, owner: State) -> bool:
        if not self.has_presence:
            value = self.stored(owner)
            return bool(value) or (type(value) is float and math.copysign(1, value) < 0)
        return Field.has(self, owner)


class MessageField(Field):
    def stored(self, owner: State) -> Any:
        """Return the child message or builder, or None."""
        if self.key in owner._changes:
            return owner._changes[self.key]
        base = owner._base
        return wrapped(self.value_class, self.read(base), owner._facts.below) if self._in_base(base) else None

    def or_builder(self, owner: State) -> State:
        value: State | None = self.stored(owner)
        return self.value_type.default if value is None else value

    def get(self, owner: State) -> object:
        return self.or_builder(owner)._frozen()

    def child(self, builder: State) -> State:
        """Return the attached child builder, making it, and the field present, if need be."""
        child = self.or_builder(builder)._thawed()
        child._watch = builder._watch
        self.put(builder, child)
        return child


class Collection(Field, Generic[_C]):
    """What list and map fields share."""

    container: type[_C]

    @lazy
    def message_class(self) -> type[State] | None:
        return self.value_class if self.holds_messages else None

    def stored(self, owner: State) -> _C:
        if self.key not in owner._changes:
            return self.parsed(owner)
        value = owner._changes[self.key]
        return self.container() if value is None else value

    def parsed(self, owner: State) -> _C:
        """Return a container of what the owner's base holds."""
        raise NotImplementedError

    def count(self, owner: State) -> int:
        changes = owner._changes
        return len(changes[self.key] or ()) if self.key in changes else len(self.read(owner._base))

    def has(self, owner: State) -> bool:
        return self.count(owner) > 0

    def get(self, owner: State) -> object:
        return self.view(owner, self.export)

    def view(self, owner: State, export: Export) -> object:
        raise NotImplementedError

    def writable(self, builder: State) -> _C:
        """Return the builder's own container, to be changed in place."""
        container = changing(builder)[self.key] = self.stored(builder).writable()
        return container

    def index(self, index: object, size: int, *, inserting: bool = False) -> int:
        position: int = index if type(index) is int else as_int(index, self.full_name, "an int as index")
        if 0 <= position < size + inserting:
            return position
        raise OutOfRangeError(f"index {brief(position)} is out of range for {size} elements", path=self.full_name)

    def _listed(self, values: object) -> list[object]:
        if isinstance(values, (str, bytes, bytearray, memoryview, Mapping)) or not isinstance(values, Iterable):
            raise wrong_type(self.full_name, "a list or another iterable of elements", values)
        return list(values)

    def _view_arguments(self, owner: State, export: Export) -> tuple[_C, Export, FieldDescriptor, bool]:
        container = self.stored(owner)
        if self.holds_messages and not container.attached:
            export = None
        return container, export, self.descriptor, self.key in owner._changes and not container.shared


class ListField(Collection[Items]):
    container = Items

    def parsed(self, owner: State) -> Items:
        return Items(self.read(owner._base), self.message_class, owner._facts.below)

    def view(self, owner: State, export: Export) -> RepeatedView:
        return RepeatedView(*self._view_arguments(owner, export), owner._base)

    def values(self, stored: Items) -> Iterable[Any]:
        return stored

    def element(self, owner: State, index: object) -> Any:
        """Return what is stored at an index."""
        if self.key in owner._changes:
            items = owner._changes[self.key] or ()
            return items[self.index(index, len(items))]
        source = self.read(owner._base)
        value = source[self.index(index, len(source))]
        return wrapped(self.value_class, value, owner._facts.below) if self.holds_messages else value

    def at(self, owner: State, index: object) -> object:
        return self.public(self.element(owner, index))

    def checked(self, values: object) -> Items:
        if hasattr(values, "ndim") and not isinstance(values, (memoryview, State)):
            from dynmsg._messages.storage import arrays

            holder = arrays.holder_of(values, self.descriptor, self.owner.raw_class, self.reach, self.check)
            if holder is not None:
                return Items(self.read(holder), holder=holder)
        return items_of(list(map(self.check, self._listed(values))))

    def set_at(self, builder: Owner, index: object, value: object) -> Owner:
        position, stored = self.index(index, self.count(builder)), self.check(value)
        self.writable(builder)[position] = stored
        return builder

    def add(self, builder: Owner, value: object) -> Owner:
        return self.append(builder, self.check(value))

    def append(self, builder: Owner, stored: object) -> Owner:
        self.writable(builder).tail.append(stored)
        return builder

    def add_all(self, builder: Owner, values: object) -> Owner:
        items = self.checked(values)
        if self.has(builder):
            self.merge(builder, items)
            return builder
        return self.put(builder, items)

    def insert(self, builder: Owner, index: object, value: object) -> Owner:
        position, stored = self.index(index, self.count(builder), inserting=True), self.check(value)
        self.writable(builder).insert(position, stored)
        return builder

    def remove(self, builder: Owner, index: object) -> Owner:
        position = self.index(index, self.count(builder))
        del self.writable(builder)[position]
        return builder

    def merge(self, builder: State, stored: Any) -> None:
        self.writable(builder).tail.extend(stored)

    def child(self, builder: State, index: object) -> State:
        """Return the attached builder of an element."""
        position = self.index(index, self.count(builder))
        return self.writable(builder).child(position, builder)

    def put_in_each(self, builder: State, field: Field, stored: object) -> None:
        """Set a plain scalar field of every element. The elements that are still as parsed cost nothing."""
        items = self.writable(builder)
        items.overlay = items.overlay | {field.key: stored}
        added = [index for start, values in items.added() for index in range(start, start + len(values))]
        for index in range(len(items)) if items.attached else added:
            field.put(self.child(builder, index), stored)

    def add_child(self, builder: State, index: object) -> State:
        self.insert(builder, index, self.value_type.default)
        return self.child(builder, index)

    def children(self, builder: State) -> RepeatedView:
        """Return the attached builders of all elements. Asking again costs only as much as what is new."""
        size = self.count(builder)
        for index in range(self.stored(builder).first_attached, size):
            self.child(builder, index)
        self.stored(builder).first_attached = size
        return self.view(builder, None)


class MapField(Collection[Entries]):
    container = Entries

    @lazy
    def _check_plain_key(self) -> Check:
        return scalar_check(self.key_field.descriptor, f"{self.full_name} key")

    def parsed(self, owner: State) -> Entries:
        base = owner._base
        return Entries(self.read(base), self.message_class, owner._facts.below.below, partial(self._read_all, base))

    def _read_all(self, base: Raw) -> dict[Key, Raw]:
        return dict(self.entries(self.read(base), base))

    def check_key(self, key: object) -> Key:
        """Check a caller's key. Bytes stand only for a string that is not UTF-8, where the schema allows one."""
        if type(key) is bytes and self.key_field.kind == "string" and text_of(key).encode() != key:
            return self.key_field.from_utf8(key)
        checked: Key = self._check_plain_key(key)
        return checked

    def view(self, owner: State, export: Export) -> MapView:
        return MapView(*self._view_arguments(owner, export), self.check_key)

    def values(self, stored: Entries) -> Iterable[Any]:
        return map(stored.get, stored.keys())

    def lookup(self, owner: State, key: object) -> Any:
        """Return what is stored under a key, or None."""
        return self.stored(owner).get(self.check_key(key))

    def value(self, owner: State, key: object, export: Export, *default: object) -> object:
        value = self.lookup(owner, key)
        if value is not None:
            return value if export is None else export(value)
        if default:
            return default[0]
        raise NotFoundError(f"there is no key {brief(key)}", path=self.full_name)

    def checked(self, values: object) -> Entries:
        """Take a mapping, or a list of entry messages as reflection gives it."""
        if isinstance(values, Mapping):
            pairs = [(self.check_key(key), self.check(value)) for key, value in values.items()]
        elif isinstance(values, Iterable) and not isinstance(values, (str, bytes)):
            pairs = [self._pair(entry) for entry in values]
        else:
            raise wrong_type(self.full_name, "a mapping", values)
        entries = Entries()
        for pair in pairs:
            entries.put(*pair)
        return entries

    def put_value(self, builder: Owner, key: object, value: object) -> Owner:
        pair = self.check_key(key), self.check(value)
        self.writable(builder).put(*pair)
        return builder

    def put_all(self, builder: Owner, values: object) -> Owner:
        self.merge(builder, self.checked(values))
        return builder

    def remove(self, builder: Owner, key: object) -> Owner:
        checked = self.check_key(key)
        self.writable(builder).put(checked, None)
        return builder

    def merge(self, builder: State, stored: Any) -> None:
        pairs = stored.items()
        entries = self.writable(builder)
        for pair in pairs:
            entries.put(*pair)

    def child(self, builder: State, key: object) -> State:
        """Return the attached builder of a key's value, adding the key if need be."""
        checked = self.check_key(key)
        entries = self.writable(builder)
        if entries.get(checked) is None:
            entries.put(checked, self.value_type.default)
        return entries.child(checked, builder)

    # Reflection sees a map as Java does: as a repeated field of entry messages, here in the order of their keys.

    def reflect(self, owner: State) -> RepeatedView:
        return RepeatedView(
            items_of([self._entry(*pair) for pair in self.stored(owner).items()]), None, self.descriptor
        )

    def at(self, owner: Any, index: object) -> object:
        entries = self.stored(owner)
        if self.key not in owner._changes:  # Keep the sorted keys, or a loop over the indexes would be quadratic.
            last = getattr(owner, "_last_map", None)
            entries = owner._last_map = last if last is not None and last.source is entries.source else entries
        key = entries.keys()[self.index(index, len(entries))]
        return self._entry(key, entries.get(key))

    def add(self, builder: Owner, entry: object) -> Owner:
        pair = self._pair(entry)
        self.writable(builder).put(*pair)
        return builder

    def set_at(self, builder: Owner, index: object, entry: object) -> Owner:
        position, (key, value) = self.index(index, self.count(builder)), self._pair(entry)
        entries = self.writable(builder)
        if entries.keys()[position] != key:
            entries.put(entries.keys()[position], None)
        entries.put(key, value)
        return builder

    def _entry(self, key: Key, value: Any) -> object:
        entry = self.message_type.builder_class()
        entry._changes.update(key=key, value=value._frozen() if self.holds_messages else value)
        return entry._frozen()

    def _pair(self, entry: object) -> tuple[Key, object]:
        message = self.message_type.check_at(self.full_name)(entry)
        value = self.value_field.get(message) if self.holds_messages else self.value_field.stored(message)
        return self.key_field.stored(message), value


def make_field(descriptor: FieldDescriptor, owner: MessageType) -> Field:
    if is_repeated(descriptor):
        return (MapField if is_map(descriptor) else ListField)(descriptor, owner)
    return (MessageField if descriptor.message_type else ScalarField)(descriptor, owner)
