"""Random edits, made to a Builder and to a plain google.protobuf message, which must then agree."""

import random

import pytest
from google.protobuf.message_factory import GetMessageClass
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from random_messages import random_message, zoo_class, zoo_schema

import dynmsg
from dynmsg._descriptors.engine import is_group_like, is_map, is_repeated

SEEDS = st.integers(0, 2**32).map(random.Random)
TYPES = ["zoo3.Pen", "zoo3.Scalars", "zoo2.Ticket", "zoo2023.Visit"]


def ours(value):
    """Convert a plain value to one that a builder takes."""
    return dynmsg.from_protobuf(value) if hasattr(value, "ListFields") else value


def held(plain, field):
    return plain.Extensions[field] if field.is_extension else getattr(plain, field.name)


def fields_of(plain):
    extensions = plain.DESCRIPTOR.file.pool.FindAllExtensions(plain.DESCRIPTOR)
    return sorted([*plain.DESCRIPTOR.fields, *extensions], key=lambda field: field.number)


def sample(rng, plain, field):
    """Return a value for a singular field, an element for a list, or a key and a value for a map."""
    while True:
        other = random_message(rng, type(plain), unknown_fields=True)
        if any(each is field for each, _ in other.ListFields()):
            value = held(other, field)
            if is_map(field):
                return min(value), value[min(value)]
            return value[0] if is_repeated(field) else value


def store(container, place, value):
    if hasattr(value, "ListFields"):
        container[place].CopyFrom(value)
    else:
        container[place] = value


class Calls:
    """Calls a field's named accessor or its reflective twin, as chance has it."""

    def __init__(self, rng, builder, field):
        self.rng, self.builder, self.field = rng, builder, field
        self.stem = field.message_type.name if is_group_like(field) else field.name.title().replace("_", "")

    def __call__(self, named, reflective, *arguments):
        if named and not self.field.is_extension and (not reflective or self.rng.random() < 0.5):
            name = named.format(self.stem)
            return getattr(self.builder, name)(*arguments)
        return getattr(self.builder, reflective)(self.rng.choice([self.field, self.field.number]), *arguments)


