"""Edits of JSON and YAML keep all else in the text."""

import copy
import io
import random
from textwrap import dedent

import pytest
from random_edits import random_edit, scalar_places, with_scalar_set
from random_messages import ZOO_TYPES, random_message, zoo_class
from random_trees import SYNTAXES, comments, random_layout, rewritten

import dynmsg
from dynmsg._formats.json import json_out


@pytest.fixture
def edited(zoo):
    def edited(text, *statements, type="Pen", format="yaml", **options):
        out, source = io.BytesIO(), io.BytesIO(text.encode())
        dynmsg.open(source, type, schema=zoo, format=format, **options).edit(*statements).save(out)
        return out.getvalue().decode()

    return edited


def cases(seed, syntax, anchors=False):
    rng = random.Random(seed)
    for name in ZOO_TYPES * 4:
        raw = random_message(rng, zoo_class(name))
        if anchors and name == "zoo3.Pen":
            raw.stalls.extend([copy.deepcopy(raw)] * 3)
            raw.stalls[-1].area = 9
        source = random_layout(rng, raw, syntax, anchors=anchors)
        try:
            yield rng, source, SYNTAXES[syntax][0](source, type(raw))
        except dynmsg.ParseError:  # The generator has merged keys of bools into a map of numbers.
            assert "<<" in source


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("syntax", "anchors"), [("json", False), ("yaml", False), ("yaml", True)])
def test_random_edits_of_random_layouts(syntax, anchors, seed):
    for rng, source, old in cases(seed, syntax, anchors):
        new, deleted = random_edit(rng, old)
        several = random_edit(rng, random_edit(rng, new)[0])[0]
        try:
            syntax == "json" and (json_out.printed(new), json_out.printed(several))
        except dynmsg.EncodeError:
            continue
        result = rewritten(source, new, syntax, keep_zeros=not deleted)
        assert deleted or comments(result) == comments(source)
        rewritten(source, several, syntax)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_one_value_changes_one_line(syntax, seed):
    for rng, source, old in cases(seed, syntax):
        places = [place for place in scalar_places(old) if place[-1][0].value_field.kind in ("integer", "bool", "enum")]
        if places and type(old).__name__ != "Known":
            before, after = (
                source.splitlines(),
                rewritten(source, with_scalar_set(rng, old, rng.choice(places)), syntax),
            )
            assert sum(a != b for a, b in zip(before, after.splitlines(), strict=True)) == 1


@pytest.mark.parametrize(
    ("text", "statement", "wanted"),
    [
        ('{"area": "3"}', "area = 4", '{"area": "4"}'),
        ('{"diet": 2, "area": 0}', "diet = PLANTS", '{"diet": 1, "area": 0}'),
        ('{"area": 3}', "area = 0", '{"area": 0}'),
        ('{"area":3,"label":"x"}', "del area", '{"label":"x"}'),
        ('{"area":3}', "annex.notes += a", '{"area":3,"annex":{"notes":["a"]}}'),
        ('{ "keeper": "x", "area": null }', "area = 1", '{ "keeper": "x", "area": 1 }'),
        ('{\r\n\t"area": 3\r\n}', "annex.area = 1", '{\r\n\t"area": 3,\r\n\t"annex": {\r\n\t\t"area": 1\r\n\t}\r\n}'),
        (
            '{\n "stalls": [\n  {"area": 1}\n ]\n}',
            "stalls += {area: 2}",
            '{\n "stalls": [\n  {"area": 1},\n  {"area": 2}\n ]\n}',
        ),
        ('{"stock": {"a": 1, "c": 3}}', 'stock["b"] = 2', '{"stock": {"a": 1, "b": 2, "c": 3}}'),
        ('{"label": "\\u00e9"}', "notes += ü", '{"label": "\\u00e9", "notes": ["\\u00fc"]}'),
    ],
)
def test_json_keeps_its_habits(edited, text, statement, wanted):
    assert edited(text, statement, format="json") == wanted


def test_new_keys_are_spelled_as_the_others_are(edited):
    assert edited('{"a_int64": 1}', "a_uint64 = 2", type="Scalars", format="json") == '{"a_int64": 1, "a_uint64": 2}'
    assert edited('{"aInt64": "1"}', "a_uint64 = 2", type="Scalars", format="json") == '{"aInt64": "1", "aUint64": "2"}'
    assert edited("aBool: yes\n", "a_bool = false", "a_bytes = abc", type="Scalars") == "aBool: no\naBytes: YWJj\n"


