"""Describing a schema, and writing it to files."""

import subprocess
import sys
from pathlib import Path

import pytest
from small_schemas import BILL, ITEM, ORDER, load

import dynmsg


def test_a_description_has_declarations_and_accessors():
    schema = load(ITEM, ORDER)
    assert schema.describe("Size") == "enum shop.Size {  // item.proto\n  SMALL = 0;\n  LARGE = 1;\n}"
    lines = schema.describe("shop.Order").splitlines()
    assert "setCount" in lines[lines.index("  optional int32 count = 2;") + 1]
    assert lines[-2:] == ["  message shop.Order.Note", "}"]
    with pytest.raises(dynmsg.NotFoundError, match=r"shop\.Order"):
        schema.describe("Ordre")


def test_the_descriptor_set_is_a_copy_with_imports_first():
    schema = load(ORDER, ITEM)
    schema.descriptor_set().file[0].name = "changed"
    assert list(schema.descriptor_set().file) == [ITEM, ORDER]


def test_a_written_schema_loads_again(tmp_path):
    dynmsg.write_schema(tmp_path / "shop.binpb", load(ORDER, ITEM))
    assert list(dynmsg.load(tmp_path / "shop.binpb").descriptor_set().file) == [ITEM, ORDER]


@pytest.mark.parametrize("name", ["shop.json", "shop.binpb.gz"])
def test_a_name_that_implies_another_format_is_refused(tmp_path, name):
    with pytest.raises(dynmsg.ArgumentValueError, match="binary and not compressed"):
        dynmsg.write_schema(tmp_path / name, load(ITEM))
    assert not list(tmp_path.iterdir())


def test_stubs_are_written_for_each_package(tmp_path):
    paths = dynmsg.write_stubs(tmp_path, load(ITEM, BILL), "store", "shop")
    assert [Path(path).relative_to(tmp_path).as_posix() for path in paths] == [
        "store/__init__.pyi",
        "store/billing/__init__.pyi",
    ]
    assert "class Bill(" in Path(paths[1]).read_text()


def test_only_a_schema_is_written(tmp_path):
    with pytest.raises(dynmsg.ArgumentTypeError, match="expected a Schema"):
        dynmsg.write_schema(tmp_path / "shop.binpb", "shop.proto")
    with pytest.raises(dynmsg.ArgumentTypeError, match="expected a Schema"):
        dynmsg.write_stubs(tmp_path, "shop.proto", "store")
    assert not list(tmp_path.iterdir())


def test_stale_stubs_are_those_that_writing_would_add_change_or_remove(folder):
    whole, without_bill = load(ITEM, BILL), load(ITEM, ORDER)
    top, billing = (str(Path("out", "store", *inner, "__init__.pyi")) for inner in ([], ["billing"]))
    assert dynmsg.stale_stubs("out", whole, "store", "shop") == [top, billing]
    assert not list(folder.iterdir())
    dynmsg.write_stubs("out", whole, "store", "shop")
    Path(top).write_bytes(Path(top).read_bytes().replace(b"\n", b"\r\n"))
    assert dynmsg.stale_stubs("out", whole, "store", "shop") == []
    assert dynmsg.stale_stubs("out", load(ITEM, ORDER, BILL), "store", "shop") == [top]
    assert dynmsg.stale_stubs("out", without_bill, "store", "shop") == [top, billing]
    dynmsg.write_stubs("out", without_bill, "store", "shop")
    assert dynmsg.stale_stubs("out", without_bill, "store", "shop") == []
    assert not Path(billing).parent.exists()


def test_the_stubs_of_others_are_neither_stale_nor_removed(folder):
    others = dynmsg.write_stubs(".", load(BILL), "store.more", "shop.billing")
    Path("store/mine").mkdir()
    Path("store/mine/__init__.pyi").write_text("x: int")
    dynmsg.write_stubs(".", load(ITEM), "store", "shop")
    assert dynmsg.stale_stubs(".", load(ITEM), "store", "shop") == []
    assert all(Path(path).exists() for path in [*others, "store/mine/__init__.pyi"])


def test_the_command_checks_stubs_from_another_process_and_writes_nothing(folder):
    def check(*files):
        dynmsg.write_schema("shop.binpb", load(*files))
        arguments = ["stubs", "store", "-s", "shop.binpb", "--package", "shop", "-o", "out", "--check"]
        result = subprocess.run([sys.executable, "-m", "dynmsg", *arguments], capture_output=True, text=True)
        return result.returncode, result.stdout.split()

    (path,) = dynmsg.write_stubs("out", load(ITEM), "store", "shop")
    assert check(ITEM, ORDER) == (1, [path])
    assert check(ITEM) == (0, [])
