"""Finding unquoted YAML text that a ` #` may have cut short, as in `name = issue #12`, so that edits can warn."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node

_ANY_COMMENT = re.compile(r"[ \t]*#.*")
_TIGHT_COMMENT = re.compile(r"[ \t]*#[^\s#].*")


class Comments:
    """The suspect comments of a YAML text. In a statement all are. In a file, only those with no space after `#`."""

    def __init__(self, source: str, *, in_file: bool) -> None:
        self.lines = re.split("\r\n|[\n\r\x85\u2028\u2029]", source) if "#" in source else []
        self.pattern = _TIGHT_COMMENT if in_file else _ANY_COMMENT

    def after(self, node: Node) -> str:
        """Return the suspect comment that follows an unquoted scalar, with the space before it."""
        if type(node) is not tree.Scalar or not (node.plain and node.column and node.line):
            return ""
        line = self.lines[node.line - 1] if node.line <= len(self.lines) else ""
        start = line.find(node, node.column - 1)
        match = self.pattern.match(line, start + len(node)) if start >= 0 else None
        return match[0].rstrip() if match else ""

    def readings(self, node: Node) -> Iterator[tuple[str, Node]]:
        """For each suspect comment, yield the scalar's text with the comment, and the tree with that text put in."""
        if comment := self.after(node):
            text = (node + comment).strip()
            yield text, tree.scalar(text, tag=node.tag)
        elif self.lines and isinstance(node, dict):
            for key, child in node.items():
                yield from ((text, {**node, key: other}) for text, other in self.readings(child))
        elif self.lines and isinstance(node, list):
            for at, child in enumerate(node):
                yield from ((text, [*node[:at], other, *node[at + 1 :]]) for text, other in self.readings(child))
