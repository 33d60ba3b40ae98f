"""A graph as scopes: the top graph, and each function's body."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from dynmsg._errors import brief
from dynmsg._first_use import lazy
from dynmsg._graphs.reachability import fed_by, part_for
from dynmsg._graphs.scopes import Node, Rewiring, Scope
from dynmsg._messages.interface import skim

if TYPE_CHECKING:
    from dynmsg import tf

COLOCATION = b"loc:@"
CONSTANTS = "Const", "HostConst"
_FEW = 100  # So many changed nodes are set one by one, and more as a whole list.


def node_of(reference: str) -> str:
    """Return the node's name in `name`, `^name`, `name:1`, or a function's `name:output:1`."""
    return reference.partition(":")[0].removeprefix("^")


def is_control(reference: str) -> bool:
    return reference.startswith("^")


def data_inputs(node: tf.NodeDef) -> list[str]:
    return [reference for reference in node.input if not is_control(reference)]


def colocations(node: tf.NodeDef) -> list[str]:
    """Return the names of the nodes that must be on a node's device."""
    if "_class" not in node.attr:
        return []
    notes = node.attr["_class"].list.s
    return [note.removeprefix(COLOCATION).decode(errors="replace") for note in notes if note.startswith(COLOCATION)]


def value_of(node: tf.NodeDef | None) -> tf.TensorProto | None:
    """Return a constant's tensor."""
    if node is None or node.op not in CONSTANTS:
        return None
    value = node.attr.get("value")
    return value.tensor if value is not None and value.hasTensor() else None


class Wiring(Scope):
    """How the nodes of a scope are joined. A node's name stands for all its values: `name`, `name:1` and so on.

    Attributes:
        protos: The nodes as the engine has them, which is much quicker to go through than our messages.
    """

    def __init__(self, scope: TfScope, protos: list[Any]) -> None:
        self.protos = protos
        nodes = []
        for position, proto in enumerate(protos):
            name, inputs = proto.name, tuple(proto.input[:])  # The garbage collector soon forgets tuples of text.
            controls: tuple[str, ...] = ()
            if "^" in "".join(inputs):
                controls = tuple(reference[1:] for reference in inputs if is_control(reference))
                inputs = tuple(reference for reference in inputs if not is_control(reference))
            nodes.append(Node(position, name, proto.op, inputs, (name,), controls))
        function = scope.function
        title = f"the function {brief(scope.name, 200)}" if function is not None else ""
        results = [] if function is None else [function.ret[key] for key in sorted(function.ret)]
        super().__init__(title, scope.arguments, nodes, results)

    def source_of(self, value: str) -> str:
        return value.partition(":")[0]

    def closes_loop(self, node: Node) -> bool:
        return node.op in ("NextIteration", "RefNextIteration")


class TfScope:
    """The nodes of a graph or of a `FunctionDef`.

    Attributes:
        function: The `FunctionDef`; None for the top graph.
        name: The function's name; empty for the top graph.
        path: Where its list of nodes is in the graph.
        listed: That list. `nodes` is a copy, which is quicker to go through.
        arguments: The names of the function's inputs, in order.
        skimmed: Returns what `skim` gives for the graph.
    """

    def __init__(self, graph: tf.GraphDef, skimmed: Callable[[], Any], index: int | None = None) -> None:
        self.skimmed = skimmed
        self._index = index
        self.function: tf.FunctionDef | None = None
        self.name = ""
        self.path = "node"
        self.listed: Sequence[tf.NodeDef] = graph.node
        self.arguments: list[str] = []
        if index is not None:
            self.function = function = graph.library.function[index]
            self.name = function.signature.name
            self.path = f"library.function[{index}].node_def"
            self.listed = function.node_def
            self.arguments = [argument.name for argument in function.signature.input_arg]

    @lazy
    def nodes(self) -> list[tf.NodeDef]:
        return list(self.listed)

    @lazy
    def by_name(self) -> dict[str, tf.NodeDef]:
        return {node.name: node for node in self.nodes}

    @lazy
    def consumers(self) -> dict[str, list[tf.NodeDef]]:
        """By the name of a node or an argument, the nodes that have it among their inputs."""
        takers = self.wiring.takers.items()
        return {name: [self.nodes[node.position] for node in nodes] for name, nodes in takers}

    @lazy
    def wiring(self) -> Wiring:
        """The scope for the algorithms of `_graphs`."""
        graph = self.skimmed()[0]
        return Wiring(self, (graph.node if self._index is None else graph.library.function[self._index].node_def)[:])

    def title(self, name: str) -> str:
        """Return what to call a node in a message."""
        return f"node {brief(name, 200)}" + (f" of the function {brief(self.name, 200)}" if self.name else "")

    def fed_by(self, names: Collection[str]) -> set[str]:
        """Return some nodes and all that depend on them."""
        return fed_by(self.wiring, names)

    def needed_for(self, names: Iterable[str], cut: Container[str] = (), *, colocated: bool = False) -> set[str]:
        """Return some nodes and all that they depend on. A node in `cut` counts, but not what it depends on."""
        companions = (lambda node: colocations(self.listed[node.position])) if colocated else None
        return part_for(self.wiring, names, cut, companions).names & self.wiring.producers.keys()

    def rewired(self, rewiring: Rewiring) -> list[tuple[str, object]]:
        """Return the statements that make some changes in the `GraphDef`."""
        changed = {}
        for position, node in rewiring.nodes.items():
            old = self.listed[position]
            inputs = _references(node, old.input)
            changed[position] = old.toBuilder().setName(node.outputs[0]).setField("input", inputs).build()
        statements: list[tuple[str, object]] = []
        if rewiring.removed or len(changed) > _FEW:
            kept = (pair for pair in enumerate(self.nodes) if pair[0] not in rewiring.removed)
            statements.append((self.path, [changed.get(position, node) for position, node in kept]))
        else:
            statements += ((f"{self.path}[{position}]", node) for position, node in changed.items())
        if rewiring.results is not None and self.function is not None:
            results = dict(zip(sorted(self.function.ret), rewiring.results, strict=True))
            statements.append((f"{self.path.removesuffix('.node_def')}.ret", results))
        return statements


def _references(node: Node, old: Sequence[str]) -> list[str]:
    """Return a node's inputs as TensorFlow lists them. As far as it had as many, they keep their places."""
    values, controls = iter(node.inputs), (f"^{name}" for name in node.controls)
    in_place = [next(controls if is_control(reference) else values, None) for reference in old]
    return [reference for reference in (*in_place, *values, *controls) if reference is not None]


def scopes_of(graph: tf.GraphDef) -> list[TfScope]:
    """Return the top graph's scope, and then each function's."""
    skimmed = cache(partial(skim, graph))
    return [TfScope(graph, skimmed, index) for index in (None, *range(len(graph.library.function)))]


def functions_in(attrs: Mapping[str, tf.AttrValue]) -> Iterator[str]:
    """Yield the names of the functions that a map of attributes refers to."""
    for value in attrs.values():
        functions: Sequence[tf.NameAttrList]
        if value.hasFunc():
            functions = [value.func]
        elif value.hasList():
            functions = value.list.func
        else:
            continue
        for function in functions:
            if function.name:  # An optional function that is left out has no name.
                yield function.name
            yield from functions_in(function.attr)
