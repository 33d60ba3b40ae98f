"""The recipes that remove what a model does not need: devices, and attributes that have their defaults."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg import edit
from dynmsg._errors import ArgumentValueError
from dynmsg._graphs.recipes import recipe
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import as_bundled, checked_as
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import bundled_op, bundled_ops, defaults_of, without_defaults
from dynmsg._paths.recipes import quiet_edit

if TYPE_CHECKING:
    from dynmsg import tf

_CLEAR_DEVICES = [
    f'..(tensorflow.{holder})[device != ""].device = ""' for holder in ("NodeDef", "SavedVariable", "SavedResource")
]


@recipe
def clear_devices(model: Message) -> Message:
    """Return a `GraphDef`, `MetaGraphDef` or `SavedModel` that is pinned to no device.

    That covers the graph, the function bodies, and the object graph's variables and resources. Colocations stay.
    """
    cleared = [quiet_edit(meta_graph, *_CLEAR_DEVICES) for meta_graph in meta_graphs(model)]
    return with_meta_graphs(model, cleared)


@recipe
def strip_default_attrs(model: Message, *, ops: Message | None = None) -> Message:
    """Return a model without the attributes that equal their op's default, in the graph and in function bodies.

    An older TensorFlow can then load it if all that it lacks is such attributes. Ops that the list does not have,
    and calls of the graph's own functions, stay as they are.

    Args:
        ops: The `OpList` to take the defaults from. By default each meta graph's own, or if it has none, as a
            `GraphDef` does not, TensorFlow 2.22's. A default that 2.22 contradicts is not used.

    Raises:
        ArgumentValueError: The given op list is empty.
    """
    given = None if ops is None else as_bundled(checked_as(ops, "OpList"))
    if given is not None and not given.op:
        raise ArgumentValueError("the op list is empty, so the defaults are not known")
    stripped = []
    for meta_graph in meta_graphs(model):
        op_list = meta_graph.meta_info_def.stripped_op_list if given is None else given
        stripped.append(_stripped(meta_graph, op_list if op_list.op else bundled_ops()))
    return with_meta_graphs(model, stripped)


def _undisputed_defaults(op: tf.OpDef) -> dict[str, tf.AttrValue]:
    """A loader fills in its own default, so an attribute on which two lists of ops differ must stay."""
    ours = defaults_of(bundled_op(op.name))
    return {name: value for name, value in defaults_of(op).items() if ours.get(name, value) == value}


def _stripped(meta_graph: tf.MetaGraphDef, op_list: tf.OpList) -> tf.MetaGraphDef:
    functions = {function.signature.name for function in meta_graph.graph_def.library.function}
    definitions = {op.name: op for op in op_list.op if op.name not in functions}
    defaults: dict[str, dict[str, tf.AttrValue]] = {}

    def strip(node: tf.NodeDef) -> tf.NodeDef:
        if node.op not in defaults:
            defaults[node.op] = _undisputed_defaults(definitions[node.op]) if node.op in definitions else {}
        return without_defaults(node, defaults[node.op]).build()

    return edit(
        meta_graph,
        ("graph_def.node[*]", strip),
        ("graph_def.library.function[*].node_def[*]", strip),
        "meta_info_def.stripped_default_attrs = true",
        allow_empty=True,
    )
