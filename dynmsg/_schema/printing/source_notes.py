"""What `source_code_info` says about a file: where its statements were, and their comments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from google.protobuf.descriptor_pb2 import FileDescriptorProto, SourceCodeInfo

from dynmsg._schema.comments import harmless

SourcePath = tuple[int, ...]  # Field numbers and indexes, from the file's descriptor down to one of its parts.
Locations = Sequence[SourceCodeInfo.Location]


class SourceNotes:
    def __init__(self, file: FileDescriptorProto) -> None:
        self._by_path: dict[SourcePath, list[SourceCodeInfo.Location]] = defaultdict(list)
        self._commented: dict[SourcePath, list[SourceCodeInfo.Location]] = defaultdict(list)
        for location in file.source_code_info.location:
            path = tuple(location.path)
            self._by_path[path].append(location)
            if location.leading_comments or location.trailing_comments or location.leading_detached_comments:
                self._commented[path].append(location)

    def at(self, path: SourcePath) -> Locations:
        return self._by_path.get(path, [])

    def below(self, path: SourcePath) -> Locations:
        """Return the locations with comments at a path or within it, as of an option that was set field by field."""
        return [found for inner, group in self._commented.items() if inner[: len(path)] == path for found in group]

    def start(self, path: SourcePath) -> tuple[int, ...]:
        """Return the line and the column at which a part starts, or nothing if they are not known."""
        return next((tuple(location.span[:2]) for location in self.at(path)), ())

    def statement_of(self, path: SourcePath) -> Locations:
        """Return the location of the `extend`, `reserved` or `extensions` statement that holds an element, if known."""
        start = self.start(path)
        return [location for location in self.at(path[:-1]) if start and tuple(location.span[:2]) <= start][-1:]


def commented(locations: Locations, statement: str, body: Sequence[str] | None = None) -> list[str]:
    """Return the lines of a statement, or of a block with a body. Comments go where protoc finds them again."""
    lines: list[str] = []
    trailing: list[str] = []
    for location in locations:
        for detached in location.leading_detached_comments:
            lines += ["", *_comment(detached), ""]
    for location in locations:
        lines += _comment(location.leading_comments)
        trailing += _comment(location.trailing_comments)
    if lines:
        lines.insert(0, "")
    if body is not None and not body and not trailing:
        return [*lines, *f"{statement} {{}}".split("\n")]
    lines += (statement + (";" if body is None else " {")).split("\n")
    inside = []
    if len(trailing) == 1:
        lines[-1] += f"  {trailing[0]}"
    elif trailing:
        inside = [*trailing, ""]
    if body is None:
        return lines + inside
    if body and not body[0] and not _starts_detached(body):
        body = body[1:]
    inside += body
    if inside and not inside[-1]:
        inside.pop()
    return [*lines, *(f"  {line}" if line else "" for line in inside), "}"]


def _starts_detached(lines: Sequence[str]) -> bool:
    """Say whether the first comment has a blank line after it. Without one before it, it would trail the brace."""
    after_comments = next((line for line in lines[1:] if not line.startswith("//")), "")
    return len(lines) > 1 and not after_comments


def _comment(text: str | bytes) -> list[str]:
    return [f"//{line}" for line in harmless(text).removesuffix("\n").split("\n")] if text else []
