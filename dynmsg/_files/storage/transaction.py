"""Writing any number of files so that all of them change, or none. Every file that dynmsg writes goes through this.

Each new file is *staged* under a hidden name beside its target. When all are staged and checked, they are *published*
by renaming, in the order in which they were staged. So a model's message, which is staged last, appears last.
"""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import BinaryIO, NamedTuple

from dynmsg._errors import ArgumentValueError, Error, file_error, located, naming_file
from dynmsg._files import storage
from dynmsg._files.storage import disk, streams, unfinished_saves, urls
from dynmsg._files.storage.stamps import ChangedMeanwhile, Stamp
from dynmsg._files.storage.url_forms import is_url, outermost

FILE_MODE, FOLDER_MODE = 0o666, 0o777  # Of what is new and no copy, before the umask.
_BLOCK = 1 << 20


class _Move(NamedTuple):
    """One step of publishing."""

    name: str  # The target as the user gave it.
    target: str  # Its real path, or its URL.
    staged: str | None  # None removes the target.
    stamp: Stamp | None = None  # The target's when it was read, if this is an edit in place.
    copy_of: str | None = None  # Such a move never replaces a file.


class Transaction:
    """Use it in a `with` block, which publishes all when it ends, or after any exception leaves all as it was.

    A worker fills a `part`, which the owner then `include`s. So only the process that the user started replaces files.

    Attributes:
        is_dataset: Whether the files stand side by side as equals, so that no order of renaming keeps them sound at
            every moment. A note then lies beside them while they are renamed: see `unfinished_saves`.
    """

    def __init__(self) -> None:
        self.is_dataset = False
        self._token = os.urandom(4).hex()  # In the name of all that is staged, also by parts.
        self._moves: list[_Move] = []
        self._to_protect: list[tuple[str, str]] = []  # They are looked at only once an output is found to exist.
        self._protected: dict[object, str] = {}  # By a file's identity, why no output may replace it.
        self._hidden_folders: dict[str, str] = {}  # By a new folder's real path, where it is staged.
        self._new_folders: list[str] = []
        self._folders_of_parts: set[str] = set()

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._publish()
        finally:
            self.discard()

    def protect(self, files: Iterable[str], role: str) -> None:
        """Let no output replace these files, under whatever name. `role` says what they are, such as "an input"."""
        self._to_protect += ((file, role) for file in files)

    def refuse_if_protected(self, name: str) -> None:
        """Refuse an output now, which publishing would refuse after all the work."""
        stamp = Stamp.of(name) if storage.is_file(name) else None
        if stamp is None:
            return
        while self._to_protect:
            file, role = self._to_protect.pop()
            if protected := Stamp.of(outermost(file)):
                self._protected[protected.identity] = role
        if stamp.identity in self._protected:
            reason = f"this output is also {self._protected[stamp.identity]}: give it another name"
            raise ArgumentValueError(reason, file=name)

    @contextmanager
    def stage(
        self, name: str, *, mode: int = FILE_MODE, stamp: Stamp | None = None, replaced: str | None = None
    ) -> Iterator[BinaryIO]:
        """Yield a stream for a file's new content. A device, a pipe or an open descriptor is written directly.

        A file that exists keeps its mode, owner and access lists. A link is followed, and a read-only file refused.

        Args:
            mode: The permissions if the file is new, before the umask.
            stamp: For an edit in place, the file's from when it was read. If it has changed, publishing is refused.
            replaced: The file whose permissions to keep, if that is not the target.
        """
        if not os.path.basename(name):
            raise file_error(IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR)), name)
        if not is_url(name) and streams.is_written_directly(name):
            with streams.opened_directly(name) as stream:
                yield stream
            return
        if stamp is None:
            self.refuse_if_protected(name)
        target = self.place_of(name)
        staged = self._add(_Move(name, target, self._hidden_name(target), stamp))
        if is_url(name):
            file = urls.new_file(staged, name, replaced or target)
        else:
            file = disk.new_file(staged, name, mode, replaced or target, must_keep_owner=stamp is not None)
        with file as stream:
            yield stream

    def withdraw(self) -> None:
        """Take back the file that was staged last."""
        _remove_quietly(self._moves[-1].staged)
        self._moves.pop()

    def copy(self, original: str, name: str) -> None:
        """Stage a copy of a file as a new file, with the mode of `mode_of_copy`."""
        mode = mode_of_copy([original])
        with storage.open_to_read(original) as source, self.stage(name, mode=mode) as stream, naming_file(original):
            stream.writelines(iter(partial(source.read, _BLOCK), b""))
        self._moves[-1] = self._moves[-1]._replace(copy_of=storage.real_path(original))

    def give_second_name(self, first: str, name: str) -> None:
        """Stage the file that has been staged as `first` under another name as well."""
        import shutil

        original = next(move.staged for move in self._moves if move.name == first and move.staged)
        target = self.place_of(name)
        staged = self._add(_Move(name, target, self._hidden_name(target)))
        if is_url(name):
            urls.keep_as(original, staged)
            return
        with naming_file(name):
            try:
                os.link(original, staged)
            except OSError:  # Some file systems have no hard links.
                shutil.copy2(original, staged)

    def link(self, text: str, name: str) -> None:
        """Stage a symbolic link."""
        target = self.place_of(name)
        with naming_file(name):
            os.symlink(text, self._add(_Move(name, target, self._hidden_name(target))))

    def remove(self, name: str) -> None:
        """Have a file removed at this point of publishing, if it is there then. A link is not followed."""
        folder, base = os.path.split(name)
        target = self.place_of(name) if is_url(name) else os.path.join(self.place_of(folder), base)
        self._moves.append(_Move(name, target, None))

    def make_folder(self, name: str, mode: int = FOLDER_MODE) -> None:
        """Make a folder and those above it, where they are missing. They go again if nothing is published in them."""
        if is_url(name):
            urls.make_folder(name)
        elif not os.path.isdir(target := self.place_of(name)):
            self.make_folder(os.path.dirname(target))
            with naming_file(name):
                os.makedirs(target, mode, exist_ok=True)
            self._new_folders.append(target)

    def stage_folder(self, name: str, mode: int = FOLDER_MODE) -> None:
        """Do as `make_folder` does, but let a new local folder appear in one step, with all that is staged in it."""
        target = self.place_of(name)
        is_in_hidden_folder = target != storage.real_path(name)
        if is_url(name) or os.path.lexists(target) or is_in_hidden_folder:
            self.make_folder(name, mode)
            return
        self.make_folder(os.path.dirname(target))
        staged = self._add(_Move(name, target, self._hidden_name(target)))
        with naming_file(name):
            os.mkdir(staged, mode)
        self._hidden_folders[target] = staged

    def part(self, name: str | None) -> Transaction:
        """Return an empty transaction, which pickles, for a worker that stages the output `name`."""
        part = Transaction()
        part._token, part._hidden_folders = self._token, dict(self._hidden_folders)
        if name and not is_url(name):
            self._folders_of_parts.add(os.path.dirname(self.place_of(name)))
        return part

    def include(self, part: Transaction) -> None:
        """Take over what a worker has staged."""
        self._moves += part._moves
        self._new_folders += part._new_folders
        self._to_protect += part._to_protect
        self._protected |= part._protected
        self._hidden_folders |= part._hidden_folders

    def discard(self) -> None:
        """Remove all that is staged and not published."""
        for move in self._moves:
            _remove_quietly(move.staged)
        for folder in self._folders_of_parts:  # A worker that was killed has not said what it staged.
            with suppress(OSError):
                for name in os.listdir(folder):
                    if f".{self._token}" in name and name.endswith(".tmp"):
                        _remove_quietly(os.path.join(folder, name))
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                os.rmdir(folder)

    def _add(self, move: _Move) -> str:
        """Note a move before its file is made, so that Ctrl-C cannot come between, and return the staged name."""
        assert move.staged is not None
        self._moves.append(move)
        return move.staged

    def place_of(self, name: str) -> str:
        """Return a target's real path. If it lies in a new folder, that is in the folder's hidden stand-in."""
        target = storage.real_path(name)
        for folder, hidden in self._hidden_folders.items():
            if target == folder or target.startswith(folder + os.sep):
                return hidden + target[len(folder) :]
        return target

    def _hidden_name(self, target: str, ending: str = "tmp") -> str:
        base = os.path.basename(target)
        plain = base[:40].translate(str.maketrans("[]*?", "____"))  # fsspec would take those for a pattern.
        return f"{target.removesuffix(base)}.{plain}.{self._token}{os.urandom(4).hex()}.{ending}"

    def _publish(self) -> None:
        hidden = tuple(folder + os.sep for folder in self._hidden_folders.values())
        moves = _without_repeated_copies(self._moves)
        unseen = [move for move in moves if move.target.startswith(hidden)]
        seen = [move for move in moves if not move.target.startswith(hidden)]
        for move in unseen:
            _perform(move)
        for folder in _local_folders(unseen):
            disk.sync(folder)
        with ExitStack() as locks:
            for folder in _local_folders(seen):  # In order, so that two writers cannot wait for each other.
                locks.enter_context(disk.locked(folder))
            for move in seen:
                self._check(move)
            self._perform_all_or_none(_with_first_stamps_only(seen))
        self._new_folders.clear()
        for folder in _local_folders(seen):
            disk.sync(folder)

    def _check(self, move: _Move) -> None:
        if move.stamp:
            move.stamp.check(move.name if is_url(move.name) else move.target, move.name)
        elif move.copy_of and storage.exists(move.target):
            raise ArgumentValueError(f"this file exists, and a copy of {move.copy_of} would replace it", file=move.name)
        else:
            self.refuse_if_protected(move.name)

    def _perform_all_or_none(self, moves: list[_Move]) -> None:
        """Each move but the last keeps the old file under a second name, so that it can be taken back."""
        backups = [self._hidden_name(move.target, "old") for move in moves[:-1]]
        pending = [(move.staged, move.target) for move in moves if move.staged]
        notes = unfinished_saves.leave_notes(pending) if self.is_dataset and len(pending) > 1 else []
        started = 0
        try:
            for move, backup in zip(moves, backups, strict=False):
                started += 1
                if storage.exists(move.target):
                    with naming_file(move.name):
                        storage.storage_of(move.target).keep_as(move.target, backup)
                _perform(move)
            started += 1
            for move in moves[-1:]:
                _perform(move)
        except BaseException as error:
            if isinstance(error, ChangedMeanwhile):  # That file is the other program's now.
                _take_back(moves[: started - 1], backups[: started - 1])
            elif not (started == len(moves) and _is_performed(moves[-1])):
                _take_back(moves[:started], backups[:started])
            _remove_quietly(*backups[:started], *notes)
            raise
        _remove_quietly(*backups, *notes)


