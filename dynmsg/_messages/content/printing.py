"""A message as text: `toString` in full, `str` without secrets, and a `repr` that stays short."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dynmsg._descriptors.redaction import REDACTED as REDACTED
from dynmsg._descriptors.redaction import may_pack_secrets
from dynmsg._errors import Error, brief
from dynmsg._messages.content.fold import to_raw
from dynmsg._messages.content.unknown_fields import unknown_of
from dynmsg._messages.storage.core import Field, State
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.items import Items
from dynmsg._wire.scalar_types import text_of

_REPR_LENGTH = 800
_REPR_VALUE = 120


def to_string(state: State) -> str:
    from dynmsg._formats.text import text_out

    return text_out.render(to_raw(state._frozen(), unmerged=[]), unknown_fields=True)


def to_redacted_string(state: State) -> str:
    from dynmsg._formats.text import text_out

    return text_out.render_redacted(to_raw(state._frozen(), unmerged=[]))


def to_repr(state: State) -> str:
    """Return the constructor call, cut off with `...` where it gets long. Fields with `debug_redact` are hidden."""
    text = ""
    try:
        for piece in _message(state):
            text += piece
            if len(text) > _REPR_LENGTH:
                return text + "...)"
    except Error:
        return text + "...)"
    return text


def _message(state: State) -> Iterator[str]:
    message_type = state._type
    yield f"{type(state).__qualname__}("
    parts: list[Iterable[str]] = []
    for field, stored in message_type.present(state):
        name = message_type.attribute_names.get(field, field.key)
        parts.append([f"{name}={REDACTED}"] if is_secret(field, state) else _field(name, field, stored))
    if numbers := list(unknown_of(state).asMap()):
        parts.append([f"<unknown fields {brief(numbers, _REPR_VALUE)}>"])
    yield from _joined(parts)
    yield ")"


def is_secret(field: Field, owner: State) -> bool:
    """Say whether a field is marked `debug_redact`, or is the bytes of an Any whose content may have such a field."""
    if field.owner.well_known == "Any" and field.key == "value":
        return may_pack_secrets(field.owner, text_of(owner._type.by_key["type_url"].stored(owner)))
    return field.is_redacted


def _joined(parts: Iterable[Iterable[str]]) -> Iterator[str]:
    for index, part in enumerate(parts):
        if index:
            yield ", "
        yield from part


def _field(name: str, field: Field, stored: object) -> Iterator[str]:
    yield f"{name}="
    if isinstance(stored, Items):
        yield "["
        yield from _joined(_value(field, value) for value in stored)
        yield "]"
    elif isinstance(stored, Entries):
        yield "{"
        yield from _joined(_value(field, value, f"{brief(key, _REPR_VALUE)}: ") for key, value in stored.items())
        yield "}"
    else:
        yield from _value(field, stored)


def _value(field: Field, stored: object, prefix: str = "") -> Iterator[str]:
    yield prefix
    if isinstance(stored, State):
        yield from _message(stored)
    elif isinstance(stored, int) and stored in field.value_field.enum_names:
        yield brief(field.value_field.enum_names[stored], _REPR_VALUE)
    else:
        yield brief(field.exported(stored), _REPR_VALUE)
