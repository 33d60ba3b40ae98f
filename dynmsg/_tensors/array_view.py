"""The view of a tensor: an array as a whole, with the members `shape` and `values`. A pack says where they are."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError, Error
from dynmsg._messages.interface import Builder, Message, MessageType, State, frozen, type_of
from dynmsg._messages.views.view import Listed, View
from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._tensors.plain_numbers import as_printed, elements_of, kind_of
from dynmsg._tensors.tensor_data import PackedValues, TensorData
from dynmsg._tensors.versions import converted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array

SHOWN = 8  # How many values a summary has.
VALUE_KINDS = "float", "double", "int32", "int64", "uint32", "uint64", "bool", "bytes", "complex"

# By the identity of each array that `to_dict` gave out: its tensor. One value has several stored forms, and an array
# that comes back to `from_dict` as it went out gets the form that it had. One that was changed keeps its name.
_ORIGINALS: dict[int, Message] = {}


class ArrayView(View):
    """The base of each framework's view of its tensors.

    Attributes:
        array_fields: The fields that say what the array is and where it lies. The others, such as a name, stay when
            a new array takes a tensor's place.
    """

    array_fields: Sequence[str]
    expected = "an array"
    annotation = "SupportsFloat"
    is_one_value = True

    def to_numpy(self, tensor: Message) -> Array:
        raise NotImplementedError

    def from_numpy(self, array: ArrayLike) -> Message:
        raise NotImplementedError

    def has_shape(self, builder: Builder) -> bool:
        raise NotImplementedError

    def takes(self, message_type: MessageType, value: object) -> bool:
        return hasattr(value, "__array__") and not isinstance(value, State)

    def message(self, message_type: MessageType, value: Any, path: str, depth: int) -> Message:
        try:
            tensor = self.from_numpy(value)
        except Error as error:
            error.path = path
            raise
        original = _ORIGINALS.get(id(value))
        if original is not None and type_of(original).name == message_type.name:
            is_unchanged = self.from_numpy(self.to_numpy(original)) == tensor
            tensor = original if is_unchanged else self.replacing(original, converted(tensor, type(original)))
        cls: type[Message] = message_type.message_class
        return converted(tensor, cls)

    def replacing(self, old: Message, new: Message) -> Message:
        builder = old.toBuilder()
        for name in self.array_fields:
            if name in type_of(old).by_key:
                builder.clearField(name)
        return builder.mergeFrom(new).buildPartial()

    def plain(self, message: State) -> object:
        tensor = frozen(message)
        try:
            array = self.to_numpy(tensor)
        except ArgumentValueError:
            return NotImplemented
        _ORIGINALS[id(array)] = tensor
        weakref.finalize(array, _ORIGINALS.pop, id(array))
        return array

    def fill(self, builder: Builder, members: Mapping[str, Any]) -> None:
        """Without a shape, the values are a vector."""
        for name, value in members.items():
            if isinstance(value, (str, bytes, Mapping)) or not hasattr(value, "__iter__"):
                raise wrong_type(f"{type_of(builder).name}.{name}", "a list", value)
        lists = {name: list(value) for name, value in members.items()}
        if "values" in lists and not self.has_shape(builder):
            lists.setdefault("shape", [len(lists["values"])])
        super().fill(builder, lists)


def listed_values(stored: StoredTensor) -> Listed:
    return Listed(elements_of(stored) if stored.elements else (), stored.elements)


def packed_values(tensor: TensorData) -> Listed:
    return Listed(PackedValues(tensor), tensor.elements, is_lazy=True)


def first_values(stored: StoredTensor) -> list[object]:
    """Return the first values in row-major order, as a summary shows them, and `...` if there are more."""
    count = min(stored.elements, SHOWN)
    first = list(elements_of(stored, SHOWN))[:count]
    first += first[-1:] * (count - len(first))  # The last that is written out stands for the rest.
    values = [_shown(stored.dtype, value) for value in first]
    if stored.elements > count:
        values.append(...)
    return values


def _shown(dtype: Dtype, value: object) -> object:
    if isinstance(value, complex):
        kind = "float" if dtype.code == "f" else "double"
        return repr(complex(as_printed(value.real, kind), as_printed(value.imag, kind))).strip("()")
    return as_printed(value, kind_of(dtype)) if isinstance(value, float) else value
