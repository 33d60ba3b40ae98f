"""What lies around a place: the messages that hold it, and the list or the map that it is in."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from dynmsg._errors import PathError
from dynmsg._messages.interface import MessageType
from dynmsg._paths.inner_places import Viewed
from dynmsg._paths.places import Content, Element, Place
from dynmsg._paths.query.binder import Binder
from dynmsg._paths.scanner import position_of
from dynmsg._paths.slots import MessageSlot, Slot
from dynmsg._paths.stand_ins import is_stand_in

_T = TypeVar("_T")


def holder_of(place: Place, levels: int) -> Place | None:
    """Return the message that many levels out. Those that a path does not show, such as an Any, do not count."""
    outer: Place | None = place
    while levels and outer is not None:
        is_content, outer = isinstance(outer, Content) and not isinstance(outer, Viewed), outer.parent
        if outer is not None and outer.slot.message_type and not (is_content or _is_hidden(outer)):
            levels -= 1
    return outer


def _is_hidden(place: Place) -> bool:
    return isinstance(place, Viewed) or place.slot.spelling == ""


def key_around(place: Place, *, is_map: bool) -> object:
    """Return the key in the nearest map, or the index in the nearest list, that a place is in. Else None."""
    while place.parent is not None:
        if isinstance(place, Element) and place.field.is_map == is_map:
            return place.key
        place = place.parent
    return None


class AtHolder(Generic[_T]):
    """Something that is bound to the message which `^`, `^^` and so on stand for.

    After a descent that may be of several types. It need fit only one of them, and matches nothing in the others.

    Attributes:
        candidates: What it is for each type that the schema allows, and that it fits.
    """

    def __init__(self, binder: Binder, at: int, levels: int, slot: Slot, bind: Callable[[Slot], _T]) -> None:
        self.levels = levels
        self.types = _holder_types(binder, slot, levels)
        if not self.types:
            raise binder.path.error(at, f"{'^' * levels} leads out of the {binder.root.name}, which nothing holds")
        self._bind = bind
        self._by_type: dict[MessageType | None, _T | None] = {}
        self.candidates = binder.fitting(partial(bind, MessageSlot(message_type)) for message_type in self.types)

    def find(self, place: Place) -> tuple[Place, _T] | None:
        """Return a place's holder, and what is bound to its type."""
        holder = holder_of(place, self.levels)
        if holder is None:
            return None
        message_type = holder.slot.message_type
        if message_type not in self._by_type:
            assert message_type is not None
            try:
                self._by_type[message_type] = self._bind(MessageSlot(message_type))
            except PathError:
                self._by_type[message_type] = None
        bound = self._by_type[message_type]
        holder.resume()
        return None if bound is None else (holder, bound)


def _holder_types(binder: Binder, slot: Slot, levels: int) -> list[MessageType]:
    """Follow the fields that the path has come through. Where those do not tell, any type may be the holder."""
    fields = [field for field in binder.passed if not is_stand_in(field)]
    types = {slot.field.owner} if slot.field and not is_stand_in(slot.field) else set()
    for _ in range(levels - 1):
        types = {field.owner for field in fields if field.holds_messages and field.value_type in types}
    met = {binder.root, *(field.owner for field in fields)}
    met |= {field.value_type for field in fields if field.holds_messages}
    has_view = any(own.view and (own.view.members or own.view.to_map or own.view.to_list) for own in met)
    has_descent, has_content = (position_of(sign, binder.path.source) is not None for sign in ("..", ".("))
    if has_view or ((has_descent or has_content) and not (types and levels == 1)):
        types = met
        if has_descent:
            reachable = map(binder.root.related, binder.root.reachable.values())
            types |= {message_type for message_type in reachable if not message_type.well_known}
    return sorted(types, key=lambda message_type: message_type.name)
