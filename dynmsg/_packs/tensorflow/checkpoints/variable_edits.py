"""Renaming a variable and setting its values, in a checkpoint or in a whole SavedModel."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from dynmsg._api.model_transaction import ModelTransaction
from dynmsg._errors import ArgumentValueError, brief
from dynmsg._files import storage
from dynmsg._files.file_paths import path_text, same_file
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import FilePath, class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, VALUE_SUFFIX, Bundle, shape_of
from dynmsg._packs.tensorflow.checkpoints.bundle_writing import Variable, copy_of, piece_of, staged_checkpoint
from dynmsg._packs.tensorflow.checkpoints.checkpoint import checked_name, checked_prefix
from dynmsg._packs.tensorflow.graphs.savers import with_key_renamed, with_new_key
from dynmsg._tensors.elements import Dtype
from dynmsg._tensors.numpy_arrays import array_module, as_array, numpy_dtype

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg import tf
    from dynmsg._tensors.numpy_arrays import Array


def rename_variable(
    source: FilePath, old: str, new: str, target: FilePath | None = None, *, dry_run: bool = False
) -> tuple[str, str]:
    """Give a variable another key, and return the old key and the new one. The model's saver follows.

    TensorFlow 2's keys end in `/.ATTRIBUTES/VARIABLE_VALUE`, which is added if `new` lacks it. It finds a variable by
    the attributes that lead to it, and those stay, as does the variable's own name.

    Args:
        source: As for `Checkpoint`.
        old: A key, or a name as for `Checkpoint.key_for`.
        target: For a SavedModel a new folder, and else a prefix or a folder. By default the source is replaced.
        dry_run: Check the arguments, and write nothing.
    """
    bundle = Bundle(prefixes.find_prefix(path_text(source)))
    key = bundle.resolve(checked_name(old))
    new = checked_name(new)
    if key.endswith(VALUE_SUFFIX):
        new = new.removesuffix(VALUE_SUFFIX) + VALUE_SUFFIX
    elif "/.ATTRIBUTES/" in key:
        reason = "is no variable but a part of an object's state, as of a table, whose keys must start alike"
        raise ArgumentValueError(f"{brief(key, 200)} {reason}", file=bundle.index)
    if key == OBJECT_GRAPH or new == OBJECT_GRAPH:
        raise ArgumentValueError(f"the key {OBJECT_GRAPH} is reserved: loaders look for the objects under it")
    if new in bundle.entries:
        raise ArgumentValueError(f"there is a variable {brief(new, 200)} already", file=bundle.index)
    changed = {key: copy_of(bundle, key, new)}
    if bundle.object_graph.nodes:
        objects = with_new_key(bundle.object_graph, key, new).toByteArray()
        changed[OBJECT_GRAPH] = Variable(OBJECT_GRAPH, [piece_of(as_array(objects))])
    if not dry_run:
        _write(bundle, changed, target, partial(_with_saver_following, key, new), {new: key})
    return key, new


def _with_saver_following(old: str, new: str, model: tf.MetaGraphDef | tf.SavedModel) -> Message:
    """A meta graph without a saver gets one when it is loaded, which looks for each variable under its node's name."""
    is_saverless = type(model) is class_named("MetaGraphDef") and not model.hasSaverDef()
    if is_saverless and any(node.name == old for node in model.graph_def.node):
        reason = f"the .meta file has no saver, so a new one would look for {brief(old, 200)} and not find it"
        refuse_unless_allowed("broken", reason, instead="rename its node first, with rename-node")
    renamed: Message = with_key_renamed(model, old, new)
    return renamed


def set_variable(
    source: FilePath,
    name: str,
    array: ArrayLike | os.PathLike[str],
    target: FilePath | None = None,
    *,
    dry_run: bool = False,
) -> str:
    """Give a variable other values of the same dtype and shape, and return its key.

    Python numbers and lists of them have no dtype, and take the variable's. A `pathlib.Path` stands for the array in
    a `.npy` file. The other arguments are those of `rename_variable`.
    """
    if isinstance(array, os.PathLike):
        from dynmsg._tensors.npy_files import read_npy

        array = read_npy(array)
    bundle = Bundle(prefixes.find_prefix(path_text(source)))
    key = bundle.resolve(checked_name(name))
    entry = bundle.entries[key]
    values = _fitted(array, bundle, key)
    regions = [entry_forms.region_of(place, values.shape) for place in entry.slices]
    pieces = [piece_of(values[region]) for region in regions] or [piece_of(values)]
    if not dry_run:
        _write(bundle, {key: Variable(key, pieces, entry if regions else None)}, target, None, {})
    return key


