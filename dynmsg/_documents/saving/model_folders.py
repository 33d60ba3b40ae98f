"""Copying the folder of a model, such as a SavedModel, whose message is only one of its files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator

from dynmsg._documents.pack import model_folder_of
from dynmsg._errors import ArgumentValueError, file_error
from dynmsg._files import storage
from dynmsg._files.file_paths import same_file
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._files.storage.transaction import FOLDER_MODE, Transaction, is_temporary, mode_of_copy
from dynmsg._files.storage.url_forms import is_url

_MOST_VISITS = 8  # Links may lead to one folder this often. Without a limit, a few could make a copy grow for ever.


def stage_copy(
    file: str,
    target: str,
    format: str,
    compression: str,
    transaction: Transaction,
    is_changed: bool,
    left_out: Iterable[str] = (),
) -> str:
    """Stage a copy of all that lies beside a model's file, and return the path for the message in the new folder.

    `left_out` are other files that the caller writes anew.
    """
    model = model_folder_of(file)
    assert model is not None
    if format not in model.message_files or compression != "none":
        formats = " or ".join(model.message_files)
        reason = f"a {model.title} folder holds {formats}, not compressed: for anything else, name a file"
        raise ArgumentValueError(reason, file=target)
    refuse_unless_empty(target)

    source = os.path.dirname(file) or os.curdir
    names, output = list(model.message_files.values()), model.message_files[format]
    stale = [*names[: names.index(output) + 1], os.path.basename(file)]  # A loader would take these for the message.
    if is_changed:
        stale += model.digests
    skipped = {*stale, *(os.path.relpath(path, source) for path in left_out)}
    contents = list(_Walk(file, target, skipped).below(""))  # Listed first: the target may lie inside.

    transaction.stage_folder(target, mode_of_copy([source], FOLDER_MODE))
    for path in contents:
        original, copy = os.path.join(source, path), os.path.join(target, path)
        if storage.is_folder(original):
            transaction.stage_folder(copy, mode_of_copy([original], FOLDER_MODE))
        elif storage.is_file(original):
            transaction.copy(original, copy)
        elif os.path.islink(original) and not os.path.exists(original) and not is_url(target):
            transaction.link(os.readlink(original), copy)  # It was broken before. A socket or a pipe has no content.
    return os.path.join(target, output)


def refuse_unless_empty(target: str) -> None:
    """Refuse a folder that holds something, or that cannot be made."""
    if storage.is_folder(target):
        if _names_in(target):
            raise ArgumentValueError("this folder is not empty: name a new one, or remove it first", file=target)
    elif not is_url(target) and not os.path.isdir(os.path.dirname(os.path.realpath(target))):
        raise file_error(FileNotFoundError("the folder that should hold it does not exist: make that first"), target)


def _names_in(folder: str) -> list[str]:
    names = map(os.path.basename, storage.paths_in(folder))
    return [name for name in names if not is_temporary(name)]


class _Walk:
    """Lists a model's folder. Links are followed as long as they stay inside it and do not go round."""

    def __init__(self, file: str, target: str, skipped: set[str]) -> None:
        self._file, self._target, self._skipped = file, target, skipped
        self._root = os.path.dirname(file) or os.curdir
        self._visits: Counter[str] = Counter()

    def below(self, folder: str) -> Iterator[str]:
        """Yield the relative path of all that is in a folder, each folder before what it holds."""
        for name in _names_in(os.path.join(self._root, folder)):
            relative = os.path.join(folder, name)
            path = os.path.join(self._root, relative)
            if relative in self._skipped or same_file(path, self._target):
                continue
            if os.path.islink(path) and os.path.exists(path):
                self._check_link(relative, path)
            yield relative
            if storage.is_folder(path):
                yield from self.below(relative)

    def _check_link(self, relative: str, path: str) -> None:
        if os.path.isdir(path):
            real, holder = os.path.realpath(path), os.path.realpath(os.path.dirname(path))
            self._visits[real] += 1
            if os.path.join(holder, "").startswith(os.path.join(real, "")) or self._visits[real] > _MOST_VISITS:
                reason = "this link leads back to a folder that is being copied, so the copy would not end: remove it"
                raise ArgumentValueError(reason, file=path)
        refuse_outside(relative, self._root, self._file)
