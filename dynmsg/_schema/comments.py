"""The comments of a file, which the pool drops."""

from __future__ import annotations

import textwrap
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto

_PARTS = ("message_type", "nested_type", "enum_type", "field", "extension", "oneof_decl", "value")


def comments_of(proto: FileDescriptorProto) -> dict[str, str]:
    """Return the comments by full name; an enum value's name is its enum's, a dot and its own."""
    comments = {}
    for location in proto.source_code_info.location:
        texts = (location.leading_comments, location.trailing_comments)
        if any(texts) and (name := _name_at(proto, list(location.path))):
            comments[name] = "\n".join(_tidied(text) for text in texts if text)
    return comments


def _tidied(text: str | bytes) -> str:
    return textwrap.dedent(text if isinstance(text, str) else text.decode(errors="replace")).strip()


def _name_at(proto: FileDescriptorProto, path: list[int]) -> str | None:
    if len(path) % 2:
        return None
    names = [proto.package] if proto.package else []
    node: Any = proto
    for number, index in zip(path[::2], path[1::2], strict=True):
        part = node.DESCRIPTOR.fields_by_number.get(number)
        if part is None or part.name not in _PARTS or not 0 <= index < len(getattr(node, part.name)):
            return None
        node = getattr(node, part.name)[index]
        names.append(node.name)
    return ".".join(names)
