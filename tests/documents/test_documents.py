"""`dynmsg.open` and `Document`. The commands are built on them, and tests/commands covers what they print."""

import io
import json
import os
import runpy
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from click.testing import CliRunner

import dynmsg
from dynmsg._cli import commands
from dynmsg.tf import Example, GraphDef, NodeDef, SavedModel

LABEL = 'features.feature["label"].int64_list.value'
CLEAR_DEVICES = '..(tensorflow.NodeDef).device = ""'


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "sample_files.py"))["main"](tmp_path)


@pytest.fixture
def config():
    return dynmsg.open("pipeline.config", schema=dynmsg.load("pipeline.proto"))


def labels(records):
    return [dynmsg.get(record, LABEL)[0] for record in records]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_import_star_keeps_the_built_in_open():
    namespace = {}
    exec("from dynmsg import *", namespace)
    assert "open" not in namespace
    assert "Document" in namespace


def test_a_document_knows_what_was_detected():
    dynmsg.write("graph.txtpb.gz", dynmsg.read("graph.pb"))
    for name, facts in [
        ("graph.txtpb.gz", (GraphDef, "text", "gzip", ["graph.txtpb.gz"], False)),
        ("model", (SavedModel, "binary", "none", [os.path.join("model", "saved_model.pb")], False)),
        ("train.tfrecord", (Example, "tfrecord", "none", ["train.tfrecord"], True)),
    ]:
        with dynmsg.open(name) as document:
            assert (document.type, document.format, document.compression, document.files, document.is_stream) == facts


def test_edits_and_replacements_keep_a_texts_layout(config):
    before = Path("pipeline.config").read_text()
    edited = config.edit("ssd.num_classes = 3")
    report = edited.replace(edited.message.toBuilder().setInputs(0, "c.tfrecord").build()).save()
    assert Path("pipeline.config").read_text() == before.replace("90", "3").replace("a.tf", "c.tf")
    assert report == dynmsg.Report(records=1, changed=1, matches=[("ssd.num_classes", [1])], is_written=True)
    assert config.message.ssd.num_classes == 90


def test_a_saved_document_can_be_edited_and_saved_again(config):
    edited = config.edit("inputs += c.tfrecord")
    edited.save()
    edited.edit("batch_size = 8").save()
    assert (edited.message.inputs[2:], dynmsg.read("pipeline.config", config.type).batch_size) == (["c.tfrecord"], 8)


def test_an_edit_that_changes_nothing_leaves_the_file_alone(config):
    before = os.stat("pipeline.config")
    assert not config.edit("ssd.num_classes = 90").save().is_written
    assert os.path.samestat(before, os.stat("pipeline.config"))


def test_nothing_runs_until_a_result_is_needed():
    seen = []
    document = dynmsg.open("train.tfrecord").apply(lambda record: seen.append(record) or record)
    records = document.records(limit=2)
    assert seen == []
    assert labels(records) == labels(seen) == [0, 1]


def test_a_bad_statement_is_refused_at_once():
    with pytest.raises(dynmsg.PathError, match="did you mean node"):
        dynmsg.open("graph.pb").edit("nodes[0].name = a")


def test_records_can_be_read_again_and_chosen():
    with dynmsg.open("train.tfrecord") as document:
        assert labels(document) == labels(document) == [number % 3 for number in range(100)]
        assert labels(document.records(where=f"{LABEL}[0] == 2", limit=3)) == [2, 2, 2]
        assert list(document.records(where=f"{LABEL}[0] == 7")) == []
        with pytest.raises(dynmsg.NoMatchError):
            list(document.filter(f"{LABEL}[0] == 7"))
        with pytest.raises(dynmsg.ParseError, match="several records"):
            _ = document.message
    assert labels(document.records(limit=1)) == [0]


def test_an_edit_of_some_records_keeps_the_others_and_a_filter_drops_them():
    dynmsg.open("train.tfrecord").edit(f"{LABEL}[0] = 9", where=f"{LABEL}[0] == 1", limit=1).filter(limit=5).save()
    assert labels(dynmsg.read_records("train.tfrecord")) == [0, 9, 2, 0, 1]


def test_a_patch_may_be_an_object_a_path_or_a_stream():
    patch = dynmsg.Patch("node[0].name = renamed")
    Path("patch.yaml").write_text(patch.to_yaml())
    for given in (patch, Path("patch.yaml"), io.BytesIO(patch.to_yaml().encode())):
        assert dynmsg.open("graph.pb").edit(given).message.node[0].name == "renamed"


def test_a_model_takes_its_other_files_along():
    Path("model/variables").mkdir()
    Path("model/variables/variables.index").write_bytes(b"weights")
    dynmsg.open("model").edit(CLEAR_DEVICES).save("cpu_model")
    assert Path("cpu_model/variables/variables.index").read_bytes() == b"weights"
    assert dynmsg.read("cpu_model") == dynmsg.edit(dynmsg.read("model"), CLEAR_DEVICES)


def test_write_puts_a_model_into_its_folder():
    model = dynmsg.edit(dynmsg.read("model"), CLEAR_DEVICES)
    dynmsg.write("model", model)
    assert dynmsg.read("model") == model
    os.mkdir("empty")
    with_variable = dynmsg.edit(model, "meta_graphs[0].graph_def.node += {name: v, op: VarHandleOp}")
    with pytest.raises(dynmsg.LossError, match="would lack its variables"):
        dynmsg.write("empty", with_variable)
    dynmsg.write("empty", model)
    with pytest.raises(IsADirectoryError):
        dynmsg.write("model", GraphDef())


