"""Fuzz targets for paths, statements and patches."""

import contextlib
import io
import tempfile
from functools import cache

from random_messages import zoo_schema

import dynmsg

ROWS = [
    '.{label, area, diet, keeper, weights, w: weights[-1], n: notes[0], s: stock["_a"], a: annex.depth}',
    'stalls[*].{label, robot, wing: wings["e"].label, first: stalls[0].area, tower}',
]
STATEMENTS = [
    'stalls[*].wings["e"].label = x',
    "..(zoo3.Pen)[area > 1 and not (diet == MEAT or annex)].notes += [a, b]",
    'del stock[@key =~ "^_" or @ <= 2.5]',
    "annex *= {photo: !!binary AAE=, tower: {depth: .nan}}",
    "del ..stalls[-1:]..label",
    ".100 = [1, {fixed32: 2}, 'a', {group: !!binary CAE=}]",
    "del .?1[0]",
    "anys[*].(zoo3.Pen).stalls[0].area = 3",
    "struct = {a: [1, null]}",
    ".(zoo2.bundled)[badge.level == 7].(zoo2.perks) += tea",
    'by_gate["a"].owner += s',
    'del ..*[@field.name in [label, "area"] or @field.options.deprecated]',
    "del stalls[*].*",
    "insert stalls[0] = {label: first}",
    "copy stalls[*].label to stalls[*].keeper",
    'move stock["_a"] to stock["b"]',
    "photo.(Pen).area = 1",
    "del .[photo in [0x70, !!binary AAE=]].photo",
    "struct.a[0].b = 1",
    '.[time > "2024-01-01T00:00:00Z" or span < "1s" or not count].text = late',
    'node[*].attr["value"].tensor.values[0] = 5',
    'stalls[*].label |= sub(upper(@), "A", text(@index)) + first(^.keeper, ^^.notes, "x")',
    "..area |= (@ + length(^.stalls[area > ^.area])) * 4 / 2 - -1",
    'del stalls[label in ^.stalls[*].label and not @path == "x"].weights',
    'span |= @ * 1.5 + "1s"',
    "stock[*] += 1",
    "..tensor[values > 1].shape = [1, 2]",
]


@cache
def messages():
    from dynmsg.tf import GraphDef

    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 2}]}, "tensor_content": bytes(8)}
    graph = GraphDef(node=[{"attr": {"value": {"tensor": tensor}}}])
    zoo = zoo_schema()
    stall = {"label": "a", "area": 2, "keeper": "k", "wings": {"e": {}}, "weights": [0.5]}
    pen = zoo["zoo3.Pen"](stalls=[stall, {"stalls": [stall]}], stock={"_a": 1}, photo=b"p")
    pen = pen.toBuilder().mergeFrom(b"\xa0\x06\x07\xaa\x06\x02\x08\x03\x0d\x01\x00\x00\x00").build()
    known = dynmsg.edit(zoo["zoo3.Known"](anys=[{}, {}]), ("anys[0].(zoo3.Pen)", pen), "anys[1].(zoo3.Known).any = {}")
    ticket = dynmsg.edit(zoo["zoo2.Ticket"](by_gate={"a": {"owner": "o"}}), ".(zoo2.bundled) += {badge: {owner: o}}")
    return pen, known, ticket, graph


def on_each_message(function):
    """Run on every message that takes the input; an edit's diff must then give the same result."""
    errors = []
    for message in messages():
        try:
            result = function(message)
        except dynmsg.Error as error:
            errors.append(error)
            str(error)
        else:
            if isinstance(result, dynmsg.Message):
                result.toByteArray()
                try:
                    assert dynmsg.Patch.from_yaml(dynmsg.diff(message, result).to_yaml()).apply(message) == result
                except dynmsg.Error as error:
                    raise AssertionError("a diff does not apply") from error
    if len(errors) == len(messages()):
        raise errors[0]


def text(data):
    return data.decode(errors="surrogateescape")


