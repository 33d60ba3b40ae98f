"""Packs: all that dynmsg knows about one field of work, such as a machine learning framework.

Packs lie in `dynmsg/_packs`, above this layer, and are reached through `_hooks`. No other code needs a pack's name.
The layers below this one get what they need from the packs as arguments.

Most commands import every pack's `__init__.py`, so that file holds only a few constants. Each method imports its part
of the pack when it is called.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from dynmsg import _hooks
from dynmsg._errors import NotFoundError, brief
from dynmsg._first_use import LOCK
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema import Schema, state_of
from dynmsg._schema.schema_files import File

if TYPE_CHECKING:
    import click

    from dynmsg._documents.inspector import Inspector
    from dynmsg._files.file_names import Conventions
    from dynmsg._messages.views.view import View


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


class Pack:
    """The schema, file names, views, sidecars, checks and commands for one field of work.

    `packs()` returns those that ship with dynmsg. Programs may rely on `name`, `schema`, `command` and `commands()`.
    The rest is for writing a pack, and may change.

    Attributes:
        name: The word for `bundled` and for `-s`, which is the name of the pack's folder.
        package: The protobuf package of its types.
        shares_package: Whether other schemas have these types too, so that their names do not lead to this pack.
        module: The Python package from which programs import its classes, if it has one.
        functions: The functions that this module has beside the classes: by name, the module that defines each.
        command: The word after `dynmsg` for its commands, if it has any.
        is_default: Whether its schema is the one to use when nothing suggests another.
        model_folder: What its models are like, if they are folders.
    """

    package: str
    shares_package = False
    module: str | None = None
    functions: Mapping[str, str] = MappingProxyType({})
    command: str | None = None
    is_default = False
    model_folder: ModelFolder | None = None

    def __init__(self) -> None:
        self.name = type(self).__module__.rpartition(".")[2]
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
        state.found_by, state.name = (bundled, (self.name,)), f"bundled {self.name}"
        return state.schema

    def descriptor_set(self) -> bytes:
        """Return the serialized schema. By default that is `descriptors/NAME.binpb`."""
        return self.bundled_file(f"{self.name}.binpb")

    def bundled_file(self, name: str) -> bytes:
        """Read a file of the folder `descriptors`."""
        package = os.path.dirname(os.path.dirname(__file__))
        folder = os.path.join(package, "descriptors")
        if not os.path.isdir(folder):  # In the repository, the folder is beside the package.
            folder = os.path.join(os.path.dirname(package), "descriptors")
        with open(os.path.join(folder, name), "rb") as file:
            return file.read()

    def conventions(self) -> Conventions | None:
        """Return the usual names of the pack's files, and the types that they usually hold."""
        return None

    def view(self, full_name: str) -> View | None:
        """Return the view of one of the pack's types, if it has one."""
        return None

    def inspector(self, full_name: str) -> Inspector | None:
        """Return the inspector of one of the pack's types, if it has one."""
        return None

    def sidecars(self, file: str) -> Iterable[str]:
        """Return the paths of the files that belong with a local file because of its name. They need not exist."""
        return ()

    def linked_files(self, message: Message) -> Iterable[tuple[str, str | None]]:
        """Return the files that a message of one of the `types_with_links` names.

        Each is a location, with the file that this part of the message was read from if that is known.
        """
        return ()

    def commands(self) -> click.Command | None:
        """Return the click group that runs as `dynmsg COMMAND`."""
        group: click.Command | None = _hooks.pack_commands(self.command) if self.command else None
        return group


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
        self._items = [*([] if first is None else [first]), *sorted(packs().values(), key=lambda pack: pack is not own)]

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        item = self._items[index]
        return item.schema if isinstance(item, Pack) else item


def pack_of_type(full_name: str) -> Pack | None:
    """Return the pack whose package a type is in. If one pack's package lies inside another's, the inner one wins."""
    owners = (pack for pack in packs().values() if full_name.startswith(f"{pack.package}.") and not pack.shares_package)
    return max(owners, key=lambda pack: len(pack.package), default=None)


def view_of(full_name: str) -> View | None:
    """Types go by name, so a pack's views also serve another version of its schema that the user has loaded."""
    for pack in packs().values():
        if full_name.startswith(f"{pack.package}.") and (view := pack.view(full_name)):
            return view
    return None


def inspector_of(cls: type[Message] | None) -> Inspector | None:
    """Types go by name, so an inspector also serves another version of its pack's schema, but not a mere namesake."""
    name = type_of(cls).name if cls else ""
    pack = pack_of_type(name)
    inspector = pack.inspector(name) if pack else None
    if not (cls and pack and inspector):
        return None
    ours, theirs = ({field.number: field.key for field in type_of(each).fields} for each in (pack.schema[name], cls))
    shared = ours.keys() & theirs.keys()
    return inspector if 2 * len(shared) >= len(ours) and all(ours[each] == theirs[each] for each in shared) else None


def has_links(cls: type[Message]) -> bool:
    """Say whether a type's messages may name files beside their own."""
    return type_of(cls).name in conventions().types_with_links


def linked_files(message: Message) -> list[tuple[str, str | None]]:
    """Return what `Pack.linked_files` gives for a message. A mere namesake of a pack's type has none."""
    pack = pack_of_type(type_of(message).name) if has_links(type(message)) else None
    return list(pack.linked_files(message)) if pack and inspector_of(type(message)) else []


def model_folder_of(path: str) -> ModelFolder | None:
    """Return the kind of model whose message is in a file of this name, if any."""
    name = os.path.basename(path)
    kinds = (pack.model_folder for pack in packs().values())
    return next((kind for kind in kinds if kind and name in kind.message_files.values()), None)


@cache
def conventions() -> Conventions:
    """Return the conventions of all packs as one, for `_files`. Where two disagree, the earlier pack wins."""
    from dynmsg._files.file_names import Conventions

    parts = [part for pack in packs().values() if (part := pack.conventions())]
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
