"""Writing a checkpoint, one variable at a time, so that its files are at every moment the old one or the new one."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from dynmsg._tensors.numpy_arrays import array_of, dtype_number, encoded_strings
from dynmsg._tensors.tensor_data import Joined, LazyBytes, TensorData
from dynmsg._tensors.weight_files.saved_arrays import data_in

if TYPE_CHECKING:
    from dynmsg import tf
    from dynmsg._tensors.numpy_arrays import Array


class Chunk(NamedTuple):
    """One entry with its bytes. The writer fills in where those lie, and with `needs_crc` their checksum."""

    entry: tf.BundleEntryProto
    blocks: Iterable[bytes]
    needs_crc: bool = False


class Variable(NamedTuple):
    """What to write under a name: one chunk, or an entry that lists slices and a chunk for each of them."""

    name: str
    chunks: Iterable[Chunk]
    listing: tf.BundleEntryProto | None = None


def chunk_of(array: Array) -> Chunk:
    number = dtype_number(array, DTYPES, "TensorFlow")
    dtype = DTYPES[number]
    if dtype.code:
        return _chunk_of_numbers(number, array.shape, data_in(array, dtype).data)
    encoded, crc = entry_forms.encoded_strings_with_crc(encoded_strings(array))
    return Chunk(_entry(number, array.shape).toBuilder().setField("crc32c", masked_crc(crc)).build(), [encoded])


def _entry(dtype: int, shape: Sequence[int]) -> tf.BundleEntryProto:
    return class_named("BundleEntryProto")(dtype=dtype, shape={"dim": [{"size": size} for size in shape]})


def _chunk_of_numbers(dtype: int, shape: Sequence[int], data: LazyBytes) -> Chunk:
    return Chunk(_entry(dtype, shape), data.blocks(), needs_crc=True)


def with_array(bundle: Bundle, name: str, array: Array) -> Variable:
    """Return a variable with other values, in the same slices."""
    entry = bundle.entries[name]
    regions = [entry_forms.region_of(place, array.shape) for place in entry.slices]
    chunks = [chunk_of(array[region]) for region in regions] or [chunk_of(array)]
    return Variable(name, chunks, entry if regions else None)


def with_data(bundle: Bundle, name: str, tensor: TensorData) -> Variable:
    """Do the same for values that are read as they are written."""
    entry, shape = bundle.entries[name], tensor.shape
    if not entry.slices:
        return Variable(name, [_chunk_of_numbers(entry.dtype, shape, tensor.data)])
    rows = entry_forms.rows_of(entry.slices, shape)
    if rows is None:
        return with_array(bundle, name, array_of(tensor.start(tensor.elements), "shape"))
    row = math.prod(shape[1:]) * tensor.dtype.size
    parts = (Joined(tensor.data.pieces(span.start * row, span.stop * row)) for span in rows)
    chunks = [
        _chunk_of_numbers(entry.dtype, [len(span), *shape[1:]], part) for span, part in zip(rows, parts, strict=True)
    ]
    return Variable(name, chunks, entry)


def copy_of(bundle: Bundle, name: str, new_name: str | None = None) -> Variable:
    chunks = [Chunk(entry, bundle.bytes_of(name, entry)) for _, entry in bundle.parts_of(name)]
    return Variable(new_name or name, chunks, bundle.entries[name] if bundle.entries[name].slices else None)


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
    for name, chunks, listing in variables:
        placed = []
        for entry, blocks, needs_crc in chunks:
            size = crc = 0
            for block in blocks:
                size += out.write(block)
                if needs_crc:
                    crc = extend(crc, block)
            builder = entry.toBuilder().setShardId(0).setOffset(offset).setSize(size)
            placed.append((builder.setField("crc32c", masked_crc(crc)) if needs_crc else builder).build())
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
