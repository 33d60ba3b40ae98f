"""Tensors and Examples convert to and from arrays, and show their first values."""

import struct
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import dynmsg
from dynmsg._packs.tensorflow.tensors.tensor_view import TensorView
from dynmsg.tf import Example, GraphDef, NodeDef, TensorProto, example_from_dict, example_to_dict, from_numpy, to_numpy

summary = TensorView().summary

SMALL_FLOATS = "float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz float4_e2m1fn"
DTYPES = {
    "DT_FLOAT": "float32",
    "DT_DOUBLE": "float64",
    "DT_HALF": "float16",
    **{f"DT_{name.upper()}": name for name in ["bool", "complex64", "complex128"]},
    **{f"DT_{sign.upper()}INT{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"DT_Q{name.upper()}": [(f"q{name}", name)] for name in ["int8", "uint8", "int16", "uint16", "int32"]},
    **{
        f"DT_{name.upper()}": getattr(ml_dtypes, name)
        for name in f"bfloat16 int4 uint4 int2 uint2 {SMALL_FLOATS}".split()
    },
}


def tensor(dtype, shape, **fields):
    return TensorProto(dtype=dtype, tensor_shape={"dim": [{"size": size} for size in shape]}, **fields)


def reread(message):
    return type(message).parseFrom(message.toByteArray())


def same(one, other):
    return (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())


@pytest.mark.parametrize(("name", "dtype"), DTYPES.items())
def test_every_dtype_makes_the_round_trip(name, dtype):
    array = np.array([[1, -2, 0], [0, 1, -1]]).astype(dtype)
    repeated = np.broadcast_to(array[:1, 1:2], (3, 2))
    for each in (array, array.T, array[:0], array[:1, :1].reshape(()), repeated):
        made = reread(from_numpy(each))
        assert made.dtype.name == name
        assert same(to_numpy(made), each)
        assert to_numpy(made).flags.writeable
    assert not from_numpy(repeated).tensor_content


@pytest.mark.parametrize(
    ("made", "values"),
    [
        (tensor("DT_FLOAT", [2, 2], float_val=[1, 2.5]), [[1, 2.5], [2.5, 2.5]]),
        (tensor("DT_FLOAT", [2], tensor_content=struct.pack("<2f", 1, 2), float_val=[9]), [1, 2]),
        (tensor("DT_DOUBLE", [2]), [0, 0]),
        (tensor("DT_INT64", [], int64_val=[-(2**63)]), -(2**63)),
        (tensor("DT_UINT64", [1], uint64_val=[2**64 - 1]), [2**64 - 1]),
        (tensor("DT_INT8", [3], int_val=[127, -128]), [127, -128, -128]),
        (tensor("DT_INT4", [3], int_val=[7, -8]), [7, -8, -8]),
        (tensor("DT_INT4", [2], tensor_content=b"\x0f\xfe"), [-1, -2]),
        (tensor("DT_UINT2", [2], int_val=[3]), [3, 3]),
        (tensor("DT_BOOL", [3], tensor_content=b"\0\1\2"), [False, True, True]),
        (tensor("DT_HALF", [3], half_val=[0x3E00, 0xC000, -0x4000]), [1.5, -2, -2]),
        (tensor("DT_BFLOAT16", [1], half_val=[0x3FC0]), [1.5]),
        (tensor("DT_FLOAT8_E5M2", [3], float8_val=b"\x3e\xc0"), [1.5, -2, -2]),
        (tensor("DT_COMPLEX64", [3], scomplex_val=[1, 2, 3, -4]), [1 + 2j, 3 - 4j, 3 - 4j]),
        (tensor("DT_COMPLEX128", [2]), [0j, 0j]),
        (tensor("DT_STRING", [3], string_val=[b"", b"a\0"]), [b"", b"a\0", b"a\0"]),
        (tensor("DT_STRING", [2]), [b"", b""]),
        (tensor("DT_STRING", [3], tensor_content=b"\x80\x01\0\1" + b"a" * 128 + b"b"), [b"a" * 128, b"", b"b"]),
    ],
)
def test_every_encoding_is_read_and_shown(made, values):
    array = to_numpy(reread(made))
    assert array.tolist() == values
    shown = [complex(value) if isinstance(value, str) else value for value in summary(made)["values"]]
    assert shown == array.reshape(-1).tolist()


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (TensorProto(), "dtype DT_INVALID has no array form"),
        (tensor("DT_RESOURCE", []), "dtype DT_RESOURCE has no array form"),
        (tensor("DT_VARIANT", []), "dtype DT_VARIANT has no array form"),
        (tensor(77, []), "dtype 77 has no array form"),
        (tensor("DT_FLOAT", [2], tensor_content=bytes(4)), r"expected 8 bytes for DT_FLOAT of shape \[2\], got 4"),
        (tensor("DT_FLOAT", [2], tensor_content=bytes(9)), "expected 8 bytes"),
        (tensor("DT_FLOAT", [0], tensor_content=bytes(4)), "expected 0 bytes"),
        (tensor("DT_FLOAT", [2], float_val=[1, 2, 3]), "at most 2 values"),
        (tensor("DT_STRING", [], string_val=[b"a", b"b"]), "at most 1 values"),
        (tensor("DT_FLOAT", [2], int_val=[1, 2]), "int_val: expected the values of DT_FLOAT in float_val"),
        (tensor("DT_COMPLEX64", [2], scomplex_val=[1, 2, 3]), "expected pairs"),
        (tensor("DT_UINT8", [2], int_val=[1, 256]), "from 0 to 255, got 256"),
        (tensor("DT_INT4", [1], int_val=[-9]), "from -8 to 7, got -9"),
        (tensor("DT_HALF", [1], half_val=[2**16]), "got 65536"),
        (tensor("DT_FLOAT", [-1, -1]), "fully known shape"),
        (TensorProto(dtype="DT_FLOAT", tensor_shape={"unknown_rank": True}), "unknown rank"),
        (tensor("DT_FLOAT", [1] * 255), "at most 254 dimensions"),
        (tensor("DT_FLOAT", [2**40, 2**40]), "has more than"),
        (tensor("DT_STRING", [2], tensor_content=b"\1\1a"), "not the lengths and strings"),
        (tensor("DT_STRING", [1], tensor_content=b"\1ab"), "not the lengths and strings"),
        (tensor("DT_STRING", [2], tensor_content=b"\0\x80"), "not the lengths and strings"),
        (tensor("DT_STRING", [2**60], tensor_content=b"\0"), "not the lengths and strings"),
    ],
)
def test_a_tensor_that_makes_no_array_is_refused_and_has_no_summary(made, words):
    with pytest.raises(dynmsg.ArgumentValueError, match=words):
        to_numpy(made)
    assert summary(made) is None


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (tensor("DT_FLOAT", [2**20, 2**20], float_val=[1, 2]), "past the limit of 2 GiB"),
        (tensor("DT_FLOAT", [1] * 100), "past NumPy's limits"),
        (tensor("DT_FLOAT", [2**62]), "past NumPy's limits"),
        (tensor("DT_FLOAT", [0, 2**62, 2**62]), "past NumPy's limits"),
    ],
)
def test_limits_are_refused_at_once(made, words):
    with pytest.raises(dynmsg.ArgumentValueError, match=words):
        to_numpy(made)


