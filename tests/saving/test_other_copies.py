"""`get`, `write_records` and `--arg-file` also copy whole messages, and refuse what a save would."""

import os
from pathlib import Path

import fsspec
import numpy as np
import pytest
from running import run, snapshot
from small_models import saved_model, write_model

import dynmsg
from dynmsg import onnx, tf

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")]

SOURCE = """
syntax = "proto3";
message Login { string user = 1; string password = 2; }
message Visit { string page = 1; int32 seconds = 2; Login login = 3; repeated string tags = 4; }
"""
VISIT = ["-s", "site.proto", "-t", "Visit"]
UNNAMED_LOGIN = b"\x4a\x08\x12\x06secret"  # In field 9, which the schema lacks.


@pytest.fixture
def site(folder):
    Path("site.proto").write_text(SOURCE)
    return dynmsg.load("site.proto")


def delimited(*records):
    return b"".join(bytes([len(record)]) + record for record in records)


def assert_refused(*command, kind):
    before = snapshot()
    assert f"--allow {kind}" in run(*command, status=2).stderr
    assert snapshot() == before


def test_a_condition_that_may_miss_a_secret_chooses_nothing_to_copy(site):
    Path("log.delimited").write_bytes(delimited(b"\n\x01a", b"\n\x01b" + UNNAMED_LOGIN))
    chosen = ["get", "log.delimited", ".", "--where", "not ..password", *VISIT]
    assert_refused(*chosen, "-o", "clean.tfrecord", kind="unknown")
    assert "secret" not in run(*chosen, "--to", "jsonl").stdout

    clean = dynmsg.open("log.delimited", site["Visit"]).filter("not ..password")
    assert len(list(clean)) == 2
    with pytest.raises(dynmsg.LossError, match="may have missed"):
        dynmsg.write_records("clean.tfrecord", (visit for visit in clean))
    assert not os.path.exists("clean.tfrecord")


def test_a_binary_copy_of_altered_values_is_refused(site):
    Path("visit.binpb").write_bytes(b"\x10\x80\x80\x80\x80\x20")
    assert_refused("get", "visit.binpb", ".", *VISIT, "-o", "copy.binpb", kind="guess")


@pytest.mark.parametrize(
    ("second", "kind"), [(b"\n\x09a", "damaged"), (b"\n\x01a\n\x01b", "guess")], ids=["damaged", "altered"]
)
def test_records_do_not_replace_their_file_without_what_reading_dropped(site, second, kind):
    Path("log.delimited").write_bytes(data := delimited(b"\n\x01a", second, b"\n\x01c"))

    def visits():
        yield from dynmsg.read_records("log.delimited", site["Visit"], skip_damaged=True)

    with pytest.raises(dynmsg.LossError) as caught:
        dynmsg.write_records("log.delimited", visits())
    assert caught.value.kind == kind
    assert Path("log.delimited").read_bytes() == data
    assert dynmsg.write_records("other.delimited", visits()) >= 2


def test_a_file_of_another_type_is_no_value(site):
    dynmsg.write("visit.binpb", site["Visit"](page="/", seconds=3, tags=["a", "b"]))
    command = ["edit", "visit.binpb", "login = $new", *VISIT, "-i", "--arg-file"]
    assert_refused(*command, "new=visit.binpb", kind="guess")
    Path("number.binpb").write_bytes(b"\x08\x01")
    assert_refused(*command, "new=number.binpb", kind="guess")

    Path("newer.binpb").write_bytes(newer := b"\n\x03ann\x12\x03abc\x38\x01")
    run(*command, "new=newer.binpb")
    assert dynmsg.read("visit.binpb", site["Visit"]).login.toByteArray() == newer


def test_get_writes_a_model_with_its_weights_or_not_at_all():
    os.mkdir("a"), os.mkdir("b")
    Path("a/w.bin").write_bytes(np.float32([1, 2]).tobytes())
    place = [{"key": "location", "value": "w.bin"}]
    weight = {"name": "w", "data_type": 1, "dims": [2], "data_location": 1, "external_data": place}
    Path("a/m.onnx").write_bytes(onnx.ModelProto(ir_version=8, graph={"initializer": [weight]}).toByteArray())
    assert_refused("get", "a/m.onnx", ".", "--to", "binary", kind="incomplete")
    run("get", "a/m.onnx", ".", "-o", "b/m.onnx")
    assert Path("b/w.bin").read_bytes() == Path("a/w.bin").read_bytes()

    write_model("m")
    assert_refused("get", "m", ".", "-o", "b/saved_model.pb", kind="incomplete")
    run("get", "m", "meta_graphs[0].graph_def", "-o", "b/graph.pb")


@pytest.mark.parametrize("command", ["edit m saved_model_schema_version=2 -o", "convert m -o", "get m . -o"])
def test_a_graph_is_not_put_beside_other_weights(command):
    write_model("m"), write_model("other", weights=(3, 4)), write_model("twin", 2)
    assert_refused(*command.split(), "other/saved_model.pb", kind="incomplete")
    run(*command.split(), "twin/saved_model.pb")
    assert dynmsg.read("twin").meta_graphs == saved_model().meta_graphs


def test_a_meta_graph_is_not_put_beside_another_checkpoint():
    for prefix, value in {"a": 1, "b": 2}.items():
        tf.write_checkpoint(prefix, {"w": np.float32([value, value])})
    dynmsg.write("a.meta", saved_model().meta_graphs[0])
    assert_refused("edit", "a.meta", "meta_info_def.tags += x", "-o", "b.meta", kind="incomplete")
    run("edit", "a.meta", "meta_info_def.tags += x", "-o", "alone.meta")


@pytest.mark.parametrize("command", ["get a.meta graph_def.node[*].name", "tf variables a w --to npy"])
def test_no_output_replaces_the_file_that_names_the_latest_checkpoint(command):
    tf.write_checkpoint("a", {"w": np.float32([1, 2])})
    dynmsg.write("a.meta", saved_model().meta_graphs[0])
    Path("checkpoint").write_text('model_checkpoint_path: "a"\n')
    before = snapshot()
    assert "belongs with the input" in run(*command.split(), "-o", "checkpoint", status=2).stderr
    assert snapshot() == before


def test_no_output_replaces_a_sidecar_at_a_url(tmp_path):
    write_model("m")
    memory, url = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    memory.put("m", url, recursive=True)
    try:
        result = run(
            "get", url, "meta_graphs[*].meta_info_def.tags", "-o", f"{url}/variables/variables.index", status=2
        )
        assert "belongs with the input" in result.stderr
        assert memory.cat(f"{url}/variables/variables.index") == Path("m/variables/variables.index").read_bytes()
    finally:
        memory.rm(url, recursive=True)
