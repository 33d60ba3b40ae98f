"""Writing records into several files: a number of shards, or a sample and its rest.

The counts are known only at the end, so the records go to temporary files first.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.steps import RandomShare
from dynmsg._documents.saving import refusals
from dynmsg._documents.saving.destination import Destination, Form, destination_for
from dynmsg._documents.saving.report import Count, Report
from dynmsg._documents.saving.staging import messages_of, records_to_write
from dynmsg._errors import ArgumentValueError, described, naming_file
from dynmsg._files.file_formats import FORMATS, UNCOMPRESSED
from dynmsg._files.file_paths import same_file
from dynmsg._files.listing import shard_name
from dynmsg._files.storage.transaction import Transaction, mode_of_copy
from dynmsg._files.storage.url_forms import is_url
from dynmsg._files.wrapping import BARE, Wrapping
from dynmsg._files.writing import takes_blocks, write_blocks, write_to
from dynmsg._messages.interface import Message, parse_partial, type_of
from dynmsg._wire.blocks import Block, BlockBuilder

if TYPE_CHECKING:
    from concurrent.futures import Executor

_SPOOL_FORMAT = "fixed32be"
_MOST = 99_999  # A shard's name has five digits for the count.


def stage_split(
    dataset: Dataset,
    targets: list[str],
    shards: int | None,
    form: Form,
    force: bool,
    transaction: Transaction,
    executor: Executor | None,
) -> Report:
    """Stage one target, or two for a sample and its rest. The report counts the records of the first."""
    sample = _last_sample(dataset) if len(targets) > 1 else None
    if sample and same_file(*targets):
        raise ArgumentValueError("the sample and its rest cannot be one file", file=targets[0])
    plans = [_outputs_for(dataset, target, shards, form, force, transaction) for target in targets]
    firsts = [outputs[0] for outputs in plans]
    # An output whose syntax is of another kind than the input's has the most to refuse.
    strictest = max(firsts, key=lambda output: FORMATS[output.format].is_text != FORMATS[dataset.format].is_text)
    whole = dataset._replace(steps=dataset.steps[:-1]) if sample else dataset
    transaction.is_dataset = True
    counts = [Count() for _ in targets]
    folder = None if is_url(targets[0]) else os.path.dirname(targets[0]) or os.curdir
    with naming_file(targets[0]), ExitStack() as stack:
        spools = [cast(BinaryIO, stack.enter_context(TemporaryFile(dir=folder))) for _ in targets]
        pass_ = stack.enter_context(closing(refusals.start_writing(whole, strictest)))
        in_blocks = all(takes_blocks(output.format, form.style) for output in firsts)
        items = records_to_write(whole, pass_, Count(), strictest, None if sample else executor, in_blocks)
        for parts in sample.split(items, pass_) if sample else zip(items):
            for part, spool, count in zip(parts, spools, counts, strict=True):
                if part is not None:
                    count.note(part)
                    write_blocks(spool, messages_of([part]), _SPOOL_FORMAT, UNCOMPRESSED.name, targets[0], BARE)
        for outputs, spool, count in zip(plans, spools, counts, strict=True):
            spool.seek(0)
            _stage_runs(dataset, spool, count.records, outputs, transaction)
    return counts[0].report(whole, pass_, is_written=True)


def _last_sample(dataset: Dataset) -> RandomShare:
    last = dataset.steps[-1] if dataset.steps else None
    if not isinstance(last, RandomShare):
        raise ArgumentValueError("a rest is what a sample leaves, so taking the sample must be the last step")
    return last


def _outputs_for(
    dataset: Dataset, target: str, shards: int | None, form: Form, force: bool, transaction: Transaction
) -> list[Destination]:
    if shards is not None and (type(shards) is not int or not 0 < shards <= _MOST):
        raise ArgumentValueError(f"shards must be a whole number from 1 to {_MOST:,}, got {described(shards)}")
    names = [shard_name(target, index, shards) for index in range(shards)] if shards else [target]
    for name in names:
        transaction.refuse_if_protected(name)
    refusals.refuse_other_splits(names)
    first = destination_for(dataset, names[0], form)
    if shards is None:
        refusals.refuse_sibling(dataset.files.paths, target)
        if not force:
            refusals.refuse_second_input(dataset, first)
    return [first._replace(name=name) for name in names]


def _stage_runs(
    dataset: Dataset, spool: BinaryIO, total: int, outputs: list[Destination], transaction: Transaction
) -> None:
    """Stage runs of records that differ in length by one at most, so that the files together keep the order."""
    mode = mode_of_copy(dataset.files.paths)
    for index, output in enumerate(outputs):
        assert output.name is not None
        blocks = _spooled(spool, total * (index + 1) // len(outputs) - total * index // len(outputs))
        wrapping = Wrapping(output.spelling)
        with transaction.stage(output.name, mode=mode) as stream:
            if takes_blocks(output.format, output.style):
                write_blocks(stream, blocks, output.format, output.compression, output.name, wrapping)
            else:
                records = _parsed(blocks, dataset.type)
                write_to(
                    stream,
                    records,
                    output.format,
                    output.compression,
                    style=output.style,
                    name=output.name,
                    wrapping=wrapping,
                )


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
