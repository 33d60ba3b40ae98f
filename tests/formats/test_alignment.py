import random
from itertools import pairwise

import pytest

from dynmsg._formats.alignment import align, align_similar


def longest(old, new):
    row = [0] * (len(new) + 1)
    for item in old:
        above = row[:]
        for j, other in enumerate(new):
            row[j + 1] = above[j] + 1 if item == other else max(row[j], above[j + 1])
    return row[-1]


def checked(old, new):
    pairs = align(old, new)
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(pairs))
    return pairs


def test_short_sequences_get_a_longest_match():
    rng = random.Random(0)
    for _ in range(1500):
        alphabet = range(rng.choice([2, 4, 30]))
        old, new = (rng.choices(alphabet, k=rng.randrange(20)) for _ in range(2))
        assert len(checked(old, new)) == longest(old, new)


def test_items_stay_at_their_indexes_when_that_matches_as_many():
    assert align([1, 1, 1, 1], [1, 2, 1, 3]) == [(0, 0), (2, 2)]


@pytest.mark.parametrize("alphabet", [2, 50, 10**9])
def test_scattered_edits_in_a_long_sequence_cost_little(alphabet):
    rng = random.Random(alphabet)
    old = [rng.randrange(alphabet) for _ in range(20_000)]
    new = old[:]
    for _ in range(200):
        del new[rng.randrange(len(new))]
        new.insert(rng.randrange(len(new)), rng.randrange(alphabet))
    assert len(checked(old, new)) >= len(old) - 220


def test_a_long_moved_block_leaves_the_rest_matched():
    old = [item for number in range(3000) for item in (number, "same")]
    assert len(checked(old, old[1000:] + old[:1000])) == 5000


def test_changed_items_are_paired_by_what_they_alone_share():
    assert align_similar(["ax", "bx", "cx"], ["dy", "ay", "cy"]) == [(0, 1), (2, 2)]


def test_renumbered_items_stay_at_their_indexes():
    assert align_similar(["1a", "2b", "3c"], ["2a", "3b", "4c"]) == [(0, 0), (1, 1), (2, 2)]
