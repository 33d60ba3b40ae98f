"""protobuf-java's `CodedInputStream`."""

from __future__ import annotations

import io
import struct
from typing import Any

from dynmsg._descriptors.value_checks import as_int, integer_check
from dynmsg._errors import ArgumentTypeError, InvalidProtocolBufferException, described
from dynmsg._messages.streams import binary_io
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import Range
from dynmsg._wire.wire import END_GROUP, FIXED32, FIXED64, LENGTH, MAX_DEPTH, MAX_SIZE, START_GROUP, VARINT

_NO_LIMIT = 2**63
_check_size = integer_check("CodedInputStream", Range("a size", 0, MAX_SIZE))
_check_levels = integer_check("CodedInputStream", Range("a number of levels", 0, MAX_DEPTH))


class CodedInputStream:
    """Reads the binary format piece by piece. Unsigned and fixed numbers are never negative.

    A message that is parsed from it takes all that is left up to the current limit. Damaged input and a passed limit
    raise `InvalidProtocolBufferException`. Only `isAtEnd` reads ahead in a file, and then one byte.
    """

    def __init__(self, source: object, offset: int | None = None, length: int | None = None) -> None:
        self._limit = _NO_LIMIT
        if isinstance(source, binary_io.BUFFERS) or length is not None:
            data = binary_io.remainder(source, offset, length)
            source = io.BytesIO(data)
            self._limit = len(data)
        self._file = binary_io.checked_file(source, "read", "bytes")
        self._ahead = b""
        self._position = self._counted_from = self._last_tag = 0
        self._size_limit = MAX_SIZE
        self._recursion_limit = MAX_DEPTH

    @classmethod
    def newInstance(cls, source: object, offset: int | None = None, length: int | None = None) -> CodedInputStream:
        """Read from bytes, a range of them, or a binary file. Java's buffer size after a file has no effect."""
        return cls(source, offset, length)

    def _error(self, reason: str) -> InvalidProtocolBufferException:
        return InvalidProtocolBufferException(reason, offset=self._position)

    def read(self, size: int) -> bytes:
        """Read as a file does: at most `size` bytes, and none at the current limit."""
        allowed = self._size_limit - self.getTotalBytesRead()
        size = min(_check_size(size), self._limit - self._position, max(allowed, 0) + 1)
        if size == 0:
            return b""
        data = self._ahead + binary_io.read_up_to(self._file, size - len(self._ahead))
        self._ahead = b""
        self._position += len(data)
        if data and len(data) > allowed:
            raise self._error(f"the input is past the size limit of {self._size_limit} bytes")
        if not data and self._limit != _NO_LIMIT:
            raise self._error(f"truncated {self._limit - self._position} bytes before the current limit")
        return data

    def isAtEnd(self) -> bool:
        """Say whether the input or the current limit has been reached."""
        if self._position == self._limit:
            return True
        self._ahead = self._ahead or binary_io.read_up_to(self._file, 1)
        return not self._ahead

    def getTotalBytesRead(self) -> int:
        return self._position - self._counted_from

    def resetSizeCounter(self) -> None:
        self._counted_from = self._position

    def setSizeLimit(self, limit: int) -> int:
        """Limit the bytes read since the start or `resetSizeCounter`, and return the old limit."""
        old, self._size_limit = self._size_limit, _check_size(limit)
        return old

    def setRecursionLimit(self, limit: int) -> int:
        """Limit the nesting of the messages that are read, to 100 levels at most, and return the old limit."""
        old, self._recursion_limit = self._recursion_limit, _check_levels(limit)
        return old

    def pushLimit(self, size: int) -> int:
        """Make the input end after `size` more bytes, and return what `popLimit` needs to undo that.

        The end of bytes is a limit from the start. The end of a file is found only by reading it.
        """
        size = as_int(size, "CodedInputStream")
        if not 0 <= size <= self._limit - self._position:
            raise self._error(f"a length of {size} bytes is negative or runs past the current limit")
        old, self._limit = self._limit, self._position + size
        return old

    def popLimit(self, old_limit: int) -> None:
        self._limit = max(as_int(old_limit, "CodedInputStream"), self._position)

    def getBytesUntilLimit(self) -> int:
        """Return the bytes left before the current limit, or -1 for a file that has none."""
        return -1 if self._limit == _NO_LIMIT else self._limit - self._position

    def readRawBytes(self, size: int) -> bytes:
        if not 0 <= as_int(size, "CodedInputStream") <= MAX_SIZE:
            raise self._error(f"a length of {size} bytes is negative or past the limit of 2 GiB")
        data = self.read(size)
        if len(data) < size:
            raise self._error(f"truncated: expected {size} bytes, got {len(data)}")
        return data

    def skipRawBytes(self, size: int) -> None:
        self.readRawBytes(size)

    def readRawByte(self) -> int:
        return self.readRawBytes(1)[0]

    def readTag(self) -> int:
        """Read a field's number and wire type, as `number << 3 | type`; 0 at the end."""
        if self.isAtEnd():
            self._last_tag = 0
            return 0
        self._last_tag = self.readUInt32()
        if self._last_tag >> 3 == 0:
            raise self._error("0 is not a valid field number")
        return self._last_tag

    def getLastTag(self) -> int:
        return self._last_tag

    def checkLastTagWas(self, tag: int) -> None:
        if self._last_tag != tag:
            raise self._error(f"expected the tag {tag}, got {self._last_tag}")

    def skipField(self, tag: int, output: object = None) -> bool:
        """Pass over the value of the tag that was just read. Return False if the tag ends a group.

        The tag and the value are copied to `output`, a `CodedOutputStream` or a binary file, if one is given.
        """
        tag = as_int(tag, "CodedInputStream")
        if output is not None:
            binary_io.checked_file(output, "write", "a CodedOutputStream")
        groups: list[int] = []
        pieces: list[bytes] = []
        while True:
            wire_type = tag & 7
            value = b""
            if wire_type == START_GROUP:
                groups.append(tag + 1)
                if len(groups) > self._recursion_limit:
                    raise self._error(f"nesting is deeper than the limit of {self._recursion_limit} levels")
            elif wire_type == END_GROUP:
                if not groups:
                    return False
                self.checkLastTagWas(groups.pop())
            elif wire_type == VARINT:
                value = wire.varint(self.readUInt64())
            elif wire_type == LENGTH:
                value = self.readBytes()
            elif wire_type in (FIXED32, FIXED64):
                value = self.readRawBytes(4 if wire_type == FIXED32 else 8)
            else:
                raise self._error(f"there is no wire type {wire_type}")
            if output is not None:
                pieces.append(wire.varint(tag))
                if wire_type == LENGTH:
                    pieces.append(wire.varint(len(value)))
                pieces.append(value)
            if not groups:
                break
            if not (tag := self.readTag()):
                raise self._error("truncated inside a group")
        if pieces:
            binary_io.write(output, pieces)
        return True

    def skipMessage(self, output: object = None) -> None:
        """Do `skipField` up to the end of the input, the current limit or the group."""
        while (tag := self.readTag()) and self.skipField(tag, output):
            pass

    def readUInt64(self) -> int:
        try:
            return wire.read_varint(binary_io.read_varint_bytes(self), 0)[0]
        except InvalidProtocolBufferException as error:
            raise self._error(error.reason) from None

    def readUInt32(self) -> int:
        return self.readUInt64() & 0xFFFFFFFF

    def readInt64(self) -> int:
        return wire.signed(self.readUInt64(), 64)

    def readInt32(self) -> int:
        return wire.signed(self.readUInt64(), 32)

    def readSInt64(self) -> int:
        return wire.unzigzag(self.readUInt64())

    def readSInt32(self) -> int:
        return wire.unzigzag(self.readUInt32())

    def readBool(self) -> bool:
        return self.readUInt64() != 0

    def readFixed32(self) -> int:
        return int.from_bytes(self.readRawBytes(4), "little")

    def readFixed64(self) -> int:
        return int.from_bytes(self.readRawBytes(8), "little")

    def readSFixed32(self) -> int:
        return wire.signed(self.readFixed32(), 32)

    def readSFixed64(self) -> int:
        return wire.signed(self.readFixed64(), 64)

    def readFloat(self) -> float:
        return float(struct.unpack("<f", self.readRawBytes(4))[0])

    def readDouble(self) -> float:
        return float(struct.unpack("<d", self.readRawBytes(8))[0])

    def readBytes(self) -> bytes:
        return self.readRawBytes(self.readUInt64())

    def readString(self) -> str:
        """Read a string; invalid UTF-8 becomes U+FFFD."""
        return self.readBytes().decode(errors="replace")

    def readStringRequireUtf8(self) -> str:
        try:
            return self.readBytes().decode()
        except UnicodeDecodeError:
            raise self._error("the string is not UTF-8") from None

    def readMessage(self, target: object, registry: object = None) -> Any:
        """Read a length and a message. Merge it into a builder, or return it if the target is a parser."""
        take = getattr(target, "mergeFrom", None) or getattr(target, "parsePartialFrom", None)
        if take is None:
            raise ArgumentTypeError(f"expected a builder or a parser, got {described(target)}")
        if self._recursion_limit == 0:
            raise self._error("nesting is deeper than the limit of 0 levels")
        old = self.pushLimit(self.readUInt64())
        self._recursion_limit -= 1
        try:
            return take(self, registry=registry)
        finally:
            self._recursion_limit += 1
            self.popLimit(old)

    @staticmethod
    def decodeZigZag32(number: int) -> int:
        return wire.unzigzag(number & 0xFFFFFFFF)

    @staticmethod
    def decodeZigZag64(number: int) -> int:
        return wire.unzigzag(number & 0xFFFFFFFFFFFFFFFF)

    readEnum = readRawVarint32 = readInt32
    readRawVarint64 = readInt64
    readRawLittleEndian32 = readFixed32
    readRawLittleEndian64 = readFixed64
    readByteArray = readBytes
