"""One scalar, or the change of one, as an outline or a diff shows it."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from typing import Any

from dynmsg._descriptors.model import FieldModel
from dynmsg._paths.slots import ScalarSlot
from dynmsg._paths.statements.statement import Statement
from dynmsg._plain_text import is_readable, readable_text
from dynmsg._wire.scalar_types import shortest_float32
from dynmsg.display import Line, counted, sized

_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off)$)[A-Za-z_/^][\w./^-]*(?:[:@]\w[\w./-]*)*").fullmatch
_SPECIAL_NUMBERS = {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}
_QUOTED = json.JSONEncoder(ensure_ascii=False).encode
WIDTH = 72  # Of a value that stands on one line.
_MOST_CHARACTERS, _MOST_BYTES = 200, 36

Shown = tuple[str, str, str]  # The text, its role, and how large the whole is if the text is only its start.


def shown_field(field: FieldModel, stored: Any, is_whole: bool) -> Shown:
    """Show one value of a field."""
    if field.is_enum:
        if name := field.enum_names.get(stored):
            return name, "name", ""
    elif field.is_real:
        return shown(shortest_float32(stored) if field.kind == "float" else stored, is_whole, False)
    elif field.hex_size and len(stored) == field.hex_size:
        return shown(stored.hex(), is_whole, False)
    elif not field.has_length:
        for name, number in field.named_numbers.items():
            if number == stored:
                return name, "name", ""
    return shown(stored, is_whole, False)


def shown(value: Any, is_whole: bool, is_quoted: bool) -> Shown:
    """Show a plain value. Unless `is_whole`, a long one is cut."""
    if value is None or value is True or value is False:
        return json.dumps(value), "name", ""
    if not isinstance(value, (str, bytes)):
        spelled = repr(value)
        return _SPECIAL_NUMBERS.get(spelled, spelled), "number", ""
    limit = len(value) if is_whole else _MOST_CHARACTERS
    text = value[:limit] if isinstance(value, str) else readable_text(value, limit)
    if text is None or (isinstance(value, bytes) and text.startswith("\n")):  # As a serialized message does.
        limit = len(value) if is_whole else _MOST_BYTES
        text = "!!binary " + b64encode(value[:limit]).decode()  # type: ignore[arg-type]
    elif is_quoted or not _PLAIN(text):
        text = _QUOTED(text) if is_readable(text) else json.dumps(text)
    if len(value) <= limit:
        return text, "string", ""
    return text, "string", counted(len(value), "character") if isinstance(value, str) else sized(len(value))


def short_change(change: Statement, path: str) -> Line | None:
    """Return the line for the commonest change in a diff, which is of one short scalar. For any other, return None."""
    old, new = _short(change.old), _short(change.value)
    if old is None and change.old is None and new is not None:
        line = [(f"+ {path}", "added"), (": ", ""), new]
    elif new is None and change.value is None and old is not None:
        line = [(f"- {path}", "removed"), (": ", ""), old]
    elif old is not None and new is not None and old != new:
        line = [(f"~ {path}", "changed"), (": ", ""), old, (" -> ", ""), new]
    else:
        return None
    if change.label:
        line.append((f"  # {change.label}", "comment"))
    return line


def _short(recorded: Any) -> tuple[str, str] | None:
    slot = getattr(recorded, "slot", None)
    if type(slot) is not ScalarSlot:
        return None
    text, role, whole_size = shown_field(slot.field.value_field, recorded.value, False)
    return None if whole_size or len(text) > WIDTH else (text, role)
