"""Finding a schema again from a pickle, in this process or in another.

A schema that a module installs when it is imported goes by that module's name (`restore_2`). For any other, a pickle
holds its random token, a digest of all its files, and the files that the pickled type needs (`restore_1`).
Stored pickles name this module and both functions, so they must stay. Another layout needs a `restore_3` beside them.
"""

from __future__ import annotations

import operator
import os
import sys
import weakref
from collections.abc import Iterable, Sequence
from importlib import import_module

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._descriptors.engine import Descriptor, is_message
from dynmsg._descriptors.outlines import fields_in, fits, is_wide, outline_of
from dynmsg._descriptors.well_known_types import is_any
from dynmsg._errors import SchemaError
from dynmsg._first_use import LOCK
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import MessageType
from dynmsg._schema.modules import catalog_in
from dynmsg._schema.packed import packed_types
from dynmsg._schema.schema import Reduction, SchemaState
from dynmsg._schema.schema_files import File

LIVE: weakref.WeakValueDictionary[bytes, PicklableState] = weakref.WeakValueDictionary()  # By token, oldest first.

Outline = tuple[str, bytes]  # A type's full name, and what `outline_of` gives for it.

_SMALL = 1024  # The bytes of a message that is quick to look through.
_MOST_KEPT = 10_000  # Outlines. There can be one for each set of fields.


class PicklableState(SchemaState):
    """What every schema is made from. It is listed in `LIVE`, where pickles look for it.

    Attributes:
        token: Tells this schema from every other, also in other processes.
        found_by: For a schema that ships with dynmsg, the call that returns it in any process.
    """

    found_by: Reduction | None = None

    def __init__(self, files: Iterable[File], token: bytes | None = None) -> None:
        super().__init__(files)
        self.token = token or os.urandom(12)
        self._serialized: _Serialized | None = None
        self._is_wide: dict[str, bool] = {}
        self._outlines: dict[tuple[str, frozenset[str] | None], Outline] = {}
        self._fitting: set[Outline] = set()
        with LOCK:  # Other threads iterate over it.
            LIVE[self.token] = self

    def grow(self, files: Iterable[File], original_digest: bytes | None = None) -> None:
        """Add files. `original_digest` is given if this schema is a partial copy, made from pickles of another."""
        self.extend(files)
        self._outlines = {}
        self._serialized = _Serialized(self, original_digest) if original_digest else None

    def serialized(self) -> _Serialized:
        with LOCK:
            if self._serialized is None:
                self._serialized = _Serialized(self)
            return self._serialized

    def reduction(self, descriptor: Descriptor | None) -> Reduction:
        if self.found_by:
            return self.found_by if descriptor is None else (operator.getitem, (self.schema, descriptor.full_name))
        name = None if descriptor is None else descriptor.full_name
        if module := self.modules.importable_module():
            return restore_2, (module, name)
        serialized = self.serialized()
        if name not in serialized.by_type:
            # An Any may hold any type of the schema, also in a message that the other process reads or makes.
            holds_any = is_message(descriptor) and self.memory.gathered(descriptor, is_any)
            needed = serialized.files if holds_any else self.needed_files(descriptor)
            serialized.by_type[name] = tuple(data for file, data in serialized.files.items() if file in needed)
        return restore_1, (self.token, serialized.digest, serialized.by_type[name], name)

    def message_reduction(self, message_type: MessageType, data: bytes, hidden: Sequence[str]) -> Reduction:
        """Say how a message with these bytes pickles. `hidden` names the extensions that it was parsed without."""
        module = None if self.found_by else self.modules.importable_module()
        if module is None:
            return message_type.message_class._unpickled, (data, *hidden)
        descriptor = message_type.descriptor
        outlines = [self._outline(descriptor, self._fields_to_outline(descriptor, data))]
        if self._may_have_anys(message_type, data):
            outlines += [self._outline(packed, None) for packed in packed_types(descriptor, data)]
        return restore_2, (module, outlines[0][0], data, tuple(outlines), *hidden)

    def _may_have_anys(self, message_type: MessageType, data: bytes) -> bool:
        """Look at the fields that are set. The engine lists them far quicker than `packed_types` passes a long list."""
        if not message_type.can_hold(is_any):
            return False
        inner = (field.message_type for field, _ in message_type.list_fields(message_type.parse(data)))
        return is_any(message_type.descriptor) or any(held and self.memory.gathered(held, is_any) for held in inner)

    def _fields_to_outline(self, descriptor: Descriptor, data: bytes) -> frozenset[str] | None:
        """Return None for all. A small message of a type that leads to much of the schema pays only for what it has."""
        if len(data) > _SMALL:
            return None
        name = descriptor.full_name
        if name not in self._is_wide:
            self._is_wide[name] = is_wide(descriptor)
        return fields_in(descriptor, data) if self._is_wide[name] else None

    def _outline(self, descriptor: Descriptor, fields: frozenset[str] | None) -> Outline:
        """Return the same object each time, so that one pickle holds it only once."""
        name = descriptor.full_name
        outline = self._outlines.get((name, fields))
        if outline is None:
            if len(self._outlines) > _MOST_KEPT:
                self._outlines.clear()
            outline = self._outlines[name, fields] = name, outline_of(descriptor, fields)
        return outline

    def check_version(self, outline: Outline, module: str) -> None:
        """Refuse data that was written with this outline, if the schema would read it in another way."""
        if outline in self._fitting:
            return
        name, data = outline
        descriptor = self.descriptor(name)
        if descriptor is None or fits(descriptor, data):  # An Any keeps the bytes of a type that the schema lacks.
            if len(self._fitting) > _MOST_KEPT:
                self._fitting.clear()
            self._fitting.add(outline)
            return
        reason = (
            f"the pickle is of another version than the module {module} has, in which a field or an enum value within "
            "this type is missing or has another name, number or type, so its values may be misread"
        )
        refuse_unless_allowed("guess", reason, path=name, instead="open it with the version that wrote it")


