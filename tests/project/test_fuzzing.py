"""A short, seeded run of every target in tests/fuzz/."""

import random
import runpy
from pathlib import Path

import pytest

HARNESS = runpy.run_path(str(Path(__file__).parents[1] / "fuzz" / "run.py"))
TARGETS = HARNESS["discover"]()


def mutated(rng, seeds):
    data = bytearray(rng.choice(seeds))
    for _ in range(rng.randint(1, 3)):
        other = rng.choice(seeds)
        start, source = rng.randint(0, len(data)), rng.randint(0, len(other))
        piece = rng.choice([b"", rng.randbytes(1), other[source : source + rng.randint(1, 30)]])
        data[start : start + rng.choice([0, 1, 1, 8, len(data)])] = piece
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_raises_only_our_errors(name):
    function, make_seeds = TARGETS[name]
    seeds, rng = list(make_seeds()), random.Random(name)
    assert sum(HARNESS["attempt"](function, seed) for seed in seeds), "no seed gets through the parser"
    for _ in range(500):
        data = mutated(rng, seeds)
        try:
            HARNESS["attempt"](function, data)
        except Exception as error:
            raise AssertionError(f"the input was {data!r}") from error
