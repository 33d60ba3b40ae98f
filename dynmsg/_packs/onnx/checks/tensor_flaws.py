"""Checking that tensors have the values that their data types and dims ask for. Large ones are not read."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from dynmsg._documents.pack import NOT_CHECKED, Flaw
from dynmsg._errors import Error, brief, listed
from dynmsg._messages.interface import Message, length_of
from dynmsg._packs.onnx.checks.type_flaws import data_type_flaws
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES, INT64
from dynmsg._packs.onnx.tensors.external_data import DataFinder, is_external, location_of, tensors_in
from dynmsg._packs.onnx.tensors.onnx_storage import LISTS, data_in, form_of, is_raw, raw_data_of, stored_in
from dynmsg._paths.recipes import quiet_select
from dynmsg._tensors.tensor_data import PackedValues

if TYPE_CHECKING:
    from dynmsg import onnx

NO_FOLDER = "a pipe or an open stream has no folder in which to find it"


def tensor_flaws(message: Message, finder: DataFinder, ir_version: int, is_thorough: bool) -> Iterator[Flaw]:
    """Check each tensor in a message."""
    unread = []
    for path, tensor in tensors_in(message):
        if is_external(tensor) and not finder.can_find(tensor):
            unread.append(tensor)
        title = f"tensor {brief(tensor.name, 200)}" if tensor.name else path
        yield from data_type_flaws(tensor.data_type, title, ir_version)
        for flaw in _flaws_of(tensor, finder):
            yield flaw._replace(message=f"{title}: {flaw.message}")
    if unread and is_thorough:
        yield Flaw(NOT_CHECKED, f"the data in {locations_of(unread)} is not checked: {NO_FOLDER}")


def locations_of(tensors: Iterable[onnx.TensorProto]) -> str:
    return listed(list(dict.fromkeys(brief(location_of(tensor), 200) for tensor in tensors)))


def _flaws_of(tensor: onnx.TensorProto, finder: DataFinder) -> Iterator[Flaw]:
    """A refusal to follow a location out of the folder is a flaw too, so it does not stop other edits."""
    if tensor.hasField("segment"):  # Its values may be sound, but there is no telling.
        segment = tensor.segment
        if not (
            segment.hasBegin() and segment.hasEnd() and 0 <= segment.begin <= segment.end <= math.prod(tensor.dims)
        ):
            yield Flaw("bad tensor", "segment: expected a begin and an end within the tensor", is_minor=True)
        return
    if tensor.data_type and tensor.data_type not in DATA_TYPES:
        return
    if unused := _unused_values(tensor):
        yield Flaw("unused values", unused)
    try:
        if is_external(tensor) and not finder.can_find(tensor):
            form_of(tensor)
        else:
            stored_in(tensor, finder, most=0)
            yield from _of_six_bits(tensor, finder)
    except Error as error:
        where = error.file or (error.path or "external_data").rpartition(".")[2]
        yield Flaw("bad tensor", f"{where}: {error.reason}")


def _of_six_bits(tensor: onnx.TensorProto, finder: DataFinder) -> Iterator[Flaw]:
    """For these types alone, ONNX wants the bits that are left over to be zero."""
    dtype, shape = form_of(tensor)
    if dtype.bits != 6:
        return
    if not is_raw(tensor):
        dtype.check_limits(*tensor.int32_data)
    elif used := math.prod(shape) * 6 % 8:
        data = raw_data_of(tensor, finder)
        if data.read(len(data) - 1, len(data))[0] >> used:
            yield Flaw("bad tensor", "raw_data: the bits after the last value are not zero")


def _unused_values(tensor: onnx.TensorProto) -> str | None:
    """Say which field has values that no runtime reads, since the tensor's are elsewhere."""
    filled = [name for name in LISTS if len(getattr(tensor, name, ()))]
    if length_of(tensor, "raw_data"):
        filled.insert(0, "raw_data")
    if is_external(tensor):
        filled.insert(0, "external_data")
    if len(filled) == 1 and filled[0] in LISTS and 0 in tensor.dims:
        return f"{filled[0]} has no effect, since the tensor has no elements"
    if len(filled) < 2:
        return None
    own = DATA_TYPES[tensor.data_type].field if tensor.data_type in DATA_TYPES else None
    used = own if filled[0] in LISTS and own in filled else filled[0]
    return f"{next(name for name in filled if name != used)} has no effect, since {used} is set"


def sparse_flaws(model: OnnxModel) -> Iterator[Flaw]:
    for match in quiet_select(model.message, "..(onnx.SparseTensorProto)"):
        try:
            flaw = _of_sparse(match.value, model.finder)
        except Error:  # Its tensors have their own flaws.
            continue
        if flaw:
            name = match.value.values.name
            yield flaw._replace(message=f"sparse tensor {brief(name, 200) if name else match.path}: {flaw.message}")


def _of_sparse(sparse: onnx.SparseTensorProto, finder: DataFinder) -> Flaw | None:
    dims, indices = list(sparse.dims), sparse.indices
    if len(sparse.values.dims) != 1:
        return Flaw("bad tensor", f"its values must be a vector, and have the dims {list(sparse.values.dims)}")
    if min(dims, default=0) <= 0:
        return Flaw("bad tensor", f"its dims must be positive, and are {dims}")
    count = sparse.values.dims[0]
    if not sparse.hasIndices():
        return Flaw("bad tensor", "it has values, but no indices") if count else None
    if list(indices.dims) not in ([count], [count, len(dims)]):
        return Flaw("bad tensor", f"its indices have the dims {list(indices.dims)}, for {count:,} values")
    if indices.data_type != INT64:
        return Flaw("unusual tensor", "its indices are not INT64", is_minor=True)
    limits = dims if len(indices.dims) == 2 else [math.prod(dims)]
    numbers = iter(PackedValues(data_in(indices, finder)))
    places = zip(*[numbers] * len(limits), strict=True)
    is_sorted = True
    for earlier, place in pairwise(chain([()], places)):
        if not all(0 <= index < limit for index, limit in zip(place, limits, strict=True)):
            return Flaw("bad tensor", f"the index {list(place)} is outside its dims {dims}")
        is_sorted = is_sorted and earlier < place
    return None if is_sorted else Flaw("unusual tensor", "its indices are not in ascending order", is_minor=True)
