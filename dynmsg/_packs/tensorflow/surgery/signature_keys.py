"""Renaming an input or an output of a signature, for both of TensorFlow's loaders.

Serving and TensorFlow 1 look a key up in `signature_def`. `tf.saved_model.load` matches the keys, in their sorted
order, with the arguments or the results of a function. So where a new key sorts elsewhere, those move too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from keyword import iskeyword
from typing import TYPE_CHECKING, Any, TypeVar

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, EditError, NotFoundError, brief, listed, nearest
from dynmsg._graphs import rewiring
from dynmsg._graphs.recipes import recipe
from dynmsg._graphs.scopes import no_rewirings
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import data_inputs, is_control, node_of
from dynmsg._packs.tensorflow.graphs.signature_defs import RESERVED, SignatureFunction, signature_functions
from dynmsg._packs.tensorflow.surgery.op_kinds import CALLS
from dynmsg._paths.recipes import quiet_edit, quiet_select

if TYPE_CHECKING:
    from dynmsg import tf

_T = TypeVar("_T")
_Statement = tuple[str, object]


@recipe
def rename_input(model: Message, old: str, new: str, *, signature: str | None = None) -> Message:
    """Return a `MetaGraphDef` or `SavedModel` in which an input has another key, in each signature that has it.

    Args:
        signature: The key of the one signature to change.

    Raises:
        NotFoundError: No signature has the input `old`.
        ArgumentValueError: `new` is taken, or in TensorFlow 2 cannot be the name of a Python argument.
    """
    return _renamed(model, "input", old, new, signature)


@recipe
def rename_output(model: Message, old: str, new: str, *, signature: str | None = None) -> Message:
    """Do as `rename_input` does for an output, whose key may be any text."""
    return _renamed(model, "output", old, new, signature)


def _renamed(model: Message, side: str, old: str, new: str, only: str | None) -> Message:
    old, new = string_check("old")(old), string_check("new")(new)
    if not new:
        raise ArgumentValueError(f"the key of an {side} cannot be empty")
    found = meta_graphs(model)
    signatures = [pair for graph in found for pair in graph.signature_def.items() if pair[0] not in RESERVED]
    if only is not None:
        keys = sorted({key for key, _ in signatures})
        if string_check("signature")(only) not in keys:
            reason = f"there is no signature {brief(only, 200)}: there are {listed(keys) or 'none'}"
            raise NotFoundError(reason, suggestion=nearest(only, keys))
        signatures = [pair for pair in signatures if pair[0] == only]
    known = sorted({name for _, signature in signatures for name in getattr(signature, f"{side}s")})
    if old not in known:
        reason = f"no signature has the {side} {brief(old, 200)}: there are {listed(known) or 'none'}"
        raise NotFoundError(reason, suggestion=nearest(old, known))
    chosen = {key for key, _ in signatures}
    return with_meta_graphs(model, [_in_meta_graph(graph, side, old, new, chosen) for graph in found])


def _in_meta_graph(meta_graph: tf.MetaGraphDef, side: str, old: str, new: str, chosen: set[str]) -> tf.MetaGraphDef:
    functions = signature_functions(meta_graph)
    keys = [key for key, own in meta_graph.signature_def.items() if key in chosen and old in getattr(own, f"{side}s")]
    for key in keys:
        if new in getattr(meta_graph.signature_def[key], f"{side}s"):
            raise ArgumentValueError(f"the signature {brief(key, 200)} has an {side} {brief(new, 200)} already")
        statement = f"signature_def[$key].{side}s", _rekeying(old, new)
        meta_graph = quiet_edit(meta_graph, statement, variables={"key": key})
    changing = {functions[key].bare.concrete_function_name: functions[key] for key in keys if key in functions}
    for key, function in functions.items():
        if key not in keys and function.bare.concrete_function_name in changing:
            raise ArgumentValueError(f"the signature {brief(key, 200)} shares its function, and must change too")
    for function in changing.values():
        meta_graph = _in_function(meta_graph, function, side, old, new)
    return meta_graph


def _rekeying(old: str, new: str) -> Callable[[Mapping[str, object]], dict[str, object]]:
    return lambda entries: {new if key == old else key: value for key, value in entries.items()}


def _in_function(
    meta_graph: tf.MetaGraphDef, function: SignatureFunction, side: str, old: str, new: str
) -> tf.MetaGraphDef:
    name = function.bare.concrete_function_name
    keys = function.keys_of(side)
    if keys is None or old not in keys or new in keys:
        raise EditError(f"the function {brief(name, 200)} has other {side}s than its signature, so they cannot follow")
    if side == "input" and not (new.isascii() and new.isidentifier() and not iskeyword(new) and new != "self"):
        raise ArgumentValueError(f"{brief(new, 200)} cannot be the name of a Python argument, as TensorFlow 2 needs it")
    concrete = "object_graph_def.concrete_functions[$function]"
    structure = (
        function.concrete.canonicalized_input_signature if side == "input" else function.concrete.output_signature
    )
    by_key = quiet_select(structure, "tuple_value.values[1].dict_value" if side == "input" else "dict_value")
    is_by_key = bool(by_key) and old in by_key[0].value.fields
    renamed = [new if key == old else key for key in keys]
    # For each new position, the old one.
    order = sorted(range(len(keys)), key=renamed.__getitem__) if is_by_key else list(range(len(keys)))
    statements: list[_Statement] = []
    if side == "input":
        inputs, bare = f"{concrete}.canonicalized_input_signature", "object_graph_def.nodes[*].bare_concrete_function"
        bare += "[concrete_function_name == $function]"
        statements += [
            (f"{inputs}.tuple_value.values[1:2].dict_value[fields].fields", _rekeying(old, new)),
            (f"{inputs}..tensor_spec_value[name == $old].name", new),
            (f"{bare}.argument_keywords", _in_order(order)(renamed)),
            (f"{bare}.function_spec.fullargspec..dict_value[fields].fields", _rekeying(old, new)),
            (f"{bare}.function_spec.fullargspec..string_value[@ == $old]", new),
            (
                f'{bare}.function_spec.fullargspec..values[key == "kwonlyargs"].value.list_value[values].values',
                _sorted_names,
            ),
            (f"{bare}.function_spec.input_signature..tensor_spec_value[name == $old].name", new),
        ]
    else:
        statements += [
            (f"{concrete}.output_signature.dict_value.fields", _rekeying(old, new)),
            (f"{concrete}.output_signature.dict_value.fields[$new].tensor_spec_value[name == $old].name", new),
        ]
    if order != sorted(order):
        if not all(value.hasTensorSpecValue() for value in by_key[0].value.fields.values()):
            reason = (
                f"{brief(new, 200)} sorts elsewhere than {brief(old, 200)}, and sparse or ragged {side}s cannot move"
            )
            raise ArgumentValueError(f"{reason}: choose a key that keeps its place among {listed(keys)}")
        move = _moving_arguments if side == "input" else _moving_results
        statements += move(Graph(meta_graph), name, order)
    return quiet_edit(meta_graph, *statements, variables={"function": name, "old": old, "new": new})


def _sorted_names(values: Sequence[tf.StructuredValue]) -> list[tf.StructuredValue]:
    return sorted(values, key=lambda value: value.string_value)


def _in_order(order: list[int]) -> Callable[[Sequence[_T]], list[_T]]:
    """Return the function that rearranges the start of a list. One that is too short to have it all stays."""

    def rearranged(values: Sequence[_T]) -> list[_T]:
        return (
            [*(values[index] for index in order), *values[len(order) :]] if len(values) >= len(order) else list(values)
        )

    return rearranged


def _callers(graph: Graph, function: str) -> Iterator[tuple[str, tf.NodeDef]]:
    """Yield each node that calls a signature's function, after its path. TensorFlow writes one, in the top graph."""
    for scope in graph.scopes:
        for position, node in enumerate(scope.nodes):
            if function in graph.called_by(node):
                if scope is not graph.top or node.op not in CALLS:
                    raise EditError(f"{scope.title(node.name)} uses the signature's function too, and cannot follow")
                yield f"graph_def.node[{position}]", node


