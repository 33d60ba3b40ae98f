"""The command line, in this process. What needs a process or a terminal is in test_terminal.py."""

import gzip
import json
import os
import tracemalloc
from pathlib import Path

import pytest
import yaml
from running import run, snapshot

import dynmsg
from dynmsg._cli import commands
from dynmsg.tf import Example, GraphDef, SavedModel

LABEL = 'features.feature["label"].int64_list.value'


pytestmark = pytest.mark.usefixtures("samples")


@pytest.fixture
def zoo_option(zoo):
    Path("zoo.binpb").write_bytes(zoo.descriptor_set().SerializeToString())
    return "--schema=zoo.binpb"


def test_every_command_has_an_example_in_its_help():
    tf = commands.get_command(None, "tf")
    names = [[], *([name] for name in commands.list_commands(None)), *(["tf", name] for name in tf.commands)]
    for name in names:
        assert "Example" in run(*name, "--help").stdout, name
    assert run("--version").stdout == f"dynmsg {dynmsg.__version__} ({dynmsg.implementation()})\n"


def test_show_is_yaml_with_readable_bytes(zoo, zoo_option):
    pen = zoo["zoo3.Pen"](
        label="no", photo=b"cat", notes=["a: b", "", "1e3", "é\n"], stock={"true": 1}, depth=float("inf")
    )
    dynmsg.write("pen.pb", pen)
    shown = run("show", "pen.pb", zoo_option, "-t", "Pen").stdout
    assert dynmsg.decode(shown, type(pen), format="yaml") == pen
    assert yaml.safe_load(shown.replace("photo: !text ", "photo: ")) == {
        "label": "no",
        "notes": list(pen.notes),
        "stock": {"true": 1},
        "depth": float("inf"),
        "photo": "cat",
    }


def test_show_knows_the_well_known_types(zoo, zoo_option):
    content = 'any: {"@type": x/zoo3.Pen, area: 1}, time: "2020-01-01T00:00:00Z", struct: {a: [1.5, null]}, count: 3'
    dynmsg.write("known.pb", dynmsg.edit(zoo["zoo3.Known"](), f". = {{{content}}}"))
    assert yaml.safe_load(run("show", "known.pb", zoo_option, "-t", "Known").stdout) == yaml.safe_load(f"{{{content}}}")


def test_show_stays_short_and_says_what_it_leaves_out():
    node = {"name": "n" * 1000, "input": ["a"] * 100, "attr": {"k": {"s": bytes(5000)}}}
    dynmsg.write("wide.pb", GraphDef(node=[node] * 3000))
    shown = run("show", "wide.pb").stdout
    assert len(shown.splitlines()) < 520
    for words in ("more of 3,000", "more of 100", "1,000 characters in all", "5 kB in all", "--all"):
        assert words in shown
    assert len(yaml.safe_load(shown)["node"]) < 100
    assert yaml.safe_load(run("show", "wide.pb", "node[7]", "--all").stdout)["attr"]["k"]["s"] == bytes(5000)


def test_show_stops_early_in_a_stream():
    shown = run("show", "cut.tfrecord").stdout
    assert shown.count("--- # record") == 10
    assert "stopped after 10 records" in shown
    assert run("show", "train.tfrecord", "--limit", "12").stdout.count("--- # record") == 12
    assert "--- # record 2\n[2]\n" in run("show", "train.tfrecord", LABEL, "--where", f"{LABEL} == 2").stdout


def test_eyes_never_get_control_characters():
    evil = "\x1b[2J\x9b\u202e[red]"
    dynmsg.write("evil.pb", GraphDef(node=[{"name": evil, "attr": {evil: {"s": evil.encode()}}}]))
    for arguments, status in ((["show", "evil.pb"], 0), (["info", "evil.pb"], 0), (["diff", "graph.pb", "evil.pb"], 1)):
        output = run(*arguments, status=status).stdout
        assert output.replace("\n", "").isprintable()
        assert "[red]" in output
    assert run("get", "evil.pb", "node[0].name").stdout_bytes == evil.encode() + b"\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["node[*].name"], "x\nw\ny\n"),
        (["node[2].input"], "x\nw\n"),
        (["node[0].device"], "\n"),
        (["node[0].input"], ""),
        (['node[2].attr["T"].type'], "DT_FLOAT\n"),
        (["..float_val[:2]"], "0.5\n-1.0\n"),
        (["..tensor_shape.unknown_rank"], "false\n"),
        (["node[2].attr"], "T:\n  type: DT_FLOAT\n"),
        (["node[2].attr", "--to", "json"], '{"T": {"type": "DT_FLOAT"}}\n'),
        (["..dim[0]"], "size: 2\n"),
        (["..dim"], "---\nsize: 2\n---\nsize: 2\n"),
        (["..dim", "--to", "json"], '{"size":"2"}\n{"size":"2"}\n'),
        (["..dim", "--to", "text"], "size: 2\n\nsize: 2\n"),
        (["node[0].name", "--to", "json"], '"x"\n'),
        (["node[0].name", "--to", "binary"], "x"),
        (["..dim[0]", "--to", "binary"], "\x08\x02"),
    ],
)
def test_get(arguments, expected):
    assert run("get", "graph.pb", *arguments).stdout == expected


