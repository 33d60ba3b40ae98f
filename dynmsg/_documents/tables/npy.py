"""The matches of a path as one NumPy array, in a `.npy` file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, BinaryIO

from dynmsg._documents.tables.cells import NUMBERS, typed
from dynmsg._errors import EncodeError, missing_extra, warn
from dynmsg._paths.places import Place
from dynmsg._paths.query.rows import plain_value

_DTYPES = {"float": "float32", "double": "float64"}


def numpy() -> Any:
    try:
        import numpy
    except ImportError:
        raise missing_extra("a .npy file", "numpy") from None
    return numpy


def arrays(matches: Iterator[tuple[int, list[Place]]]) -> Iterator[Any]:
    """Yield each match as an array: a tensor, a list or a single number."""
    np = numpy()
    for place in (place for _, places in matches for place in places):
        view = place.slot.message_type and place.slot.message_type.view
        if place.slot.field is None and not view:
            raise EncodeError(f"an array holds numbers, and this is {place.slot}", path=place.path())
        value = plain_value(place.slot, place.value)
        kind = None if view else typed(place.slot).kind
        kind = kind[1] if isinstance(kind, tuple) else kind
        array = np.asarray(value, _DTYPES.get(kind, kind) if kind in NUMBERS else None) if _is_flat(value) else None
        if array is None or array.dtype.kind in "OSU":
            raise EncodeError(f"an array holds numbers, and this is {place.slot}", path=place.path())
        yield array


def _is_flat(value: object) -> bool:
    return not (isinstance(value, list) and any(isinstance(each, (list, dict)) for each in value))


def write(name: str, found: list[Any], is_one: bool, stream: BinaryIO) -> None:
    """Write the only array, or all of them along a new first axis."""
    np = numpy()
    if other := next((each.shape for each in found if each.shape != found[0].shape), None):
        raise EncodeError(f"the matches have different shapes, {found[0].shape} and {other}", file=name)
    array = found[0] if is_one else np.stack(found) if found else np.array([])
    if array.dtype.names:
        array = array[array.dtype.names[0]]
    if array.dtype.isbuiltin == 2:  # One of ml_dtypes, which NumPy would store as bytes of no type.
        wider = "float32" if "float" in array.dtype.name else "int8"
        warn(name, f"a .npy file cannot hold {array.dtype.name}, so it has the same values as {wider}")
        array = array.astype(wider)
    if array.dtype.kind == "O":  # NumPy would pickle them.
        if any(each.endswith(b"\0") for each in array.flat):
            raise EncodeError("a .npy file would drop the zero bytes that end some of these strings", file=name)
        array = array.astype("S")
    np.save(stream, array, allow_pickle=False)
