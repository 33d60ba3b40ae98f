"""Paths and statements as docs/paths.md describes them, run slowly and plainly on google.protobuf's messages.

It shares no code with dynmsg, not even a parser: a path is a list of the steps below, and each can spell itself.
A path leads to *addresses*. An address is a tuple of `(field, key)`, where the key is an index, a map's key or None.
A *value* is plain Python: a dict for a message or a map, a list for a list, and a number for an enum.
"""

import json
import operator
from base64 import b64encode
from dataclasses import dataclass
from typing import NamedTuple

from park_types import is_list, is_map, is_repeated, value_field

COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


class Refused(Exception):
    """The docs say that the statement is an error."""


class Hop(NamedTuple):
    field: object
    key: object = None


# Reading


def read(message, address):
    """Return what is at an address, or None if the field is unset or the element is missing."""
    value = message
    for field, key in address:
        if value is None or (field.has_presence and not value.HasField(field.name)):
            return None
        value = getattr(value, field.name)
        if key is not None:
            is_there = key in value if is_map(field) else key < len(value)
            value = value[key] if is_there else None
    return value


def is_set(message, address):
    """Say whether a place is set, not zero, or not empty."""
    value = read(message, address)
    field, key = address[-1]
    if value is None or field.has_presence or key is not None:
        return value is not None
    return bool(value)


def keys_at(message, address):
    container = read(message, address) or ()
    return sorted(container) if is_map(address[-1].field) else list(range(len(container)))


def with_key(address, key):
    return (*address[:-1], Hop(address[-1].field, key))


def messages_from(message, address):
    """Yield the address of a message, and those of all the messages below it."""
    yield address
    for field, _ in read(message, address).ListFields():
        if value_field(field).message_type:
            child = (*address, Hop(field))
            for key in keys_at(message, child) if is_repeated(field) else [None]:
                yield from messages_from(message, with_key(child, key))


def plain(field, value, is_element):
    """Return a copy of what `read` gave, as a value."""
    if is_map(field) and not is_element:
        return {key: plain(field, value[key], True) for key in value}
    if is_list(field) and not is_element:
        return [plain(field, element, True) for element in value]
    if value_field(field).message_type:
        return {inner.name: plain(inner, content, False) for inner, content in value.ListFields()}
    return value


def value_at(message, address):
    field, key = address[-1]
    return plain(field, read(message, address), key is not None)


# Steps. Each `follow` returns the addresses that it leads to, which need not exist.


@dataclass
class Name:
    field: object
    is_single = True

    def follow(self, message, address):
        return [(*address, Hop(self.field))]

    def __str__(self):
        return f".{self.field.name}"


@dataclass
class Key:
    key: object
    is_single = True

    def follow(self, message, address):
        return [with_key(address, self.key)]

    def __str__(self):
        return f"[{json.dumps(self.key)}]"


@dataclass
class Index:
    index: int
    is_single = True

    def follow(self, message, address):
        indexes = keys_at(message, address)
        return [with_key(address, indexes[self.index])] if -len(indexes) <= self.index < len(indexes) else []

    def __str__(self):
        return f"[{self.index}]"


@dataclass
class Slice:
    """With neither end it is `[*]`, which also serves maps."""

    start: int | None = None
    stop: int | None = None
    is_single = False

    def follow(self, message, address):
        return [with_key(address, key) for key in keys_at(message, address)[self.start : self.stop]]

    def __str__(self):
        if self.start is None and self.stop is None:
            return "[*]"
        return f"[{self.start}:{self.stop}]".replace("None", "")


@dataclass
class Where:
    condition: object
    is_single = False

    def follow(self, message, address):
        field, key = address[-1]
        candidates = Slice().follow(message, address) if is_repeated(field) and key is None else [address]
        present = [candidate for candidate in candidates if read(message, candidate) is not None]
        return [candidate for candidate in present if self.condition.holds(message, candidate)]

    def __str__(self):
        return f"[{self.condition}]"


@dataclass
class Descent:
    field: object
    is_single = False

    def follow(self, message, address):
        return [(*holder, Hop(self.field)) for holder in messages_from(message, address)]

    def __str__(self):
        return f"..{self.field.name}"


