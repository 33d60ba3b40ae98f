"""A schema's files and pool, and the names of what they declare."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from google.protobuf.descriptor_pool import DescriptorPool

from dynmsg._descriptors.engine import Descriptor, all_fields, is_message
from dynmsg._first_use import LOCK
from dynmsg._messages.classes.python_names import assign_names, free_name
from dynmsg._messages.classes.registry import Registry
from dynmsg._schema import schema_files
from dynmsg._schema.schema_files import File

if TYPE_CHECKING:
    from dynmsg._schema.comments import FileComments


class PackageMember(NamedTuple):
    """What a name in a package's module stands for: a type, an extension, or a message's `XOrBuilder`."""

    descriptor: Descriptor
    is_or_builder: bool = False


def file_of(descriptor: Descriptor) -> Descriptor:
    """Return the file of a type, a field, a oneof, an enum value, a service or a method."""
    descriptor = getattr(descriptor, "containing_service", descriptor)
    if hasattr(descriptor, "file"):
        return descriptor.file
    return (descriptor.containing_type if hasattr(descriptor, "fields") else descriptor.type).file


def with_imports(files: Iterable[Descriptor]) -> dict[str, Descriptor]:
    """Return some files and all that they import, by name."""
    pending = list(files)
    found = {}
    while pending:
        file = pending.pop()
        if file.name not in found:
            found[file.name] = file
            pending += file.dependencies
    return found


class Catalog(Registry):
    """The files of one schema in a pool of their own, with lookups of their types, names and comments.

    Attributes:
        files: By name, each after its imports.
    """

    def __init__(self, given: Iterable[File]) -> None:
        super().__init__(DescriptorPool())
        self.files: dict[str, File] = {}
        self._by_package: dict[str, list[str]] = {}  # The names of the files.
        self._extending: dict[str, int] = {}  # The files with extensions that have been met, and a bit for each.
        self._comments: dict[str, FileComments] = {}
        self.extend(given)

    def extend(self, given: Iterable[File]) -> None:
        """Add files. After a schema is made, only opening a pickle and `from_protobuf` do that."""
        grown = dict(self.files)  # A copy, since another thread may be iterating over the files.
        try:
            for file in schema_files.ordered(given):
                if file.proto.name not in grown:
                    schema_files.add(self.pool, file, grown.values())
                    grown[file.proto.name] = file
                    self._by_package.setdefault(file.proto.package, []).append(file.proto.name)
                    if self.files and schema_files.has_extensions(file.proto):
                        self.forget_contents()
        finally:
            self.files = grown
            self._packages: dict[str, dict[str, PackageMember]] = {}
            self._listed: dict[str, Descriptor] | None = None
            self._by_short_name: dict[str, list[Descriptor]] | None = None
            self.revision += 1

    def needed_files(self, descriptor: Descriptor) -> dict[str, Descriptor]:
        """Return, by name, a type's file, those with extensions that it can hold, and all that they import."""
        with LOCK:
            bits = self.memory.gathered(descriptor, self._files_that_extend) if is_message(descriptor) else 0
            extending = [self.pool.FindFileByName(name) for name, bit in self._extending.items() if bits & bit]
        return with_imports([descriptor.file, *extending])

    def _files_that_extend(self, descriptor: Descriptor) -> int:
        bits = 0
        for field in all_fields(descriptor):
            if field.is_extension:
                bits |= self._extending.setdefault(field.file.name, 1 << len(self._extending))
        return bits

    def descriptor(self, name: object) -> Descriptor | None:
        """Return the message or enum with a full name, or None."""
        if isinstance(name, str) and name.isascii() and name.isprintable():
            for find in (self.pool.FindMessageTypeByName, self.pool.FindEnumTypeByName):
                try:
                    return find(name)
                except KeyError:
                    pass
        return None

    def listed(self) -> dict[str, Descriptor]:
        """Return, in order of full name, all messages and enums but the entries of maps."""
        with LOCK:  # `extend` runs under it too.
            if self._listed is None:
                tops = (top for name in self.files for top in self._top_level(name))
                found = {declared.full_name: declared for top in tops for declared in _with_nested(top)}
                self._listed = {name: found[name] for name in sorted(found)}
            return self._listed

    def with_short_name(self, name: str) -> list[Descriptor]:
        """Return the listed types whose full name has this last part."""
        with LOCK:
            if self._by_short_name is None:
                by_short_name = defaultdict(list)
                for descriptor in self.listed().values():
                    by_short_name[descriptor.name].append(descriptor)
                self._by_short_name = by_short_name
            return self._by_short_name.get(name, [])

    def services(self) -> dict[str, Descriptor]:
        files = (self.pool.FindFileByName(name) for name, file in self.files.items() if file.proto.service)
        return {service.full_name: service for file in files for service in file.services_by_name.values()}

    def _top_level(self, file_name: str) -> list[Descriptor]:
        file = self.pool.FindFileByName(file_name)
        return [*file.message_types_by_name.values(), *file.enum_types_by_name.values()]

    def package_names(self) -> set[str]:
        return set(self._by_package)

    def package(self, package: str) -> dict[str, PackageMember]:
        """Return what a package's module has, by Python name."""
        packages = self._packages  # `extend` replaces the dict, and must not get a result from before it ran.
        if package not in packages:
            types, extensions = [], []
            for name in self._by_package.get(package, ()):
                types += self._top_level(name)
                extensions += self.pool.FindFileByName(name).extensions_by_name.values()
            declared = [(descriptor.name, PackageMember(descriptor)) for descriptor in types + extensions]
            or_builders = [
                (free_name(message.name) + "OrBuilder", PackageMember(message, is_or_builder=True))
                for message in filter(is_message, types)
            ]
            taken: set[str] = set()
            packages[package] = assign_names(declared, taken) | assign_names(or_builders, taken)
        return packages[package]

    def python_name(self, descriptor: Descriptor) -> str:
        """Return a top-level type's name in its module."""
        name: str = descriptor.name
        if free_name(name) == name:
            return name
        names = {member: python for python, member in self.package(descriptor.file.package).items()}
        return names[PackageMember(descriptor)]

    def comment(self, descriptor: Descriptor) -> str:
        name = file_of(descriptor).name
        if name not in self._comments:
            proto = self.files[name].proto
            if not proto.HasField("source_code_info"):
                return ""
            from dynmsg._schema.comments import FileComments

            self._comments[name] = FileComments(proto)
        full_name = getattr(descriptor, "full_name", None) or f"{descriptor.type.full_name}.{descriptor.name}"
        return self._comments[name].of(full_name)


def _with_nested(descriptor: Descriptor) -> Iterator[Descriptor]:
    if not is_message(descriptor):
        yield descriptor
    elif not descriptor.GetOptions().map_entry:
        yield descriptor
        for nested in (*descriptor.nested_types, *descriptor.enum_types):
            yield from _with_nested(nested)
