"""The pack for TensorFlow's graphs, SavedModels, tensors and records. `dynmsg.tf` is its public module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg._documents.pack import Pack

if TYPE_CHECKING:
    from dynmsg._documents.pack import Companions
    from dynmsg._files.file_names import Conventions
    from dynmsg._messages.views.view import View


class _TensorFlow(Pack):
    package = "tensorflow"
    module = "dynmsg.tf"
    functions = {  # noqa: RUF012
        "rename_node": f"{__name__}.graphs.node_names",
        **dict.fromkeys(("rename_signature", "signatures"), f"{__name__}.graphs.signature_defs"),
        **dict.fromkeys(("clear_devices", "strip_default_attrs"), f"{__name__}.graphs.stripping"),
        **dict.fromkeys(("from_numpy", "to_numpy"), f"{__name__}.tensors.tensor_arrays"),
        **dict.fromkeys(("example_from_dict", "example_to_dict"), f"{__name__}.examples.example_dicts"),
        **dict.fromkeys(("examples_from_table", "examples_to_table"), f"{__name__}.examples.example_tables"),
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

    def companions(self) -> Companions:
        from dynmsg._packs.tensorflow import model_folders

        return model_folders


PACK = _TensorFlow()