def test_standard_input_and_output():
    text = run("convert", "-", "-", "--to", "text", input=Path("graph.pb").read_bytes()).stdout_bytes
    assert dynmsg.decode(text, GraphDef, format="text") == dynmsg.read("graph.pb")
    assert run("edit", "-", "node[2].name = z", input=text).stdout_bytes == text.replace(b'"y"', b'"z"', 1)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["get", "graph.pb", "node[9]"], 1, "node has 3 elements"),
        (["get", "train.tfrecord", 'features.feature["x"]'], 1, "matches nothing"),
        (["convert", "train.tfrecord", "new.jsonl", "--where", f"{LABEL} > 5"], 1, "no record matches"),
        (["edit", "graph.pb", "node[0].name = z", "del node[9]", "-i"], 1, "node[9]: matches nothing"),
        (["edit", "train.tfrecord", f"{LABEL}[0] = 1", 'del ..feature["x"]', "-i"], 1, "matches nothing"),
        (["edit", "cut.tfrecord", f"{LABEL}[0] = 7", "-i"], 2, "record 99"),
        (["edit", "train.tfrecord", 'features.feature["label"].float_list = {}', "-i"], 2, "record 0"),
        (["edit", "graph.pb", "node[0].nmae = z", "-i"], 2, "did you mean name?"),
        (["edit", "graph.pb", "node[0].name", "=", "z"], 2, "single quotes"),
        (["edit", "graph.pb", "del node", "-i", "--to", "text"], 2, "keeps the file's format"),
        (["edit", "graph.pb", "--patch", "none.yaml"], 2, "none.yaml: no such file"),
        (["edit", "graph.pb", "--patch", "pipeline.config"], 2, "pipeline.config: "),
        (["edit", "model", "del ..device", "-o", "."], 2, "not empty"),
        (["edit", "model", "del ..node[9]", "-o", "new"], 1, "matches nothing"),
        (["convert", "graph.pb", "graph.unknown"], 2, "--to"),
        (["convert", "train.tfrecord", "train.pb"], 2, "several"),
        (["convert", "graph.pb", "missing/graph.pb"], 2, "no such file"),
        (["show", "graph.pb", "-t", "GrafDef"], 2, "did you mean tensorflow.GraphDef?"),
        (["show", "train.tfrecord", "--where", "feature"], 2, "did you mean features?"),
        (["diff", "train.tfrecord", "train.tfrecord", "--patch"], 2, "one message"),
        (["show", "pipeline.config"], 2, "schema with -s, or the type with -t"),
        (["show", "graph.pb", "train.tfrecord"], 2, "train.tfrecord: this holds tensorflow.Example"),
        (["diff", "graph.pb", ".", "\x1b[2J"], 2, "\\x1b[2J"),
        (["info", "cut.tfrecord"], 2, "--skip-damaged"),
        (["edit", "train.tfrecord", "del features", "--where", f"{LABEL} > 5", "-i"], 1, "no record matches"),
        (["diff", "train.tfrecord", "train.tfrecord", "--where", f"{LABEL} > 5"], 1, "no record matches"),
        (["edit", "-", "--patch", "-"], 2, "Only one"),
        (["convert", "cut.tfrecord", "-o", "cut.tfrecord", "--skip-damaged"], 2, "--allow damaged"),
        (["convert", "model", "model", "--to", "text"], 2, "keeps the format"),
        (["edit", "model", "del ..device", "-i", "--compression", "gzip"], 2, "no longer load"),
        (["convert", "model", "new/", "--compression", "gzip"], 2, "not compressed"),
        (["convert", "model", "new/", "--to", "json"], 2, "binary or text"),
        (["convert", "graph.pb", "a.pb", "b.pb"], 2, "need -o OUT"),
        (["convert", "model", "serving/1"], 2, "make that first"),
        (["schema", "tensorflow", "-o", "schema.json"], 2, ".binpb"),
        (["shwo"], 2, "'dynmsg show'"),
    ],
)
def test_a_command_that_fails_says_why_and_changes_nothing(arguments, status, words):
    before = snapshot()
    assert words in run(*arguments, status=status).stderr
    assert snapshot() == before
    assert not list(Path().glob(".*.tmp"))


