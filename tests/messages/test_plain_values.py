"""Views in Python: constructors, `to_dict` and `from_dict`; and the tools that work by descriptor."""

import pickle
import random
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from google.protobuf import duration_pb2, field_mask_pb2
from random_messages import random_message, zoo_class, zoo_schema

import dynmsg
from dynmsg import tf

WHEN = datetime(2023, 2, 3, 4, 5, 6, 789, timezone.utc)
STAFF = """
syntax = "proto3";
package staff;
import "google/protobuf/descriptor.proto";
extend google.protobuf.FieldOptions { bool secret = 51234; string owner = 51235; }
message Person {
  string name = 1 [(secret) = false];
  string phone = 2 [(secret) = true, (owner) = "office"];
  string pin = 3 [debug_redact = true];
  repeated Person reports = 4;
  map<string, Person> by_desk = 5;
}
"""


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    path = tmp_path_factory.mktemp("staff") / "staff.proto"
    path.write_text(STAFF)
    return dynmsg.load(path)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("time", WHEN),
        ("span", timedelta(seconds=-1.5)),
        ("mask", ["label", "annex.area"]),
        ("struct", {"a": [1, None, {"b": True}], "c": "x"}),
        ("value", 2.5),
        ("list", [1, "a"]),
        ("count", 0),
        ("text", ""),
        ("blob", b"\xff"),
    ],
)
def test_a_well_known_field_takes_and_gives_its_plain_value(zoo, field, value):
    Known = zoo["zoo3.Known"]
    message = Known(**{field: value})
    assert message.hasField(field)
    assert dynmsg.to_dict(message) == {field: value}
    assert Known.newBuilder().setField(field, value).build() == message == dynmsg.edit(Known(), (field, value))


def test_a_time_has_protobufs_fields(zoo):
    known = zoo["zoo3.Known"](time=WHEN.astimezone(timezone(timedelta(hours=2))), span=timedelta(seconds=-1.5))
    assert (known.time.seconds, known.time.nanos) == (1675397106, 789_000)
    assert (known.span.seconds, known.span.nanos) == (-1, -500_000_000)


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"time": datetime(2020, 1, 1)}, "zone"), ({"value": 2**53 + 1}, "round"), ({"count": "1"}, "int")],
)
def test_a_value_that_would_change_is_refused(zoo, fields, words):
    with pytest.raises(dynmsg.Error, match=words):
        zoo["zoo3.Known"](**fields)


def test_nanoseconds_survive_a_dict_and_its_pickle(zoo):
    known = zoo["zoo3.Known"](time={"seconds": 1, "nanos": 1}, span={"nanos": 7})
    assert dynmsg.from_dict(type(known), pickle.loads(pickle.dumps(dynmsg.to_dict(known)))) == known


def test_any_packs_a_message(zoo):
    pen = zoo["zoo3.Pen"](label="a")
    known = zoo["zoo3.Known"](any=pen, anys=[pen])
    assert known.any == known.anys[0] == dynmsg.pack(pen)
    assert known.any.type_url == "type.googleapis.com/zoo3.Pen"
    assert dynmsg.unpack(known.any) == dynmsg.unpack(known.any, type(pen)) == pen
    with pytest.raises(dynmsg.Error, match=r"zoo3\.Pen"):
        dynmsg.unpack(known.any, zoo["zoo3.Known"])


def test_tensors_and_features_are_arrays_and_lists():
    array = np.arange(6, dtype="int16").reshape(2, 3)
    attr = tf.AttrValue(tensor=array)
    assert attr.tensor == tf.from_numpy(array)
    assert (dynmsg.to_dict(attr)["tensor"] == array).all()
    assert tf.to_numpy(tf.TensorProto(dtype="DT_INT32", shape=[2, 1], values=[4, 5])).tolist() == [[4], [5]]
    example = tf.Example(features={"feature": {"a": [1, 2], "b": [b"x"]}})
    assert example == tf.example_from_dict({"a": [1, 2], "b": b"x"})
    assert dynmsg.to_dict(example) == {"features": {"feature": {"a": [1, 2], "b": [b"x"]}}}


def test_custom_options_are_known(staff):
    fields = staff["staff.Person"].getDescriptor().fields_by_name
    assert dynmsg.options(fields["phone"]).getExtension("staff.owner") == "office"
    assert dynmsg.options(fields["pin"]).debug_redact
    assert not dynmsg.options(fields["pin"]).hasExtension("staff.secret")


def test_fields_are_cleared_by_an_option_at_any_depth(staff):
    Person, one = staff["staff.Person"], {"name": "n", "phone": "1"}
    person = Person(**one, reports=[one], by_desk={"a": {"reports": [one]}})
    clean = dynmsg.edit(person, "del ..*[@field.options.(staff.secret)]")
    assert clean == Person(name="n", reports=[{"name": "n"}], by_desk={"a": {"reports": [{"name": "n"}]}})


def test_only_repr_hides_a_redacted_field(staff):
    person = staff["staff.Person"](reports=[{"pin": "4711"}])
    assert "4711" not in repr(person) + repr(person.toBuilder()) + repr(person.reports)
    assert "4711" not in repr(dynmsg.select(person, "reports[0]"))
    for format in ("binary", "text", "json", "yaml"):
        assert b"4711" in dynmsg.encode(person, format=format)


def test_masks_agree_with_protobufs():
    rng, cls = random.Random(3), zoo_schema()["zoo3.Pen"]
    paths = ["label", "area", "annex", "notes", "stock", "weights"]
    for _ in range(200):
        source, target = (random_message(rng, zoo_class("zoo3.Pen")) for _ in range(2))
        mask = field_mask_pb2.FieldMask(paths=rng.sample(paths, 3))
        ours = [cls.parseFrom(each.SerializeToString()) for each in (target, source)]
        mask.MergeMessage(source, target)
        assert dynmsg.merge_masked(*ours, list(mask.paths)) == cls.parseFrom(target.SerializeToString())


def test_a_mask_goes_into_a_child_that_either_side_has_as_in_java(zoo):
    Pen = zoo["zoo3.Pen"]
    assert dynmsg.merge_masked(Pen(), Pen(annex={"area": 1}), ["annex.label"]) == Pen(annex={})
    assert dynmsg.merge_masked(Pen(annex={"label": "a", "area": 1}), Pen(), ["annex.label"]) == Pen(annex={"area": 1})
    assert dynmsg.merge_masked(Pen(), Pen(), ["annex.label"]) == Pen()


def test_a_mask_keeps_only_what_it_names(zoo):
    Pen = zoo["zoo3.Pen"]
    pen = Pen(label="a", area=1, annex={"label": "b", "area": 2})
    assert dynmsg.mask(pen, zoo["zoo3.Known"](mask=["area", "annex.label"]).mask) == Pen(area=1, annex={"label": "b"})
    with pytest.raises(dynmsg.Error, match="label"):
        dynmsg.mask(pen, ["annex.lable"])


def test_any_descriptor_gives_a_class_and_a_builder(zoo):
    assert dynmsg.type_of(zoo["zoo3.Pen"].getDescriptor()) is zoo["zoo3.Pen"]
    builder = dynmsg.Message.newBuilder(duration_pb2.Duration.DESCRIPTOR)
    assert builder.setField("nanos", 2).build().toByteArray() == b"\x10\x02"
