"""TensorFlow Serving's usual file names, and the types that its users' files most often hold."""

from dynmsg._files.file_names import Conventions


def conventions() -> Conventions:
    return Conventions(
        files=[("tf_serving_warmup_requests", "tfrecord", "tensorflow.serving.PredictionLog")],
        other_files=(),
        folder_files=(),
        likely_messages=("tensorflow.serving.ModelServerConfig", "tensorflow.serving.PredictRequest"),
        likely_records=("tensorflow.serving.PredictionLog",),
    )
