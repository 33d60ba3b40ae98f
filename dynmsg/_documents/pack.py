"""Packs: all that dynmsg knows about one field of work, such as a machine learning framework.

Packs lie in `dynmsg/_packs`, above this layer, and are reached through `_hooks`. No other code needs a pack's name.
The layers below this one get what they need from the packs as arguments.

A pack is one declaration, `PACK = Pack(...)`. Most commands import that of every pack, so it only names the parts that
have code, with `_packs.part`, and those are imported when they are first called.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from dynmsg import _hooks
from dynmsg._errors import NotFoundError, brief
from dynmsg._first_use import LOCK
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema import Schema, checked_schema, state_of
from dynmsg._schema.schema_files import File

if TYPE_CHECKING:
    import click

    from dynmsg._files.file_names import Conventions
    from dynmsg._messages.views.view import View
    from dynmsg._wire.lazy_bytes import LazyBytes
    from dynmsg.display import Line


NOT_CHECKED = "not checked"  # The kind of flaw for a part that could not be read.

MessageAndFile = tuple[Message, str | None]
WithSidecars = tuple[Message, Mapping[str, "LazyBytes"]]

_T = TypeVar("_T")
_EMPTY: Mapping[str, NoReturn] = MappingProxyType({})


class Flaw(NamedTuple):
    """Something that would stop a message from working.

    Attributes:
        kind: A few words that many flaws share. An edit is refused if it leaves more of one kind than it found.
        times: How many it counts for, as where one name is taken three times.
        is_minor: Whether it only breaks the format's rules, while runtimes take it. It never stops an edit.
    """

    kind: str
    message: str
    times: int = 1
    is_minor: bool = False


class Inspector:
    """What a pack knows about one type beyond its schema: what makes a message sound, and what lies outside it.

    Each `file` is the path or the URL that the message was read from, or None for a pipe or an open stream.

    Attributes:
        unchecked_fields: The full names of fields that `findings` never reads. An edit of only those is not judged.
    """

    unchecked_fields: frozenset[str] = frozenset()

    def findings(self, message: Message, file: str | None, is_thorough: bool) -> Iterable[Flaw]:
        """Say what would stop the message from working.

        Edits call this without `is_thorough`, and then weights are not read. With it, a part that is out of reach is a
        flaw of the kind `NOT_CHECKED`.
        """
        return ()

    def facts(self, message: Message, file: str | None) -> Mapping[str, object]:
        """Return what `info` adds: `variables`, `parameters` and `largest`."""
        return {}

    def differences(self, old: MessageAndFile, new: MessageAndFile, tolerance: float) -> Iterable[Line]:
        """Given two messages with their files, say how the data outside them differs. Raise if it cannot be read."""
        return ()


class ModelFolder(NamedTuple):
    """A kind of model that is a folder, of which the message is only one file. A copy has all of the folder.

    Attributes:
        message_files: By format, the name of the message's file. Of several, loaders take the first.
        digests: Files that identify the content, and so must go when that changes.
        needed_by: Given the message, the files or folders without which the model does not load.
    """

    title: str
    message_files: Mapping[str, str]
    digests: Sequence[str]
    needed_by: Callable[[Message], Sequence[str]]


def _nothing(subject: object) -> tuple[()]:
    return ()


class Pack:
    """The schema, file names, views, sidecars, checks and commands for one field of work.

    `packs()` returns those that ship with dynmsg. Programs may rely on `name`, `schema`, `command` and `commands()`.
    The rest is for writing a pack, and may change.

    Attributes:
        name: The word for `bundled` and for `-s`, which is the name of the pack's folder.
        package: The protobuf package of its types.
        shares_package: Whether other schemas have these types too, so that their names do not lead to this pack.
        is_default: Whether its schema is the one to use when nothing suggests another.
        descriptors: Returns the serialized schema, if that is not `descriptors/NAME.binpb`.
        module: The Python package from which programs import its classes, if it has one.
        functions: The functions that this module has beside the classes: by name, the module that defines each.
        command: The word after `dynmsg` for its commands, if it has any. They are the `group` of `_cli/WORD`.
        conventions: Returns the usual names of its files, and the types that they usually hold.
        views, inspectors: By a type's name within the package, what makes its view and its inspector.
        named_numbers: By the name of an integer field within the package, the enum whose names paths take for it.
        model_folder: What its models are like, if they are folders.
        sidecars: Returns the files that belong with a file because of its name. They need not exist.
        weights: Returns those of them that exist and hold the weights, in an order that two models share.
        linked_files: Returns the files that a message of one of the conventions' `types_with_links` names. Each is a
            location, with the file that this part of the message was read from if that is known.
        new_sidecars: Given such a message, the file that it is saved to, and whether it was edited, returns the
            message to save and, by location, the content of the files to make beside it.
    """

    module: str | None = None
    functions: Mapping[str, str] = _EMPTY
    command: str | None = None

    def __init__(
        self,
        name: str,
        *,
        package: str,
        shares_package: bool = False,
        is_default: bool = False,
        descriptors: Callable[[], bytes] | None = None,
        module: str | None = None,
        functions: Mapping[str, str] = _EMPTY,
        command: str | None = None,
        conventions: Callable[[], Conventions] | None = None,
        views: Mapping[str, Callable[[], View]] = _EMPTY,
        inspectors: Mapping[str, Callable[[], Inspector]] = _EMPTY,
        named_numbers: Mapping[str, str] = _EMPTY,
        model_folder: ModelFolder | None = None,
        sidecars: Callable[[str], Iterable[str]] = _nothing,
        weights: Callable[[str], Sequence[str]] = _nothing,
        linked_files: Callable[[Message], Iterable[tuple[str, str | None]]] = _nothing,
        new_sidecars: Callable[[Message, str, bool], WithSidecars] | None = None,
    ) -> None:
        self.name = name
        self.package = package
        self.shares_package = shares_package
        self.is_default = is_default
        self.descriptors = descriptors
        self.module = module
        self.functions = functions
        self.command = command
        self.conventions = conventions
        self.views = views
        self.inspectors = inspectors
        self.named_numbers = named_numbers
        self.model_folder = model_folder
        self.sidecars = sidecars
        self.weights = weights
        self.linked_files = linked_files
        self.new_sidecars = new_sidecars
        self._schema: Schema | None = None

    def __repr__(self) -> str:
        return f"<Pack {self.name}>"

    @property
    def schema(self) -> Schema:
        """The pack's types. They are loaded on first use, and are always the same object."""
        if self._schema is None:
            with LOCK:
                if self._schema is None:
                    self._schema = self._load()
        if self.module:
            _hooks.import_pack_module(self.module)  # It installs the schema, which gives the classes public names.
        return self._schema

    def _load(self) -> Schema:
        """Skip the checks of `load`, to start sooner: the descriptor set passed them when it was made."""
        protos = FileDescriptorSet.FromString(self.descriptor_set()).file
        state = PicklableState(File(proto, self.name) for proto in protos)
        state.found_by = bundled, (self.name,)
        state.name = f"bundled {self.name}"
        return state.schema

    def descriptor_set(self) -> bytes:
        """Return the serialized schema."""
        return self.descriptors() if self.descriptors else bundled_file(f"{self.name}.binpb")

    def class_named(self, name: str, schema: Schema | None = None) -> type[Message]:
        """Return the class for a name within the package, from a caller's schema or else from the pack's own."""
        chosen = self.schema if schema is None else checked_schema(schema)
        cls: type[Message] = chosen[f"{self.package}.{name}"]
        return cls

    def view(self, full_name: str) -> View | None:
        """Return the view of a type, if the pack has one."""
        make = self.views.get(self._within_package(full_name))
        return make() if make else None

    def inspector(self, full_name: str) -> Inspector | None:
        """Return the inspector of a type, if the pack has one."""
        make = self.inspectors.get(self._within_package(full_name))
        return make() if make else None

    def _within_package(self, full_name: str) -> str:
        """Return a type's name without the package, or nothing if it lies in another."""
        prefix = f"{self.package}."
        return full_name.removeprefix(prefix) if full_name.startswith(prefix) else ""

    def commands(self) -> click.Command | None:
        """Return the click group that runs as `dynmsg COMMAND`."""
        return _hooks.pack_commands(self.command) if self.command else None


