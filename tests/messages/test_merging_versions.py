"""A merge across versions keeps every value under its name, keeps it as an unknown field, or refuses."""

import random

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from random_messages import random_message
from small_schemas import enum, field, file, load, message, plain_pool

import dynmsg
from dynmsg._descriptors.engine import is_map, is_repeated

REPEATED = {"label": "LABEL_REPEATED"}
SCALARS = [
    "int32",
    "int64",
    "uint32",
    "uint64",
    "sint32",
    "sint64",
    "fixed32",
    "sfixed32",
    "fixed64",
    "sfixed64",
    "bool",
    "float",
    "double",
    "string",
    "bytes",
]
# As protobuf's guide has them: the types that can read each other's values.
COMPATIBLE = [{"int32", "int64", "uint32", "uint64", "bool", "enum"}, {"sint32", "sint64"}, {"string", "bytes"}]
COMPATIBLE += [{"fixed32", "sfixed32"}, {"fixed64", "sfixed64"}]


def random_schema(rng):
    """Return a file with `Top`, which holds `Part` by itself, in a list and in a map. `Part` holds `Top` again."""

    def scalars():
        types = rng.choices([*SCALARS, *[".shop.Kind"] * 4], k=4)
        return [field(f"f{n}", n, type, **rng.choice([{}, {}, REPEATED])) for n, type in enumerate(types, 1)]

    entry = message(
        "ByKeyEntry", field("key", 1, "int64"), field("value", 2, ".shop.Part"), options={"map_entry": True}
    )
    holders = [
        field("one", 5, ".shop.Part"),
        field("many", 6, ".shop.Part", **REPEATED),
        field("by_key", 7, ".shop.Top.ByKeyEntry", **REPEATED),
    ]
    top = message("Top", *scalars(), *holders, nested_type=[entry])
    part = message("Part", *scalars(), field("top", 5, ".shop.Top"))
    return file("a.proto", top, part, enum_type=[enum("Kind", *"ABCD")], syntax=rng.choice(["proto2", "proto3"]))


def some_fields(rng, proto, count=1):
    holder = rng.choice(proto.message_type)
    return holder, *rng.sample(list(holder.field[:4]), count)


def remove_field(rng, proto):
    holder = rng.choice(proto.message_type)
    del holder.field[rng.randrange(5)]


def remove_enum_value(rng, proto):
    del proto.enum_type[0].value[rng.randrange(1, 4)]


def change_type(rng, proto):
    _, chosen = some_fields(rng, proto)
    own = FieldDescriptorProto.Type.Name(chosen.type)[5:].lower() if chosen.HasField("type") else "enum"
    similar = next((sorted(group - {"enum"}) for group in COMPATIBLE if own in group), SCALARS)
    chosen.ClearField("type_name")
    chosen.type = FieldDescriptorProto.Type.Value("TYPE_" + rng.choice(rng.choice([similar, similar, SCALARS])).upper())


def narrow_map_key(rng, proto):
    proto.message_type[0].nested_type[0].field[0].type = FieldDescriptorProto.TYPE_INT32


def change_label(rng, proto):
    chosen = rng.choice(rng.choice(proto.message_type).field[:6])
    chosen.label = chosen.LABEL_OPTIONAL if chosen.label == chosen.LABEL_REPEATED else chosen.LABEL_REPEATED


def rename_field(rng, proto):
    some_fields(rng, proto)[1].name = "other"


def renumber_field(rng, proto):
    some_fields(rng, proto)[1].number = 20


def swap_fields(rng, proto):
    _, one, other = some_fields(rng, proto, 2)
    one.number, other.number = other.number, one.number


def join_in_oneof(rng, proto):
    holder = rng.choice(proto.message_type)
    holder.oneof_decl.add(name="choice")
    for chosen in holder.field[:2]:
        chosen.label, chosen.oneof_index = chosen.LABEL_OPTIONAL, 0


def swap_enum_values(rng, proto):
    one, other = rng.sample(list(proto.enum_type[0].value[1:]), 2)
    one.number, other.number = other.number, one.number


def rename_enum_value(rng, proto):
    rng.choice(proto.enum_type[0].value[1:]).name = "OTHER"


def change_syntax(rng, proto):
    proto.syntax = "proto2" if proto.syntax == "proto3" else "proto3"


CHANGES = [
    *(remove_field, remove_enum_value, change_type, narrow_map_key, change_label, rename_field, renumber_field),
    *(swap_fields, join_in_oneof, swap_enum_values, rename_enum_value, change_syntax),
]


def values_of(plain, declared):
    value = getattr(plain, declared.name)
    return list(value) if is_repeated(declared) else [value]


