"""Renaming, setting and dropping variables, in a checkpoint or in a whole SavedModel. Each takes one pass."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, overload

import dynmsg
from dynmsg._api.model_transaction import ModelTransaction
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, NoMatchError, brief, listed, warn
from dynmsg._files import storage
from dynmsg._files.file_paths import path_text, same_file
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import FilePath, class_named
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, VALUE_SUFFIX, Bundle, shape_of
from dynmsg._packs.tensorflow.checkpoints.bundle_writing import (
    Variable,
    chunk_of,
    copy_of,
    staged_checkpoint,
    with_array,
    with_data,
)
from dynmsg._packs.tensorflow.checkpoints.checkpoint import checked_name, checked_prefix
from dynmsg._packs.tensorflow.checkpoints.object_graphs import shared_keys, without_keys
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.savers import restored_keys, with_keys_renamed, with_new_keys
from dynmsg._tensors.numpy_arrays import as_array
from dynmsg._tensors.weight_files.exchange import NewWeights, WeightSource, read_npy
from dynmsg._tensors.weight_files.saved_arrays import fitted_array
from dynmsg.display import counted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg import tf

_STATE = "/.ATTRIBUTES/"  # In TensorFlow 2's keys, this comes between an object's path and the name of its state.


@overload
def rename_variable(
    source: FilePath,
    old: str,
    new: str,
    target: FilePath | None = ...,
    *,
    regex: Literal[False] = ...,
    dry_run: bool = ...,
) -> tuple[str, str]: ...
@overload
def rename_variable(
    source: FilePath, old: str, new: str, target: FilePath | None = ..., *, regex: Literal[True], dry_run: bool = ...
) -> dict[str, str]: ...
def rename_variable(
    source: FilePath, old: str, new: str, target: FilePath | None = None, *, regex: bool = False, dry_run: bool = False
) -> tuple[str, str] | dict[str, str]:
    """Give a variable another key, and return the old key and the new one. The model's saver follows.

    TensorFlow 2's keys end in `/.ATTRIBUTES/VARIABLE_VALUE`, which is added if `new` lacks it. It finds a variable by
    the attributes that lead to it, and those stay, as does the variable's own name.

    Args:
        source: As for `Checkpoint`.
        old: A key, or a name as for `Checkpoint.key_for`.
        target: For a SavedModel a new folder, and else a prefix or a folder. By default the source is replaced.
        regex: Replace as `re.sub(old, new, key)` does in every key, before TensorFlow 2's ending, and return the new
            key for each old one that changes.
        dry_run: Check the arguments, and write nothing.
    """
    bundle = Bundle(prefixes.find_prefix(path_text(source)))
    keys = _keys_by_pattern(bundle, old, new) if regex else _one_key(bundle, old, new)
    _refuse_clashes(bundle, keys, has_graph_in_place=target is None and _graph_file(bundle) is not None)
    changed: dict[str, Variable | None] = {key: copy_of(bundle, key, new_key) for key, new_key in keys.items()}
    if bundle.object_graph.nodes:
        changed[OBJECT_GRAPH] = _object_graph(with_new_keys(bundle.object_graph, keys))
    if not dry_run:
        old_names = {new_key: key for key, new_key in keys.items()}
        _write(bundle, changed, target, partial(_with_saver_following, keys), old_names)
    return keys if regex else next(iter(keys.items()))


def _one_key(bundle: Bundle, old: str, new: str) -> dict[str, str]:
    key, new = bundle.resolve(checked_name(old)), checked_name(new)
    if key.endswith(VALUE_SUFFIX):
        new = new.removesuffix(VALUE_SUFFIX) + VALUE_SUFFIX
    elif _STATE in key:
        reason = "is no variable but a part of an object's state, as of a table, whose keys must start alike"
        raise ArgumentValueError(f"{brief(key, 200)} {reason}", file=bundle.index)
    return {key: new}


def _keys_by_pattern(bundle: Bundle, pattern: str, replacement: str) -> dict[str, str]:
    compiled, keys = _compiled(pattern), {}
    for key in _matching(bundle, compiled):
        path, state, ending = key.partition(_STATE)
        try:
            new = compiled.sub(string_check("new")(replacement), path)
        except (re.error, IndexError) as error:
            raise ArgumentValueError(f"{brief(replacement, 200)} is not a sound replacement: {error}") from None
        if new == path:
            continue
        if state and not key.endswith(VALUE_SUFFIX):
            reason = "is a part of an object's state, as of a table, which TensorFlow finds only under its old key"
            raise ArgumentValueError(f"{brief(key, 200)} {reason}: leave it out of the pattern", file=bundle.index)
        keys[key] = checked_name(new) + state + ending
    if not keys:
        raise NoMatchError("the replacement leaves every key as it is", file=bundle.index)
    return keys


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(string_check("pattern")(pattern))
    except (re.error, OverflowError, RecursionError) as error:
        raise ArgumentValueError(f"{brief(pattern, 200)} is not a regular expression: {error}") from None


def _matching(bundle: Bundle, pattern: re.Pattern[str]) -> list[str]:
    """Return the keys in which a pattern is found before TensorFlow 2's ending."""
    keys = [key for key in bundle.entries if key != OBJECT_GRAPH and pattern.search(key.partition(_STATE)[0])]
    if not keys:
        raise NoMatchError(f"no variable's key matches {brief(pattern.pattern, 200)}", file=bundle.index)
    return keys


