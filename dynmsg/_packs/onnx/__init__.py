"""The pack for ONNX's models and tensors. `dynmsg.onnx` is its public module."""

from dynmsg._documents.pack import Pack
from dynmsg._packs import exports, part

_WITH_DATA_TYPE = (
    "TensorProto.data_type",
    "TypeProto.Tensor.elem_type",
    "TypeProto.SparseTensor.elem_type",
    "TypeProto.Map.key_type",
)

PACK = Pack(
    "onnx",
    package="onnx",
    module="dynmsg.onnx",
    functions=exports(
        "onnx",
        {
            "checks.soundness": "check",
            "models.model_diff": "change_lines diff",
            "models.overview": "summary",
            "models.weight_exchange": "export_weights move_weights set_weights weights",
            "surgery.bypassing": "bypass",
            "surgery.extracting": "extract",
            "surgery.input_shapes": "set_shape",
            "surgery.renaming": "rename",
            "tensors.onnx_arrays": "from_numpy to_numpy",
        },
    ),
    command="onnx",
    conventions=part("onnx.conventions.conventions"),
    views={"TensorProto": part("onnx.tensors.onnx_view.OnnxTensorView")},
    inspectors=dict.fromkeys(
        ["ModelProto", "GraphProto", "TensorProto"], part("onnx.models.onnx_inspector.OnnxInspector")
    ),
    named_numbers=dict.fromkeys(_WITH_DATA_TYPE, "TensorProto.DataType"),
    linked_files=part("onnx.tensors.external_data.linked_files"),
    new_sidecars=part("onnx.tensors.data_files.new_data_files"),
)