def _path_of(graph: Graph, function: str) -> str:
    if function not in graph.functions:
        raise EditError(f"the signature's function {brief(function, 200)} is not in the library")
    return f"graph_def.{graph.functions[function].path.removesuffix('.node_def')}"


def _moving_arguments(graph: Graph, function: str, order: list[int]) -> Iterator[_Statement]:
    """The keys' arguments come first. After them come the function's variables, which stay."""
    path, rearranged = _path_of(graph, function), _in_order(order)
    positions = {old: new for new, old in enumerate(order)}

    def renumbered(entries: Mapping[int, Any]) -> dict[int, Any]:
        return {positions.get(index, index): value for index, value in entries.items()}

    yield f"{path}.signature.input_arg", rearranged
    yield f"{path}[arg_attr].arg_attr", renumbered
    yield f'{path}.attr[@key == "_input_shapes"].list.shape', rearranged
    for caller, node in _callers(graph, function):
        yield f"{caller}.input", [*rearranged(data_inputs(node)), *filter(is_control, node.input)]
        yield f'{caller}.attr["Tin"].list.type', rearranged


def _moving_results(graph: Graph, function: str, order: list[int]) -> Iterator[_Statement]:
    rearranged = _in_order(order)
    callers = dict(_callers(graph, function))
    names = {node.name for node in callers.values()}

    def follow(reference: str) -> str:
        name = node_of(reference)
        port = graph.port_of(graph.top.by_name[name], reference) if name in names else None
        return f"{name}:{order.index(port)}" if port in order and port is not None else reference

    rewirings = no_rewirings()
    rewiring.redirect(rewirings, graph.top.wiring, names, follow)
    for position, node in rewirings[graph.top.wiring].nodes.items():  # A control input has no port.
        rewirings[graph.top.wiring].nodes[position] = node._replace(controls=list(map(node_of, node.controls)))
    yield from ((f"graph_def.{path}", value) for path, value in graph.top.rewired(rewirings[graph.top.wiring]))
    yield '..(tensorflow.TensorInfo)[name != ""].name', follow
    yield f"{_path_of(graph, function)}.signature.output_arg", rearranged
    for caller in callers:
        yield f'{caller}.attr["Tout"].list.type', rearranged
        yield f'{caller}.attr[@key == "_output_shapes"].list.shape', rearranged
