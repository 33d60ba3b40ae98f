"""Wheels, JARs and other zip archives: their generated Python code, or else their .proto files."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from dynmsg._errors import SchemaError, brief
from dynmsg._schema.sources import generated_code
from dynmsg._schema.sources.found import Archived, Found, Uncompiled, no_files

_LARGEST = 256 << 20  # Of all the members that are read, together. An archive may claim any sizes.
_MOST_FILES = 20_000


def read(path: str) -> Sequence[Found]:
    with open(path, "rb") as stream:
        return read_stream(stream, path)


def read_stream(stream: BinaryIO, path: str) -> Sequence[Found]:
    try:
        with zipfile.ZipFile(stream) as archive:
            files = [
                file
                for name, code in _members(archive, "_pb2.py", path)
                for file in generated_code.in_code(code, f"{path}/{name}")
            ]
            texts = {} if files else dict(_members(archive, ".proto", path))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError) as error:
        if isinstance(error, (SchemaError, PermissionError)):
            raise
        raise SchemaError(f"this is not a sound wheel or zip archive ({error})", file=path) from None
    if not (files or texts):
        raise no_files(path)
    return files or [Archived(texts, path)]


def _members(archive: zipfile.ZipFile, suffix: str, path: str) -> Iterator[tuple[str, bytes]]:
    """Yield the files with a suffix. Hidden ones, such as those that macOS adds, are left out."""
    members = [member for member in archive.infolist() if member.filename.endswith(suffix)]
    if len(members) > _MOST_FILES or sum(member.file_size for member in members) > _LARGEST:
        raise SchemaError(f"its {suffix} files are past the limit of {_MOST_FILES:,} files or 256 MiB", file=path)
    for member in sorted(members, key=lambda member: member.filename):
        if not PurePosixPath(member.filename).name.startswith("."):
            with archive.open(member) as stream:
                yield member.filename, stream.read(member.file_size)


def unpacked(archived: Archived, folder: str) -> tuple[list[Uncompiled], list[str]]:
    """Write an archive's files under a folder. Return them, and the import roots that their imports point to."""
    from dynmsg._schema.sources.protoc import imports_in

    for name, text in archived.texts.items():
        if {"..", "/"} & set(PurePosixPath(name).parts) or {"\\", ":"} & set(name):
            raise SchemaError(f"the name {brief(name, 100)} leads out of the archive", file=archived.origin)
        try:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text)
        except OSError as error:
            raise SchemaError(f"cannot unpack {brief(name, 100)}: {error.strerror}", file=archived.origin) from None
    imported = {name for text in archived.texts.values() for name in imports_in(text.decode(errors="replace"))}
    imported -= archived.texts.keys()
    # An archive of a repository has them further down, as repo-main/proto/acme/shop.proto for acme/shop.proto.
    splits = ((name[:at], name[at + 1 :]) for name in archived.texts for at in range(len(name)) if name[at] == "/")
    roots = sorted({root for root, rest in splits if rest in imported}, key=lambda root: (-root.count("/"), root))
    files = [Uncompiled(os.path.join(folder, name), folder) for name in archived.texts]
    return files, [os.path.join(folder, root) for root in roots]
