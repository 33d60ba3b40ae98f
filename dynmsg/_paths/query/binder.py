"""What the modules that bind one kind of step need of a `Binding`, which in turn calls them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from dynmsg._messages.interface import Field, MessageType
from dynmsg._paths.places import Place
from dynmsg._paths.slots import Slot
from dynmsg._paths.syntax_tree import Path, PathStep
from dynmsg._paths.walking.walks import Keys, Walk
from dynmsg._schema.schema import Schema

_T = TypeVar("_T")


class Binder(Protocol):
    """`Binding` explains each member."""

    path: Path
    purpose: str
    writes: bool
    root: MessageType
    schemas: Sequence[Schema]
    slots: list[Slot]
    first_walk: Walk
    keys: Keys
    warned: set[str]
    passed: set[Field]
    descents: int
    may_repeat: bool

    @property
    def declared_slots(self) -> list[Slot]: ...
    def below(self, start: Place) -> list[Place]: ...
    def inner(self, steps: tuple[PathStep, ...], slot: Slot, purpose: str) -> Binder: ...
    def bind(self, index: int, slot: Slot) -> Walk: ...
    def field(self, index: int, field: Field) -> Walk: ...
    def selector(self, index: int, step: PathStep, slot: Slot) -> Walk: ...
    def only_if(self, index: int, step: PathStep, slot: Slot) -> Walk: ...
    def fitting(self, attempts: Iterable[Callable[[], _T]]) -> list[_T]: ...
    def may_create(self, index: int) -> bool: ...
    def must_match(self, index: int) -> bool: ...


# What a path is bound for. The purposes differ in whether a place that is not set counts as a match.
READ = "read"  # It counts if its field has no presence.
PRESENT = "present"  # It never counts.
COMPARE = "compare"  # A scalar outside a oneof counts, with its default.
COMPUTE = "compute"  # Likewise, but a list does not stand for its elements.
DELETE = "delete"  # As for READ.
UPDATE = "update"  # It counts in the last step, unless that is a descent, and in all steps before the first wide one.
WRITE = "write"  # As for UPDATE, and in a last step that is a descent too.
EXTEND = "extend"  # As for WRITE, and a message that stands for a list is that list.
