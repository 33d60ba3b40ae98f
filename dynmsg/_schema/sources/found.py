"""What a source can hold besides finished files. `load` turns each into files, once it has read all sources."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple, Protocol, TypeGuard, runtime_checkable

from dynmsg._errors import SchemaError
from dynmsg._schema.schema_files import File

ARCHIVE_SUFFIXES = ".whl", ".zip", ".jar", ".aar"


class Resource(Protocol):
    """What is needed of `importlib.resources.abc.Traversable`, which is slow to import."""

    @property
    def name(self) -> str: ...
    def is_dir(self) -> bool: ...
    def is_file(self) -> bool: ...
    def iterdir(self) -> Iterator[Resource]: ...
    def read_bytes(self) -> bytes: ...


@runtime_checkable
class RemoteFolder(Protocol):
    """A resource whose files are asked for by name, since it may hold millions, or may not be listed."""

    def file_named(self, name: str) -> Resource | None: ...


def is_resource(source: object) -> TypeGuard[Resource]:
    """Say whether a source is a package's data that has no path."""
    methods = "is_dir", "is_file", "iterdir", "read_bytes"
    return not isinstance(source, os.PathLike) and all(hasattr(type(source), method) for method in methods)


class Uncompiled(NamedTuple):
    """A .proto file, with the import root to use if no `include` folder holds it. `load` compiles them together."""

    path: str
    default_root: str


class Packaged(NamedTuple):
    """The same for a resource. `name` is its path below that root, which it lacks if it cannot tell its folder."""

    file: Resource
    name: str
    default_root: Resource | None


class Archived(NamedTuple):
    """The .proto files of an archive, by their names in it."""

    texts: dict[str, bytes]
    origin: str


class Undecoded(NamedTuple):
    """Bytes that may be a descriptor set in any format, also compressed."""

    data: bytes
    origin: str


class Salvaged(NamedTuple):
    """A file from a source that was not meant as a schema. If it does not fit the others, it is left out."""

    file: File


class Served(NamedTuple):
    """The files that a gRPC server describes. `load` has the headers with which to ask for them."""

    address: str


Found = File | Uncompiled | Packaged | Archived | Undecoded | Salvaged | Served


def has_all_protos(protos: list[str], modules: list[str]) -> bool:
    """Say whether a folder's .proto files will do, which have comments. Generated code without its own means no."""
    return bool(protos) and {name.removesuffix(".proto") + "_pb2.py" for name in protos}.issuperset(modules)


def no_files(origin: str) -> SchemaError:
    return SchemaError("there are no .proto files here, and no _pb2.py files with a descriptor", file=origin)
