"""Files at URLs and in archives, through fsspec."""

from __future__ import annotations

import errno
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from dynmsg._errors import file_error
from dynmsg._files.storage.file_systems import (
    Download,
    Remote,
    downloaded,
    naming_url,
    open_from_start,
    remote_at,
    sends_ranges,
)
from dynmsg._files.storage.url_forms import is_on_the_web, member_at, with_slashes

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# What Google's and Azure's stores know of an object beside its content. S3 has a module of its own.
_OPEN_KEYWORDS = {"contentType": "content_type", "metadata": "metadata"}
_PROPERTIES = (
    *_OPEN_KEYWORDS,
    *("kmsKeyName", "encryption_scope", "storageClass", "tags"),
    *("contentEncoding", "contentLanguage", "contentDisposition", "cacheControl"),
)


def facts(url: str) -> dict[str, Any] | None:
    """Return what is known of a file or a folder now, or None if there is none."""
    with suppress(FileNotFoundError), remote_at(url) as remote:
        return remote.facts()
    return None


def exists(url: str) -> bool:
    return facts(url) is not None


def is_file(url: str) -> bool:
    return (facts(url) or {}).get("type") == "file"


def is_folder(url: str) -> bool:
    return (facts(url) or {}).get("type") == "directory"


real_path = with_slashes


def paths_in(folder: str) -> list[str]:
    own = with_slashes(folder).rstrip("/")
    paths = {url.rstrip("/") for url in listing(folder, is_pattern=False)}
    return sorted(paths - {own})  # A store's console makes a folder as an empty object of that name.


def subfolders_of(folder: str) -> set[str]:
    with remote_at(folder) as remote:
        entries = remote.system.ls(remote.path, detail=True)
    return {entry["name"].rstrip("/").rpartition("/")[2] for entry in entries if entry["type"] == "directory"}


def owner_of(url: str) -> object:
    """Return None where files have no owners, as in an object store."""
    known = facts(url) or {}
    return known.get("uid", known.get("owner"))


def listing(url: str, *, is_pattern: bool) -> list[str]:
    """Return the URLs of all that a pattern matches, or that a folder holds."""
    with remote_at(url) as remote:
        system, path = remote.system, remote.path
        system.invalidate_cache()
        found: list[str] = system.glob(path) if is_pattern else system.ls(path, detail=False)
        if member := member_at(url):
            return [member._replace(name=name.removeprefix("./")).url() for name in found]
        if remote.has_scheme("http"):  # A page also has links that sort it, or lead elsewhere.
            return [link for link in found if not re.search(r"[?#]|/\.\.?(/|$)", link)]
        # A file system's paths lack the host and the other parts of the URL.
        stem = with_slashes(url).rstrip("/")
        if path and path in stem:
            before, _, after = stem.rpartition(path)
            return [before + name + after for name in found]
        return [system.unstrip_protocol(name) for name in found]


def make_folder(url: str) -> None:
    """An object store has no folders, and asking for one would create a bucket whose name is mistyped."""
    _refuse_read_only(url)
    with remote_at(url) as remote:
        if remote.has_scheme("s3"):
            return
        if not remote.path.startswith("/"):
            remote.system.info(remote.path.partition("/")[0])
        remote.system.makedirs(remote.path, exist_ok=True)


def _refuse_read_only(url: str) -> None:
    if is_on_the_web(url) or member_at(url):
        place = "an archive" if member_at(url) else "a web server"
        raise file_error(PermissionError(errno.EROFS, f"{place} is only read: write to another place"), url)


