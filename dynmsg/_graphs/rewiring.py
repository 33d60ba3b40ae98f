"""Changing which values nodes take and give: renaming one, and removing nodes so that their neighbours meet."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from dynmsg._errors import EditError, brief
from dynmsg._graphs.scopes import Node, Rewirings, Scope


def rename(rewirings: Rewirings, scope: Scope, names: Mapping[str, str]) -> None:
    """Give some names of a scope new ones, where they are defined and wherever they are used.

    A name that is given and comes from no node is the framework's to change.
    """
    rewiring = rewirings[scope]
    for node in scope.nodes:
        node = rewiring.latest(node)
        if not names.keys().isdisjoint(node.outputs):
            rewiring.nodes[node.position] = node._replace(outputs=[names.get(name, name) for name in node.outputs])

    def follow(value: str) -> str:
        name = scope.source_of(value)
        return names[name] + value[len(name) :] if name in names else value

    redirect(rewirings, scope, names, follow)


def redirect(rewirings: Rewirings, scope: Scope, names: Container[str], follow: Callable[[str], str]) -> None:
    """Put `follow(value)` wherever a value of one of these names is used, also in the scopes inside."""

    def followed(value: str) -> str:
        return follow(value) if scope.source_of(value) in names else value

    rewiring = rewirings[scope]
    for node in scope.nodes:
        if node.position in rewiring.removed:
            continue
        node = rewiring.latest(node)
        inputs, controls = list(map(followed, node.inputs)), list(map(followed, node.controls))
        if inputs != list(node.inputs) or controls != list(node.controls):
            rewiring.nodes[node.position] = node._replace(inputs=inputs, controls=controls)
        for inner in node.inner:
            redirect(rewirings, inner, _outer_names(rewirings, inner, names), _checking(inner, follow))
    results = list(scope.results) if rewiring.results is None else rewiring.results
    if (new := list(map(followed, results))) != results:
        rewiring.results = new


def _outer_names(rewirings: Rewirings, inner: Scope, names: Container[str]) -> set[str]:
    """Return those of some names that an inner scope takes from outside, by now. Its own hide their namesakes."""
    changed = (node for scope in inner.walk() for node in rewirings[scope].nodes.values())
    used = inner.captured.union(*(map(inner.source_of, node.inputs) for node in changed))
    return {name for name in used - inner.names if name in names}


def _checking(inner: Scope, follow: Callable[[str], str]) -> Callable[[str], str]:
    def checked(value: str) -> str:
        new = follow(value)
        if inner.source_of(new) in inner.names:
            reason = f"it would have to take the outer {brief(new, 200)}, but has a value of that name itself"
            raise EditError(f"cannot change {inner.title}: {reason}; rename one of the two first")
        return new

    return checked


class StandIn(NamedTuple):
    """What takes the place of a removed node: values that stay, and the controls that its takers inherit.

    The first value stands for the node's own. A node that only had to run after it now runs after all of them.
    """

    values: list[str]
    controls: list[str]


def cannot_bypass(scope: Scope, node: Node, reason: str) -> EditError:
    return EditError(f"cannot bypass {scope.title_of(node)}: {reason}")


def stand_ins(scope: Scope, chosen: Mapping[str, Node]) -> dict[str, StandIn]:
    """Work out what takes the place of some nodes, which may feed each other.

    Args:
        chosen: By the name that it defines, each node, with only the inputs that are to stand for it.
    """
    before = {name: chosen.keys() & scope.needs(node) for name, node in chosen.items()}
    found: dict[str, StandIn] = {}
    try:
        for name in TopologicalSorter(before).static_order():
            found[name] = _joined(scope, chosen[name], found)
    except CycleError as error:
        raise cannot_bypass(scope, chosen[error.args[1][0]], "it lies on a cycle") from None
    return found


def _joined(scope: Scope, node: Node, found: Mapping[str, StandIn]) -> StandIn:
    """Return a node's inputs and controls, with stand-ins in the place of the removed ones."""
    values: list[str] = []
    controls: list[str] = []
    for value in node.inputs:
        stand_in = found.get(scope.source_of(value), StandIn([value], []))
        values += stand_in.values[:1]
        controls += stand_in.controls
    for name in node.controls:
        stand_in = found.get(name, StandIn([], [name]))
        controls += (*stand_in.controls, *map(scope.source_of, stand_in.values))
    return StandIn(values, list(dict.fromkeys(controls)))


def bypass(rewirings: Rewirings, scope: Scope, found: Mapping[str, StandIn]) -> None:
    """Remove the nodes that have stand-ins, and give those to their takers and to the scope's results."""
    rewiring = rewirings[scope]
    rewiring.removed |= {scope.producers[name].position for name in found}
    for node in scope.nodes:
        node = rewiring.latest(node)
        if node.position not in rewiring.removed and not found.keys().isdisjoint(scope.needs(node._replace(inner=()))):
            values, controls = _joined(scope, node, found)
            rewiring.nodes[node.position] = node._replace(inputs=values, controls=controls)
    redirect(rewirings, scope, found, lambda value: found[scope.source_of(value)].values[0])
