"""An unquoted value that reads as something else is refused, and ordinary text needs no quotes."""

import io
import json

import pytest

import dynmsg
from dynmsg import ArgumentValueError, Patch, PathError, Text, edit


@pytest.fixture
def Pen(zoo):
    return zoo["zoo3.Pen"]


def patch_of(change):
    return Patch.from_yaml(f"dynmsg_patch: 1\nchanges:\n- {change}\n")


MEANT_OTHERWISE = [
    ".annex.label",
    "..keeper",
    '.label + "-v2"',
    ".area*2",
    "v + .label",
    "(.label)",
    "^.keeper",
    ".stalls[0].label",
    "@",
    "@ + 1",
    "env(HOME)",
    "now()",
    "upper(.label) + x",
    "a; area = 2",
    "a, area=2",
    "a; annex = {area: 1}",
    "a area = 2",
    "a && .area = 2",
    "a\ndel notes",
    "fix #12",
    "fix # 12",
    "two\n lines #12",
    "&a b",
    "--- a",
    "|",
]


@pytest.mark.parametrize("text", MEANT_OTHERWISE)
@pytest.mark.parametrize("start", ["label = ", "notes += ", "photo = ", "stalls[*].label = "])
def test_what_reads_as_something_else_needs_quotes(Pen, start, text):
    pen = Pen(stalls=[{}])
    with pytest.raises(PathError, match="quotes"):
        edit(pen, start + text)
    path = start.split()[0]
    assert edit(pen, start + json.dumps(text)) == edit(pen, (path, start.split()[1], Text(text)))


@pytest.mark.parametrize(
    "text",
    [
        *("./model.ckpt", "../data", "/device:GPU:0", "Ann (admin)", "a-b.c", ".", "..", ".*", ".txt", ".5", ".1.2"),
        *(".label/file", ".label-old", ".label.bak", "^start", "^.*$", "file(1).txt", "fix#12", "a; b = 2", "a, b"),
        *("area=2", "--area=2", "x?a=1&area=2", "1 + 2", "$HOME/x", "a@b.c", "see .label", "move on", "a - b"),
    ],
)
def test_ordinary_text_needs_none(Pen, text):
    assert edit(Pen(), f"label = {text}").label == text


@pytest.mark.parametrize(
    "statement",
    [
        "annex = {label: .keeper}",
        "notes = [a, env(HOME)]",
        "annex *= area: 1 # One.\nlabel: fix #12",
        "area = .area + 1",
    ],
)
def test_it_is_refused_inside_a_value_and_in_a_patch(Pen, statement):
    with pytest.raises(PathError, match="quotes"):
        edit(Pen(), statement)
    with pytest.raises(PathError, match="quotes"):
        Patch.from_yaml(Patch(statement).to_yaml()).apply(Pen())


@pytest.mark.parametrize(
    ("statement", "spelling"),
    [
        ("node[0].device = .node[1].name", "copy .node[1].name to node[0].device"),
        ("node[*].device = .name", "copy node[*].name to node[*].device"),
        ("node[*].device = ^.name", "copy node[*].name to node[*].device"),
    ],
)
def test_the_refusal_of_a_path_gives_the_statement_that_copies_it(statement, spelling):
    graph = dynmsg.tf.GraphDef(node=[{"name": "a"}, {"name": "a"}])
    with pytest.raises(PathError) as caught:
        edit(graph, statement)
    assert f"write: {spelling};" in str(caught.value)
    assert edit(graph, spelling).node[0].device == "a"


def test_a_struct_takes_text_that_starts_with_a_dot(zoo):
    assert dynmsg.get(edit(zoo["zoo3.Known"](), "struct.suffix = .txt"), "struct.suffix") == ".txt"


