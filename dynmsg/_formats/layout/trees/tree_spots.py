"""Finding and moving the values of a JSON text. `yaml_spots.py` adds what YAML needs."""

from __future__ import annotations

from collections.abc import Hashable

from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.any_content import content_field
from dynmsg._formats.layout.splicer import reindented
from dynmsg._formats.layout.spots import Pasted, Spot, Spots
from dynmsg._formats.layout.trails import CONTENT, Route
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry
from dynmsg._formats.protojson.tree_in import Reader

_Parts = dict[Hashable, Spot[Entry]]  # The parts of a message, a list or a map, by their steps.


class TreeSpots(Spots[Entry]):
    def __init__(self, editor: Editor, model: TypeModel) -> None:
        self.editor = editor
        self.splicer = editor.splicer
        self._model = model
        self._reader = Reader(json=editor.is_json)
        self._parts: dict[Route, _Parts] = {}  # By the route of each value that has been read.

    def find(self, route: Route) -> Spot[Entry] | None:
        spot = None
        is_collection = False  # Whether the spot is a whole list or map. Its elements have the same field.
        for done, step in enumerate(route):
            if route[:done] not in self._parts:
                self._parts[route[:done]] = self._parts_of(spot, is_collection)
            spot = self._parts[route[:done]].get(step)
            if spot is None:
                return None
            is_collection = spot.field.repeated and not is_collection
        return spot

    def _parts_of(self, holder: Spot[Entry] | None, is_collection: bool) -> _Parts:
        """Read the parts of a value, or for None those of the root."""
        if holder is None:
            return self._fields(self._model, self.editor.root)
        if is_collection:
            return self._elements(holder.field, holder.value)
        if holder.field.holds_messages:
            return self._fields(holder.field.value_field.message_type, holder.value)
        return {}

    def _fields(self, model: TypeModel, holder: Entry) -> _Parts:
        if model.well_known in ("Struct", "ListValue", "Value"):  # The one field that is set stands for the message.
            return {field.number: self._spot(field, holder) for field in model.fields}
        if holder.value.kind != "mapping":
            return {}
        entries = {entry.key.node: entry for entry in self.editor.entries(holder.value) if entry.key}
        if model.well_known == "Any":
            return self._content(model, holder, entries)
        parts: _Parts = {}
        for key, entry in entries.items():
            if field := model.field_for_key(key, self.editor.is_json):
                parts[field.number] = self._spot(field, entry)
        return parts

    def _content(self, model: TypeModel, holder: Entry, entries: dict[str, Entry]) -> _Parts:
        """The content of an Any stands beside its `@type`, but a well-known type is under `value`."""
        if "@type" not in entries:
            return {}
        field = content_field(model, str(entries["@type"].value.node))
        if field is None:
            return {}
        entry = entries.get("value") if field.message_type.well_known else holder
        return {CONTENT: self._spot(field, entry)} if entry else {}

    def _elements(self, field: FieldModel, holder: Entry) -> _Parts:
        if holder.value.kind != ("mapping" if field.is_map else "list"):
            return {}
        entries = [entry for entry in self.editor.entries(holder.value) if entry.is_value_of(field.value_field)]
        parts: _Parts = {}
        for index, entry in enumerate(entries):
            step = self._reader.key(entry.key.node, field) if entry.key else index
            following = entries[index + 1].start if index + 1 < len(entries) else None
            parts[step] = self._spot(field, entry, following)
        return parts

    def _spot(self, field: FieldModel, entry: Entry, following: int | None = None) -> Spot[Entry]:
        return Spot(field, entry.start, self.end_with_comma(entry.end, entry.comma), following, entry)

    def comments_in(self, spot: Spot[Entry], *, with_value: bool) -> list[str]:
        return []

    def paste(self, spot: Spot[Entry], other: Spots[Entry], source: Spot[Entry], *, verbatim: bool) -> Pasted:
        old, new = spot.value.value, source.value.value
        if new.kind == "scalar":
            return Pasted.NOTHING
        text = other.splicer.source[new.start : new.end]
        text = reindented(text, other.splicer.indent(new.start), self.splicer.indent(old.start))
        self.splicer.replace(old.start, old.end, text)
        return Pasted.TEXT

    def parse_strictly(self, spot: Spot[Entry]) -> None:
        self._reader.element(self.editor.tree_of(spot.value.value), spot.field)
