"""`*=` and the well-known types."""

import gzip
import io
from pathlib import Path

import pytest

import dynmsg
from dynmsg import EditError, Patch, edit, get


@pytest.fixture
def Known(zoo):
    return zoo["zoo3.Known"]


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [
        ("span", "1.5s", "10s"),
        ("span", "1.5s", "0s"),
        ("time", "2024-01-01T00:00:00.5Z", "2025-01-01T00:00:00Z"),
        ("mask", "a,b", "c"),
        ("count", "5", "0"),
        ("text", "a", '""'),
        ("value", "1", "text"),
        ("value", "{a: 1}", "null"),
        ("value", "[1]", "[2]"),
        ("list", "[1]", "[2]"),
        ("any", "{'@type': x/zoo3.Pen, area: 1}", "{'@type': x/zoo3.Scalars}"),
        (
            "any",
            "{'@type': x/google.protobuf.Duration, value: 1.5s}",
            "{'@type': x/google.protobuf.Duration, value: 9s}",
        ),
    ],
)
def test_a_single_value_is_replaced_as_a_whole(Known, field, old, new):
    before, after = (edit(Known(), f"{field} = {value}") for value in (old, new))
    value = get(after, field)
    for statement in (f"{field} *= {new}", (field, "*=", value), (".", "*=", after), (".", "*=", {field: value})):
        assert edit(before, statement) == after
    patch = Patch.from_yaml(f"dynmsg_patch: 1\nchanges:\n- merge: .\n  value:\n    {field}: {new}")
    assert patch.apply(before) == after


def test_the_parts_of_a_time_merge_only_where_the_path_names_it(Known):
    old = edit(Known(), "span = 1.5s")
    assert edit(old, "span *= {nanos: 0}") == edit(old, ("span", "*=", {"nanos": 0})) == edit(old, "span = 1s")
    assert edit(old, (".", "*=", {"span": {"seconds": 10}})) == edit(old, "span = 10s")
    assert old.toBuilder().mergeFrom(edit(old, "span = 10s")).build() == edit(old, "span = 10.5s")


@pytest.mark.parametrize("field", ["struct", "value"])
def test_objects_merge_by_key(Known, field):
    assert edit(Known(), f"{field} = {{a: 1}}", f"{field} *= {{b: 0}}") == edit(Known(), f"{field} = {{a: 1, b: 0}}")


def test_an_any_of_the_same_type_merges_its_content(Known):
    def nested(pen, span):
        return f"{{any: {{'@type': x/zoo3.Known, span: {span}, any: {{'@type': x/zoo3.Pen, {pen}}}}}}}"

    old = edit(Known(), ". = " + nested("label: a, area: 1, keeper: k, annex: {area: 2, label: b}", "1.5s"))
    new = edit(old, ". *= " + nested("area: 0, label: null, annex: {area: 0}", "2s"))
    assert new == edit(old, ". = " + nested("label: a, keeper: k, annex: {label: b}", "2s"))
    with pytest.raises(EditError, match="would discard keeper"):
        edit(old, ". *= " + nested("robot: 1", "2s"))


def test_an_any_of_a_type_that_the_schema_lacks_merges_its_bytes(Known):
    old, new = (Known(any={"type_url": "x/other.T", "value": value}) for value in (b"\x08\x01", b"\x10\x02"))
    assert edit(old, (".", "*=", new)).any.value == b"\x08\x01\x10\x02"


@pytest.mark.parametrize(
    "statement",
    ["int32s *= 2", "floats *= [2]", "floats *= 0", ("doubles", "*=", [2.0]), ".99 *= 2"],
)
def test_numbers_are_not_appended_by_what_reads_as_a_product(zoo, statement):
    with pytest.raises(dynmsg.PathError, match=r"does not multiply; to append, write \+="):
        edit(zoo["zoo3.Scalars"](int32s=[16]), statement)


@pytest.mark.parametrize("statement", ["count *= 2", "ratio *= 0.5", "struct.n *= 2", ("value", "*=", 2)])
def test_a_number_is_not_replaced_by_what_reads_as_a_product(Known, statement):
    with pytest.raises(dynmsg.PathError, match="does not multiply"):
        edit(Known(count=3, ratio=3.0, struct={"n": 3}, value=3), statement)


def test_the_merge_of_a_patch_extends_a_list_of_numbers(zoo):
    patch = Patch.from_yaml("dynmsg_patch: 1\nchanges:\n- {merge: int32s, value: [2]}")
    assert patch.apply(zoo["zoo3.Scalars"](int32s=[16])).int32s == [16, 2]


PEN_JSON = '{"area": 0, "keeper": null, "annex": {"label": "", "diet": 0}, "stock": {"a": 0}}'
PEN_TEXT = 'area: 0 annex { label: "" diet: DIET_UNKNOWN } stock { key: "a" value: 0 }'
PEN_BYTES = b"\x10\0\x1a\2\n\0\x3a\5\n\1a\x10\0\x1a\2\x60\0"
ANY_BYTES = b"\n\x0ax/zoo3.Pen\x12" + bytes([len(PEN_BYTES)]) + PEN_BYTES
FULL = "{area: 1, label: a, keeper: k, annex: {label: b, area: 2, diet: MEAT}, stock: {a: 1, b: 2}}"
ZEROED = "{label: a, keeper: k, annex: {area: 2}, stock: {a: 0, b: 2}}"


def with_overlay(message, statement, name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    document = dynmsg.open(io.BytesIO(message.toByteArray()), type(message), format="binary")
    return document.edit(statement, variables={"o": Path(name)}).message


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.json", PEN_JSON),
        ("o.jsonl", PEN_JSON + "\n"),
        ("o.yaml", "\ufeff" + PEN_JSON),
        ("o.txtpb", PEN_TEXT),
        ("o.txtpb.gz", gzip.compress(PEN_TEXT.encode(), mtime=0)),
        ("o.binpb", PEN_BYTES),
        ("o.binpb.gz", gzip.compress(PEN_BYTES, mtime=0)),
        ("o.delimited", bytes([len(PEN_BYTES)]) + PEN_BYTES),
    ],
)
def test_an_overlay_file_applies_the_zeros_that_it_writes(zoo, folder, name, content):
    old, new = (edit(zoo["zoo3.Pen"](), f"tower = {pen}") for pen in (FULL, ZEROED))
    assert with_overlay(old, "tower *= $o", name, content) == new


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.json", '{"any": {"@type": "x/zoo3.Pen", ' + PEN_JSON[1:] + "}"),
        ("o.txtpb", f"any {{ [x/zoo3.Pen] {{ {PEN_TEXT} }} }}"),
        ("o.txtpb", 'any { type_url: "x/zoo3.Pen" value: "' + "".join(f"\\{byte:03o}" for byte in PEN_BYTES) + '" }'),
        ("o.binpb", b"\n" + bytes([len(ANY_BYTES)]) + ANY_BYTES),
    ],
)
def test_an_overlay_file_applies_zeros_inside_an_any(Known, folder, name, content):
    old = edit(Known(), f"any.(zoo3.Pen) = {FULL}")
    merged = with_overlay(old, ". *= $o", name, content)
    assert get(merged, "any.(zoo3.Pen)") == get(edit(old, f"any.(zoo3.Pen) = {ZEROED}"), "any.(zoo3.Pen)")


def test_a_file_gives_the_entries_of_a_map(zoo, folder):
    Pen = zoo["zoo3.Pen"]
    assert with_overlay(Pen(stock={"a": 1, "b": 2}), "stock *= $o", "o.yaml", "a: 0") == Pen(stock={"a": 0, "b": 2})
