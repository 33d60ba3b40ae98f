"""Names that collide with Python's, Java's or the engine's, and names and comments that mean harm."""

import inspect
import pickle
import pydoc

import pytest
from small_schemas import enum, field, file, load, message, set_of

import dynmsg


def test_fields_named_like_the_api_or_the_engine_work(zoo):
    cls = zoo["zoo3.Clashes"]
    values = {"class_": "a", "DESCRIPTOR": "b", "SerializePartialToString": 1, "ListFields": [2], "build_": "c"}
    values |= {"CopyFrom": zoo["zoo3.Pen"](area=3), "self": "d", "_base_": 4, "field": "e", "unknown_fields": "f"}
    built = cls(**values)
    parsed = cls.parseFrom(built.toByteArray())
    assert {name: getattr(parsed, name) for name in values} == values
    assert (parsed, hash(parsed), str(parsed)) == (built, hash(built), str(built))
    assert cls.parseFrom(parsed.toBuilder().addListFields(5).build().toByteArray()).ListFields == [2, 5]
    assert (parsed.getClass_(), parsed.getUnknownFields_(), parsed.getBuild()) == ("a", "f", "c")
    assert cls(**{"class": "a"}).getField("class") == "a"


def test_an_accessor_and_an_inherited_method_share_a_name_as_overloads(zoo):
    builder = zoo["zoo3.Clashes"].newBuilder().setField("x").setField("no", "y")
    assert (builder.getField(), builder.getField("no"), builder.getField_()) == ("x", "y", "x")
    assert builder.clearField().build() == zoo["zoo3.Clashes"](no="y")


def test_clashing_accessors_get_the_field_number_as_in_java():
    fields = [field("item", 1, label="LABEL_REPEATED"), field("item_count", 2), field("x2y", 3)]
    made = load(file("a", message("A", *fields)))["shop.A"](item=[7], item_count=5, x2y=1)
    assert (made.getItem1Count(), made.getItemCount2(), made.getX2Y()) == (1, 5, 1)


def test_a_free_name_goes_to_whoever_asks_for_it():
    schema = load(file("a", message("A", field("if", 1), field("if_", 2)), enum_type=[enum("E", "None", "None_")]))
    made = schema["shop.A"].parseFrom(b"\x08\x01\x10\x02")
    assert (made.if__, made.if_) == (1, 2)
    assert (schema["shop.E"].None__, schema["shop.E"].None_) == (0, 1)


AWKWARD = [
    *("__class__", "__init__", "__slots__", "__dict__", "__getattr__", "__hash__", "__signature__", "__x", "_", "__"),
    *("_type", "_changes", "_hash", "_reduction", "_name_", "_by_name", "mro", "Builder", "OrBuilder", "cls", "None"),
    *("Clear", "FromString", "HasField", "Extensions", "parseFrom", "name", "value", "values", "real", "UNRECOGNIZED"),
]


@pytest.mark.parametrize("name", AWKWARD)
def test_any_identifier_can_name_a_field_a_type_or_a_value(name):
    holder = message("Holder", field(name, 1, ".shop.Holder"), field("n", 2), extension_range=[{"start": 5, "end": 6}])
    outer = message("Outer", field("n", 1, f".shop.Outer.{name}"), nested_type=[message(name, field("n", 1))])
    scope = message("Scope", field("n", 1, ".shop.Scope.E"), enum_type=[enum("E", "ZERO", name)])
    extension = field("more", 5, extendee=".shop.Holder")
    schema = load(file("a", holder, outer, scope, message(name, field("n", 1)), extension=[extension]))
    for made in (
        schema["shop.Holder"](**{name: {name: {"n": 1, "shop.more": 2}}}),
        schema["shop.Outer"](n={"n": 1}),
        schema["shop.Scope"](n=name),
        schema[f"shop.{name}"](n=1),
    ):
        parsed = type(made).parseFrom(made.toByteArray())
        assert (parsed, hash(parsed), repr(parsed)) == (made, hash(made), repr(made))
        assert pickle.loads(pickle.dumps(parsed.toBuilder().mergeFrom(made).build())) == made
        assert len(inspect.signature(type(made)).parameters) == len(made.getDescriptor().fields)
    value = schema["shop.Scope.E"].valueOf(name)
    assert (value.getNumber(), value.getValueDescriptor().name) == (1, name)
    assert pickle.loads(pickle.dumps(value)) is value


