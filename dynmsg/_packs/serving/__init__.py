"""The pack for TensorFlow Serving's requests, logs and configs. Its tensors have the view of TensorFlow's pack."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg._documents.pack import Pack

if TYPE_CHECKING:
    from dynmsg._documents.inspector import Inspector
    from dynmsg._files.file_names import Conventions


class _Serving(Pack):
    package = "tensorflow.serving"

    def conventions(self) -> Conventions:
        from dynmsg._files.file_names import Conventions

        log = "tensorflow.serving.PredictionLog"
        return Conventions(
            files=[("tf_serving_warmup_requests", "tfrecord", log)],
            other_files=(),
            folder_files=(),
            likely_messages=[f"{self.package}.{name}" for name in ("ModelServerConfig", "PredictRequest")],
            likely_records=[log],
        )

    def inspector(self, full_name: str) -> Inspector | None:
        if full_name.rpartition(".")[2] not in ("PredictRequest", "PredictResponse", "PredictionLog"):
            return None
        from dynmsg._packs.tensorflow.models.tf_inspector import inspector_for

        return inspector_for(full_name)


PACK = _Serving()
