"""Carrying an edit into a text by walking that in step with the old bytes and the new, where the layout is the usual.

The trail says which element is which, so nothing is aligned. A scalar can be replaced anywhere. To be deleted, or to
get a new neighbour, a statement must have its lines to itself. The result is what `text_layout.py` would write, which
takes over wherever there is more to decide.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from dynmsg._compiled import text_primitives
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.trails import Trail
from dynmsg._formats.pairs import OutOfStep, PairWalker
from dynmsg._formats.text.text_in import TextParser, TextStatement
from dynmsg._formats.text.text_out import TextPrinter
from dynmsg._wire.scalar_types import utf8_of

_NO_TRAIL = Trail()
_DEEPEST = 40
_MOST_PACKED = 1 << 30
_AT_START = -1  # In place of a statement's index: what follows it comes before all statements.
_ZERO = bytes(8)


class _Level:
    """The statements of one message, which opens at a position, and whether any is deleted or added."""

    def __init__(self, statements: list[TextStatement], opening: int, depth: int) -> None:
        self.statements, self.opening, self.depth = statements, opening, depth
        self.has_deleted = self.has_added = False


class TextInStep(PairWalker):
    """Edits the messages of one text. `keep_zeros` is as for `Rewriter`."""

    def __init__(self, parser: TextParser, splicer: Splicer, keep_zeros: bool) -> None:
        PairWalker.__init__(self)
        self._parser, self._splicer, self._keep_zeros = parser, splicer, keep_zeros
        self._source = parser.source
        self._printer = TextPrinter(False, False, 0)
        self._changes: list[tuple[int, int, str]] = []

    def edit(self, model: TypeModel, opening: int, depth: int, old: bytes, new: bytes, trail: Trail) -> bool:
        """Give the splicer the changes in a message. Or else give it none, and return False."""
        self._changes = []
        try:
            self._message(model, opening, depth, old, new, trail)
        except OutOfStep:
            return False
        self._splicer.replace_all(self._changes)
        return True

    def _message(self, model: TypeModel, opening: int, depth: int, old: bytes, new: bytes, trail: Trail) -> None:
        if model.is_any or depth > _DEEPEST:
            raise OutOfStep
        level = _Level(self._parser.statements_at(model, opening, depth), opening, depth)
        for field, before, after in self.differing(model, old, new, () if trail is _NO_TRAIL else trail.below):
            indexes = self._indexes_of(level, field)
            inner = _below(trail, field.number)
            if field.is_map:
                self._map(level, field, indexes, before, after, inner)
            elif field.repeated:
                self._list(level, field, indexes, before, after, inner)
            else:
                self._single(level, field, indexes, before, after, inner)
        if level.has_deleted and level.has_added:
            raise OutOfStep

    def _indexes_of(self, level: _Level, field: FieldModel) -> list[int]:
        """Return the indexes of a field's statements, each of which must have one value."""
        indexes = []
        for index in range(len(level.statements)):
            statement = level.statements[index]
            if statement.field is field:
                if self._at(statement.value_start) == "[":
                    raise OutOfStep
                indexes.append(index)
        return indexes

    def _single(
        self, level: _Level, field: FieldModel, indexes: list[int], old: bytes, new: bytes, trail: Trail
    ) -> None:
        before, after = self.only_value(field, old), self.only_value(field, new)
        if after is None and self._keep_zeros and not field.has_presence:
            after = b"" if field.has_length else _ZERO
        if after is None:
            self._delete(level, indexes[0])
        elif not indexes:
            self._add(level, self._after_lower(level, field), None, field, after)
        elif field.is_message or before != after:
            self._change(field, level.statements[indexes[0]], level.depth, before or b"", after, trail)

    def _list(self, level: _Level, field: FieldModel, indexes: list[int], old: bytes, new: bytes, trail: Trail) -> None:
        olds, news = self.values(field, old, _MOST_PACKED), self.values(field, new, _MOST_PACKED)
        origins = trail.origins
        if origins is None:
            origins = list(range(min(len(olds), len(news))))
        if len(indexes) != len(olds) or len(origins) > len(news):
            raise OutOfStep
        done = 0  # How many old elements are dealt with.
        for position in range(len(origins)):
            origin = origins[position]
            if origin is None or not done <= origin < len(olds):
                raise OutOfStep
            for gone in range(done, origin):
                self._delete(level, indexes[gone])
            done = origin + 1
            before, after = olds[origin], news[position]
            if before != after or (field.is_message and origin in trail.below):
                self._change(
                    field, level.statements[indexes[origin]], level.depth, before, after, _below(trail, origin)
                )
        for gone in range(done, len(olds)):
            self._delete(level, indexes[gone])
        for value in news[len(origins) :]:
            if indexes:
                self._add(level, indexes[-1], level.statements[indexes[-1]], field, value)
            else:
                self._add(level, self._after_lower(level, field), None, field, value)

    def _map(self, level: _Level, field: FieldModel, indexes: list[int], old: bytes, new: bytes, trail: Trail) -> None:
        olds, news = self.by_key(field, old), self.by_key(field, new)
        if len(indexes) != len(olds):  # A key is there twice.
            raise OutOfStep
        entry_type = field.inner()
        keys = []
        for index in indexes:
            statement = level.statements[index]
            parts = self._parser.statements_at(entry_type, statement.value_start, level.depth + 1)
            if len(parts) != 2:
                raise OutOfStep
            key = self._key_in(field, statement, parts[0], level.depth)
            keys.append(key)
            before, after = olds[key], news.get(key)
            if after is None:
                self._delete(level, index)
            elif before != after or (field.holds_messages and key in trail.below):
                self._change(entry_type.entry_value, parts[1], level.depth + 1, before, after, _below(trail, key))
        if len(news) > len(olds) or not news.keys() <= olds.keys():
            self._add_entries(level, field, indexes, list(map(utf8_of, keys)), olds, news)

    def _key_in(self, field: FieldModel, entry: TextStatement, first: TextStatement, depth: int) -> Any:
        if first.field is not field.inner().entry_key:
            raise OutOfStep
        start, end = first.value_start + 1, first.value_end - 1
        if self._at(start - 1) == '"' and text_primitives.json_plain_end(self._source, start) == end:
            return self._source[start:end]
        return self._parser.key_at(field, entry.value_start, depth + 1)

    def _add_entries(
        self,
        level: _Level,
        field: FieldModel,
        indexes: list[int],
        keys: list[Any],
        olds: dict[Any, bytes],
        news: dict[Any, bytes],
    ) -> None:
        """Add the new keys, which keep a sorted map sorted."""
        is_sorted = keys == sorted(keys)
        entry_type = field.inner()
        key_field, value_field = entry_type.entry_key, entry_type.entry_value
        for key in sorted(news.keys() - olds.keys()):
            value = news[key]
            entry = key_field.head + key_field.encode(utf8_of(key)) + value_field.head
            entry += value_field.encode(value) if value_field.has_length else value
            count = bisect_left(keys, utf8_of(key)) if is_sorted else len(keys)
            if count:
                self._add(level, indexes[count - 1], level.statements[indexes[count - 1]], field, entry)
            elif indexes:
                self._add(level, indexes[0] - 1, level.statements[indexes[0]], field, entry)
            else:
                self._add(level, self._after_lower(level, field), None, field, entry)

    def _change(
        self, field: FieldModel, statement: TextStatement, depth: int, old: bytes, new: bytes, trail: Trail
    ) -> None:
        start, end = statement.value_start, statement.value_end
        if statement.field is not field:
            raise OutOfStep
        if field.is_message:
            self._message(field.inner(), start, depth + 1, old, new, trail)
            return
        if (
            self._at(start) in "'<"
            or self._source.find("\n", start, end) >= 0
            or self._source.find("\r", start, end) >= 0
        ):
            raise OutOfStep
        self._changes.append((start, end, self._spelled(field, new)))

    def _spelled(self, field: FieldModel, value: bytes) -> str:
        self._printer.scalar(field, value, 0, len(value))
        return self._printer.take_output().decode()

    def _delete(self, level: _Level, index: int) -> None:
        statement = level.statements[index]
        start = self._line_start(statement.start)
        newline = self._newline(statement.end)
        above = start - len(newline)
        if statement.end != statement.value_end or above <= 0 or self._at(above - 1) in " \t\r\n":
            raise OutOfStep  # With a blank line above, one of those around it may have to go too.
        level.has_deleted = True
        self._changes.append((start, statement.end + len(newline), ""))

    def _after_lower(self, level: _Level, field: FieldModel) -> int:
        """A new field follows those with lower numbers, as in a printed text."""
        for index in range(len(level.statements) - 1, -1, -1):
            statement = level.statements[index]
            other = statement.field
            if other is not None and other.number < field.number:
                return index
        return _AT_START

    def _add(self, level: _Level, index: int, sibling: TextStatement | None, field: FieldModel, value: bytes) -> None:
        """Add a statement after the one with an index. It is to look like its `sibling`, which has the same field."""
        source = self._source
        if not level.statements or (index == _AT_START and not level.depth):
            raise OutOfStep
        neighbour = level.statements[max(index, 0)]
        end = level.opening + 1 if index == _AT_START else neighbour.end
        newline = self._newline(end)
        indent = source[self._line_start(neighbour.start) : neighbour.start]
        following = text_primitives.space_end(source, end)
        example = neighbour if sibling is None else sibling
        if self._at(following) == "#" or example.end != example.value_end or (level.depth > 0 and not indent):
            raise OutOfStep
        if self._at(example.value_start) in "'<[" or self._is_spaced(level, index):
            raise OutOfStep
        name = field.text_name + (" " if field.is_message else ": ")
        if sibling is not None:
            name = source[sibling.start : sibling.value_start]
            if not name.isprintable():
                raise OutOfStep
        if field.is_message:
            if sibling is not None:
                self._newline(sibling.value_start + 1)  # It raises for one that is written on one line.
            text = self._block(field, value, newline + indent)
        else:
            text = self._spelled(field, value)
        level.has_added = True
        self._changes.append((end, end, newline + indent + name + text))

    def _block(self, field: FieldModel, value: bytes, line_break: str) -> str:
        if self._splicer.unit != "  ":
            raise OutOfStep
        self._printer.fields(field.inner(), value, 0, len(value), 1)
        return ("{\n" + self._printer.take_output().decode()).replace("\n", line_break) + "}"

    def _is_spaced(self, level: _Level, index: int) -> bool:
        """Say whether there may be a blank line between the statements near an index."""
        for near in range(max(index - 1, 0), min(max(index, 0) + 1, len(level.statements) - 1)):
            statement, following = level.statements[near], level.statements[near + 1]
            if self._source.count("\n", statement.end, following.start) != 1:
                return True
        return False

    def _at(self, position: int) -> str:
        return text_primitives.character_at(self._source, position)

    def _line_start(self, position: int) -> int:
        """Return the start of a line that has only its indentation before a position."""
        while position > 0 and self._at(position - 1) in " \t":
            position -= 1
        if position > 0 and self._at(position - 1) != "\n":
            raise OutOfStep
        return position

    def _newline(self, position: int) -> str:
        """Return the line end that must come at a position."""
        if self._at(position) == "\n":
            return "\n"
        if self._at(position) == "\r" and self._at(position + 1) == "\n":
            return "\r\n"
        raise OutOfStep


def _below(trail: Trail, step: object) -> Trail:
    """Return the trail of a part, which must tell exactly what became of that."""
    if trail is _NO_TRAIL:
        return trail
    inner = trail.below.get(step, _NO_TRAIL)
    if inner.source is not None or inner.fate is not None:
        raise OutOfStep
    return inner
