"""How an unknown value is written in a statement or a patch, and which wire type it gets."""

from __future__ import annotations

import re
import struct
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from dynmsg._descriptors.value_checks import bytes_check, integer_check, wrong_type
from dynmsg._errors import EditError, ParseError, brief
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.protojson.tree_scalars import read_base64, read_bytes
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import UnknownFieldSet
from dynmsg._paths.unknown.readings import UnknownValue, as_float, is_text, likely_records, records_in
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import BITS, FIELD_NUMBERS
from dynmsg._wire.wire import FIXED32, FIXED64, LENGTH, START_GROUP, VARINT

UNKNOWN = "an unknown field"
_FLOAT_CODES = {FIXED32: "<f", FIXED64: "<d"}
_KINDS = {VARINT: "a varint", FIXED32: "a fixed32", FIXED64: "a fixed64", LENGTH: "bytes", START_GROUP: "a group"}
_INTEGER = re.compile(r"-?[0-9]+|0x[0-9a-fA-F]+|true|false")
_DECIMAL = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|-?\.inf|\.nan")


class Unfitted(tuple[int, Any]):
    """A value that names no wire type. It has its usual one, until `fitted` has seen what it replaces."""

    number: int | float | None = None
    as_number: UnknownValue | None = None  # For text from outside: what it is in the place of a number.
    is_word = False  # Whether it is text without quotes, which may have been meant as an enum's name.


def _unfitted(wire_type: int, content: object, number: int | float | None = None) -> Unfitted:
    value = Unfitted((wire_type, content))
    value.number = number
    return value


def from_object(value: object) -> UnknownValue:
    if isinstance(value, UnknownFieldSet):
        return START_GROUP, value
    if isinstance(value, int):
        return _unfitted(VARINT, integer_check(UNKNOWN, BITS[64])(value) % 2**64, value)
    if isinstance(value, float):
        return _unfitted(*_float(FIXED64, value), value)
    if isinstance(value, str):
        return _unfitted(LENGTH, read_bytes(tree.scalar(value, tag=tree.TEXT_TAG)))
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _unfitted(LENGTH, bytes_check(UNKNOWN)(value))
    raise wrong_type(UNKNOWN, "a number, a str, bytes or an UnknownFieldSet", value)


def from_node(node: Node) -> UnknownValue:
    if isinstance(node, dict):
        if len(node) == 1 and (form := next(iter(node))) in _FORMS:
            return _FORMS[form](node[form])
        records = []
        for key, values in node.items():
            records += [(_field_number(key), *value) for value in _values(values)]
        return _unfitted(LENGTH, UnknownFieldSet(records).toByteArray())
    if tree.is_bare(node):
        if _INTEGER.fullmatch(node):
            number = _integer(node, 64)
            return _unfitted(VARINT, number % 2**64, number)
        if _DECIMAL.fullmatch(node):
            return _unfitted(*_float(FIXED64, _real(node)), _real(node))
        if not tree.is_null(node) and node[:1] not in "+-.0123456789":
            word = _unfitted(LENGTH, read_bytes(node, as_text=True))
            word.is_word = True
            return word
    elif isinstance(node, str):
        text = _unfitted(LENGTH, read_bytes(node, as_text=True))
        if getattr(node, "tag", None) == tree.ARGUMENT_TAG and (_INTEGER.fullmatch(node) or _DECIMAL.fullmatch(node)):
            with suppress(ParseError):  # It is out of range, and so only text.
                text.as_number = from_node(tree.scalar(node, plain=True))
        return text
    raise tree.unexpected("a number, text in quotes, !!binary, fields by number, or a form such as {fixed32: N}", node)


def to_node(stored: UnknownValue) -> Node:
    wire_type, value = stored
    if wire_type == START_GROUP:
        value = value.toByteArray()
    if wire_type == LENGTH and value.isascii() and value.decode().isprintable():
        value = tree.scalar(value.decode(), tag=tree.TEXT_TAG)
    elif isinstance(value, bytes):
        value = tree.scalar(b64encode(value).decode(), tag=tree.BINARY_TAG)
    form = {FIXED32: "fixed32", FIXED64: "fixed64", START_GROUP: "group"}.get(wire_type)
    return {form: value} if form else value


def with_replaced(
    new: Sequence[UnknownValue], old: Sequence[UnknownValue]
) -> Iterator[tuple[UnknownValue, UnknownValue | None]]:
    """Pair each new value of a number with the old one at its index, or past their end with the last, if any."""
    last = old[-1] if old else None
    return zip(new, chain(old, repeat(last)), strict=False)


def fitted(new: UnknownValue, old: UnknownValue | None, path: Callable[[], str], *, as_shown: bool) -> UnknownValue:
    """Give a value the wire type of the one that it replaces. A reader with the schema would skip any other.

    With `as_shown`, an integer that replaces what looks like a float is a float. Otherwise it is the bits.
    """
    if not isinstance(new, Unfitted):
        return new
    if new.as_number and old and old[0] not in (LENGTH, START_GROUP):
        return fitted(new.as_number, old, path, as_shown=as_shown)
    wire_type = old[0] if old else None
    if old and wire_type in _FLOAT_CODES and new.number is not None:
        return _of_fixed_width(new.number, old, path, as_shown)
    if isinstance(new.number, float):
        raise EditError(_ask_for_width(new.number), path=path())
    if new.is_word and wire_type != LENGTH:
        raise EditError("without a schema an enum's value is a number, and new text needs quotes", path=path())
    if wire_type == START_GROUP and new[0] == LENGTH and (fields := wire.split(new[1])) is not None and len(fields):
        return START_GROUP, UnknownFieldSet.parseFrom(new[1])
    if old:
        refuse_other_kind(new, old, path)
    return new[0], new[1]


