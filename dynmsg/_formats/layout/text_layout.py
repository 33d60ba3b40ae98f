"""Editing a text format file so that it holds another message, while its comments and layout stay."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, compress, count, pairwise, repeat
from operator import ne

from dynmsg._descriptors.engine import PURE_PYTHON, Raw, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import EncodeError, ParseError
from dynmsg._first_use import lazy
from dynmsg._formats.alignment import Pairs, align, align_similar, gaps
from dynmsg._formats.layout.text_splicer import Lines, Splicer
from dynmsg._formats.text import text_in, text_out
from dynmsg._formats.text.text_in import Item, Parser, Statement
from dynmsg._formats.text.text_literals import scalar_tokens, skip_space
from dynmsg._wire.scalar_types import utf8_of

# By name, each field that is set, with its values. A map's values are pairs.
_Values = dict[str, tuple[FieldModel, list[RawValue]]]
_Places = list[tuple[int, Item]]  # Where a field's values are written: the index of the statement, and the item in it.
_Added = dict[int, list[RawValue]]  # New values, by the index of the item that they follow; -1 is the start.
_ZEROS = {"string": "", "bytes": b"", "float": 0.0, "double": 0.0}


def rewrite(source: str, new: Raw, *, old: Raw = None, keep_zeros: bool = True, ignore_unknown: bool = False) -> str:
    """Return a text that parses to `new` and keeps every byte of `source` that the difference does not concern.

    A field without presence cannot tell "set to zero" from "deleted": with `keep_zeros` it stays and shows the zero,
    and without, it goes. With `ignore_unknown`, names that the schema lacks stay where they are. `old` is what
    the source parses to, if the caller knows.

    Raises ParseError if the source does not parse, and EncodeError if no text can hold the message.
    """
    model, parser = model_of(type(new)), Parser(source, ignore_unknown)
    old = parser.document(model) if old is None else old
    if _are_same(model, old, new):
        return source
    splicer = Splicer(source)
    _Block(parser, splicer, keep_zeros, parser.statements_at(model, 0, 0), None, 0).update(model, old, new)
    result = splicer.result()
    try:
        written = text_in.parse(result, type(new), ignore_unknown=ignore_unknown)
    except ParseError as error:
        raise EncodeError(f"the edited text would not parse: {error.reason}", path=error.path) from error
    # The bytes may differ in a NaN's bits or in the order inside an Any. No text fixes that, and printing hides it.
    printed = partial(text_out.render, unknown_fields=True, sort_all=True)
    if not _are_same(model, written, new) and printed(written) != printed(new):
        raise EncodeError("the edited text would not equal the message; the text format cannot hold unknown fields")
    return result


def _are_same(model: TypeModel, one: Raw, other: Raw) -> bool:
    """The pure Python engine's `==` fails on an Any, and takes -0.0 for 0.0."""
    return model.serialize(one) == model.serialize(other) if PURE_PYTHON else bool(one == other)


