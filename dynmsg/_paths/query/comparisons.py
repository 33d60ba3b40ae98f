"""Comparing a stored value with the literals of a test. A literal is typed by the slot that it meets."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import Error, brief
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.protojson.tree_scalars import read_base64
from dynmsg._paths.slots import ScalarSlot, Slot, Stored, UnknownSlot
from dynmsg._paths.syntax_tree import Literal, Path, Test
from dynmsg._paths.values import Text, Value, value_of
from dynmsg._wire.scalar_types import text_of

Comparison = Callable[[Stored], bool]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_HEX = re.compile(r"0x(?:[0-9a-fA-F]{2})+")


def comparison(path: Path, test: Test, slot: Slot) -> Comparison:
    """Return the test for the values of a slot, or raise a `PathError` if its literals do not fit them."""
    if slot.message_type:
        view = slot.message_type.view
        if not (view and view.is_comparable):
            advice = f"; compare its .{view.whole}" if view and view.whole else ""
            raise path.error(test.at, f"this is {slot}, and only scalars can be compared{advice}")
        if view.wraps:
            field = slot.message_type.by_key[view.wraps]
            of_scalar = comparison(path, test, ScalarSlot(field))
            return lambda message: of_scalar(field.stored(message))
    if test.operator == "=~":
        return _search(path, test.literals[0], slot)
    sign = test.operator or ""
    wanted = []
    for literal in test.literals:
        try:
            wanted += _readings(literal, slot, sign in _ORDER)
        except Error as error:
            reason = f"{slot.field.key}: {error.reason}" if slot.field else error.reason
            raise path.error(literal.at, reason, error.suggestion) from None
    if not wanted:
        return lambda value: False
    if slot.message_type:
        of_any_kind = _of_any_kind(sign, wanted)
        scalars = slot.message_type.view.scalars
        return lambda message: any(map(of_any_kind, scalars(message)))
    if isinstance(slot, UnknownSlot):
        of_content = _of_any_kind(sign, wanted)
        return lambda unknown: of_content(unknown[1])
    compare = of_one_kind(sign, wanted)
    return _on_text(compare) if isinstance(wanted[0], str) else compare


def _on_text(compare: Comparison) -> Comparison:
    return lambda value: compare(value if type(value) is str else text_of(value))


def of_one_kind(sign: str, wanted: list[Stored]) -> Comparison:
    """`wanted` has what a value may equal. For `<` and the like, the first counts."""
    first = wanted[0]
    equal = sign != "!="
    if sign in _ORDER:
        order = _ORDER[sign]
        return lambda value: bool(order(value, first))
    has_nan = any(choice != choice for choice in wanted)
    if len(wanted) == 1 and not has_nan:
        return lambda value: bool(value == first) is equal
    choices = set(wanted)
    return lambda value: (value in choices or (has_nan and value != value)) is equal  # NaN equals NaN, as in messages.


def _kind(value: object) -> type:
    return float if type(value) is int else type(value)


def _of_any_kind(sign: str, wanted: list[Stored]) -> Comparison:
    """Compare values whose kind the schema does not fix. One of another kind than the literal's only differs."""
    kinds = set(map(_kind, wanted))
    if sign in _ORDER:
        kinds.discard(type(None))
    by_kind = {kind: of_one_kind(sign, [choice for choice in wanted if _kind(choice) is kind]) for kind in kinds}
    return lambda value: by_kind[_kind(value)](value) if _kind(value) in by_kind else sign == "!="


def _readings(literal: Literal, slot: Slot, ordering: bool) -> list[Stored]:
    """Return what a literal stands for. Beside bytes, a word such as 0x00ff is both hex and, like any word, text."""
    text = literal.value
    is_word = literal.form == "word"
    as_hex = [bytes.fromhex(text[2:])] if is_word and _HEX.fullmatch(text) else []
    if isinstance(slot, UnknownSlot):
        as_number: list[object] = [int(text, 16)] if as_hex else []
        if isinstance(text, Text):  # It is typed by the value that it meets.
            as_number = [_unknown(literal._replace(form="word"))]
        return [*as_hex, *as_number, _unknown(literal)]
    if literal.form == "variable":
        stored = value_of(text).stored(slot)
    elif slot.message_type:
        stored = slot.from_node(tree.scalar(text, plain=is_word))
    else:
        stored = _typed(literal, slot, ordering)
    if slot.message_type:
        return list(slot.message_type.view.scalars(stored)) or [()]
    return [*as_hex, stored] if type(stored) is bytes else [stored]


def _typed(literal: Literal, slot: Slot, ordering: bool) -> Stored:
    """Convert a literal as the field would. With `<` and the like, an integer field may also meet any other number."""
    assert slot.field is not None
    field = slot.field.value_field
    is_word = literal.form == "word"
    tag = None
    if literal.form == "binary":
        tag = tree.BINARY_TAG
    elif field.kind == "string":
        return field.check(literal.value)
    elif literal.value.isidentifier() and field.named_numbers:
        return field.number_named(literal.value)
    elif field.kind == "bytes":
        is_hex_id = field.hex_size and len(literal.value) == 2 * field.hex_size
        tag = None if is_hex_id else tree.TEXT_TAG
    try:
        return Reader().element(tree.scalar(literal.value, plain=is_word, tag=tag), field)
    except Error:
        if ordering and is_word and _NUMBER.fullmatch(literal.value) and field.kind != "bool":
            return float(literal.value)
        raise


def _unknown(literal: Literal) -> object:
    """Return the content of the unknown value that a literal stands for."""
    wanted = literal.value
    if literal.form == "binary":
        return read_base64(wanted)
    if isinstance(wanted, Value) and not isinstance(wanted, str):
        return wanted.stored(UnknownSlot())[1]
    if literal.form == "word" and re.fullmatch(r"-?[0-9]{1,20}", wanted):
        return int(wanted) % 2**64
    with suppress(TypeError):
        hash(wanted)
        return wanted.encode(errors="replace") if isinstance(wanted, str) else wanted
    return ()  # A variable of a kind that no unknown value has.


def _search(path: Path, literal: Literal, slot: Slot) -> Comparison:
    """Search strings, bytes read as UTF-8, the names of enum values, and the text of a view."""
    field = slot.field
    names = {} if field is None or slot.message_type else _names_of(field.value_field)
    if field and not slot.message_type and not names and field.value_field.kind not in ("string", "bytes"):
        raise path.error(literal.at, f"=~ searches text, and {field.key} is {slot}")
    try:
        search = re.compile(literal.value).search
        search("")
    except (re.error, TypeError, ValueError, OverflowError, RecursionError, Warning) as error:
        raise path.error(literal.at, f"{brief(literal.value)} is not a regular expression: {error}") from None
    if slot.message_type:
        texts = slot.message_type.view.texts
        return lambda message: any(map(search, texts(message)))
    if field is None:
        return lambda unknown: isinstance(unknown[1], bytes) and search(text_of(unknown[1])) is not None
    if names:
        numbers = {number for name, number in names.items() if search(name)}
        return lambda number: number in numbers
    return lambda value: search(text_of(value)) is not None


def _names_of(field: FieldModel) -> Mapping[str, int]:
    return field.enum_numbers if field.kind == "enum" else field.named_numbers
