import sys
import zipfile

import google.protobuf
import pytest
from google.protobuf import descriptor_pb2, timestamp_pb2
from small_schemas import BILL, ITEM, ORDER, enum, field, file, load, message, set_of

import dynmsg
from dynmsg import SchemaError

SHOP = ["shop.Item", "shop.Order", "shop.Order.Note", "shop.Size"]
OTHER_ITEM = file("item.proto", message("Item", field("name", 1, "bytes")))


def changed(proto, **fields):
    copy = type(proto)(**fields)
    copy.MergeFrom(proto)
    return copy


def test_a_set_is_a_message_bytes_or_a_path(tmp_path):
    files, path = set_of(ITEM, ORDER), tmp_path / "shop.binpb"
    data = files.SerializeToString()
    path.write_bytes(data)
    ours = dynmsg.from_protobuf(files)
    for source in (files, ours, data, bytearray(data), memoryview(data), path, str(path), dynmsg.load(data)):
        assert list(dynmsg.load(source)) == SHOP


@pytest.mark.parametrize("sets", [[[ORDER, ITEM]], [[ITEM, ORDER, ITEM]], [[ORDER], [ITEM]], [[ITEM], [ORDER, ITEM]]])
def test_files_come_in_any_order_and_twice(sets):
    assert list(dynmsg.load(*(set_of(*files) for files in sets))) == SHOP


def test_copies_of_a_file_may_differ_in_comments_and_default_json_names():
    commented = changed(ITEM, source_code_info={"location": [{"path": [4, 0], "leading_comments": " For sale.\n"}]})
    commented.message_type[0].field[0].json_name = "name"
    for files in ((ITEM, commented), (commented, ITEM)):
        assert "For sale." in load(*files)["shop.Item"].__doc__


def test_a_long_chain_of_imports_loads():
    files = [file(f"{n}.proto", message(f"M{n}"), dependency=[f"{n + 1}.proto"] * (n < 1200)) for n in range(1201)]
    assert len(load(*files)) == 1201


def test_well_known_types_are_supplied():
    imports = ["google/protobuf/timestamp.proto", "google/protobuf/api.proto"]
    schema = load(file("a.proto", message("A", field("at", 1, ".google.protobuf.Timestamp")), dependency=imports))
    data = schema["shop.A"](at={"seconds": 5}).at.toByteArray()
    assert timestamp_pb2.Timestamp.FromString(data).seconds == 5
    assert "google.protobuf.SourceContext" in schema


def test_two_versions_live_side_by_side():
    first, second = load(ITEM)["shop.Item"], load(OTHER_ITEM)["shop.Item"]
    assert (first.parseFrom(b"\n\1a").name, second.parseFrom(b"\n\1a").name) == ("a", b"a")


def test_a_schema_does_not_see_later_changes_to_its_source():
    files = set_of(ITEM)
    schema = dynmsg.load(files)
    files.file[0].Clear()
    assert list(dynmsg.load(schema)) == ["shop.Item", "shop.Size"]


def test_fields_that_clash_only_in_json_load():
    cls = load(file("a.proto", message("A", field("foo_bar", 1), field("fooBar", 2))))["shop.A"]
    assert cls(foo_bar=1, fooBar=2).toByteArray() == b"\x08\x01\x10\x02"


def test_a_conflict_names_both_sides_and_the_remedy(tmp_path):
    for name, proto in (("old.binpb", ITEM), ("new.binpb", OTHER_ITEM)):
        (tmp_path / name).write_bytes(set_of(proto).SerializeToString())
    with pytest.raises(SchemaError, match=r"item\.proto .*old\.binpb.*new\.binpb.*shop\.Item differs.* of its own"):
        dynmsg.load(tmp_path / "old.binpb", tmp_path / "new.binpb")


def entry(*fields):
    return message("E", *fields, options={"map_entry": True})


