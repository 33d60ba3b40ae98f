"""What else must change when an input's fixed size does: constants, other inputs, and the shapes that are noted."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dynmsg._errors import brief, listed, warn
from dynmsg._graphs.reachability import fed_by, reached
from dynmsg._graphs.recipes import Size, free_name
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.model_editor import ModelEditor
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Route, class_named
from dynmsg._packs.onnx.graphs.onnx_weights import weights_in
from dynmsg._packs.onnx.graphs.value_types import sizes_of
from dynmsg._packs.onnx.surgery.shapes.shape_flow import Place, ShapeFlow
from dynmsg._packs.onnx.surgery.shapes.sizes import BatchSize, Traits
from dynmsg._packs.onnx.tensors.data_types import INT64
from dynmsg._paths.recipes import quiet_edit

if TYPE_CHECKING:
    from dynmsg import onnx


def change_batch_size(editor: ModelEditor, name: str, size: Size) -> None:
    """Follow a new first size of an input, or refuse it. The input's own shape is the caller's to set."""
    model = editor.model
    shapes = {info.name: sizes for info in model.top.proto.input if (sizes := sizes_of(info.type))}
    shapes = {own: sizes for own, sizes in shapes.items() if own not in model.top.constants}
    old = shapes[name][0]
    assert isinstance(old, int)
    flow, others = _flow_with_fewest_others(model, shapes, name, size)
    if flow.doubts:
        reason = (
            f"the model may fail or answer wrongly with another batch size than {old}: {listed(list(flow.doubts), 3)}"
        )
        refuse_unless_allowed("guess", reason, instead="export the model again with that shape")
    if others:
        warn(
            None,
            f"the input {listed([brief(other, 200) for other in others])} must have the same batch size, and gets it",
        )
    _set_constants(editor, flow.new_constants)
    for output in forget_sizes(editor, [name, *others]):
        if not flow.doubts and (sizes := _new_shape(model, output, flow.of(model.top, output), size)):
            set_sizes(editor, output, sizes)
    for other in others:
        set_sizes(editor, other, [size, *shapes[other][1:]])


def _flow_with_fewest_others(
    model: OnnxModel, shapes: dict[str, list[Size]], name: str, size: Size
) -> tuple[ShapeFlow, list[str]]:
    """Return the flow for a new batch size, and those inputs with the same old one that it needs to change too."""
    old = shapes[name][0]
    assert isinstance(old, int)

    def flow_for(others: list[str]) -> ShapeFlow:
        inputs = {}
        for own, sizes in shapes.items():
            is_changing = own == name or own in others
            if is_changing or (isinstance(size, str) and size in sizes):  # One name stands for one size.
                axis = 0 if is_changing else sizes.index(size)
                inputs[own] = Traits((*sizes[:axis], BatchSize(), *sizes[axis + 1 :]))
        watched = frozenset(fed_by(model.top, [name, *others]))
        return ShapeFlow(model, inputs, (old, size if isinstance(size, int) else None), watched)

    alone = flow_for([])
    others = [own for own, sizes in shapes.items() if own != name and sizes[0] == old]
    if not (alone.doubts and others):
        return alone, []
    flow = flow_for(others)
    for other in list(others):
        fewer = [own for own in others if own != other]
        if fewer and not (attempt := flow_for(fewer)).doubts:
            flow, others = attempt, fewer
    return (alone, []) if flow.doubts else (flow, others)


def _new_shape(model: OnnxModel, output: str, known: Traits, size: Size) -> list[Size] | None:
    declared = sizes_of(model.top.proto.output[list(model.top.results).index(output)].type)
    if declared is None or known.shape is None or len(known.shape) != len(declared):
        return None
    return [
        _as_size(own, size) if isinstance(own, BatchSize) else old
        for own, old in zip(known.shape, declared, strict=True)
    ]


def _as_size(batch: BatchSize, size: Size) -> Size:
    if batch.rows == 1:
        return size
    return batch.rows * size if isinstance(batch.rows, int) and isinstance(size, int) else None


def with_true_sizes(message: Message) -> Message:
    """Correct the noted sizes that the ops contradict. An exporter may have used one name for several sizes."""
    model = OnnxModel(message)
    flow, editor = ShapeFlow(model, {}), ModelEditor(model)
    for name, info in model.top.declared.items():
        noted, found = sizes_of(info.type), flow.of(model.top, name).shape
        if noted is not None and found is not None and len(noted) == len(found):
            pairs = zip(noted, found, strict=True)
            sizes = [true if isinstance(old, int) and isinstance(true, int) else old for old, true in pairs]
            if sizes != noted:
                set_sizes(editor, name, sizes)
    result: Message = editor.result()
    return result


def set_sizes(editor: ModelEditor, name: str, sizes: Sequence[Size]) -> None:
    """Give a shape to each input and output of the model with this name. What else it says of an axis stays."""
    top = editor.model.top
    for side, names in (("input", top.inputs), ("output", top.results)):
        for index in (index for index, own in enumerate(names) if own == name):
            _set_dims(editor, (*top.route, (side, index), "type", "tensor_type", "shape"), sizes)
    editor.keep_only(top, "value_info", lambda info: info.name != name)


def _set_dims(editor: ModelEditor, route: Route, sizes: Sequence[Size]) -> None:
    shape = editor.builder_at(route)
    if shape.getDimCount() != len(sizes):
        shape.setField("dim", [{} for _ in sizes])
    for axis, size in enumerate(sizes):
        dim = shape.getDimBuilder(axis).clearValue()
        if size is not None:
            dim.setField("dim_value" if isinstance(size, int) else "dim_param", size)


def forget_sizes(editor: ModelEditor, inputs: Iterable[str]) -> list[str]:
    """Remove the noted shapes of all that depends on some inputs. Return the outputs among that, whose sizes go too."""
    model, top = editor.model, editor.model.top
    stale = fed_by(top, inputs)
    editor.keep_only(top, "value_info", lambda info: info.name not in stale)
    nodes = [node for node in top.nodes if not stale.isdisjoint(node.outputs)]
    bodies = [body for node in nodes for body in top.inner_of(node).values()]
    called = [callee for node in nodes if (callee := model.callee_of(top.protos[node.position]))]
    called += (callee for body in bodies for callee in model.callees_in(body))
    for root in (*bodies, *reached(called, model.callees_in)):
        for scope in root.scopes():
            editor.keep_only(scope, "value_info", lambda _: False)
            for side in () if scope.is_function else ("input", "output"):
                _forget_in_ends(editor, scope, side, range(len(getattr(scope.proto, side))))
    outputs = [index for index, name in enumerate(top.results) if name in stale]
    _forget_in_ends(editor, top, "output", outputs)
    return [top.results[index] for index in outputs]


def _forget_in_ends(editor: ModelEditor, scope: OnnxScope, side: str, indexes: Iterable[int]) -> None:
    for index in indexes:
        builder = editor.builder_at((*scope.route, (side, index)))
        info = quiet_edit(builder.buildPartial(), "del ..dim_value", "del ..dim_param")
        builder.clear().mergeFrom(info)


def _set_constants(editor: ModelEditor, changes: dict[Place, tuple[int, list[int]]]) -> None:
    """Change a constant where it is, if nothing else needs its old values. Otherwise add a new one."""
    model = editor.model
    users: dict[tuple[OnnxScope | None, str], list[Place]] = defaultdict(list)
    for (scope, position), (index, _) in changes.items():
        name = scope.nodes[position].inputs[index]
        users[scope.owner_of(name), name].append((scope, position))
    weights = {
        (scope, weight.name): weight
        for scope in {owner for owner, _ in users}
        if scope
        for weight in weights_in(model, scope)
    }
    taken = {name for scope in model.scopes for name in scope.names}
    uses = Counter(
        name
        for scope in model.scopes
        for names in (scope.results, *(node.inputs for node in scope.nodes))
        for name in names
    )
    for (owner, name), places in users.items():
        weight = weights.get((owner, name)) if owner else None
        if weight is not None and uses[name] == len(places):
            values = changes[places[0]][1]
            editor.set_tensor(weight, _vector(weight.tensor.name, values))
            places = [place for place in places if changes[place][1] != values]
        for scope, position in places:
            index, values = changes[scope, position]
            node, new_name = scope.nodes[position], free_name(f"{name}_for_batch", taken)
            taken.add(new_name)
            value = {"name": "value", "type": "TENSOR", "t": _vector("", values)}
            editor.insert(scope, node, {"op_type": "Constant", "output": [new_name], "attribute": [value]})
            inputs = [*node.inputs[:index], new_name, *node.inputs[index + 1 :]]
            editor.rewirings[scope].nodes[position] = node._replace(inputs=inputs)


def _vector(name: str, values: list[int]) -> onnx.TensorProto:
    return class_named("TensorProto")(name=name or None, data_type=INT64, dims=[len(values)], int64_data=values)
