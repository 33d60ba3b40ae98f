"""Finding what would stop a model from loading."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from dynmsg import read
from dynmsg._displayed import DisplayedList
from dynmsg._documents.pack import NOT_CHECKED, Flaw
from dynmsg._errors import ArgumentValueError, Error, FileError, LossError, MissingExtraError, brief
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import as_bundled, checked_as
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle, shape_of
from dynmsg._packs.tensorflow.checkpoints.state_file import state_flaws
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.savers import restored_keys
from dynmsg._packs.tensorflow.models.assets import asset_flaws
from dynmsg._packs.tensorflow.models.graph_flaws import graph_flaws
from dynmsg._packs.tensorflow.models.model_source import Model, ModelSource, opened_model
from dynmsg._packs.tensorflow.models.older_runtime import lacking_in
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of

if TYPE_CHECKING:
    from dynmsg import tf

# What no check reads. An edit that changes nothing else needs no checking.
UNCHECKED_FIELDS = frozenset(
    f"tensorflow.{holder}.{name}"
    for holder, names in {
        "SavedModel": "saved_model_schema_version",
        "MetaGraphDef.MetaInfoDef": "tags meta_graph_version tensorflow_version tensorflow_git_version",
        "GraphDef": "versions version debug_info",
        "NodeDef": "device experimental_debug_info experimental_type",
        "AttrValue": "s f b shape",
        "AttrValue.ListValue": "i f b shape",
        "SignatureDef": "method_name",
        "TensorInfo": "dtype tensor_shape",
        "SavedVariable": "device",
        "SavedResource": "device",
    }.items()
    for name in names.split()
)


def check(model: ModelSource, *, ops: Message | None = None) -> list[dict[str, Any]]:
    """Return what would stop a model from loading: for each finding, its `kind` and a `message`.

    The model is a message, a document or a path. The last two have their checkpoint read and checked too. A part that
    could not be read is a finding of the kind `not checked`.

    Args:
        ops: The `OpList` of another TensorFlow. Each op and attribute that it lacks is then a finding, with
            `is_cured_by_stripping` to say whether `strip_default_attrs` would do away with it.
    """
    op_list = None if ops is None else as_bundled(checked_as(ops, "OpList"))
    if op_list is not None and not op_list.op:
        raise ArgumentValueError("the op list is empty")
    opened = _opened(model)
    flaws = findings_in(opened, is_thorough=True)
    found: list[dict[str, object]] = [{"kind": flaw.kind, "message": flaw.message} for flaw in flaws]
    if op_list is not None:
        for meta_graph in opened.meta_graphs:
            found += lacking_in(Graph(meta_graph), op_list)
    return DisplayedList(found)


def _opened(model: ModelSource) -> Model:
    """A folder whose file `checkpoint` names one that is gone has no other part to check."""
    try:
        return opened_model(model)
    except FileError:
        path = os.fspath(model) if isinstance(model, (str, os.PathLike)) else None
        state_file = prefixes.state_file_of(path) if path and prefixes.names_checkpoint(path) else None
        if state_file is None or not any(state_flaws(read(state_file, "tensorflow.CheckpointState"), state_file)):
            raise
        return Model([], None, name=path, state_file=state_file)


def findings_in(model: Model, is_thorough: bool) -> Iterator[Flaw]:
    """Unless `is_thorough`, only the index of the checkpoint is read."""
    graphs = list(map(Graph, model.meta_graphs))
    for index, graph in enumerate(graphs):
        for flaw in graph_flaws(graph):
            yield flaw._replace(message=f"meta graph {index}: {flaw.message}") if len(graphs) > 1 else flaw
    if model.model_file:
        yield from asset_flaws(model.meta_graphs, model.model_file)
    if model.prefix:
        yield from _of_checkpoint(model, graphs, is_thorough)
    if not is_thorough:
        return
    if model.state_file:
        yield from state_flaws(read(model.state_file, "tensorflow.CheckpointState"), model.state_file)
    if model.lacks_folder and model.names_sidecars():
        reason = "the variables and assets are not checked: they are read only in a model's folder"
        yield Flaw(NOT_CHECKED, reason)
    if model.passed_over:
        yield Flaw(NOT_CHECKED, f"not all is checked, since {model.passed_over}")


def _of_checkpoint(model: Model, graphs: list[Graph], is_thorough: bool) -> Iterator[Flaw]:
    try:
        bundle = model.bundle()
    except MissingExtraError:
        if is_thorough:
            raise
        return
    except Error as error:
        yield _unreadable(error)
        return
    if bundle or model.model_file:  # A .meta file is often kept without its checkpoint.
        yield from dict.fromkeys(flaw for graph in graphs for flaw in _of_variables(graph, bundle))
    if bundle and is_thorough:
        yield from _of_data(bundle, graphs)


def _unreadable(error: Error) -> Flaw:
    """A refusal to follow a link is a finding too: it says how to have the file checked."""
    return Flaw(NOT_CHECKED if isinstance(error, LossError) else "damaged checkpoint", str(error))


def _of_variables(graph: Graph, bundle: Bundle | None) -> Iterator[Flaw]:
    keys = dict(restored_keys(graph))
    if bundle is None:
        if keys.keys() - {OBJECT_GRAPH}:
            yield Flaw("missing variable", "the model restores variables, but has no variables/variables.index")
        return
    for key, dtype in keys.items():
        if key not in bundle.entries:
            yield Flaw("missing variable", f"the variable {brief(key, 200)} is not in the checkpoint")
        elif dtype is not None and (found := bundle.entries[key].dtype) != dtype:
            reason = f"is {dtype_name(dtype)} in the graph, but {dtype_name(found)} in the checkpoint"
            yield Flaw("wrong variable", f"the variable {brief(key, 200)} {reason}")


def _of_data(bundle: Bundle, graphs: list[Graph]) -> Iterator[Flaw]:
    """Read every variable, for its checksum. Then hold those of TensorFlow 2 against the shapes of their objects."""
    faults = {}
    for name in bundle.entries:
        try:
            for _, entry in bundle.parts_of(name):
                deque(bundle.bytes_of(name, entry), 0)
        except Error as error:
            faults[error.file if isinstance(error, (FileError, LossError)) else name] = _unreadable(error)
    if faults:
        yield from faults.values()
        return
    for graph in graphs:
        for saved, stored in zip(graph.meta_graph.object_graph_def.nodes, bundle.object_graph.nodes, strict=False):
            if saved.hasVariable():
                yield from _of_shape(saved, stored, bundle)


def _of_shape(saved: tf.SavedObject, stored: tf.TrackableObjectGraph.TrackableObject, bundle: Bundle) -> Iterator[Flaw]:
    wanted = sizes_of(saved.variable.shape)
    for key in (value.checkpoint_key for value in stored.attributes if value.checkpoint_key in bundle.entries):
        found = shape_of(bundle.entries[key])
        if wanted is not None and -1 not in wanted and wanted != found:
            reason = f"has the shape {wanted} in the model, but {found} in the checkpoint"
            yield Flaw("wrong variable", f"the variable {brief(key, 200)} {reason}")
