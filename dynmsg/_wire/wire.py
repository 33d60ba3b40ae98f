"""The binary format's primitives and limits."""

from __future__ import annotations

from typing import Any

from dynmsg._compiled import byte_primitives
from dynmsg._wire.faults import Truncated, WireFault

MAX_DEPTH = 100  # Levels below the root. A map entry is a level, as it is on the wire.
MAX_SIZE = 2**31 - 1
MAX_FIELD_NUMBER = 2**29 - 1

TOO_DEEP = f"nesting is past the limit of {MAX_DEPTH} levels"

VARINT, FIXED64, LENGTH, START_GROUP, END_GROUP, FIXED32 = range(6)

_MASK = 2**64 - 1
_ONE_BYTE = [bytes([number]) for number in range(0x80)]


def varint(number: int) -> bytes:
    """Encode a number; a negative one as its 64-bit two's complement."""
    if 0 <= number < 0x80:
        return _ONE_BYTE[number]
    bits, out = number & _MASK, bytearray()
    while bits > 0x7F:
        byte_primitives.append_byte(out, bits & 0x7F | 0x80)
        bits >>= 7
    byte_primitives.append_byte(out, bits)
    return bytes(out)


def tag(number: int, wire_type: int) -> bytes:
    return varint(number << 3 | wire_type)


def delimited(number: int, payload: bytes) -> bytes:
    """Encode a whole length-delimited field."""
    return tag(number, LENGTH) + varint(len(payload)) + payload


def read_varint(data: bytes | memoryview, start: int) -> tuple[int, int]:
    """Return the unsigned number at `start`, and the position after it."""
    number, size = 0, len(data)
    for index in range(10):
        if start + index >= size:
            raise Truncated("truncated inside a number", offset=start)
        byte = data[start + index]
        number |= (byte & 0x7F if index < 9 else byte & 1) << 7 * index  # Bits past the 64th are dropped.
        if byte < 0x80:
            return number, start + index + 1
    raise WireFault("a varint is longer than 10 bytes", offset=start)


def signed(number: int, bits: int) -> int:
    """Read a number's lowest bits as a two's complement."""
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def zigzag(number: int) -> int:
    return number << 1 ^ number >> 63


def unzigzag(number: int) -> int:
    return number >> 1 ^ -(number & 1)


def split(data: bytes) -> Any:
    """Have the engine split any message into fields with `field_number`, `wire_type` and `data`; None if it is not one.

    This is over twice as fast as `reader.spans`, but copies the values and tells neither offsets nor faults.
    """
    from google.protobuf import empty_pb2, message

    from dynmsg._wire.unknown_sets import unknown_in

    try:
        return unknown_in(empty_pb2.Empty.FromString(data))
    except message.DecodeError:
        return None
