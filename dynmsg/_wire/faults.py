"""What can be wrong with wire bytes. Code that must tell the cases apart looks at the class, never at the words."""

from __future__ import annotations

from dynmsg._errors import InvalidProtocolBufferException

# A field's number and wire type, the offset of its tag, the start and the stop of its value, and where the next field
# begins. A group's value is what lies between its two tags; only there do the last two differ.
Span = tuple[int, int, int, int, int, int]


class WireFault(InvalidProtocolBufferException):
    """The bytes are not a sequence of fields.

    Attributes:
        field: The field that the reader would have yielded next, if it got past that field's tag. A group's value runs
            to the end of the data, and any other value to where it should have ended.
    """

    field: Span | None = None


class Truncated(WireFault):
    """The bytes are sound as far as they go, but end inside a field."""
