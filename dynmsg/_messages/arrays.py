"""Repeated numeric fields to and from NumPy arrays, in bulk. Imported only once an array is in play."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor as Types

from dynmsg._errors import ArgumentValueError
from dynmsg._formats import wire
from dynmsg._formats.descriptors import FieldDescriptor, Raw
from dynmsg._messages.containers import Items

_DTYPES = {
    Types.CPPTYPE_INT32: "<i4",
    Types.CPPTYPE_INT64: "<i8",
    Types.CPPTYPE_UINT32: "<u4",
    Types.CPPTYPE_UINT64: "<u8",
    Types.CPPTYPE_FLOAT: "<f4",
    Types.CPPTYPE_DOUBLE: "<f8",
    Types.CPPTYPE_BOOL: "?",
}
_SOURCE_KINDS = {"f": "fiu", "i": "iu", "u": "iu", "b": "b"}


def to_array(view: Sequence[Any], items: Items, field: FieldDescriptor, dtype: Any, copy: bool | None) -> Any:
    """Implement `__array__`. Strings, bytes and messages become an array of objects, so no byte is trimmed."""
    if copy is False:
        raise ArgumentValueError("a repeated field cannot become an array without a copy", path=field.full_name)
    own = _DTYPES.get(field.cpp_type, "<i4" if field.enum_type else None)
    if own is None:
        array = np.fromiter(view, object, len(view))
    else:
        array = np.asarray(items.source, own)
        for index, value in items.patched():
            array[index] = value
        if items.tail:
            array = np.concatenate([array, np.array(items.tail, own)])
    return array if dtype is None else array.astype(dtype, copy=False)


def holder_of(
    values: Any, field: FieldDescriptor, raw_class: type[Raw], read: Callable[[Raw], Any], check: Callable[[Any], Any]
) -> Raw | None:
    """Return a new engine message with an array as its only field, or None if it must go element by element."""
    if not isinstance(values, np.ndarray):
        return None
    if values.ndim != 1:
        reason = f"expected an array of one dimension, got shape {values.shape}; use ravel()"
        raise ArgumentValueError(reason, path=field.full_name)
    own = np.dtype(_DTYPES.get(field.cpp_type, object))
    if values.dtype.kind not in _SOURCE_KINDS.get(own.kind, "") or np.ma.is_masked(values) or not values.size:
        return None
    if own.kind == "f":
        with np.errstate(over="ignore"):
            narrowed = values.astype(own, copy=False)
        if values.dtype.itemsize > own.itemsize:
            for overflowed in values[np.isinf(narrowed) & np.isfinite(values)][:1]:
                check(overflowed)
        return raw_class.FromString(wire.delimited(field.number, narrowed.tobytes()))
    check(values.min())
    check(values.max())
    holder = raw_class()
    read(holder).extend(values.tolist())
    return holder
