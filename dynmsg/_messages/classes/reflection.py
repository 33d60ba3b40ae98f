"""What messages and builders can both be asked, for any descriptor."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor
from dynmsg._displayed import Displayed
from dynmsg._errors import ArgumentTypeError, ArgumentValueError
from dynmsg._messages.classes.enums import EnumClass
from dynmsg._messages.content.printing import to_redacted_string, to_repr, to_string
from dynmsg._messages.content.required import missing
from dynmsg._messages.content.unknown_fields import unknown_of
from dynmsg._messages.storage.core import Field, State
from dynmsg._messages.storage.fields import ListField, MapField, MessageField, ScalarField
from dynmsg._messages.streams.unknown_field_set import UnknownFieldSet

if TYPE_CHECKING:
    from dynmsg._messages.classes.message import Message

FieldName = FieldDescriptor  # Or a name, or a number.

_C = TypeVar("_C", bound=type)
_F = TypeVar("_F", bound=Field)
_G = TypeVar("_G", bound=Field)

_SHAPES: dict[type[Field], str] = {
    ScalarField: "a singular scalar field",
    MessageField: "a singular message field",
    ListField: "a repeated field",
    MapField: "a map",
}


class MessageClass(type):
    """The class of message and builder classes."""

    _parser: object

    @property
    def __signature__(cls) -> object:
        """The keyword constructor's signature; made on demand, since importing `inspect` is slow."""
        message_type = getattr(cls, "_type", None)
        if message_type is None or not hasattr(cls, "toBuilder"):
            return None
        from inspect import Parameter, Signature

        names = list(message_type.attributes)
        if message_type.view:
            names += [name for name in message_type.view.members if name not in names]
        return Signature([Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in names])


def _reduce_class(cls: _C) -> str | tuple[Callable[..., _C], tuple[object, ...]]:
    reduction = vars(cls).get("_reduction")
    return cls.__qualname__ if reduction is None else reduction()


copyreg.pickle(MessageClass, _reduce_class)
copyreg.pickle(EnumClass, _reduce_class)


def field_shaped(state: State, name: FieldName, call: str, shape: type[_F], other: type[_G]) -> _F | _G:
    """Return the field that a reflective call names, if it has one of the shapes that the call works on."""
    field = state._type.field(name)
    if isinstance(field, (shape, other)):
        return field
    expected = " or ".join(dict.fromkeys((_SHAPES[shape], _SHAPES[other])))
    raise ArgumentValueError(f"{call} takes {expected}, and this is {_SHAPES[type(field)]}", path=field.full_name)


class MessageOrBuilder(State, Displayed, metaclass=MessageClass):
    """The getters that messages and builders share.

    A field is given by its descriptor, name or number, an extension also by its full name, and a oneof by its
    descriptor or name. No getter changes anything. A list or map that one returns keeps its elements, though an
    element with an attached builder shows that builder's later edits.
    """

    __slots__ = ("__weakref__", "_last_map")

    def __init_subclass__(cls) -> None:
        """Refuse a subclass of a type's message or builder class, whose instances nothing would ever make."""
        super().__init_subclass__()
        for base in cls.__bases__:
            if hasattr(base, "_type") and MessageOrBuilder not in base.__bases__:  # `XOrBuilder` is a base of both.
                reason = f"{base.__qualname__} cannot be subclassed: write a function, or a class that holds a message"
                raise ArgumentTypeError(reason)

    @classmethod
    def getDescriptor(cls) -> Descriptor:
        """Return the type's `google.protobuf.descriptor.Descriptor`."""
        return cls._type.descriptor

    def getDescriptorForType(self) -> Descriptor:
        """Return the type's `google.protobuf.descriptor.Descriptor`."""
        return self._type.descriptor

    def getDefaultInstanceForType(self) -> Message:
        """Return the message of this type that has nothing set."""
        return cast("Message", self._type.default)

    def getField(self, field: FieldName) -> Any:
        """Return a field's value, or its default. As in Java, a map is a list of entry messages."""
        return self._type.field(field).reflect(self)

    def hasField(self, field: FieldName) -> bool:
        """Say whether a singular field is set; for one without presence, whether it differs from its default."""
        return field_shaped(self, field, "hasField", ScalarField, MessageField).has(self)

    def getRepeatedFieldCount(self, field: FieldName) -> int:
        """Return the number of elements of a repeated field, or of entries of a map."""
        return field_shaped(self, field, "getRepeatedFieldCount", ListField, MapField).count(self)

    def getRepeatedField(self, field: FieldName, index: int) -> Any:
        """Return one element, or one entry in the order of the keys. A negative index is out of range."""
        return field_shaped(self, field, "getRepeatedField", ListField, MapField).at(self, index)

    def getAllFields(self) -> Mapping[FieldDescriptor, Any]:
        """Return the fields and extensions that are set, by descriptor, in the order of their numbers."""
        return MappingProxyType({field.descriptor: field.reflect(self) for field, _ in self._type.present(self)})

    def hasOneof(self, oneof: Descriptor | str) -> bool:
        """Say whether a member of a oneof is set."""
        return self._type.oneof(oneof).which(self) is not None

    def getOneofFieldDescriptor(self, oneof: Descriptor | str) -> FieldDescriptor | None:
        """Return the member of a oneof that is set, or None."""
        field = self._type.oneof(oneof).which(self)
        return None if field is None else field.descriptor

    def getUnknownFields(self) -> UnknownFieldSet:
        """Return the fields that were parsed but are not in the schema."""
        return unknown_of(self)

    def isInitialized(self) -> bool:
        """Say whether all required fields are set, at every depth."""
        return next(missing(self), None) is None

    def findInitializationErrors(self) -> tuple[str, ...]:
        """Return the paths of the required fields that are not set."""
        return tuple(missing(self))

    def getInitializationErrorString(self) -> str:
        """Return those paths, with commas between them."""
        return ", ".join(missing(self))

    def toString(self) -> str:
        """Return the text format, with unknown fields by number. `str` hides `debug_redact` fields in it."""
        return to_string(self)

    def equals(self, other: object) -> bool:
        """Return `self == other`: by content for messages, by identity for builders."""
        return self == other

    def hashCode(self) -> int:
        """Return `hash(self)` in 32 bits. It differs between processes."""
        return hash(self) % (1 << 32) - (1 << 31)

    def __str__(self) -> str:
        return to_redacted_string(self)

    def __repr__(self) -> str:
        return to_repr(self)
