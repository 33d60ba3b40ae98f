"""Checking the arguments of the pack's functions. Types are compared by name, so any TensorFlow version's will do."""

from __future__ import annotations

from functools import cache
from typing import Any

from dynmsg._documents.pack import bundled
from dynmsg._errors import ArgumentTypeError
from dynmsg._messages.interface import Message, checked_message, type_of
from dynmsg._schema.schema import Schema, checked_schema

# A message of TensorFlow's schema. Its fields are attributes that are made at run time, so a checker cannot know them.
TfMessage = Any


def type_name(message: Message) -> str:
    """Return a message's full name, without TensorFlow's package."""
    return str(message.getDescriptorForType().full_name).removeprefix("tensorflow.")


def checked_as(message: Message, *names: str) -> TfMessage:
    """Return the argument of a public function if it is a message of one of these types."""
    given = type_of(checked_message(message)).name
    if not (given.startswith("tensorflow.") and given.removeprefix("tensorflow.") in names):
        listed = " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        raise ArgumentTypeError(f"expected TensorFlow's {listed}, got {given}")
    return message


def converted(message: Message, cls: type[TfMessage]) -> TfMessage:
    """Return a message as another version's class for it. Fields that this one lacks are kept as unknown fields."""
    return message if type(message) is cls else cls.parseFrom(message.toByteArray())


def as_bundled(message: Message) -> TfMessage:
    """Return a message as the bundled schema's class for it."""
    return converted(message, class_named(type_name(message)))


def class_named(name: str, schema: Schema | None = None) -> type[TfMessage]:
    """Return a schema's class for a name without TensorFlow's package. By default the schema is the bundled one."""
    cls: type[TfMessage] = _bundled_class(name) if schema is None else checked_schema(schema)[f"tensorflow.{name}"]
    return cls


@cache
def _bundled_class(name: str) -> Any:
    return bundled("tensorflow")[f"tensorflow.{name}"]
