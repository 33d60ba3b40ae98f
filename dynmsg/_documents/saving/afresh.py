"""What a text has and its message does not, which is lost when the message is written afresh."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from dynmsg._documents.opening.skipped_names import SkippedNameSearch
from dynmsg._errors import ParseError, brief
from dynmsg._files.file_formats import TEXT, YAML
from dynmsg._files.framing.frames import Frame
from dynmsg._files.reading import Input
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import type_of


@contextmanager
def written_afresh(opened: Input, *, ignore_unknown: bool, in_place: bool) -> Iterator[None]:
    """Guard a pass that writes an input's messages without its layout. Enter it before the input is read.

    It refuses names that were skipped, and `in_place` also comments, as soon as it meets them.
    """
    format = opened.detection.format
    if ignore_unknown and format.is_text and not opened.is_typeless:
        _watch_skipped_names(opened)
    if format == TEXT and opened.text:
        _refuse_reserved_names(opened, opened.text, ignore_unknown)
    if in_place and format == TEXT and opened.text and "#" in opened.text:
        from dynmsg._formats.text.text_literals import comments_in

        if comments_in(opened.text):
            _refuse_comments(opened)
    if in_place and format == YAML:
        _watch_yaml_comments(opened)
    yield
    if in_place and format == YAML and b"#" in opened.tail:
        _refuse_comments(opened)


def _refuse_comments(opened: Input) -> None:
    reason = "its comments would be dropped: only an edit of the whole file, in the same format and style, keeps them"
    refuse_unless_allowed("comments", reason, file=opened.name, instead="write to another file")


def _refuse_reserved_names(opened: Input, text: str, ignore_unknown: bool) -> None:
    """The text format skips the names that a schema reserves, even without being asked to."""
    from dynmsg._formats.text.text_in import TextParser

    model = type_of(opened.message_class)
    names = model.reserved_names_within()
    if not any(re.search(rf"{re.escape(name)}\s*[:{{<#]", text) for name in names):
        return
    text_parser = TextParser(text, ignore_unknown)
    try:
        text_parser.document(model)
    except ParseError:  # Reading reports the damage.
        return
    if name := text_parser.reserved_name:
        reason = f"what was skipped would be dropped: the schema has removed the field {brief(name)}"
        refuse_unless_allowed("unknown", reason, file=opened.name)


def _watch_yaml_comments(opened: Input) -> None:
    from dynmsg._formats.yaml.yaml_in import has_comments

    frames: deque[Frame] = opened.keep_frames()
    is_found = False

    def look(text: str) -> None:
        nonlocal is_found
        gaps = [reframe(b"") for _, _, reframe in frames if reframe]  # They have only markers and empty documents.
        frames.clear()
        if is_found:
            return
        try:
            is_found = any(b"#" in gap for gap in gaps) or has_comments(text)
        except ParseError:  # Reading reports the damage.
            return
        if is_found:
            _refuse_comments(opened)

    opened.watch(look)


def _watch_skipped_names(opened: Input) -> None:
    search = SkippedNameSearch(opened)

    def look(text: str) -> None:
        if search.first is None and (skipped := search.error_in(text)):
            reason = f"what was skipped would be dropped: {skipped.reason}"
            instead = "give a schema that has it with {schema}"
            refuse_unless_allowed("unknown", reason, file=opened.name, path=skipped.path, instead=instead)

    opened.watch(look)
