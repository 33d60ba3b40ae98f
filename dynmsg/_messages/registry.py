"""The classes of one pool, each made once, on first use."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from dynmsg._first_use import LOCK
from dynmsg._formats.descriptors import Descriptor
from dynmsg._messages.enums import make_enum
from dynmsg._messages.layout import MessageType
from dynmsg._messages.members import Members
from dynmsg._messages.names import camel, free_name
from dynmsg._messages.synthesis import paragraphs, synthesize


def is_message(descriptor: Descriptor) -> bool:
    return hasattr(descriptor, "fields_by_name")


class Registry:
    """A `TypeSource`. A subclass says where its classes live, what their comments are and how they pickle."""

    def __init__(self, pool: Any) -> None:
        self.pool = pool
        self.revision = 0
        self._types: dict[str, MessageType] = {}
        self._members: dict[str, Members] = {}
        self._enums: dict[str, Any] = {}

    def place(self, descriptor: Descriptor) -> tuple[str, str]:
        """Return the module and the name of a top-level type."""
        raise NotImplementedError

    def comment(self, descriptor: Any) -> str:
        raise NotImplementedError

    def reduction(self, descriptor: Descriptor) -> tuple[Any, ...]:
        raise NotImplementedError

    def class_of(self, descriptor: Descriptor) -> Any:
        return self.message_type(descriptor).message_class if is_message(descriptor) else self.enum_class(descriptor)

    def message_type(self, descriptor: Descriptor) -> MessageType:
        name = descriptor.full_name
        if name not in self._types:
            with LOCK:
                if name not in self._types:
                    place = self.full_place(descriptor)
                    layout = MessageType(descriptor, self)
                    self._members[name] = Members(layout)
                    synthesize(layout, self._members[name], *place)
                    if descriptor.containing_type and descriptor.GetOptions().map_entry:
                        self._adopt(layout.message_class, self.class_of(descriptor.containing_type))
                    self._types[name] = layout
        return self._types[name]

    @staticmethod
    def _adopt(entry: type, outer: type) -> None:
        """Put the class of a map's entries where its name says. cloudpickle would otherwise copy it by value."""
        if not hasattr(outer, entry.__name__):
            setattr(outer, entry.__name__, entry)

    def members(self, descriptor: Descriptor) -> Members:
        return self._members[self.message_type(descriptor).name]

    def enum_class(self, descriptor: Descriptor) -> Any:
        """Return the class of an enum, or of a oneof's cases."""
        name = descriptor.full_name
        if name not in self._enums:
            with LOCK:
                if name not in self._enums:
                    self._enums[name] = self._make_enum(descriptor)
        return self._enums[name]

    def _make_enum(self, descriptor: Descriptor) -> Any:
        module, qualname = self.full_place(descriptor)
        name = qualname.rpartition(".")[2]
        cls: Any
        if hasattr(descriptor, "values"):
            values = [(value.name, value.number) for value in descriptor.values]
            cls = make_enum(name, descriptor, values, is_open=not descriptor.is_closed)
            cls.__doc__ = paragraphs(f"The enum {descriptor.full_name}.", self.comment(descriptor))
            cls._reduction = partial(self.reduction, descriptor)
        else:
            values = [(field.name.upper(), field.number) for field in descriptor.fields]
            cls = make_enum(
                name, descriptor, [*values, (f"{camel(descriptor.name).upper()}_NOT_SET", 0)], is_open=False
            )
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
        names = (name for name, each in self.members(parent).nested.items() if each is descriptor)
        return outer.__module__, f"{outer.__qualname__}.{next(names, free_name(descriptor.name))}"

    def made(self) -> Iterator[tuple[Descriptor, Any]]:
        """Yield each class that exists so far, with its descriptor."""
        for layout in list(self._types.values()):
            cls = layout.message_class
            yield from ((layout.descriptor, each) for each in (cls, cls.Builder, cls.OrBuilder))
        yield from ((cls._descriptor, cls) for cls in list(self._enums.values()))
