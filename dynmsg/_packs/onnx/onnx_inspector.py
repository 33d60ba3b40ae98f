"""What `check`, `edit`, `info` and `diff` need to know about an ONNX model."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dynmsg._documents.pack import NOT_CHECKED, Flaw, Inspector, MessageAndFile
from dynmsg._errors import ArgumentValueError, Error, brief, listed
from dynmsg._messages.interface import Message, length_of
from dynmsg._packs.onnx.data_types import DATA_TYPES, raw_length, unpacked
from dynmsg._packs.onnx.external_data import DataFinder, ExternalData, is_external, tensors_in
from dynmsg._packs.onnx.onnx_storage import LISTS, form_of, stored_in
from dynmsg._tensors.distances_in_blocks import BLOCK, gap_between
from dynmsg._tensors.elements import Dtype, StoredTensor, Weight, totals_of
from dynmsg.display import Line

if TYPE_CHECKING:
    from dynmsg import onnx

_NO_FOLDER = "a pipe or an open stream has no folder in which to find it"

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

    def findings(self, message: Message, file: str | None, is_thorough: bool) -> Iterator[Flaw]:
        if (graph := _top_graph(message)) is not None:
            yield from _of_graph(graph, set())
        for function in getattr(message, "functions", ()):
            for flaw in _of_nodes(function.node, function.input, function.output, set()):
                yield flaw._replace(message=f"function {brief(function.name, 200)}: {flaw.message}")
        finder = DataFinder(file)
        unread = []
        for path, tensor in tensors_in(message):
            if is_external(tensor) and not finder.can_find(tensor):
                unread.append(tensor)
            for flaw in _flaws_of(tensor, finder):
                title = f"tensor {brief(tensor.name, 200)}" if tensor.name else path
                yield flaw._replace(message=f"{title}: {flaw.message}")
        if unread and is_thorough:
            yield Flaw(NOT_CHECKED, f"the data in {_locations(unread)} is not checked: {_NO_FOLDER}")

    def facts(self, message: Message, file: str | None) -> Mapping[str, object]:
        graph = _top_graph(message)
        if graph is None:
            return {}
        weights = [
            Weight(tensor.name, dtype.name, list(tensor.dims), dtype.is_float)
            for tensor in graph.initializer
            if (dtype := DATA_TYPES.get(tensor.data_type))
        ]
        return {"variables": len(weights), **totals_of(weights)} if weights else {}

    def differences(self, old: MessageAndFile, new: MessageAndFile, tolerance: float) -> Iterator[Line]:
        """Compare the values of tensors that name external data in both. The diff itself has the others."""
        (old_message, old_file), (new_message, new_file) = old, new
        olds, news = _external(old_message), _external(new_message)
        if not news:
            return
        if old_file is None or new_file is None:
            raise ArgumentValueError(f"the data in {_locations(news.values())} cannot be compared: {_NO_FOLDER}")
        old_finder, new_finder = DataFinder(old_file), DataFinder(new_file)
        by_content = {tensor: tensor for tensor in olds.values()}
        by_name = {tensor.name: tensor for tensor in olds.values() if tensor.name}
        for path, tensor in news.items():
            earlier = by_content.get(tensor, by_name.get(tensor.name, olds.get(path)))
            label = f"  # name: {brief(tensor.name, 80)}", "comment"
            if earlier is None or (earlier.data_type, earlier.dims) != (tensor.data_type, tensor.dims):
                yield [(f"+ {path}", "added"), (f": its values, in {_locations([tensor])}", ""), label]
                continue
            dtype, shape = form_of(tensor)
            elements = math.prod(shape)
            before = old_finder.find(earlier, raw_length(dtype, elements))
            after = new_finder.find(tensor, raw_length(dtype, elements))
            if before != after:  # Otherwise both name the same bytes.
                gap = gap_between(_blocks(before, dtype, elements), _blocks(after, dtype, elements), tolerance)
                if gap.differing:
                    yield [(f"~ {path}", "changed"), (f": {gap}", ""), label]


def _top_graph(message: Message) -> onnx.GraphProto | None:
    name = message.getDescriptorForType().name
    if name == "ModelProto":
        return message.getField("graph")
    return message if name == "GraphProto" else None


def _external(message: Message) -> dict[str, onnx.TensorProto]:
    """Return the tensors that name external data, by their paths."""
    return {path: tensor for path, tensor in tensors_in(message) if is_external(tensor)}


def _locations(tensors: Iterable[onnx.TensorProto]) -> str:
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return listed(list(dict.fromkeys(brief(entry.value, 200) for entry in entries if entry.key == "location")))


def _of_graph(graph: onnx.GraphProto, outer: set[str]) -> Iterator[Flaw]:
    constants = [tensor.name for tensor in graph.initializer]
    constants += (sparse.values.name for sparse in getattr(graph, "sparse_initializer", ()))
    has_default = set(constants)  # An initializer may be an input's default.
    inputs = [value.name for value in graph.input if value.name not in has_default]
    return _of_nodes(graph.node, [*constants, *inputs], [value.name for value in graph.output], outer)


def _of_nodes(
    nodes: Sequence[onnx.NodeProto], inputs: Iterable[str], outputs: Iterable[str], outer: set[str]
) -> Iterator[Flaw]:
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


def _flaws_of(tensor: onnx.TensorProto, finder: DataFinder) -> Iterator[Flaw]:
    """A refusal to follow a location out of the folder is a flaw too, so it does not stop other edits."""
    if (tensor.data_type and tensor.data_type not in DATA_TYPES) or tensor.hasField("segment"):
        return  # It may be sound, but there is no telling.
    if unused := _unused_values(tensor):
        yield Flaw("unused values", unused)
    try:
        if is_external(tensor) and not finder.can_find(tensor):
            form_of(tensor)
        else:
            stored_in(tensor, finder, most=0)
    except Error as error:
        where = error.file or (error.path or "external_data").rpartition(".")[2]
        yield Flaw("bad tensor", f"{where}: {error.reason}")


def _unused_values(tensor: onnx.TensorProto) -> str | None:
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


def _blocks(data: ExternalData, dtype: Dtype, elements: int) -> Iterator[StoredTensor]:
    step = BLOCK // max(dtype.size, 1)
    for start in range(0, elements, step):
        count = min(step, elements - start)
        block = data.read(raw_length(dtype, start), raw_length(dtype, count))
        yield StoredTensor(dtype, [count], count, unpacked(dtype, block, count))
