"""How far apart two long lists of values are."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from typing import Any

from dynmsg._compiled import object_primitives

_INFINITY = float("inf")


def distance(
    old_values: Sequence[Any], new_values: Sequence[Any], size: int, tolerance: float
) -> tuple[int, float | None]:
    """Count the values that differ, and return that with the largest difference, or with None if they are not numbers.

    Each list stands for `size` values, since its last one repeats. NaN equals NaN, and is infinitely far from a number.
    """
    count, largest = 0, None
    last_old, last_new = len(old_values) - 1, len(new_values) - 1
    last = max(last_old, last_new)
    for index in range(last + 1):
        object_primitives.check_interrupt()
        one, other = old_values[min(index, last_old)], new_values[min(index, last_new)]
        if one == other or (one != one and other != other):
            continue
        if type(one) is float or type(one) is complex:
            if tolerance and cmath.isclose(one, other, rel_tol=tolerance, abs_tol=tolerance):
                continue
            gap = abs(one - other) if one == one and other == other else _INFINITY
        else:
            gap = abs(one - other) if type(one) is int else None
        count += 1 if index < last else size - last
        if gap is not None and (largest is None or gap > largest):
            largest = gap
    return count, largest
