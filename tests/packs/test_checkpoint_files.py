"""Reading and writing checkpoints. tests/interop has TensorFlow judge the format."""

import os
import pickle
import struct
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cramjam
import ml_dtypes
import numpy as np
import pytest
from google_crc32c import value as crc32c
from running import run, snapshot
from small_models import write_model

import dynmsg
from dynmsg import tf
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._packs.tensorflow.checkpoints import entry_forms, sorted_table
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES
from dynmsg._tensors.numpy_arrays import numpy_dtype
from dynmsg._wire.wire import varint

pytestmark = pytest.mark.usefixtures("folder")
ARRAYS = {"a": np.float32([1, 2]), "b": np.array([b"x", b""], object)}
DATA = "c.data-00000-of-00001"


def content(path):
    return {name: array.tolist() for name, array in tf.Checkpoint(path).items()}


def rewrite_index(change):
    pairs = dict(sorted_table.pairs_in(Path("c.index").read_bytes()))
    change(pairs)
    Path("c.index").write_bytes(sorted_table.table_of(pairs.items()))


@pytest.mark.parametrize("dtype", [each for each in DTYPES.values() if each.code], ids=lambda each: each.name)
def test_each_dtype_comes_back(dtype):
    array = np.array([[0, 1, 1]], dtype.code if dtype.numpy[0] == "q" else "int8").astype(numpy_dtype(dtype))
    tf.write_checkpoint("c", {"v": array, "turned": array.T, "none": array[:0]})
    assert content("c") == {"none": [], "turned": array.T.tolist(), "v": array.tolist()}
    assert tf.Checkpoint("c")["v"].dtype == array.dtype
    assert tf.variables("c")[0] == {"name": "none", "dtype": dtype.name, "shape": [0, 3]}


def test_any_of_its_files_names_a_checkpoint_and_a_folder_its_latest():
    os.mkdir("run")
    tf.write_checkpoint("run/c-1", {"v": 1})
    for path in ("run", "run/c-1", "run/c-1.index", "run/c-1.data-00000-of-00001", "run/c-1.meta"):
        assert content(path) == {"v": 1}
    tf.write_checkpoint("run/c-2", {"v": 2})
    with pytest.raises(dynmsg.Error, match=r"several checkpoints \(c-1, c-2\)"):
        tf.Checkpoint("run")
    Path("run/checkpoint").write_text('model_checkpoint_path: "/another/machine/c-2"\n')
    assert content("run") == content("run/checkpoint") == {"v": 2}
    assert pickle.loads(pickle.dumps(tf.Checkpoint("run")))["v"] == 2
    with pytest.raises(FileNotFoundError, match="no checkpoint"):
        tf.Checkpoint("run/c-3")


def test_listing_needs_only_the_index_and_a_variable_only_its_own_bytes():
    tf.write_checkpoint("c", ARRAYS)
    Path(DATA).write_bytes(Path(DATA).read_bytes()[:8])
    assert tf.Checkpoint("c")["a"].tolist() == [1, 2]
    with pytest.raises(dynmsg.ParseError, match=r"'b' is damaged: the file is cut short"):
        tf.Checkpoint("c")["b"]
    os.unlink(DATA)
    assert run("tf", "variables", "c").stdout == "a  DT_FLOAT   [2]\nb  DT_STRING  [2]\n"


@pytest.mark.parametrize("name", ["c.index", DATA])
def test_no_changed_byte_gives_other_values(name):
    tf.write_checkpoint("c", ARRAYS)
    sound, expected, errors = Path(name).read_bytes(), content("c"), 0
    for position in range(len(sound)):
        Path(name).write_bytes(sound[:position] + bytes([sound[position] ^ 4]) + sound[position + 1 :])
        try:
            assert content("c") == expected
        except dynmsg.ParseError:
            errors += 1
    assert errors >= (len(sound) if name == DATA else len(sound) / 2)


def test_a_snappy_block_is_read():
    def block(data, compression):
        return data + struct.pack("<BI", compression, masked_crc(crc32c(data + bytes([compression]))))

    tf.write_checkpoint("c", ARRAYS)
    pairs = list(sorted_table.pairs_in(Path("c.index").read_bytes()))
    packed = bytes(cramjam.snappy.compress_raw(sorted_table._block_of(pairs)))
    listing = sorted_table._block_of([(b"c", varint(0) + varint(len(packed)))])
    footer = (b"\0\0" + varint(len(packed) + 5) + varint(len(listing))).ljust(40, b"\0") + sorted_table.MAGIC
    Path("c.index").write_bytes(block(packed, 1) + block(listing, 0) + footer)
    assert content("c") == {"a": [1, 2], "b": [b"x", b""]}


@pytest.mark.parametrize(
    ("statement", "words"),
    [("shape.dim[0].size = 1000000000000", "do not fit"), ("shard_id = 1", "not valid"), ("slices += {}", "slices")],
)
def test_a_false_entry_is_refused_before_any_memory_is_taken(statement, words):
    tf.write_checkpoint("c", ARRAYS)
    rewrite_index(
        lambda p: p.update({b"a": dynmsg.edit(tf.BundleEntryProto.parseFrom(p[b"a"]), statement).toByteArray()})
    )
    with pytest.raises(dynmsg.ParseError, match=words):
        tf.Checkpoint("c")["a"]


def test_the_old_format_is_named():
    Path("model.ckpt").write_bytes(sorted_table.table_of([(b"", b"")]))
    assert "no tensor bundle" in run("tf", "variables", "model.ckpt", status=2).stderr


