"""Repeated numeric fields to and from NumPy arrays, in bulk. Imported only once an array is in play."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor as _Field

from dynmsg._descriptors.engine import TYPE_NAMES, FieldDescriptor, Raw
from dynmsg._descriptors.value_checks import scalar_check
from dynmsg._errors import ArgumentValueError
from dynmsg._messages.storage.items import Items
from dynmsg._wire import wire

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Array = np.ndarray[tuple[int, ...], np.dtype[Any]]

_DTYPES: dict[int, np.dtype[np.generic]] = {
    _Field.CPPTYPE_INT32: np.dtype("<i4"),
    _Field.CPPTYPE_INT64: np.dtype("<i8"),
    _Field.CPPTYPE_UINT32: np.dtype("<u4"),
    _Field.CPPTYPE_UINT64: np.dtype("<u8"),
    _Field.CPPTYPE_FLOAT: np.dtype("<f4"),
    _Field.CPPTYPE_DOUBLE: np.dtype("<f8"),
    _Field.CPPTYPE_BOOL: np.dtype("?"),
}
_SOURCE_KINDS = {"f": "fiu", "i": "iu", "u": "iu", "b": "b"}
_AS_IN_MEMORY = {"float", "double", "bool", "fixed32", "fixed64", "sfixed32", "sfixed64"}  # When they are packed.
_LONG = 4096  # From this many elements, serializing their message beats reading them one by one.


def to_array(
    view: Sequence[object],
    items: Items,
    field: FieldDescriptor,
    base: Raw | None,
    dtype: DTypeLike | None,
    copy: bool | None,
) -> Array:
    """Implement `__array__`. Strings, bytes and messages become an array of objects, so no byte is trimmed.

    `base` is the engine message of the field's owner, if there is one.
    """
    if copy is False:
        raise ArgumentValueError("a repeated field cannot become an array without a copy", path=field.full_name)
    own = _DTYPES.get(_Field.CPPTYPE_INT32 if field.enum_type else field.cpp_type)
    if own is None:
        array = np.fromiter(view, object, len(view))
    elif items.is_shifted:
        array = np.fromiter(items, own, len(items))
    else:
        array = _copied(items.source, field, base if items.holder is None else items.holder, own)
        if len(array) < len(items):
            array = np.concatenate([array, np.empty(len(items) - len(array), own)])
        for index, values in items.added():
            array[index : index + len(values)] = values
    return array if dtype is None else array.astype(dtype, copy=False)


def _copied(source: Raw, field: FieldDescriptor, parent: Raw, own: np.dtype[np.generic]) -> Array:
    if hasattr(source, "__array__"):  # From protobuf 7.
        return np.asarray(source, own)
    is_block = len(source) >= _LONG and field.is_packed and TYPE_NAMES[field.type] in _AS_IN_MEMORY
    if is_block and getattr(parent, field.name, None) is source:
        for record in wire.split(type(parent).SerializePartialToString(parent)):
            if record.field_number == field.number:
                return np.frombuffer(record.data, own).copy()
    return np.fromiter(source, own, len(source))


def holder_of(values: object, field: FieldDescriptor, raw_class: type[Raw], read: Callable[[Raw], Raw]) -> Raw | None:
    """Return a new engine message with an array as its only field, or None if it must go element by element."""
    if not isinstance(values, np.ndarray):
        return None
    if values.ndim != 1:
        reason = f"expected an array of one dimension, got shape {values.shape}; use ravel()"
        raise ArgumentValueError(reason, path=field.full_name)
    own = _DTYPES.get(field.cpp_type)
    if own is None or not values.size or (type(values) is not np.ndarray and np.ma.is_masked(values)):
        return None
    values = _standard(np.asarray(values))
    check = scalar_check(field, field.full_name)
    if values.dtype.kind not in _SOURCE_KINDS[own.kind]:
        return None
    if own.kind in "iu":
        check(values.min())
        check(values.max())
    with np.errstate(over="ignore", invalid="ignore"):
        narrowed = values != 0 if own.kind == "b" else values.astype(own, copy=False)
    if own.kind == "f" and values.dtype.itemsize > own.itemsize:
        overflowed = values[np.isinf(narrowed) & np.isfinite(values)]
        if overflowed.size:
            check(overflowed[0])
    if TYPE_NAMES[field.type] not in _AS_IN_MEMORY:
        holder = raw_class()
        read(holder).extend(narrowed.tolist())
        return holder
    if narrowed.nbytes > wire.MAX_SIZE - 16:  # The rest is for the tag and the length.
        raise ArgumentValueError(f"{values.size} elements are past a message's limit of 2 GiB", path=field.full_name)
    return raw_class.FromString(wire.delimited(field.number, narrowed.tobytes()))


def _standard(values: Array) -> Array:
    """Widen a number type that another package adds to NumPy, such as bfloat16 or int4, to one of NumPy's own."""
    if values.dtype.kind == "V":
        for wider in ("int64", "float32"):
            if np.can_cast(values.dtype, wider):
                return values.astype(wider)
    return values
