"""The view of a tensor: an array as a whole, with the members `shape` and `values`. A pack says where they are."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError, Error
from dynmsg._messages.interface import MessageType, State, type_of
from dynmsg._messages.views.view import Listed, View
from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._tensors.plain_numbers import elements_of, kind_of
from dynmsg._wire.scalar_types import shortest_float32

SHOWN = 8  # How many values a summary has.
VALUE_KINDS = "float", "double", "int32", "int64", "uint32", "uint64", "bool", "bytes", "complex"

# By the identity of each array that `to_dict` gave out: its tensor. One value has several stored forms, and an array
# that comes back to `from_dict` as it went out gets the form that it had. One that was changed keeps its name.
_ORIGINALS: dict[int, Any] = {}


class ArrayView(View):
    """The base of each framework's view of its tensors.

    Attributes:
        array_fields: The fields that say what the array is and where it lies. The others, such as a name, stay when
            a new array takes a tensor's place.
    """

    array_fields: Sequence[str]
    expected, annotation = "an array", "SupportsFloat"
    is_one_value = True

    def to_numpy(self, tensor: Any) -> Any:
        raise NotImplementedError

    def from_numpy(self, array: Any) -> Any:
        raise NotImplementedError

    def has_shape(self, builder: Any) -> bool:
        raise NotImplementedError

    def takes(self, message_type: MessageType, value: object) -> bool:
        return hasattr(value, "__array__") and not isinstance(value, State)

    def message(self, message_type: MessageType, value: Any, path: str, depth: int) -> Any:
        try:
            tensor = self.from_numpy(value)
        except Error as error:
            error.path = path
            raise
        original = _ORIGINALS.get(id(value))
        if original is not None and type_of(original).name == message_type.name:
            is_unchanged = self.from_numpy(self.to_numpy(original)) == tensor
            tensor = original if is_unchanged else self.replacing(original, _as_class(type(original), tensor))
        return _as_class(message_type.message_class, tensor)

    def replacing(self, old: Any, new: Any) -> Any:
        builder = old.toBuilder()
        for name in self.array_fields:
            if name in type_of(old).by_key:
                builder.clearField(name)
        return builder.mergeFrom(new).buildPartial()

    def plain(self, message: Any) -> object:
        try:
            array = self.to_numpy(tensor := message._frozen())
        except ArgumentValueError:
            return NotImplemented
        _ORIGINALS[id(array)] = tensor
        weakref.finalize(array, _ORIGINALS.pop, id(array))
        return array

    def fill(self, builder: Any, members: Mapping[str, Any]) -> None:
        """Without a shape, the values are a vector."""
        for name, value in members.items():
            if isinstance(value, (str, bytes, Mapping)) or not hasattr(value, "__iter__"):
                raise wrong_type(f"{type_of(builder).name}.{name}", "a list", value)
        lists = {name: list(value) for name, value in members.items()}
        if "values" in lists and not self.has_shape(builder):
            lists.setdefault("shape", [len(lists["values"])])
        super().fill(builder, lists)


def _as_class(cls: Any, tensor: Any) -> Any:
    return tensor if type(tensor) is cls else cls.parseFrom(tensor.toByteArray())


def listed_values(stored: StoredTensor) -> Listed:
    return Listed(elements_of(stored) if stored.elements else (), stored.elements)


def first_values(stored: StoredTensor) -> list[object]:
    """Return the first values in row-major order, as a summary shows them, and `...` if there are more."""
    first, count = list(elements_of(stored, SHOWN)), min(stored.elements, SHOWN)
    values = [_shown(stored.dtype, value) for value in (first + first[-1:] * count)[:count]]
    return values + [...] * (stored.elements > count)


def _shown(dtype: Dtype, value: Any) -> object:
    if dtype.parts == 2:
        parts = (shortest_float32(part) if dtype.code == "f" else part for part in (value.real, value.imag))
        return repr(complex(*parts)).strip("()")
    return shortest_float32(value) if kind_of(dtype) == "float" else value
