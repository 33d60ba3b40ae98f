"""The one printer of locations: a line and column in a text, and the path of a place in a message.

A path is made of steps: `.name` for a field, and `[0]` or `["key"]` for an element of a list or a map.
"""

from __future__ import annotations

from collections.abc import Sequence

from dynmsg._errors import Error
from dynmsg._wire.scalar_types import text_of

_LONGEST_KEY = 60  # Characters of a map key in an error.
_MOST_STEPS = 12


def line_and_column(source: str, position: int) -> dict[str, int]:
    """Return the place of a character, as an error's facts. A line ends at LF, CRLF or CR."""
    ends = source.count("\n", 0, position) + source.count("\r", 0, position) - source.count("\r\n", 0, position)
    start = max(source.rfind("\n", 0, position), source.rfind("\r", 0, position)) + 1
    return {"line": ends + 1, "column": position - start + 1}


def quoted(key: object) -> str:
    r"""Spell an index or a map key so that a path reads it back. A byte that is not UTF-8 is `\udc80` to `\udcff`."""
    if type(key) is int:
        return str(key)
    if type(key) is str and key.isprintable() and '"' not in key and "\\" not in key:
        return f'"{key}"'
    import json  # Here, because most programs never print a key, and importing it slows their start.

    if isinstance(key, bytes):
        key = key.decode(errors="surrogateescape")
    return json.dumps(key, ensure_ascii=not str(key).isprintable())


def key_step(key: object) -> str:
    """Return the step that selects exactly this index or map key."""
    return f"[{quoted(key)}]"


def brief_key_step(key: object) -> str:
    """Return such a step for an error or a warning, in which a long key is cut short."""
    if isinstance(key, (str, bytes)):
        text = text_of(key)
        key = text if len(text) <= _LONGEST_KEY else text[:_LONGEST_KEY] + "..."
    return key_step(key)


def joined(path: str, step: str) -> str:
    """Add a step to the end of a path. The root's path is empty here, and a plain name that comes first has no dot."""
    return step[1:] if not path and step[1:].isidentifier() else path + step


def prepend(error: Error, step: str) -> None:
    """Put a step in front of an error's path, as the error passes up through a field."""
    rest = error.path or ""
    if rest and not rest.startswith("["):
        rest = "." + rest
    error.path = shortened(step.removeprefix(".") + rest)


def shortened(path: str, limit: int = 240, *, head: int = 118, tail: int = 118) -> str:
    """Return a path, or only its first `head` and last `tail` characters if it is longer than the limit."""
    return path if len(path) <= limit else f"{path[:head]}...{path[-tail:]}"


def path_through(fields: Sequence[str]) -> str:
    """Join fields, each with its selector, into a path. A long one skips its middle with the descent `..name`."""
    if len(fields) > _MOST_STEPS:
        fields = [*fields[: _MOST_STEPS // 2], "", fields[-1]]
    return ".".join(fields)
