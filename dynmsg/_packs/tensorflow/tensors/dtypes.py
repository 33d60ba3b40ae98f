"""TensorFlow's dtypes that have an array form, and how each is stored."""

from __future__ import annotations

import struct
from typing import NamedTuple


class Dtype(NamedTuple):
    """One member of `tensorflow.DataType`.

    Attributes:
        name: Its name in the enum.
        numpy: NumPy's or ml_dtypes' name for it; for a quantized type, the one field of its structured dtype.
        field: The field of `TensorProto` that lists its values.
        code: The `struct` code of one listed value, as it lies in `tensor_content`. Empty for strings.
        bits: The width of an integer that takes less than its byte.
    """

    name: str
    numpy: str
    field: str
    code: str
    bits: int = 0

    @property
    def parts(self) -> int:
        """How many listed values make one element."""
        return 2 if self.numpy.startswith("complex") else 1

    @property
    def size(self) -> int:
        """The bytes of one element."""
        return struct.calcsize(f"<{self.code}") * self.parts

    @property
    def limits(self) -> range | None:
        """The numbers that may be listed, where the field is wider than the dtype."""
        if self.field == "half_val":
            return range(-(2**15), 2**16)  # Bit patterns, which some writers take for signed.
        if self.field != "int_val" or self.code == "i":
            return None
        span = 1 << (self.bits or 8 * self.size)
        return range(span) if self.code.isupper() else range(-span // 2, span // 2)


# By number, since an older schema's enum lacks the newer names.
DTYPES = {
    1: Dtype("DT_FLOAT", "float32", "float_val", "f"),
    2: Dtype("DT_DOUBLE", "float64", "double_val", "d"),
    3: Dtype("DT_INT32", "int32", "int_val", "i"),
    4: Dtype("DT_UINT8", "uint8", "int_val", "B"),
    5: Dtype("DT_INT16", "int16", "int_val", "h"),
    6: Dtype("DT_INT8", "int8", "int_val", "b"),
    7: Dtype("DT_STRING", "object", "string_val", ""),
    8: Dtype("DT_COMPLEX64", "complex64", "scomplex_val", "f"),
    9: Dtype("DT_INT64", "int64", "int64_val", "q"),
    10: Dtype("DT_BOOL", "bool", "bool_val", "?"),
    11: Dtype("DT_QINT8", "qint8", "int_val", "b"),
    12: Dtype("DT_QUINT8", "quint8", "int_val", "B"),
    13: Dtype("DT_QINT32", "qint32", "int_val", "i"),
    14: Dtype("DT_BFLOAT16", "bfloat16", "half_val", "H"),
    15: Dtype("DT_QINT16", "qint16", "int_val", "h"),
    16: Dtype("DT_QUINT16", "quint16", "int_val", "H"),
    17: Dtype("DT_UINT16", "uint16", "int_val", "H"),
    18: Dtype("DT_COMPLEX128", "complex128", "dcomplex_val", "d"),
    19: Dtype("DT_HALF", "float16", "half_val", "H"),
    22: Dtype("DT_UINT32", "uint32", "uint32_val", "I"),
    23: Dtype("DT_UINT64", "uint64", "uint64_val", "Q"),
    24: Dtype("DT_FLOAT8_E5M2", "float8_e5m2", "float8_val", "B"),
    25: Dtype("DT_FLOAT8_E4M3FN", "float8_e4m3fn", "float8_val", "B"),
    26: Dtype("DT_FLOAT8_E4M3FNUZ", "float8_e4m3fnuz", "float8_val", "B"),
    27: Dtype("DT_FLOAT8_E4M3B11FNUZ", "float8_e4m3b11fnuz", "float8_val", "B"),
    28: Dtype("DT_FLOAT8_E5M2FNUZ", "float8_e5m2fnuz", "float8_val", "B"),
    29: Dtype("DT_INT4", "int4", "int_val", "b", 4),
    30: Dtype("DT_UINT4", "uint4", "int_val", "B", 4),
    31: Dtype("DT_INT2", "int2", "int_val", "b", 2),
    32: Dtype("DT_UINT2", "uint2", "int_val", "B", 2),
    33: Dtype("DT_FLOAT4_E2M1FN", "float4_e2m1fn", "float8_val", "B"),
}


def dtype_name(value: int) -> str:
    """Name the value of a `DataType` field, which is a bare number where the schema lacks it."""
    return DTYPES[value].name if value in DTYPES else str(getattr(value, "name", value))
