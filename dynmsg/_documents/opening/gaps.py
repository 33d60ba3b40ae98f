"""Why some files may not be all of a dataset, or may hold a part of it twice."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from fnmatch import fnmatch
from typing import NamedTuple

from dynmsg._documents.opening.project_file import FILE_NAME
from dynmsg._errors import Error, FileError, listed, warn
from dynmsg._files import storage
from dynmsg._files.detect import sniff
from dynmsg._files.file_formats import FORMATS, Format
from dynmsg._files.file_names import Conventions, Hints
from dynmsg._files.listing import SHARD, Listing, is_aside, is_model, is_stored, paths_in
from dynmsg._files.source import Source, Stream
from dynmsg._files.storage import unfinished_saves
from dynmsg._files.storage.url_forms import is_url
from dynmsg._first_use import lazy

_MOST_OF_ONE_SUFFIX = 32  # After this many files with some suffix that are no shards, the others are not opened.


class _ShardFile(NamedTuple):
    """A file with a name such as train-00001-of-00003.tfrecord."""

    path: str
    number: int
    total: int
    start: int  # Where the part with the numbers starts in the path.

    @property
    def stem(self) -> str:
        return self.path[: self.start]

    def sibling(self, number: int) -> str:
        digits = re.sub("[0-9]+", lambda old: f"{number:0{len(old[0])}}", self.path[self.start :], count=1)
        return self.stem + digits


def distinct_files(listings: Sequence[Listing | Stream]) -> tuple[list[str | Stream], list[str]]:
    """Return each file under its first name, and a gap for each name that an edit would leave with the old content."""
    sources: list[str | Stream] = []
    gaps: list[str] = []
    names: dict[object, list[str]] = {}
    for listing in listings:
        if not isinstance(listing, Listing):
            sources.append(listing)
            continue
        for path in listing.files:
            earlier = names.setdefault(_identity_of(path), []) if is_stored(path) else []
            for name in earlier:
                if not _are_two_shards(name, path):
                    if not is_url(path) and storage.real_path(name) != storage.real_path(path):
                        gaps.append(f"{path} is a hard link to {name}, and is passed over")
                    break
            else:  # No earlier name stands for it.
                earlier.append(path)
                sources.append(path)
    return sources, gaps


def gaps_in(listings: Sequence[Listing], read: Set[str], conventions: Conventions) -> Iterator[str]:
    """Yield the gaps, given the files that are read. Warn of what else is in a folder."""
    yield from unfinished_saves.reasons_for(read)
    yield from _gaps_in_numbers(listings, read, conventions)
    real_paths = set(map(storage.real_path, read)) if any(listing.others for listing in listings) else set()
    reached = real_paths | set(map(os.path.dirname, real_paths))
    for listing in listings:
        if not listing.others:
            continue
        if shard := _PassedOver(listing, real_paths, conventions).first_shard():
            yield f"{shard} looks like a shard, but is not among the files of {listing.name}"
        elif listing.is_folder:
            unread = [path for path in listing.others if not is_aside(path) and storage.real_path(path) not in reached]
            if names := listed([os.path.basename(path) for path in unread]):
                warn(listing.name, f"not read from this folder: {names}; a pattern in quotes chooses other files")


def _identity_of(path: str) -> object:
    """Return what all the names of one file have in common."""
    if is_url(path):
        return tuple(part for part in path.split("/") if part not in ("", "."))
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _are_two_shards(one: str, other: str) -> bool:
    """Say whether two names have different numbers. A cache keeps shards that are equal as links to one file."""
    first, second = _shard_numbers(one), _shard_numbers(other)
    return first is not None and second is not None and first[0] != second[0]


def _shard_numbers(path: str) -> re.Match[str] | None:
    return SHARD.search(path, len(os.path.dirname(path)))


def _gaps_in_numbers(listings: Sequence[Listing], read: Set[str], conventions: Conventions) -> Iterator[str]:
    """Yield what the numbers in the names of shards show."""
    datasets: dict[tuple[str, str, str], list[_ShardFile]] = {}
    choosers: dict[tuple[str, str, str], dict[str, Listing]] = {}
    taken = set()
    for listing in listings:
        for path in listing.files:
            if not (found := _shard_numbers(path)):
                continue
            folder, name = os.path.split(path[: found.start()])
            # Shards may differ in their compression, and in a hash after the numbers.
            ending = path[found.end() :].removesuffix(Hints(path, conventions).packing)
            key = storage.real_path(folder or os.curdir), name, re.sub("^-[0-9a-f]{8,}", "", ending)
            is_new = path in read and path not in taken
            if is_new:
                taken.add(path)
                datasets.setdefault(key, []).append(_ShardFile(path, int(found[1]), int(found[2]), found.start()))
            if is_new or listing.is_folder or listing.is_pattern:
                choosers.setdefault(key, {})[listing.name] = listing
    across_folders: dict[tuple[str, str], list[_ShardFile]] = {}
    for (_, name, ending), shards in datasets.items():
        across_folders.setdefault((name, ending), []).extend(shards)
    whole = {key for key, shards in across_folders.items() if _is_one_whole_split(shards)}
    for key, shards in datasets.items():
        if key[1:] not in whole:
            yield from _gaps_in_dataset(shards, list(choosers[key].values()))


def _is_one_whole_split(shards: list[_ShardFile]) -> bool:
    numbers = sorted(shard.number for shard in shards)
    counts_up = numbers in (list(range(len(shards))), list(range(1, len(shards) + 1)))
    return counts_up and all(shard.total == len(shards) for shard in shards)


def _gaps_in_dataset(shards: list[_ShardFile], listings: list[Listing]) -> Iterator[str]:
    totals = sorted({shard.total for shard in shards})
    if len(totals) > 1:
        yield f"{shards[0].stem} is there in {' and '.join(map(str, totals))} shards, so its records may be read twice"
    for total in totals:
        split = [shard for shard in shards if shard.total == total]
        by_number: dict[int, _ShardFile] = {}
        for shard in split:
            first = by_number.setdefault(shard.number, shard)
            if first is not shard:
                yield f"{first.path} and {shard.path} are the same shard, so its records may be read twice"
        if missing := _missing_shard(split, listings):
            yield f"the shard {missing} is missing"


def _missing_shard(split: list[_ShardFile], listings: list[Listing]) -> str | None:
    """Return a shard that does not exist, though the way in which the others were chosen would have taken it in."""
    model = split[0]
    numbers = {shard.number for shard in split}
    counts_from_one = 0 not in numbers and (model.total in numbers or storage.is_file(model.sibling(model.total)))
    expected = range(1, model.total + 1) if counts_from_one else range(model.total)
    unread = [model.sibling(number) for number in expected if number not in numbers]
    patterns = [os.path.basename(listing.name) for listing in listings if listing.is_pattern]
    has_folder = any(listing.is_folder for listing in listings)
    # Several names look like a shell's expansion of a pattern, unless they leave out a shard that is there.
    names = [listing for listing in listings if not (listing.is_folder or listing.is_pattern)]
    is_expansion = len(names) > 1 and not any(map(storage.is_file, unread))
    for path in unread:
        is_meant = has_folder or is_expansion or any(fnmatch(os.path.basename(path), pattern) for pattern in patterns)
        if is_meant and not storage.is_file(path):
            return path
    return None


class _PassedOver:
    """Finds a shard among what a folder or a pattern leaves out: a file that is named like one, or starts like one."""

    def __init__(self, listing: Listing, read: set[str], conventions: Conventions) -> None:
        """`read` has the real paths of all the files that are read."""
        self._listing = listing
        self._read = read
        self._conventions = conventions
        self._first = listing.files[0]
        self._entered = {storage.real_path(listing.name)}
        self._opened: Counter[str] = Counter()

    def first_shard(self) -> str | None:
        pending = list(self._listing.others)
        for path in pending:
            if storage.is_folder(path):
                pending += self._paths_below(path)
            elif storage.real_path(path) not in self._read and self._is_shard(path):
                return path
        return None

    def _paths_below(self, folder: str) -> Sequence[str]:
        real = storage.real_path(folder)
        if is_aside(folder) or real in self._entered or is_model(folder, self._conventions):
            return []
        self._entered.add(real)
        try:
            return paths_in(folder)
        except FileError:  # As lost+found is.
            return []

    def _is_shard(self, path: str) -> bool:
        if os.path.basename(path) == FILE_NAME or not storage.is_file(path):
            return False
        named = Hints(path, self._conventions).format
        if named and not FORMATS[named].is_single:
            return True
        if named and named == self._named_format and not self._has_streams:
            return not is_aside(path)
        suffix = os.path.splitext(path)[1]
        if suffix[1:].isalpha():
            self._opened[suffix] += 1
        if self._format is None or self._opened[suffix] > _MOST_OF_ONE_SUFFIX:
            return False
        return _format_by_content(path, None) is self._format

    @lazy
    def _named_format(self) -> str | None:
        return Hints(self._first, self._conventions).format

    @property
    def _has_streams(self) -> bool:
        return self._format is not None and self._format.is_stream

    @lazy
    def _format(self) -> Format | None:
        """The first file's format, if a look at another file can tell whether it has that too."""
        named = FORMATS.get(self._named_format or "")
        found = _format_by_content(self._first, named) or named
        if found and found.is_text and found.is_single:
            return None
        return found


def _format_by_content(path: str, named: Format | None) -> Format | None:
    """Return the likeliest format of a file, if its start is sound in that."""
    try:
        source = Source(path)
    except Error:
        return None
    try:
        sniff.decompress(source)
        formats = sniff.formats_of(source, named)
        head = source.peek(sniff.HEAD)
    except Error:
        return None
    finally:
        source.close()
    if not formats:
        return None
    format = formats[0]
    if format.is_text or format.has_sure_headers:
        return format
    return format if sniff.is_sound(format, head) and not sniff.is_text(head) else None