def is_temporary(name: str) -> bool:
    """Say whether a name is that of a staged file, a backup or a lock, as a process that was killed may leave."""
    return name == disk.LOCK or re.fullmatch(r"\..*\.[0-9a-f]{16}\.(tmp|old)", name) is not None


def _perform(move: _Move) -> None:
    place = storage.storage_of(move.target)
    with naming_file(move.name):
        if move.staged and move.stamp and isinstance(move.stamp.version, dict):  # A URL, where there are no locks.
            if not urls.move_if_unchanged(move.staged, move.target, move.stamp.version):
                raise ChangedMeanwhile(move.name)
        elif move.staged:
            place.move(move.staged, move.target)
        elif storage.exists(move.target):
            place.remove(move.target)


def _is_performed(move: _Move) -> bool:
    """Ask the files, since Ctrl-C may come between a rename and any note of it."""
    return not storage.exists(move.staged or move.target)


def _take_back(moves: list[_Move], backups: list[str]) -> None:
    """Undo moves, the latest first. If that fails too, the error says which files are new, and the old ones stay."""
    for index in reversed(range(len(backups))):
        move, place = moves[index], storage.storage_of(moves[index].target)
        try:
            with naming_file(move.name):
                if storage.exists(backups[index]):
                    place.move(backups[index], move.target)
                elif move.staged and _is_performed(move):
                    place.remove(move.target)
        except Error as error:
            error.reason += "; the save failed half way and could not be undone: the old files are kept as .NAME.*.old"
            names = tuple(move.name for move in moves)
            raise located(error, written=names[: index + 1], not_written=names[index + 1 :]) from None


