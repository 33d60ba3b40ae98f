"""The base class of all messages."""

from __future__ import annotations

from typing import Any, ClassVar, TypeAlias, TypeVar, cast

from dynmsg import _hooks
from dynmsg._errors import ArgumentTypeError, InvalidProtocolBufferException
from dynmsg._formats import binary
from dynmsg._messages.classes.builder import Builder as _Builder
from dynmsg._messages.classes.reflection import MessageOrBuilder
from dynmsg._messages.content import fold, parsing
from dynmsg._messages.content.equality import content_hash, equal
from dynmsg._messages.content.extensions import ExtensionRegistry, hidden_in, restricted
from dynmsg._messages.content.parsing import Offset, Parser
from dynmsg._messages.content.required import require
from dynmsg._messages.storage.base import facts_of
from dynmsg._messages.storage.core import thawed, wrapped
from dynmsg._messages.streams import binary_io

_M = TypeVar("_M", bound="Message")


class Message(MessageOrBuilder):
    """An immutable message. Its class takes fields as keywords; None leaves one unset, and a dict makes a message.

    `==` compares by content, unknown fields included: NaN equals NaN, and 0.0 differs from -0.0. Messages of
    different schemas are never equal.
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
    def getDefaultInstance(cls: type[_M]) -> _M:
        """Return the message that has nothing set."""
        return cast(_M, cls._type.default)

    def getDefaultInstanceForType(self: _M) -> _M:
        """Return the message of this type that has nothing set."""
        return self.getDefaultInstance()

    @classmethod
    def newBuilder(cls: type[_M], prototype: Any = None) -> _Builder[_M]:
        """Return a builder that is empty, or has a message's content. `Message` itself also takes a descriptor."""
        if cls is Message:
            is_message = isinstance(prototype, MessageOrBuilder)
            own = _hooks.class_for_descriptor(prototype.getDescriptorForType() if is_message else prototype)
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

    @classmethod
    def parseFrom(
        cls: type[_M],
        source: object,
        offset: Offset = None,
        length: int | None = None,
        registry: ExtensionRegistry | None = None,
    ) -> _M:
        """Parse bytes, a range of them, a binary file or a `CodedInputStream`. A registry may also come second.

        Raises:
            InvalidProtocolBufferException: The data is damaged, past a limit, or lacks required fields.
        """
        message_type = cls._type
        if type(source) is bytes and offset is None and length is None and registry is None:
            try:
                base = binary.parse(source, message_type.raw_class)
            except InvalidProtocolBufferException as error:
                raise parsing.with_unfinished(error, message_type.message_class, source) from None
            message: _M = wrapped(message_type.message_class, base, facts_of(len(source)))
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
        return equal(self, other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        if not hasattr(self, "_hash"):
            self._hash = content_hash(self)
        return self._hash

    def __copy__(self: _M) -> _M:
        return self

    def __deepcopy__(self: _M, memo: object) -> _M:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return self._type.types.message_reduction(self._type, fold.to_bytes(self), hidden_in(self))

    @classmethod
    def _unpickled(cls: type[_M], data: bytes, *hidden: str) -> _M:  # Stored pickles name this method.
        message = cls.parser().parsePartialFrom(data)
        return restricted(message, frozenset(hidden).__contains__) if hidden else message