def test_slices_have_tensorflows_keys():
    part = tf.TensorSliceProto(extent=[{"start": 64, "length": 8192}, {}])
    assert entry_forms.slice_key(b"w\0", part) == b"\0w\0\xff\0\1\1\2\xc0\x40\xe0\x20\0\x80\x7f"


def test_rewriting_takes_less_memory_than_one_variable():
    tf.write_checkpoint("c", {"large": np.zeros(20_000_000, "uint8"), "small": 1})
    tracemalloc.start()
    tf.rename_variable("c", "large", "big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000
    assert sorted(os.listdir()) == [DATA, "c.index"]


def test_damage_is_not_copied_and_a_refusal_changes_nothing():
    tf.write_checkpoint("c", ARRAYS)
    Path(DATA).write_bytes(Path(DATA).read_bytes()[:-1] + b"?")
    before = snapshot()
    with pytest.raises(dynmsg.ParseError, match="checksum"):
        tf.set_variable("c", "a", [3, 4])
    with pytest.raises(dynmsg.ArgumentTypeError, match="when"):
        tf.write_checkpoint("c", {"a": 1, "when": np.datetime64("2020")})
    assert snapshot() == before


def test_at_every_moment_of_a_rename_the_model_is_sound(monkeypatch):
    """So `kill -9` cannot leave it half replaced."""
    write_model("m")
    replace, seen = os.replace, []

    def watched(*paths):
        replace(*paths)
        seen.append(tf.check("m"))

    monkeypatch.setattr(os, "replace", watched)
    tf.rename_variable("m", "w", "kernel")
    assert seen == [[]] * 5
    assert content("m") == {"kernel": [1, 2]}


def test_if_the_model_cannot_be_written_its_checkpoint_returns():
    write_model("m")
    os.chmod("m/saved_model.pb", 0o444)
    before = snapshot()
    assert "read-only" in run("tf", "rename-variable", "m", "w", "kernel", "-i", status=2).stderr
    assert snapshot() == before


@pytest.mark.parametrize(
    ("own", "given", "words"),
    [
        (np.float32([1, 2]), np.float32([[1, 2]]), r"shape \[2\], got \[1, 2\]"),
        (np.float32([1, 2]), np.float64([1, 2]), "dtype float32, got float64"),
        (np.float32([1, 2]), [1e39, 0], "cannot hold"),
        (np.float32([1, 2]), ["a", "b"], "dtype float32"),
        (np.int8([1, 2]), [0.5, 1], "cannot hold"),
        (np.int8([1, 2]), [300, 1], "cannot hold"),
        (np.uint64([1, 2]), [-1, 1], "cannot hold"),
        (np.ones(2, ml_dtypes.bfloat16), np.float32([0.1, 1]), "cannot hold"),
    ],
)
def test_values_that_do_not_fit_are_refused(own, given, words):
    tf.write_checkpoint("c", {"v": own})
    with pytest.raises(dynmsg.ArgumentValueError, match=words):
        tf.set_variable("c", "v", given)


@pytest.mark.parametrize("array", [np.float32([0.1, 2]), np.array([0.5, 3], ml_dtypes.bfloat16), ARRAYS["b"]])
def test_a_variable_goes_through_a_npy_file(array):
    tf.write_checkpoint("c", {"v": array})
    tf.write_checkpoint("d", {"v": array[::-1], "other": 7})
    run("tf", "variables", "c", "v", "-o", "v.npy")
    run("tf", "set-variable", "d", "v", "v.npy", "-o", "out/")
    assert content("out/d") == {"other": 7, "v": array.tolist()}


def test_a_taken_or_missing_name_is_refused_and_the_target_must_be_said():
    tf.write_checkpoint("c", ARRAYS)
    assert "already" in run("tf", "rename-variable", "c", "a", "b", "-i", status=2).stderr
    assert "no variable 'z'" in run("tf", "rename-variable", "c", "z", "y", "-i", status=2).stderr
    assert "either -i, or -o" in run("tf", "rename-variable", "c", "a", "y", status=2).stderr
    assert "would rename" in run("tf", "rename-variable", "c", "a", "y", "--dry-run").stderr
    assert list(tf.Checkpoint("c")) == ["a", "b"]


def test_tensorflow_2s_keys_keep_their_ending_and_its_object_graph_follows():
    key, table = "v/0/.ATTRIBUTES/VARIABLE_VALUE", "t/.ATTRIBUTES/table-keys"
    objects = tf.TrackableObjectGraph(nodes=[{"attributes": [{"checkpoint_key": key, "full_name": "dense/bias"}]}])
    tf.write_checkpoint("c", {key: 1, table: 2, "_CHECKPOINTABLE_OBJECT_GRAPH": objects.toByteArray()})
    assert tf.rename_variable("c", "dense/bias:0", "b") == (key, "b/.ATTRIBUTES/VARIABLE_VALUE")
    assert tf.Checkpoint("c").key_for("dense/bias") == tf.Checkpoint("c").key_for("b")
    with pytest.raises(dynmsg.ArgumentValueError, match="no variable but a part"):
        tf.rename_variable("c", table, "other")


def test_writers_take_turns_and_a_link_is_not_written_through():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: tf.write_checkpoint("c", {"v": np.full(9999, number)}), range(20)))
    assert len(set(content("c")["v"])) == 1
    assert sorted(os.listdir()) == [DATA, "c.index"]
    os.symlink("c.index", "d.index"), os.symlink(DATA, "d" + DATA[1:])
    assert "this is a link" in run("tf", "rename-variable", "d", "v", "w", "-i", status=2).stderr
    run("tf", "rename-variable", "d", "v", "w", "-o", "e")
