"""Long chains of random edits, held against plain lists and dicts. Every version must keep its content."""

import random

import numpy as np
import pytest


def reparsed(message):
    return type(message).parseFrom(message.toByteArray())


@pytest.mark.parametrize("seed", range(12))
def test_lists_of_messages_with_child_builders(zoo, seed):
    cls, rng = zoo["zoo3.Pen"], random.Random(seed)
    cells = [[n] for n in range(rng.choice([0, 5, 300]))]  # A cell stands for an element, and holds its area.
    builder = reparsed(cls(stalls=[{"area": area} for (area,) in cells])).toBuilder()
    children, versions = [], []
    for area in range(1000, 2500):
        step, index = rng.randrange(12), rng.randrange(len(cells) or 1)
        if step < 2 or not cells:
            index = rng.choice([0, index, len(cells)])
            builder.addStalls(index, {"area": area})
            cells.insert(index, [area])
        elif step == 2 and seed % 3:
            builder.removeStalls(index)
            del cells[index]
        elif step == 3:
            builder.setStalls(index, {"area": area})
            cells[index] = [area]
        elif step < 6:
            children.append((builder.getStallsBuilder(index), cells[index]))
        elif step < 9 and children:  # It may have come loose.
            child, cell = rng.choice(children)
            child.setArea(area)
            cell[0] = area
        elif step == 9:
            assert builder.getStalls(index).area == cells[index][0]
        elif step == 10 and rng.random() < 0.3:
            versions.append((builder.build(), [area for (area,) in cells]))
            if rng.random() < 0.1:
                builder, children = versions[-1][0].toBuilder(), []
    assert versions
    for version, areas in versions:
        assert [stall.area for stall in version.stalls] == [stall.area for stall in reparsed(version).stalls] == areas


@pytest.mark.parametrize("start", ["empty", "parsed", "array"])
def test_lists_of_numbers(zoo, start):
    cls, rng = zoo["zoo3.Pen"], random.Random(start)
    weights = [] if start == "empty" else list(range(5000))
    pen = cls(weights=np.array(weights, "f"))
    pen = reparsed(pen) if start == "parsed" else pen
    for _ in range(60):
        builder = pen.toBuilder()
        for _ in range(rng.choice([1, 30])):
            if weights and rng.random() < 0.6:
                index = rng.choice([rng.randrange(len(weights)), len(weights) - 1])
                weights[index] = rng.randrange(100)
                builder.setWeights(index, weights[index])
            else:
                more = [rng.randrange(100)] * rng.choice([1, 100])
                builder.addAllWeights(more)
                weights += more
        pen = builder.build()
        assert list(pen.weights) == list(reparsed(pen).weights) == np.asarray(pen.weights).tolist() == weights


@pytest.mark.parametrize("seed", range(4))
def test_maps_with_child_builders(zoo, seed):
    cls, rng = zoo["zoo3.Pen"], random.Random(seed)
    areas = {str(n): n for n in range(seed * 100)}
    builder, versions = reparsed(cls(wings={key: {"area": area} for key, area in areas.items()})).toBuilder(), []
    for area in range(3000):
        step, key = rng.randrange(4), str(rng.randrange(600))
        if step == 0:
            builder.removeWings(key)
            areas.pop(key, None)
        elif step == 1:
            builder.putWings(key, {"area": areas.setdefault(key, area)})
        else:
            builder.putWingsBuilderIfAbsent(key).setArea(area)
            areas[key] = area
        if rng.random() < 0.02:
            versions.append((builder.build(), dict(areas)))
            builder = rng.choice([builder, versions[-1][0].toBuilder()])
    for version, expected in versions:
        assert len(version.wings) == len(expected)
        for each in (version, reparsed(version)):
            assert {key: wing.area for key, wing in each.wings.items()} == expected


def test_an_edit_deep_inside_a_child_reaches_each_later_build(zoo):
    builder = zoo["zoo3.Pen"].newBuilder()
    stall = builder.addStallsBuilder()
    inner = stall.getAnnexBuilder().putWingsBuilderIfAbsent("a").addStallsBuilder()
    edits = [
        lambda: inner.setArea(1),
        lambda: inner.setLabel("x"),
        lambda: inner.setDepth(1),
        lambda: inner.addNotes("a"),
        lambda: inner.clearLabel(),
        lambda: inner.mergeFrom(b"\x98\x06\x07"),
        lambda: inner.clear(),
        lambda: inner.mergeFrom(b"\x10\x02"),
        lambda: (inner.setRobot(3), stall.build()),
    ]
    for edit in edits:
        before = builder.build()
        edit()
        assert builder.build().stalls[0].annex.wings["a"].stalls[0] == inner.build()
        assert builder.build() != before
