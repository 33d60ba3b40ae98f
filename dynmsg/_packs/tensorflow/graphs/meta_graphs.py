"""Taking a GraphDef, MetaGraphDef or SavedModel apart into meta graphs, so that a recipe handles only those."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from dynmsg._errors import ArgumentValueError
from dynmsg._messages.interface import Message, checked_message
from dynmsg._packs.tensorflow.arguments import as_bundled, checked_as, class_named, type_name
from dynmsg._tensors.versions import converted

if TYPE_CHECKING:
    from dynmsg import tf

M = TypeVar("M", bound=Message)


def meta_graphs(model: Message) -> list[tf.MetaGraphDef]:
    """Return a model's meta graphs. A `GraphDef` gets one that holds nothing else."""
    own = as_bundled(checked_as(model, "GraphDef", "MetaGraphDef", "SavedModel"))
    if type_name(own) == "GraphDef":
        return [class_named("MetaGraphDef")(graph_def=own)]
    if type_name(own) == "MetaGraphDef":
        return [own]
    if not own.meta_graphs:
        raise ArgumentValueError("this SavedModel has no meta graphs; it may be another type of message")
    return list(own.meta_graphs)


def with_meta_graphs(model: M, edited: Iterable[tf.MetaGraphDef]) -> M:
    """Put edited meta graphs back where `meta_graphs` took them from. The result is of the model's own class."""
    model = checked_message(model)
    if type_name(model) == "SavedModel":
        result = as_bundled(model).toBuilder().setField("meta_graphs", edited).build()
    else:
        (meta_graph,) = edited
        result = meta_graph.graph_def if type_name(model) == "GraphDef" else meta_graph
    return converted(result, type(model))
