"""Whether two models are the same: in their signatures, their structure and their weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dynmsg._displayed import DisplayedList
from dynmsg._documents.reports.differences import Difference
from dynmsg._errors import brief, warn
from dynmsg._messages.interface import type_of
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle, shape_of
from dynmsg._packs.tensorflow.graphs.scopes import scopes_of, value_of
from dynmsg._packs.tensorflow.models import renumbering
from dynmsg._packs.tensorflow.models.model_source import ModelSource, opened_model
from dynmsg._packs.tensorflow.models.object_ids import with_shared_ids
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, dtype_name, is_float
from dynmsg._paths.diff.differ import Differ
from dynmsg._paths.edit.programs import edit
from dynmsg._tensors.distances_in_blocks import gap_between
from dynmsg.display import Line, one_line

Change = dict[str, Any]
_Parts = dict[tuple[str, str], TfMessage]  # By the part of the report and the place.

_PARTS = "signatures", "structure", "weights"
_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


def diff(old: ModelSource, new: ModelSource, *, tolerance: float = 0.0) -> list[Change]:
    """Return how two models differ, which is nothing if they are the same. Each is as for `summary`.

    These do not count: the numbers in the names of functions and of what is in them, the order of nodes and functions,
    the ids of objects, attributes that have their defaults, debugging notes, and which TensorFlow wrote the model.

    Each change has its `part` (signatures, structure or weights), its `place`, the `change` (added, removed or
    changed) and a `detail`. One of a variable's values also has the count that is `differing`, and the `largest`
    difference.

    Args:
        tolerance: Floats count as equal if they differ by at most this, or by this share of the larger.
    """
    Differ(type_of(class_named("NodeDef")), None, (), tolerance)  # It checks the tolerance.
    before, after = opened_model(old), opened_model(new)
    changes: list[Change] = []
    if before.meta_graphs and after.meta_graphs:
        changes += _of_meta_graphs(before.meta_graphs, after.meta_graphs, tolerance)
    elif before.meta_graphs or after.meta_graphs:
        warn(None, "one of the two is only a checkpoint, so only the variables are compared")
    bundles = before.bundle(), after.bundle()
    if None in (before.prefix, after.prefix) and any(bundles):
        warn(None, "only one of the two has a checkpoint beside it, so the variables are not compared")
    else:
        changes += variable_changes(*bundles, tolerance)
    return DisplayedList(sorted(changes, key=lambda change: _PARTS.index(change["part"])))


def variable_changes(old: Bundle | None, new: Bundle | None, tolerance: float) -> Iterator[Change]:
    olds, news = (bundle.entries if bundle else {} for bundle in (old, new))
    names: dict[str, str] | None = None
    for key in (key for key in {**olds, **news} if key != OBJECT_GRAPH):
        forms = [f"{dtype_name(each[key].dtype)} {shape_of(each[key])}" for each in (olds, news) if key in each]
        if not (old and new and len(forms) == 2):
            change = _change("weights", "", "added" if key in news else "removed", forms[0])
        elif forms[0] != forms[1]:
            change = _change("weights", "", "changed", " -> ".join(forms))
        elif olds[key].dtype not in DTYPES:
            if b"".join(old.bytes_of(key, olds[key])) == b"".join(new.bytes_of(key, news[key])):
                continue
            change = _change("weights", "", "changed", "its bytes differ")
        elif (gap := gap_between(old.in_blocks(key), new.in_blocks(key), tolerance)).differing:
            change = _change("weights", "", "changed", str(gap)) | {"differing": gap.differing, "largest": gap.largest}
        else:
            continue
        names = {k: v for each in (new, old) if each for k, v in each.own_names().items()} if names is None else names
        yield change | {"place": f"variable {key}" + (f" ({names[key]})" if key in names else "")}


def lines_of(change: Change) -> Iterator[Line]:
    """Yield a change for people to read."""
    first, *others = change["detail"].splitlines() or [""]
    title = (f"{_SIGNS[change['change']]} {one_line(change['place'])}", change["change"])
    yield [title, (f": {first.removeprefix('~ ')}" if first and not others else "", "")]
    yield from ([(f"    {line}", "")] for line in ([first, *others] if others else ()))


def _change(part: str, place: str, change: str, detail: str = "") -> Change:
    return {"part": part, "place": place, "change": change, "detail": detail}


def _of_meta_graphs(olds: list[TfMessage], news: list[TfMessage], tolerance: float) -> Iterator[Change]:
    """Loaders choose a meta graph by its tags, so those pair them, unless there is just one on each side."""
    if len(olds) == len(news) == 1:
        yield from _of_pair(olds[0], news[0], tolerance)
        return
    before, after = ({", ".join(sorted(each.meta_info_def.tags)): each for each in side} for side in (olds, news))
    for tags in {**before, **after}:
        place = f"meta graph [{tags}]"
        if tags in before and tags in after:
            changes = _of_pair(before[tags], after[tags], tolerance)
            yield from (change | {"place": f"{place}, {change['place']}"} for change in changes)
        else:
            yield _change("structure", place, "added" if tags in after else "removed")


def _of_pair(old: TfMessage, new: TfMessage, tolerance: float) -> Iterator[Change]:
    old = renumbering.plain_form(old)
    new, keys = renumbering.in_terms_of(old, renumbering.plain_form(new))
    for now, was in keys.items():
        warn(None, f"the input {brief(was, 200)} is now {brief(now, 200)}; that does not count, but callers name it")
    ids: dict[str, int] = {}
    before, after = _parts_of(old, ids), _parts_of(new, ids)
    for part, place in {**before, **after}:
        one, other = before.get((part, place)), after.get((part, place))
        if one is None or other is None:
            # The nodes of a function that only one model has would say nothing more.
            owner = ("structure", place.partition(", node ")[0])
            if owner[1] == place or (owner in before and owner in after):
                message = other if one is None else one
                yield _change(part, place, "added" if one is None else "removed", getattr(message, "op", ""))
        elif one != other:
            patch = Differ(type_of(one), None, (), tolerance).patch(one, other)
            if (difference := Difference(0, one, other, patch)).differs:
                tensor = value_of(one) if hasattr(one, "op") else None
                is_value = all(change.path.startswith('attr["value"].tensor') for change in patch)
                is_weight = tensor is not None and is_value and is_float(tensor.dtype)
                yield _change("weights" if is_weight else part, place, "changed", str(difference))


def _parts_of(meta_graph: TfMessage, ids: dict[str, int]) -> _Parts:
    """Take a meta graph apart into small messages. `ids` gives objects with the same path the same id."""
    parts: _Parts = {("signatures", f"signature {key}"): each for key, each in meta_graph.signature_def.items()}
    parts["signatures", "tags"] = type(meta_graph.meta_info_def)(tags=sorted(meta_graph.meta_info_def.tags))
    for scope in scopes_of(meta_graph.graph_def):
        owner = f"function {scope.name}"
        if scope.function is not None:
            parts["structure", owner] = edit(scope.function, ("node_def", []), ("signature.control_output", sorted))
        for node in scope.nodes:
            place = f"{owner}, node {node.name}" if scope.name else f"node {node.name}"
            while ("structure", place) in parts:
                place += " (again)"
            parts["structure", place] = renumbering.with_sorted_controls(node)
    objects, functions = with_shared_ids(meta_graph, ids)
    parts |= {("structure", f"object {path}"): each for path, each in objects.items()}
    parts |= {("structure", f"arguments of {name}"): each for name, each in functions.items()}
    parts |= {("structure", f"collection {key}"): each for key, each in meta_graph.collection_def.items()}
    library = meta_graph.graph_def.library
    gradients = {name: sorted(getattr(library, name), key=str) for name in ("gradient", "registered_gradients")}
    parts["structure", "gradients"] = type(library)(**gradients)
    parts["structure", "saver"] = meta_graph.saver_def
    parts["structure", "assets"] = type(meta_graph)(asset_file_def=meta_graph.asset_file_def)
    return parts
