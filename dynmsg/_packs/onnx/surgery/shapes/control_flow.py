"""Following shapes through the graphs inside an `If`, a `Loop` or a `Scan`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dynmsg._packs.onnx.surgery.shapes.shape_steps import ShapeStep
from dynmsg._packs.onnx.surgery.shapes.sizes import Doubt, Extent, Traits, either

RunBody = Callable[
    [str, Sequence[Traits]], list[Traits]
]  # From an attribute's name and its graph's inputs to its results.

_SCALAR = Traits(())
_MOST_PASSES = 10  # Each pass over a loop that does not settle it makes a size unknown.


def branch(step: ShapeStep, run: RunBody) -> list[Traits]:
    step.require_weights(0)
    return [either(*pair) for pair in zip(run("then_branch", ()), run("else_branch", ()), strict=True)]


def loop(step: ShapeStep, run: RunBody) -> list[Traits]:
    if step.input(0).has_batch or step.input(1).has_batch:
        raise Doubt("has a number of passes that depends on the batch")

    def one_pass(state: list[Traits]) -> list[Traits]:
        condition, *results = run("body", [_SCALAR, _SCALAR, *state])
        if condition.has_batch:
            raise Doubt("has a number of passes that depends on the batch")
        return results

    state, rows = _settled(list(map(step.input, range(2, len(step.inputs)))), one_pass)
    return [*state, *(_stacked(row, 0, None) for row in rows)]


def scan(step: ShapeStep, run: RunBody) -> list[Traits]:
    if step.opset < 9:
        raise Doubt("has a batch of its own, as opset 8 had it")
    count = step.attribute("num_scan_inputs", 0)
    first = len(step.inputs) - count
    rows, length = [], None
    for position, given in zip(
        range(first, len(step.inputs)), step.attribute("scan_input_axes", [0] * count), strict=True
    ):
        shape = step.shape(position)
        axis = step.axis(given, len(shape))
        if step.input(position).axis == axis or step.input(position).counts_examples:
            raise Doubt("works along the batch")
        rows.append(Traits((*shape[:axis], *shape[axis + 1 :])))
        length = shape[axis]
    state, results = _settled(list(map(step.input, range(first))), lambda state: run("body", [*state, *rows]))
    axes = step.attribute("scan_output_axes", [0] * len(results))
    return [*state, *(_stacked(row, axis, length) for row, axis in zip(results, axes, strict=True))]


def _settled(
    state: list[Traits], one_pass: Callable[[list[Traits]], list[Traits]]
) -> tuple[list[Traits], list[Traits]]:
    """Return what holds for a loop's state in every pass, and for its other results."""
    for _ in range(_MOST_PASSES):
        results = one_pass(state)
        wider = [either(*pair) for pair in zip(state, results[: len(state)], strict=True)]
        if wider == state:
            return state, results[len(state) :]
        state = wider
    raise Doubt("has a state whose shape does not settle")


def _stacked(row: Traits, axis: int, length: Extent) -> Traits:
    if row.counts_examples:
        raise Doubt("computes with the batch size")
    if row.shape is None:
        return Traits()
    axis %= len(row.shape) + 1
    return Traits((*row.shape[:axis], length, *row.shape[axis:]))


CONTROL_RULES = {"If": branch, "Loop": loop, "Scan": scan}
