"""Where each part of a valid YAML document is written, from the events of PyYAML's parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from dynmsg._formats.layout.trees.tree_editor import Entry, Part
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.yaml import yaml_in

_SPACE: Any = re.compile(r"(?:\s+|#[^\r\n]*)*")
_COMMENT = re.compile(r"#[^\r\n]*")
_ENDS: Any = yaml.MappingEndEvent, yaml.SequenceEndEvent
_PROPERTY: Any = re.compile(r"&[-\w]+|![^\s,\[\]{}]*")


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
        self._events: Iterator[Any] = yaml.parse(source, yaml_in.LOADER)
        for event in self._events:
            if type(event) is yaml.DocumentStartEvent:
                first = next(self._events)
                part = self._part(first)
                if part.end > part.start:
                    self.root = Entry(None, part, part.start, part.start, None)

    def tree_of(self, part: Part) -> Node:
        """Return what a part means, with aliases and merge keys followed."""
        if part.kind == "alias":
            return self.tree_of(self.targets[part].part)
        items = [self.tree_of(each) for entry in part.entries for each in (entry.key, entry.value) if each]
        return part.node if part.kind == "scalar" else yaml_in.mapping_of(items) if part.kind == "mapping" else items

    def _token(self, position: int) -> int:
        end: int = _SPACE.match(self._source, position).end()
        return end

    def _part(self, event: Any) -> Part:
        source, start, end = self._source, event.start_mark.index, event.end_mark.index
        if type(event) is yaml.AliasEvent:
            anchor = self._by_name[str(event.anchor)]
            self.targets[part := Part("alias", start, end, anchor.part.node)] = anchor
            return part
        content, anchor_span = start, (start, start)  # A tag and an anchor may come first, in either order.
        for _ in filter(None, (event.anchor, event.tag)):
            match = _PROPERTY.match(source, self._token(content))
            content, anchor_span = match.end(), match.span() if match[0].startswith("&") else anchor_span
        if type(event) is yaml.ScalarEvent:
            start = min(self._token(anchor_span[1]), end) if event.anchor and anchor_span[0] == start else start
            if event.style in ("|", ">"):  # The event takes in the blank lines after it, which only `|+` needs.
                text = source[start:end]
                keeps_lines = re.match(r"[^|>]*[|>][0-9]?\+", text)
                end = start + len(re.sub(r"(?:\r\n?|\n)\Z" if keeps_lines else r"(?<![\r\n])(?:[\r\n] *)+\Z", "", text))
            part = Part("scalar", start, end, tree.scalar(event.value, plain=not event.style, tag=event.tag))
            part.style = event.style or ""
        else:
            part = Part("mapping" if type(event) is yaml.MappingStartEvent else "list", self._token(content), end)
            part.style = "flow" if event.flow_style else "block"
            self._fill(part)
        if event.anchor:
            self.anchors.append(anchor := Anchor(event.anchor, *anchor_span, part))
            self._by_name[event.anchor] = anchor
        return part

    def _fill(self, part: Part) -> None:
        """Read a collection's entries, and find its end."""
        source = self._source
        has_brackets = part.style == "flow" and source[part.start] == "{["[part.kind == "list"]
        position = part.start + has_brackets
        while type(event := next(self._events)) not in _ENDS:
            start, key = self._token(position), None
            if part.kind == "mapping":
                key = self._part(event)
                colon, event = self._token(key.end), next(self._events)
                head = colon + 1 if source.startswith(":", colon) else key.end
            else:
                head = start + (part.style == "block")
            entry = Entry(key, self._part(event), start, head, part)
            if entry.value.kind == "scalar" and event.start_mark.index == event.end_mark.index:  # Nothing is written.
                entry.value.start = entry.value.end = head
            position = entry.end
            if has_brackets and source.startswith(",", comma := self._token(position)):
                entry.comma, position = comma, comma + 1
            if entry.value.kind == "alias":
                self.targets[entry.value].aliases.append(entry)
            part.entries.append(entry)
        part.end = event.end_mark.index if has_brackets else position
        self.all_entries += part.entries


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
    starts, ends = [start, *(span[1] for span in spans)], [*(span[0] for span in spans), end]
    return [comment for gap in zip(starts, ends, strict=True) for comment in _COMMENT.findall(source, *gap)]
