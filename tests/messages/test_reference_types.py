"""The whole generated API of five TensorFlow types. Each test also checks that it left no accessor out."""

import io

import pytest

import dynmsg
from dynmsg.tf import (
    AllocationDescription,
    CostGraphDef,
    DataType,
    KernelDef,
    KernelList,
    ResourceHandleProto,
    TensorDescription,
    TensorShapeProto,
)
from dynmsg.tf.eager import ResourceDtypeAndShape

SHAPE = TensorShapeProto(dim=[{"size": 2}])
DtypeAndShape = ResourceHandleProto.DtypeAndShape


def scalar(b, value, default=0):
    assert b("get{}") == default
    b("set{}", value)
    assert b("get{}") == value


def string(b, value):
    assert b("get{}Bytes") == b""
    b("set{}Bytes", "é".encode())
    scalar(b, value, "é")


def enum(b, value):
    b("set{}Value", 999)
    assert b("get{}Value") == 999
    scalar(b, value, DataType.UNRECOGNIZED)


def child(b, value):
    assert (b("has{}"), b("get{}"), b("get{}OrBuilder")) == (False, type(value)(), type(value)())
    b("merge{}", value)
    assert b("get{}Builder").clear() is b("get{}OrBuilder")
    assert (b("has{}"), b("get{}")) == (True, type(value)())
    b("set{}", value)


def children(b, values):
    (value,), empty = values, type(values[0])()
    b("addAll{}", [empty])
    b("add{}", 0, value.toBuilder())
    added = b("add{}Builder", 1)
    assert b("get{}Builder", 1) is b("get{}OrBuilder", 1) is b("get{}OrBuilderList")[1] is added
    assert [each.build() for each in b("get{}BuilderList")] == b("get{}List") == [value, empty, empty]
    b("set{}", 2, value)
    b("remove{}", 0)
    b("remove{}", 0)
    assert (b("get{}Count"), b("get{}", 0)) == (1, value)


DTYPE = enum, DataType.DT_HALF
TYPES = {
    ResourceHandleProto: {
        "device": (1, string, "gpu"),
        "container": (2, string, "localhost"),
        "name": (3, string, "v"),
        "hash_code": (4, scalar, 2**64 - 1),
        "maybe_type_name": (5, string, "Var"),
        "dtypes_and_shapes": (6, children, [DtypeAndShape(shape=SHAPE)]),
    },
    TensorDescription: {
        "dtype": (1, *DTYPE),
        "shape": (2, child, SHAPE),
        "allocation_description": (4, child, AllocationDescription(ptr=1)),
    },
    ResourceDtypeAndShape: {"dtype": (1, *DTYPE), "shape": (2, child, SHAPE)},
    KernelList: {"kernel": (1, children, [KernelDef(op="Abs")])},
    CostGraphDef.Node.OutputInfo: {
        "size": (1, scalar, 2**63 - 1),
        "alias_input_port": (2, scalar, -1),
        "shape": (3, child, SHAPE),
        "dtype": (4, *DTYPE),
    },
}


def full(cls):
    return cls(**{name: value for name, (_, _, value) in TYPES[cls].items()})


@pytest.mark.parametrize("cls", TYPES)
def test_every_named_accessor(cls):
    builder, called = cls.newBuilder(), set()
    for name, (number, exercise, value) in TYPES[cls].items():

        def call(pattern, *arguments, name=name):
            method = pattern.format(name.title().replace("_", ""))
            called.add(method)
            result = getattr(builder, method)(*arguments)
            if hasattr(cls, method) and "Builder" not in method:
                assert getattr(cls.parseFrom(builder.build().toByteArray()), method)(*arguments) == result
            elif "Builder" not in method:
                assert result is builder
            return result

        exercise(call, value)
        call("clear{}")
        assert name not in [field.name for field in builder.getAllFields()]
        exercise(call, value)
        assert getattr(builder, name) == value
        assert getattr(cls, f"{name.upper()}_FIELD_NUMBER") == number
    assert builder.build() == full(cls)
    assert set(dir(cls.Builder)) - set(dir(dynmsg.Builder)) - {"_type", "_reduction", "__match_args__"} == {
        *called,
        *TYPES[cls],
    }


@pytest.mark.parametrize("cls", TYPES)
def test_the_generic_builder_copies_it_field_by_field(cls):
    original, builder = full(cls), cls.getDefaultInstance().newBuilderForType()
    assert list(original.getAllFields()) == list(builder.getDescriptorForType().fields)
    for field, value in original.getAllFields().items():
        if isinstance(value, dynmsg.Message):
            builder.getFieldBuilder(field).mergeFrom(builder.newBuilderForField(field).mergeFrom(value))
        elif field.message_type:
            builder.addRepeatedField(field, {}).setRepeatedField(field, 0, original.getRepeatedField(field, 0))
            assert builder.getRepeatedFieldBuilder(field, 0).build() == value[0]
        else:
            assert builder.setField(field, value).hasField(field)
        assert builder.getField(field) == value != builder.clone().clearField(field).getField(field)
    assert builder.buildPartial().equals(original)
    assert (builder.isInitialized(), builder.getInitializationErrorString()) == (True, "")
    assert builder.clear().build() == cls.getDefaultInstance()


@pytest.mark.parametrize("cls", TYPES)
def test_it_goes_through_bytes_and_streams(cls):
    original, stream = full(cls), io.BytesIO()
    data = dynmsg.to_protobuf(original).SerializeToString()
    assert (original.toByteArray(), original.toByteString(), original.getSerializedSize()) == (data, data, len(data))
    original.writeDelimitedTo(stream)
    original.writeTo(stream)
    stream.seek(0)
    assert cls.parseDelimitedFrom(stream) == cls.parser().parseFrom(stream) == cls.newBuilder(original).build()
    assert cls.parseFrom(data).hashCode() == original.hashCode()
