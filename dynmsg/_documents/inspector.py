"""What a pack knows about one type beyond its schema."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dynmsg.display import Line


class Inspector:
    """What a pack knows about one type beyond its schema: what makes a message sound, and what lies outside it.

    Each `file` is the local file that the message was read from, or None.
    """

    def findings(self, message: Any, file: str | None, is_thorough: bool) -> Iterable[str]:
        """Say what would stop the message from working. Unless `is_thorough`, weights are not read: edits call this."""
        return ()

    def facts(self, message: Any, file: str | None) -> dict[str, Any]:
        """Return what `info` adds: `variables`, `parameters` and `largest`."""
        return {}

    def differences(self, old: tuple[Any, str], new: tuple[Any, str], tolerance: float) -> Iterable[Line]:
        """Given two messages with their files, say how the data outside them differs."""
        return ()

    def linked_files(self, message: Any, folder: str) -> Iterable[str]:
        """Name the files in a folder that must go along with the message, by their relative paths."""
        return ()
