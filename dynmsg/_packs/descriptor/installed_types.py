"""The pack's schema is that of the installed google.protobuf, so it knows each edition which that can load."""

from importlib import import_module

from dynmsg._wire.wire import delimited

_MODULES = "descriptor any source_context type api duration empty field_mask struct timestamp wrappers compiler.plugin"


def descriptor_set() -> bytes:
    modules = (import_module(f"google.protobuf.{name}_pb2") for name in _MODULES.split())
    return b"".join(delimited(1, module.DESCRIPTOR.serialized_pb) for module in modules)
