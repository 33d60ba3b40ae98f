"""Finding the files that a pattern or a folder of shards stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from dynmsg._errors import file_error, listed, naming_file, warn
from dynmsg._files import urls
from dynmsg._files.atomic import descriptor_of
from dynmsg._files.file_names import Conventions, Hints
from dynmsg._files.tables import FORMATS

_SHARD = re.compile(r"-([0-9]{5})-of-([0-9]{5})")


def shard_name(name: str, index: int, count: int) -> str:
    return f"{name}-{index:05}-of-{count:05}"


def is_stored(path: str) -> bool:
    """Say whether a path can be read again, and by another process, as a pipe or an open descriptor cannot."""
    return urls.is_url(path) or (descriptor_of(path) is None and (os.path.isfile(path) or os.path.isdir(path)))


def files_at(name: str, conventions: Conventions) -> list[str]:
    """Return the files for a path or a URL, sorted. A file that exists is never a pattern, and a model is one file."""
    is_url = urls.is_url(name)
    if urls.is_folder(name):
        if _is_model(name, conventions):
            return [name]
        found = _data_in(name, conventions)
    elif re.search(r"[*?[]", name) and not (urls.facts(name) if is_url else os.path.lexists(name)):
        from glob import glob

        matches = urls.listing(name, is_pattern=True) if is_url else glob(name, recursive=True)
        matches = [each for each in sorted(matches) if not (is_url and os.path.basename(each).startswith("."))]
        found = [each for each in matches if not urls.is_folder(each) or _is_model(each, conventions)]
        if not found:
            raise file_error(FileNotFoundError(2, "No file matches this pattern"), name)
    else:
        return [name]
    _warn_of_gaps(name, found)
    return found


def _is_model(folder: str, conventions: Conventions) -> bool:
    return any(urls.is_file(f"{folder.rstrip('/')}/{each}") for each in conventions.folder_files)


def _data_in(folder: str, conventions: Conventions) -> list[str]:
    """Return a folder's shards. If nothing is named like a stream of records, it is the files of any known format."""
    with naming_file(folder):
        is_url = urls.is_url(folder)
        paths = urls.listing(folder, is_pattern=False) if is_url else [each.path for each in os.scandir(folder)]
    # Writers of datasets leave hidden files and such marks as _SUCCESS.
    paths = [each for each in sorted(paths) if not re.match(r"[._]|dynmsg\.yaml$", os.path.basename(each))]
    files = [each for each in paths if not urls.is_folder(each)]

    def is_stream(path: str) -> bool:
        format = Hints(path, conventions).format
        return not FORMATS[format].is_single if format else bool(_SHARD.search(os.path.basename(path)))

    choices: list[Callable[[str], object]] = [is_stream, lambda path: Hints(path, conventions).format, bool]
    chosen = next(filter(None, (list(filter(choice, files)) for choice in choices)), None)
    if not chosen:
        reason = f"this is a folder, and it has no shards and no {' or '.join(conventions.folder_files)}"
        raise file_error(IsADirectoryError(reason), folder)
    if others := sorted(set(paths) - set(chosen)):
        names = listed([os.path.basename(each) for each in others])
        warn(folder, f"not read from this folder: {names}; a pattern in quotes chooses other files")
    return chosen


def _warn_of_gaps(name: str, files: list[str]) -> None:
    """Warn if the names promise shards that do not exist, or if there are two splits of one dataset."""
    groups: dict[tuple[str, str], dict[int, set[int]]] = {}
    for file in files:
        if found := _SHARD.search(file, len(os.path.dirname(file))):
            counts = groups.setdefault((file[: found.start()], file[found.end() :]), {})
            counts.setdefault(int(found[2]), set()).add(int(found[1]))
    for (stem, ending), counts in groups.items():
        if len(counts) > 1:
            splits = " and ".join(map(str, sorted(counts)))
            warn(name, f"{stem} is there in {splits} shards, so its records may be read twice")
        for count, indexes in counts.items():
            others = (shard_name(stem, index, count) + ending for index in range(count) if index not in indexes)
            if missing := next((each for each in others if not urls.is_file(each)), None):
                warn(name, f"the shard {missing} is missing")
