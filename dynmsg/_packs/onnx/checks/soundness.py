"""Finding what is wrong with a model. A flaw is minor if `onnx.checker` refuses it and onnxruntime runs it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from dynmsg._displayed import DisplayedList
from dynmsg._documents.pack import NOT_CHECKED, Flaw
from dynmsg._errors import brief, listed
from dynmsg._graphs.recipes import ModelSource
from dynmsg._graphs.wiring_flaws import cycles_in, repeats, wiring_flaws
from dynmsg._packs.onnx.checks.node_flaws import function_attribute_flaws, node_flaws
from dynmsg._packs.onnx.checks.tensor_flaws import sparse_flaws, tensor_flaws
from dynmsg._packs.onnx.checks.type_flaws import interface_flaws, type_flaws
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto, function_key, opened_model
from dynmsg._packs.onnx.graphs.op_table import latest_ir_version, latest_opset

_MOST_FUNCTIONS = 10_000  # These are onnx's own limits.
_DEEPEST_CALL = 100

# What no check of an edit reads. An edit that changes nothing else needs no checking.
UNCHECKED_FIELDS = frozenset(
    f"onnx.{holder}.{name}"
    for holder, names in {
        "ModelProto": "producer_name producer_version domain model_version",
        "GraphProto": "",
        "NodeProto": "",
        "ValueInfoProto": "",
        "TensorProto": "",
        "TensorShapeProto": "dim",
    }.items()
    for name in (*names.split(), "doc_string", "metadata_props")
)


def check(model: ModelSource) -> list[dict[str, Any]]:
    """Return what `onnx.checker` would refuse, short of inferring shapes: for each finding, its `kind` and a `message`.

    The model is a message, a document or a path. Repeated names of nodes are findings too, since onnxruntime refuses
    them. A part that could not be read is a finding of the kind `not checked`.
    """
    flaws = model_flaws(opened_model(model), is_thorough=True)
    return DisplayedList({"kind": flaw.kind, "message": flaw.message} for flaw in flaws)


def model_flaws(model: OnnxModel, is_thorough: bool) -> Iterator[Flaw]:
    yield from _of_header(model)
    yield from graph_flaws(model, is_thorough)
    yield from _of_functions(model)
    for scope in model.scopes:
        yield from node_flaws(model, scope)
    if not is_thorough:
        return
    if places := list(dict.fromkeys(_not_utf8(model.proto))):
        yield Flaw("not UTF-8", f"there is text that is not UTF-8, in {listed(places)}", is_minor=True)
    for domain, version in model.opsets.items():
        if version > (latest := latest_opset(domain) or version):
            reason = f"opset {version} of {domain or 'ai.onnx'} is later than {latest}, the last that dynmsg knows"
            yield Flaw(NOT_CHECKED, f"the ops are not checked: {reason}")
    if model.passed_over:
        yield Flaw(NOT_CHECKED, f"not all is checked, since {model.passed_over}")


def graph_flaws(model: OnnxModel, is_thorough: bool) -> Iterator[Flaw]:
    """Yield those flaws that need no opsets, which a bare graph lacks."""
    for root in (model.top, *model.function_scopes):
        yield from wiring_flaws(root, "values")
    for scope in model.scopes:
        yield from _of_scope(model, scope)
    yield from tensor_flaws(model.message, model.finder, model.proto.ir_version, is_thorough)
    yield from sparse_flaws(model)


def _of_header(model: OnnxModel) -> Iterator[Flaw]:
    proto = model.proto
    if not proto.HasField("graph"):
        yield Flaw("empty model", "the model has no graph")
    if proto.ir_version <= 0:
        yield Flaw("bad IR version", f"the model's ir_version is {proto.ir_version or 'not set'}")
    elif proto.ir_version > latest_ir_version():
        reason = f"the model's ir_version is {proto.ir_version}, and the latest that dynmsg knows is"
        yield Flaw("bad IR version", f"{reason} {latest_ir_version()}")
    elif proto.ir_version < 3 and proto.opset_import:
        yield Flaw("too old IR version", "opset_import needs an ir_version of 3 or more", is_minor=True)
    if not model.opsets:
        yield Flaw("missing opset", "the model has no opset_import")
    for entry in (*proto.opset_import, *(entry for function in proto.functions for entry in function.opset_import)):
        if not -(2**31) <= entry.version < 2**31:
            yield Flaw(
                "bad opset", f"the opset {entry.version} of {brief(entry.domain)} is out of range", is_minor=True
            )
    for key, count in Counter(entry.key for entry in proto.metadata_props).items():
        if count > 1:
            yield Flaw("repeated key", f"metadata_props has the key {brief(key, 200)} {count} times", is_minor=True)


def _of_scope(model: OnnxModel, scope: OnnxScope) -> Iterator[Flaw]:
    proto, ir_version = scope.proto, model.proto.ir_version
    yield from repeats(filter(None, (node.name for node in scope.protos)), scope.within("nodes"))
    for info in proto.value_info:
        yield from type_flaws(info.type, scope.within(f"the value {brief(info.name, 200)}"), ir_version)
    if scope.is_function or not (scope.parent or model.proto.HasField("graph")):
        return
    if not proto.name:
        yield Flaw("missing name", f"{scope.title or 'the graph'} has no name", is_minor=scope.parent is None)
    yield from interface_flaws(scope, ir_version)
    if "" in scope.constants:
        yield Flaw("missing name", f"{scope.within('an initializer')} has no name", is_minor=True)
    for flaw in repeats(scope.constants, scope.within("initializers")):  # The runtime takes the last.
        yield flaw._replace(is_minor=True)
    if 0 < ir_version < 4 and (others := {tensor.name for tensor in proto.initializer}.difference(scope.inputs)):
        names = scope.within(f"the initializer {listed(sorted(brief(name, 200) for name in others), 3)}")
        yield Flaw("too old IR version", f"{names} is no input, which needs an ir_version of 4", is_minor=True)


def _of_functions(model: OnnxModel) -> Iterator[Flaw]:
    scopes = model.function_scopes
    yield from repeats((scope.label for scope in scopes), "functions")
    if len(scopes) > _MOST_FUNCTIONS:
        yield Flaw("too many functions", f"there are {len(scopes):,} functions, past the limit of {_MOST_FUNCTIONS:,}")
    calls = {scope: model.callees_in(scope) for scope in scopes}
    cycles = cycles_in(calls)
    for cycle in cycles:
        yield Flaw("cycle", f"there is a cycle of calls, through {listed([scope.title for scope in cycle])}")
    if not cycles and _has_deep_calls(calls):
        yield Flaw("too many functions", f"functions call each other more than {_DEEPEST_CALL} deep")
    for scope in scopes:
        _, name, _ = function_key(scope.proto)
        if not name:
            yield Flaw("missing name", "a function has no name")
        elif not scope.proto.HasField("domain"):
            yield Flaw("missing name", f"{scope.title} has no domain")
        yield from repeats(scope.results, scope.within("outputs"))
        yield from function_attribute_flaws(scope)


def _has_deep_calls(calls: dict[OnnxScope, list[OnnxScope]]) -> bool:
    level = set(calls)
    for _ in range(_DEEPEST_CALL):
        level = {callee for scope in level for callee in calls[scope]}
    return bool(level)


def _not_utf8(proto: Proto) -> Iterator[str]:
    """Yield the fields with a string that is not UTF-8, which the engine gives as bytes."""
    for field, value in proto.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _not_utf8(child)
        elif field.type == field.TYPE_STRING:
            strings = [value] if isinstance(value, (str, bytes)) else value
            if bytes in map(type, strings):
                yield field.full_name.removeprefix("onnx.")
