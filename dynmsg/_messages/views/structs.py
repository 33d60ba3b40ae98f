"""The views of `Struct`, `Value` and `ListValue`, which hold what JSON can: dicts, lists and scalars."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real

from dynmsg._descriptors.locations import brief_key_step, shortened
from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError, Error, brief
from dynmsg._messages.storage.core import MessageType, State, full_name_of, too_deep
from dynmsg._messages.storage.read_only import RepeatedView
from dynmsg._messages.views.view import View
from dynmsg._wire.wire import MAX_DEPTH

_EXACT = 2**53  # A double holds every whole number up to this.
_LISTS = list, tuple, RepeatedView


class _JsonView(View):
    def takes(self, message_type: MessageType, value: object) -> bool:
        return full_name_of(value) is None

    def plain(self, message: State) -> object:
        return _plain(message, 0)

    def scalars(self, message: State) -> Sequence[object]:
        value = _plain(message, 0)
        elements = value if isinstance(value, list) else [value]
        return [element for element in elements if not isinstance(element, (dict, list))]

    def message(self, message_type: MessageType, value: object, path: str, depth: int) -> State:
        try:
            return _message(message_type, value, depth)
        except Error as error:
            error.path = shortened(path + (error.path or ""))
            raise


class StructView(_JsonView):
    to_map = ("fields",)
    expected = "a dict"


class ListValueView(_JsonView):
    to_list = ("values",)
    is_comparable = True
    expected, annotation = "a list", "Sequence[Any]"

    def takes(self, message_type: MessageType, value: object) -> bool:
        is_fields = isinstance(value, Mapping) and all(message_type.find(key) for key in value)
        return super().takes(message_type, value) and not is_fields


class ValueView(_JsonView):
    to_map, to_list = ("struct_value", "fields"), ("list_value", "values")
    is_one_value = is_comparable = True
    expected, annotation = "what JSON can hold", "SupportsFloat | Sequence[Any]"


def _plain(message: State, depth: int) -> object:
    if depth > MAX_DEPTH:
        raise too_deep(message)
    message_type = message._type
    if message_type.well_known == "Struct":
        return {key: _plain(value, depth + 2) for key, value in message_type.fields[0].stored(message).items()}
    if message_type.well_known == "ListValue":
        return [_plain(value, depth + 1) for value in message_type.fields[0].stored(message)]
    field = message_type.oneofs["kind"].which(message)
    if field is None or field.key == "null_value":
        return None
    value = field.get(message)
    if isinstance(value, State):
        return _plain(value, depth + 1)
    if type(value) is float and value.is_integer() and abs(value) <= _EXACT:
        is_negative_zero = value == 0 and math.copysign(1, value) < 0
        return value if is_negative_zero else int(value)
    return value


def _message(message_type: MessageType, value: object, depth: int) -> State:
    """Convert a plain value. A dict is always data, whatever its keys are."""
    if full_name_of(value) == message_type.name:
        message: State = message_type.converted(value, "", depth)
        return message
    if depth > MAX_DEPTH:
        raise ArgumentValueError(f"nesting is deeper than {MAX_DEPTH} levels")
    if hasattr(value, "ndim") and hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        value = value.tolist()
    field = message_type.fields[0]
    if message_type.well_known == "Value":
        field = message_type.by_key[_kind_of(value)]
        if field.holds_messages:
            value = _message(field.value_type, value, depth + 1)
        elif value is None:
            value = 0  # The one value of the enum `NullValue`.
    elif message_type.well_known == "Struct":
        if not isinstance(value, Mapping):
            raise wrong_type("", "a dict", value)
        value = {key: _element(field.value_type, key, item, depth + 2) for key, item in value.items()}
    else:
        if not isinstance(value, _LISTS):
            raise wrong_type("", "a list", value)
        value = [_element(field.value_type, index, item, depth + 1) for index, item in enumerate(value)]
    try:
        built: State = message_type.built(field.set(message_type.new_builder(), value))
    except Error as error:
        error.path = None  # The caller says where.
        raise
    return built


def _element(value_type: MessageType, key: object, value: object, depth: int) -> State:
    try:
        return _message(value_type, value, depth)
    except Error as error:
        error.path = brief_key_step(key if isinstance(key, (str, int)) else repr(key)) + (error.path or "")
        raise


def _kind_of(value: object) -> str:
    """Name the field of a `Value` that holds a plain value."""
    name = full_name_of(value)
    if value is None:
        return "null_value"
    if isinstance(value, bool):
        return "bool_value"
    if isinstance(value, str):
        return "string_value"
    number = int(value) if isinstance(value, Integral) else 0
    if abs(number) > _EXACT and (number.bit_length() > 1023 or float(number) != number):
        raise ArgumentValueError(f"a Value holds a double, which would round {brief(number)}: give it as a str")
    if isinstance(value, Real):
        return "number_value"
    if isinstance(value, Mapping) or name == "google.protobuf.Struct":
        return "struct_value"
    if isinstance(value, _LISTS) or name == "google.protobuf.ListValue":
        return "list_value"
    raise wrong_type("", "None, a bool, a number, a str, a list or a dict", value)
