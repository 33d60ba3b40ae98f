"""The text of `show`: a title, an outline of each record's matches, and remarks on what is left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from dynmsg._documents.content import Content
from dynmsg._documents.reports import outline
from dynmsg._documents.reports.matching import matches
from dynmsg._formats.protojson.tree import CUT_REMARK, TEXT_TAG
from dynmsg._messages.interface import type_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.selection import bound
from dynmsg._paths.syntax import Variables, parse_path
from dynmsg.display import Line, counted

_RECORDS = 10
_LINES = 500
_LINES_A_RECORD = 80


class _AsYaml(outline.Outliner):
    """An outline that may be saved and read as YAML, where bytes without a tag are base64."""

    text_tag = f"{TEXT_TAG} "


def outlines(content: Content, path: str, variables: Variables, whole: bool) -> Iterator[Iterable[Line]]:
    """Yield a group of lines for each record that the path matches."""
    origin, limit, parsed = content.origin, content.limit, parse_path(path, variables)
    heading: list[Line] = []
    if origin.type and not parsed.steps:
        packing = "" if origin.compression == "none" else f", {origin.compression}"
        packing += f", {counted(len(origin.files), 'file')}" if origin.is_several else ""
        model = type_of(origin.type)
        if model.is_schemaless:
            heading.append(_remark(f"raw ({origin.format}{packing}): fields by number; what each holds is a guess"))
        else:
            heading.append(_remark(f"{model.name} ({origin.format}{packing})"))
    is_concrete = origin.type is not None and bound(parsed, type_of(origin.type), schemas=origin.schemas).is_concrete
    most_records = _RECORDS if limit is None and not whole else limit
    most_lines = _LINES_A_RECORD if origin.is_stream and most_records != 1 else _LINES
    shown, is_any_cut = 0, False
    for number, places in matches(content, parsed):
        build = partial(_tree, places, is_concrete)
        _, lines, is_cut = outline.fitted(build, None if whole else most_lines, _AsYaml)
        if origin.is_stream:
            heading.append([(f"--- # {origin.title(number)}", "comment")])
        yield chain(heading, lines)
        heading, shown, is_any_cut = [], shown + 1, is_any_cut or is_cut
        if shown == most_records and origin.is_stream:
            yield [
                _remark(f"stopped after {counted(shown, 'record')}: --limit N shows more, 'dynmsg info' counts them")
            ]
            origin.stop_early()
            break
    if not shown and limit != 0:
        yield [*heading, _remark("no records")]
    if is_any_cut:
        yield [_remark(CUT_REMARK)]


def _tree(places: list[Place], is_concrete: bool, outliner: outline.Outliner) -> outline.Leaf | outline.Branch:
    """Return the one value that a concrete path names, or else each match under its own path."""
    if is_concrete and len(places) == 1:
        return outliner.value(places[0].slot, places[0].value)
    entries = ((place.path(), place.slot, place.value) for place in places)
    return outliner.branch(entries, len(places), 0, outliner.elements)


def _remark(text: str) -> Line:
    return [(f"# {text}", "comment")]
