"""Writing records into a number of shards."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from dynmsg._documents.destination import Destination
from dynmsg._documents.many.tasks import report_failure
from dynmsg._documents.origin import Origin, Row
from dynmsg._errors import ArgumentValueError, described, listed, naming_file, warn
from dynmsg._files import urls
from dynmsg._files.listing import shard_name
from dynmsg._messages.interface import Message, parse_partial, to_bytes, type_of

_MOST = 99_999  # A shard's name has five digits for the count.


def shard_names(target: str, count: int) -> list[str]:
    if type(count) is not int or not 0 < count <= _MOST:
        raise ArgumentValueError(f"shards must be a whole number from 1 to {_MOST:,}, got {described(count)}")
    return [shard_name(target, index, count) for index in range(count)]


def split(origin: Origin, rows: Iterator[Row], target: str, names: list[str], to: Callable[[str], Destination]) -> None:
    """Write runs of records that differ in length by one at most, so that the shards together keep the order.

    The count is known only at the end, so all records go to a temporary file first. Then a damaged input also fails
    before any shard is written.
    """
    destinations = list(map(to, names))
    with (
        naming_file(target),
        TemporaryFile(dir=None if urls.is_url(target) else os.path.dirname(target) or ".") as spool,
    ):
        total = 0
        for _, _, message in rows:
            data = to_bytes(message)
            spool.write(len(data).to_bytes(4, "big") + data)
            total += 1
        spool.seek(0)
        records = _spooled(spool, origin.type)
        for index, destination in enumerate(destinations):
            size = total * (index + 1) // len(names) - total * index // len(names)
            try:
                destination.write_afresh(islice(records, size), expects_comments=False)
            except BaseException as error:
                report_failure([error], names[:index], names[index:])
    pattern = glob.escape(target) + "-?????-of-?????"
    found = urls.listing(pattern, is_pattern=True) if urls.is_url(target) else glob.glob(pattern)
    if stale := sorted(each for each in found if not re.search(f"-of-{len(names):05}$", each)):
        warn(target, f"the shards of another split are still there, and a pattern would match them: {listed(stale, 3)}")


def _spooled(spool: IO[bytes], cls: type[Message] | None) -> Iterator[Row]:
    while cls and (header := spool.read(4)):
        message = parse_partial(type_of(cls), spool.read(int.from_bytes(header, "big")))
        yield 0, message, message
