"""The pack for protobuf's own types, with which a descriptor set opens as data."""

from dynmsg._documents.pack import Pack
from dynmsg._packs import part

PACK = Pack(
    "descriptor",
    package="google.protobuf",
    shares_package=True,
    descriptors=part("descriptor.installed_types.descriptor_set"),
    conventions=part("descriptor.conventions.conventions"),
)