def bundled_file(name: str) -> bytes:
    """Read a file of the folder `descriptors`."""
    package = os.path.dirname(os.path.dirname(__file__))
    folder = os.path.join(package, "descriptors")
    if not os.path.isdir(folder):  # In the repository, the folder is beside the package.
        folder = os.path.join(os.path.dirname(package), "descriptors")
    with open(os.path.join(folder, name), "rb") as file:
        return file.read()


@cache
def packs() -> Mapping[str, Pack]:
    """Return the packs that ship with dynmsg by name, the default one first. No schema is loaded for this."""
    found = sorted(map(_hooks.pack_named, _hooks.pack_names()), key=lambda pack: not pack.is_default)
    return MappingProxyType({pack.name: pack for pack in found})


def bundled(name: str) -> Schema:
    """Return the schema of one of the `packs()`, always the same object."""
    if not isinstance(name, str) or name not in _hooks.pack_names():
        raise NotFoundError(f"there is no bundled schema {brief(name)}", suggestion=", ".join(packs()))
    pack: Pack = _hooks.pack_named(name)
    return pack.schema


bundled.__module__ = "dynmsg"  # Pickles name it, and only the public name is sure to last.


class PackSchemas(Sequence[Schema]):
    """The schemas to look in when the caller gives none: `first`, that of a type's pack, and those of the others.

    A pack's schema is loaded only when it is reached.
    """

    def __init__(self, type_name: str | None = None, *, first: Schema | None = None) -> None:
        own = pack_of_type(type_name or "")
        self._items: list[Schema | Pack] = [] if first is None else [first]
        self._items += sorted(packs().values(), key=lambda pack: pack is not own)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        item = self._items[index]
        return item.schema if isinstance(item, Pack) else item