def _fitted(given: ArrayLike, bundle: Bundle, key: str) -> Array:
    """Return values as an array of the variable's dtype, or refuse them."""
    dtype = bundle.dtype_of(key)
    values = as_array(given)
    shape = shape_of(bundle.entries[key])
    if list(values.shape) != shape:
        raise ArgumentValueError(f"{brief(key, 200)} has the shape {shape}, got {list(values.shape)}")
    wanted = numpy_dtype(dtype)
    is_right = array_module().can_cast(values.dtype, wanted, "equiv") if dtype.code else values.dtype.kind in "OSUT"
    if is_right:
        return values

    # A .npy file cannot hold such dtypes as bfloat16, so they come as wider ones. Then no value may change.
    is_stand_in = wanted.isbuiltin == 2 or wanted.names is not None
    is_plain = not hasattr(given, "dtype")
    if not (dtype.code and values.dtype.kind in "biufc" and (is_plain or is_stand_in)):
        reason = f"has the dtype {dtype.numpy}, got {values.dtype}: convert with astype"
        raise ArgumentValueError(f"{brief(key, 200)} {reason}")
    may_round = is_plain and (dtype.parts == 2 or (dtype.is_float and values.dtype.kind != "c"))
    cast = _cast(values, dtype, may_round)
    if cast is None:
        raise ArgumentValueError(f"{brief(key, 200)} has the dtype {dtype.numpy}, which cannot hold these values")
    return cast


def _cast(values: Array, dtype: Dtype, may_round: bool) -> Array | None:
    """Return numbers in a dtype, or None if that changes any. With `may_round`, only an overflow counts."""
    np = array_module()
    wanted = numpy_dtype(dtype)
    with np.errstate(all="ignore"):
        numbers = values if dtype.parts == 2 else values.real
        cast = numbers.astype(dtype.code if wanted.names else wanted)
        back = cast if dtype.parts == 2 else cast.astype(values.dtype)
    if may_round:
        is_same = np.isfinite(back) == np.isfinite(values)
    else:
        is_same = (back == values) | ((back != back) & (values != values))  # NaN may stay NaN.
        if values.dtype.kind in "iu" and cast.dtype.kind in "iu":
            is_same &= (cast < 0) == (values < 0)  # A number may wrap around, and back again.
    return cast.view(wanted) if np.all(is_same) else None


def _write(
    bundle: Bundle,
    changed: Mapping[str, Variable],
    target: FilePath | None,
    recipe: Callable[[Message], Message] | None,
    old_names: Mapping[str, str],
) -> None:
    """Write the checkpoint with some variables changed, and its SavedModel or `.meta` file with a recipe applied."""
    variables = (changed.get(name) or copy_of(bundle, name) for name in bundle.entries)
    model = prefixes.model_file_of(bundle.prefix)
    name = None if target is None else path_text(target)
    transaction = ModelTransaction()
    with transaction:
        if model is None:
            prefix = bundle.prefix if name is None else _prefix_for(name, bundle, transaction)
            graph, new_graph = f"{bundle.prefix}.meta", f"{prefix}.meta"
            if storage.is_file(graph):
                refuse_outside(os.path.basename(graph), os.path.dirname(graph), bundle.index)
        elif name is None or same_file(name, os.path.dirname(model)):
            prefix, graph, new_graph = bundle.prefix, model, model
        else:
            prefix, graph = prefixes.prefix_in_model(name), model
            new_graph = transaction.copy_model_folder(model, name, left_out=prefixes.files_at(bundle.prefix))
        with staged_checkpoint(transaction, prefix, variables, old_names, bundle):
            if storage.is_file(graph):
                cls = class_named("SavedModel" if model else "MetaGraphDef")
                transaction.stage_message(graph, new_graph, cls, recipe)


def _prefix_for(target: str, bundle: Bundle, transaction: ModelTransaction) -> str:
    """In a folder, a checkpoint keeps its name."""
    if os.path.basename(target) and not os.path.isdir(target):
        return checked_prefix(target)
    transaction.make_folder_like(os.path.dirname(bundle.prefix) or os.curdir, target)
    return os.path.join(target, os.path.basename(bundle.prefix))
