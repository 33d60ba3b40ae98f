"""Renaming a node, and every place that names it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from dynmsg import edit
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, NotFoundError, ParseError, brief, nearest
from dynmsg._graphs import rewiring
from dynmsg._graphs.recipes import recipe
from dynmsg._graphs.scopes import no_rewirings
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message, to_bytes
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.meta_graphs import M, meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.scopes import node_of, scopes_of
from dynmsg._paths.recipes import quiet_edit, quiet_select
from dynmsg._wire import wire

if TYPE_CHECKING:
    from dynmsg import tf

_VALID_NAME = re.compile(r"[A-Za-z0-9.][\w./-]*(?:>[A-Za-z0-9.][\w./-]*)*", re.ASCII)

# The fields that hold `name`, `name:1` or `^name`, by the type that their paths start from.
_SAVER = ("filename_tensor_name", "save_tensor_name", "restore_op_name")
_CONTEXT = (
    *(f"..{name}_name" for name in ("pred", "pivot", "pivot_for_pred", "pivot_for_body", "maximum_iterations")),
    *(f"..{name}" for name in ("loop_exit_names", "loop_enter_names", "values_def.values")),
)
REFERENCES = {
    "MetaGraphDef": (
        *(f"saver_def.{name}" for name in _SAVER),
        "..(tensorflow.TensorInfo).name",  # Signatures, init ops, composite tensors and assets.
        *(f"..(tensorflow.TensorInfo).coo_sparse.{part}_tensor_name" for part in ("values", "indices", "dense_shape")),
        "collection_def[*].node_list.value",
        "object_graph_def.nodes[*].constant.operation",
    ),
    "SaverDef": _SAVER,
    "VariableDef": ("variable_name", "initial_value_name", "initializer_name", "snapshot_name"),
    "QueueRunnerDef": ("queue_name", "enqueue_op_name", "close_op_name", "cancel_op_name"),
    "CondContextDef": _CONTEXT,
    "WhileContextDef": _CONTEXT,
}

# The collections that hold serialized messages. Only a collection's key says of which type they are.
_SERIALIZED = {
    **{f"{kind}variables": "VariableDef" for kind in ("", "trainable_", "local_", "model_", "metric_")},
    "moving_average_variables": "VariableDef",
    "global_step": "VariableDef",
    "savers": "SaverDef",
    "queue_runners": "QueueRunnerDef",
    "cond_context": "CondContextDef",
    "while_context": "WhileContextDef",
}

# Exports from before SavedModel hold types that TensorFlow no longer ships, so these are followed by field number.
# Each dict leads from a number to the fields of that child, or to None where the field is the name of a tensor.
_Ways = Mapping[int, "_Ways | None"]
_BINDING: _Ways = {1: None}
_SIGNATURE: _Ways = {1: dict.fromkeys((1, 2), _BINDING), 2: dict.fromkeys((1, 2, 3), _BINDING), 3: {1: {2: _BINDING}}}
_SESSION_BUNDLE: dict[str, _Ways] = {
    "tensorflow.serving.AssetFile": {1: _BINDING},
    "tensorflow.serving.Signatures": {1: _SIGNATURE, 2: {2: _SIGNATURE}},
}

# A colocation inside a function refers to the outer graph only if the function has nothing of that name itself.
_OUTWARD_FUNCTIONS = "library.function[not (node_def[*].name == $old or signature.input_arg[*].name == $old)]"


@recipe
def rename_node(model: Message, old: str, new: str) -> Message:
    """Return a `GraphDef`, `MetaGraphDef` or `SavedModel` with a node renamed, in each graph that has it.

    Inputs, colocations, signatures, assets, savers, collections and the object graph's constants follow. Nodes in
    function bodies have their own names and are not renamed, nor are a checkpoint's keys, so it still restores.

    Raises:
        LossError: It is a `guess`, since a collection of unknown form seems to name the node.
        NotFoundError: There is no node `old`.
        ArgumentValueError: `new` is taken, or is not a name that TensorFlow accepts.
    """
    old, new = string_check("old")(old), string_check("new")(new)
    require_node_name(new)
    found = meta_graphs(model)
    names = [{node.name for node in meta_graph.graph_def.node} for meta_graph in found]
    if not any(old in own for own in names):
        raise _missing(model, old, set().union(*names))
    if any(old in own and new in own for own in names):
        raise ArgumentValueError(f"there is a node {brief(new, 200)} already")
    renaming = _Renaming(old, new)
    renamed = [renaming.meta_graph(graph) if old in own else graph for graph, own in zip(found, names, strict=True)]
    return with_meta_graphs(model, renamed)


def require_node_name(name: str) -> None:
    if not _VALID_NAME.fullmatch(name):
        rule = "it starts with a letter, a digit or a dot, and may go on with those and _ - /"
        raise ArgumentValueError(f"{brief(name, 200)} is not a valid name for a node: {rule}")


def named_outside_graph(meta_graph: tf.MetaGraphDef) -> set[str]:
    """Return the nodes that a meta graph's signatures, savers, collections and objects name."""
    holders = [meta_graph]
    for key in meta_graph.collection_def.keys() & _SERIALIZED.keys():
        holders += map(class_named(_SERIALIZED[key]).parseFrom, meta_graph.collection_def[key].bytes_list.value)
    names: set[str] = set()
    for holder in holders:
        for path in REFERENCES[holder.getDescriptor().name]:
            names.update(node_of(match.value) for match in quiet_select(holder, f'{path}[@ != ""]'))
    return names


