"""Blocks: runs of records that stay wire bytes, so that a stream needs no Python object for each record."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from dynmsg._compiled import byte_primitives

# A block's index has a row of four numbers for each record. These are their positions in it.
_STOP, _NUMBER, _OFFSET, _IS_CHANGED = 0, 8, 16, 24
_ROW = 32

# A block that is larger would not stay in the processor's cache.
_MOST_RECORDS = 4096
_MOST_BYTES = 1 << 16


class Block:
    """Some records of one file, which are known to parse. It never changes.

    Attributes:
        data: The records' bytes, one after another.
        count: How many there are.
        changed: How many of them an edit has changed.
    """

    def __init__(self, data: bytes, index: bytes, changed: int) -> None:
        self.data = data
        self.index = index
        self.count = len(index) // _ROW
        self.changed = changed

    def __reduce__(self) -> tuple[object, ...]:
        return Block, (self.data, self.index, self.changed)

    def __iter__(self) -> Iterator[bytes]:
        for at in range(self.count):
            yield self.record(at)

    def start(self, at: int) -> int:
        """Return where a record begins in `data`."""
        return self.stop(at - 1) if at else 0

    def stop(self, at: int) -> int:
        return byte_primitives.fixed_at(self.index, at * _ROW + _STOP, 8)

    def number(self, at: int) -> int:
        """Return a record's position in its file, from 0."""
        return byte_primitives.fixed_at(self.index, at * _ROW + _NUMBER, 8)

    def offset(self, at: int) -> int:
        """Return where its frame begins in the file."""
        return byte_primitives.fixed_at(self.index, at * _ROW + _OFFSET, 8)

    def is_changed(self, at: int) -> bool:
        return byte_primitives.fixed_at(self.index, at * _ROW + _IS_CHANGED, 8) != 0

    def record(self, at: int) -> bytes:
        return byte_primitives.part(self.data, self.start(at), self.stop(at))

    def part(self, first: int, last: int) -> Block:
        """Return the records from one index up to another."""
        if first == 0 and last >= self.count:
            return self
        builder = BlockBuilder()
        for at in range(first, min(last, self.count)):
            builder.copy(self, at)
        return builder.built()

    def some(self, takes_next: Callable[[], bool]) -> Block:
        """Return the records for which a function, called once for each, says yes."""
        builder = BlockBuilder()
        for at in range(self.count):
            if takes_next():
                builder.copy(self, at)
        return builder.built()


class BlockBuilder:
    """A block that grows. A record's bytes are appended to `data`, and then it is closed."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.index = bytearray()
        self.count = 0
        self.changed = 0
        self._closed = 0  # How many bytes the closed records have.

    def is_full(self) -> bool:
        return self.count >= _MOST_RECORDS or len(self.data) >= _MOST_BYTES

    def close(self, number: int, offset: int, is_changed: bool) -> None:
        self._closed = len(self.data)
        byte_primitives.append_fixed(self.index, self._closed, 8)
        byte_primitives.append_fixed(self.index, number, 8)
        byte_primitives.append_fixed(self.index, offset, 8)
        byte_primitives.append_fixed(self.index, is_changed, 8)
        self.count += 1
        self.changed += is_changed

    def add(self, data: bytes, start: int, stop: int, number: int, offset: int) -> None:
        """Add a record as it was read."""
        byte_primitives.append_range(self.data, data, start, stop)
        self.close(number, offset, False)

    def copy(self, block: Block, at: int) -> None:
        byte_primitives.append_range(self.data, block.data, block.start(at), block.stop(at))
        self.close(block.number(at), block.offset(at), block.is_changed(at))

    def drop_unclosed(self) -> None:
        """Take back what was appended since the last record."""
        del self.data[self._closed :]

    def built(self) -> Block:
        return Block(bytes(self.data), bytes(self.index), self.changed)
