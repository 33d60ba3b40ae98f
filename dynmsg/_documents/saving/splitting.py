"""Writing records into a number of shards."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.saving import refusals
from dynmsg._documents.saving.destination import Form, destination_for
from dynmsg._documents.saving.report import Count, Report
from dynmsg._documents.saving.staging import records_to_write
from dynmsg._errors import ArgumentValueError, described, naming_file
from dynmsg._files.listing import shard_name
from dynmsg._files.storage import urls
from dynmsg._files.storage.transaction import Transaction, mode_of_copy
from dynmsg._files.writing import write_to
from dynmsg._messages.interface import Message, parse_partial, to_bytes, type_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MOST = 99_999  # A shard's name has five digits for the count.


def stage_shards(
    dataset: Dataset, target: str, shards: int, form: Form, transaction: Transaction, executor: Executor | None
) -> Report:
    """Stage runs of records that differ in length by one at most, so that the shards together keep the order.

    The count is known only at the end, so all records go to a temporary file first.
    """
    if type(shards) is not int or not 0 < shards <= _MOST:
        raise ArgumentValueError(f"shards must be a whole number from 1 to {_MOST:,}, got {described(shards)}")
    names = [shard_name(target, index, shards) for index in range(shards)]
    for name in names:
        transaction.refuse_if_protected(name)
    refusals.refuse_other_splits(names)
    output, mode = destination_for(dataset, names[0], form), mode_of_copy(dataset.files.paths)
    transaction.is_dataset, count = True, Count()
    folder = None if urls.is_url(target) else os.path.dirname(target) or os.curdir
    with naming_file(target), TemporaryFile(dir=folder) as spool:
        with closing(refusals.start_writing(dataset, output)) as pass_:
            for record in records_to_write(dataset, pass_, count, output, executor):
                data = to_bytes(record.after)
                spool.write(len(data).to_bytes(4, "big") + data)
        spool.seek(0)
        records = _spooled(spool, dataset.type)
        for index, name in enumerate(names):
            size = count.records * (index + 1) // shards - count.records * index // shards
            with transaction.stage(name, mode=mode) as stream:
                write_to(stream, islice(records, size), output.format, output.compression, style=form.style, name=name)
    return count.report(dataset, pass_, is_written=True)


def _spooled(spool: IO[bytes], cls: type[Message] | None) -> Iterator[Message]:
    while cls and (header := spool.read(4)):
        yield parse_partial(type_of(cls), spool.read(int.from_bytes(header, "big")))