def spell_path(steps):
    text = "".join(map(str, steps))
    return text if text.startswith("..") else text.removeprefix(".")


def places(message, steps, start=(), *, makes_parents=False):
    """Return the addresses that a path names. Their parents exist, unless a write may make them."""
    addresses = [start]
    for step in steps:
        makes_parents = makes_parents and step.is_single
        if not makes_parents:
            addresses = [address for address in addresses if read(message, address) is not None]
        addresses = [found for address in addresses for found in step.follow(message, address)]
    return list(dict.fromkeys(addresses))


def matches(message, steps, start=()):
    """Return the addresses that a path matches when it is read."""
    found = [address for address in places(message, steps, start) if read(message, address) is not None]
    if steps and isinstance(steps[-1], Descent):
        return [address for address in found if is_set(message, address)]
    return found


# Conditions


@dataclass
class Present:
    steps: list

    def holds(self, message, address):
        return any(is_set(message, found) for found in matches(message, self.steps, address))

    def __str__(self):
        return spell_path(self.steps)


@dataclass
class Compare:
    """A test of a field of the element, or with no field, of the element itself."""

    field: object
    sign: str
    literal: object

    def holds(self, message, address):
        value = read(message, address)
        if self.field is None:
            values = [value]
        elif is_repeated(self.field):
            values = getattr(value, self.field.name)
        elif self.field.containing_oneof and not value.HasField(self.field.name):
            values = []
        else:
            values = [getattr(value, self.field.name)]
        return any(COMPARISONS[self.sign](value, self.literal) for value in values)

    def __str__(self):
        return f"{self.field.name if self.field else '@'} {self.sign} {json.dumps(self.literal)}"


@dataclass
class Not:
    condition: object

    def holds(self, message, address):
        return not self.condition.holds(message, address)

    def __str__(self):
        return f"not ({self.condition})"


@dataclass
class Joined:
    word: str
    conditions: list

    def holds(self, message, address):
        results = [condition.holds(message, address) for condition in self.conditions]
        return all(results) if self.word == "and" else any(results)

    def __str__(self):
        return f" {self.word} ".join(f"({condition})" for condition in self.conditions)


# Writing


def refuse_rival(message, field):
    oneof = field.containing_oneof
    if oneof and message.WhichOneof(oneof.name) not in (None, field.name):
        raise Refused(f"{field.name} would discard {message.WhichOneof(oneof.name)}")


def holder_of(message, address):
    """Return the message that has an address's last field, and make it if it is missing."""
    for field, key in address[:-1]:
        refuse_rival(message, field)
        message = getattr(message, field.name)
        if key is not None:
            message = message[key]
        message.SetInParent()
    refuse_rival(message, address[-1].field)
    return message


def merge(message, value):
    """Merge a dict of fields into a message. A zero that the dict has is applied."""
    message.SetInParent()
    for name, content in value.items():
        field = message.DESCRIPTOR.fields_by_name[name]
        refuse_rival(message, field)
        if is_repeated(field):
            extend(message, field, content)
        elif field.message_type:
            merge(getattr(message, name), content)
        else:
            setattr(message, name, content)
    return message


def extend(holder, field, content):
    container = getattr(holder, field.name)
    if is_map(field):
        for key, value in content.items():
            put(holder, Hop(field, key), value)
    elif field.message_type:
        for value in content:
            merge(container.add(), value)
    else:
        container.extend(content)


def put(holder, hop, value):
    field, key = hop
    if key is None:
        holder.ClearField(field.name)
        merge(holder, {field.name: value})
    elif value_field(field).message_type:
        element = getattr(holder, field.name)[key]
        element.Clear()
        merge(element, value)
    else:
        getattr(holder, field.name)[key] = value


def remove(message, address):
    holder, (field, key) = read(message, address[:-1]), address[-1]
    if key is None:
        holder.ClearField(field.name)
    else:
        del getattr(holder, field.name)[key]


