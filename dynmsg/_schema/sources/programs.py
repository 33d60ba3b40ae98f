"""The descriptors that protoc's generated code has compiled into a native program or library. It is never run."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from dynmsg._errors import SchemaError
from dynmsg._schema.schema_files import File
from dynmsg._schema.sources.found import Salvaged
from dynmsg._wire import wire
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans

# The end of a file's name, before the tag of its package, an import, a declaration or its options.
_NAME_END = re.compile(rb"\.proto(?=[\x12\x1a\x22\x2a\x32\x3a\x42])")
_NAME = re.compile(rb"[\w./@+-]+")
_GZIPPED = re.compile(rb"\x1f\x8b\x08\0\0\0\0\0[\0\x02]\xff")  # Go's generator compressed them until 2020.
_LONGEST_NAME = 250
_LARGEST_FILE = 1 << 24
_VARINT_FIELDS = (10, 11, 14)
_REPEATED_FIELDS = (3, 4, 5, 6, 7, 10, 11, 15)


class _ProgramSearch:
    """One search through a program. Its work is bounded by the program's size, whatever the bytes claim."""

    def __init__(self, data: bytes, origin: str) -> None:
        self._data = data
        self._origin = origin
        self._allowance = 4 * len(data) + 4 * _LARGEST_FILE

    def plain(self) -> Iterator[FileDescriptorProto]:
        data = self._data
        position = 0
        while match := _NAME_END.search(data, position):
            position = end = match.end()
            start = self._start_of(end)
            ends = [] if start is None else self._field_ends(start)
            for stop in reversed(ends[1:][-3:]):  # What lies after it in the program may look like another field.
                if proto := self._parsed(data[start:stop]):
                    position = stop
                    yield proto
                    break

    def gzipped(self) -> Iterator[FileDescriptorProto]:
        view = memoryview(self._data)
        for match in _GZIPPED.finditer(self._data):
            inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
            content = bytearray()
            with suppress(zlib.error):
                for start in range(match.start(), len(view), 1024):
                    content += inflater.decompress(view[start : start + 1024])
                    self._spend(1024)
                    may_be_a_file = not content or content.startswith(b"\n")  # One starts with the tag of its name.
                    if inflater.eof or len(content) > _LARGEST_FILE or not may_be_a_file:
                        break
            self._spend(len(content))
            if inflater.eof and (proto := self._parsed(bytes(content))):
                yield proto

    def _start_of(self, end: int) -> int | None:
        """Return where the field starts whose value is the name that ends at a position."""
        start = end
        while (start := self._data.rfind(b"\n", max(end - _LONGEST_NAME, 0), start)) >= 0:
            self._spend(16)
            length, after = wire.read_varint(self._data[start + 1 : start + 3] + b"\0", 0)
            if start + 1 + after + length == end and _NAME.fullmatch(self._data, end - length, end):
                return start
        return None

    def _field_ends(self, start: int) -> list[int]:
        """Return where each field ends, for as long as they come in the order in which a compiler writes them."""
        ends = []
        last = 0
        with suppress(WireFault):
            for number, wire_type, _, _, _, end in spans(self._data, start, enter_groups=True):
                is_in_order = last < number <= 15 or (number == last and number in _REPEATED_FIELDS)
                wanted = wire.VARINT if number in _VARINT_FIELDS else wire.LENGTH
                if not is_in_order or wire_type != wanted or end - start > _LARGEST_FILE:
                    break
                ends.append(end)
                last = number
        self._spend(16 * len(ends))
        return ends

    def _parsed(self, data: bytes) -> FileDescriptorProto | None:
        self._spend(len(data))
        try:
            proto = FileDescriptorProto.FromString(data)
        except (DecodeError, UnicodeDecodeError):
            return None
        return proto if _is_plausible(proto) else None

    def _spend(self, count: int) -> None:
        self._allowance -= count
        if self._allowance < 0:
            raise SchemaError("too much in this program looks like a descriptor and is none", file=self._origin)


def _is_plausible(proto: FileDescriptorProto) -> bool:
    """Tell a compiler's output from other bytes that happen to parse."""
    names = list(proto.dependency)
    for declarations in (proto.message_type, proto.enum_type, proto.service, proto.extension):
        names += [declaration.name for declaration in declarations]
    if not all(names) or not all(type(name) is str for name in (proto.name, proto.package, *names)):
        return False
    if not proto.name.endswith(".proto") or not re.fullmatch(r"[\w.]*", proto.package):
        return False
    if proto.HasField("edition"):
        return proto.syntax == "editions"
    return proto.syntax in ("", "proto2", "proto3")


def read(data: bytes, origin: str) -> list[Salvaged]:
    scan = _ProgramSearch(data, origin)
    found = [Salvaged(File(proto, origin)) for proto in (*scan.plain(), *scan.gzipped())]
    if not found:
        reason = "this program has no descriptors in it: code for protobuf's lite runtime, and most Rust, has none"
        raise SchemaError(reason, file=origin)
    return found
