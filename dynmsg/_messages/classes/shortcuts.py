"""A type's own `newBuilder`, `build` and `toByteArray`, for the commonest case: a new message of scalars.

Its time goes to looking things up, which a closure has at hand. Every other case goes to the inherited method.
"""

from __future__ import annotations

from functools import update_wrapper
from typing import Any

from google.protobuf import message as engine

from dynmsg._messages.classes.builder import Builder
from dynmsg._messages.classes.message import Message
from dynmsg._messages.storage.base import NO_BASE
from dynmsg._messages.storage.core import new
from dynmsg._wire.wire import MAX_SIZE


def add_shortcuts(cls: Any) -> None:
    message_type = cls._type
    if message_type.required:
        return
    builder_class, raw_class, empty = cls.Builder, message_type.raw_class, message_type.empty
    are_scalars, serialize = message_type.scalar_keys.issuperset, raw_class.SerializePartialToString

    def newBuilder(owner: type, prototype: object = None) -> object:
        if prototype is not None:
            return super(cls, owner).newBuilder(prototype)
        builder = new(builder_class)
        builder._base = empty
        builder._changes = {}
        builder._facts = NO_BASE
        builder._watch = None
        return builder

    def build(self: Builder) -> object:
        if self._base is not empty or not are_scalars(self._changes):
            return Builder.build(self)
        message = new(cls)
        message._base = empty
        message._changes = message._scalars = self._changes.copy()
        message._facts = NO_BASE
        return message

    def toByteArray(self: Any) -> object:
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