@pytest.mark.parametrize(
    ("file", "statement"), [("graph.pb", "node[0].name = x"), ("train.tfrecord", f"{LABEL} += []")]
)
def test_an_edit_that_changes_nothing_does_not_rewrite(file, statement):
    before = Path(file).stat()
    assert "nothing changed" in run("edit", file, statement, "-i").stderr
    assert (Path(file).stat().st_ino, Path(file).stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_dry_run_shows_the_diff():
    before = snapshot()
    assert run("edit", "graph.pb", "node[0].op = Abs", "-i", "--dry-run").stdout.startswith(
        "~ node[0].op: Placeholder -> Abs"
    )
    assert snapshot() == before


def test_an_edit_keeps_the_records_that_it_does_not_choose_and_the_compression():
    run("convert", "train.tfrecord", "train.tfrecord.gz")
    Path("train.tfrecord.gz").rename("data")
    run("edit", "data", f"{LABEL}[0] = 7", "--where", f"{LABEL} == 1", "--limit", "2", "-i")
    assert gzip.decompress(Path("data").read_bytes())
    assert run("get", "data", LABEL).stdout.split() == [*"072072", *("012" * 32)[:94]]


def test_matching_nothing_is_judged_over_a_whole_stream():
    assert "1 match\n" in run("edit", "train.tfrecord", 'del ..value[@ == "photo_50.png"]', "-i").stderr
    run("edit", "train.tfrecord", 'del ..value[@ == "photo_50.png"]', "-i", "--allow-empty")


def test_a_deleted_line_goes_and_a_zero_stays():
    Path("g.pbtxt").write_bytes(b'\xef\xbb\xbfnode {\r\n  name: "a"\r\n  op: "B"\r\n  device: "c"  # Where.\r\n}')
    run("edit", "g.pbtxt", "del node[0].op", 'node[0].device = ""', "-i")
    assert Path("g.pbtxt").read_bytes() == b'\xef\xbb\xbfnode {\r\n  name: "a"\r\n  device: ""  # Where.\r\n}'


@pytest.mark.parametrize("text", ["node:\n- name: a  # First.\n", "node: [{}]\n---\n# Second.\nnode: [{}]\n"])
def test_yaml_comments_are_not_lost_silently(text):
    Path("g.yaml").write_text(text)
    options = "-i", "-t", "GraphDef"
    assert "comments" not in run("edit", "g.yaml", "node[0].name = b", *options).stderr
    afresh = "edit", "g.yaml", "node[0].name = '#b'", "--defaults", *options
    assert "--allow comments" in run(*afresh, status=2).stderr
    assert "comments" in run(*afresh, "--allow", "comments").stderr
    assert "comments" not in run("edit", "g.yaml", "node[0].name = c", "-i", "-t", "GraphDef").stderr


def test_a_model_folder_comes_along():
    for name in ("variables/variables.index", "assets/words/en.txt", "fingerprint.pb"):
        Path("model", name).parent.mkdir(parents=True, exist_ok=True)
        Path("model", name).write_text(name)
    run("edit", "model", "del ..device", "-o", "new")
    assert Path("new/assets/words/en.txt").read_text() == "assets/words/en.txt"
    assert Path("new/variables/variables.index").exists()
    assert not dynmsg.select(dynmsg.read("new"), "..device")
    run("edit", "model/saved_model.pb", "del ..device", "-o", "model")
    run("convert", "model", "as_text/", "--to", "text")
    assert dynmsg.read("as_text/saved_model.pbtxt") == dynmsg.read("new") == dynmsg.read("model")


def test_an_empty_folder_is_filled_and_not_replaced():
    Path("model/notes.md").touch()
    Path("empty").mkdir()
    before = Path("empty").stat().st_ino
    run("convert", "model", "empty")
    assert (Path("empty").stat().st_ino, sorted(os.listdir("empty"))) == (before, ["notes.md", "saved_model.pb"])


def test_a_compressed_model_is_a_file():
    run("convert", "model", "model.gz")
    assert dynmsg.decode(gzip.decompress(Path("model.gz").read_bytes()), SavedModel) == dynmsg.read("model")


def test_writing_into_another_model_removes_its_fingerprint():
    run("convert", "model", "-o", "other")
    Path("other/fingerprint.pb").touch()
    run("edit", "model", "del ..device", "-o", "other/saved_model.pb")
    assert os.listdir("other") == ["saved_model.pb"]


def test_diff_says_when_it_cannot_compare_variables():
    Path("model/variables").mkdir()
    Path("model/variables/variables.index").write_text("one")
    run("convert", "model", "other")
    assert "index is damaged" in run("diff", "model", "other", status=2).stderr


def test_diff_says_when_the_difference_is_out_of_sight():
    for name in "ab":
        dynmsg.write(f"{name}.pb", GraphDef(node=[{"name": "n", "op": "NoOp", "device": "d" * 300 + name}]))
    assert "differ in the part that is left out" in run("diff", "a.pb", "b.pb", "-t", "GraphDef", status=1).stdout


@pytest.mark.parametrize("arguments", [["show"], ["convert", "new.jsonl", "--limit", "5"], ["info"]])
def test_skipped_records_are_reported_once_however_early_reading_stops(arguments):
    data = bytearray(Path("train.tfrecord").read_bytes())
    data[300] ^= 1
    Path("bad.tfrecord").write_bytes(data)
    errors = run(arguments[0], "bad.tfrecord", *arguments[1:], "--skip-damaged").stderr
    assert errors.count("skipped 1 damaged record") == 1


def test_convert_does_not_drop_the_comments_of_its_input():
    Path("g.pbtxt").write_text('node { name: "#\\"#" op: \'#\' }  # First.\n')
    assert run("convert", "g.pbtxt", "g.pb").stderr == ""
    assert "--allow comments" in run("convert", "g.pbtxt", "-o", "g.pbtxt", status=2).stderr
    assert "comments" in run("convert", "g.pbtxt", "-o", "g.pbtxt", "--allow", "comments").stderr
    assert run("convert", "g.pbtxt", "-o", "g.pbtxt").stderr == ""


@pytest.mark.parametrize("name", ["g.json", "g.jsonl", "g.yaml"])
def test_ignored_names_are_not_dropped_from_a_file_silently(name):
    Path(name).write_text('{"node": [{"name": "a", "colour": 1}]}\n')
    options = "-i", "-t", "GraphDef", "--ignore-unknown"
    assert "warning" not in run("edit", name, "node[0].name = z", *options).stderr
    assert Path(name).read_text() == '{"node": [{"name": "z", "colour": 1}]}\n'
    assert "'colour'" in run("edit", name, "node[0].name = b", "--compact", *options, status=2).stderr
    assert "warning" not in run("edit", name, "node[0].name = c", *options).stderr


def test_one_line_of_json_stays_one_line():
    edited = run("edit", "-", "node[0].name = b", "-t", "GraphDef", input='{"node": [{"name": "a"}]}\n').stdout
    assert edited == '{"node": [{"name": "b"}]}\n'


def test_unknown_values_as_json():
    run("edit", "graph.pb", '.99 = [7, "hi"]', "-i")
    assert run("get", "graph.pb", ".99", "--to", "json").stdout == '7\n"aGk="\n'


@pytest.mark.skipif(os.name != "posix", reason="a name is text there, and never other bytes")
def test_info_takes_any_file_name():
    Path("graph.pb").rename(name := os.fsdecode(b"\xff.pb"))
    assert yaml.safe_load(run("info", name, "--to", "yaml").stdout)["file"] == "\\xff.pb"


def test_info_does_not_copy_a_large_message_for_each_level():
    node = {"name": "n", "op": "Const", "attr": {"value": {"tensor": {"tensor_content": bytes(200_000)}}}}
    dynmsg.write("heavy.pb", GraphDef(node=[node] * 200))
    tracemalloc.start()
    try:
        run("info", "heavy.pb")
        assert tracemalloc.get_traced_memory()[1] < 3 * Path("heavy.pb").stat().st_size
    finally:
        tracemalloc.stop()


def test_diff_and_patch():
    run("edit", "graph.pb", "del node[2]", ".99 = 1", 'node[0].attr["k"].s = !!binary /w==', "-o", "new.pb")
    assert run("diff", "graph.pb", "graph.pb").stdout == ""
    Path("change.yaml").write_text(run("diff", "graph.pb", "new.pb", "--patch", status=1).stdout)
    run("edit", "graph.pb", "--patch", "change.yaml", "-i")
    assert Path("graph.pb").read_bytes() == Path("new.pb").read_bytes()


def test_diff_of_streams():
    records = list(dynmsg.read_records("train.tfrecord"))
    records[3] = dynmsg.edit(records[3], f"{LABEL}[0] = 5")
    dynmsg.write_records("new.jsonl", records[:98])
    expected = f"record 3\n~ {LABEL}[0]: 0 -> 5\n- OLD has 2 more records, from record 98 on\n"
    assert run("diff", "train.tfrecord", "new.jsonl", status=1).stdout == expected
    run("diff", "train.tfrecord", "new.jsonl", "--limit", "98", "--ignore", LABEL)


@pytest.mark.parametrize("weight", [10, 3 << 20])
def test_info_accounts_for_every_byte(zoo, zoo_option, weight):
    ticket = zoo["zoo2.Ticket"](
        title="t" * weight, stamp={"hour": 300}, price=1, tags={"a": "b"}, next={"grade": "LOW"}
    )
    data = ticket.toByteArray() + b"\xc0\x3e\x01"
    Path("ticket.pb").write_bytes(data)
    facts = json.loads(run("info", "ticket.pb", zoo_option, "-t", "Ticket", "--to", "json").stdout)
    assert [facts[key] for key in ("type", "format", "compression", "records")] == ["zoo2.Ticket", "binary", "none", 1]
    sizes = {field["name"]: field["bytes"] for field in facts["fields"]}
    assert sum(sizes.values()) == facts["file_bytes"] == len(data)
    assert sizes | {"title": 0} == {"title": 0, "stamp": 5, "price": 5, "tags": 8, "next": 4, "unknown fields": 3}


def test_an_empty_stream():
    dynmsg.write_records("empty.tfrecord", [])
    assert json.loads(run("info", "empty.tfrecord", "--to", "json").stdout)["records"] == 0
    assert "no records" in run("show", "empty.tfrecord").stdout
    run("convert", "empty.tfrecord", "empty.jsonl")
    assert list(dynmsg.read_records("empty.jsonl", Example)) == []
    run("edit", "empty.tfrecord", "featurs = {}", "-t", "Example", "--allow-empty", "-i", status=2)


def test_describe(zoo_option):
    assert "zoo3.Pen\n" in run("describe", zoo_option).stdout
    pen = run("describe", "Pen", zoo_option).stdout
    for words in ("// What the sign says.", "map<string, zoo3.Pen> wings = 6;", "oneof guard {", "addStallsBuilder"):
        assert words in pen
    assert "  FASTING = -1;" in run("describe", "Diet", zoo_option).stdout
    assert "(zoo2.discount)" in run("describe", "Ticket", zoo_option).stdout


def test_schema_and_stubs(zoo_option):
    run("schema", "zoo.binpb", "tensorflow", "-o", "both.binpb")
    assert {"zoo3.Pen", "tensorflow.GraphDef"} <= set(dynmsg.load("both.binpb"))
    run("stubs", "zoo", zoo_option, "--package", "zoo3", "-o", "typings")
    assert "class Pen(" in Path("typings/zoo/__init__.pyi").read_text()


@pytest.mark.parametrize(
    ("type", "values", "lines"),
    [
        ("Timestamp", ["2024-01-02T03:04:05Z", "1970-01-01T00:00:00Z"], "2024-01-02T03:04:05Z 1970-01-01T00:00:00Z"),
        ("Duration", ["1.500s", "0s"], "1.500s 0s"),
        ("FieldMask", ["a,b"], "a,b"),
        ("StringValue", ["12", "no"], "12 no"),
        ("BytesValue", ["Y2F0"], "cat"),
        ("FloatValue", [0.1], "0.1"),
        ("Int64Value", ["7", "0"], "7 0"),
        ("Value", ["true", True, None, 3, 0.5], "true true null 3 0.5"),
    ],
)
def test_get_prints_a_well_known_scalar_as_a_scalar(type, values, lines):
    files = ("timestamp", "duration", "field_mask", "wrappers", "struct")
    imports = "".join(f'import "google/protobuf/{file}.proto";' for file in files)
    Path("m.proto").write_text(f'syntax = "proto3"; {imports} message M {{ repeated google.protobuf.{type} v = 1; }}')
    Path("m.json").write_text(json.dumps({"v": values}))
    assert run("get", "m.json", "v", "-s", "m.proto", "-t", "M").stdout.splitlines() == lines.split()
