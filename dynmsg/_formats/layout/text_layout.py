"""Editing a text format file so that it holds another message, while its comments and layout stay.

A message is written as *statements*. Each is a name with one *item*, as in `size: 1`, or with a list of items, as in
`size: [1, 2]`. The values of one field are the items of all its statements, counted through.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dynmsg._compiled import IS_COMPILED
from dynmsg._descriptors.engine import Raw, RawMessage, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._first_use import lazy
from dynmsg._formats.layout import comparing, matching
from dynmsg._formats.layout.comparing import DifferingField, FieldValues
from dynmsg._formats.layout.guessing import note_whole
from dynmsg._formats.layout.guide import Guide
from dynmsg._formats.layout.matching import AT_START, Matched
from dynmsg._formats.layout.rewriting import Rewriter
from dynmsg._formats.layout.splicer import Lines, Splicer
from dynmsg._formats.layout.text_in_step import TextInStep
from dynmsg._formats.layout.text_spots import TextSpots, TextValue
from dynmsg._formats.layout.trails import Trail, step_of
from dynmsg._formats.text import text_out
from dynmsg._formats.text.text_in import Item, TextParser, TextStatement
from dynmsg._formats.text.text_literals import as_multiline, scalar_tokens, skip_space

_Added = dict[int, list[RawValue]]  # New values, by the index of the item that they follow, or `AT_START`.


def rewrite(
    source: str, new: RawMessage, *, old: RawMessage | None = None, trail: Trail | None = None, **options: bool
) -> str:
    """Edit the text format. `Rewriter` has the options, and its `rewrite` the other arguments."""
    return _TextRewriter(model_of(type(new)), **options).rewrite(source, new, old, trail)


class _TextRewriter(Rewriter[TextValue]):
    def parse(self, text: str) -> Raw:
        return TextParser(text, self.ignore_unknown).document(self.model)

    def spots(self, text: str) -> TextSpots:
        return TextSpots(text, self.model, self.ignore_unknown)

    def edited(self, text: str, old: RawMessage, new: RawMessage, guide: Guide) -> str:
        parser = TextParser(text, self.ignore_unknown)
        splicer = Splicer(text)
        in_step = TextInStep(parser, splicer, self.keep_zeros)
        if not _is_done_in_step(in_step, self.model, 0, 0, old, new, guide):
            statements = parser.statements_at(self.model, 0, 0)
            edit = _MessageEdit(parser, splicer, in_step, self.keep_zeros, statements, item=None, depth=0)
            edit.run(self.model, old, new, guide)
        result = splicer.result()
        self.check(result, new, "text", hint="; the text format cannot hold unknown fields")
        return result


def _is_done_in_step(
    in_step: TextInStep, model: TypeModel, opening: int, depth: int, old: RawMessage, new: RawMessage, guide: Guide
) -> bool:
    """Try the quick way on a message. In plain Python, that is not quicker."""
    if not (IS_COMPILED and guide.fate == "edited"):
        return False
    return in_step.edit(model, opening, depth, model.serialize(old), model.serialize(new), guide.trail)


class _NewStatement(NamedTuple):
    """A statement that is to be added.

    Attributes:
        after: The index of the statement that it follows, or `AT_START`. It is None for a field that is not written.
        sibling: A statement of the same field, to look like.
    """

    after: int | None
    field: FieldModel
    value: RawValue
    sibling: TextStatement | None


@dataclass
class _MessageEdit:
    """The edit of one message in the text.

    Attributes:
        item: That message as a value, or None for the root.
        stands_alone: Whether the message begins a line.
    """

    parser: TextParser
    splicer: Splicer
    in_step: TextInStep
    keep_zeros: bool
    statements: list[TextStatement]
    item: Item | None
    depth: int
    stands_alone: bool = True

    def __post_init__(self) -> None:
        self.source = self.parser.source
        self.deleted: set[int] = set()  # Indexes of statements.
        self.added: list[_NewStatement] = []  # They are placed last, when it is known which of the old ones stay.

    # Finding what changes.

    def run(self, model: TypeModel, old: RawMessage, new: RawMessage, guide: Guide) -> None:
        # An Any is written as its content, unless the text has `type_url` or `value`.
        has_own_fields = any(statement.field and not statement.field.packed_url for statement in self.statements)
        values_of = comparing.values_of if has_own_fields else self._expanded_values
        self._edit_fields(values_of(model, old), values_of(model, new), guide)

    def _expanded_values(self, model: TypeModel, raw: RawMessage) -> FieldValues:
        expansion = text_out.expansion(model, raw, self.depth)
        if expansion is None:
            return comparing.values_of(model, raw)
        field, content = expansion
        return {field.text_name: (field, [content])}

    def _edit_fields(self, old: FieldValues, new: FieldValues, guide: Guide, *, is_entry: bool = False) -> None:
        """For a map's entry, the guide is that of its value."""
        indexes_by_name = defaultdict(list)
        for index, statement in enumerate(self.statements):
            if statement.field is not None:
                indexes_by_name[statement.field.text_name].append(index)
            elif guide.fate == "replaced":  # What was skipped goes with the old value.
                self._delete(index)

        marked = [field.number for field, _ in new.values() if field.is_message] if is_entry else guide.marked
        for change in comparing.differing(old, new, marked):
            field = change.field
            indexes = indexes_by_name[field.text_name]
            places = [(index, item) for index in indexes for item in self.statements[index].items]
            matched = self._match(change, places, guide if is_entry else guide.into(step_of(field)))
            for position, old_value, new_value, value_guide in matched.changed:
                index, item = places[position]
                if field.is_message:
                    self._change_message(field, self.statements[index], item, old_value, new_value, value_guide)
                else:
                    self._change_scalar(field, item, new_value)
            if len(matched.kept) < len(places) or any(matched.added.values()):
                self._rearrange(field, indexes, matched.kept, matched.added)
        if self.added:
            self._add_statements()

    def _match(self, change: DifferingField, places: list[tuple[int, Item]], guide: Guide) -> Matched:
        """`places` are the field's items, each after the index of its statement."""
        field, old, new = change.field, change.old, change.new
        if field.is_map:
            keys = [self.parser.key_at(field, item.start, self.depth + 1) for _, item in places]
            return matching.of_map(change, keys, guide)
        if field.repeated:
            return matching.of_list(change, self.depth, guide)
        if not new and self.keep_zeros and not field.has_presence and not field.packed_url:
            new = [comparing.zero_of(field)]
        if places and new:
            old_value = old[0] if old else None  # The text may have a zero, which the message lacks.
            return Matched(kept={0}, changed=[(0, old_value, new[0], guide)], added={})
        note_whole(field, guide, old, new)
        return Matched(kept=set(), changed=[], added={AT_START: new})

    # Changing a value.

    def _change_scalar(self, field: FieldModel, item: Item, value: RawValue) -> None:
        tokens = scalar_tokens(self.source, item.start, item.end)
        start, end = item.start, item.end
        if any("#" in self.source[token[1] : following[0]] for token, following in pairwise(tokens)):
            for token in tokens[:-1]:  # The comments between adjacent strings stay.
                self.splicer.delete(*token)
            start, end = tokens[-1]
        text = as_multiline(self.source, item.start, value) or self._spelled_scalar(field, value, item)
        self.splicer.replace(start, end, text)

    def _change_message(
        self, field: FieldModel, statement: TextStatement, item: Item, old: RawValue, new: RawValue, guide: Guide
    ) -> None:
        """Make an item hold another message; for a map's entry, another value under its key."""
        model, depth = field.message_type, self.depth + 1
        if not field.is_map and _is_done_in_step(self.in_step, model, item.start, depth, old, new, guide):
            return
        statements = self.parser.statements_at(model, item.start, depth)
        stands_alone = self.splicer.starts_line(item.start) or self.splicer.starts_line(statement.start)
        inner = _MessageEdit(
            self.parser, self.splicer, self.in_step, self.keep_zeros, statements, item, depth, stands_alone
        )
        if field.is_map:
            value_field = field.value_field
            inner._edit_fields({"value": (value_field, [old])}, {"value": (value_field, [new])}, guide, is_entry=True)
        else:
            inner.run(model, old, new, guide)

    # Deleting and adding values.

    def _rearrange(self, field: FieldModel, indexes: list[int], kept: set[int], added: _Added) -> None:
        """Delete a field's items that do not stay, and place its new values. `indexes` are those of its statements."""
        leading = added.get(AT_START, [])
        offset = 0  # How many items the field's earlier statements have.
        for index in indexes:
            statement = self.statements[index]
            is_listed = self.source[statement.value_start] == "["
            # From here on, items are counted within the statement.
            stays = [number for number in range(len(statement.items)) if offset + number in kept]
            following = {number: added.get(offset + number, []) for number in stays}
            offset += len(statement.items)
            if leading and (stays or (is_listed and not kept)):
                following[AT_START], leading = leading, []

            if is_listed and (following or not statement.items or self._has_comment(statement)):
                self._edit_list(field, statement, stays, following)
            elif stays:
                for value in following.get(AT_START, []):
                    self.added.append(_NewStatement(index - 1, field, value, statement))
                for value in following[0]:
                    self.added.append(_NewStatement(index, field, value, statement))
            else:
                self._delete(index)

        # If nothing stays, the new values go where the first statement was.
        after = indexes[0] if indexes else None
        sibling = None if after is None else self.statements[after]
        self.added += [_NewStatement(after, field, value, sibling) for value in leading]

    def _delete(self, index: int) -> None:
        statement = self.statements[index]
        self.deleted.add(index)
        self.splicer.delete(statement.start, statement.value_end)
        if statement.end > statement.value_end:  # It has a comma or a semicolon.
            self.splicer.delete(statement.end - 1, statement.end)

    def _has_comment(self, statement: TextStatement) -> bool:
        """Say whether a list has a comment between its items."""
        starts = [statement.start, *(item.end for item in statement.items)]
        ends = [*(item.start for item in statement.items), statement.value_end]
        return any("#" in self.source[start:end] for start, end in zip(starts, ends, strict=True))

    def _edit_list(self, field: FieldModel, statement: TextStatement, stays: list[int], following: _Added) -> None:
        """Delete and add items between square brackets. `following` has an entry for each item that stays."""
        splicer, items = self.splicer, statement.items
        indent = self._indent_among([item.start for item in items], statement.value_start)
        if values := following.get(AT_START):
            sibling = items[0] if items else None
            entries = self._list_items(field, values, sibling, statement.value_start + 1, is_last=not stays)
            splicer.add_inside(statement.value_start, entries, indent, padded=bool(stays))

        last = stays[-1] if stays else None
        for number, item in enumerate(items):
            values = following.get(number)
            end = item.end if item.comma is None else item.comma + 1
            if values is None:
                splicer.delete(item.start, item.end)
                wants_comma = False
            else:
                wants_comma = number != last or bool(values)
            if item.comma is None and wants_comma:
                splicer.insert(end, ",")
            elif item.comma is not None and not wants_comma:
                splicer.delete(item.comma, end)
            if values:
                splicer.add_after(end, self._list_items(field, values, item, end, is_last=number == last), indent)

    def _list_items(
        self, field: FieldModel, values: list[RawValue], sibling: Item | None, position: int, *, is_last: bool
    ) -> list[Lines]:
        """Write new items for a position in a list, each with its comma. The last of the list has none."""
        inline = self.splicer.line_end(position) is None
        entries = [self._spelled_value(field, value, sibling, inline=inline) for value in values]
        with_comma = entries[:-1] if is_last else entries
        for lines in with_comma:
            lines[-1] += ","
        return entries

    def _add_statements(self) -> None:
        """Place each new statement after the nearest old one that stays."""
        staying = [index for index in range(len(self.statements)) if index not in self.deleted]
        last_by_number = {field.number: index for index in staying if (field := self.statements[index].field)}
        groups = defaultdict(list)
        for new in self.added:
            after = new.after
            if after is None:  # A new field follows those with lower numbers, as in a printed text.
                lower = (index for number, index in last_by_number.items() if number < new.field.number)
                after = max(lower, default=AT_START)
            count_before = bisect_left(staying, after + 1)
            groups[staying[count_before - 1] if count_before else AT_START].append(new)
        for index, group in groups.items():
            if index != AT_START:
                self._add_after(index, group)
            elif self.item is None:
                self._add_at_top(group)
            else:
                self._add_after_bracket(self.item, group)

    def _add_after(self, index: int, group: list[_NewStatement]) -> None:
        splicer, neighbour = self.splicer, self.statements[index]
        inline = splicer.line_end(neighbour.end) is None
        entries = [self._spelled_statement(new, neighbour, inline=inline) for new in group]
        indent = splicer.indent(neighbour.start) if splicer.starts_line(neighbour.start) else ""
        _, end = splicer.comments_after(neighbour.start, neighbour.end)
        splicer.add_after(end, entries, indent or self._indent, spaced=self._is_spaced(group, index))

    def _add_at_top(self, group: list[_NewStatement]) -> None:
        statements = self.statements
        first = statements[0] if statements else None
        entries = [self._spelled_statement(new, first, inline=False) for new in group]
        starts_with_list = len(statements) > 1 and statements[0].field is statements[1].field
        following = statements[1].start if starts_with_list else None
        position = first.start if first else None
        self.splicer.add_above(position, entries, spaced=self._is_spaced(group, 0), following=following)

    def _add_after_bracket(self, item: Item, group: list[_NewStatement]) -> None:
        splicer = self.splicer
        first = self.statements[0] if self.statements else None
        is_empty = not self.source[item.start + 1 : item.end - 1].strip(" \t")
        if is_empty and self.stands_alone and splicer.line_end(item.end) is not None:
            entries = [self._spelled_statement(new, first, inline=False) for new in group]
            splicer.unfold(item.start, item.end - 1, entries)
        else:
            inline = splicer.line_end(item.start + 1) is None
            entries = [self._spelled_statement(new, first, inline=inline) for new in group]
            splicer.add_inside(item.start, entries, self._indent, padded=True)

    # Writing like the text around.

    @lazy
    def _indent(self) -> str:
        if self.item is None:
            return ""
        return self._indent_among([statement.start for statement in self.statements], self.item.start)

    def _indent_among(self, starts: list[int], opening: int) -> str:
        """Return the indentation of the first position that begins a line, or else one level in from a bracket's."""
        for start in starts:
            if self.splicer.starts_line(start):
                return self.splicer.indent(start)
        return self.splicer.indent(opening) + self.splicer.unit

    def _is_spaced(self, group: list[_NewStatement], index: int) -> bool:
        """Say whether blank lines separate the siblings of any new statement, near an index."""
        near = self.statements[max(index - 1, 0) : index + 2]
        for field in {new.sibling.field for new in group if new.sibling}:
            siblings = [statement for statement in near if statement.field is field]
            if len(siblings) > 1 and self.splicer.has_blank_line(siblings[0].end, siblings[1].start):
                return True
        return False

    def _spelled_statement(self, new: _NewStatement, neighbour: TextStatement | None, *, inline: bool) -> Lines:
        """Write a new statement like its sibling, or else with its neighbour's quotes and separator."""
        _, field, value, sibling = new
        example = sibling or neighbour
        like = None
        if example and example.items and (sibling or not field.is_message):
            like = example.items[0]
        lines = self._spelled_value(field, value, like, inline=inline)

        name = self.source[sibling.start : sibling.value_start] if sibling else ""
        if not name or not name.isprintable():
            name = field.text_name + (" " if field.is_message else ": ")
        lines[0] = name + lines[0]
        if example and example.end > example.value_end:
            lines[-1] += self.source[example.end - 1]
        return lines

    def _spelled_value(self, field: FieldModel, value: RawValue, like: Item | None, *, inline: bool) -> Lines:
        """Write a value with the quotes or the brackets of another, and on one line if that one is."""
        if not field.is_message:
            return [self._spelled_scalar(field, value, like)]
        opening, closing = "{", "}"
        if like and self.source[like.start] == "<":
            opening, closing = "<", ">"
        if like and skip_space(self.source, like.start + 1) < like.end - 1:  # An empty message shows no habit.
            inline = self.splicer.line(like.start) == self.splicer.line(like.end)
        printed = comparing.lines_of(field, value, self.depth)
        if inline and not printed:
            return [opening + closing]
        if inline:
            return [" ".join([opening, *(line.lstrip(" ") for line in printed), closing])]
        lines = [opening]
        for line in printed:
            text = line.lstrip(" ")
            level = (len(line) - len(text)) // 2
            lines.append(self.splicer.unit * level + text)
        return [*lines, closing]

    def _spelled_scalar(self, field: FieldModel, value: RawValue, like: Item | None) -> str:
        text = text_out.spell(field, value)
        if like and self.source[like.start] == "'" and text[0] == '"':
            return f"'{text[1:-1]}'"
        return text