KEY, VALUE = field("key", 1, "string"), field("value", 2)
LIST = {"label": "LABEL_REPEATED"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([ORDER], r"order\.proto imports item\.proto.*--include_imports"),
        ([ITEM, file("vendor/item.proto", message("Item"))], r"shop\.Item .* item\.proto and vendor/item\.proto"),
        ([file("a", dependency=["b"]), file("b", dependency=["a"])], "a -> b -> a"),
        ([file("a", message("A", field("x", 1, ".no.Such")))], "no.Such"),
        ([file("a", message("A", field("x", 0)))], "not a valid file"),
        ([file("a", message("A", field("x", 1), field("y", 1)))], "not a valid file"),
        ([file("a", message("A", field("x", 1, default_value="1", **LIST)))], "has a default"),
        ([file("a", message("A", {**field("x", 1, "string"), "type_name": ".shop.A"}))], "disagree"),
        ([file("a", entry(KEY))], "a key and a value"),
        ([file("a", entry(field("k", 1), VALUE))], "a key and a value"),
        ([file("a", entry(field("key", 1, "float"), VALUE))], "a key and a value"),
        ([file("a", message("A", field("m", 1, ".shop.A.E"), nested_type=[entry(KEY, VALUE)]))], "not a (map|valid)"),
        ([file("a", message("A"), extension=[field("x", -1, extendee=".shop.A")])], "-1 is not a valid number"),
        ([file("a", enum_type=[enum("Empty")])], "not a valid file"),
    ],
)
def test_unsound_files_are_refused(files, words):
    with pytest.raises(SchemaError, match=words):
        load(*files)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (set_of(ITEM).SerializeToString()[:-3], "damaged"),
        (b"\n\4\n\2\xff\xfe", "not a descriptor set"),
        (b'syntax = "proto3";\nmessage A {}\n', r"\.proto source.*--descriptor_set_out"),
    ],
)
def test_other_data_is_not_taken_for_a_set(data, words):
    with pytest.raises(SchemaError, match=words):
        dynmsg.load(data)


def test_bad_sources_raise_the_built_in_that_a_caller_catches(tmp_path):
    for name in ("gone.binpb", "gone.proto", "gone.whl", "gone_pb2.py"):
        with pytest.raises(FileNotFoundError, match=name):
            dynmsg.load(tmp_path / name)
    for sources in ((), (3,), ([],), ([ITEM, "a.proto"],), (dict,), (pytest,)):
        with pytest.raises(dynmsg.ArgumentTypeError):
            dynmsg.load(*sources)
    with pytest.raises(SchemaError, match=r"no \.proto files"):
        dynmsg.load(tmp_path)
    with pytest.raises(SchemaError, match="not a valid path"):
        dynmsg.load("a\0b")


def test_a_schema_is_a_read_only_mapping(zoo):
    schema = load(ITEM, ORDER, BILL)
    assert len(schema) == 5
    assert dict(schema)["shop.Order.Note"] is schema["shop.Order"].Note
    assert schema.get("Item") is None
    assert 3 not in schema
    assert "zoo3.Pen.WingsEntry" in zoo
    assert "zoo3.Pen.WingsEntry" not in list(zoo)
    with pytest.raises(KeyError, match=r"did you mean shop\.Order\?"):
        schema["shop.Ordr"]
    with pytest.raises(TypeError):
        schema["shop.Item"] = None


def test_find_takes_a_unique_short_name():
    schema = load(ITEM, ORDER, file("b.proto", message("Order"), message("Note"), package="depot"))
    assert schema.find("Item") is schema["shop.Item"]
    assert schema.find("Note") is schema["depot.Note"]
    with pytest.raises(KeyError, match=r"depot\.Order, shop\.Order"):
        schema.find("Order")
    with pytest.raises(KeyError, match="is an enum"):
        schema.find("shop.Size")


def test_the_bundled_schema_is_the_one_behind_the_module():
    assert dynmsg.bundled("tensorflow")["tensorflow.NodeDef"] is dynmsg.tf.NodeDef
    assert list(dynmsg.load(dynmsg.bundled("tensorflow"))) == list(dynmsg.bundled("tensorflow"))
    with pytest.raises(KeyError, match="did you mean tensorflow"):
        dynmsg.bundled("tf")


# .proto files


def write(path, text, header='syntax = "proto3";\npackage shop;\n'):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + text, encoding="utf-8")
    return path


def test_proto_files_import_from_roots_and_from_other_sources(tmp_path):
    write(tmp_path / "lib é" / "common" / "tag.proto", "message Tag {}")
    text = 'import "common/tag.proto";\nimport "item.proto";\n// Für later.\nmessage Cart { Tag a = 1; Item b = 2; }'
    schema = dynmsg.load(write(tmp_path / "app" / "cart.proto", text), set_of(ITEM), include=tmp_path / "lib é")
    assert list(schema) == ["shop.Cart", "shop.Item", "shop.Size", "shop.Tag"]
    assert "Für later." in schema["shop.Cart"].__doc__


