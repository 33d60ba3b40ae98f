"""Finding a value in a text by its route, and putting the text of another value in its place.

This is what `rewriting.py` needs of a syntax in order to move a value. `text_spots.py`, `trees/tree_spots.py` and
`trees/yaml_spots.py` supply it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeVar

from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import ParseError
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.trails import Route

_V = TypeVar("_V")


@dataclass
class Spot(Generic[_V]):
    """One value with its name or its dash, and any comma after it.

    Attributes:
        following: Where the next element of its list starts, if there is one.
        value: What the syntax knows of the value itself.
    """

    field: FieldModel
    start: int
    end: int
    following: int | None
    value: _V


class Pasted(Enum):
    """How much of a value has come to its new place."""

    NOTHING = auto()
    VALUE = auto()  # With the names that were skipped in it, but without its comments.
    TEXT = auto()  # As it was written.


class Spots(Generic[_V]):
    """The values of one text, which must be valid. Changes are collected in `splicer`."""

    splicer: Splicer

    def find(self, route: Route) -> Spot[_V] | None:
        """Return None if the value is not written, or not in one place of its own."""
        raise NotImplementedError

    def comments_in(self, spot: Spot[_V], *, with_value: bool) -> list[str]:
        """Return the comments between a spot's start and its end, with or without those in its value's own text."""
        raise NotImplementedError

    def paste(self, spot: Spot[_V], other: Spots[_V], source: Spot[_V], *, verbatim: bool) -> Pasted:
        """Give a spot the value of one in another text, with what was skipped in it, and if `verbatim` as written."""
        raise NotImplementedError

    def parse_strictly(self, spot: Spot[_V]) -> None:
        """Parse a message without skipping any name."""
        raise NotImplementedError

    def skipped_in(self, spot: Spot[_V]) -> ParseError | None:
        """Return the error for the first name that was skipped in a message, if there is one."""
        try:
            self.parse_strictly(spot)
        except ParseError as error:
            return error
        return None

    def takes_comment(self, spot: Spot[_V]) -> bool:
        """Say whether a comment can follow a spot on its last line."""
        return self.splicer.line_end(spot.end) is not None

    def without_space(self, spot: Spot[_V]) -> str:
        """Return a spot's text without space and commas, to compare it with another."""
        return re.sub(r"[\s,]", "", self.splicer.source[spot.start : spot.end])

    def end_with_comma(self, end: int, comma: int | None) -> int:
        """Return the end of a value with its comma, unless a comment lies between the two."""
        if comma is None or "#" in self.splicer.source[end:comma]:
            return end
        return comma + 1
