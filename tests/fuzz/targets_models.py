"""Fuzz targets for checkpoints, whole graphs, ONNX's tensors and files of weights."""

import contextlib
import io
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from small_models import saved_model
from small_onnx import branching

import dynmsg
from dynmsg import onnx, tf
from dynmsg._packs.tensorflow.checkpoints import entry_forms, sorted_table
from dynmsg._wire.wire import delimited, split

ARRAYS = {"a": np.float32([[1, 2]]), "strings": np.array([b"x", b"yz"], object), "none": np.int8([])}


def read_all(index, data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "c.index").write_bytes(index)
        Path(folder, "c.data-00000-of-00001").write_bytes(data)
        checkpoint = tf.Checkpoint(folder)
        tf.check(folder)
        for name in checkpoint:
            with contextlib.suppress(dynmsg.Error):
                assert list(checkpoint[name].shape) == next(
                    e["shape"] for e in tf.variables(folder) if e["name"] == name
                )
        assert tf.diff(folder, folder) == []


@cache
def sound_files():
    with tempfile.TemporaryDirectory() as folder:
        tf.write_checkpoint(Path(folder, "c"), ARRAYS)
        return Path(folder, "c.index").read_bytes(), Path(folder, "c.data-00000-of-00001").read_bytes()


def index(data):
    """The checksums would stop nearly every changed input, so the data is also read as one block."""
    with contextlib.suppress(dynmsg.Error):
        list(sorted_table._pairs_in_block(data))
    read_all(data, sound_files()[1])


def entries(data):
    """The input's fields are the data file and then keys and entries in turn, which get a sound table around them."""
    first, *rest = [each.data for each in split(data) or () if isinstance(each.data, bytes)] or [b""]
    read_all(sorted_table.table_of(dict(zip(rest[::2], rest[1::2], strict=False)).items()), first)


def entry_seeds():
    table, data = sound_files()
    pairs = dict(sorted_table.pairs_in(table))
    part = tf.TensorSliceProto(extent=[{"length": 1}, {}])
    listing = tf.BundleEntryProto(dtype="DT_FLOAT", shape={"dim": [{"size": 1}, {"size": 2}]}, slices=[part])
    pairs |= {b"parts": listing.toByteArray(), entry_forms.slice_key(b"parts", part): pairs[b"a"]}
    yield b"".join(delimited(1, each) for each in (data, *(half for pair in pairs.items() for half in pair)))


def model(data):
    message = tf.MetaGraphDef.parseFrom(data)
    tf.check(message), tf.summary(message), message._repr_html_()
    assert tf.diff(message, message) == []
    tf.diff(saved_model().meta_graphs[0], message)
    graph, was_sound = message.graph_def, not tf.check(message.graph_def)
    recipes = [lambda: tf.extract(graph, "y", "call"), lambda: tf.bypass(graph, "op == Relu")]
    for recipe in (*recipes, lambda: tf.set_shape(message, "x", "?,2").graph_def):
        with contextlib.suppress(dynmsg.Error):
            assert not (was_sound and tf.check(recipe()))


def onnx_tensor(data):
    tensor = onnx.TensorProto.parseFrom(data)
    tensor._repr_html_()
    array = onnx.to_numpy(tensor)
    assert len(dynmsg.get(tensor, "values")) == array.size
    assert onnx.to_numpy(onnx.from_numpy(array)).shape == array.shape


def onnx_seeds():
    yield from (onnx.from_numpy(array).toByteArray() for array in ARRAYS.values())
    yield from (onnx.TensorProto(data_type=number, values=[1, 1, 1]).toByteArray() for number in (9, 12, 16, 22, 27))


def onnx_model(data):
    message = onnx.ModelProto.parseFrom(data)
    was_sound = not onnx.check(message)
    onnx.summary(message)
    assert onnx.diff(message, message) == []
    onnx.diff(branching(2), message)
    for recipe in (
        lambda: onnx.rename(message, "a", "new"),
        lambda: onnx.set_shape(message, "x", "N,2"),
        lambda: onnx.extract(message, inputs="b:float[1,2]"),
        lambda: onnx.bypass(message, "op_type == Identity"),
    ):
        with contextlib.suppress(dynmsg.Error):
            assert not (was_sound and onnx.check(recipe()))


def weight_file(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "weights").write_bytes(data)
        changed = onnx.set_weights(branching(2), Path(folder, "weights"))
        assert onnx.check(onnx.ModelProto.parseFrom(changed.toByteArray())) == []


def weight_file_seeds():
    for format in ("safetensors", "npz"):
        stream = io.BytesIO()
        onnx.export_weights(branching(2), stream, format=format)
        yield stream.getvalue()


TARGETS = {
    "checkpoint_index": (index, lambda: sound_files()[:1]),
    "checkpoint_entries": (entries, entry_seeds),
    "model": (model, lambda: [saved_model().meta_graphs[0].toByteArray()]),
    "onnx_tensor": (onnx_tensor, onnx_seeds),
    "onnx_model": (onnx_model, lambda: [branching(2).toByteArray()]),
    "weight_file": (weight_file, weight_file_seeds),
}