class UrlReader(io.RawIOBase):
    """A file at a URL. It keeps its own position, since the memory file system gives all readers the same object."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._position = 0
        self._file: BinaryIO = io.BytesIO()  # What `close` finds if opening fails.
        with remote_at(url) as remote:
            self._file = open_from_start(remote)

    def read(self, size: int = -1) -> bytes:
        file = self._file
        with naming_url(self._url):
            if isinstance(file, io.BytesIO):
                with file.getbuffer() as whole:
                    data = bytes(whole[self._position :][: None if size < 0 else size])
            else:
                data = file.read(size)
                while len(data) < size and (more := file.read(size - len(data))):  # A download gives what has come.
                    data += more
        self._position += len(data)
        return data

    def close(self) -> None:
        if not isinstance(self._file, io.BytesIO):
            self._file.close()


def open_to_read(url: str) -> io.RawIOBase:
    return UrlReader(url)


def copy_for_ranges(url: str) -> Download | None:
    """Return a local copy of a file whose server does not send parts of it."""
    if not is_on_the_web(url):
        return None
    with remote_at(url) as remote:
        return None if sends_ranges(remote) else downloaded(url, repr(remote.facts()["version"]))


def read_range(url: str, start: int, length: int) -> bytes:
    with remote_at(url) as remote:
        return bytes(remote.system.cat_file(remote.path, start=start, end=start + length))


class _UrlWriter(io.RawIOBase):
    """A file whose write errors name the target, and so differ from errors of the code that produces the content."""

    def __init__(self, file: BinaryIO, url: str) -> None:
        self._file, self._url = file, url
        self.is_empty = True

    def writable(self) -> bool:
        return True

    def write(self, data: ReadableBuffer, /) -> int:
        with naming_url(self._url):
            self._file.write(data)
        self.is_empty = False
        return memoryview(data).nbytes


@contextmanager
def new_file(staged: str, name: str, replaced: str) -> Iterator[BinaryIO]:
    """Yield a stream for a hidden file, which errors call `name`. It gets the properties of `replaced`, if that exists.

    Writing the target directly would not do: many file systems empty a file as it is opened, or store what they have
    got when it is closed after an error.
    """
    _refuse_read_only(name)
    if is_folder(name):
        raise file_error(IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR)), name)
    old = facts(replaced) or {}
    with remote_at(staged, name) as remote:
        options = _options_to_be_like(replaced, old) if old else {}
        file = remote.system.open(remote.path, "wb", **options)
    try:
        with _UrlWriter(file, name) as raw:
            yield (stream := io.BufferedWriter(raw, 1 << 16))
            stream.flush()
        with naming_url(name):
            file.close()
            if raw.is_empty and options and remote.has_scheme("s3"):  # s3fs has left out the options.
                remote.system.pipe_file(remote.path, b"", **options)
    except BaseException:
        _abandon(file)
        raise
    _refuse_lost_properties(old, staged, name)


def _options_to_be_like(url: str, known: Mapping[str, object]) -> dict[str, object]:
    with remote_at(url) as remote:
        if "::" in url.partition("://")[0]:
            raise OSError("a file is not replaced through a cache, which hides its properties: give its own URL")
        if remote.has_scheme("s3"):
            from dynmsg._files.storage import s3

            return s3.properties_of(remote)
    return {keyword: known[key] for key, keyword in _OPEN_KEYWORDS.items() if known.get(key)}


def _refuse_lost_properties(old: Mapping[str, object], staged: str, name: str) -> None:
    if kept := [key for key in _PROPERTIES if old.get(key)]:
        new = facts(staged) or {}
        if lost := [key for key in kept if new.get(key) != old[key]]:
            raise file_error(OSError(f"replacing it would lose its {', '.join(lost)}: write to another name"), name)


def _abandon(file: Any) -> None:
    """End an upload. Closing it would send the rest, and after a failure leave its parts on the bill."""
    with suppress(Exception):
        if hasattr(file, "forced"):  # It is one of fsspec's buffered files.
            file.forced = True
            file.discard()
        file.close()


def keep_as(url: str, backup: str) -> None:
    """Copy a file within its file system, so that it can be restored."""
    with remote_at(url) as source, remote_at(backup, url) as copy:
        _copy(source, copy, None)


def _copy(source: Remote, target: Remote, expected_tag: str | None) -> bool:
    if source.has_scheme("s3"):
        from dynmsg._files.storage import s3

        return s3.copy(source, target, expected_tag)
    source.system.cp_file(source.path, target.path)
    return True


def move(staged: str, url: str) -> None:
    move_if_unchanged(staged, url, {})


def move_if_unchanged(staged: str, url: str, version: Mapping[str, str]) -> bool:
    """Put a staged file into place. Return False if the store can tell that the target no longer has its version."""
    with remote_at(url) as target, remote_at(staged, url) as source:
        if not (source.has_scheme("s3") or re.search(r"[][*?]", target.path)):  # `mv` takes those for a pattern.
            source.system.mv(source.path, target.path)
            return True
        if not _copy(source, target, version.get("ETag")):
            return False
    with suppress(OSError):  # The target is new by now, so this must not count as a failure.
        remove(staged)
    return True


def remove(url: str) -> None:
    _refuse_read_only(url)
    with remote_at(url) as remote:
        remote.system.rm_file(remote.path)
