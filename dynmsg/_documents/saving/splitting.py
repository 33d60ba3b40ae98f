"""Writing records into a number of shards."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.saving import refusals
from dynmsg._documents.saving.destination import Form, destination_for
from dynmsg._documents.saving.report import Count, Report
from dynmsg._documents.saving.staging import messages_of, records_to_write
from dynmsg._errors import ArgumentValueError, described, naming_file
from dynmsg._files.file_formats import UNCOMPRESSED
from dynmsg._files.listing import shard_name
from dynmsg._files.storage import urls
from dynmsg._files.storage.transaction import Transaction, mode_of_copy
from dynmsg._files.wrapping import BARE
from dynmsg._files.writing import takes_blocks, write_blocks, write_to
from dynmsg._messages.interface import Message, parse_partial, type_of
from dynmsg._wire.blocks import Block, BlockBuilder

if TYPE_CHECKING:
    from concurrent.futures import Executor

_SPOOL_FORMAT = "fixed32be"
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
            items = records_to_write(dataset, pass_, count, output, executor, takes_blocks(output.format, form.style))
            write_blocks(cast(BinaryIO, spool), messages_of(items), _SPOOL_FORMAT, UNCOMPRESSED.name, target, BARE)
        spool.seek(0)
        for index, name in enumerate(names):
            blocks = _spooled(spool, count.records * (index + 1) // shards - count.records * index // shards)
            with transaction.stage(name, mode=mode) as stream:
                if takes_blocks(output.format, form.style):
                    write_blocks(stream, blocks, output.format, output.compression, name, BARE)
                else:
                    records = _parsed(blocks, dataset.type)
                    write_to(stream, records, output.format, output.compression, style=form.style, name=name)
    return count.report(dataset, pass_, is_written=True)


def _spooled(spool: IO[bytes], count: int) -> Iterator[Block]:
    """Read the next so many records."""
    block = BlockBuilder()
    for number in range(count):
        data = spool.read(int.from_bytes(spool.read(4), "big"))
        block.add(data, 0, len(data), number, 0)
        if block.is_full():
            yield block.built()
            block = BlockBuilder()
    yield block.built()


def _parsed(blocks: Iterator[Block], cls: type[Message] | None) -> Iterator[Message]:
    if cls:
        yield from (parse_partial(type_of(cls), data) for block in blocks for data in block)