def _without_repeated_copies(moves: list[_Move]) -> list[_Move]:
    """Two models that go into one folder may share a file. But two different files cannot share a name."""
    first_for: dict[str, _Move] = {}
    kept = []
    for move in moves:
        first = first_for.setdefault(move.target, move)
        if first is move or not (first.copy_of or move.copy_of):
            kept.append(move)
        elif first.copy_of != move.copy_of:
            one, other = (rival.copy_of or "the output" for rival in (first, move))
            raise ArgumentValueError(f"both {one} and {other} would be written to this file", file=move.name)
    return kept


def _with_first_stamps_only(moves: list[_Move]) -> list[_Move]:
    """A file that is replaced twice no longer has its stamp at the second time."""
    first_for: dict[str, _Move] = {}
    return [move if first_for.setdefault(move.target, move) is move else move._replace(stamp=None) for move in moves]


def _local_folders(moves: Iterable[_Move]) -> list[str]:
    return sorted({os.path.dirname(move.target) for move in moves if not is_url(move.target)})


def _remove_quietly(*paths: str | None) -> None:
    for path in filter(None, paths):
        with suppress(OSError):
            storage.storage_of(path).remove(path)


def mode_of_copy(originals: Iterable[str], usual: int = FILE_MODE) -> int:
    """Return the permissions that all the local originals have, as `cp` would, and the owner's to read and write."""
    mode, is_known = 0o777, False
    for original in originals:
        with suppress(OSError):  # A URL has none.
            mode &= os.stat(original).st_mode
            is_known = True
    return mode | (usual & 0o700) if is_known else usual
