"""Unknown fields while they are edited. Each value that is not edited keeps its place and its bytes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from dynmsg._messages.interface import (
    Builder,
    UnknownFieldSet,
    WireField,
    records_as_written,
    records_of,
    to_bytes,
    type_of,
    unknown_of,
)
from dynmsg._paths.unknown.readings import UnknownValue, by_number
from dynmsg._wire.wire import LENGTH, START_GROUP

NO_FIELDS: UnknownValue = LENGTH, b""


class Fields:
    """The unknown fields of a message, or the fields inside one unknown value."""

    def __init__(self, records: tuple[WireField, ...]) -> None:
        self._records = records
        self._before = by_number(records)
        self._now = dict(self._before)
        self._inner: dict[int, dict[int, Fields]] = {}  # By number and index, the values that are edited inside.

    def values(self, number: int, *, with_inner_edits: bool = True) -> tuple[UnknownValue, ...]:
        if with_inner_edits and number in self._inner:
            values = list(self._now[number])
            for index, inner in self._inner.pop(number).items():
                fields = UnknownFieldSet(inner.records())
                is_group = values[index][0] == START_GROUP
                values[index] = (START_GROUP, fields) if is_group else (LENGTH, fields.toByteArray())
            self._now[number] = tuple(values)
        return self._now.get(number, ())

    def put(self, number: int, values: Sequence[UnknownValue]) -> None:
        self._inner.pop(number, None)
        self._now[number] = tuple(values)

    def opened(self, number: int, index: int) -> Fields | None:
        """Return the fields of a value if they are being edited."""
        return self._inner.get(number, {}).get(index)

    def inside(self, number: int, index: int) -> Fields:
        """Return the fields of a value for editing. A number that has no value gets one."""
        if (inner := self.opened(number, index)) is None:
            self._now[number] = self._now.get(number) or (NO_FIELDS,)
            wire_type, content = self._now[number][index]
            inner = Fields(records_of(content) if wire_type == START_GROUP else records_as_written(content))
            self._inner.setdefault(number, {})[index] = inner
        return inner

    def records(self) -> list[WireField]:
        """Return the result. New numbers keep sorted fields sorted, and otherwise come last."""
        now = {number: self.values(number) for number in self._now}
        changed = {number: values for number, values in now.items() if values is not self._before.get(number)}
        places = {number: iter(_places(self._before.get(number, ()), values)) for number, values in changed.items()}
        records: list[WireField] = []
        for record in self._records:
            if record[0] not in places:
                records.append(record)
            else:
                for value in next(places[record[0]]):  # The old record remembers how it was written.
                    records.append(record if value == record[1:] else (record[0], *value))
        for number, values in changed.items():
            if number not in self._before:
                records += [(number, *value) for value in values]
        if all(one[0] <= other[0] for one, other in pairwise(self._records)):
            records.sort(key=lambda record: record[0])
        return records


def _places(old: Sequence[UnknownValue], new: Sequence[UnknownValue]) -> list[list[UnknownValue]]:
    """Say which new values stand in the place of each old one. Fields of other numbers may lie between those."""
    if len(old) == len(new) or not old:
        return [[value] for value in new]
    places: list[list[UnknownValue]] = [[] for _ in old]
    indexes = {id(value): index for index, value in enumerate(old)}
    last = 0
    for value in new:
        last = max(last, indexes.get(id(value), last))
        places[last].append(value)
    return places


class UnknownDraft:
    """A builder's unknown fields, taken out for editing."""

    def __init__(self, owner: Builder) -> None:
        self._owner = owner
        is_schemaless = type_of(owner).is_schemaless  # The engine rewrites any other message, so nothing is lost there.
        self.value = Fields(records_as_written(to_bytes(owner)) if is_schemaless else records_of(unknown_of(owner)))

    def put_back(self, workspace: object) -> None:
        self._owner.setUnknownFields(UnknownFieldSet(self.value.records()))
