"""Carrying the difference between two messages into the parts of a JSON or YAML text."""

from __future__ import annotations

from base64 import b64encode
from collections import defaultdict

from dynmsg._descriptors.engine import Raw, RawMessage, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.any_content import unpack
from dynmsg._formats.layout import comparing, matching
from dynmsg._formats.layout.comparing import DifferingField
from dynmsg._formats.layout.guessing import note_whole
from dynmsg._formats.layout.guide import Guide
from dynmsg._formats.layout.matching import AT_START, Matched
from dynmsg._formats.layout.trails import CONTENT
from dynmsg._formats.layout.trees.habits import Habits
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry, New
from dynmsg._formats.protojson import tree, tree_scalars
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.well_known import STRING_FORMS


class TreeEdit:
    """One pass over a text, which gives the editor the changes that lead from one message to another.

    A method that returns a bool tries to change a message part by part. It returns False, with nothing done, if the
    message has to be written whole.
    """

    def __init__(self, editor: Editor, *, keep_zeros: bool) -> None:
        self._editor = editor
        self._keep_zeros = keep_zeros
        self._habits = Habits(editor.source, is_json=editor.is_json)

    def run(self, model: TypeModel, old: RawMessage, new: RawMessage, guide: Guide) -> None:
        root = self._editor.root
        if self._editor.enter(root) and not self._message(root, model, old, new, 0, guide):
            self._editor.replace(root, self._habits.message(new))

    def _value(self, entry: Entry, field: FieldModel, old: RawValue, new: RawValue, depth: int, guide: Guide) -> None:
        """Make an entry hold another value of a field. `old` is None if it holds none."""
        is_message = field.is_message and old is not None
        if is_message and entry.value.kind == "scalar" and comparing.are_same(field.message_type, old, new):
            return
        if not self._editor.enter(entry):
            return
        if is_message and self._message(entry, field.message_type, old, new, depth + 1, guide):
            return
        self._editor.replace(entry, self._habits.value(field, new, like=entry.value))

    def _message(self, entry: Entry, model: TypeModel, old: Raw, new: Raw, depth: int, guide: Guide) -> bool:
        is_mapping, form = entry.value.kind == "mapping", model.well_known
        if form == "Any":
            return is_mapping and self._any(entry, model, old, new, depth, guide)
        if form == "Value":
            return self._json_value(entry, model, old, new, depth, guide)
        changes = comparing.differing(comparing.values_of(model, old), comparing.values_of(model, new), guide.marked)
        if form in ("Struct", "ListValue"):  # It is written as its one field.
            for change in changes:
                self._collection(entry, change, depth, guide.into(change.field.number))
            return True
        if form and form not in STRING_FORMS:  # A wrapper.
            self._editor.replace(entry, self._habits.value(model.fields[0], new.value, like=entry.value))
            return True
        if is_mapping:
            self._fields(entry, model, changes, depth, guide)
        return is_mapping

    def _json_value(
        self, entry: Entry, model: TypeModel, old: RawMessage, new: RawMessage, depth: int, guide: Guide
    ) -> bool:
        """A google.protobuf.Value has parts only if it stays a mapping, or stays a list."""
        name = old.WhichOneof("kind")
        if name not in ("struct_value", "list_value") or name != new.WhichOneof("kind"):
            return False
        field = model.by_text_name[name]
        inner = guide.into(field.number)
        return self._message(entry, field.message_type, getattr(old, name), getattr(new, name), depth + 1, inner)

    def _any(self, entry: Entry, model: TypeModel, old: Raw, new: Raw, depth: int, guide: Guide) -> bool:
        own = {inner.key.node: inner for inner in self._editor.entries(entry.value) if inner.key}
        if "@type" not in own:
            return False
        before, after = unpack(model, old, depth), unpack(model, new, depth)
        if before and after:
            (field, old_content), (new_field, new_content) = before, after
            if field.type_name != new_field.type_name or tree.RAW_CONTENT_KEY in own:
                return False
            if not field.message_type.well_known:
                self._message(entry, field.message_type, old_content, new_content, depth + 1, guide.into(CONTENT))
            elif "value" in own:
                self._value(own["value"], field, old_content, new_content, depth, guide.into(CONTENT))
            else:
                return False
        elif before or after or not new.type_url:
            return False
        elif tree.RAW_CONTENT_KEY in own:
            if old.value != new.value and self._editor.enter(own[tree.RAW_CONTENT_KEY]):
                self._editor.replace(own[tree.RAW_CONTENT_KEY], b64encode(new.value).decode())
        elif guide.fate == "replaced" or old.value != new.value:  # Its content was skipped, and is to go.
            return False
        if old.type_url != new.type_url:
            self._value(own["@type"], model.fields[0], old.type_url, new.type_url, depth, guide)
        return True

    def _fields(self, holder: Entry, model: TypeModel, changes: list[DifferingField], depth: int, guide: Guide) -> None:
        editor = self._editor
        entries = editor.entries(holder.value)
        places, skipped = self._read_keys(model, entries)
        kept = set(range(len(entries)))
        if guide.fate == "replaced":  # What was skipped goes with the old value.
            kept -= skipped
        inherited = {model.field_for_key(key, editor.is_json): key for key in editor.inherited(holder.value)}

        unwritten = {}
        for change in changes:
            field, old, new = change.field, change.old, change.new
            inner = guide.into(field.number)
            stays = bool(new) or (self._keep_zeros and not field.has_presence)
            if not new and not field.repeated:
                new = [comparing.zero_of(field)]
            if field in inherited and (field not in places or not stays):
                editor.disinherit(holder, inherited[field], is_deleted=not stays)
            elif field not in places:
                unwritten[field] = new
                note_whole(field, inner, [], new)
            elif not stays:
                kept.remove(places[field])
                note_whole(field, inner, old, [])
            elif not field.repeated:
                self._value(entries[places[field]], field, old[0] if old else None, new[0], depth, inner)
            elif editor.enter(entries[places[field]]):
                self._collection(entries[places[field]], change, depth, inner)

        kept -= _skipped_rivals(entries, places, changes)
        if unwritten or len(kept) < len(entries):
            editor.rearrange(holder, kept, self._new_fields(unwritten, places, kept))

    def _read_keys(self, model: TypeModel, entries: list[Entry]) -> tuple[dict[FieldModel, int], set[int]]:
        """Return the index of each field's entry, and the indexes of the names that were skipped."""
        places: dict[FieldModel, int] = {}
        skipped = set()
        for index, entry in enumerate(entries):
            assert entry.key is not None
            if field := model.field_for_key(entry.key.node, self._editor.is_json):
                self._habits.learn(field, entry)
                # A field may be there under both of its names, if one has null.
                if field not in places or entry.value.kind != "scalar" or not tree.is_null(entry.value.node):
                    places[field] = index
            elif entry.key.node != "@type" and not tree.is_merge_key(entry.key.node):
                skipped.add(index)
        return places, skipped

    def _new_fields(
        self, values: dict[FieldModel, list[RawValue]], places: dict[FieldModel, int], kept: set[int]
    ) -> dict[int, list[New]]:
        """A new field follows those with lower numbers, as in a printed text. If there is none, it comes last."""
        added = defaultdict(list)
        for field in sorted(values, key=lambda field: field.number):
            lower = [index for other, index in places.items() if other.number < field.number and index in kept]
            after = max(lower or kept, default=AT_START)
            if field.repeated:
                node = self._habits.collection(field, values[field])
            else:
                node = self._habits.value(field, values[field][0])
            added[after].append(New(self._habits.key(field), node))
        return added

    def _collection(self, holder: Entry, change: DifferingField, depth: int, guide: Guide) -> None:
        editor, field = self._editor, change.field
        value_field = field.value_field
        if holder.value.kind == "scalar":  # It is null.
            editor.replace(holder, self._habits.collection(field, change.new))
            return
        entries = editor.entries(holder.value)
        # Matching counts only the entries that the message has. This leads from its positions to their indexes.
        indexes = [index for index, entry in enumerate(entries) if entry.is_value_of(value_field)]
        if field.is_map:
            matched = self._match_entries(holder, change, [entries[index] for index in indexes], guide)
            depth += 1
        else:
            matched = matching.of_list(change, depth, guide)
        for position, old, new, inner in matched.changed:
            self._value(entries[indexes[position]], value_field, old, new, depth, inner)

        like = entries[0].value if entries else None
        added = {}
        for position, values in matched.added.items():
            if values:
                after = AT_START if position == AT_START else indexes[position]
                added[after] = [self._habits.item(field, value, like) for value in values]
        gone = {index for position, index in enumerate(indexes) if position not in matched.kept}
        if guide.fate == "replaced":  # What was skipped goes with the old value.
            for index, entry in enumerate(entries):
                if tree_scalars.is_unknown_name(value_field, entry.value.node):
                    gone.add(index)
        if added or gone:
            editor.rearrange(holder, set(range(len(entries))) - gone, added)

    def _match_entries(self, holder: Entry, change: DifferingField, entries: list[Entry], guide: Guide) -> Matched:
        """Match a map's own entries, and note the changes to those that it has from a merge."""
        field = change.field
        reader = Reader(json=self._editor.is_json)
        keys = [reader.key(entry.key.node, field) for entry in entries if entry.key]
        own = set(keys)
        before, after = dict(change.old), dict(change.new)
        for node in self._editor.inherited(holder.value):
            key = reader.key(node, field)
            if key not in before:
                continue
            if key not in after:
                self._editor.disinherit(holder, node, is_deleted=True)
            elif key not in own:
                old_digest = comparing.digest(field.value_field, before[key])
                if old_digest != comparing.digest(field.value_field, after[key]):
                    self._editor.disinherit(holder, node, is_deleted=False)
        return matching.of_map(change, keys, guide)


def _skipped_rivals(entries: list[Entry], places: dict[FieldModel, int], changes: list[DifferingField]) -> set[int]:
    """Return the entries that must give way to a oneof's new member, though the old message lacks their enum values."""
    chosen = {change.field.exclusion: change.field for change in changes if change.new}
    losers = set()
    for field, index in places.items():
        has_lost = chosen.get(field.exclusion, field) is not field
        if has_lost and tree_scalars.is_unknown_name(field, entries[index].value.node):
            losers.add(index)
    return losers
