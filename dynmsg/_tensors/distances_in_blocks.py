"""How far apart two tensors are that need not fit in memory."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from typing import NamedTuple

from dynmsg._paths.diff.by_value import how_different
from dynmsg._paths.diff.distances import distance
from dynmsg._tensors.elements import StoredTensor
from dynmsg._tensors.numpy_arrays import array_of
from dynmsg._tensors.plain_numbers import elements_of

_MANY = 1 << 14  # From so many values on, importing NumPy pays.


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
            if old.elements >= _MANY and old.dtype.is_float and find_spec("numpy") and find_spec("ml_dtypes"):
                count, gap = _distance_of_floats(old, new, tolerance)
            else:
                count, gap = distance(elements_of(old), elements_of(new), old.elements, tolerance)
            differing += count
            largest = gap if largest is None else max(largest, gap or 0)
    return Gap(differing, largest, elements)


def _distance_of_floats(old: StoredTensor, new: StoredTensor, tolerance: float) -> tuple[int, float | None]:
    """Do as `distance` does, about twenty times as fast."""
    import numpy as np

    with np.errstate(all="ignore"):
        ours, theirs = (array_of(block, "shape").astype("float64") for block in (old, new))
        gaps = np.abs(ours - theirs)
        differs = ours != theirs
        if not np.isfinite(gaps.max()):
            differs &= ~(np.isnan(ours) & np.isnan(theirs))
            gaps[np.isnan(gaps)] = np.inf
        if tolerance:
            allowed = tolerance * np.maximum(np.maximum(np.abs(ours), np.abs(theirs)), 1)
            differs &= ~((gaps <= allowed) & np.isfinite(gaps))
    count = int(np.count_nonzero(differs))
    return count, float(gaps.max(where=differs, initial=0)) if count else None
