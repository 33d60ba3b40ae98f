"""How a descriptor set is told from other data."""

from dynmsg._files.file_names import Conventions


def conventions() -> Conventions:
    return Conventions(
        files=(),
        other_files=(),
        folder_files=(),
        likely_messages=("google.protobuf.FileDescriptorSet", "google.protobuf.FileDescriptorProto"),
        likely_records=(),
        telltales=("proto3", "editions"),
    )
