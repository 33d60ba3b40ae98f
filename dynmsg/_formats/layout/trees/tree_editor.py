"""The parts of a JSON or YAML text, and changes to those in brackets. `tree_layout.py` decides what changes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dynmsg._descriptors.model import FieldModel
from dynmsg._formats.layout.matching import AT_START
from dynmsg._formats.layout.splicer import Lines, Splicer
from dynmsg._formats.protojson import tree, tree_scalars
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
    """A value with its key or its dash, or the root.

    Attributes:
        head: The position after the colon or the dash.
        owner: The collection that it is in, or None for the root.
        comma: The position of a comma after it.
    """

    key: Part | None
    value: Part
    start: int
    head: int
    owner: Part | None
    comma: int | None = None

    @property
    def end(self) -> int:
        return max(self.value.end, self.head)

    def is_value_of(self, field: FieldModel) -> bool:
        """Say whether this item of a list or a map is one of the message's values, and no merge key or skipped name."""
        if self.key and tree.is_merge_key(self.key.node):
            return False
        return not tree_scalars.is_unknown_name(field, self.value.node)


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
        if not kept:
            self.replace(holder, collection_of(holder.value, added))
            return
        entries = self.entries(holder.value)
        first, last = min(kept), max(kept)
        has_final_comma = entries[-1].comma is not None
        for index, entry in enumerate(entries):
            if index not in kept:
                self.splicer.delete(entry.start, entry.end)
                if entry.comma is not None:
                    self.splicer.delete(entry.comma, entry.comma + 1)
                continue
            if index == first and added.get(AT_START):
                self._add_before(entry, added[AT_START], entries)
            if added.get(index):
                self._add_after(entry, added[index], entries, wants_comma=index != last or has_final_comma)
            elif index == last and entry.comma is not None and not has_final_comma:
                self.splicer.delete(entry.comma, entry.comma + 1)

    def _add_before(self, entry: Entry, news: list[New], entries: list[Entry]) -> None:
        splicer = self.splicer
        joint = splicer.newline(entry.start) + splicer.indent(entry.start)
        if splicer.starts_line(entry.start):  # The comments above stay with their entry.
            top, _ = splicer.comments_above(entry.start)
            position, gap = top + len(splicer.indent(top)), joint
        else:
            position, gap = entry.start, self._gap_in(entries)
        splicer.insert(position, "".join(joint.join(self.spelled(new, entry)) + "," + gap for new in news))

    def _add_after(self, entry: Entry, news: list[New], entries: list[Entry], *, wants_comma: bool) -> None:
        """`wants_comma` says whether a comma is to follow the last of the new entries."""
        splicer = self.splicer
        spelled = [self.spelled(new, entry) for new in news]
        end = entry.end if entry.comma is None else entry.comma + 1
        starts_line = splicer.starts_line(entry.start)
        if starts_line and splicer.line_end(end) is not None:  # They go below, so that a comment stays with its entry.
            with_comma = spelled if wants_comma else spelled[:-1]
            for lines in with_comma:
                lines[-1] += ","
            if entry.comma is None:
                splicer.insert(end, ",")
            splicer.add_after(end, spelled, splicer.indent(entry.start))
            return
        joint = splicer.newline(entry.start) + splicer.indent(entry.start)
        gap = joint if starts_line else self._gap_in(entries)
        splicer.insert(entry.end, "".join("," + gap + joint.join(lines) for lines in spelled))
        if entry.comma is not None and not wants_comma:
            splicer.delete(entry.comma, end)

    def _gap_in(self, entries: list[Entry]) -> str:
        """Return what a collection has after a comma within a line."""
        comma = entries[0].comma
        if len(entries) > 1 and comma is not None:
            gap = self.source[comma + 1 : entries[1].start]
            if gap in ("", " "):
                return gap
        return self.usual_gap()


def collection_of(part: Part, added: dict[int, list[New]]) -> Node:
    """Return a collection of the same kind as a part, with only the new entries."""
    news = [new for index in sorted(added) for new in added[index]]
    return dict(news) if part.kind == "mapping" else [new.value for new in news]
