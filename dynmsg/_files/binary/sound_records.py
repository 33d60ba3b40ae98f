"""Taking binary records in bulk, as bytes that are known to parse, without making a message of each."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._descriptors.model import TypeModel
from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame
from dynmsg._formats import walking

_MOST_RECORDS = 4096
_MOST_BYTES = 1 << 22
_LARGE = 1 << 12  # Joining records of this size costs more than parsing them one by one.


def next_run(frames: Iterator[Frame], model: TypeModel) -> tuple[list[bytes], list[Frame]]:
    """Take some frames. Return their data if all are sound, and else the frames, to be read one by one."""
    taken: list[Frame] = []
    records: list[bytes] = []
    size = 0
    walker = walking.Walker()
    for frame in frames:
        taken.append(frame)
        data = frame[1]
        if not isinstance(data, bytes) or not _ends_with_a_field(walker, data):
            return [], taken
        records.append(data)
        size += len(data)
        if size > _MOST_BYTES or len(records) == _MOST_RECORDS:
            break
    # Messages that are joined parse as one. No field crosses from one to the next, so they do only if each does.
    to_parse = records if size > _LARGE * len(records) else [b"".join(records)]
    try:
        for whole in to_parse:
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
