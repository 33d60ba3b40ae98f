"""What a pack knows about one type beyond its schema."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from dynmsg.display import Line

NOT_CHECKED = "not checked"  # The kind of flaw for a part that could not be read.


class Flaw(NamedTuple):
    """Something that would stop a message from working.

    Attributes:
        kind: A few words that many flaws share. An edit is refused if it leaves more of one kind than it found.
        times: How many it counts for, as where one name is taken three times.
    """

    kind: str
    message: str
    times: int = 1


class Inspector:
    """What a pack knows about one type beyond its schema: what makes a message sound, and what lies outside it.

    Each `file` is the local file that the message was read from, or None for a pipe, an open stream or a URL.

    Attributes:
        unchecked_fields: The full names of fields that `findings` never reads. An edit of only those is not judged.
    """

    unchecked_fields: frozenset[str] = frozenset()

    def findings(self, message: Any, file: str | None, is_thorough: bool) -> Iterable[Flaw]:
        """Say what would stop the message from working.

        Edits call this without `is_thorough`, and then weights are not read. With it, a part that is out of reach is a
        flaw of the kind `NOT_CHECKED`.
        """
        return ()

    def facts(self, message: Any, file: str | None) -> dict[str, Any]:
        """Return what `info` adds: `variables`, `parameters` and `largest`."""
        return {}

    def differences(self, old: tuple[Any, str | None], new: tuple[Any, str | None], tolerance: float) -> Iterable[Line]:
        """Given two messages with their files, say how the data outside them differs. Raise if it cannot be read."""
        return ()
