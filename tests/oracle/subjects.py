"""The ways to hand one of the oracle's messages to dynmsg, and the seeds that a test runs."""

import os
import random

from interpreter import plain
from park_types import FILES, Pen
from random_pens import SIZES

import dynmsg

SCHEMA = dynmsg.load(FILES)
OurPen = SCHEMA["park.Pen"]
FORMS = [("built", size) for size in SIZES[:3]] + [("parsed", size) for size in SIZES[:3]] + [("file", "huge")]


def seeded(name, count):
    """Yield `count` seeds, each with its generator. `ORACLE_ROUNDS=50` runs fifty times as many."""
    for seed in range(count * int(os.environ.get("ORACLE_ROUNDS", "1"))):
        yield seed, random.Random(f"{name} {seed}")


def ours(pen, form, folder):
    """Return dynmsg's message for one of google.protobuf's: made by constructors, parsed, or opened from a file."""
    if form == "built":
        return OurPen(**{field.name: plain(field, value, False) for field, value in pen.ListFields()})
    if form == "parsed":
        return OurPen.parseFrom(pen.SerializeToString())
    path = folder / f"{len(list(folder.iterdir()))}.binpb"
    path.write_bytes(pen.SerializeToString())
    assert path.stat().st_size > 4 << 20
    return dynmsg.open(path, OurPen).message


def theirs(message):
    return Pen.FromString(message.toByteArray())
