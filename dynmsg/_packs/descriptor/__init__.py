"""The pack for protobuf's own types, with which a descriptor set opens as data."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from dynmsg._documents.pack import Pack

if TYPE_CHECKING:
    from dynmsg._files.file_names import Conventions

_MODULES = "descriptor any source_context type api duration empty field_mask struct timestamp wrappers compiler.plugin"


class _Descriptor(Pack):
    package = "google.protobuf"
    shares_package = True

    def descriptor_set(self) -> bytes:
        """The files are those of the installed google.protobuf, so they know each edition that it can load."""
        from dynmsg._wire.wire import delimited

        modules = (import_module(f"google.protobuf.{name}_pb2") for name in _MODULES.split())
        return b"".join(delimited(1, module.DESCRIPTOR.serialized_pb) for module in modules)

    def conventions(self) -> Conventions:
        from dynmsg._files.file_names import Conventions

        likely = ["google.protobuf.FileDescriptorSet", "google.protobuf.FileDescriptorProto"]
        return Conventions((), (), (), likely_messages=likely, likely_records=(), telltales=("proto3", "editions"))


PACK = _Descriptor()
