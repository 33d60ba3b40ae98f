"""Parsing a message from any source of bytes, and protobuf-java's `Parser`."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import InvalidProtocolBufferException
from dynmsg._formats import binary
from dynmsg._messages.content.extensions import ExtensionRegistry, restricted
from dynmsg._messages.content.required import require
from dynmsg._messages.content.unknown_fields import unknown_of
from dynmsg._messages.storage.core import MessageType, State, wrap
from dynmsg._messages.storage.fields import MapField
from dynmsg._messages.streams import binary_io
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import MAX_DEPTH

_M = TypeVar("_M", covariant=True)
_S = TypeVar("_S", bound=State)

Offset = int | ExtensionRegistry | None  # Java's overloads put the registry second when there is no range.


def parse(
    cls: type[_S], source: object, offset: Offset, length: int | None, registry: ExtensionRegistry | None
) -> tuple[_S, bytes | memoryview]:
    """Return the message in all that a source has left, and those bytes. Required fields are not checked."""
    if isinstance(offset, ExtensionRegistry) and length is None and registry is None:
        offset, registry = None, offset
    _check_registry(cls, registry)
    data = binary_io.remainder(source, offset, length)
    return _parsed(cls, data, source, registry), data


def parse_partial(message_type: MessageType, data: bytes | memoryview) -> Any:
    """Parse bytes, without checking required fields."""
    return _parsed(message_type.message_class, data, None, None)


def parse_delimited(
    cls: type[_S], source: object, registry: ExtensionRegistry | None
) -> tuple[_S | None, bytes | None]:
    """The same for the next message that has a length before it. Both results are None at a clean end."""
    _check_registry(cls, registry)
    data = binary_io.next_delimited(source)
    if data is None:
        return None, None
    return _parsed(cls, data, source, registry), data


def _check_registry(cls: type[State], registry: object) -> None:
    if registry is not None and not isinstance(registry, ExtensionRegistry):
        raise wrong_type(cls._type.name, "an ExtensionRegistry", registry)


def _parsed(cls: type[_S], data: bytes | memoryview, source: object, registry: ExtensionRegistry | None) -> _S:
    cls._type.catch_up()
    try:
        message = wrap(cls, binary.parse(data, cls._type.raw_class), len(data))
    except InvalidProtocolBufferException as error:
        raise with_unfinished(error, cls, data) from None
    limit = getattr(source, "_recursion_limit", MAX_DEPTH)
    if limit < MAX_DEPTH and _is_deeper(message, limit):
        raise InvalidProtocolBufferException("nesting is deeper than the stream's recursion limit", path=cls._type.name)
    return message if registry is None else restricted(message, registry._hides)


def with_unfinished(
    error: InvalidProtocolBufferException, cls: type[State], data: bytes | memoryview
) -> InvalidProtocolBufferException:
    """Give an error the bytes before the damage. They are parsed only if `getUnfinishedMessage` is called."""
    error._unfinished = partial(_whole_fields, cls, bytes(data[: error.offset or 0]))
    return error


def _whole_fields(cls: type[State], data: bytes) -> object:
    end = 0
    with suppress(WireFault):
        for span in spans(data):
            end = span[-1]
    return parse_partial(cls._type, data[:end])


def _is_deeper(message: State, levels: int) -> bool:
    if levels < 0 or unknown_of(message)._depth > levels:
        return True
    for field, stored in message._type.present(message):
        if isinstance(field, MapField) and levels < 1:
            return True
        if field.holds_messages:
            below = levels - 2 if isinstance(field, MapField) else levels - 1
            if any(_is_deeper(child, below) for child in field.values(stored)):
                return True
    return False


def _check_required(message: object) -> None:
    if isinstance(message, State) and message._type.can_lack_required:
        require(message, InvalidProtocolBufferException)


class Parser(Generic[_M]):
    """Parses messages of one type. The `Partial` methods accept a message that lacks required fields."""

    def __init__(self, cls: type[_M]) -> None:
        self._cls: Any = cls

    def parseFrom(
        self,
        source: object,
        offset: Offset = None,
        length: int | None = None,
        registry: ExtensionRegistry | None = None,
    ) -> _M:
        """Do what the class's `parseFrom` does."""
        message = self.parsePartialFrom(source, offset, length, registry)
        _check_required(message)
        return message

    def parsePartialFrom(
        self,
        source: object,
        offset: Offset = None,
        length: int | None = None,
        registry: ExtensionRegistry | None = None,
    ) -> _M:
        message: _M = parse(self._cls, source, offset, length, registry)[0]
        return message

    def parseDelimitedFrom(self, source: object, registry: ExtensionRegistry | None = None) -> _M | None:
        """Do what the class's `parseDelimitedFrom` does."""
        message = self.parsePartialDelimitedFrom(source, registry)
        _check_required(message)
        return message

    def parsePartialDelimitedFrom(self, source: object, registry: ExtensionRegistry | None = None) -> _M | None:
        message: _M | None = parse_delimited(self._cls, source, registry)[0]
        return message

    def __reduce__(self) -> tuple[object, ...]:
        return self._cls.parser, ()
