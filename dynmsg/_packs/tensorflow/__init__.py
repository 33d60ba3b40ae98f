"""The pack for TensorFlow's graphs, SavedModels, tensors and records. `dynmsg.tf` is its public module."""

from dynmsg._documents.pack import ModelFolder, Pack
from dynmsg._packs import exports, part

SAVED_MODEL = ModelFolder(
    "SavedModel",
    message_files={"binary": "saved_model.pb", "text": "saved_model.pbtxt"},
    digests=["fingerprint.pb"],  # TensorFlow loads a model without one, but a stale one gives two models one identity.
    needed_by=part("tensorflow.model_folders.needed_by"),
)

PACK = Pack(
    "tensorflow",
    package="tensorflow",
    is_default=True,
    module="dynmsg.tf",
    functions=exports(
        "tensorflow",
        {
            "checkpoints.checkpoint": "Checkpoint export_variables variables write_checkpoint",
            "checkpoints.prefixes": "names_checkpoint",
            "checkpoints.variable_edits": "drop_variables rename_variable set_variable set_weights",
            "events": "scalars",
            "examples.example_dicts": "example_from_dict example_to_dict",
            "examples.example_tables": "examples_from_table examples_to_table",
            "examples.feature_statistics": "features",
            "freezing.frozen_graph": "freeze",
            "graphs.counting": "count_parts",
            "graphs.node_names": "rename_node",
            "graphs.signature_defs": "rename_signature signatures",
            "graphs.stripping": "clear_devices strip_default_attrs",
            "models.model_diff": "change_lines diff",
            "models.overview": "summary",
            "models.soundness": "check",
            "surgery.bypassing": "bypass",
            "surgery.extracting": "extract",
            "surgery.input_shapes": "set_shape",
            "surgery.signature_keys": "rename_input rename_output",
            "tensors.tensor_arrays": "from_numpy to_numpy",
        },
    ),
    command="tf",
    conventions=part("tensorflow.conventions.conventions"),
    views={
        "TensorProto": part("tensorflow.tensors.tensor_view.TensorView"),
        "Feature": part("tensorflow.examples.features.FeatureView"),
    },
    inspectors={
        **dict.fromkeys(
            ["GraphDef", "MetaGraphDef", "SavedModel"], part("tensorflow.models.tf_inspector.ModelInspector")
        ),
        **dict.fromkeys(
            ["TensorProto", "AttrValue", "NodeDef", "FunctionDef", "FunctionDefLibrary"],
            part("tensorflow.models.tf_inspector.TensorInspector"),
        ),
        "CheckpointState": part("tensorflow.models.tf_inspector.StateInspector"),
    },
    model_folder=SAVED_MODEL,
    sidecars=part("tensorflow.checkpoints.prefixes.sidecars_of"),
    weights=part("tensorflow.checkpoints.prefixes.weights_of"),
)
