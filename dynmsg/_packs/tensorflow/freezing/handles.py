"""Making the nodes that take a variable's handle or reference take its value, also inside loops and branches."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._errors import EditError, brief
from dynmsg._graphs.recipes import free_name
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import data_inputs, node_of
from dynmsg._packs.tensorflow.surgery.op_kinds import BRANCHES, CALLS, LOOPS
from dynmsg._paths.recipes import quiet_edit
from dynmsg.display import one_line

if TYPE_CHECKING:
    from dynmsg import tf

_PASSING = "Identity", "Enter", "Exit", "Switch", "Merge", "NextIteration", "StopGradient"
_WITHOUT_REFERENCE = {f"Ref{op}": op for op in ("Identity", "Enter", "Exit", "Switch", "Merge", "NextIteration")}
_ASSIGNING = re.compile("Assign|Scatter|Apply|CountUpTo|Destroy")
_NOTES_ON_HANDLES = "_output_shapes", "_read_only_resource_inputs", "_handle_dtypes", "_handle_shapes", "_input_shapes"
_DEEPEST = 100


class Frozen(NamedTuple):
    """The variable whose values a tensor now has, in the place of a handle or a reference to it."""

    name: str
    dtype: int
    is_handle: bool


_Tensor = tuple[str, int]  # A node's or an argument's name, and a port.
_Handles = dict[_Tensor, Frozen]
_Outcome = tuple[list["tf.NodeDef"], list[Frozen | None]]


class Unhandling:
    """The change of one graph.

    Attributes:
        functions: New versions of those functions that were given handles.
    """

    def __init__(self, graph: Graph) -> None:
        self.functions: list[tf.FunctionDef] = []
        self._graph = graph
        self._versions: dict[tuple[str, tuple[Frozen | None, ...]], tuple[str, list[Frozen | None]]] = {}
        self._taken = set(graph.functions)
        self._depth = 0

    def of_nodes(self, nodes: Sequence[tf.NodeDef], handles: _Handles) -> list[tf.NodeDef]:
        """Return the top graph's nodes as they must be, now that these tensors have values."""
        return self._of_body(_Body(self._graph, nodes, handles, is_function=False))

    def _of_body(self, body: _Body) -> list[tf.NodeDef]:
        changed: dict[str, list[tf.NodeDef]] = {}
        pending = [name for name, _ in body.handles]
        while pending:
            for node in body.takers.get(pending.pop(), ()):
                given = list(map(body.frozen_at, data_inputs(node)))
                if any(given):
                    changed[node.name], outputs = self._of_node(node, given, body)
                    new = {(node.name, port): frozen for port, frozen in enumerate(outputs) if frozen}
                    if not new.items() <= body.handles.items():
                        body.handles |= new
                        pending.append(node.name)
        return [body.respelled(new) for node in body.nodes.values() for new in changed.get(node.name, [node])]

    def _of_node(self, node: tf.NodeDef, given: list[Frozen | None], body: _Body) -> _Outcome:
        """Return the nodes that take the place of one, and which of its outputs are a variable's values."""
        variable = next(filter(None, given))
        op = _WITHOUT_REFERENCE.get(node.op, node.op)
        definition = self._graph.definition(node.op)
        args = () if definition is None else definition.input_arg
        needs_reference = any(frozen and arg.is_ref for frozen, arg in zip(given, args, strict=False))
        if not (needs_reference or any(frozen and frozen.is_handle for frozen in given)):
            return [node], []  # A reference is read wherever a value is wanted.
        builder = _without_notes(node)
        if op in _PASSING and given[0]:
            builder.setOp(op).putAttr("T", {"type": variable.dtype})
            return [builder.build()], [variable] * (2 if op == "Switch" else 1)
        if op in CALLS | LOOPS | BRANCHES or op in self._graph.functions:
            return self._of_caller(builder, given)
        if op == "IdentityN":
            return [builder.putAttr("T", _types(node.attr["T"].list.type, given)).build()], given
        if nodes := body.reading(node, variable):
            return nodes, []
        title, name = f"the node {brief(node.name, 200)} ({one_line(node.op)})", brief(variable.name, 200)
        if _ASSIGNING.search(node.op):
            raise EditError(f"{title} assigns the variable {name}, which a constant cannot stand for")
        raise EditError(f"{title} needs the variable {name} itself, and not only its values")

    def _of_caller(self, builder: tf.NodeDef.Builder, given: list[Frozen | None]) -> _Outcome:
        node = builder.build()
        arguments = given[1:] if node.op in BRANCHES else given
        if node.op in self._graph.functions:
            name, results = self._version(node.op, arguments)
            return [builder.setOp(name).build()], results
        outputs: list[Frozen | None] = []

        def specialized(function: tf.NameAttrList) -> tf.NameAttrList:
            name, results = self._version(function.name, arguments)
            if node.op not in LOOPS and outputs and results != outputs:
                raise EditError(f"the branches of {brief(node.name, 200)} give back different variables")
            outputs[:] = results
            return function.toBuilder().setName(name).build()

        builder = quiet_edit(
            node, ("attr[func].func", specialized), ("attr[list].list.func[*]", specialized)
        ).toBuilder()
        if node.op in LOOPS:
            outputs[:] = given
        for name, frozen in (("T", given), ("Tin", arguments), ("Tout", outputs)):
            if name in node.attr:
                builder.putAttr(name, _types(node.attr[name].list.type, frozen))
        if shapes := node.attr["output_shapes"].list.shape if "output_shapes" in node.attr else None:
            new = [{"unknown_rank": True} if frozen else shape for shape, frozen in zip(shapes, outputs, strict=True)]
            builder.putAttr("output_shapes", {"list": {"shape": new}})
        return [builder.build()], outputs

    def _version(self, name: str, arguments: list[Frozen | None]) -> tuple[str, list[Frozen | None]]:
        """Return the name of a function's version that takes these values, and which of its results are such."""
        key = name, tuple(arguments)
        if key not in self._versions:
            scope = self._graph.functions.get(name)
            if scope is None or len(scope.arguments) != len(arguments) or self._depth > _DEEPEST:
                raise EditError(f"the function {brief(name, 200)} is missing, calls itself, or has other arguments")
            assert scope.function is not None
            handles = {(own, 0): frozen for own, frozen in zip(scope.arguments, arguments, strict=True) if frozen}
            self._depth += 1
            body = _Body(self._graph, scope.nodes, handles, is_function=True)
            nodes = self._of_body(body)
            self._depth -= 1
            signature = scope.function.signature
            results = [body.frozen_at(scope.function.ret[arg.name]) for arg in signature.output_arg]
            new_name = free_name(f"{name}_frozen", self._taken)
            self._taken.add(new_name)
            function = _retyped(scope.function, new_name, arguments, results).setField("node_def", nodes)
            returned = {key: body.spelling_of(reference) for key, reference in scope.function.ret.items()}
            self.functions.append(function.setField("ret", returned).build())
            self._versions[key] = new_name, results
        return self._versions[key]


