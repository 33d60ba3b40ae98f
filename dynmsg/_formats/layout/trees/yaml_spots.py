"""Moving the values of a YAML text, with their comments."""

from __future__ import annotations

from bisect import bisect_left

from dynmsg._first_use import lazy
from dynmsg._formats.layout.splicer import reindented
from dynmsg._formats.layout.spots import Pasted, Spot, Spots
from dynmsg._formats.layout.trees.tree_editor import Entry, Part
from dynmsg._formats.layout.trees.tree_spots import TreeSpots
from dynmsg._formats.layout.trees.yaml_editor import YamlEditor
from dynmsg._formats.layout.trees.yaml_parts import (
    BLOCK_SCALARS,
    block_header,
    comments_between,
    last_scalar,
    scalars_in,
)


class YamlSpots(TreeSpots):
    editor: YamlEditor

    def comments_in(self, spot: Spot[Entry], *, with_value: bool) -> list[str]:
        entry, source = spot.value, self.splicer.source
        if not with_value:
            spans = [(part.start, part.end) for part in (entry.key, entry.value) if part]
            return comments_between(source, spot.start, spot.end, spans)
        spans = []
        for part in scalars_in(entry):
            if header := block_header(source, part):  # A comment may stand between the header and the lines.
                spans += [header.span("indicators"), (header.end(), part.end)]
            else:
                spans.append((part.start, part.end))
        return comments_between(source, spot.start, spot.end, spans)

    def takes_comment(self, spot: Spot[Entry]) -> bool:
        return super().takes_comment(spot) and last_scalar(spot.value.value).style not in BLOCK_SCALARS

    def paste(self, spot: Spot[Entry], other: Spots[Entry], source: Spot[Entry], *, verbatim: bool) -> Pasted:
        assert isinstance(other, YamlSpots)
        entry, new = spot.value, source.value.value
        if new.kind == "scalar" or entry.owner is None:
            return Pasted.NOTHING
        is_block_in_brackets = new.style == "block" and entry.owner.style == "flow"
        if not verbatim or other._has_anchor(new) or is_block_in_brackets:
            self.editor.replace(entry, other.editor.tree_of(new))
            return Pasted.VALUE
        self._paste_text(entry, other.editor, source.value)
        return Pasted.TEXT

    def _paste_text(self, entry: Entry, other: YamlEditor, source: Entry) -> None:
        """Put the text of another entry's collection in the place of an entry's value, at the column that fits."""
        editor, old, new = self.editor, entry.value, source.value
        was_block, is_block = old.style == "block", new.style == "block"
        lead = ""
        if not is_block:
            from_column, to_column = other.column(source.start), editor.column(entry.start)
        elif entry.key and not was_block:  # It goes on the lines below its key.
            from_column, to_column = other.column(new.start), editor.column(entry.start) + 2
            lead = self.splicer.newline(old.start) + " " * to_column
        else:
            from_column, to_column = other.column(new.start), editor.column(old.start)
        text = reindented(other.source[new.start : new.end], " " * from_column, " " * to_column)

        start = old.start
        if entry.key and is_block != was_block and not editor.source[entry.head : old.start].strip():
            start = entry.head  # The space after the colon is that of the other style.
            lead = lead or " "
        self.splicer.replace(start, old.end, lead + text)

    def _has_anchor(self, part: Part) -> bool:
        """Say whether a part has an anchor inside. That has gone to the first alias, and cannot be there twice."""
        index = bisect_left(self._anchor_starts, part.start)
        return index < len(self._anchor_starts) and self._anchor_starts[index] < part.end

    @lazy
    def _anchor_starts(self) -> list[int]:
        return sorted(anchor.start for anchor in self.editor.parts.anchors)
