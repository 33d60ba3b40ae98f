"""Lists are read in batches, with the results and the errors of reading them one by one."""

import pytest

import dynmsg

WORDS = ["0", "-0", "7", "-7", "010", "0x1F", "1.5", "1e3", "1e39", "1e999", "+1", "1_0", "inf", "4294967296", "9" * 30]
WORDS += ['"a"', '""', '"é,#"', '"1,2"', '"a" "b"', r'"\n"', "!text 1", "null", ""]
FORMS = {"text": "{}: [{}]", "yaml": "{}: [{}]", "json": '{{"{}": [{}]}}'}


def read(cls, format, name, words):
    try:
        return list(dynmsg.decode(FORMS[format].format(name, ", ".join(words)), cls, format=format).getField(name))
    except dynmsg.ParseError as error:
        return error


@pytest.mark.parametrize("format", FORMS)
@pytest.mark.parametrize("name", ["doubles", "floats", "int32s", "uint64s", "sint64s", "fixed32s", "strings", "diets"])
def test_an_element_means_the_same_in_a_long_list(zoo, format, name):
    cls, plain = zoo["zoo3.Scalars"], '"x"' if name == "strings" else "1"
    for word in WORDS:
        alone, among = (read(cls, format, name, [*[plain] * count, word, plain]) for count in (0, 8))
        if isinstance(alone, list):
            assert repr(among) == repr(alone[-1:] * 8 + alone)
        else:
            assert (among.reason, among.path) == (alone.reason, alone.path and f"{name}[8]")


@pytest.mark.parametrize("format", FORMS)
def test_a_list_of_several_batches(zoo, format):
    cls, words = zoo["zoo3.Scalars"], [str(number) for number in range(-1200, 1200)]
    assert read(cls, format, "int32s", words) == list(range(-1200, 1200))
    assert read(cls, format, "int32s", [*words, "2147483648", "1"]).path == "int32s[2400]"


def test_a_text_list_cannot_end_in_a_comma(zoo):
    assert "got ']'" in str(read(zoo["zoo3.Scalars"], "text", "int32s", ["1", "2", ""]))
