"""Editing a JSON file so that it holds another message."""

from __future__ import annotations

from dynmsg._descriptors.engine import Raw
from dynmsg._formats.json.json_out import printed


def rewrite(source: str, new: Raw, *, old: Raw = None, keep_zeros: bool = True, ignore_unknown: bool = False) -> str:
    """Return a text that parses to `new`. The layout is not kept yet."""
    return printed(new)[0].decode()
