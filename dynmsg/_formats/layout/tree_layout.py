"""Carrying the difference between two messages into the parts of a JSON or YAML text."""

from __future__ import annotations

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence

from dynmsg._descriptors.engine import Raw, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import EncodeError
from dynmsg._formats.any_content import unpack
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.habits import Habits
from dynmsg._formats.layout.matching import Digests, Matched
from dynmsg._formats.layout.tree_editor import Editor, Entry, New
from dynmsg._formats.protojson import tree, tree_scalars
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.well_known import STRING_FORMS


class TreeEdit:
    """One pass over a text, which gives the editor the changes that lead from one message to another."""

    def __init__(self, editor: Editor, *, keep_zeros: bool, ignore_unknown: bool) -> None:
        self._editor, self._keep_zeros, self._ignore_unknown = editor, keep_zeros, ignore_unknown
        self._habits = Habits(editor.source, is_json=editor.is_json, ignore_unknown=ignore_unknown)

    def run(self, model: TypeModel, old: Raw, new: Raw) -> None:
        if self._editor.enter(root := self._editor.root) and not self._message(root, model, old, new, 0):
            self._editor.replace(root, self._habits.message(new))

    def _value(self, entry: Entry, field: FieldModel, old: RawValue, new: RawValue, depth: int) -> None:
        """Make an entry hold another value of a field. `old` is None if it holds none."""
        if not self._editor.enter(entry):
            return
        if not (field.is_message and old is not None and self._message(entry, field.message_type, old, new, depth + 1)):
            self._editor.replace(entry, self._habits.value(field, new, like=entry.value))

    def _message(self, entry: Entry, model: TypeModel, old: Raw, new: Raw, depth: int) -> bool:
        """Change a message part by part. Return False, with nothing done, if it has to be written whole."""
        kind, form = entry.value.kind, model.well_known
        if form == "Any":
            return kind == "mapping" and self._any(entry, model, old, new, depth)
        if form == "Value":
            held = {type(each).WhichOneof(each, "kind") for each in (old, new)}
            if held not in ({"struct_value"}, {"list_value"}):
                return False
            field = model.by_text_name[name := held.pop()]
            return self._message(entry, field.message_type, getattr(old, name), getattr(new, name), depth + 1)
        changes = matching.differing(matching.values_of(model, old), matching.values_of(model, new))
        if form in ("Struct", "ListValue"):
            for field, before, after, digests in changes:
                self._collection(entry, field, before, after, digests, depth)
        elif form and form not in STRING_FORMS:  # A wrapper.
            self._editor.replace(entry, self._habits.value(model.fields[0], new.value, like=entry.value))
        elif kind == "mapping":
            self._fields(entry, model, changes, depth)
        return kind == "mapping" or bool(form and form not in STRING_FORMS)

    def _any(self, entry: Entry, model: TypeModel, old: Raw, new: Raw, depth: int) -> bool:
        own = {each.key.node: each for each in self._editor.entries(entry.value) if each.key}
        before, after = unpack(model, old, depth), unpack(model, new, depth)
        is_same_type = before[0].type_name == after[0].type_name if before and after else before is after
        if "@type" not in own or not is_same_type or (tree.RAW_CONTENT_KEY in own and before):
            return False
        if before and after:
            field = before[0]
            if field.message_type.well_known and "value" not in own:
                return False
            if field.message_type.well_known:
                self._value(own["value"], field, before[1], after[1], depth)
            else:
                self._message(entry, field.message_type, before[1], after[1], depth + 1)
        elif not new.type_url or (old.value != new.value and tree.RAW_CONTENT_KEY not in own):
            return False
        elif old.value != new.value and self._editor.enter(content := own[tree.RAW_CONTENT_KEY]):
            self._editor.replace(content, b64encode(new.value).decode())
        if old.type_url != new.type_url:
            self._value(own["@type"], model.fields[0], old.type_url, new.type_url, depth)
        return True

    def _fields(
        self,
        holder: Entry,
        model: TypeModel,
        changes: Sequence[tuple[FieldModel, list[RawValue], list[RawValue], Digests]],
        depth: int,
    ) -> None:
        editor, entries = self._editor, self._editor.entries(holder.value)
        by_key = model.by_json_key if editor.is_json else model.by_yaml_key

        def field_of(key: Node) -> FieldModel | None:
            return by_key.get(key) or (model.extension(key[1:-1]) if key.startswith("[") else None)

        places: dict[FieldModel, int] = {}
        for index, entry in enumerate(entries):
            if entry.key and (field := field_of(entry.key.node)):
                self._habits.learn(field, entry)
                if field not in places or not tree.is_null(entry.value.node) or entry.value.kind != "scalar":
                    places[field] = index  # It may be there under both of its names, if one has null.
        inherited = {field_of(key): key for key in editor.inherited(holder.value)}
        kept, fresh = set(range(len(entries))), []
        for field, before, after, digests in changes:
            stays = bool(after) or (self._keep_zeros and not field.has_presence)
            after = after or ([] if field.repeated else [matching.zero_of(field)])
            if field in inherited and (field not in places or not stays):
                editor.disinherit(holder, inherited[field], is_deleted=not stays)
            elif field not in places:
                fresh.append((field, after))
            elif not stays:
                kept.remove(places[field])
            elif not field.repeated:
                self._value(entries[places[field]], field, before[0] if before else None, after[0], depth)
            elif editor.enter(entry := entries[places[field]]):
                self._collection(entry, field, before, after, digests, depth)
        added: dict[int, list[New]] = defaultdict(list)
        for field, after in sorted(fresh, key=lambda each: each[0].number):
            # A new field follows those with lower numbers, as in a printed text. If there is none, it comes last.
            lower = (index for other, index in places.items() if other.number < field.number and index in kept)
            node = self._habits.collection(field, after) if field.repeated else self._habits.value(field, after[0])
            added[max(lower, default=max(kept, default=-1))].append(New(self._habits.key(field), node))
        if added or len(kept) < len(entries):
            editor.rearrange(holder, kept, added)

    def _collection(
        self, holder: Entry, field: FieldModel, old: list[RawValue], new: list[RawValue], digests: Digests, depth: int
    ) -> None:
        editor, value_field = self._editor, field.value_field
        if holder.value.kind == "scalar":  # It is null.
            editor.replace(holder, self._habits.collection(field, new))
            return
        entries = editor.entries(holder.value)
        indexes = [index for index, entry in enumerate(entries) if self._counts(entry, value_field)]
        if field.is_map:
            matched = self._match_entries(holder, field, [entries[index] for index in indexes], old, new)
        else:
            matched = matching.of_list(field, old, new, digests, depth)
            self._refuse_look_alikes(field, [entries[index] for index in indexes], old, matched)
        for index, before, after in matched.changed:
            self._value(entries[indexes[index]], value_field, before, after, depth + field.is_map)
        like = entries[0].value if entries else None
        added = {
            indexes[index] if index >= 0 else -1: [self._habits.item(field, value, like) for value in values]
            for index, values in matched.added.items()
            if values
        }
        if added or len(matched.kept) < len(indexes):
            gone = {index for position, index in enumerate(indexes) if position not in matched.kept}
            editor.rearrange(holder, set(range(len(entries))) - gone, added)

    def _counts(self, entry: Entry, field: FieldModel) -> bool:
        """Say whether an item of a list or a map is one of the message's values."""
        if entry.key and tree.is_merge_key(entry.key.node):
            return False
        return not (self._ignore_unknown and tree_scalars.is_unknown_name(field, entry.value.node))

    def _match_entries(
        self, holder: Entry, field: FieldModel, entries: list[Entry], old: list[RawValue], new: list[RawValue]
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
        return matching.of_map(field, keys, old, new)

    def _refuse_look_alikes(
        self, field: FieldModel, entries: list[Entry], old: list[RawValue], matched: Matched
    ) -> None:
        """Refuse to choose among neighbours that are equal as messages, but differ in what the schema lacks."""
        if not (self._ignore_unknown and field.is_message):
            return
        for gone in set(range(len(old))) - matched.kept:
            for other in matched.kept & {gone - 1, gone + 1}:
                texts = {re.sub(r"\s", "", self._text_of(entries[index])) for index in (gone, other)}
                if len(texts) > 1 and matching.digest(field, old[gone]) == matching.digest(field, old[other]):
                    reason = "elements differ only in what the schema lacks, so it is unclear which one to delete"
                    raise EncodeError(reason, path=field.key)

    def _text_of(self, entry: Entry) -> str:
        return self._editor.source[entry.value.start : entry.value.end]
