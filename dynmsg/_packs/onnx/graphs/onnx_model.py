"""A model as scopes: its graph, the graphs inside nodes, and its functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dynmsg
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, brief, located
from dynmsg._first_use import lazy
from dynmsg._graphs.recipes import ModelSource, free_name
from dynmsg._graphs.scopes import Node, Scope
from dynmsg._messages.interface import Message, checked_message, origin_of, skim, type_of
from dynmsg._packs.onnx import PACK
from dynmsg._packs.onnx.graphs.op_table import Opsets, opsets_in, plain_domain
from dynmsg._packs.onnx.tensors.external_data import DataFinder
from dynmsg._tensors.versions import converted

if TYPE_CHECKING:
    from dynmsg import onnx

Proto = Any  # One of the engine's messages. They are much quicker to go through than ours, and are only read.
Route = tuple[str | tuple[str, int], ...]  # The way from the model to a part: names of fields, with an index in a list.
FunctionKey = tuple[str, str, str]  # Domain, name and overload.


class OnnxScope(Scope):
    """A `GraphProto` or a `FunctionProto`.

    Attributes:
        parent: The scope around it, if it is inside a node.
        label: What tells it from the model's other scopes, whatever their order. Empty for the top graph.
        opsets: Those that its nodes are of.
        protos: Its nodes as they are stored.
    """

    must_be_in_order = True
    left_out = frozenset([""])

    def __init__(
        self, proto: Proto, route: Route, parent: OnnxScope | None, label: str, title: str, opsets: Opsets
    ) -> None:
        self.proto, self.route, self.parent, self.label, self.opsets = proto, route, parent, label, opsets
        self.is_function = proto.DESCRIPTOR.name == "FunctionProto"
        self.protos: list[Proto] = proto.node[:]
        self.inputs: list[str] = proto.input[:] if self.is_function else [value.name for value in proto.input]
        self.constants: list[str] = []
        if not self.is_function:
            self.constants += [tensor.name for tensor in proto.initializer]
            self.constants += [sparse.values.name for sparse in proto.sparse_initializer]
        results = proto.output[:] if self.is_function else [value.name for value in proto.output]
        only_inputs = Counter(self.inputs) - Counter(set(self.constants))  # An initializer may be an input's default.
        self._inner: dict[int, dict[str, OnnxScope]] = {}
        self.title = title  # The titles of the scopes inside build on it.
        nodes = [self._node(position, node) for position, node in enumerate(self.protos)]
        super().__init__(title, [*dict.fromkeys(self.constants), *only_inputs.elements()], nodes, results)

    def _node(self, position: int, node: Proto) -> Node:
        outputs = node.output[:]
        key = next(filter(None, outputs), node.op_type)
        name = node.name or key
        inner: dict[str, OnnxScope] = {}
        for number, attribute in enumerate(node.attribute[:]):
            if not (attribute.HasField("g") or attribute.graphs):
                continue
            graphs: list[tuple[Route, str, Proto]] = [(("g",), "", attribute.g)] if attribute.HasField("g") else []
            graphs += [((("graphs", index),), f"/{index}", graph) for index, graph in enumerate(attribute.graphs)]
            for step, suffix, graph in graphs:
                route = (*self.route, ("node", position), ("attribute", number), *step)
                label = self.qualified(f"{key}/{attribute.name}{suffix}")
                title = self.within(f"the {brief(attribute.name)} of {brief(name, 200)}")
                inner[free_name(f"{attribute.name}{suffix}", inner)] = OnnxScope(
                    graph, route, self, label, title, self.opsets
                )
        if inner:
            self._inner[position] = inner
        return Node(position, name, node.op_type, node.input[:], outputs, (), tuple(inner.values()))

    def inner_of(self, node: Node) -> dict[str, OnnxScope]:
        """Return a node's `inner` scopes by the names of their attributes."""
        return self._inner.get(node.position, {})

    def qualified(self, name: str) -> str:
        return f"{self.label}/{name}" if self.label else name

    def scopes(self) -> list[OnnxScope]:
        """Return what `walk` yields."""
        return [scope for scope in self.walk() if isinstance(scope, OnnxScope)]

    def outward(self) -> Iterator[OnnxScope]:
        """Yield this scope and those around it."""
        scope: OnnxScope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def owner_of(self, name: str) -> OnnxScope | None:
        """Return the scope that defines a name which is used here."""
        return next((scope for scope in self.outward() if name in scope.names), None)

    def standard_op(self, node: Node) -> str | None:
        """Return a node's op if that is of the default domain."""
        return None if plain_domain(self.protos[node.position].domain) else node.op

    @lazy
    def declared(self) -> dict[str, Proto]:
        """By name, the `ValueInfoProto` that says most about a value's type."""
        ends = () if self.is_function else (*self.proto.output, *self.proto.input)
        infos = sorted((*self.proto.value_info, *ends), key=lambda info: info.type.tensor_type.HasField("shape"))
        return {info.name: info for info in infos if info.type.WhichOneof("value")}


