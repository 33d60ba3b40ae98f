"""Finding a value in a text by its route, and putting the text of another value in its place."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import ParseError
from dynmsg._formats.any_content import content_field
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.trails import CONTENT, Route, step_of
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry
from dynmsg._formats.protojson import tree, tree_scalars
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.text.text_in import Item, TextParser
from dynmsg._formats.text.text_literals import comments_in

_V = TypeVar("_V")


@dataclass
class Spot(Generic[_V]):
    """One value with its name or its dash, and any comma after it.

    Attributes:
        following: Where the next element of its list starts, if there is one.
        value: What the syntax knows of the value itself.
    """

    field: FieldModel
    start: int
    end: int
    following: int | None
    value: _V


class Spots(Generic[_V]):
    """The values of one text, which must be valid. Changes are collected in `splicer`."""

    splicer: Splicer

    def find(self, route: Route) -> Spot[_V] | None:
        """Return None if the value is not written, or not in one place of its own."""
        raise NotImplementedError

    def comments_in(self, spot: Spot[_V], *, with_value: bool) -> list[str]:
        """Return the comments between a spot's start and its end, with or without those in its value's own text."""
        raise NotImplementedError

    def paste(self, spot: Spot[_V], other: Spots[_V], source: Spot[_V], *, verbatim: bool) -> tuple[bool, bool]:
        """Give a spot the value of one in another text, with what was skipped in it, and if `verbatim` as written.

        Say whether that was done, and whether the comments in the value came along.
        """
        raise NotImplementedError

    def takes_comment(self, spot: Spot[_V]) -> bool:
        """Say whether a comment can follow a spot on its last line."""
        return self.splicer.line_end(spot.end) is not None

    def check_strictly(self, spot: Spot[_V]) -> None:
        """Raise the `ParseError` for the first name that was skipped in a message, if there is one."""
        raise NotImplementedError

    def skipped_in(self, spot: Spot[_V]) -> ParseError | None:
        try:
            self.check_strictly(spot)
        except ParseError as error:
            return error
        return None


class TextValue(NamedTuple):
    """A value in the text format, and the depth of the message that has it. A map's entry may have no `item`."""

    item: Item | None
    depth: int


class TextSpots(Spots[TextValue]):
    def __init__(self, source: str, model: TypeModel, ignore_unknown: bool) -> None:
        self.splicer = Splicer(source)
        self._model, self._parser = model, TextParser(source, ignore_unknown)
        self._parts: dict[Route, dict[Route, Spot[TextValue]]] = {}  # By a message's route, and from there.

    def find(self, route: Route) -> Spot[TextValue] | None:
        spot, done = None, 0
        while done < len(route):
            if route[:done] not in self._parts:
                self._parts[route[:done]] = self._parts_of(spot)
            parts = self._parts[route[:done]]
            steps = route[done : done + 1] if route[done : done + 1] in parts else route[done : done + 2]
            if (spot := parts.get(steps)) is None:
                return None
            done += len(steps)
        return spot

    def _parts_of(self, holder: Spot[TextValue] | None) -> dict[Route, Spot[TextValue]]:
        if holder is None:
            model, start, depth = self._model, 0, 0
        elif holder.value.item and holder.field.holds_messages:
            model, start, depth = holder.field.value_field.message_type, holder.value.item.start, holder.value.depth + 1
        else:
            return {}
        written: dict[FieldModel, list[tuple[int, int, Item]]] = {}
        for statement in self._parser.statements_at(model, start, depth):
            if statement.field is None:
                continue
            is_listed = self._parser.source[statement.value_start] == "["
            for item in statement.items:
                start, comma = (item.start, item.comma) if is_listed else (statement.start, statement.end - 1)
                end = _with_comma(self._parser.source, item.end, comma)
                written.setdefault(statement.field, []).append((start, end, item))
        parts: dict[Route, Spot[TextValue]] = {}
        for field, values in written.items():
            for index, (start, end, item) in enumerate(values):
                steps: Route = (field.number, index) if field.repeated else (step_of(field),)
                value = TextValue(item, depth)
                if field.is_map:
                    steps = field.number, self._parser.message_at(field.message_type, item.start, depth + 1).key
                    inside = self._parser.statements_at(field.message_type, item.start, depth + 1)
                    items = (part.items[0] for part in inside if part.field is field.value_field)
                    value = TextValue(next(items, None), depth + 1)
                following = values[index + 1][0] if index + 1 < len(values) else None
                parts[steps] = Spot(field, start, end, following, value)
        return parts

    def comments_in(self, spot: Spot[TextValue], *, with_value: bool) -> list[str]:
        source, item = self.splicer.source, spot.value.item
        if with_value or item is None:
            return comments_in(source[spot.start : spot.end])
        return comments_in(source[spot.start : item.start]) + comments_in(source[item.end : spot.end])

    def paste(
        self, spot: Spot[TextValue], other: Spots[TextValue], source: Spot[TextValue], *, verbatim: bool
    ) -> tuple[bool, bool]:
        old, new = spot.value.item, source.value.item
        if old is None or new is None or not source.field.holds_messages:
            return False, False
        text = other.splicer.source[new.start : new.end]
        if "<<" not in text:  # The lines of such a string must stay as they are.
            text = self.splicer.indented(text, other.splicer.indent(new.start), self.splicer.indent(old.start))
        self.splicer.replace(old.start, old.end, text)
        return True, True

    def check_strictly(self, spot: Spot[TextValue]) -> None:
        if item := spot.value.item:
            model = spot.field.value_field.message_type
            TextParser(self.splicer.source).message_at(model, item.start, spot.value.depth + 1)