class _Body:
    """The nodes of the top graph or of a function, and which of its tensors are known to be a variable's."""

    def __init__(self, graph: Graph, nodes: Sequence[tf.NodeDef], handles: _Handles, is_function: bool) -> None:
        self.nodes = {node.name: node for node in nodes}
        self.handles = dict(handles)
        self.takers = defaultdict(list)
        for node in nodes:
            for name in dict.fromkeys(map(node_of, data_inputs(node))):
                self.takers[name].append(node)
        self._graph, self._is_function = graph, is_function
        self._readers: set[str] = set()  # The nodes that have another op now, whose output has another name.

    def frozen_at(self, reference: str) -> Frozen | None:
        name = node_of(reference)
        port = self._graph.port_of(self.nodes[name], reference) if name in self.nodes else 0
        return None if port is None else self.handles.get((name, port))

    def spelling_of(self, reference: str) -> str:
        is_renamed = self._is_function and ":" in reference and node_of(reference) in self._readers
        return f"{node_of(reference)}:output:0" if is_renamed else reference

    def respelled(self, node: tf.NodeDef) -> tf.NodeDef:
        inputs = list(map(self.spelling_of, node.input))
        return node if inputs == list(node.input) else node.toBuilder().setField("input", inputs).build()

    def reading(self, node: tf.NodeDef, variable: Frozen) -> list[tf.NodeDef]:
        """Return the nodes that do with a variable's values what one does that only reads it. Else none."""

        def make(**fields: object) -> tf.NodeDef:
            return class_named("NodeDef")(name=node.name, **fields)

        dtype = {"type": variable.dtype}
        data = data_inputs(node)
        controls = node.input[len(data) :]
        after = [f"^{node_of(data[0])}", *controls]  # This keeps a constant in the frame of a loop of TensorFlow 1.
        attrs = {name: value for name, value in node.attr.items() if name in ("Tindices", "batch_dims", "out_type")}
        if node.op == "ReadVariableOp":
            nodes = [make(op="Identity", input=node.input, attr={"T": dtype})]
        elif node.op == "VariableShape":
            nodes = [make(op="Shape", input=node.input, attr={"T": dtype, **attrs})]
        elif node.op == "ResourceGatherNd":
            nodes = [make(op="GatherNd", input=node.input, attr={"Tparams": dtype, **attrs})]
        elif node.op == "ResourceGather":
            axis = free_name(f"{node.name}/axis", self.nodes)
            number = {"dtype": "DT_INT32", "int_val": [attrs["batch_dims"].i if "batch_dims" in attrs else 0]}
            inputs = [*data, f"{axis}:output:0" if self._is_function else axis, *controls]
            gather = make(op="GatherV2", input=inputs, attr={"Tparams": dtype, "Taxis": {"type": "DT_INT32"}, **attrs})
            nodes = [constant(axis, number, after), gather]
        elif node.op in ("VarIsInitializedOp", "IsVariableInitialized"):
            nodes = [constant(node.name, {"dtype": "DT_BOOL", "bool_val": [True]}, after)]
        elif node.op == "DisableCopyOnRead":
            nodes = [make(op="NoOp", input=controls)]
        else:
            return []
        self._readers.add(node.name)
        return nodes


