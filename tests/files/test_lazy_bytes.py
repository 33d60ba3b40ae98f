"""Bytes that are read only when they are needed behave as the bytes that they stand for."""

import random

import pytest

from dynmsg._files.storage.ranges import whole_file
from dynmsg._wire.lazy_bytes import BLOCK, Joined, Produced, write_pieces


@pytest.mark.parametrize("seed", range(5))
def test_any_slice_of_joined_pieces_reads_and_writes_as_bytes_do(seed, tmp_path):
    chance = random.Random(seed)
    parts = [chance.randbytes(chance.choice([0, 7, 70_000, BLOCK + 3])) for _ in range(4)]
    (tmp_path / "part").write_bytes(parts[1])
    produced = Produced(len(parts[2]), lambda: (parts[2][:5], parts[2][5:]))
    joined, expected = Joined([parts[0], whole_file(str(tmp_path / "part")), produced, parts[3]]), b"".join(parts)
    assert joined == expected
    assert joined != expected[:-1] + bytes([expected[-1] ^ 1])
    assert {len(block) for block in list(joined.blocks())[:-1]} <= {BLOCK}
    for _ in range(10):
        start, stop = sorted(chance.randrange(len(expected) + 9) for _ in range(2))
        with open(tmp_path / "out", "wb") as stream:
            write_pieces(stream, [b"<", joined[start:stop], b">"])
        assert (tmp_path / "out").read_bytes() == b"<" + expected[start:stop] + b">"
