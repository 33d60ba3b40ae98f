"""How URLs are spelled. Nothing here reaches out to one.

fsspec names a file in an archive `zip://MEMBER::ARCHIVE`. dynmsg turns that into `zip://ARCHIVE!/MEMBER`, in which the
file's name comes last, so that suffixes, folders and sidecars work as in any other path.
"""

from __future__ import annotations

import os
import posixpath
import re
from typing import NamedTuple

_SCHEME = re.compile(r"[A-Za-z][\w+.-]+(?:::[\w+.-]+)*://")  # Two letters at least, since `C://` is a drive.
_OTHER_SPELLINGS = {"s3a": "s3", "gcs": "gs"}
_CHAINED = r"(?s)(zip|tar)://(.*?)::(.+)"
_IN_ARCHIVE = r"(?s)(zip|tar)://(.+)!(?:[/\\](.*))?"


class ArchiveMember(NamedTuple):
    kind: str
    archive: str  # A path or a URL.
    name: str

    def url(self) -> str:
        return f"{self.kind}://{self.archive}!/{self.name}"


def is_url(path: str) -> bool:
    return "://" in path and _SCHEME.match(path) is not None


def is_on_the_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def is_in_this_process(path: str) -> bool:
    """Say whether other processes cannot see a file."""
    return "memory://" in path and is_url(path)


def usual_form(path: str) -> str:
    """Return a user's path or URL as dynmsg spells it. A `file://` URL is a local path."""
    if "://" not in path:
        return path
    if chained := re.fullmatch(_CHAINED, path):
        return ArchiveMember(chained[1], usual_form(chained[3]), chained[2].lstrip("/")).url()
    scheme, _, rest = path.partition("://")
    if scheme in _OTHER_SPELLINGS:
        return f"{_OTHER_SPELLINGS[scheme]}://{rest}"
    if scheme.lower() not in ("file", "local"):
        return path
    if os.path.lexists(rest):  # fsspec's spelling has no escapes.
        return rest
    from urllib.request import url2pathname

    return url2pathname(re.sub("^localhost(?=/)", "", rest))


def base_name(path: str) -> str:
    """Return a file's own name. A web address's query, which is often a signature, is no part of it."""
    return os.path.basename(_without_query(path))


def folder_name(path: str) -> str:
    return os.path.dirname(_without_query(path))


def _without_query(path: str) -> str:
    return path.partition("?")[0] if is_on_the_web(path) else path


def with_slashes(url: str) -> str:
    """On Windows, `os.path.join` puts backslashes into a URL."""
    return url.replace(os.sep, "/")


def folders_of(url: str) -> list[str]:
    """Return a folder's URL and those above it, nearest first. The last is its bucket, its host or its archive."""
    top, inside = _top_and_rest(url)
    parts = inside.split("/") if inside else []
    return ["/".join([top, *parts[:count]]) for count in range(len(parts), -1, -1)]


def joined(folder: str, name: str) -> str | None:
    """Return the URL that a relative path has in a folder, or None if it leads out of the bucket or the archive."""
    top, inside = _top_and_rest(folder)
    path = posixpath.normpath(posixpath.join(inside, with_slashes(name)))
    if path.startswith("/") or path.partition("/")[0] == ".." or "::" in name:  # That would chain another URL.
        return None
    return top if path == "." else f"{top}/{path}"


def _top_and_rest(url: str) -> tuple[str, str]:
    if member := member_at(url):
        return member._replace(name="").url().rstrip("/"), member.name.strip("/")
    scheme, _, rest = with_slashes(url).partition("://")
    host, _, path = rest.partition("/")
    return f"{scheme}://{host}", path.strip("/")


def member_at(url: str) -> ArchiveMember | None:
    """Take a URL apart if it leads into an archive."""
    found = re.fullmatch(_IN_ARCHIVE, url) if url.startswith(("zip://", "tar://")) else None
    return ArchiveMember(found[1], found[2], with_slashes(found[3] or "")) if found else None


def outermost(path: str) -> str:
    """Return the archive that a file lies in, or else the file."""
    member = member_at(path)
    return outermost(member.archive) if member else path
