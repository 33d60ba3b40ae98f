"""A tensor of numbers whose values stay where they are, so that one of any size takes little memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._tensors.plain_numbers import content_of, elements_of, parts_of

# The packs use these through this module.
from dynmsg._wire.lazy_bytes import BLOCK as BLOCK
from dynmsg._wire.lazy_bytes import Joined as Joined
from dynmsg._wire.lazy_bytes import LazyBytes as LazyBytes
from dynmsg._wire.lazy_bytes import Piece as Piece
from dynmsg._wire.lazy_bytes import Produced as Produced

_PORTION = 1 << 14  # How many values are unpacked at once.


class TensorData(NamedTuple):
    """`data` is little-endian and in row-major order, with a byte or more for each element."""

    dtype: Dtype
    shape: list[int]
    data: LazyBytes

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    def in_blocks(self) -> Iterator[StoredTensor]:
        """Yield the values as vectors. Two tensors of one dtype and shape are cut alike."""
        for block in self.data.blocks():
            count = len(block) // self.dtype.size
            yield StoredTensor(self.dtype, [count], count, block)

    def start(self, most: int) -> StoredTensor:
        """Return the tensor with only its first values, as a summary needs it."""
        data = self.data.read(0, min(most, self.elements) * self.dtype.size)
        return StoredTensor(self.dtype, self.shape, self.elements, data)


def data_of(stored: StoredTensor) -> TensorData:
    """Return stored numbers in this form. There must be one for each element."""
    dtype, values = stored.dtype, stored.values
    if isinstance(values, bytes):
        return TensorData(dtype, stored.shape, Joined([values]))

    def produce() -> Iterator[bytes]:
        for start in range(0, len(values), _PORTION):
            parts = values[start : start + _PORTION]
            if dtype.limits:
                dtype.check_limits(min(parts), max(parts))
                if dtype.is_float:  # These are bit patterns, which some writers take for signed.
                    parts = [part % (1 << 16) for part in parts]
            yield content_of(dtype, parts)

    return TensorData(dtype, stored.shape, Produced(stored.elements * dtype.size, produce))


def is_worth_leaving_packed(dtype: Dtype, elements: int) -> bool:
    """Say whether so many packed values are better used through `PackedValues` than all unpacked."""
    return elements > _PORTION and bool(dtype.code) and dtype.parts == 1


class PackedValues(Sequence[Any]):
    """A tensor's elements as Python numbers, which are unpacked as they are asked for."""

    def __init__(self, tensor: TensorData) -> None:
        self._tensor = tensor
        self._length = tensor.elements
        self._latest: tuple[int, Sequence[Any]] = -1, ()  # The portion that was unpacked last, after its number.

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._length)[index]
        if isinstance(chosen, range):
            return self._unpacked(chosen.start, chosen.stop) if chosen.step == 1 else [self[at] for at in chosen]
        number, position = divmod(chosen, _PORTION)
        latest = self._latest
        if latest[0] != number:
            start = number * _PORTION
            latest = self._latest = number, self._unpacked(start, min(start + _PORTION, self._length))
        return latest[1][position]

    def _unpacked(self, start: int, stop: int) -> Sequence[Any]:
        if start >= stop:
            return []
        dtype = self._tensor.dtype
        data = self._tensor.data.read(start * dtype.size, stop * dtype.size)
        return elements_of(StoredTensor(dtype, [stop - start], stop - start, data))


def with_elements(tensor: TensorData, changes: Mapping[int, object]) -> TensorData:
    """Return a tensor with other values at some indexes, or raise if the dtype cannot hold one."""
    dtype, data = tensor.dtype, tensor.data
    pieces: list[Piece] = []
    done = 0
    for start, run in _runs_of(changes):
        pieces += data.pieces(done, start * dtype.size)
        pieces.append(content_of(dtype, parts_of(dtype, run, start)))
        done = (start + len(run)) * dtype.size
    return tensor._replace(data=Joined([*pieces, *data.pieces(done, len(data))]))


def _runs_of(changes: Mapping[int, object]) -> list[tuple[int, list[object]]]:
    """Return the values at neighbouring indexes together, each run after its first index."""
    runs: list[tuple[int, list[object]]] = []
    for index in sorted(changes):
        if not runs or runs[-1][0] + len(runs[-1][1]) != index:
            runs.append((index, []))
        runs[-1][1].append(changes[index])
    return runs
