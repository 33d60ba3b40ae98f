"""Fuzz targets for the work on wire bytes. Each holds the quick way against the ordinary one."""

import io
import random
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest import mock

from random_messages import random_message, zoo_class, zoo_schema
from random_texts import random_text

import dynmsg
from dynmsg._files.binary.sound_records import in_blocks
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.source import Source
from dynmsg._formats.faults.altered_values import AlterationSearch
from dynmsg._formats.layout import text_layout
from dynmsg._messages.interface import to_raw, type_of
from dynmsg._paths.diff.differ import Differ
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.edit.stages import stages
from dynmsg._paths.on_bytes.statements import splicer_for
from dynmsg._paths.statements.reading import statement_of
from dynmsg._wire.blocks import BlockBuilder

FRAMINGS = "tfrecord", "delimited", "fixed32be", "fixed32le"
EDITS = [
    ["label = new"],
    ["area = 0", "annex.depth = 0.5"],
    ["del stalls[area > 1 and not annex]"],
    ["stalls[*].notes += [a, b]", "del notes[0]"],
    ['wings["e"].label += x', "del wings[@key == f]"],
    ["weights += 2", "weights[-2] = 1"],
    ["del weights[@ < 1]", "stock[*] = 3"],
    ["keeper = k"],
    ["stalls[0] = {label: a, stock: {a: 1}}", 'stock["new"] = 1'],
    ["del stalls[*].label", "stalls[*].area = 7"],
]


def pen():
    return zoo_schema()["zoo3.Pen"]


@cache
def planned(number):
    program = Program(map(statement_of, EDITS[number % len(EDITS)]), type_of(pen()))
    return program, splicer_for(program, None)


def spliced(data):
    """The first byte chooses the statements, and the rest is a record. It goes through a block unless it is left."""
    program, splicer = planned(sum(data[:1]))
    old = pen().parseFrom(data[1:])
    builder = BlockBuilder()
    builder.add(data, min(len(data), 1), len(data), 0, 0)
    block = builder.built()
    if not AlterationSearch(type_of(pen()), False, bytes).first_altered(block, 0, 1):
        return
    done, result = splicer.edit(block, 0, 1)
    if done:
        counts = [0] * len(program.statements)
        with refusing_nothing():
            expected = program.run(old, True, None, counts)
            assert pen().parseFrom(result.record(0)) == expected
        assert [statement.matches for statement in splicer.statements] == counts
        assert result.changed == (expected != old)


@contextmanager
def refusing_nothing():
    try:
        yield
    except dynmsg.Error as error:
        raise AssertionError("only one of the two ways has refused") from error


def blocks(data):
    """The first byte chooses the framing. What goes into blocks must parse, and be what the framing splits off."""
    format = FORMATS[FRAMINGS[sum(data[:1]) % len(FRAMINGS)]]
    expected = [frame[:2] for frame in format.framing.split(Source(io.BytesIO(data[1:])))]
    source, found = Source(io.BytesIO(data[1:])), []
    contents = SimpleNamespace(format=format, ahead=())
    for item in in_blocks(source, contents, format.framing.split(source), type_of(pen()), None):
        if isinstance(item, tuple):
            assert item[0] == len(found)
            found.append(item[1][:2])
            continue
        assert item.number(0) == len(found)
        assert format.framing.join_block(item) == b"".join(format.framing.join([record] for record in item))
        with refusing_nothing():
            list(map(pen().parseFrom, item))
        found += [(item.offset(at), item.record(at)) for at in range(item.count)]
    assert repr(found) == repr(expected)


def diff_in_step(data):
    """The input has two messages, of which the first byte is the first one's length."""
    size = 1 + sum(data[:1])
    old, new = pen().parseFrom(data[1:size]), pen().parseFrom(data[size:])
    patch = dynmsg.diff(old, new)
    with (
        mock.patch.object(Differ, "_changes_in_bytes", return_value=None),
        mock.patch.object(Differ, "_not_in_step", lambda self, at, compared, pairs, *_: pairs),
    ):
        assert patch.to_yaml() == dynmsg.diff(old, new).to_yaml()


def text_in_step(data):
    """The first byte chooses the statements, and the rest is a text."""

    source = data[1:].decode(errors="replace")
    old = dynmsg.decode(source, pen(), format="text")
    program, _ = planned(sum(data[:1]))

    def rewritten():
        text = source.removeprefix("\ufeff")
        for message, keep_zeros, trail in stages(program, old, program.run(old, True)):
            text = text_layout.rewrite(text, to_raw(message), trail=trail, keep_zeros=keep_zeros)
        return text

    with mock.patch.object(text_layout, "IS_COMPILED", False):
        expected = rewritten()
    with refusing_nothing():
        assert rewritten() == expected


def pens(name):
    rng = random.Random(name)
    raws = (random_message(rng, zoo_class("zoo3.Pen")) for _ in range(40))
    return [(rng, raw, pen().parseFrom(raw.SerializeToString())) for raw in raws]


def diff_seeds():
    for number, (_, _, message) in enumerate(pens("diff")):
        if (size := message.getSerializedSize()) < 256:
            new = dynmsg.edit(message, EDITS[number % 7][0], allow_empty=True)
            yield bytes([size]) + message.toByteArray() + new.toByteArray()


def text_seeds():
    for number, (rng, raw, message) in enumerate(pens("text")):
        yield bytes([number]) + (message.toString() if number % 4 else random_text(rng, raw)).encode()


def block_seeds():
    for number, (_, _, message) in enumerate(pens("blocks")[:8]):
        records = [[message.toByteArray()], [b""], [b"\x10\x01"], [message.toByteArray()]]
        yield bytes([number]) + b"".join(FORMATS[FRAMINGS[number % 4]].framing.join(records))


TARGETS = {
    "spliced": (spliced, lambda: [bytes([number]) + each[2].toByteArray() for number, each in enumerate(pens("edit"))]),
    "blocks": (blocks, block_seeds),
    "diff_in_step": (diff_in_step, diff_seeds),
    "text_in_step": (text_in_step, text_seeds),
}