@pytest.mark.parametrize(
    ("made", "value"),
    [
        (tensor("DT_FLOAT", [2**20, 2**20], float_val=[0.5]), 0.5),
        (tensor("DT_INT32", [2**20, 2**20]), 0),
        (tensor("DT_STRING", [2**20, 2**20], string_val=[b"a"]), b"a"),
    ],
)
def test_a_huge_splat_is_never_expanded(made, value):
    array = to_numpy(made)
    assert (array.shape, array.strides, array[-1, -1], array.flags.writeable) == ((2**20, 2**20), (0, 0), value, False)
    assert from_numpy(array).getSerializedSize() < 30
    assert summary(made) == {"dtype": made.dtype.name, "shape": [2**20, 2**20], "values": [*[value] * 8, ...]}


def test_a_summary_has_the_first_values_in_few_digits():
    assert summary(from_numpy(np.arange(1, 10, dtype="float32") / 10))["values"][6:] == [0.7, 0.8, ...]
    assert summary(from_numpy(np.arange(8)))["values"] == list(range(8))


@pytest.mark.parametrize("name", ["float16", "bfloat16", *SMALL_FLOATS.split()])
def test_a_summary_decodes_small_floats_as_ml_dtypes_does(name):
    dtype = np.dtype(name)
    patterns = np.arange(16 if name.startswith("float4") else 256, dtype=f"u{dtype.itemsize}")
    if dtype.itemsize == 2:
        patterns = np.concatenate([patterns << 8, patterns << 7, patterns * 257])
    for row in patterns.view(dtype).reshape(-1, 8):
        assert repr(np.float32(summary(from_numpy(row))["values"]).tolist()) == repr(row.astype("float32").tolist())


