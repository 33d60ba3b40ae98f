"""Taking a binary stream in blocks of records that are known to parse, without making a message of each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dynmsg._compiled import IS_COMPILED
from dynmsg._errors import ParseError
from dynmsg._files.detect.contents import Contents
from dynmsg._files.framing.frames import Frame
from dynmsg._files.source import Source
from dynmsg._formats import walking
from dynmsg._messages.interface import MessageType
from dynmsg._wire.blocks import Block, BlockBuilder
from dynmsg._wire.faults import WireFault

if TYPE_CHECKING:
    from dynmsg._formats.faults.altered_values import AlterationSearch

Numbered = tuple[int, Frame]  # A record that is to be read by itself, after its number.

_LARGE = 1 << 20  # A record of this size is not worth copying into a block.


def in_blocks(
    source: Source, contents: Contents, frames: Iterator[Frame], model: MessageType, search: AlterationSearch | None
) -> Iterator[Block | Numbered]:
    """Yield a stream's records in order. Those come alone that are damaged, or lack a required field.

    So do those in which a `search` finds a value that parsing would alter.
    """
    for item in _gathered(source, contents, frames):
        if not isinstance(item, Block):
            yield item
            continue
        is_sound = IS_COMPILED and not model.can_lack_required and _all_parse(item, model)
        first = 0
        while first < item.count:
            last = item.count if is_sound else _first_unsound(item, first, model)
            while first < item.count and first <= last:
                stop = last if search is None else search.first_altered(item, first, last)
                if stop > first:
                    yield item.part(first, stop)
                if stop < item.count:
                    yield item.number(stop), (item.offset(stop), item.record(stop), None)
                first = stop + 1


def _gathered(source: Source, contents: Contents, frames: Iterator[Frame]) -> Iterator[Block | Numbered]:
    fill = contents.format.framing.fill if IS_COMPILED else None
    block = BlockBuilder()
    first_number = 0
    for frame in frames:
        offset, data, _ = frame
        number = first_number + block.count
        is_alone = not isinstance(data, bytes) or len(data) >= _LARGE
        if not is_alone:
            block.add(data, 0, len(data), number, offset)  # type: ignore[arg-type]
            if fill is not None and not contents.ahead:
                fill(source, block, first_number)
        may_wait = source.size is None and not contents.ahead  # A pipe's writer may be slow.
        if block.count and (is_alone or may_wait or block.is_full()):
            yield block.built()
            first_number += block.count
            block = BlockBuilder()
        if is_alone:
            yield number, frame
            first_number += 1
    if block.count:
        yield block.built()


def _all_parse(block: Block, model: MessageType) -> bool:
    """Messages that are joined parse as one. If no field crosses from one to the next, they do only if each does."""
    walker = walking.Walker()
    position = 0
    try:
        for at in range(block.count):
            stop = block.stop(at)
            while position < stop and walker.next_field(block.data, position):
                position = walker.end
            if position != stop:
                return False
        model.parse(block.data)
    except (IndexError, OverflowError, ParseError, WireFault):
        return False
    return True


def _first_unsound(block: Block, first: int, model: MessageType) -> int:
    parse, is_initialized = model.parse, model.raw_class.IsInitialized
    for at in range(first, block.count):
        try:
            if not is_initialized(parse(block.record(at))):
                return at
        except ParseError:
            return at
    return block.count