def test_protocs_complaints_come_with_their_place(tmp_path):
    with pytest.raises(SchemaError, match=r"(?s)a\.proto:3:.*include="):
        dynmsg.load(write(tmp_path / "a.proto", 'import "gone.proto";'))
    with pytest.raises(SchemaError, match="not a folder"):
        dynmsg.load(tmp_path / "a.proto", include=[tmp_path / "gone"])


@pytest.mark.skipif(sys.platform == "win32", reason="no such file names")
def test_a_files_name_cannot_become_an_argument_of_protoc(tmp_path):
    write(tmp_path / "a\n--version\nb.proto", "")
    with pytest.raises(SchemaError, match="control character"):
        dynmsg.load(tmp_path)


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc_tools", None)
    with pytest.raises(dynmsg.MissingExtraError, match=r"\[proto\]"):
        dynmsg.load(write(tmp_path / "a.proto", ""))


def test_edition_2024_loads_where_the_engine_has_it():
    features = {"features": {"field_presence": "IMPLICIT"}}
    proto = file("a.proto", message("A", field("x", 1), field("y", 2, options=features)), syntax="editions")
    proto.edition = descriptor_pb2.EDITION_2024
    if tuple(map(int, google.protobuf.__version__.split(".")[:2])) < (6, 33):
        with pytest.raises(SchemaError, match=r"(?i)edition"):
            load(proto)
    else:
        assert load(proto)["shop.A"](x=0, y=0).toByteArray() == b"\x08\x00"


# Generated code

TRAP = "raise SystemExit('this file was run')\n"
GENERATIONS = {
    "2": lambda data: f"DESCRIPTOR = descriptor.FileDescriptor(name='x', serialized_pb={repr(data)[1:]})",
    "3.0": lambda data: f"DESCRIPTOR = _descriptor.FileDescriptor(serialized_pb=_b({repr(data)[1:]}), syntax='proto2')",
    "3.12": lambda data: f"DESCRIPTOR = _descriptor.FileDescriptor(\n  serialized_pb={data!r}\n  ,\n  dependencies=[])",
    "3.20": lambda data: f"DESCRIPTOR = _descriptor_pool.Default().AddSerializedFile({data!r})",
}


@pytest.mark.parametrize("generation", GENERATIONS)
def test_generated_code_is_read_and_never_run(generation, tmp_path):
    order = changed(ORDER, options={"java_package": "é"})
    code = {
        "shop/order_pb2.py": TRAP + GENERATIONS[generation](order.SerializeToString()),
        "shop/deep/item_pb2.py": TRAP + GENERATIONS[generation](ITEM.SerializeToString()),
        "shop/alias_pb2.py": TRAP + "from shop.order_pb2 import *",
        "shop/__init__.py": TRAP,
    }
    with zipfile.ZipFile(tmp_path / "shop.whl", "w") as wheel:
        for name, text in code.items():
            wheel.writestr(name, text)
            write(tmp_path / name, text, header="")
    assert list(dynmsg.load(tmp_path / "shop.whl")) == list(dynmsg.load(tmp_path / "shop")) == SHOP
    assert "shop.Item" in dynmsg.load(tmp_path / "shop/deep/item_pb2.py")


def test_code_that_the_installed_protoc_generated_is_read():
    assert "google.protobuf.Timestamp" in dynmsg.load(timestamp_pb2.__file__)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = (", "not valid Python"),
        ("pool.AddSerializedFile(open('x').read())", "not as protoc writes it"),
        ("pool.AddSerializedFile(b'\\xff')", "not as protoc writes it"),
        ("pool.AddSerializedFile(b'')", "not a valid name"),
        ("x = " + "1+" * 100_000 + "1", "not as protoc writes it"),
    ],
    ids=["syntax", "computed", "damaged", "nameless", "deep"],
)
def test_other_code_is_refused(code, words, tmp_path):
    with pytest.raises(SchemaError, match=rf"a_pb2\.py.*{words}"):
        dynmsg.load(write(tmp_path / "a_pb2.py", code, header=""))


def test_a_damaged_wheel_is_refused(tmp_path):
    with pytest.raises(SchemaError, match="not a sound wheel"):
        dynmsg.load(write(tmp_path / "a.whl", "text"))


def test_of_two_versions_of_a_well_known_file_the_newer_is_used():
    older = file("google/protobuf/timestamp.proto", message("Timestamp"), package="google.protobuf")
    for sources in ((set_of(older), timestamp_pb2.__file__), (timestamp_pb2.__file__, set_of(older))):
        assert dynmsg.load(*sources)["google.protobuf.Timestamp"](nanos=1).nanos == 1
