"""Data without a schema, and unknown fields, which are read and edited in the same way."""

import io
import pickle
import random
import struct

import pytest

import dynmsg
from dynmsg import DataWarning, EditError, Raw, edit, get, select
from dynmsg._wire.wire import delimited as field

HALF = b"\x25" + struct.pack("<f", 1.5)
DATA = field(1, field(1, b"photo.png") + b"\x10\x07") + b"\x10\x2a" + field(3, b"hi") + HALF + field(5, b"\1\2\3")


def raw(data):
    return Raw.parseFrom(data)


def test_show_gives_the_likeliest_reading_and_notes_the_others():
    more = b"\x30" + b"\xff" * 9 + b"\1" + field(7, struct.pack("<2f", 0.1, 2)) + field(8, b"\xf3\x9a\xc1\x07\xff")
    assert dynmsg.open(io.BytesIO(DATA + more), "raw").show().splitlines()[1:] == [
        "1:",
        '  1: "photo.png"',
        "  2: 7  # sint -4",
        "2: 42  # sint 21",
        '3: "hi"',
        "4: 0x3fc00000  # float 1.5, fixed32 1069547520",
        "5: {packed: [1, 2, 3]}",
        "6: 18446744073709551615  # signed -1",
        "7: {floats: [0.1, 2.0]}",
        "8: !!binary 85rBB/8=",
    ]


def test_paths_read_at_any_depth():
    assert get(raw(DATA), ".1.1") == b"photo.png"
    assert [tuple(match) for match in select(raw(DATA), "..2")] == [(".2", 42), (".1.2", 7)]
    assert get(raw(DATA + field(1, b"\x10\x08")), ".1[.2 == 7].1") == b"photo.png"
    with pytest.raises(dynmsg.PathError, match="give a field's number"):
        get(raw(DATA), "name")


@pytest.mark.parametrize(
    ("statement", "old", "new"),
    [
        (".1.1 = a.png", b"\r\n\tphoto", b"\t\n\x05a"),
        (".2 = -1", b"\x10\x2a", b"\x10" + b"\xff" * 9 + b"\1"),
        (".2 = {sint: -2}", b"\x10\x2a", b"\x10\3"),
        (".4 = 2.5", HALF, b"\x25" + struct.pack("<f", 2.5)),
        (".4 = {fixed32: 1}", HALF, b"\x25\1\0\0\0"),
        (".5 = {packed: [300]}", b"\3\1\2\3", b"\2\xac\2"),
        ('.5 = {1: "a", 2: [1, 2]}', b"\3\1\2\3", b"\7\n\1a\x10\1\x10\2"),
        (".9.1.2 = true", b"\1\2\3", b"\1\2\3" + field(9, field(1, b"\x10\1"))),
        ("del .3", field(3, b"hi"), b""),
        ("del ..2", b"\r\n\tphoto.png\x10\x07\x10\x2a", b"\x0b\n\tphoto.png"),
    ],
)
def test_an_edit_changes_only_its_own_bytes(zoo, statement, old, new):
    assert edit(raw(DATA), statement).toByteArray() == DATA.replace(old, new)
    inside = zoo["zoo3.Pen"].parseFrom(field(99, DATA))
    statement = statement.replace("del .", "del .99.") if "del" in statement else f".99{statement}"
    assert edit(inside, statement).toByteArray() == field(99, DATA.replace(old, new))


def test_fields_keep_their_order_and_their_needless_bytes():
    odd = b"\x10\x81\x00" + b"\x08\1" + b"\x10\2" + b"\x9a\x00\x81\x00a"
    assert edit(raw(odd + field(4, odd)), ".1 = 5", ".4.2[1] = 9").toByteArray() == (
        odd.replace(b"\x08\1", b"\x08\5") + field(4, odd.replace(b"\x10\2", b"\x10\x09"))
    )


def test_a_number_keeps_the_width_of_the_one_that_it_replaces():
    assert edit(raw(b"\x0d\7\0\0\0"), ".1 = 8").toByteArray() == b"\x0d\x08\0\0\0"
    assert edit(raw(b"\x0d\7\0\0\0"), (".1[0]", lambda old: old + 2)).toByteArray() == b"\x0d\x09\0\0\0"
    with dynmsg.allow("guess"), pytest.warns(DataWarning, match="looks like a float"):
        assert edit(raw(HALF), ".4 = 2").toByteArray() == b"\x25" + struct.pack("<f", 2)
    for statement, said in (
        (".2 = 0.5", "how wide"),
        (".2 = OPEN", "an enum's value is a number"),
        (".3.1 = 1", "not look like a message"),
        (".2.1 = 1", "not look"),
    ):
        with pytest.raises(EditError, match=said):
            edit(raw(DATA), statement)


