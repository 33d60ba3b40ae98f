"""Source printed from descriptors. protoc is the judge."""

import os
from pathlib import Path

import pytest
from google.protobuf import __version__ as engine_version
from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from recompiling import comments, differing_files, protoc
from running import run, snapshot

import dynmsg
from dynmsg._wire.wire import delimited

SOURCES = Path(__file__).with_name("printed")
NAMES = ["two.proto", "three.proto", "edition.proto"]
if not engine_version.startswith("5."):  # The protoc that goes with that version lacks C++'s features.
    NAMES.append("language.proto")


@pytest.fixture(scope="module")
def awkward():
    return protoc(SOURCES, NAMES)


def file_of(text, name="x.proto"):
    file = text_format.Parse(text, FileDescriptorProto())
    file.name = name
    return file


def compiled_again(files):
    """Print files into out/, and return what protoc makes of that, which must be the same."""
    schema = dynmsg.load(files)
    dynmsg.write_schema("out", schema, format="proto")
    original = schema.descriptor_set()
    again = protoc("out", [file.name for file in original.file])
    assert differing_files(original, again) == []
    return {file.name: file for file in again.file}


def test_source_compiles_to_the_same_descriptors_and_comments(folder, awkward):
    again = compiled_again(awkward)
    for file in awkward.file:
        assert comments(again[file.name]) == comments(file), file.name


def test_options_that_were_set_field_by_field_keep_their_bytes(folder, awkward):
    (original,) = (file for file in awkward.file if file.name == "two.proto")
    assert compiled_again(awkward)["two.proto"].options.SerializeToString() == original.options.SerializeToString()


def test_the_last_of_two_values_of_an_option_counts(folder, awkward):
    files = dynmsg.load(awkward).descriptor_set()
    (options,) = (file.options for file in files.file if file.name == "two.proto")
    options.MergeFromString(delimited(50001, delimited(1, b"later")))
    compiled_again(files)
    assert 'option (opt.file_rule) = {\n  text: "later"' in Path("out/two.proto").read_text("utf-8")


def test_types_keep_their_order_without_source_info(folder, awkward):
    files = dynmsg.load(awkward).descriptor_set()
    for file in files.file:
        file.ClearField("source_code_info")
    nested = compiled_again(files)["two.proto"].message_type[0].nested_type
    assert [message.name for message in nested][:4] == ["First", "ByIdEntry", "Second", "Line"]


def test_printing_what_was_printed_changes_nothing(folder, awkward):
    again = compiled_again(awkward)
    first = snapshot()
    dynmsg.write_schema("out", dynmsg.load(list(again.values())), format="proto")
    assert snapshot() == first


def test_options_keep_their_order(awkward):
    text = dynmsg.load(awkward).describe("Everything", format="proto")
    assert text.index("(opt.level) = HIGH") < text.index("(opt.tags) = 2") < text.index("(opt.tags) = 1")


@pytest.mark.skipif(tuple(map(int, engine_version.split(".")[:2])) < (6, 33), reason="it needs edition 2024")
def test_edition_2024_has_option_imports_and_visibility(folder):
    again = compiled_again(protoc(SOURCES, ["edition_2024.proto", "options.proto"]))
    assert list(again["edition_2024.proto"].option_dependency) == ["options.proto"]


def test_the_zoo_compiles_to_the_same(folder, zoo):
    assert "zoo2023.proto" in compiled_again(zoo)


@pytest.mark.parametrize(
    ("name", "file", "declared"),
    [("a.b.Shadows.Bare", "three.proto", ["Bare", "string", "optional", "Shadows"]), ("a.b.Set", "two.proto", ["Set"])],
)
def test_one_type_comes_with_what_it_needs_of_its_file(folder, awkward, name, file, declared):
    dynmsg.write_schema("set.binpb", dynmsg.load(awkward))
    run("schema", "set.binpb", "-o", "out/", "--to", "proto")
    Path("out", file).write_bytes(run("describe", name, "-s", "set.binpb", "--to", "proto").stdout_bytes)
    assert [message.name for message in protoc("out", [file]).file[-1].message_type] == declared


def test_relative_type_names_are_resolved():
    file = file_of('package: "p" message_type { name: "A" field { name: "a" number: 1 type: 11 type_name: "A" } }')
    assert "optional A a = 1;" in dynmsg.load(file).describe("A", format="proto")


