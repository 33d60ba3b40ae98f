"""TensorFlow's usual file names, and the types that its users' files most often hold."""

from dynmsg._files.file_names import Conventions


def conventions() -> Conventions:
    return Conventions(
        files=(
            ("saved_model.*", None, "tensorflow.SavedModel"),
            ("fingerprint.pb", None, "tensorflow.FingerprintDef"),
            ("keras_metadata.pb", None, "third_party.tensorflow.python.keras.protobuf.SavedMetadata"),
            ("projector_config.pbtxt", None, "third_party.tensorflow.python.keras.protobuf.ProjectorConfig"),
            ("checkpoint", "text", "tensorflow.CheckpointState"),
            ("*.meta", "binary", "tensorflow.MetaGraphDef"),
            ("*.tfevents.*", "tfrecord", "tensorflow.Event"),
            ("*.xplane.pb", None, "tensorflow.profiler.XSpace"),
        ),
        other_files=tuple(
            (f"{stem}.{suffix}", "part of a checkpoint, which is not protobuf: 'dynmsg tf variables' reads it")
            for stem in ("variables", "*ckpt*")
            for suffix in ("index", "data-*-of-*")
        ),
        folder_files=("saved_model.pb", "saved_model.pbtxt"),
        likely_messages=(
            "tensorflow.GraphDef",
            "tensorflow.SavedModel",
            "tensorflow.MetaGraphDef",
            "tensorflow.Example",
            "tensorflow.SequenceExample",
            "tensorflow.TensorProto",
            "tensorflow.ConfigProto",
            "tensorflow.RunMetadata",
            "tensorflow.NodeDef",
            "tensorflow.OpList",
            "tensorflow.KernelList",
        ),
        likely_records=(
            "tensorflow.Example",
            "tensorflow.SequenceExample",
            "tensorflow.Event",
            "tensorflow.TensorProto",
        ),
        telltales=(
            *("Placeholder", "Const", "Identity", "NoOp", "MatMul", "Conv2D", "Relu", "AddV2", "VarHandleOp"),
            *("VariableV2", "BiasAdd", "Softmax", "_output_shapes", "serving_default", "brain.Event:2"),
        ),
        own_formats=("tfrecord",),
    )
