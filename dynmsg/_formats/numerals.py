"""Reading a long list of numbers in batches, which is several times faster than one by one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from sys import float_info

from dynmsg._descriptors.model import FieldModel

BATCH = 1000  # The most words to give `encode_numerals`: its pattern takes memory for each.

_REALS = r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?,)+"
_NUMERALS = {
    "integer": r"(?:(?:0|-?[1-9][0-9]{0,19}),)+",
    "float": _REALS,
    "double": _REALS,
}


def encode_numerals(field: FieldModel, words: Sequence[str]) -> bytes | None:
    """Encode many numbers at once, with their tags, if all are in range and spelled as every format reads alike."""
    pattern = _NUMERALS.get(field.kind)
    if pattern is None or not re.fullmatch(pattern, ",".join(words) + ","):
        return None
    try:
        numbers: list[float] = list(map(int if field.kind == "integer" else float, words))
        low, high = field.range[1:] if field.kind == "integer" else (-float_info.max, float_info.max)
        if low <= min(numbers) and max(numbers) <= high:
            return field.head + field.head.join(map(field.encode, numbers))
    except (ValueError, OverflowError):  # A word had a comma in it, or is too large for 32 bits.
        pass
    return None
