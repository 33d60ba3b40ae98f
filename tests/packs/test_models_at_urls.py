"""A model at a URL has its checkpoint, assets and external data read there, and each sidecar is found by its origin."""

import os
import pickle
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
from running import run
from small_models import write_model

import dynmsg
from dynmsg import onnx, tf
from dynmsg._files.storage import urls

pytestmark = pytest.mark.usefixtures("folder")
DATA = "variables/variables.data-00000-of-00001"
MEMORY = fsspec.filesystem("memory")


@pytest.fixture
def upload(tmp_path):
    """Return a function that copies a local folder to a URL of its own, and returns that."""
    root = f"memory://{tmp_path.name}"

    def copy(folder):
        for path in Path(folder).rglob("*"):
            if path.is_file():
                MEMORY.pipe(f"{root}/{path.as_posix()}", path.read_bytes())
        return f"{root}/{folder}"

    yield copy
    if MEMORY.exists(root):
        MEMORY.rm(root, recursive=True)


def first_variable(model):
    return next(variable["name"] for variable in tf.variables(model) if variable["dtype"] == "DT_FLOAT")


def write_retrained(old, new):
    key = first_variable(old)
    tf.set_variable(old, key, tf.Checkpoint(old)[key] + 1, new)
    return key


def write_onnx(folder, *values, location="w.bin"):
    os.makedirs(folder)
    Path(folder, "w.bin").write_bytes(b"skip" + np.float32(values).tobytes())
    place = [{"key": "location", "value": location}, {"key": "offset", "value": "4"}]
    weight = {"name": "w", "data_type": 1, "dims": [len(values)], "data_location": 1, "external_data": place}
    model = onnx.ModelProto(ir_version=8, opset_import=[{"version": 17}], graph={"name": "g", "initializer": [weight]})
    Path(folder, "m.onnx").write_bytes(model.toByteArray())


def test_reports_on_a_saved_model_are_those_of_its_local_copy(upload):
    write_model("a")
    url = upload("a")
    assert tf.summary(url) == tf.summary("a")
    assert tf.variables(url, own_names=True) == tf.variables("a", own_names=True)
    assert dynmsg.open(url).info()["largest"] == dynmsg.open("a").info()["largest"]
    assert tf.check(url) == dynmsg.check(url) == []
    key = first_variable("a")
    checkpoint = pickle.loads(pickle.dumps(tf.Checkpoint(url)))
    assert checkpoint[key].tolist() == tf.Checkpoint("a")[key].tolist()


@pytest.mark.parametrize("diff", [["diff"], ["tf", "diff"]], ids=" ".join)
def test_variables_and_assets_are_compared(upload, diff):
    write_model("a")
    key = write_retrained("a", "b")
    shutil.copytree("a", "c")
    os.makedirs("c/assets", exist_ok=True)
    Path("c/assets/more.txt").write_text("a word")
    a, b, c = map(upload, "abc")
    run(*diff, "a", a)
    assert key in run(*diff, a, b, status=1).stdout
    assert "assets/more.txt" in run(*diff, a, c, status=1).stdout


def test_a_store_that_lists_no_folders_still_has_its_variables_and_named_assets_compared(upload, monkeypatch):
    write_model("a")
    os.makedirs("a/assets", exist_ok=True)
    Path("a/assets/words.txt").write_text("one")
    dynmsg.open("a").edit(("meta_graphs[0].asset_file_def", [{"filename": "words.txt"}])).save()
    write_retrained("a", "b")
    Path("b/assets/words.txt").write_text("two")
    a, b = (f"{upload(name)}/saved_model.pb" for name in "ab")

    def refuse(folder):
        raise PermissionError(13, "no listing")

    monkeypatch.setattr(urls, "is_folder", lambda url: False)
    monkeypatch.setattr(urls, "paths_in", refuse)
    assert [change["place"].split()[0] for change in tf.diff(a, b)] == ["asset", "variable"]


def test_damage_is_found_and_an_edit_is_judged_against_the_checkpoint(upload):
    write_model("a")
    url = upload("a")
    with pytest.raises(dynmsg.LossError, match="asset"):
        dynmsg.open(url).edit(("meta_graphs[0].asset_file_def", [{"filename": "absent.txt"}])).save()
    MEMORY.pipe(f"{url}/{DATA}", bytes(os.path.getsize(f"a/{DATA}")))
    assert {finding["kind"] for finding in tf.check(url)} == {"damaged checkpoint"}
    run("diff", "a", url, status=2)