def test_from_numpy_takes_what_numpy_takes():
    assert from_numpy(np.array([1, 2], ">i4")) == tensor("DT_INT32", [2], tensor_content=struct.pack("<2i", 1, 2))
    assert to_numpy(from_numpy([[1.5], [2]])).tolist() == [[1.5], [2]]
    assert from_numpy([b"a\0", "é"]) == tensor("DT_STRING", [2], string_val=[b"a\0", "é".encode()])
    assert from_numpy(np.array([["a", "b"], ["c", "d"]]).T).string_val == [b"a", b"c", b"b", b"d"]
    assert from_numpy(b"\0") == tensor("DT_STRING", [], string_val=[b"\0"])


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array(["2020-01-01"], "datetime64[D]"), "no dtype for"),
        (np.zeros(1, [("qint8", "f4")]), "no dtype for"),
        (np.zeros(1, [("float32", "f4")]), "no dtype for"),
        (np.zeros(1, [("qint8", "i1"), ("other", "i1")]), "no dtype for"),
        (["a", 1], "got int 1"),
        (None, "got None"),
        (["\ud800"], "lone surrogate"),
        ([[1], [2, 3]], "different lengths"),
        (np.ma.array([1, 2], mask=[True, False]), "masked"),
        (np.broadcast_to(np.arange(2.0), (2**30, 2)), "limit of 2 GiB"),
    ],
)
def test_from_numpy_refuses_what_no_tensor_holds(array, words):
    with pytest.raises(dynmsg.Error, match=words):
        from_numpy(array)


def test_a_tensor_of_google_protobuf_is_taken():
    assert to_numpy(dynmsg.to_protobuf(from_numpy([1, 2]))).tolist() == [1, 2]


def test_other_arguments_are_refused():
    with pytest.raises(dynmsg.ArgumentTypeError, match=r"expected TensorFlow's TensorProto, got tensorflow\.NodeDef"):
        to_numpy(NodeDef())
    with pytest.raises(dynmsg.ArgumentTypeError, match="expected a Schema"):
        from_numpy(1, schema="tensorflow")


def test_an_older_schema_works_even_with_a_dtype_that_it_lacks(tmp_path):
    (tmp_path / "old.proto").write_text("""
        syntax = "proto3";
        package tensorflow;
        enum DataType { DT_INVALID = 0; DT_FLOAT = 1; }
        message Shape { message Dim { int64 size = 1; } repeated Dim dim = 2; bool unknown_rank = 3; }
        message TensorProto {
          DataType dtype = 1; Shape tensor_shape = 2; bytes tensor_content = 4; repeated float float_val = 5;
        }
    """)
    old = dynmsg.load(tmp_path / "old.proto")
    for array in (np.float32([1, 2]), np.broadcast_to(ml_dtypes.float8_e5m2(1.5), 2)):
        made = from_numpy(array, schema=old)
        assert type(made) is old["tensorflow.TensorProto"]
        assert same(to_numpy(made), array)


def test_an_example_converts_to_and_from_a_dict():
    given = {
        "pixels": np.array([[1, 2], [3, 4]], "uint8").T,
        "flag": True,
        "score": [0.5, 1],
        "half": np.array([1.5], ml_dtypes.bfloat16),
        "words": ["é", b"\0"],
        "no ids": np.array([], "int32"),
        "no words": np.array([], object),
        "nothing": [],
    }
    example = reread(example_from_dict(given))
    assert example == Example(
        features={
            "feature": {
                "pixels": {"int64_list": {"value": [1, 3, 2, 4]}},
                "flag": {"int64_list": {"value": [1]}},
                "score": {"float_list": {"value": [0.5, 1]}},
                "half": {"float_list": {"value": [1.5]}},
                "words": {"bytes_list": {"value": ["é".encode(), b"\0"]}},
                "no ids": {"int64_list": {}},
                "no words": {"bytes_list": {}},
                "nothing": {},
            }
        }
    )
    arrays = example_to_dict(example)
    assert [arrays[name].dtype for name in ("pixels", "score", "words")] == ["int64", "float32", "object"]
    assert example_from_dict(arrays) == example


