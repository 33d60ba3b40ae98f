"""The ops that make, move, cut and join tensors. They must leave the batch whole, wherever it lies."""

from __future__ import annotations

from dynmsg._packs.tensorflow.surgery import op_kinds
from dynmsg._packs.tensorflow.surgery.batches.known_values import (
    MOST_ELEMENTS,
    VARYING,
    BatchRows,
    DoubtError,
    Folded,
    Known,
    Shape,
    Size,
    axes_with_rows,
    product,
    replaced,
    shape_from,
    total,
)
from dynmsg._packs.tensorflow.surgery.batches.steps import (
    CONSTANT_SHAPE,
    CUTS_BATCH,
    UNCLEAR,
    NodeStep,
    Rule,
    axis_in,
    other_axis,
)


def _shape(step: NodeStep) -> list[Known]:
    return [Known((len(shape),), shape) for shape, _ in step.shaped_inputs()]


def _size(step: NodeStep) -> Known:
    return Known((), (product(step.shape()),))


def _rank(step: NodeStep) -> Known:
    return Known((), (len(step.shape()),))


def _fill(step: NodeStep) -> Known:
    shape = shape_from(step.elements(0))
    # Noise for one example would be broadcast, so that all got the same.
    return Known(shape, is_stale=step.node.op != "Fill" and shape[:1] == (step.old,))


