"""The schemas that ship with dynmsg."""

from __future__ import annotations

import os

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from dynmsg._errors import NotFoundError, brief
from dynmsg._first_use import LOCK
from dynmsg._schema.schema import Schema, Types
from dynmsg._schema.schema_files import File

_MODULES = {"tensorflow": "dynmsg.tf"}
_LOADED: dict[str, Schema] = {}


def bundled(name: str) -> Schema:
    """Return a schema that ships with dynmsg, always the same object. There is one: `"tensorflow"`."""
    if not isinstance(name, str) or name not in _MODULES:
        raise NotFoundError(f"there is no bundled schema {brief(name)}", suggestion=", ".join(_MODULES))
    if name not in _LOADED:
        with LOCK:
            if name not in _LOADED:
                _LOADED[name] = _load(name)
    __import__(_MODULES[name])  # It installs the schema, so that the classes are at home there from the start.
    return _LOADED[name]


def _load(name: str) -> Schema:
    """Load a set without the checks of `load`, which it passed when it was made."""
    path = os.path.join(_folder(), f"{name}.binpb")
    with open(path, "rb") as file:
        types = Types(File(proto, path) for proto in FileDescriptorSet.FromString(file.read()).file)
    types.bundled_as = name
    return types.schema


def _folder() -> str:
    """Return where the sets are: inside an installed package, and beside it in the repository."""
    package = os.path.dirname(os.path.dirname(__file__))
    inside = os.path.join(package, "descriptors")
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(package), "descriptors")


bundled.__module__ = "dynmsg"  # Pickles name it, and only the public name is sure to last.
