"""What `check`, `edit`, `info` and `diff` need to know about an ONNX model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from dynmsg._documents.pack import Flaw, Inspector, MessageAndFile
from dynmsg._errors import ArgumentValueError, brief
from dynmsg._messages.interface import Message, type_of
from dynmsg._packs.onnx.checks.soundness import UNCHECKED_FIELDS, graph_flaws, model_flaws
from dynmsg._packs.onnx.checks.tensor_flaws import NO_FOLDER, locations_of, tensor_flaws
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, class_named
from dynmsg._packs.onnx.tensors.external_data import DataFinder, is_external, tensors_in
from dynmsg._packs.onnx.tensors.onnx_storage import data_in
from dynmsg._tensors.versions import converted
from dynmsg.display import Line

if TYPE_CHECKING:
    from dynmsg import onnx


class OnnxInspector(Inspector):
    unchecked_fields = UNCHECKED_FIELDS

    def findings(self, message: Message, file: str | None, is_thorough: bool) -> Iterable[Flaw]:
        model = _model_of(message, file)
        if model is None:
            return tensor_flaws(message, DataFinder(file), 0, is_thorough)
        is_bare_graph = type_of(message).name == "onnx.GraphProto"
        return graph_flaws(model, is_thorough) if is_bare_graph else model_flaws(model, is_thorough)

    def facts(self, message: Message, file: str | None) -> Mapping[str, object]:
        from dynmsg._packs.onnx.models.overview import size_of

        model = _model_of(message, file)
        facts = size_of(model) if model else {}
        return facts if facts.get("largest") else {}

    def differences(self, old: MessageAndFile, new: MessageAndFile, tolerance: float) -> Iterator[Line]:
        """Compare the values of tensors that name external data in both. The diff itself has the others."""
        from dynmsg._tensors.distances_in_blocks import gap_between

        (old_message, old_file), (new_message, new_file) = old, new
        olds, news = _external(old_message), _external(new_message)
        if not news:
            return
        if old_file is None or new_file is None:
            raise ArgumentValueError(f"the data in {locations_of(news.values())} cannot be compared: {NO_FOLDER}")
        old_finder, new_finder = DataFinder(old_file), DataFinder(new_file)
        by_content = {tensor: tensor for tensor in olds.values()}
        by_name = {tensor.name: tensor for tensor in olds.values() if tensor.name}
        for path, tensor in news.items():
            earlier = by_content.get(tensor, by_name.get(tensor.name, olds.get(path)))
            label = f"  # name: {brief(tensor.name, 80)}", "comment"
            if earlier is None or (earlier.data_type, earlier.dims) != (tensor.data_type, tensor.dims):
                yield [(f"+ {path}", "added"), (f": its values, in {locations_of([tensor])}", ""), label]
                continue
            before, after = data_in(earlier, old_finder), data_in(tensor, new_finder)
            if before.data != after.data:
                gap = gap_between(before.in_blocks(), after.in_blocks(), tolerance)
                if gap.differing:
                    yield [(f"~ {path}", "changed"), (f": {gap}", ""), label]


def _model_of(message: Message, file: str | None) -> OnnxModel | None:
    """A bare graph gets a model that holds nothing else, and a tensor none."""
    name = type_of(message).name
    if name == "onnx.GraphProto":
        return OnnxModel(class_named("ModelProto")(graph=converted(message, class_named("GraphProto"))), file)
    return OnnxModel(message, file) if name == "onnx.ModelProto" else None


def _external(message: Message) -> dict[str, onnx.TensorProto]:
    """Return the tensors that name external data, by their paths."""
    return {path: tensor for path, tensor in tensors_in(message) if is_external(tensor)}
