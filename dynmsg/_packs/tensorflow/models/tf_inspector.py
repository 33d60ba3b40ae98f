"""What `check`, `edit`, `info` and `diff` need to know about TensorFlow's models and tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from dynmsg._documents.pack import Flaw, Inspector, MessageAndFile
from dynmsg._errors import Error, LossError, warn
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import as_bundled, type_name
from dynmsg._packs.tensorflow.checkpoints.state_file import state_flaws
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.models.model_source import Model, model_of
from dynmsg._packs.tensorflow.models.soundness import UNCHECKED_FIELDS, findings_in
from dynmsg._packs.tensorflow.tensors.tensor_storage import fault_of
from dynmsg._paths.recipes import quiet_select
from dynmsg.display import Line


class TensorInspector(Inspector):
    unchecked_fields = UNCHECKED_FIELDS

    def findings(self, message: Message, file: str | None, is_thorough: bool) -> Iterator[Flaw]:
        if type_name(message) == "TensorProto":
            tensors = [("", message)]
        else:
            matches = quiet_select(message, "..(tensorflow.TensorProto)")
            tensors = [(f"{match.path}: ", match.value) for match in matches]
        for where, tensor in tensors:
            if fault := fault_of(as_bundled(tensor)):
                yield Flaw("bad tensor", where + fault)


class StateInspector(Inspector):
    def findings(self, message: Message, file: str | None, is_thorough: bool) -> Iterable[Flaw]:
        """An edit may well name another place, for a folder that is about to move."""
        return state_flaws(as_bundled(message), file) if file and is_thorough else ()


class ModelInspector(Inspector):
    unchecked_fields = UNCHECKED_FIELDS

    def findings(self, message: Message, file: str | None, is_thorough: bool) -> Iterable[Flaw]:
        if not (model := _model(message, file)).meta_graphs:
            return [Flaw("empty model", "the model has no meta graphs")]
        return findings_in(model, is_thorough)

    def facts(self, message: Message, file: str | None) -> Mapping[str, object]:
        from dynmsg._packs.tensorflow.models.overview import size_of

        model = _model(message, file)
        try:
            facts = size_of(model, Graph(model.meta_graphs[0])) if model.meta_graphs else {}
        except LossError:
            raise
        except Error as error:
            warn(None, f"the variables are not counted: {error}")
            return {}
        return facts if facts.get("largest") else {}

    def differences(self, old: MessageAndFile, new: MessageAndFile, tolerance: float) -> Iterator[Line]:
        models = _model(*old), _model(*new)
        # A graph, or a model's message under some other name, is all that there is of it.
        if any(model.prefix is None and not model.is_piped for model in models):
            return
        from dynmsg._graphs.changes import change_lines
        from dynmsg._packs.tensorflow.models.sidecar_diff import sidecar_changes

        for change in sidecar_changes(*models, tolerance):
            yield from change_lines(change)


def _model(message: Message, file: str | None) -> Model:
    if type_name(message) == "SavedModel" and not as_bundled(message).meta_graphs:
        return Model([], None)
    return model_of(message, file)
