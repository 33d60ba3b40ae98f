"""What `check`, `edit`, `info` and `diff` need to know about TensorFlow's models and tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from dynmsg._documents.inspector import Inspector
from dynmsg._errors import Error, warn
from dynmsg._packs.tensorflow.arguments import TfMessage, as_bundled, type_name
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.models.model_source import Model, model_of
from dynmsg._packs.tensorflow.models.soundness import findings_in
from dynmsg._packs.tensorflow.tensors.tensor_storage import fault_of
from dynmsg.display import Line


class TensorInspector(Inspector):
    def findings(self, message: TfMessage, file: str | None, is_thorough: bool) -> Iterable[str]:
        return filter(None, [fault_of(as_bundled(message))])


class ModelInspector(Inspector):
    def findings(self, message: TfMessage, file: str | None, is_thorough: bool) -> Iterable[str]:
        if not (model := _model(message, file)).meta_graphs:
            return ["the model has no meta graphs"]
        return (each.message for each in findings_in(model, is_thorough))

    def facts(self, message: TfMessage, file: str | None) -> dict[str, Any]:
        from dynmsg._packs.tensorflow.models.overview import size_of

        model = _model(message, file)
        try:
            facts = size_of(model, Graph(model.meta_graphs[0])) if model.meta_graphs else {}
        except Error as error:
            warn(None, f"the variables are not counted: {error}")
            return {}
        return facts if facts.get("largest") else {}

    def differences(self, old: tuple[Any, str], new: tuple[Any, str], tolerance: float) -> Iterator[Line]:
        models = _model(*old), _model(*new)
        if not (models[0].prefix and models[1].prefix) or prefixes.have_same_bytes(models[0].prefix, models[1].prefix):
            return
        from dynmsg._packs.tensorflow.models.model_diff import lines_of, variable_changes

        try:
            one, other = (each.bundle() for each in models)
            if (one is None) != (other is None):
                warn(new[1], "only one of the two models has its checkpoint, so the variables are not compared")
            elif one and other:
                yield from (line for change in variable_changes(one, other, tolerance) for line in lines_of(change))
        except Error as error:
            warn(None, f"not all variables are compared: {error}")


def _model(message: TfMessage, file: str | None) -> Model:
    is_empty = type_name(message) == "SavedModel" and not as_bundled(message).meta_graphs
    return Model([], None) if is_empty else model_of(message, file)
