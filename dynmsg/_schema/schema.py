"""`Schema`, and the functions that make one."""

from __future__ import annotations

import operator
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from dynmsg._descriptors.engine import Descriptor, is_message
from dynmsg._errors import ArgumentTypeError, NotFoundError, brief, described, nearest
from dynmsg._first_use import LOCK
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.catalog import Catalog
from dynmsg._schema.modules import Homes
from dynmsg._schema.schema_files import File

_Path = str | os.PathLike[str]
Reduction = tuple[Callable[..., object], tuple[object, ...]]  # A call that makes an object again, for pickle.

LIVE: weakref.WeakValueDictionary[bytes, Types] = weakref.WeakValueDictionary()  # By token, oldest first.


class Types(Catalog):
    """A catalog with its place in the process.

    Attributes:
        token: Tells this schema from every other, also in other processes.
        found_by: If it ships with dynmsg: the function that returns it in any process, with its arguments.
        pickled: What `pickling` has worked out about it.
    """

    found_by: Reduction | None = None
    pickled: Any = None

    def __init__(self, files: Iterable[File], token: bytes | None = None) -> None:
        super().__init__(files)
        self.homes = Homes(self)
        self.schema: Schema = object.__new__(Schema)
        self.schema._types = self
        self.token = token or os.urandom(12)
        with LOCK:  # Others iterate over it.
            LIVE[self.token] = self

    def place(self, descriptor: Descriptor) -> tuple[str, str]:
        return self.homes.of(descriptor.file.package), self.python_name(descriptor)

    def reduction(self, descriptor: Descriptor | None) -> tuple[Any, ...]:
        """Say how a type pickles, or with None, the whole schema."""
        if self.found_by:
            return self.found_by if descriptor is None else (operator.getitem, (self.schema, descriptor.full_name))
        from dynmsg._schema import pickling

        return pickling.reduction(self, descriptor)


class Schema(Mapping[str, Any]):
    """Message and enum classes by full name, in a pool of their own. `load` makes one.

    A class is made when it is first asked for. The entry types of maps can be looked up, but are not listed.
    """

    _types: Types

    def __init__(self) -> None:
        raise ArgumentTypeError("a Schema is made by load()")

    def __getitem__(self, name: str) -> Any:
        descriptor = self._types.descriptor(name)
        if descriptor is None:
            raise self._not_found(name, self)
        return self._types.class_of(descriptor)

    def __contains__(self, name: object) -> bool:
        return self._types.descriptor(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._types.listed())

    def __len__(self) -> int:
        return len(self._types.listed())

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Schema of {len(self)} types in {len(self._types.files)} files>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._types.reduction(None)

    def _not_found(self, name: object, choices: Iterable[str]) -> NotFoundError:
        by_short_name = {choice.rpartition(".")[2]: choice for choice in sorted(choices, key=len, reverse=True)}
        short = nearest(str(name).rpartition(".")[2], by_short_name)
        return NotFoundError(f"the schema has no type {brief(name, 100)}", suggestion=by_short_name.get(short or ""))

    def find(self, name: str) -> type[Message]:
        """Return the message class with a full name, or with a short one that only it has.

        A short name is the end of a full one. A top-level type goes before nested ones of the same name.

        Raises:
            NotFoundError: No message has the name, or several do.
        """
        cls: type[Message] = self._types.class_of(find_descriptor(self, name))
        return cls

    def install(self, module: str, package: str = "") -> ModuleType:
        """Make a package's types importable from a module, and its sub-packages from sub-modules. Return the module.

        `install(__name__)` adds them to the calling module, whose own names win.

        Raises:
            SchemaError: The schema lacks the package, or the name belongs to another module or schema.
        """
        return self._types.homes.install(module, package)


def load(*sources: Any, include: _Path | Iterable[_Path] = ()) -> Schema:
    """Load types from any number of sources into a pool of their own.

    Args:
        sources: Descriptor sets (a path, bytes or a `FileDescriptorSet`), `.proto` files or folders of them, wheels or
            folders with `_pb2.py` files (which are read, never run), and other schemas. Files may come in any order
            or twice, and well-known types may be left out.
        include: Import roots for `.proto` files. A file under none of them is compiled from its own folder.

    Raises:
        SchemaError: A source is damaged, an import is missing, or two sources conflict.
        FileError: A source cannot be read.
    """
    if not sources:
        raise ArgumentTypeError("expected at least one source of types")
    roots = list(include) if isinstance(include, Iterable) and not isinstance(include, (str, bytes)) else [include]
    for root in roots:
        if not isinstance(root, (str, os.PathLike)):
            raise ArgumentTypeError(f"include must list folders, got {described(root)}")
    from dynmsg._schema.sources.loading import files_of
    from dynmsg._schema.validity import check_maps

    known = [file for source in sources if isinstance(source, Schema) for file in source._types.files.values()]
    others = [source for source in sources if not isinstance(source, Schema)]
    types = Types(files_of(others, [os.fsdecode(root) for root in roots], known))
    check_maps(types)
    return types.schema


def bundled_schema(data: bytes, name: str, found_by: Reduction) -> Schema:
    """Load a descriptor set that ships with dynmsg. It passed the checks of `load` when it was made, so skips them."""
    types = Types(File(proto, name) for proto in FileDescriptorSet.FromString(data).file)
    types.found_by = found_by
    return types.schema


def types_of(schema: Schema) -> Types:
    if not isinstance(schema, Schema):
        raise ArgumentTypeError(f"expected a Schema, as load() returns, got {described(schema)}")
    return schema._types


def schema_of(cls: type[Message]) -> Schema:
    types: Any = type_of(cls).types
    schema: Schema = types.schema
    return schema


def message_descriptors(schema: Schema) -> list[Descriptor]:
    return [each for each in schema._types.listed().values() if is_message(each)]


def find_descriptor(schema: Schema, name: str, *, enums: bool = False) -> Descriptor:
    """Do the lookup of `Schema.find`, without making a class."""
    exact = schema._types.descriptor(name)
    if exact is not None and (enums or is_message(exact)):
        return exact
    choices = {full: each for full, each in schema._types.listed().items() if enums or is_message(each)}
    matches = [each for full, each in choices.items() if f".{full}".endswith(f".{str(name).removeprefix('.')}")]
    matches = [each for each in matches if each.containing_type is None] or matches
    if len(matches) > 1:
        names = ", ".join(each.full_name for each in matches[:8])
        raise NotFoundError(f"{name} is the name of several types; give one in full: {names}")
    if not matches:
        raise NotFoundError(f"{name} is an enum, not a message") if exact else schema._not_found(name, choices)
    return matches[0]


def descriptor_set(schema: Schema) -> FileDescriptorSet:
    """Return all of a schema's files, each after its imports, with their comments."""
    return FileDescriptorSet(file=[file.proto for file in schema._types.files.values()])
