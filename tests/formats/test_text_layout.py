"""Rewriting a text changes only the bytes of what was edited."""

import random

import pytest
from random_edits import check_edit, check_scalar_set, random_edit, scalar_places, with_scalar_set
from random_messages import ZOO_TYPES, random_message, zoo_class
from random_texts import random_text

import dynmsg
from dynmsg._formats.layout.text_layout import rewrite
from dynmsg._formats.text import text_in

# Each case is a text, and what it must become for the message of that second text.
SETS = [
    ("area:0x1 , label : 'a' # c", "area:2 , label : 'a' # c"),
    ("label: 'a'\ndepth: .080", "label: 'b'\ndepth: .080"),
    ('label: "a" "b";', 'label: "c";'),
    ("annex <\r\n\tarea: 1\r\n>\r\n", "annex <\r\n\tarea: 0\r\n>\r\n"),
    ("weights: [1e0,2, 2]", "weights: [1e0,1.0, 2]"),
    ("stock { value: 1 key: 'b' } stock { key: 'a' }", "stock { value: 1 key: 'b' } stock { key: 'a' value: 2 }"),
    ("stock {key:'a' value:1} stock {key:'a' value:2}", "stock {key:'a' value:1} stock {key:'a' value:3}"),
    ('label: "a" # first\n  "b"\n', 'label: # first\n  "c"\n'),
]
ADDITIONS = [
    ("", "area: 1\n"),
    ("# only this", "# only this\narea: 1\n"),
    ("# heading\narea: 1", '# heading\nlabel: "a"\narea: 1'),
    ("# heading\n\n# why\narea: 1\n", '# heading\n\nlabel: "a"\n# why\narea: 1\n'),
    ("annex {\r\n     area: 1 # c\r\n}", "annex {\r\n     area: 1 # c\r\n     diet: MEAT\r\n}"),
    ("annex {\n\tarea: 1\n}\n", "annex {\n\tarea: 1\n\tannex {\n\t\tarea: 2\n\t}\n}\n"),
    ("annex {}\n", "annex {\n  area: 1\n}\n"),
    ("annex { area: 1 }", "annex { area: 1 diet: MEAT }"),
    ("notes: 'a',\narea: 1\n", "notes: 'a',\nnotes: 'b',\narea: 1\n"),
    ("notes: []", 'notes: ["a"]'),
    ("notes: [ 'b' ]", "notes: [ 'a', 'b', 'c' ]"),
    ("notes: [\n  'a' # c\n]", "notes: [\n  'a', # c\n  'b'\n]"),
    ("stalls: < area: 1 >\n", "stalls: < area: 1 >\nstalls: < area: 2 >\n"),
    ("stalls {}\n\nstalls { area: 1 }\n", "stalls {}\n\nstalls { area: 1 }\n\nstalls { area: 2 }\n"),
    (
        'stock { key: "a" value: 1 }\nstock { key: "c" value: 3 }\n',
        'stock { key: "a" value: 1 }\nstock { key: "b" value: 2 }\nstock { key: "c" value: 3 }\n',
    ),
]
DELETIONS = [
    ("label: 'a'\ndepth: 1;\narea: 1\n", "label: 'a'\narea: 1\n"),
    ("label: 'a' depth: 1 area: 1", "label: 'a' area: 1"),
    ("# above\nannex {\n  # inside\n} # after\n", "# above\n# after\n"),
    ("area: 1\n\nannex {\n}\n\ndepth: 1\n", "area: 1\n\ndepth: 1\n"),
    ("notes: ['a', 'b', 'c']", "notes: ['b']"),
    ("notes: ['a', 'b']\narea: 1", "area: 1"),
    ("notes: [\n  'a', # why\n  'b'\n]", "notes: [\n  # why\n]"),
    ("stock {key:'a' value:1}\nstock {key:'b'}\nstock {key:'a' value:2}\n", "stock {key:'b'}\n"),
]
SEVERAL = [
    (
        "stalls { label: 'a' # A\n}\nstalls { label: 'b' area: 1 # B\n}\n",
        "stalls { label: 'b' area: 2 # B\n}\n",
    ),
    (
        "stalls { area: 1 notes: 'a' # A\n}\nstalls { area: 2 notes: 'b' # B\n}\n",
        "stalls { area: 2 notes: 'a' # A\n}\nstalls { area: 3 notes: 'b' # B\n}\n",
    ),
]


def message(text, name="zoo3.Pen"):
    return text_in.parse(text, zoo_class(name))


@pytest.mark.parametrize(("before", "after"), SETS + ADDITIONS + DELETIONS + SEVERAL)
def test_an_edit_looks_like_its_surroundings(before, after):
    assert rewrite(before, message(after)) == after


def test_a_zero_without_presence_goes_on_request():
    assert rewrite("label: 'a'\narea: 1\ndiet: 0\n", message("label: 'a'"), keep_zeros=False) == "label: 'a'\ndiet: 0\n"


@pytest.mark.parametrize(
    "before", ["any { [a.b/zoo3.Pen] { area: 1 } }", 'any { type_url: "a.b/zoo3.Pen" value: "\\020\\1" }']
)
def test_an_any_keeps_its_form(before):
    after = before.replace("area: 1", "area: 2").replace("\\1", "\\002")
    assert rewrite(before, message(after, "zoo3.Known")) == after


def test_unknown_names_stay_on_request():
    assert rewrite("new { x: 1 }\narea: 1\n", message("area: 2"), ignore_unknown=True) == "new { x: 1 }\narea: 2\n"
    with pytest.raises(dynmsg.ParseError, match="has no field 'new'"):
        rewrite("new { x: 1 }", message(""))


def test_a_message_with_unknown_fields_is_refused():
    with pytest.raises(dynmsg.Error, match="cannot hold unknown fields"):
        rewrite("area: 1", zoo_class("zoo3.Pen").FromString(b"\x10\x01\xa0\x06\x01"))


def test_every_element_of_a_long_list_changes_in_place():
    lines = [f"stalls {{ label: 'pen {number}' area: %d }} # {number}\n" for number in range(3000)]
    before, after = "".join(line % 1 for line in lines), "".join(line % 2 for line in lines)
    assert rewrite(before, message(after)) == after


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_edits_of_random_texts_keep_the_rest(name):
    rng = random.Random(name)
    for _ in range(25):
        old = random_message(rng, zoo_class(name))
        text = random_text(rng, old)
        assert rewrite(text, old) == text
        found = scalar_places(old)
        for place in rng.sample(found, min(len(found), 4)):
            check_scalar_set(text, with_scalar_set(rng, old, place))
        for _ in range(5):
            new, deleted = random_edit(rng, old)
            text, old = check_edit(text, old, new, deleted), new
        other = random_message(rng, type(old))
        assert text_in.parse(rewrite(text, other), type(old)) == other
