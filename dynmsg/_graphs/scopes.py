"""A graph as nodes and the values between them. A *scope* has the nodes that can name each other's values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dynmsg._errors import brief
from dynmsg._first_use import lazy


class Node(NamedTuple):
    """One operation.

    Attributes:
        position: Its index in its scope's list.
        name: What messages call it.
        inputs: The values that it takes.
        outputs: The names that it defines. In ONNX each is one value, and in TensorFlow its own name stands for all.
        controls: The names whose nodes must run before it, though it takes no value from them.
        inner: The scopes inside it, such as a loop's body. They may use the values around them.
    """

    position: int
    name: str
    op: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    controls: Sequence[str] = ()
    inner: Sequence[Scope] = ()


class Scope:
    """A top graph, a function's body, or a graph inside a node. A framework's subclass overrides what differs.

    Attributes:
        title: What messages call it, such as `the function 'f'`. Empty for a top graph.
        given: The names that it defines without a node: its inputs and weights.
        results: The values that it gives back.
        must_be_in_order: Whether the format wants each node listed after those whose values it takes.
        left_out: What a node may have in the place of an input that it does not need.
    """

    must_be_in_order = False
    left_out: frozenset[str] = frozenset()

    def __init__(self, title: str, given: Sequence[str], nodes: Sequence[Node], results: Sequence[str]) -> None:
        self.title = title
        self.given = given
        self.nodes = nodes
        self.results = results

    def source_of(self, value: str) -> str:
        """Return the name that defines a value: one of `given`, or of a node's `outputs`. The value starts with it."""
        return value

    def is_defined(self, value: str) -> bool:
        return self.source_of(value) in self.names

    def closes_loop(self, node: Node) -> bool:
        """Say whether a node hands a value back to the start of a loop, so that a cycle through it is sound."""
        return False

    @lazy
    def producers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs if name}

    @lazy
    def names(self) -> set[str]:
        """All that it defines."""
        return {*self.given, *self.producers}

    @lazy
    def unsettled(self) -> list[Node]:
        """The nodes that take anything but the plain names of what comes before them. Checks can pass over the rest."""
        earlier = set(self.given)
        earlier.difference_update(self.producers)
        found = []
        for node in self.nodes:
            if node.controls or node.inner or not earlier.issuperset(node.inputs):
                found.append(node)
            earlier.update(node.outputs)
        return found

    @lazy
    def captured(self) -> set[str]:
        """The names that it uses, also in the scopes inside it, and that only a scope around it can define."""
        return {name for node in self.nodes for name in self.needs(node)} - self.names

    @lazy
    def takers(self) -> dict[str, list[Node]]:
        """By name, the nodes that need it."""
        found = defaultdict(list)
        for node in self.nodes:
            for name in dict.fromkeys(self.needs(node)):
                found[name].append(node)
        return dict(found)

    def needs(self, node: Node) -> list[str]:
        """Return the names that must be there before a node can run."""
        names = [self.source_of(value) for value in node.inputs if value]
        names += node.controls
        for scope in node.inner:
            names += sorted(scope.captured, key=str)
        return names

    def walk(self) -> Iterator[Scope]:
        """Yield this scope, and then those inside it at every depth."""
        yield self
        for node in self.nodes:
            for scope in node.inner:
                yield from scope.walk()

    def within(self, words: str) -> str:
        """Add to the name of something which scope it is in."""
        return f"{words} of {self.title}" if self.title else words

    def title_of(self, node: Node) -> str:
        return self.within(f"node {brief(node.name, 200)}")


class Rewiring:
    """The changes to one scope.

    Attributes:
        nodes: By position, the nodes with other inputs, outputs or controls.
        removed: The positions of the nodes that go.
        results: The scope's results, if they change.
    """

    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}
        self.removed: set[int] = set()
        self.results: list[str] | None = None

    def latest(self, node: Node) -> Node:
        return self.nodes.get(node.position, node)


Rewirings = defaultdict[Scope, Rewiring]


def no_rewirings() -> Rewirings:
    return defaultdict(Rewiring)
