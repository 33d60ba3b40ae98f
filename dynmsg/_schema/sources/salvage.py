"""Choosing, among files that were never meant to make one schema, those that do."""

from __future__ import annotations

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from google.protobuf.descriptor_pool import DescriptorPool

from dynmsg._errors import SchemaError, listed, warn
from dynmsg._schema import schema_files
from dynmsg._schema.schema_files import WELL_KNOWN, File
from dynmsg._schema.validity import check_file


def usable(salvaged: list[File], others: list[File]) -> list[File]:
    """Return the files that are valid, have their imports and clash with no other. Warn of the rest."""
    sure = {file.proto.name: file for file in others}
    # Of two copies of a file, the larger is taken.
    by_size = sorted(salvaged, key=lambda file: file.proto.ByteSize())
    candidates = {file.proto.name: file for file in by_size if file.proto.name not in sure}
    files = candidates | sure
    for name in {name for file in files.values() for name in file.proto.dependency} - files.keys():
        if WELL_KNOWN.fullmatch(name):
            files[name] = schema_files.well_known_file(name)
    added = _accepted_by_a_pool(files)
    if left_out := sorted(candidates.keys() - added):
        origin = candidates[left_out[0]].origin
        reason = f"{len(left_out)} of its {len(candidates)} files lack an import, clash or are damaged"
        if len(left_out) == len(candidates):
            raise SchemaError(f"{reason}: {listed(left_out, 3)}", file=origin)
        warn(origin, f"{reason}, and are left out: {listed(left_out, 3)}")
    return [file for name, file in candidates.items() if name in added]


def _accepted_by_a_pool(files: dict[str, File]) -> set[str]:
    """Try each file once its imports are in, and return the names of those that went in."""
    sorter = TopologicalSorter({name: file.proto.dependency for name, file in files.items()})
    with suppress(CycleError):  # The files of a circle never get ready, and the others still do.
        sorter.prepare()
    pool = DescriptorPool()
    added = set()
    # The well-known files go first, so that a copy of one under another name cannot take its place.
    ready = sorted(files.keys() & sorter.get_ready(), key=lambda name: (not WELL_KNOWN.fullmatch(name), name))
    for name in ready:
        try:
            check_file(files[name])
            schema_files.add(pool, files[name], ())
        except SchemaError:
            continue
        added.add(name)
        sorter.done(name)
        ready += sorter.get_ready()
    return added
