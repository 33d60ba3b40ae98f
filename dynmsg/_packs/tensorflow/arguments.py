"""Checks that the TensorFlow functions share. Types go by full name, so any version's schema will do."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from dynmsg._documents.pack import bundled
from dynmsg._errors import ArgumentTypeError, missing_extra
from dynmsg._messages.interface import Message, checked_message


def type_name(message: Message) -> str:
    """Return a message's full name, without TensorFlow's package."""
    return str(message.getDescriptorForType().full_name).removeprefix("tensorflow.")


def checked_as(message: Message, *names: str) -> Any:
    """Return the argument of a public function if it is a message of one of these types."""
    given = checked_message(message).getDescriptorForType().full_name
    if given not in [f"tensorflow.{name}" for name in names]:
        listed = " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        raise ArgumentTypeError(f"expected TensorFlow's {listed}, got {given}")
    return message


def converted(message: Message, cls: Any) -> Any:
    """Return a message as another version's class for it. Fields that this one lacks are kept as unknown fields."""
    return message if type(message) is cls else cls.parseFrom(message.toByteArray())


def current(message: Message) -> Any:
    """Return a message as the bundled schema's class for it."""
    return converted(message, bundled_class(type_name(message)))


def bundled_class(name: str) -> Any:
    """Return the bundled schema's class for a name without TensorFlow's package."""
    return bundled("tensorflow")[f"tensorflow.{name}"]


def array_module(name: str = "numpy") -> Any:
    """Import a module of the extra `numpy`. Not done on import, so that `from dynmsg.tf import *` needs no extra."""
    try:
        return import_module(name)
    except ImportError:
        raise missing_extra("working with arrays", "numpy") from None
