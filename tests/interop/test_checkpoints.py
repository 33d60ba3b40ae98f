"""Checkpoints go both ways between dynmsg and real TensorFlow."""

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from loaders import INPUTS, assert_runs, run_v1, run_v2, v1

import dynmsg
from dynmsg.tf import Checkpoint, check, rename_variable, set_variable, variables, write_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*this is now stale")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
NARROW = ["bfloat16", "float8_e5m2", "float8_e4m3fn", "int4", "uint4"]
COUNTED = np.arange(6).reshape(2, 3)
ARRAYS = {
    **{name: COUNTED.astype(name) for name in NUMBERS},
    **{name: COUNTED.astype(getattr(ml_dtypes, name)) for name in NARROW},
    **{name: COUNTED.astype(getattr(tf, name).as_numpy_dtype) for name in ("qint8", "quint8", "qint32")},
    "strings": np.array([[b"", b"a\0"], [b"\xff" * 300, "é".encode()]], object),
    "one string": np.array(b"text", object),
    "no strings": np.empty([0, 2], object),
    "no floats": np.empty([3, 0], "float32"),
    "scalar": np.array(2.5, "float32"),
    "large": np.arange(700_000, dtype="float32"),
}


def assert_same(found, expected):
    assert sorted(found) == sorted(expected)
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape), name
        assert found[name].tolist() == array.tolist(), name


def dtype_of(array):
    return tf.string if array.dtype == object else tf.as_dtype(array.dtype)


def save(prefix, arrays, slices=None):
    tensors = [tf.constant(array, dtype_of(array)) for array in arrays.values()]
    tf.raw_ops.SaveV2(
        prefix=str(prefix), tensor_names=list(arrays), shape_and_slices=slices or [""] * len(arrays), tensors=tensors
    )


def restore(prefix, like):
    dtypes, blanks = list(map(dtype_of, like.values())), [""] * len(like)
    tensors = tf.raw_ops.RestoreV2(prefix=str(prefix), tensor_names=list(like), shape_and_slices=blanks, dtypes=dtypes)
    return {name: np.asarray(tensor.numpy(), like[name].dtype) for name, tensor in zip(like, tensors, strict=True)}


def test_dynmsg_reads_every_dtype(tmp_path):
    save(tmp_path / "c", ARRAYS)
    assert_same(Checkpoint(tmp_path / "c"), ARRAYS)
    assert [(each["name"], each["shape"]) for each in variables(tmp_path)] == tf.train.list_variables(
        str(tmp_path / "c")
    )


def test_tensorflow_reads_every_dtype(tmp_path):
    write_checkpoint(tmp_path / "c", ARRAYS)
    assert_same(restore(tmp_path / "c", ARRAYS), ARRAYS)


def test_an_index_of_several_blocks_goes_both_ways(tmp_path):
    arrays = {f"{number * 7919 % 10007}/{'layer' * 12}": np.array(number, "int32") for number in range(9000)}
    save(tmp_path / "theirs", arrays)
    write_checkpoint(tmp_path / "ours", Checkpoint(tmp_path / "theirs"))
    assert (tmp_path / "ours.index").stat().st_size > 2 << 18
    assert_same(restore(tmp_path / "ours", arrays), arrays)


@pytest.mark.parametrize("dtype", ["float32", object])
def test_a_partitioned_variable_in_several_shards_is_read_renamed_and_set(tmp_path, dtype):
    numbers = np.arange(20_000 * 2).reshape(-1, 2)
    whole = numbers.astype("S").astype(object) if dtype is object else numbers.astype(dtype)
    parts = {"0,70:-": whole[:70], "70,9930:-": whole[70:10_000], "10000,10000:0,2": whole[10_000:]}
    for index, (where, part) in enumerate(parts.items()):
        save(tmp_path / f"part{index}", {"w": part, f"other{index}": np.int32([index])}, [f"20000 2 {where}", ""])
    prefix = str(tmp_path / "c")
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=[str(tmp_path / f"part{index}") for index in range(3)], destination_prefix=prefix
    )
    others = {f"other{index}": np.int32([index]) for index in range(3)}
    assert_same(Checkpoint(prefix + ".data-00002-of-00003"), {"w": whole, **others})
    rename_variable(prefix, "w", "renamed")
    read = (lambda *_: Checkpoint(prefix)) if dtype is object else restore  # TensorFlow cannot join such slices.
    assert_same(read(prefix, {"renamed": whole, **others}), {"renamed": whole, **others})
    set_variable(prefix, "renamed", whole[::-1])
    assert_same(read(prefix, {"renamed": whole, **others}), {"renamed": whole[::-1], **others})


def test_a_checkpoint_of_the_old_format_is_named(tmp_path):
    with v1.Session(graph=tf.Graph()) as session:
        session.run(v1.Variable(1.0, name="w", use_resource=False).initializer)
        v1.train.Saver(write_version=1).save(session, str(tmp_path / "old.ckpt"))
    for path in (tmp_path, tmp_path / "old.ckpt"):
        with pytest.raises(dynmsg.ParseError, match="no tensor bundle"):
            Checkpoint(path)


@pytest.mark.parametrize("is_in_place", [False, True])
def test_both_loaders_restore_after_every_variable_is_renamed(folder, is_in_place):
    for number, key in enumerate(key for key in list(Checkpoint(folder)) if not key.startswith("_")):
        target = None if is_in_place else folder.with_name(f"copy{number}")
        rename_variable(folder, key, f"renamed/{number}", target)
        folder = target or folder
    assert all(key.startswith(("renamed/", "_")) for key in Checkpoint(folder))
    assert check(folder) == []
    assert_runs(folder)


def test_both_loaders_compute_with_a_variable_that_was_set(folder):
    name = "w" if "w" in Checkpoint(folder) else "weights"
    set_variable(folder, name, np.float32([0, 0]), folder.with_name("new"))
    for run in (run_v1, run_v2):
        assert run(folder.with_name("new"), "serving_default", INPUTS)["y"] == [[8, 16]]


def test_objects_and_an_iterator_restore_from_a_rewritten_training_checkpoint(tmp_path):
    def objects():
        return tf.train.Checkpoint(w=tf.Variable(1.0), items=iter(tf.data.Dataset.range(9)))

    saved = objects()
    next(saved.items)
    tf.train.CheckpointManager(saved, str(tmp_path), 1).save()
    set_variable(tmp_path, "w", 5.0)
    rename_variable(tmp_path, "w", "kernel")
    restored = objects()
    restored.restore(tf.train.latest_checkpoint(str(tmp_path))).assert_consumed()
    assert (restored.w.numpy(), next(restored.items).numpy()) == (5, 1)
