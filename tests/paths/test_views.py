"""Paths through views, and the steps and statements that work by descriptor."""

from pathlib import Path

import numpy as np
import pytest
from running import run

import dynmsg
from dynmsg import tf


def values(message, path, **variables):
    return [match.value for match in dynmsg.select(message, path, variables=variables or None)]


@pytest.fixture(scope="module")
def known(zoo):
    return dynmsg.edit(
        zoo["zoo3.Known"](),
        'time = "2024-03-01T12:00:00.000000001Z"',
        "span = 1.5s",
        "count = 0",
        "text = hello",
        "mask = label,area",
        "struct = {a: [{b: 1}, x], fields: 2}",
    )


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ('time > "2024-03-01T12:00:00Z"', True),
        ('time < "2024-03-01T13:00:00+01:00"', False),
        ('span in ["1s", "1.500s"]', True),
        ("count == 0", True),
        ("ratio == 0", False),
        ('text =~ "^he"', True),
        ("struct.a[0].b >= 1", True),
        ('struct.a[1] == "x"', True),
        ("struct.missing", False),
        ("time.nanos == 1", True),
    ],
)
def test_well_known_types_compare_by_value(known, condition, holds):
    assert bool(dynmsg.select(known, f".[{condition}]")) == holds


def test_a_bad_time_is_refused_before_any_data_is_read(zoo):
    with pytest.raises(dynmsg.PathError, match="time"):
        dynmsg.select(zoo["zoo3.Known"](), '.[time > "yesterday"]')


def test_a_struct_is_edited_by_its_keys_and_a_real_field_wins(known):
    edited = dynmsg.edit(known, "struct.a[0].c = [true]", "del struct.a[1]", 'struct["fields"] = 3')
    assert dynmsg.to_dict(edited.struct) == {"a": [{"b": 1, "c": [True]}], "fields": 3}
    assert sorted(dynmsg.get(known, "struct.fields")) == ["a", "fields"]


def test_every_field_that_is_set_is_matched_with_its_descriptor(zoo):
    pen = zoo["zoo3.Pen"](label="a", depth=0, annex={"area": 2})
    assert [match.field.name for match in dynmsg.select(pen, ".*")] == ["label", "annex", "depth"]
    assert [match.path for match in dynmsg.select(pen, "..*[@field.type == TYPE_INT32]")] == ["annex.area"]


def test_a_row_is_a_dict(zoo):
    pen = zoo["zoo3.Pen"](stalls=[{"label": "a", "notes": ["x"], "stalls": [{"area": 1}, {"area": 2}]}])
    row = {"label": "a", "notes": ["x"], "areas": [1, 2], "depth": None}
    assert values(pen, "stalls[*].{label, notes, areas: stalls[*].area, depth}") == [row]
    for path in (".{label, label}", ".{label}.label", ".{}"):
        with pytest.raises(dynmsg.PathError):
            dynmsg.select(pen, path)


@pytest.mark.parametrize(
    ("statement", "changes"),
    [
        ("insert notes[1] = z", {"notes": ["a", "z", "b"]}),
        ("insert notes[2] = z", {"notes": ["a", "b", "z"]}),
        ("copy label to annex.label", {"annex": {"label": "x"}}),
        ("move label to keeper", {"label": "", "keeper": "x"}),
        ('move stock["k"] to stock["l"]', {"stock": {"l": 1}}),
        ("move label to label", {}),
        ("move notes[0] to notes[1]", {"notes": ["b", "a"]}),
    ],
)
def test_insert_copy_and_move(zoo, statement, changes):
    fields = {"label": "x", "notes": ["a", "b"], "stock": {"k": 1}}
    pen = zoo["zoo3.Pen"](**fields)
    assert dynmsg.edit(pen, statement) == zoo["zoo3.Pen"](**fields | changes)
    assert dynmsg.Patch.from_yaml(dynmsg.Patch(statement).to_yaml()).apply(pen) == dynmsg.edit(pen, statement)


@pytest.mark.parametrize("statement", ["insert notes[5] = z", "copy label to area", "move annex to tower"])
def test_one_that_does_not_fit_is_refused(zoo, statement):
    with pytest.raises(dynmsg.Error):
        dynmsg.edit(zoo["zoo3.Pen"](label="x", notes=["a"]), statement)


