"""Diffs and patches whose cost must grow no faster than their input. Each function returns the work to time."""

import random

import dynmsg
from dynmsg.tf import NodeDef, TensorProto


def _diff_of_floats(n, change, **options):
    rng = random.Random(0)
    values = [rng.random() for _ in range(n)]
    old = TensorProto.parseFrom(TensorProto(float_val=values).toByteArray())
    change(values)
    new = TensorProto.parseFrom(TensorProto(float_val=values).toByteArray())
    return lambda: dynmsg.diff(old, new, **options)


def _change_one(values):
    values[len(values) // 2] = 2.0


def _scatter(values):
    for tenth in range(1, 10):
        at = len(values) * tenth // 10
        values[at : at + 1] = [2.0] * (tenth % 3)


def one_changed_float(n):
    return _diff_of_floats(n, _change_one)


def scattered_floats(n):
    return _diff_of_floats(n, _scatter)


def scattered_floats_with_tolerance(n):
    return _diff_of_floats(n, _scatter, tolerance=1e-6)


def unknown_numbers(n):
    def node(first, value):
        fields = dynmsg.UnknownFieldSet.newBuilder()
        for number in range(first, first + n):
            fields.mergeVarintField(number, value)
        return NodeDef.parseFrom(fields.build().toByteArray())

    old, new = node(100, 1), node(100 + n // 2, 2)
    return lambda: dynmsg.diff(old, new).apply(old)


ROWS = [
    ("Diff one changed float among n", one_changed_float, 200_000),
    ("Diff nine scattered edits among n floats", scattered_floats, 200_000),
    ("The same with a tolerance", scattered_floats_with_tolerance, 200_000),
    ("Make and apply a patch of n unknown numbers", unknown_numbers, 1_000),
]
