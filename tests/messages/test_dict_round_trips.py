"""What `to_dict` gives goes back through constructors and `from_dict`, also into another version of the type."""

import random

import pytest
from google.protobuf import json_format, struct_pb2
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from small_schemas import enum, field, file, load, message

import dynmsg
from dynmsg._descriptors.engine import PURE_PYTHON

# The names of the well-known types' own fields, and the keys that mean something elsewhere in a dict.
AWKWARD_KEYS = ["fields", "values", "number_value", "string_value", "null_value", "struct_value", "@type", "[a.b]", ""]


def random_messages(name, count):
    """Yield messages of a type, each with the google.protobuf message that it was parsed from."""
    rng = random.Random(f"dicts of {name}")
    for _ in range(count):
        raw = random_message(rng, zoo_class(name))
        yield zoo_schema()[name].parseFrom(type(raw).SerializeToString(raw)), raw


def same_content(one, other):
    """An Any compares by its bytes, in which the entries of a map may come in another order."""
    return one == other or dynmsg.encode(one, format="text") == dynmsg.encode(other, format="text")


@pytest.mark.parametrize("defaults", [False, True])
@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_messages_come_back_from_their_dicts(name, defaults):
    for original, _ in random_messages(name, 80):
        cls, plain = type(original), dynmsg.to_dict(original, defaults=defaults)
        assert same_content(cls(**plain), original), plain
        assert dynmsg.from_dict(cls, plain) == cls(**plain)


