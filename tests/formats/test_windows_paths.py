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
        r"data\train",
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
        r"Q:\nwhat\nnow",
        r"C:\nThe third",
        r"...\nand so on",
        r"Option C:\nnothing",
        r"id\tname\tfile.txt",
        r"a.txt\nb.txt",
        r"\\d+\tnext",
        r"\\alpha is\nnext",
        r"label\timage.png",
        r"name\tvalue",
        r"x:\tvalue",
        r"A:\tyes",
        r"loading\rdone",
        r"host\texample.com",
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
    firsts = ["A:", "C:", "x:", ".", "..", "~", "files", "see the list", "name\tfile.txt", "\\alpha", "Mr\xa0Smith"]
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


def test_statements_and_patches_warn():
    with pytest.warns(dynmsg.DataWarning, match="backslash"):
        dynmsg.edit(NodeDef(), r'input += ["a", "C:\train"]')
    with pytest.warns(dynmsg.DataWarning, match="backslash"):
        dynmsg.edit(NodeDef(), r'name = "data\train.csv"')
    with pytest.warns(dynmsg.DataWarning, match="backslash"):
        dynmsg.Patch.from_yaml(dynmsg.diff(NodeDef(), NodeDef(name="C:\train")).to_yaml())
    assert dynmsg.edit(NodeDef(), r"name = C:\train").name == r"C:\train"
