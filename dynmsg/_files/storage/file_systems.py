"""Finding the fsspec file system of a URL, and restating its errors. fsspec is imported only when a URL is met."""

from __future__ import annotations

import errno
import io
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import Any, BinaryIO, NamedTuple, cast

from dynmsg._errors import Error, file_error, import_extra
from dynmsg._files.storage import disk
from dynmsg._files.storage.url_forms import is_on_the_web, is_url, member_at, with_slashes

FileSystem = Any  # fsspec has no annotations.
_LARGEST_UNPACKED = 2 << 30  # A compressed tar archive of up to this size is read from a temporary copy.
_VERSION_KEYS = "ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "Last-Modified", "created"


class Remote(NamedTuple):
    """A file system, and a path in it. For a file in an archive, it also has the archive's version."""

    system: FileSystem
    path: str
    archive_version: object = None

    def has_scheme(self, scheme: str) -> bool:
        protocol = self.system.protocol
        return scheme in ([protocol] if isinstance(protocol, str) else protocol)

    def facts(self) -> dict[str, Any]:
        """Return what fsspec knows of the file now, with its `version`, which changes when it is replaced."""
        self.system.invalidate_cache(self.path)
        known = dict(self.system.info(self.path))
        if known.get("mimetype") == "text/html" and known.get("url", "").endswith("/"):  # A web server's listing.
            known["type"] = "directory"
        own = {key: str(known[key]) for key in _VERSION_KEYS if known.get(key)}
        return known | {"version": self.archive_version or own}


@contextmanager
def remote_at(url: str, name: str | None = None) -> Iterator[Remote]:
    """Yield where a URL leads. Errors in the block become a `FileError` about the URL, or about `name`."""
    with naming_url(name or url):
        yield _remote(url)


def _remote(url: str) -> Remote:
    fsspec = import_extra("fsspec.core", "a URL", "urls")
    member = member_at(url)
    if member is None:
        if url.startswith(("zip://", "tar://")):
            raise OSError(f"expected {url[:3]}://FILE::ARCHIVE")
        return Remote(*fsspec.url_to_fs(with_slashes(url), **_web_options(url)))
    if is_url(member.archive):
        archive, version = member.archive, repr(_remote(member.archive).facts()["version"])
    else:
        status = os.stat(member.archive)
        archive, version = os.path.abspath(member.archive), repr((status.st_ino, status.st_size, status.st_mtime_ns))
    system = _archive(member.kind, archive, version, (os.getpid(), threading.get_ident()))
    name = member.name.rstrip("/")
    if member.kind == "tar" and system.exists("."):  # `tar -cf ARCHIVE .` starts each name with `./`.
        others = set(system.ls("", detail=False)) - {"."}
        if name.partition("/")[0] not in others and (name or not others):
            name = f"./{name}".rstrip("/")
    return Remote(system, name, version)


def _web_options(url: str) -> dict[str, object]:
    """Limit how long a web server may be silent. By default, a whole download may take only five minutes."""
    if not is_on_the_web(url):
        return {}
    configured = import_extra("fsspec.config", "a URL", "urls").conf.get(url.partition(":")[0], {})
    patience = import_extra("aiohttp", "a web address", "urls").ClientTimeout(sock_connect=60, sock_read=300)
    return {"client_kwargs": {"timeout": patience} | configured.get("client_kwargs", {})}


