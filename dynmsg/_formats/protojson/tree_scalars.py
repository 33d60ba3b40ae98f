"""What a JSON or YAML scalar means in a field. The field's type decides, never the spelling."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation

from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import ParseError, brief
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import BINARY_TAG, TEXT_TAG, Node, Number, Scalar, is_bare, is_null, unexpected
from dynmsg._wire.scalar_types import to_float32

Encodable = bytes | int | float  # What `FieldModel.encode` takes. A string is given as its bytes.

_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_PREFIXED = re.compile(r"[-+]?0(?:x[0-9a-fA-F]+|o[0-7]+)")
_YAML_SPECIAL = re.compile(r"[-+]?\.?(?:inf|infinity|nan)", re.IGNORECASE | re.ASCII)
_YAML_BOOLS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})*")
_TEXT_TAGS = (None, "!", TEXT_TAG, tree.ARGUMENT_TAG, tree.CORE_TAGS + "str")
_LIKE_BASE64 = re.compile(r"[A-Za-z0-9+/]+={1,2}|(?=.*[A-Z])[A-Za-z0-9+/]{16,}")


def read_text(node: object, expected: str) -> str:
    """Return a node that is a string, or any YAML scalar that is not null and has no special tag."""
    if type(node) is str or (type(node) is Scalar and node.tag is None and node not in tree.NULLS):
        return node
    if type(node) is Scalar and (node.tag in _TEXT_TAGS or is_bare(node)) and not is_null(node, textual=True):
        return node
    raise unexpected(expected, node)


def read_base64(node: Node) -> bytes:
    """Decode either alphabet, with or without padding."""
    in_yaml = type(node) is Scalar
    text = node if in_yaml and node.tag == BINARY_TAG else read_text(node, "a string in base64")
    if in_yaml:
        text = text.replace("\n", "")
    text = text.replace("-", "+").replace("_", "/")
    digits = text.rstrip("=")
    padded = digits + "=" * (-len(digits) % 4)
    try:
        if text in (digits, padded):
            return base64.b64decode(padded, validate=True)
    except ValueError:
        pass
    hint = f"; for text, write {TEXT_TAG} before it" if in_yaml else ""
    raise ParseError(f"expected bytes in base64, got {brief(node)}{hint}")


def read_bytes(node: object, *, as_text: bool = False) -> bytes:
    tag = node.tag if type(node) is Scalar else None
    if as_text and tag is None and isinstance(node, str) and len(node) % 4 == 0 and _LIKE_BASE64.fullmatch(node):
        raise ParseError(f"{brief(node)} could be text or base64: write {TEXT_TAG} or !!binary before it")
    if tag in (TEXT_TAG, tree.ARGUMENT_TAG) or (as_text and tag != BINARY_TAG):
        return _utf8(read_text(node, "a string"))
    return read_base64(node)


def read_hex(field: FieldModel, node: object, *, is_json: bool, as_text: bool) -> bytes | None:
    """Read a field that JSON has in hex. Return None if it is written as other bytes are, which dynmsg also takes."""
    if not isinstance(node, str) or type(node) is Number or is_null(node):
        return None
    if getattr(node, "tag", None) not in (None, tree.ARGUMENT_TAG):
        return None
    if _HEX.fullmatch(node) and (is_json or len(node) == 2 * field.hex_size):
        return bytes.fromhex(node)
    is_mistyped = (as_text and node != "") or (is_json and len(node.rstrip("=")) * 3 // 4 != field.hex_size)
    if is_mistyped:
        raise ParseError(f"expected {2 * field.hex_size} hexadecimal digits, got {brief(node)}")
    return None


def _utf8(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise ParseError(f"the string has the lone surrogate {brief(text[error.start])}") from None


def read_utf8(field: FieldModel, node: object) -> bytes:
    """Return a string's bytes. Those that are not UTF-8 come as !!binary in YAML, and as U+DC80 to U+DCFF in JSON."""
    if type(node) is Scalar and node.tag == BINARY_TAG:
        data = read_base64(node)
    else:
        text = node if type(node) is str else read_text(node, "a string")
        if text.isascii():
            return text.encode()
        data = _utf8(text)
        if data.decode(errors="surrogateescape") != text:
            raise ParseError("the string has lone surrogates")
    field.check_utf8(data)
    return data


