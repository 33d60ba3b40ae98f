"""The view of a `Feature`: the list of whichever kind it has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message as PlainMessage

from dynmsg import Builder
from dynmsg._errors import ArgumentTypeError, Error, brief
from dynmsg._messages.interface import Message, MessageType, State, to_bytes, type_of, wrap
from dynmsg._messages.views.view import View
from dynmsg._packs.tensorflow.arguments import checked_as, class_named
from dynmsg._tensors.numpy_arrays import array_module, as_array, encoded_strings

if TYPE_CHECKING:
    from dynmsg import tf

KINDS = "int64_list", "float_list", "bytes_list"
_KIND_OF_CLASS = {int: "int64_list", float: "float_list", bytes: "bytes_list", str: "bytes_list"}
# By NumPy's code, the dtypes whose every value fits a kind.
_KIND_OF_DTYPE = {**dict.fromkeys("bhilqBHI", "int64_list"), **dict.fromkeys("ef", "float_list")}
_LARGEST_FLOAT = 3.4e38
_SHORT = 256  # A longer array is quicker as a block of bytes than element by element.


class FeatureView(View):
    needs = KINDS
    expected = "a list of numbers or of strings"
    annotation = "Iterable[Any]"
    members = {"values": [(kind, "value") for kind in KINDS]}  # noqa: RUF012
    whole = "values"

    def takes(self, message_type: MessageType, value: object) -> bool:
        return isinstance(value, (list, tuple)) or (hasattr(value, "__array__") and not isinstance(value, State))

    def message(self, message_type: MessageType, value: object, path: str, depth: int) -> Message:
        raw = message_type.raw_class()
        try:
            size = fill_feature(raw, value)
        except Error as error:
            error.path = path
            raise
        cls: type[Message] = message_type.message_class
        return wrap(cls, raw, size)

    def plain(self, message: tf.Feature) -> object:
        """An empty list could not tell its kind."""
        kind = message.getOneofFieldDescriptor("kind")
        if kind is None:
            return []
        return list(message.getField(kind).value) or NotImplemented

    def fill(self, builder: Builder, members: Mapping[str, object]) -> None:
        if members:
            builder.mergeFrom(self.message(type_of(builder), members["values"], "tensorflow.Feature.values", 0))


def fill_feature(feature: Any, given: Any) -> int:
    """Put an array, a list, a single value or a `Feature` into the engine's empty one. Return its rough size."""
    values: Any = None
    if type(given) in (list, tuple):
        values = given
    elif type(given) in _KIND_OF_CLASS:
        values = (given,)
    elif type(given).__name__ == "ndarray" and given.size <= _SHORT and given.dtype.kind in "iufO":
        values = given.ravel().tolist() or None  # An empty array has its kind in its dtype.
        if values and (kind := _KIND_OF_DTYPE.get(given.dtype.char)):
            getattr(feature, kind).value.extend(values)
            return 16 + 4 * len(values)
    if values is not None and len(values) == 0:
        return 16
    classes = set(map(type, values or ()))
    cls = classes.pop() if len(classes) == 1 else None
    try:  # Values of one plain class need no conversion. Whatever is wrong with them is reported below.
        if cls is bytes or cls is str:
            if cls is str:
                values = list(map(str.encode, values))
            feature.bytes_list.value.extend(values)
            return 16 + sum(map(len, values))
        if cls is int or (cls is float and min(values) > -_LARGEST_FLOAT and max(values) < _LARGEST_FLOAT):
            getattr(feature, _KIND_OF_CLASS[cls]).value.extend(values)
            return 16 + 4 * len(values)
    except ValueError:
        feature.Clear()
    is_message = isinstance(given, (Message, PlainMessage))
    ready = checked_as(given, "Feature") if is_message else class_named("Feature")(**_converted(given))
    data = to_bytes(ready)
    feature.MergeFromString(data)
    return 16 + len(data)


def _converted(array: object) -> dict[str, object]:
    np = array_module()
    values = as_array(array).reshape(-1)
    if values.dtype.kind in "OSUT":
        return {"bytes_list": {"value": encoded_strings(values)}}
    if values.dtype.kind in "iu":
        return {"int64_list": {"value": values}}
    if np.can_cast(values.dtype, "int64"):
        return {"int64_list": {"value": values.astype("int64")}}
    if values.dtype.kind == "f" or np.can_cast(values.dtype, "float32"):
        return {"float_list": {"value": values}} if values.size or values.dtype != "float64" else {}
    raise ArgumentTypeError(f"expected floats, integers or strings, got {brief(values.dtype)}")