@pytest.mark.parametrize("name", ["graph.pb", "train.tfrecord"])
def test_a_file_that_changed_after_it_was_opened_is_not_replaced(name):
    document = dynmsg.open(name).edit("del node[2]" if name == "graph.pb" else f"{LABEL}[0] = 5")
    Path("newer").write_bytes(Path(name).read_bytes())
    os.rename(name, "older")  # On Windows, a file that is open must step aside.
    os.rename("newer", name)
    before = snapshot()
    with pytest.raises(dynmsg.FileError, match="changed after"):
        document.save()
    assert snapshot() == before


def test_a_stream_is_read_once_and_saved_to_a_target():
    document = dynmsg.open(io.BytesIO(Path("train.tfrecord").read_bytes())).filter(limit=2)
    assert document.files == []
    with pytest.raises(ValueError, match="give a target"):
        document.save()
    document.save(out := io.BytesIO(), format="jsonl")
    assert labels(dynmsg.read_records(io.BytesIO(out.getvalue()), Example)) == [0, 1]
    with pytest.raises(ValueError, match="only once"):
        list(document)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda graph: graph.edit("node[name == absent].op = x").save(), dynmsg.NoMatchError),
        (lambda graph: graph.replace(NodeDef()).save(), dynmsg.ArgumentTypeError),
        (lambda graph: graph.apply(lambda message: None).save(), dynmsg.ArgumentTypeError),
        (lambda graph: graph.save(format="json"), dynmsg.ArgumentValueError),
        (lambda graph: graph.save("out.pb", compression="rar"), dynmsg.ArgumentValueError),
        (lambda graph: graph.save(io.StringIO()), dynmsg.ArgumentTypeError),
        (lambda graph: graph.convert("no_suffix"), dynmsg.ArgumentValueError),
        (lambda graph: graph.records(limit=-1), dynmsg.ArgumentValueError),
        (lambda graph: graph.diff(dynmsg.open("model")), dynmsg.ArgumentTypeError),
        (lambda graph: dynmsg.open("train.tfrecord").replace(Example()).save(), dynmsg.EditError),
        (lambda graph: dynmsg.open("cut.tfrecord").edit(f"{LABEL}[0] = 5").save(), dynmsg.ParseError),
    ],
)
def test_a_refused_call_changes_no_file(call, error):
    before = snapshot()
    with pytest.raises(error):
        call(dynmsg.open("graph.pb"))
    assert snapshot() == before


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, lambda: ProcessPoolExecutor(1, get_context("spawn"))])
def test_an_executor_does_the_saving_and_its_warnings_come_back(pool):
    document = dynmsg.open("cut.tfrecord", skip_damaged=True).edit(f"{LABEL}[0] = 5")
    with pool() as executor, pytest.warns(dynmsg.DataWarning, match="skipped 1 damaged"):
        report = document.save("saved.tfrecord.gz", executor=executor)
    assert (report.records, report.changed) == (99, 99)
    assert labels(dynmsg.read_records("saved.tfrecord.gz", compression="gzip")) == [5] * 99


def test_a_preview_and_a_diff_give_the_changes_and_write_nothing():
    before, seen = snapshot(), []
    graph = dynmsg.open("graph.pb")
    edited = graph.edit("node[0].op = Input")
    assert not edited.preview(seen.append).is_written
    assert seen[0].patch.apply(graph.message) == edited.message
    assert list(map(str, [*seen, *graph.diff(edited)])) == ["~ node[0].op: Placeholder -> Input  # name: 'x'"] * 2
    assert snapshot() == before


@pytest.mark.parametrize(("name", "path"), [("model", "..op"), ("train.tfrecord", LABEL)])
def test_the_reports_are_those_of_the_commands(name, path):
    def printed(*arguments):
        return CliRunner().invoke(commands, arguments).stdout

    with dynmsg.open(name) as document:
        assert document.info() == json.loads(printed("info", name, "--to", "json"))
        assert document.show() == printed("show", name)
        document.export(path, out := io.BytesIO(), format="json")
        assert out.getvalue().decode() == printed("get", name, path, "--to", "json") != ""


@pytest.mark.parametrize("source", ["train.tfrecord", "t.tfrecord-*"])
def test_two_passes_over_one_document_do_not_disturb_each_other(source):
    dynmsg.open("train.tfrecord").convert("t.tfrecord", shards=3)
    document = dynmsg.open(source)
    edited = document.edit(f"{LABEL}[0] = 9", limit=60)
    assert [labels(pair) for pair in zip(document, edited, edited, strict=True)] == [
        [number % 3, *[9 if number < 60 else number % 3] * 2] for number in range(100)
    ]
    unfinished = iter(edited)
    next(unfinished)
    assert edited.convert("all.jsonl").matches == [(f"{LABEL}[0]", [60])]
    assert labels(unfinished)[58:60] == [9, 0]


def test_values_that_parsing_drops_are_not_called_equal_or_sound():
    for name, last in ("a.pb", b"a"), ("b.pb", b"b"):
        Path(name).write_bytes(b"\x0a\x01" + last + b"\x0a\x01z")  # A newer schema has a list for `name`.
    with pytest.warns(dynmsg.DataWarning), pytest.raises(dynmsg.ParseError, match="not all was compared"):
        list(dynmsg.open("a.pb", NodeDef).diff(dynmsg.open("b.pb", NodeDef)))
    assert any("does not fit" in str(finding.problem) for finding in dynmsg.check("a.pb", type=NodeDef))
    with pytest.warns(dynmsg.DataWarning), pytest.raises(dynmsg.LossError):
        dynmsg.open("a.pb", NodeDef).edit("op = x").preview(str)
