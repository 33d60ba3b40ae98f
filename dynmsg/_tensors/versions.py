"""A framework's types in several versions of its schema: the bundled one, and any that the user has loaded."""

from typing import TypeVar

from dynmsg._messages.interface import Message

_M = TypeVar("_M", bound=Message)


def converted(message: Message, cls: type[_M]) -> _M:
    """Return a message as another version's class for it, as `mergeFrom` makes it."""
    return message if isinstance(message, cls) else cls.newBuilder().mergeFrom(message).build()
