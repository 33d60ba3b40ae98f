"""Giving an input another shape, in every place that holds it.

Where the graph notes the shape of a tensor that depends on the input, its sizes become unknown, and TensorFlow works
them out again when it loads the graph. A batch size is followed as far as `batches` knows the ops, and the change
of any other size is a guess.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from dynmsg import Match, edit
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, NotFoundError, brief, listed, nearest, warn
from dynmsg._graphs.recipes import parsed_shape, recipe
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, node_of, value_of
from dynmsg._packs.tensorflow.surgery.batches.batch_size import BatchChange
from dynmsg._packs.tensorflow.surgery.batches.shape_constants import with_shapes
from dynmsg._packs.tensorflow.surgery.shape_flow import Flow
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of
from dynmsg._paths.recipes import quiet_edit, quiet_select
from dynmsg.display import counted

if TYPE_CHECKING:
    from dynmsg import tf

Sizes = list[int] | None
_Statement = tuple[str, object]

# Other lists of shapes are an op's settings, such as the `dense_shapes` that Examples are parsed to.
_NOTED_SHAPES = 'attr[@key =~ "^_" or @key == "output_shapes"].list.shape[*]'
_WEIGHING = "MatMul", "Conv2D", "DepthwiseConv2dNative"  # Their weights fix the last size of their first input.


@recipe
def set_shape(model: Message, input: str, shape: str | Sequence[int | None]) -> Message:
    """Return a model whose input has another shape: `"?,224,224,3"`, or a list with None or -1 for an unknown size.

    The input is a signature's key for it, or a placeholder's name. A constant that gives the old batch size to a
    `Reshape` follows.

    Raises:
        LossError: It is a `guess`: a fixed size other than the batch's changes, or a node is not known to take another.
        NotFoundError: There is no such input.
        ArgumentValueError: It is no placeholder, or the shape has another rank, or a last size that weights do not fit.
    """
    name = string_check("input")(input)
    sizes = [size if isinstance(size, int) else -1 for size in parsed_shape(shape, takes_names=False)]
    graphs = list(map(Graph, meta_graphs(model)))
    found = [_placeholders(graph, name, len(sizes)) for graph in graphs]
    if not any(found):
        known = _input_names(graphs)
        reason = f"there is no input {brief(name, 200)}: there are {listed(known) or 'none'}"
        raise NotFoundError(reason, suggestion=nearest(name, known))
    edited = [
        _Reshaping(graph, names, sizes).result() if names else graph.meta_graph
        for graph, names in zip(graphs, found, strict=True)
    ]
    return with_meta_graphs(model, edited)


def _input_names(graphs: list[Graph]) -> list[str]:
    """Return the keys of the signatures' inputs, or if there are none, the placeholders."""
    signatures = [signature for graph in graphs for signature in graph.meta_graph.signature_def.values()]
    keys = {key for signature in signatures for key in signature.inputs}
    return sorted(keys or {node.name for graph in graphs for node in graph.top.nodes if node.op == "Placeholder"})


def _placeholders(graph: Graph, name: str, rank: int) -> list[str]:
    """Return the nodes that an input's name stands for. Signatures may use one key for inputs of different ranks."""
    signatures = graph.meta_graph.signature_def.values()
    infos = [signature.inputs[name] for signature in signatures if name in signature.inputs]
    fitting = [info for info in infos if info.tensor_shape.unknown_rank or len(info.tensor_shape.dim) == rank]
    if others := [node_of(info.name) for info in infos if fitting and info not in fitting]:
        warn(None, f"another signature's {brief(name, 200)} has another rank, and stays as it is: {listed(others)}")
        infos = fitting
    if not all(info.name for info in infos):
        raise ArgumentValueError(f"the input {brief(name, 200)} is made of several tensors: name a placeholder")
    candidates = [node_of(info.name) for info in infos] or [node_of(name)]
    names = [candidate for candidate in candidates if candidate in graph.top.by_name]
    for found in names:
        if (op := graph.top.by_name[found].op) not in ("Placeholder", "PlaceholderWithDefault"):
            raise ArgumentValueError(
                f"the node {brief(found, 200)} is a {brief(op)}, whose shape follows from its inputs"
            )
    return list(dict.fromkeys(names))


