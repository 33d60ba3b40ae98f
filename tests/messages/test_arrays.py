"""Repeated fields take and give NumPy arrays, with the same results as element by element."""

import ml_dtypes
import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg

DTYPES = {
    "doubles": "float64",
    "floats": "float32",
    "int32s": "int32",
    "int64s": "int64",
    "uint32s": "uint32",
    "uint64s": "uint64",
    "sint32s": "int32",
    "sint64s": "int64",
    "fixed32s": "uint32",
    "fixed64s": "uint64",
    "sfixed32s": "int32",
    "sfixed64s": "int64",
    "bools": "bool",
}


@pytest.fixture
def Scalars(zoo):
    return zoo["zoo3.Scalars"]


def sample(dtype, size):
    """Return random numbers from the dtype's whole range."""
    random = np.random.default_rng(size)
    if dtype == "bool":
        return random.random(size) < 0.5
    if dtype.startswith("float"):
        return np.resize([np.finfo(dtype).max, -np.inf, -0.0, *random.normal(size=size)], size).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, endpoint=True)


@pytest.mark.parametrize("size", [0, 3, 5000])
@pytest.mark.parametrize(("field", "dtype"), DTYPES.items())
def test_an_array_goes_in_and_out_as_its_elements_do(Scalars, field, dtype, size):
    array = sample(dtype, size)
    built = Scalars(a_string="before", **{field: array}, strings=["after"])
    assert built == Scalars(a_string="before", **{field: array.tolist()}, strings=["after"])
    for message in (built, Scalars.parseFrom(built.toByteArray())):
        out = np.asarray(getattr(message, field))
        assert (out.dtype, out.tobytes()) == (array.dtype, array.tobytes())


@pytest.mark.parametrize("size", [3, 5000])
def test_no_array_shares_memory_with_a_message(Scalars, size):
    array = np.ones(size, "float32")
    built = Scalars(floats=array)
    array[0] = 2
    for message in (built, Scalars.parseFrom(built.toByteArray())):
        np.asarray(message.floats)[0] = 3
        assert message.floats[0] == 1


@pytest.mark.parametrize("parsed", [False, True])
def test_edits_show_in_the_array(Scalars, parsed):
    message = Scalars(floats=np.arange(5000))
    builder = (Scalars.parseFrom(message.toByteArray()) if parsed else message).toBuilder()
    builder.setFloats(1, -1).addFloats(-2).addAllFloats(np.array([-3, -4]))
    expected = [0, -1, *range(2, 5000), -2, -3, -4]
    assert np.asarray(builder.floats).tolist() == expected
    assert Scalars.parseFrom(builder.build().toByteArray()).floats == expected
    assert np.asarray(builder.floats[1:3]).tolist() == [-1, 2]


def test_a_long_field_that_is_not_packed_converts():
    field = {"name": "values", "number": 1, "label": "LABEL_REPEATED", "type": "TYPE_FLOAT"}
    file = {"name": "a.proto", "message_type": [{"name": "Loose", "field": [field]}]}
    Loose = dynmsg.load(FileDescriptorSet(file=[file]))["Loose"]
    parsed = Loose.parseFrom(Loose(values=np.arange(5000)).toByteArray())
    assert np.asarray(parsed.values).tolist() == list(range(5000))


@pytest.mark.parametrize(
    ("field", "array"),
    [
        ("floats", np.arange(6, dtype=">f8")[::2]),
        ("floats", np.array([0, 2, 4], ml_dtypes.bfloat16)),
        ("floats", np.array([0, 2, 4], ml_dtypes.float8_e5m2)),
        ("floats", np.ma.array([0, 2, 4])),
        ("int32s", np.array([0, 2, 4], "uint64")),
        ("int32s", np.array([0, 2, 4], ml_dtypes.int4)),
        ("fixed64s", np.array([0, 2, 4], ">i2")),
        ("int64s", np.array([0, 2, 4], object)),
    ],
)
def test_other_layouts_and_dtypes_convert(Scalars, field, array):
    assert getattr(Scalars(**{field: array}), field) == [0, 2, 4]


@pytest.mark.parametrize(
    ("field", "array", "words"),
    [
        ("int32s", np.array([1, 2**40]), "got 1099511627776"),
        ("fixed32s", np.array([1, -1]), "got -1"),
        ("int64s", np.array([2**63], "uint64"), "expected int64"),
        ("int32s", np.array([1.0]), "expected an int"),
        ("int32s", np.array([True]), "expected an int"),
        ("bools", np.array([1]), "expected a bool"),
        ("floats", np.array([1, 1e39]), "out of range"),
        ("floats", np.array([1j]), "expected a number"),
        ("floats", np.ones((2, 2)), "one dimension"),
        ("floats", np.ma.array([1.0, 2.0], mask=[False, True]), "expected a number"),
    ],
)
def test_an_array_that_does_not_fit_changes_nothing(Scalars, field, array, words):
    builder = Scalars.newBuilder()
    with pytest.raises(dynmsg.Error, match=f"Scalars.{field}: .*{words}"):
        builder.setField(field, array)
    assert builder.build() == Scalars()


def test_other_kinds_of_field_give_arrays_too(Scalars):
    message = Scalars(diets=np.array([2, 77]), strings=np.array(["a", "é"]), blobs=[b"a\0"])
    assert (np.asarray(message.diets).tolist(), np.asarray(message.diets).dtype) == ([2, 77], "int32")
    assert np.asarray(message.strings).tolist() == ["a", "é"]
    assert np.asarray(message.blobs).tolist() == [b"a\0"]
    assert np.asarray(Scalars(int32s=[1]).int32s, "float64").dtype == "float64"
