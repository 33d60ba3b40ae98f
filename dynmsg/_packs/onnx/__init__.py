"""The pack for ONNX's models and tensors. `dynmsg.onnx` is its public module."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from dynmsg._documents.inspector import Inspector
from dynmsg._documents.pack import Pack

if TYPE_CHECKING:
    from dynmsg._files.file_names import Conventions
    from dynmsg._messages.interface import Message
    from dynmsg._messages.views.view import View

_WITH_TENSORS = "onnx.ModelProto", "onnx.GraphProto", "onnx.TensorProto"


class _Onnx(Pack):
    package = "onnx"
    module = "dynmsg.onnx"
    functions = dict.fromkeys(("from_numpy", "to_numpy"), f"{__name__}.onnx_arrays")

    def conventions(self) -> Conventions:
        from dynmsg._files.file_names import Conventions

        test_data = [(f"{side}_[0-9].pb", None, "onnx.TensorProto") for side in ("input", "output")]
        return Conventions(
            files=[("*.onnx", "binary", "onnx.ModelProto"), *test_data],
            other_files=[("*.onnx[._]data", "the external data of an ONNX model: open the model, which names it")],
            folder_files=(),
            likely_messages=_WITH_TENSORS,
            likely_records=(),
            types_with_links=_WITH_TENSORS,
        )

    def view(self, full_name: str) -> View | None:
        if full_name != "onnx.TensorProto":
            return None
        from dynmsg._packs.onnx.onnx_view import OnnxTensorView

        return OnnxTensorView()

    def inspector(self, full_name: str) -> Inspector | None:
        if full_name not in _WITH_TENSORS:
            return None
        from dynmsg._packs.onnx.onnx_inspector import OnnxInspector

        return OnnxInspector()

    def linked_files(self, message: Message) -> Iterable[tuple[str, str | None]]:
        from dynmsg._packs.onnx.external_data import linked_files

        return linked_files(message)


PACK = _Onnx()