def _numeral(node: object, expected: str) -> str:
    if type(node) is Number:
        return node
    if type(node) in (int, float):
        return repr(node)
    return read_text(node, expected)


def _integer(field: FieldModel, node: object) -> int:
    text = node if type(node) is str else _numeral(node, "an integer")
    if len(text) <= 20 and text.isascii() and text.removeprefix("-").isdigit():
        return field.check_integer(int(text))
    if type(node) is Scalar and _PREFIXED.fullmatch(text):
        return field.check_integer(int(text, 0))
    if _DECIMAL.fullmatch(text):
        try:
            number = Decimal(text)
        except InvalidOperation:
            number = None
        if number is None or (number and number.adjusted() > 20):
            raise field.out_of_range(text)
        if number == number.to_integral_value():
            return field.check_integer(int(number))
    raise unexpected("an integer", node)


def _real(field: FieldModel, node: object) -> float:
    text = _numeral(node, "a number")
    if not _DECIMAL.fullmatch(text):
        lenient = type(node) in (Scalar, float) and _YAML_SPECIAL.fullmatch(text)
        if lenient or text in ("NaN", "Infinity", "-Infinity"):
            return float(text.replace(".", ""))
        raise unexpected("a number", node)
    number = to_float32(float(text)) if field.kind == "float" else float(text)
    if math.isinf(number):
        raise ParseError(f"{brief(text)} is out of range for {field.kind}")
    return number


def _bool(field: FieldModel, node: object) -> bool:
    if isinstance(node, bool):
        return node
    if type(node) is Scalar and (is_bare(node) or node.tag in (TEXT_TAG, tree.ARGUMENT_TAG)):
        value = _YAML_BOOLS.get(node.lower())
        if value is not None:
            return value
    raise unexpected("true or false", node)


def _enum(field: FieldModel, node: object) -> int:
    if field.type_name == "google.protobuf.NullValue" and is_null(node):
        return 0
    text = _numeral(node, f"a name in {field.type_name}")
    if text in field.enum_numbers:
        return field.enum_numbers[text]
    is_name = is_enum_name(node)
    if text in field.enum_json_numbers and (is_name or (type(node) in (str, Scalar) and not is_bare(node))):
        return field.enum_json_numbers[text]  # One that looks like a number counts only in quotes.
    if not is_name:
        return _integer(field, node)
    number = field.enum_number_in_any_case(text)
    if number is None:
        raise field.no_such_value(text)
    return number


def is_unknown_name(field: FieldModel, node: Node) -> bool:
    """Say whether a node is a name that the field's enum lacks."""
    if field.kind != "enum" or not is_enum_name(node) or node in field.enum_numbers:
        return False
    return node not in field.enum_json_numbers and field.enum_number_in_any_case(node) is None


def is_enum_name(node: object) -> bool:
    """Say whether a node in an enum field is meant as a name, not as a number."""
    return isinstance(node, str) and not is_null(node) and not (_DECIMAL.fullmatch(node) or _PREFIXED.fullmatch(node))


def read_key(field: FieldModel, node: object) -> Encodable:
    """Return a map's key. JSON quotes keys of every type, and no key is null."""
    if field.kind == "bool" and node in ("true", "false"):
        return bool(node == "true")
    if type(node) is Scalar and is_null(node):
        node = str(node)
    return READERS[field.kind](field, node)


# By kind of field, the function that reads a node.
READERS: dict[str, Callable[[FieldModel, object], Encodable]] = {
    "string": read_utf8,
    "bytes": lambda _, node: read_bytes(node),
    "integer": _integer,
    "float": _real,
    "double": _real,
    "bool": _bool,
    "enum": _enum,
}
