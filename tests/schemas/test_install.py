import gc
import importlib
import inspect
import pydoc
import sys
import weakref

import pytest
from small_schemas import BILL, ITEM, ORDER, file, load, message, run_python, set_of

import dynmsg


@pytest.fixture
def schema():
    yield load(ITEM, ORDER, BILL)
    for name in [name for name in sys.modules if name.startswith("mall")]:
        del sys.modules[name]


def test_types_and_sub_packages_become_importable(schema):
    module = schema.install("mall", package="shop")
    from mall import Order, OrderOrBuilder, Size
    from mall.billing import Bill

    assert (Order, Size, Bill) == (schema["shop.Order"], schema["shop.Size"], schema["shop.billing.Bill"])
    assert isinstance(Order(), OrderOrBuilder)
    assert isinstance(Order.newBuilder(), OrderOrBuilder)
    assert not isinstance(Bill(), OrderOrBuilder)
    assert module.__all__ == ["Item", "ItemOrBuilder", "Order", "OrderOrBuilder", "Size", "billing"]
    with pytest.raises(ImportError):
        from mall import Bill


def test_without_a_package_the_whole_tree_is_installed(schema):
    schema.install("mall.types")
    assert importlib.import_module("mall.types.shop.billing").Bill is schema["shop.billing.Bill"]


def test_a_package_that_is_a_keyword_gets_an_underscore(schema):
    load(file("a.proto", message("A"), package="x.import")).install("mall", package="x")
    assert importlib.import_module("mall.import_").A.__module__ == "mall.import_"


def test_classes_say_where_they_live_also_if_made_earlier(schema):
    note = schema["shop.Order.Note"]
    schema.install("mall", package="shop")
    order = schema["shop.Order"]
    for each in (note, order, order.Builder, order.OrBuilder, order.getCount, order.Builder.setCount):
        assert pydoc.locate(f"{each.__module__}.{each.__qualname__}") is each
        assert each.__module__ == "mall"
    assert (note.Builder.__qualname__, note.Builder.__name__) == ("Order.Note.Builder", "Builder")


