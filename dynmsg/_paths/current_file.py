"""What `@file` stands for."""

from __future__ import annotations

from contextvars import ContextVar

from dynmsg._paths.scanner import position_of
from dynmsg._paths.syntax_tree import Path

CURRENT_FILE = ContextVar("the name of the record's file", default="")  # A document sets it before it runs a path.


def refuse_file(path: Path) -> None:
    """Raise if a path or a statement has `@file`, though it runs on a message alone."""
    if (at := position_of("@file", path.source)) is not None:
        raise path.error(at, "@file is known only in a document, as dynmsg.open returns it")
