"""The pack for TensorFlow Serving's requests, logs and configs. Its tensors have the view of TensorFlow's pack."""

from dynmsg._documents.pack import Pack
from dynmsg._packs import part

PACK = Pack(
    "serving",
    package="tensorflow.serving",
    conventions=part("serving.conventions.conventions"),
    inspectors=dict.fromkeys(
        ["PredictRequest", "PredictResponse", "PredictionLog"], part("tensorflow.models.tf_inspector.TensorInspector")
    ),
)
