"""Where an error is: its line and column, and the steps of its path."""

from __future__ import annotations

from dynmsg._errors import Error


def line_and_column(source: str, position: int) -> dict[str, int]:
    """Return the place of a character, as an error's facts. A line ends at LF, CRLF or CR."""
    ends = source.count("\n", 0, position) + source.count("\r", 0, position) - source.count("\r\n", 0, position)
    start = max(source.rfind("\n", 0, position), source.rfind("\r", 0, position)) + 1
    return {"line": ends + 1, "column": position - start + 1}


def key_step(key: object) -> str:
    """Return a map key or an index as a step of a path, cut short if it is long."""
    import json

    if isinstance(key, (str, bytes)):
        text = key if isinstance(key, str) else key.decode(errors="replace")
        return f"[{json.dumps(text[:60] + '...' * (len(text) > 60), ensure_ascii=not text.isprintable())}]"
    return f"[{str(key).lower()}]"


def prepend(error: Error, step: str) -> None:
    """Put a step in front of an error's path, as it passes up through a field. A long path loses its middle."""
    rest = error.path or ""
    path = step.removeprefix(".") + ("." if rest[:1] not in ("", "[") else "") + rest
    error.path = path if len(path) <= 240 else f"{path[:118]}...{path[-118:]}"
