"""The files of a dataset, with what opening has settled about each. They are only ever read through a `Pass`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from copy import copy

from dynmsg._documents.opening.defaults import type_in_project
from dynmsg._documents.opening.inputs import open_input
from dynmsg._documents.opening.project_file import Project, project_of
from dynmsg._errors import ArgumentValueError, ParseError, Remedy, file_error, listed
from dynmsg._files import storage
from dynmsg._files.file_paths import PortablePath
from dynmsg._files.listing import is_stored
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.reading import Input
from dynmsg._files.source import Stream
from dynmsg._files.storage.stamps import Stamp
from dynmsg._messages.interface import Message, type_of


class InputFile:
    """One file or stream. It pickles without anything that was read, so that a worker reads the file itself.

    Attributes:
        name: What errors call it.
        index: Its position in its dataset.
        type: The message class, or None if there are no records to tell it from.
        stamp: The file's when it was opened. It must be the same whenever the file is read again or replaced.
        guess: Why the type or the framing is a guess, if it is.
        remark: What someone who looks at the content should know of its wrapping.
    """

    def __init__(self, opened: Input, options: ReadOptions, index: int) -> None:
        self.name, self.index, self.stamp, self.guess = opened.name, index, opened.stamp, opened.guess
        self.format, self.compression, self.encoding = opened.format, opened.compression, opened.encoding
        self.type = None if opened.is_typeless else opened.message_class
        self.is_stream, self.remark = opened.is_stream, opened.remark
        self._path = PortablePath(opened.path) if opened.path and storage.is_stored_file(opened.path) else None
        self.size = opened.stamp.size if self._path and opened.stamp else opened.size
        self._options = options
        self._unread = [opened]  # A pipe cannot be opened again, so the first pass goes on where detection stopped.
        self._parsed: tuple[Input, Message] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_unread": [], "_parsed": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        """On another machine, the same file has another device number."""
        vars(self).update(state)
        now = Stamp.of(self.path) if self.path else None
        if now and self.stamp and now == self.stamp._replace(identity=now.identity):
            self.stamp = now

    @property
    def path(self) -> str | None:
        """The path or URL, unless this is a pipe or an open stream, which cannot be read again or replaced."""
        return None if self._path is None else str(self._path.here())

    def project_keys(self) -> Mapping[str, str]:
        """Return what the file's project says about the keys of lists."""
        path = self._options.name or self.path
        project = project_of(path) if path else None
        return project.keys if project else {}

    def open(self) -> Input:
        """Return an input for one pass. That of a single message which has been parsed is the same again."""
        if self._parsed:
            return self._parsed[0]
        try:
            return self._unread.pop()
        except IndexError:
            if self.path is None:
                raise ArgumentValueError("a pipe or an open stream can be read only once", file=self.name) from None
        self.check_unchanged()
        settled = self._options._replace(
            format=self.format, compression=self.compression, prefer_records=self.is_stream
        )
        return open_input(self.path, self.type, settled)

    def message_in(self, opened: Input) -> Message:
        """Return the single message. It is parsed once, and kept until `release`."""
        if self._parsed is None:
            (message,) = opened
            self._parsed = opened, message
        return self._parsed[1]

    def misfit(self, cls: type[Message]) -> list[str]:
        """Before the first pass: return the types that the content speaks for, if it speaks against this one."""
        detection = self._unread[0].detection
        may_differ = detection.format.is_text or detection.sample.misfit(cls)
        return detection.sample.better_than(cls) if may_differ else []

    def check_unchanged(self) -> None:
        if self.path and Stamp.of(self.path) != self.stamp:
            raise file_error(OSError("the file changed after it was opened: open it again"), self.name)

    def close(self) -> None:
        """Close a stream of records that no pass has taken."""
        while self.is_stream and self._unread:
            self._unread.pop().close()

    def release(self) -> None:
        """Let go of all that was read and that can be read again."""
        if self._path:
            self.close()
            self._unread, self._parsed = [], None

    def after_saving(self) -> InputFile:
        """Return the file that has just replaced this one."""
        saved = copy(self)
        saved.stamp = Stamp.of(self.path or self.name)
        saved.size = saved.stamp.size if saved.stamp else None
        return saved


class InputFiles:
    """Files of one type, each opened when it is first reached. One file is a list of one.

    Attributes:
        first: The first file that has records, or else the last. Its type and format stand for all.
    """

    def __init__(self, sources: Sequence[str | Stream], type: type[Message] | str | None, options: ReadOptions) -> None:
        self._sources = [PortablePath(source) if isinstance(source, str) else source for source in sources]
        self._is_type_given, self._options = type is not None, options._replace(may_keep_file=True)
        self._opened: dict[int, InputFile] = {}
        self._projects: dict[str, Project | None] = {}
        for index in range(len(sources)):
            # Among several files, an empty one is a shard with no records.
            self.first = self._opened[index] = self._open(index, type, prefer_records=len(sources) > 1)
            if self.first.type or index == len(sources) - 1:
                break
            self.first.release()
        for file in self._opened.values():
            file.type = self.first.type

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[InputFile]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> InputFile:
        if index not in self._opened:
            file = self._open(index, self.first.type, prefer_records=self.first.is_stream)
            if not self._is_type_given:
                self._refuse_other_type(file)
            file.type = self.first.type
            self._opened[index] = file
        return self._opened[index]

    def _open(self, index: int, type: type[Message] | str | None, prefer_records: bool) -> InputFile:
        given = self._sources[index]
        source = str(given.here()) if isinstance(given, PortablePath) else given
        options = self._options._replace(prefer_records=prefer_records)
        return InputFile(open_input(source, type, options), options, index)

    def _refuse_other_type(self, file: InputFile) -> None:
        """Refuse a file whose project or content speaks against the type of the first."""
        assert self.first.type is not None
        ours = type_of(self.first.type).name
        named = type_in_project(file.path, self._project_of(file.path)) if file.path else None
        others = [named] if named and not f".{ours}".endswith(f".{named}") else file.misfit(self.first.type)
        if others:
            file.close()
            reason = f"this holds {listed(others, 3)}, but {self.first.name} holds {ours}"
            remedy = Remedy("give files of one type, or if they are, that type with {type}")
            raise ParseError(reason, file=file.name, remedy=remedy)

    def _project_of(self, path: str) -> Project | None:
        """It is looked for once for each folder, since at a URL that takes several requests."""
        folder = os.path.dirname(path)
        if folder not in self._projects:
            self._projects[folder] = project_of(path)
        return self._projects[folder]

    @property
    def paths(self) -> list[str]:
        """The paths of all but pipes and open streams. No file is opened for this."""
        paths = []
        for index, source in enumerate(self._sources):
            if index in self._opened:
                paths.append(self._opened[index].path)
            elif isinstance(source, PortablePath):
                paths.append(str(source.here()))
        return [path for path in paths if path]

    @property
    def can_reopen(self) -> bool:
        """Whether all can be read again, and so also by another process."""
        paths = self.paths
        return len(paths) == len(self) and all(map(is_stored, paths))

    def only(self, file: InputFile) -> InputFiles:
        return self._of([file], file)

    def after_saving(self) -> InputFiles:
        """Return the files that have just replaced these."""
        saved = [file.after_saving() for file in self]
        return self._of(saved, saved[self.first.index])

    def _of(self, files: list[InputFile], first: InputFile) -> InputFiles:
        other = copy(self)
        other._sources = [PortablePath(file.path or file.name) for file in files]
        other._opened, other.first = dict(enumerate(files)), first
        return other

    def close(self) -> None:
        for file in list(self._opened.values()):
            file.close()