class _Serialized:
    """A schema's files as bytes. All its pickles share these objects, so that one pickle holds each file only once."""

    def __init__(self, state: SchemaState, original_digest: bytes | None = None) -> None:
        import hashlib  # Slow to import, and most programs pickle no schema.

        self.files = {name: file.proto.SerializeToString() for name, file in state.files.items()}
        self.contents = frozenset(self.files.values())
        self.is_copy = original_digest is not None
        self.by_type: dict[str | None, tuple[bytes, ...]] = {None: tuple(self.files.values())}
        hashes = sorted(hashlib.sha256(data).digest() for data in self.files.values())
        self.digest = original_digest or hashlib.sha256(b"".join(hashes)).digest()[:16]


def restore_1(token: bytes, digest: bytes, files: tuple[bytes, ...], name: str | None) -> object:
    """Return a class, or with no name the schema.

    The schema is the one that was pickled if this process has it, else one that was loaded here from the same files,
    else a new copy, which later pickles with the same token add their files to.
    """
    with LOCK:
        state = LIVE.get(token) or _loaded_from(digest, files) or PicklableState([], token)
        # A schema that was made here can lack files too: after a fork, `from_protobuf` adds to each copy separately.
        if state.token == token and not state.serialized().contents.issuperset(files):
            is_copy = not state.files or state.serialized().is_copy
            added = (File(FileDescriptorProto.FromString(data), "a pickle") for data in files)
            state.grow(added, digest if is_copy else None)
    return state.schema if name is None else state.schema[name]


def restore_2(
    module: str, name: str | None, data: bytes | None = None, outlines: Sequence[Outline] = (), *hidden: str
) -> object:
    """Return the schema that a module installs; with a full name, its class; and with data, a message of that class.

    Args:
        outlines: Those of the message's type and of the types in its Anys, when it was pickled.
        hidden: The full names of the extensions that the message held as unknown fields.
    """
    state = _installed_in(module)
    if name is None:
        return state.schema
    descriptor = state.descriptor(name)
    if descriptor is None or (data is not None and not is_message(descriptor)):
        raise SchemaError(f"the pickle needs the type {name}, which the module {module} no longer has")
    cls = state.class_of(descriptor)
    if data is None:
        return cls
    for outline in outlines:
        state.check_version(outline, module)
    return cls._unpickled(data, *hidden)


def _installed_in(module: str) -> PicklableState:
    state = catalog_in(sys.modules.get(module))
    if state is None:
        try:
            state = catalog_in(import_module(module))
        except ImportError as error:
            raise SchemaError(f"the pickle needs the module {module}, which cannot be imported: {error}") from error
    if not isinstance(state, PicklableState):
        raise SchemaError(f"the pickle needs the types of the module {module}, which no longer installs a schema")
    return state


def _loaded_from(digest: bytes, files: tuple[bytes, ...]) -> PicklableState | None:
    """Return the newest schema that this process has loaded from the same files."""
    for state in reversed(list(LIVE.values())):
        if FileDescriptorProto.FromString(files[-1]).name not in state.files:  # This saves working out most digests.
            continue
        if state.serialized().digest == digest and not state.serialized().is_copy:
            return state
    return None
