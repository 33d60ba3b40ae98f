"""Checking the arguments of the pack's functions. Types are compared by name, so any TensorFlow version's will do.

The pack's annotations name the bundled classes, such as `tf.NodeDef`, whose stubs the build generates.
"""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from dynmsg import Schema
from dynmsg._errors import ArgumentTypeError
from dynmsg._messages.interface import Message, checked_message, type_of
from dynmsg._packs.tensorflow import PACK
from dynmsg._tensors.versions import converted

FilePath = str | os.PathLike[str]


def type_name(message: Message) -> str:
    """Return a message's full name, without TensorFlow's package."""
    return type_of(checked_message(message)).name.removeprefix("tensorflow.")


def checked_as(message: Message, *names: str) -> Any:
    """Return the argument of a public function if it is a message of one of these types."""
    message = checked_message(message)
    given = type_of(message).name
    if not (given.startswith("tensorflow.") and given.removeprefix("tensorflow.") in names):
        expected = f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
        raise ArgumentTypeError(f"expected TensorFlow's {expected}, got {given}")
    return message


def as_bundled(message: Message) -> Any:
    """Return a message as the bundled schema's class for it."""
    return converted(message, class_named(type_name(message)))


def class_named(name: str, schema: Schema | None = None) -> type[Any]:
    """Return a schema's class for a name without TensorFlow's package. By default the schema is the bundled one."""
    return _bundled_class(name) if schema is None else PACK.class_named(name, schema)


@cache
def _bundled_class(name: str) -> type[Message]:
    return PACK.class_named(name)