@pytest.mark.parametrize("value", [1j, np.uint64(2**63), 1e39, [1, "a"], None, 2**70])
def test_a_feature_that_does_not_fit_is_named(value):
    with pytest.raises(dynmsg.Error, match=r"features\.feature\['x'\]: "):
        example_from_dict({"x": value})


def test_without_numpy_only_a_conversion_fails():
    program = """if True:
        import sys
        sys.modules["numpy"] = None
        from dynmsg.tf import TensorProto, to_numpy
        from dynmsg._packs.tensorflow.tensors.tensor_view import TensorView
        half = TensorProto(dtype="DT_HALF", half_val=[0x3E00])
        print(TensorView().summary(half)["values"])
        to_numpy(half)
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "[1.5]\n"
    assert "MissingExtraError: working with arrays needs the extra 'numpy'" in result.stderr


@pytest.mark.parametrize(("dtype", "values"), [("DT_STRING", {"string_val": [b""]}), ("DT_FLOAT", {"float_val": [1]})])
def test_one_value_fills_a_shape_with_no_elements(dtype, values):
    tensor = TensorProto(dtype=dtype, tensor_shape={"dim": [{"size": 2}, {"size": 0}]}, **values)
    assert to_numpy(tensor).shape == (2, 0)
    assert summary(tensor) == {"dtype": dtype, "shape": [2, 0], "values": []}


def objects(*values):
    return np.fromiter(values, object)


@pytest.mark.parametrize(
    ("given", "dtype", "values"),
    [
        (bytearray(b"a\0"), object, [b"a\0"]),
        (memoryview(b"ab"), object, [b"ab"]),
        ([[bytearray(b"ab")], (memoryview(b"c"),)], object, [b"ab", b"c"]),
        (objects(bytearray(b"ab"), memoryview(b"c"), "d"), object, [b"ab", b"c", b"d"]),
        (memoryview(np.array([1, 2], "int64")), "int64", [1, 2]),
        (objects(1, 2**62 + 1, True), "int64", [1, 2**62 + 1, 1]),
        (objects(np.uint64(2**62 + 1), -1), "int64", [2**62 + 1, -1]),
        (objects(1, 0.5), "float32", [1, 0.5]),
    ],
)
def test_buffers_are_strings_and_objects_may_be_numbers(given, dtype, values):
    feature = example_to_dict(example_from_dict({"x": given}))["x"]
    assert (feature.dtype, feature.tolist()) == (dtype, values)
    assert to_numpy(from_numpy(given)).reshape(-1).tolist() == values


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (objects(1, None), "None at index 1"),
        (objects(1, 2**64), "out of range"),
        (objects(0.5, 2**70), "out of range"),
        ([-1, 2**63], "out of range"),
        (objects(1, bytearray(b"a")), "only numbers, or only"),
    ],
)
def test_objects_that_make_no_feature_are_refused(given, words):
    with pytest.raises(dynmsg.Error, match=words):
        example_from_dict({"x": given})


def test_an_integer_is_not_rounded_to_suit_the_floats_beside_it():
    assert to_numpy(from_numpy([2**53, 0.5])).tolist() == [2**53, 0.5]
    for given in ([2**53 + 1, 0.5], objects(np.int64(2**53 + 1), 0.5)):
        with pytest.raises(dynmsg.ArgumentValueError, match="would round 9007199254740993"):
            from_numpy(given)


@pytest.mark.parametrize("values", [{"float_val": [1, 2]}, {"tensor_content": bytes(8)}])
def test_values_that_have_no_effect_are_a_finding(values, tmp_path):
    def findings(**more):
        attributes = {"dtype": {"type": "DT_FLOAT"}, "value": {"tensor": tensor("DT_FLOAT", [2], **values, **more)}}
        dynmsg.write(tmp_path / "graph.pb", GraphDef(node=[{"name": "w", "op": "Const", "attr": attributes}]))
        return [str(finding.problem) for finding in dynmsg.check(tmp_path / "graph.pb", type=GraphDef)]

    assert findings() == []
    assert ["int_val has no effect" in finding for finding in findings(int_val=[1])] == [True]
