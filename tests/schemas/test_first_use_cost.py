"""The work grows with the types and fields that are used. It is counted in lines of Python, so no clock is needed."""

import pickle
import random
import sys

import pytest
from small_schemas import enum, field, file, load, message

import dynmsg
from dynmsg._descriptors.type_graph import gathered


def lines_run(work, *arguments):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work(*arguments)
    finally:
        sys.settrace(previous)
    return count


def linked(count, *fields_of, **parts):
    """Return a file with the types `T0`, `T1` and so on. Each function makes one more field for a type's number."""
    types = [message(f"T{n}", field("id", 1), *(make(n) for make in fields_of)) for n in range(count)]
    return file("all.proto", *types, *parts.pop("messages", ()), **parts)


def chain(count):
    return linked(count, lambda n: field("next", 2, f".shop.T{min(n + 1, count - 1)}"))


def cycle(count):
    return linked(count, lambda n: field("next", 2, f".shop.T{(n + 1) % count}"))


def extended_hub(count):
    hub = message("Hub", extension_range=[{"start": 1, "end": count + 1}])
    extensions = [field(f"t{n}", n + 1, f".shop.T{n}", extendee=".shop.Hub") for n in range(count)]
    return linked(count, lambda n: field("hub", 2, ".shop.Hub"), messages=[hub], extension=extensions)


def one_large_enum(count):
    kinds = enum("Kind", *(f"K{n}" for n in range(count)))
    return linked(count, lambda n: field("kind", 2, ".shop.Kind"), enum_type=[kinds])


def use_each_type(schema, count):
    for n in range(count):
        cls = schema.find(f"T{n}")
        made = cls(id=1, kind=1) if hasattr(cls, "kind") else cls(id=1)
        assert {cls.parseFrom(made.toByteArray()), pickle.loads(pickle.dumps(made))} == {made}
        assert dynmsg.decode(dynmsg.encode(made, format="json"), cls, format="json") == made
        assert dynmsg.from_protobuf(dynmsg.to_protobuf(made)) == made
        assert dynmsg.get(made, "..id") == 1
        assert "id: 2" in str(dynmsg.edit(made, "id = 2"))


@pytest.mark.parametrize("shape", [chain, cycle, extended_hub, one_large_enum])
def test_ten_times_the_types_take_ten_times_the_work(shape):
    _, few, many = (lines_run(use_each_type, load(shape(count)), count) for count in (2, 15, 150))
    assert many < 11 * few


def set_each_field(cls, count):
    builder = cls.newBuilder()
    for n in range(count):
        single = cls(**{f"f{n}": 1})
        assert f"f{n}=1" in repr(single)
        builder.mergeFrom(single.toByteArray()).setField(f"f{n}", 2)
    made = builder.build()
    assert cls(**dynmsg.to_dict(made)) == made


@pytest.mark.plain
@pytest.mark.parametrize("members", [1, 2, 1000], ids=["optional", "pairs", "one oneof"])
def test_ten_times_the_fields_take_ten_times_the_work(members):
    def wide(count):
        fields = [field(f"f{n}", n + 1, oneof_index=n // members, proto3_optional=members == 1) for n in range(count)]
        oneofs = [{"name": f"_f{n}"} for n in range(0, count, members)]
        return load(file("wide.proto", message("Wide", *fields, oneof_decl=oneofs), syntax="proto3"))["shop.Wide"]

    _, few, many = (lines_run(set_each_field, wide(count), count) for count in (2, 70, 700))
    assert many < 11 * few


def test_one_field_of_a_wide_type_serializes_as_in_the_engine():
    cls = load(file("wide.proto", message("Wide", *(field(f"f{n}", 300 - n) for n in range(200)))))["shop.Wide"]
    values = {"f0": 1, "f150": 2, "f7": 3}
    expected = type(dynmsg.to_protobuf(cls()))(**values).SerializeToString()
    assert cls(**values).toByteArray() == expected
    unknown = dynmsg.UnknownFieldSet.parseFrom(b"\x08\x01")
    assert cls(**values).toBuilder().setUnknownFields(unknown).build().toByteArray() == expected + b"\x08\x01"


@pytest.mark.parametrize("seed", range(20))
def test_what_types_can_contain_is_the_same_in_any_order_of_asking(seed):
    chance = random.Random(seed)
    links = [chance.sample(range(12), chance.randrange(3)) for _ in range(12)]
    types = [message(f"T{n}", *(field(f"f{to}", to + 1, f".shop.T{to}") for to in links[n])) for n in range(12)]
    schema, known = load(file("all.proto", *types)), {}
    for start in chance.sample(range(12), 12):
        within = {start}
        for _ in range(12):
            within |= {to for n in within for to in links[n]}
        bits = gathered(schema[f"shop.T{start}"].getDescriptor(), lambda found: 1 << int(found.name[1:]), known)
        assert bits == sum(1 << n for n in within)


@pytest.mark.parametrize("name", [99, 101, 2**32 + 100, -1, "(shop.note", "note", ".shop.note", "shop.other"])
def test_only_its_own_names_find_an_extension(name):
    ranges = [{"start": 100, "end": 200}]
    extensions = [field("note", 100, extendee=".shop.A"), field("other", 101, extendee=".shop.B")]
    types = message("A", extension_range=ranges), message("B", extension_range=ranges)
    builder = load(file("all.proto", *types, extension=extensions))["shop.A"].newBuilder()
    with pytest.raises(dynmsg.ArgumentValueError, match="there is no field"):
        builder.getField(name)
    assert builder.setField(100, 7).getField("shop.note") == builder.getField("(shop.note)") == 7
