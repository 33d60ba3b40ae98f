"""protobuf-java's `CodedOutputStream`."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable
from typing import Any

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, EncodeError
from dynmsg._formats import wire
from dynmsg._formats.wire import END_GROUP, FIXED32, FIXED64, LENGTH, START_GROUP, VARINT
from dynmsg._messages import transfer
from dynmsg._messages.scalars import bool_check, bytes_check, float_check, integer_check, string_check, wrong_type

_PATH = "CodedOutputStream"
_check_number = integer_check(_PATH, "a field number", 1, wire.MAX_FIELD_NUMBER)
_check_wire_type = integer_check(_PATH, "a wire type", 0, 5)
_check_byte = integer_check(_PATH, "a byte", -128, 255)
_check_bytes = bytes_check(_PATH)


def _message_bytes(message: Any) -> bytes:
    if not hasattr(message, "writeTo"):
        raise wrong_type(_PATH, "a message", message)
    message.writeTo(buffer := io.BytesIO())
    return buffer.getvalue()


def _tag(number: int, wire_type: int) -> bytes:
    return wire.tag(_check_number(number), _check_wire_type(wire_type))


def _family(wire_type: int, check: Callable[[Any], Any], encode: Callable[[Any], bytes]) -> tuple[Any, Any, Any, Any]:
    """Make `writeX`, `writeXNoTag`, `computeXSize` and `computeXSizeNoTag`."""

    def write(self: CodedOutputStream, number: int, value: Any) -> None:
        self.write(_tag(number, wire_type) + encode(check(value)))

    def write_bare(self: CodedOutputStream, value: Any) -> None:
        self.write(encode(check(value)))

    def size(number: int, value: Any) -> int:
        return len(_tag(number, wire_type)) + size_bare(value)

    def size_bare(value: Any) -> int:
        return len(encode(check(value)))

    return write, write_bare, staticmethod(size), staticmethod(size_bare)


def _integers(name: str) -> tuple[Any, Any, Any, Any]:
    bits = int(name[-2:])
    low = 0 if name.startswith(("uint", "fixed")) else -(2 ** (bits - 1))
    check = integer_check(_PATH, name, low, low + 2**bits - 1)
    if "fixed" in name:
        wire_type = FIXED32 if bits == 32 else FIXED64
        return _family(wire_type, check, lambda value: value.to_bytes(bits // 8, "little", signed=low < 0))
    return _family(VARINT, check, lambda value: wire.varint(wire.zigzag(value) if name[0] == "s" else value))


def _raw(bits: int, write_unsigned: Any) -> Callable[[CodedOutputStream, int], None]:
    """Make a `writeRawX`, which takes the bits as a signed or an unsigned number."""
    check = integer_check(_PATH, f"{bits} bits", -(2 ** (bits - 1)), 2**bits - 1)
    return lambda self, value: write_unsigned(self, check(value) % 2**bits)


def _prefixed(data: bytes) -> bytes:
    return wire.varint(len(data)) + data


class CodedOutputStream:
    """Writes the binary format piece by piece. Nothing is buffered, and a write that is refused writes nothing."""

    def __init__(self, sink: Any, offset: int | None = None, length: int | None = None) -> None:
        self._buffer: memoryview | None = None
        self._file = sink
        self._written = 0
        if isinstance(sink, transfer.BUFFERS):
            self._buffer = transfer.byte_range(sink, offset, length)
            if self._buffer.readonly and len(self._buffer):
                raise ArgumentTypeError("expected a bytearray or a binary file, got a read-only buffer", path=_PATH)
        elif offset is not None or length is not None:
            raise wrong_type(_PATH, "a bytearray to take a range of", sink)
        else:
            transfer.checked_file(sink, "write", "a bytearray")

    @classmethod
    def newInstance(cls, sink: Any, offset: int | None = None, length: int | None = None) -> CodedOutputStream:
        """Write to a binary file, or into a bytearray or a range of it, which does not grow."""
        return cls(sink, offset, length)

    def write(self, data: bytes) -> None:
        """Write bytes as they are."""
        data = _check_bytes(data)
        if self._buffer is None:
            transfer.write(self._file, [data])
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
        self.write(bytes(transfer.byte_range(_check_bytes(data), offset, length)))

    def writeGroup(self, number: int, message: Any) -> None:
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
    writeBool, writeBoolNoTag, computeBoolSize, computeBoolSizeNoTag = _family(VARINT, bool_check(_PATH), wire.varint)
    writeFloat, writeFloatNoTag, computeFloatSize, computeFloatSizeNoTag = _family(
        FIXED32, float_check(_PATH, "float"), struct.Struct("<f").pack
    )
    writeDouble, writeDoubleNoTag, computeDoubleSize, computeDoubleSizeNoTag = _family(
        FIXED64, float_check(_PATH, "double"), struct.Struct("<d").pack
    )
    writeString, writeStringNoTag, computeStringSize, computeStringSizeNoTag = _family(
        LENGTH, string_check(_PATH), lambda text: _prefixed(text.encode())
    )
    writeBytes, writeBytesNoTag, computeBytesSize, computeBytesSizeNoTag = _family(LENGTH, _check_bytes, _prefixed)
    writeMessage, writeMessageNoTag, computeMessageSize, computeMessageSizeNoTag = _family(
        LENGTH, _message_bytes, _prefixed
    )
    writeByteArray, writeByteArrayNoTag = writeBytes, writeBytesNoTag
    writeRawVarint32, writeRawVarint64 = _raw(32, writeUInt32NoTag), _raw(64, writeUInt64NoTag)
    writeRawLittleEndian32, writeRawLittleEndian64 = _raw(32, writeFixed32NoTag), _raw(64, writeFixed64NoTag)
    encodeZigZag32 = encodeZigZag64 = staticmethod(wire.zigzag)
