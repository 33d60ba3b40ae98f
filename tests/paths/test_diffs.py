"""Diffs and patches."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from random_messages import random_message

import dynmsg
from dynmsg import EditError, ParseError, Patch, diff, edit
from dynmsg.tf import GraphDef


@pytest.fixture
def Pen(zoo):
    return zoo["zoo3.Pen"]


def told(patch):
    return [(change.operation, change.path, change.old, change.new) for change in patch]


def graph(*names):
    return GraphDef(node=[{"name": name, "op": "NoOp"} for name in names])


def test_equal_messages_have_an_empty_diff(Pen):
    pen = Pen(depth=float("nan"), stock={"a": 1, "b": 2})
    assert not diff(pen, Pen(depth=-float("nan"), stock={"b": 2, "a": 1}))


def test_changes_have_concrete_paths_and_both_values(Pen):
    old = Pen(label="a", keeper="k", stalls=[{"area": 1}], stock={"hay": 1, "oats": 2})
    new = Pen(robot=3, stalls=[{"area": 2}], stock={"hay": 1, "corn": 5}, notes=["n"])
    assert told(diff(old, new)) == [
        ("delete", "keeper", "k", None),
        ("set", "label", "a", ""),
        ("set", "stalls[0].area", 1, 2),
        ("insert", "notes[0]", None, "n"),
        ("add", 'stock["corn"]', None, 5),
        ("delete", 'stock["oats"]', 2, None),
        ("add", "robot", None, 3),
    ]


def test_one_insertion_into_a_long_list_is_one_change():
    names = [f"n{number}" for number in range(5000)]
    old, new = graph(*names), graph(*names[:1234], "new", *names[1234:])
    assert told(diff(old, new)) == [("insert", "node[1234]", None, new.node[1234])]
    assert told(diff(new, old)) == [("delete", "node[1234]", new.node[1234], None)]


def test_a_changed_element_beside_an_inserted_one_is_recognized():
    new = edit(graph("a", "new", "b", "c"), "node[2].device = cpu")
    assert [change.path for change in diff(graph("a", "b", "c"), new)] == ["node[1].device", "node[1]"]


def test_elements_can_be_matched_by_a_key():
    old, new = graph("a", "b", "c", "d"), edit(graph("d", "x", "b", "a"), "node[0].op = Add")
    patch = diff(old, new, keys={"node": "name"})
    expected = [("set", "node[3].op"), ("delete", "node[2]"), ("reorder", "node"), ("insert", "node[1]")]
    assert [change[:2] for change in told(patch)] == expected
    assert patch.apply(old) == Patch.from_yaml(patch.to_yaml()).apply(old) == new
    moves = diff(graph("a", "b"), graph("b", "a"), keys={"node": "name"})
    assert told(moves) == [("reorder", "node", ["a", "b"], [1, 0])]
    for each in (moves, Patch.from_yaml(moves.to_yaml())):
        with pytest.raises(EditError, match="by name, its elements are not those that were recorded"):
            each.apply(graph("b", "a"))
    with pytest.raises(ValueError, match="did you mean name"):
        diff(old, new, keys={"node": "nmae"})


def test_paths_can_be_ignored():
    old = edit(graph("a", "b"), "node[*].device = gpu")
    new = edit(graph("x", "a", "b"), 'node[2].attr["_x"].i = 1', "node[2].op = Add")
    patch = diff(old, new, ignore=["..device", 'node[*].attr[@key =~ "^_"]', "node[name == x]"])
    assert told(patch) == [("set", "node[1].op", "NoOp", "Add")]


def test_floats_can_have_a_tolerance(Pen):
    old, new = Pen(depth=1000.0, weights=[0, 1, 2]), Pen(depth=1000.5, weights=[1e-4, 1, 3])
    assert [change.path for change in diff(old, new, tolerance=1e-3)] == ["weights[2]"]
    assert len(diff(old, new)) == 3


def test_a_mostly_changed_list_of_scalars_is_one_change(Pen):
    assert [change.path for change in diff(Pen(weights=range(100)), Pen(weights=range(500, 600)))] == ["weights"]


def test_an_any_is_compared_by_content(zoo):
    old = edit(zoo["zoo3.Known"](), "any.(zoo3.Pen) = {label: a, area: 1}")
    assert told(diff(old, edit(old, "..area = 2"))) == [("set", "any.(zoo3.Pen).area", 1, 2)]
    reordered = edit(old, ("any.value", b"\x10\x02\x0a\x01a"))
    assert diff(old, reordered).apply(old) == reordered


@pytest.mark.parametrize(
    "name", ["zoo3.Pen", "zoo3.Scalars", "zoo3.Known", "zoo3.Clashes", "zoo2.Ticket", "zoo2023.Visit"]
)
def test_a_diff_turns_any_message_into_any_other(zoo, name):
    cls, rng = zoo[name], random.Random(name)
    raw_class = type(dynmsg.to_protobuf(cls.getDefaultInstance()))

    def another():
        return dynmsg.from_protobuf(random_message(rng, raw_class, unknown_fields=True), zoo)

    for round in range(40):
        old = another()
        new = another() if round % 2 else old.toBuilder().mergeFrom(another()).build()
        for start, end in ((old, new), (new, old)):
            patch = diff(start, end)
            assert bool(patch) == (start != end)
            assert patch.apply(start) == end
            assert Patch.from_yaml(patch.to_yaml()).apply(start) == end


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ("node[0].op = Mul", r"node\[0\]\.op: .*expected 'NoOp', found 'Mul'"),
        ("del node", "this is not there"),
        ("node += {}", "expected 2 elements, found 3"),
        ("versions = {}", "expected nothing here"),
    ],
)
def test_a_recorded_patch_refuses_other_messages(changed, words):
    old = graph("a", "b")
    patch = diff(old, edit(graph("a", "b", "c"), "node[0].op = Add", "versions.producer = 1"))
    with pytest.raises(EditError, match=words):
        patch.apply(edit(old, changed), allow_empty=True)


def test_a_patch_refuses_another_type(Pen):
    with pytest.raises(EditError, match=r"is for a 'tensorflow\.GraphDef', and this is a zoo3\.Pen"):
        diff(graph(), graph("a")).apply(Pen())


def test_a_patch_applies_to_another_version_of_the_schema():
    other = dynmsg.load(dynmsg.bundled("tensorflow"))["tensorflow.GraphDef"]
    assert diff(graph(), graph("a")).apply(other()).node[0].name == "a"


# Every construct of version 1. Files like this one are stored by users, so this text must go on working unchanged.
VERSION_1 = """\
dynmsg_patch: 1
type: zoo3.Pen
changes:
- stalls[*].diet = MEAT  # A plain statement.
- set: label
  old: a
  value: no
