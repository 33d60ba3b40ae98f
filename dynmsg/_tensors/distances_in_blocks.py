"""How far apart two tensors are that need not fit in memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from dynmsg._paths.diff.by_value import how_different
from dynmsg._paths.diff.distances import distance
from dynmsg._tensors.elements import StoredTensor
from dynmsg._tensors.plain_numbers import elements_of

BLOCK = 1 << 20  # Bytes. It is a multiple of every element's size.


class Gap(NamedTuple):
    """How many of a tensor's values differ, and the largest difference, which is None for strings."""

    differing: int
    largest: float | None
    elements: int

    def __str__(self) -> str:
        return how_different(*self)


def gap_between(olds: Iterable[StoredTensor], news: Iterable[StoredTensor], tolerance: float) -> Gap:
    """Compare two tensors of one dtype and shape, which come in blocks of equal sizes."""
    differing = elements = 0
    largest = None
    for old, new in zip(olds, news, strict=True):
        elements += old.elements
        if old.elements and old.values != new.values:
            count, gap = distance(elements_of(old), elements_of(new), old.elements, tolerance)
            differing += count
            largest = gap if largest is None else max(largest, gap or 0)
    return Gap(differing, largest, elements)
