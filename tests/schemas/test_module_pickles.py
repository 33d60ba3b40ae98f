"""The types of an importable module pickle by its name, and are right or refused once its schema has changed."""

import importlib
import importlib.util
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest
from random_messages import ZOO_TYPES, random_message, zoo_class
from small_schemas import BILL, ITEM, ORDER, enum, field, file, message, run_python, set_of

import dynmsg
from dynmsg import tf

STORED = Path(__file__).parents[1] / "pickles"


def loading(*files):
    return f"import dynmsg\nschema = dynmsg.load({set_of(*files).SerializeToString()!r})\n"


INSTALL = "schema.install(__name__, package='shop')\n"


def forget():
    for name in [name for name in sys.modules if name.startswith("depot")]:
        del sys.modules[name]
    importlib.invalidate_caches()


@pytest.fixture
def depot(folder, monkeypatch):
    """A function that writes the module `depot`, and imports it afresh."""
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(code, path="depot.py"):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(code)
        forget()
        return importlib.import_module("depot")

    yield write
    forget()


THINGS = """
import depot, dynmsg
from depot import Order, Size
from depot.billing import Bill
from dynmsg import onnx, tf
order = Order(item={"name": "tea"}, count=2)
things = [order, Order, Order.Builder, Order.OrBuilder, Order.Note(), Order.parser(), Size, Size.LARGE, Bill(total=1)]
things += [depot.schema, tf.NodeDef(name="x"), tf.NodeDef.Builder, tf.DataType.DT_HALF, onnx.NodeProto, dynmsg.Raw()]
"""


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_all_opens_as_the_modules_own_in_a_process_that_has_not_imported_it(depot, protocol):
    depot(loading(ITEM, ORDER, BILL) + INSTALL)
    exec(THINGS, here := {})
    code = f"""
import pickle, sys
sent, builder = pickle.load(sys.stdin.buffer)
{THINGS}
assert sent == things and list(map(type, sent)) == list(map(type, things))
assert type(builder) is Order.Builder and builder.build() == order
"""
    run_python(code, pickle.dumps([here["things"], here["order"].toBuilder()], protocol))
    assert max(len(pickle.dumps(thing)) for thing in [*here["things"], here["order"].toBuilder()]) < 250


def test_a_pickle_stays_small_for_a_type_that_can_hold_all_of_a_large_schema(depot):
    module = depot("import dynmsg\ndynmsg.load('tensorflow').install(__name__, package='tensorflow')")
    model = module.SavedModel(saved_model_schema_version=1)
    assert type(model) is not tf.SavedModel
    assert len(pickle.dumps(model)) < 300
    assert len(pickle.dumps([module.SavedModel() for _ in range(100)])) < 3000


def test_random_messages_come_back(depot):
    module = depot(
        f"import dynmsg\nschema = dynmsg.load({str(STORED.with_name('protos'))!r})\nschema.install(__name__)"
    )
    rng = random.Random(5)
    for name in ZOO_TYPES * 10:
        raw = random_message(rng, zoo_class(name), unknown_fields=True)
        sent = module.schema[name].parseFrom(type(raw).SerializeToString(raw))
        assert pickle.loads(pickle.dumps(sent)) == sent
    without = module.zoo2.Ticket.parseFrom(b"\xa0\x06\x01", dynmsg.ExtensionRegistry.getEmptyRegistry())
    assert pickle.loads(pickle.dumps(without)).getUnknownFields().hasField(100)


def test_a_package_may_install_a_module_below_itself(depot):
    module = depot(loading(ITEM) + "schema.install(__name__ + '.types', package='shop')", "depot/__init__.py")
    code = (
        "import pickle, sys; item = pickle.load(sys.stdin.buffer); print(type(item) is sys.modules['depot.types'].Item)"
    )
    assert run_python(code, pickle.dumps(module.types.Item())).strip() == b"True"


def carries_its_file(cls):
    return ITEM.SerializeToString() in pickle.dumps(cls(name="tea"))


def test_a_type_carries_its_files_unless_an_import_would_install_it(depot, folder):
    module = depot(loading(ITEM) + "def prepare():\n    " + INSTALL)
    module.prepare()
    assert carries_its_file(module.Item)

    replaced = depot(loading(ITEM) + INSTALL).Item
    assert not carries_its_file(replaced)
    assert not carries_its_file(importlib.reload(sys.modules["depot"]).Item)
    assert carries_its_file(replaced)

    spec = importlib.util.spec_from_file_location("depot_plugin", folder / "depot.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert carries_its_file(module.Item)


@pytest.mark.parametrize("arguments", [["script.py"], ["-m", "script"]])
def test_a_scripts_own_types_reach_its_workers_and_other_programs(folder, arguments):
    code = """
import multiprocessing, pickle, sys
Item = schema["shop.Item"]
def work(item):
    assert type(item) is Item
    return item
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        item = pool.apply_async(work, [Item(name="tea")]).get(60)
    assert type(item) is Item
    pickle.dump(item, sys.stdout.buffer)
"""
    (folder / "script.py").write_text(loading(ITEM) + INSTALL + code)
    assert pickle.loads(subprocess.check_output([sys.executable, *arguments])).name == "tea"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (None, "needs the module depot, which cannot be imported"),
        ("", "module depot, which no longer installs a schema"),
        (loading(BILL) + INSTALL, "needs the type shop.Item, which the module depot no longer has"),
    ],
    ids=["module", "schema", "type"],
)
def test_a_pickle_says_what_has_gone(depot, folder, code, words):
    data = pickle.dumps(depot(loading(ITEM) + INSTALL).Item(name="tea"))
    if code is None:
        (folder / "depot.py").unlink()
        forget()
    else:
        depot(code)
    with pytest.raises(dynmsg.SchemaError, match=words):
        pickle.loads(data)


