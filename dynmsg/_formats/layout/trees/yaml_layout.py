"""Editing a YAML text so that it holds another message, while its comments, anchors and layout stay.

An alias or a merge key makes one piece of text stand in several places. If an edit changes them all alike, that piece
is edited. If not, the places are first set apart, in a way that keeps the meaning, and the edit is tried again.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import model_of
from dynmsg._errors import EncodeError, ParseError, warn
from dynmsg._first_use import lazy
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.rewriting import Rewriter
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.spots import Spot, Spots, TreeSpots
from dynmsg._formats.layout.trails import Guide, Trail
from dynmsg._formats.layout.trees.tree_editor import Entry, New, Part
from dynmsg._formats.layout.trees.tree_layout import TreeEdit
from dynmsg._formats.layout.trees.yaml_editor import YamlEditor
from dynmsg._formats.layout.trees.yaml_parts import YamlParts, comments_between, last_scalar, scalars_in
from dynmsg._formats.protojson import tree
from dynmsg._formats.text.text_literals import skip_space
from dynmsg._formats.yaml import yaml_format, yaml_in, yaml_out
from dynmsg._losses import refuse_unless_allowed

_HEADER = re.compile(r"([^|>]*[|>][-+0-9]*)([^\r\n]*)")  # Of a block scalar, and the comment after that.
_MOST_ROUNDS = 24  # Each sets apart one level of shared text.


def rewrite(source: str, new: Raw, *, old: Raw = None, trail: Trail | None = None, **options: bool) -> str:
    """Edit one YAML document. `Rewriter` has the options, and its `rewrite` the other arguments."""
    return _YamlRewriter(model_of(type(new)), **options).rewrite(source, new, old, trail)


class _YamlRewriter(Rewriter[Entry]):
    """For one document. If its layout cannot be kept, it is printed afresh, unless that would lose something."""

    def parse(self, text: str) -> Raw:
        return yaml_format.parse(text, self.model.raw_class, ignore_unknown=self.ignore_unknown)

    def spots(self, text: str) -> YamlSpots | None:
        parts = YamlParts(text)
        return None if parts.root is None else YamlSpots(YamlEditor(text, parts), self.model)

    def edited(self, text: str, old: Raw, new: Raw, guide: Guide) -> str:
        for _ in range(_MOST_ROUNDS):
            parts = YamlParts(text)
            if parts.root is None:
                result, editor = _filled(text, new), None
            else:
                editor = YamlEditor(text, parts)
                TreeEdit(editor, keep_zeros=self.keep_zeros).run(self.model, old, new, guide)
                result = editor.splicer.result()
            if self._holds(result, new):
                return result
            if editor is None:
                break
            prepared = _set_apart(editor)
            if prepared == text:
                prepared = _with_quotes(editor)
            if prepared == text or not self._holds(prepared, old):
                break
            text = prepared
        return self._afresh(text, new)

    def _holds(self, text: str, wanted: Raw) -> bool:
        try:
            return matching.reads_as(self.model, self.parse(text), wanted)
        except ParseError:
            return False

    def _afresh(self, text: str, new: Raw) -> str:
        marker = "---\n" if "\n---" in "\n" + text else ""
        result = marker + yaml_format.printed(new)[0].decode()
        if not self._holds(result, new):
            raise EncodeError("the edited YAML would not equal the message")
        problem = "this edit cannot keep the YAML's layout, and printing it afresh drops"
        try:
            yaml_format.parse(text, self.model.raw_class)
        except ParseError as error:
            refuse_unless_allowed("unknown", f"{problem} what was skipped: {error.reason}", path=error.path)
        if not yaml_in.has_comments(text):
            return result
        if self.in_place:
            refuse_unless_allowed("comments", f"{problem} its comments", instead="write to another file")
        else:
            warn(None, f"{problem} its comments from the copy")
        return result


class YamlSpots(TreeSpots):
    editor: YamlEditor

    def comments_in(self, spot: Spot[Entry], *, with_value: bool) -> list[str]:
        entry, source = spot.value, self.splicer.source
        parts = list(scalars_in(entry)) if with_value else [part for part in (entry.key, entry.value) if part]
        spans = []
        for part in parts:
            header = _HEADER.match(source, part.start, part.end) if with_value and part.style in ("|", ">") else None
            spans += [header.span(1), (header.end(), part.end)] if header else [(part.start, part.end)]
        return comments_between(source, spot.start, spot.end, spans)

    def takes_comment(self, spot: Spot[Entry]) -> bool:
        return super().takes_comment(spot) and last_scalar(spot.value.value).style not in ("|", ">")

    def paste(
        self, spot: Spot[Entry], other: Spots[Entry], source: Spot[Entry], *, verbatim: bool
    ) -> tuple[bool, bool]:
        assert isinstance(other, YamlSpots)
        splicer, entry, old, new = self.splicer, spot.value, spot.value.value, source.value.value
        if new.kind == "scalar" or entry.owner is None:
            return False, False
        is_block = new.style == "block"
        if not verbatim or other._has_anchor(new) or (is_block and entry.owner.style == "flow"):
            self.editor.replace(entry, other.editor.tree_of(new))
            return True, False
        lead = ""
        if not is_block:
            columns = other.editor.column(source.start), self.editor.column(entry.start)
        elif entry.key and old.style != "block":  # It goes on the lines below its key.
            columns = other.editor.column(new.start), self.editor.column(entry.start) + 2
            lead = splicer.newline(old.start) + " " * columns[1]
        else:
            columns = other.editor.column(new.start), self.editor.column(old.start)
        text = splicer.indented(other.splicer.source[new.start : new.end], " " * columns[0], " " * columns[1])
        start = old.start
        if entry.key and is_block != (old.style == "block") and not splicer.source[entry.head : old.start].strip():
            start, lead = entry.head, lead or " "
        splicer.replace(start, old.end, lead + text)
        return True, True

    def _has_anchor(self, part: Part) -> bool:
        """Say whether a part has an anchor inside. That has gone to the first alias, and cannot be there twice."""
        index = bisect_left(self._anchor_starts, part.start)
        return index < len(self._anchor_starts) and self._anchor_starts[index] < part.end

    @lazy
    def _anchor_starts(self) -> list[int]:
        return sorted(anchor.start for anchor in self.editor.parts.anchors)


def _with_quotes(tried: YamlEditor) -> str:
    """Return the text with quotes for each block scalar that a deletion follows, since it may take in what is left."""
    source, editor = tried.source, YamlEditor(tried.source, tried.parts)
    gone = {start for start, _ in tried.gone}
    for entry in tried.parts.all_entries:
        part = entry.value
        if part.style in ("|", ">") and skip_space(source, part.end) in gone:
            header = _HEADER.match(source, part.start, part.end)
            comment = header[2].rstrip() if header else ""
            editor.splicer.replace(part.start, part.end, yaml_out.one_line(part.node, '"', in_flow=True) + comment)
    return editor.splicer.result()


def _filled(text: str, new: Raw) -> str:
    """Put a message after the comments and markers of a blank document."""
    splicer = Splicer(text)
    end = ("\n" + text).rfind("\n...")
    splicer.add_above(None if end < 0 else end, [yaml_format.printed(new)[0].decode().split("\n")[:-1]], spaced=False)
    return splicer.result()


def _set_apart(tried: YamlEditor) -> str:
    """Return the text without some of the sharing that has kept an edit from being made in one place."""
    parts = tried.parts
    editor = YamlEditor(tried.source, parts)

    def copy_into(alias: Entry, anchor: str = "") -> None:
        original = parts.targets[alias.value].part
        editor.replace(alias, parts.tree_of(original), anchor, is_flow=original.style == "flow")

    for alias in tried.entered:
        copy_into(alias)
    for holder, keys in tried.disinherited.items():
        entries, whole = holder.value.entries, parts.tree_of(holder.value)
        own = {entry.key.node: index for index, entry in enumerate(entries) if entry.key}
        merge = next(index for key, index in own.items() if tree.is_merge_key(key))
        is_flattened = any(keys.values())  # A key cannot be left out of a merge.
        kept = set(range(len(entries))) - ({merge} if is_flattened else set())
        news = [New(key, whole[key]) for key in (whole if is_flattened else keys) if key not in own]
        editor.rearrange(holder, kept, {merge - is_flattened: news})
    if not (tried.entered or tried.disinherited):
        is_gone = _within(tried.gone)
        for anchor in parts.anchors:
            staying = [alias for alias in anchor.aliases if not is_gone(alias.value.start)]
            if staying and (anchor.part in tried.touched or is_gone(anchor.start)):
                editor.drop(anchor)  # The anchor moves to its first alias that stays.
                for alias in anchor.aliases[: anchor.aliases.index(staying[0])]:
                    copy_into(alias)
                copy_into(staying[0], f"&{anchor.name}")
    return editor.splicer.result()


def _within(spans: list[tuple[int, int]]) -> Callable[[int], bool]:
    """Return the test of whether a position is in one of some spans."""
    spans = sorted(spans)
    starts, reaches = [start for start, _ in spans], [0, *accumulate((end for _, end in spans), max)]
    return lambda position: position < reaches[bisect_right(starts, position)]
