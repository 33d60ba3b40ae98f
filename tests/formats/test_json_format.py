import json
import math
import tracemalloc

import pytest
from small_schemas import enum, field, file, load, message

import dynmsg
from dynmsg._descriptors.engine import PURE_PYTHON
from dynmsg.tf import GraphDef


@pytest.fixture
def parse(zoo):
    return lambda text, name="zoo3.Scalars", **more: dynmsg.decode(text.encode(), zoo[name], format="json", **more)


def written(message):
    return json.loads(dynmsg.encode(message, format="json"))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ('{"aInt32": 1, "a_int64": "-2"}', {"a_int32": 1, "a_int64": -2}),
        ('{"int64s": [9007199254740993.0, "1e2", 1200e-2]}', {"int64s": [9007199254740993, 100, 12]}),
        (
            '{"aFloat": 3.4028235e+38, "aDouble": "-Infinity"}',
            {"a_float": 3.4028234663852886e38, "a_double": -math.inf},
        ),
        ('{"blobs": ["+/8=", "-_8", ""]}', {"blobs": [b"\xfb\xff", b"\xfb\xff", b""]}),
        ('{"diets": ["GRASS", 2, 77]}', {"diets": [1, 2, 77]}),
        ('{"byFlag": {"true": 1}, "byNumber": {"-3": "x"}}', {"by_flag": {True: 1}, "by_number": {-3: "x"}}),
        ('{"aString": null, "strings": null, "menu": null}', {}),
    ],
)
def test_every_spelling_reads(zoo, parse, text, fields):
    assert parse(text) == zoo["zoo3.Scalars"](**fields)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "expected a mapping for zoo3.Scalars, got a list"),
        ('""', "expected a mapping for zoo3.Scalars"),
        ('{"aBytes": "!!a$GU"}', "a_bytes: expected bytes in base64"),
        ('{"aDouble": true}', "a_double: expected a number, got true"),
        ('{"aDouble": NaN}', 'write "NaN" in quotes'),
        ('{"aFloat": 1e39}', "out of range for float"),
        ('{"aDiet": true}', "a_diet: expected a name in zoo3.Diet, got true"),
        ('{"aDiet": 1.5}', "a_diet: expected an integer"),
        ('{"aDiet": "MEET"}', "did you mean MEAT?"),
        ('{"aBool": "true"}', "expected true or false"),
        ('{"aString": 1}', "expected a string, got the number"),
        ('{"aString": "\\ud800"}', "lone surrogate"),
        ('{"aUint32": -1}', "out of range for uint32"),
        ('{"aInt32": "\\u0661"}', "expected an integer"),
        ('{"aInt64": 1e999999999}', "out of range for int64"),
        ('{"aInt32": 1, "aInt32": 2}', "the key 'aInt32' is there twice"),
        ('{"aInt32": 1, "a_int32": 2}', "set twice, under both of its names"),
        ('{"aBool": true,\n "int32s": [1,\n  null]}', "line 3, column 3: int32s[1]: expected an integer, got null"),
        ('{\n "strngs": []}', "line 2, column 2: zoo3.Scalars has no field 'strngs'; did you mean strings?"),
        ('{\n "aBool" true}', "line 2, column 10: not valid JSON"),
    ],
)
def test_garbage_is_refused_with_its_place(parse, text, said):
    with pytest.raises(dynmsg.ParseError) as caught:
        parse(text)
    assert said in str(caught.value)


def test_two_members_of_a_oneof_are_refused(parse):
    with pytest.raises(dynmsg.ParseError, match="keeper is already set"):
        parse('{"keeper": "a", "robot": 1}', "zoo3.Pen")


def test_unknown_names_and_enum_values_are_skipped_on_request(parse):
    text = '{"lost": [{}], "diets": ["NEW", "MEAT"], "menu": {"a": "NEW"}}'
    assert parse(text, ignore_unknown=True) == parse('{"diets": [2]}')


def test_output_is_protojson(zoo):
    scalars = zoo["zoo3.Scalars"](a_int32=1, a_int64=2, floats=[0.1, math.nan], a_bytes=b"hi", diets=[1, 77])
    wanted = {"aInt32": 1, "aInt64": "2", "aBytes": "aGk=", "floats": [0.1, "NaN"], "diets": ["PLANTS", 77]}
    assert written(scalars) == wanted


