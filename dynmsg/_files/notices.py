"""Warnings, attributed to the code that called dynmsg."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from types import FrameType

from dynmsg._errors import DataWarning


def warn(file: str | None, reason: str) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("dynmsg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"{file}: {reason}" if file else reason, DataWarning, stacklevel=level)


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names, and say if there are more."""
    return ", ".join(names[:most]) + " and more" * (len(names) > most)
