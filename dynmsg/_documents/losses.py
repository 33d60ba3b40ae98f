"""Warnings of what a text has and its message does not, when the message is written afresh."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dynmsg._documents.origin import Origin
from dynmsg._errors import ParseError, Remedy, warn
from dynmsg._files.codec import parser
from dynmsg._files.reading import Input
from dynmsg._formats.text.text_literals import without_multiline

_STRING_OR_COMMENT = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|#"""


@contextmanager
def written_afresh(origin: Origin, opened: Input, *, in_place: bool) -> Iterator[None]:
    """Guard a pass that writes an input's messages without its layout. Enter it before the input is read."""
    with ExitStack() as watches:
        if in_place:
            watches.enter_context(of_comments(opened))
        if origin.ignore_unknown and opened.detection.format.is_text:
            watches.enter_context(of_unknown_names(opened))
        yield


@contextmanager
def of_comments(opened: Input) -> Iterator[None]:
    """Warn if the text or YAML that the block reads has comments."""
    found = False

    def look(text: str) -> None:
        from dynmsg._formats.yaml.yaml_in import has_comments

        nonlocal found
        found = found or has_comments(text)

    if opened.format == "yaml":
        opened.watch(look)
    yield
    if opened.format == "text" and opened.text and "#" in opened.text:
        found = any(match[0] == "#" for match in re.finditer(_STRING_OR_COMMENT, without_multiline(opened.text)))
    if found:
        warn(
            opened.name,
            "its comments are not kept; only an edit of the whole file, into the same format and style, keeps them",
        )


@contextmanager
def of_unknown_names(opened: Input) -> Iterator[None]:
    """Warn if the text that the block reads has names that the schema lacks."""
    reasons: list[str] = []

    def look(text: str) -> None:
        try:
            if not reasons:
                parser(opened.message_class, opened.detection.format, False)(text)
        except ParseError as error:
            reasons.append(error.reason)

    opened.watch(look)
    yield
    if reasons:
        warn(
            opened.name,
            f"what was skipped is not kept: {reasons[0]}",
            Remedy("without {ignore_unknown}, it is an error"),
        )
