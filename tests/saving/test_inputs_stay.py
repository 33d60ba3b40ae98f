"""No output replaces an input, a schema's source or a sidecar, and no input is replaced by less than it had."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from running import run, snapshot
from small_models import saved_model, write_model

import dynmsg
from dynmsg import tf

pytestmark = pytest.mark.usefixtures("samples")
LABEL = 'features.feature["label"].values[0]'


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("convert pipeline.config -s set.pb -o set.pb", "a source of the schema"),
        ("edit pipeline.config batch_size=1 -s set.pb -o link.pb", "a source of the schema"),
        ("get pipeline.config . -s set.pb -o set.pb", "a source of the schema"),
        ("convert pipeline.config -o dynmsg.yaml", "a source of the schema"),
        ("schema set.pb -o set.pb", "a source of the schema"),
        ("schema pipeline.proto -o pipeline.proto", "binary"),
        ("edit graph.pb --patch patch.yaml -o patch.yaml", "an input"),
        ("edit graph.pb node[0].device=$d --arg-file d=device.txt -o device.txt", "an input"),
        ("get graph.pb node[device!=$d] --arg-file d=device.txt -o device.txt", "an input"),
        ("get graph.pb node[0] -o graph.pb", "an input"),
        ("convert train.tfrecord -o train.tfrecord --limit 1", "the input"),
        ("convert m -o m/fingerprint.pb", "belongs with the input"),
        ("edit m saved_model_schema_version=2 -o m/assets/words.txt", "belongs with the input"),
        ("get m ..op -o m/assets/words.txt", "belongs with the input"),
        ("convert c.meta -o c.index --to binary", "belongs with the input"),
    ],
)
def test_an_output_does_not_replace_what_is_read(command, role):
    dynmsg.write_schema("set.pb", dynmsg.load("pipeline.proto"))
    os.symlink("set.pb", "link.pb")
    Path("dynmsg.yaml").write_text("schema: [pipeline.proto]\ntypes: {'*.config': train.Pipeline}\n")
    Path("patch.yaml").write_text(dynmsg.Patch("node[0].device = d").to_yaml())
    Path("device.txt").write_text("cpu")
    write_model("m")
    os.mkdir("m/assets")
    Path("m/assets/words.txt").write_text("one\n"), Path("m/fingerprint.pb").write_bytes(b"\x08\x01")
    tf.write_checkpoint("c", {"w": np.float32([1, 2])})
    dynmsg.write("c.meta", saved_model().meta_graphs[0])
    before = snapshot()
    assert role in run(*command.split(), status=2).stderr
    assert snapshot() == before


def test_write_does_not_replace_the_source_of_the_messages_schema():
    dynmsg.write_schema("set.pb", dynmsg.load("pipeline.proto"))
    message, before = dynmsg.load("set.pb")["train.Pipeline"](batch_size=1), snapshot()
    for write, content in (dynmsg.write, message), (dynmsg.write_records, [message]):
        with pytest.raises(dynmsg.ArgumentValueError, match="a source of the schema"):
            write("set.pb", content)
    assert snapshot() == before


def test_a_report_in_a_models_folder_can_be_written_again():
    for _ in range(2):
        run("convert", "model", "model/report.json")


@pytest.mark.parametrize("source", ["cut.tfrecord", ["train.tfrecord", "cut.tfrecord"]])
@pytest.mark.parametrize("workers", [0, 2])
def test_what_was_passed_over_as_damaged_is_not_dropped_in_place(source, workers):
    document, before = dynmsg.open(source, skip_damaged=True).edit(f"{LABEL} = 9"), snapshot()
    with ThreadPoolExecutor(workers or 1) as pool:
        executor = pool if workers else None
        with pytest.warns(dynmsg.DataWarning), pytest.raises(dynmsg.LossError, match=r"1 damaged record \(\d+ bytes"):
            document.save(executor=executor)
        assert snapshot() == before
        with dynmsg.allow("damaged"), pytest.warns(dynmsg.DataWarning):
            document.save(executor=executor)
    assert len(list(dynmsg.read_records("cut.tfrecord"))) == 99


def test_a_file_that_comes_through_standard_input_is_replaced_as_one_that_is_named():
    before = snapshot()
    with open("cut.tfrecord", "rb") as file, pytest.warns(dynmsg.DataWarning), pytest.raises(dynmsg.LossError):
        dynmsg.open(file, skip_damaged=True).save("cut.tfrecord")
    assert snapshot() == before


@pytest.mark.parametrize(
    "command",
    [
        "edit x.pb node[0].name=b -i",
        "edit x.pb node[0].name=b -o x.json",
        "edit x.pb y.pb node[0].name=b -i",
        "convert x.pb - --to yaml",
        "convert x.pb y.pb -o all.jsonl",
        "convert x.pb y.pb -o out/ --to json",
        "convert x.pb y.pb -o all.jsonl --shards 2",
    ],
)
def test_a_guessed_type_gives_no_names_and_replaces_no_file(command):
    dynmsg.write("x.pb", tf.GraphDef(node=[{"name": "Eve", "op": "Ida"}]))
    shutil.copy("x.pb", "y.pb")
    before = snapshot()
    result = run(*command.split(), status=2)
    assert ("--allow guess" in result.stderr, result.stdout, snapshot()) == (True, "", before)
    run(*command.split(), "-t", "GraphDef")
