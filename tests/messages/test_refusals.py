"""A refused call changes nothing, and says in one voice where, what was expected and what came."""

import ast
import decimal
import errno
import pickle
import re
from pathlib import Path

import pytest
from google.protobuf import struct_pb2

import dynmsg
from dynmsg import tf

CALLS = [
    ("setArea('1')", TypeError, "zoo3.Pen.area: expected an int (int32), got str '1'"),
    ("setArea(1.0)", TypeError, "got float 1.0"),
    ("setArea(True)", TypeError, "got bool True"),
    ("setArea(None)", TypeError, "got None"),
    ("setArea(tf.TensorDescription())", TypeError, "got TensorDescription"),
    ("setRobot(2**31)", ValueError, "zoo3.Pen.robot: expected int32 from -2147483648 to 2147483647, got 2147483648"),
    ("setKeeper(b'a')", TypeError, "zoo3.Pen.keeper: expected a str (string), got bytes b'a'"),
    ("setLabel('a\\ud800')", ValueError, "lone surrogate at index 1"),
    ("setPhoto('a')", TypeError, "expected bytes, got str 'a'"),
    ("setPhoto(3)", TypeError, "expected bytes, got int 3"),
    ("setDepth(True)", TypeError, "expected a number (double), got bool True"),
    ("setDepth(decimal.Decimal(1))", TypeError, "got Decimal"),
    ("setDepth(10**400)", ValueError, "out of range for a double"),
    ("addWeights(1e39)", ValueError, "zoo3.Pen.weights: 1e+39 is out of range for a float"),
    ("setDiet('MEET')", ValueError, "expected a value of zoo3.Diet, got 'MEET'; did you mean MEAT?"),
    ("setDiet(True)", TypeError, "a member, name or number of zoo3.Diet"),
    ("setDiet([])", TypeError, "got list"),
    ("setDiet(tf.DataType.DT_FLOAT)", TypeError, "a value of zoo3.Diet"),
    ("setDietValue(2**31)", ValueError, "an enum number"),
    ("setAnnex(tf.NodeDef())", TypeError, "zoo3.Pen.annex: expected a zoo3.Pen, got tensorflow.NodeDef"),
    ("setAnnex(struct_pb2.Struct())", TypeError, "got google.protobuf.Struct"),
    ("setAnnex({'aera': 1})", TypeError, "there is no field 'aera'; did you mean area?"),
    ("mergeAnnex({'label': 'a', 'area': 'b'})", TypeError, "zoo3.Pen.area"),
    ("addAllNotes('ab')", TypeError, "expected a list or another iterable of elements, got str 'ab'"),
    ("addAllWeights(memoryview(b'ab'))", TypeError, "got memoryview"),
    ("addAllNotes(['a', 1])", TypeError, "zoo3.Pen.notes: expected a str (string), got int 1"),
    ("setField('stalls', [{}, None])", TypeError, "got None"),
    ("setNotes(-1, 'a')", IndexError, "zoo3.Pen.notes: index -1 is out of range for 1 elements"),
    ("addStalls(2, {})", IndexError, "index 2"),
    ("removeStalls('0')", TypeError, "an int as index"),
    ("putStock(1, 1)", TypeError, "zoo3.Pen.stock key: expected a str"),
    ("putAllStock({'b': 1, 'c': None})", TypeError, "got None"),
    ("putWings('b', 3)", TypeError, "got int 3"),
    ("setField('lable', 'a')", ValueError, "zoo3.Pen: there is no field 'lable'; did you mean label?"),
    ("setField(99, 'a')", ValueError, "there is no field 99"),
    ("clearField(True)", TypeError, "a field's descriptor, name or number"),
    ("clearField(tf.NodeDef.getDescriptor().fields[0])", ValueError, "belongs to tensorflow.NodeDef"),
    ("clearOneof('gaurd')", ValueError, "did you mean guard?"),
    ("clearOneof(tf.AttrValue.getDescriptor().oneofs[0])", ValueError, "belongs to tensorflow.AttrValue"),
    ("addRepeatedField('area', 1)", ValueError, "takes a repeated field or a map, and this is a singular scalar"),
    ("hasField('notes')", ValueError, "this is a repeated field"),
    ("getFieldBuilder('robot')", ValueError, "takes a singular message field"),
    ("getRepeatedFieldBuilder('notes', 0)", ValueError, "holds no messages"),
    ("mergeFrom(b'\\x48\\x01\\x10\\x02\\x0a\\x05a')", ValueError, "truncated"),
    ("mergeFrom(tf.NodeDef())", TypeError, "expected a zoo3.Pen, got tensorflow.NodeDef"),
    ("setUnknownFields(b'')", TypeError, "expected an UnknownFieldSet"),
    ("notes[::0]", ValueError, "step"),
    ("notes['a']", TypeError, "an int or a slice"),
]


