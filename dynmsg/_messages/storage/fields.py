"""The operations that each shape of field adds to those of `Field`: scalar, message, list and map."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from dynmsg._descriptors.engine import PURE_PYTHON, FieldDescriptor, Raw, is_map, is_repeated
from dynmsg._descriptors.redaction import REDACTED
from dynmsg._descriptors.value_checks import Check, as_int, scalar_check, wrong_type
from dynmsg._errors import ArgumentValueError, Error, NotFoundError, OutOfRangeError, brief
from dynmsg._first_use import lazy
from dynmsg._messages.storage import core
from dynmsg._messages.storage.base import BaseFacts
from dynmsg._messages.storage.containers import Container
from dynmsg._messages.storage.core import Export, Field, MessageType, Owner, State
from dynmsg._messages.storage.entries import Entries, Key
from dynmsg._messages.storage.items import Items, items_of
from dynmsg._messages.storage.read_only import MapView, RepeatedView
from dynmsg._wire.scalar_types import text_of


class ScalarField(Field):
    def __init__(self, descriptor: FieldDescriptor, owner: MessageType) -> None:
        super().__init__(descriptor, owner)
        if PURE_PYTHON and descriptor.type == descriptor.TYPE_FLOAT:  # That engine leaves a default at 64 bits.
            self.read = lambda raw: struct.unpack("f", struct.pack("f", self.reach(raw)))[0]
        self.default = self.read(owner.empty)
        self.is_plain = self._is_attribute and self.kind != "bytes"  # Whether `read_from` is no more than `getattr`.

    def stored(self, owner: State) -> Any:
        changes = owner._changes
        if self.key not in changes:
            return self.read_from(owner._base, owner._facts)
        value = changes[self.key]
        return self.default if value is None else value

    def get(self, owner: State) -> object:
        return self.exported(self.stored(owner))

    def set(self, builder: Owner, value: object) -> Owner:
        return self.put(builder, self.check(value))

    def has(self, owner: State) -> bool:
        if self.has_presence or self.key not in owner._changes:
            return Field.has(self, owner)
        return core.is_set(owner._changes[self.key])


class MessageField(Field):
    def stored(self, owner: State) -> Any:
        """Return the child message or builder, or None."""
        if self.key in owner._changes:
            return owner._changes[self.key]
        base = owner._base
        return core.wrapped(self.value_class, self.read(base), owner._facts.below) if self.in_base(base) else None

    def or_builder(self, owner: State) -> State:
        value: State | None = self.stored(owner)
        return self.value_type.default if value is None else value

    def get(self, owner: State) -> object:
        return core.frozen(self.or_builder(owner), 0)

    def set(self, builder: Owner, value: object) -> Owner:
        stored = self.check(value)
        if stored is not value and type(value) is not dict:
            stored = _in_place_of(self, self.stored(builder), value, stored)
        return self.put(builder, stored)

    def child(self, builder: State) -> State:
        """Return the attached child builder, making it, and the field present, if need be."""
        child: State = core.thawed(self.or_builder(builder))
        child._watch = builder._watch
        self.put(builder, child)
        return child


def _in_place_of(field: Field, old: State | None, value: object, stored: object) -> object:
    """Return the message that replaces `old`. For a plain value, the view says what stays, such as a tensor's name."""
    view = field.value_type.view
    if old is None or view is None or not view.takes(field.value_type, value):
        return stored
    return view.replacing(core.frozen(old, 0), stored)


class Collection(Field):
    """What list and map fields share."""

    @lazy
    def message_class(self) -> type[State] | None:
        return self.value_class if self.holds_messages else None

    def count(self, owner: State) -> int:
        changes = owner._changes
        if self.key not in changes:
            return 0 if owner._base is self.owner.empty else len(self.read(owner._base))
        container = changes[self.key]
        return 0 if container is None else len(container)

    def has(self, owner: State) -> bool:
        return self.count(owner) > 0

    def get(self, owner: State) -> object:
        return self.view(owner, self.export)

    def view(self, owner: State, export: Export) -> object:
        raise NotImplementedError

    def _writable(self, builder: State) -> Any:
        stored: Container = self.stored(builder)
        container = stored.writable()
        self.put(builder, container)
        return container

    def index(self, index: object, size: int, inserting: bool = False) -> int:
        position: int = index if type(index) is int else as_int(index, self.full_name, "an int as index")
        if 0 <= position < size or (inserting and position == size):
            return position
        raise OutOfRangeError(f"index {brief(position)} is out of range for {size} elements", path=self.full_name)

    def _view_arguments(self, owner: State, export: Export) -> tuple[Any, Export, FieldDescriptor, bool]:
        container: Container = self.stored(owner)
        if self.holds_messages and not container.attached:
            export = None
        return container, export, self.descriptor, self.key in owner._changes and not container.shared


