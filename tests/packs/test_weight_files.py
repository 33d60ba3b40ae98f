"""Weights in `.safetensors` and `.npz` files, for both frameworks, with those formats' own packages as the judges."""

import json
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from running import run, snapshot
from small_onnx import graph, model

import dynmsg
from dynmsg import onnx, tf

W = np.float32([[1, 2, 3], [4, 5, 6]])
ARRAYS = {"w": W, "half": W.astype(ml_dtypes.bfloat16), "step": np.array(7), "none": np.int8([]), "on": W > 2}


class Onnx:
    name, path, listing = "onnx", "m.onnx", "weights"

    def write(self, arrays):
        dynmsg.write(self.path, model(graph([], [], [], **arrays)))

    def read(self, name):
        return onnx.weights(self.path, name)


class TensorFlow:
    name, path, listing = "tf", "c", "variables"

    def write(self, arrays):
        tf.write_checkpoint(self.path, arrays)

    def read(self, name):
        return tf.Checkpoint(self.path)[name]


@pytest.fixture(params=[Onnx, TensorFlow])
def subject(request, folder):
    subject = request.param()
    subject.write(ARRAYS | {"words": np.array([b"a"], object)})
    return subject


def test_all_numbers_go_out_to_the_safetensors_package(subject):
    run(subject.name, subject.listing, subject.path, "-o", "w.safetensors")
    loaded = safetensors.numpy.load_file("w.safetensors")
    assert sorted(loaded) == sorted(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_npz_gets_bfloat16_as_floats_and_gives_it_back(subject):
    assert "cannot hold bfloat16" in run(subject.name, subject.listing, subject.path, "-o", "w.npz").stderr
    with np.load("w.npz") as loaded:
        np.testing.assert_array_equal(loaded["half"], W, strict=True)
    subject.write({name: np.zeros_like(array) for name, array in ARRAYS.items()})
    run(subject.name, "set-weights", subject.path, "w.npz", "-i")
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(subject.read(name), array, strict=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: np.savez(file, w=-W),
        lambda file: np.savez_compressed(file, w=-W),
        lambda file: np.savez(file, w=np.asfortranarray(-W)),
        lambda file: np.savez(file, w=(-W).astype(">f4")),
        lambda file: file.write(safetensors.numpy.save({"w": -W}, {"format": "pt"})),
    ],
    ids=["npz", "compressed", "by columns", "big-endian", "safetensors"],
)
def test_each_way_to_save_an_array_reads_alike_whatever_the_name(subject, write):
    with open("tuned.bin", "wb") as file:
        write(file)
    run(subject.name, "set-weights", subject.path, "tuned.bin", "-i")
    assert (subject.read("w").tolist(), subject.read("step")) == ((-W).tolist(), 7)


def with_header(header):
    text = header.encode() if isinstance(header, str) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + W.tobytes()


def npz(**arrays):
    np.savez("made.npz", **arrays)
    return Path("made.npz").read_bytes()


ENTRY = {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}
BAD_FILES = {
    "another shape": (lambda: npz(w=W.T), r"[3, 2]"),
    "another dtype": (lambda: npz(w=W.astype("float64")), "float64"),
    "values that bfloat16 lacks": (lambda: npz(half=W + 0.001), "half"),
    "a name too many": (lambda: npz(w=W, ww=W), "'ww'"),
    "strings": (lambda: npz(words=np.array(["b"])), "only numbers"),
    "a pickle": (lambda: npz(w=np.array([{}], object)), "only numbers"),
    "no arrays": (lambda: with_header({"__metadata__": {}}), "no weights"),
    "a changed byte": (lambda: npz(w=W).replace(W.tobytes(), (-W).tobytes()), "CRC"),
    "a cut archive": (lambda: npz(w=W)[:-30], "not a sound .npz"),
    "cut values": (lambda: with_header({"w": ENTRY})[:-1], "cut short"),
    "a cut header": (lambda: with_header({"w": ENTRY})[:30], "cut short"),
    "a false size": (lambda: with_header({"w": ENTRY | {"data_offsets": [0, 20]}}), "do not fit"),
    "a name twice": (lambda: with_header(f'{{"w": {json.dumps(ENTRY)}, "w": {json.dumps(ENTRY)}}}'), "twice"),
    "a pointer": (lambda: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "nothing": (lambda: b"", "empty"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_is_refused_and_nothing_is_written(subject, fault):
    make, words = BAD_FILES[fault]
    Path("bad").write_bytes(make())
    before = snapshot()
    assert words in run(subject.name, "set-weights", subject.path, "bad", "-i", status=2).stderr
    assert snapshot() == before


def test_an_export_replaces_no_file_of_the_model(subject):
    own = subject.path if subject.name == "onnx" else "c.index"
    os.symlink(own, "link.safetensors")
    before = snapshot()
    run(subject.name, subject.listing, subject.path, "-o", "link.safetensors", status=2)
    assert snapshot() == before


def test_a_file_that_changes_before_the_save_is_refused(folder):
    large = np.zeros(100_000, "float32")
    Onnx().write({"w": large})
    safetensors.numpy.save_file({"w": large + 1}, "w.safetensors")
    changed = onnx.set_weights(dynmsg.read("m.onnx"), "w.safetensors")
    safetensors.numpy.save_file({"a": large, "w": large + 2}, "w.safetensors")
    with pytest.raises(dynmsg.FileError, match="changed"):
        dynmsg.write("new.onnx", changed)
    assert not os.path.exists("new.onnx")


def test_a_callers_array_is_copied():
    array = -W
    changed = onnx.set_weights(model(graph([], [], [], w=W)), {"w": array})
    array[:] = 0
    assert onnx.weights(changed, "w").tolist() == (-W).tolist()
