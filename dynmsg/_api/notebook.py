"""Messages and reports as HTML for a notebook: a bounded tree that folds, with no script.

Every piece of data is escaped. Colours are mixed with the page's own text colour, so they suit light and dark themes.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from html import escape
from itertools import islice

from dynmsg._api.document import Document
from dynmsg._errors import Error, collected_warnings
from dynmsg._messages.content.printing import REDACTED
from dynmsg._messages.interface import State, frozen, type_of
from dynmsg._messages.storage.read_only import MapView, RepeatedView
from dynmsg._paths.edit.patch import Change, Patch
from dynmsg._paths.query.matches import Match
from dynmsg._paths.slots import MessageSlot
from dynmsg._reports import outline
from dynmsg._reports.outline import Branch, Leaf, Redacting
from dynmsg.display import Line, counted, sized

_LINES = 400
_LONGEST = 200  # Characters of a key.
_RECORDS = 10
_IMAGE_BYTES = 1 << 21  # In one display. The browser scales them down, so nothing is decoded here.
_IMAGE_TYPES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg"}
_COLOURS = {"key": "#2f81f7", "string": "#2da44e", "number": "#d9730d", "name": "#a855f7"}
_STYLE = (
    ".dynmsg{font:13px/1.5 ui-monospace,Menlo,Consolas,monospace;text-align:left;overflow-wrap:anywhere}"
    ".dynmsg div,.dynmsg details details{margin-left:1.2em}.dynmsg summary{cursor:pointer;display:list-item}"
    ".dynmsg img{max-width:128px;max-height:96px;vertical-align:middle;margin:2px 0;display:inline}"
    ".dynmsg .comment{opacity:.65}"
    + "".join(f".dynmsg .{role}{{color:color-mix(in srgb,{hue} 75%,currentColor)}}" for role, hue in _COLOURS.items())
)


class _ForNotebook(Redacting):
    """An image's leaf has its address as its text."""

    _image_bytes = 0

    def plain(self, value: object, *, is_quoted: bool = False) -> Leaf:
        kind = _image_type(value) if isinstance(value, bytes) else None
        if kind is None or not isinstance(value, bytes):
            return super().plain(value, is_quoted=is_quoted)
        note = f"{kind.upper()}, {sized(len(value))}"
        if self._image_bytes + len(value) > _IMAGE_BYTES:
            return Leaf("image", "comment", f"{note}: too much to show")
        self._image_bytes += len(value)
        return Leaf(f"data:image/{kind};base64,{b64encode(value).decode()}", "image", note)

    def anything(self, value: object, depth: int = 0) -> Leaf | Branch:
        """Return the tree of a message, a match, a change, a plain value, or a list or a map of those."""
        self.spend()
        if isinstance(value, State):
            return self.value(MessageSlot(type_of(value)), frozen(value), depth)
        if isinstance(value, (Match, Change, RepeatedView, MapView)) and value._is_secret():
            return Leaf(REDACTED, "comment")
        if isinstance(value, Match):
            return self.anything(value.value, depth)
        if isinstance(value, Change):
            sides = {name: side for name in ("old", "new") if (side := getattr(value, name)) is not None}
            return self.anything(sides, depth)
        if isinstance(value, (str, bytes)) or not isinstance(value, (Mapping, Sequence)):
            is_plain = isinstance(value, (str, bytes)) or type(value) in (int, float, bool, type(None))
            return self.plain(value) if is_plain else Leaf(str(getattr(value, "name", value))[:_LONGEST], "name")
        shown = max(self.elements, 10) if depth < min(self.levels, 50) else 0
        items: list[tuple[str | None, Leaf | Branch]] = []
        if isinstance(value, Mapping):
            for key, inner in islice(value.items(), shown):
                items.append((str(key), self.anything(inner, depth + 1)))
        else:
            for element in islice(value, shown):
                items.append((_title_of(element), self.anything(element, depth + 1)))
        note = f"... {len(value) - shown:,} more of {len(value):,}" if len(value) > shown else ""
        return Branch(items, not isinstance(value, Mapping) and all(key is None for key, _ in items), note)


