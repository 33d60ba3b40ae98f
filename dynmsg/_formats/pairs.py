"""What diffs and edits of a text share: walking two messages in step, as bytes, and skipping equal ranges.

The bytes must be the engine's deterministic ones, in which equal values are equal ranges. A *run* is all the bytes of
one field, with its tags.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from dynmsg._compiled import byte_primitives, object_primitives
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.walking import Walker

_LENGTH = 2  # Repeated here, since compiled code needs it as its own constant.


class OutOfStep(Exception):
    """The two differ in a way that takes more than a walk in step. The caller goes the general way instead."""


class PairWalker(Walker):
    def differing(self, model: TypeModel, old: bytes, new: bytes, marked: Collection[object]) -> list[Any]:
        """Return each field that differs or whose number is `marked`, with its old run and its new one."""
        object_primitives.check_interrupt()
        found = []
        i = j = 0
        ours, theirs = self._field_at(model, old, i, 0), self._field_at(model, new, j, 0)
        while ours is not None or theirs is not None:
            field = theirs if ours is None or (theirs is not None and theirs.number < ours.number) else ours
            assert field is not None
            old_start, new_start = i, j
            if ours is field:
                i = self._end_of_run(field, old, i)
                ours = self._field_at(model, old, i, field.number)
            if theirs is field:
                j = self._end_of_run(field, new, j)
                theirs = self._field_at(model, new, j, field.number)
            if not byte_primitives.same_ranges(old, old_start, i, new, new_start, j) or (
                marked and field.number in marked
            ):
                found.append((field, byte_primitives.part(old, old_start, i), byte_primitives.part(new, new_start, j)))
        if not byte_primitives.same_ranges(old, i, len(old), new, j, len(new)):  # Extensions and unknown fields.
            raise OutOfStep
        return found

    def _field_at(self, model: TypeModel, data: bytes, position: int, previous: int) -> FieldModel | None:
        """Return the declared field that begins at a position, or None after the last."""
        field = self.read(model, data, position) if position < len(data) else None
        return None if field is None or field.is_extension or field.number <= previous else field

    def _end_of_run(self, field: FieldModel, data: bytes, position: int) -> int:
        while position < len(data) and self.read(field.owner, data, position) is field:
            position = self.end
            if not field.repeated:
                break
        return position

    def values(self, field: FieldModel, run: bytes, most: int) -> list[bytes]:
        """Return the bytes of each value, without tags and lengths. More than `most` packed ones are out of step."""
        values = []
        position = 0
        while position < len(run):
            self.read(field.owner, run, position)
            start, position = self.start, self.end
            if not self.is_packed:
                values.append(byte_primitives.part(run, start, self.stop))
            while self.is_packed and start < position:
                if len(values) == most:
                    raise OutOfStep
                stop = self.value_end(field.wire_type, run, start)
                values.append(byte_primitives.part(run, start, stop))
                start = stop
        return values

    def only_value(self, field: FieldModel, message: bytes) -> bytes | None:
        """Return the bytes of a single field's value in a message or in its run, or None if it is not set."""
        position = 0
        while position < len(message):
            if self.read(field.owner, message, position) is field:
                return byte_primitives.part(message, self.start, self.stop)
            position = self.end
        return None

    def by_key(self, field: FieldModel, run: bytes) -> dict[Any, bytes]:
        """Return the bytes of a map's values."""
        entry_type = field.inner()
        values = {}
        position = 0
        while position < len(run):
            self.read(field.owner, run, position)
            start, position = self.start, self.end
            if start == position or self.read(entry_type, run, start) is not entry_type.entry_key:
                raise OutOfStep
            key, start = byte_primitives.part(run, self.start, self.stop), self.end
            is_whole = start < position and self.read(entry_type, run, start) is entry_type.entry_value
            if not is_whole or self.end != position:  # The engine has kept it as an unknown field.
                raise OutOfStep
            value = byte_primitives.part(run, self.start, self.stop)
            values[self.scalar(entry_type.entry_key, key)] = value
        return values

    def scalar(self, field: FieldModel, value: bytes) -> Any:
        """Return a scalar as the engine gives it."""
        if field.wire_type != _LENGTH:
            number = self.number(field, value, 0)
            return bool(number) if field.is_bool else number
        try:
            return value.decode() if field.is_string else value
        except UnicodeDecodeError:
            raise OutOfStep from None
