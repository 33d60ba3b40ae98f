"""Whether two models are the same: in their signatures, their structure and their weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dynmsg import Difference, edit
from dynmsg._displayed import DisplayedList
from dynmsg._errors import ArgumentValueError, ParseError
from dynmsg._graphs.changes import (
    Change,
    Parts,
    add_node,
    as_far_as_readable,
    change_of,
    changes_between,
    check_tolerance,
)
from dynmsg._graphs.changes import change_lines as change_lines
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.graphs.scopes import scopes_of, value_of
from dynmsg._packs.tensorflow.models import renumbering
from dynmsg._packs.tensorflow.models.model_source import Model, ModelSource, opened_model
from dynmsg._packs.tensorflow.models.object_ids import with_shared_ids
from dynmsg._packs.tensorflow.models.sidecar_diff import sidecar_changes
from dynmsg._packs.tensorflow.tensors.dtypes import is_float
from dynmsg.display import one_line

if TYPE_CHECKING:
    from dynmsg import tf

_PARTS = "signatures", "structure", "weights"


def diff(old: ModelSource, new: ModelSource, *, tolerance: float = 0.0) -> list[Change]:
    """Return how two models differ, which is nothing if they are the same. Each is as for `summary`.

    These do not count: the numbers in the names of functions and of what is in them, the order of nodes and functions,
    the ids of objects, attributes that have their defaults, debugging notes, and which TensorFlow wrote the model.

    Each change has its `part` (signatures, structure or weights), its `place`, the `change` (added, removed or
    changed) and a `detail`. One of a variable's values also has the count that is `differing`, and the `largest`
    difference. Assets are among the weights. If no change is found but a part could not be read, that is an error.

    Args:
        tolerance: Floats count as equal if they differ by at most this, or by this share of the larger.
    """
    check_tolerance(tolerance)
    before, after = opened_model(old), opened_model(new)
    changes: list[Change] = []
    if before.meta_graphs and after.meta_graphs:
        changes += _of_meta_graphs(before.meta_graphs, after.meta_graphs, tolerance)
    with as_far_as_readable(changes):
        for change in sidecar_changes(before, after, tolerance):
            changes.append(change)
        _require_whole(before, after)
        _require_whole(after, before)
    return DisplayedList(sorted(changes, key=lambda change: _PARTS.index(change["part"])))


def _require_whole(model: Model, other: Model) -> None:
    """Raise if a part of a model's message was not compared."""
    if model.passed_over:
        raise ParseError(f"not all was compared, since {model.passed_over}", file=model.name)
    if model.meta_graphs and not other.meta_graphs:
        reason = "its graph cannot be compared, since the other is only a checkpoint"
        advice = f": to compare just the variables, name {prefixes.index_of(model.prefix)}" if model.prefix else ""
        raise ArgumentValueError(reason + advice, file=model.name)


def _of_meta_graphs(olds: list[tf.MetaGraphDef], news: list[tf.MetaGraphDef], tolerance: float) -> Iterator[Change]:
    """Loaders choose a meta graph by its tags, so those pair them, unless there is just one on each side."""
    if len(olds) == len(news) == 1:
        yield from _of_pair(olds[0], news[0], tolerance)
        return
    before, after = _by_tags(olds), _by_tags(news)
    for tags in {**before, **after}:
        place = f"meta graph [{tags}]"
        if tags in before and tags in after:
            changes = _of_pair(before[tags], after[tags], tolerance)
            yield from (change | {"place": f"{place}, {change['place']}"} for change in changes)
        else:
            yield change_of("structure", place, "added" if tags in after else "removed")


def _by_tags(meta_graphs: list[tf.MetaGraphDef]) -> dict[str, tf.MetaGraphDef]:
    found: dict[str, tf.MetaGraphDef] = {}
    for meta_graph in meta_graphs:
        tags = ", ".join(sorted(meta_graph.meta_info_def.tags))
        while tags in found:
            tags += " (again)"
        found[tags] = meta_graph
    return found


def _of_pair(old: tf.MetaGraphDef, new: tf.MetaGraphDef, tolerance: float) -> Iterator[Change]:
    old = renumbering.plain_form(old)
    new, keys = renumbering.in_terms_of(old, renumbering.plain_form(new))
    for now, was in keys.items():  # Callers name an input by its key.
        yield change_of("signatures", f"input {was}", "changed", f"its key is now {one_line(now)}")
    ids: dict[str, int] = {}
    yield from changes_between(_parts_of(old, ids), _parts_of(new, ids), tolerance, _label, _is_of_a_weight)


def _label(message: Message) -> str:
    return str(getattr(message, "op", ""))


def _is_of_a_weight(difference: Difference) -> bool:
    tensor = value_of(difference.old) if hasattr(difference.old, "op") else None
    is_value = all(change.path.startswith('attr["value"].tensor') for change in difference.patch or ())
    return tensor is not None and is_value and is_float(tensor.dtype)


def _parts_of(meta_graph: tf.MetaGraphDef, ids: dict[str, int]) -> Parts:
    """Take a meta graph apart into small messages. `ids` gives objects with the same path the same id."""
    parts: Parts = {}
    for key, signature in meta_graph.signature_def.items():
        parts["signatures", f"signature {key}"] = signature
    parts["signatures", "tags"] = type(meta_graph.meta_info_def)(tags=sorted(meta_graph.meta_info_def.tags))
    for scope in scopes_of(meta_graph.graph_def):
        owner = f"function {scope.name}"
        if scope.function is not None:
            parts["structure", owner] = edit(scope.function, ("node_def", []), ("signature.control_output", sorted))
        for node in scope.nodes:
            add_node(parts, "structure", owner if scope.name else "", node.name, renumbering.with_sorted_controls(node))
    objects, functions = with_shared_ids(meta_graph, ids)
    for title, members in (("object", objects), ("arguments of", functions), ("collection", meta_graph.collection_def)):
        for name, member in members.items():
            parts["structure", f"{title} {name}"] = member
    library = meta_graph.graph_def.library
    gradients = {name: sorted(getattr(library, name), key=str) for name in ("gradient", "registered_gradients")}
    parts["structure", "gradients"] = type(library)(**gradients)
    parts["structure", "saver"] = meta_graph.saver_def
    parts["structure", "assets"] = type(meta_graph)(asset_file_def=meta_graph.asset_file_def)
    holders = {
        "the meta graph": meta_graph,
        "the graph": meta_graph.graph_def,
        "the library": library,
        "the object graph": meta_graph.object_graph_def,
    }
    for name, holder in holders.items():  # What a later TensorFlow has added may well count.
        only_unknown = type(holder).newBuilder().setUnknownFields(holder.getUnknownFields())
        parts["structure", f"unknown fields of {name}"] = only_unknown.build()
    return parts
