"""Finding what is wrong with how nodes are joined: names that are repeated or lead nowhere, and cycles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from dynmsg._documents.pack import Flaw
from dynmsg._errors import brief, listed
from dynmsg._graphs.reachability import positions_before
from dynmsg._graphs.scopes import Node, Scope

_Key = TypeVar("_Key", bound=Hashable)
_Around = tuple[tuple[Scope, Node], ...]  # Each scope around one, with its node that holds it.


def wiring_flaws(scope: Scope, noun: str, around: _Around = ()) -> Iterator[Flaw]:
    """Check a scope and those inside it. `noun` says what has the names: `nodes` or `values`."""
    defined = [*scope.given, *(name for node in scope.nodes for name in node.outputs if name)]
    if len(defined) > len(scope.names):
        yield from repeats(defined, scope.within(noun))
    yield from _dangling(scope, around)
    for name in scope.producers if around else ():
        if any(_is_there_before(outer, holder, name) for outer, holder in around):
            reason = f"{scope.title_of(scope.producers[name])}: a graph around it has {brief(name, 200)} already"
            yield Flaw("repeated name", reason)
    yield from _out_of_order(scope)
    for node in scope.unsettled:
        for inner in node.inner:
            yield from wiring_flaws(inner, noun, (*around, (scope, node)))


def repeats(names: Iterable[str], things: str) -> Iterator[Flaw]:
    for name, count in Counter(names).items():
        if count > 1:
            yield Flaw("repeated name", f"{count} {things} are named {brief(name, 200)}", count - 1)


def _dangling(scope: Scope, around: _Around) -> Iterator[Flaw]:
    used = {value for node in scope.unsettled for value in (*node.inputs, *node.controls)} - scope.names
    scopes = [scope, *(outer for outer, _ in around)]
    dangling = {value for value in used - scope.left_out if not any(visible.is_defined(value) for visible in scopes)}
    if dangling:
        for node in scope.unsettled:
            for value in filter(dangling.__contains__, (*node.inputs, *node.controls)):
                spelled = value if value in node.inputs else f"^{value}"
                yield Flaw("dangling input", f"{scope.title_of(node)}: its input {brief(spelled, 200)} names nothing")
    for value in scope.results:
        if not (value and scope.is_defined(value)):
            yield Flaw("dangling output", f"{scope.within(f'the output {brief(value, 200)}')} names nothing")


def _is_there_before(scope: Scope, node: Node, name: str) -> bool:
    producer = scope.producers.get(name)
    return name in scope.names and (producer is None or producer.position < node.position)


def _out_of_order(scope: Scope) -> Iterator[Flaw]:
    """Each cycle has a node that is listed before one that it needs, so a sorted graph needs no search."""
    early: dict[int, int] = {}  # By such a node's position, that of the last one that it needs.
    for node in scope.unsettled:
        latest = max(positions_before(scope, node), default=-1)
        if latest >= node.position:
            early[node.position] = latest
    if not early:
        return
    between = [node for node in scope.nodes[min(early) : max(early.values()) + 1] if not scope.closes_loop(node)]
    cycles = cycles_in({node.position: positions_before(scope, node) for node in between})
    for cycle in cycles:
        names = listed([brief(scope.nodes[position].name, 200) for position in sorted(cycle)])
        yield Flaw("cycle", f"{scope.within('there is a cycle')}, through {names}")
    if scope.must_be_in_order and not cycles:
        node, later = scope.nodes[min(early)], scope.nodes[early[min(early)]]
        reason = f"{scope.title_of(node)} is listed before {brief(later.name, 200)}, whose value it takes"
        yield Flaw("nodes out of order", reason, is_minor=not scope.title)  # Runtimes sort only the top graph.


def cycles_in(edges: Mapping[_Key, Sequence[_Key]]) -> list[list[_Key]]:
    """Return each group of keys that all lead to each other. An edge to something that is no key is passed over.

    This is Tarjan's search for strongly connected components, with a stack of its own, since graphs can be deep.
    """
    numbers: dict[_Key, int] = {}  # In the order of the first visits.
    lowest: dict[_Key, int] = {}  # Of those that are not in a group yet: the lowest number that each leads to.
    waiting: list[_Key] = []
    cycles = []
    for root in edges:
        path = [] if root in numbers else [(root, iter(edges[root]))]
        while path:
            key, remaining = path[-1]
            if key not in numbers:
                numbers[key] = lowest[key] = len(numbers)
                waiting.append(key)
            for other in remaining:
                if other in edges and other not in numbers:
                    path.append((other, iter(edges[other])))
                    break
                lowest[key] = min(lowest[key], lowest.get(other, lowest[key]))
            else:
                path.pop()
                if lowest[key] < numbers[key]:
                    caller = path[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[key])
                    continue
                group = []
                while key in lowest:
                    group.append(waiting.pop())
                    del lowest[group[-1]]
                if len(group) > 1 or key in edges[key]:
                    cycles.append(group)
    return cycles