- add: stock["hay"]
  value: 010
- append: notes
  value: [x, y]
- merge: stalls[area > 1]
  value: {photo: SAME, annex: {photo: !!binary AAE=}}
- delete: annex
  optional: true
- insert: stalls[0]
  length: 2
  value: !wire oAYH
- reorder: stalls
  key: area
  old: [0, 1, 2]
  value: [1, 2, 0]
- set: .101
  value: [1, !text a, {fixed32: 2}, {fixed64: 3}, {group: !!binary CAE=}]
"""


@pytest.mark.parametrize("text", [VERSION_1, "\ufeff" + VERSION_1.replace("\n", "\r\n").rstrip()])
def test_a_patch_of_version_1(Pen, text):
    patch = Patch.from_yaml(text)
    merged = {"area": 2, "diet": "MEAT", "photo": b"SAME", "annex": {"photo": b"\0\1"}}
    stalls = [{"area": 1, "diet": "MEAT"}, merged, Pen.parseFrom(b"\xa0\x06\x07")]
    unknown = b"\xa8\x06\x01\xaa\x06\x01a\xad\x06\2\0\0\0\xa9\x06\3\0\0\0\0\0\0\0\xab\x06\x08\x01\xac\x06"
    expected = (
        Pen(label="no", stock={"hay": 10}, notes=["x", "y"], stalls=stalls).toBuilder().mergeFrom(unknown).build()
    )
    for each in (patch, Patch.from_yaml(patch.to_yaml()), pickle.loads(pickle.dumps(patch))):
        assert each.apply(Pen(label="a", stalls=[{"area": 1}, {"area": 2}])) == expected
        assert each == patch


def test_a_patch_of_statements(Pen):
    patch = Patch("annex = {label: a}", "del annex.label")
    assert Patch.from_yaml(patch.to_yaml()).apply(Pen()) == Pen(annex={})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- set: a", "this is not a patch"),
        ("dynmsg_patch: 2\nchanges: []", "line 1, column 15: this dynmsg reads patches of version 1"),
        ("dynmsg_patch: 1\nchange: []", "did you mean changes"),
        ("dynmsg_patch: 1\nchanges:\n- sett: a", "line 3.*did you mean set"),
        ("dynmsg_patch: 1\nchanges:\n- set: a", "line 3.*needs a 'value'"),
        ("dynmsg_patch: 1\nchanges:\n- set: a\n  vaule: 1", "line 4.*did you mean value"),
    ],
)
def test_a_bad_patch_says_where(text, words):
    with pytest.raises(ParseError, match=words):
        Patch.from_yaml(text)


def patch_of(change):
    return Patch.from_yaml(f"dynmsg_patch: 1\nchanges:\n- {change}")


@pytest.mark.parametrize("new", [{"area": 1}, {"notes": ["a"]}])
def test_a_recorded_change_needs_the_message_around_it(Pen, new):
    with pytest.raises(EditError, match=r"^annex\..*this is not there"):
        diff(Pen(annex={}), Pen(annex=new)).apply(Pen())
    assert patch_of("{set: annex.area, old: 0, value: 1, optional: true}").apply(Pen()) == Pen()


def test_a_field_without_presence_can_be_added_while_it_is_zero(Pen):
    patch = patch_of("{add: annex.label, value: a}")
    assert patch.apply(Pen()) == patch.apply(Pen(annex={})) == Pen(annex={"label": "a"})
    with pytest.raises(EditError, match="expected nothing here"):
        patch.apply(Pen(annex={"label": "b"}))


def test_nested_lists_can_be_reordered_together(Pen):
    pen = Pen(stalls=[{"stalls": [{"area": 1}, {"area": 2}]}, {}])
    expected = Pen(stalls=[{}, {"stalls": [{"area": 2}, {"area": 1}]}])
    assert patch_of("{reorder: ..stalls, value: [1, 0]}").apply(pen) == expected


@pytest.mark.parametrize(
    ("name", "path", "keys"),
    [("zoo3.Known", "any.(zoo3.Pen).stalls", {"stalls": "label"}), ("zoo2.Ticket", ".103", {"zoo2.bundled": "title"})],
)
def test_keys_reach_lists_in_an_any_and_extensions(zoo, name, path, keys):
    (key,) = keys.values()
    old, new = (edit(zoo[name](), (path, [{key: each} for each in order])) for order in ("ab", "ba"))
    patch = diff(old, new, keys=keys)
    assert [change.operation for change in patch] == ["reorder"]
    assert patch.apply(old) == new


def test_a_tolerance_leaves_other_lists_aligned(Pen):
    assert len(diff(Pen(notes=list("abcd")), Pen(notes=list("bcde")), tolerance=0.1)) == 2


def test_one_patch_serves_several_threads(Pen):
    patch = Patch("..(zoo3.Pen)[area > 0].notes += a", 'wings["w"] = {notes: [b]}', 'wings["w"].notes += c')
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(patch.apply, [Pen(area=area) for area in range(1, 200)]))
    assert results == [Pen(area=area, notes=["a"], wings={"w": {"notes": ["b", "c"]}}) for area in range(1, 200)]


@pytest.mark.parametrize(
    ("key", "values"),
    [("depth", [float("nan"), -0.0, 0.0]), ("photo", [b"\xff", b"U0FNRQ==", b""]), ("diet", ["MEAT", 77, 0])],
)
def test_a_key_can_be_of_any_scalar_type(Pen, key, values):
    old, new = (Pen(stalls=[{key: value} for value in order]) for order in (values, values[::-1]))
    patch = diff(old, new, keys={"stalls": key})
    assert len(patch) == 1
    assert patch.apply(old) == Patch.from_yaml(patch.to_yaml()).apply(old) == new


@pytest.mark.parametrize(
    ("field", "tag", "values"), [("tags", 0x72, b"\x01a\x01b"), ("by_gate", 0x32, b"\x02\n\0\x03\n\x01b")]
)
def test_a_key_that_is_not_utf8_is_spelled_with_escapes(zoo, field, tag, values):
    def ticket(*entries):
        bodies = [bytes([0x0A, len(key)]) + key + b"\x12" + value for key, value in entries]
        return zoo["zoo2.Ticket"].parseFrom(b"".join(bytes([tag, len(body)]) + body for body in bodies))

    one, other = values[: values[0] + 1], values[values[0] + 1 :]
    old, new = ticket((b"a", one), (b"\xfe", one), (b"\xff", one)), ticket((b"\xff", other), (b"\xc3\xa9\x80", one))
    matches = dynmsg.select(old, f"{field}[*]")
    assert [match.path for match in matches] == [f'{field}["{key}"]' for key in ("a", r"\udcfe", r"\udcff")]
    assert all(dynmsg.select(old, match.path) == [match] for match in matches)
    assert len(dynmsg.select(old, rf'{field}[@key != "\udcff"]')) == 2
    assert len(diff(old, new, ignore=rf'{field}["\udcff"]')) == 3
    for patch in (diff(old, new), diff(zoo["zoo2.Ticket"](next=old), zoo["zoo2.Ticket"]())):
        start, end = (old, new) if len(patch) > 1 else (zoo["zoo2.Ticket"](next=old), zoo["zoo2.Ticket"]())
        assert patch.apply(start) == Patch.from_yaml(patch.to_yaml()).apply(start) == end
