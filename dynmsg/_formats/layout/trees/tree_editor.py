"""The parts of a JSON or YAML text, and changes to those in brackets. `tree_layout.py` decides what changes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.layout.splicer import Lines, Splicer
from dynmsg._formats.protojson.tree import Node


@dataclass(eq=False)
class Part:
    """A value in the text.

    Attributes:
        start, end: Its span, without an anchor.
        node: For a scalar, what it is in a tree.
        style: A scalar's quote, or `|` or `>`, or "". For a collection, `flow` if it has brackets and else `block`.
    """

    kind: Literal["mapping", "list", "scalar", "alias"]
    start: int
    end: int
    node: Node = None
    style: str = ""
    entries: list[Entry] = field(default_factory=list)


@dataclass(eq=False)
class Entry:
    """A value with its key or its dash, or the root. `head` is the position after the colon or the dash."""

    key: Part | None
    value: Part
    start: int
    head: int
    owner: Part | None
    comma: int | None = None

    @property
    def end(self) -> int:
        return max(self.value.end, self.head)


class New(NamedTuple):
    """An entry to be added. The key is None in a list."""

    key: Node
    value: Node


class Editor:
    """Collects changes to one text. A subclass reads the text, and spells new values."""

    is_json: bool
    root: Entry

    def __init__(self, source: str) -> None:
        self.source = source
        self.splicer = Splicer(source)

    def entries(self, part: Part) -> list[Entry]:
        return part.entries

    def tree_of(self, part: Part) -> Node:
        """Return what a part means."""
        raise NotImplementedError

    def field_of(self, model: TypeModel, key: Node) -> FieldModel | None:
        by_key = model.by_json_key if self.is_json else model.by_yaml_key
        return by_key.get(key) or (model.extension(key[1:-1]) if key.startswith("[") else None)

    def enter(self, entry: Entry) -> bool:
        """Note that a value is about to change, and say whether it is written here and not somewhere else."""
        return True

    def inherited(self, part: Part) -> list[Node]:
        """Return the keys that a mapping takes from others, also those that it overrides."""
        return []

    def disinherit(self, holder: Entry, key: Node, *, is_deleted: bool) -> None:
        """Note that the value under one of those keys is to change, or to go."""

    def replace(self, entry: Entry, node: Node) -> None:
        """Put another value in the place of an entry's."""
        raise NotImplementedError

    def spelled(self, new: New, sibling: Entry) -> Lines:
        """Write a new entry of a collection in brackets, like one that it has."""
        raise NotImplementedError

    def usual_gap(self) -> str:
        """Return what the text has after a comma within a line."""
        return " "

    def rearrange(self, holder: Entry, kept: set[int], added: dict[int, list[New]]) -> None:
        """Delete the entries of a collection that are not kept, and add new ones after those with some indexes."""
        entries, splicer = self.entries(holder.value), self.splicer
        if not kept:
            self.replace(holder, collection_of(holder.value, added))
            return
        first, last, has_last_comma = min(kept), max(kept), entries[-1].comma is not None
        for index, entry in enumerate(entries):
            if index not in kept:
                splicer.delete(entry.start, entry.end)
                if entry.comma is not None:
                    splicer.delete(entry.comma, entry.comma + 1)
                continue
            joint = splicer.newline(entry.start) + splicer.indent(entry.start)
            gap = joint if splicer.starts_line(entry.start) else self._gap_in(entries)
            if index == first and added.get(-1):
                before = (joint.join(self.spelled(new, entry)) + "," + gap for new in added[-1])
                start = entry.start
                if gap == joint:  # The comments above stay with their entry.
                    start = splicer.comments_above(entry.start)[0]
                    start += len(splicer.indent(start))
                splicer.replace(start, start, "".join(before))
            after = [self.spelled(new, entry) for new in added.get(index, [])]
            end = entry.end if entry.comma is None else entry.comma + 1
            has_comma, wants_comma = entry.comma is not None, index != last or has_last_comma
            if after and gap == joint and splicer.line_end(end) is not None:  # A comment stays with its entry.
                for lines in after[: None if wants_comma else -1]:
                    lines[-1] += ","
                splicer.replace(end, end, "" if has_comma else ",")
                splicer.add_after(end, after, splicer.indent(entry.start))
                continue
            if after:
                splicer.replace(entry.end, entry.end, "".join("," + gap + joint.join(lines) for lines in after))
            if has_comma and not wants_comma:
                splicer.delete(end - 1, end)

    def _gap_in(self, entries: list[Entry]) -> str:
        comma = entries[0].comma
        gap = self.source[comma + 1 : entries[1].start] if len(entries) > 1 and comma is not None else "\n"
        return gap if gap in ("", " ") else self.usual_gap()


def collection_of(part: Part, added: dict[int, list[New]]) -> Node:
    """Return a collection of the same kind as a part, with only the new entries."""
    news = [new for index in sorted(added) for new in added[index]]
    return dict(news) if part.kind == "mapping" else [new.value for new in news]
