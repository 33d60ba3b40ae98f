"""protobuf-java's `CodedOutputStream`."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Protocol, SupportsFloat, SupportsIndex, TypeVar

from dynmsg import _hooks
from dynmsg._descriptors.engine import RawMessage
from dynmsg._descriptors.value_checks import (
    bool_check,
    bytes_check,
    float_check,
    integer_check,
    string_check,
    wrong_type,
)
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, EncodeError
from dynmsg._messages.streams import binary_io
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import BITS, ENCODINGS, FIELD_NUMBERS, RANGES, Range
from dynmsg._wire.wire import END_GROUP, START_GROUP, VARINT


class Serializable(Protocol):
    """A message or an `UnknownFieldSet`."""

    def writeTo(self, output: object) -> None: ...


_V = TypeVar("_V")

_PATH = "CodedOutputStream"
_check_number = integer_check(_PATH, FIELD_NUMBERS)
_check_wire_type = integer_check(_PATH, Range("a wire type", 0, 5))
_check_byte = integer_check(_PATH, Range("a byte", -128, 255))
_check_bool: Callable[[bool], bool] = bool_check(_PATH)
_check_bytes: Callable[[bytes | bytearray | memoryview], bytes] = bytes_check(_PATH)
_check_string: Callable[[str], str] = string_check(_PATH)


def _string_bytes(text: str) -> bytes:
    return _check_string(text).encode()


def _message_bytes(message: Serializable) -> bytes:
    if isinstance(message, RawMessage):
        return _message_bytes(_hooks.from_protobuf(message))
    if not hasattr(message, "writeTo"):
        raise wrong_type(_PATH, "a message", message)
    message.writeTo(buffer := io.BytesIO())
    return buffer.getvalue()


def _tag(number: int, wire_type: int) -> bytes:
    return wire.tag(_check_number(number), _check_wire_type(wire_type))


_Family = tuple[
    Callable[["CodedOutputStream", int, _V], None],
    Callable[["CodedOutputStream", _V], None],
    "staticmethod[[int, _V], int]",
    "staticmethod[[_V], int]",
]


def _family(name: str, check: Callable[[_V], object]) -> _Family[_V]:
    """Make `writeX`, `writeXNoTag`, `computeXSize` and `computeXSizeNoTag` for the type with this name."""
    wire_type, encode = ENCODINGS[name]

    def write(self: CodedOutputStream, number: int, value: _V) -> None:
        self.write(_tag(number, wire_type) + encode(check(value)))

    def write_bare(self: CodedOutputStream, value: _V) -> None:
        self.write(encode(check(value)))

    def size(number: int, value: _V) -> int:
        return len(_tag(number, wire_type)) + size_bare(value)

    def size_bare(value: _V) -> int:
        return len(encode(check(value)))

    return write, write_bare, staticmethod(size), staticmethod(size_bare)


def _integers(name: str) -> _Family[SupportsIndex]:
    return _family(name, integer_check(_PATH, RANGES[name]))


def _reals(name: str) -> _Family[SupportsFloat]:
    return _family(name, float_check(_PATH, name))


def _raw(
    bits: int, write_unsigned: Callable[[CodedOutputStream, int], None]
) -> Callable[[CodedOutputStream, int], None]:
    """Make a `writeRawX`, which takes the bits as a signed or an unsigned number."""
    check = integer_check(_PATH, BITS[bits])
    return lambda self, value: write_unsigned(self, check(value) % 2**bits)


class CodedOutputStream:
    """Writes the binary format piece by piece. Nothing is buffered, and a write that is refused writes nothing."""

    def __init__(self, sink: object, offset: int | None = None, length: int | None = None) -> None:
        self._buffer: memoryview | None = None
        self._file = sink
        self._written = 0
        if isinstance(sink, binary_io.BUFFERS):
            self._buffer = binary_io.byte_range(sink, offset, length)
            if self._buffer.readonly and len(self._buffer):
                raise ArgumentTypeError("expected a bytearray or a binary file, got a read-only buffer", path=_PATH)
        elif length is not None:
            raise wrong_type(_PATH, "a bytearray to take a range of", sink)
        else:
            binary_io.checked_file(sink, "write", "a bytearray")

    @classmethod
    def newInstance(cls, sink: object, offset: int | None = None, length: int | None = None) -> CodedOutputStream:
        """Write to a binary file, or into a bytearray or a range of it, which does not grow.

        Java's buffer size after a file has no effect.
        """
        return cls(sink, offset, length)

    def write(self, data: bytes) -> None:
        """Write bytes as they are."""
        data = _check_bytes(data)
        if self._buffer is None:
            binary_io.write(self._file, [data])
        elif len(data) > self.spaceLeft():
            raise EncodeError(f"out of space: {len(data)} bytes do not fit into the {self.spaceLeft()} that are left")
        elif data:
            self._buffer[self._written : self._written + len(data)] = data
        self._written += len(data)

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()

    def getTotalBytesWritten(self) -> int:
        return self._written

    def spaceLeft(self) -> int:
        if self._buffer is None:
            raise ArgumentValueError("only a stream into a bytearray has a known space", path=_PATH)
        return len(self._buffer) - self._written

    def checkNoSpaceLeft(self) -> None:
        if self.spaceLeft():
            raise EncodeError(f"{self.spaceLeft()} bytes of the buffer are not written")

    def useDeterministicSerialization(self) -> None:
        """Do nothing: a stream always gets messages with their map entries in a fixed order."""

    def writeTag(self, number: int, wire_type: int) -> None:
        self.write(_tag(number, wire_type))

    def writeRawByte(self, value: int) -> None:
        self.write(bytes([_check_byte(value) % 256]))

    def writeRawBytes(self, data: bytes, offset: int | None = None, length: int | None = None) -> None:
        self.write(bytes(binary_io.byte_range(_check_bytes(data), offset, length)))

    def writeGroup(self, number: int, message: Serializable) -> None:
        self.write(_tag(number, START_GROUP) + _message_bytes(message) + _tag(number, END_GROUP))

    @staticmethod
    def computeTagSize(number: int) -> int:
        return len(_tag(number, VARINT))

    writeInt32, writeInt32NoTag, computeInt32Size, computeInt32SizeNoTag = _integers("int32")
    writeInt64, writeInt64NoTag, computeInt64Size, computeInt64SizeNoTag = _integers("int64")
    writeUInt32, writeUInt32NoTag, computeUInt32Size, computeUInt32SizeNoTag = _integers("uint32")
    writeUInt64, writeUInt64NoTag, computeUInt64Size, computeUInt64SizeNoTag = _integers("uint64")
    writeSInt32, writeSInt32NoTag, computeSInt32Size, computeSInt32SizeNoTag = _integers("sint32")
    writeSInt64, writeSInt64NoTag, computeSInt64Size, computeSInt64SizeNoTag = _integers("sint64")
    writeFixed32, writeFixed32NoTag, computeFixed32Size, computeFixed32SizeNoTag = _integers("fixed32")
    writeFixed64, writeFixed64NoTag, computeFixed64Size, computeFixed64SizeNoTag = _integers("fixed64")
    writeSFixed32, writeSFixed32NoTag, computeSFixed32Size, computeSFixed32SizeNoTag = _integers("sfixed32")
    writeSFixed64, writeSFixed64NoTag, computeSFixed64Size, computeSFixed64SizeNoTag = _integers("sfixed64")
    writeEnum, writeEnumNoTag, computeEnumSize, computeEnumSizeNoTag = _integers("int32")
    writeBool, writeBoolNoTag, computeBoolSize, computeBoolSizeNoTag = _family("bool", _check_bool)
    writeFloat, writeFloatNoTag, computeFloatSize, computeFloatSizeNoTag = _reals("float")
    writeDouble, writeDoubleNoTag, computeDoubleSize, computeDoubleSizeNoTag = _reals("double")
    writeString, writeStringNoTag, computeStringSize, computeStringSizeNoTag = _family("string", _string_bytes)
    writeBytes, writeBytesNoTag, computeBytesSize, computeBytesSizeNoTag = _family("bytes", _check_bytes)
    writeMessage, writeMessageNoTag, computeMessageSize, computeMessageSizeNoTag = _family("message", _message_bytes)
    writeByteArray, writeByteArrayNoTag = writeBytes, writeBytesNoTag
    computeByteArraySize, computeByteArraySizeNoTag = computeBytesSize, computeBytesSizeNoTag
    writeRawVarint32, writeRawVarint64 = _raw(32, writeUInt32NoTag), _raw(64, writeUInt64NoTag)
    writeRawLittleEndian32, writeRawLittleEndian64 = _raw(32, writeFixed32NoTag), _raw(64, writeFixed64NoTag)
    encodeZigZag32 = encodeZigZag64 = staticmethod(wire.zigzag)
