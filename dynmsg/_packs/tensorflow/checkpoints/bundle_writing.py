"""Writing a checkpoint, one variable at a time, so that its files are at every moment the old one or the new one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from google_crc32c import extend

from dynmsg._api.model_transaction import ModelTransaction
from dynmsg._errors import ArgumentValueError
from dynmsg._files.file_paths import same_file
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import VERSION, Bundle, key_of
from dynmsg._packs.tensorflow.checkpoints.sorted_table import table_of
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES
from dynmsg._tensors.distances_in_blocks import BLOCK
from dynmsg._tensors.numpy_arrays import dtype_number, encoded_strings, parts_in

if TYPE_CHECKING:
    from dynmsg import tf
    from dynmsg._tensors.numpy_arrays import Array


class Piece(NamedTuple):
    """One entry with its bytes. Where those will lie is filled in by the writer."""

    entry: tf.BundleEntryProto
    blocks: Iterable[bytes]


class Variable(NamedTuple):
    """What to write under a name: one piece, or an entry that lists slices and a piece for each of them."""

    name: str
    pieces: Iterable[Piece]
    listing: tf.BundleEntryProto | None = None


def piece_of(array: Array) -> Piece:
    number = dtype_number(array, DTYPES, "TensorFlow")
    dtype = DTYPES[number]
    if dtype.code:
        data = parts_in(array, dtype).view("B")
        starts = range(0, len(data), BLOCK)
        crc = 0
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
def staged_checkpoint(
    transaction: ModelTransaction,
    prefix: str,
    variables: Iterable[Variable],
    old_names: Mapping[str, str] | None = None,
    source: Bundle | None = None,
) -> Iterator[None]:
    """Stage a checkpoint of one data file. What the block stages is published while it has both old and new names.

    Two files cannot be replaced in one step, but the index alone says which data files count: their names have the
    number of shards. So where there is a checkpoint, the new data first goes under a number that is not in use, and the
    index is switched to that. Then the data gets its usual name too, and the index is switched again.

    Args:
        old_names: By a variable's new name, the one that a model uses until the block's files replace it.
        source: The checkpoint that the variables come from. If it has changed since, it is not replaced.
    """
    index = prefixes.index_of(prefix)
    final = prefixes.data_file(prefix, 0, 1)
    old_files = prefixes.data_files_at(prefix)
    for path in (index, *old_files):
        if os.path.islink(path):
            raise ArgumentValueError("this is a link, whose file others may share: write a new checkpoint", file=path)
    originals = prefixes.files_at(source.prefix) if source else []
    stamp = source.stamp if source and same_file(index, source.index) else None
    mode = transaction.prepare_sidecar(index, prefixes.model_file_of(prefix), originals, is_in_place=stamp is not None)

    spare = 2
    while any(file.endswith(f"{spare:05}") for file in old_files):
        spare += 1
    first = prefixes.data_file(prefix, 0, spare) if old_files else final
    with transaction.stage(first, mode=mode, replaced=min(old_files, default=None)) as stream:
        entries, aliases = _write_data(stream, variables, old_names or {})
    if old_files:
        with transaction.stage(index, mode=mode, stamp=stamp) as stream:
            stream.write(_index_of(aliases | entries, spare))
        yield
        transaction.give_second_name(first, final)
    with transaction.stage(index, mode=mode, stamp=stamp) as stream:
        stream.write(_index_of(entries, 1))
    if not old_files:
        yield
    for path in sorted({first, *old_files} - {final}):
        transaction.remove(path)


def _write_data(
    out: BinaryIO, variables: Iterable[Variable], old_names: Mapping[str, str]
) -> tuple[dict[bytes, tf.BundleEntryProto], dict[bytes, tf.BundleEntryProto]]:
    """Write the bytes. Return the entries by key, and those for the old names."""
    entries: dict[bytes, tf.BundleEntryProto] = {}
    aliases: dict[bytes, tf.BundleEntryProto] = {}
    offset = 0
    for name, pieces, listing in variables:
        placed = []
        for entry, blocks in pieces:
            size = sum(map(out.write, blocks))
            placed.append(entry.toBuilder().setShardId(0).setOffset(offset).setSize(size).build())
            offset += size
        entries |= _by_key(key_of(name), placed, listing)
        if name in old_names:
            aliases |= _by_key(key_of(old_names[name]), placed, listing)
    return entries, aliases


def _by_key(
    key: bytes, placed: list[tf.BundleEntryProto], listing: tf.BundleEntryProto | None
) -> dict[bytes, tf.BundleEntryProto]:
    if listing is None:
        return {key: placed[0]}
    keys = (entry_forms.slice_key(key, place) for place in listing.slices)
    return {key: listing, **dict(zip(keys, placed, strict=True))}


def _index_of(entries: Mapping[bytes, tf.BundleEntryProto], shards: int) -> bytes:
    header = class_named("BundleHeaderProto")(num_shards=shards, version={"producer": VERSION})
    return table_of((key, message.toByteArray()) for key, message in {b"": header, **entries}.items())
