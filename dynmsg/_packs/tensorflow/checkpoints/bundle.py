"""Reading a checkpoint: its index at once, and each variable's bytes on demand."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from google_crc32c import extend

from dynmsg._errors import ArgumentValueError, NotFoundError, ParseError, brief, nearest
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._files.storage.ranges import RangeReader, stamp_of_file
from dynmsg._first_use import lazy
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.sorted_table import pairs_in
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, dtype_name, is_for_parameters
from dynmsg._packs.tensorflow.tensors.tensor_storage import lengths_in
from dynmsg._tensors.elements import Dtype, StoredTensor, Weight
from dynmsg._tensors.numpy_arrays import array_module, array_of, parts_in
from dynmsg._tensors.tensor_data import BLOCK, Joined, LazyBytes, Produced, TensorData

if TYPE_CHECKING:
    from dynmsg import tf
    from dynmsg._tensors.numpy_arrays import Array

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
        self.prefix = prefix
        self.index = prefixes.index_of(prefix)
        self.entries: dict[str, tf.BundleEntryProto] = {}
        self.slices: dict[bytes, tf.BundleEntryProto] = {}
        with RangeReader(self.index) as file:
            self.stamp = file.stamp()
            data = file.read(0, self.stamp.size)
        try:
            pairs = pairs_in(data)
            key, value = next(pairs, (None, b""))
            header = class_named("BundleHeaderProto").parseFrom(value)
            parse = class_named("BundleEntryProto").parseFrom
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
        return Weight(name, dtype_name(entry.dtype), shape_of(entry), is_for_parameters(entry.dtype))

    def weights(self) -> list[Weight]:
        return list(map(self.weight, self.entries))

    @lazy
    def object_graph(self) -> tf.TrackableObjectGraph:
        """The `TrackableObjectGraph`, which is empty in a checkpoint of TensorFlow 1."""
        is_there = OBJECT_GRAPH in self.entries and self.entries[OBJECT_GRAPH].dtype.name == "DT_STRING"
        strings = [string for block in self.in_blocks(OBJECT_GRAPH) for string in block.values] if is_there else []
        with self._naming(OBJECT_GRAPH):
            return class_named("TrackableObjectGraph").parseFrom(strings[0] if strings else b"")

    def own_names(self) -> dict[str, str]:
        """Return, by key, the name that a variable had in the program. TensorFlow 2's keys are paths of attributes."""
        attributes = (attribute for node in self.object_graph.nodes for attribute in node.attributes)
        return {attribute.checkpoint_key: attribute.full_name for attribute in attributes if attribute.full_name}

    @lazy
    def _keys_by_own_name(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key, name in self.own_names().items():
            if key in self.entries:
                keys.setdefault(name, []).append(key)
        return keys

    def resolve(self, name: str) -> str:
        """Return the key for a key, one without TensorFlow 2's suffix, or a variable's own name."""
        for key in (name, name + VALUE_SUFFIX):
            if key in self.entries:
                return key
        keys = self._keys_by_own_name.get(name.removesuffix(":0"), [])
        if len(keys) > 1:
            reason = f"{len(keys)} variables are named {brief(name, 200)}: give a key, such as {keys[0]}"
            raise NotFoundError(reason, file=self.index)
        if not keys:
            raise self.missing(name, *self._keys_by_own_name)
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

    def parts_of(self, name: str) -> list[tuple[tf.TensorSliceProto | None, tf.BundleEntryProto]]:
        """Return the entries that have a variable's bytes, each after its place in the variable if it is a slice."""
        entry = self.entries[name]
        if not entry.slices:
            return [(None, entry)]
        parts = []
        with self._naming(name):
            for place in entry.slices:
                part = self.slices.get(entry_forms.slice_key(key_of(name), place))
                if part is None or part.dtype != entry.dtype:
                    raise ParseError("one of its slices is missing")
                parts.append((place, part))
        return parts

    def array(self, name: str) -> Array:
        dtype = self.dtype_of(name)
        shape = shape_of(self.entries[name])
        parts = self.parts_of(name)
        if parts[0][0] is None:
            return self._array_in(name, parts[0][1], dtype)
        np = array_module()
        with self._naming(name):
            regions = [entry_forms.region_of(part, shape) for part, _ in parts]
            sizes = [[span.stop - span.start for span in region] for region in regions]
            if sizes != [shape_of(entry) for _, entry in parts] or sum(map(math.prod, sizes)) != math.prod(shape):
                raise ParseError("its slices do not add up to its shape")
        arrays = [self._array_in(name, entry, dtype) for _, entry in parts]
        whole: Array = np.empty(shape, arrays[0].dtype)
        is_set = np.zeros(shape, bool)
        for region, array in zip(regions, arrays, strict=True):
            whole[region] = array
            is_set[region] = True
        with self._naming(name):
            if not is_set.all():
                raise ParseError("its slices overlap")
        return whole

    def _array_in(self, name: str, entry: tf.BundleEntryProto, dtype: Dtype) -> Array:
        data = b"".join(self.bytes_of(name, entry))
        shape = shape_of(entry)
        with self._naming(name):
            values = data if dtype.code else entry_forms.strings_in(data, math.prod(shape))
            return array_of(StoredTensor(dtype, shape, math.prod(shape), values), "shape")

    def in_blocks(self, name: str) -> Iterator[StoredTensor]:
        """Yield a variable's values in row-major order: numbers in blocks of one size, and strings all at once."""
        dtype = self.dtype_of(name)
        if dtype.code:
            yield from self.data(name).in_blocks()
        else:
            strings = self._strings(name)
            yield StoredTensor(dtype, [len(strings)], len(strings), strings)

    def has_numbers(self, name: str) -> bool:
        return self.entries[name].dtype in DTYPES and bool(DTYPES[self.entries[name].dtype].code)

    def data(self, name: str) -> TensorData:
        """Return a variable of numbers, which are read and checked when they are needed."""
        dtype, entry = self.dtype_of(name), self.entries[name]
        parts = self.parts_of(name)
        with self._naming(name):
            shape = dtype.check_shape("shape", shape_of(entry))
            rows = entry_forms.rows_of(entry.slices, shape)
        data: LazyBytes
        if rows is None:
            data = Produced(math.prod(shape) * dtype.size, lambda: [parts_in(self.array(name), dtype).tobytes()])
        else:
            in_order = sorted(zip(rows, parts, strict=True), key=lambda pair: pair[0].start)
            data = Joined(
                self.part_data(name, part, (len(span), *shape[1:]) if entry.slices else shape)
                for span, (_, part) in in_order
            )
        return TensorData(dtype, shape, data)

    def part_data(self, name: str, entry: tf.BundleEntryProto, shape: Sequence[int]) -> LazyBytes:
        """Return the bytes of one entry of numbers, which must have this shape."""
        with self._naming(name):
            self._checked_count(entry, self.dtype_of(name))
            if shape_of(entry) != list(shape):
                raise ParseError("its slices do not add up to its shape")
        return Produced(entry.size, partial(self.bytes_of, name, entry))

    def _strings(self, name: str) -> list[bytes]:
        entry = self.entries[name]
        with self._naming(name):
            if entry.slices:
                return list(self.array(name).flat)
            return entry_forms.strings_in(b"".join(self.bytes_of(name, entry)), math.prod(shape_of(entry)))

    def check_data_files(self) -> None:
        """Raise if a data file is missing or cut short. No data is read."""
        ends: dict[int, int] = {}
        for entry in (*self.entries.values(), *self.slices.values()):
            if entry.size:
                ends[entry.shard_id] = max(ends.get(entry.shard_id, 0), entry.offset + entry.size)
        for shard, end in ends.items():
            path = prefixes.data_file(self.prefix, shard, self.shards)
            size = stamp_of_file(path).size
            if size < end:
                reason = f"the checkpoint is damaged: the file is cut short: it has {size:,} bytes of {end:,}"
                raise ParseError(reason, file=path)

    def bytes_of(self, name: str, entry: tf.BundleEntryProto) -> Iterator[bytes]:
        """Yield an entry's bytes in blocks. The checksum is checked after the last."""
        path = prefixes.data_file(self.prefix, entry.shard_id, self.shards)
        dtype = DTYPES.get(entry.dtype)
        with self._naming(name):
            count = self._checked_count(entry, dtype)
        position, end = entry.offset, entry.offset + entry.size
        with self._naming(name, path), RangeReader(path) as file:
            if end > (size := file.stamp().size):
                raise ParseError(f"the file is cut short: it has {size:,} bytes of {end:,} or more")
            crc = 0
            if dtype and not dtype.code and count:  # Strings start with their lengths, of up to ten bytes each.
                head = file.read(position, min(entry.size, 10 * count))
                lengths, after_lengths = lengths_in(head, count)
                crc = extend(entry_forms.crc_of_lengths(lengths), head[after_lengths:])
                position += len(head)
                yield head
            while position < end and (block := file.read(position, min(end - position, BLOCK))):
                crc = extend(crc, block)
                position += len(block)
                yield block
            # The checksum of a variant, such as an iterator's state, is over another form than the stored one.
            if position < end or (dtype and masked_crc(crc) != entry.crc32c):
                raise ParseError("the checksum does not match")

    def _checked_count(self, entry: tf.BundleEntryProto, dtype: Dtype | None) -> int:
        if min(entry.offset, entry.size, entry.shard_id, self.shards - entry.shard_id - 1) < 0:
            raise ParseError("its place in the data files is not valid")
        if dtype is None:
            return 0
        count = math.prod(dtype.check_shape("shape", shape_of(entry)))
        is_fitting = entry.size == count * dtype.size if dtype.code else entry.size >= count
        if not is_fitting:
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
            self.stamp.check(self.index)
            reason = f"the variable {brief(name, 200)} is damaged: {error.reason}"
            raise ParseError(reason, file=file or self.index) from None


def shape_of(entry: tf.BundleEntryProto) -> list[int]:
    return [dim.size for dim in entry.shape.dim]