def refuse_mentions(meta_graph: tf.MetaGraphDef, names: Collection[str], *, are_bindings_done: bool = False) -> None:
    """Refuse to take away the names of nodes if a collection whose form is not known seems to hold one.

    With `are_bindings_done`, the caller has seen to those of a session bundle.
    """
    known_types = {"tensorflow.AssetFileDef"}
    if are_bindings_done:
        known_types.update(_SESSION_BUNDLE)
    for key, collection in meta_graph.collection_def.items():
        if key in _SERIALIZED or (key == "serving_graph" and are_bindings_done):
            continue
        anys = (packed for packed in collection.any_list.value if _name_in(packed.type_url) not in known_types)
        for data in (*collection.bytes_list.value, *(packed.value for packed in anys)):
            for name in names:
                if _may_name(data, name.encode()):
                    reason = f"the collection {brief(key, 200)} may name the node {brief(name, 200)}"
                    refuse_unless_allowed("guess", f"{reason}, but its form is not known, so it cannot follow")
                    return


def _name_in(type_url: str) -> str:
    return type_url.rpartition("/")[2]


def _may_name(data: bytes, name: bytes) -> bool:
    """Say whether bytes hold a name as a word, or as a string of a serialized message."""
    if name not in data:
        return False
    if re.search(rb"(?<![\w./-])%b(?![\w./-])" % re.escape(name), data):
        return True
    with_port = (wire.varint(len(name) + 1 + digits) + name + b":" for digits in (1, 2))
    return any(form in data for form in (wire.varint(len(name)) + name, *with_port))


def _missing(model: Message, old: str, names: set[str]) -> NotFoundError:
    reason = f"the graph has no node {brief(old, 200)}"
    path = "..(tensorflow.FunctionDef)[node_def[*].name == $old].signature.name"
    if functions := quiet_select(model, path, {"old": old}):
        function = brief(functions[0].value, 200)
        return NotFoundError(f"{reason}; that of the function {function} cannot be named from outside")
    node = node_of(old)
    return NotFoundError(reason, suggestion=node if node in names else nearest(old, names))


