"""What is known of a constant, and which of its numbers TensorFlow took from the old batch size."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from dynmsg._errors import Error
from dynmsg._packs.tensorflow.surgery.batches.known_values import MOST_ELEMENTS, Folded, Known, shape_from
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of, stored_in
from dynmsg._tensors.plain_numbers import elements_of

if TYPE_CHECKING:
    from dynmsg import tf

# Where a shape is known, `tf.shape` and `tf.size` make a constant, which keeps the name that the op would have had.
_FOLDED = re.compile(r"(?:.*/)?(Shape|Size)(?:_[0-9]+)?")


def known_constant(name: str, tensor: tf.TensorProto, old: int) -> Known:
    sizes = sizes_of(tensor.tensor_shape)
    shape = None if sizes is None else shape_from(sizes)
    numbers = _integers_in(tensor)
    if numbers is None:
        return Known(shape)
    if numbers and (folded := _FOLDED.fullmatch(name)):
        if folded[1] == "Size" or numbers[0] == old:
            stale = [0] if old and numbers[0] % old == 0 else []
        else:
            stale = [index for index, number in enumerate(numbers) if number == old]
        numbers = [Folded(number) if index in stale else number for index, number in enumerate(numbers)]
    return Known(shape, tuple(numbers), is_stale=any(isinstance(number, Folded) for number in numbers))


def _integers_in(tensor: tf.TensorProto) -> list[int] | None:
    if tensor.dtype not in (3, 9):  # DT_INT32 and DT_INT64.
        return None
    with suppress(Error):
        if (stored := stored_in(tensor)).elements <= MOST_ELEMENTS:
            written = list(elements_of(stored))[: stored.elements]
            return written + written[-1:] * (stored.elements - len(written))  # The last stands for the rest.
    return None