def is_kept(old, new):
    """Judge, with google.protobuf alone, whether a message has each value of the one whose bytes it was parsed from."""
    for theirs, value in old.ListFields():
        ours = new.DESCRIPTOR.fields_by_name.get(theirs.name)
        if ours is not new.DESCRIPTOR.fields_by_number.get(theirs.number):
            return False
        if ours is None:
            continue
        if is_map(theirs):
            entries = getattr(new, ours.name)
            kept = set(value) == set(entries) and all(is_kept(value[key], entries[key]) for key in value)
        elif theirs.message_type:
            olds, news = values_of(old, theirs), values_of(new, ours)
            kept = len(olds) == len(news) and all(map(is_kept, olds, news))
        else:
            kept = are_scalars_kept(old, theirs, new, ours)
        if not kept:
            return False
    return True


def are_scalars_kept(old, theirs, new, ours):
    names = {FieldDescriptorProto.Type.Name(declared.type)[5:].lower() for declared in (theirs, ours)}
    if len(names) > 1 and not any(names <= group for group in COMPATIBLE):
        return False
    olds = values_of(old, theirs)
    if theirs.enum_type and ours.enum_type:
        for value in filter(None, map(theirs.enum_type.values_by_number.get, olds)):
            if ours.enum_type.values_by_name.get(value.name) is not ours.enum_type.values_by_number.get(value.number):
                return False
    if is_repeated(theirs) and not is_repeated(ours) and (len(olds) > 1 or theirs.is_packed):
        return False
    if ours.enum_type and ours.enum_type.is_closed:
        while olds and olds[-1] not in ours.enum_type.values_by_number and -(2**31) <= olds[-1] < 2**31:
            olds.pop()  # It is an unknown field now, and those come last.
        if not olds:
            return is_repeated(ours) or not new.HasField(ours.name)
    if ours.has_presence and not new.HasField(ours.name):
        return False
    news = values_of(new, ours)
    if any(type(value) is bytes for value in news) and ours.type == ours.TYPE_STRING:
        return False
    return list(map(comparable, olds)) == list(map(comparable, news))


def comparable(value):
    if isinstance(value, float):
        return repr(value)
    return value.encode() if isinstance(value, str) else value


def versions(rng, change):
    first = random_schema(rng)
    second = FileDescriptorProto.FromString(first.SerializeToString())
    change(rng, second)
    return first, second


@pytest.mark.parametrize("change", CHANGES)
def test_a_merge_is_refused_just_where_the_engine_would_change_a_value(change):
    rng = random.Random(change.__name__)
    outcomes = set()
    for _ in range(12):
        source, target = rng.sample(versions(rng, change), 2)
        plain_source, plain_target = plain_pool(source)("shop.Top"), plain_pool(target)("shop.Top")
        our_source, our_target = load(source)["shop.Top"], load(target)["shop.Top"]
        for _ in range(10):
            old = random_message(rng, plain_source, unknown_fields=True)
            data = old.SerializeToString()
            try:
                new = plain_target.FromString(data)
            except Exception:  # Bytes that became a string, for which each engine has its own error.
                new = None
            given = rng.choice([old, our_source.parseFrom(data)])
            expected = new is not None and is_kept(old, new)
            outcomes.add(expected)
            if expected:
                merged = our_target.newBuilder().mergeFrom(given).build()
                assert merged == our_target.parseFrom(new.SerializeToString())
            else:
                with pytest.raises(dynmsg.LossError, match="from_dict") as caught:
                    our_target.newBuilder().mergeFrom(given)
                assert caught.value.kind == "guess"
    assert True in outcomes
    assert False in outcomes or change in (remove_field, remove_enum_value, change_syntax)


@pytest.mark.parametrize("change", [remove_field, remove_enum_value])
def test_going_to_an_older_version_and_back_gives_the_same_message(change):
    rng = random.Random(change.__name__)
    for _ in range(12):
        newer, older = versions(rng, change)
        if change is remove_enum_value:  # A closed enum's list cannot keep its order there.
            newer.syntax = older.syntax = "proto3"
        plain, new, old = plain_pool(newer)("shop.Top"), load(newer)["shop.Top"], load(older)["shop.Top"]
        for _ in range(10):
            start = new.parseFrom(random_message(rng, plain, unknown_fields=True).SerializeToString())
            assert new.newBuilder().mergeFrom(old.newBuilder().mergeFrom(start).build()).build() == start


def version(*fields, syntax="proto3", **rest):
    """Return the class of `Box`, which has these fields and holds itself."""
    own = {key: rest.pop(key) for key in ("oneof_decl", "extension_range", "options") if key in rest}
    box = message("Box", *fields, field("inner", 9, ".shop.Box"), **own)
    return load(file("a.proto", box, syntax=syntax, **rest))["shop.Box"]


def merged(cls, source):
    return cls.newBuilder().mergeFrom(source).build()


def test_a_refusal_names_the_place_and_no_value_and_changes_nothing():
    wide, narrow = version(field("n", 1, "int64")), version(field("n", 1))
    builder = narrow(n=1).toBuilder()
    with pytest.raises(dynmsg.LossError, match=r"inner\.n: .* does not fit in int32") as caught:
        builder.mergeFrom(wide(n=2, inner={"n": 5_000_000_000}))
    assert "000" not in str(caught.value)
    assert builder.build() == narrow(n=1)
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning, match="does not fit"):
        assert merged(narrow, wide(n=5_000_000_000)).n == 705_032_704