class _Renaming:
    """One renaming. Each method returns a part of a model with the new name in place of the old."""

    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = old, new
        self.reference = re.compile(rf"\A\^?{re.escape(old)}(?::[0-9]+)?\Z")
        self.variables = {"old": old, "reference": self.reference.pattern, "location": f"loc:@{old}".encode()}

    def follow(self, text: str) -> str:
        return text.replace(self.old, self.new, 1) if self.reference.match(text) else text

    def follow_bytes(self, data: bytes) -> bytes:
        return self.follow(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def edited(self, message: M, *statements: tuple[str, object]) -> M:
        """Follow the references that the message's type has, and then apply the statements."""
        references = [(f"{path}[@ =~ $reference]", self.follow) for path in REFERENCES[message.getDescriptor().name]]
        return quiet_edit(message, *references, *statements, variables=self.variables)

    def graph(self, graph: tf.GraphDef) -> tf.GraphDef:
        colocations = 'attr["_class"].list.s[@ == $location]'
        location = f"loc:@{self.new}".encode()
        keys = {self.old: self.new, f"{self.old}@": f"{self.new}@"}  # A trace's key is node@function.

        def rekeyed(traces: Mapping[str, object]) -> dict[str, object]:
            return {keys.get(key, key): trace for key, trace in traces.items()}

        top, rewirings = scopes_of(graph)[0], no_rewirings()
        rewiring.rename(rewirings, top.wiring, {self.old: self.new})
        return quiet_edit(
            graph,
            *top.rewired(rewirings[top.wiring]),
            (f"node[*].{colocations}", location),
            *((f"{_OUTWARD_FUNCTIONS}.{holder}[*].{colocations}", location) for holder in ("node_def", "arg_attr")),
            *((f"debug_info[{name}].{name}", rekeyed) for name in ("traces", "name_to_trace_id")),
            variables=self.variables,
        )

    def meta_graph(self, meta_graph: tf.MetaGraphDef) -> tf.MetaGraphDef:
        builder = self.edited(
            meta_graph,
            ("graph_def", self.graph),
            ('collection_def["serving_graph"].any_list.value[*].(tensorflow.GraphDef)[node]', self.graph),
        ).toBuilder()
        for key, collection in builder.build().collection_def.items():
            try:
                builder.putCollectionDef(key, self.collection(key, collection))
            except ParseError as error:
                reason = f"expected serialized {_SERIALIZED[key]} messages: {error.reason}"
                raise ParseError(reason, path=f'collection_def["{key}"]') from None
        renamed = builder.build()
        refuse_mentions(renamed, [self.old], are_bindings_done=True)
        return renamed

    def collection(self, key: str, collection: tf.CollectionDef) -> tf.CollectionDef:
        def in_bytes(data: bytes) -> bytes:
            if key in _SERIALIZED:
                return self.serialized(data, _SERIALIZED[key])
            # Users keep the names of tensors as strings too. A bare name may just as well be a label.
            return self.follow_bytes(data) if b":" in data else data

        def in_any(packed: Message) -> Message:
            name = _name_in(packed.getField("type_url"))
            if name in _SESSION_BUNDLE:
                renamed = self.by_number(packed.getField("value"), _SESSION_BUNDLE[name])
                return packed.toBuilder().setField("value", renamed).build()
            return packed

        return edit(collection, ("bytes_list.value[*]", in_bytes), ("any_list.value[*]", in_any), allow_empty=True)

    def serialized(self, data: bytes, type_name: str) -> bytes:
        def rekeyed(values: Mapping[str, str]) -> dict[str, str]:
            return {self.follow(key): self.follow(value) for key, value in values.items()}

        if self.old.encode() not in data:
            return data
        message = class_named(type_name).parseFrom(data)
        maps = [("..external_values", rekeyed)] if REFERENCES[type_name] is _CONTEXT else []
        edited = self.edited(message, *maps)
        return data if edited == message else to_bytes(edited)

    def by_number(self, data: bytes, ways: _Ways | None) -> bytes:
        """Rename within a serialized message whose schema we lack. With no `ways`, the data is a tensor's name."""
        if ways is None:
            return self.follow_bytes(data)
        fields = wire.split(data)
        if fields is None or any(field.wire_type != wire.LENGTH for field in fields):
            return data
        parts = []
        for field in fields:
            number = field.field_number
            parts.append(
                wire.delimited(number, self.by_number(field.data, ways[number]) if number in ways else field.data)
            )
        return b"".join(parts)
