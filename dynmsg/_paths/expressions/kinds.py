"""The values of expressions. Each has a *kind*, which the schema mostly tells before there is a message.

A number with a point that the user wrote, and a quotient of integers, are fractions, so that `10 * 1.1` is exactly 11.
None stands for no value.
"""

from __future__ import annotations

import re
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from dynmsg._errors import ArgumentValueError, brief, nearest
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._messages.interface import Field, MessageType, ScalarField
from dynmsg._paths.slots import ListSlot, RepeatedSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.stand_ins import stand_in_type
from dynmsg._wire.scalar_types import shortest_float32

# The kinds, as errors name them.
INTEGER, REAL, TEXT, BYTES, BOOL = "an integer", "a number", "text", "bytes", "a bool"
ENUM, DURATION, TIMESTAMP, WHOLE = "an enum's value", "a duration", "a time", "a message, a list or a map"

Kinds = frozenset[str]
Operand = Any  # A value of one of the kinds.

NUMBERS, TEXTS, TIMES = frozenset([INTEGER, REAL]), frozenset([TEXT, BYTES]), frozenset([DURATION, TIMESTAMP])
NUMBER = re.compile(r"[-+]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,3})?")

_OF_FIELDS = {"integer": INTEGER, "float": REAL, "double": REAL, "string": TEXT, "bytes": BYTES, "bool": BOOL}
_OF_TYPES = {int: INTEGER, float: REAL, Fraction: REAL, str: TEXT, bytes: BYTES, bool: BOOL}
_TIME_TYPES = {DURATION: "Duration", TIMESTAMP: "Timestamp"}
_TIME_KINDS = {name: kind for kind, name in _TIME_TYPES.items()}


class EnumOperand(NamedTuple):
    number: int
    field: Field


class TimeOperand(NamedTuple):
    kind: str
    nanos: int | Fraction


class WholeOperand(NamedTuple):
    """What can only be counted or copied."""

    slot: Slot
    stored: Stored


def kind_of(value: Operand) -> str:
    if isinstance(value, TimeOperand):
        return value.kind
    return ENUM if isinstance(value, EnumOperand) else _OF_TYPES.get(type(value), WHOLE)


def scalar_slot(kind: str) -> ScalarSlot:
    """Return the slot of a value that is in no field, such as a computed one. `kind` is as in `int64` or `string`."""
    return ScalarSlot(stand_in_type("value", kind).fields[0])


def _wrapped(slot: Slot) -> ScalarSlot | None:
    """Return the slot of the scalar in a wrapper, such as an `Int32Value`."""
    message_type = slot.message_type
    if message_type and message_type.view and message_type.view.wraps:
        return ScalarSlot(message_type.by_key[message_type.view.wraps])
    return None


def _well_known(slot: Slot) -> str:
    return slot.message_type.well_known if slot.message_type else ""


def kinds_in(slot: Slot) -> Kinds:
    """Return what a slot's values can be. Without a schema that is a guess, so there are none."""
    slot = _wrapped(slot) or slot
    if isinstance(slot, ScalarSlot):
        return frozenset([_OF_FIELDS.get(slot.field.value_field.kind, ENUM)])
    if _well_known(slot) == "Value":
        return frozenset([INTEGER, REAL, TEXT, BOOL, WHOLE])
    if slot.message_type or isinstance(slot, RepeatedSlot):
        return frozenset([_TIME_KINDS.get(_well_known(slot), WHOLE)])
    return frozenset()


def kinds_for(slot: Slot) -> Kinds:
    """Return the kinds that can be stored in a slot."""
    kinds = set(kinds_in(slot))
    for alike in (NUMBERS, TEXTS):
        if kinds & alike:
            kinds |= alike
    if ENUM in kinds:
        kinds.add(INTEGER)
    if ENUM in kinds or kinds & TIMES:
        kinds.add(TEXT)
    return frozenset(kinds)


def default_of(slot: ScalarSlot) -> Stored:
    """An element of a list is always there, and has none."""
    field = slot.field.value_field
    return field.default if isinstance(field, ScalarField) else None


def operand_of(slot: Slot, stored: Stored) -> Operand:
    """Return a stored value as one to compute with. A scalar that is not set has its default."""
    if inner := _wrapped(slot):
        return None if stored is None else operand_of(inner, inner.field.stored(stored))
    if isinstance(slot, ScalarSlot):
        field = slot.field.value_field
        scalar = default_of(slot) if stored is None else stored
        return EnumOperand(scalar, field) if field.kind == "enum" else scalar
    if stored is None:
        return None
    if kind := _TIME_KINDS.get(_well_known(slot)):
        return TimeOperand(kind, stored.seconds * 10**9 + stored.nanos)
    if slot.message_type and _well_known(slot) == "Value":
        plain = slot.message_type.view.plain(stored)
        return WholeOperand(slot, stored) if isinstance(plain, (dict, list)) else plain
    return WholeOperand(slot, stored)


