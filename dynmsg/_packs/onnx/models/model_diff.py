"""Whether two models are the same: in their interface, their ops, their weights and their nodes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from dynmsg._displayed import DisplayedList
from dynmsg._errors import ParseError
from dynmsg._graphs.changes import (
    Change,
    Parts,
    add_node,
    as_far_as_readable,
    change_of,
    change_of_values,
    changes_between,
    check_tolerance,
    weight_changes,
)
from dynmsg._graphs.changes import change_lines as change_lines
from dynmsg._graphs.recipes import ModelSource
from dynmsg._graphs.scopes import Node
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto, class_named, opened_model
from dynmsg._packs.onnx.graphs.onnx_weights import OnnxWeight, is_constant, weights_of
from dynmsg._packs.onnx.graphs.value_types import described_value, shape_text, sizes_of
from dynmsg._packs.onnx.models.overview import ops_of
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES
from dynmsg._packs.onnx.tensors.onnx_storage import data_in, raw_data_of, stored_in
from dynmsg._paths.recipes import quiet_edit
from dynmsg.display import one_line

if TYPE_CHECKING:
    from dynmsg import onnx

_PARTS = "interface", "ops", "weights", "nodes"


def diff(old: ModelSource, new: ModelSource, *, tolerance: float = 0.0) -> list[Change]:
    """Return how two models differ, which is nothing if they are the same. Each is a message, a document or a path.

    These do not count: the order of nodes, weights, attributes and functions; `value_info`; whether a weight is an
    initializer or a `Constant`, and how and where its values are stored; the names of graphs, doc strings, the notes on
    nodes, and which program wrote the model. A node is known by its first output.

    Each change has its `part` (interface, ops, weights or nodes), its `place`, the `change` (added, removed or changed)
    and a `detail`. One of a weight's values also has the count that is `differing`, and the `largest` difference. If no
    change is found but a part could not be read, that is an error.

    Args:
        tolerance: Floats count as equal if they differ by at most this, or by this share of the larger.
    """
    check_tolerance(tolerance)
    before, after = opened_model(old), opened_model(new)
    changes = [*_of_interface(before, after), *_of_ops(before, after)]
    with as_far_as_readable(changes):
        changes += changes_between(*_differing_parts(before, after), tolerance, _label)
        for change in _of_weights(before, after, tolerance):
            changes.append(change)
        for model in (before, after):
            if model.passed_over:
                raise ParseError(f"not all was compared, since {model.passed_over}", file=model.file)
    return DisplayedList(sorted(changes, key=lambda change: _PARTS.index(change["part"])))


def _label(message: Message) -> str:
    return one_line(str(getattr(message, "op_type", "")))


def _of_interface(old: OnnxModel, new: OnnxModel) -> Iterator[Change]:
    for side in ("input", "output"):
        olds, news = _ends(old, side), _ends(new, side)
        for name in {**olds, **news}:
            place = f"{side} {name}"
            if name not in olds:
                yield change_of("interface", place, "added", _type_text(news[name]))
            elif name not in news:
                yield change_of("interface", place, "removed", _type_text(olds[name]))
            elif olds[name].type != news[name].type and _plain_type(olds[name]) != _plain_type(news[name]):
                yield change_of("interface", place, "changed", f"{_type_text(olds[name])} -> {_type_text(news[name])}")
        if olds.keys() == news.keys() and list(olds) != list(news):  # Callers may go by position.
            yield change_of("interface", f"{side}s", "changed", "they are in another order")


def _ends(model: OnnxModel, side: str) -> dict[str, Proto]:
    """Before IR version 4, each initializer had to be listed as an input, which no caller feeds."""
    listed_only = set(model.top.constants) if side == "input" and model.proto.ir_version < 4 else ()
    return {info.name: info for info in getattr(model.top.proto, side) if info.name not in listed_only}


def _plain_type(info: Proto) -> Message:
    """Some writers set an empty denotation, and others leave it out."""
    value_type = class_named("TypeProto").parseFrom(info.type.SerializeToString())
    plain: Message = quiet_edit(value_type, 'del ..denotation[@ == ""]')
    return plain


def _type_text(info: Proto) -> str:
    sizes = sizes_of(info.type)
    return one_line(
        f"{described_value(info)['dtype'] or 'any type'} {'' if sizes is None else shape_text(sizes)}".strip()
    )


def _of_ops(old: OnnxModel, new: OnnxModel) -> Iterator[Change]:
    olds, news = ops_of(old)[0], ops_of(new)[0]
    for op in {**olds, **news}:
        before, after = olds.get(op, 0), news.get(op, 0)
        if before != after and op != "Constant":
            change = "changed" if before and after else "added" if after else "removed"
            yield change_of("ops", op, change, f"{before:,} -> {after:,}")


def _of_weights(old: OnnxModel, new: OnnxModel, tolerance: float) -> Iterator[Change]:
    olds, news = _by_place(old), _by_place(new)

    def compare(place: str) -> Change | None:
        ours, theirs = olds[place], news[place]
        if ours.sparse is not None and theirs.sparse is not None:
            indices = _plain_tensor(old, ours.sparse.indices), _plain_tensor(new, theirs.sparse.indices)
            if indices[0] != indices[1]:
                return change_of("weights", "", "changed", "its values are at other indices")
        if ours.tensor.data_type not in DATA_TYPES or ours.tensor.hasSegment():
            return None if ours.tensor == theirs.tensor else change_of("weights", "", "changed", "its bytes differ")
        if not ours.has_numbers:
            return change_of_values([stored_in(ours.tensor)], [stored_in(theirs.tensor)], tolerance)
        before, after = data_in(ours.tensor, old.finder), data_in(theirs.tensor, new.finder)
        return None if before.data == after.data else change_of_values(before.in_blocks(), after.in_blocks(), tolerance)

    for place, change in weight_changes(_forms_of(olds), _forms_of(news), compare):
        yield change | {"place": f"weight {place}"}


def _by_place(model: OnnxModel) -> dict[str, OnnxWeight]:
    by_place: dict[str, OnnxWeight] = {}
    for weight in weights_of(model).values():
        place = weight.scope.qualified(weight.name)
        while place in by_place:
            place += " (again)"
        by_place[place] = weight
    return by_place


def _forms_of(weights: dict[str, OnnxWeight]) -> dict[str, str]:
    forms = {}
    for place, weight in weights.items():
        _, dtype, shape, _ = weight.described(place)
        forms[place] = f"{dtype} {shape}" + (
            "" if weight.sparse is None else f" of a sparse {list(weight.sparse.dims)}"
        )
    return forms


def _differing_parts(old: OnnxModel, new: OnnxModel) -> tuple[Parts, Parts]:
    """Take both models apart into small messages. Most nodes are plainly the same in both, and are left out."""
    olds, news = _plain_nodes(old), _plain_nodes(new)
    same = {key for key, node in olds.items() if key in news and news[key] == node}
    return _parts_of(old, same), _parts_of(new, same)


def _plain_nodes(model: OnnxModel) -> dict[tuple[str, ...], Proto]:
    """Return the nodes whose meaning lies in their own fields: none with a tensor, whose values may be elsewhere."""
    nodes = {}
    for scope in model.scopes:
        for node, proto in zip(scope.nodes, scope.protos, strict=True):
            if not any(attribute.HasField("t") or attribute.tensors for attribute in proto.attribute[:]):
                nodes[_key_of(scope, node)] = proto
    is_unique = all(len(scope.producers) == sum(map(bool, _outputs_in(scope))) for scope in model.scopes)
    return nodes if is_unique else {}


def _key_of(scope: OnnxScope, node: Node) -> tuple[str, ...]:
    return scope.label, *node.outputs


def _outputs_in(scope: OnnxScope) -> Iterator[str]:
    return (name for node in scope.nodes for name in node.outputs)


def _parts_of(model: OnnxModel, same: set[tuple[str, ...]]) -> Parts:
    parts: Parts = {("interface", "the model"): _header_of(model)}
    for scope in model.scopes:
        body = model.part_at(scope.route)
        owner = f"{'function' if scope.is_function else 'graph'} {scope.label}" if scope.label else ""
        parts["nodes", owner or "the graph"] = _without_nodes(scope, body)
        for node, proto in zip(scope.nodes, scope.protos, strict=True):
            if _key_of(scope, node) not in same and not is_constant(proto):
                name = next(filter(None, node.outputs), node.name)
                add_node(parts, "nodes", owner, str(name), _plain_node(model, body.node[node.position]))
    return parts


def _cleared(message: Any, *fields: str) -> Any:
    builder = message.toBuilder()
    for field in fields:
        builder.clearField(field)
    return builder


def _header_of(model: OnnxModel) -> Message:
    builder = _cleared(model.message, "graph", "functions", "producer_name", "producer_version", "doc_string")
    for field in ("domain", "model_version"):  # Some writers set these to nothing, and others leave them out.
        if not getattr(model.message, field):
            builder.clearField(field)
    builder.setField("metadata_props", sorted(model.message.metadata_props, key=lambda entry: str(entry.key)))
    header: Message = builder.setField("opset_import", _plain_opsets(model.top)).buildPartial()
    return header


def _plain_opsets(scope: OnnxScope) -> list[dict[str, object]]:
    return [{"domain": str(domain), "version": scope.opsets[domain]} for domain in sorted(scope.opsets, key=str)]


def _without_nodes(scope: OnnxScope, body: Any) -> Message:
    builder = _cleared(body, "node", "value_info", "doc_string", "metadata_props")
    if scope.is_function:
        builder.setField("opset_import", _plain_opsets(scope))
    else:
        builder = _cleared(builder.buildPartial(), "name", "initializer", "sparse_initializer", "input", "output")
    if scope.parent is not None:  # The types of its inputs and outputs are only notes, as `value_info` is.
        for side in ("input", "output"):
            builder.setField(side, [_cleared(info, "type", "doc_string") for info in getattr(body, side)])
    rest: Message = builder.buildPartial()
    return rest


def _plain_node(model: OnnxModel, node: onnx.NodeProto) -> Message:
    """Return a node with its attributes in order, without the graphs in them, which are scopes of their own."""
    attributes = []
    for attribute in sorted(node.attribute, key=lambda attribute: str(attribute.name)):
        builder = _cleared(attribute, "doc_string", "g", "graphs")
        plain = ("..(onnx.TensorProto)", lambda tensor: _plain_tensor(model, tensor))
        attributes.append(quiet_edit(builder.buildPartial(), plain))
    builder = _cleared(node, "doc_string", "metadata_props").setField("attribute", attributes)
    for field in ("name", "domain", "overload"):  # Some writers set these to nothing, and others leave them out.
        if getattr(node, field) in ("", "ai.onnx"):
            builder.clearField(field)
    plain_node: Message = builder.buildPartial()
    return plain_node


def _plain_tensor(model: OnnxModel, tensor: onnx.TensorProto) -> onnx.TensorProto:
    """Return a tensor in one form, however it is stored."""
    dtype = DATA_TYPES.get(tensor.data_type)
    if dtype is None or not dtype.code or tensor.hasSegment():
        return tensor
    data = bytes(raw_data_of(tensor, model.finder))
    return class_named("TensorProto")(data_type=tensor.data_type, dims=tensor.dims, raw_data=data)
