"""Paths as a pack's recipes use them.

A recipe knows where its matches are. So what its descents cannot enter is no miss, a statement may well match
nothing, and its statements may share variables that not all of them use.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from dynmsg._messages.interface import Message, type_of
from dynmsg._paths.query.matches import Match
from dynmsg._paths.query.selection import bound, select
from dynmsg._paths.syntax import parse_condition
from dynmsg._paths.walking.misses import quietly

_M = TypeVar("_M", bound=Message)


def quiet_select(message: Message, path: str, variables: Mapping[str, object] | None = None) -> list[Match]:
    with quietly():
        return select(message, path, variables=variables)


def quiet_edit(message: _M, *statements: str | tuple[str, object], variables: Mapping[str, object] | None = None) -> _M:
    from dynmsg._paths.edit.programs import edit  # It is slow to import, and most recipes only read.

    with quietly():
        return edit(message, *statements, allow_empty=True, variables=variables)


def condition_on(
    cls: type[Message], condition: str, variables: Mapping[str, object] | None
) -> Callable[[Message], bool]:
    """Return the test for a user's condition, after checking that against a type."""
    binding = bound(parse_condition(condition, variables), type_of(cls))
    return lambda message: bool(binding.run(message))