def last_first(addresses):
    """Sort so that inner places come before those around them, and no removal shifts a place that is still to come."""
    if not addresses:
        raise Refused("nothing matches")

    def position(address):
        return [(field.number, key is not None, key) for field, key in address]

    return sorted(addresses, key=position, reverse=True)


def spell_value(field, value, is_element):
    if is_map(field) and not is_element:
        entries = [f"{json.dumps(key)}: {spell_value(field, value[key], True)}" for key in value]
        return "{" + ", ".join(entries) + "}"
    if is_list(field) and not is_element:
        return "[" + ", ".join(spell_value(field, element, True) for element in value) + "]"
    field = value_field(field)
    if field.message_type:
        fields = field.message_type.fields_by_name
        return "{" + ", ".join(f"{name}: {spell_value(fields[name], value[name], False)}" for name in value) + "}"
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    return f'!!binary "{b64encode(value).decode()}"' if isinstance(value, bytes) else json.dumps(value)


# Statements. Each `run` changes a message in place.


@dataclass
class Write:
    """`=`, `+=` or `*=`. `spelled` is the value as the statement has it."""

    steps: list
    sign: str
    value: object
    spelled: str

    def run(self, message):
        for address in last_first(places(message, self.steps, makes_parents=True)):
            holder, hop = holder_of(message, address), address[-1]
            if self.sign == "=":
                put(holder, hop, self.value)
            elif is_repeated(hop.field) and hop.key is None:
                extend(holder, hop.field, self.value)
            else:
                old = getattr(holder, hop.field.name)
                if hop.key is not None:
                    old = old[hop.key]
                if self.sign == "*=":
                    merge(old, self.value)
                else:
                    put(holder, hop, old + self.value)

    def __str__(self):
        return f"{spell_path(self.steps)} {self.sign} {self.spelled}"


@dataclass
class Delete:
    steps: list

    def run(self, message):
        for address in last_first(matches(message, self.steps)):
            remove(message, address)

    def __str__(self):
        return f"del {spell_path(self.steps)}"


@dataclass
class Insert:
    """`steps` lead to lists. The index may be a list's length."""

    steps: list
    index: int
    value: object
    spelled: str

    def run(self, message):
        for address in last_first(places(message, self.steps, makes_parents=True)):
            holder = holder_of(message, address)
            elements = value_at(message, address)
            if self.index > len(elements):
                raise Refused("the list is too short")
            elements.insert(self.index, self.value)
            put(holder, address[-1], elements)

    def __str__(self):
        return f"insert {spell_path(self.steps)}[{self.index}] = {self.spelled}"


@dataclass
class Transfer:
    """`copy` or `move`, within each message that `shared` matches. `source` names one place in it."""

    verb: str
    shared: list
    source: list
    target: list

    def run(self, message):
        pairs = {}
        for scope in matches(message, self.shared):
            sources = matches(message, self.source, scope)
            targets = places(message, self.target, scope, makes_parents=True)
            if sources and targets:
                pairs[scope] = sources[0], value_at(message, sources[0]), targets
        for scope in last_first(list(pairs)):
            source, value, targets = pairs[scope]
            leaves_first = self.verb == "move" and source[-1].field.containing_oneof  # So it is no rival of a target.
            if leaves_first:
                remove(message, source)
            for target in targets:
                put(holder_of(message, target), target[-1], value)
            if self.verb == "move" and not leaves_first:
                remove(message, source)

    def __str__(self):
        return f"{self.verb} {spell_path(self.shared + self.source)} to {spell_path(self.shared + self.target)}"


@dataclass
class Reorder:
    """A `move` within the list that `steps` name. The element ends up at the second index."""

    steps: list
    old: int
    new: int

    def run(self, message):
        for address in last_first(matches(message, self.steps)):
            elements = value_at(message, address)
            elements.insert(self.new, elements.pop(self.old))
            put(holder_of(message, address), address[-1], elements)

    def __str__(self):
        return f"move {spell_path(self.steps)}[{self.old}] to {spell_path(self.steps)}[{self.new}]"


def edited(message, statements):
    """Return a copy of a message after some statements, or raise `Refused`."""
    result = type(message).FromString(message.SerializeToString())
    for statement in statements:
        statement.run(result)
    return result
