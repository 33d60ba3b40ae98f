"""`View`: a message's natural value, such as a time for a `Timestamp` or an array for a tensor.

A view only describes its type. Constructors, paths, diffs, tables, stubs and `to_dict` each ask it what they need, so
a new view works in all of them. `view_lookup.py` finds the view of a type.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from dynmsg._messages.storage.core import MessageType, State

Route = tuple[str, ...]  # The names of the fields that lead from a message down to a list or a map.


class Listed(NamedTuple):
    """The values of a `Computed` list. If there are fewer than its `size`, the last one repeats.

    With `is_lazy`, there are as many as that, and they are unpacked only when they are asked for.
    """

    values: Sequence[Any]
    size: int
    is_lazy: bool = False


class Computed:
    """A list that a message has, but does not store as one: a tensor's values, which may be packed into bytes.

    Attributes:
        kinds: What its elements can be: names of protobuf's scalar types, or `complex`.
        fields: The names of the real fields that it is stored in.
    """

    kinds: Sequence[str]
    fields: Sequence[str]

    def kind(self, message: Any) -> str | None:
        """Return the kind of a message's list, or None if it has no such list."""
        raise NotImplementedError

    def read(self, message: Any) -> Listed:
        raise NotImplementedError

    def write(self, builder: Any, values: Sequence[Any]) -> None:
        """Store a new list, or raise and change nothing."""
        raise NotImplementedError

    def replace(self, builder: Any, changes: Mapping[int, Any]) -> None:
        """Do the same for some values, by their indexes. It is called only for a list that was read as lazy."""
        raise NotImplementedError

    def is_elsewhere(self, message: Any) -> bool:
        """Say whether the list lies outside the message, so that even writing its own values is a change."""
        return False


class View:
    """The base of all views. Its methods take messages and builders, whose fields are made at run time.

    Attributes:
        needs: The fields that a type must have, since a schema is free to use its name for something else.
        expected: What `takes` takes, in words for an error.
        annotation: The same for a stub.
        members: Names that paths and constructors take beside the real fields. Each is a list: a computed one, or
            the one that is set among some real ones.
        to_map: The map in which a path looks up keys, and names that are not fields.
        to_list: The list in which a path looks up indexes.
        whole: The member that is all of its plain value, if one is.
        wraps: The scalar field that is all of its plain value, if one is.
        is_one_value: Whether a diff reports a change of the message as a whole, and not of its fields.
        is_comparable: Whether a condition can compare it with a literal, through `wraps` or `scalars`.
    """

    needs: Sequence[str] = ()
    expected = ""
    annotation = ""
    members: Mapping[str, Computed | Sequence[Route]] = MappingProxyType({})
    to_map: Route = ()
    to_list: Route = ()
    whole = wraps = ""
    is_one_value = is_comparable = False

    def takes(self, message_type: MessageType, value: object) -> bool:
        """Say whether a caller's object is meant as a plain value. A dict that is not is read as the fields."""
        return False

    def message(self, message_type: MessageType, value: object, path: str, depth: int) -> State:
        """Return the message for a plain value, or raise. `path` names the place in an error."""
        raise NotImplementedError

    def replacing(self, old: Any, new: Any) -> object:
        """Return the message for a plain value that takes the place of `old`. `new` is what `message` gave for it.

        What a plain value does not say may stay, such as a tensor's name.
        """
        return new

    def plain(self, message: Any) -> object:
        """Return a message's plain value, or `NotImplemented` if only its fields can say what it holds."""
        return NotImplemented

    def scalars(self, message: Any) -> Sequence[object]:
        """Return what a condition compares: one scalar, or several for a list, which stands for its elements."""
        raise NotImplementedError

    def texts(self, message: Any) -> Sequence[str]:
        """Return what `=~` searches."""
        return [scalar for scalar in self.scalars(message) if isinstance(scalar, str)]

    def fill(self, builder: Any, members: Mapping[str, Sequence[object]]) -> None:
        """Set the members that a constructor was given, after the real fields."""
        for name, member in self.members.items():
            if name in members and isinstance(member, Computed):
                member.write(builder, members[name])

    def is_telling(self, message: Any) -> bool:
        """Say whether the fields agree in a way that data of another type would not by chance. Detection asks this."""
        return False

    def summary(self, message: Any) -> dict[str, object] | None:
        """Return the short form that `show` prints in the place of the fields, if there is one."""
        return None
