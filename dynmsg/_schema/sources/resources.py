"""A package's data as `importlib.resources` gives it where it is no plain file or folder, as in a zip archive.

Each resource loads as the file or folder would that it stands for.
"""

from __future__ import annotations

import errno
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from dynmsg._errors import SchemaError, brief, file_error, naming_file
from dynmsg._schema.schema_files import WELL_KNOWN
from dynmsg._schema.sources import archives, generated_code
from dynmsg._schema.sources.found import (
    ARCHIVE_SUFFIXES,
    Found,
    Packaged,
    RemoteFolder,
    Resource,
    Uncompiled,
    Undecoded,
    has_all_protos,
    no_files,
)
from dynmsg._schema.sources.protoc import imports_in


def read(resource: Resource) -> Sequence[Found]:
    origin = str(resource)
    if resource.is_dir():
        return _read_folder(resource)
    if not resource.is_file():
        raise file_error(FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)), origin)
    if resource.name.lower().endswith(".proto"):
        return [Packaged(resource, resource.name, getattr(resource, "parent", None))]
    if resource.name.endswith("_pb2.py"):
        return _read_generated(origin, [resource])
    if resource.name.lower().endswith(ARCHIVE_SUFFIXES):
        return archives.read_stream(io.BytesIO(_bytes_in(resource)), origin)
    return [Undecoded(_bytes_in(resource), origin)]


def _read_folder(folder: Resource) -> Sequence[Found]:
    files = dict(_walk(folder))
    protos = [name for name in files if name.endswith(".proto")]
    modules = [name for name in files if name.endswith("_pb2.py")]
    if has_all_protos(protos, modules):
        return [Packaged(files[name], name, folder) for name in protos]
    return _read_generated(str(folder), [files[name] for name in modules])


def _read_generated(origin: str, modules: list[Resource]) -> Sequence[Found]:
    files = [file for module in modules for file in generated_code.in_code(_bytes_in(module), str(module))]
    if not files:
        raise no_files(origin)
    return files


def _walk(folder: Resource, prefix: str = "") -> Iterator[tuple[str, Resource]]:
    """Yield the files at every depth, each after its relative path. Hidden names are left out."""
    for child in sorted(folder.iterdir(), key=lambda child: child.name):
        if not child.name or child.name.startswith("."):
            continue
        if child.is_dir():
            yield from _walk(child, f"{prefix}{child.name}/")
        else:
            yield prefix + child.name, child


def _bytes_in(resource: Resource) -> bytes:
    try:
        with naming_file(str(resource)):
            return resource.read_bytes()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise SchemaError(f"its archive is not sound ({error})", file=str(resource)) from None


class Copies:
    """Copies of resources' .proto files under a temporary folder, since protoc reads only plain files.

    Attributes:
        origins: For each folder that was made, what errors call it.
    """

    def __init__(self, temporary: str) -> None:
        self.origins: dict[str, str] = {}
        self._temporary = temporary
        # By the name of each file that was copied: the file, which keeps that name its own, and its first copy.
        self._copied: dict[str, tuple[Resource, Uncompiled]] = {}
        self._roots: dict[str, tuple[Resource, str]] = {}
        self._remote: dict[str, RemoteFolder] = {}  # By the folder that stands for each.

    def root(self, folder: Resource) -> str:
        """Return the copy of an import root. That of a remote one gets only the files that are needed."""
        if str(folder) not in self._roots:
            root = self._new_folder(str(folder).rstrip("/"))
            self._roots[str(folder)] = folder, root
            if isinstance(folder, RemoteFolder):
                self._remote[root] = folder
            elif folder.is_dir():
                for name, file in _walk(folder):
                    if name.lower().endswith(".proto"):
                        self._copy(file, name, root)
            else:
                raise SchemaError("this import root is not a folder", file=str(folder))
        return self._roots[str(folder)][1]

    def file(self, proto: Packaged | Uncompiled) -> Uncompiled:
        """Return a file as it lies under the first root that holds it. If none does, its own root is copied."""
        name = proto.path if isinstance(proto, Uncompiled) else str(proto.file)
        if name in self._copied:
            return self._copied[name][1]
        if isinstance(proto, Uncompiled):
            return proto
        url = f"{proto.default_root}/{proto.name}"  # Unlike the file's own, it has no signature.
        for root, folder in self._remote.items():
            if url.startswith(f"{folder}/"):
                return self._copy(proto.file, url.removeprefix(f"{folder}/"), root)
        root = self._new_folder("") if proto.default_root is None else self.root(proto.default_root)
        return self._copy(proto.file, proto.name, root)

    def fetch_imports(self, protos: list[Uncompiled], include: list[str]) -> None:
        """Copy what some files import from the remote roots, at any depth."""
        if not self._remote:
            return
        roots = list(dict.fromkeys([*include, *(proto.default_root for proto in protos)]))
        pending = [proto.path for proto in protos]
        seen: set[str] = set()
        while pending:
            with naming_file(path := pending.pop()):
                imported = imports_in(Path(path).read_text("utf-8", "replace")) - seen
            seen |= imported
            pending += filter(None, (self._fetched(name, roots) for name in sorted(imported)))

    def _fetched(self, name: str, roots: list[str]) -> str | None:
        """Return the local path of an imported name, from the first root that has it."""
        if ".." in name.split("/") or WELL_KNOWN.fullmatch(name):  # protoc refuses the one, and has the other.
            return None
        for root in roots:
            if os.path.isfile(path := os.path.join(root, name)):
                return path
            if root in self._remote and (file := self._remote[root].file_named(name)):
                return self._copy(file, name, root).path
        return None

    def _new_folder(self, origin: str) -> str:
        folder = os.path.join(self._temporary, f"resources{len(self.origins)}.d")
        os.mkdir(folder)
        self.origins[folder] = origin or "the resource given"
        return folder

    def _copy(self, file: Resource, name: str, root: str) -> Uncompiled:
        if {"\\", ":"} & set(name):
            raise SchemaError(f"the name {brief(name, 100)} leads out of its folder", file=str(file))
        path = Path(root, name)
        with naming_file(str(file)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_bytes_in(file))
        return self._copied.setdefault(str(file), (file, Uncompiled(str(path), root)))[1]
