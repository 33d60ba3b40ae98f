"""Renaming a variable and setting its values, in a checkpoint or in a whole SavedModel."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from dynmsg._documents import document
from dynmsg._documents.destination import same_file
from dynmsg._documents.read_write import FilePath
from dynmsg._errors import ArgumentValueError, brief, collected_warnings, naming_file, warn
from dynmsg._files.file_names import path_text
from dynmsg._files.stamps import Stamp
from dynmsg._packs.tensorflow import model_folders
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms, prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, VALUE_SUFFIX, Bundle, shape_of
from dynmsg._packs.tensorflow.checkpoints.bundle_writing import Variable, copy_of, piece_of, replacing
from dynmsg._packs.tensorflow.checkpoints.checkpoint import checked_name, checked_prefix
from dynmsg._packs.tensorflow.graphs.savers import with_key_renamed, with_new_key
from dynmsg._tensors.numpy_arrays import array_module, as_array, numpy_dtype

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def rename_variable(
    source: FilePath, old: str, new: str, target: FilePath | None = None, *, dry_run: bool = False
) -> tuple[str, str]:
    """Give a variable another key, and return the old key and the new one. A SavedModel's saver follows.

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
        prefix = _write(bundle, changed, target, lambda model: with_key_renamed(model, key, new), {new: key})
        if os.path.exists(meta := f"{prefix}.meta"):
            warn(meta, f"this graph still restores the variable from {brief(key, 200)}")
    return key, new


def set_variable(
    source: FilePath, name: str, array: ArrayLike, target: FilePath | None = None, *, dry_run: bool = False
) -> str:
    """Give a variable other values of the same dtype and shape, and return its key.

    Python numbers and lists of them have no dtype, and take the variable's. The other arguments are those of
    `rename_variable`.
    """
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
) -> str:
    """Write the checkpoint with some variables changed, and a model with a recipe applied. Return the new prefix."""
    content = (changed.get(name) or copy_of(bundle, name) for name in bundle.entries)
    model, name = prefixes.model_file_of(bundle.prefix), None if target is None else path_text(target)
    if model is None:
        prefix = bundle.prefix if name is None else _prefix_for(name, bundle)
        is_in_place = same_file(prefixes.index_of(prefix), bundle.index)
        with replacing(prefix, content, stamp=bundle.stamp if is_in_place else None):
            return prefix
    folder = os.path.dirname(model) or os.curdir
    if name is None or same_file(name, folder):
        _replace_model(model, recipe, replacing(bundle.prefix, content, old_names, bundle.stamp))
        return bundle.prefix
    _write_model(model, name, content, recipe, [bundle.index, *prefixes.data_files_at(bundle.prefix)])
    return prefixes.prefix_in_model(name)


def _replace_model(model: str, recipe: Callable[[Any], Any] | None, checkpoint: AbstractContextManager[None]) -> None:
    """Save the message while the checkpoint has both names. Once it is saved, the old checkpoint must not return."""
    before, late = Stamp.of(model), None
    with document.open(model, class_named("SavedModel")) as opened, checkpoint:
        try:
            if recipe:
                opened.apply(recipe).save()
        except BaseException as error:  # Also Ctrl-C, or a warning that the caller has made an error.
            if Stamp.of(model) == before:
                raise
            late = error
    if late:
        raise late
    if Stamp.of(model) == before:  # Otherwise saving has said so.
        model_folders.warn_if_stale(os.path.dirname(model))


def _write_model(
    model: str, target: str, content: Iterator[Variable], recipe: Callable[[Any], Any] | None, left_out: list[str]
) -> None:
    with (
        document.open(model, class_named("SavedModel")) as original,
        model_folders.copied(model, target, original.format, left_out) as path,
    ):
        with replacing(prefixes.prefix_in_model(os.path.dirname(path)), content):
            shutil.copyfile(model, path)
        if recipe:
            with collected_warnings(), document.open(path, original.type) as copy:  # They would name a hidden folder.
                copy.apply(recipe).save()
    model_folders.warn_if_stale(target)


def _prefix_for(target: str, bundle: Bundle) -> str:
    """In a folder, a checkpoint keeps its name."""
    if os.path.basename(target) and not os.path.isdir(target):
        return checked_prefix(target)
    with naming_file(target):
        os.makedirs(target, exist_ok=True)
    return os.path.join(target, os.path.basename(bundle.prefix))
