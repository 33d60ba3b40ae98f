"""What the functions on whole models take: a message, a document, or the path of a model or a checkpoint."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from dynmsg._documents.document import Document, open
from dynmsg._documents.read_write import FilePath
from dynmsg._errors import Error, located
from dynmsg._files import urls
from dynmsg._files.file_names import path_text
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import TfMessage, checked_as
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import Bundle
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs
from dynmsg._packs.tensorflow.model_folders import model_file_in

ModelSource = Message | Document[Any] | FilePath


class Model(NamedTuple):
    """A model's meta graphs, and where its checkpoint is or should be. A bare checkpoint has no meta graphs."""

    meta_graphs: list[TfMessage]
    prefix: str | None

    def bundle(self) -> Bundle | None:
        return Bundle(self.prefix) if self.prefix and prefixes.exists(self.prefix) else None


def model_of(message: Message, file: str | None) -> Model:
    return Model(meta_graphs(message), prefixes.prefix_beside(file))


def names_checkpoint(path: str) -> bool:
    """Say whether a path means a checkpoint alone, and not a graph or a model."""
    if os.path.isdir(path):
        return model_file_in(path) is None
    is_part = prefixes.without_suffix(path) != path and not path.endswith(".meta")
    return is_part or prefixes.exists(path) or os.path.basename(path) == "checkpoint"


def opened_model(source: ModelSource) -> Model:
    if isinstance(source, Message):
        return model_of(source, None)
    if not isinstance(source, Document):
        if names_checkpoint(path := path_text(source)):
            return Model([], prefixes.find_prefix(path))
        with open(path) as document:
            return opened_model(document)
    try:
        if source.type:
            checked_as(source.type.getDefaultInstance(), "GraphDef", "MetaGraphDef", "SavedModel")
        return model_of(source.message, next((each for each in source.files if not urls.is_url(each)), None))
    except Error as error:
        raise located(error, file=source.name) from None
