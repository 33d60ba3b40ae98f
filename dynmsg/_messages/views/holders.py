"""The well-known types that hold one value of another type: the wrappers' view, and the parts of an `Any`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from google.protobuf.message import Message as EngineMessage

from dynmsg._descriptors.well_known_types import TYPE_URL_PREFIX
from dynmsg._errors import Error
from dynmsg._messages.classes.message import Message
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._messages.content.fold import to_bytes
from dynmsg._messages.content.meeting import descriptor_of, refuse_changes
from dynmsg._messages.storage.core import MessageType, State, full_name_of
from dynmsg._messages.views.view import View
from dynmsg._wire.scalar_types import text_of


class _Wrapper(Protocol):
    value: object


class WrapperView(View):
    """`Int32Value` and its like."""

    wraps = "value"
    is_one_value = is_comparable = True
    expected = "its plain value"

    def takes(self, message_type: MessageType, value: object) -> bool:
        return not isinstance(value, (State, EngineMessage, Mapping))

    def message(self, message_type: MessageType, value: object, path: str, depth: int) -> State:
        try:
            wrapper: State = message_type.built(message_type.fields[0].set(message_type.new_builder(), value))
        except Error as error:
            error.path = path
            raise
        return wrapper

    def plain(self, message: _Wrapper) -> object:
        return message.value


def packed(any_type: MessageType, message: object) -> Message:
    """Return an Any that holds a message, a builder's content or a google.protobuf message."""
    url, data = f"{TYPE_URL_PREFIX}{full_name_of(message)}", _bytes_of(message)
    if (known := any_type.packed_type(url)) is not None:  # The Any's schema will read it as its own version.
        refuse_changes(data, descriptor_of(message), known.descriptor)
    holder: Message = any_type.built(any_type.filled({"type_url": url, "value": data}))
    return holder


def any_parts(holder: State) -> tuple[str, bytes]:
    """Return the URL and the bytes in an Any."""
    url, data = holder._type.fields
    return text_of(url.stored(holder)), data.stored(holder)


def _bytes_of(message: object) -> bytes:
    if not isinstance(message, State):
        return serialized(message)
    return to_bytes(message._type.built(message) if message._is_builder else message)
