"""What a document holds: files, and the steps that lead on from them."""

from __future__ import annotations

import builtins
import os
from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple

from dynmsg._documents.opening.input_files import InputFiles
from dynmsg._documents.opening.sources import Sources, gathered, listings_of
from dynmsg._documents.pack import PackSchemas
from dynmsg._documents.running.passes import Guard, Pass, PassLog
from dynmsg._documents.running.steps import Step, Subject
from dynmsg._errors import ArgumentValueError, Error, NoMatchError, collected_warnings
from dynmsg._files.file_paths import path_text
from dynmsg._files.read_options import ReadOptions
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.schema import Schema
from dynmsg.display import counted


class Dataset(NamedTuple):
    """It never changes, and pickles without anything that was read, so a task can take it to another process.

    Attributes:
        name: What errors call it.
        schema, ignore_unknown, skip_damaged: As given to `open`.
        gaps: The reasons why the files may not be all that belong together.
        also_read: The files of patches and variables, which no output may replace.
        is_part: Whether it is one of the `parts` of several files.
    """

    name: str
    files: InputFiles
    log: PassLog
    schema: Schema | None
    ignore_unknown: bool
    skip_damaged: bool
    gaps: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    also_read: tuple[str, ...] = ()
    is_part: bool = False

    @property
    def type(self) -> builtins.type[Message] | None:
        """The message class, or None if there are no records to tell it from."""
        return self.files.first.type

    @property
    def format(self) -> str:
        return self.files.first.format

    @property
    def compression(self) -> str:
        return self.files.first.compression

    @property
    def is_several(self) -> bool:
        return len(self.files) > 1

    @property
    def is_stream(self) -> bool:
        return self.is_several or self.files.first.is_stream

    @property
    def path(self) -> str | None:
        """The path or URL, if it is just one file."""
        return None if self.is_several else self.files.first.path

    @property
    def schemas(self) -> Sequence[Schema]:
        """Where a path looks for a type that the message's own schema lacks."""
        return PackSchemas(first=self.schema)

    @property
    def subject(self) -> Subject:
        """What a new step must know of it."""
        return Subject(self.name, self.type, self.schema, self.ignore_unknown, self.is_stream)

    @property
    def limit(self) -> int | None:
        """The most records that the filters let through."""
        return min((step.limit for step in self.steps if step.drops_records and step.limit is not None), default=None)

    @property
    def drops_records(self) -> bool:
        return any(step.drops_records for step in self.steps)

    @property
    def is_divisible(self) -> bool:
        """Whether each file's result is independent of the files before it."""
        return all(step.limit is None and step.is_for_each_record for step in self.steps)

    def list_keys(self, given: Mapping[str, str] | None) -> dict[str, str]:
        """Return the key field of each list by its full name: from the caller, or else from the project."""
        from dynmsg._paths.diff.options import fitting_keys, key_fields

        if self.type is None:
            return {}
        message_type = type_of(self.type)
        own = key_fields(message_type, {} if given is None else given)
        return fitting_keys(message_type, self.files.first.project_keys()) | own

    def then(self, step: Step, also_read: tuple[str, ...] = ()) -> Dataset:
        return self._replace(steps=(*self.steps, step), also_read=self.also_read + also_read)

    def start(self, *, is_writing: bool = False, guard: Guard | None = None) -> Pass:
        """Begin a pass. `guard` watches over the reading of each file."""
        pass_ = Pass(self.files, self.steps, is_writing, self.is_part, guard)
        self.log.add(pass_)
        return pass_

    def parts(self) -> list[Dataset]:
        """Return a dataset for each file, with its own steps so that threads share nothing. All files are checked."""
        if not self.is_several:
            return [self._replace(log=PassLog())]
        parts = []
        for file in self.files:
            file.release()
            own = {"files": self.files.only(file), "log": PassLog(), "steps": tuple(map(copy, self.steps))}
            parts.append(self._replace(name=file.name, is_part=True, **own))  # type: ignore[arg-type]
        return parts

    def require_matches(self, is_writing: bool) -> None:
        """Raise a `NoMatchError` now, if a pass over all files would end in one. Mostly the first record settles it."""
        steps = list(self.steps)
        while steps and steps[-1].has_matched(steps[-1].new_counts()):
            steps.pop()
        if not steps:
            return
        trial = Pass(self.files, steps, is_writing, False, None)
        try:
            with collected_warnings():  # The pass that follows gives them.
                for _ in trial.records():
                    if all(step.has_matched(counts) for step, counts in zip(steps, trial.counts, strict=True)):
                        break
        except NoMatchError:
            raise
        except Error:  # It is about one file, whose task will report it.
            return
        finally:
            trial.close()

    def after_saving(self) -> Dataset:
        """Return the dataset of the files that have just replaced these. They have what the steps made."""
        return self._replace(files=self.files.after_saving(), steps=(), also_read=())

    def close(self) -> None:
        self.log.close_all()
        self.files.close()


def open_dataset(source: Sources, type: type[Message] | str | None, options: ReadOptions) -> Dataset:
    """Open what a user names, with the options of `open`."""
    found, gaps = gathered(listings_of(source))
    if not found:
        raise ArgumentValueError("expected at least one file, got an empty list")
    files = InputFiles(found, type, options)
    name = files[0].name
    if len(files) > 1:
        is_one_name = isinstance(source, (str, os.PathLike))
        name = path_text(source) if is_one_name else f"{name} and {counted(len(files) - 1, 'other file')}"
    return Dataset(name, files, PassLog(), options.schema, options.ignore_unknown, options.skip_damaged, gaps)