def test_an_extension_without_a_package_does_not_hide_a_field():
    extendable = message("A", field("x", 1), extension_range=[{"start": 5, "end": 6}])
    cls = load(file("a", extendable, package="", extension=[field("x", 5, extendee=".A")]))["A"]
    assert cls.newBuilder().setField("(x)", 2).setField("x", 1).build().toByteArray() == b"\x08\x01\x28\x02"


PLACES = {
    "package": lambda name: file("a", message("A"), package=name),
    "message": lambda name: file("a", message(name)),
    "field": lambda name: file("a", message("A", field(name, 1))),
    "oneof": lambda name: file("a", message("A", field("x", 1, oneof_index=0), oneof_decl=[{"name": name}])),
    "enum": lambda name: file("a", enum_type=[enum(name, "X")]),
    "value": lambda name: file("a", message("A", enum_type=[enum("E", name)])),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", ["x=exit()", "a\nimport os", "1", "\x1b[2J", "{0}", "é", "../a", "QQ"])
def test_a_name_that_is_no_identifier_is_refused(place, name):
    data = set_of(PLACES[place](name)).SerializeToString().replace(b"QQ", b"\xff\xfe")
    with pytest.raises(dynmsg.SchemaError) as caught:
        dynmsg.load(data)
    assert str(caught.value).isprintable()


def test_a_files_name_cannot_reach_a_terminal():
    for proto in (file("\x1b[2J"), file("a", dependency=["\x1b[2J"])):
        with pytest.raises(dynmsg.SchemaError, match=r"'\\x1b\[2J' is not a valid name"):
            load(proto)


def test_comments_and_defaults_stay_text():
    harm = '"""\nraise SystemExit\n""" {self} %s \\'
    paths = ([4, 0], [4, 0, 2, 0], [4, 9], [4, -1], [99, 0], [4], [1, 0])
    locations = [{"path": path, "leading_comments": harm + "\x1b[2J\0"} for path in paths]
    declared = message("A", field("x", 1, "string", default_value=harm + "\x1b"))
    cls = load(file("a", declared, source_code_info={"location": locations}))["shop.A"]
    assert harm + r"\x1b[2J\x00" in cls.__doc__
    assert harm in cls.getX.__doc__
    assert cls().x == harm + "\x1b"
    assert "\x1b" not in pydoc.plaintext.document(cls)


def test_a_number_that_java_takes_for_an_index_is_refused():
    fields = [field("title", 1, "string"), field("field", 2, "string", label="LABEL_REPEATED")]
    builder = load(file("a", message("A", *fields)))["shop.A"](title="t", field=["a", "b"]).toBuilder()
    with pytest.raises(dynmsg.ArgumentValueError, match=r'getField_\(1\) for the element, or getField\("title"\)'):
        builder.getField(1)
    with pytest.raises(dynmsg.ArgumentValueError, match=r"setField_\(1, \.\.\.\)"):
        builder.setField(1, "x")
    builder.setField("title", "u")
    assert (builder.getField("title"), builder.getField(field=1), builder.getField_(1)) == ("u", "u", "b")


def test_a_list_named_extension_is_no_different():
    listed = field("extension", 1, label="LABEL_REPEATED")
    extendable = message("A", listed, extension_range=[{"start": 2, "end": 3}])
    cls = load(file("a", extendable, extension=[field("more", 2, extendee=".shop.A")]))["shop.A"]
    with pytest.raises(dynmsg.ArgumentValueError, match=r"getExtension_\(2\)"):
        cls(extension=[5, 6, 7]).getExtension(2)
