"""A message as text: `toString` in full, and a `repr` that stays short."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from dynmsg._errors import Error, brief
from dynmsg._formats.descriptors import Apart
from dynmsg._messages.fields import Field
from dynmsg._messages.fold import to_raw
from dynmsg._messages.state import State
from dynmsg._messages.unknown import unknown_of

_REPR_LENGTH = 800
_REPR_VALUE = 120


def to_string(node: State) -> str:
    from dynmsg._formats import text_out

    apart: Apart = {}
    return text_out.render(to_raw(node._frozen(), apart), unknown_fields=True, apart=apart)


def to_repr(node: State) -> str:
    """Return the constructor call, cut off with `...` where it gets long."""
    text = ""
    try:
        for piece in _message(node):
            text += piece
            if len(text) > _REPR_LENGTH:
                return text + "...)"
    except Error:
        return text + "...)"
    return text


def _message(node: State) -> Iterator[str]:
    layout = node._type
    names = {field: name for name, field in layout.attributes.items()}
    yield f"{type(node).__qualname__}("
    parts = [_field(names.get(field, field.key), field, stored) for field, stored in layout.present(node)]
    if numbers := list(unknown_of(node).asMap()):
        parts.append(iter([f"<unknown fields {brief(numbers, _REPR_VALUE)}>"]))
    yield from _joined(parts)
    yield ")"


def _joined(parts: Iterable[Iterator[str]]) -> Iterator[str]:
    for index, part in enumerate(parts):
        yield ", " if index else ""
        yield from part


def _field(name: str, field: Field, stored: Any) -> Iterator[str]:
    yield f"{name}="
    if field.shape == "list":
        yield "["
        yield from _joined(_value(field, value) for value in stored)
        yield "]"
    elif field.shape == "map":
        yield "{"
        yield from _joined(_value(field, value, f"{brief(key, _REPR_VALUE)}: ") for key, value in stored.items())
        yield "}"
    else:
        yield from _value(field, stored)


def _value(field: Field, stored: Any, prefix: str = "") -> Iterator[str]:
    yield prefix
    if field.kind.is_message:
        yield from _message(stored)
    else:
        value = field.kind.public(stored)
        yield brief(value.getValueDescriptor().name if hasattr(value, "getNumber") else value, _REPR_VALUE)
