"""What `check`, `edit`, `info` and `diff` need to know about an ONNX model."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from dynmsg._documents.inspector import NOT_CHECKED, Flaw, Inspector
from dynmsg._errors import ArgumentValueError, Error, brief, listed
from dynmsg._messages.interface import folder_of, length_of
from dynmsg._packs.onnx.data_types import DATA_TYPES, TENSOR, raw_length, unpacked
from dynmsg._packs.onnx.external_data import external_data, is_external
from dynmsg._packs.onnx.onnx_storage import LISTS, form_of, stored_in
from dynmsg._paths.query.selection import select
from dynmsg._paths.walking.misses import quietly
from dynmsg._tensors.distances_in_blocks import BLOCK, Gap, gap_between
from dynmsg._tensors.elements import StoredTensor, Weight, totals_of
from dynmsg.display import Line

_ONLY_LOCAL = "it is read only beside a model in a local folder"

# What no check reads. An edit that changes nothing else needs no checking.
_UNCHECKED_FIELDS = frozenset(
    f"onnx.{holder}.{name}"
    for holder, names in {
        "ModelProto": "ir_version opset_import producer_name producer_version domain model_version",
        "GraphProto": "name value_info",
        "NodeProto": "name op_type domain",
        "AttributeProto": "f i s floats ints strings",
        "ValueInfoProto": "type",
        "TensorProto": "",
    }.items()
    for name in (*names.split(), "doc_string", "metadata_props")
)


class OnnxInspector(Inspector):
    unchecked_fields = _UNCHECKED_FIELDS

    def findings(self, message: Any, file: str | None, is_thorough: bool) -> Iterator[Flaw]:
        for graph in _top_graph(message):
            yield from _of_graph(graph, set())
        for function in getattr(message, "functions", ()):
            for flaw in _of_nodes(function.node, function.input, function.output, set()):
                yield flaw._replace(message=f"function {brief(function.name, 200)}: {flaw.message}")
        unread = []
        for path, tensor in _tensors_in(message):
            if file is None and is_external(tensor):
                unread.append(tensor)
            for flaw in _flaws_of(tensor, _folder(file) if file else None):
                title = f"tensor {brief(tensor.name, 200)}" if tensor.name else path
                yield flaw._replace(message=f"{title}: {flaw.message}")
        if unread and is_thorough:
            yield Flaw(NOT_CHECKED, f"the data in {_locations(unread)} is not checked: {_ONLY_LOCAL}")

    def facts(self, message: Any, file: str | None) -> dict[str, Any]:
        weights = [
            Weight(tensor.name, dtype.name, list(tensor.dims), dtype.is_float)
            for graph in _top_graph(message)
            for tensor in graph.initializer
            if (dtype := DATA_TYPES.get(tensor.data_type))
        ]
        return {"variables": len(weights), **totals_of(weights)} if weights else {}

    def differences(self, old: tuple[Any, str | None], new: tuple[Any, str | None], tolerance: float) -> Iterator[Line]:
        """Compare the values of tensors that name external data in both. The diff itself has the others."""
        olds, news = _external(old[0]), _external(new[0])
        if not news:
            return
        if old[1] is None or new[1] is None:
            locations = _locations(match.value for match in news)
            raise ArgumentValueError(f"the data in {locations} cannot be compared: {_ONLY_LOCAL}")
        folders = _folder(old[1]), _folder(new[1])
        unchanged, by_path = {tensor for _, tensor in olds}, dict(olds)
        by_name = {tensor.name: tensor for _, tensor in olds if tensor.name}
        for path, tensor in news:
            earlier = tensor if tensor in unchanged else by_name.get(tensor.name, by_path.get(path))
            label = f"  # name: {brief(tensor.name, 80)}", "comment"
            if earlier is None or (earlier.data_type, earlier.dims) != (tensor.data_type, tensor.dims):
                yield [(f"+ {path}", "added"), (f": its values, in {_locations([tensor])}", ""), label]
            elif earlier is tensor and folders[0] == folders[1]:  # Both name the same bytes, which need only be there.
                stored_in(tensor, folders[0], most=0)
            elif (gap := _gap_in((earlier, tensor), folders, tolerance)).differing:
                yield [(f"~ {path}", "changed"), (f": {gap}", ""), label]


def _folder(file: str) -> str:
    return os.path.dirname(os.path.abspath(file))


def _top_graph(message: Any) -> list[Any]:
    name = message.getDescriptorForType().name
    return [message.graph] if name == "ModelProto" else [message] if name == "GraphProto" else []


@quietly()
def _tensors_in(message: Any) -> list[Any]:
    return list(select(message, f"..({TENSOR})"))


def _external(message: Any) -> list[Any]:
    return [match for match in _tensors_in(message) if is_external(match.value)]


def _locations(tensors: Iterable[Any]) -> str:
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return listed(list(dict.fromkeys(brief(entry.value, 200) for entry in entries if entry.key == "location")))


def _of_graph(graph: Any, outer: set[str]) -> Iterator[Flaw]:
    constants = [tensor.name for tensor in graph.initializer]
    constants += (sparse.values.name for sparse in getattr(graph, "sparse_initializer", ()))
    has_default = set(constants)  # An initializer may be an input's default.
    inputs = [value.name for value in graph.input if value.name not in has_default]
    return _of_nodes(graph.node, [*constants, *inputs], [value.name for value in graph.output], outer)


def _of_nodes(nodes: Iterable[Any], inputs: Iterable[str], outputs: Iterable[str], outer: set[str]) -> Iterator[Flaw]:
    """Find names that nothing gives a value, or that get two. A graph inside a node also sees the `outer` names."""
    given = Counter([*inputs, *(name for node in nodes for name in node.output if name)])
    for name, count in given.items():
        if count > 1:
            yield Flaw("repeated name", f"{count} values are named {brief(name, 200)}", count - 1)
    known = {*outer, *given}
    for node in nodes:
        for name in node.input:
            if name and name not in known:  # An empty name leaves out an optional input.
                title = f"node {brief(node.name or node.op_type, 200)}"
                yield Flaw("dangling input", f"{title}: its input {brief(name, 200)} names nothing")
        for attribute in node.attribute:
            if attribute.hasField("g"):
                yield from _of_graph(attribute.g, known)
            for inner in attribute.graphs:
                yield from _of_graph(inner, known)
    for name in outputs:
        if name not in known:
            yield Flaw("dangling output", f"the output {brief(name, 200)} names nothing")


def _flaws_of(tensor: Any, folder: str | None) -> Iterator[Flaw]:
    """A refusal to follow a location out of the folder is a flaw too, so it does not stop other edits."""
    if (tensor.data_type and tensor.data_type not in DATA_TYPES) or tensor.hasField("segment"):
        return  # It may be sound, but there is no telling.
    if unused := _unused_values(tensor):
        yield Flaw("unused values", unused)
    folder = folder_of(tensor) or folder  # It may have come from another model.
    try:
        if is_external(tensor) and folder is None:
            form_of(tensor)
        else:
            stored_in(tensor, folder, most=0)
    except Error as error:
        where = error.file or (error.path or "external_data").rpartition(".")[2]
        yield Flaw("bad tensor", f"{where}: {error.reason}")


def _unused_values(tensor: Any) -> str | None:
    """Say which field has values that no runtime reads, since the tensor's are elsewhere."""
    filled = [name for name in LISTS if len(getattr(tensor, name, ()))]
    if length_of(tensor, "raw_data"):
        filled.insert(0, "raw_data")
    if is_external(tensor):
        filled.insert(0, "external_data")
    if len(filled) < 2:
        return None
    own = DATA_TYPES[tensor.data_type].field if tensor.data_type in DATA_TYPES else None
    used = own if filled[0] in LISTS and own in filled else filled[0]
    return f"{next(name for name in filled if name != used)} has no effect, since {used} is set"


def _gap_in(tensors: tuple[Any, Any], folders: tuple[str, str], tolerance: float) -> Gap:
    dtype, shape = form_of(tensors[0])
    elements, step = math.prod(shape), BLOCK // max(dtype.size, 1)

    def blocks(tensor: Any, folder: str) -> Iterator[StoredTensor]:
        data = external_data(tensor, folder, raw_length(dtype, elements))
        for start in range(0, elements, step):
            count = min(step, elements - start)
            block = data.read(raw_length(dtype, start), raw_length(dtype, count))
            yield StoredTensor(dtype, [count], count, unpacked(dtype, block, count))

    return gap_between(blocks(tensors[0], folders[0]), blocks(tensors[1], folders[1]), tolerance)