def crate_file():
    """Return a file with each thing that an outline covers. Changing it would break the test of the stored pickle."""
    entry = message("TagsEntry", field("key", 1, "string"), field("value", 2), options={"map_entry": True})
    crate = message(
        "Crate",
        field("weight", 1, "int64"),
        field("width", 2),
        field("lid", 3, ".shop.Lid"),
        field("extra", 7, ".google.protobuf.Any"),
        field("tags", 8, ".shop.Crate.TagsEntry", label="LABEL_REPEATED"),
        field("by_sea", 9, "bool", oneof_index=0),
        field("by_air", 10, "bool", oneof_index=0),
        nested_type=[entry],
        oneof_decl=[{"name": "route"}],
        extension_range=[{"start": 100, "end": 200}],
    )
    proto = file(
        "crate.proto",
        crate,
        message("Lid", field("colour", 1, ".shop.Colour"), field("below", 2, ".shop.Crate")),
        message("Label", field("text", 1, "string")),
        enum_type=[enum("Colour", "RED", "BLUE")],
        extension=[field("note", 100, "string", extendee=".shop.Crate")],
        dependency=["google/protobuf/any.proto"],
    )
    proto.enum_type[0].value.add(name="CLEAR", number=-1)
    return proto


CRATE = {
    "weight": 5_000_000_000,
    "width": 2,
    "lid": {"colour": "BLUE"},
    "extra": {"@type": "type.googleapis.com/shop.Label", "text": "tea"},
    "tags": {"a": 1},
    "by_air": True,
    "[shop.note]": "fragile",
}


def changed(*statements):
    proto = dynmsg.bundled("descriptor")["google.protobuf.FileDescriptorProto"].parseFrom(
        crate_file().SerializeToString()
    )
    return loading(type(ITEM).FromString(dynmsg.edit(proto, *statements).toByteArray())) + INSTALL


@pytest.mark.parametrize(
    "statement",
    [
        "message_type[0].field += {name: depth, number: 4, type: TYPE_INT32}",
        "message_type[1].field += {name: label, number: 3, type_name: .shop.Label}",
        "message_type[2].field += {name: size, number: 2, type: TYPE_INT32}",
        "enum_type[0].value += {name: GREEN, number: 2}",
        "extension += {name: more, number: 101, type: TYPE_BOOL, extendee: .shop.Crate}",
        "message_type += {name: Other}",
        "message_type[0].oneof_decl[0].name = way",
        "message_type[0].field[0].options.deprecated = true",
        "name = moved.proto",
    ],
)
def test_a_message_opens_after_a_change_that_keeps_its_meaning(depot, statement):
    data = pickle.dumps(depot(loading(crate_file()) + INSTALL).Crate(**CRATE))
    Crate = depot(changed(statement)).Crate
    crate = pickle.loads(data)
    assert (type(crate), dynmsg.to_dict(crate)) == (Crate, CRATE)


@pytest.mark.parametrize(
    "statements",
    [
        ["message_type[0].field[0].type = TYPE_INT32"],
        ["message_type[0].field[1].type = TYPE_SINT32"],
        ["message_type[0].field[1].number = 4"],
        ["message_type[0].field[0].name = width", "message_type[0].field[1].name = weight"],
        ["message_type[0].field[1].label = LABEL_REPEATED"],
        ["message_type[0].field[2].type_name = .shop.Label"],
        ["message_type[0].oneof_decl += {name: size}", "message_type[0].field[number < 3].oneof_index = 1"],
        ["message_type[0].nested_type[0].field[1].type = TYPE_BOOL"],
        ["message_type[2].field[0].name = title"],
        ["enum_type[0].value[1].number = 5"],
        ["extension[0].name = remark"],
        ["del message_type[1].field[0]"],
    ],
)
def test_a_message_is_refused_after_a_change_that_may_alter_it(depot, statements):
    crate = depot(loading(crate_file()) + INSTALL).Crate(**CRATE)
    data, without_values = pickle.dumps(crate), pickle.dumps([type(crate), crate.lid.colour])
    module = depot(changed(*statements))
    with pytest.warns(dynmsg.DataWarning, match="another version"), dynmsg.allow("guess"):
        assert pickle.loads(data) == module.Crate.parseFrom(crate.toByteArray())
    with pytest.raises(dynmsg.LossError, match="another version than the module depot") as caught:
        pickle.loads(data)
    assert caught.value.kind == "guess"
    assert pickle.loads(without_values) == [module.Crate, module.Colour.BLUE]


def test_a_small_message_of_a_type_that_leads_to_a_large_schema_depends_only_on_its_own_fields(depot):
    def ring(changed):
        """Return a module with 400 types that lead to each other. One of them has its number in another type."""
        types = []
        for n in range(400):
            number = field("n", 1, "sint32" if n == changed else "int32")
            types.append(message(f"T{n}", number, field("next", 2, f".shop.T{(n + 1) % 400}")))
        return depot(loading(file("ring.proto", *types)) + INSTALL)

    data = pickle.dumps(ring(None).T0(next={"next": {"n": 7}}))
    for harmless in (1, 300):
        ring(harmless)
        assert pickle.loads(data).next.next.n == 7
    ring(2)
    with pytest.raises(dynmsg.LossError):
        pickle.loads(data)


def test_a_stored_pickle_still_opens(depot):
    """Every later version must read this file. Never write it again."""
    module = depot(loading(crate_file()) + INSTALL)
    crate, builder, *others = pickle.loads((STORED / "by_module.pickle").read_bytes())
    assert crate == builder.build() == module.Crate(**CRATE)
    assert others == [module.Lid, module.Colour.CLEAR, module.schema, dynmsg.Raw]
