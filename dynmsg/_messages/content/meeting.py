"""Taking in a message of another schema or of google.protobuf. It goes through its bytes.

`taken` is for a message of the same type, and `crossed` for one of any version. Both are right or refused: even the
same type may have other extensions, or hold another version of a type in an `Any`.
"""

from __future__ import annotations

from typing import Any

from dynmsg._descriptors.engine import Descriptor, Raw
from dynmsg._descriptors.model import model_of
from dynmsg._descriptors.sameness import difference, why_not_taken
from dynmsg._errors import ArgumentTypeError, Error
from dynmsg._formats import binary
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._messages.content.equality import equal
from dynmsg._messages.content.fold import to_bytes
from dynmsg._messages.content.parsing import parse_partial
from dynmsg._messages.storage.core import MessageType, State, full_name_of, wrap, wrong_message


def descriptor_of(message: State | Raw) -> Descriptor:
    """Return the descriptor of any message or builder, ours or google.protobuf's."""
    return message._type.descriptor if isinstance(message, State) else type(message).DESCRIPTOR


def bytes_of(message: State | Raw) -> bytes:
    """Serialize any message or builder, whether or not its required fields are set."""
    return to_bytes(message._frozen(), False) if isinstance(message, State) else serialized(message)


def taken(message_type: MessageType, value: object, path: str) -> Any:
    """Return any message of a type as one of its class, or raise. A builder is built. `path` is for the error."""
    if full_name_of(value) != message_type.name:
        raise wrong_message(path, message_type.name, value)
    if isinstance(value, State) and value._is_builder:
        value = value._type.built(value)
    if type(value) is message_type.message_class:
        return value
    theirs = descriptor_of(value)
    if (found := why_not_taken(message_type.descriptor, theirs)) is not None:
        reason = f"expected this schema's {message_type.name}, got one with another definition: {found}"
        raise ArgumentTypeError(f"{reason}; newBuilder().mergeFrom(value) converts between versions", path=path)
    return crossed(message_type, bytes_of(value), theirs)


def crossed(message_type: MessageType, data: bytes, source: Descriptor) -> Any:
    """Parse what another version of a type has written. What this one lacks is kept as unknown fields."""
    message_type.catch_up()
    base = parsed_across(message_type.raw_class, data, source, message_type.descriptor)
    return wrap(message_type.message_class, base, len(data))


def parsed_across(raw_class: type[Raw], data: bytes, source: Descriptor, target: Descriptor) -> Raw:
    """Do the same for a class of the engine, whose type is `target`."""
    if target is source:
        return binary.parse(data, raw_class)
    from dynmsg._formats.faults import version_changes  # Here, since many programs have only one schema.

    refuse_changes(data, source, target)
    raw = binary.parse(data, raw_class)
    # Only a type that differs, or that has extensions, can know a field that the source does not.
    if difference(target, source) is not None or version_changes.may_change(source, target):
        _refuse(version_changes.first_clash(data, source, model_of(raw_class)), target)
    return raw


def equal_across(message: State, other: State | Raw) -> bool:
    """Compare a message with a namesake of another schema or of google.protobuf."""
    message_type, theirs = message._type, descriptor_of(other)
    if difference(message_type.descriptor, theirs) is not None:
        return False
    if isinstance(other, State) and message_type.can_hold_extensions:
        return equal(message, other)  # Field by field, since the two schemas may know other extensions.
    data = bytes_of(other)
    if message_type.can_hold_extensions:
        from dynmsg._formats.faults import version_changes

        message_type.catch_up()
        if version_changes.first_change(data, theirs, message_type.descriptor) is not None:
            return False
    return equal(message, parse_partial(message_type, data))


def refuse_changes(data: bytes, source: Descriptor, target: Descriptor) -> None:
    """Refuse, unless guesses are allowed, a message's bytes in which another version would read a changed value."""
    if target is not source:
        from dynmsg._formats.faults import version_changes

        _refuse(version_changes.first_change(data, source, target), target)


def _refuse(change: Error | None, target: Descriptor) -> None:
    if change is not None:
        reason = f"between two versions of {target.full_name}, {change.reason}"
        instead = "convert it by names with from_dict(cls, to_dict(message))"
        refuse_unless_allowed("guess", reason, path=change.path, instead=instead)
