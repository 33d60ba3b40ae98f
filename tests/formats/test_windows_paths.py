"""A Windows path that escapes have changed gives one warning, and other escapes give none."""

import random
from itertools import permutations

import pytest

import dynmsg
from dynmsg.tf import NodeDef, TensorProto

FORMS = {"text": 'op: "é"\nname: "%s"', "json": '{"op": "é",\n"name": "%s"}', "yaml": 'op: é\nname: "%s"'}


@pytest.mark.parametrize("format", FORMS)
@pytest.mark.parametrize(
    "path",
    [
        r"C:\train\new",
        r"d:\temp",
        r"C:\new folder\b",
        r"C:\\data\new",
        r"C:\train\\data\\",
        r".\runs",
        r"..\bin\tool.exe",
        r"..\\..\train",
        r"\\nas\train",
        r"%TEMP%\run",
        r"--out=E:\runs\first",
        r"data\train\new.csv",
        r"copy C:\train\new.csv",
        *(letter + r":\train\new" for letter in "ABQZabqxz"),
        r"C:\tom",
        r"q:\tom\tiger.jpg",
        r"Q:\nico\bin",
        r"\\server\new\file.txt",
        r"\\\\10.0.0.5\temp",
        r"..\new\file.txt",
        r"data\train.csv",
        r"data\new.csv",
        r"my data\test_01.png",
        r"data\\images\train.txt",
        r"--input=data\tokens.json",
        r"models\nico\best.ckpt",
        r"data\raw",
        r"C:\nico",
        r"data\tiger.jpg",
        r"runs\new\best",
    ],
)
def test_a_changed_path_warns_once_with_its_line(format, path):
    with pytest.warns(dynmsg.DataWarning, match="^line 2: .*backslash") as caught:
        dynmsg.decode(FORMS[format] % path, NodeDef, format=format)
    assert len(caught) == 1


@pytest.mark.parametrize("format", FORMS)
@pytest.mark.parametrize(
    "text",
    [
        r"C:\\train\\new",
        r"C:\\caf\u00e9",
        r"C:\\a\nsecond line",
        r"C:\\dir\n",
        r"C:\nThe third",
        r"...\nand so on",
        r"Option C:\nnothing",
        r"a.txt\nb.txt",
        r"\\d+\tnext",
        r"\\alpha is\nnext",
        r"name\tvalue",
        r"one\ntwo",
        r"Q:\nWhat",
        r"see the\nindex.html",
    ],
)
def test_ordinary_escapes_pass(format, text):
    assert dynmsg.decode(FORMS[format] % text, NodeDef, format=format).op == "é"


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("text", r'name: "a" # not "C:\train"'),
        ("yaml", r'name: a # not "C:\train"'),
        ("yaml", r"name: 'C:\train'"),
        ("yaml", r'name: say "C:\train"'),
    ],
)
def test_backslashes_that_are_no_escapes_pass(format, text):
    assert "\t" not in dynmsg.decode(text, NodeDef, format=format).name


@pytest.mark.parametrize("format", FORMS)
def test_written_lines_of_text_pass(format):
    firsts = ["Answer:", "...", "a.txt", "see the list", "one, two", "Mr\xa0Smith"]
    others = ["another one", "index.html", "os.path", "as", "et al.", "\tindented", "id\treadme.txt", "extra"]
    lines = [end.join([first, *rest]) for first in firsts for rest in permutations(others, 2) for end in ("\n", "\r\n")]
    node = NodeDef(input=lines + [f"{first}\n{other}" for first in firsts for other in others])
    assert dynmsg.decode(dynmsg.encode(node, format=format), NodeDef, format=format) == node


def test_printed_binary_data_passes():
    rng = random.Random(0)
    blobs = [start + rng.randbytes(6) for start in (b"C:\t", b"C:\0", b".\n", b"\\ab\x81") for _ in range(200)]
    tensor = TensorProto(string_val=blobs)
    assert dynmsg.decode(dynmsg.encode(tensor, format="text"), TensorProto, format="text") == tensor


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("n.txtpb", "\nname: 'C:\\train' op: 'C:\\new'", "line 2"),
        ("n.jsonl", '{}\n{"name": "C:\\train"}\n{"name": "C:\\train"}\n', "record 1, line 2"),
    ],
)
def test_a_file_warns_once_by_name(tmp_path, name, text, place):
    (tmp_path / name).write_text(text)
    with pytest.warns(dynmsg.DataWarning, match=f"{name}: {place}: .*backslash") as caught:
        list(dynmsg.read_records(tmp_path / name, NodeDef))
    assert len(caught) == 1


@pytest.mark.parametrize(
    "statement",
    [
        r'input += ["a", "C:\train"]',
        r'name = "data\train.csv"',
        r'name = "C:\nico"',
        r'name = "C:\x64\bin"',
        r'name = "C:\data"',
        r'name = "C:\Users"',
        r'attr["C:\temp"].i = 1',
        r'del input[@ != "C:\data\new"]',
    ],
)
def test_statements_and_patches_refuse_it(statement):
    with pytest.raises(dynmsg.PathError, match="backslash"):
        dynmsg.edit(NodeDef(input=["a"]), statement)
    with pytest.raises(dynmsg.PathError, match="backslash"):
        dynmsg.Patch.from_yaml(f"dynmsg_patch: 1\nchanges:\n- {statement}")
    for sound in (statement.replace('"', "'"), statement.replace("\\", "\\\\")):
        node = dynmsg.edit(NodeDef(input=["a"]), sound)
        assert all(text.isprintable() for text in [node.name, *node.input, *node.attr])


def test_a_value_in_a_patch_is_refused_with_its_line():
    with pytest.raises(dynmsg.ParseError, match=r"^line 4.*backslash"):
        dynmsg.Patch.from_yaml('dynmsg_patch: 1\nchanges:\n- set: name\n  value: "C:\\train"')


def test_escapes_that_are_meant_have_a_spelling():
    assert dynmsg.edit(NodeDef(), r"name = C:\train").name == r"C:\train"
    assert dynmsg.edit(NodeDef(), r'name = "C:\u0009rain"').name == "C:\train"
    node = NodeDef(name="C:\train\new", op="a\tb.txt", device="C:\x01a", attr={"C:\temp": {}})
    for old, new in ((NodeDef(), node), (node, NodeDef())):
        assert dynmsg.Patch.from_yaml(dynmsg.diff(old, new).to_yaml()).apply(old) == new