def test_well_known_types_have_their_own_forms(parse):
    tree = {
        "any": {"@type": "type.googleapis.com/google.protobuf.Duration", "value": "1s"},
        "time": "1972-01-01T10:00:20.021Z",
        "span": "-0.000000001s",
        "mask": "a.longName,b",
        "struct": {"a": [None, 1.5, "x", True, {}]},
        "value": None,
        "count": "0",
    }
    known = parse(json.dumps(tree), "zoo3.Known")
    assert (known.time.seconds, known.span.nanos, known.mask.paths[0]) == (63108020, -1, "a.long_name")
    assert written(known) == tree


def test_a_time_with_an_offset_becomes_utc(parse):
    assert written(parse('{"time": "1970-01-01T01:30:00+01:30"}', "zoo3.Known")) == {"time": "1970-01-01T00:00:00Z"}


@pytest.mark.parametrize("text", ["time { seconds: -99999999999 }", "value {}", "value { number_value: nan }"])
def test_what_json_cannot_express_is_refused_but_fits_in_yaml(zoo, text):
    known = dynmsg.decode(text.encode(), zoo["zoo3.Known"], format="text")
    with pytest.raises(dynmsg.Error, match=f"{text.split()[0]}: JSON cannot express"):
        written(known)
    assert dynmsg.decode(dynmsg.encode(known, format="yaml"), type(known), format="yaml") == known


def test_enum_values_go_by_their_custom_json_names():
    entry = message("ByIdEntry", field("key", 1), field("value", 2, ".shop.Size"), options={"map_entry": True})
    sizes = field("sizes", 1, ".shop.Size", label="LABEL_REPEATED")
    by_id = field("by_id", 2, ".shop.Box.ByIdEntry", label="LABEL_REPEATED")
    proto = file("box.proto", message("Box", sizes, by_id, nested_type=[entry]), enum_type=[enum("Size", *"ABCDE")])
    values = proto.enum_type[0].value
    values[4].number, proto.enum_type[0].options.allow_alias = 1, True
    for value, name in zip(values[1:], [b"x-l", b"", b"0", b"big"], strict=True):
        value.options.MergeFromString(b"\xb2\x3e" + bytes([len(name) + 2, 10, len(name)]) + name)
    cls = load(proto)["shop.Box"]
    box = cls(sizes=[0, 1, 2, 3], by_id={7: 1})
    assert written(box) == {"sizes": ["A", "x-l", "", "0"], "byId": {"7": "x-l"}}
    assert dynmsg.encode(box, format="yaml").startswith(b"sizes:\n- A\n- B\n")
    for format in ("json", "yaml"):
        text = '{"sizes": [0, "B", "", "0", "huge"], "byId": {"7": "big", "8": "huge"}}'
        assert dynmsg.decode(text, cls, format=format, ignore_unknown=True) == box


@pytest.mark.skipif(PURE_PYTHON, reason="tracemalloc would count the message too")
def test_a_large_text_is_never_one_tree():
    graph = GraphDef(library={"function": [{"node_def": [{"name": "a", "input": ["b", "c"]}] * 10_000}] * 2}, version=1)
    text = dynmsg.encode(graph, format="json").decode()
    tracemalloc.start()
    try:
        read = dynmsg.decode(text, GraphDef, format="json")
        assert tracemalloc.get_traced_memory()[1] < len(text) / 2
    finally:
        tracemalloc.stop()
    assert read == graph


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"stalls": [{}, {},]}', "not valid JSON"),
        ('{"stalls": [,{}]}', "not valid JSON"),
        ('{"annex": {},}', "not valid JSON"),
        ('{"annex": {}} {}', "not valid JSON"),
        ('{"annex":\f{}}', "not valid JSON"),
        ('{"stalls": [{}], "stalls": [{}]}', "twice"),
        ('{"stalls": [{}, {}, null]}', "expected a mapping"),
        ('{"tower": {}, "keeper": "a"}', "only one of the two"),
        ('{"annex": ' * 101 + "{}" + "}" * 101, "100 levels"),
    ],
    ids=range(9),
)
def test_a_large_text_is_as_strict_as_a_small_one(zoo, text, reason):
    for padding in ("", " " * 100_000):
        with pytest.raises(dynmsg.ParseError, match=reason):
            dynmsg.decode(text + padding, zoo["zoo3.Pen"], format="json")


def test_a_skipped_name_of_an_enum_is_still_a_rival_in_its_oneof():
    from dynmsg.tf import AttrValue

    with pytest.raises(dynmsg.ParseError, match="i is already set"):
        dynmsg.decode('{"i": 1, "type": "DT_NEWER"}', AttrValue, format="json", ignore_unknown=True)
