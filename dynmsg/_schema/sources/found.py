"""What a source can hold besides finished files. `load` turns each into files, once it has read all sources."""

from __future__ import annotations

from typing import NamedTuple

from dynmsg._schema.schema_files import File


class Uncompiled(NamedTuple):
    """A .proto file, with the import root to use if no `include` folder holds it. `load` compiles them together."""

    path: str
    default_root: str


class Archived(NamedTuple):
    """The .proto files of an archive, by their names in it."""

    texts: dict[str, bytes]
    origin: str


class Undecoded(NamedTuple):
    """Bytes that are no descriptor set in binary, but may be one in another format or compressed."""

    data: bytes
    origin: str


class Salvaged(NamedTuple):
    """A file from a source that was not meant as a schema. If it does not fit the others, it is left out."""

    file: File


Found = File | Uncompiled | Archived | Undecoded | Salvaged
