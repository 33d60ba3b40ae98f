"""A byte order mark changes nothing about how a text reads, and an edit leaves it where it was."""

import base64
import gzip

import pytest

import dynmsg
from dynmsg.tf import NodeDef

MARK = b"\xef\xbb\xbf"
TEXTS = {
    "node.pbtxt": b'name: "old"  # Why.\r\nop: "Add"\r\n',
    "node.json": b'{\n  "name": "old",\n  "op": "Add"\n}\n',
    "node.yaml": b"name: old  # Why.\nop: Add\n",
    "started.yaml": b"---\nname: old\n",
    "nodes.yaml": b"# All of them.\n---\nname: old\n---\nname: old\n",
    "nodes.jsonl": b'{"name": "old"}\n{"name": "old"}\n',
    "array.json": b'[\n  {"name": "old"},\n  {"name": "old"}\n]\n',
    "objects.json": b'{\n  "name": "old"\n} {\n  "name": "old"\n}\n',
}


def edited(path, data, statement="name = new", **options):
    path.write_bytes(data)
    dynmsg.open(path, NodeDef, **options).edit(statement).save()
    return path.read_bytes()


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("statement", ["name = new", "del name", "device = cpu", "input += a"])
def test_an_edit_is_the_same_with_a_mark_and_keeps_it(tmp_path, name, statement):
    without = edited(tmp_path / name, TEXTS[name], statement)
    assert without != TEXTS[name]
    assert edited(tmp_path / name, MARK + TEXTS[name], statement) == MARK + without


@pytest.mark.parametrize("name", ["nodes.jsonl", "started.yaml"])
def test_files_that_were_joined_keep_the_mark_of_each(tmp_path, name):
    data = (MARK + TEXTS[name]) * 3
    assert edited(tmp_path / name, data) == data.replace(b"old", b"new")


def test_a_mark_is_kept_inside_a_compression_and_after_a_prefix(tmp_path):
    data = MARK + TEXTS["node.json"]
    assert gzip.decompress(edited(tmp_path / "a.json.gz", gzip.compress(data))) == data.replace(b"old", b"new")
    assert edited(tmp_path / "a.json", b"head" + data, prefix=4) == b"head" + data.replace(b"old", b"new")


@pytest.mark.parametrize(("encoding", "spell"), [("base64", base64.b64encode), ("hex", base64.b16encode)])
def test_a_mark_is_kept_on_both_sides_of_an_encoding(tmp_path, encoding, spell):
    data = MARK + TEXTS["node.json"]
    result = edited(tmp_path / "data", MARK + spell(data), encoding=encoding)
    assert result == MARK + spell(data.replace(b"old", b"new"))


def test_a_mark_does_not_count_in_the_column_of_an_error():
    with pytest.raises(dynmsg.ParseError) as caught:
        dynmsg.decode(MARK + b'name: "\xff"', NodeDef, format="text")
    assert (caught.value.line, caught.value.column) == (1, 8)


def test_a_project_file_may_have_a_mark(tmp_path):
    (tmp_path / "dynmsg.yaml").write_bytes(MARK + b"types:\n  '*.pb': tensorflow.OpDef\n")
    (tmp_path / "a.pb").write_bytes(b"\n\x03Add")
    assert dynmsg.read(tmp_path / "a.pb").getDescriptorForType().full_name == "tensorflow.OpDef"
