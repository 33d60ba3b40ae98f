"""The three-way merge of documents, as one more step for ours."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

from dynmsg._documents.opening.skipped_names import SkippedNameSearch
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.steps import Replace
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, located
from dynmsg._files.file_formats import FORMATS, load
from dynmsg._formats.layout.merged_text import MergeTarget, TextMerger
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message, to_raw, type_of
from dynmsg._paths.three_way.merger import three_way


class _Read(NamedTuple):
    message: Message
    text: str | None
    format: str


def merge_step(
    base: Dataset | None, ours: Dataset, theirs: Dataset, keys: Mapping[str, str]
) -> tuple[Replace, list[str]]:
    """Return the step that makes ours the merged document, and the paths of the conflicts.

    Args:
        keys: As `key_fields` returns them.
    """
    our = _read(ours, ours)
    their = _read(theirs, ours)
    old = _Read(type(our.message).getDefaultInstance(), "", our.format) if base is None else _read(base, ours)
    three = old, our, their
    merge = partial(three_way, old.message, our.message, their.message, keys)
    outcome = merge()
    # With conflicts the message stays ours: half a merge would pass for a whole one, and only a text can mark them.
    message = our.message if outcome.conflicts else outcome.message
    if our.text is None:
        return Replace(ours.subject, message), outcome.conflicts
    syntax = FORMATS[our.format].syntax
    texts = [version.text if FORMATS[version.format].syntax is syntax else None for version in three]
    if their.text and texts[2] is None and "#" in their.text and FORMATS[their.format].syntax.name != "json":
        reason = "its comments cannot go into a file of another format"
        refuse_unless_allowed("comments", reason, file=theirs.name, instead="convert it first")
    parse = partial(load(syntax.parser), raw_class=type_of(our.message).raw_class)
    merger = TextMerger(texts, [to_raw(version.message) for version in three], parse, load(syntax.rewriter))
    try:
        target = MergeTarget(to_raw(outcome.message), outcome.trails)
        if outcome.conflicts:
            other = merge(takes_theirs=True)
            text = merger.with_markers(target, MergeTarget(to_raw(other.message), other.trails))
        else:
            text = merger.text_of(target)
    except Error as error:
        raise located(error, file=ours.name) from None
    return Replace(ours.subject, message, text), outcome.conflicts


def _read(dataset: Dataset, ours: Dataset) -> _Read:
    """Refuse what reading passes over, since a change to that would go unnoticed."""
    if dataset.steps:
        raise ArgumentValueError("a merge takes documents as they were opened: save the edits first", file=dataset.name)
    if dataset.is_stream:
        raise ArgumentValueError("a merge is for files of one message, and this is a stream", file=dataset.name)
    assert ours.type is not None
    if dataset.type is not ours.type:
        raise ArgumentTypeError(f"expected a document of our {type_of(ours.type).name}: open it with that type")
    pass_ = dataset.start()
    (record,) = islice(pass_.records(), 2)
    opened = pass_.input
    opened.refuse_if_altered(record.after)
    if (
        opened.text is not None
        and dataset.ignore_unknown
        and (error := SkippedNameSearch(opened).error_in(opened.text))
    ):
        reason = f"what was skipped cannot be merged: {error.reason}"
        refuse_unless_allowed("unknown", reason, file=dataset.name, instead="give the newer schema with {schema}")
    return _Read(record.after, opened.text, dataset.format)
