"""Checking nodes against the definitions of their ops, and their attributes by themselves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dynmsg._documents.pack import Flaw
from dynmsg._errors import brief, nearest
from dynmsg._graphs.scopes import Node
from dynmsg._packs.onnx.graphs import op_table
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto
from dynmsg._packs.onnx.graphs.op_table import OpSchema
from dynmsg.display import counted

# By the number of an attribute's type, its name and the field that has such a value.
_TYPES = {
    1: ("FLOAT", "f"),
    2: ("INT", "i"),
    3: ("STRING", "s"),
    4: ("TENSOR", "t"),
    5: ("GRAPH", "g"),
    6: ("FLOATS", "floats"),
    7: ("INTS", "ints"),
    8: ("STRINGS", "strings"),
    9: ("TENSORS", "tensors"),
    10: ("GRAPHS", "graphs"),
    11: ("SPARSE_TENSOR", "sparse_tensor"),
    12: ("SPARSE_TENSORS", "sparse_tensors"),
    13: ("TYPE_PROTO", "tp"),
    14: ("TYPE_PROTOS", "type_protos"),
}
_VALUE_FIELDS = frozenset(field for _, field in _TYPES.values())
_WITHOUT_DEFAULT = "t", "g", "sparse_tensor", "tp"  # For the other fields, nothing stands for a zero or an empty list.

# Early opsets had these on trial. The checker still lets them pass.
_EXPERIMENTAL = frozenset(
    "ATen Affine ConstantFill Crop DynamicSlice GRUUnit GivenTensorFill ImageScaler ParametricSoftplus Scale "  # noqa: SIM905
    "ScaledTanh".split()
)
# onnxruntime has these in the default domain in every opset, and its optimizers write them.
_OF_THE_RUNTIME = frozenset(
    "DisentangledAttention_TRT EfficientNMS_TRT LayerNormalization MeanVarianceNormalization MemcpyFromHost "  # noqa: SIM905
    "MemcpyToHost MultilevelCropAndResize_TRT PyramidROIAlign_TRT SimplifiedLayerNormalization ThresholdedRelu".split()
)
_DOMAINS_OF_THE_RUNTIME = "", "ai.onnx.ml", "com.microsoft"  # It takes its latest opset for these.


def node_flaws(model: OnnxModel, scope: OnnxScope) -> Iterator[Flaw]:
    root = list(scope.outward())[-1]
    declared = _attributes_of(root.proto) if root.is_function else None
    for node, proto in zip(scope.nodes, scope.protos, strict=True):
        attributes = proto.attribute[:]
        flaws = list(_of_op(model, scope, node, proto, attributes))
        if attributes:
            flaws += _of_attributes(attributes, declared, model.proto.ir_version)
        for flaw in flaws:
            yield flaw._replace(message=f"{scope.title_of(node)}: {flaw.message}")


def _of_op(model: OnnxModel, scope: OnnxScope, node: Node, proto: Proto, attributes: list[Proto]) -> Iterator[Flaw]:
    domain, op = op_table.plain_domain(proto.domain), node.op
    if not op:
        yield Flaw("unknown op", "it has no op_type")
        return
    if not (node.inputs or node.outputs):
        yield Flaw("wrong inputs or outputs", "it has neither inputs nor outputs")
        return
    if domain not in scope.opsets:
        if model.opsets:  # Otherwise that is the one flaw.
            is_minor = scope.opsets is model.opsets and domain in _DOMAINS_OF_THE_RUNTIME
            reason = f"no opset is imported for its domain {brief(domain or 'ai.onnx', 200)}"
            yield Flaw("missing opset", reason, is_minor=is_minor)
        return
    opset = scope.opsets[domain]
    if opset > (op_table.latest_opset(domain) or 0) or (not domain and op in _EXPERIMENTAL):
        return
    schema = op_table.schema_of(domain, op, scope.opsets)
    if schema is None:
        if domain in op_table.STANDARD_DOMAINS:
            is_minor = op in _OF_THE_RUNTIME or model.callee_of(proto) is not None
            yield Flaw("unknown op", _why_unknown(domain, op, opset), is_minor=is_minor)
    elif schema.is_deprecated:
        yield Flaw("unknown op", f"{op} is deprecated since opset {schema.since}, and the model has {opset}")
    else:
        yield from _of_ends(node, schema)
        yield from _against_schema(op, attributes, schema)
    is_in_other_opset = model.opsets.get(domain, opset) != opset  # As a function may be.
    if is_in_other_opset and op_table.schema_of(domain, op, model.opsets) != schema:
        reason = f"{op} differs between the function's opset {opset} and the model's {model.opsets[domain]}"
        yield Flaw("other opset", reason, is_minor=True)


def _why_unknown(domain: str, op: str, opset: int) -> str:
    if versions := op_table.versions_of(domain, op):
        return f"{op} needs opset {versions[0].since}, and the model has {opset}"
    close = nearest(str(op), op_table.op_names(domain))
    return f"there is no op {brief(op, 200)} in {domain or 'ai.onnx'}" + (f"; did you mean {close}?" if close else "")


def _of_ends(node: Node, schema: OpSchema) -> Iterator[Flaw]:
    sides = (
        ("input", node.inputs, schema.inputs, schema.input_range),
        ("output", node.outputs, schema.outputs, schema.output_range),
    )
    for side, names, formals, (least, most) in sides:
        is_between = schema.gives_one_or_all and side == "output" and least < len(names) < most
        if is_between or not least <= len(names) <= most:
            reason = f"it has {counted(len(names), side)}, and {node.op} has {_range_text(least, most, is_between)}"
            yield Flaw("wrong inputs or outputs", reason)
        elif "" in names:
            for index, (name, (option, _)) in enumerate(zip(names, formals, strict=False)):
                if not name and option == "single":
                    yield Flaw("wrong inputs or outputs", f"its {side} {index} is left out, and {node.op} needs it")


def _range_text(least: int, most: int, is_either: bool) -> str:
    if least == most:
        return str(least)
    if most >= 2**31 - 1:
        return f"{least} or more"
    return f"{least} or {most}" if is_either else f"{least} to {most}"


def _against_schema(op: str, attributes: Sequence[Proto], schema: OpSchema) -> Iterator[Flaw]:
    for attribute in attributes:
        name, expected = attribute.name, schema.attributes.get(attribute.name)
        if expected is None:
            if name and not (schema.takes_any_attribute or str(name).startswith("__")):
                yield Flaw("bad attribute", f"{op} has no attribute {brief(name)} in this opset")
        elif attribute.type != expected:
            if attribute.type:  # One without a type has its own flaw.
                found = _TYPES[attribute.type][0]
                yield Flaw("bad attribute", f"its attribute {brief(name)} is {found}, and not {_TYPES[expected][0]}")
        elif _lacks_value(attribute):
            yield Flaw("bad attribute", f"its attribute {brief(name)} has no value")
    for name in schema.required:
        if not any(attribute.name == name for attribute in attributes):
            yield Flaw("bad attribute", f"it lacks the attribute {brief(name)}, which {op} needs")


def _lacks_value(attribute: Proto) -> bool:
    field = _TYPES[attribute.type][1] if attribute.type else None
    return field in _WITHOUT_DEFAULT and not attribute.ref_attr_name and not attribute.HasField(field)


def _of_attributes(attributes: Sequence[Proto], declared: Mapping[str, int] | None, ir_version: int) -> Iterator[Flaw]:
    """`declared` has the attributes of the function around them, each with its type if that is known."""
    names = [attribute.name for attribute in attributes]
    if len(set(names)) < len(names):
        for name, count in Counter(names).items():
            if count > 1:
                yield Flaw("repeated attribute", f"it has the attribute {brief(name)} {count} times")
    for attribute in attributes:
        if fault := _fault_of(attribute, declared, ir_version):
            yield Flaw("bad attribute", f"its attribute {brief(attribute.name)} {fault}")


def _fault_of(attribute: Proto, declared: Mapping[str, int] | None, ir_version: int) -> str | None:
    filled = [field.name for field, _ in attribute.ListFields() if field.name in _VALUE_FIELDS]
    type_name, own_field = _TYPES.get(attribute.type, (None, None))
    if not attribute.name:
        return "has no name"
    if type_name is None and ir_version != 1:
        return "has no type"
    if len(filled) > 1:
        return f"has values in both {filled[0]} and {filled[1]}"
    if filled and type_name and filled[0] != own_field:
        return f"has the type {type_name}, but its value is in {filled[0]}"
    reference = attribute.ref_attr_name
    if reference and declared is not None:
        if reference not in declared:
            return f"refers to {brief(reference)}, which the function does not have"
        if declared[reference] not in (0, attribute.type):
            return f"refers to {brief(reference)}, which has another type"
        if filled:
            return "has a value, and also refers to one"
    return None


def _attributes_of(function: Proto) -> dict[str, int]:
    return dict.fromkeys(function.attribute, 0) | {default.name: default.type for default in function.attribute_proto}


def function_attribute_flaws(scope: OnnxScope) -> Iterator[Flaw]:
    """Check the attributes that a function declares, and their defaults."""
    function = scope.proto
    if len(_attributes_of(function)) < len(function.attribute) + len(function.attribute_proto):
        yield Flaw("repeated attribute", f"{scope.title} declares an attribute twice", is_minor=True)
    for default in function.attribute_proto:
        fault = "has no value" if _lacks_value(default) else _fault_of(default, {}, 0)
        if fault:
            yield Flaw("bad attribute", f"{scope.title}: the default of {brief(default.name)} {fault}", is_minor=True)
