"""The pack for TensorFlow's graphs, SavedModels, tensors and records. `dynmsg.tf` is its public module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg._documents.pack import Pack

if TYPE_CHECKING:
    from collections.abc import Mapping

    from dynmsg._documents.pack import Companions, View
    from dynmsg._files.file_names import Conventions


class _TensorFlow(Pack):
    package = "tensorflow"
    module = "dynmsg.tf"
    functions = {  # noqa: RUF012
        "rename_node": f"{__name__}.graphs.node_names",
        **dict.fromkeys(("rename_signature", "signatures"), f"{__name__}.graphs.signature_defs"),
        **dict.fromkeys(("clear_devices", "strip_default_attrs"), f"{__name__}.graphs.stripping"),
        **dict.fromkeys(("from_numpy", "to_numpy"), f"{__name__}.tensors.tensor_arrays"),
        **dict.fromkeys(("example_from_dict", "example_to_dict"), f"{__name__}.tensors.tensor_arrays"),
    }
    command = "tf"
    is_default = True
    files_with_companions = ("saved_model.pb", "saved_model.pbtxt")

    def conventions(self) -> Conventions:
        from dynmsg._packs.tensorflow.conventions import CONVENTIONS

        return CONVENTIONS

    def views(self) -> Mapping[str, View]:
        from dynmsg._packs.tensorflow.tensors.tensor_display import tensor_summary

        return {"tensorflow.TensorProto": tensor_summary}

    def companions(self) -> Companions:
        from dynmsg._packs.tensorflow import model_folders

        return model_folders


PACK = _TensorFlow()