class OnnxModel:
    """A `ModelProto` in the bundled schema, with its scopes.

    Attributes:
        file: The path or the URL that it was read from, if any.
        passed_over: Why reading has left out a part of the message, if it has.
        function_scopes: In the model's order. `functions` has them by key.
        scopes: All of them, each before those inside it.
    """

    def __init__(self, message: Message, file: str | None = None, passed_over: str | None = None) -> None:
        message = checked_message(message)
        if (given := type_of(message).name) != "onnx.ModelProto":
            raise ArgumentTypeError(f"expected ONNX's ModelProto, got {given}")
        self.message: onnx.ModelProto = converted(message, class_named("ModelProto"))
        self.own_class = type(message)
        self.file = file or origin_of(message)
        self.passed_over = passed_over
        self.finder = DataFinder(self.file)
        self.proto: Proto = skim(self.message)[0]
        is_before_opsets = 0 < self.proto.ir_version < 3
        self.opsets = opsets_in(self.proto.opset_import) or ({"": 1} if is_before_opsets else {})
        self.top = OnnxScope(self.proto.graph, ("graph",), None, "", "", self.opsets)
        self.function_scopes = [_function_scope(*pair) for pair in enumerate(self.proto.functions)]
        self.functions = {function_key(scope.proto): scope for scope in self.function_scopes}
        self.scopes = [scope for root in (self.top, *self.function_scopes) for scope in root.scopes()]

    def callee_of(self, node: Proto) -> OnnxScope | None:
        """Return the function that a node calls, if the model has one of that name."""
        return self.functions.get((plain_domain(node.domain), node.op_type, node.overload)) if self.functions else None

    def callees_in(self, root: OnnxScope) -> list[OnnxScope]:
        """Return the function of each call in a scope and in those inside it."""
        return [callee for scope in root.scopes() for node in scope.protos if (callee := self.callee_of(node))]

    def part_at(self, route: Route) -> Any:
        """Return a part as one of our messages."""
        part: Any = self.message
        for step in route:
            part = getattr(part, step) if isinstance(step, str) else getattr(part, step[0])[step[1]]
        return part

    def require_graph(self) -> None:
        if not self.proto.HasField("graph"):
            raise ArgumentValueError("this model has no graph; it may be another type of message")


def function_key(function: Proto) -> FunctionKey:
    return plain_domain(function.domain), function.name, function.overload


def _function_scope(index: int, function: Proto) -> OnnxScope:
    label = ".".join(map(str, filter(None, function_key(function))))
    title = f"the function {brief(function.name, 200)}"
    return OnnxScope(function, (("functions", index),), None, label, title, opsets_in(function.opset_import))


def class_named(name: str) -> type[Any]:
    return PACK.class_named(name)


def opened_model(source: ModelSource) -> OnnxModel:
    """Return the model in a message, a document or a file."""
    if isinstance(source, dynmsg.Document):
        try:
            return OnnxModel(*source._whole_message())
        except Error as error:
            raise located(error, file=source.name) from None
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        with dynmsg.open(source) as document:
            return opened_model(document)
    return OnnxModel(source)
