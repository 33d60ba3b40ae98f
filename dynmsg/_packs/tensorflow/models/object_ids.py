"""Telling the objects of a TensorFlow 2 model apart by where they are, and not by their ids."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from dynmsg import edit

if TYPE_CHECKING:
    from dynmsg import tf

_IDS = (
    "nodes[*].children[*].node_id",
    "nodes[*].dependencies[*].node_id",
    "nodes[*].slot_variables[*].original_variable_node_id",
    "nodes[*].slot_variables[*].slot_variable_node_id",
    "nodes[*].saveable_objects[*].save_function",
    "nodes[*].saveable_objects[*].restore_function",
    "concrete_functions[*].bound_inputs[*]",
)
# Keras fills this list from a set, so its order differs between exports and means nothing.
_UNORDERED = "_all_variables"


def object_paths(meta_graph: tf.MetaGraphDef) -> dict[int, str]:
    """Return, by each object's id, the shortest path of attributes to it."""
    objects = meta_graph.object_graph_def.nodes
    paths = {0: "root"} if objects else {}
    for may_be_unordered in (False, True):
        pending = list(paths)
        for number in pending:
            if not may_be_unordered and paths[number].endswith(f"/{_UNORDERED}"):
                continue
            links = (*objects[number].children, *objects[number].dependencies)
            for name, other in sorted((link.local_name, link.node_id) for link in links):
                if other not in paths and 0 <= other < len(objects):
                    paths[other] = f"{paths[number]}/{name.replace('/', '//')}"
                    pending.append(other)
    for number in list(paths):
        for slot in objects[number].slot_variables:
            if 0 <= slot.slot_variable_node_id < len(objects):
                name = f"{paths[number]} slot {slot.slot_name} of {paths.get(slot.original_variable_node_id)}"
                paths.setdefault(slot.slot_variable_node_id, name)
    unnamed = count()
    return paths | {number: f"unnamed {next(unnamed)}" for number in range(len(objects)) if number not in paths}


def with_shared_ids(
    meta_graph: tf.MetaGraphDef, ids: dict[str, int]
) -> tuple[dict[str, tf.SavedObject], Mapping[str, tf.SavedConcreteFunction]]:
    """Return the objects by their paths, and the concrete functions, with the `ids` that another model gave such paths.

    New paths are added to `ids`.
    """
    paths = object_paths(meta_graph)
    shared = {number: ids.setdefault(path, len(ids)) for number, path in paths.items()}
    by_name = partial(sorted, key=lambda link: link.local_name)
    graph = edit(
        meta_graph.object_graph_def,
        *((path, lambda number: shared.get(number, number)) for path in _IDS),
        *((f"nodes[*].{links}", by_name) for links in ("children", "dependencies")),
        ("nodes[*].slot_variables", partial(sorted, key=lambda slot: (slot.original_variable_node_id, slot.slot_name))),
        allow_empty=True,
    )
    objects = {path: graph.nodes[number] for number, path in paths.items()}
    for path in paths.values():
        if path.endswith(f"/{_UNORDERED}"):
            members = sorted(link.node_id for link in objects[path].children)
            objects[path] = edit(objects[path], ("children", [{"node_id": member} for member in members]))
    return objects, graph.concrete_functions
