"""The pack for TensorFlow's graphs, SavedModels, tensors and records. `dynmsg.tf` is its public module."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dynmsg._documents.pack import ModelFolder, Pack

if TYPE_CHECKING:
    from dynmsg._documents.inspector import Inspector
    from dynmsg._files.file_names import Conventions
    from dynmsg._messages.interface import Message
    from dynmsg._messages.views.view import View


_INSPECTED = (
    *("GraphDef", "MetaGraphDef", "SavedModel", "CheckpointState"),
    *("TensorProto", "AttrValue", "NodeDef", "FunctionDef", "FunctionDefLibrary"),
)


def _needed_by(message: Message) -> list[str]:
    from dynmsg._packs.tensorflow.model_folders import needed_by

    return needed_by(message)


# TensorFlow loads a model without a fingerprint, while a stale one would give two models one identity.
SAVED_MODEL = ModelFolder(
    "SavedModel", {"binary": "saved_model.pb", "text": "saved_model.pbtxt"}, ["fingerprint.pb"], _needed_by
)


class _TensorFlow(Pack):
    package = "tensorflow"
    module = "dynmsg.tf"
    functions = {  # noqa: RUF012
        name: f"{__name__}.{module}"
        for module, names in {
            "checkpoints.checkpoint": "Checkpoint variables write_checkpoint",
            "checkpoints.variable_edits": "rename_variable set_variable",
            "events": "scalars",
            "examples.example_dicts": "example_from_dict example_to_dict",
            "examples.example_tables": "examples_from_table examples_to_table",
            "examples.feature_statistics": "features",
            "graphs.node_names": "rename_node",
            "graphs.signature_defs": "rename_signature signatures",
            "graphs.stripping": "clear_devices strip_default_attrs",
            "models.model_diff": "diff",
            "models.overview": "summary",
            "models.soundness": "check",
            "surgery.bypassing": "bypass",
            "surgery.extracting": "extract",
            "surgery.input_shapes": "set_shape",
            "tensors.tensor_arrays": "from_numpy to_numpy",
        }.items()
        for name in names.split()
    }
    command = "tf"
    is_default = True
    model_folder = SAVED_MODEL

    def conventions(self) -> Conventions:
        from dynmsg._packs.tensorflow.conventions import CONVENTIONS

        return CONVENTIONS

    def view(self, full_name: str) -> View | None:
        if full_name == "tensorflow.TensorProto":
            from dynmsg._packs.tensorflow.tensors.tensor_view import TensorView

            return TensorView()
        if full_name == "tensorflow.Feature":
            from dynmsg._packs.tensorflow.examples.features import FeatureView

            return FeatureView()
        return None

    def inspector(self, full_name: str) -> Inspector | None:
        if full_name.removeprefix("tensorflow.") not in _INSPECTED:
            return None
        from dynmsg._packs.tensorflow.models.tf_inspector import inspector_for

        return inspector_for(full_name)

    def sidecars(self, file: str) -> Iterable[str]:
        if os.path.basename(file) in SAVED_MODEL.message_files.values():
            from dynmsg._packs.tensorflow.model_folders import sidecars_in

            return sidecars_in(os.path.dirname(file))
        if file.endswith(".meta"):
            from dynmsg._packs.tensorflow.checkpoints.prefixes import files_at

            return files_at(file.removesuffix(".meta"))
        return ()


PACK = _TensorFlow()
