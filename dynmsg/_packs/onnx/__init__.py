"""The pack for ONNX's models and tensors. `dynmsg.onnx` is its public module."""

from dynmsg._documents.pack import Pack
from dynmsg._packs import exports, part

PACK = Pack(
    "onnx",
    package="onnx",
    module="dynmsg.onnx",
    functions=exports("onnx", {"onnx_arrays": "from_numpy to_numpy"}),
    conventions=part("onnx.conventions.conventions"),
    views={"TensorProto": part("onnx.onnx_view.OnnxTensorView")},
    inspectors=dict.fromkeys(["ModelProto", "GraphProto", "TensorProto"], part("onnx.onnx_inspector.OnnxInspector")),
    linked_files=part("onnx.external_data.linked_files"),
)
