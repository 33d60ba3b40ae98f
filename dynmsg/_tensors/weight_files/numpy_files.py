"""NumPy's formats: `.npy` for one array, and `.npz`, which is a zip archive of such files."""

from __future__ import annotations

import io
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, BinaryIO

from dynmsg._errors import EncodeError, Error, ParseError, brief
from dynmsg._files.storage.ranges import FileRange
from dynmsg._tensors.numpy_arrays import array_module
from dynmsg._tensors.weight_files.saved_arrays import SavedArray
from dynmsg._wire.lazy_bytes import BLOCK, LazyBytes, Produced

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError, SyntaxError)


class _Reader(io.RawIOBase):
    """Lazy bytes as the file that zipfile needs. It holds no file open, since the arrays may be read much later."""

    def __init__(self, data: LazyBytes) -> None:
        self._data = data
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = max((0, self._position, len(self._data))[whence] + offset, 0)
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        stop = len(self._data) if size < 0 else min(self._position + size, len(self._data))
        data = self._data.read(self._position, stop) if self._position < stop else b""
        self._position += len(data)
        return data


def read_npz(file: FileRange) -> dict[str, SavedArray]:
    with _naming_damage(file.path):
        archive = zipfile.ZipFile(_Reader(file))
    arrays = {}
    for member in archive.infolist():
        name = member.filename.removesuffix(".npy")
        if name == member.filename:
            raise ParseError(f"this zip archive is no .npz file, since it has {brief(name, 200)}")
        if name in arrays:
            raise ParseError(f"the file has {brief(name, 200)} twice")
        arrays[name] = _array(archive, member, name, file.path)
    return arrays


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, path: str) -> SavedArray:
    formats = array_module().lib.format
    with _naming_damage(path), archive.open(member) as stream:
        is_first_version = formats.read_magic(stream) == (1, 0)
        read_header = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        shape, is_by_columns, dtype = read_header(stream)
        start = stream.tell()
    if dtype.names and len(dtype.names) == 1:  # One of TensorFlow's quantized types.
        dtype = dtype[0]
    if dtype.kind == "V" and dtype.itemsize == 2:  # NumPy saves bfloat16 so, and no other dtype.
        dtype_name = "bfloat16"
    elif dtype.kind in "biufc":
        dtype_name = dtype.name
    else:
        raise ParseError(f"{brief(name, 200)} has the dtype {dtype}, and only numbers can be weights")
    length = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or member.file_size - start != length:
        raise ParseError(f"the bytes of {brief(name, 200)} do not fit its dtype and shape")

    def produce() -> Iterator[bytes]:
        with _naming_damage(path), archive.open(member) as stream:
            stream.read(start)
            yield from _by_rows(stream, dtype, shape) if is_by_columns else _little_endian(stream, dtype)

    return SavedArray(dtype_name, list(shape), Produced(length, produce))


def _little_endian(stream: IO[bytes], dtype: Any) -> Iterator[bytes]:
    for block in iter(partial(stream.read, BLOCK), b""):
        yield array_module().frombuffer(block, dtype).byteswap().tobytes() if dtype.byteorder == ">" else block


def _by_rows(stream: IO[bytes], dtype: Any, shape: tuple[int, ...]) -> Iterator[bytes]:
    """NumPy saves a transposed array column by column. Each row then needs all of it, so it is read whole."""
    np = array_module()
    data = bytearray()
    for block in _little_endian(stream, dtype):
        data += block
    array = np.frombuffer(data, f"V{dtype.itemsize}").reshape(shape, order="F")
    step = max(BLOCK * len(array) // max(len(data), 1), 1)
    for start in range(0, len(array), step):
        yield array[start : start + step].tobytes()


@contextmanager
def _naming_damage(path: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except _DAMAGE as error:
        raise ParseError(f"not a sound .npz file: {error}", file=path) from None


def write_npy(array: SavedArray, stream: IO[bytes]) -> None:
    np = array_module()
    header = {"descr": np.dtype(array.dtype).newbyteorder("<").str, "fortran_order": False, "shape": tuple(array.shape)}
    np.lib.format.write_array_header_1_0(stream, header)
    stream.writelines(array.data.blocks())


def write_npz(arrays: Mapping[str, SavedArray], stream: BinaryIO) -> None:
    for name in arrays:
        if "\0" in name:
            raise EncodeError(f"a .npz file cannot hold the name {brief(name, 200)}: write .safetensors")
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                write_npy(array, member)
