"""ONNX's usual file names, and the types that its users' files most often hold."""

from dynmsg._files.file_names import Conventions

_WITH_TENSORS = "onnx.ModelProto", "onnx.GraphProto", "onnx.TensorProto"


def conventions() -> Conventions:
    return Conventions(
        files=(
            ("*.onnx", "binary", "onnx.ModelProto"),
            ("input_[0-9].pb", None, "onnx.TensorProto"),
            ("output_[0-9].pb", None, "onnx.TensorProto"),
        ),
        other_files=[("*.onnx[._]data", "the external data of an ONNX model: open the model, which names it")],
        folder_files=(),
        likely_messages=_WITH_TENSORS,
        likely_records=(),
        types_with_links=_WITH_TENSORS,
    )
