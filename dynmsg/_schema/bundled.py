"""The schemas that ship with dynmsg."""

from __future__ import annotations

import os

from dynmsg._errors import NotFoundError, brief
from dynmsg._messages.registry import LOCK
from dynmsg._schema.schema import Schema, load

_MODULES = {"tensorflow": "dynmsg.tf"}
_LOADED: dict[str, Schema] = {}


def bundled(name: str) -> Schema:
    """Return a schema that ships with dynmsg, always the same object. There is one: `"tensorflow"`."""
    if not isinstance(name, str) or name not in _MODULES:
        raise NotFoundError(f"there is no bundled schema {brief(name)}", suggestion=", ".join(_MODULES))
    if name not in _LOADED:
        with LOCK:
            if name not in _LOADED:
                schema = load(os.path.join(_folder(), f"{name}.binpb"))
                schema._types.bundled_as = name
                _LOADED[name] = schema
    __import__(_MODULES[name])  # It installs the schema, so that the classes are at home there from the start.
    return _LOADED[name]


def _folder() -> str:
    """Return where the sets are: inside an installed package, and beside it in the repository."""
    package = os.path.dirname(os.path.dirname(__file__))
    inside = os.path.join(package, "descriptors")
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(package), "descriptors")


bundled.__module__ = "dynmsg"  # Pickles name it, and only the public name is sure to last.
