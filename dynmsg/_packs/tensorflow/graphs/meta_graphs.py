"""Any model as a list of the bundled schema's meta graphs, so that each recipe is written once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from dynmsg._errors import ArgumentValueError
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import bundled_class, checked_as, converted, current, type_name

M = TypeVar("M", bound=Message)


def meta_graphs(model: Message) -> list[Any]:
    """Return a model's meta graphs. A `GraphDef` gets one that holds nothing else."""
    own = current(checked_as(model, "GraphDef", "MetaGraphDef", "SavedModel"))
    if type_name(own) == "GraphDef":
        return [bundled_class("MetaGraphDef")(graph_def=own)]
    if type_name(own) == "MetaGraphDef":
        return [own]
    if not own.meta_graphs:
        raise ArgumentValueError("this SavedModel has no meta graphs; it may be another type of message")
    return list(own.meta_graphs)


def with_meta_graphs(model: M, edited: Iterable[Any]) -> M:
    """Return the model that has these in place of what `meta_graphs` gave, in the model's own schema."""
    if type_name(model) == "SavedModel":
        result = current(model).toBuilder().setField("meta_graphs", edited).build()
    else:
        (meta_graph,) = edited
        result = meta_graph.graph_def if type_name(model) == "GraphDef" else meta_graph
    own: M = converted(result, type(model))
    return own
