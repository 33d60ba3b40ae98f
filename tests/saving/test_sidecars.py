"""The files that belong with a model: all go along, none comes from outside, and none stays stale."""

import io
import os
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
from running import run, snapshot
from small_models import saved_model, write_model

import dynmsg
from dynmsg import onnx, tf

pytestmark = pytest.mark.usefixtures("folder")
COPIES = ["edit m saved_model_schema_version=2 -o n", "tf rename-variable m w k -o n", "tf set-variable m w w.npy -o n"]


@pytest.fixture
def model(folder):
    write_model("m")
    Path("m/fingerprint.pb").write_bytes(b"\x08\x01")
    np.save("w.npy", np.float32([3, 4]))
    os.mkdir("m/assets")


@pytest.fixture
def memory():
    yield fsspec.filesystem("memory")
    fsspec.filesystem("memory").store.clear()


def names_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*")}


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize("command", COPIES)
def test_a_changed_copy_has_all_of_the_folder_but_the_fingerprint(command, is_there):
    os.makedirs("m/tokenizer/empty")
    Path("m/tokenizer/words.txt").write_text("one"), Path("m/.notes").write_text("two")
    os.symlink("../tokenizer/words.txt", "m/assets/inside.txt"), os.symlink("gone", "m/assets/broken")
    if is_there:
        os.mkdir("n")
    assert "warning" not in run(*command.split()).stderr
    assert names_in("n") == names_in("m") - {"fingerprint.pb"}
    assert Path("n/assets/inside.txt").read_text() == "one"
    assert tf.check("n") == []


@pytest.mark.usefixtures("model")
def test_a_copy_inside_the_model_does_not_hold_itself_and_an_unchanged_one_keeps_the_fingerprint():
    before = names_in("m")
    run("convert", "m", "m/copy/")
    assert names_in("m/copy") == before


@pytest.mark.usefixtures("model")
def test_a_copy_as_text_has_no_binary_message_that_a_loader_would_prefer():
    dynmsg.write("m/saved_model.pbtxt", saved_model())
    run("edit", "m/saved_model.pbtxt", "saved_model_schema_version = 2", "-o", "n")
    assert dynmsg.read("n").saved_model_schema_version == 2


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    "change",
    [
        lambda: dynmsg.open("m").edit("saved_model_schema_version = 2").save(),
        lambda: dynmsg.write("m", saved_model(2)),
        lambda: dynmsg.write("m/saved_model.pb", saved_model(2)),
        lambda: tf.rename_variable("m", "w", "k"),
        lambda: tf.set_variable("m", "w", [5, 6]),
        lambda: tf.write_checkpoint("m/variables/variables", {"w": np.float32([5, 6])}),
    ],
)
def test_a_model_that_changes_in_place_loses_its_fingerprint(change):
    dynmsg.open("m").edit("saved_model_schema_version = 1").save()
    assert os.path.exists("m/fingerprint.pb")
    change()
    assert not os.path.exists("m/fingerprint.pb")


@pytest.mark.usefixtures("model")
def test_a_models_message_alone_makes_no_model_folder():
    os.mkdir("n")
    assert "--allow incomplete" in run("convert", "m", "n/saved_model.pb", status=2).stderr
    shutil.copytree("m/variables", "n/variables")
    run("convert", "m", "n/saved_model.pb")


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("link", ["private/key", "private"])
@pytest.mark.parametrize("command", COPIES)
def test_a_link_out_of_the_folder_is_followed_only_if_that_is_allowed(command, link):
    os.mkdir("private")
    Path("private/key").write_text("secret")
    os.symlink(f"../../{link}", "m/assets/link")
    assert "--allow outside" in run(*command.split(), status=2).stderr
    assert sorted(os.listdir()) == ["m", "private", "w.npy"]
    assert run(*command.split(), "--allow", "outside").stderr.count("warning") == 1
    assert b"secret" in [path.read_bytes() for path in Path("n").rglob("*") if path.is_file()]


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("links", [{"a": "."}, {"a": ".."}, {"x/a": "../y", "y/b": "../x"}])
def test_links_that_go_round_are_refused(links):
    os.mkdir("m/assets/x"), os.mkdir("m/assets/y")
    for name, text in links.items():
        os.symlink(text, f"m/assets/{name}")
    assert "this link leads back" in run(*COPIES[0].split(), status=2).stderr
    assert sorted(os.listdir()) == ["m", "w.npy"]


@pytest.mark.usefixtures("model")
def test_variables_behind_a_link_are_neither_read_nor_changed_but_do_not_stop_an_edit():
    os.rename("m/variables", "elsewhere")
    os.symlink("../elsewhere", "m/variables")
    before = snapshot()
    for command in ("tf variables m w", "tf set-variable m w w.npy -i"):
        assert "--allow outside" in run(*command.split(), status=2).stderr
    assert snapshot() == before
    run("edit", "m", "saved_model_schema_version = 2", "-i")


@pytest.mark.usefixtures("model")
def test_a_model_that_is_all_links_into_one_folder_is_copied():
    os.mkdir("blobs")
    for number, path in enumerate([path for path in Path("m").rglob("*") if path.is_file()]):
        blob = path.rename(f"blobs/{number}").absolute()
        path.symlink_to(blob)
    run(*COPIES[0].split())
    assert tf.Checkpoint("n")["w"].tolist() == tf.Checkpoint("m")["w"].tolist() == [1, 2]


