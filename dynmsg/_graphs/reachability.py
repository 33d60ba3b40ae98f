"""What a value needs, what depends on one, and which functions that leads to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from dynmsg._graphs.scopes import Node, Scope

_Key = TypeVar("_Key", bound=Hashable)


class Needed(NamedTuple):
    """What some values need of a scope.

    Attributes:
        names: All that they use, also those that are given, cut or captured.
        nodes: The nodes that must run, in the scope's order.
        inner: For each scope inside those nodes, at every depth, what its results need of it.
    """

    names: set[str]
    nodes: list[Node]
    inner: dict[Scope, Needed]


def part_for(
    scope: Scope,
    wanted: Iterable[str],
    cut: Container[str] = (),
    companions: Callable[[Node], Iterable[str]] | None = None,
) -> Needed:
    """Return what some names need. One in `cut` counts, but not its node. A node also needs its `companions`."""
    names: set[str] = set()
    positions: set[int] = set()
    inner: dict[Scope, Needed] = {}
    pending = list(wanted)
    while pending:
        name = pending.pop()
        names.add(name)
        node = scope.producers.get(name)
        if node is None or name in cut or node.position in positions:
            continue
        positions.add(node.position)
        pending += [scope.source_of(value) for value in node.inputs if value]
        pending += node.controls
        if companions:
            pending += companions(node)
        for body in node.inner:
            part = inner[body] = part_for(body, map(body.source_of, body.results))
            inner.update(part.inner)
            pending += part.names - body.names
    return Needed(names, [scope.nodes[position] for position in sorted(positions)], inner)


def fed_by(scope: Scope, names: Iterable[str]) -> set[str]:
    """Return some names and all that depend on them."""
    found = set(names)
    pending = list(found)
    while pending:
        fresh = {name for node in scope.takers.get(pending.pop(), ()) for name in node.outputs if name} - found
        found |= fresh
        pending += fresh
    return found


def in_running_order(scope: Scope) -> list[Node]:
    """Return the nodes so that each comes after those that it needs. Raises `graphlib.CycleError`."""
    before = {node.position: positions_before(scope, node) for node in scope.nodes}
    if all(earlier < position for position, needed in before.items() for earlier in needed):
        return list(scope.nodes)
    return [scope.nodes[position] for position in TopologicalSorter(before).static_order()]


def positions_before(scope: Scope, node: Node) -> list[int]:
    """Return the positions of the nodes that must have run before a node."""
    producers = scope.producers
    return [producers[name].position for name in scope.needs(node) if name in producers]


def reached(first: Iterable[_Key], callees: Callable[[_Key], Sequence[_Key]]) -> Iterator[_Key]:
    """Yield some functions and all that they call, each once, in the order in which they are met."""
    seen: set[_Key] = set()
    pending = list(first)[::-1]
    while pending:
        if (function := pending.pop()) not in seen:
            seen.add(function)
            yield function
            pending += reversed(callees(function))


def op_counts(top: _Key, ops: Mapping[_Key, Iterable[str]], calls: Mapping[_Key, Sequence[_Key]]) -> dict[str, int]:
    """Count the ops of a graph, with a function's for each call of it. The commonest come first.

    Args:
        ops, calls: For the graph and each function, its own ops, and the function of each call in it.
    """
    try:
        order = list(TopologicalSorter(calls).static_order())
    except CycleError:  # A function that calls itself is then counted as far as it is known.
        order = list(ops)[::-1]
    counts: dict[_Key, Counter[str]] = {}
    for key in order:
        own = Counter(ops[key])
        for callee in calls[key]:
            own.update(counts.get(callee, ()))
        counts[key] = own
    return dict(sorted(counts[top].items(), key=lambda pair: (-pair[1], pair[0])))
