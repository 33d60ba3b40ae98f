"""Files at URLs, through fsspec, which is imported only when a URL is met. A `file://` URL is a local path."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from dynmsg._errors import Error, file_error, import_extra

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_SCHEME = re.compile(r"[A-Za-z][\w+.-]+(?:::[\w+.-]+)*://")  # Two letters at least, since `C://` is a drive.
_VERSION_KEYS = "ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created"


def is_url(path: str) -> bool:
    return "://" in path and _SCHEME.match(path) is not None


def is_in_this_process(path: str) -> bool:
    """Say whether other processes cannot see a file."""
    return "memory://" in path and is_url(path)


def without_file_scheme(path: str) -> str:
    return re.sub(r"^(?:file|local)://", "", path)


@contextmanager
def _file_system(url: str) -> Iterator[tuple[Any, str]]:
    """Yield the file system of a URL, and the path in it."""
    fsspec = import_extra("fsspec.core", "a URL", "urls")
    with _naming(url):
        found = fsspec.url_to_fs(url)
    yield found


@contextmanager
def _naming(url: str) -> Iterator[None]:
    """Restate errors as a `FileError`. Each file system has classes of its own, which are not all `OSError`s."""
    try:
        yield
    except Error:
        raise
    except FileNotFoundError as error:  # Its text is mostly just the path.
        raise file_error(FileNotFoundError(2, "No such file or directory"), url) from error
    except Exception as error:
        raise file_error(error if isinstance(error, OSError) else OSError(str(error) or repr(error)), url) from error


def facts(url: str) -> dict[str, Any] | None:
    """Return what fsspec knows of a file or a folder now, or None if there is none."""
    with _file_system(url) as (system, path), _naming(url), suppress(FileNotFoundError):
        system.invalidate_cache(path)
        return dict(system.info(path))
    return None


def version_of(known: Mapping[str, object]) -> str:
    """Return what changes when a file is replaced. Each file system has another key for that."""
    return repr([known.get(key) for key in _VERSION_KEYS])


def is_file(url: str) -> bool:
    return (facts(url) or {}).get("type") == "file"


def is_folder(url: str) -> bool:
    return (facts(url) or {}).get("type") == "directory"


def real_path(url: str) -> str:
    return url


def paths_in(folder: str) -> list[str]:
    return [url.rstrip("/") for url in listing(folder, is_pattern=False)]


def listing(url: str, *, is_pattern: bool) -> list[str]:
    """Return the URLs of all that a pattern matches, or that a folder holds."""
    with _file_system(url) as (system, path), _naming(url):
        system.invalidate_cache()
        found = system.glob(path) if is_pattern else system.ls(path, detail=False)
        # A file system's paths lack the host and the other parts of the URL.
        stem = url.rstrip("/")
        if path and path in stem:
            return [stem.replace(path, name, 1) for name in found]
        return [system.unstrip_protocol(name) for name in found]


def make_folder(url: str) -> None:
    with _file_system(url) as (system, path), _naming(url):
        system.makedirs(path, exist_ok=True)


class UrlReader(io.RawIOBase):
    """A file at a URL. It keeps its own position, since the memory file system gives all readers the same object."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._position = 0
        self._file: BinaryIO = io.BytesIO()  # What `close` finds if opening fails.
        with _file_system(url) as (system, path), _naming(url):
            self._file = system.open(path, "rb")

    def read(self, size: int = -1) -> bytes:
        file = self._file
        with _naming(self._url):
            if isinstance(file, io.BytesIO):
                with file.getbuffer() as whole:
                    data = bytes(whole[self._position :][: None if size < 0 else size])
            else:
                data = file.read(size)
        self._position += len(data)
        return data

    def close(self) -> None:
        if not isinstance(self._file, io.BytesIO):
            self._file.close()


def open_to_read(url: str) -> io.RawIOBase:
    return UrlReader(url)


def read_range(url: str, start: int, length: int) -> bytes:
    with _file_system(url) as (system, path), _naming(url):
        data = bytes(system.cat_file(path, start, start + length))
        if len(data) > length:
            raise OSError("the server does not send parts of a file: copy it first")
    return data


class _UrlWriter(io.RawIOBase):
    """A file whose write errors name the target, and so differ from errors of the code that produces the content."""

    def __init__(self, file: BinaryIO, url: str) -> None:
        self._file, self._url = file, url

    def writable(self) -> bool:
        return True

    def write(self, data: ReadableBuffer, /) -> int:
        with _naming(self._url):
            self._file.write(data)
        return memoryview(data).nbytes


@contextmanager
def new_file(staged: str, name: str) -> Iterator[BinaryIO]:
    """Yield a stream for a hidden file, which errors call `name`.

    Writing the target directly would not do: many file systems empty a file as it is opened, or store what they have
    got when it is closed after an error.
    """
    if is_folder(name):
        raise file_error(IsADirectoryError(21, "Is a directory"), name)
    with _file_system(staged) as (system, path), _naming(name):
        file = system.open(path, "wb")
    with file, _UrlWriter(file, name) as raw:
        yield (stream := io.BufferedWriter(raw, 1 << 16))
        stream.flush()
        with _naming(name):
            file.close()


def exists(url: str) -> bool:
    return facts(url) is not None


def keep_as(url: str, backup: str) -> None:
    """Copy a file within its file system, so that it can be restored."""
    with _file_system(url) as (system, path), _file_system(backup) as (_, copy), _naming(url):
        system.cp_file(path, copy)


def move(staged: str, url: str) -> None:
    with _file_system(url) as (system, path), _file_system(staged) as (_, temporary), _naming(url):
        if re.search(r"[][*?]", path):  # `mv` would take the path for a pattern.
            system.cp_file(temporary, path)
            system.rm_file(temporary)
        else:
            system.mv(temporary, path)


def remove(url: str) -> None:
    with _file_system(url) as (system, path), _naming(url):
        system.rm_file(path)
