"""Reading a large binary message without its large bytes values, which stay in the file (see `kept_file.py`).

The scan enters only large fields, and copies all else as it is. Bytes need no validation, so parsing the result still
checks the whole message.
"""

from __future__ import annotations

from dynmsg._compiled import byte_primitives, object_primitives
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats import encoding, walking
from dynmsg._wire.faults import WireFault
from dynmsg._wire.kept_file import KeptFile
from dynmsg._wire.wire import LENGTH, MAX_DEPTH, START_GROUP

_LARGE_FIELD = 1 << 15
_WINDOW = 1 << 12  # How much is read at once after a skip. Without skips it doubles, up to the size of a large field.
_LONGEST_HEADER = 20  # A tag, and a varint after it.
_LONGEST_SOUND_HEADER = 10  # A tag and a length. Whether a longer spelling is damage is left to the engine.


def skeleton_of(file: KeptFile, model: TypeModel) -> bytearray:
    """Return a file's bytes with placeholders for the large values. Whether they are a sound message is left open."""
    scan = _SkeletonScan(file)
    scan.message(model, 0, file.size, 0)
    file.check()
    return scan.out


class _SkeletonScan:
    """`budget` is how many more fields are looked at. A file of only small ones is quicker to read whole."""

    def __init__(self, file: KeptFile) -> None:
        self.file = file
        self.out = bytearray()
        self.budget = 10_000 + file.size // 2000
        self.walker = walking.Walker()
        self.window = b""
        self.window_start = 0
        self.tag = self.start = self.end = 0

    def message(self, model: TypeModel, position: int, stop: int, depth: int) -> None:
        done = position
        while position < stop and self.budget > 0 and self._read_header(position, stop):
            start, end = self.start, self.end
            is_large = end - start >= _LARGE_FIELD and depth < MAX_DEPTH
            field = self._large_field(model, start, end) if is_large else None
            if field is not None:
                self._copy(done, position)
                mark = encoding.begin(self.out, field)
                if field.kind == "bytes":
                    byte_primitives.append(self.out, self.file.placeholder(start, end - start))
                else:
                    self.message(field.inner(), start, end, depth + 1)
                encoding.finish(self.out, field, mark)
                done = end
            position = end
        self._copy(done, stop)

    def _large_field(self, model: TypeModel, start: int, end: int) -> FieldModel | None:
        """Return the field that was just read, if it is one whose bytes can stay behind or a message to look into."""
        field = model.field_for(self.tag >> 3, LENGTH) if self.tag & 7 == LENGTH else None
        if field is None or not field.has_length:
            return None
        if field.kind == "bytes":
            return None if field.repeated or model.is_entry else field
        if not field.is_message:
            return None
        # The engine keeps a map's entry that has other parts than key and value as an unknown field, bytes and all.
        while field.is_map and start < end:
            if not self._read_header(start, end) or self.tag not in (field.key_field.head[0], 2 << 3 | LENGTH):
                return None
            start = self.end
        return field if field.holds_messages else None

    def _read_header(self, position: int, stop: int) -> bool:
        """Set a field's `tag`, and its value's `start` and `end`. Return False at a group or at damage."""
        object_primitives.check_interrupt()
        self.budget -= 1
        index = position - self.window_start
        if not 0 <= index <= len(self.window) - _LONGEST_HEADER:
            is_next = 0 <= index <= len(self.window)
            size = min(max(2 * len(self.window), _WINDOW), _LARGE_FIELD) if is_next else _WINDOW
            self.window = self.file.read(position, size)
            self.window_start = position
            index = 0
        try:
            self.tag = self.walker.next_field(self.window, index)
        except (IndexError, OverflowError, WireFault):
            return False
        self.start = self.window_start + self.walker.start
        self.end = self.window_start + self.walker.end
        is_plain = self.tag != 0 and self.tag & 7 != START_GROUP
        return is_plain and self.end <= stop and self.start - position <= _LONGEST_SOUND_HEADER

    def _copy(self, start: int, stop: int) -> None:
        if start == stop:
            return
        if self.window_start <= start and stop - self.window_start <= len(self.window):
            byte_primitives.append_range(self.out, self.window, start - self.window_start, stop - self.window_start)
        else:
            byte_primitives.append(self.out, self.file.read(start, stop - start))
