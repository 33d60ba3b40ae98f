"""Editing a JSON text so that it holds another message, while all else in it stays."""

from __future__ import annotations

import json
import re

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._descriptors.model import model_of
from dynmsg._first_use import lazy
from dynmsg._formats.json import json_in
from dynmsg._formats.layout.guide import Guide
from dynmsg._formats.layout.rewriting import Rewriter
from dynmsg._formats.layout.splicer import Lines
from dynmsg._formats.layout.trails import Trail
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry, New, Part
from dynmsg._formats.layout.trees.tree_layout import TreeEdit
from dynmsg._formats.layout.trees.tree_spots import TreeSpots
from dynmsg._formats.protojson.tree import Node

_TOKEN = re.compile(r"\S|\Z")


def rewrite(
    source: str, new: RawMessage, *, old: RawMessage | None = None, trail: Trail | None = None, **options: bool
) -> str:
    """Edit JSON. `Rewriter` has the options, and its `rewrite` the other arguments."""
    return _JsonRewriter(model_of(type(new)), **options).rewrite(source, new, old, trail)


class _JsonRewriter(Rewriter[Entry]):
    def parse(self, text: str) -> Raw:
        return json_in.parse(text, self.model.raw_class, ignore_unknown=self.ignore_unknown)

    def spots(self, text: str) -> TreeSpots:
        return TreeSpots(_JsonEditor(text), self.model)

    def edited(self, text: str, old: RawMessage, new: RawMessage, guide: Guide) -> str:
        editor = _JsonEditor(text)
        TreeEdit(editor, keep_zeros=self.keep_zeros).run(self.model, old, new, guide)
        result = editor.splicer.result()
        self.check(result, new, "JSON")
        return result


class _JsonEditor(Editor):
    """Reads a collection only when its entries are asked for. The text must be valid."""

    is_json = True

    def __init__(self, source: str) -> None:
        super().__init__(source)
        start = self._token(0)
        is_collection = source[start] in "{["  # Then its end is known without decoding it.
        root = self._collection(start, len(source.rstrip())) if is_collection else self._part(start)
        self.root = Entry(None, root, start, start, None)
        is_empty_file = root.end - start == 2 and source.endswith("\n")
        self._is_pretty = self._is_folded(root) or is_empty_file  # Whether new values are spread over lines.

    def _token(self, position: int) -> int:
        match = _TOKEN.search(self.source, position)
        return match.start() if match else position

    def _part(self, start: int) -> Part:
        node, end = json_in.value_at(self.source, start)
        if self.source[start] in "{[":
            return self._collection(start, end)
        return Part("scalar", start, end, node, '"' if self.source[start] == '"' else "")

    def _collection(self, start: int, end: int) -> Part:
        return Part("mapping" if self.source[start] == "{" else "list", start, end, style="flow")

    def entries(self, part: Part) -> list[Entry]:
        if part.entries or part.kind == "scalar":
            return part.entries
        position = self._token(part.start + 1)
        while position < part.end - 1:
            key = self._part(position) if part.kind == "mapping" else None
            head = self._token(key.end) + 1 if key else position
            entry = Entry(key, self._part(self._token(head)), position, head, part)
            position = self._token(entry.end)
            if self.source[position] == ",":
                entry.comma = position
                position = self._token(position + 1)
            part.entries.append(entry)
        return part.entries

    def tree_of(self, part: Part) -> Node:
        return json_in.value_at(self.source, part.start)[0]

    def replace(self, entry: Entry, node: Node) -> None:
        old, splicer = entry.value, self.splicer
        if self.entries(old):
            is_folded = self._is_folded(old)
        else:
            is_folded = self._is_pretty and (entry.owner is None or splicer.starts_line(entry.start))
        joint = splicer.newline(old.start) + splicer.indent(old.start)
        splicer.replace(old.start, old.end, joint.join(self._lines(node, is_folded=is_folded)))

    def spelled(self, new: New, sibling: Entry) -> Lines:
        like = sibling.value
        if self.entries(like) and (new.key is None or self._is_folded(like)):
            is_folded = self._is_folded(like)
        else:
            is_folded = self._is_pretty and self.splicer.starts_line(sibling.start)
        lines = self._lines(new.value, is_folded=is_folded)
        if sibling.key:
            colon = self.source[sibling.key.end : like.start]
            if len(colon) > 3:  # It lines values up, or breaks the line.
                colon = self._colon
            key = new.key if isinstance(new.key, str) else str(new.key).lower()
            lines[0] = self._lines(key, is_folded=False)[0] + colon + lines[0]
        return lines

    def usual_gap(self) -> str:
        return " " if self._colon.endswith(" ") else ""

    @lazy
    def _colon(self) -> str:
        match = re.search(r'"( ?: ?)', self.source)
        return match[1] if match else ": "

    def _is_folded(self, part: Part) -> bool:
        return self.splicer.line(part.start) != self.splicer.line(part.end)

    def _lines(self, node: Node, *, is_folded: bool) -> Lines:
        comma = "," if is_folded else "," + self.usual_gap()
        indent = self.splicer.unit if is_folded else None
        text = json.dumps(node, ensure_ascii=self._escapes, indent=indent, separators=(comma, self._colon))
        return text.encode(errors="backslashreplace").decode().split("\n")

    @lazy
    def _escapes(self) -> bool:
        """Whether the text escapes the characters that are not ASCII."""
        return self.source.isascii() and bool(re.search(r"\\u(?!00[0-7])", self.source))
