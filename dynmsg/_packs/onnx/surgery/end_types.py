"""Finding the types for the values that become a model's inputs and outputs, which ONNX must declare."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from dynmsg._errors import ArgumentValueError, Error, MissingExtraError, brief, import_extra
from dynmsg._messages.interface import skim
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, Proto, class_named
from dynmsg._packs.onnx.graphs.onnx_weights import weights_in
from dynmsg._packs.onnx.graphs.value_types import data_types_of, shape_fields, shape_text, sizes_of
from dynmsg._packs.onnx.surgery.shapes.shape_flow import ShapeFlow
from dynmsg._packs.onnx.tensors.data_types import type_name
from dynmsg._packs.onnx.tensors.external_data import is_external, tensors_in
from dynmsg._packs.onnx.tensors.onnx_storage import raw_data_of, with_raw_data
from dynmsg._paths.recipes import quiet_edit

if TYPE_CHECKING:
    from dynmsg import onnx

Ends = dict[str, dict[str, object] | None]  # By name, the fields of the `TypeProto` that the user gave, if any.

_MOST_SETTINGS = 64  # A tensor of more values is no shape, so inference does not need them.


def value_infos(model: OnnxModel, outputs: Ends, inputs: Ends) -> dict[tuple[str, str], onnx.ValueInfoProto]:
    """Return the declaration of each, by `input` or `output` and its name."""
    if not (outputs or inputs):
        return {}
    known, data_types = _declared(model), data_types_of(model)[model.top]
    ends = {("input", name): given for name, given in inputs.items()}
    ends |= {("output", name): given or inputs.get(name) for name, given in outputs.items()}
    if lacking := [name for (_, name), given in ends.items() if given is None and not _is_complete(known.get(name))]:
        known |= _found(model, lacking, known, data_types)
    infos = {}
    for (side, name), given in ends.items():
        info = known.get(name, class_named("ValueInfoProto")(name=name))
        if given is not None:
            info = _with_type(info, class_named("TypeProto")(**given), data_types[name])
        elif not info.type.getAllFields() or (info.type.hasTensorType() and not info.type.tensor_type.elem_type):
            raise ArgumentValueError(f"the type of {brief(name, 200)} is not known: {_how_to_give(name)}")
        infos[side, name] = info
    return infos


def _found(
    model: OnnxModel, names: list[str], known: dict[str, onnx.ValueInfoProto], data_types: Mapping[str, int]
) -> dict[str, onnx.ValueInfoProto]:
    """Work out types by our own rules. The onnx package, which is an extra and slow to import, fills their gaps."""
    flow = ShapeFlow(model, {})
    shapes = {name: flow.of(model.top, name).shape for name in names}
    found = {
        name: _tensor_info(name, data_types[name], shape)
        for name, shape in shapes.items()
        if data_types[name] and shape is not None
    }
    if unsure := [name for name in names if name not in found or None in (shapes[name] or ())]:
        for name, info in _inferred(model, unsure, known | found).items():
            if _is_complete(info) or (shape := shapes[name]) is None:
                found[name] = info
            else:  # Its inference loses the rank in a loop or after a computed shape, and its checker wants one.
                found[name] = _tensor_info(name, info.type.tensor_type.elem_type, shape)
    return found


def _tensor_info(name: str, data_type: int, shape: Sequence[object]) -> onnx.ValueInfoProto:
    sizes = [size if isinstance(size, (int, str)) else None for size in shape]
    tensor_type = {"elem_type": data_type, "shape": shape_fields(sizes)}
    return class_named("ValueInfoProto")(name=name, type={"tensor_type": tensor_type})


def _how_to_give(name: str) -> str:
    return f"give it as in {brief(f'{name}:float[N,384]', 220)}"


def _is_complete(info: onnx.ValueInfoProto | None) -> bool:
    if info is None or not info.type.hasTensorType():
        return info is not None
    return bool(info.type.tensor_type.elem_type and info.type.tensor_type.hasShape())


def _ours(info: Proto) -> onnx.ValueInfoProto:
    parsed: onnx.ValueInfoProto = class_named("ValueInfoProto").parseFrom(info.SerializeToString())
    return parsed


def _declared(model: OnnxModel) -> dict[str, onnx.ValueInfoProto]:
    known = {}
    for weight in weights_in(model, model.top):
        dims = weight.tensor.dims if weight.sparse is None else weight.sparse.dims
        known[weight.name] = _tensor_info(weight.name, weight.tensor.data_type, dims)
    return known | {name: _ours(info) for name, info in model.top.declared.items()}


def _with_type(info: onnx.ValueInfoProto, given: onnx.TypeProto, data_type: int) -> onnx.ValueInfoProto:
    """Refuse a type that contradicts the model's own. One without a shape keeps the model's."""
    own, new = info.type.tensor_type, given.tensor_type
    if data_type not in (0, new.elem_type):
        raise ArgumentValueError(f"{brief(info.name, 200)} is {type_name(data_type)}, got {type_name(new.elem_type)}")
    old_sizes, sizes = (sizes_of(skim(value_type)[0]) for value_type in (info.type, given))
    if old_sizes is not None and sizes is None:
        given = given.toBuilder().setTensorType(new.toBuilder().setShape(own.shape)).build()
    if old_sizes is not None and sizes is not None:
        fixed = [pair for pair in zip(old_sizes, sizes, strict=False) if all(isinstance(size, int) for size in pair)]
        if len(old_sizes) != len(sizes) or any(old != size for old, size in fixed):
            reason = f"{brief(info.name, 200)} has the shape {shape_text(old_sizes)}, got {shape_text(sizes)}"
            raise ArgumentValueError(reason)
    return info.toBuilder().setType(given).build()


def _inferred(
    model: OnnxModel, names: list[str], known: dict[str, onnx.ValueInfoProto]
) -> dict[str, onnx.ValueInfoProto]:
    """Ask the onnx package. It gets the model without its large weights, whose values it does not need."""
    try:
        inference = import_extra("onnx.shape_inference", "inferring a type", "onnx")
    except MissingExtraError as error:
        if unknown := [name for name in names if name not in known]:
            error.reason = (
                f"the type of {brief(unknown[0], 200)} is not known: {_how_to_give(unknown[0])}; or else {error.reason}"
            )
            raise
        return {}
    data = skim(_with_settings_inside(model))[0].SerializeToString()
    try:
        graph = inference.infer_shapes(data, data_prop=True).graph
    except Exception as error:  # It raises classes of its own, and of C++.
        reason = f"onnx cannot infer the type of {brief(names[0], 200)} ({brief(str(error), 200)})"
        raise ArgumentValueError(f"{reason}: {_how_to_give(names[0])}") from None
    return {info.name: _ours(info) for info in (*graph.value_info, *graph.output) if info.name in names}


def _with_settings_inside(model: OnnxModel) -> onnx.ModelProto:
    """Inference reads the values of small tensors, such as a `Reshape`'s shape, but not from a data file."""
    statements = []
    for path, tensor in tensors_in(model.message):
        if is_external(tensor) and math.prod(tensor.dims) <= _MOST_SETTINGS:
            with suppress(Error):
                statements.append((path, with_raw_data(tensor, raw_data_of(tensor, model.finder), file=None)))
    return quiet_edit(model.message, *statements) if statements else model.message