def _refuse_clashes(bundle: Bundle, keys: Mapping[str, str], has_graph_in_place: bool) -> None:
    if OBJECT_GRAPH in (*keys, *keys.values()):
        raise ArgumentValueError(f"the key {OBJECT_GRAPH} is reserved: loaders look for the objects under it")
    taken = {key for key in bundle.entries if keys.get(key, key) == key}
    for new in keys.values():
        if new in taken:
            raise ArgumentValueError(f"there is a variable {brief(new, 200)} already", file=bundle.index)
        if new in keys and has_graph_in_place:  # Until its graph is replaced too, the model would get wrong values.
            reason = f"{brief(new, 200)} would be both an old key and a new one, so the model cannot change in place"
            raise ArgumentValueError(f"{reason}: write a new one", file=bundle.index)
        taken.add(new)


def _object_graph(objects: tf.TrackableObjectGraph) -> Variable:
    return Variable(OBJECT_GRAPH, [chunk_of(as_array(objects.toByteArray()))])


def _with_saver_following(keys: Mapping[str, str], model: tf.MetaGraphDef | tf.SavedModel) -> Message:
    """A meta graph without a saver gets one when it is loaded, which looks for each variable under its node's name."""
    is_saverless = type(model) is class_named("MetaGraphDef") and not model.hasSaverDef()
    if is_saverless and (names := [brief(node.name, 200) for node in model.graph_def.node if node.name in keys]):
        reason = f"the .meta file has no saver, so a new one would look for {listed(names, 3)} and not find it"
        refuse_unless_allowed("broken", reason, instead="rename its node first, with rename-node")
    renamed: Message = with_keys_renamed(model, keys)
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
    given = read_npy(array) if isinstance(array, os.PathLike) else array
    bundle = Bundle(prefixes.find_prefix(path_text(source)))
    key = bundle.resolve(checked_name(name))
    variable = with_array(bundle, key, fitted_array(given, key, bundle.dtype_of(key), shape_of(bundle.entries[key])))
    if not dry_run:
        _write(bundle, {key: variable}, target)
    return key


def set_weights(
    source: FilePath, weights: WeightSource, target: FilePath | None = None, *, dry_run: bool = False
) -> list[str]:
    """Set the variables that a `.safetensors` or `.npz` file has, or a mapping from names to arrays. Return their keys.

    A name is as for `Checkpoint.key_for`, and the other variables stay. The other arguments are those of
    `rename_variable`.

    Raises:
        NotFoundError: There is no variable of one of the names.
        ArgumentValueError: One has another shape or dtype.
    """
    bundle, new = Bundle(prefixes.find_prefix(path_text(source))), NewWeights(weights)
    changed: dict[str, Variable | None] = {}
    for name in new.names:
        key = bundle.resolve(checked_name(name))
        if key in changed:
            raise ArgumentValueError(f"two of the names stand for the variable {brief(key, 200)}", file=new.file)
        changed[key] = with_data(bundle, key, new.fitted(name, bundle.dtype_of(key), shape_of(bundle.entries[key])))
    if not dry_run:
        _write(bundle, changed, target)
    return list(changed)


