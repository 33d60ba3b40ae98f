"""A graph as a web of nodes. A *scope* is the top graph or one function's body: the nodes that can name each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dynmsg._errors import brief
from dynmsg._first_use import lazy

if TYPE_CHECKING:
    from dynmsg import tf

COLOCATION = b"loc:@"
CONSTANTS = "Const", "HostConst"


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


class Scope:
    """The nodes of a graph or of a `FunctionDef`.

    Attributes:
        function: The `FunctionDef`; None for the top graph.
        name: The function's name; empty for the top graph.
        path: Where its list of nodes is in the graph.
        listed: That list. `nodes` is a copy, which is quicker to go through.
        arguments: The names of the function's inputs, in order.
    """

    def __init__(self, graph: tf.GraphDef, index: int | None = None) -> None:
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
        found = defaultdict(list)
        for node in self.nodes:
            for name in dict.fromkeys(map(node_of, node.input)):
                found[name].append(node)
        return dict(found)

    def title(self, name: str) -> str:
        """Return what to call a node in a message."""
        return f"node {brief(name, 200)}" + (f" of the function {brief(self.name, 200)}" if self.name else "")

    def fed_by(self, names: Collection[str]) -> set[str]:
        """Return some nodes and all that depend on them."""
        found, pending = set(names), list(names)
        while pending:
            fresh = {node.name for node in self.consumers.get(pending.pop(), ())} - found
            found |= fresh
            pending += fresh
        return found

    def needed_for(self, names: Iterable[str], cut: Container[str] = (), *, colocated: bool = False) -> set[str]:
        """Return some nodes and all that they depend on. A node in `cut` counts, but not what it depends on."""
        needed: set[str] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in needed and (node := self.by_name.get(name)) is not None:
                needed.add(name)
                if name not in cut:
                    pending += (*map(node_of, node.input), *(colocations(node) if colocated else ()))
        return needed


def scopes_of(graph: tf.GraphDef) -> list[Scope]:
    """Return the top graph's scope, and then each function's."""
    return [Scope(graph), *(Scope(graph, index) for index in range(len(graph.library.function)))]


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
