"""The views of `Struct`, `Value` and `ListValue`, which hold what JSON can: dicts, lists and scalars."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from google.protobuf.message import Message as EngineMessage

from dynmsg._descriptors.locations import brief_key_step, shortened
from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError, Error, brief
from dynmsg._messages.storage.core import MessageType, State, too_deep
from dynmsg._messages.storage.read_only import RepeatedView
from dynmsg._messages.views.view import View
from dynmsg._wire.wire import MAX_DEPTH

_EXACT = 2**53  # A double holds every whole number up to this.
_LISTS = list, tuple, RepeatedView


class _JsonView(View):
    is_fields_first = False

    def takes(self, message_type: MessageType, value: object) -> bool:
        if isinstance(value, (State, EngineMessage)):
            return False
        return not (isinstance(value, Mapping) and all(message_type.find(key) for key in value))

    def plain(self, message: Any) -> object:
        return _plain(message, 0)

    def scalars(self, message: Any) -> Sequence[object]:
        value = _plain(message, 0)
        return [each for each in (value if isinstance(value, list) else [value]) if not isinstance(each, (dict, list))]

    def message(self, message_type: MessageType, value: Any, path: str, depth: int) -> Any:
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


class ValueView(_JsonView):
    to_map, to_list = ("struct_value", "fields"), ("list_value", "values")
    is_one_value = is_comparable = True
    expected, annotation = "what JSON can hold", "SupportsFloat | Sequence[Any]"


def _plain(message: Any, depth: int) -> object:
    if depth > MAX_DEPTH:
        raise too_deep(message)
    name = message._type.well_known
    if name == "Struct":
        return {key: _plain(value, depth + 2) for key, value in message.fields.items()}
    if name == "ListValue":
        return [_plain(value, depth + 1) for value in message.values]
    field = message._type.oneofs["kind"].which(message)
    if field is None or field.key == "null_value":
        return None
    value = field.get(message)
    if field.holds_messages:
        return _plain(value, depth + 1)
    is_whole = type(value) is float and value.is_integer() and abs(value) <= _EXACT
    return int(value) if is_whole and (value or math.copysign(1, value) > 0) else value


def _message(message_type: MessageType, value: Any, depth: int) -> Any:
    """Convert a plain value. Inside one, a dict is always data, whatever its keys are."""
    if isinstance(value, message_type.message_class.OrBuilder):
        return value._frozen()
    if depth > MAX_DEPTH:
        raise ArgumentValueError(f"nesting is deeper than {MAX_DEPTH} levels")
    if hasattr(value, "ndim") and hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        value = value.tolist()
    name, field = message_type.well_known, message_type.fields[0]
    if name == "Value":
        field = message_type.by_key[_kind_of(value)]
        value = _message(field.value_type, value, depth + 1) if field.holds_messages else 0 if value is None else value
    elif not isinstance(value, Mapping if name == "Struct" else _LISTS):
        raise wrong_type("", "a dict" if name == "Struct" else "a list", value)
    elif isinstance(value, Mapping):
        value = {key: _element(field.value_type, key, each, depth + 2) for key, each in value.items()}
    else:
        value = [_element(field.value_type, index, each, depth + 1) for index, each in enumerate(value)]
    try:
        return message_type.built(field.set(message_type.new_builder(), value))
    except Error as error:
        error.path = None  # The caller says where.
        raise


def _element(value_type: MessageType, key: object, value: object, depth: int) -> Any:
    try:
        return _message(value_type, value, depth)
    except Error as error:
        error.path = brief_key_step(key if isinstance(key, (str, int)) else repr(key)) + (error.path or "")
        raise


def _kind_of(value: object) -> str:
    """Name the field of a `Value` that holds a plain value."""
    name = value._type.well_known if isinstance(value, State) else ""
    if value is None or isinstance(value, (bool, str)):
        return "null_value" if value is None else "bool_value" if isinstance(value, bool) else "string_value"
    number = int(value) if isinstance(value, Integral) else 0
    if abs(number) > _EXACT and (number.bit_length() > 1023 or float(number) != number):
        raise ArgumentValueError(f"a Value holds a double, which would round {brief(number)}: give it as a str")
    if isinstance(value, Real):
        return "number_value"
    if isinstance(value, Mapping) or name == "Struct":
        return "struct_value"
    if isinstance(value, _LISTS) or name == "ListValue":
        return "list_value"
    raise wrong_type("", "None, a bool, a number, a str, a list or a dict", value)