def test_a_checkpoint_is_found_in_its_folder_and_rewritten_there(upload):
    os.mkdir("run")
    tf.write_checkpoint("run/step-1", {"w": np.float32([1, 2]), "words": ["a", "bc"]})
    url = upload("run")
    assert tf.Checkpoint(url)["words"].tolist() == [b"a", b"bc"]
    tf.rename_variable(url, "w", "v", "renamed")
    assert tf.Checkpoint("renamed")["v"].tolist() == [1, 2]
    before = MEMORY.find(url)
    tf.rename_variable(url, "w", "v")
    assert tf.Checkpoint(url)["v"].tolist() == [1, 2]
    assert MEMORY.find(url) == before


def test_a_changed_copy_of_a_saved_model_comes_to_the_disk_whole(upload):
    write_model("a")
    key = write_retrained(upload("a"), "b")
    assert [key in change["place"] for change in tf.diff("a", "b")] == [True]
    assert tf.check("b") == []


def test_an_address_in_the_data_is_not_followed(upload):
    os.mkdir("there")
    tf.write_checkpoint("there/step-1", {"w": np.float32([1])})
    there = upload("there")
    Path("checkpoint").write_text(f'model_checkpoint_path: "{there}/step-1"')
    with pytest.raises(dynmsg.FileError, match="no checkpoint"):
        tf.Checkpoint("checkpoint")
    write_onnx("m", 1, location=f"x/y::{there}/step-1.index")
    model = dynmsg.read(f"{upload('m')}/m.onnx")
    with pytest.raises(dynmsg.LossError, match="outside"):
        onnx.to_numpy(model.graph.initializer[0])


def test_external_data_is_read_checked_and_compared(upload):
    write_onnx("a", 1, 2)
    write_onnx("b", 1, 3)
    a, b = (f"{upload(name)}/m.onnx" for name in "ab")
    assert onnx.to_numpy(dynmsg.read(a).graph.initializer[0]).tolist() == [1, 2]
    assert run("get", b, "graph.initializer[0].values").stdout.split() == ["1.0", "3.0"]
    run("check", a)
    run("diff", a, "a/m.onnx")
    assert "graph.initializer[0]" in run("diff", a, b, status=1).stdout
    assert "--allow broken" in run("edit", a, "graph.initializer[0].dims = [3]", "-i", status=2).stderr
    MEMORY.pipe(a.replace("m.onnx", "w.bin"), b"short")
    assert "only 5" in run("check", a, status=1).stderr


def test_a_tensor_from_another_model_is_compared_by_its_own_data():
    write_onnx("a", 1, 2)
    write_onnx("b", 1, 3)
    document = dynmsg.open("a/m.onnx")
    moved = document.replace(dynmsg.read("b/m.onnx"))
    (difference,) = document.diff(moved)
    assert difference.differs


def into_cache(folder, snapshot):
    """Lay a folder out as Hugging Face's cache does: each file is a link into one folder of blobs."""
    os.makedirs("blobs", exist_ok=True)
    for path in Path(folder).rglob("*"):
        if path.is_file():
            blob = shutil.copy(path, f"blobs/{len(os.listdir('blobs'))}")
            link = Path(snapshot, path.relative_to(folder))
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(blob, link.parent))


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.parametrize("name", ["m.onnx", "saved_model.pb"])
def test_a_cache_of_links_is_checked_compared_and_edited(name):
    if name == "m.onnx":
        write_onnx("a", 1, 2)
        write_onnx("b", 1, 3)
    else:
        write_model("a")
        write_retrained("a", "b")
    into_cache("a", "snapshots/a")
    into_cache("b", "snapshots/b")
    a, b = f"snapshots/a/{name}", f"snapshots/b/{name}"
    run("check", a)
    run("diff", a, f"a/{name}")
    run("diff", a, b, status=1)
    field = "doc_string = x" if name == "m.onnx" else "saved_model_schema_version = 7"
    run("edit", a, field, "-o", "out/")
    run("check", f"out/{name}")
    run("diff", a, f"out/{name}", "--ignore", field.split()[0])
    if name == "m.onnx":
        assert run("get", a, "graph.initializer[0].values").stdout.split() == ["1.0", "2.0"]
    else:
        assert tf.variables("snapshots/a") == tf.variables("a")
