"""An array as a file of weights has it, and the way between that and a framework's tensor."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._errors import ArgumentValueError, brief
from dynmsg._tensors.elements import Dtype
from dynmsg._tensors.numpy_arrays import array_module, array_of, as_array, numpy_dtype, parts_in
from dynmsg._tensors.tensor_data import TensorData
from dynmsg._wire.lazy_bytes import BLOCK, LazyBytes, Produced

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array

_OWN_TO_NUMPY = frozenset(
    {"bool", "float16", "float32", "float64", "complex64", "complex128"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
)


class SavedArray(NamedTuple):
    """`dtype` is NumPy's or ml_dtypes' name, and `data` is little-endian and in row-major order.

    Attributes:
        file_dtypes: All that its kind of file can hold. It may stand in for any other, if no value changes.
    """

    dtype: str
    shape: list[int]
    data: LazyBytes
    file_dtypes: frozenset[str] = _OWN_TO_NUMPY


def plain_name(dtype: Dtype) -> str:
    """Return the name of a dtype's numbers. Files know a quantized type only as the integer that it is."""
    return dtype.numpy.removeprefix("q")


def saved_form(tensor: TensorData, file_dtypes: frozenset[str] = _OWN_TO_NUMPY) -> SavedArray:
    """Return a tensor as a file can hold it: as it is, or else with the same values in a wider dtype."""
    if plain_name(tensor.dtype) in file_dtypes or tensor.dtype.parts == 2:
        return SavedArray(plain_name(tensor.dtype), tensor.shape, tensor.data)
    wider, code, size = ("float32", "<f4", 4) if tensor.dtype.is_float else ("int8", "i1", 1)

    def produce() -> Iterator[bytes]:
        for block in tensor.in_blocks():
            yield array_of(block, "shape").astype(code).tobytes()

    return SavedArray(wider, tensor.shape, Produced(tensor.elements * size, produce))


def fitted(saved: SavedArray, name: str, dtype: Dtype, shape: list[int]) -> TensorData:
    """Return a saved array as the values of a weight, or refuse it if it has another shape or dtype."""
    _require_shape(name, shape, saved.shape)
    if saved.dtype == plain_name(dtype):
        return TensorData(dtype, shape, saved.data)
    if not dtype.code or plain_name(dtype) in saved.file_dtypes or saved.dtype not in _OWN_TO_NUMPY:
        raise _other_dtype(name, dtype, saved.dtype)
    np = array_module()
    given = np.dtype(saved.dtype).newbyteorder("<")

    def produce() -> Iterator[bytes]:
        for block in saved.data.blocks():
            yield parts_in(_cast(np.frombuffer(block, given), name, dtype, may_round=False), dtype).tobytes()

    deque(produce(), 0)  # So that a value that does not fit is refused now.
    return TensorData(dtype, shape, Produced(len(saved.data) // given.itemsize * dtype.size, produce))


def fitted_array(given: ArrayLike, name: str, dtype: Dtype, shape: list[int]) -> Array:
    """Do the same for a caller's array. Python numbers and lists of them have no dtype, and take the weight's."""
    values = as_array(given)
    _require_shape(name, shape, list(values.shape))
    wanted = numpy_dtype(dtype)
    is_right = array_module().can_cast(values.dtype, wanted, "equiv") if dtype.code else values.dtype.kind in "OSUT"
    if is_right:
        return values
    is_plain = not hasattr(given, "dtype")
    if not (dtype.code and values.dtype.kind in "biufc" and (is_plain or dtype.numpy not in _OWN_TO_NUMPY)):
        raise _other_dtype(name, dtype, str(values.dtype))
    may_round = is_plain and (dtype.parts == 2 or (dtype.is_float and values.dtype.kind != "c"))
    return _cast(values, name, dtype, may_round)


def data_in(array: Array, dtype: Dtype) -> TensorData:
    """Return an array of numbers as a tensor. It is not copied, if it is in row-major order."""
    data = parts_in(array, dtype).view("B")

    def produce() -> Iterator[bytes]:
        for start in range(0, len(data), BLOCK):
            yield data[start : start + BLOCK].tobytes()

    return TensorData(dtype, list(array.shape), Produced(len(data), produce))


def _require_shape(name: str, own: list[int], given: list[int]) -> None:
    if given != own:
        raise ArgumentValueError(f"{brief(name, 200)} has the shape {own}, got {given}")


def _other_dtype(name: str, dtype: Dtype, given: str) -> ArgumentValueError:
    return ArgumentValueError(f"{brief(name, 200)} has the dtype {dtype.numpy}, got {given}: convert with astype")


def _cast(values: Array, name: str, dtype: Dtype, may_round: bool) -> Array:
    """Return numbers in a dtype, or raise if that changes any. With `may_round`, only an overflow counts."""
    np = array_module()
    wanted = numpy_dtype(dtype)
    with np.errstate(all="ignore"):
        numbers = values if dtype.parts == 2 else values.real
        cast = numbers.astype(dtype.code if wanted.names else wanted)
        back = cast if dtype.parts == 2 else cast.astype(values.dtype)
    if may_round:
        is_same = np.isfinite(back) == np.isfinite(values)
    else:
        is_same = (back == values) | ((back != back) & (values != values))  # NaN may stay NaN.
        if values.dtype.kind in "iu" and cast.dtype.kind in "iu":
            is_same &= (cast < 0) == (values < 0)  # A number may wrap around, and back again.
    if not np.all(is_same):
        raise ArgumentValueError(f"{brief(name, 200)} has the dtype {dtype.numpy}, which cannot hold these values")
    viewed: Array = cast.view(wanted)
    return viewed
