"""`*=` and the well-known types."""

import pytest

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
