"""A type's own `newBuilder`, `build` and `toByteArray`, for the commonest case: a new message of scalars.

Its time goes to looking things up, which a closure has at hand. Every other case goes to the inherited method.
"""

from __future__ import annotations

from functools import update_wrapper
from typing import Any

from google.protobuf import message as engine

from dynmsg._formats.wire import MAX_SIZE
from dynmsg._messages.builder import Builder
from dynmsg._messages.layout import MessageType
from dynmsg._messages.message import Message
from dynmsg._messages.state import NO_BASE, new


def add_shortcuts(layout: MessageType) -> None:
    if layout.required:
        return
    cls, builder_class, raw_class, empty = layout.message_class, layout.builder_class, layout.raw_class, layout.empty
    are_scalars, serialize = layout.scalar_keys.issuperset, layout.serialize

    def newBuilder(owner: Any, prototype: Any = None) -> Any:
        if prototype is not None:
            return super(cls, owner).newBuilder(prototype)
        builder = new(builder_class)
        builder._base = empty
        builder._changes = {}
        builder._facts = NO_BASE
        builder._watch = None
        return builder

    def build(self: Any) -> Any:
        if self._base is not empty or not are_scalars(self._changes):
            return Builder.build(self)
        message = new(cls)
        message._base = empty
        message._changes = message._scalars = self._changes.copy()
        message._facts = NO_BASE
        return message

    def toByteArray(self: Any) -> Any:
        try:
            data = serialize(raw_class(**self._scalars))
            if len(data) <= MAX_SIZE:
                return data
        except (AttributeError, TypeError, ValueError, engine.EncodeError):
            pass  # Not built above, a field named `self`, a string that is not UTF-8, or too many bytes.
        return Message.toByteArray(self)

    cls.newBuilder = classmethod(update_wrapper(newBuilder, vars(Message)["newBuilder"].__func__))
    cls.toByteArray = cls.toByteString = update_wrapper(toByteArray, Message.toByteArray)
    builder_class.build = update_wrapper(build, Builder.build)