@pytest.mark.parametrize("name", ["zoo3.Pen", "zoo3.Scalars", "zoo2.Ticket", "zoo2023.Visit"])
def test_the_zeros_are_those_that_protobuf_prints(name):
    for original, raw in random_messages(name, 30):
        theirs = json_format.MessageToDict(
            raw, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        declared = set(raw.DESCRIPTOR.fields_by_name)  # Its versions spell extensions in different ways.
        assert dynmsg.to_dict(original, defaults=True).keys() & declared == theirs.keys() & declared


def test_zeros_are_added_at_every_depth_and_in_the_order_of_numbers():
    fields = [field("n", 1), field("size", 2, ".shop.Size"), field("more", 3, ".shop.A", label="LABEL_REPEATED")]
    sizes = [enum("Size", "SMALL")]
    A = load(file("a.proto", message("A", *fields, field("next", 4, ".shop.A")), enum_type=sizes, syntax="proto3"))
    plain = dynmsg.to_dict(A["shop.A"](more=[{}]), defaults=True)
    assert list(plain.items()) == [("n", 0), ("size", "SMALL"), ("more", [{"n": 0, "size": "SMALL", "more": []}])]


def random_data(rng, depth=0):
    kind = rng.randrange(4 if depth < 3 else 1)
    if kind == 0:
        return rng.choice([None, True, 0, 1.5, "", "a"])
    if kind == 1:
        return [random_data(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {key: random_data(rng, depth + 1) for key in rng.sample(AWKWARD_KEYS, rng.randrange(3))}


def test_a_dict_for_a_struct_or_a_value_is_data_whatever_its_keys(zoo):
    rng, Known = random.Random(1), zoo["zoo3.Known"]
    for _ in range(300):
        data = random_data(rng)
        expected = json_format.ParseDict(data, struct_pb2.Value()).SerializeToString()
        values = {"value": data, "struct": data} if isinstance(data, dict) else {"value": data}
        builder = Known.newBuilder()
        for name, value in values.items():
            builder.setField(name, value)
        known = builder.build()
        assert known.value == type(known.value).parseFrom(expected)
        assert known == Known(**values) == dynmsg.from_dict(Known, values) == dynmsg.edit(Known(), *values.items())
        assert dynmsg.to_dict(known) == values


def test_data_may_hold_structs_and_values_of_any_schema(zoo):
    generated = json_format.ParseDict({"fields": [1]}, struct_pb2.Struct())
    other = dynmsg.from_protobuf(generated)
    data = [generated, other, generated["fields"], generated.fields["fields"], other.fields["fields"]]
    assert dynmsg.to_dict(zoo["zoo3.Known"](list=data)) == {"list": [{"fields": [1]}] * 2 + [[1]] * 3}


def test_none_is_null_for_a_value_and_leaves_any_other_field_unset(zoo):
    known = zoo["zoo3.Known"](value=None, struct=None, count=None, list=None)
    assert [descriptor.name for descriptor in known.getAllFields()] == ["value"]
    assert known.value.hasField("null_value")


def test_an_any_is_made_of_its_dict_also_by_its_own_class(zoo):
    Known = zoo["zoo3.Known"]
    ticket = zoo["zoo2.Ticket"](**{"[zoo2.perks]": ["tea"], "next": {"[zoo2.discount]": 0}})
    for content in (ticket, Known(any=ticket), Known(value=None).value, Known(count=0).count):
        holder = Known(any=content).any
        plain = dynmsg.to_dict(holder)
        assert type(holder)(**dict(reversed(plain.items()))) == holder == Known.newBuilder().setAny(plain).any


def test_a_fault_in_an_anys_dict_has_its_place(zoo):
    Known = zoo["zoo3.Known"]
    with pytest.raises(dynmsg.NotFoundError, match=r"zoo3\.Known\.any: .* no type for .*no\.Such"):
        Known(any={"@type": "a/no.Such"})
    with pytest.raises(TypeError, match=r"zoo3\.Known\.anys\.annex\.label: expected"):
        Known(anys=[{"@type": "a/zoo3.Pen", "annex": {"label": 1}}])


@pytest.mark.skipif(PURE_PYTHON, reason="that engine parses no such string")
def test_a_string_that_is_not_utf8_comes_back(zoo):
    Ticket = zoo["zoo2.Ticket"]
    strings = b"\x0a\x01\xff\x62\x01\xfe\x72\x06\x0a\x01\xfd\x12\x01\xfc"
    ticket = Ticket.parseFrom(strings + b"\x5a\x03\x0a\x01\xfb")
    assert Ticket(**dynmsg.to_dict(ticket)) == dynmsg.from_dict(Ticket, dynmsg.to_dict(ticket)) == ticket
    with pytest.raises(TypeError):
        Ticket(title=b"text")
    with pytest.raises(ValueError, match="UTF-8"):
        zoo["zoo3.Pen"](label=b"\xff")


def renumbered(rng, schema):
    """Return a schema in which the zoo's fields and its enums' values, but for the first, have swapped numbers."""

    def shuffle(declarations):
        numbers = sorted({declaration.number for declaration in declarations})
        moved = dict(zip(numbers, rng.sample(numbers, len(numbers)), strict=True))
        for declaration in declarations:
            declaration.number = moved[declaration.number]

    files = schema.descriptor_set().file
    holders = [proto for proto in files if proto.package.startswith("zoo")]
    for holder in holders:
        for declared in holder.enum_type:
            shuffle([value for value in declared.value if value.number != declared.value[0].number])
        shuffle(holder.extension)
        for inner in getattr(holder, "message_type", None) or getattr(holder, "nested_type", ()):
            if not inner.options.map_entry:
                shuffle(inner.field)
                holders.append(inner)
    return dynmsg.load(files)


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_messages_cross_to_a_version_with_other_numbers_and_back(name):
    other = renumbered(random.Random(name), zoo_schema())[name]
    moved = 0
    for original, _ in random_messages(name, 40):
        crossed = dynmsg.from_dict(other, dynmsg.to_dict(original))
        lines = (sorted(dynmsg.encode(version, format="text").splitlines()) for version in (crossed, original))
        assert next(lines) == next(lines)
        assert same_content(dynmsg.from_dict(type(original), dynmsg.to_dict(crossed)), original)
        moved += crossed.toByteArray() != original.toByteArray()
    assert moved > 20


def version(*fields, values=("NONE", "CAT"), **rest):
    return load(file("m.proto", message("M", *fields, **rest), enum_type=[enum("Kind", *values)]))["shop.M"]


def test_a_value_crosses_to_another_encoding():
    old = version(field("n", 1, "int32"), field("wide", 2, "int64"))(n=-7, wide=5)
    New = version(field("n", 1, "sint32"), field("wide", 2, "fixed32"))
    assert dynmsg.from_dict(New, dynmsg.to_dict(old)) == New(n=-7, wide=5)


def test_what_the_other_version_cannot_hold_is_refused():
    Old = version(field("n", 1, "int64"), field("x", 2), field("y", 3), field("kind", 4, ".shop.Kind"), field("z", 5))
    rivals = field("x", 2, oneof_index=0), field("y", 3, oneof_index=0)
    New = version(field("n", 1), *rivals, field("kind", 4, ".shop.Kind"), values=["NONE"], oneof_decl=[{"name": "o"}])
    refusals = [({"n": 5 * 10**9}, "n: "), ({"x": 1, "y": 2}, "both"), ({"kind": "CAT"}, "CAT"), ({"z": 1}, "no field")]
    for values, words in refusals:
        with pytest.raises(dynmsg.Error, match=words):
            dynmsg.from_dict(New, dynmsg.to_dict(Old(**values)))
