"""The choices that a caller has in how a message is printed."""

from __future__ import annotations

from typing import NamedTuple


class Style(NamedTuple):
    """The fields are the keywords of `encode`. The first is for text format, and the others are for JSON and YAML."""

    unknown_fields: bool = False
    proto_names: bool = False
    defaults: bool = False
    enum_numbers: bool = False
    compact: bool = False
    bytes: str | None = None


USUAL = Style()
BYTES_STYLES = ("base64", "text")
