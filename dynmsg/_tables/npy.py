"""The matches of a path as one NumPy array, in a `.npy` file."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._errors import EncodeError, import_extra, warn
from dynmsg._paths.places import Place
from dynmsg._paths.query.rows import plain_value
from dynmsg._tables.cells import NUMBERS, element_kind, typed

if TYPE_CHECKING:
    from dynmsg._messages.storage.arrays import Array

_FROM_OTHER_PACKAGE = 2  # The `isbuiltin` of a dtype such as ml_dtypes has.
_DTYPES = {"float": "float32", "double": "float64"}


def numpy() -> ModuleType:
    return import_extra("numpy", "a .npy file", "numpy")


def arrays(matches: Iterator[tuple[object, list[Place]]]) -> Iterator[Array]:
    """Yield each match as an array: a tensor, a list or a single number."""
    for _, places in matches:
        for place in places:
            array = _array_at(place)
            if array is None or array.dtype.kind in "OSU":
                raise EncodeError(f"an array holds numbers, and this is {place.slot}", path=place.path())
            yield array


def _array_at(place: Place) -> Array | None:
    slot = place.slot
    has_view = bool(slot.message_type and slot.message_type.view)
    if slot.field is None and not has_view:
        return None
    value = plain_value(slot, place.value)
    elements = value if isinstance(value, list) else [value]
    if any(isinstance(element, (list, dict)) for element in elements):
        return None
    kind = None if has_view else typed(slot).kind
    if isinstance(kind, tuple) and kind[0] == "list":
        kind = element_kind(kind)
    dtype = None
    if isinstance(kind, str) and kind in NUMBERS:
        dtype = _DTYPES.get(kind, kind)
    elif isinstance(value, list) and any(hasattr(element, "ndim") for element in value):  # A list of tensors.
        return _stacked(place.path(), value)
    array: Array = numpy().asarray(value, dtype)
    return array


def _stacked(name: str, found: list[Array]) -> Array:
    """Return arrays of one shape along a new first axis, in a dtype that holds each of their values."""
    np = numpy()
    for array in found:
        if array.shape != found[0].shape:
            raise EncodeError(f"the matches have different shapes, {found[0].shape} and {array.shape}", file=name)
    dtypes = {array.dtype for array in found}
    if len(dtypes) > 1:
        found = list(map(_standard, found))
    stacked: Array = np.stack(found)
    if len(dtypes) == 1:
        return stacked
    for array, row in zip(found, stacked, strict=True):
        if array.dtype.kind in "iu" and row.tolist() != array.tolist():  # Python compares ints with floats exactly.
            names = " and ".join(sorted(map(str, dtypes)))
            raise EncodeError(f"the matches are {names}, and no dtype holds all their values", file=name)
    return stacked


def _standard(array: Array) -> Array:
    """Return the same values in one of NumPy's own dtypes for numbers. It would store ml_dtypes' as untyped bytes."""
    if array.dtype.names:
        return array[array.dtype.names[0]]
    if array.dtype.isbuiltin == _FROM_OTHER_PACKAGE:
        return array.astype("float32" if "float" in array.dtype.name else "int8")
    return array


def write(name: str, found: list[Array], is_one: bool, stream: BinaryIO) -> None:
    """Write the only array, or all of them along a new first axis."""
    np = numpy()
    if not found:
        given = np.array([])
    elif is_one:
        given = found[0]
    else:
        given = _stacked(name, found)
    array = _standard(given)
    if given.dtype.isbuiltin == _FROM_OTHER_PACKAGE:
        warn(name, f"a .npy file cannot hold {given.dtype.name}, so it has the same values as {array.dtype.name}")
    if array.dtype.kind == "O":  # NumPy would pickle them.
        if any(string.endswith(b"\0") for string in array.flat):
            raise EncodeError("a .npy file would drop the zero bytes that end some of these strings", file=name)
        array = array.astype("S")
    # Given a real file, NumPy writes to its descriptor through C's buffer, and misses the error of the last part.
    np.save(SimpleNamespace(write=stream.write), array, allow_pickle=False)
