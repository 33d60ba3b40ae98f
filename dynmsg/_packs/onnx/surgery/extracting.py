"""Cutting out the part of a model that some outputs need."""

from __future__ import annotations

from collections.abc import Iterable

from dynmsg._errors import ArgumentValueError, NotFoundError, brief, listed, nearest, warn
from dynmsg._graphs.reachability import Needed, part_for, reached
from dynmsg._graphs.recipes import free_name, names_in, recipe
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.model_editor import ModelEditor, model_to_change
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope
from dynmsg._packs.onnx.graphs.value_types import split_type
from dynmsg._packs.onnx.surgery.end_types import Ends, value_infos


@recipe
def extract(model: Message, outputs: str | Iterable[str] = (), inputs: str | Iterable[str] = ()) -> Message:
    """Return a model with only what some outputs need: nodes, weights and functions, also inside nodes.

    By default the outputs are the model's own, so with no names it prunes, and then all inputs stay. Each of `inputs`
    becomes an input of the model. A name may bring its type, as in `pooled:float[N,384]`. Otherwise that is the one
    that the model declares or that follows from its ops. Unusual ops need the extra `onnx` for that.

    Raises:
        NotFoundError: The top graph has no such value.
        ArgumentValueError: An input is not needed, or a type is not known.
    """
    opened = model_to_change(model)
    top = opened.top
    wanted, cut = _ends(opened, outputs, "outputs"), _ends(opened, inputs, "inputs")
    part = part_for(top, wanted or top.results, cut)
    if unused := [brief(name, 200) for name in cut if name not in part.names]:
        raise ArgumentValueError(f"the outputs do not depend on the input {listed(unused)}")
    editor = ModelEditor(opened)
    infos = value_infos(opened, wanted, cut)
    _prune(editor, top, part, cut)
    _prune_functions(editor, _prune_inside(editor, top, part))
    if wanted or cut:
        _set_inputs(editor, part, {name: infos["input", name] for name in cut})
    if wanted:
        editor.builder_at(top.route).setField("output", [infos["output", name] for name in wanted])
    editor.keep_only(top, "value_info", lambda info: info.name not in wanted and info.name not in cut)
    extracted: Message = editor.result()
    return extracted


def _ends(model: OnnxModel, given: str | Iterable[str], what: str) -> Ends:
    ends: Ends = {}
    for text in names_in(given, what):
        name, value_type = (text, None) if text in model.top.names else split_type(text)
        if name not in model.top.names:
            if owner := next((scope for scope in model.scopes if name in scope.names), None):
                reason = f"{brief(name, 200)} lies inside {owner.title}, where a value can be neither fed nor fetched"
                raise ArgumentValueError(reason)
            suggestion = nearest(name, map(str, model.top.names))
            raise NotFoundError(f"the graph has no value {brief(name, 200)}", suggestion=suggestion)
        ends[name] = value_type
    return ends


def _prune(editor: ModelEditor, scope: OnnxScope, part: Needed, cut: Iterable[str] = ()) -> None:
    """Remove from one scope the nodes and weights that a part lacks, and those that gave a value which is cut."""
    kept = {node.position for node in part.nodes}
    rewiring = editor.rewirings[scope]
    rewiring.removed = {node.position for node in scope.nodes} - kept
    for node in (scope.producers[name] for name in cut if name in scope.producers):
        if node.position in kept:  # For another of its outputs.
            taken = {name for other in scope.scopes() for name in other.names}
            outputs = [free_name(f"{name}_unused", taken) if name in cut else name for name in node.outputs]
            rewiring.nodes[node.position] = node._replace(outputs=outputs)
    notes = (note for note in getattr(scope.proto, "quantization_annotation", ()) if note.tensor_name in part.names)
    scales = {entry.value for note in notes for entry in note.quant_parameter_tensor_names}
    weights = set(scope.constants) - part.names.difference(cut) - scales.difference(cut)
    editor.remove_weights(scope, weights)
    removed = (scope.nodes[position] for position in rewiring.removed)
    editor.forget(scope, weights.union(*(node.outputs for node in removed)).difference(cut))


def _prune_inside(editor: ModelEditor, root: OnnxScope, part: Needed) -> list[OnnxScope]:
    """Prune the scopes inside a part's nodes. Return the functions that are then still called there or by the part."""
    parts = {scope: part.inner[scope] for scope in root.scopes() if scope in part.inner}
    for scope, inner in parts.items():
        _prune(editor, scope, inner._replace(names=inner.names.union(scope.inputs)))
    calls = (scope.protos[node.position] for scope, own in {root: part, **parts}.items() for node in own.nodes)
    return list(filter(None, map(editor.model.callee_of, calls)))


def _prune_functions(editor: ModelEditor, called: list[OnnxScope]) -> None:
    def pruned(function: OnnxScope) -> list[OnnxScope]:
        part = part_for(function, function.results)
        _prune(editor, function, part)
        return _prune_inside(editor, function, part)

    editor.removed_functions = set(editor.model.function_scopes).difference(reached(called, pruned))


def _set_inputs(editor: ModelEditor, part: Needed, new: dict[str, object]) -> None:
    top = editor.model.top
    builder = editor.builder_at(top.route)
    old = builder.buildPartial().input
    weights = {tensor.name for tensor in builder.buildPartial().initializer}
    others = [info for info in old if (info.name in part.names or info.name in weights) and info.name not in new]
    editor.forget(top, set(top.inputs) - part.names)
    if new and (more := [str(info.name) for info in others if info.name not in top.constants]):
        warn(None, f"besides the given inputs, the outputs also need {listed(more)}")
    builder.setField("input", [*new.values(), *others])
