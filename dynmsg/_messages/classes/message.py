"""The base class of all messages."""

from __future__ import annotations

from typing import Any, ClassVar, TypeAlias, TypeVar, cast, overload

from dynmsg import _hooks
from dynmsg._descriptors.engine import Descriptor
from dynmsg._errors import ArgumentTypeError, InvalidProtocolBufferException
from dynmsg._formats import binary
from dynmsg._messages.classes.builder import Builder as _Builder
from dynmsg._messages.classes.reflection import MessageOrBuilder
from dynmsg._messages.content import fold, meeting, parsing
from dynmsg._messages.content.equality import content_hash, equal
from dynmsg._messages.content.extensions import ExtensionRegistry, hidden_in, restricted
from dynmsg._messages.content.parsing import Offset, Parser
from dynmsg._messages.content.required import require
from dynmsg._messages.storage.core import State, full_name_of, thawed, wrap
from dynmsg._messages.streams import binary_io

_M = TypeVar("_M", bound="Message")


class Message(MessageOrBuilder):
    """An immutable message. Its class takes fields as keywords; None leaves one unset, and a dict makes a message.

    `==` compares by content, unknown fields included: NaN equals NaN, and 0.0 differs from -0.0. The other
    message may be of the same type in another schema, or in google.protobuf.
    """

    __slots__ = ("_has_required", "_hash", "_size")  # Each is set only once it is known.

    Builder: TypeAlias = _Builder

    _parser: ClassVar[Parser[Any]]
    _hash: int
    _size: int

    def __new__(cls: type[_M], /, **fields: object) -> _M:
        if not hasattr(cls, "_type"):
            raise ArgumentTypeError("Message is a base class: take a type's class from dynmsg.tf or from load()")
        message: _M = cls._type.built(cls._type.filled(fields))
        return message

    @classmethod
    def getDefaultInstance(cls: type[_M], descriptor: Descriptor = None) -> _M:
        """Return the message that has nothing set. `Message` itself takes a descriptor, and a type's class none."""
        if cls is Message:
            return cast(_M, _hooks.class_for_descriptor(descriptor)._type.default)
        if descriptor is not None:
            raise ArgumentTypeError("only Message.getDefaultInstance takes a descriptor", path=cls._type.name)
        return cast(_M, cls._type.default)

    def getDefaultInstanceForType(self: _M) -> _M:
        """Return the message of this type that has nothing set."""
        return self.getDefaultInstance()

    @classmethod
    def newBuilder(cls: type[_M], prototype: Any = None) -> _Builder[_M]:
        """Return a builder that is empty, or has a message's content. `Message` itself also takes a descriptor."""
        if cls is Message:
            is_message = full_name_of(prototype) is not None
            own = _hooks.class_for_descriptor(meeting.descriptor_of(prototype) if is_message else prototype)
            return cast("_Builder[_M]", own.newBuilder(prototype if is_message else None))
        builder: _Builder[_M] = cls._type.new_builder()
        return builder if prototype is None else builder._merge_own(prototype)

    def newBuilderForType(self: _M) -> _Builder[_M]:
        """Return an empty builder of this type."""
        return self.newBuilder()

    def toBuilder(self: _M) -> _Builder[_M]:
        """Return a builder with this content, which it shares and does not copy."""
        builder: _Builder[_M] = thawed(self)
        return builder

    @overload
    @classmethod
    def parseFrom(
        cls: type[_M],
        source: object,
        offset: Offset = None,
        length: int | None = None,
        registry: ExtensionRegistry | None = None,
    ) -> _M: ...
    @overload
    @classmethod
    def parseFrom(
        cls: type[_M], descriptor: Descriptor, source: object, registry: ExtensionRegistry | None = None, /
    ) -> _M: ...
    @classmethod
    def parseFrom(cls: type[_M], source: object, offset: Any = None, length: Any = None, registry: Any = None) -> _M:
        """Parse bytes, a range of them, a binary file or a `CodedInputStream`. A registry may also come second.

        `Message` itself takes a descriptor, the data and perhaps a registry, as Java's `DynamicMessage` does.

        Raises:
            InvalidProtocolBufferException: The data is damaged, past a limit, or lacks required fields.
        """
        if cls is Message:
            return cast(_M, _parsed_by_descriptor(source, offset, length, registry))
        message_type = cls._type
        if type(source) is bytes and offset is None and length is None and registry is None:
            if message_type.can_hold_extensions:
                message_type.catch_up()
            try:
                base = binary.parse(source, message_type.raw_class)
            except InvalidProtocolBufferException as error:
                raise parsing.with_unfinished(error, message_type.message_class, source) from None
            message: _M = wrap(message_type.message_class, base, len(source))
        else:
            message = parsing.parse(message_type.message_class, source, offset, length, registry)[0]
        if message_type.can_lack_required:
            require(message, InvalidProtocolBufferException)
        return message

    @classmethod
    def parseDelimitedFrom(cls: type[_M], source: object, registry: ExtensionRegistry | None = None) -> _M | None:
        """Read a length and then a message from a binary file, and no more. Return None at a clean end."""
        return cls.parser().parseDelimitedFrom(source, registry)

    @classmethod
    def parser(cls: type[_M]) -> Parser[_M]:
        """Return the type's parser, which can also parse messages that lack required fields."""
        return cls._parser

    def getParserForType(self: _M) -> Parser[_M]:
        """Return the type's parser."""
        return self.parser()

    def toByteArray(self) -> bytes:
        """Serialize. Map entries come in any order; `dynmsg.encode` and `writeTo` take longer to sort them.

        Raises:
            EncodeError: The message is past 100 levels or 2 GiB, so it could not be read back.
        """
        return fold.to_bytes(self, False)

    toByteString = toByteArray

    def getSerializedSize(self) -> int:
        """Return the length of `toByteArray()`. The first call serializes."""
        if not hasattr(self, "_size"):
            self._size = sum(map(len, fold.to_ranges(self)))
        return self._size

    def writeTo(self, output: object) -> None:
        """Serialize to a binary file or a `CodedOutputStream`."""
        binary_io.write(output, fold.to_pieces(self))

    def writeDelimitedTo(self, output: object) -> None:
        """Write the length and then the message, as `parseDelimitedFrom` reads them."""
        binary_io.write(output, binary_io.with_length(fold.to_pieces(self)))

    def __eq__(self, other: object) -> bool:
        if type(other) is type(self):
            return equal(self, other)
        if full_name_of(other) != self._type.name or (isinstance(other, State) and other._is_builder):
            return NotImplemented
        return meeting.equal_across(self, other)

    def __hash__(self) -> int:
        if not hasattr(self, "_hash"):
            self._hash = content_hash(self)
        return self._hash

    def __copy__(self: _M) -> _M:
        return self

    def __deepcopy__(self: _M, memo: object) -> _M:
        return self

    def __replace__(self: _M, /, **fields: object) -> _M:
        """Return a message with other values in some fields, for `copy.replace`. They are given as to the class."""
        message_type = self._type
        members = {}  # Such as a tensor's `values`, which are set last and by its other fields.
        if message_type.view:
            for name in (fields.keys() & message_type.view.members.keys()) - message_type.by_key.keys():
                members[name] = fields.pop(name)
        given = message_type.filled(fields)
        builder = thawed(self)
        for name, value in fields.items():
            if value is None:
                (message_type.attributes.get(name) or message_type.field(name)).clear(builder)
        for key, stored in given._changes.items():
            message_type.by_key[key].put(builder, stored)
        if members:
            message_type.fill_members(builder, members)
        return cast(_M, message_type.built(builder))

    def __reduce__(self) -> tuple[object, ...]:
        return self._type.types.message_reduction(self._type, fold.to_bytes(self), hidden_in(self))

    @classmethod
    def _unpickled(cls: type[_M], data: bytes, *hidden: str) -> _M:  # Stored pickles name this method.
        message = cls.parser().parsePartialFrom(data)
        return restricted(message, lambda field: field.full_name in hidden) if hidden else message


def _parsed_by_descriptor(descriptor: Descriptor, source: object, third: object, registry: object) -> object:
    """Parse for `Message.parseFrom`, whose registry comes third or as a keyword."""
    cls = _hooks.class_for_descriptor(descriptor)
    if third is not None and registry is not None:
        raise ArgumentTypeError("expected a descriptor, the data and at most a registry, but no range")
    return cls.parseFrom(source, registry=registry if third is None else third)
