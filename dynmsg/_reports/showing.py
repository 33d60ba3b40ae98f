"""The text of `show`: a title, an outline of each record's matches, and remarks on what is left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.matching import matches
from dynmsg._documents.running.passes import Record
from dynmsg._formats.protojson.tree import CUT_REMARK, TEXT_TAG
from dynmsg._messages.interface import type_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.selection import bound
from dynmsg._paths.scanner import Variables
from dynmsg._paths.syntax import parse_path
from dynmsg._reports import outline
from dynmsg.display import Line, counted

_RECORDS = 10
_LINES = 500
_LINES_A_RECORD = 80


class _AsYaml(outline.Outliner):
    """An outline that may be saved and read as YAML, where bytes without a tag are base64."""

    text_tag = f"{TEXT_TAG} "


def outlines(dataset: Dataset, path: str, variables: Variables, whole: bool) -> Iterator[Iterable[Line]]:
    """Yield a group of lines for each record that the path matches."""
    limit, parsed = dataset.limit, parse_path(path, variables)
    heading: list[Line] = []
    if dataset.type and not parsed.steps:
        packing = "" if dataset.compression == "none" else f", {dataset.compression}"
        if dataset.is_several:
            packing += f", {counted(len(dataset.files), 'file')}"
        model = type_of(dataset.type)
        if model.is_schemaless:
            heading.append(_remark(f"raw ({dataset.format}{packing}): fields by number; what each holds is a guess"))
        else:
            heading.append(_remark(f"{model.name} ({dataset.format}{packing})"))
        if dataset.files.first.remark:
            heading.append(_remark(dataset.files.first.remark))
    is_concrete = dataset.type is not None and bound(parsed, type_of(dataset.type), schemas=dataset.schemas).is_concrete
    most_records = _RECORDS if limit is None and not whole else limit
    most_lines = _LINES_A_RECORD if dataset.is_stream and most_records != 1 else _LINES
    shown, is_any_cut = 0, False
    pass_ = dataset.start()
    for record, places in matches(dataset, parsed, pass_):
        build = partial(_tree, places, is_concrete)
        _, lines, is_cut = outline.fitted(build, None if whole else most_lines, _AsYaml)
        if dataset.is_stream:
            heading.append([(f"--- # {_title(dataset, record)}", "comment")])
        yield chain(heading, lines)
        heading, shown, is_any_cut = [], shown + 1, is_any_cut or is_cut
        if shown == most_records and dataset.is_stream:
            yield [
                _remark(f"stopped after {counted(shown, 'record')}: --limit N shows more, 'dynmsg info' counts them")
            ]
            pass_.stop_early()
            break
    if not shown and limit != 0:
        yield [*heading, _remark("no records")]
    if is_any_cut:
        yield [_remark(CUT_REMARK)]


def _title(dataset: Dataset, record: Record) -> str:
    if not dataset.is_several:
        return f"record {record.number}"
    return f"{record.file.name}, record {record.number}" if record.file.is_stream else record.file.name


def _tree(places: list[Place], is_concrete: bool, outliner: outline.Outliner) -> outline.Leaf | outline.Branch:
    """Return the one value that a concrete path names, or else each match under its own path."""
    if is_concrete and len(places) == 1:
        return outliner.value(places[0].slot, places[0].value)
    entries = ((place.path(), place.slot, place.value) for place in places)
    return outliner.branch(entries, len(places), 0, outliner.elements)


def _remark(text: str) -> Line:
    return [(f"# {text}", "comment")]
