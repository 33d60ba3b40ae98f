"""Write the bundled files: make_descriptors.py WHEELS_DIR OUT_DIR. It imports TensorFlow, to ask for its ops."""

import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg

# By pack, its wheel. Serving's comes after TensorFlow's, whose files it imports.
WHEELS = {"tensorflow": "tensorflow_cpu-*.whl", "serving": "tensorflow_serving_api-*.whl", "onnx": "onnx-*.whl"}


def descriptor_set(wheel: Path) -> bytes:
    files = [file for file in dynmsg.load(wheel).descriptor_set().file if not file.name.endswith("_test.proto")]
    data = FileDescriptorSet(file=files).SerializeToString(deterministic=True)
    print(f"{wheel.name}: {len(files)} files, {len(dynmsg.load(data))} types, {len(data)} bytes")
    return data


def op_list() -> bytes:
    """Return the ops of the installed TensorFlow, without their documentation."""
    from tensorflow.python.client import pywrap_tf_session as api

    ops = dynmsg.decode(api.TF_GetBuffer(api.TF_GetAllOpList()), "tensorflow.OpList")
    data = dynmsg.encode(dynmsg.edit(ops, "del ..summary", "del ..description", allow_empty=True))
    print(f"{len(dynmsg.get(ops, 'op'))} ops, {len(data)} bytes")
    return data


def main(wheels: Path, out: Path) -> None:
    for name, pattern in WHEELS.items():
        (out / f"{name}.binpb").write_bytes(descriptor_set(next(wheels.glob(pattern))))
    (out / "tensorflow_ops.binpb").write_bytes(op_list())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
