"""Checking the types that a graph declares for its values."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._documents.pack import Flaw
from dynmsg._errors import brief
from dynmsg._packs.onnx.graphs.onnx_model import OnnxScope, Proto
from dynmsg._packs.onnx.graphs.op_table import latest_ir_version
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES, type_name

# By a data type's number, the IR version that brought it.
_FIRST_IR_VERSIONS = {16: 4, 17: 9, 18: 9, 19: 9, 20: 9, 21: 10, 22: 10, 23: 11, 24: 12, 25: 13, 26: 13, 27: 14, 28: 14}
# By the kind of a type, the fields that it must have at the model's ends.
_NEEDED = {
    "tensor_type": ("elem_type", "shape"),
    "sparse_tensor_type": ("elem_type", "shape"),
    "sequence_type": ("elem_type",),
    "optional_type": ("elem_type",),
    "map_type": ("key_type", "value_type"),
    "opaque_type": ("name",),
}


def interface_flaws(scope: OnnxScope, ir_version: int) -> Iterator[Flaw]:
    """Check a graph's inputs and outputs. Those of a graph inside a node need no types."""
    for side in ("input", "output"):
        for info in getattr(scope.proto, side):
            title = scope.within(f"the {side} {brief(info.name, 200)}")
            if not info.name and side == "input":  # Such an output names nothing, which is another flaw.
                yield Flaw("missing name", f"{scope.within('an input')} has no name")
            yield from type_flaws(info.type, title, ir_version)
            if scope.parent is None and (lacking := _lacking_in(info.type)):
                # A runtime infers the type of an output or an initializer, and takes any shape if none is given.
                is_inferred = side == "output" or any(tensor.name == info.name for tensor in scope.proto.initializer)
                is_minor = lacking == "shape" or (is_inferred and lacking == "type")
                yield Flaw("missing type", f"{title} has no {lacking}", is_minor=is_minor)


def _lacking_in(value_type: Proto) -> str | None:
    kind = value_type.WhichOneof("value")
    if kind is None:
        return "type"
    inner = getattr(value_type, kind)
    return next((name for name in _NEEDED[kind] if not inner.HasField(name) or getattr(inner, name) in (0, "")), None)


def type_flaws(value_type: Proto, title: str, ir_version: int) -> Iterator[Flaw]:
    kind = value_type.WhichOneof("value")
    if kind in ("tensor_type", "sparse_tensor_type"):
        yield from data_type_flaws(getattr(value_type, kind).elem_type, title, ir_version)
    elif kind in ("sequence_type", "optional_type"):
        yield from type_flaws(getattr(value_type, kind).elem_type, title, ir_version)
    elif kind == "map_type":
        yield from data_type_flaws(value_type.map_type.key_type, title, ir_version)
        yield from type_flaws(value_type.map_type.value_type, title, ir_version)


def data_type_flaws(number: int, title: str, ir_version: int) -> Iterator[Flaw]:
    if number and number not in DATA_TYPES and ir_version <= latest_ir_version():
        yield Flaw("unknown data type", f"{title}: there is no data type {number}")
    elif 0 < ir_version < _FIRST_IR_VERSIONS.get(number, 0):
        reason = f"{type_name(number)} needs an ir_version of {_FIRST_IR_VERSIONS[number]}, and the model's is"
        yield Flaw("too old IR version", f"{title}: {reason} {ir_version}", is_minor=True)
