"""The results of `select`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._displayed import DisplayedList, short_repr
from dynmsg._messages.content.printing import REDACTED
from dynmsg._paths.places import Place
from dynmsg._paths.stand_ins import is_stand_in


class Match:
    """One place that a path matches. It unpacks as `path, value`."""

    __slots__ = ("_place",)

    def __init__(self, place: Place) -> None:
        self._place = place
        object_primitives.untrack(self)

    @property
    def path(self) -> str:
        """The concrete path, which matches just this place."""
        return self._place.path()

    @property
    def value(self) -> Any:
        """The value, as an attribute would give it.

        That of an unknown field is an int, bytes or a group's fields. Inside a `Struct` it is a plain value, and for a
        row a dict of such, as `to_dict` has them.
        """
        return self._place.exported()

    @property
    def field(self) -> Any:
        """The descriptor of the field that the value is, or is an element of. None if the schema declares none."""
        field = self._place.field
        return None if field is None or is_stand_in(field) else field.descriptor

    def __iter__(self) -> Iterator[Any]:
        return iter((self.path, self.value))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Match):
            return NotImplemented
        ours, theirs = self.value, other.value
        are_nan = ours != ours and theirs != theirs
        return self.path == other.path and bool(ours == theirs or are_nan)

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"Match({self.path!r}, {REDACTED if self._is_secret() else short_repr(self.value)})"

    def _repr_html_(self) -> str:
        return DisplayedList([self])._repr_html_()

    def _is_secret(self) -> bool:
        from dynmsg._paths.query.rows import RowSlot

        place = self._place
        if isinstance(place.slot, RowSlot):
            return any(cell.is_secret() or _holds_secrets(cell) for column in place.value for cell in column)
        return place.is_secret()


def _holds_secrets(place: Place) -> bool:
    """A row has plain values, which do not hide their redacted fields as messages do."""
    is_message = place.slot.message_type is not None or (place.field is not None and place.field.holds_messages)
    return is_message and REDACTED in str(place.exported())


def matches_at(places: list[Place]) -> list[Match]:
    return DisplayedList([Match(place) for place in places])
