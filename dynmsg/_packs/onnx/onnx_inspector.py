"""What `check`, `edit`, `info` and `diff` need to know about an ONNX model."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from dynmsg._documents.inspector import Inspector
from dynmsg._errors import Error, brief, warn
from dynmsg._messages.interface import length_of
from dynmsg._packs.onnx.data_types import DATA_TYPES, TENSOR, raw_length, unpacked
from dynmsg._packs.onnx.external_data import external_data, is_external, location_of
from dynmsg._packs.onnx.onnx_storage import form_of, stored_in
from dynmsg._paths.query.selection import select
from dynmsg._tensors.distances_in_blocks import BLOCK, Gap, gap_between
from dynmsg._tensors.elements import Stored, Weight, totals_of
from dynmsg.display import Line


class OnnxInspector(Inspector):
    def findings(self, message: Any, file: str | None, is_thorough: bool) -> Iterator[str]:
        for graph in _top_graph(message):
            yield from _of_graph(graph, set())
        for match in select(message, f"..({TENSOR})"):
            if fault := _fault_of(match.value, _folder(file) if file else None):
                name = match.value.name
                yield f"{f'tensor {brief(name, 200)}' if name else match.path}: {fault}"

    def facts(self, message: Any, file: str | None) -> dict[str, Any]:
        weights = [
            Weight(tensor.name, dtype.name, list(tensor.dims), dtype.is_float)
            for graph in _top_graph(message)
            for tensor in graph.initializer
            if (dtype := DATA_TYPES.get(tensor.data_type))
        ]
        return {"variables": len(weights), **totals_of(weights)} if weights else {}

    def differences(self, old: tuple[Any, str], new: tuple[Any, str], tolerance: float) -> Iterator[Line]:
        """Compare the tensors whose fields are equal and name external data. The diff itself has the others."""
        folders = _folder(old[1]), _folder(new[1])
        others = {match.value for match in _external(new[0])} if folders[0] != folders[1] else set()
        for path, tensor in (match for match in _external(old[0]) if match.value in others):
            try:
                gap = _gap_in(tensor, folders, tolerance)
            except Error as error:
                warn(new[1], f"the external data is not compared: {error}")
                return
            if gap.differing:
                yield [(f"~ {path}", "changed"), (f": {gap}", ""), (f"  # name: {brief(tensor.name, 80)}", "comment")]

    def linked_files(self, message: Any, folder: str) -> Iterable[str]:
        return dict.fromkeys(location_of(match.value, folder) for match in _external(message))


def _folder(file: str) -> str:
    return os.path.dirname(os.path.abspath(file))


def _top_graph(message: Any) -> list[Any]:
    name = message.getDescriptorForType().name
    return [message.graph] if name == "ModelProto" else [message] if name == "GraphProto" else []


def _external(message: Any) -> list[Any]:
    return [match for match in select(message, f"..({TENSOR})") if is_external(match.value)]


def _of_graph(graph: Any, outer: set[str]) -> Iterator[str]:
    """Find names that nothing gives a value, or that get two. A graph inside a node also sees the `outer` names."""
    constants = [each.name for each in graph.initializer]
    constants += (each.values.name for each in getattr(graph, "sparse_initializer", ()))
    given = Counter([*constants, *(name for node in graph.node for name in node.output if name)])
    yield from (f"{count} values are named {brief(name, 200)}" for name, count in given.items() if count > 1)
    known = {*outer, *given, *(each.name for each in graph.input)}
    for node in graph.node:
        for name in node.input:
            if name and name not in known:  # An empty name leaves out an optional input.
                yield f"node {brief(node.name or node.op_type, 200)}: its input {brief(name, 200)} names nothing"
        for attribute in node.attribute:
            for inner in (*attribute.graphs, *([attribute.g] if attribute.hasField("g") else ())):
                yield from _of_graph(inner, known)
    yield from (f"the output {brief(each.name, 200)} names nothing" for each in graph.output if each.name not in known)


def _fault_of(tensor: Any, folder: str | None) -> str | None:
    if (tensor.data_type and tensor.data_type not in DATA_TYPES) or tensor.hasField("segment"):
        return None  # It may be sound, but there is no telling.
    if is_external(tensor) and folder is None:
        return None
    try:
        dtype = stored_in(tensor, folder, most=0).dtype
    except Error as error:
        return f"{error.file or str(error.path).rpartition('.')[2]}: {error.reason}"
    winner = "external_data" if is_external(tensor) else "raw_data" if length_of(tensor, "raw_data") else None
    return f"{dtype.field} has no effect, since {winner} is set" if winner and getattr(tensor, dtype.field) else None


def _gap_in(tensor: Any, folders: tuple[str, str], tolerance: float) -> Gap:
    dtype, shape = form_of(tensor)
    elements, step = math.prod(shape), BLOCK // max(dtype.size, 1)

    def blocks(folder: str) -> Iterator[Stored]:
        data = external_data(tensor, folder, raw_length(dtype, elements))
        for start in range(0, elements, step):
            count = min(step, elements - start)
            block = data.read(raw_length(dtype, start), raw_length(dtype, count))
            yield Stored(dtype, [count], count, unpacked(dtype, block, count))

    return gap_between(blocks(folders[0]), blocks(folders[1]), tolerance)
