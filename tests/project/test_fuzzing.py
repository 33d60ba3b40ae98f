"""A short, seeded run of every target in tests/fuzz/."""

import random
import runpy
from pathlib import Path

import pytest
from random_inputs import mutated

HARNESS = runpy.run_path(str(Path(__file__).parents[1] / "fuzz" / "run.py"))
TARGETS = HARNESS["discover"]()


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
