"""TensorFlow's dtypes that have an array form, and how each is stored."""

from __future__ import annotations

from functools import partial

from dynmsg._tensors.elements import Dtype

_dtype = partial(Dtype, owner="tensorflow.TensorProto")

# By number, since an older schema's enum lacks the newer names.
DTYPES = {
    1: _dtype("DT_FLOAT", "float32", "float_val", "f"),
    2: _dtype("DT_DOUBLE", "float64", "double_val", "d"),
    3: _dtype("DT_INT32", "int32", "int_val", "i"),
    4: _dtype("DT_UINT8", "uint8", "int_val", "B"),
    5: _dtype("DT_INT16", "int16", "int_val", "h"),
    6: _dtype("DT_INT8", "int8", "int_val", "b"),
    7: _dtype("DT_STRING", "object", "string_val", ""),
    8: _dtype("DT_COMPLEX64", "complex64", "scomplex_val", "f"),
    9: _dtype("DT_INT64", "int64", "int64_val", "q"),
    10: _dtype("DT_BOOL", "bool", "bool_val", "?"),
    11: _dtype("DT_QINT8", "qint8", "int_val", "b"),
    12: _dtype("DT_QUINT8", "quint8", "int_val", "B"),
    13: _dtype("DT_QINT32", "qint32", "int_val", "i"),
    14: _dtype("DT_BFLOAT16", "bfloat16", "half_val", "H"),
    15: _dtype("DT_QINT16", "qint16", "int_val", "h"),
    16: _dtype("DT_QUINT16", "quint16", "int_val", "H"),
    17: _dtype("DT_UINT16", "uint16", "int_val", "H"),
    18: _dtype("DT_COMPLEX128", "complex128", "dcomplex_val", "d"),
    19: _dtype("DT_HALF", "float16", "half_val", "H"),
    22: _dtype("DT_UINT32", "uint32", "uint32_val", "I"),
    23: _dtype("DT_UINT64", "uint64", "uint64_val", "Q"),
    24: _dtype("DT_FLOAT8_E5M2", "float8_e5m2", "float8_val", "B"),
    25: _dtype("DT_FLOAT8_E4M3FN", "float8_e4m3fn", "float8_val", "B"),
    26: _dtype("DT_FLOAT8_E4M3FNUZ", "float8_e4m3fnuz", "float8_val", "B"),
    27: _dtype("DT_FLOAT8_E4M3B11FNUZ", "float8_e4m3b11fnuz", "float8_val", "B"),
    28: _dtype("DT_FLOAT8_E5M2FNUZ", "float8_e5m2fnuz", "float8_val", "B"),
    29: _dtype("DT_INT4", "int4", "int_val", "b", 4),
    30: _dtype("DT_UINT4", "uint4", "int_val", "B", 4),
    31: _dtype("DT_INT2", "int2", "int_val", "b", 2),
    32: _dtype("DT_UINT2", "uint2", "int_val", "B", 2),
    33: _dtype("DT_FLOAT4_E2M1FN", "float4_e2m1fn", "float8_val", "B"),
}


def dtype_name(value: int) -> str:
    """Name the value of a `DataType` field, which is a bare number where the schema lacks it."""
    return DTYPES[value].name if value in DTYPES else str(getattr(value, "name", value))


def is_float(value: int) -> bool:
    return value in DTYPES and DTYPES[value].is_float


def is_for_parameters(value: int) -> bool:
    return value in DTYPES and DTYPES[value].is_for_parameters