@pytest.mark.usefixtures("model")
def test_a_model_goes_to_a_url_and_back(memory):
    dynmsg.open("m").save("memory://bucket/m/")
    dynmsg.open("memory://bucket/m").edit("saved_model_schema_version = 2").save()
    dynmsg.open("memory://bucket/m").save("n")
    assert names_in("n") - {"assets"} == names_in("m") - {"assets", "fingerprint.pb"}
    assert (dynmsg.read("n").saved_model_schema_version, tf.check("n")) == (2, [])


@pytest.mark.parametrize("named", ["../old/c-1", "ABSOLUTE"])
def test_a_checkpoint_file_means_the_files_beside_it(named):
    for folder in "old", "new":
        os.mkdir(folder)
        tf.write_checkpoint(f"{folder}/c-1", {"v": 1})
    named = named.replace("ABSOLUTE", Path("old/c-1").absolute().as_posix())
    Path("new/checkpoint").write_text(f'model_checkpoint_path: "{named}"')
    tf.set_variable("new", "v", 2)
    assert (tf.Checkpoint("old")["v"], tf.Checkpoint("new/c-1")["v"]) == (1, 2)
    os.unlink("new/c-1.index")
    with pytest.raises(dynmsg.LossError, match="outside"):
        tf.set_variable("new", "v", 3)


@pytest.mark.parametrize("target", [None, "d"])
def test_a_meta_graph_follows_its_checkpoint(target):
    tf.write_checkpoint("c", {"w": np.float32([1, 2])})
    dynmsg.write("c.meta", saved_model().meta_graphs[0])
    tf.rename_variable("c", "w", "kernel", target)
    tf.set_variable(target or "c", "kernel", [3, 4], "e")
    assert (
        dynmsg.get(dynmsg.read("e.meta"), 'graph_def.node[name == "keys"].attr["value"].tensor.values[0]') == b"kernel"
    )
    assert tf.check("e.meta") == tf.check("c.meta") == []


def write_external(folder, value, location="w.bin"):
    os.makedirs(folder)
    Path(folder, location).write_bytes(np.float32([value]).tobytes())
    entries = [{"key": "location", "value": location}]
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[1], data_location="EXTERNAL", external_data=entries)
    dynmsg.write(f"{folder}/m.onnx", onnx.ModelProto(ir_version=8, graph={"name": "g", "initializer": [tensor]}))


def value_in(path):
    return onnx.to_numpy(dynmsg.read(path, onnx.ModelProto).graph.initializer[0]).item()


@pytest.mark.parametrize("output", ["b/m.onnx", "b/m.json", "b/m.txtpb.gz"])
def test_external_data_goes_along_in_any_format(output):
    write_external("a", 1)
    os.mkdir("b")
    assert run("convert", "a/m.onnx", output).stderr == ""
    assert value_in(output) == 1


def test_a_model_does_not_go_to_a_stream_without_its_weights_nor_over_them():
    write_external("a", 1)
    before, document, stream = snapshot(), dynmsg.open("a/m.onnx"), io.BytesIO()
    with pytest.raises(dynmsg.LossError, match=r"lacks the weights in w\.bin"):
        document.save(stream)
    for write in (document.edit("del graph.initializer").save, lambda name: dynmsg.write(name, document.message)):
        with pytest.raises(dynmsg.ArgumentValueError, match="belongs with the input"):
            write("a/w.bin")
    assert (stream.getvalue(), snapshot()) == (b"", before)


def test_a_tensor_from_another_model_keeps_its_values_or_is_refused():
    write_external("a", 1), write_external("b", 2, "other.bin"), write_external("c", 3)
    document = dynmsg.open("a/m.onnx")
    with pytest.raises(dynmsg.ArgumentValueError, match="exists and differs"):
        document.edit(("graph.initializer[0]", dynmsg.read("c/m.onnx").graph.initializer[0])).save()
    document.edit(("graph.initializer[0]", dynmsg.read("b/m.onnx").graph.initializer[0])).save()
    assert value_in("a/m.onnx") == 2


def test_two_models_cannot_put_different_weights_under_one_name():
    write_external("a", 1), write_external("b", 2)
    os.rename("b/m.onnx", "b/n.onnx")
    assert "both" in run("edit", "a/m.onnx", "b/n.onnx", "doc_string = x", "-o", "out/", status=2).stderr
    assert not os.path.exists("out")
    os.rename("b/n.onnx", "a/n.onnx")
    run("edit", "a/m.onnx", "a/n.onnx", "doc_string = x", "-o", "out/")
    assert value_in("out/m.onnx") == value_in("out/n.onnx") == 1


@pytest.mark.parametrize("location", ["../private/w.bin", "x/y::memory://private/w.bin"])
def test_a_model_at_a_url_takes_in_nothing_from_elsewhere(memory, location):
    write_external("a", 1)
    model = dynmsg.edit(dynmsg.read("a/m.onnx"), ("graph.initializer[0].external_data[0].value", location))
    memory.pipe({"/m/m.onnx": model.toByteArray(), "/private/w.bin": b"1234"})
    with pytest.raises(dynmsg.LossError, match="outside"):
        dynmsg.open("memory://m/m.onnx").save("out.onnx")


def test_external_data_goes_to_a_url_and_back(memory):
    write_external("a", 1)
    dynmsg.open("a/m.onnx").save("memory://bucket/m.onnx")
    dynmsg.open("memory://bucket/m.onnx").save("back.onnx")
    assert value_in("back.onnx") == 1