def path(data):
    def check(message):
        for match in dynmsg.select(message, text(data))[:5]:
            assert dynmsg.select(message, match.path) == [match]
            repr(match)

    on_each_message(check)


def table(data):
    def check(message):
        for format in ("csv", "jsonl", None):
            document = dynmsg.open(io.BytesIO(message.toByteArray()), type(message), format="binary")
            document.export(text(data), io.BytesIO(), format=format, count=format is None)

    on_each_message(check)


def scanned(data):
    """Cells that are read straight from a record's bytes must be those of its message."""
    pen = type(messages()[0])
    with tempfile.NamedTemporaryFile(suffix=".bin") as file:
        file.write(len(data).to_bytes(4, "big") + data)
        file.flush()
        document = dynmsg.open(file.name, pen, format="fixed32be")
        for path in ROWS:
            outputs = []
            for each in (document, document.apply(lambda message: message)):
                outputs.append(io.BytesIO())
                with contextlib.suppress(dynmsg.NoMatchError):
                    each.export(path, outputs[-1], format="jsonl")
            assert outputs[0].getvalue() == outputs[1].getvalue(), path


def statement(data):
    on_each_message(lambda message: dynmsg.edit(message, text(data), allow_empty=True))


def patch(data):
    parsed = dynmsg.Patch.from_yaml(text(data))
    repr(list(parsed))
    rewritten = dynmsg.Patch.from_yaml(parsed.to_yaml())

    def check(message):
        result = parsed.apply(message)
        try:
            assert rewritten.apply(message) == result
        except dynmsg.Error as error:
            raise AssertionError("a patch does not survive being written") from error
        return result

    on_each_message(check)


def patch_seeds():
    yield dynmsg.Patch(*STATEMENTS[:2]).to_yaml().encode()
    yield b"dynmsg_patch: 1\nchanges:\n- reorder: stalls\n  value: [1, 0]\n- delete: annex\n  optional: true\n"
    yield b"dynmsg_patch: 1\nchanges:\n- {reorder: stalls, key: area, old: [2, 0], value: [1, 0]}\n"
    for message in messages():
        for pair in ((message, message.getDefaultInstance()), (message.getDefaultInstance(), message)):
            yield dynmsg.diff(*pair).to_yaml().encode()


def merge(data):
    """The input has three texts. A merge without conflicts must hold what the merge of their messages does."""
    pen, format = type(messages()[0]), "yaml" if data[:1] == b"y" else "text"
    base, ours, theirs = (
        dynmsg.open(io.BytesIO(text), pen, format=format) for text in (*data[1:].split(b"\0"), b"", b"")[:3]
    )
    merged, conflicts = ours.merge(base, theirs)
    merged.save(output := io.BytesIO())
    if not conflicts:
        expected = dynmsg.merge(base.message, ours.message, theirs.message)
        assert dynmsg.decode(output.getvalue(), pen, format=format) == expected


MERGES = [
    b'tarea: 1 # a\nstalls { label: "a" }\n\0area: 2\nstalls { label: "a" } # b\n\0area: 1 # a\nstalls { area: 3 }\n',
    b"yarea: 1\nnotes:\n- a # a\n\0# c\narea: 2\nnotes:\n- a # a\n- b\n\0area: 1\nnotes: [c, a]\nannex: {area: 1}\n",
]
TARGETS = {
    "merge": (merge, lambda: MERGES),
    "path": (path, lambda: [dynmsg.Patch(each)[0].path.encode() for each in STATEMENTS]),
    "table": (
        table,
        lambda: [
            each.encode()
            for each in (
                *ROWS,
                "stock[*].{@key, n: @}",
                ".*.{@field.name}",
                "stalls[*].{@file, n: ^.area / 2}",
                "..values",
            )
        ],
    ),
    "scanned": (scanned, lambda: [messages()[0].toByteArray()]),
    "statement": (statement, lambda: [each.encode() for each in STATEMENTS]),
    "patch": (patch, patch_seeds),
}
