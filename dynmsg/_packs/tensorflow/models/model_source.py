"""What the functions on whole models take: a message, a document, or the path of a model or a checkpoint."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from google.protobuf.message import Message as PlainMessage

import dynmsg
from dynmsg import Document
from dynmsg._errors import Error, located
from dynmsg._files.file_paths import path_text
from dynmsg._graphs.recipes import ModelSource as ModelSource
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import checked_as, type_name
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.savers import restored_keys
from dynmsg._packs.tensorflow.models.assets import asset_names

if TYPE_CHECKING:
    from dynmsg import tf


class Model(NamedTuple):
    """A model's meta graphs, and where its other files are. A bare checkpoint has no meta graphs.

    Attributes:
        prefix: Where its checkpoint is or should be, if its place tells.
        model_file: Its `saved_model.pb`, if it is a SavedModel in a folder.
        is_piped: Whether it came through a pipe or an open stream, which leaves behind any other files that it has.
        lacks_folder: Whether that is so, or it is a SavedModel's message under some other name.
        name: What errors call it.
        passed_over: Why reading has left out a part of its message, if it has.
        state_file: The file `checkpoint` through which it was found.
    """

    meta_graphs: list[tf.MetaGraphDef]
    prefix: str | None
    model_file: str | None = None
    is_piped: bool = False
    lacks_folder: bool = False
    name: str | None = None
    passed_over: str | None = None
    state_file: str | None = None

    def bundle(self) -> Bundle | None:
        if not (self.prefix and prefixes.exists(self.prefix)):
            return None
        prefixes.refuse_links_outside(self.prefix)
        return Bundle(self.prefix)

    def restores_variables(self) -> bool:
        return any(key != OBJECT_GRAPH for graph in map(Graph, self.meta_graphs) for key, _ in restored_keys(graph))

    def names_sidecars(self) -> bool:
        return self.restores_variables() or any(map(asset_names, self.meta_graphs))


def model_of(message: Message, file: str | None) -> Model:
    """Return the model that was read from a path or a URL, or with None, from a pipe or an open stream."""
    prefix = prefixes.prefix_beside(file)
    name = type_name(message)
    is_in_folder = prefix is not None and prefix == prefixes.prefix_in_model(os.path.dirname(file or ""))
    is_piped = file is None and name != "GraphDef"
    return Model(
        meta_graphs(message),
        prefix,
        model_file=file if is_in_folder else None,
        is_piped=is_piped,
        lacks_folder=is_piped or (name == "SavedModel" and prefix is None),
        name=file,
    )


def opened_model(source: ModelSource) -> Model:
    if isinstance(source, (Message, PlainMessage)):
        return Model(meta_graphs(source), None)
    if not isinstance(source, Document):
        if prefixes.names_checkpoint(path := path_text(source)):
            return Model([], prefixes.find_prefix(path), name=path, state_file=prefixes.state_file_of(path))
        with dynmsg.open(path) as document:
            return opened_model(document)
    try:
        if source.type:
            checked_as(source.type.getDefaultInstance(), "GraphDef", "MetaGraphDef", "SavedModel")
        message, file, passed_over = source._whole_message()
        return model_of(message, file)._replace(name=source.name, passed_over=passed_over)
    except Error as error:
        raise located(error, file=source.name) from None