class ListField(Collection):
    def stored(self, owner: State) -> Items:
        if self.key in owner._changes:
            items: Items | None = owner._changes[self.key]
            return Items() if items is None else items
        if owner._base is self.owner.empty:
            return Items()
        return self.over(owner._base, owner._facts)

    def over(self, base: Raw, facts: BaseFacts) -> Items:
        """Return the list as a base has it."""
        return Items(self.read(base), self.message_class, facts.below)

    def writable(self, builder: State) -> Items:
        """Return the builder's own list, to be changed in place."""
        items: Items = self._writable(builder)
        return items

    def view(self, owner: State, export: Export) -> RepeatedView:
        return RepeatedView(*self._view_arguments(owner, export), owner._base)

    def values(self, stored: Items) -> Items:
        return stored

    def element(self, owner: State, index: object) -> Any:
        """Return what is stored at an index."""
        if self.key in owner._changes:
            items = self.stored(owner)
            return items.at(self.index(index, len(items)))
        source = self.read(owner._base)
        value = source[self.index(index, len(source))]
        return core.wrapped(self.value_class, value, owner._facts.below) if self.holds_messages else value

    def at(self, owner: State, index: object) -> object:
        return self.exported(self.element(owner, index))

    def java_at(self, owner: State, index: object) -> object:
        stored = self.element(owner, index)
        if self.holds_messages:
            return core.frozen(stored, 0)
        return stored if self.java_export is None else self.java_export(stored)

    def checked(self, values: object, depth: int) -> Items:
        if type(values) is not list and hasattr(values, "ndim") and not isinstance(values, (memoryview, State)):
            from dynmsg._messages.storage import arrays

            holder = arrays.holder_of(values, self.descriptor, self.owner.raw_class, self.reach)
            if holder is not None:
                return Items(self.read(holder), holder=holder)
        items = Items()
        for value in self._listed(values):
            items.tail.append(self.check(value, depth))
        return items

    def _listed(self, values: object) -> list[object]:
        if isinstance(values, (list, tuple)):  # The checks against abstract classes below are slow.
            return list(values)
        if isinstance(values, (str, bytes, bytearray, memoryview, Mapping)) or not isinstance(values, Iterable):
            raise self.redact(wrong_type(self.full_name, "a list or another iterable of elements", values))
        return list(values)

    def set_at(self, builder: Owner, index: object, value: object) -> Owner:
        position = self.index(index, self.count(builder))
        stored = self.check(value)
        items = self.writable(builder)
        if stored is not value and self.holds_messages:
            stored = _in_place_of(self, items[position], value, stored)
        items.replace(position, stored)
        return builder

    def add(self, builder: Owner, value: object) -> Owner:
        return self.append(builder, self.check(value))

    def append(self, builder: Owner, stored: object) -> Owner:
        self.writable(builder).tail.append(stored)
        return builder

    def add_all(self, builder: Owner, values: object) -> Owner:
        items = self.checked(values, 0)
        if self.has(builder):
            self.merge(builder, items)
            return builder
        return self.put(builder, items)

    def insert(self, builder: Owner, index: object, value: object) -> Owner:
        position = self.index(index, self.count(builder), inserting=True)
        stored = self.check(value)
        self.writable(builder).insert(position, stored)
        return builder

    def remove(self, builder: Owner, index: object) -> Owner:
        position = self.index(index, self.count(builder))
        del self.writable(builder)[position]
        return builder

    def merge(self, builder: State, stored: Items) -> None:
        self.writable(builder).tail.extend(stored)

    def child(self, builder: State, index: object) -> State:
        """Return the attached builder of an element."""
        position = self.index(index, self.count(builder))
        return self.writable(builder).child(position, builder)

    def add_child(self, builder: State, index: object) -> State:
        position = self.index(index, self.count(builder), inserting=True)
        items = self.writable(builder)
        items.insert(position, self.value_type.default)
        return items.child(position, builder)

    def children(self, builder: State) -> RepeatedView:
        """Return the attached builders of all elements. Asking again costs only as much as what is new."""
        size = self.count(builder)
        for index in range(self.stored(builder).first_attached, size):
            self.child(builder, index)
        self.stored(builder).first_attached = size
        return self.view(builder, None)


