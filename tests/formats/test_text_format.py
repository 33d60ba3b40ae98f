import math

import pytest

import dynmsg


@pytest.fixture
def parse(zoo):
    return lambda text, name="zoo3.Pen", **options: dynmsg.decode(text.encode(), zoo[name], format="text", **options)


def printed(message, **options):
    return dynmsg.encode(message, format="text", **options).decode()


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("", {}),
        ("a_int32: 0x1F a_int64: -010; a_uint32: 0,", {"a_int32": 31, "a_int64": -8}),
        ("a_sint64: - # sign\n 9223372036854775808", {"a_sint64": -(2**63)}),
        ("a_uint64: 18446744073709551615", {"a_uint64": 2**64 - 1}),
        ("doubles: [.5, 5., 1e+2, 1E-1f, 3, -Infinity]", {"doubles": [0.5, 5, 100, 0.1, 3, -math.inf]}),
        ("a_float: 1e39", {"a_float": math.inf}),
        ("bools: [true, True, t, 1, false, False, f, 0]", {"bools": [True] * 4 + [False] * 4}),
        ("diets: [MEAT, GRASS, -1, 77]", {"diets": [2, 1, -1, 77]}),
        ("int32s: [] int32s: 1 int32s: [2, 3] int32s: 4", {"int32s": [1, 2, 3, 4]}),
        ("a_string: 'a\"' # between\n \"b'\"", {"a_string": "a\"b'"}),
        (r'a_string: "é\303\251\u00e9\U0001F992 # \?"', {"a_string": "ééé🦒 # ?"}),
        (r'a_bytes: "\0\18\x7\xfF\a\\"', {"a_bytes": b"\0\x018\x07\xff\a\\"}),
        ("by_number [<key: 1>, {value: 'x'}] by_number: {key: 1 value: 'y'}", {"by_number": {0: "x", 1: "y"}}),
    ],
)
def test_every_spelling_reads(zoo, parse, text, fields):
    assert parse(text, "zoo3.Scalars") == zoo["zoo3.Scalars"](**fields)


@pytest.mark.parametrize("piece", ["é", "\\n", "\\0", "x" * 700 + "\\t"])
def test_a_string_longer_than_one_run_reads_whole(parse, piece):
    count = 250_000 // len(piece)
    assert parse(f'label: "{piece * count}"\narea: 1').label == parse(f'label: "{piece}"').label * count


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lable: 'x'", "line 1, column 1: zoo3.Pen has no field 'lable'; did you mean label?"),
        ("annex {\n  diet: MEET\n}", "line 2, column 9: annex.diet: zoo3.Diet has no value 'MEET'; did you mean MEAT?"),
        ("stalls {} stalls { area: 'x' }", "line 1, column 26: stalls[1].area: expected an integer, got a string"),
        ("wings { key: 'w' value { area: 1.5 } }", """line 1, column 32: wings["w"].area: expected an integer"""),
        ("area: 2147483648", "line 1, column 7: area: 2147483648 is out of range for int32"),
        ("area: 1_0", "expected an integer, got '1_0'"),
        ("area: 0 area: 2", "line 1, column 9: area: the field is set twice"),
        ("keeper: 'a'\r\nrobot: 1", "line 2, column 1: robot: keeper is already set"),
        ("area: [1]", "takes one value and not a list"),
        ("area 1", "expected ':', got '1'"),
        ("notes: ['a',]", "expected a string in quotes, got ']'"),
        ("area: 1\nannex {\n", "line 2, column 7: annex: this '{' is never closed"),
        ("annex < }", "expected a field name or '>', got '}'"),
        ("label: 'a\n'", "the string has no closing ' on its line"),
        (r"label: 'C:\code'", r"line 1, column 11: label: \c is not an escape sequence"),
        (r"label: '\xff'", "a string must be UTF-8"),
        (r"label: '\ud800'", "is not a Unicode character"),
        (r"photo: '\400'", "is not a byte"),
        ("label: \u201ca\u201d", "curly quote"),
        ("// note", "a comment starts with #"),
        ("label: <<END\nx\n END", "has no line that starts with 'END'"),
        ("label: <<END x\nEND", "which must end the line"),
        ("area: <<END\n1\nEND", "expected an integer, got '<<END'"),
    ],
)
def test_an_error_says_where_and_why(parse, text, said):
    with pytest.raises(dynmsg.ParseError) as caught:
        parse(text)
    assert said in str(caught.value)


def test_an_error_keeps_its_facts_and_quotes_little(parse):
    with pytest.raises(dynmsg.ParseError) as caught:
        parse("\nannex { area: " + "x" * 100_000 + " }")
    assert (caught.value.line, caught.value.column, caught.value.path) == (2, 15, "annex.area")
    assert len(str(caught.value)) < 200


def test_a_field_of_the_outer_message_hints_at_a_missing_bracket(parse):
    with pytest.raises(dynmsg.ParseError, match="a closing bracket may be missing"):
        parse("badge { owner: 'a'\ntitle: 'b'", "zoo2.Ticket")


def test_a_closed_enum_refuses_other_numbers(parse):
    with pytest.raises(dynmsg.ParseError, match="no value with the number 3"):
        parse("grade: 3", "zoo2.Ticket")


def test_unknown_names_are_skipped_on_request(parse):
    text = "a: -inf b { c: ['x' 'y', 1] d <> } area: 3 [no.such] {} e [{}, {}]"
    assert parse(text, ignore_unknown=True) == parse("area: 3")
    with pytest.raises(dynmsg.ParseError, match="never closed"):
        parse("b { c: 1", ignore_unknown=True)


def test_output_has_fields_by_number_and_entries_by_key(zoo):
    pen = zoo["zoo3.Pen"](photo=b"\0\xff'a", weights=[0.1, 1], stock={"b": 0, "a": 1}, annex={}, label="é\n\u2028")
    assert printed(pen).splitlines() == [
        r'label: "é\n\342\200\250"',
        *("annex {", "}"),
        *("stock {", '  key: "a"', "  value: 1", "}"),
        *("stock {", '  key: "b"', "  value: 0", "}"),
        *("weights: 0.1", "weights: 1.0"),
        r'photo: "\000\377\'a"',
    ]


def test_groups_and_extensions_have_their_own_names(parse):
    text = 'Stamp {\n  hour: 1\n}\n[zoo2.discount]: 2\n[zoo2.perks]: "a"\n'
    assert printed(parse(text, "zoo2.Ticket")) == text


def test_unknown_fields_are_printed_by_number_on_request(zoo):
    pen = zoo["zoo3.Pen"].parseFrom(bytes.fromhex("1001 a00605 aa06020801 b50601000000"))
    assert printed(pen, unknown_fields=True) == "area: 1\n100: 5\n101 {\n  1: 1\n}\n102: 0x00000001\n"
