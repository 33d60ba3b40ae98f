"""Finding a ` #` in YAML that may have been meant as text, and not as a comment."""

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
        # A scalar may go on over several lines, which YAML joins.
        rest = node.strip()
        start = node.column - 1
        for index in range(node.line - 1, len(self.lines)):
            line = self.lines[index]
            if (found := line.find(rest, start)) >= 0:
                match = self.pattern.match(line, found + len(rest))
                return match[0].rstrip() if match else ""
            part = line[start:].strip()
            if not rest.startswith(part):
                break
            rest = rest.removeprefix(part).lstrip()
            start = 0
        return ""

    def readings(self, node: Node) -> Iterator[tuple[Node, Node]]:
        """Yield each scalar that has a suspect comment, and a tree of just that place with the comment in it."""
        if comment := self.after(node):
            yield node, tree.scalar((node + comment).strip(), tag=node.tag)
        elif self.lines and isinstance(node, dict):
            packed_type = {"@type": node["@type"]} if "@type" in node else {}
            for key, child in node.items():
                for scalar, reading in self.readings(child):
                    yield scalar, packed_type | {key: reading}
        elif self.lines and isinstance(node, list):
            for child in node:
                for scalar, reading in self.readings(child):
                    yield scalar, [reading]
