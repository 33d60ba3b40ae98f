"""Finding and moving the values of a text format file."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.layout.splicer import Splicer, reindented
from dynmsg._formats.layout.spots import Pasted, Spot, Spots
from dynmsg._formats.layout.trails import Route, step_of
from dynmsg._formats.text.text_in import Item, TextParser
from dynmsg._formats.text.text_literals import comments_in


class TextValue(NamedTuple):
    """A value in the text format, and the depth of the message that has it. A map's entry may have no `item`."""

    item: Item | None
    depth: int


_Parts = dict[Route, Spot[TextValue]]  # The values of one message, by their routes from it.


class TextSpots(Spots[TextValue]):
    def __init__(self, source: str, model: TypeModel, ignore_unknown: bool) -> None:
        self.splicer = Splicer(source)
        self._model = model
        self._parser = TextParser(source, ignore_unknown)
        self._parts: dict[Route, _Parts] = {}  # By the route of each message that has been read.

    def find(self, route: Route) -> Spot[TextValue] | None:
        spot = None
        done = 0
        while done < len(route):
            if route[:done] not in self._parts:
                self._parts[route[:done]] = self._parts_of(spot)
            parts = self._parts[route[:done]]
            steps = route[done : done + 1]
            if steps not in parts:  # An element takes two steps: its field, and its index or key.
                steps = route[done : done + 2]
            spot = parts.get(steps)
            if spot is None:
                return None
            done += len(steps)
        return spot

    def _parts_of(self, holder: Spot[TextValue] | None) -> _Parts:
        """Read the values of a message, or for None those of the root."""
        if holder is None:
            return self._parts_at(self._model, 0, 0)
        item, depth = holder.value
        if item is None or not holder.field.holds_messages:
            return {}
        return self._parts_at(holder.field.value_field.message_type, item.start, depth + 1)

    def _parts_at(self, model: TypeModel, opening: int, depth: int) -> _Parts:
        parts: _Parts = {}
        for field, values in self._written_values(model, opening, depth).items():
            for index, (start, end, item) in enumerate(values):
                steps: Route
                if field.is_map:
                    key = self._parser.key_at(field, item.start, depth + 1)
                    steps, value = (field.number, key), self._value_of_entry(field, item, depth + 1)
                elif field.repeated:
                    steps, value = (field.number, index), TextValue(item, depth)
                else:
                    steps, value = (step_of(field),), TextValue(item, depth)
                following = values[index + 1][0] if index + 1 < len(values) else None
                parts[steps] = Spot(field, start, end, following, value)
        return parts

    def _written_values(
        self, model: TypeModel, opening: int, depth: int
    ) -> dict[FieldModel, list[tuple[int, int, Item]]]:
        """Return the start, the end and the item of each value. Outside a list, the span takes in the name."""
        written = defaultdict(list)
        for statement in self._parser.statements_at(model, opening, depth):
            if statement.field is None:
                continue
            is_listed = self._parser.source[statement.value_start] == "["
            for item in statement.items:
                if is_listed:
                    start, end = item.start, self.end_with_comma(item.end, item.comma)
                else:
                    start, end = statement.start, self.end_with_comma(item.end, statement.end - 1)
                written[statement.field].append((start, end, item))
        return written

    def _value_of_entry(self, field: FieldModel, entry: Item, depth: int) -> TextValue:
        for statement in self._parser.statements_at(field.message_type, entry.start, depth):
            if statement.field is field.value_field:
                return TextValue(statement.items[0], depth)
        return TextValue(None, depth)

    def comments_in(self, spot: Spot[TextValue], *, with_value: bool) -> list[str]:
        source, item = self.splicer.source, spot.value.item
        if with_value or item is None:
            return comments_in(source[spot.start : spot.end])
        return comments_in(source[spot.start : item.start]) + comments_in(source[item.end : spot.end])

    def paste(
        self, spot: Spot[TextValue], other: Spots[TextValue], source: Spot[TextValue], *, verbatim: bool
    ) -> Pasted:
        old, new = spot.value.item, source.value.item
        if old is None or new is None or not source.field.holds_messages:
            return Pasted.NOTHING
        text = other.splicer.source[new.start : new.end]
        if "<<" not in text:  # The lines of such a string must stay as they are.
            text = reindented(text, other.splicer.indent(new.start), self.splicer.indent(old.start))
        self.splicer.replace(old.start, old.end, text)
        return Pasted.TEXT

    def parse_strictly(self, spot: Spot[TextValue]) -> None:
        item, depth = spot.value
        if item is not None:
            model = spot.field.value_field.message_type
            TextParser(self.splicer.source).message_at(model, item.start, depth + 1)
