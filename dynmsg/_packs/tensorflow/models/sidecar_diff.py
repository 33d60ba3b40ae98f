"""How two models differ in what they keep in other files: their variables and their assets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dynmsg._errors import ArgumentValueError, MissingExtraError, file_error
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle, shape_of
from dynmsg._packs.tensorflow.models.assets import asset_names, changed_assets
from dynmsg._packs.tensorflow.models.model_source import Model
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, dtype_name
from dynmsg._tensors.distances_in_blocks import gap_between
from dynmsg.display import Line, one_line

Change = dict[str, Any]

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


def change_of(part: str, place: str, change: str, detail: str = "") -> Change:
    return {"part": part, "place": place, "change": change, "detail": detail}


def change_lines(change: Change) -> Iterator[Line]:
    """Yield one of the changes that `diff` returns as lines for people to read, ready to be coloured."""
    title = f"{_SIGNS[change['change']]} {one_line(change['place'])}", change["change"]
    details = change["detail"].splitlines()
    if len(details) > 1:
        yield [title]
        for detail in details:
            yield [(f"    {detail}", "")]
    elif any(details):
        yield [title, (f": {details[0].removeprefix('~ ')}", "")]
    else:
        yield [title]


def sidecar_changes(old: Model, new: Model, tolerance: float) -> Iterator[Change]:
    """Yield the changes, and then raise if some of those files are missing or damaged, or a model has no folder."""
    if old.model_file and new.model_file:
        named = [name for meta_graph in (*old.meta_graphs, *new.meta_graphs) for name in asset_names(meta_graph)]
        for name, change in changed_assets(old.model_file, new.model_file, named):
            yield change_of("weights", f"asset {name}", change, "its bytes differ" if change == "changed" else "")
    if old.prefix and new.prefix:
        yield from _of_checkpoints(old.prefix, new.prefix, tolerance)
    for model, other in ((old, new), (new, old)):
        _require_sidecars(model, other)


def _require_sidecars(model: Model, other: Model) -> None:
    """Raise if a model lacks the files that it needs, or those that the other has."""
    if model.prefix is None:
        if prefixes.exists(other.prefix) or (model.lacks_folder and model.names_sidecars()):
            reason = "the variables and assets cannot be compared: they are read only in a model's folder"
            raise ArgumentValueError(reason, file=model.name)
        return
    if prefixes.exists(model.prefix):
        return
    if prefixes.exists(other.prefix) or (model.model_file and model.restores_variables()):
        reason = "the variables cannot be compared, since this file of the checkpoint is missing"
        raise file_error(FileNotFoundError(2, reason), prefixes.index_of(model.prefix))


def _of_checkpoints(old: str, new: str, tolerance: float) -> Iterator[Change]:
    if not (prefixes.exists(old) and prefixes.exists(new)):
        return
    for prefix in (old, new):
        prefixes.refuse_links_outside(prefix)
    is_copy = prefixes.have_same_bytes(old, new)
    try:
        bundles = Bundle(old), Bundle(new)
    except MissingExtraError:
        if is_copy:
            return
        raise
    for bundle in bundles:
        bundle.check_data_files()
    if not is_copy:
        yield from _variable_changes(*bundles, tolerance)


def _variable_changes(old: Bundle, new: Bundle, tolerance: float) -> Iterator[Change]:
    names = new.own_names() | old.own_names()
    for key in {**old.entries, **new.entries}:
        if key != OBJECT_GRAPH and (change := _of_variable(key, old, new, tolerance)):
            yield change | {"place": f"variable {key} ({names[key]})" if key in names else f"variable {key}"}


def _of_variable(key: str, old: Bundle, new: Bundle, tolerance: float) -> Change | None:
    entries = [bundle.entries[key] for bundle in (old, new) if key in bundle.entries]
    forms = [f"{dtype_name(entry.dtype)} {shape_of(entry)}" for entry in entries]
    if len(forms) == 1:
        return change_of("weights", "", "added" if key in new.entries else "removed", forms[0])
    if forms[0] != forms[1]:
        return change_of("weights", "", "changed", " -> ".join(forms))
    if entries[0].dtype not in DTYPES:
        is_same = b"".join(old.bytes_of(key, entries[0])) == b"".join(new.bytes_of(key, entries[1]))
        return None if is_same else change_of("weights", "", "changed", "its bytes differ")
    gap = gap_between(old.in_blocks(key), new.in_blocks(key), tolerance)
    if not gap.differing:
        return None
    return change_of("weights", "", "changed", str(gap)) | {"differing": gap.differing, "largest": gap.largest}