class TreeSpots(Spots[Entry]):
    """The values of JSON, and with `YamlSpots` of YAML."""

    def __init__(self, editor: Editor, model: TypeModel) -> None:
        self.splicer = editor.splicer
        self.editor, self._model = editor, model
        self._reader = Reader(json=editor.is_json)
        self._parts: dict[Route, dict[Hashable, Spot[Entry]]] = {}

    def find(self, route: Route) -> Spot[Entry] | None:
        spot, is_collection = None, False
        for done, step in enumerate(route):
            if route[:done] not in self._parts:
                if spot and is_collection:
                    self._parts[route[:done]] = self._elements(spot)
                elif spot and not spot.field.holds_messages:
                    return None
                else:
                    model = spot.field.value_field.message_type if spot else self._model
                    self._parts[route[:done]] = self._fields(model, spot.value if spot else self.editor.root)
            if (spot := self._parts[route[:done]].get(step)) is None:
                return None
            is_collection = spot.field.repeated and not is_collection
        return spot

    def _spot(self, field: FieldModel, entry: Entry, following: Entry | None = None) -> Spot[Entry]:
        end = _with_comma(self.editor.source, entry.end, entry.comma)
        return Spot(field, entry.start, end, following.start if following else None, entry)

    def _fields(self, model: TypeModel, holder: Entry) -> dict[Hashable, Spot[Entry]]:
        if model.well_known in ("Struct", "ListValue", "Value"):  # The one field that is set stands for the message.
            return {field.number: self._spot(field, holder) for field in model.fields}
        if holder.value.kind != "mapping":
            return {}
        entries = {entry.key.node: entry for entry in self.editor.entries(holder.value) if entry.key}
        if model.well_known == "Any":
            content = content_field(model, str(entries["@type"].value.node)) if "@type" in entries else None
            if content is None or not content.message_type.well_known:
                return {CONTENT: self._spot(content, holder)} if content else {}
            return {CONTENT: self._spot(content, entries["value"])} if "value" in entries else {}
        fields = ((self.editor.field_of(model, key), entry) for key, entry in entries.items())
        return {field.number: self._spot(field, entry) for field, entry in fields if field}

    def _elements(self, holder: Spot[Entry]) -> dict[Hashable, Spot[Entry]]:
        field, part = holder.field, holder.value.value
        if part.kind != ("mapping" if field.is_map else "list"):
            return {}
        entries = [entry for entry in self.editor.entries(part) if is_value(entry, field.value_field)]
        parts: dict[Hashable, Spot[Entry]] = {}
        for index, (entry, following) in enumerate(zip(entries, [*entries[1:], None], strict=False)):
            parts[self._reader.key(entry.key.node, field) if entry.key else index] = self._spot(field, entry, following)
        return parts

    def comments_in(self, spot: Spot[Entry], *, with_value: bool) -> list[str]:
        return []

    def paste(
        self, spot: Spot[Entry], other: Spots[Entry], source: Spot[Entry], *, verbatim: bool
    ) -> tuple[bool, bool]:
        old, new = spot.value.value, source.value.value
        if new.kind == "scalar":
            return False, False
        text = other.splicer.source[new.start : new.end]
        indents = other.splicer.indent(new.start), self.splicer.indent(old.start)
        self.splicer.replace(old.start, old.end, self.splicer.indented(text, *indents))
        return True, True

    def check_strictly(self, spot: Spot[Entry]) -> None:
        self._reader.element(self.editor.tree_of(spot.value.value), spot.field)


def _with_comma(source: str, end: int, comma: int | None) -> int:
    """Return the end of a value with its comma, unless a comment lies between the two."""
    return end if comma is None or "#" in source[end:comma] else comma + 1


def is_value(entry: Entry, field: FieldModel) -> bool:
    """Say whether an item of a list or a map is one of the message's values, and no merge key or skipped name."""
    if entry.key and tree.is_merge_key(entry.key.node):
        return False
    return not tree_scalars.is_unknown_name(field, entry.value.node)


def without_space(spots: Spots[_V], spot: Spot[_V]) -> str:
    return re.sub(r"[\s,]", "", spots.splicer.source[spot.start : spot.end])
