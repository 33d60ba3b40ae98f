"""The schema for any descriptor. A pool that is not ours gets a *mirror*, which its files are copied into on demand.

A mirror lasts while one of its own classes or of that pool's is in use.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._descriptors.engine import Descriptor, all_fields, is_message
from dynmsg._descriptors.pools import PoolNotes, current_notes, notes_on, notes_on_pool
from dynmsg._descriptors.type_graph import gathered
from dynmsg._first_use import LOCK
from dynmsg._schema.catalog import with_imports
from dynmsg._schema.pickling import LIVE, PicklableState
from dynmsg._schema.schema import Schema
from dynmsg._schema.schema_files import File


class Mirror(PicklableState):
    """The schema that stands for a pool that is not ours. `original` has the notes on that pool."""

    def __init__(self, original: PoolNotes) -> None:
        super().__init__([])
        self.original = original

    def catch_up(self, name: str) -> None:
        self.copy_type(self.original.pool.FindMessageTypeByName(name))

    def copy_type(self, descriptor: Descriptor) -> None:
        """Copy the files of a message type of the original, and of all that it can contain by now."""
        facts = current_notes(descriptor).facts
        if descriptor.full_name in facts[Mirror]:
            return
        files = {descriptor.file}

        def note_files(message_type: Descriptor) -> bool:
            files.update(field.file for field in all_fields(message_type) if field.is_extension)
            return False

        with LOCK:
            copied = facts.pop(Mirror, {})  # No other thread may take a type for copied before it is.
            gathered(descriptor, note_files, copied)
            self.copy_files(sorted(files, key=lambda file: file.name))
            facts[Mirror] = copied

    def copy_files(self, files: Iterable[Descriptor]) -> None:
        """Copy files of the original, with all that they import."""
        with LOCK:
            needed = with_imports(file for file in files if file.name not in self.files).values()
            protos = [FileDescriptorProto.FromString(file.serialized_pb) for file in needed]
            if protos:
                self.grow(File(proto, "google.protobuf") for proto in protos)


def state_for(notes: PoolNotes) -> PicklableState:
    """Return the schema that a pool belongs to, or else the pool's mirror, which may still be empty."""
    if notes.schema is None:
        with LOCK:
            if notes.schema is None:
                owners = (state for state in LIVE.values() if state.pool is notes.pool)
                notes.schema = next(owners, None) or Mirror(notes)
    return cast(PicklableState, notes.schema)


def is_foreign(notes: PoolNotes) -> bool:
    """Say whether a pool belongs to no schema."""
    return state_for(notes).pool is not notes.pool


def schema_with_types(descriptor: Descriptor, *others: Descriptor) -> Schema:
    """Return the schema that has some message types of one pool: their own, or a mirror."""
    notes = notes_on(descriptor)
    state = state_for(notes)
    if is_foreign(notes):
        for wanted in (descriptor, *others):
            cast(Mirror, state).copy_type(wanted)
    return state.schema


def schema_with_file(file: Descriptor) -> Schema:
    """Do the same for a file."""
    notes = notes_on_pool(file.pool)
    state = state_for(notes)
    if is_foreign(notes):
        cast(Mirror, state).copy_files([file])
    return state.schema


def original_of(descriptor: Descriptor) -> Descriptor | None:
    """Return a message type or an enum as a pool that is not ours has it: itself, or what it mirrors. Else None."""
    notes = notes_on(descriptor) if is_message(descriptor) else notes_on_pool(descriptor.file.pool)
    if is_foreign(notes):
        return descriptor
    state = state_for(notes)
    if not isinstance(state, Mirror):
        return None
    pool = state.original.pool
    find = pool.FindMessageTypeByName if is_message(descriptor) else pool.FindEnumTypeByName
    return find(descriptor.full_name)