def _proto(sizes: Sizes) -> tf.TensorShapeProto:
    cls = class_named("TensorShapeProto")
    return cls(unknown_rank=True) if sizes is None else cls(dim=[{"size": size} for size in sizes])


def _check_form(graph: Graph, names: list[str], olds: list[list[int]], new: list[int]) -> None:
    """Refuse another rank, and a shape that a placeholder's default value does not have."""
    for old in olds:
        if len(old) != len(new):
            reason = f"the input has {counted(len(old), 'dimension')}, which ops rely on; got {len(new)}"
            raise ArgumentValueError(reason)
    for node in (graph.top.by_name[name] for name in names):
        default = value_of(graph.top.by_name.get(node_of(node.input[0]))) if node.input else None
        own = None if default is None else sizes_of(default.tensor_shape)
        if own is not None and any(size not in (-1, other) for size, other in zip(new, own, strict=False)):
            raise ArgumentValueError(f"the input has a default value of the shape {own}, which would not fit")


class _Reshaping:
    """The change of some placeholders of one graph.

    Attributes:
        changed: By dimension, each size that the old shape promised and that no longer holds.
        outer: The names of the top graph's scope, and of the functions that it calls itself.
        batch: What it means for the nodes, if a fixed batch size changes.
    """

    def __init__(self, graph: Graph, names: list[str], new: list[int]) -> None:
        self.graph = graph
        self.names = names
        self.new = new
        self.flow = Flow(graph, names)
        self.variables: dict[str, str] = {}
        shapes = (graph.shape_of(graph.top, name) for name in names)
        olds = [sizes for shape in shapes if shape is not None and (sizes := sizes_of(shape)) is not None]
        _check_form(graph, names, olds, new)
        self.changed = {index: size for old in olds for index, size in enumerate(old) if size not in (-1, new[index])}
        self.outer = {"", *(name for node in graph.top.nodes for name in graph.called_by(node))}
        self.batch = BatchChange(graph, names, self.changed, new) if 0 in self.changed else None

    def result(self) -> tf.MetaGraphDef:
        statements = list(self._statements())
        return quiet_edit(self.graph.meta_graph, *statements, variables=self.variables)

    def _key(self, key: str) -> str:
        """Return the step of a path for a map's key. The key itself becomes a variable."""
        variable = f"key{len(self.variables)}"
        self.variables[variable] = key
        return f"[${variable}]"

    def _select(self, path: str) -> list[Match]:
        return quiet_select(self.graph.meta_graph, path, self.variables)

    def _statements(self) -> Iterator[_Statement]:
        self._check_last_size()
        self._refuse_guess(self.batch.doubts if self.batch else [])
        for scope, dependent in self.flow.dependent.items():
            nodes = [self._node(scope, node) if node.name in dependent else node for node in scope.nodes]
            if self.batch:
                nodes = with_shapes(self.graph, scope, nodes, self.batch.shapes[scope])
            yield f"graph_def.{scope.path}", nodes
            if scope.function is not None:
                yield from self._of_function(scope, scope.function.attr)
        for key, signature in self.graph.meta_graph.signature_def.items():
            for side in ("inputs", "outputs"):
                for name, info in getattr(signature, side).items():
                    if (node := node_of(info.name)) in self.flow.dependent[self.graph.top]:
                        is_same = node in self.flow.same[self.graph.top]
                        shape = _proto(self.new) if is_same else self._declared(info.tensor_shape)
                        yield f"signature_def{self._key(key)}.{side}{self._key(name)}.tensor_shape", shape

    def _shape(self, scope: TfScope, name: str, old: tf.TensorShapeProto) -> tf.TensorShapeProto:
        """Return what to note for a tensor that depends on the input."""
        sizes = sizes_of(old)
        if name not in self.flow.same[scope]:
            return _proto([-1] * len(sizes)) if sizes and self.changed else old
        if scope.name in self.outer:
            return _proto(self.new)
        # An inner function may have other callers, so it must still take what it took.
        if sizes is None or len(sizes) != len(self.new):
            return old
        return _proto([size if size == new else -1 for size, new in zip(sizes, self.new, strict=True)])

    def _declared(self, shape: tf.TensorShapeProto) -> tf.TensorShapeProto:
        """Return the shape of a result. If just the batch size changes and it has that first, its other sizes stay."""
        sizes = sizes_of(shape)
        if not (sizes and self.changed):
            return shape
        if not (self.batch and self.batch.stays_first):
            return _proto([-1] * len(sizes))
        if self.changed == {0: sizes[0]}:
            return _proto([-1, *sizes[1:]])
        is_free = self.changed.keys() == {0} and sizes[0] == -1  # As after the change of another input.
        return _proto([size if is_free and size != self.changed[0] else -1 for size in sizes])

    def _node(self, scope: TfScope, node: tf.NodeDef) -> tf.NodeDef:
        is_last = scope.name in self.outer and node.name not in scope.consumers
        is_result = is_last and node.name not in self.flow.same[scope]
        renewed = self._declared if is_result else partial(self._shape, scope, node.name)
        if scope.function is None and node.name in self.names:
            node = node.toBuilder().putAttr("shape", {"shape": _proto(self.new)}).build()
        return edit(node, (_NOTED_SHAPES, renewed), ("attr[shape].shape", renewed), allow_empty=True)

    def _of_function(self, scope: TfScope, attrs: Mapping[str, tf.AttrValue]) -> Iterator[_Statement]:
        """Yield the changes to a function's notes on its arguments, and to the objects that say how to call it."""
        function = f"graph_def.{scope.path.removesuffix('.node_def')}"
        objects = self.graph.meta_graph.object_graph_def
        chosen = {index: name for index, name in enumerate(scope.arguments) if name in self.flow.dependent[scope]}
        specs = []
        if scope.name in objects.concrete_functions:
            concrete = f"object_graph_def.concrete_functions{self._key(scope.name)}"
            specs.append(f"{concrete}.canonicalized_input_signature")
            yield f"{concrete}.output_signature..tensor_spec_value.shape", self._declared
        for number, saved in enumerate(objects.nodes):
            if scope.name in (*saved.function.concrete_functions, saved.bare_concrete_function.concrete_function_name):
                specs.append(f"object_graph_def.nodes[{number}]..input_signature")
        # A call's tensors, in the order of positions and keys, are the function's first arguments.
        found = [self._select(f"{path}..(tensorflow.TensorSpecProto)") for path in specs]
        if chosen and any(self._select(f"{path}..type_spec_value") for path in specs):
            reason = f"the function {brief(scope.name, 200)} also takes sparse or ragged tensors"
            raise ArgumentValueError(f"{reason}, so there is no telling which of its arguments is this input")
        noted = attrs["_input_shapes"].list.shape if "_input_shapes" in attrs else ()
        for index, name in chosen.items():
            paths = [f"{matches[index].path}.shape" for matches in found if index < len(matches)]
            if index < len(noted):
                paths.append(f'{function}.attr["_input_shapes"].list.shape[{index}]')
            paths.append(f'{function}.arg_attr[@key == {index}].attr["_output_shapes"].list.shape[*]')
            yield from ((path, partial(self._shape, scope, name)) for path in paths)

    def _check_last_size(self) -> None:
        """Refuse a last size that the first weights do not fit."""
        last = len(self.new) - 1
        if last not in self.changed or self.new[last] < 0:
            return
        for scope, same in self.flow.same.items():
            for node in filter(_weighs_last_size, scope.nodes):
                if node.input and node_of(node.input[0]) in same:
                    reason = f"the weights of {scope.title(node.name)} are for a last size of {self.changed[last]}"
                    raise ArgumentValueError(f"{reason}, got {self.new[last]}")

    def _refuse_guess(self, doubts: list[str]) -> None:
        is_used = any(name in self.graph.top.consumers for name in self.names)
        if is_used and (others := [index for index in self.changed if index]):
            reason = (
                f"dimension {others[0]} is not the batch, and weights or constants may rely on its size of "
                f"{self.changed[others[0]]}: whether they fit another shows only when the model runs"
            )
        elif doubts:
            reason = f"the model may fail or answer wrongly with another batch size than {self.changed[0]}: "
            reason += listed(doubts, 3)
        else:
            return
        refuse_unless_allowed("guess", reason, instead="export the model again with that shape")


def _weighs_last_size(node: tf.NodeDef) -> bool:
    if node.op not in _WEIGHING:
        return False
    is_transposed = "transpose_a" in node.attr and node.attr["transpose_a"].b
    has_channels_first = "data_format" in node.attr and node.attr["data_format"].s == b"NCHW"
    return not (is_transposed or has_channels_first)
