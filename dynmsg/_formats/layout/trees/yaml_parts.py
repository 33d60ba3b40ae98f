"""Where each part of a valid YAML document is written, from the events of PyYAML's parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from dynmsg._formats.layout.trees.tree_editor import Entry, Part
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.yaml import yaml_in

BLOCK_SCALARS = ("|", ">")  # The styles of a scalar whose lines follow a header.

_SPACE = re.compile(r"(?:\s+|#[^\r\n]*)*")
_COMMENT = re.compile(r"#[^\r\n]*")
_PROPERTY = re.compile(r"&[-\w]+|![^\s,\[\]{}]*")  # An anchor or a tag.
_HEADER = re.compile(r"(?P<indicators>[^|>]*[|>][-+0-9]*)(?P<comment>[^\r\n]*)")
_STARTS = (yaml.ScalarEvent, yaml.CollectionStartEvent)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)


@dataclass(eq=False)
class Anchor:
    """An anchor's name, its own span, what it names, and the entries whose values are its aliases."""

    name: str
    start: int
    end: int
    part: Part
    aliases: list[Entry] = field(default_factory=list)


class YamlParts:
    """The parts of the one document in a text. `root` is None if it is blank."""

    def __init__(self, source: str) -> None:
        self._source = source
        self.anchors: list[Anchor] = []
        self.targets: dict[Part, Anchor] = {}  # By alias.
        self.all_entries: list[Entry] = []
        self._by_name: dict[str, Anchor] = {}
        self.root: Entry | None = None
        self._events: Iterator[yaml.Event] = yaml.parse(source, yaml_in.LOADER)
        for event in self._events:
            if type(event) is yaml.DocumentStartEvent:
                part = self._part(next(self._events))
                if part.end > part.start:
                    self.root = Entry(None, part, part.start, part.start, None)

    def tree_of(self, part: Part) -> Node:
        """Return what a part means, with aliases and merge keys followed."""
        if part.kind == "scalar":
            return part.node
        if part.kind == "alias":
            return self.tree_of(self.targets[part].part)
        items = [self.tree_of(inner) for entry in part.entries for inner in (entry.key, entry.value) if inner]
        return yaml_in.mapping_of(items) if part.kind == "mapping" else items

    def _token(self, position: int) -> int:
        """Return the position after any space and comments."""
        match = _SPACE.match(self._source, position)
        return match.end() if match else position

    def _part(self, event: yaml.Event) -> Part:
        """Read the value that starts with an event."""
        start, end = _span(event)
        if isinstance(event, yaml.AliasEvent):
            anchor = self._by_name[str(event.anchor)]
            part = Part("alias", start, end, anchor.part.node)
            self.targets[part] = anchor
            return part

        assert isinstance(event, _STARTS)
        content = start
        anchor_span = start, start
        for written in (event.anchor, event.tag):  # They come first, in either order.
            if written and (match := _PROPERTY.match(self._source, self._token(content))):
                content = match.end()
                if match[0].startswith("&"):
                    anchor_span = match.span()

        if isinstance(event, yaml.ScalarEvent):
            if event.anchor and anchor_span[0] == start:  # A scalar's span has its tag, but not its anchor.
                start = min(self._token(anchor_span[1]), end)
            if event.style in BLOCK_SCALARS:
                end = start + len(_without_blank_lines(self._source[start:end]))
            node = tree.scalar(event.value, plain=not event.style, tag=event.tag)
            part = Part("scalar", start, end, node, event.style or "")
        else:
            part = Part("mapping" if type(event) is yaml.MappingStartEvent else "list", self._token(content), end)
            part.style = "flow" if event.flow_style else "block"
            self._fill(part)
        if event.anchor:
            anchor = Anchor(event.anchor, *anchor_span, part)
            self.anchors.append(anchor)
            self._by_name[event.anchor] = anchor
        return part

    def _fill(self, part: Part) -> None:
        """Read a collection's entries, and find its end."""
        source = self._source
        # A single pair in a list is a mapping in flow style that has no braces.
        has_brackets = part.style == "flow" and source[part.start] == ("[" if part.kind == "list" else "{")
        position = part.start + 1 if has_brackets else part.start
        while type(event := next(self._events)) not in _ENDS:
            start = self._token(position)
            if part.kind == "mapping":
                key = self._part(event)
                colon = self._token(key.end)
                head = colon + 1 if source.startswith(":", colon) else key.end
                event = next(self._events)
            else:
                key = None
                head = start + 1 if part.style == "block" else start
            entry = Entry(key, self._part(event), start, head, part)
            value_start, value_end = _span(event)
            if entry.value.kind == "scalar" and value_start == value_end:  # Nothing is written.
                entry.value.start = entry.value.end = head
            position = entry.end
            if has_brackets and source.startswith(",", comma := self._token(position)):
                entry.comma = comma
                position = comma + 1
            if entry.value.kind == "alias":
                self.targets[entry.value].aliases.append(entry)
            part.entries.append(entry)
        part.end = _span(event)[1] if has_brackets else position
        self.all_entries += part.entries


def _span(event: yaml.Event) -> tuple[int, int]:
    assert event.start_mark is not None
    assert event.end_mark is not None
    return event.start_mark.index, event.end_mark.index


def _without_blank_lines(scalar: str) -> str:
    """A block scalar's event takes in the blank lines after it. Only with `|+` are they a part of its value."""
    if re.match(r"[^|>]*[|>][0-9]?\+", scalar):
        return re.sub(r"(?:\r\n?|\n)\Z", "", scalar)
    return re.sub(r"(?<![\r\n])(?:[\r\n] *)+\Z", "", scalar)


def block_header(source: str, part: Part) -> re.Match[str] | None:
    """Match the first line of a block scalar: its `indicators`, and then any space and `comment`."""
    return _HEADER.match(source, part.start, part.end) if part.style in BLOCK_SCALARS else None


def last_scalar(part: Part) -> Part:
    """Return the scalar, the alias or the empty collection that is written last in a part."""
    while part.entries:
        part = part.entries[-1].value
    return part


def scalars_in(entry: Entry) -> Iterator[Part]:
    if entry.key:
        yield entry.key
    if entry.value.kind == "scalar":
        yield entry.value
    for inner in entry.value.entries:
        yield from scalars_in(inner)


def comments_between(source: str, start: int, end: int, spans: list[tuple[int, int]]) -> list[str]:
    """Return the comments in a range, outside some spans. Those are in order, and cover all of its scalars."""
    comments = []
    for span_start, span_end in spans:
        comments += _COMMENT.findall(source, start, span_start)
        start = span_end
    return comments + _COMMENT.findall(source, start, end)
