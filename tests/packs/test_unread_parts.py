"""No comparison says "equal", and no check "no findings", about a part that it has not read."""

import os
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
from running import run
from small_models import saved_model, write_model

import dynmsg
from dynmsg import onnx, tf

pytestmark = pytest.mark.usefixtures("folder")
DIFFS = pytest.mark.parametrize("diff", [["diff"], ["tf", "diff"]], ids=" ".join)
DATA = "variables/variables.data-00000-of-00001"
GRAPH = "-t", "tensorflow.GraphDef"


def said(result):
    return result.stdout + result.stderr


@pytest.fixture
def twins(folder):
    write_model("a")
    write_model("b")


@DIFFS
@pytest.mark.usefixtures("twins")
@pytest.mark.parametrize(
    "harm",
    [
        lambda: os.truncate(f"b/{DATA}", 3),
        lambda: Path(f"b/{DATA}").write_bytes(bytes(8)),
        lambda: os.truncate("b/variables/variables.index", 9),
        lambda: shutil.rmtree("b/variables"),
        lambda: [os.unlink(f"{name}/{DATA}") for name in "ab"],
        lambda: [shutil.rmtree(f"{name}/variables") for name in "ab"],
    ],
)
def test_weights_that_cannot_be_read_are_an_error_unless_the_two_differ_anyway(diff, harm):
    harm()
    run(*diff, "a", "b", status=2)
    run(*diff, "b", "a", status=2)
    with pytest.raises(dynmsg.Error):
        next(dynmsg.open("a").diff(dynmsg.open("b")))
    run("edit", "b", "..tags += gpu", "-i")
    assert "variables" in said(run(*diff, "a", "b", status=1))


@DIFFS
@pytest.mark.usefixtures("twins")
def test_assets_are_compared(diff):
    for name, text in (("a", "one"), ("b", "two")):
        os.makedirs(f"{name}/assets/inner")
        Path(name, "assets/same.txt").write_text("same")
        Path(name, "assets/inner/words.txt").write_text(text)
    Path("b/assets/new.txt").touch()
    lines = [line for line in run(*diff, "a", "b", status=1).stdout.splitlines() if " asset " in line]
    assert lines == ["~ asset assets/inner/words.txt: its bytes differ", "+ asset assets/new.txt"]
    os.symlink("../../a/saved_model.pb", "b/assets/link")
    assert "--allow outside" in run(*diff, "a", "b", status=2).stderr


@pytest.mark.usefixtures("twins")
def test_weights_behind_a_link_out_of_the_folder_are_not_read_and_stop_no_edit():
    os.unlink(f"b/{DATA}")
    os.symlink(os.path.abspath(f"a/{DATA}"), f"b/{DATA}")
    for command in (["diff", "a", "b"], ["tf", "diff", "a", "b"], ["tf", "summary", "b"]):
        assert "--allow outside" in run(*command, status=2).stderr
        run(*command, "--allow", "outside")
    assert [finding["kind"] for finding in tf.check("b")] == ["not checked"]
    run("tf", "rename-node", "b", "x", "image", "-i")


@pytest.mark.usefixtures("twins")
def test_a_model_from_a_pipe_or_alone_at_a_url_is_not_vouched_for(tmp_path):
    data, url = Path("a/saved_model.pb").read_bytes(), f"memory://{tmp_path.name}/saved_model.pb"
    fsspec.filesystem("memory").pipe(url, data)
    for source, reason in (("-", "only in a model's folder"), (url, "variables.index")):
        for command, status in ((["diff", source, "b"], 2), (["check", source], 1)):
            for family in ([], ["tf"]):
                result = run(*family, *command, "-t", "SavedModel", input=data, status=status)
                assert reason in said(result)
    assert tf.check(saved_model()) == tf.diff(saved_model(), saved_model()) == []


@pytest.mark.usefixtures("twins")
def test_a_message_in_a_file_of_its_own_is_compared_as_a_message_but_is_no_model():
    dynmsg.write("copy.pbtxt", saved_model())
    run("diff", "a", "copy.pbtxt")
    run("tf", "diff", "a", "copy.pbtxt", status=2)


@pytest.mark.usefixtures("twins")
def test_a_folder_that_has_lost_its_graph_is_not_the_same_model():
    os.unlink("b/saved_model.pb")
    assert "variables.index" in run("tf", "diff", "a", "b", status=2).stderr
    run("tf", "diff", "a/variables/variables.index", "b")


def test_other_keys_unknown_fields_and_a_second_meta_graph_of_the_same_tags_count():
    def with_key(key):
        signature = {"inputs": {key: {"name": "x:0"}}}
        return tf.MetaGraphDef(object_graph_def={"nodes": [{}]}, signature_def={"serve": signature})

    (change,) = tf.diff(with_key("input_1"), with_key("input_2"))
    assert (change["part"], change["place"], change["detail"]) == (
        "signatures",
        "input input_1",
        "its key is now input_2",
    )
    assert len(tf.diff(tf.GraphDef(), tf.GraphDef.parseFrom(b"\xf8\x01\x01"))) == 1
    one, other = with_key("a"), with_key("b")
    assert tf.diff(tf.SavedModel(meta_graphs=[one, one]), tf.SavedModel(meta_graphs=[other, one]))


def write_onnx(folder, *values):
    os.mkdir(folder)
    Path(folder, "w.bin").write_bytes(np.float32(values).tobytes())
    places = [
        [{"key": "location", "value": "w.bin"}, {"key": "offset", "value": str(4 * n)}] for n in range(len(values))
    ]
    tensors = [
        {"name": f"w{n}", "data_type": 1, "data_location": "EXTERNAL", "external_data": place}
        for n, place in enumerate(places)
    ]
    Path(folder, "m.onnx").write_bytes(onnx.ModelProto(ir_version=8, graph={"initializer": tensors}).toByteArray())


