"""Renaming a variable and setting its values, in a checkpoint or in a whole SavedModel."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from dynmsg._api import document
from dynmsg._documents.opening.inputs import FilePath, hints_of
from dynmsg._documents.saving.destination import Form, destination_for
from dynmsg._documents.saving.model_folders import stage_copy
from dynmsg._documents.saving.staging import stage
from dynmsg._errors import ArgumentValueError, brief
from dynmsg._files import storage
from dynmsg._files.file_paths import path_text, same_file
from dynmsg._files.storage import urls
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._files.storage.transaction import FOLDER_MODE, Transaction, mode_of_copy
from dynmsg._formats.style import USUAL
from dynmsg._losses import refuse_unless_allowed
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, VALUE_SUFFIX, Bundle, shape_of
from dynmsg._packs.tensorflow.checkpoints.bundle_writing import Variable, copy_of, piece_of, staged_checkpoint
from dynmsg._packs.tensorflow.checkpoints.checkpoint import checked_name, checked_prefix
from dynmsg._packs.tensorflow.graphs.savers import with_key_renamed, with_new_key
from dynmsg._tensors.numpy_arrays import array_module, as_array, numpy_dtype

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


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
    key, new = bundle.resolve(checked_name(old)), checked_name(new)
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


def _with_saver_following(old: str, new: str, model: TfMessage) -> TfMessage:
    """A meta graph without a saver gets one when it is loaded, which looks for each variable under its node's name."""
    is_saverless = type(model) is class_named("MetaGraphDef") and not model.hasSaverDef()
    if is_saverless and any(node.name == old for node in model.graph_def.node):
        reason = f"the .meta file has no saver, so a new one would look for {brief(old, 200)} and not find it"
        refuse_unless_allowed("broken", reason, instead="rename its node first, with rename-node")
    return with_key_renamed(model, old, new)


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
    entry, values = bundle.entries[key], _fitted(array, bundle, key)
    regions = [entry_forms.region_of(each, values.shape) for each in entry.slices]
    pieces = [piece_of(values[region]) for region in regions] or [piece_of(values)]
    if not dry_run:
        _write(bundle, {key: Variable(key, pieces, entry if regions else None)}, target, None, {})
    return key


def _fitted(given: Any, bundle: Bundle, key: str) -> Any:
    """Return values as an array of the variable's dtype, or refuse them."""
    np, dtype, values = array_module(), bundle.dtype_of(key), as_array(given)
    if list(values.shape) != (shape := shape_of(bundle.entries[key])):
        raise ArgumentValueError(f"{brief(key, 200)} has the shape {shape}, got {list(values.shape)}")
    wanted = numpy_dtype(dtype)
    if (values.dtype.kind in "OSUT") if not dtype.code else np.can_cast(values.dtype, wanted, "equiv"):
        return values
    # A .npy file cannot hold such dtypes as bfloat16, so they come as wider ones. Then no value may change.
    is_plain, is_stand_in = not hasattr(given, "dtype"), bool(wanted.isbuiltin == 2 or wanted.names)
    if dtype.code and values.dtype.kind in "biufc" and (is_plain or is_stand_in):
        with np.errstate(all="ignore"):
            cast = (values if dtype.parts == 2 else values.real).astype(dtype.code if wanted.names else wanted)
            back = cast.astype(values.dtype) if dtype.parts == 1 else cast
        may_round = is_plain and (dtype.is_float or dtype.parts == 2) and (values.dtype.kind != "c" or dtype.parts == 2)
        is_same = (back == values) | ((back != back) & (values != values))
        if values.dtype.kind in "iu" and cast.dtype.kind in "iu":
            is_same &= (cast < 0) == (values < 0)  # A number may wrap around, and back again.
        if np.all(np.isfinite(back) == np.isfinite(values) if may_round else is_same):
            return cast.view(wanted)
        raise ArgumentValueError(f"{brief(key, 200)} has the dtype {dtype.numpy}, which cannot hold these values")
    raise ArgumentValueError(f"{brief(key, 200)} has the dtype {dtype.numpy}, got {values.dtype}: convert with astype")


def _write(
    bundle: Bundle,
    changed: Mapping[str, Variable],
    target: FilePath | None,
    recipe: Callable[[TfMessage], TfMessage] | None,
    old_names: Mapping[str, str],
) -> None:
    """Write the checkpoint with some variables changed, and its SavedModel or `.meta` file with a recipe applied."""
    variables = (changed.get(name) or copy_of(bundle, name) for name in bundle.entries)
    model = prefixes.model_file_of(bundle.prefix)
    name = None if target is None else path_text(target)
    with Transaction() as transaction:
        if model is None:
            prefix = bundle.prefix if name is None else _prefix_for(name, bundle, transaction)
            graph, new_graph = f"{bundle.prefix}.meta", f"{prefix}.meta"
            if os.path.isfile(graph):
                refuse_outside(os.path.basename(graph), os.path.dirname(graph), bundle.index)
        elif name is None or same_file(name, os.path.dirname(model)):
            prefix, graph, new_graph = bundle.prefix, model, model
        else:
            format, left_out = hints_of(model).format or "binary", prefixes.files_at(bundle.prefix)
            prefix, graph = prefixes.prefix_in_model(name), model
            new_graph = stage_copy(model, name, format, "none", transaction, True, left_out)
        with staged_checkpoint(transaction, prefix, variables, old_names, bundle):
            if os.path.isfile(graph):
                _stage_graph(graph, new_graph, "SavedModel" if model else "MetaGraphDef", recipe, transaction)


def _stage_graph(
    file: str, name: str, type_name: str, recipe: Callable[[TfMessage], TfMessage] | None, transaction: Transaction
) -> None:
    """Stage the graph that goes with a checkpoint."""
    if recipe is not None:
        with document.open(file, class_named(type_name)) as opened:
            edited = opened.apply(recipe)._dataset
            destination = destination_for(edited, name, Form(None, None, USUAL, is_edit=True))
            stage(edited, destination._replace(is_alone=True), transaction)
    elif not same_file(file, name):
        with storage.open_to_read(file) as original, transaction.stage(name, mode=mode_of_copy([file])) as copy:
            shutil.copyfileobj(original, copy)


def _prefix_for(target: str, bundle: Bundle, transaction: Transaction) -> str:
    """In a folder, a checkpoint keeps its name."""
    if urls.is_url(target) or (os.path.basename(target) and not os.path.isdir(target)):
        return checked_prefix(target)
    transaction.make_folder(target, mode_of_copy([os.path.dirname(bundle.prefix) or os.curdir], FOLDER_MODE))
    return os.path.join(target, os.path.basename(bundle.prefix))
