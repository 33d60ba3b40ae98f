"""The pack for TensorFlow's graphs, SavedModels, tensors and records. `dynmsg.tf` is its public module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg._documents.pack import Pack

if TYPE_CHECKING:
    from dynmsg._documents.inspector import Inspector
    from dynmsg._documents.pack import Companions
    from dynmsg._files.file_names import Conventions
    from dynmsg._messages.views.view import View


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
    files_with_companions = ("saved_model.pb", "saved_model.pbtxt")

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
        name = full_name.removeprefix("tensorflow.")
        if name not in ("GraphDef", "MetaGraphDef", "SavedModel", "TensorProto"):
            return None
        from dynmsg._packs.tensorflow.models.tf_inspector import ModelInspector, TensorInspector

        return TensorInspector() if name == "TensorProto" else ModelInspector()

    def companions(self) -> Companions:
        from dynmsg._packs.tensorflow import model_folders

        return model_folders


PACK = _TensorFlow()