def test_the_conversions_from_and_to_protobuf_refuse_too():
    wide, narrow = version(field("n", 1, "int64")), version(field("n", 1))
    large = wide(n=2**40)
    plain_narrow = type(dynmsg.to_protobuf(narrow()))
    assert dynmsg.to_protobuf(wide(n=3), plain_narrow).n == 3
    for call in (
        lambda: dynmsg.to_protobuf(large, plain_narrow),
        lambda: dynmsg.from_protobuf(dynmsg.to_protobuf(large), narrow),
        lambda: dynmsg.from_protobuf(dynmsg.to_protobuf(large), schema=dynmsg.schema_of(narrow)),
    ):
        with pytest.raises(dynmsg.LossError, match="does not fit"):
            call()


@pytest.mark.parametrize("nest", [lambda box: box, lambda box: type(box)(inner={"inner": box})])
def test_an_unknown_field_may_not_displace_a_value_or_be_cut_short(nest):
    members = field("x", 1, "string", oneof_index=0), field("y", 2, "string", oneof_index=0)
    new = version(*members, field("n", 3), oneof_decl=[{"name": "choice"}])
    old = version(field("x", 1, "string"))
    edited = merged(old, new(y="y")).toBuilder().setX("x").build()
    with pytest.raises(dynmsg.LossError, match=r"x: .* y is in one oneof"):
        merged(new, nest(edited))
    with pytest.raises(dynmsg.LossError, match=r"n: .* does not fit"):
        merged(new, nest(merged(old, version(field("n", 3, "int64"))(n=2**40))))
    twice = old.newBuilder().mergeFrom(new(n=1)).mergeFrom(new(n=2)).build()
    assert merged(new, nest(twice)) == nest(new(n=2))


def test_a_value_that_a_closed_enum_lacked_may_not_replace_a_later_one():
    kind = field("kind", 1, ".shop.Kind")
    new, old = (version(kind, syntax="proto2", enum_type=[enum("Kind", *names)]) for names in ("ABC", "AB"))
    there = merged(old, new(kind="C"))
    assert merged(new, there) == new(kind="C")
    with pytest.raises(dynmsg.LossError, match="replaced by an unknown field"):
        merged(new, there.toBuilder().setKind("B").build())


def test_an_explicit_zero_overwrites_unless_it_would_come_back_as_a_default():
    implicit = version(field("n", 1))
    assert implicit(n=5).toBuilder().mergeFrom(version(field("n", 1), syntax="proto2")(n=0)).n == 0
    with pytest.raises(dynmsg.LossError, match="no presence"):
        merged(implicit, version(field("n", 1, default_value="7"), syntax="proto2")(n=0))


def test_an_alias_keeps_a_values_name():
    aliased = {**enum("Kind", "A", "NEW"), "options": {"allow_alias": True}}
    aliased["value"].append({"name": "OLD", "number": 1})
    kind = field("kind", 1, ".shop.Kind")
    new, old = version(kind, enum_type=[aliased]), version(kind, enum_type=[enum("Kind", "A", "OLD")])
    assert merged(new, merged(old, new(kind="NEW"))) == new(kind="OLD")


def test_a_time_does_not_become_a_duration():
    timed, lasting = (
        version(field("t", 1, f".google.protobuf.{name}"), dependency=[f"google/protobuf/{name.lower()}.proto"])
        for name in ("Timestamp", "Duration")
    )
    with pytest.raises(dynmsg.LossError, match=r"would be read as a google.protobuf.Duration"):
        merged(lasting, timed(t={"seconds": 1}))


def test_a_file_of_records_takes_versions_that_agree(tmp_path):
    wide, narrow = version(field("n", 1, "int64")), version(field("n", 1))
    assert dynmsg.write_records(tmp_path / "a.tfrecord", [narrow(n=1), wide(n=2), dynmsg.to_protobuf(wide(n=3))]) == 3
    with pytest.raises(dynmsg.LossError, match="record 1"):
        dynmsg.write_records(tmp_path / "b.tfrecord", [narrow(n=1), wide(n=2**40)])
    assert not (tmp_path / "b.tfrecord").exists()


def test_the_extensions_of_a_message_set_are_compared():
    def set_with(name):
        holder = message("Set", options={"message_set_wire_format": True}, extension_range=[{"start": 4, "end": 99}])
        item = message("Item", field(name, 1), extension=[field("item", 5, ".shop.Item", extendee=".shop.Set")])
        return load(file("a.proto", holder, item))["shop.Set"]

    filled = set_with("a").newBuilder().setExtension(5, {"a": 1}).build()
    assert merged(set_with("a"), filled) == filled
    with pytest.raises(dynmsg.LossError, match="that of b"):
        merged(set_with("b"), filled)