def test_comments_and_strings_stay_text(folder):
    text = '"; } */ \nmessage Evil {}\rmessage Worse {} \u2028 \x1b[2J \\'
    file = file_of('message_type { name: "A" field { name: "a" number: 1 label: 1 type: 9 } }')
    field = file.message_type[0].field[0]
    field.default_value = field.json_name = file.options.go_package = text
    for path in ([4, 0], [4, 0, 2, 0]):
        comment = text + "\0"
        file.source_code_info.location.add(
            path=path, leading_comments=comment, trailing_comments=comment, leading_detached_comments=[comment]
        )
    assert [message.name for message in compiled_again(file)["x.proto"].message_type] == ["A"]
    assert Path("out/x.proto").read_bytes().decode().replace("\n", "").isprintable()


ENTRY = (
    'options { map_entry: true } field { name: "key" number: 1 label: 1 type: 5 } '
    'field { name: "value" number: 2 label: 1 type: 5 }'
)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('enum_type { name: "E" value { name: "option" number: 0 } }', "keyword"),
        ('options { uninterpreted_option { identifier_value: "x" } }', "did not interpret"),
        (
            'message_type { name: "A" field { name: "g" number: 1 label: 1 type: 10 type_name: ".A" } }',
            "is a group",
        ),
        (
            'syntax: "proto3" message_type { name: "A" oneof_decl { name: "other" } '
            'field { name: "a" number: 1 label: 1 type: 5 oneof_index: 0 proto3_optional: true } }',
            "named _a",
        ),
        (
            'message_type { name: "A" field { name: "a" number: 1 label: 3 type: 11 type_name: ".A.AEntry" } '
            'field { name: "b" number: 2 label: 3 type: 11 type_name: ".A.BEntry" } '
            f'nested_type {{ name: "BEntry" {ENTRY} }} nested_type {{ name: "AEntry" {ENTRY} }} }}',
            "do not follow their fields",
        ),
    ],
)
def test_what_no_source_can_say_is_refused(folder, text, reason):
    schema = dynmsg.load([file_of("", "first.proto"), file_of(text)])
    with pytest.raises(dynmsg.SchemaError, match=reason):
        dynmsg.write_schema("out", schema, format="proto")
    assert not list(folder.iterdir())


def test_an_option_that_the_schema_lacks_is_refused():
    file = file_of('message_type { name: "A" }')
    file.message_type[0].options.MergeFromString(b"\x88\xb5\x18\x01")
    with pytest.raises(dynmsg.SchemaError, match=r"field 50001 of google\.protobuf\.MessageOptions"):
        dynmsg.load(file).describe("A", format="proto")


@pytest.mark.parametrize(
    "name", ["../x.proto", "a/../../x.proto", "{}/x.proto", "..\\x.proto", "c:x.proto", "./x.proto", ".git/config"]
)
def test_a_file_name_stays_in_the_folder(folder, name):
    schema = dynmsg.load([file_of("", "first.proto"), file_of("", name.format(folder))])
    with pytest.raises(dynmsg.SchemaError, match=r"not a \.proto file inside this folder"):
        dynmsg.write_schema("out", schema, format="proto")
    assert not list(folder.iterdir())


def test_a_link_does_not_lead_out_of_the_folder(folder):
    os.makedirs("out")
    os.symlink(folder, "out/up")
    with pytest.raises(dynmsg.SchemaError, match="inside this folder"):
        dynmsg.write_schema("out", dynmsg.load(file_of("", "up/x.proto")), format="proto")
    assert not Path("x.proto").exists()


def test_a_source_of_the_schema_is_not_replaced(folder):
    Path("a.proto").write_text('syntax = "proto3"; import "google/protobuf/empty.proto";')
    assert "a source of the schema" in run("schema", "a.proto", "-o", ".", "--to", "proto", status=2).stderr
    assert os.listdir() == ["a.proto"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("schema onnx -o - --to proto", "describe TYPE"),
        ("schema onnx -o one.proto --to proto", "give a folder"),
        ("schema onnx -o set.binpb --from binary", "go with --infer"),
        ("describe --to proto", "needs a TYPE"),
    ],
)
def test_options_that_do_not_go_together_are_refused(folder, arguments, advice):
    assert advice in run(*arguments.split(), status=2).stderr
    assert not list(folder.iterdir())


def test_an_unknown_format_is_refused(zoo):
    with pytest.raises(dynmsg.ArgumentValueError, match="proto, yaml or jsonschema"):
        zoo.describe("zoo3.Pen", format="xml")