@pytest.mark.filterwarnings("ignore:.*the file is empty")
@pytest.mark.parametrize(
    ("text", "statement", "wanted"),
    [
        ("label: 'a'  # Note.\n", "label = b", "label: 'b'  # Note.\n"),
        ("label: a\n", "label = 'no'", "label: 'no'\n"),
        ("area: 0xFF\ndiet: meat", "diet = PLANTS", "area: 0xFF\ndiet: plants"),
        ("area: 0xFF\n", "area = 171", "area: 0xAB\n"),
        ("photo: !text a\n", "photo = b", "photo: !text b\n"),
        ("label: |  # Note.\n    a\n\narea: 1\n", 'label = "b\\nc\\n"', "label: |  # Note.\n    b\n    c\n\narea: 1\n"),
        ("label: |\n  a\n\n# Note.\n", "area = 1", "label: |\n  a\narea: 1\n\n# Note.\n"),
        ("label: |\n  a", "area = 1", "label: |-\n  a\narea: 1"),
        ("annex:  # Note.\n", "annex.area = 1", "annex:  # Note.\n  area: 1\n"),
        ("annex:\n    area: 1\n", "stalls += {area: 2}", "annex:\n    area: 1\nstalls:\n    - area: 2\n"),
        ("stalls:\n-   label: a\n    area: 1\n", "del stalls[0].label", "stalls:\n-   area: 1\n"),
        ("stalls:\n- area: 1\n\n- area: 2\n", "stalls += {}", "stalls:\n- area: 1\n\n- area: 2\n\n- {}\n"),
        ("stalls: [area: 1]\n", "stalls[0].notes += a", "stalls: [{area: 1, notes: [a]}]\n"),
        ("annex:\n  area: 1\nlabel: a\n", "del annex.area", "annex: {}\nlabel: a\n"),
        ("annex: { area: 1 }\n", "annex.annex.area = 2", "annex: { area: 1, annex: { area: 2 } }\n"),
        ("? label\n: a\n", "label = b", "? label\n: b\n"),
        ("# Empty.\n---\n...\n", "area = 1", "# Empty.\n---\narea: 1\n...\n"),
        ("%YAML 1.1\n--- {area: 1}\n...\n", "area = 2", "%YAML 1.1\n--- {area: 2}\n...\n"),
        ("area: 1\n", "del area", "{}\n"),
    ],
)
def test_yaml_keeps_its_habits(edited, text, statement, wanted):
    assert edited(text, statement) == wanted


SHARED = dedent("""\
    annex: &pen {label: a, area: 1}  # Note.
    stalls:
    - *pen
    - *pen
    - <<: *pen
      area: 2
    """)


@pytest.mark.parametrize(
    ("statement", "replacements"),
    [
        ("..label[@ == a] = b", {"label: a": "label: b"}),
        ("stalls[1].area = 5", {"- *pen\n- <<": "- {label: a, area: 5}\n- <<"}),
        ("annex.label = b", {"&pen {label: a": "{label: b", "stalls:\n- *pen": "stalls:\n- &pen {label: a, area: 1}"}),
        ("stalls[2].label = b", {"<<: *pen\n": "<<: *pen\n  label: b\n"}),
        ("del stalls[2].label", {"<<: *pen\n  ": ""}),
        ("del stalls[0]", {"- *pen\n- *pen": "- *pen"}),
    ],
)
def test_an_edit_of_shared_text_changes_only_the_places_that_it_names(edited, statement, replacements):
    wanted = SHARED
    for old, new in replacements.items():
        wanted = wanted.replace(old, new)
    assert edited(SHARED, statement) == wanted


def test_what_the_schema_lacks_stays_with_its_value(edited):
    one, two = ("- '@type': x/other.Thing\n  size: " + size + "\n" for size in "12")
    options = {"type": "Known", "ignore_unknown": True}
    assert edited(f"lost: 1\nanys:\n{one}count: 1\n", "count = 2", **options) == f"lost: 1\nanys:\n{one}count: 2\n"
    assert edited(f"anys:\n{one}", "anys[0].type_url = y/other.Thing", **options) == f"anys:\n{one}".replace("x/", "y/")
    assert edited(f"anys:\n{one}{two}", "del anys[0]", **options) == f"anys:\n{two}"
    moved = edited(f"anys:\n{one}{two}", "move anys[1] to any", **options)
    assert moved == f"anys:\n{one}any:\n {two[1:]}"
    assert (
        edited("diets: [NEW, MEAT]", "diets[0] = PLANTS", type="Scalars", ignore_unknown=True) == "diets: [NEW, PLANTS]"
    )


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("json", '{"kind": "NEWER", "other": 1}', '{"other": 1, "text": "x"}'),
        ("yaml", "other: 1\nkind: NEWER\n", "other: 1\ntext: x\n"),
    ],
)
def test_setting_a_oneof_removes_a_rival_whose_enum_value_was_skipped(tmp_path, format, text, expected):
    proto = "enum Kind { OLD = 0; } message M { oneof choice { Kind kind = 1; string text = 2; } int32 count = 3; }"
    (tmp_path / "m.proto").write_text(f'syntax = "proto3"; {proto}')
    cls = dynmsg.load(tmp_path / "m.proto")["M"]
    for statement, result in ("text = x", expected), ("count = 0", text):
        out = io.BytesIO()
        dynmsg.open(io.BytesIO(text.encode()), cls, format=format, ignore_unknown=True).edit(statement).save(out)
        assert out.getvalue().decode() == result


def test_a_struct_is_edited_inside(edited):
    text = "struct:\n  a: [1, {b: x}]  # Note.\n  c: '1'\n"
    path = 'struct.fields["a"].list_value.values[1].struct_value.fields["b"]'
    assert edited(text, f"{path} = 2", type="Known") == text.replace("x", "2")
