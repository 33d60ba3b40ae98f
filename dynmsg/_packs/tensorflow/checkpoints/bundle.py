"""Reading a checkpoint: its index at once, and each variable's bytes on demand."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from google_crc32c import extend

from dynmsg._errors import ArgumentValueError, NotFoundError, ParseError, brief, naming_file, nearest
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._files.storage.stamps import Stamp
from dynmsg._first_use import lazy
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.sorted_table import pairs_in
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, dtype_name, is_float
from dynmsg._packs.tensorflow.tensors.tensor_storage import lengths_in
from dynmsg._tensors.distances_in_blocks import BLOCK
from dynmsg._tensors.elements import Dtype, StoredTensor, Weight
from dynmsg._tensors.numpy_arrays import array_module, array_of, parts_in

OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"  # The entry in which TensorFlow 2 says which object has which key.
VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
VERSION = 1


def key_of(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


class Bundle:
    """One checkpoint. Reading raises `ParseError` for damage, and `FileError` for a file that is missing.

    Attributes:
        entries: By name, each variable's `BundleEntryProto`.
        slices: By key, the entries that hold the slices of partitioned variables.
    """

    def __init__(self, prefix: str) -> None:
        self.prefix, self.index = prefix, prefixes.index_of(prefix)
        self.entries: dict[str, TfMessage] = {}
        self.slices: dict[bytes, TfMessage] = {}
        with naming_file(self.index), open(self.index, "rb") as file:
            self.stamp, data = Stamp.of(file.fileno()), file.read()
        try:
            pairs = pairs_in(data)
            key, value = next(pairs, (None, b""))
            header, parse = class_named("BundleHeaderProto").parseFrom(value), class_named("BundleEntryProto").parseFrom
            if key != b"" or header.num_shards < 0:
                raise ParseError("it has no header")
            for key, value in pairs:
                if key.startswith(b"\0"):
                    self.slices[key] = parse(value)
                else:
                    self.entries[key.decode(errors="surrogateescape")] = parse(value)
        except ParseError as error:
            raise ParseError(f"the checkpoint's index is damaged: {error.reason}", file=self.index) from None
        if header.endianness or header.version.min_consumer > VERSION:
            which = "is from a big-endian machine" if header.endianness else "has a later format than version 1"
            raise ParseError(f"this checkpoint {which}, which dynmsg does not read", file=self.index)
        self.shards: int = header.num_shards

    def weight(self, name: str) -> Weight:
        entry = self.entries[name]
        return Weight(name, dtype_name(entry.dtype), shape_of(entry), is_float(entry.dtype))

    def weights(self) -> list[Weight]:
        return list(map(self.weight, self.entries))

    @lazy
    def object_graph(self) -> TfMessage:
        """The `TrackableObjectGraph`, which is empty in a checkpoint of TensorFlow 1."""
        is_there = OBJECT_GRAPH in self.entries and self.entries[OBJECT_GRAPH].dtype.name == "DT_STRING"
        strings = [each for block in self.in_blocks(OBJECT_GRAPH) for each in block.values] if is_there else []
        with self._naming(OBJECT_GRAPH):
            return class_named("TrackableObjectGraph").parseFrom(strings[0] if strings else b"")

    def own_names(self) -> dict[str, str]:
        """Return, by key, the name that a variable had in the program. TensorFlow 2's keys are paths of attributes."""
        attributes = (each for node in self.object_graph.nodes for each in node.attributes)
        return {each.checkpoint_key: each.full_name for each in attributes if each.full_name}

    def resolve(self, name: str) -> str:
        """Return the key for a key, one without TensorFlow 2's suffix, or a variable's own name."""
        if key := next((each for each in (name, name + VALUE_SUFFIX) if each in self.entries), None):
            return key
        own = self.own_names()
        keys = [key for key in own if own[key] == name.removesuffix(":0") and key in self.entries]
        if len(keys) > 1:
            reason = f"{len(keys)} variables are named {brief(name, 200)}: give a key, such as {keys[0]}"
            raise NotFoundError(reason, file=self.index)
        if not keys:
            raise self.missing(name, *own.values())
        return keys[0]

    def missing(self, name: object, *others: str) -> NotFoundError:
        close = f"{name}{VALUE_SUFFIX}"
        suggestion = close if close in self.entries else nearest(str(name), [*self.entries, *others])
        return NotFoundError(f"there is no variable {brief(name, 200)}", file=self.index, suggestion=suggestion)

    def dtype_of(self, name: str) -> Dtype:
        if (number := self.entries[name].dtype) not in DTYPES:
            reason = f"{brief(name, 200)} is of dtype {dtype_name(number)}, which has no array form"
            raise ArgumentValueError(reason, file=self.index)
        return DTYPES[number]

    def parts_of(self, name: str) -> list[tuple[TfMessage | None, TfMessage]]:
        """Return the entries that have a variable's bytes, each after its `TensorSliceProto` if it is a slice."""
        entry = self.entries[name]
        parts = [(each, self.slices.get(entry_forms.slice_key(key_of(name), each))) for each in entry.slices]
        with self._naming(name):
            if any(part is None or part.dtype != entry.dtype for _, part in parts):
                raise ParseError("one of its slices is missing")
        return [*parts] if parts else [(None, entry)]

    def array(self, name: str) -> Any:
        dtype, shape, parts = self.dtype_of(name), shape_of(self.entries[name]), self.parts_of(name)
        if parts[0][0] is None:
            return self._array_in(name, parts[0][1], dtype)
        np = array_module()
        with self._naming(name):
            regions = [entry_forms.region_of(part, shape) for part, _ in parts]
            sizes = [[each.stop - each.start for each in region] for region in regions]
            if sizes != [shape_of(entry) for _, entry in parts] or sum(map(math.prod, sizes)) != math.prod(shape):
                raise ParseError("its slices do not add up to its shape")
        arrays = [self._array_in(name, entry, dtype) for _, entry in parts]
        whole, is_set = np.empty(shape, arrays[0].dtype), np.zeros(shape, bool)
        for region, array in zip(regions, arrays, strict=True):
            whole[region], is_set[region] = array, True
        with self._naming(name):
            if not is_set.all():
                raise ParseError("its slices overlap")
        return whole

    def _array_in(self, name: str, entry: TfMessage, dtype: Dtype) -> Any:
        data, shape = b"".join(self.bytes_of(name, entry)), shape_of(entry)
        with self._naming(name):
            values = data if dtype.code else entry_forms.strings_in(data, math.prod(shape))
            return array_of(StoredTensor(dtype, shape, math.prod(shape), values), "shape")

    def in_blocks(self, name: str) -> Iterator[StoredTensor]:
        """Yield a variable's values in row-major order: numbers in blocks of one size, and strings all at once."""
        dtype, entry = self.dtype_of(name), self.entries[name]
        if not dtype.code:
            with self._naming(name):
                data = b"" if entry.slices else b"".join(self.bytes_of(name, entry))
                count = math.prod(shape_of(entry))
                strings = list(self.array(name).flat) if entry.slices else entry_forms.strings_in(data, count)
            yield StoredTensor(dtype, [count], count, strings)
            return
        whole = parts_in(self.array(name), dtype).tobytes() if entry.slices else b""
        pieces = (whole[start : start + BLOCK] for start in range(0, len(whole), BLOCK))
        for block in pieces if entry.slices else self.bytes_of(name, entry):
            yield StoredTensor(dtype, [len(block) // dtype.size], len(block) // dtype.size, block)

    def check_data_files(self) -> None:
        """Raise if a data file is missing or cut short. No data is read."""
        ends: dict[int, int] = {}
        for entry in (*self.entries.values(), *self.slices.values()):
            if entry.size:
                ends[entry.shard_id] = max(ends.get(entry.shard_id, 0), entry.offset + entry.size)
        for shard, end in ends.items():
            path = prefixes.data_file(self.prefix, shard, self.shards)
            with naming_file(path):
                size = os.path.getsize(path)
            if size < end:
                reason = f"the checkpoint is damaged: the file is cut short: it has {size:,} bytes of {end:,}"
                raise ParseError(reason, file=path)

    def bytes_of(self, name: str, entry: TfMessage) -> Iterator[bytes]:
        """Yield an entry's bytes in blocks. The checksum is checked after the last."""
        path, dtype = prefixes.data_file(self.prefix, entry.shard_id, self.shards), DTYPES.get(entry.dtype)
        with self._naming(name):
            count = self._checked_count(entry, dtype)
        with self._naming(name, path), naming_file(path), open(path, "rb") as file:
            if entry.offset + entry.size > (size := os.fstat(file.fileno()).st_size):
                raise ParseError(
                    f"the file is cut short: it has {size:,} bytes of {entry.offset + entry.size:,} or more"
                )
            file.seek(entry.offset)
            crc, left = 0, entry.size
            if dtype and not dtype.code and count:
                lengths, end = lengths_in(head := file.read(min(left, 10 * count)), count)
                crc, left = extend(entry_forms.crc_of_lengths(lengths), head[end:]), left - len(head)
                yield head
            while left and (block := file.read(min(left, BLOCK))):
                crc, left = extend(crc, block), left - len(block)
                yield block
            # The checksum of a variant, such as an iterator's state, is over another form than the stored one.
            if left or (dtype and masked_crc(crc) != entry.crc32c):
                raise ParseError("the checksum does not match")

    def _checked_count(self, entry: TfMessage, dtype: Dtype | None) -> int:
        if min(entry.offset, entry.size, entry.shard_id, self.shards - entry.shard_id - 1) < 0:
            raise ParseError("its place in the data files is not valid")
        count = math.prod(dtype.check_shape("shape", shape_of(entry))) if dtype else 0
        if dtype and (entry.size != count * dtype.size if dtype.code else entry.size < count):
            raise ParseError(f"{entry.size:,} bytes do not fit its dtype and shape")
        return count

    @contextmanager
    def _naming(self, name: str, file: str | None = None) -> Iterator[None]:
        """Say which variable a fault is about. If the checkpoint was replaced meanwhile, that is the error."""
        try:
            yield
        except (ParseError, ArgumentValueError) as error:
            if error.file:
                raise
            if self.stamp:
                self.stamp.check(self.index)
            reason = f"the variable {brief(name, 200)} is damaged: {error.reason}"
            raise ParseError(reason, file=file or self.index) from None


def shape_of(entry: TfMessage) -> list[int]:
    return [dim.size for dim in entry.shape.dim]