def number_in(text: str) -> int | Fraction:
    if not NUMBER.fullmatch(text):
        raise ArgumentValueError(f"expected a number, got {brief(text)}")
    return int(text) if text.lstrip("+-").isdigit() else Fraction(text)


def time_in(text: str, kind: str) -> TimeOperand:
    form = STRING_FORMS[_TIME_TYPES[kind]]
    fields: Any = form.read(text)
    if fields is None:
        raise ArgumentValueError(f"expected {form.description}, got {brief(text)}")
    return TimeOperand(kind, fields.get("seconds", 0) * 10**9 + fields.get("nanos", 0))


def enum_in(name: str, field: Field) -> EnumOperand:
    if name not in field.enum_numbers:
        reason = f"{field.type_name} has no value {brief(name)}"
        raise ArgumentValueError(reason, suggestion=nearest(name, field.enum_numbers))
    return EnumOperand(field.enum_numbers[name], field)


def text_for(value: Operand) -> str:
    """Return a value as JSON has it, but bytes as UTF-8."""
    if isinstance(value, EnumOperand):
        return value.field.enum_names.get(value.number, str(value.number))
    if isinstance(value, TimeOperand):
        return _time_parts(value)[1]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ArgumentValueError("these bytes are not UTF-8, so they are no text") from None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Fraction):
        return str(value.numerator if value.denominator == 1 else as_float(value))
    return str(value)


def as_written(value: Operand) -> Operand:
    """Return a 32-bit float with just the digits that a file shows of it."""
    return shortest_float32(value) if isinstance(value, float) else value


def as_float(number: float | Fraction) -> float:
    try:
        return float(number)
    except OverflowError:
        raise ArgumentValueError("the result is out of range for a double") from None


def _time_parts(time: TimeOperand) -> tuple[dict[str, int], str]:
    """Return the fields of a time's message, and its text."""
    nanos = _whole(time.nanos, "a whole number of nanoseconds")
    seconds = int(Fraction(nanos, 10**9)) if time.kind == DURATION else nanos // 10**9
    fields = {"seconds": seconds, "nanos": nanos - seconds * 10**9}
    raw: Any = SimpleNamespace(**fields)
    text = STRING_FORMS[_TIME_TYPES[time.kind]].write(raw)
    if text is None:
        raise ArgumentValueError(f"the result is out of range for {time.kind}")
    return fields, text


def _whole(number: float | Fraction, wanted: str) -> int:
    if isinstance(number, float) and abs(number) > 2**53:
        raise ArgumentValueError(f"the result {number!r} is a float that has lost its last digits, and is not {wanted}")
    if number != number or number != int(number):
        raise ArgumentValueError(f"the result {text_for(number)} is not {wanted}")
    return int(number)


def stored_for(slot: Slot, value: Operand) -> Stored:
    """Return what a slot stores for a result, or raise if it cannot hold that."""
    kind = kind_of(value)
    if isinstance(value, list) and isinstance(slot, ListSlot):
        return slot.from_object([slot.element.public(stored_for(slot.element, element)) for element in value])
    if kind not in kinds_for(slot):
        raise ArgumentValueError(f"the result is {kind}, and this is {slot}")
    if isinstance(value, WholeOperand):
        return slot.from_object(value.slot.public(value.stored))
    if inner := _wrapped(slot):
        return slot.from_object(stored_for(inner, value))
    if isinstance(slot, ScalarSlot):
        return _scalar_for(slot.field.value_field, value, kind)
    assert slot.message_type is not None
    return _message_for(slot.message_type, value, kind)


def _message_for(message_type: MessageType, value: Operand, kind: str) -> Stored:
    if time_kind := _TIME_KINDS.get(message_type.well_known):
        return message_type.message_class(**_time_parts(time_in(value, time_kind) if kind == TEXT else value)[0])
    name = "number_value" if kind in NUMBERS else "string_value" if kind in TEXTS else "bool_value"
    return message_type.message_class(**{name: _scalar_for(message_type.by_key[name], value, kind)})


def _scalar_for(field: Field, value: Operand, kind: str) -> Stored:
    if field.kind in ("float", "double"):
        return _float_for(field, value)
    if field.kind == "enum" and kind != INTEGER:
        is_own = kind == ENUM and value.field.type_name == field.type_name
        value = (value if is_own else enum_in(text_for(value), field)).number
    elif field.kind == "integer":
        value = _whole(value, "a whole number")
    elif field.kind == "string":
        value = text_for(value)
    elif kind == TEXT:
        value = value.encode()
    return field.check(value)


def _float_for(field: Field, number: float | Fraction) -> float:
    """A float is the nearest to a result with a point. But an integer must not change, and nothing may become zero."""
    stored = cast(float, field.check(as_float(number)))
    if (isinstance(number, int) and stored != number) or (number and not stored):
        raise ArgumentValueError(f"a {field.kind} cannot hold the result {text_for(number)} exactly")
    return stored
