"""`Schema`, the public view of a set of types, and the state behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, cast

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from dynmsg._descriptors.engine import Descriptor, is_message
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, NotFoundError, brief, described, listed, nearest
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.catalog import Catalog
from dynmsg._schema.modules import PackageModules
from dynmsg._schema.schema_files import File

Reduction = tuple[Callable[..., object], tuple[object, ...]]  # For pickle: a function and its arguments.


class SchemaState(Catalog):
    """All that is behind one `Schema`: its types, and the modules that their classes live in."""

    def __init__(self, files: Iterable[File]) -> None:
        super().__init__(files)
        self.modules = PackageModules(self)
        self.source_files: tuple[str, ...] = ()
        self.schema: Schema = object.__new__(Schema)
        self.schema._state = self

    def place(self, descriptor: Descriptor) -> tuple[str, str]:
        return self.modules.name_for(descriptor.file.package), self.python_name(descriptor)

    def reduction(self, descriptor: Descriptor | None) -> Reduction:
        """Say how a type pickles, or with None, the whole schema. `pickling.py` has the subclass that does."""
        raise NotImplementedError


class Schema(Mapping[str, Any]):
    """Message and enum classes by full name, in a pool of their own. `load` makes one.

    A class is made when it is first asked for. The entry types of maps can be looked up, but are not listed.
    """

    _state: SchemaState

    def __init__(self) -> None:
        raise ArgumentTypeError("a Schema is made by load()")

    def __getitem__(self, name: str) -> Any:
        descriptor = self._state.descriptor(name)
        if descriptor is None:
            raise self._not_found(name, self)
        return self._state.class_of(descriptor)

    def __contains__(self, name: object) -> bool:
        return self._state.descriptor(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._state.listed())

    def __len__(self) -> int:
        return len(self._state.listed())

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Schema of {len(self)} types in {len(self._state.files)} files>"

    def __reduce__(self) -> Reduction:
        return self._state.reduction(None)

    def _not_found(self, name: object, choices: Iterable[str]) -> NotFoundError:
        by_short_name = {choice.rpartition(".")[2]: choice for choice in sorted(choices, key=len, reverse=True)}
        short = nearest(str(name).rpartition(".")[2], by_short_name)
        suggestion = by_short_name[short] if short else None
        reason = f"the schema has no type {brief(name, 100)}"
        return NotFoundError(reason, suggestion=suggestion, schema=self._state.name or None)

    def find(self, name: str) -> type[Message]:
        """Return the message class with a full name, or with a short one that only it has.

        A short name is the end of a full one. A top-level type goes before nested ones of the same name.

        Raises:
            NotFoundError: No message has the name, or several do.
        """
        cls: type[Message] = self._state.class_of(self._find(name))
        return cls

    def _find(self, name: str, *, any_kind: bool = False) -> Descriptor:
        exact = self._state.descriptor(name)
        if exact is not None and (any_kind or is_message(exact)):
            return exact
        services = self._state.services() if any_kind else {}
        if name in services:
            return services[name]
        ending = "." + str(name).removeprefix(".")
        choices = [*self._state.with_short_name(ending.rpartition(".")[2]), *services.values()]
        matches = [choice for choice in choices if f".{choice.full_name}".endswith(ending)]
        if not any_kind:
            matches = list(filter(is_message, matches))
        top_level = [match for match in matches if getattr(match, "containing_type", None) is None]
        matches = top_level or matches
        if len(matches) > 1:
            names = tuple(match.full_name for match in matches)
            reason = f"{name} is the name of several types; give one in full: {listed(names, 20)}"
            raise NotFoundError(reason, candidates=names)
        if matches:
            return matches[0]
        if exact is not None:
            raise NotFoundError(f"{name} is an enum, not a message")
        if any_kind:
            raise self._not_found(name, [*self, *services])
        raise self._not_found(name, [message.full_name for message in message_descriptors(self)])

    def describe(self, name: str, *, format: str | None = None) -> str:
        """Return a message, an enum or a service as text, with its comments and options. The name is as for `find`.

        Args:
            format: `proto` gives its source, with what it needs of its file. For a message, `yaml` gives a skeleton
                that sets only the required fields, and `jsonschema` a JSON Schema of its JSON and YAML files.

        Raises:
            SchemaError: No source compiles to the descriptor, or no message can have all the required fields.
        """
        if format is None:
            from dynmsg._schema.description import description

            return description(self._state, self._find(name, any_kind=True))
        if format == "proto":
            from dynmsg._schema.printing.source import source_of

            return source_of(self._state, self._find(name, any_kind=True))
        if format == "yaml":
            from dynmsg._schema.printing.skeleton import skeleton

            return skeleton(self._state, self._find(name))
        if format == "jsonschema":
            from dynmsg._schema.printing.json_schema import json_schema

            return json_schema(self._state, self._find(name))
        raise ArgumentValueError(f"format must be proto, yaml or jsonschema, got {described(format)}")

    def services(self) -> list[str]:
        """Return the full names of the services, which `describe` takes. They have no classes."""
        return sorted(self._state.services())

    def descriptor_set(self) -> FileDescriptorSet:
        """Return a copy of all the files, each after its imports and with its comments. `load` takes it back."""
        return FileDescriptorSet(file=[file.proto for file in self._state.files.values()])

    def install(self, module: str, package: str = "") -> ModuleType:
        """Make a package's types importable from a module, and its sub-packages from sub-modules. Return the module.

        `install(__name__)` adds them to the calling module, whose own names win.

        Raises:
            SchemaError: The schema lacks the package, or the name belongs to another module or schema.
        """
        return self._state.modules.install(module, package)


def checked_schema(value: Schema) -> Schema:
    """Return the argument of a public function if it is a schema."""
    if not isinstance(value, Schema):
        raise ArgumentTypeError(f"expected a Schema, as load() returns, got {described(value)}")
    return value


def state_of(schema: Schema) -> SchemaState:
    return checked_schema(schema)._state


def schema_of(cls: type[Message]) -> Schema:
    return cast(SchemaState, type_of(cls).types).schema


def source_files(schema: Schema) -> tuple[str, ...]:
    """Return the absolute paths of the local files that a schema was loaded from, imports included."""
    return state_of(schema).source_files


def message_descriptors(schema: Schema) -> list[Descriptor]:
    return list(filter(is_message, schema._state.listed().values()))
