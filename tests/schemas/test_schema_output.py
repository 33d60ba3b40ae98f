"""Describing a schema, and writing it to files."""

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