def test_a_users_own_module_installs_into_itself(schema, tmp_path, monkeypatch):
    (tmp_path / "mall.py").write_text(
        f"import dynmsg\nSize = 'mine'\ndynmsg.load({set_of(ITEM, BILL).SerializeToString()!r})"
        ".install(__name__, package='shop')\nfrom mall import Item\nTEA = Item(name='tea')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    mall = importlib.import_module("mall.billing") and sys.modules["mall"]
    assert (mall.TEA.name, mall.Size, mall.billing.Bill().total) == ("tea", "mine", 0)
    assert importlib.reload(mall).Item is type(mall.TEA)


def test_installing_the_same_files_again_replaces_the_classes(schema):
    old = schema.install("mall", package="shop").Item
    new = load(ITEM, ORDER, BILL)
    assert new.install("mall", package="shop").Item is new["shop.Item"]
    assert getattr(sys.modules[old.__module__], old.__name__) is old


@pytest.mark.parametrize(
    ("module", "package", "words"),
    [
        ("json", "shop", "there is a module json already"),
        ("wave", "shop", "there is a module wave already"),
        ("mall", "shopp", "did you mean shop"),
        ("mall", "sho", "no package"),
        ("mall-2", "shop", "not a valid name"),
        ("mall.class", "shop", "not a valid name"),
        ("dynmsg.tf", "shop", "already holds other types"),
    ],
)
def test_a_refused_install_changes_nothing(schema, module, package, words):
    dynmsg.bundled("tensorflow")
    with pytest.raises(dynmsg.SchemaError, match=words):
        schema.install(module, package)
    assert "mall" not in sys.modules
    assert not hasattr(sys.modules.get(module), "Item")


def test_a_missing_sub_module_of_tf_is_an_import_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("dynmsg.tf.nothing")


def test_importing_makes_only_the_classes_that_are_named():
    code = """
import sys, dynmsg
from dynmsg.tf.eager import ResourceDtypeAndShape
print([cls.__qualname__ for cls in dynmsg.Message.__subclasses__()], {"numpy", "yaml", "tensorflow"} & set(sys.modules))
"""
    assert run_python(code).strip() == b"['ResourceDtypeAndShape'] set()"


def test_a_schema_that_nobody_holds_is_collected():
    cls = load(ITEM, ORDER)["shop.Order"]
    order, module, watched = cls(item={"name": "a"}), cls.__module__, weakref.ref(cls)
    del cls
    gc.collect()
    assert order.item.name == "a"
    del order
    gc.collect()
    assert watched() is None
    assert module not in sys.modules


def test_docstrings_have_the_declaration_and_the_comments(zoo):
    pen, ticket = zoo["zoo3.Pen"], zoo["zoo2.Ticket"]
    assert "A place where animals live." in pen.__doc__
    assert "What an animal eats." in zoo["zoo3.Diet"].__doc__
    for member in (pen.getLabel, pen.Builder.setLabel, pen.label):
        assert "string label = 1;\n\nWhat the sign says." in member.__doc__
    assert "In square metres." in pen.getArea.__doc__
    assert "map<string, zoo3.Pen> wings = 6;" in pen.getWingsMap.__doc__
    assert "optional double depth = 11;" in pen.hasDepth.__doc__
    assert "optional float price = 13 [default = 0.5];" in ticket.getPrice.__doc__
    assert "required string owner = 1;" in zoo["zoo2.Badge"].getOwner.__doc__
    assert "What the sign says." in pydoc.render_doc(pen.Builder)


def test_signatures_are_real(zoo):
    builder = zoo["zoo3.Pen"].newBuilder()
    assert str(inspect.signature(zoo["zoo2.Badge"])) == "(*, owner=None, level=None)"
    assert str(inspect.signature(builder.setNotes)) == "(index, value)"
    assert str(inspect.signature(builder.getStockOrDefault)) == "(key, default)"
    assert builder.putStock(key="hay", value=2).getStockOrThrow(key="hay") == 2
    with pytest.raises(TypeError, match=r"Pen\.Builder\.setArea\(\) missing"):
        builder.setArea()


def test_a_traceback_names_the_accessor(zoo):
    with pytest.raises(TypeError) as caught:
        zoo["zoo3.Pen"].newBuilder().setArea("x")
    assert "setArea" in [entry.name for entry in caught.traceback]


NAV = set_of(
    file("nav.proto", *map(message, ["Path", "Any", "pi"]), package="nav"),
    file("json.proto", message("Text"), package="nav.json"),
)
INSTALL_NAV = f"dynmsg.load({NAV.SerializeToString()!r}).install(__name__, package='nav')"


@pytest.fixture
def imported(schema, tmp_path, monkeypatch):
    """A function that imports the module `mall`, which has some code before and after it installs the package nav."""
    monkeypatch.syspath_prepend(tmp_path)

    def run(before, after):
        (tmp_path / "mall.py").write_text(f"import dynmsg\n{before}\n{INSTALL_NAV}\n{after}\n")
        return importlib.import_module("mall")

    return run


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("from pathlib import Path", "", "Path"),
        ("from pathlib import *", "", "Path"),
        ("from typing import Any", "", "Any"),
        ("from math import pi", "", "pi"),
        ("import os.path as Path", "", "Path"),
        ("import json", "", "json"),
        ("from dynmsg.tf import NodeDef as Path", "", "Path"),
        ("", "from pathlib import Path", "Path"),
        ("", "import json.decoder", "json"),
    ],
)
def test_a_type_is_not_left_behind_an_imported_name(imported, before, after, name):
    with pytest.raises(dynmsg.SchemaError, match=f"imports the name {name}, which would hide the schema's nav.{name}"):
        imported(before, after)
    assert "mall.json" not in sys.modules


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import pathlib", ""),
        ("from pathlib import Path as _Path", ""),
        ("from pathlib import Path\ndel Path", ""),
        ("def here():\n    from pathlib import Path", ""),
        ("", "from mall import Path, json"),
    ],
)
def test_an_import_that_hides_nothing_is_fine_also_on_a_reload(imported, before, after):
    mall = imported(before, after)
    for _ in range(2):
        assert (mall.Path.getDescriptor().full_name, mall.json.Text.__name__) == ("nav.Path", "Text")
        importlib.reload(mall)
