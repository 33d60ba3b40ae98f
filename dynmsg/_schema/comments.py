"""The comments of a file, which the pool drops."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict

from google.protobuf.descriptor_pb2 import FileDescriptorProto, SourceCodeInfo

from dynmsg._descriptors.engine import Raw
from dynmsg._wire.scalar_types import text_of
from dynmsg.display import escaped

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PARTS = ("message_type", "nested_type", "enum_type", "field", "extension", "oneof_decl", "value", "service", "method")


class FileComments:
    """The comments of one file. Those within a top-level declaration are read when one of them is first asked for."""

    def __init__(self, proto: FileDescriptorProto) -> None:
        self._proto = proto
        self._prefix = f"{proto.package}." if proto.package else ""
        by_start = defaultdict(list)
        for location in proto.source_code_info.location:
            if location.leading_comments or location.trailing_comments:
                by_start[tuple(location.path[:2])].append(location)
        self._locations = {_name_at(proto, list(start)): locations for start, locations in by_start.items()}
        self._texts: dict[str, dict[str, str]] = {}

    def of(self, full_name: str) -> str:
        """Return a comment, or "". An enum value's full name is here its enum's, a dot and its own."""
        top = self._prefix + full_name.removeprefix(self._prefix).partition(".")[0]
        if top not in self._texts:
            self._texts[top] = self._read(self._locations.get(top, []))
        return self._texts[top].get(full_name, "")

    def _read(self, locations: list[SourceCodeInfo.Location]) -> dict[str, str]:
        comments = {}
        for location in locations:
            if name := _name_at(self._proto, list(location.path)):
                texts = (location.leading_comments, location.trailing_comments)
                comments[name] = "\n".join(_tidied(text) for text in texts if text)
        return comments


def _tidied(text: str | bytes) -> str:
    return harmless(textwrap.dedent(text_of(text).replace("\r\n", "\n")).strip())


def harmless(text: str | bytes) -> str:
    """Escape what a terminal would obey in a comment, or an editor would take for a line's end. Newlines stay."""
    return _CONTROLS.sub(lambda match: escaped(match[0]), text_of(text).replace("\r\n", "\n"))


def _name_at(proto: FileDescriptorProto, path: list[int]) -> str | None:
    """Return the full name at a comment's path, which alternates field numbers and indexes, if it is a declaration."""
    if len(path) % 2:
        return None
    names = [proto.package] if proto.package else []
    node: Raw = proto
    for number, index in zip(path[::2], path[1::2], strict=True):
        part = node.DESCRIPTOR.fields_by_number.get(number)
        if part is None or part.name not in _PARTS or not 0 <= index < len(getattr(node, part.name)):
            return None
        node = getattr(node, part.name)[index]
        names.append(node.name)
    return ".".join(names)