def _of_fixed_width(number: float, old: UnknownValue, path: Callable[[], str], as_shown: bool) -> UnknownValue:
    """Return a number as what replaces a value of 32 or 64 bits."""
    wire_type = old[0]
    if not isinstance(number, int):
        return _float(wire_type, number)
    if as_shown and number and as_float(old) is not None:
        reason = f"the old value looks like a float, so {number} would be written as one"
        advice = "write it with a decimal point, or for an integer as {{fixed32: N}} or {{fixed64: N}}"
        refuse_unless_allowed("guess", reason, path=path(), instead=advice)
        return _float(wire_type, number)
    bits = 32 if wire_type == FIXED32 else 64
    if not BITS[bits].low <= number <= BITS[bits].high:
        raise EditError(f"{number} does not fit into the {bits} bits of the old value", path=path())
    return wire_type, number % 2**bits


def _ask_for_width(number: float) -> str:
    return f"say how wide the number is: {{float: {number}}} or {{double: {number}}}"


def refuse_other_kind(new: UnknownValue, old: UnknownValue, path: Callable[[], str]) -> None:
    """Refuse a value that a reader with the schema would skip, or fail on."""
    was, now = _KINDS[old[0]], _KINDS[new[0]]
    if old[0] == new[0] == LENGTH and is_text(new[1]) and records_in(new) is None and _is_surely_message(old):
        was, now = "a message", "text"
    if was != now:
        reason = f"{now} takes the place of {was}, which a reader with the schema would not take"
        advice = "put text in quotes, name the kind as in {{varint: 7}}, or delete the old value first"
        refuse_unless_allowed("guess", reason, path=path(), instead=advice)


def _is_surely_message(value: UnknownValue) -> bool:
    return not is_text(value[1]) and likely_records(value) is not None


def refuse_one_for_several(new: Sequence[UnknownValue], old: Sequence[UnknownValue], path: Callable[[], str]) -> None:
    if len(new) == 1 and len(old) > 1:
        advice = "write [*] to set each, an index to set one, or the value as a list to replace them all"
        refuse_unless_allowed("guess", f"one value replaces all {len(old)}", path=path(), instead=advice)


def _values(node: Node) -> list[UnknownValue]:
    values = list(map(from_node, node if isinstance(node, list) else [node]))
    for value in values:
        if isinstance(value, Unfitted) and isinstance(value.number, float):
            raise ParseError(_ask_for_width(value.number))
    return values


def _field_number(key: Node) -> int:
    if not (re.fullmatch("[0-9]{1,9}", str(key)) and FIELD_NUMBERS.low <= int(key) <= FIELD_NUMBERS.high):
        raise ParseError(f"expected a field's number, or one of {', '.join(_FORMS)} alone, got {brief(key)}")
    return int(key)


def _integer(node: Node, bits: int) -> int:
    if tree.is_bare(node) and node in ("true", "false"):
        return int(node == "true")
    if not (tree.is_bare(node) and re.fullmatch(r"-?[0-9]+|0x[0-9a-fA-F]+", node)):
        raise tree.unexpected("an integer", node)
    if len(node) <= 21:  # A longer one cannot fit, and would take long to convert.
        number = int(node, 16 if "x" in node else 10)
        if BITS[bits].low <= number <= BITS[bits].high:
            return number
    raise ParseError(f"{brief(node)} does not fit into {bits} bits")


def _real(node: Node) -> float:
    if not (tree.is_bare(node) and _DECIMAL.fullmatch(node)):
        raise tree.unexpected("a number", node)
    return float(node.replace(".inf", "inf").replace(".nan", "nan"))


def _float(wire_type: int, number: float) -> UnknownValue:
    try:
        return wire_type, int.from_bytes(struct.pack(_FLOAT_CODES[wire_type], number), "little")
    except OverflowError:
        raise ParseError(f"{number} is out of range for float") from None


def _packed(encode: Callable[[Node], bytes]) -> Callable[[Node], UnknownValue]:
    def read(node: Node) -> UnknownValue:
        if not isinstance(node, list):
            raise tree.unexpected("a list of numbers", node)
        return LENGTH, b"".join(map(encode, node))

    return read


_FORMS: dict[str, Callable[[Node], UnknownValue]] = {
    "varint": lambda node: (VARINT, _integer(node, 64) % 2**64),
    "sint": lambda node: (VARINT, wire.zigzag(wire.signed(_integer(node, 64), 64))),
    "fixed32": lambda node: (FIXED32, _integer(node, 32) % 2**32),
    "fixed64": lambda node: (FIXED64, _integer(node, 64) % 2**64),
    "float": lambda node: _float(FIXED32, _real(node)),
    "double": lambda node: _float(FIXED64, _real(node)),
    "packed": _packed(lambda node: wire.varint(_integer(node, 64))),
    "floats": _packed(lambda node: _float(FIXED32, _real(node))[1].to_bytes(4, "little")),
    "doubles": _packed(lambda node: _float(FIXED64, _real(node))[1].to_bytes(8, "little")),
    "group": lambda node: (START_GROUP, UnknownFieldSet.parseFrom(read_base64(node))),
}
