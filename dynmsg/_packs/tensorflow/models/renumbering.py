"""Taking away what differs between two exports of one model, and does not change what it computes.

TensorFlow numbers functions and nodes in the order in which a process happens to make them. So the new model
is given the old one's names, wherever they differ only in numbers. Any such one-to-one renaming keeps its
meaning: a poor pairing can only report too many differences, and never too few.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from dynmsg._packs.tensorflow.graphs.node_names import REFERENCES
from dynmsg._packs.tensorflow.graphs.op_registry import Graph, defaults_of, without_defaults
from dynmsg._packs.tensorflow.graphs.savers import object_graph_constants
from dynmsg._packs.tensorflow.graphs.scopes import COLOCATION, colocations, data_inputs, is_control, node_of
from dynmsg._packs.tensorflow.models.object_ids import object_paths
from dynmsg._paths.recipes import quiet_edit

if TYPE_CHECKING:
    from dynmsg import tf

Names = Mapping[str, str]

_NUMBER = re.compile(r"[_-]?[0-9]+")
_NOTES = '..attr[@key in ["_user_specified_name", "_gradient_op_type", "debug_name"]].s'
_FUNCTION_NOTES = '..attr[@key in ["forward_function_name", "backward_function_name"]].s'
_FUNCTION_NAMES = (
    "..(tensorflow.NameAttrList).name",
    "graph_def.library.gradient[*].function_name",
    "graph_def.library.gradient[*].gradient_func",
    "graph_def.library.registered_gradients[*].gradient_func",
    "graph_def.library.function[*].signature.name",
    "object_graph_def.nodes[*].function.concrete_functions[*]",
    "object_graph_def.nodes[*].bare_concrete_function.concrete_function_name",
    "object_graph_def.nodes[*].captured_tensor.concrete_function",
    "..(tensorflow.NodeDef).op",
)


def stem_of(name: str) -> str:
    return _NUMBER.sub("", name)


def _without_suffixes(name: str) -> str:
    return re.sub(r"_[0-9]+\b", "", name)


def paired(olds: Iterable[str], news: Iterable[str], *, is_order_telling: bool = False) -> dict[str, str]:
    """Return an old name for each new one that needs it. Names that differ only in numbers pair up in their order.

    If both sides have the same such names they stay, unless `is_order_telling`.
    """
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, given in enumerate((olds, news)):
        for name in dict.fromkeys(given):
            groups[stem_of(name)][side].append(name)
    names: dict[str, str] = {}
    for old, new in groups.values():
        if len(old) == len(new) and (is_order_telling or set(old) != set(new)):
            names.update(zip(new, old, strict=True))
        elif len(old) != len(new):  # Those that both sides have stay, and the others pair up as far as they go.
            both = set(old) & set(new)
            only_new = [name for name in new if name not in both]
            only_old = [name for name in old if name not in both]
            names.update(zip(only_new, only_old, strict=False))
    return {new: old for new, old in names.items() if new != old}


def plain_form(meta_graph: tf.MetaGraphDef) -> tf.MetaGraphDef:
    """Return a meta graph without debugging notes, defaults, and the numbers in names that are only labels."""
    graph = Graph(meta_graph)
    ops = {node.op for scope in graph.scopes for node in scope.nodes}
    defaults = {op: defaults_of(graph.definition(op)) for op in ops}
    copies = {node.name for node in object_graph_constants(graph)}
    resources: dict[bytes, bytes] = {}

    def plain_node(node: tf.NodeDef) -> tf.NodeDef:
        builder = without_defaults(node, defaults[node.op]).clearExperimentalDebugInfo()
        inputs = [name.removesuffix(":0") if name.count(":") == 1 else name for name in node.input]
        return builder.setField("input", inputs).build()

    def without_numbers(text: bytes) -> bytes:
        return stem_of(text.decode(errors="replace")).encode()

    plain = quiet_edit(
        meta_graph,
        "del graph_def.debug_info",
        ("..(tensorflow.NodeDef)", plain_node),
        (_NOTES, without_numbers),
        ("graph_def.library.registered_gradients[*].registered_op_type", stem_of),
        ('..attr["value"].tensor.string_val[@ =~ "^_temp_[0-9a-f]{32}/part$"]', b"_temp/part"),  # An old saver's.
    )
    if not meta_graph.hasObjectGraphDef():
        return plain
    return quiet_edit(
        plain,
        (
            "graph_def.node[*]",
            lambda node: node.toBuilder().removeAttr("value").build() if node.name in copies else node,
        ),
        # TensorFlow 2 finds a resource through its object, so all that its name tells is which handles share it.
        ('..attr["shared_name"].s', lambda name: resources.setdefault(name, b"%d" % len(resources))),
        ("object_graph_def..(tensorflow.SavedVariable).name", _without_suffixes),
        ("object_graph_def..(tensorflow.TensorSpecProto).name", _without_suffixes),
    )


def in_terms_of(old: tf.MetaGraphDef, new: tf.MetaGraphDef) -> tuple[tf.MetaGraphDef, dict[str, str]]:
    """Return the new meta graph with the old one's names, and which of the signatures' inputs that has renamed."""
    keys: dict[str, str] = {}
    if old.hasObjectGraphDef() and new.hasObjectGraphDef():  # Otherwise, callers use the names of the top graph.
        names = paired((node.name for node in old.graph_def.node), (node.name for node in new.graph_def.node))
        follow = partial(_followed, names)
        references = ((f'{path}[@ != ""]', follow) for path in REFERENCES["MetaGraphDef"])
        if names:
            new = quiet_edit(new, ("graph_def.node[*]", partial(_renamed_node, names)), *references)
        for key in old.signature_def.keys() & new.signature_def.keys():
            keys |= paired(old.signature_def[key].inputs, new.signature_def[key].inputs)
        if keys:
            new = _with_keys(new, keys)
    new = _with_functions(new, paired(_functions_in_order(old), _functions_in_order(new), is_order_telling=True))
    theirs = {function.signature.name: function for function in old.graph_def.library.function}

    def like_theirs(function: tf.FunctionDef) -> tf.FunctionDef:
        return _like(theirs.get(function.signature.name), function)

    return quiet_edit(new, ("graph_def.library.function[*]", like_theirs)), keys


def with_sorted_controls(node: tf.NodeDef) -> tf.NodeDef:
    controls = sorted(filter(is_control, node.input))
    if len(controls) < 2:
        return node
    return node.toBuilder().setField("input", [*data_inputs(node), *controls]).build()


def _followed(names: Names, reference: str) -> str:
    name = node_of(reference)
    return reference.replace(name, names[name], 1) if name in names else reference


def _renamed_node(names: Names, node: tf.NodeDef) -> tf.NodeDef:
    builder = node.toBuilder().setName(names.get(node.name, node.name))
    if located := colocations(node):
        builder.putAttr("_class", {"list": {"s": [COLOCATION + names.get(name, name).encode() for name in located]}})
    return builder.setField("input", [_followed(names, name) for name in node.input]).build()


def _rekeyed(names: Names, entries: Mapping[str, object]) -> dict[str, object]:
    return {names.get(key, key): value for key, value in entries.items()}


def _with_keys(meta_graph: tf.MetaGraphDef, keys: Names) -> tf.MetaGraphDef:
    return quiet_edit(
        meta_graph,
        ("signature_def[*].inputs", partial(_rekeyed, keys)),
        ("object_graph_def..canonicalized_input_signature..dict_value.fields", partial(_rekeyed, keys)),
        ("object_graph_def..argument_keywords[*]", lambda key: keys.get(key, key)),
        ('object_graph_def..fullargspec..string_value[@ != ""]', lambda key: keys.get(key, key)),
    )


def _functions_in_order(meta_graph: tf.MetaGraphDef) -> list[str]:
    """List the functions as they are reached from the top graph and from the objects, and then the others."""
    graph = Graph(meta_graph)
    objects = meta_graph.object_graph_def.nodes
    of_objects = (
        name
        for saved in map(objects.__getitem__, object_paths(meta_graph))
        for name in (*saved.function.concrete_functions, saved.bare_concrete_function.concrete_function_name)
    )
    others = sorted(graph.functions, key=lambda name: (len(name), name))
    nodes = sorted(graph.top.nodes, key=lambda node: node.name)
    return [scope.name for scope in graph.reached_from(nodes, [*of_objects, *others])]


def _with_functions(meta_graph: tf.MetaGraphDef, names: Names) -> tf.MetaGraphDef:
    def in_bytes(name: bytes) -> bytes:
        text = name.decode(errors="replace")
        return names.get(text, text).encode()

    if not names:
        return meta_graph
    return quiet_edit(
        meta_graph,
        *((path, lambda name: names.get(name, name)) for path in _FUNCTION_NAMES),
        (_FUNCTION_NOTES, in_bytes),
        ("object_graph_def[concrete_functions].concrete_functions", partial(_rekeyed, names)),
    )


def _like(old: tf.FunctionDef | None, new: tf.FunctionDef) -> tf.FunctionDef:
    """Return a function with the names of another's arguments, nodes and results."""
    if old is None:
        return new
    names = paired(_names_in(old), _names_in(new))
    results = paired(_results_of(old), _results_of(new))
    if not (names or results):
        return new
    return quiet_edit(
        new,
        ("node_def[*]", partial(_renamed_node, names)),
        *((path, partial(_followed, names)) for path in ("signature.input_arg[*].name", "signature.control_output[*]")),
        *((path, partial(_followed, names)) for path in ("ret[*]", "control_ret[*]")),
        ("control_ret", partial(_rekeyed, names)),
        ("signature.output_arg[*].name", partial(_followed, results)),
        ("ret", partial(_rekeyed, results)),
    )


def _names_in(function: tf.FunctionDef) -> Sequence[str]:
    return [*(argument.name for argument in function.signature.input_arg), *(node.name for node in function.node_def)]


def _results_of(function: tf.FunctionDef) -> Sequence[str]:
    return [result.name for result in function.signature.output_arg]
