"""Guessing what an unknown value is. The wire format tells only a number from bytes, and four bytes from eight."""

from __future__ import annotations

import re
import struct
from itertools import islice
from typing import Any

from dynmsg._errors import InvalidProtocolBufferException
from dynmsg._messages.interface import UnknownFieldSet, WireField, records_of
from dynmsg._plain_text import readable_text
from dynmsg._wire import wire
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.scalar_types import shortest_float32
from dynmsg._wire.wire import FIXED32, LENGTH, START_GROUP

UnknownValue = tuple[int, Any]  # A wire type, and an int, bytes or (for a group) an `UnknownFieldSet`.

_LOOKED_AT = 4096  # Bytes of a value, to tell text.
_HIGH_NUMBER = 1 << 17  # Few schemas go past this, and other data that happens to parse often does.
_VARINT = re.compile(rb"[\x80-\xff]{0,9}[\0-\x7f]")


def records_in(value: UnknownValue) -> tuple[WireField, ...] | None:
    """Return the fields of a group, or of bytes that parse as a message, however unlikely that reading is."""
    wire_type, content = value
    try:
        if wire_type == LENGTH:
            return records_of(UnknownFieldSet.parseFrom(content))
    except InvalidProtocolBufferException:
        return None
    return records_of(content) if wire_type == START_GROUP else None


class FirstValues(list[UnknownValue]):
    """The first values of a number. `total` counts them all."""

    total = 0


def first_values(data: bytes, most: int) -> tuple[dict[int, FirstValues], int] | None:
    """Return the first values of a message's first numbers, and how many numbers it has; None for other bytes."""
    found: dict[int, FirstValues] = {}
    others = set()
    try:
        for number, _, offset, _, _, end in spans(data):
            values = found.get(number)
            if values is None and len(found) < most:
                values = found[number] = FirstValues()
            if values is None:
                others.add(number)
                continue
            values.total += 1
            if len(values) < most:
                values.append(records_of(UnknownFieldSet.parseFrom(data[offset:end]))[0][1:])
    except (WireFault, InvalidProtocolBufferException):
        return None
    return dict(sorted(found.items())), len(found) + len(others)


def by_number(records: tuple[WireField, ...]) -> dict[int, tuple[UnknownValue, ...]]:
    """Return each number's values, in the order of the numbers."""
    lists: dict[int, list[UnknownValue]] = {}
    for record in records:
        lists.setdefault(record[0], []).append(record[1:])
    return {number: tuple(lists[number]) for number in sorted(lists)}


def likely_records(value: UnknownValue) -> tuple[WireField, ...] | None:
    """Return the fields of a value that is more likely a message than anything else."""
    wire_type, content = value
    return records_in(value) if wire_type != LENGTH or starts_as_message(content) else None


def starts_as_message(content: bytes) -> bool:
    # Short words often parse as numbers. Text that parses and starts with a sound length is a message with a string.
    if not content or (is_text(content) and content[0] & 7 != LENGTH):
        return False
    try:
        first = list(islice(spans(content), 16))
    except WireFault:
        return False
    return all(number < _HIGH_NUMBER and kind != START_GROUP for number, kind, *_ in first)


def is_text(data: bytes) -> bool:
    return readable_text(data, _LOOKED_AT) is not None


def packed_numbers(data: bytes, most: int) -> tuple[str, list[float], int] | None:
    """Return how bytes read as a packed list: `floats`, `doubles` or `packed`, the first numbers, and their count."""
    floats = _first_floats(data, "f", most)
    # Half of a double often passes for a float, where the other half is zero.
    if floats and (len(data) % 8 or any(floats[::2])):
        return "floats", [shortest_float32(number) for number in floats[:most]], len(data) // 4
    if doubles := _first_floats(data, "d", most):
        return "doubles", doubles[:most], len(data) // 8
    return _packed_varints(data, most)


def _first_floats(data: bytes, code: str, most: int) -> list[float] | None:
    """Return the first floats of one width in some bytes, if those are of ordinary sizes and not all zero."""
    count, rest = divmod(len(data), struct.calcsize(code))
    if rest:
        return None
    numbers = list(struct.unpack_from(f"<{min(count, max(most, 64))}{code}", data))
    return numbers if any(numbers) and all(map(_is_ordinary, numbers)) else None


def _packed_varints(data: bytes, most: int) -> tuple[str, list[float], int] | None:
    if not data or data[-1] > 0x7F or re.search(rb"[\x80-\xff](?:\0|[\x80-\xff]{9})", data):
        return None
    parts = [match[0] for match in islice(_VARINT.finditer(data), max(most, 64))]
    lengths = [len(part) for part in parts if len(part) < 10]  # A negative number takes ten bytes.
    # Any bytes are varints, but in random ones half have the high bit, and the lengths vary.
    if lengths and max(lengths) - min(lengths) > 1 and 3 * sum(lengths) > 4 * len(lengths):
        return None
    numbers: list[float] = [wire.signed(wire.read_varint(part, 0)[0], 64) for part in parts[:most]]
    return "packed", numbers, len(data.translate(None, bytes(range(0x80, 0x100))))


def as_float(value: UnknownValue) -> float | None:
    """Return a fixed-width value as a float, if that has an ordinary size. The bits of an integer seldom give one."""
    wire_type, bits = value
    width = 4 if wire_type == FIXED32 else 8
    (number,) = struct.unpack("<f" if width == 4 else "<d", bits.to_bytes(width, "little"))
    if not bits or not _is_ordinary(number):
        return None
    return shortest_float32(number) if width == 4 else float(number)


def _is_ordinary(number: float) -> bool:
    return number == 0 or 1e-12 < abs(number) < 1e15