def _range(step: NodeStep) -> Known:
    start, limit, delta = map(step.scalar, range(3))
    if isinstance(start, int) and isinstance(limit, int) and isinstance(delta, int) and delta:
        numbers = range(start, limit, delta)
        if step.old == 1 and numbers == range(1):  # The number of the only example would be broadcast to all.
            return Known((1,), (Folded(0),), is_stale=True)
        count = max(0, -((start - limit) // delta))
        return Known((count,), tuple(numbers) if count <= MOST_ELEMENTS else None)
    if (start, delta) == (0, 1):
        return Known((limit,))
    return Known((VARYING if axes_with_rows((start, limit, delta)) else None,))


def _broadcast_to(step: NodeStep) -> Known:
    own, sizes = step.shape(), step.elements(1)
    if len(own) == len(sizes):
        sizes = step.follow_first_size(1, data=0)
    if step.old > 1 and step.old in sizes[: len(sizes) - len(own)] and axes_with_rows(own):
        raise DoubtError(CONSTANT_SHAPE)
    result = step.common_shape([(own, step.input(0)), (shape_from(sizes), step.input(1))], broadcasts=True)
    if axes_with_rows(result) != axes_with_rows(sizes):
        raise DoubtError(CONSTANT_SHAPE)
    return Known(result)


def _tile(step: NodeStep) -> Known:
    shape = step.shape()
    multiples = step.elements(1, len(shape))
    if axes := axes_with_rows(shape):
        if multiples[axes[0]] != 1:
            raise DoubtError(CUTS_BATCH)
        if _may_tile_by_batch(step, shape, multiples):
            raise DoubtError("repeats its input as often as the old size")
    return Known(tuple(map(product, zip(multiples, shape, strict=True))))


def _may_tile_by_batch(step: NodeStep, shape: Shape, multiples: Shape) -> bool:
    if set(multiples) == {1}:  # Every tiling has ones in it, but only a batch of one explains that it has no more.
        return True
    if step.old == 1 or step.old not in multiples:
        return False
    # An image is scaled up by `tf.repeat`, which tiles a new axis behind the one that it stretches.
    stretched = shape[multiples.index(step.old) - 1]
    return not ("Repeat" in step.node.name and isinstance(stretched, int) and stretched > 1)


def _transpose(step: NodeStep) -> Known:
    shape = step.shape()
    return Known(tuple(shape[axis_in(len(shape), axis)] for axis in step.numbers(1, len(shape))))


def _inserted(shape: Shape, axis: int, size: Size) -> Shape:
    axis = axis_in(len(shape) + 1, axis)
    return *shape[:axis], size, *shape[axis:]


def _expand_dims(step: NodeStep) -> Known:
    return Known(_inserted(step.shape(), step.number(1), 1), step.input(0).elements)


def _squeeze(step: NodeStep) -> Known:
    shape = step.shape()
    axes = [other_axis(shape, axis) for axis in step.list_attr("squeeze_dims")]
    if not axes:  # It drops every size of 1, so the rank hangs on the sizes.
        if axes_with_rows(shape) and (step.old == 1 or step.new in (1, None)):
            raise DoubtError(CUTS_BATCH)
        if None in shape:
            raise DoubtError(UNCLEAR)
        axes = [axis for axis, size in enumerate(shape) if size == 1]
    return Known(tuple(size for axis, size in enumerate(shape) if axis not in axes), step.input(0).elements)


def _joined_elements(parts: list[Known]) -> Shape | None:
    """Return the elements of some tensors in a row. Nothing is known of a scalar but that it is one element."""
    elements: list[Size] = []
    for part in parts:
        if part.elements is None and part.shape not in ((), (1,)):
            return None
        elements += (None,) if part.elements is None else part.elements
    return tuple(elements) if len(elements) <= MOST_ELEMENTS else None


def _pack(step: NodeStep) -> Known:
    shape = step.common_shape(step.shaped_inputs())
    axis = axis_in(len(shape) + 1, step.integer_attr("axis"))
    return Known(_inserted(shape, axis, len(step.inputs)), _joined_elements(step.inputs) if axis == 0 else None)


def _unpack(step: NodeStep) -> Known | list[Known]:
    shape, elements = step.shape(), step.input(0).elements
    if len(shape) == 1 and elements is not None:
        return [Known((), (element,)) for element in elements]
    return Known(replaced(shape, other_axis(shape, step.integer_attr("axis"))))


def _concat(step: NodeStep) -> Known:
    is_axis_first = step.node.op == "Concat"
    given = step.number(0 if is_axis_first else -1)
    parts = step.shaped_inputs()[1:] if is_axis_first else step.shaped_inputs()[:-1]
    axes = [other_axis(shape, given) for shape, _ in parts]
    if len(set(axes)) != 1:
        raise DoubtError(UNCLEAR)
    axis = axes[0]
    others = step.common_shape([(replaced(shape, axis), known) for shape, known in parts])
    elements = _joined_elements([known for _, known in parts]) if axis == 0 else None
    return Known(_inserted(others, axis, total(shape[axis] for shape, _ in parts)), elements)


def _split(step: NodeStep) -> Known:
    shape, count = step.shape(1), step.integer_attr("num_split")
    axis = other_axis(shape, step.number(0))
    size = shape[axis]
    return Known(replaced(shape, axis, size // count if isinstance(size, int) and count > 0 else None))


def _split_by_sizes(step: NodeStep) -> list[Known]:
    shape = step.shape()
    axis = other_axis(shape, step.number(2))
    return [Known(replaced(shape, axis, size)) for size in shape_from(step.elements(1))]


def _pad(step: NodeStep) -> Known:
    shape = step.shape()
    paddings = step.elements(1, 2 * len(shape))
    sizes = []
    for size, before, after in zip(shape, paddings[::2], paddings[1::2], strict=True):
        if (before, after) == (0, 0):
            sizes.append(size)
        elif axes_with_rows((size, before, after)):
            raise DoubtError(CUTS_BATCH)
        else:
            sizes.append(total([size, before, after]))
    return Known(tuple(sizes))


def _cut(size: Size, start: Size, stop: Size, stride: Size) -> Size:
    """Return how much a slice keeps of a size. An end that it leaves open is given as 0 or as the size."""
    if (start, stop, stride) == (0, size, 1) and size is not None:
        return size
    if axes_with_rows((size, start, stop, stride)):
        raise DoubtError(CUTS_BATCH)
    if isinstance(size, int) and isinstance(start, int) and isinstance(stop, int) and isinstance(stride, int):
        return len(range(size)[start:stop:stride]) if stride > 0 and size < 1 << 31 else None
    return None


def _cut_elements(known: Known, start: Size, count: Size) -> Shape | None:
    """Return some elements of a vector."""
    if known.elements is not None and len(known.shape or ()) == 1 and isinstance(start, int) and isinstance(count, int):
        return known.elements[start:][:count]
    return None


def _slice(step: NodeStep) -> Known:
    shape = step.shape()
    starts, counts = step.elements(1, len(shape)), step.elements(2, len(shape))
    sizes = []
    for size, start, count in zip(shape, starts, counts, strict=True):
        if count == -1 or isinstance(size, BatchRows):
            sizes.append(_cut(size, start, size if count == -1 else count, 1))
        else:
            sizes.append(count)
    return Known(tuple(sizes), _cut_elements(step.input(0), starts[0], sizes[0]) if sizes else None)


def _strided_slice(step: NodeStep) -> Known:
    def has(mask: str, index: int) -> bool:
        return bool(step.integer_attr(f"{mask}_mask") >> index & 1)

    left, strides = step.shape(), step.elements(3)
    starts, stops = step.elements(1, len(strides)), step.elements(2, len(strides))
    sizes: list[Size] = []
    elements = None
    for index, (start, stop, stride) in enumerate(zip(starts, stops, strides, strict=True)):
        if has("ellipsis", index):
            count = max(0, len(left) - sum(not has("new_axis", later) for later in range(index + 1, len(strides))))
            sizes += left[:count]
            left = left[count:]
        elif has("new_axis", index):
            sizes.append(1)
        elif has("shrink_axis", index):
            left = replaced(left, other_axis(left, 0))
            elements = _cut_elements(step.input(0), start, 1)
        else:
            size, left = left[axis_in(len(left), 0)], left[1:]
            first = 0 if has("begin", index) else start
            sizes.append(_cut(size, first, size if has("end", index) else stop, stride))
            elements = _cut_elements(step.input(0), first, sizes[-1]) if stride == 1 else None
    return Known((*sizes, *left), elements)


def _gather(step: NodeStep) -> Known:
    shape, indices, shared = step.shape(0), step.shape(1), step.integer_attr("batch_dims")
    if shared < 0:
        shared += len(indices)
    axis = other_axis(shape, step.number(2) if step.node.op == "GatherV2" else shared)
    first = step.common_shape([(shape[:shared], step.input(0)), (indices[:shared], step.input(1))])
    elements, picks = step.input(0).elements, step.input(1).elements
    picked = None
    if len(shape) == 1 and elements is not None and picks is not None:
        picked = tuple(elements[axis_in(len(elements), pick)] for pick in step.numbers(1))
    return Known((*first, *shape[shared:axis], *indices[shared:], *shape[axis + 1 :]), picked)


def _one_hot(step: NodeStep) -> Known:
    return Known(_inserted(step.shape(), step.integer_attr("axis", -1), step.scalar(1)))


def _where(step: NodeStep) -> Known:
    return Known((VARYING if step.input(0).batch_axes else None, len(step.shape())))


def _gather_nd(step: NodeStep) -> Known:
    """Only indices that grow with the batch can reach all of it."""
    shape, indices = step.shape(0), step.shape(1)
    depth = indices[other_axis(indices, -1)]
    if not isinstance(depth, int):
        raise DoubtError(UNCLEAR)
    if axes_with_rows(shape[:depth]) and indices[0] != VARYING:
        raise DoubtError(CUTS_BATCH)
    return Known((*indices[:-1], *shape[depth:]))


def _look_up(step: NodeStep) -> Known:
    return Known((*step.shape(1), *step.shape(2, rank=0)))


def _parse_examples(step: NodeStep) -> list[Known]:
    """Sparse and ragged features number their examples, and no rule follows those numbers."""
    attrs = step.node.attr
    has_others = any(name in attrs and attrs[name].list.type for name in ("sparse_types", "ragged_value_types"))
    if has_others or "dense_shapes" not in attrs:
        raise DoubtError("parses sparse or ragged features")
    features = attrs["dense_shapes"].list.shape
    return [Known((*step.shape(), *shape_from(dim.size for dim in feature.dim))) for feature in features]


RULES: dict[str, Rule] = {
    **dict.fromkeys([*op_kinds.RANDOM, "Fill"], _fill),
    **dict.fromkeys(["Shape", "ShapeN"], _shape),
    **dict.fromkeys(["Concat", "ConcatV2"], _concat),
    **dict.fromkeys(["MirrorPad", "Pad", "PadV2"], _pad),
    **dict.fromkeys(["Gather", "GatherV2", "ResourceGather"], _gather),
    **dict.fromkeys(["LookupTableFind", "LookupTableFindV2"], _look_up),
    **dict.fromkeys(["ParseExample", "ParseExampleV2"], _parse_examples),
    "BroadcastTo": _broadcast_to,
    "ExpandDims": _expand_dims,
    "GatherNd": _gather_nd,
    "OneHot": _one_hot,
    "Pack": _pack,
    "Range": _range,
    "Rank": _rank,
    "Size": _size,
    "Slice": _slice,
    "Split": _split,
    "SplitV": _split_by_sizes,
    "Squeeze": _squeeze,
    "StridedSlice": _strided_slice,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unpack": _unpack,
    "Where": _where,
}
