"""Serializing a user's google.protobuf message, which may be nested to any depth.

The engine recurses in C. It gives up at 65,535 levels, but an ordinary stack overflows long before that.
"""

from __future__ import annotations

import sys
from collections import ChainMap

from google.protobuf import message as engine

from dynmsg._descriptors.engine import PURE_PYTHON, Descriptor, Raw
from dynmsg._descriptors.pools import notes_on
from dynmsg._errors import InvalidProtocolBufferException
from dynmsg._first_use import LOCK
from dynmsg._wire.wire import MAX_DEPTH

_FEW = 40  # Visiting this many messages takes about as long as starting a thread.
_UNBOUNDED = MAX_DEPTH + 1
_STACK = 128 << 20  # Over twice what 65,535 levels take. Only the pages that are used cost memory.


def serialized(plain: Raw) -> bytes:
    """Return a message's bytes, whether or not its required fields are set."""
    cls = type(plain)
    try:
        if PURE_PYTHON or not _may_be_deep(cls.DESCRIPTOR) or _is_shallow(plain, _FEW):
            return bytes(cls.SerializePartialToString(plain))
        if (data := _on_large_stack(plain)) is not None:
            return data
        if _is_shallow(plain, sys.maxsize):
            return bytes(cls.SerializePartialToString(plain))
    except (engine.EncodeError, RecursionError, ValueError):  # Before protobuf 6, the engine raises the last.
        pass
    reason = f"nesting is deeper than the limit of {MAX_DEPTH} levels, or the message is past the limit of 2 GiB"
    raise InvalidProtocolBufferException(reason, path=cls.DESCRIPTOR.full_name)


def _may_be_deep(descriptor: Descriptor) -> bool:
    """Say whether a type leaves room for more levels than the limit."""
    known = notes_on(descriptor).facts[_most_levels]
    if descriptor.full_name not in known:
        known.update(_most_levels(descriptor, known))
    return known[descriptor.full_name] > MAX_DEPTH


def _most_levels(root: Descriptor, known: dict[str, int]) -> dict[str, int]:
    """Return how many levels a type can have below it, and so each type within it that is not known yet.

    A type that contains itself has no bound, and nor has one that an extension may be declared for at any time.
    """
    found = ChainMap[str, int]({}, known)
    pending = [(root, False)]
    while pending:
        holder, are_children_done = pending.pop()
        children = [field.message_type for field in holder.fields if field.message_type is not None]
        if are_children_done:
            found[holder.full_name] = max((found[child.full_name] + 1 for child in children), default=0)
        elif holder.full_name not in found:
            found[holder.full_name] = _UNBOUNDED  # This is what a child finds that leads back here.
            if not holder.extension_ranges:
                pending.append((holder, True))
                pending += [(child, False) for child in children]
    return dict(found.maps[0])


def _is_shallow(plain: Raw, most: int) -> bool:
    """Say whether a message is known to be within the limit after a visit to at most so many of its children."""
    pending = [(plain, 0)]
    while pending:
        message, depth = pending.pop()
        for field, value in type(message).ListFields(message):
            if field.message_type is None:
                continue
            children = (value,) if isinstance(value, engine.Message) else value
            most -= len(children)
            if most < 0 or depth >= MAX_DEPTH:
                return False
            if children is value and hasattr(value, "values"):
                if bytes in map(type, value):  # The engine cannot look up a key that is not UTF-8.
                    return False
                children = value.values()
            pending += [(child, depth + 1) for child in children if isinstance(child, engine.Message)]
    return True


def _on_large_stack(plain: Raw) -> bytes | None:
    """Serialize in a thread whose stack the engine cannot overflow. Return None if no such thread can start."""
    import threading

    outcome: list[bytes | Exception] = []

    def run() -> None:
        try:
            outcome.append(type(plain).SerializePartialToString(plain))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=run)
    try:
        with LOCK:  # The size is a setting of the whole process.
            usual = threading.stack_size(_STACK)
            try:
                thread.start()
            finally:
                threading.stack_size(usual)
    except (RuntimeError, ValueError):
        return None
    thread.join()
    if isinstance(result := outcome.pop(), Exception):
        raise result
    return result
