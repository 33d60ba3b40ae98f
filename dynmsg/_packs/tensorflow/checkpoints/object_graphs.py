"""Dropping variables from the graph of objects by which TensorFlow 2 restores a checkpoint."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import TYPE_CHECKING

import dynmsg

if TYPE_CHECKING:
    from dynmsg import tf


def shared_keys(objects: tf.TrackableObjectGraph, pattern: re.Pattern[str]) -> dict[str, str]:
    """Return the keys that lie below an object which a pattern matches, and that can be reached past all such objects.

    A variable's key is only the shortest of the paths to it. Each key comes with another one.
    """
    paths = _paths(objects, ())
    matching = {number for number, path in paths.items() if pattern.search(path) or pattern.search(f"{path}/")} - {0}
    matching_paths = {paths[number] for number in matching}
    outermost = {number for number in matching if paths[number].rpartition("/")[0] not in matching_paths}
    return {
        attribute.checkpoint_key: path
        for number, path in _paths(objects, outermost).items()
        if number in matching
        for attribute in objects.nodes[number].attributes
    }


def _paths(objects: tf.TrackableObjectGraph, avoided: Container[int]) -> dict[int, str]:
    """Return the shortest path to each object, by its number, spelled as in a key."""
    paths = {0: ""} if objects.nodes else {}
    found = list(paths)
    for number in found:  # It grows meanwhile.
        for child in objects.nodes[number].children:
            if child.node_id not in paths and child.node_id not in avoided and 0 <= child.node_id < len(objects.nodes):
                name = str(child.local_name).replace(".", "..").replace("/", ".S")
                paths[child.node_id] = f"{paths[number]}/{name}" if number else name
                found.append(child.node_id)
    return paths


def without_keys(objects: tf.TrackableObjectGraph, keys: set[str]) -> tf.TrackableObjectGraph:
    """Return an object graph from which TensorFlow 2 restores all but some keys. It then makes no slot for one."""
    emptied = {
        number
        for number, node in enumerate(objects.nodes)
        if node.attributes and all(attribute.checkpoint_key in keys for attribute in node.attributes)
    }
    return dynmsg.edit(
        objects,
        ("nodes[*].attributes", lambda attributes: [own for own in attributes if own.checkpoint_key not in keys]),
        (
            "nodes[*].slot_variables",
            lambda slots: [slot for slot in slots if slot.slot_variable_node_id not in emptied],
        ),
    )