@pytest.mark.parametrize(("call", "kind", "words"), CALLS, ids=[call for call, _, _ in CALLS])
def test_a_refused_call_explains_itself_and_changes_nothing(zoo, call, kind, words):
    builder = zoo["zoo3.Pen"](notes=["a"], stalls=[{}], stock={"a": 1}).toBuilder()
    tower, before = builder.getTowerBuilder(), builder.build()
    with pytest.raises(kind, match=re.escape(words)) as caught:
        eval(f"builder.{call}", {"builder": builder, "tf": tf, "decimal": decimal, "struct_pb2": struct_pb2})
    assert builder.build() == before
    assert builder.getTowerOrBuilder() is tower
    error, copy = caught.value, pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, dynmsg.Error)
    assert error.path
    facts = [{name: value for name, value in vars(each).items() if name[0] != "_"} for each in (copy, error)]
    assert (type(copy), str(copy), facts[0]) == (type(error), str(error), facts[1])
    if isinstance(error, dynmsg.InvalidProtocolBufferException):
        assert copy.getUnfinishedMessage() == error.getUnfinishedMessage()


def test_a_large_value_is_quoted_briefly(zoo):
    with pytest.raises(TypeError) as caught:
        zoo["zoo3.Pen"](area="\x1b" * 10**6)
    assert len(str(caught.value)) < 300
    assert str(caught.value).isprintable()


def test_base_classes_say_how_to_get_a_real_one():
    for base in (dynmsg.Message, dynmsg.Builder, dynmsg.Schema):
        with pytest.raises(dynmsg.ArgumentTypeError):
            base()


def reasons(tree):
    """Yield the strings that are assigned to `reason`, or given first to an error's class."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "reason":
            yield node.value
        elif isinstance(node, ast.Call) and node.args:
            name = ast.unparse(node.func)
            # click's usage errors are sentences, like those that click words itself; so is Python's for a module.
            if re.search(r"(Error|Exception|_error|Fault|Truncated|Doubt)$", name) and not name.startswith(
                ("click", "Module")
            ):
                yield node.args[0]


def test_every_reason_is_lowercase_and_has_no_final_stop():
    package = Path(dynmsg.__file__).parent
    found = [
        (path, "".join(p.value if isinstance(p, ast.Constant) else "_" for p in getattr(node, "values", [node])))
        for path in package.rglob("*.py")
        for node in reasons(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)
    ]
    texts = [text for _, text in found]
    assert len(texts) > 250
    raising = {path.parent for path in package.rglob("*.py") if re.search(rb'raise [A-Z]\w+\(f?"', path.read_bytes())}
    assert package / "_formats" / "text" in raising
    assert raising <= {path.parent for path, _ in found}
    starts_with_a_name = re.compile(r"(Builder|Message|TensorFlow|[A-Z]{3,}) ")
    assert [
        text for text in texts if text.endswith(".") or (text[0].isupper() and not starts_with_a_name.match(text))
    ] == []


def test_every_public_error_pickles_with_its_facts():
    classes = [getattr(dynmsg, name) for name in dynmsg.__all__ if name.endswith(("Error", "Exception"))]
    for cls in classes:
        error = cls("it failed", file="a.pb", record=1, path="node[0]", suggestion="b")
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), copy.args, copy.path) == (cls, ("it failed",), "node[0]")
        assert str(copy) == "a.pb: record 1: node[0]: it failed; did you mean b?"
    assert dynmsg.MissingExtraError in classes


def test_a_file_error_keeps_what_the_system_said(tmp_path):
    with pytest.raises(dynmsg.FileError) as caught:
        dynmsg.load(tmp_path / "gone")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, FileNotFoundError)
    assert (copy.errno, copy.filename, str(copy)) == (errno.ENOENT, str(tmp_path / "gone"), str(caught.value))
