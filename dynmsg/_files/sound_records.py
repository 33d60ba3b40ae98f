"""Taking binary records in bulk, as bytes that are known to parse, without making a message of each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dynmsg._descriptors.model import TypeModel
from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame
from dynmsg._formats import walking

_MOST_RECORDS = 4096
_MOST_BYTES = 1 << 22
_LARGE = 1 << 12  # Joining records of this size costs more than parsing them one by one.


def in_runs(frames: Iterator[Frame], model: TypeModel) -> Iterator[tuple[int, list[bytes] | Frame]]:
    """Yield each run of sound records, and each other frame, after the number of its first record."""
    number = 0
    while True:
        records, others = _next_run(frames, model)
        if not (records or others):
            return
        yield from [(number, records)] if records else enumerate(others, number)
        number += len(records) + len(others)


def _next_run(frames: Iterator[Frame], model: TypeModel) -> tuple[list[bytes], list[Frame]]:
    """Take some frames. Return their data if all are sound, and else the frames, to be read one by one."""
    taken: list[Any] = []
    records: list[bytes] = []
    size, walker = 0, walking.Walker()
    for frame in frames:
        taken.append(frame)
        data = frame[1]
        if type(data) is not bytes or not _ends_with_a_field(walker, data):
            return [], taken
        records.append(data)
        size += len(data)
        if size > _MOST_BYTES or len(records) == _MOST_RECORDS:
            break
    try:  # Messages that are joined parse as one, and since no field crosses from one to the next, only if each does.
        for whole in records if size > _LARGE * len(records) else [b"".join(records)]:
            model.parse(whole)
    except ParseError:
        return [], taken
    return records, []


def _ends_with_a_field(walker: walking.Walker, data: bytes) -> bool:
    position = 0
    try:
        while position < len(data):
            if not walker.next_field(data, position):
                return False
            position = walker.end
    except (IndexError, OverflowError):
        return False
    return position == len(data)
