"""Lines and columns, for errors."""

from __future__ import annotations


def line_and_column(source: str, position: int) -> dict[str, int]:
    """Return the place of a character, as an error's facts. A line ends at LF, CRLF or CR."""
    ends = source.count("\n", 0, position) + source.count("\r", 0, position) - source.count("\r\n", 0, position)
    start = max(source.rfind("\n", 0, position), source.rfind("\r", 0, position)) + 1
    return {"line": ends + 1, "column": position - start + 1}
