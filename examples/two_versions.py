"""Use two versions of TensorFlow's schema in one process, and move a message from one to the other and back.

    python examples/two_versions.py [OLD_SCHEMA]

OLD_SCHEMA is anything that `dynmsg.load` takes, such as the wheel of TensorFlow 1.15. Without it, a small descriptor
set that is built here stands in: a NodeDef as it was before it had a full type.
"""

from __future__ import annotations

import sys

from google.protobuf import descriptor_pb2  # type: ignore[import-untyped, unused-ignore]

import dynmsg
from dynmsg.tf import GraphDef, NodeDef


def stand_in() -> descriptor_pb2.FileDescriptorSet:
    files, Field = descriptor_pb2.FileDescriptorSet(), descriptor_pb2.FieldDescriptorProto
    file = files.file.add(name="tensorflow/core/framework/node_def.proto", package="tensorflow", syntax="proto3")
    node = file.message_type.add(name="NodeDef")
    for number, name in enumerate(["name", "op", "input", "device"], start=1):
        label = Field.LABEL_REPEATED if name == "input" else Field.LABEL_OPTIONAL
        node.field.add(name=name, number=number, type=Field.TYPE_STRING, label=label)
    return files


def main() -> None:
    OldNodeDef = dynmsg.load(sys.argv[1] if len(sys.argv) > 1 else stand_in())["tensorflow.NodeDef"]
    node = NodeDef(name="sum", op="AddV2", input=["a", "b"], experimental_type={"type_id": "TFT_PRODUCT"})

    old = OldNodeDef.newBuilder().mergeFrom(node).setName("total").build()
    print("field numbers that the old version keeps without knowing them:", list(old.getUnknownFields().asMap()))

    try:
        GraphDef.newBuilder().addNode(old)
    except TypeError as error:
        print("versions do not mix by accident:", error)

    back = NodeDef.newBuilder().mergeFrom(old).build()
    print("back in the new version:", repr(back))


if __name__ == "__main__":
    main()
