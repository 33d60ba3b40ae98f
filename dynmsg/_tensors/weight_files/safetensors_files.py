"""The safetensors format: the length of a header, that header in JSON, and then each tensor's bytes.

The safetensors package is not used for this. It writes only tensors that are all in memory, and reads each one whole.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import BinaryIO

from dynmsg._errors import EncodeError, ParseError, brief
from dynmsg._files.storage.ranges import FileRange
from dynmsg._tensors.weight_files.saved_arrays import SavedArray

# By the format's name for a dtype, NumPy's and the bytes of one element.
_DTYPES = {
    "BOOL": ("bool", 1),
    **{f"I{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    "BF16": ("bfloat16", 2),
    "C64": ("complex64", 8),
    "F8_E5M2": ("float8_e5m2", 1),
    "F8_E4M3": ("float8_e4m3fn", 1),
    "F8_E8M0": ("float8_e8m0fnu", 1),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 1),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 1),
}
_NAMES = {numpy_name: name for name, (numpy_name, _) in _DTYPES.items()}
DTYPES = frozenset(_NAMES)

_METADATA = "__metadata__"
_LONGEST_HEADER = 100_000_000  # The format's own limit.


def read_safetensors(file: FileRange) -> dict[str, SavedArray]:
    length = int.from_bytes(file.read(0, 8), "little")
    if length > min(len(file) - 8, _LONGEST_HEADER):
        raise ParseError(f"the file is cut short or damaged: it claims a header of {length:,} bytes")
    try:
        header = json.loads(file.read(8, 8 + length), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ParseError(f"the header is damaged: {error}") from None
    return {name: _array(file, 8 + length, name, entry) for name, entry in header.items() if name != _METADATA}


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"it has {brief(name, 200)} twice")
        members[name] = value
    return members


def _array(file: FileRange, first_byte: int, name: str, entry: object) -> SavedArray:
    match entry:
        case {"dtype": str(dtype), "shape": list(shape), "data_offsets": [start, end]} if all(
            type(number) is int and number >= 0 for number in (*shape, start, end)
        ):
            pass
        case _:
            raise ParseError(f"the header is damaged: {brief(name, 200)} lacks a sound dtype, shape or place")
    if dtype not in _DTYPES:
        raise ParseError(f"{brief(name, 200)} has the dtype {brief(dtype)}, which dynmsg does not read")
    numpy_name, size = _DTYPES[dtype]
    if end - start != math.prod(shape) * size:
        raise ParseError(f"the header is damaged: the bytes of {brief(name, 200)} do not fit its dtype and shape")
    if first_byte + end > len(file):
        raise ParseError(f"the file is cut short: it ends before the values of {brief(name, 200)} do")
    return SavedArray(numpy_name, shape, FileRange(file.path, file.stamp, first_byte + start, end - start), DTYPES)


def write_safetensors(arrays: Mapping[str, SavedArray], stream: BinaryIO) -> None:
    """The widest elements come first, so that all are aligned without gaps, which the format does not allow."""
    for name, array in arrays.items():
        if name == _METADATA:
            raise EncodeError(f"safetensors reserves the name {_METADATA}: write .npz")
        if array.dtype not in _NAMES:
            raise EncodeError(f"safetensors cannot hold {brief(name, 200)}, which is {array.dtype}: write .npz")
    order = sorted(arrays, key=lambda name: -_DTYPES[_NAMES[arrays[name].dtype]][1])
    entries = {}
    offset = 0
    for name in order:
        dtype, shape, data, _ = arrays[name]
        entries[name] = {"dtype": _NAMES[dtype], "shape": shape, "data_offsets": [offset, offset + len(data)]}
        offset += len(data)
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    stream.write(len(header).to_bytes(8, "little") + header)
    for name in order:
        arrays[name].data.write(stream, 0, len(arrays[name].data))
