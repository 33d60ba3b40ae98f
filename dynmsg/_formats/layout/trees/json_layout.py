"""Editing a JSON text so that it holds another message, while all else in it stays."""

from __future__ import annotations

import json
import re

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import model_of
from dynmsg._errors import EncodeError, ParseError
from dynmsg._first_use import lazy
from dynmsg._formats.json import json_in
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.rewriting import Rewriter
from dynmsg._formats.layout.splicer import Lines
from dynmsg._formats.layout.spots import TreeSpots
from dynmsg._formats.layout.trails import Guide, Trail
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry, New, Part
from dynmsg._formats.layout.trees.tree_layout import TreeEdit
from dynmsg._formats.protojson.tree import Node

_TOKEN = re.compile(r"\S|\Z")


def rewrite(source: str, new: Raw, *, old: Raw = None, trail: Trail | None = None, **options: bool) -> str:
    """Edit JSON. `Rewriter` has the options, and its `rewrite` the other arguments."""
    return _JsonRewriter(model_of(type(new)), **options).rewrite(source, new, old, trail)


class _JsonRewriter(Rewriter[Entry]):
    def parse(self, text: str) -> Raw:
        return json_in.parse(text, self.model.raw_class, ignore_unknown=self.ignore_unknown)

    def spots(self, text: str) -> TreeSpots:
        return TreeSpots(_JsonEditor(text), self.model)

    def edited(self, text: str, old: Raw, new: Raw, guide: Guide) -> str:
        editor = _JsonEditor(text)
        TreeEdit(editor, keep_zeros=self.keep_zeros).run(self.model, old, new, guide)
        result = editor.splicer.result()
        try:
            written = self.parse(result)
        except ParseError as error:
            raise EncodeError(f"the edited JSON would not parse: {error.reason}", path=error.path) from error
        if not matching.reads_as(self.model, written, new):
            raise EncodeError("the edited JSON would not equal the message")
        return result


class _JsonEditor(Editor):
    """Reads a collection only when its entries are asked for. The text must be valid."""

    is_json = True

    def __init__(self, source: str) -> None:
        super().__init__(source)
        start = self._token(0)
        is_collection = source[start] in "{["
        self.root = Entry(None, self._part(start, len(source.rstrip()) if is_collection else None), start, start, None)
        self._is_pretty = self.splicer.line(start) != self.splicer.line(self.root.end) or (
            self.root.end - start == 2 and source.endswith("\n")
        )

    def _token(self, position: int) -> int:
        match = _TOKEN.search(self.source, position)
        return match.start() if match else position

    def _part(self, start: int, end: int | None = None) -> Part:
        node, end = json_in.value_at(self.source, start) if end is None else (None, end)
        if self.source[start] in "{[":
            return Part("mapping" if self.source[start] == "{" else "list", start, end, style="flow")
        return Part("scalar", start, end, node, '"' if self.source[start] == '"' else "")

    def entries(self, part: Part) -> list[Entry]:
        position = part.end if part.entries else self._token(part.start + 1)
        while position < part.end - 1:
            key = self._part(position) if part.kind == "mapping" else None
            head = self._token(key.end) + 1 if key else position
            entry = Entry(key, self._part(self._token(head)), position, head, part)
            position = self._token(entry.end)
            if self.source[position] == ",":
                entry.comma, position = position, self._token(position + 1)
            part.entries.append(entry)
        return part.entries

    def tree_of(self, part: Part) -> Node:
        return json_in.value_at(self.source, part.start)[0]

    def replace(self, entry: Entry, node: Node) -> None:
        old, splicer = entry.value, self.splicer
        was_filled = old.kind != "scalar" and bool(self.entries(old))
        stands_alone = self._is_pretty and (entry.owner is None or splicer.starts_line(entry.start))
        lines = self._lines(node, is_folded=self._is_folded(old) if was_filled else stands_alone)
        splicer.replace(old.start, old.end, (splicer.newline(old.start) + splicer.indent(old.start)).join(lines))

    def spelled(self, new: New, sibling: Entry) -> Lines:
        old = sibling.value
        is_alike = old.kind != "scalar" and bool(self.entries(old)) and (new.key is None or self._is_folded(old))
        is_folded = self._is_folded(old) if is_alike else self._is_pretty and self.splicer.starts_line(sibling.start)
        lines = self._lines(new.value, is_folded=is_folded)
        if sibling.key:
            colon = self.source[sibling.key.end : old.start]
            key = new.key if isinstance(new.key, str) else str(new.key).lower()
            lines[0] = self._lines(key, is_folded=False)[0] + (colon if len(colon) <= 3 else self._colon) + lines[0]
        return lines

    def usual_gap(self) -> str:
        return " " * self._colon.endswith(" ")

    @lazy
    def _colon(self) -> str:
        match = re.search(r'"( ?: ?)', self.source)
        return match[1] if match else ": "

    def _is_folded(self, part: Part) -> bool:
        return self.splicer.line(part.start) != self.splicer.line(part.end)

    def _lines(self, node: Node, *, is_folded: bool) -> Lines:
        separators = "," if is_folded else "," + self.usual_gap(), self._colon
        indent = self.splicer.unit if is_folded else None
        text = json.dumps(node, ensure_ascii=self._escapes, indent=indent, separators=separators)
        return text.encode(errors="backslashreplace").decode().split("\n")

    @lazy
    def _escapes(self) -> bool:
        """Whether the text escapes the characters that are not ASCII."""
        return self.source.isascii() and bool(re.search(r"\\u(?!00[0-7])", self.source))
