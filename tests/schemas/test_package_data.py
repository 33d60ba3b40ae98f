"""`load` takes a package's data wherever `importlib.resources` finds it, and files as `FileDescriptorProto`s."""

import gzip
import importlib.resources
import io
import sys
import zipfile

import pytest
from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from small_schemas import ITEM, ORDER, field, file, message, set_of

import dynmsg


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SET = set_of(ITEM, ORDER)
GENERATED = f"DESCRIPTOR = _descriptor_pool.Default().AddSerializedFile({ITEM.SerializeToString()!r})".encode()
DATA = {
    "shop.binpb": SET.SerializeToString(),
    "shop.json.gz": gzip.compress(json_format.MessageToJson(SET).encode()),
    "shop.whl": zipped({"item_pb2.py": GENERATED}),
    "generated/item_pb2.py": GENERATED,
    "flat/a.proto": b'syntax = "proto3"; import "b.proto"; /* First. */ message A { B b = 1; }',
    "flat/b.proto": b'syntax = "proto3"; message B {}',
    "flat/.hidden/c.proto": b"not a schema",
    "tree/acme/c.proto": b'syntax = "proto3"; import "acme/d.proto"; message C { D d = 1; }',
    "tree/acme/d.proto": b'syntax = "proto3"; message D {}',
    "bad/e.proto": b"message {",
    "other/notes.txt": b"no schema",
}


@pytest.fixture
def on_disk(tmp_path):
    for name, content in DATA.items():
        path = tmp_path / "disk" / "shipped" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "disk" / "shipped"


@pytest.fixture
def in_zip(tmp_path, monkeypatch):
    members = {f"shipped/{name}": content for name, content in {**DATA, "__init__.py": b""}.items()}
    (tmp_path / "lib.zip").write_bytes(zipped(members))
    monkeypatch.syspath_prepend(tmp_path / "lib.zip")
    yield importlib.resources.files("shipped")
    del sys.modules["shipped"]


@pytest.mark.parametrize(
    ("sources", "include", "files"),
    [
        (["shop.binpb"], [], ["item.proto", "order.proto"]),
        (["shop.json.gz"], [], ["item.proto", "order.proto"]),
        (["shop.whl"], [], ["item.proto"]),
        (["generated"], [], ["item.proto"]),
        (["generated/item_pb2.py"], [], ["item.proto"]),
        (["flat"], [], ["b.proto", "a.proto"]),
        (["flat/a.proto"], [], ["b.proto", "a.proto"]),
        (["tree/acme/c.proto"], ["tree"], ["acme/d.proto", "acme/c.proto"]),
        (["tree/acme"], ["tree"], ["acme/d.proto", "acme/c.proto"]),
        (["tree/acme/c.proto", "tree"], [], ["acme/d.proto", "acme/c.proto"]),
    ],
)
def test_data_in_a_zip_loads_as_it_does_from_disk(in_zip, on_disk, sources, include, files):
    packed, plain = (
        dynmsg.load(*(root / name for name in sources), include=[root / name for name in include]).descriptor_set()
        for root in (in_zip, on_disk)
    )
    assert [proto.name for proto in packed.file] == files
    assert packed == plain


def test_a_folder_of_a_namespace_package_is_a_source_and_a_root(on_disk, monkeypatch):
    monkeypatch.syspath_prepend(on_disk)
    folder = importlib.resources.files("tree")
    del sys.modules["tree"]
    assert list(dynmsg.load(folder)) == list(dynmsg.load(folder / "acme" / "c.proto", include=folder)) == ["C", "D"]


def test_an_open_resource_loads(in_zip):
    with (in_zip / "shop.binpb").open("rb") as stream:
        assert "shop.Order" in dynmsg.load(stream)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("none.binpb", FileNotFoundError, "lib.zip/shipped/none.binpb: no such file"),
        ("none.proto", FileNotFoundError, "lib.zip/shipped/none.proto: no such file"),
        ("other", dynmsg.SchemaError, "lib.zip/shipped/other/: there are no .proto files"),
        ("other/notes.txt", dynmsg.SchemaError, "notes.txt: this is damaged, or not a descriptor set"),
        ("bad/e.proto", dynmsg.SchemaError, "  (.*lib.zip/shipped/bad/)?e.proto:1:"),
    ],
)
def test_an_error_names_the_place_in_the_zip(in_zip, name, kind, words):
    with pytest.raises(kind, match=words) as caught:
        dynmsg.load(in_zip / name)
    assert isinstance(caught.value, dynmsg.Error)


def test_a_root_must_be_a_folder(in_zip):
    with pytest.raises(dynmsg.SchemaError, match=r"shop\.binpb: this import root is not a folder"):
        dynmsg.load(in_zip / "flat", include=in_zip / "shop.binpb")


def test_a_damaged_member_is_a_schema_error(tmp_path):
    (tmp_path / "lib.zip").write_bytes(zipped({"shop.binpb": DATA["shop.binpb"]}).replace(b"Order", b"Other"))
    with pytest.raises(dynmsg.SchemaError, match="its archive is not sound"):
        dynmsg.load(zipfile.Path(tmp_path / "lib.zip", "shop.binpb"))


def test_files_load_one_by_one_and_as_a_list():
    ours = dynmsg.bundled("descriptor")["google.protobuf.FileDescriptorSet"].parseFrom(DATA["shop.binpb"])
    for sources in ([ORDER, ITEM], [[ORDER, ITEM]], [SET.file], [ours.file], [ours.file[1], set_of(ITEM)]):
        assert dynmsg.load(*sources).descriptor_set() == SET


def test_a_file_is_copied():
    proto = file("a.proto", message("A"))
    schema = dynmsg.load(proto)
    proto.name = "changed.proto"
    assert schema.descriptor_set().file[0].name == "a.proto"


@pytest.mark.parametrize(
    ("proto", "words"),
    [(FileDescriptorProto(), "no name"), (ORDER, "imports item.proto"), (file("a", message("A", field("x", 0))), "x")],
)
def test_a_file_is_checked_as_one_in_a_set_is(proto, words):
    with pytest.raises(dynmsg.SchemaError, match=words):
        dynmsg.load(proto)