@lru_cache(maxsize=2)
def _archive(kind: str, archive: str, version: str, reader: tuple[int, int]) -> FileSystem:
    """Return an archive's file system.

    It is kept, since listing a tar archive reads all of it. Each thread has its own, for its position.
    """
    fsspec = import_extra("fsspec", "an archive", "urls")
    if is_url(archive):
        outer = _remote(archive)
        is_seekable = not outer.has_scheme("http") or sends_ranges(outer)
        file = outer.system.open(outer.path, "rb") if is_seekable else open(downloaded(archive, version).path, "rb")  # noqa: SIM115
    else:
        file = io.BufferedReader(disk.open_to_read(archive))
    if kind == "zip":
        return fsspec.filesystem(kind, fo=file)
    import tarfile

    compression = fsspec.utils.infer_compression(archive.lower().replace(".tgz", ".gz"))
    if compression:
        unpacked = fsspec.compression.compr[compression](file, mode="rb")
        copy = temporary_copy(iter(partial(unpacked.read, 1 << 20), b""), archive, _LARGEST_UNPACKED)
        if copy:  # Each step back in a compressed file would decompress it from its start.
            file, compression = copy, None
        else:
            file.seek(0)
    try:
        system = fsspec.filesystem(kind, fo=file, compression=compression)
    except tarfile.TarError as error:
        raise OSError(f"this is not a sound tar archive: {error}") from None
    # tarfile takes a damaged header for the end, and stops before a compression's checksum.
    system.fo.seek(system.tar.offset)
    if system.fo.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise OSError(f"the tar archive is damaged or cut off at offset {system.tar.offset}")
    while system.fo.read(1 << 20):
        pass
    return system


def sends_ranges(remote: Remote) -> bool:
    """Say whether a web server sends parts of a file. Many that do not, such as Python's own, do not say so."""
    with remote.system.open(remote.path, "rb", cache_type="none") as file:
        try:
            file.seek(1)
            file.read(1)
        except ValueError:
            return False
    return True


def open_from_start(remote: Remote) -> Any:
    """Open a file that is to be read from its start to its end."""
    options = {"block_size": 0} if remote.has_scheme("http") else {}  # One request, and no ranges.
    return remote.system.open(remote.path, "rb", **options)


def temporary_copy(chunks: Iterable[bytes], name: str, limit: int) -> BinaryIO | None:
    """Return a file without a name, which goes when it is closed. Return None if there are more bytes than `limit`."""
    import tempfile

    with ExitStack() as unless_returned:
        with _making_room(name):
            copy: Any = unless_returned.enter_context(tempfile.TemporaryFile())
        copy.raw.name = "copy"  # It would be the descriptor's number, and fsspec expects a path.
        for chunk in chunks:
            if copy.tell() + len(chunk) > limit:
                return None
            with _making_room(name):
                copy.write(chunk)
                copy.flush()
        copy.seek(0)
        unless_returned.pop_all()
    return cast(BinaryIO, copy)


@contextmanager
def _making_room(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = f"cannot make a temporary copy in the folder that TMPDIR names: {error.strerror}"
        raise file_error(OSError(reason), name) from None


class Download:
    """A temporary copy of a file, which lasts as long as this object."""

    def __init__(self, remote: Remote) -> None:
        import shutil
        import tempfile
        import weakref

        folder = tempfile.mkdtemp(prefix="dynmsg-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = os.path.join(folder, "download")
        with open_from_start(remote) as source, open(self.path, "wb") as copy:
            shutil.copyfileobj(source, copy)


@lru_cache(maxsize=8)
def downloaded(url: str, version: str) -> Download:
    return Download(_remote(url))


@contextmanager
def naming_url(url: str) -> Iterator[None]:
    """Restate errors as a `FileError`. Each file system has classes of its own, which are not all `OSError`s."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        is_missing_member = isinstance(error, KeyError) and member_at(url)  # That is how zipfile and tarfile say it.
        raise file_error(_as_os_error(FileNotFoundError() if is_missing_member else error), url) from error


def _as_os_error(error: BaseException) -> OSError:
    cause = error.__cause__
    if isinstance(error, FileNotFoundError) and cause and is_on_the_web(str(error)):
        error = cause  # fsspec calls each failed request to a web server a missing file.
    status = getattr(error, "status", None)
    if isinstance(error, FileNotFoundError) or status in (404, 410):  # Its text is mostly just the path.
        is_bucket = "bucket does not exist" in str(error)
        return FileNotFoundError(errno.ENOENT, "No such bucket" if is_bucket else os.strerror(errno.ENOENT))
    if isinstance(status, int) and status >= 400:
        answer = f"the server answered {status} {getattr(error, 'message', '')}".rstrip()
        return PermissionError(errno.EACCES, answer) if status in (401, 403) else OSError(answer)
    is_plain = isinstance(error, OSError) and error.args and not type(error).__module__.startswith("aiohttp")
    return error if is_plain else OSError(str(error) or repr(error))  # type: ignore[return-value]