@pytest.mark.parametrize(
    ("data", "statement", "said", "meant", "result"),
    [
        (HALF, ".4 = 2", "looks like a float", ".4 = {fixed32: 2}", b"\x25\2\0\0\0"),
        (b"\n\1a", ".1 = 12", "a varint takes the place of bytes", '.1 = "12"', b"\n\x0212"),
        (b"\x08\1", '.1 = "a"', "bytes takes the place of a varint", ".1 = {packed: [97]}", b"\n\1a"),
        (b"\x08\1", '.1 += "a"', "bytes takes the place", ".1 += 2", b"\x08\1\x08\2"),
        (b"\n\2\x08\1", '.1 = "none"', "text takes the place of a message", ".1 = {1: 2}", b"\n\2\x08\2"),
        (b"\x08\1\x08\2", ".1 = 3", "one value replaces all 2", ".1 = [3]", b"\x08\3"),
        (b"\n\4\x08\1\x08\2", ".1.1 = 3", "one value replaces all 2", ".1.1[*] = 3", b"\n\4\x08\3\x08\3"),
        (b"\x08\1\x12\1a", "copy .1 to .2", "a varint takes", "move .1 to .3", b"\x12\1a\x18\1"),
        (b"\x08\1\x10\2\x10\3", "move .1 to .2", "replaces all 2", "move .1[0] to .2[1]", b"\x10\2\x10\1"),
    ],
)
def test_a_value_of_another_kind_or_for_several_is_a_guess(data, statement, said, meant, result):
    with pytest.raises(dynmsg.LossError, match=said) as caught:
        edit(raw(data), statement)
    assert caught.value.kind == "guess"
    assert edit(raw(data), meant).toByteArray() == result


def test_text_from_outside_takes_the_kind_of_the_old_value():
    variables = {"v": dynmsg.Text("7")}
    changed = edit(raw(b"\x08\1\x12\1a"), ".1 = $v", ".2 = $v", variables=variables)
    assert changed.toByteArray() == b"\x08\7\x12\x017"
    assert dynmsg.select(changed, ".[.1 == $v and .2 == $v]", variables=variables)


def test_bytes_are_not_rewritten_as_a_type_that_drops_their_values(zoo):
    twice = b"\n\1a\n\1b"
    for message, path in (
        (zoo["zoo3.Pen"](photo=twice), "photo"),
        (zoo["zoo3.Known"](any={"type_url": "x/zoo3.Pen", "value": twice}), "any"),
    ):
        assert dynmsg.get(message, f"{path}.(zoo3.Pen).label") == "b"
        with pytest.raises(dynmsg.LossError, match="only the last would be kept"):
            edit(message, f"{path}.(zoo3.Pen).area = 1")


def test_statements_see_each_other_at_every_level():
    statements = ".1.2 = 1", ".1.3.1 = 2", ".1 += {2: 5}", ".1[1].2 += 6", "del .1[0].1", ".1[0].3.1 = 4"
    assert edit(raw(DATA[:15]), *statements).toByteArray() == (
        field(1, b"\x10\1" + field(3, b"\x08\4")) + field(1, b"\x10\5\x10\6")
    )


def random_fields(rng, depth):
    parts = [
        field(rng.randint(1, 2), random_fields(rng, depth - 1))
        if depth and rng.random() < 0.5
        else rng.choice([b"\x18\1", b"\x18\2", b"\x20\1", field(1, b"word"), HALF])
        for _ in range(rng.randint(0, 4))
    ]
    return b"".join(sorted(parts, key=lambda part: part[0] >> 3) if rng.random() < 0.8 else parts)


def test_a_diff_goes_inside_and_applies():
    patch = dynmsg.diff(raw(DATA), edit(raw(DATA), ".1.2 = 8"))
    assert [(each.operation, each.path) for each in patch] == [("set", ".1.2")]
    assert not dynmsg.diff(raw(DATA), edit(raw(DATA), ".1.2 = 8"), ignore="..2")
    rng = random.Random(1)
    for _ in range(2000):
        old, new = raw(random_fields(rng, 3)), raw(random_fields(rng, 3))
        assert dynmsg.Patch.from_yaml(dynmsg.diff(old, new).to_yaml()).apply(old) == new


def test_it_is_the_way_around_a_string_that_is_not_utf8(zoo, tmp_path):
    (path := tmp_path / "pen.bin").write_bytes(field(3, field(1, b"caf\xe9")) + b"\x10\7")
    with pytest.raises(dynmsg.ParseError, match=r'annex\.label.*not UTF-8; type="raw"'):
        dynmsg.read(path, zoo["zoo3.Pen"])
    dynmsg.open(path, "raw").edit('.3.1 = "café"').save()
    assert dynmsg.read(path, zoo["zoo3.Pen"]).annex.label == "café"


def test_formats_that_need_names_refuse_it():
    assert dynmsg.encode(raw(b"\x08\1"), format="text") == b"1: 1\n"
    assert pickle.loads(pickle.dumps(raw(DATA))) == raw(DATA)
    with pytest.raises(dynmsg.EncodeError, match="needs the names"):
        dynmsg.encode(raw(DATA), format="json")
    with pytest.raises(dynmsg.ParseError, match="is for binary data"):
        dynmsg.open(io.BytesIO(b'{"a": 1}'), "raw")