def first_found(schemas: Iterable[Schema], look_up: Callable[[Schema], _T]) -> _T:
    """Look a name up in one schema after another. A name that is ambiguous in one is not looked for in the next."""
    errors = []
    for schema in schemas:
        try:
            return look_up(schema)
        except NotFoundError as error:
            if error.candidates:
                raise
            errors.append(error)
    raise errors[0]


def pack_of_type(full_name: str) -> Pack | None:
    """Return the pack whose package a type is in. If one pack's package lies inside another's, the inner one wins."""
    owners = (pack for pack in packs().values() if full_name.startswith(f"{pack.package}.") and not pack.shares_package)
    return max(owners, key=lambda pack: len(pack.package), default=None)


def view_of(full_name: str) -> View | None:
    """Types go by name, so a pack's views also serve another version of its schema that the user has loaded."""
    for pack in packs().values():
        if view := pack.view(full_name):
            return view
    return None


def enum_for(field_name: str) -> str | None:
    """Return the full name of the enum that an integer field stands for, if a pack knows of one."""
    pack = pack_of_type(field_name)
    name = pack.named_numbers.get(field_name.removeprefix(f"{pack.package}.")) if pack else None
    return f"{pack.package}.{name}" if pack and name else None


def inspector_of(cls: type[Message] | None) -> Inspector | None:
    """Types go by name, so an inspector also serves another version of its pack's schema, but not a mere namesake."""
    if cls is None:
        return None
    name = type_of(cls).name
    pack = pack_of_type(name)
    if pack is None or (inspector := pack.inspector(name)) is None:
        return None
    return inspector if _is_version_of(cls, pack.schema[name]) else None


def _is_version_of(cls: type[Message], own: type[Message]) -> bool:
    """Say whether a class has at least half of the fields of a pack's own, and all of those under the same names."""
    ours = {field.number: field.key for field in type_of(own).fields}
    theirs = {field.number: field.key for field in type_of(cls).fields}
    shared = ours.keys() & theirs.keys()
    return 2 * len(shared) >= len(ours) and all(ours[number] == theirs[number] for number in shared)


def has_links(cls: type[Message]) -> bool:
    """Say whether a type's messages may name files beside their own."""
    return type_of(cls).name in conventions().types_with_links


def _pack_with_links(message: Message) -> Pack | None:
    """A mere namesake of a pack's type has no links."""
    is_own = has_links(type(message)) and inspector_of(type(message)) is not None
    return pack_of_type(type_of(message).name) if is_own else None


def linked_files(message: Message) -> list[tuple[str, str | None]]:
    """Return what `Pack.linked_files` gives for a message."""
    pack = _pack_with_links(message)
    return list(pack.linked_files(message)) if pack else []


def new_sidecars(message: Message, output: str, is_edited: bool) -> WithSidecars:
    """Return what `Pack.new_sidecars` gives for a message."""
    pack = _pack_with_links(message)
    return pack.new_sidecars(message, output, is_edited) if pack and pack.new_sidecars else (message, {})


def model_folder_of(path: str) -> ModelFolder | None:
    """Return the kind of model whose message is in a file of this name, if any."""
    name = os.path.basename(path)
    for pack in packs().values():
        if pack.model_folder and name in pack.model_folder.message_files.values():
            return pack.model_folder
    return None


@cache
def conventions() -> Conventions:
    """Return the conventions of all packs as one, for `_files`. Where two disagree, the earlier pack wins."""
    from dynmsg._files.file_names import Conventions

    parts = [pack.conventions() for pack in packs().values() if pack.conventions]
    return Conventions(
        files=[row for part in parts for row in part.files],
        other_files=[row for part in parts for row in part.other_files],
        folder_files=[name for part in parts for name in part.folder_files],
        likely_messages=[name for part in parts for name in part.likely_messages],
        likely_records=[name for part in parts for name in part.likely_records],
        telltales=[word for part in parts for word in part.telltales],
        own_formats=[name for part in parts for name in part.own_formats],
        types_with_links=[name for part in parts for name in part.types_with_links],
        packages=_Packages,
    )


class _Packages:
    """The protobuf packages of all packs. A pack's schema is loaded only if no earlier pack has the package."""

    def __contains__(self, name: object) -> bool:
        return any(name in _packages_of(pack) for pack in packs().values())


@cache
def _packages_of(pack: Pack) -> set[str]:
    return state_of(pack.schema).package_names()
