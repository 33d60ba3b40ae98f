"""Editing a YAML text so that it holds another message, while its comments, anchors and layout stay.

An edit of text that aliases share may change too much, or too little. So each result is parsed, and if it is wrong,
`yaml_retries.py` respells the original for another attempt.
"""

from __future__ import annotations

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._descriptors.model import model_of
from dynmsg._errors import EncodeError, ParseError, warn
from dynmsg._formats.layout.comparing import reads_as
from dynmsg._formats.layout.guide import Guide
from dynmsg._formats.layout.rewriting import Rewriter
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.trails import Trail
from dynmsg._formats.layout.trees import yaml_retries
from dynmsg._formats.layout.trees.tree_editor import Entry
from dynmsg._formats.layout.trees.tree_layout import TreeEdit
from dynmsg._formats.layout.trees.yaml_editor import YamlEditor
from dynmsg._formats.layout.trees.yaml_parts import YamlParts
from dynmsg._formats.layout.trees.yaml_spots import YamlSpots
from dynmsg._formats.yaml import yaml_format, yaml_in
from dynmsg._losses import refuse_unless_allowed

_MOST_ROUNDS = 24  # Each sets apart one level of shared text.


def rewrite(
    source: str, new: RawMessage, *, old: RawMessage | None = None, trail: Trail | None = None, **options: bool
) -> str:
    """Edit one YAML document. `Rewriter` has the options, and its `rewrite` the other arguments."""
    return _YamlRewriter(model_of(type(new)), **options).rewrite(source, new, old, trail)


class _YamlRewriter(Rewriter[Entry]):
    """For one document. If its layout cannot be kept, it is printed afresh, unless that would lose something."""

    def parse(self, text: str) -> Raw:
        return yaml_format.parse(text, self.model.raw_class, ignore_unknown=self.ignore_unknown)

    def spots(self, text: str) -> YamlSpots | None:
        parts = YamlParts(text)
        return None if parts.root is None else YamlSpots(YamlEditor(text, parts), self.model)

    def edited(self, text: str, old: RawMessage, new: RawMessage, guide: Guide) -> str:
        for _ in range(_MOST_ROUNDS):
            parts = YamlParts(text)
            if parts.root is None:
                result = _filled(text, new)
                return result if self._holds(result, new) else self._afresh(text, new)
            editor = YamlEditor(text, parts)
            TreeEdit(editor, keep_zeros=self.keep_zeros).run(self.model, old, new, guide)
            result = editor.splicer.result()
            if self._holds(result, new):
                return result
            respelled = yaml_retries.set_apart(editor)
            if respelled == text:
                respelled = yaml_retries.with_quotes(editor)
            if respelled == text or not self._holds(respelled, old):
                break
            text = respelled
        return self._afresh(text, new)

    def _holds(self, text: str, wanted: RawMessage) -> bool:
        try:
            return reads_as(self.model, self.parse(text), wanted)
        except ParseError:
            return False

    def _afresh(self, text: str, new: RawMessage) -> str:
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


def _filled(text: str, new: RawMessage) -> str:
    """Put a message after the comments and markers of a blank document."""
    printed, _ = yaml_format.printed(new)
    end_marker = ("\n" + text).rfind("\n...")
    splicer = Splicer(text)
    splicer.add_above(end_marker if end_marker >= 0 else None, [printed.decode().split("\n")[:-1]], spaced=False)
    return splicer.result()
