"""A graph as a web of nodes. A *scope* is the top graph or one function's body: the nodes that can name each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from dynmsg._errors import brief
from dynmsg._first_use import lazy
from dynmsg._packs.tensorflow.arguments import TfMessage

COLOCATION = b"loc:@"
CONSTANTS = "Const", "HostConst"


def node_of(reference: str) -> str:
    """Return the node's name in `name`, `^name`, `name:1`, or a function's `name:output:1`."""
    return reference.partition(":")[0].removeprefix("^")


def is_control(reference: str) -> bool:
    return reference.startswith("^")


def data_inputs(node: TfMessage) -> list[str]:
    return [each for each in node.input if not is_control(each)]


def colocations(node: TfMessage) -> list[str]:
    """Return the names of the nodes that must be on a node's device."""
    locations = node.attr["_class"].list.s if "_class" in node.attr else ()
    return [each[len(COLOCATION) :].decode(errors="replace") for each in locations if each.startswith(COLOCATION)]


def value_of(node: TfMessage | None) -> TfMessage | None:
    """Return a constant's tensor."""
    value = node.attr.get("value") if node is not None and node.op in CONSTANTS else None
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

    def __init__(self, graph: TfMessage, index: int | None = None) -> None:
        function = None if index is None else graph.library.function[index]
        self.function: TfMessage = function
        self.name: str = "" if function is None else function.signature.name
        self.path = "node" if function is None else f"library.function[{index}].node_def"
        self.listed: Sequence[TfMessage] = graph.node if function is None else function.node_def
        self.arguments: list[str] = [] if function is None else [each.name for each in function.signature.input_arg]

    @lazy
    def nodes(self) -> list[TfMessage]:
        return list(self.listed)

    @lazy
    def by_name(self) -> dict[str, TfMessage]:
        return {node.name: node for node in self.nodes}

    @lazy
    def consumers(self) -> dict[str, list[TfMessage]]:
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


def scopes_of(graph: TfMessage) -> list[Scope]:
    """Return the top graph's scope, and then each function's."""
    return [Scope(graph), *(Scope(graph, index) for index in range(len(graph.library.function)))]


def functions_in(attrs: TfMessage) -> Iterator[str]:
    """Yield the names of the functions that a map of attributes refers to."""
    for value in attrs.values():
        for function in [value.func] if value.hasFunc() else value.list.func if value.hasList() else ():
            if function.name:  # An optional function that is left out has no name.
                yield function.name
            yield from functions_in(function.attr)