def test_bytes_are_read_as_a_message_and_packed_again(zoo):
    Pen = zoo["zoo3.Pen"]
    pen = Pen(photo=Pen(label="in").toByteArray())
    assert values(pen, "photo.(Pen).label") == ["in"]
    assert dynmsg.edit(pen, "photo.(zoo3.Pen).area = 2").photo == Pen(label="in", area=2).toByteArray()
    assert dynmsg.select(pen, ".[photo == 0x0a02696e and photo == !!binary CgJpbg==]")
    with pytest.raises(dynmsg.Error, match="photo"):
        dynmsg.select(Pen(photo=b"\xff"), "photo.(Pen).label")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint64", "bool"])
def test_a_tensors_values_are_read_and_written_in_its_dtype(dtype):
    array = np.array([[0, 1], [1, 0]], dtype)
    tensor = tf.from_numpy(array)
    assert values(tensor, "values[*]") == [0, 1, 1, 0]
    assert list(dynmsg.get(tensor, "shape")) == [2, 2]
    edited = tf.to_numpy(dynmsg.edit(tensor, "copy values[1] to values[0]"))
    assert (edited.dtype, edited.tolist()) == (array.dtype, [[1, 1], [1, 0]])
    with pytest.raises(dynmsg.Error, match="4 values"):
        dynmsg.edit(tensor, "del values[0]")


def test_a_features_values_are_those_of_its_kind():
    example = tf.example_from_dict({"a": [1, 2], "b": [0.5], "c": [b"x"]})
    assert values(example, "features.feature[*].values[0]") == [1, 0.5, b"x"]
    edited = dynmsg.edit(example, 'features.feature["a"].values += 3')
    assert edited.features.feature["a"].int64_list.value == [1, 2, 3]


@pytest.mark.usefixtures("folder")
def test_diff_compares_tensors_by_value_and_its_patch_stays_exact():
    packed = tf.from_numpy(np.array([1, 2, 3], "float32"))
    listed = tf.TensorProto(dtype="DT_FLOAT", tensor_shape=packed.tensor_shape, float_val=[1, 2, 3])
    for name, tensor in {"a": packed, "b": listed, "c": dynmsg.edit(listed, "values[1] = 2.25")}.items():
        dynmsg.write(f"{name}.pb", tensor)
    assert run("diff", "a.pb", "b.pb", "-t", "TensorProto").stdout == ""
    report = run("diff", "a.pb", "c.pb", "-t", "TensorProto", status=1).stdout
    assert "1 of 3" in report
    assert "0.25" in report
    run("diff", "a.pb", "c.pb", "-t", "TensorProto", "--tolerance", "0.3")
    assert dynmsg.diff(packed, listed).apply(packed) == listed


@pytest.mark.usefixtures("samples")
def test_values_from_outside_stay_what_they_are():
    np.save("w.npy", np.eye(2, dtype="float32"))
    Path("node.yaml").write_text("name: added\nop: NoOp\n")
    statements = "node[name == $old].device = $text", 'node[1].attr["value"].tensor = $w', "node += $node"
    flags = "--arg=old=x", "--arg=text={a: b} # $w", "--arg-file=w=w.npy", "--arg-file=node=node.yaml"
    run("edit", "graph.pb", *statements, *flags, "-i")
    graph = dynmsg.read("graph.pb")
    assert (graph.node[0].device, graph.node[3].name) == ("{a: b} # $w", "added")
    assert tf.to_numpy(graph.node[1].attr["value"].tensor).tolist() == [[1, 0], [0, 1]]
    assert "$v is not used" in run("get", "graph.pb", "node[0].name", "--arg", "v=1").stderr
    assert "$v is not used" in run("convert", "graph.pb", "g.json", "--arg", "v=1", status=2).stderr
    assert "not use the variable $v" in run("edit", "graph.pb", "del node", "--arg", "v=1", "-i", status=2).stderr
    assert "device: $V" in run("edit", "graph.pb", "node[0].device = $V", "--to", "yaml").stdout
