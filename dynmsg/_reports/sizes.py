"""Adding up which fields the bytes of messages go to."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypedDict

from dynmsg._descriptors.engine import Descriptor, field_for, field_step, is_map
from dynmsg._descriptors.locations import key_step
from dynmsg._documents.pack import inspector_of
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import size_of
from dynmsg._messages.interface import to_ranges, type_of
from dynmsg._wire import wire
from dynmsg._wire.lazy_bytes import SHORT, Joined, LazyBytes
from dynmsg._wire.reader import WIDTHS, spans

if TYPE_CHECKING:
    from concurrent.futures import Executor

_LEVELS = 12
_KEYS = 50  # A map's first keys get a share of their own; the others share one.
_BATCH = SHORT

Data = Any  # bytes, a memoryview or `Joined`.


def info(dataset: Dataset, executor: Executor | None) -> dict[str, object]:
    """Return the result of `Document.info`."""
    if not dataset.is_several:
        facts: dict[str, object] = dict(_facts(dataset))
        inspector = None if dataset.is_stream else inspector_of(dataset.type)
        if inspector:
            for record in dataset.start().records():
                facts |= inspector.facts(record.after, record.file.path)
        return facts
    from dynmsg._documents.running import tasks

    if not (dataset.files.can_reopen and dataset.is_divisible):
        return {**_facts(dataset), "files": len(dataset.files.paths)}
    parts = list(tasks.gathered(dataset, _facts_of_part, executor if tasks.can_share(dataset, executor) else None))
    return {
        "file": _printable(dataset.name),
        "type": parts[0]["type"],
        "format": ", ".join(dict.fromkeys(part["format"] for part in parts)),
        "compression": ", ".join(dict.fromkeys(part["compression"] for part in parts)),
        "records": sum(part["records"] for part in parts),
        "damaged": sum(part["damaged"] for part in parts),
        "file_bytes": sum(part["file_bytes"] or 0 for part in parts),
        "message_bytes": sum(part["message_bytes"] for part in parts),
        "fields": _merged([field for part in parts for field in part["fields"]]),
        "files": len(parts),
    }


class FieldShare(TypedDict):
    """One field in the tree of `info`."""

    name: str
    bytes: int
    count: int
    fields: list[FieldShare]


class Facts(TypedDict):
    """What `info` says about any file."""

    file: str
    type: str | None
    format: str
    compression: str
    records: int
    damaged: int
    file_bytes: int | None
    message_bytes: int
    fields: list[FieldShare]


def _facts_of_part(part: Dataset) -> list[Facts]:
    return [_facts(part)]


def _merged(fields: list[FieldShare]) -> list[FieldShare]:
    """Add up the fields of one name."""
    by_name = defaultdict(list)
    for field in fields:
        by_name[field["name"]].append(field)
    merged = [
        FieldShare(
            name=name,
            bytes=sum(field["bytes"] for field in same),
            count=sum(field["count"] for field in same),
            fields=_merged([inner for field in same for inner in field["fields"]]),
        )
        for name, same in by_name.items()
    ]
    return sorted(merged, key=lambda field: (-field["bytes"], field["name"]))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _facts(dataset: Dataset) -> Facts:
    cls, pass_ = dataset.type, dataset.start()
    root = FieldSizes(type_of(cls).name if cls else "", cls and cls.getDescriptor())
    for record in pass_.records():
        pieces = to_ranges(record.after)
        is_lazy = any(isinstance(piece, LazyBytes) for piece in pieces)
        data = Joined(pieces)[:] if is_lazy else b"".join(map(bytes, pieces))
        root.add(len(data), [data], 1)
    return {
        "file": _printable(dataset.name),
        "type": root.name or None,
        "format": dataset.format,
        "compression": dataset.compression,
        "records": root.count,
        "damaged": pass_.skipped,
        "file_bytes": size_of(dataset.files) or None,
        "message_bytes": root.size,
        "fields": _tree(root),
    }


def _tree(sizes: FieldSizes) -> list[FieldShare]:
    return [
        {"name": part.name, "bytes": part.size, "count": part.count, "fields": _tree(part)} for part in sizes.parts()
    ]


class FieldSizes:
    """The bytes under one field, over all its values, with their tags and lengths.

    Serialized messages may be concatenated, so the values of a field are gathered and then scanned together.
    """

    def __init__(self, name: str, descriptor: Descriptor | None, depth: int = 0) -> None:
        self.name = name
        self.size = self.count = 0
        self._descriptor = descriptor if depth < _LEVELS else None
        self._depth = depth
        self._by_key = False
        self._parts: dict[bytes | int | None, FieldSizes] = {}
        self._pending: list[Data] = []
        self._scanned = 0

    def add(self, size: int, payloads: list[Data], count: int) -> None:
        self.size += size
        self.count += count
        if self._by_key:
            self._add_entries(payloads, (size - sum(map(len, payloads))) / count)
        elif self._descriptor is not None:
            self._pending += payloads
            if self.size - self._scanned >= _BATCH:
                self._scan()

    def _add_entries(self, entries: list[Data], overhead: float) -> None:
        groups: dict[bytes | None, list[Data]] = defaultdict(list)
        for entry in entries:
            starts_with_short_key = len(entry) > 1 and entry[0] == 0x0A and entry[1] < 0x80
            groups[bytes(entry[2 : 2 + entry[1]]) if starts_with_short_key else None].append(entry)
        for key, group in groups.items():
            key = key if key in self._parts or len(self._parts) < _KEYS else None
            if key not in self._parts:
                name = "[other keys]" if key is None else key_step(key.decode(errors="replace"))
                self._parts[key] = FieldSizes(name, self._descriptor, self._depth)
            self._parts[key].add(sum(map(len, group)) + int(overhead * len(group)), group, len(group))

    def _scan(self) -> None:
        pending, self._pending = self._pending, []
        step = max(1, len(pending) * 2 * _BATCH // max(self.size - self._scanned, 1))
        self._scanned = self.size
        for start in range(0, len(pending), step):  # In batches, since each level below holds a copy.
            self._scan_batch(pending[start : start + step])

    def _scan_batch(self, pending: list[Data]) -> None:
        small = b"".join(data for data in pending if len(data) < _BATCH)
        groups: dict[tuple[int, int], list[Any]] = defaultdict(list)
        for record in wire.split(small) or ():
            groups[record.field_number, record.wire_type].append(record.data)
        for data in pending:
            if len(data) >= _BATCH:
                for number, wire_type, value in _records(data):
                    groups[number, wire_type].append(value)
        for (number, wire_type), values in groups.items():
            size = _size(number, wire_type, values)
            self._part(number, wire_type).add(size, values if wire_type == wire.LENGTH else [], len(values))

    def _part(self, number: int, wire_type: int) -> FieldSizes:
        field = field_for(self._descriptor, number, wire_type)
        key = number if field else None
        if key not in self._parts:
            part = FieldSizes(
                field_step(field) if field else "unknown fields", field and field.message_type, self._depth + 1
            )
            part._by_key = bool(field and is_map(field) and field.message_type.fields[0].type == field.TYPE_STRING)
            self._parts[key] = part
        return self._parts[key]

    def parts(self) -> list[FieldSizes]:
        """Return the shares inside this one, largest first. Those of a map's entry are those of its value."""
        if self._pending:
            self._scan()
        if self._descriptor and self._descriptor.GetOptions().map_entry and not self._by_key:
            return self._parts[2].parts() if 2 in self._parts else []
        return sorted(self._parts.values(), key=lambda part: (-part.size, part.name))


def _records(data: Data) -> Iterator[tuple[int, int, Any]]:
    """Yield the fields of large data as the engine would, but without copying them. A group counts as one value."""
    data = memoryview(data) if isinstance(data, bytes) else data
    for number, wire_type, _, start, stop, _ in spans(data):
        yield number, wire_type, wire.read_varint(data, start)[0] if wire_type == wire.VARINT else data[start:stop]


def _size(number: int, wire_type: int, values: list[Any]) -> int:
    tags = len(wire.tag(number, wire_type)) * len(values)
    if wire_type in WIDTHS:
        return tags + WIDTHS[wire_type] * len(values)
    if wire_type == wire.START_GROUP:
        return 2 * tags + sum(
            len(group) if isinstance(group, (bytes, memoryview, Joined)) else _size_of_group(group) for group in values
        )
    numbers = values if wire_type == wire.VARINT else list(map(len, values))
    varints = len(numbers) + sum((number.bit_length() - 1) // 7 for number in numbers if number > 0x7F)
    return tags + varints + (sum(numbers) if wire_type == wire.LENGTH else 0)


def _size_of_group(records: Any) -> int:
    return sum(_size(record.field_number, record.wire_type, [record.data]) for record in records)