@dataclass
class _Block:
    """The statements of one message in the text. `item` is that message as a value, or None for the root."""

    parser: Parser
    splicer: Splicer
    keep_zeros: bool
    statements: list[Statement]
    item: Item | None
    depth: int
    stands_alone: bool = True  # Whether the message begins a line.

    def __post_init__(self) -> None:
        self.source = self.parser.source
        self.deleted: set[int] = set()
        # Each new statement: the index of the one it follows (None for a new field), and a sibling to look like.
        self.added: list[tuple[int | None, FieldModel, RawValue, Statement | None]] = []

    def update(self, model: TypeModel, old: Raw, new: Raw) -> None:
        expand = not any(statement.field and not statement.field.packed_url for statement in self.statements)
        self._update(self._values(model, old, expand), self._values(model, new, expand))

    def _values(self, model: TypeModel, raw: Raw, expand: bool) -> _Values:
        if expand and (content := text_out.expansion(model, raw, self.depth)):
            return {content[0].text_name: (content[0], [content[1]])}
        values: _Values = {}
        for descriptor, value in model.list_fields(raw):
            field = model.by_descriptor[descriptor]
            listed = field.entries(value, raw) if field.is_map else list(value) if field.repeated else [value]
            values[field.text_name] = field, listed
        return values

    def _update(self, old: _Values, new: _Values) -> None:
        indexes = defaultdict(list)
        for index, statement in enumerate(self.statements):
            indexes[statement.field and statement.field.text_name].append(index)
        for name, (field, _) in (new | old).items():
            before, after = (values[name][1] if name in values else [] for values in (old, new))
            old_digests, new_digests = _digests(field, before, after)
            if old_digests == new_digests:
                continue
            places = [(index, item) for index in indexes[name] for item in self.statements[index].items]
            if field.is_map:
                kept, added = self._match_entries(field, places, before, after)
            elif field.repeated:
                kept, added = self._match_elements(field, places, before, after, align(old_digests, new_digests))
            else:
                if not after and self.keep_zeros and not field.descriptor.has_presence and not field.packed_url:
                    after = [_ZEROS.get(field.kind, 0)]
                kept, added = ({0}, {}) if places and after else (set(), {-1: after})
                if kept:
                    self._change(field, places[0], before[0] if before else None, after[0])
            if len(kept) < len(places) or any(added.values()):
                self._rearrange(field, indexes[name], kept, added)
        if self.added:
            self._add_statements()

    def _match_elements(
        self, field: FieldModel, places: _Places, old: list[RawValue], new: list[RawValue], pairs: Pairs
    ) -> tuple[set[int], _Added]:
        """Return the items that stay and the new values, given the equal pairs. Similar items are changed in place."""
        for old_gap, new_gap in list(gaps(pairs, len(old), len(new))):
            similar = [(index, index) for index in range(min(len(old_gap), len(new_gap)))]
            if field.kind == "message" and similar and len(old_gap) + len(new_gap) > 2:
                old_lines = [self._printed(field, old[i]) for i in old_gap]
                similar = align_similar(old_lines, [self._printed(field, new[j]) for j in new_gap])
            for i, j in similar:
                self._change(field, places[old_gap[i]], old[old_gap[i]], new[new_gap[j]])
                pairs.append((old_gap[i], new_gap[j]))
        left = gaps(sorted(pairs), len(old), len(new))
        return {i for i, _ in pairs}, {old_gap.start - 1: new[gap.start : gap.stop] for old_gap, gap in left}

    def _match_entries(
        self, field: FieldModel, places: _Places, old: list[RawValue], new: list[RawValue]
    ) -> tuple[set[int], _Added]:
        """Do the same for a map, by key. New entries keep a sorted map sorted."""
        before, after = dict(old), dict(new)
        keys = [self.parser.message_at(field.message_type, item.start, self.depth + 1).key for _, item in places]
        for key, index in {key: index for index, key in enumerate(keys)}.items():  # Of a repeated key, the last counts.
            if key in after and _digest(field, (key, before[key])) != _digest(field, (key, after[key])):
                self._change(field, places[index], before[key], after[key])
        kept = [index for index, key in enumerate(keys) if key in after]
        order = [utf8_of(keys[index]) for index in kept]
        is_sorted, added = order == sorted(order), defaultdict(list)
        for key, value in new:
            if key not in before:
                before_it = bisect_left(order, utf8_of(key)) if is_sorted else len(kept)
                added[kept[before_it - 1] if before_it else -1].append((key, value))
        return set(kept), added

    def _change(self, field: FieldModel, place: tuple[int, Item], old: RawValue, new: RawValue) -> None:
        """Make an item hold another value; for a map's entry, another value under its key."""
        index, item = place
        if field.kind != "message":
            tokens = scalar_tokens(self.source, item.start, item.end)
            if not any("#" in self.source[a[1] : b[0]] for a, b in pairwise(tokens)):
                tokens = [(item.start, item.end)]
            for span in tokens[:-1]:  # The comments between them stay.
                self.splicer.delete(*span)
            self.splicer.replace(*tokens[-1], self._value(field, new, item, inline=True)[0])
            return
        block = _Block(self.parser, self.splicer, self.keep_zeros, [], item, self.depth + 1)
        block.stands_alone = any(map(self.splicer.starts_line, (item.start, self.statements[index].start)))
        block.statements = self.parser.statements_at(field.message_type, item.start, block.depth)
        if field.is_map:
            value_field = field.value_field
            block._update({"value": (value_field, [old])}, {"value": (value_field, [new])})
        else:
            block.update(field.message_type, old, new)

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
                self.deleted.add(index)
                self.splicer.delete(statement.start, statement.value_end)
                if statement.end > statement.value_end:
                    self.splicer.delete(statement.end - 1, statement.end)
        sibling = self.statements[indexes[0]] if indexes else None
        self.added += [(indexes[0] if indexes else None, field, value, sibling) for value in leading]

    def _has_comment(self, statement: Statement) -> bool:
        """Say whether a list has a comment between its items."""
        starts = [statement.start, *(item.end for item in statement.items)]
        ends = [*(item.start for item in statement.items), statement.value_end]
        return any("#" in self.source[start:end] for start, end in zip(starts, ends, strict=True))

    def _edit_list(self, field: FieldModel, statement: Statement, stays: list[int], following: _Added) -> None:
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
                splicer.add_after(statements[index].end, entries, own or self._indent, spaced=spaced)
            elif item is None:
                splicer.add_above(neighbour.start if neighbour else None, entries, spaced=spaced)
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

    def _has_blank_lines(self, sibling: Statement, index: int) -> bool:
        """Say whether blank lines separate the statements of a field, near an index."""
        near = self.statements[max(index - 1, 0) : index + 2]
        siblings = [statement for statement in near if statement.field is sibling.field]
        return len(siblings) > 1 and self.splicer.has_blank_line(siblings[0].end, siblings[1].start)

    def _statement(
        self,
        field: FieldModel,
        value: RawValue,
        sibling: Statement | None,
        neighbour: Statement | None,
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
        body = [(line[:-1].lstrip(" "), len(line) - len(line.lstrip(" "))) for line in self._printed(field, value)]
        opening, closing = "<>" if mark == "<" else "{}"
        if sibling and skip_space(self.source, sibling.start + 1) < sibling.end - 1:
            inline = self.splicer.line(sibling.start) == self.splicer.line(sibling.end)
        if inline:
            return [" ".join([opening, *(text for text, _ in body), closing]) if body else opening + closing]
        return [opening, *(self.splicer.unit * (width // 2) + text for text, width in body), closing]

    def _printed(self, field: FieldModel, value: RawValue) -> Lines:
        """Return the lines between the brackets of a message."""
        return [line + "\n" for line in text_out.render_inside(field, value, self.depth).split("\n")[:-1]]


def _digests(field: FieldModel, old: list[RawValue], new: list[RawValue]) -> list[list[Hashable]]:
    """Return the digests of two lists. Messages at their ends that the engine finds equal just get None, for speed."""
    head = tail = 0
    if field.is_message and not (field.is_map or PURE_PYTHON):
        head = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
        ends = old[head:][::-1], new[head:][::-1]
        tail = next(compress(count(), map(ne, *ends)), min(map(len, ends)))
    middles = ([_digest(field, value) for value in values[head : len(values) - tail]] for values in (old, new))
    return [[*repeat(None, head), *middle, *repeat(None, tail)] for middle in middles]


def _digest(field: FieldModel, value: RawValue) -> Hashable:
    """Return a hashable that is equal only for equal values. Floats compare by their bits."""
    if field.is_map:
        return value[0], _digest(field.value_field, value[1])
    if field.kind == "message":
        return field.message_type.serialize(value)
    digest: Hashable = field.encode(value) if field.kind in ("float", "double") else value
    return digest
