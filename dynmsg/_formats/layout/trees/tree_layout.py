"""Carrying the difference between two messages into the parts of a JSON or YAML text."""

from __future__ import annotations

from base64 import b64encode
from collections import defaultdict

from dynmsg._descriptors.engine import Raw, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.any_content import unpack
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.matching import Differing, Matched
from dynmsg._formats.layout.spots import is_value
from dynmsg._formats.layout.trails import CONTENT, Guide
from dynmsg._formats.layout.trees.habits import Habits
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry, New
from dynmsg._formats.protojson import tree, tree_scalars
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.well_known import STRING_FORMS


class TreeEdit:
    """One pass over a text, which gives the editor the changes that lead from one message to another."""

    def __init__(self, editor: Editor, *, keep_zeros: bool) -> None:
        self._editor, self._keep_zeros = editor, keep_zeros
        self._habits = Habits(editor.source, is_json=editor.is_json)

    def run(self, model: TypeModel, old: Raw, new: Raw, guide: Guide) -> None:
        if self._editor.enter(root := self._editor.root) and not self._message(root, model, old, new, 0, guide):
            self._editor.replace(root, self._habits.message(new))

    def _value(self, entry: Entry, field: FieldModel, old: RawValue, new: RawValue, depth: int, guide: Guide) -> None:
        """Make an entry hold another value of a field. `old` is None if it holds none."""
        is_message = field.is_message and old is not None
        if is_message and entry.value.kind == "scalar" and matching.are_same(field.message_type, old, new):
            return
        if not self._editor.enter(entry):
            return
        if not (is_message and self._message(entry, field.message_type, old, new, depth + 1, guide)):
            self._editor.replace(entry, self._habits.value(field, new, like=entry.value))

    def _message(self, entry: Entry, model: TypeModel, old: Raw, new: Raw, depth: int, guide: Guide) -> bool:
        """Change a message part by part. Return False, with nothing done, if it has to be written whole."""
        kind, form = entry.value.kind, model.well_known
        if form == "Any":
            return kind == "mapping" and self._any(entry, model, old, new, depth, guide)
        if form == "Value":
            held = {type(value).WhichOneof(value, "kind") for value in (old, new)}
            if held not in ({"struct_value"}, {"list_value"}):
                return False
            field = model.by_text_name[name := held.pop()]
            old, new = getattr(old, name), getattr(new, name)
            return self._message(entry, field.message_type, old, new, depth + 1, guide.into(field.number))
        changes = matching.differing(matching.values_of(model, old), matching.values_of(model, new), guide.marked)
        if form in ("Struct", "ListValue"):
            for change in changes:
                self._collection(entry, change, depth, guide.into(change[0].number))
        elif form and form not in STRING_FORMS:  # A wrapper.
            self._editor.replace(entry, self._habits.value(model.fields[0], new.value, like=entry.value))
        elif kind == "mapping":
            self._fields(entry, model, changes, depth, guide)
        return kind == "mapping" or bool(form and form not in STRING_FORMS)

    def _any(self, entry: Entry, model: TypeModel, old: Raw, new: Raw, depth: int, guide: Guide) -> bool:
        own = {inner.key.node: inner for inner in self._editor.entries(entry.value) if inner.key}
        before, after = unpack(model, old, depth), unpack(model, new, depth)
        is_same_type = before[0].type_name == after[0].type_name if before and after else before is after
        if "@type" not in own or not is_same_type or (tree.RAW_CONTENT_KEY in own and before):
            return False
        if before and after:
            field = before[0]
            if field.message_type.well_known and "value" not in own:
                return False
            if field.message_type.well_known:
                self._value(own["value"], field, before[1], after[1], depth, guide.into(CONTENT))
            else:
                self._message(entry, field.message_type, before[1], after[1], depth + 1, guide.into(CONTENT))
        elif not new.type_url:
            return False
        elif tree.RAW_CONTENT_KEY not in own:  # Its content was skipped.
            if guide.fate == "replaced" or old.value != new.value:
                return False
        elif old.value != new.value and self._editor.enter(content := own[tree.RAW_CONTENT_KEY]):
            self._editor.replace(content, b64encode(new.value).decode())
        if old.type_url != new.type_url:
            self._value(own["@type"], model.fields[0], old.type_url, new.type_url, depth, guide)
        return True

    def _fields(self, holder: Entry, model: TypeModel, changes: list[Differing], depth: int, guide: Guide) -> None:
        editor, entries = self._editor, self._editor.entries(holder.value)
        kept, fresh = set(range(len(entries))), []
        places: dict[FieldModel, int] = {}
        for index, entry in enumerate(entries):
            assert entry.key is not None
            if field := editor.field_of(model, entry.key.node):
                self._habits.learn(field, entry)
                if field not in places or not tree.is_null(entry.value.node) or entry.value.kind != "scalar":
                    places[field] = index  # It may be there under both of its names, if one has null.
            elif guide.fate == "replaced" and entry.key.node != "@type" and not tree.is_merge_key(entry.key.node):
                kept.remove(index)
        inherited = {editor.field_of(model, key): key for key in editor.inherited(holder.value)}
        for change in changes:
            field, before, after, _ = change
            inner = guide.into(field.number)
            stays = bool(after) or (self._keep_zeros and not field.has_presence)
            after = after or ([] if field.repeated else [matching.zero_of(field)])
            if field in inherited and (field not in places or not stays):
                editor.disinherit(holder, inherited[field], is_deleted=not stays)
            elif field not in places:
                fresh.append((field, after))
                matching.note_whole(field, inner, [], after)
            elif not stays:
                kept.remove(places[field])
                matching.note_whole(field, inner, before, [])
            elif not field.repeated:
                self._value(entries[places[field]], field, before[0] if before else None, after[0], depth, inner)
            elif editor.enter(entry := entries[places[field]]):
                self._collection(entry, change, depth, inner)
        added: dict[int, list[New]] = defaultdict(list)
        for field, after in sorted(fresh, key=lambda pair: pair[0].number):
            # A new field follows those with lower numbers, as in a printed text. If there is none, it comes last.
            lower = (index for other, index in places.items() if other.number < field.number and index in kept)
            node = self._habits.collection(field, after) if field.repeated else self._habits.value(field, after[0])
            added[max(lower, default=max(kept, default=-1))].append(New(self._habits.key(field), node))
        if added or len(kept) < len(entries):
            editor.rearrange(holder, kept, added)

    def _collection(self, holder: Entry, change: Differing, depth: int, guide: Guide) -> None:
        field, old, new, digests = change
        editor, value_field = self._editor, field.value_field
        if holder.value.kind == "scalar":  # It is null.
            editor.replace(holder, self._habits.collection(field, new))
            return
        entries = editor.entries(holder.value)
        indexes = [index for index, entry in enumerate(entries) if is_value(entry, value_field)]
        if field.is_map:
            matched = self._match_entries(holder, field, [entries[index] for index in indexes], old, new, guide)
        else:
            matched = matching.of_list(field, old, new, digests, depth, guide)
        for index, before, after, inner in matched.changed:
            self._value(entries[indexes[index]], value_field, before, after, depth + field.is_map, inner)
        like = entries[0].value if entries else None
        added = {
            indexes[index] if index >= 0 else -1: [self._habits.item(field, value, like) for value in values]
            for index, values in matched.added.items()
            if values
        }
        gone = {index for position, index in enumerate(indexes) if position not in matched.kept}
        if guide.fate == "replaced":
            names = (entry.value.node for entry in entries)
            gone.update(index for index, name in enumerate(names) if tree_scalars.is_unknown_name(value_field, name))
        if added or gone:
            editor.rearrange(holder, set(range(len(entries))) - gone, added)

    def _match_entries(
        self,
        holder: Entry,
        field: FieldModel,
        entries: list[Entry],
        old: list[RawValue],
        new: list[RawValue],
        guide: Guide,
    ) -> Matched:
        reader = Reader(json=self._editor.is_json)
        keys = [reader.key(entry.key.node, field) for entry in entries if entry.key]
        before, after, own = dict(old), dict(new), set(keys)
        for node in self._editor.inherited(holder.value):
            key = reader.key(node, field)
            if key in before and key not in after:
                self._editor.disinherit(holder, node, is_deleted=True)
            elif key in before and key not in own:
                digests = {matching.digest(field.value_field, values[key]) for values in (before, after)}
                if len(digests) > 1:
                    self._editor.disinherit(holder, node, is_deleted=False)
        return matching.of_map(field, keys, old, new, guide)
