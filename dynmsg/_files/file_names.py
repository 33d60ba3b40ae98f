"""What a file's name says about its content."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, described
from dynmsg._files.tables import COMPRESSIONS, FORMATS, Compression, Format
from dynmsg._files.urls import is_url, without_file_scheme

# Compressions and archives that dynmsg does not write.
_FOREIGN_SUFFIXES = (
    *("lzma", "lz", "lz4", "lzo", "sz", "br", "brotli", "z"),
    *("deflate", "bgz", "zip", "7z", "rar", "tar", "tgz", "tbz2", "txz"),
)


class Conventions(NamedTuple):
    """What a community calls its files, and which types it keeps in them. Types that a schema lacks are passed over.

    Attributes:
        files: A lower-case pattern for a file's name, with the format (or None) and the type that it implies.
        other_files: A pattern for the name of a file that is not protobuf, with what it is.
        folder_files: The files that stand for the folder that holds them, best first.
        likely_messages: The types that files of one message usually hold. The first of them wins a tie.
        likely_records: The same for streams.
        telltales: Strings that the community's data often has and other data seldom. They confirm a likely type.
        own_formats: The formats that are the community's own, and confirm a likely type too.
        types_with_links: The types whose messages may name files beside their own. They remember their folder.
        packages: The community's protobuf packages. A likely type wins no tie against a type from any other.
    """

    files: Sequence[tuple[str, str | None, str]]
    other_files: Sequence[tuple[str, str]]
    folder_files: Sequence[str]
    likely_messages: Sequence[str]
    likely_records: Sequence[str]
    telltales: Sequence[str] = ()
    own_formats: Sequence[str] = ()
    types_with_links: Sequence[str] = ()
    packages: Callable[[], Container[str]] = frozenset


class Hints:
    """What a file's name suggests. Each attribute is None if the name does not tell.

    Attributes:
        format, compression: As the options spell them.
        packing: All the suffixes for compressions and archives, such as `.tar.gz`; empty if there are none.
        type: A full name.
        other: What the file is, if it is not protobuf.
    """

    def __init__(self, path: str, conventions: Conventions) -> None:
        name, suffix, packings = _parts_of(path)
        self.packing = "".join(f".{each}" for each in packings)
        self.compression = _entry_for(packings[-1], COMPRESSIONS) if packings else None
        usual = next((row for row in conventions.files if fnmatchcase(name, row[0])), (None, None, None))
        self.format = _entry_for(suffix, FORMATS) or usual[1]
        self.type = usual[2]
        self.path, self.conventions, self._name = path, conventions, name

    @property
    def other(self) -> str | None:
        return next((what for pattern, what in self.conventions.other_files if fnmatchcase(self._name, pattern)), None)

    def compression_to_write(self) -> str | None:
        """Return the compression that the name asks for, and refuse a name that asks for what cannot be written."""
        if self.packing and not _entry_for(self.packing[1:], COMPRESSIONS):
            usual = ", ".join(f".{each.suffixes.split()[0]}" for each in COMPRESSIONS.values() if each.suffixes)
            reason = f"cannot write {self.packing}: name it one of {usual}, or give the compression to keep this name"
            raise ArgumentValueError(reason, file=self.path)
        return self.compression


def _parts_of(path: str) -> tuple[str, str, list[str]]:
    """Return a file's name without our compression suffixes, the suffix for its format, and those for packings.

    A shard's number may follow any suffix, as in train.tfrecord-00001-of-00010.gz and train.tfrecord.gz.1.
    """
    stem, *suffixes = os.path.basename(path).lower().split(".")
    packings: list[str] = []
    for index in reversed(range(len(suffixes))):
        word = re.split("-|_(?=[0-9]|part|shard)", suffixes[index])[0]
        compression = _entry_for(word, COMPRESSIONS)
        if compression:
            suffixes[index] = suffixes[index].removeprefix(word)
        else:
            suffixes[index] = "." + suffixes[index]
        if compression or word in _FOREIGN_SUFFIXES:
            packings.insert(0, word)
        elif not (word.isdigit() or word in ("part", "shard")):
            return ".".join([stem, *suffixes[:index]]) + "".join(suffixes[index:]), word, packings
    return stem + "".join(suffixes), "", packings


def are_siblings(one: str, other: str) -> bool:
    """Say whether two paths differ only in their numbers, and perhaps their compression, as those of shards do."""
    paths = (os.path.join(os.path.realpath(os.path.dirname(path)), _parts_of(path)[0]) for path in (one, other))
    first, second = (re.split("([0-9]+)", path) for path in paths)
    return first[::2] == second[::2] and first != second


def _entry_for(suffix: str, table: Mapping[str, Format | Compression]) -> str | None:
    """Return the name of the format or the compression that has a suffix."""
    return next((name for name, entry in table.items() if suffix in entry.suffixes.split()), None)


def path_text(path: object) -> str:
    """Return a path as a string, after checking that it is one."""
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentTypeError(f"expected a file's path, got {described(path)}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise ArgumentValueError(f"expected a file's path, got {described(text)}")
    return without_file_scheme(text)


class PortablePath(str):
    """A path whose pickle gives the absolute one in a process that has another working folder."""

    def __reduce__(self) -> tuple[object, ...]:
        return _as_seen_here, (str(self), str(self) if is_url(self) else os.path.abspath(self))


def _as_seen_here(path: str, absolute: str) -> str:
    return path if os.path.abspath(path) == absolute else absolute
