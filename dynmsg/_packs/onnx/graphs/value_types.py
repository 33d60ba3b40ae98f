"""The types of values: as a model declares them, as people write them, and as far as they follow from the ops."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence

from dynmsg._errors import ArgumentValueError, brief, nearest
from dynmsg._graphs.reachability import in_running_order
from dynmsg._graphs.recipes import Size, parsed_shape
from dynmsg._graphs.scopes import Node
from dynmsg._packs.onnx.graphs import op_table
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto
from dynmsg._packs.onnx.graphs.onnx_weights import weights_in
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES, type_name

# Each data type by ONNX's name and by NumPy's, in lower case.
_NUMBERS = {name.lower(): number for number, dtype in DATA_TYPES.items() for name in (dtype.numpy, dtype.name)}


def sizes_of(value_type: Proto) -> list[Size] | None:
    """Return a tensor type's shape, or None if its rank is unknown. Some exporters write -1 or `?` for any size."""
    tensor = value_type.sparse_tensor_type if value_type.HasField("sparse_tensor_type") else value_type.tensor_type
    return list(map(_size_of, tensor.shape.dim)) if tensor.HasField("shape") else None


def _size_of(dim: Proto) -> Size:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return None if dim.dim_param in ("", "?") else str(dim.dim_param)


def shape_fields(sizes: Sequence[Size]) -> dict[str, object]:
    """Return the fields of a `TensorShapeProto`."""
    return {"dim": [{} if size is None else {_field_for(size): size} for size in sizes]}


def _field_for(size: int | str) -> str:
    return "dim_value" if isinstance(size, int) else "dim_param"


def shape_text(sizes: Sequence[object]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


def described_value(info: Proto) -> dict[str, object]:
    sizes = sizes_of(info.type)
    shape = None if sizes is None else [-1 if size is None else size for size in sizes]
    return {"name": str(info.name), "dtype": _dtype_text(info.type), "shape": shape}


def _dtype_text(value_type: Proto) -> str | None:
    kind = value_type.WhichOneof("value")
    if kind is None:
        return None
    inner = getattr(value_type, kind)
    if kind == "tensor_type":
        return type_name(inner.elem_type) if inner.elem_type else None
    if kind == "sparse_tensor_type":
        return f"sparse({type_name(inner.elem_type)})"
    if kind == "map_type":
        return f"map({type_name(inner.key_type)}, {_dtype_text(inner.value_type)})"
    content = inner.name if kind == "opaque_type" else _dtype_text(inner.elem_type)
    return f"{kind.removesuffix('_type')}({content})"


def split_type(text: str) -> tuple[str, dict[str, object] | None]:
    """Read `NAME:float[N,384]` or `NAME:float`, and return the name and the fields of a `TypeProto`, if any."""
    found = re.fullmatch(r"(.+):\s*([A-Za-z]\w*)\s*(\[[^\[\]]*\])?", text, re.DOTALL)
    if found is None or not (found[3] or found[2].lower() in _NUMBERS):
        return text, None
    name, dtype, shape = found.groups()
    if dtype.lower() not in _NUMBERS:
        raise ArgumentValueError(f"there is no data type {brief(dtype)}", suggestion=nearest(dtype, _NUMBERS))
    tensor: dict[str, object] = {"elem_type": _NUMBERS[dtype.lower()]}
    if shape:
        tensor["shape"] = shape_fields(parsed_shape(shape, takes_names=True))
    return name, {"tensor_type": tensor}


def data_types_of(model: OnnxModel) -> dict[OnnxScope, Mapping[str, int]]:
    """Return for each scope the data types of the tensors that it can use, as far as they are known."""
    by_scope: dict[OnnxScope, Mapping[str, int]] = {}
    for scope in model.scopes:
        own = {name: info.type.tensor_type.elem_type for name, info in scope.declared.items()}
        own |= {weight.name: weight.tensor.data_type for weight in weights_in(model, scope)}
        own = dict.fromkeys(scope.names, 0) | own
        known = by_scope[scope] = ChainMap(own, dict(by_scope[scope.parent]) if scope.parent else {})
        for node in in_running_order(scope):
            for index, name in enumerate(node.outputs):
                if name and not own[name]:
                    own[name] = output_type(scope, node, index, known)
    return by_scope


def output_type(scope: OnnxScope, node: Node, index: int, known: Mapping[str, int]) -> int:
    """Return the data type of a node's output, or 0 if that is not known."""
    proto = scope.protos[node.position]
    if scope.standard_op(node) == "Cast":
        return next((int(attribute.i) for attribute in proto.attribute if attribute.name == "to"), 0)
    variable, inputs = type_rule(scope, node, index)
    if variable.startswith("tensor("):
        return _NUMBERS.get(variable.removeprefix("tensor(").removesuffix(")"), 0)
    return next(filter(None, map(known.get, inputs)), 0)


def type_rule(scope: OnnxScope, node: Node, index: int) -> tuple[str, list[str]]:
    """Return an output's type in its op's definition, with the inputs that must have the same."""
    domain = op_table.plain_domain(scope.protos[node.position].domain)
    schema = op_table.schema_of(domain, node.op, scope.opsets)
    if schema is None or node.inner or not schema.outputs:
        return "", []
    variable = schema.outputs[min(index, len(schema.outputs) - 1)][1]
    formals = (schema.inputs[min(position, len(schema.inputs) - 1)] for position in range(len(node.inputs)))
    pairs = zip(node.inputs, formals, strict=True) if schema.inputs else ()
    return variable, [name for name, (_, own) in pairs if own == variable]