class MapField(Collection):
    @lazy
    def _check_plain_key(self) -> Check:
        return scalar_check(self.key_field.descriptor, f"{self.full_name} key")

    def stored(self, owner: State) -> Entries:
        if self.key in owner._changes:
            entries: Entries | None = owner._changes[self.key]
            return Entries() if entries is None else entries
        return Entries() if owner._base is self.owner.empty else self.over(owner._base, owner._facts)

    def over(self, base: Raw, facts: BaseFacts) -> Entries:
        """Return the map as a base has it."""
        return Entries(self.read(base), self.message_class, facts.below.below, partial(self._read_all, base))

    def writable(self, builder: State) -> Entries:
        """Return the builder's own map, to be changed in place."""
        entries: Entries = self._writable(builder)
        return entries

    def _read_all(self, base: Raw) -> dict[Key, Raw]:
        return dict(self.entries(self.read(base), base))

    def check_key(self, key: object) -> Key:
        """Check a caller's key. Bytes stand only for a string that is not UTF-8, where the schema allows one."""
        if type(key) is bytes and self.key_field.kind == "string" and text_of(key).encode() != key:
            return self.key_field.from_utf8(key)
        try:
            checked: Key = self._check_plain_key(key)
        except Error as error:
            self.redact(error)
            raise
        return checked

    def view(self, owner: State, export: Export) -> MapView:
        return MapView(*self._view_arguments(owner, export), self.check_key)

    def values(self, stored: Entries) -> Iterable[object]:
        return map(stored.get, stored.keys())

    def lookup(self, owner: State, key: object) -> object:
        """Return what is stored under a key, or None."""
        entries = self.stored(owner)
        return entries.get(self.check_key(key))

    def value(self, owner: State, key: object, export: Export, *default: object) -> object:
        value = self.lookup(owner, key)
        if value is not None:
            return value if export is None else export(value)
        if default:
            return default[0]
        raise NotFoundError(f"there is no key {REDACTED if self.is_redacted else brief(key)}", path=self.full_name)

    def checked(self, values: object, depth: int) -> Entries:
        """Take a mapping, or a list of entry messages as reflection gives it."""
        entries = Entries()
        if isinstance(values, (dict, Mapping)):
            for key, value in values.items():
                entries.put(self.check_key(key), self.check(value, depth))
        elif isinstance(values, Iterable) and not isinstance(values, (str, bytes)):
            for entry in values:
                key, value = self._pair(entry, depth)
                entries.put(key, value)
        else:
            raise self.redact(wrong_type(self.full_name, "a mapping", values))
        return entries

    def put_value(self, builder: Owner, key: object, value: object) -> Owner:
        checked = self.check_key(key)
        stored = self.check(value)
        self.writable(builder).put(checked, stored)
        return builder

    def put_all(self, builder: Owner, values: object) -> Owner:
        self.merge(builder, self.checked(values, 0))
        return builder

    def remove(self, builder: Owner, key: object) -> Owner:
        checked = self.check_key(key)
        self.writable(builder).put(checked, None)
        return builder

    def merge(self, builder: State, stored: Entries) -> None:
        pairs = stored.items()
        entries = self.writable(builder)
        for key, value in pairs:
            entries.put(key, value)

    def child(self, builder: State, key: object) -> State:
        """Return the attached builder of a key's value, adding the key if need be."""
        checked = self.check_key(key)
        entries = self.writable(builder)
        if entries.get(checked) is None:
            entries.put(checked, self.value_type.default)
        return entries.child(checked, builder)

    # Reflection sees a map as Java does: as a repeated field of entry messages, here in the order of their keys.

    def reflect(self, owner: State) -> RepeatedView:
        entries = [self._entry(key, value) for key, value in self.stored(owner).items()]
        return RepeatedView(items_of(entries), None, self.descriptor)

    def at(self, owner: Any, index: object) -> object:
        entries = self.stored(owner)
        if self.key not in owner._changes:  # Keep the sorted keys, or a loop over the indexes would be quadratic.
            last = getattr(owner, "_last_map", None)
            if last is not None and last.source is entries.source:
                entries = last
            owner._last_map = entries
        key = entries.keys()[self.index(index, len(entries))]
        return self._entry(key, entries.get(key))

    def add(self, builder: Owner, entry: object) -> Owner:
        key, value = self._pair(entry)
        self.writable(builder).put(key, value)
        return builder

    def set_at(self, builder: Owner, index: object, entry: object) -> Owner:
        position = self.index(index, self.count(builder))
        key, value = self._pair(entry)
        if not self.writable(builder).replace(position, key, value):
            reason = (
                f"an entry with the key {REDACTED if self.is_redacted else brief(key)} cannot be at index {position}, "
                "since a map's entries are in the order of their keys: to change keys, give setField all the entries"
            )
            raise ArgumentValueError(reason, path=self.full_name)
        return builder

    def _entry(self, key: Key, value: object) -> object:
        entry = self.message_type.new_builder()
        entry._changes.update(key=key, value=value._frozen() if isinstance(value, State) else value)
        return entry._frozen()

    def _pair(self, entry: object, depth: int = 0) -> tuple[Key, object]:
        message = self.message_type.converted(entry, self.full_name, depth)
        value = self.value_field.get(message) if self.holds_messages else self.value_field.stored(message)
        return self.key_field.stored(message), value


def make_field(descriptor: FieldDescriptor, owner: MessageType) -> Field:
    if is_repeated(descriptor):
        return MapField(descriptor, owner) if is_map(descriptor) else ListField(descriptor, owner)
    return MessageField(descriptor, owner) if descriptor.message_type else ScalarField(descriptor, owner)
