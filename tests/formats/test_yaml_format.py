import math

import pytest
import yaml
from random_messages import STRINGS

import dynmsg
from dynmsg._formats.yaml.yaml_in import has_comments


@pytest.fixture
def parse(zoo):
    return lambda text, name="zoo3.Pen": dynmsg.decode(text.encode(), zoo[name], format="yaml")


def written(message):
    return dynmsg.encode(message, format="yaml").decode()


@pytest.mark.parametrize("text", ["no", "on", "010", "1e-8", "12:30", "1.10", "NULL", "2020-13-45", "=", "9" * 5000])
def test_a_scalar_in_a_string_field_is_never_retyped(parse, text):
    assert parse(f"label: {text}").label == text


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("", {}),
        ("# nothing\n---\n", {}),
        ("int32s: [010, 0x10, 0o10, '7', 1e2]", {"int32s": [10, 16, 8, 7, 100]}),
        ("doubles: [1e-8, -.inf, Infinity, 2]", {"doubles": [1e-8, -math.inf, math.inf, 2]}),
        ("bools: [true, Yes, on, False, no]", {"bools": [True, True, True, False, False]}),
        ("aUint64: 18446744073709551615", {"a_uint64": 2**64 - 1}),
        ("blobs: [aGk=, !!binary aGk=, !text aGk=]", {"blobs": [b"hi", b"hi", b"aGk="]}),
        ("menu: {on: MEAT, 1: 1, true: GRASS, null: 0}", {"menu": {"on": 2, "1": 1, "true": 1, "null": 0}}),
        ("a_string:\nstrings: ~", {}),
    ],
)
def test_the_field_decides_what_a_scalar_means(zoo, parse, text, fields):
    assert parse(text, "zoo3.Scalars") == zoo["zoo3.Scalars"](**fields)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("annex:\n  lable: x", "line 2, column 3: annex: zoo3.Pen has no field 'lable'; did you mean label?"),
        ("stalls:\n- {}\n- area: 12:30", "line 3, column 9: stalls[1].area: expected an integer, got '12:30'"),
        ("area: 1\narea: 2", "line 2, column 1: the key 'area' is there twice"),
        ("notes: a", "notes: expected a list"),
        ("photo: hello world", "for text, write !text before it"),
        ("label: !!python/name:os.system x", "with the tag '!!python/name:os.system'"),
        ("annex: !!python/object:x {}", "has no meaning here"),
        ("[a]: 1", "expected a scalar as a key"),
        ("annex: &a {annex: *a}", "no anchor 'a' ends before this alias"),
        ("area: 1\n---\narea: 2", "line 3, column 1: expected one YAML document"),
        ("annex:\n\tarea: 1", "line 2, column 1: not valid YAML"),
        ("label: é\x01", "line 1, column 9: not valid YAML"),
    ],
)
def test_an_error_says_where_and_why(parse, text, said):
    with pytest.raises(dynmsg.ParseError) as caught:
        parse(text)
    assert said in str(caught.value)


def test_anchors_and_merge_keys_work(zoo, parse):
    pen = parse("annex: &base {label: &name a, area: 1}\nstalls: [*base, {<<: *base, area: 2}]\nkeeper: *name")
    base = {"label": "a", "area": 1}
    assert pen == zoo["zoo3.Pen"](annex=base, stalls=[base, base | {"area": 2}], keeper="a")


def test_output_has_proto_names_plain_numbers_and_base64(zoo):
    scalars = zoo["zoo3.Scalars"](a_double=1e-8, a_int64=2**62, a_string="a\nb\n", blobs=[b"hi", b"\xff"], diets=[2])
    assert written(scalars).splitlines() == [
        "a_double: 1.0e-08",
        "a_int64: 4611686018427387904",
        *("a_string: |", "  a", "  b"),
        *("blobs:", "- aGk=", "- /w=="),
        *("diets:", "- MEAT"),
    ]


def test_another_reader_sees_the_same_strings(zoo):
    fields = {"notes": [*STRINGS, "1e3", "08", "0o10", "2020-01-01"], "stock": dict.fromkeys(STRINGS, 1)}
    assert yaml.safe_load(written(zoo["zoo3.Pen"](**fields))) == fields


def test_only_json_spellings_in_a_value_are_not_strings(parse):
    known = parse("list: [1, '1', true, no, 010, null]", "zoo3.Known")
    assert yaml.safe_load(written(known)) == {"list": [1, "1", True, "no", "010", None]}


@pytest.mark.parametrize(
    "text", ["# top\na: 1", "a: 1 # end", "a: '#' # end", 'a: "\\x23" # end', "a: | # head\n  x\n"]
)
def test_comments_are_noticed(text):
    assert has_comments(text)


@pytest.mark.parametrize(
    "text", ["", "a: 1", "a: '# x'", "a: b#c", "a: |\n  # x\n", '\ufeffa: ["#", "\\x23"]\n---\nb#: 1']
)
def test_a_hash_in_a_scalar_is_no_comment(text):
    assert not has_comments(text)