def drop_variables(
    source: FilePath, pattern: str, target: FilePath | None = None, *, dry_run: bool = False
) -> list[str]:
    """Remove the variables in whose key a regular expression is found, before TensorFlow 2's ending. Return their keys.

    A variable stays if the pattern matches an object that has it, and another object has it too: Keras gives a model's
    weights keys below its optimizer. A `.meta` file that restores a removed one is not copied to the target. The other
    arguments are those of `rename_variable`.

    Raises:
        NoMatchError: No key matches.
        LossError: The checkpoint would stay with a graph that restores one of them, and is then `broken`.
    """
    bundle = Bundle(prefixes.find_prefix(path_text(source)))
    keys = _unshared(bundle, _compiled(pattern))
    if len(keys) == len(bundle.entries.keys() - {OBJECT_GRAPH}):
        raise ArgumentValueError(f"{brief(pattern, 200)} matches every variable", file=bundle.index)
    graph = _graph_file(bundle)
    needed = _restored_by(graph, keys) if graph else []
    is_apart = (
        target is not None and not prefixes.model_file_of(bundle.prefix) and not _is_at(bundle, path_text(target))
    )
    if needed and not is_apart:
        reason = f"the graph restores {listed([brief(key, 200) for key in needed], 3)}, and would no longer load"
        instead = "write a new checkpoint, which has no graph" if graph == f"{bundle.prefix}.meta" else None
        refuse_unless_allowed("broken", reason, file=graph, instead=instead)
    changed: dict[str, Variable | None] = dict.fromkeys(keys)
    if bundle.object_graph.nodes:
        changed[OBJECT_GRAPH] = _object_graph(without_keys(bundle.object_graph, set(keys)))
    if not dry_run:
        _write(bundle, changed, target, leaves_graph=bool(needed) and is_apart)
    if needed and is_apart:
        warn(graph, "this graph is not copied, since it restores the variables that are dropped")
    return keys


def _unshared(bundle: Bundle, pattern: re.Pattern[str]) -> list[str]:
    """Return the keys that match, but for those of variables which an object that does not match has too."""
    matching, shared = _matching(bundle, pattern), shared_keys(bundle.object_graph, pattern)
    kept = [key for key in matching if key in shared]
    if len(kept) == len(matching):
        reason = f"every variable that matches also belongs to another object, as in {brief(shared[kept[0]], 200)}"
        raise NoMatchError(f"{reason}: to drop it anyway, match its own name too", file=bundle.index)
    if kept:
        where = f"{counted(len(kept), 'variable')} that another object has too, as in {brief(shared[kept[0]], 200)}"
        warn(bundle.index, f"kept {where}")
    return [key for key in matching if key not in shared]


def _graph_file(bundle: Bundle) -> str | None:
    file = prefixes.model_file_of(bundle.prefix) or f"{bundle.prefix}.meta"
    return file if storage.is_file(file) else None


def _is_at(bundle: Bundle, target: str) -> bool:
    """Say whether a target names a checkpoint's own prefix or folder."""
    return same_file(prefixes.index_of(prefixes.without_suffix(target)), bundle.index) or same_file(
        target, os.path.dirname(bundle.prefix) or os.curdir
    )


def _restored_by(file: str, keys: Collection[str]) -> list[str]:
    """Return those of some keys that a graph needs. One without a saver gets one for all its variables."""
    needed: set[str] = set()
    for graph in map(Graph, meta_graphs(dynmsg.read(file))):
        needed |= {key for key, _ in restored_keys(graph)} if graph.meta_graph.hasSaverDef() else set(graph.top.by_name)
    return [key for key in keys if key in needed]


def _write(
    bundle: Bundle,
    changed: Mapping[str, Variable | None],
    target: FilePath | None,
    recipe: Callable[[Message], Message] | None = None,
    old_names: Mapping[str, str] | None = None,
    *,
    leaves_graph: bool = False,
) -> None:
    """Write the checkpoint with some variables changed, or with None dropped, and its graph with a recipe applied."""
    variables = filter(None, (changed[name] if name in changed else copy_of(bundle, name) for name in bundle.entries))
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
            if leaves_graph and storage.is_file(new_graph):
                reason = "this graph would be loaded with the new checkpoint, and may need variables that it lacks"
                refuse_unless_allowed("broken", reason, file=new_graph, instead="choose another name")
            elif storage.is_file(graph) and not leaves_graph:
                cls = class_named("SavedModel" if model else "MetaGraphDef")
                transaction.stage_message(graph, new_graph, cls, recipe)


def _prefix_for(target: str, bundle: Bundle, transaction: ModelTransaction) -> str:
    """In a folder, a checkpoint keeps its name."""
    if os.path.basename(target) and not storage.is_folder(target):
        return checked_prefix(target)
    transaction.make_folder_like(os.path.dirname(bundle.prefix) or os.curdir, target)
    return os.path.join(target, os.path.basename(bundle.prefix))
