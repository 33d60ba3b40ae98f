"""How diffs align lists, held against plain references."""

import math
import random

import pytest

from dynmsg import Patch, UnknownFieldSet, diff, edit


def longest(old, new, alike):
    row = [0] * (len(new) + 1)
    for item in old:
        above = row[:]
        for j, other in enumerate(new):
            row[j + 1] = max(row[j], above[j + 1], above[j] + alike(item, other))
    return row[-1]


def alike(old, new):
    """Compare two pens as `OPTIONS` say."""
    olds, news = (compared(pen.get("stalls", [])) for pen in (old, new))
    return (
        old.get("area") == new.get("area")
        and math.isclose(old.get("depth", 0), new.get("depth", 0), abs_tol=0.1)
        and len(olds) == len(news)
        and all(map(alike, olds, news))
    )


def compared(pens):
    return [pen for pen in pens if pen["diet"] != "MEAT"]


OPTIONS = {"ignore": ["..label", "..stalls[diet == MEAT]"], "tolerance": 0.1}


def random_pens(rng, depth=1):
    return [
        {"area": rng.randrange(2), "depth": rng.choice([0, 0.06, 0.12, 0.9]), "diet": "PLANTS"}
        | {"stalls": random_pens(rng, depth - 1)[:2] if depth else []}
        for _ in range(rng.randrange(7))
    ]


def disguised(rng, pens):
    """Change only what is not compared."""
    result = []
    for pen in pens:
        result += [{"diet": "MEAT", "area": rng.randrange(2)}] * (rng.random() < 0.3)
        changes = {"label": rng.choice("abc"), "depth": pen["depth"] + rng.choice([0, 0.01, 0.02])}
        result.append(pen | changes | {"stalls": disguised(rng, pen["stalls"])})
    return result


@pytest.mark.parametrize("path", [".", 'wings["w"]', "any.(zoo3.Pen)"])
@pytest.mark.parametrize("keys", [None, {"stalls": "label"}, {"stalls": "area"}, {"stalls": "depth"}])
def test_a_lenient_diff_reports_real_changes_and_no_others(zoo, path, keys):
    rng, blank = random.Random(f"{path}{keys}"), zoo["zoo3.Known" if "any" in path else "zoo3.Pen"]()
    for round in range(45):
        pens = random_pens(rng)
        others, added = list(pens) if round % 3 else random_pens(rng), rng.randrange(3) * (round % 3 > 0)
        for pen in random_pens(rng)[:added]:
            others.insert(rng.randint(0, len(others)), pen)
        olds, news = disguised(rng, pens), disguised(rng, others)
        old, new = (edit(blank, (path, {"stalls": each})) for each in (olds, news))
        patch = diff(old, new, keys=keys, **OPTIONS)
        assert bool(patch) != alike({"stalls": olds}, {"stalls": news})
        assert not diff(patch.apply(old), new, **OPTIONS)
        if not keys and longest(compared(olds), compared(news), alike) == len(pens):
            assert [change.operation for change in patch] == ["insert"] * (len(others) - len(pens))


def test_many_changes_among_ignored_ones_are_told_exactly(zoo):
    old = [{"area": number, "label": "a"} for number in range(900)]
    new = [pen | {"label": "b"} for pen in old]
    new[700:700] = [{"area": -1}] * 100
    del new[400:500], new[:300:5]
    patch = diff(*(zoo["zoo3.Pen"](stalls=each) for each in (old, new)), ignore="..label")
    assert [change.operation for change in patch] == ["delete"] * 160 + ["insert"] * 100


def test_ignored_scalars_are_left_out(zoo):
    old, new = (zoo["zoo3.Pen"](notes=list(each)) for each in ("axb", "acbx"))
    assert [(change.operation, change.new) for change in diff(old, new, ignore="notes[@ == x]")] == [("insert", "c")]


@pytest.mark.parametrize(
    ("field", "make", "tolerance"),
    [
        ("doubles", lambda rng: rng.choice([rng.random(), rng.random(), math.nan]), 0),
        ("doubles", lambda rng: rng.choice([0.0, -0.0]), 0),
        ("doubles", lambda rng: rng.random(), 1e-9),
        ("int64s", lambda rng: rng.randrange(10**6), 0),
        ("bools", lambda rng: rng.random() < 0.5, 0),
        ("strings", lambda rng: str(rng.randrange(50)), 0),
    ],
)
def test_scattered_changes_in_a_long_list_are_told_one_by_one(zoo, field, make, tolerance):
    rng, cls = random.Random(field), zoo["zoo3.Scalars"]
    values = [make(rng) for _ in range(12_000)]
    for edits, block in ((1, 1), (5, 1), (100, 1), (3, 200)):
        others = [value + 1e-12 for value in values] if tolerance else list(values)
        for _ in range(edits):
            at, (gone, come) = rng.randrange(len(others)), rng.choice([(1, 1), (1, 0), (0, 1)])
            others[at : at + gone * block] = [make(rng) for _ in range(come * block)]
        old, new = (cls.parseFrom(cls(**{field: each}).toByteArray()) for each in (values, others))
        patch = diff(old, new, tolerance=tolerance)
        assert not diff(patch.apply(old), new, tolerance=tolerance) if tolerance else patch.apply(old) == new
        assert len(patch) <= edits * block * (1 if block == 1 else 2)
        assert field not in [change.path for change in patch]


def test_changes_among_zeros_stay_in_place(zoo):
    values = [0] * 9000
    changed = [int(index in (5, 6, 3000, 8000)) for index in range(9000)]
    patch = diff(*(zoo["zoo3.Scalars"](int32s=each) for each in (values, changed)))
    assert [change.path for change in patch] == [f"int32s[{index}]" for index in (5, 6, 3000, 8000)]


def test_edits_of_unknown_fields_see_each_other_and_keep_the_order(zoo):
    def pen(*pairs):
        fields = UnknownFieldSet.newBuilder()
        for pair in pairs:
            fields.mergeVarintField(*pair)
        return zoo["zoo3.Pen"].parseFrom(fields.build().toByteArray())

    patch = Patch(".101 += 5", "del .102", ".104 = 6", ".101[0] = 7", "del .101[1]", ".104[@ == 6] = 8")
    result = patch.apply(pen((103, 1), (101, 2), (102, 3), (103, 4), (101, 0)))
    assert result.toByteArray() == pen((103, 1), (101, 7), (103, 4), (101, 5), (104, 8)).toByteArray()
