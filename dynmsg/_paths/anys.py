"""Looking inside a google.protobuf.Any. `holder` is always the Any, as a message or a builder."""

from __future__ import annotations

from dynmsg._messages.interface import Message, MessageType, parse_partial, type_of
from dynmsg._paths.slots import Stored


def packed_name(holder: Stored) -> str:
    """Return the full name of the type that an Any says it holds, which may be empty or not in the schema."""
    return str(holder.type_url.rpartition("/")[2])


def packed_type(holder: Stored) -> MessageType | None:
    """Return the type that an Any holds, if its schema has it."""
    return type_of(holder).packed_type(holder.type_url)


def content_of(holder: Stored) -> Message | None:
    """Return the message in an Any, if its schema has the type. Damaged content raises."""
    message_type = packed_type(holder)
    return None if message_type is None else parse_partial(message_type, holder.value)