def constant(name: str, tensor: tf.TensorProto | dict[str, object], controls: Sequence[str] = ()) -> tf.NodeDef:
    value = class_named("AttrValue")(tensor=tensor)
    attrs = {"dtype": {"type": value.tensor.dtype}, "value": value}
    return class_named("NodeDef")(name=name, op="Const", input=controls, attr=attrs)


def _without_notes(node: tf.NodeDef) -> tf.NodeDef.Builder:
    builder = node.toBuilder().clearExperimentalType()
    for name in node.attr.keys() & _NOTES_ON_HANDLES:
        builder.removeAttr(name)
    return builder


def _types(old: Sequence[int], frozen: Sequence[Frozen | None]) -> dict[str, object]:
    return {"list": {"type": [own.dtype if own else dtype for dtype, own in zip(old, frozen, strict=True)]}}


def _retyped(
    function: tf.FunctionDef, name: str, arguments: list[Frozen | None], results: list[Frozen | None]
) -> tf.FunctionDef.Builder:
    builder = function.toBuilder().clearResourceArgUniqueId()
    signature = builder.getSignatureBuilder().setName(name)
    for side, given in (("input_arg", arguments), ("output_arg", results)):
        for index, frozen in enumerate(given):
            if frozen:
                arg = signature.getRepeatedFieldBuilder(side, index)
                arg.setType(frozen.dtype).clearHandleData().clearExperimentalFullType()
    for index in function.arg_attr:
        if index < len(arguments) and arguments[index]:
            builder.removeArgAttr(index)
    for note in function.attr.keys() & _NOTES_ON_HANDLES:
        builder.removeAttr(note)
    return builder
