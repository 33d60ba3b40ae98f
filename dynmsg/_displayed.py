"""How dynmsg's objects appear in a notebook."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, Protocol

from dynmsg import _hooks

_ELEMENTS = 20
_WIDTH = 1000


def short_repr(value: object, levels: int = 2) -> str:
    """Return a `repr` in which long lists, maps and strings are cut."""
    if isinstance(value, (str, bytes)):
        start = repr(value[:_WIDTH])
        return start + "..." if len(value) > _WIDTH else start
    if not isinstance(value, (list, dict)) and not (isinstance(value, Displayed) and isinstance(value, Collection)):
        return repr(value)
    shown = _ELEMENTS if levels else 0
    if isinstance(value, Mapping):
        parts = [f"{short_repr(key)}: {short_repr(value[key], levels - 1)}" for key in islice(value, shown)]
    else:
        parts = [short_repr(element, levels - 1) for element in islice(value, shown)]
    if len(value) > shown:
        parts.append(f"... {len(value) - shown:,} more")
    text = ", ".join(parts)
    return f"{{{text}}}" if isinstance(value, Mapping) else f"[{text}]"


class PrettyPrinter(Protocol):
    """What IPython passes to `_repr_pretty_`."""

    def text(self, text: str, /) -> None: ...


class Displayed:
    """A base for what a notebook shows as a tree. A notebook also stores a plain text, which must be as short."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return _hooks.html_of(self)

    def _repr_pretty_(self, printer: PrettyPrinter, is_cycle: bool) -> None:
        printer.text(short_repr(self))


class DisplayedDict(Displayed, dict[str, Any]):
    """A report of plain values. It pickles as a plain dict."""

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class DisplayedList(Displayed, list[Any]):
    """A list of matches or of plain values. It pickles as a plain list."""

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)
