"""Fuzz targets for the work on wire bytes. Each holds the quick way against the ordinary one."""

import io
import random
from functools import partial
from unittest import mock

from random_messages import random_message, zoo_class, zoo_schema
from random_texts import random_text

import dynmsg
from dynmsg._formats.layout import text_layout
from dynmsg._paths.diff.differ import Differ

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


def outcome(work):
    output = io.BytesIO()
    try:
        return work(output), output.getvalue()
    except dynmsg.Error as error:
        return str(error), None


def edit_both_ways(data, format, statements, **options):
    """Return the records that an edit leaves. A function among the steps makes each record a message."""

    def edit(is_ordinary, output):
        document = dynmsg.open(io.BytesIO(data), pen(), format=format, compression="none", **options)
        document = document.apply(lambda message: message) if is_ordinary else document
        return document.edit(*statements, allow_empty=True).save(output)

    (report, written), (expected_report, expected) = (outcome(partial(edit, way)) for way in (False, True))
    if written is None:
        assert report == expected_report
        raise dynmsg.Error(report)
    records = [
        list(dynmsg.open(io.BytesIO(one), pen(), format=format, compression="none")) for one in (written, expected)
    ]
    assert records[0] == records[1]
    has_nan = b"\x7f" in data or b"\xff" in data  # Then a change of its bits may or may not count.
    assert has_nan or report == expected_report


def spliced(data):
    """The first byte chooses the statements, and the rest is a record."""
    record = len(data[1:]).to_bytes(4, "big") + data[1:]
    edit_both_ways(record * 2, "fixed32be", EDITS[sum(data[:1]) % len(EDITS)])


def blocks(data):
    """The first byte chooses the framing, and the rest follows a sound record."""
    choice = sum(data[:1])
    format = FRAMINGS[choice % len(FRAMINGS)]
    edit_both_ways(stream_of(format, [pen()(area=1)]) + data[1:], format, EDITS[0], skip_damaged=choice > 127)


def stream_of(format, messages):
    output = io.BytesIO()
    for message in filter(dynmsg.Message.toByteArray, messages):
        dynmsg.open(io.BytesIO(message.toByteArray()), pen(), format="binary").convert(output, format=format)
    return output.getvalue()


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

    def edit(output):
        document = dynmsg.open(io.BytesIO(data[1:]), pen(), format="text", compression="none")
        return document.edit(*EDITS[sum(data[:1]) % len(EDITS)], allow_empty=True).save(output)

    result = outcome(edit)
    with mock.patch.object(text_layout, "IS_COMPILED", False):
        assert result == outcome(edit)
    if result[1] is None:
        raise dynmsg.Error(result[0])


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
        yield bytes([number + number // 4 * 128]) + stream_of(FRAMINGS[number % 4], [message, pen()(area=2), message])


TARGETS = {
    "spliced": (spliced, lambda: [bytes([number]) + each[2].toByteArray() for number, each in enumerate(pens("edit"))]),
    "blocks": (blocks, block_seeds),
    "diff_in_step": (diff_in_step, diff_seeds),
    "text_in_step": (text_in_step, text_seeds),
}
