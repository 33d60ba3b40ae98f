"""Write the bundled descriptor set from a TensorFlow wheel: make_descriptors.py WHEEL OUT."""

import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg


def main(wheel: str, out: str) -> None:
    files = [file for file in dynmsg.load(wheel).descriptor_set().file if not file.name.endswith("_test.proto")]
    data = FileDescriptorSet(file=files).SerializeToString(deterministic=True)
    print(f"{len(files)} files, {len(dynmsg.load(data))} types, {len(data)} bytes")
    Path(out).write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