def _image_type(data: bytes) -> str | None:
    for start, kind in _IMAGE_TYPES.items():
        if data.startswith(start):
            return kind
    return None


def _title_of(element: object) -> str | None:
    if isinstance(element, Change):
        return f"{element.operation} {element._statement.secret_at or element.path}"
    return element.path if isinstance(element, Match) else None


def html_of(value: object) -> str:
    try:
        with collected_warnings():
            title, content = _titled(value)
            tree = outline.fitted(partial(_ForNotebook.anything, value=content), _LINES, _ForNotebook)[0]
    except Error as error:
        title, tree = type(value).__name__, Leaf(str(error), "comment")
    return f'<div class="dynmsg"><style>{_STYLE}</style>{"".join(_html(tree, [(title, "title")], 0))}</div>'


def _titled(value: object) -> tuple[str, object]:
    if isinstance(value, Document):
        title = f"{value.name}: {type_of(value.type).name if value.type else 'no records'} ({value.format})"
        if not value.is_stream:
            return title, next(iter(value), [])
        if not value.files:
            return f"{title}, not shown, since it can be read only once", []
        records = list(value.records(limit=_RECORDS))
        if len(records) == _RECORDS:
            title += f", the first {_RECORDS} records"
        return title, records
    if isinstance(value, State):
        return type_of(value).name, value
    if isinstance(value, Patch):
        return f"a patch of {counted(len(value), 'change')}", value
    if isinstance(value, Mapping):
        return counted(len(value), "entry", "entries"), value
    assert isinstance(value, Sequence)
    if len(value) and isinstance(value[0], Match):
        return counted(len(value), "match", "matches"), value
    return counted(len(value), "element"), value


def _html(node: Leaf | Branch, label: Line, depth: int) -> Iterator[str]:
    note = [(f"  # {node.note}", "comment")] if node.note else []
    has_numbers = isinstance(node, Branch) and all(_is_number(child) for _, child in node.items)
    inline = outline.flow(node, 10**9) if isinstance(node, Leaf) or has_numbers else outline.flow(node)
    if inline is not None or isinstance(node, Leaf):
        yield f"<div>{_spans([*label, (' ', ''), *(inline or ()), *note])}</div>"
        return
    hint: Line = []  # A folded message shows its first value, which is often its name.
    if depth and node.items and not node.is_list:
        first = node.items[0][1]
        if isinstance(first, Leaf) and first.role != "image":
            hint = [(f" {first.text[:60]}", "comment")]
    is_open = depth < 2 or len(node.items) == 1 or _has_image(node)
    yield f"<details{' open' if is_open else ''}><summary>{_spans([*label, *hint])}</summary>"
    for index, (key, value) in enumerate(node.items):
        own = [(f"[{index}]", "comment")] if key is None else [(key[:_LONGEST], "key"), (":", "")]
        yield from _html(value, own, depth + 1)
    yield f"<div>{_spans(note)}</div></details>" if note else "</details>"


def _is_number(node: Leaf | Branch) -> bool:
    return isinstance(node, Leaf) and (node.role == "number" or node.text == "...")


def _has_image(node: Leaf | Branch) -> bool:
    return node.role == "image" if isinstance(node, Leaf) else any(_has_image(child) for _, child in node.items)


def _spans(line: Line) -> str:
    return "".join(map(_span, *zip(*line, strict=True)))


def _span(text: str, role: str) -> str:
    if role == "image":
        return f'<img alt="an image" src="{text}">'
    if role == "title":
        return f"<b>{_text(text)}</b>"
    return f'<span class="{role}">{_text(text)}</span>' if role and text else _text(text)


def _text(text: str) -> str:
    """Notebooks typeset what lies between two dollar signs as a formula, unless a tag comes between them."""
    return escape(text.encode(errors="backslashreplace").decode()).replace("$", "<span>$</span>")
