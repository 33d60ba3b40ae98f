"""Running one path over all the records of a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Pass, Record
from dynmsg._errors import Error, located
from dynmsg._messages.interface import type_of
from dynmsg._paths.current_file import CURRENT_FILE
from dynmsg._paths.places import Place
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.selection import bound, no_match
from dynmsg._paths.syntax_tree import Path


def matches(dataset: Dataset, path: Path, pass_: Pass | None = None) -> Iterator[tuple[Record, list[Place]]]:
    """Yield each record that has any matches, with those. It is an error if none has."""
    is_found = False
    if dataset.type:
        binding = bound(path, type_of(dataset.type), schemas=dataset.schemas)
        for record in (pass_ or dataset.start()).records():
            if places := places_in(record, binding):
                is_found = True
                yield record, places
    if not is_found:
        refuse_empty(dataset, path)


def places_in(record: Record, binding: Binding) -> list[Place]:
    CURRENT_FILE.set(record.file.name)
    try:
        return binding.run(record.after)
    except Error as error:
        raise record.placed(error) from None


def refuse_empty(dataset: Dataset, path: Path) -> None:
    """After a pass with no match: raise, unless no record was asked for, or other files may match."""
    if path.steps and dataset.limit != 0 and not dataset.is_part:
        record = None if dataset.is_stream else next(dataset.start().records(), None)
        raise located(no_match(path, record.after if record else None, dataset.schemas), file=dataset.name)
