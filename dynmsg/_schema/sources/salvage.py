"""Choosing, among files that were never meant to make one schema, those that do."""

from __future__ import annotations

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
    pool, added = DescriptorPool(), set()
    lacking = {name: set(file.proto.dependency) for name, file in files.items()}
    importers: dict[str, list[str]] = {}
    for name, imports in lacking.items():
        for each in imports:
            importers.setdefault(each, []).append(name)
    # A copy of a well-known file under another name must not take its place.
    ready = sorted(
        (name for name in files if not lacking[name]), key=lambda name: (not WELL_KNOWN.fullmatch(name), name)
    )
    for name in ready:
        try:
            check_file(files[name])
            schema_files.add(pool, files[name], ())
        except SchemaError:
            continue
        added.add(name)
        for importer in importers.get(name, ()):
            lacking[importer].discard(name)
            ready += [] if lacking[importer] else [importer]
    if left_out := sorted(candidates.keys() - added):
        origin = candidates[left_out[0]].origin
        reason = f"{len(left_out)} of its {len(candidates)} files lack an import, clash or are damaged"
        if len(left_out) == len(candidates):
            raise SchemaError(f"{reason}: {listed(left_out, 3)}", file=origin)
        warn(origin, f"{reason}, and are left out: {listed(left_out, 3)}")
    return [file for name, file in candidates.items() if name in added]
