"""Carrying types and schemas in pickles.

Stored pickles name this module and `restore_1`, so both must stay. Another layout needs a `restore_2` beside it.
"""

from __future__ import annotations

import hashlib
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._descriptors.engine import Descriptor, is_message, reachable
from dynmsg._first_use import LOCK
from dynmsg._schema.catalog import needed_files
from dynmsg._schema.packed import ANY
from dynmsg._schema.schema import LIVE, Types
from dynmsg._schema.schema_files import File


class _Pickled:
    """The parts of one schema's pickles. Each file is one object, which a pickle then holds only once."""

    def __init__(self, types: Types, digest: bytes | None = None) -> None:
        self.files = {name: file.proto.SerializeToString() for name, file in types.files.items()}
        self.contents = frozenset(self.files.values())
        self.arrived = digest is not None
        self.by_type: dict[str | None, tuple[bytes, ...]] = {None: tuple(self.files.values())}
        hashes = sorted(hashlib.sha256(data).digest() for data in self.files.values())
        self.digest = digest or hashlib.sha256(b"".join(hashes)).digest()[:16]


def _pickled(types: Types) -> _Pickled:
    with LOCK:
        pickled: _Pickled = types.pickled or _Pickled(types)
        types.pickled = pickled
        return pickled


def reduction(types: Types, descriptor: Descriptor | None) -> tuple[Any, ...]:
    pickled = _pickled(types)
    name = descriptor and descriptor.full_name
    if name not in pickled.by_type:
        # An Any may hold any type of the schema, also in a message that the other process reads or makes.
        holds_any = is_message(descriptor) and ANY in reachable(descriptor)
        needed = pickled.files if holds_any else needed_files(descriptor)
        pickled.by_type[name] = tuple(data for file, data in pickled.files.items() if file in needed)
    return restore_1, (types.token, pickled.digest, pickled.by_type[name], name)


def restore_1(token: bytes, digest: bytes, files: tuple[bytes, ...], name: str | None) -> Any:
    """Return a class, or the schema: the one that was pickled, else one loaded here from the same files, else anew."""
    with LOCK:
        twins = (each for each in reversed(list(LIVE.values())) if _is_twin(each, digest, files))
        types = LIVE.get(token) or next(twins, None) or Types([], token)
        # A schema that was made here can lack files too: after a fork, `from_protobuf` adds to each copy separately.
        if types.token == token and not _pickled(types).contents.issuperset(files):
            arrived = not types.files or _pickled(types).arrived
            types.extend(File(FileDescriptorProto.FromString(data), "a pickle") for data in files)
            types.pickled = _Pickled(types, digest if arrived else None)
    return types.schema if name is None else types.schema[name]


def _is_twin(types: Types, digest: bytes, files: tuple[bytes, ...]) -> bool:
    if FileDescriptorProto.FromString(files[-1]).name not in types.files:
        return False
    pickled = _pickled(types)
    return pickled.digest == digest and not pickled.arrived
