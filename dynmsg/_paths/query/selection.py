"""Reading by path: `select`, `get`, and the error for a path that matches nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from dynmsg._descriptors.locations import quoted
from dynmsg._errors import NoMatchError, PathError, brief, nearest
from dynmsg._messages.interface import Message, MessageType, State, checked_message, type_of
from dynmsg._paths.current_file import refuse_file
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import READ
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.matches import Match, matches_at
from dynmsg._paths.scanner import Variables
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.syntax_tree import Path, PathStep
from dynmsg._paths.walking.misses import quietly
from dynmsg._schema.schema import Schema


def bound(path: Path, message_type: MessageType, purpose: str = READ, schemas: Sequence[Schema] = ()) -> Binding:
    return Binding(path, MessageSlot(message_type), purpose, schemas=schemas)


def _for_running(path: Path, message_type: MessageType) -> Binding:
    refuse_file(path)
    return Binding(path, MessageSlot(message_type), READ, is_lazy=True)


def _new_cache() -> Callable[[str, MessageType, int], Binding]:
    """Return a cache of the latest paths. Each schema has its own, which is freed with it."""

    @lru_cache(maxsize=32)
    def remembered(path: str, message_type: MessageType, revision: int) -> Binding:
        """The schema's revision is only part of the cache's key: new files can give a path new matches."""
        return _for_running(parse_path(path), message_type)

    return remembered


def _binding(message: Message, path: str, variables: Variables) -> Binding:
    message_type = type_of(message)
    if variables is None and isinstance(path, str):
        remembered = message_type.memory.kept(_new_cache)
        binding = remembered(path, message_type, message_type.types.revision)
        binding.warned.clear()
        return binding
    return _for_running(parse_path(path, variables), message_type)


def select(message: Message, path: str, *, variables: Mapping[str, object] | None = None) -> list[Match]:
    """Return all that a path matches, in the order of indexes and keys. A descent goes from the top down.

    A field that has presence matches only if it is set. `$name` in a key or a condition stands for `variables[name]`.

    Raises:
        PathError: The path is not well formed, or does not fit the message's type.
    """
    message = checked_message(message)
    return matches_at(_binding(message, path, variables).run(message))


def get(message: Message, path: str, *, variables: Mapping[str, object] | None = None) -> Any:
    """Return the value of a path that matches exactly once.

    Raises:
        NoMatchError: It matches nothing.
        PathError: It matches several places, is not well formed, or does not fit the message's type.
    """
    message = checked_message(message)
    binding = _binding(message, path, variables)
    places = binding.run(message)
    if not places:
        raise no_match(binding.path, message)
    if len(places) > 1:
        reason = f"expected one match, got {len(places)}, starting with {places[0].path()}; select() returns them all"
        raise PathError(reason, path=binding.path.text)
    return places[0].exported()


@quietly()
def no_match(path: Path, message: State | None = None, schemas: Sequence[Schema] = ()) -> NoMatchError:
    """Make the error for a path without matches. Given the message, it says at which step they ran out."""
    reason = "matches nothing"
    if message is not None:
        reason += _where_it_ends(path, message, schemas)
    return NoMatchError(reason, path=path.text)


def _where_it_ends(path: Path, message: State, schemas: Sequence[Schema]) -> str:
    """Find the longest start of a path that matches. If that is one place, say why the next step fails there."""
    for count in reversed(range(len(path.steps))):
        start = path._replace(steps=path.steps[:count])
        if places := bound(start, type_of(message), READ, schemas).run(message):
            return _why(path.steps[count], places[0]) if len(places) == 1 else ""
    return ""


def _why(step: PathStep, place: Place) -> str:
    """Say why a step leads nowhere from a place."""
    where = "the message" if place.parent is None else place.path()
    if place.slot.message_type:
        return _why_in_message(step, place, place.slot.message_type, where)
    if step.kind == "key" and isinstance(place.slot, MapSlot):
        return _keys_of(where, place.value.keys())
    if step.kind != "descent" and isinstance(place.slot, ListSlot):
        size = len(place.value)
        reason = f": {where} has {size} {'element' if size == 1 else 'elements'}"
        return f"{reason}, and none fits" if step.kind == "condition" else reason
    return ""


def _why_in_message(step: PathStep, place: Place, message_type: MessageType, where: str) -> str:
    if step.kind == "descent" and step.argument.kind == "name":
        return _of_misspelling(step.argument.argument, message_type)
    if step.kind == "name" and (field := message_type.find(step.argument)):
        rival = field.oneof.which(place.value) if field.oneof else None
        return f": {where} has no {field.key}, but {rival.key}" if rival else f": {where} has no {field.key} set"
    if step.kind in ("name", "key") and message_type.well_known:
        plain = message_type.view.plain(place.value)
        if isinstance(plain, dict):
            return _keys_of(where, list(plain))
        if message_type.well_known != "Any":
            return f": {where} is {brief(plain)}"
    return ""


def _of_misspelling(name: str, start: MessageType) -> str:
    """A descent is not refused for a name that no field has, if a `Struct` could have it as a key."""
    names = {field.name for descriptor in start.reachable.values() for field in descriptor.fields}
    other = None if name in names else nearest(name, names)
    return f": no field has this name, but one is called {other}" if other else ""


def _keys_of(where: str, keys: Sequence[object]) -> str:
    if not keys:
        return f": {where} is empty"
    first = [quoted(key)[:40] for key in keys[:8]]
    if len(keys) > 8:
        first.append("...")
    return f": {where} has only the keys {', '.join(first)}"
