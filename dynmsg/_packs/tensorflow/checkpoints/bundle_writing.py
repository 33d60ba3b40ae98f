"""Writing a checkpoint, one variable at a time, so that its files are at every moment the old one or the new one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, BinaryIO, NamedTuple

from google_crc32c import extend

from dynmsg._errors import ArgumentValueError, naming_file
from dynmsg._files.atomic import atomic_write, locked, temporary_name
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._files.stamps import Stamp
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import VERSION, Bundle, key_of
from dynmsg._packs.tensorflow.checkpoints.sorted_table import table_of
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES
from dynmsg._tensors.distances_in_blocks import BLOCK
from dynmsg._tensors.numpy_arrays import dtype_number, encoded_strings, parts_in


class Piece(NamedTuple):
    """One entry with its bytes. Where those will lie is filled in by the writer."""

    entry: TfMessage
    blocks: Iterable[bytes]


class Variable(NamedTuple):
    """What to write under a name: one piece, or an entry that lists slices and a piece for each of them."""

    name: str
    pieces: Iterable[Piece]
    listing: TfMessage = None


def piece_of(array: Any) -> Piece:
    dtype = DTYPES[number := dtype_number(array, DTYPES, "TensorFlow")]
    if dtype.code:
        data = parts_in(array, dtype).view("B")
        starts, crc = range(0, len(data), BLOCK), 0
        for start in starts:
            crc = extend(crc, data[start : start + BLOCK].tobytes())
        blocks: Iterable[bytes] = (data[start : start + BLOCK].tobytes() for start in starts)
    else:
        encoded, crc = entry_forms.encoded_strings_with_crc(encoded_strings(array))
        blocks = [encoded]
    shape = {"dim": [{"size": size} for size in array.shape]}
    return Piece(class_named("BundleEntryProto")(dtype=number, shape=shape, crc32c=masked_crc(crc)), blocks)


def copy_of(bundle: Bundle, name: str, new_name: str | None = None) -> Variable:
    pieces = [Piece(entry, bundle.bytes_of(name, entry)) for _, entry in bundle.parts_of(name)]
    return Variable(new_name or name, pieces, bundle.entries[name] if bundle.entries[name].slices else None)


@contextmanager
def replacing(
    prefix: str, variables: Iterable[Variable], old_names: Mapping[str, str] | None = None, stamp: Stamp | None = None
) -> Iterator[None]:
    """Write a checkpoint of one data file. If anything fails, also in the block, the old checkpoint stays or returns.

    Two files cannot be replaced in one step, but the index alone says which data files count: their names have the
    number of shards. So the new data first goes under a number that is not in use, and the index is switched to that.
    Then the data gets its usual name too, and the index is switched again.

    Args:
        old_names: By a variable's new name, one under which it is also found during the block. The caller can then
            replace a model that still uses the old name.
        stamp: That of the index when it was read. If it has changed since, nothing is replaced.
    """
    index, final = prefixes.index_of(prefix), prefixes.data_file(prefix, 0, 1)
    with locked(os.path.join(os.path.dirname(prefix), f"all of {os.path.basename(prefix)}")):
        old_files, old_index = prefixes.data_files_at(prefix), _content_of(index)
        if link := next(filter(os.path.islink, (index, *old_files)), None):
            raise ArgumentValueError("this is a link, whose file others may share: write a new checkpoint", file=link)
        if stamp:
            stamp.check(index)
        spare = next(shards for shards in count(2) if not any(each.endswith(f"{shards:05}") for each in old_files))
        interim, first_index = prefixes.data_file(prefix, 0, spare), None
        try:
            with atomic_write(interim) as out:
                entries, aliases = _write_data(out, variables, old_names or {})
            with suppress(OSError):
                shutil.copymode(final, interim)
            first_index = _index_of(aliases | entries, spare)
            _write_index(index, first_index, stamp)
            yield
        except BaseException:
            if first_index is not None and _content_of(index) == first_index:
                _remove(index) if old_index is None else _write_index(index, old_index, None)
            _remove(interim)
            raise
        _give_second_name(interim, final)
        _write_index(index, _index_of(entries, 1), None)
        for path in {interim, *old_files} - {final}:
            _remove(path)


def _content_of(path: str) -> bytes | None:
    with naming_file(path), suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return None


def _write_data(
    out: BinaryIO, variables: Iterable[Variable], old_names: Mapping[str, str]
) -> tuple[dict[bytes, TfMessage], dict[bytes, TfMessage]]:
    """Write the bytes. Return the entries by key, and those for the old names."""
    entries: dict[bytes, TfMessage] = {}
    aliases: dict[bytes, TfMessage] = {}
    offset = 0
    for name, pieces, listing in variables:
        placed = []
        for entry, blocks in pieces:
            size = sum(map(out.write, blocks))
            placed.append(entry.toBuilder().setShardId(0).setOffset(offset).setSize(size).build())
            offset += size
        entries |= _by_key(key_of(name), placed, listing)
        aliases |= _by_key(key_of(old_names[name]), placed, listing) if name in old_names else {}
    return entries, aliases


def _by_key(key: bytes, placed: list[TfMessage], listing: TfMessage) -> dict[bytes, TfMessage]:
    if listing is None:
        return {key: placed[0]}
    keys = (entry_forms.slice_key(key, each) for each in listing.slices)
    return {key: listing, **dict(zip(keys, placed, strict=True))}


def _index_of(entries: Mapping[bytes, TfMessage], shards: int) -> bytes:
    header = class_named("BundleHeaderProto")(num_shards=shards, version={"producer": VERSION})
    return table_of((key, message.toByteArray()) for key, message in {b"": header, **entries}.items())


def _write_index(path: str, data: bytes, stamp: Stamp | None) -> None:
    with atomic_write(path, stamp) as out:
        out.write(data)


def _give_second_name(existing: str, name: str) -> None:
    temporary = os.path.join(os.path.dirname(name), temporary_name(os.path.basename(name)))
    try:
        with naming_file(name):
            try:
                os.link(existing, temporary)
            except OSError:  # Some file systems have no hard links.
                shutil.copy(existing, temporary)
            os.replace(temporary, name)
    finally:
        _remove(temporary)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
