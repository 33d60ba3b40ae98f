"""A SavedModel is a folder: its message, and files that belong with it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from dynmsg._files import storage
from dynmsg._messages.interface import Message, type_of
from dynmsg._packs.tensorflow import SAVED_MODEL
from dynmsg._packs.tensorflow.arguments import as_bundled

_SIDECARS = ("variables", "assets", "assets.extra", "debug", "keras_metadata.pb", "fingerprint.pb")
VARIABLE_OPS = ("VarHandleOp", "VariableV2", "Variable")


def model_file_in(folder: str) -> str | None:
    for name in SAVED_MODEL.message_files.values():
        if storage.is_file(path := os.path.join(folder, name)):
            return path
    return None


def sidecars_in(folder: str) -> Iterator[str]:
    """Yield the files in a model's folder that TensorFlow wrote there."""
    for name in _SIDECARS:
        yield os.path.join(folder, name)
        yield from storage.files_below(os.path.join(folder, name))


def needed_by(message: Message) -> list[str]:
    """Return the sub-folders without which a SavedModel does not load."""
    if type_of(message).name != "tensorflow.SavedModel":
        return []
    graphs = as_bundled(message).meta_graphs
    needed = []
    if any(node.op in VARIABLE_OPS for graph in graphs for node in graph.graph_def.node):
        needed.append("variables")
    if any(graph.asset_file_def or "saved_model_assets" in graph.collection_def for graph in graphs):
        needed.append("assets")
    return needed
