"""Respelling a YAML text, with the same meaning, so that an edit which has failed in it may succeed.

An alias or a merge key makes one piece of text stand in several places. If an edit changes them all alike, that piece
is edited. If not, the places are first set apart. `tried` is the editor of the attempt that failed.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from dynmsg._formats.layout.trees.tree_editor import Entry, New
from dynmsg._formats.layout.trees.yaml_editor import YamlEditor
from dynmsg._formats.layout.trees.yaml_parts import block_header
from dynmsg._formats.protojson import tree
from dynmsg._formats.text.text_literals import skip_space
from dynmsg._formats.yaml import yaml_out


def set_apart(tried: YamlEditor) -> str:
    """Return the text without some of the sharing that has kept an edit from being made in one place."""
    editor = YamlEditor(tried.source, tried.parts)
    for alias in tried.entered:
        _copy_into(editor, alias)
    for holder, keys in tried.disinherited.items():
        _write_inherited(editor, holder, keys)
    if not tried.entered and not tried.disinherited:
        _move_anchors(editor, tried)
    return editor.splicer.result()


def _copy_into(editor: YamlEditor, alias: Entry, anchor: str = "") -> None:
    """Put a copy of what an alias names in its place."""
    original = editor.parts.targets[alias.value].part
    editor.replace(alias, editor.tree_of(original), anchor, is_flow=original.style == "flow")


def _write_inherited(editor: YamlEditor, holder: Entry, is_deleted: dict[str, bool]) -> None:
    """Write keys that a mapping has from a merge into the mapping itself. `is_deleted` has those that are to change."""
    entries = holder.value.entries
    values = editor.tree_of(holder.value)
    own = {entry.key.node: index for index, entry in enumerate(entries) if entry.key}
    merge = next(index for key, index in own.items() if tree.is_merge_key(key))
    kept = set(range(len(entries)))
    if any(is_deleted.values()):  # A key cannot be left out of a merge, so all its keys take the merge's place.
        kept.remove(merge)
        keys, after = list(values), merge - 1
    else:
        keys, after = list(is_deleted), merge
    editor.rearrange(holder, kept, {after: [New(key, values[key]) for key in keys if key not in own]})


def _move_anchors(editor: YamlEditor, tried: YamlEditor) -> None:
    """Move each anchor whose value changes or goes to its first alias that stays."""
    is_gone = _within(tried.gone)
    for anchor in editor.parts.anchors:
        staying = [alias for alias in anchor.aliases if not is_gone(alias.value.start)]
        if staying and (anchor.part in tried.touched or is_gone(anchor.start)):
            editor.drop(anchor)
            for alias in anchor.aliases[: anchor.aliases.index(staying[0])]:  # They would come before the anchor.
                _copy_into(editor, alias)
            _copy_into(editor, staying[0], f"&{anchor.name}")


def _within(spans: list[tuple[int, int]]) -> Callable[[int], bool]:
    """Return the test of whether a position is in one of some spans."""
    spans = sorted(spans)
    starts = [start for start, _ in spans]
    reaches = [0, *accumulate((end for _, end in spans), max)]  # How far the first so many spans reach.
    return lambda position: position < reaches[bisect_right(starts, position)]


def with_quotes(tried: YamlEditor) -> str:
    """Return the text with quotes for each block scalar that a deletion follows, since it may take in what is left."""
    editor = YamlEditor(tried.source, tried.parts)
    gone = {start for start, _ in tried.gone}
    for entry in tried.parts.all_entries:
        part = entry.value
        header = block_header(tried.source, part)
        if header and skip_space(tried.source, part.end) in gone:
            quoted = yaml_out.one_line(part.node, '"', in_flow=True)
            editor.splicer.replace(part.start, part.end, quoted + header["comment"].rstrip())
    return editor.splicer.result()
