"""A model's weights: listing them, writing them out, setting them, and moving them out of the model or into it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, BinaryIO, overload

from dynmsg._descriptors.value_checks import string_check
from dynmsg._displayed import DisplayedList
from dynmsg._errors import ArgumentValueError, Error, NotFoundError, brief, listed, nearest
from dynmsg._files.storage.containment import is_plain
from dynmsg._graphs.recipes import ModelSource, recipe
from dynmsg._messages.interface import Message, is_for_sidecar
from dynmsg._packs.onnx.graphs.model_editor import ModelEditor
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, opened_model
from dynmsg._packs.onnx.graphs.onnx_weights import OnnxWeight, weights_of
from dynmsg._packs.onnx.tensors.data_types import INT64, packed_lazily
from dynmsg._packs.onnx.tensors.external_data import is_external, linked_files, tensors_in
from dynmsg._packs.onnx.tensors.onnx_storage import (
    LEAST_EXTERNAL,
    data_in,
    form_of,
    raw_data_of,
    stored_in,
    with_new_data,
    with_raw_data,
)
from dynmsg._paths.recipes import quiet_edit
from dynmsg._tensors.numpy_arrays import array_of
from dynmsg._tensors.weight_files.exchange import FilePath, NewWeights, WeightSource, export_strings, export_tensors

if TYPE_CHECKING:
    from dynmsg._tensors.numpy_arrays import Array

_LONGEST_SETTING = 1 << 20  # In bytes.


@overload
def weights(model: ModelSource) -> list[dict[str, Any]]: ...
@overload
def weights(model: ModelSource, name: str) -> Array: ...
def weights(model: ModelSource, name: str | None = None) -> list[dict[str, Any]] | Array:
    """List the `name`, `dtype` and `shape` of a model's weights, or return the one with this name as an array.

    Weights are the initializers and the values of `Constant` nodes, also inside nodes and functions. Where several
    scopes have one of the same name, an inner one's has its scope before it, as in `y/then_branch/w`. A sparse
    one has only the values that are stored, as `w/sparse_values`.
    """
    opened = opened_model(model)
    found = weights_of(opened)
    if name is None:
        return DisplayedList(weight.described(str(key)).described() for key, weight in found.items())
    return array_of(stored_in(_named(found, name, opened.file).tensor, opened.finder), "dims")


def _named(found: Mapping[str, OnnxWeight], name: str, file: str | None) -> OnnxWeight:
    if string_check("name")(name) in found:
        return found[name]
    if keys := [brief(key, 200) for key, weight in found.items() if weight.name == name]:
        raise NotFoundError(f"for the weight {brief(name, 200)}, give one of these: {listed(keys)}", file=file)
    suggestion = nearest(name, map(str, found))
    raise NotFoundError(f"the model has no weight {brief(name, 200)}", file=file, suggestion=suggestion)


def export_weights(
    model: ModelSource, target: FilePath | BinaryIO, name: str | None = None, *, format: str | None = None
) -> list[str]:
    """Write all weights but strings, or the one with this name, and return their names. They go a block at a time.

    Args:
        target: A binary stream, or a file, which is written atomically and is none of the model's own.
        format: `safetensors`, `npz`, or with a name also `npy`. By default what the file's name says.
    """
    opened = opened_model(model)
    found = weights_of(opened)
    inputs = _files_of(opened)
    if name is None:
        chosen = {key: weight for key, weight in found.items() if weight.has_numbers}
    else:
        chosen = {name: _named(found, name, opened.file)}
        if not chosen[name].has_numbers:
            export_strings(name, array_of(stored_in(chosen[name].tensor), "dims"), target, inputs)
            return [name]
    tensors = {key: data_in(weight.tensor, opened.finder) for key, weight in chosen.items()}
    export_tensors(tensors, target, format, inputs, is_one=name is not None)
    return list(tensors)


def _files_of(model: OnnxModel) -> list[str]:
    if model.file is None:
        return []
    links = linked_files(model.message)
    data_files = (os.path.join(os.path.dirname(origin or model.file), location) for location, origin in links)
    return list(dict.fromkeys([model.file, *data_files]))


@recipe
def set_weights(model: Message, weights: WeightSource) -> Message:
    """Return a model with the weights of a `.safetensors` or `.npz` file, or of a mapping from names to arrays.

    The others stay. A file is read only when the model is written, and must not change until then. Weights that were
    external go to a new data file, which a save names after the output.

    Raises:
        NotFoundError: The model has no weight of one of the names.
        ArgumentValueError: One has another shape or dtype.
    """
    opened, new = OnnxModel(model), NewWeights(weights)
    found, editor = weights_of(opened), ModelEditor(opened)
    for name in new.names:
        weight = _named(found, name, new.file)
        dtype, shape = form_of(weight.tensor)
        data = packed_lazily(dtype, new.fitted(name, dtype, shape).data)
        if not _has_data(opened, weight, data):
            editor.set_tensor(weight, with_new_data(weight.tensor, data))
    result: Message = editor.result()
    return result


def _has_data(model: OnnxModel, weight: OnnxWeight, data: object) -> bool:
    """New values may well be meant to mend a tensor whose own cannot be read."""
    try:
        return raw_data_of(weight.tensor, model.finder) == data
    except Error:
        return False


@recipe
def move_weights(model: Message, *, external: str | None = None, inline: bool = False) -> Message:
    """Return a model whose weights a save puts into one data file of the name `external`, or with `inline` into itself.

    Strings, tensors of less than 1 kB and lists of sizes stay in the model. No data file is rewritten or removed.

    Raises:
        ArgumentValueError: `external` leads out of the model's folder, or it and `inline` are both given or neither.
    """
    if (external is None) != bool(inline):
        raise ArgumentValueError("expected either the name of a data file, or inline")
    if external is not None:
        name = os.path.basename(string_check("external")(external))
        if not is_plain(external) or name in ("", os.curdir) or "\0" in external:
            raise ArgumentValueError(f"expected the name of a file beside the model, got {brief(external, 200)}")
    opened = OnnxModel(model)
    editor = ModelEditor(opened)
    if external is not None:
        for weight in weights_of(opened).values():
            if weight.has_numbers and weight.sparse is None:
                data = raw_data_of(weight.tensor, opened.finder)
                # A runtime needs such a list, as a `Split`'s sizes, to infer shapes before it reads any data file.
                is_setting = weight.tensor.data_type == INT64 and len(weight.tensor.dims) == 1
                if len(data) >= (_LONGEST_SETTING if is_setting else LEAST_EXTERNAL):
                    editor.set_tensor(weight, with_raw_data(weight.tensor, data, file=external))
    moved: Message = editor.result()
    inlined = [
        (path, with_raw_data(tensor, raw_data_of(tensor, opened.finder), file=None))
        for path, tensor in tensors_in(moved)
        if is_external(tensor) or (inline and is_for_sidecar(tensor))
    ]
    return quiet_edit(moved, *inlined) if inlined else moved