def test_onnx_data_that_cannot_be_read_is_not_equal():
    write_onnx("a", 1)
    write_onnx("b", 1)
    run("diff", "a/m.onnx", "b/m.onnx")
    data = Path("a/m.onnx").read_bytes()
    assert "w.bin" in run("diff", "-", "b/m.onnx", "-t", "onnx.ModelProto", input=data, status=2).stderr
    assert "w.bin" in run("check", "-", "-t", "onnx.ModelProto", input=data, status=1).stderr
    os.unlink("b/w.bin")
    for old in ("a/m.onnx", "b/m.onnx"):
        assert "w.bin" in run("diff", old, "b/m.onnx", status=2).stderr


@pytest.mark.parametrize("values", [[2], [1, 2]])
def test_a_patch_without_the_other_weights_is_refused(values):
    write_onnx("a", 1)
    write_onnx("b", *values)
    result = run("diff", "a/m.onnx", "b/m.onnx", "--patch", status=2)
    assert (result.stdout, "--allow incomplete" in result.stderr) == ("", True)
    assert run("diff", "a/m.onnx", "b/m.onnx", "--patch", "--allow", "incomplete", status=1).stdout


def test_damaged_records_that_were_skipped_are_not_equal():
    for name, count in (("short", 2), ("long", 3)):
        dynmsg.write_records(f"{name}.tfrecord", [tf.GraphDef(version=1)] * count)
    os.truncate("long.tfrecord", os.path.getsize("long.tfrecord") - 1)
    result = run("diff", "short.tfrecord", "long.tfrecord", "--skip-damaged", *GRAPH, status=2)
    assert "not all was compared" in result.stderr
    run("diff", "short.tfrecord", "short.tfrecord", "--skip-damaged", *GRAPH)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", '{"version": 1, "later": %d}'),
        ("jsonl", '{}\n{"later": %d}\n'),
        ("pbtxt", "later: %d"),
        ("yaml", "later: %d"),
    ],
)
def test_names_that_were_skipped_are_not_equal_or_sound(suffix, text):
    one, other, lenient = f"1.{suffix}", f"2.{suffix}", ("--ignore-unknown", *GRAPH)
    Path(one).write_text(text % 1)
    Path(other).write_text(text % 2)
    run("diff", one, one, *lenient)
    for family in ([], ["tf"]) if suffix != "jsonl" else ([],):
        assert "later" in run(*family, "diff", one, other, *lenient, status=2).stderr
        assert "later" in said(run(*family, "check", one, *lenient, status=1))


def test_names_that_were_skipped_in_one_of_several_files_count():
    for name, text in {"a1": "{}", "a2": '{"later": 1}', "b1": "{}", "b2": "{}"}.items():
        Path(f"{name}.jsonl").write_text(text)
    olds, news = (dynmsg.open(f"{side}*.jsonl", tf.GraphDef, ignore_unknown=True) for side in "ab")
    with pytest.raises(dynmsg.Error, match="later"):
        list(olds.diff(news))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("Inner", b"\x08\x01", None),
        ("Inner", b"\x08", "is damaged"),
        ("Inner", b"", "lacks required fields: id"),
        ("Inner", b"\x08\x01\x10\x01", "has unknown fields: 2"),
        ("Other", b"\x08\x01", "no type 'Other'"),
    ],
)
def test_check_looks_inside_an_any(name, value, words):
    Path("a.proto").write_text("""syntax = "proto2"; import "google/protobuf/any.proto";
        message Inner { required int32 id = 1; } message Outer { map<string, google.protobuf.Any> all = 1; }""")
    outer = dynmsg.load("a.proto")["Outer"]
    Path("o.binpb").write_bytes(outer(all={"k": {"type_url": f"a/{name}", "value": value}}).toByteArray())
    found = [str(finding.problem) for finding in dynmsg.check("o.binpb", type=outer)]
    assert [words in text and 'all["k"]' in text for text in found] == ([True] if words else [])


@pytest.mark.parametrize(("path", "status"), [("c-1", 0), ("{}/run/c-1", 0), ("{}/old/c-1", 1), ("../old/c-1", 1)])
def test_a_checkpoint_file_that_names_a_path_elsewhere_is_a_finding(path, status):
    os.mkdir("run")
    tf.write_checkpoint("run/c-1", {"step": 1})
    dynmsg.write("run/checkpoint", tf.CheckpointState(model_checkpoint_path=path.format(os.getcwd())), format="text")
    for command in (["check", "run/checkpoint"], ["tf", "check", "run"], ["tf", "check", "run/checkpoint"]):
        assert ("old" in said(run(*command, status=status))) == bool(status)


def test_a_dataset_that_lacks_a_shard_is_not_equal_or_sound():
    for name in "ab":
        os.mkdir(name)
        for shard in (0, 2):
            dynmsg.write_records(f"{name}/t.tfrecord-0000{shard}-of-00003", [tf.GraphDef(version=1)])
    assert "00001-of-00003" in run("check", "a", *GRAPH, status=1).stderr
    with pytest.warns(dynmsg.DataWarning, match="missing"):
        olds, news = dynmsg.open("a", tf.GraphDef), dynmsg.open("b", tf.GraphDef)
    with pytest.raises(dynmsg.Error, match="00001-of-00003"):
        list(olds.diff(news))
