"""The classes of one pool, each made once, on first use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from dynmsg._descriptors.engine import Descriptor, Raw, is_message
from dynmsg._descriptors.schema_memory import SchemaMemory
from dynmsg._first_use import LOCK
from dynmsg._messages.classes.enums import EnumClass, make_enum
from dynmsg._messages.classes.members import Members
from dynmsg._messages.classes.python_names import camel, free_name
from dynmsg._messages.classes.synthesis import paragraphs, synthesize
from dynmsg._messages.content.meeting import taken
from dynmsg._messages.storage.core import MessageType
from dynmsg._messages.storage.fields import make_field


class Registry:
    """Makes and keeps the types and classes of one pool, as the `TypeSource` of its messages.

    A subclass says in which modules the classes live, what their comments are and how they pickle.

    Attributes:
        name: What an error about a missing field calls the schema. Whoever loads the schema sets it.
    """

    name = ""
    make_field = staticmethod(make_field)
    taken = staticmethod(taken)

    def __init__(self, pool: Raw) -> None:
        self.pool = pool
        self.revision = 0
        self.memory = SchemaMemory()
        self._types: dict[str, MessageType] = {}
        self._members: dict[str, Members] = {}
        self._nested_names: dict[Descriptor, str] = {}  # What a nested type or a oneof is called in its parent's class.
        self._classes: dict[str, tuple[Descriptor, type]] = {}

    def place(self, descriptor: Descriptor) -> tuple[str, str]:
        """Return the module and the name of a top-level type."""
        raise NotImplementedError

    def descriptor(self, name: str) -> Descriptor | None:
        raise NotImplementedError

    def listed(self) -> dict[str, Descriptor]:
        raise NotImplementedError

    def comment(self, descriptor: Descriptor) -> str:
        raise NotImplementedError

    def reduction(self, descriptor: Descriptor) -> tuple[object, ...]:
        raise NotImplementedError

    def message_reduction(self, message_type: MessageType, data: bytes, hidden: Sequence[str]) -> tuple[object, ...]:
        raise NotImplementedError

    def catch_up(self, name: str) -> None:
        """Gain the extensions that a type can hold by now. Only a schema that follows another pool can."""

    def view(self, message_type: MessageType) -> object:
        from dynmsg._messages.views.view_lookup import find_view  # Here, since many programs never need a view.

        return find_view(message_type)

    def message_type(self, descriptor: Descriptor) -> MessageType:
        name = descriptor.full_name
        if name not in self._types:
            with LOCK:
                if name not in self._types:
                    self._types[name] = MessageType(descriptor, self)
        return self._types[name]

    def forget_contents(self) -> None:
        """Drop what is known of what the types can contain, since a new extension may add to that."""
        self.memory = SchemaMemory()
        for message_type in self._types.values():
            message_type.forget_contents()

    def class_of(self, descriptor: Descriptor) -> Any:
        """Return the class of a message, of an enum, or of a oneof's cases."""
        name = descriptor.full_name
        if name not in self._classes:
            with LOCK:
                if name not in self._classes:
                    make = self._make_message if is_message(descriptor) else self._make_enum
                    self._classes[name] = descriptor, make(descriptor)
        return self._classes[name][1]

    def members(self, descriptor: Descriptor) -> Members:
        """Return the names in a type's classes, for stubs and descriptions. The classes do not keep this table."""
        name = descriptor.full_name
        if name not in self._members:
            self._members[name] = Members(self.message_type(descriptor))
        return self._members[name]

    def _make_message(self, descriptor: Descriptor) -> type:
        module, qualname = self.full_place(descriptor)
        message_type = self.message_type(descriptor)
        members = Members(message_type)
        self._nested_names.update((nested, name) for name, nested in members.nested.items())
        cls = synthesize(message_type, members, module, qualname)
        outer = self.class_of(descriptor.containing_type) if descriptor.containing_type else None
        # The class of a map's entries must be where its name says, or cloudpickle would copy it by value.
        if outer and message_type.is_entry and not hasattr(outer, cls.__name__):
            setattr(outer, cls.__name__, cls)
        return cls

    def _make_enum(self, descriptor: Descriptor) -> EnumClass:
        module, qualname = self.full_place(descriptor)
        name = qualname.rpartition(".")[2]
        if hasattr(descriptor, "values"):
            values = [(value.name, value.number) for value in descriptor.values]
            cls = make_enum(name, descriptor, values, is_open=not descriptor.is_closed)
            cls.__doc__ = paragraphs(f"The enum {descriptor.full_name}.", self.comment(descriptor))
            cls._reduction = partial(self.reduction, descriptor)
        else:
            values = [(field.name.upper(), field.number) for field in descriptor.fields]
            values.append((f"{camel(descriptor.name).upper()}_NOT_SET", 0))
            cls = make_enum(name, descriptor, values, is_open=False)
            cls.__doc__ = f"The cases of the oneof {descriptor.full_name}."
            cls._reduction = lambda: (getattr, (self.class_of(descriptor.containing_type), name))
        cls.__module__, cls.__qualname__ = module, qualname
        return cls

    def full_place(self, descriptor: Descriptor) -> tuple[str, str]:
        """Return the module and the qualified name of any type."""
        parent = descriptor.containing_type
        if parent is None:
            return self.place(descriptor)
        outer = self.class_of(parent)
        name = self._nested_names.get(descriptor) or free_name(descriptor.name)  # A map's entry is no member.
        return outer.__module__, f"{outer.__qualname__}.{name}"

    def made(self) -> Iterator[tuple[Descriptor, type]]:
        """Yield each class that exists so far, with its descriptor."""
        for descriptor, cls in list(self._classes.values()):
            yield descriptor, cls
            if is_message(descriptor):
                yield descriptor, vars(cls)["Builder"]
                yield descriptor, vars(cls)["OrBuilder"]
