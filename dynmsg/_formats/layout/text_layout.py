"""Editing a text format file so that it holds another message, while its comments and layout stay."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise

from dynmsg._descriptors.engine import Raw, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import EncodeError, ParseError
from dynmsg._first_use import lazy
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.matching import Matched, Values
from dynmsg._formats.layout.rewriting import Rewriter
from dynmsg._formats.layout.splicer import Lines, Splicer
from dynmsg._formats.layout.spots import TextSpots, TextValue
from dynmsg._formats.layout.trails import Guide, Trail, step_of
from dynmsg._formats.text import text_out
from dynmsg._formats.text.text_in import Item, TextParser, TextStatement
from dynmsg._formats.text.text_literals import as_multiline, scalar_tokens, skip_space

_Added = dict[int, list[RawValue]]  # New values, by the index of the item that they follow; -1 is the start.


def rewrite(source: str, new: Raw, *, old: Raw = None, trail: Trail | None = None, **options: bool) -> str:
    """Edit the text format. `Rewriter` has the options, and its `rewrite` the other arguments."""
    return _TextRewriter(model_of(type(new)), **options).rewrite(source, new, old, trail)


class _TextRewriter(Rewriter[TextValue]):
    def parse(self, text: str) -> Raw:
        return TextParser(text, self.ignore_unknown).document(self.model)

    def spots(self, text: str) -> TextSpots:
        return TextSpots(text, self.model, self.ignore_unknown)

    def edited(self, text: str, old: Raw, new: Raw, guide: Guide) -> str:
        parser, splicer = TextParser(text, self.ignore_unknown), Splicer(text)
        root = _Block(parser, splicer, self.keep_zeros, parser.statements_at(self.model, 0, 0), None, 0)
        root.update(self.model, old, new, guide)
        result = splicer.result()
        try:
            written = self.parse(result)
        except ParseError as error:
            raise EncodeError(f"the edited text would not parse: {error.reason}", path=error.path) from error
        if not matching.reads_as(self.model, written, new):
            raise EncodeError("the edited text would not equal the message; the text format cannot hold unknown fields")
        return result


@dataclass
class _Block:
    """The statements of one message in the text. `item` is that message as a value, or None for the root."""

    parser: TextParser
    splicer: Splicer
    keep_zeros: bool
    statements: list[TextStatement]
    item: Item | None
    depth: int
    stands_alone: bool = True  # Whether the message begins a line.

    def __post_init__(self) -> None:
        self.source = self.parser.source
        self.deleted: set[int] = set()
        # Each new statement: the index of the one it follows (None for a new field), and a sibling to look like.
        self.added: list[tuple[int | None, FieldModel, RawValue, TextStatement | None]] = []

    def update(self, model: TypeModel, old: Raw, new: Raw, guide: Guide) -> None:
        expand = not any(statement.field and not statement.field.packed_url for statement in self.statements)
        self._update(self._values(model, old, expand), self._values(model, new, expand), guide)

    def _values(self, model: TypeModel, raw: Raw, expand: bool) -> Values:
        if expand and (content := text_out.expansion(model, raw, self.depth)):
            return {content[0].text_name: (content[0], [content[1]])}
        return matching.values_of(model, raw)

    def _update(self, old: Values, new: Values, guide: Guide, *, is_entry: bool = False) -> None:
        """For a map's entry, the guide is that of its value."""
        indexes = defaultdict(list)
        for index, statement in enumerate(self.statements):
            indexes[statement.field and statement.field.text_name].append(index)
        if guide.fate == "replaced":
            for index in indexes[None]:
                self._delete(index)
        marked = [field.number for field, _ in new.values() if field.is_message] if is_entry else guide.marked
        for field, before, after, digests in matching.differing(old, new, marked):
            inner = guide if is_entry else guide.into(step_of(field))
            places = [(index, item) for index in indexes[field.text_name] for item in self.statements[index].items]
            if field.is_map:
                entries = (self.parser.message_at(field.message_type, item.start, self.depth + 1) for _, item in places)
                matched = matching.of_map(field, [entry.key for entry in entries], before, after, inner)
            elif field.repeated:
                matched = matching.of_list(field, before, after, digests, self.depth, inner)
            else:
                if not after and self.keep_zeros and not field.descriptor.has_presence and not field.packed_url:
                    after = [matching.zero_of(field)]
                if places and after:
                    matched = Matched({0}, [(0, before[0] if before else None, after[0], inner)], {})
                else:
                    matched = Matched(set(), [], {-1: after})
                    matching.note_whole(field, inner, before, after)
            for index, old_value, new_value, value_guide in matched.changed:
                self._change(field, places[index], old_value, new_value, value_guide)
            if len(matched.kept) < len(places) or any(matched.added.values()):
                self._rearrange(field, indexes[field.text_name], matched.kept, matched.added)
        if self.added:
            self._add_statements()

    def _change(self, field: FieldModel, place: tuple[int, Item], old: RawValue, new: RawValue, guide: Guide) -> None:
        """Make an item hold another value; for a map's entry, another value under its key."""
        index, item = place
        if field.kind != "message":
            tokens = scalar_tokens(self.source, item.start, item.end)
            if not any("#" in self.source[a[1] : b[0]] for a, b in pairwise(tokens)):
                tokens = [(item.start, item.end)]
            for span in tokens[:-1]:  # The comments between them stay.
                self.splicer.delete(*span)
            multiline = as_multiline(self.source, item.start, new)
            self.splicer.replace(*tokens[-1], multiline or self._value(field, new, item, inline=True)[0])
            return
        block = _Block(self.parser, self.splicer, self.keep_zeros, [], item, self.depth + 1)
        block.stands_alone = any(map(self.splicer.starts_line, (item.start, self.statements[index].start)))
        block.statements = self.parser.statements_at(field.message_type, item.start, block.depth)
        if field.is_map:
            value_field = field.value_field
            block._update({"value": (value_field, [old])}, {"value": (value_field, [new])}, guide, is_entry=True)
        else:
            block.update(field.message_type, old, new, guide)

    def _rearrange(self, field: FieldModel, indexes: list[int], kept: set[int], added: _Added) -> None:
        """Delete a field's items that do not stay, and place its new values. `indexes` are those of its statements."""
        first = min(kept, default=None)
        leading = added.get(-1, [])
        offsets = accumulate((len(self.statements[index].items) for index in indexes), initial=0)
        for index, offset in zip(indexes, offsets, strict=False):
            statement = self.statements[index]
            stays = [number for number in range(len(statement.items)) if offset + number in kept]
            following = {number: added.get(offset + number, []) for number in stays}
            listed = self.source[statement.value_start] == "["
            if (stays and offset + stays[0] == first) or (first is None and listed):
                following[-1], leading = leading, []
            if listed and (stays or following.get(-1) or not statement.items or self._has_comment(statement)):
                self._edit_list(field, statement, stays, following)
            elif stays:
                self.added += [(index - 1, field, value, statement) for value in following.get(-1, [])]
                self.added += [(index, field, value, statement) for value in following[0]]
            else:
                self._delete(index)
        sibling = self.statements[indexes[0]] if indexes else None
        self.added += [(indexes[0] if indexes else None, field, value, sibling) for value in leading]

    def _delete(self, index: int) -> None:
        statement = self.statements[index]
        self.deleted.add(index)
        self.splicer.delete(statement.start, statement.value_end)
        if statement.end > statement.value_end:
            self.splicer.delete(statement.end - 1, statement.end)

    def _has_comment(self, statement: TextStatement) -> bool:
        """Say whether a list has a comment between its items."""
        starts = [statement.start, *(item.end for item in statement.items)]
        ends = [*(item.start for item in statement.items), statement.value_end]
        return any("#" in self.source[start:end] for start, end in zip(starts, ends, strict=True))

    def _edit_list(self, field: FieldModel, statement: TextStatement, stays: list[int], following: _Added) -> None:
        splicer, items = self.splicer, statement.items
        last = stays[-1] if stays else -1
        indent = self._indent_among([item.start for item in items], statement.value_start)
        for number, item in [(-1, None), *enumerate(items)]:
            values = following.get(number, [])
            wants_comma = number in following and (number != last or bool(values))
            if item is None:
                end = statement.value_start + 1
            else:
                end = item.end if item.comma is None else item.comma + 1
                if number not in following:
                    splicer.delete(item.start, item.end)
                if item.comma is None and wants_comma:
                    splicer.replace(end, end, ",")
                elif item.comma is not None and not wants_comma:
                    splicer.delete(item.comma, end)
            if values:
                sibling, inline = item or next(iter(items), None), splicer.line_end(end) is None
                entries = [self._value(field, value, sibling, inline=inline) for value in values]
                for lines in entries[: -1 if number == last else None]:
                    lines[-1] += ","
                if item:
                    splicer.add_after(end, entries, indent)
                else:
                    splicer.add_inside(end - 1, entries, indent, padded=bool(stays))

    def _add_statements(self) -> None:
        splicer, statements, item = self.splicer, self.statements, self.item
        staying = [index for index in range(len(statements)) if index not in self.deleted]
        groups = defaultdict(list)
        latest = {field.number: index for index in staying if (field := statements[index].field)}
        for index, field, value, sibling in self.added:
            if index is None:  # A new field follows those with lower numbers, as in a printed text.
                index = max((place for number, place in latest.items() if number < field.number), default=-1)
            before_it = bisect_left(staying, index + 1)
            groups[staying[before_it - 1] if before_it else -1].append((field, value, sibling))

        is_empty = item and not self.source[item.start + 1 : item.end - 1].strip(" \t")
        unfolds = item and is_empty and self.stands_alone and splicer.line_end(item.end) is not None
        for index, group in groups.items():
            end = statements[index].end if index >= 0 else item.start + 1 if item else None
            inline = end is not None and not unfolds and splicer.line_end(end) is None
            neighbour = statements[max(index, 0)] if statements else None
            entries = [self._statement(*new, neighbour, inline=inline) for new in group]
            spaced = any(sibling and self._has_blank_lines(sibling, max(index, 0)) for _, _, sibling in group)
            if index >= 0:
                own = neighbour and splicer.starts_line(neighbour.start) and splicer.indent(neighbour.start)
                end = splicer.comments_after(statements[index].start, statements[index].end)[1]
                splicer.add_after(end, entries, own or self._indent, spaced=spaced)
            elif item is None:
                is_list = len(statements) > 1 and statements[0].field is statements[1].field
                following = statements[1].start if is_list else None
                splicer.add_above(neighbour.start if neighbour else None, entries, spaced=spaced, following=following)
            elif unfolds:
                splicer.unfold(item.start, item.end - 1, entries)
            else:
                splicer.add_inside(item.start, entries, self._indent, padded=True)

    @lazy
    def _indent(self) -> str:
        starts = [statement.start for statement in self.statements]
        return self._indent_among(starts, self.item.start) if self.item else ""

    def _indent_among(self, starts: list[int], opening: int) -> str:
        """Return the indentation of the first position that begins a line, or else one level in from a bracket's."""
        start = next(filter(self.splicer.starts_line, starts), None)
        return self.splicer.indent(opening) + self.splicer.unit if start is None else self.splicer.indent(start)

    def _has_blank_lines(self, sibling: TextStatement, index: int) -> bool:
        """Say whether blank lines separate the statements of a field, near an index."""
        near = self.statements[max(index - 1, 0) : index + 2]
        siblings = [statement for statement in near if statement.field is sibling.field]
        return len(siblings) > 1 and self.splicer.has_blank_line(siblings[0].end, siblings[1].start)

    def _statement(
        self,
        field: FieldModel,
        value: RawValue,
        sibling: TextStatement | None,
        neighbour: TextStatement | None,
        *,
        inline: bool,
    ) -> Lines:
        """Write a new statement like its sibling, or with its neighbour's quotes and separator."""
        like = sibling or (neighbour if field.kind != "message" else None)
        lines = self._value(field, value, like.items[0] if like and like.items else None, inline=inline)
        name = self.source[sibling.start : sibling.value_start] if sibling else ""
        if not name or not name.isprintable():
            name = field.text_name + (" " if field.kind == "message" else ": ")
        lines[0] = name + lines[0]
        if (like := sibling or neighbour) and like.end > like.value_end:
            lines[-1] += self.source[like.end - 1]
        return lines

    def _value(self, field: FieldModel, value: RawValue, sibling: Item | None, *, inline: bool) -> Lines:
        """Write a value with the quotes or the brackets of another, and on one line if that one is."""
        mark = self.source[sibling.start] if sibling else ""
        if field.kind != "message":
            text = text_out.spell(field, value)
            return [f"'{text[1:-1]}'" if mark == "'" and text[0] == '"' else text]
        lines = matching.lines_of(field, value, self.depth)
        body = [(line[:-1].lstrip(" "), len(line) - len(line.lstrip(" "))) for line in lines]
        opening, closing = "<>" if mark == "<" else "{}"
        if sibling and skip_space(self.source, sibling.start + 1) < sibling.end - 1:
            inline = self.splicer.line(sibling.start) == self.splicer.line(sibling.end)
        if inline:
            return [" ".join([opening, *(text for text, _ in body), closing]) if body else opening + closing]
        return [opening, *(self.splicer.unit * (width // 2) + text for text, width in body), closing]