def test_a_test_does_not_compare_with_the_text_of_a_path(Pen):
    pen = Pen(stalls=[{"label": ".txt"}])
    assert edit(pen, "del stalls[label != .keeper]", allow_empty=True) == pen  # It has no keeper to differ from.
    with pytest.raises(PathError, match="did you mean"):
        edit(pen, "del stalls[label != .annex.labl]")
    assert edit(pen, "del stalls[label == .txt]") == Pen()


def test_a_pattern_keeps_its_word_boundaries(Pen):
    assert edit(Pen(notes=["a cat", "concat"]), r'del notes[not @ =~ "\bcat\b"]').notes == ["a cat"]


@pytest.mark.parametrize(
    "change",
    [
        "label = fix #12",
        "set: label\n  value: fix #12",
        "merge: annex\n  value:\n    weights:\n" + "    - 1 #one\n" * 30 + "    notes:\n    - fix #12",
    ],
)
def test_a_tight_comment_after_text_is_refused_in_a_patch_file(Pen, change):
    with pytest.raises(dynmsg.Error, match=r"' #' starts a comment.*quotes"):
        patch_of(change).apply(Pen())


@pytest.mark.parametrize(
    "patch",
    [
        Patch("label = 'a' #12"),
        Patch("area = 3 #12"),
        Patch("notes += [a] #12"),
        patch_of("label = a  # A comment."),
        patch_of("diet = MEAT #12"),
        patch_of("del label #12"),
        patch_of("{set: label, old: old, value: env(HOME)}"),
    ],
)
def test_other_comments_and_the_data_of_a_patch_pass(Pen, patch):
    assert patch.apply(Pen(label="old")) != Pen(label="old")


@pytest.mark.parametrize("value", ["user-$name", "${name}", "$name/x", "$name + x"])
def test_a_variable_inside_text_is_refused(Pen, value):
    with pytest.raises(PathError, match=r"\$name can only be a whole value"):
        edit(Pen(), "keeper = $name", f"label = {value}", variables={"name": Text("Bob")})


def test_a_variable_inside_a_value_is_put_in(Pen):
    variables = {"key": Text("hay"), "n": 3, "text": "a #b", "data": b"\xff", "depth": float("inf")}
    statement = ". = {stock: {$key: $n}, label: $text, photo: $data, depth: $depth, keeper: '$n'}"
    expected = Pen(stock={"hay": 3}, label="a #b", photo=b"\xff", depth=float("inf"), keeper="$n")
    assert edit(Pen(), statement, variables=variables) == expected
    with pytest.raises(PathError, match="inside a value"):
        edit(Pen(), ". = {annex: $pen}", variables={"pen": Pen()})


def test_an_edit_must_use_each_variable(Pen):
    variables, document = {"name": Text("a")}, dynmsg.open(io.BytesIO(b'label: "a"'), Pen)
    for statement in ("label = user-", 'label = "$name"', "label = $names-x"):
        with pytest.raises(ArgumentValueError, match=r"does not use the variable \$name"):
            edit(Pen(), statement, variables=variables)
        with pytest.raises(ArgumentValueError, match=r"does not use the variable \$name"):
            document.edit(statement, variables=variables)
    assert document.edit("area = 1", where="label == $name", variables=variables).message.area == 1
    with pytest.raises(dynmsg.ParseError, match=r"\$name can only be"):
        document.edit(Patch("keeper = $name"), where="label == $name", variables=variables)


@pytest.mark.parametrize("text", ["\N{GIRAFFE FACE}", "é \N{GIRAFFE FACE}/\N{GIRAFFE FACE}\\ud83e\\udd92"])
def test_a_value_takes_what_json_writes(Pen, text):
    spelled = json.dumps(text)
    expected = Pen(label=text, stock={text: 1}, notes=[text, r"\ud83e\udd92"])
    statements = f"label = {spelled}", f"stock[{spelled}] = 1", rf"notes = [{spelled}, '\ud83e\udd92']"
    assert edit(Pen(), *statements) == expected
    assert patch_of(f"{{set: label, value: {spelled}}}").apply(Pen()).label == text