class Edits(RuleBasedStateMachine):
    @initialize(name=st.sampled_from(TYPES), rng=SEEDS)
    def start(self, name, rng):
        self.plain = random_message(rng, zoo_class(name), unknown_fields=True)
        self.builder = zoo_schema()[name].parseFrom(self.plain.SerializeToString()).toBuilder()
        self.earlier = []

    def place(self, rng):
        """Go down a few levels in both, through attached builders."""
        builder, plain = self.builder, self.plain
        while rng.random() < 0.5 and (fields := [field for field in fields_of(plain) if field.message_type]):
            field = rng.choice(fields)
            call, value = Calls(rng, builder, field), held(plain, field)
            if not is_repeated(field):
                value.SetInParent()
                builder, plain = call("get{}Builder", "getFieldBuilder"), value
            elif not is_map(field) and len(value):
                index = rng.randrange(len(value))
                builder, plain = call("get{}Builder", "getRepeatedFieldBuilder", index), value[index]
            elif is_map(field) and field.message_type.fields[1].message_type:
                key = rng.choice(["", "a"])
                builder, plain = call("put{}BuilderIfAbsent", None, key), value[key]
        return builder, plain

    @rule(rng=SEEDS)
    def edit_fields(self, rng):
        builder, plain = self.place(rng)
        for field in rng.choices(fields_of(plain), k=3):
            call, value = Calls(rng, builder, field), sample(rng, plain, field)
            if rng.random() < 0.2:
                call("clear{}", "clearField")
                plain.ClearExtension(field) if field.is_extension else plain.ClearField(field.name)
            elif is_map(field):
                self.edit_map(rng, call, held(plain, field), *value)
            elif is_repeated(field):
                self.edit_list(rng, call, held(plain, field), value)
            elif field.message_type and not field.is_extension and rng.random() < 0.5:
                call("merge{}", None, ours(value))
                held(plain, field).MergeFrom(value)
                held(plain, field).SetInParent()
            else:
                call("set{}", "setField", ours(value))
                if field.message_type:
                    held(plain, field).CopyFrom(value)
                elif field.is_extension:
                    plain.Extensions[field] = value
                else:
                    setattr(plain, field.name, value)

    def edit_list(self, rng, call, values, value):
        index = rng.randrange(len(values) + 1)
        if index == len(values):
            call("add{}", "addRepeatedField", ours(value))
            values.append(value)
        elif not call.field.message_type or call.field.is_extension or rng.random() < 0.4:
            call("set{}", "setRepeatedField", index, ours(value))
            store(values, index, value)
        elif rng.random() < 0.5:
            call("add{}", None, index, ours(value))
            values.insert(index, value)
        else:
            call("remove{}", None, index)
            del values[index]
        assert call("get{}Count", "getRepeatedFieldCount") == len(values)

    def edit_map(self, rng, call, entries, key, value):
        if len(entries) and rng.random() < 0.4:
            key = rng.choice(sorted(entries))
            call("remove{}", None, key)
            del entries[key]
        else:
            if rng.random() < 0.5:
                call("put{}", None, key, ours(value))
            else:
                call(None, "addRepeatedField", {"key": key, "value": ours(value)})
            store(entries, key, value)
        assert list(call("get{}Map", None)) == sorted(entries)

    @rule(rng=SEEDS)
    def merge(self, rng):
        builder, plain = self.place(rng)
        other = random_message(rng, type(plain), unknown_fields=True)
        builder.mergeFrom(rng.choice([other, ours(other), other.SerializeToString()]))
        plain.MergeFrom(other)

    @rule(rng=SEEDS)
    def clear(self, rng):
        builder, plain = self.place(rng)
        if plain.DESCRIPTOR.oneofs and rng.random() < 0.8:
            name = rng.choice(list(plain.DESCRIPTOR.oneofs)).name
            builder.clearOneof(name)
            plain.ClearField(name)
        else:
            builder.clear()
            plain.Clear()

    @rule(way=st.sampled_from(["clone", "rebuild", "reparse"]))
    def go_on_with_another_builder(self, way):
        built = self.builder.buildPartial()
        self.earlier.append((built, self.plain.SerializePartialToString()))
        if way == "reparse":
            built = built.parser().parsePartialFrom(built.toByteArray())
        self.builder = self.builder.clone() if way == "clone" else built.toBuilder()

    @invariant()
    def both_agree(self):
        cls = GetMessageClass(self.plain.DESCRIPTOR)
        now = self.builder.buildPartial(), self.plain.SerializePartialToString()
        for built, data in (now, *self.earlier[-2:]):
            expected = built.parser().parsePartialFrom(data)
            assert cls.FromString(built.toByteArray()) == cls.FromString(data)
            assert (built, hash(built)) == (expected, hash(expected))
        assert self.builder.isInitialized() == self.plain.IsInitialized()


TestEdits = Edits.TestCase
TestEdits.settings = settings(
    max_examples=25,
    stateful_step_count=15,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def built_anew(message):
    """Return an equal message that has no parsed part, and so is serialized without the engine."""
    builder = message.newBuilder()
    for field, value in message.getAllFields().items():
        if field.message_type:
            value = [built_anew(each) for each in value] if is_repeated(field) else built_anew(value)
        builder.setField(field, value)
    return builder.build()


@pytest.mark.parametrize("name", TYPES)
def test_a_message_built_from_nothing_gives_the_engines_bytes(name):
    rng = random.Random(name)
    for _ in range(150):
        plain = random_message(rng, zoo_class(name))
        data, expected = built_anew(ours(plain)).toByteArray(), plain.SerializeToString(deterministic=True)
        assert type(plain).FromString(data).SerializeToString(deterministic=True) == expected
        assert sorted(data) == sorted(expected)  # Only the order of a map's entries may differ.
