"""Editing a YAML text so that it holds another message, while its comments, anchors and layout stay.

An alias or a merge key makes one piece of text stand in several places. If an edit changes them all alike, that piece
is edited. If not, the places are first set apart, in a way that keeps the meaning, and the edit is tried again.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import model_of
from dynmsg._errors import EncodeError, ParseError, warn
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.tree_editor import Entry, New
from dynmsg._formats.layout.tree_layout import TreeEdit
from dynmsg._formats.layout.yaml_editor import YamlEditor
from dynmsg._formats.layout.yaml_parts import YamlParts
from dynmsg._formats.protojson import tree
from dynmsg._formats.yaml import yaml_format

_MOST_ROUNDS = 24  # Each sets apart one level of shared text.


def rewrite(source: str, new: Raw, *, old: Raw = None, keep_zeros: bool = True, ignore_unknown: bool = False) -> str:
    """As `text_layout.rewrite`, for one YAML document. One whose layout cannot be kept is printed, with a warning."""
    model, text = model_of(type(new)), source.removeprefix("\ufeff")
    mark = source[: len(source) - len(text)]
    old = yaml_format.parse(text, type(new), ignore_unknown=ignore_unknown) if old is None else old
    if matching.are_same(model, old, new):
        return source

    def holds(result: str, wanted: Raw) -> bool:
        try:
            return matching.reads_as(model, yaml_format.parse(result, type(new), ignore_unknown=ignore_unknown), wanted)
        except ParseError:
            return False

    for _ in range(_MOST_ROUNDS):
        parts = YamlParts(text)
        if parts.root is None:
            result, apart = _filled(text, new), None
        else:
            editor = YamlEditor(text, parts)
            TreeEdit(editor, keep_zeros=keep_zeros, ignore_unknown=ignore_unknown).run(model, old, new)
            result, apart = editor.splicer.result(), editor
        if holds(result, new):
            return mark + result
        if apart is None or (separated := _set_apart(apart)) == text or not holds(separated, old):
            break
        text = separated
    result = "---\n" * ("\n---" in "\n" + text) + yaml_format.printed(new)[0].decode()
    if ignore_unknown or not holds(result, new):
        raise EncodeError("this edit cannot be made in the YAML as it is laid out, without losing a part of it")
    warn(None, "this edit cannot keep the YAML's layout, so the document is written afresh, without its comments")
    return mark + result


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
