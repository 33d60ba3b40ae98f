"""Giving an input another shape, or a named size a value, in every place that holds it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, NotFoundError, brief, described, listed, nearest
from dynmsg._graphs.recipes import Size, parsed_shape, recipe
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.model_editor import ModelEditor, model_to_change
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel
from dynmsg._packs.onnx.graphs.value_types import sizes_of
from dynmsg._packs.onnx.surgery.new_sizes import change_batch_size, forget_sizes, set_sizes, with_true_sizes
from dynmsg._paths.recipes import quiet_edit, quiet_select
from dynmsg.display import counted

if TYPE_CHECKING:
    from dynmsg import onnx

_DIMS = "..(onnx.TensorShapeProto.Dimension)"


@recipe
def set_shape(
    model: Message,
    input: str | None = None,
    shape: str | Sequence[Size] | None = None,
    *,
    dims: Mapping[str, Size] | None = None,
) -> Message:
    """Return a model whose input has another shape: `"N,3,224,224"`, or a list of numbers, names and None for any size.

    A fixed batch size is followed through the model. A constant that gives it to a `Reshape` changes too, as does any
    other input that must have the same. Notes on shapes that no longer hold go.

    Args:
        dims: In the place of an input and its shape, or before them: by name, the size to put wherever a shape has it.

    Raises:
        LossError: It is a `guess`: a fixed size other than the batch's changes, or a node is not known to take another.
        NotFoundError: There is no such input, or no size of such a name.
        ArgumentValueError: The shape has another rank.
    """
    if (input is None) != (shape is None) or (input is None and not dims):
        raise ArgumentValueError("expected an input with its shape, or the sizes for some names")
    opened = model_to_change(model)
    if dims:
        model = _with_named_sizes(model, dims)
        opened = OnnxModel(model, opened.file)
    if input is not None:
        model = _with_shape(opened, string_check("input")(input), parsed_shape(shape, takes_names=True))
    return with_true_sizes(model)


def _with_named_sizes(model: Message, dims: Mapping[str, Size]) -> Message:
    if not isinstance(dims, Mapping):
        raise ArgumentTypeError(f"expected a mapping from names to sizes, got {described(dims)}")
    known = sorted({str(match.value) for match in quiet_select(model, f"{_DIMS}.dim_param")})
    for name in map(string_check("dims"), dims):
        if name not in known:
            reason = f"no size is named {brief(name, 200)}: there are {listed(known) or 'no names'}"
            raise NotFoundError(reason, suggestion=nearest(name, known))
    return _replaced(model, _DIMS, {name: parsed_shape([size], takes_names=True)[0] for name, size in dims.items()})


def _replaced(model: Message, path: str, sizes: Mapping[str, Size]) -> Message:
    def replaced(dim: onnx.TensorShapeProto.Dimension) -> onnx.TensorShapeProto.Dimension:
        size, builder = sizes[dim.dim_param], dim.toBuilder().clearValue()
        if size is not None:
            builder.setField("dim_value" if isinstance(size, int) else "dim_param", size)
        return builder.build()

    return quiet_edit(model, (f"{path}[dim_param =~ $names]", replaced), variables={"names": _any_of(sizes)})


def _any_of(names: Mapping[str, Size]) -> str:
    return rf"\A(?:{'|'.join(map(re.escape, names))})\Z"


def _with_shape(model: OnnxModel, name: str, new: list[Size]) -> Message:
    old = _shape_of_input(model, name)
    if old is not None and len(old) != len(new):
        raise ArgumentValueError(f"the input has {counted(len(old), 'dimension')}, which ops rely on; got {len(new)}")
    pairs = list(zip(old or (), new, strict=False))
    changed = [axis for axis, (before, size) in enumerate(pairs) if isinstance(before, int) and before != size]
    editor = ModelEditor(model)
    others = [axis for axis in changed if axis > 0]
    if others and name in model.top.takers:
        reason = (
            f"dimension {others[0]} is not the batch, and weights or constants may rely on its size of "
            f"{pairs[others[0]][0]}: whether they fit another shows only when the model runs"
        )
        refuse_unless_allowed("guess", reason, instead="export the model again with that shape")
    if 0 in changed:
        change_batch_size(editor, name, new[0])
    if others:
        forget_sizes(editor, [name])
    set_sizes(editor, name, new)
    return _with_names_following(editor.result(), model, pairs)


def _shape_of_input(model: OnnxModel, name: str) -> list[Size] | None:
    top = model.top
    if name not in top.inputs:
        known = [str(own) for own in top.inputs if own not in top.constants]
        reason = f"there is no input {brief(name, 200)}: there are {listed(known) or 'none'}"
        raise NotFoundError(reason, suggestion=nearest(name, known))
    if name in top.constants:
        raise ArgumentValueError(f"the input {brief(name, 200)} has an initializer, whose shape it must have")
    value_type = top.proto.input[top.inputs.index(name)].type
    if not value_type.HasField("tensor_type"):
        raise ArgumentValueError(f"the input {brief(name, 200)} is not a plain tensor, so it has no one shape")
    return sizes_of(value_type)


def _with_names_following(new: Message, old: OnnxModel, pairs: list[tuple[Size, Size]]) -> Message:
    """Give the outputs and inner values the sizes that have taken the place of names in an input.

    A name stands for one number in the whole model. But if the input has it twice or another input has it too, an
    exporter may have meant any size by it, and then it stays.
    """
    inputs = (sizes_of(info.type) or () for info in old.top.proto.input)
    counts = Counter(size for sizes in inputs for size in sizes)
    sizes = {
        before: size for before, size in pairs if isinstance(before, str) and before != size and counts[before] == 1
    }
    if not sizes:
        return new
    for part in ("output", "value_info", "node"):
        new = _replaced(new, f"graph.{part}[*]{_DIMS}", sizes)
    return new
