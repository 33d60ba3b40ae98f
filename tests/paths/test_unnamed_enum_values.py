"""Editing data from a newer schema, whose closed enum has more values. google.protobuf reads the result with that."""

import pytest
from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg

SOURCE = """
syntax = "proto2";
enum Kind { A = 0; B = 1; %s }
message Job {
  optional Kind kind = 1;
  repeated Kind kinds = 2;
  map<string, Kind> by_name = 3;
  oneof target { Kind preset = 4; string custom = 5; Job other = 6; }
  repeated Job jobs = 7;
  optional Kind spare = 8;
}
"""


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Return what makes a new message from text, edits it under the old schema, and reads that under the new."""
    folder = tmp_path_factory.mktemp("versions")
    (folder / "old.proto").write_text(SOURCE % "")
    (folder / "new.proto").write_text(SOURCE % "LATER = 7;")
    old = dynmsg.load(folder / "old.proto")["Job"]
    files = FileDescriptorSet()
    dynmsg.load(folder / "new.proto")["Job"].getDescriptor().file.CopyToProto(files.file.add())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(files.file[0])
    new = message_factory.GetMessageClass(pool.FindMessageTypeByName("Job"))

    def edit(text, *statements):
        message = old.parseFrom(text_format.Parse(text, new()).SerializeToString())
        result = new.FromString(dynmsg.edit(message, *statements).toByteArray())
        return text_format.MessageToString(result, as_one_line=True)

    return edit


@pytest.mark.parametrize(
    ("before", "statement", "after"),
    [
        ("kind: LATER", "kind = B", "kind: B"),
        ("kind: LATER spare: LATER", "del kind", "spare: LATER"),
        ("kind: LATER", ". *= {kind: A}", "kind: A"),
        ("kinds: [B, LATER]", "kinds = [A]", "kinds: A"),
        ("kinds: [B, LATER]", "del kinds", ""),
        ("by_name {key: 'a' value: LATER}", "del by_name", ""),
        ("preset: LATER", "preset = A", "preset: A"),
        ("jobs {kind: LATER} jobs {kind: LATER}", "jobs[1].kind = B", "jobs { kind: LATER } jobs { kind: B }"),
        ("kind: LATER jobs {kind: A} jobs {kind: LATER}", "del ..kind", "jobs { } jobs { }"),
        ("kind: LATER jobs {kind: LATER}", "..kind = B", "kind: B jobs { kind: B }"),
        ("kind: LATER", "spare = B", "kind: LATER spare: B"),
    ],
)
def test_replacing_a_field_drops_the_value_that_the_schema_lacks(edited, before, statement, after):
    assert edited(before, statement) == after


@pytest.mark.parametrize(
    ("before", "statement", "way_ahead", "after"),
    [
        ("preset: LATER", "custom = x", "del .?4", 'custom: "x"'),
        ("jobs {preset: LATER}", "jobs[0].other.kind = B", "del jobs[0].?4", "jobs { other { kind: B } }"),
        ("kind: LATER spare: B", "copy spare to kind", "del .?1", "kind: B spare: B"),
        ("kinds: [B, LATER]", "kinds += A", "del .?2", "kinds: B kinds: A"),
        ("by_name {key: 'a' value: LATER}", 'by_name["a"] = B', "del .?3", 'by_name { key: "a" value: B }'),
    ],
)
def test_an_edit_beside_such_a_value_is_refused_with_the_way_ahead(edited, before, statement, way_ahead, after):
    with pytest.raises(dynmsg.EditError) as caught:
        edited(before, statement)
    assert str(caught.value).endswith(f"first run: {way_ahead}")
    assert edited(before, way_ahead, statement) == after
