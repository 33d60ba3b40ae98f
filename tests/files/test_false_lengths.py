"""A long record is checked before it is kept."""

import gzip
import random
import tracemalloc
import warnings

import pytest

import dynmsg
from dynmsg._files import source
from dynmsg.tf import NodeDef


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("format", "ending"), [("tfrecord", b""), ("delimited", b""), ("tfrecord", b"wrong" * 4)])
def test_a_damaged_long_record_takes_little_memory(tmp_path, format, ending, pack):
    path = tmp_path / "records"
    dynmsg.write_records(path, [NodeDef(name="a"), NodeDef(name="x" * 20_000_000)], format=format)
    path.write_bytes(pack(path.read_bytes()[:-20] + ending))
    tracemalloc.start()
    try:
        with pytest.raises(dynmsg.ParseError, match="checksum" if ending else "truncated"):
            list(dynmsg.read_records(path, NodeDef, format=format))
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", range(40))
def test_checking_ahead_gives_the_same_records_and_warnings(tmp_path, monkeypatch, seed):
    rng, path = random.Random(seed), tmp_path / "records"
    format = rng.choice(["tfrecord", "tfrecord", "delimited"])
    dynmsg.write_records(path, [NodeDef(name=letter * rng.choice([5, 90_000])) for letter in "abcdef"], format=format)
    data = bytearray(path.read_bytes())
    for _ in range(rng.randrange(3)):
        start = rng.randrange(len(data))
        data[start : start + rng.choice([1, 50_000])] = b"?"
    path.write_bytes(rng.choice([bytes, gzip.compress, lambda data: gzip.compress(data)[:-30]])(data))

    def outcome():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            records = list(dynmsg.read_records(path, NodeDef, format=format, skip_damaged=True))
        return records, [str(each.message) for each in caught]

    plain = outcome()
    monkeypatch.setattr(source, "_UNCHECKED_RECORD", 0)
    assert outcome() == plain
