"""Parsing the text format, straight to wire bytes. The parser can also report where each field is written."""

from __future__ import annotations

import re
from collections.abc import Hashable

from dynmsg._compiled import object_primitives, text_primitives
from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import brief_key_step, line_and_column, prepend
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._descriptors.redaction import without_value
from dynmsg._errors import ParseError, brief
from dynmsg._formats import encoding
from dynmsg._formats.any_content import content_field
from dynmsg._formats.numerals import BATCH, encode_numerals
from dynmsg._formats.text import text_literals
from dynmsg._wire import wire
from dynmsg._wire.wire import MAX_DEPTH, TOO_DEEP

_NUMBERS = re.compile(rf"(?:[-+.0-9eE]{{1,40}},\s*){{1,{BATCH}}}", re.ASCII)
_NO_FIELDS: dict[str, FieldModel] = {}
_STRINGS = re.compile(rf'(?:"[^"\\\n\0]{{0,1000}}",\s*){{1,{BATCH}}}', re.ASCII)


class Item:
    """One value in the text: its span, and the position of a comma after it in a list."""

    __slots__ = ("comma", "end", "start")

    def __init__(self, start: int, end: int) -> None:
        self.start, self.end = start, end
        self.comma: int | None = None
        object_primitives.untrack(self)


class TextStatement:
    """A name with its value, or with a list of values.

    Attributes:
        field: None for a name that is skipped.
        value_start: The place of the value, or of the list's `[`; `value_end` is the position after either.
        end: The position after the statement, which takes in a `,` or `;` that follows.
    """

    __slots__ = ("end", "field", "items", "start", "value_end", "value_start")

    def __init__(
        self, field: FieldModel | None, start: int, value_start: int, value_end: int, end: int, items: list[Item]
    ) -> None:
        self.field = field
        self.items = items
        self.start, self.end = start, end
        self.value_start, self.value_end = value_start, value_end
        object_primitives.untrack(self)
        object_primitives.untrack(items)


def parse(source: str, raw_class: type[Raw], *, ignore_unknown: bool = False) -> Raw:
    """Parse a message, without checking required fields. `ignore_unknown` skips names that the schema lacks."""
    return TextParser(source, ignore_unknown).document(model_of(raw_class))


class TextParser:
    """A recursive descent over one text. Methods take the position of a token and return the one after what they read.

    Inside, an error's `offset` is its position in the text. A model or a field of None means "skip this".
    """

    def __init__(self, source: str, ignore_unknown: bool = False) -> None:
        self.source = str.__str__(source)  # Compiled code takes no subclass.
        self.ignore_unknown = ignore_unknown
        self.reserved_name = ""  # The last name that was skipped because the schema reserves it.
        self._out = bytearray()
        self._unknown_name = ""  # The name that caused a "no such field" error, for `_explain`.

    def document(self, model: TypeModel) -> Raw:
        """Parse the whole text."""
        try:
            self._message(model, 0, 0, None)
            return model.parse(self._out)
        except UnicodeEncodeError:
            raise ParseError("the text has a lone surrogate, which is not a Unicode character") from None
        except ParseError as error:
            if error.offset is not None:
                vars(error).update(line_and_column(self.source, error.offset), offset=None)
            raise
        finally:
            self._out = bytearray()

    # These three are for a text that has parsed. `start` is a message's opening bracket; the root has none.

    def statements_at(self, model: TypeModel, start: int, depth: int) -> list[TextStatement]:
        """Return the statements of a message, without reading the messages inside it."""
        statements = self._usual_statements(model, start + 1 if depth else 0)
        if statements is None:
            statements = []
            self._message(model, start if depth else 0, depth, statements)
        self._out = bytearray()
        return statements

    def _usual_statements(self, model: TypeModel, position: int) -> list[TextStatement] | None:
        """A shortcut, for speed. It takes only `name {...}`, `name: "text"` and `name: word`, with space between."""
        source, fields = self.source, model.by_text_name
        statements: list[TextStatement] = []
        while True:
            start = text_literals.skip_space(source, position)
            if start == len(source) or self._at(start) in "}>":
                return statements
            position = text_primitives.name_end(source, start)
            field = fields.get(source[start:position])
            value_start = text_primitives.space_end(source, position + 1 if self._at(position) == ":" else position)
            if self._at(value_start) == "{":
                position = self._after_brackets(value_start)
            elif self._at(value_start) == '"':
                position = self._after_string(value_start)
            else:
                position = text_primitives.word_end(source, value_start)
            if field is None or position == value_start or self._at(position - 1) == "-":
                return None
            if self._at(text_literals.skip_space(source, position)) in ",;'\"":
                return None
            statements.append(
                TextStatement(field, start, value_start, position, position, [Item(value_start, position)])
            )

    def message_at(self, model: TypeModel, start: int, depth: int) -> Raw:
        self._message(model, start, depth, None)
        data = self._out
        self._out = bytearray()
        return model.parse(data)

    def key_at(self, field: FieldModel, start: int, depth: int) -> Hashable:
        """Return the key of an entry of a map field."""
        key: Hashable = self.message_at(field.message_type, start, depth).key
        return key

    def _at(self, position: int) -> str:
        """Return a character, or NUL past the end."""
        return text_primitives.character_at(self.source, position)

    def _message(self, model: TypeModel | None, start: int, depth: int, statements: list[TextStatement] | None) -> int:
        """Read the message that opens at `start`; at depth 0 it has no brackets."""
        if depth > MAX_DEPTH:
            raise ParseError(TOO_DEEP, offset=start)
        source, out = self.source, self._out
        size = len(source)
        closer = "\0"
        if depth:
            closer = "}" if source[start] == "{" else ">"
        fields = model.by_text_name if model is not None and statements is None else _NO_FIELDS
        seen: dict[str | int, FieldModel] = {}
        first = len(out)
        position = text_literals.skip_space(source, start + 1 if depth else start)
        field = None  # The one that is being read, for an error's path.
        try:
            while position < size:
                if source[position] == closer and depth:
                    return position + 1
                object_primitives.check_interrupt()
                done = len(out)
                end = text_primitives.name_end(source, position)
                field = fields.get(source[position:end])
                if field is not None and field.exclusion not in seen and end + 3 < size:
                    after = self._usual_value(field, end, depth)
                    end = text_primitives.space_end(source, after) if after else size
                    character = source[end] if end < size else "#"
                    if after and (character not in "#\"'" or field.is_message):
                        if not field.repeated:
                            seen[field.exclusion] = field
                        position = end if character not in "#,;" else self._next_statement(after)
                        continue
                    del out[done:]  # More may belong to the value, so the whole grammar has to read it.
                field = None
                field, end = self._name(model, position, closer if depth else "")
                if field is not None:
                    _claim(field, seen)
                position = text_literals.skip_space(source, self._statement(field, position, end, depth, statements))
            field = None
            if depth:
                raise ParseError(f"this {source[start : start + 1]!r} is never closed", offset=start)
            return position
        except ParseError as error:
            error.offset = position if error.offset is None else error.offset
            if model is not None:
                self._explain(error, model, field, bytes(out[first:]))
            raise

    def _usual_value(self, field: FieldModel, position: int, depth: int) -> int:
        """Read what printers write after a name: ` {...}`, `: {...}`, `: "plain"` or `: word`. Else return 0.

        This is a shortcut through `_statement`, for speed. At least three characters must be left. After a 0, the
        caller removes what has been written.
        """
        source, out = self.source, self._out
        has_colon = source[position] == ":"
        if has_colon:
            position += 1
        if source[position] == " ":
            position += 1
        character = source[position]
        if field.is_message:
            if character != "{":
                return 0
            before = len(out)
            mark = encoding.begin(out, field)
            try:
                end = self._message(field.inner(), position, depth + 1, None)
            except ParseError:
                del out[before:]
                raise
            encoding.finish(out, field, mark)
            return end
        if not has_colon:
            return 0
        if field.has_length:
            if character != '"':
                return 0
            mark = encoding.begin(out, field)
            end = text_primitives.unescape(out, source, position + 1, character)
            if end == len(source) or source[end] != '"':
                return 0
            if field.is_string and end - position - 1 != len(out) - mark:
                return 0  # A string with escapes has to be checked for UTF-8.
            encoding.finish(out, field, mark)
            return end + 1
        end = text_primitives.word_end(source, position)
        if end == position or (field.kind == "enum" and source[position:end] not in field.enum_numbers):
            return 0
        try:
            encoding.append_number(out, field, text_literals.read_word(field, source[position:end]))
        except ParseError:
            return 0
        return end

    def _next_statement(self, position: int) -> int:
        return text_literals.skip_space(self.source, self._separator(position))

    def _name(self, model: TypeModel | None, start: int, closer: str) -> tuple[FieldModel | None, int]:
        source = self.source
        if (end := text_primitives.name_end(source, start)) > start:
            name = source[start:end]
            field = model.by_text_name.get(name) if model else None
        elif source[start] == "[":
            inside, end = self._bracketed(start)
            name = f"[{inside}]"
            field = self._bracketed_field(model, inside) if model else None
        else:
            raise self._unexpected(f"a field name or {closer!r}" if closer else "a field name", start)
        if model is not None and field is None:
            if name in model.reserved_names:
                self.reserved_name = name
            elif not self.ignore_unknown:
                self._unknown_name = name
                raise model.no_such_field(name)
        return field, end

    def _bracketed_field(self, model: TypeModel, name: str) -> FieldModel | None:
        """Look up an extension, or the content of an Any by its URL."""
        if model.well_known != "Any":
            return model.extension(name)
        field = content_field(model, name) if "/" in name else model.extension(name)
        if field is None and not self.ignore_unknown:
            raise ParseError(f"the schema has no type for {brief(name, 120)}")
        return field

    def _bracketed(self, start: int) -> tuple[str, int]:
        """Read an extension's name or a type URL, which space and comments may interrupt."""
        pieces = []
        position = text_literals.skip_space(self.source, start + 1)
        while (match := text_literals.URL_CHARACTERS.match(self.source, position)) and match[0]:
            pieces.append(match[0])
            position = text_literals.skip_space(self.source, match.end())
        if not pieces or not self.source.startswith("]", position):
            raise self._unexpected("']'" if pieces else "the name of an extension or a type URL", position)
        if not text_literals.is_type_url(name := "".join(pieces)):
            raise ParseError("a % in a type URL needs two hexadecimal digits")
        return name, position + 1

    def _statement(
        self, field: FieldModel | None, start: int, after: int, depth: int, found: list[TextStatement] | None
    ) -> int:
        """Read what follows a name, which ends at `after`."""
        source = self.source
        position = text_literals.skip_space(source, after)
        if colon := self._at(position) == ":":
            position = text_literals.skip_space(source, position + 1)
        elif field is not None and not field.is_message:
            raise self._unexpected("':'", position)
        value_start = position
        items: list[Item] = []
        if listed := self._at(position) == "[":
            if field is not None and not field.repeated:
                raise ParseError("the field is not repeated, so it takes one value and not a list", offset=position)
            position = text_literals.skip_space(source, position + 1)

        more = not (listed and self._at(position) == "]")
        if listed and field is not None and found is None:
            position = self._plain_elements(field, position)
        while more:
            end = self._value(field, position, colon, depth, None if found is None else items)
            position = text_literals.skip_space(source, end) if listed else end
            if more := listed and self._at(position) == ",":
                if items:
                    items[-1].comma = position
                position = text_literals.skip_space(source, position + 1)

        if listed and self._at(position) != "]":
            raise self._unexpected("',' or ']'", position)
        if listed:
            position += 1
        end = self._separator(position)
        if found is not None:
            found.append(TextStatement(field, start, value_start, position, end, items))
        return end

    def _value(self, field: FieldModel | None, start: int, colon: bool, depth: int, items: list[Item] | None) -> int:
        """Read one value, and add it to the list if one is given. After an error, none of it is in the output."""
        object_primitives.check_interrupt()
        is_message = self._at(start) == "{" or (self._at(start) == "<" and self._at(start + 1) != "<")
        if items is not None and is_message:
            end = self._after_brackets(start)
            items.append(Item(start, end))
            return end
        out = self._out
        before = len(out)
        is_sized = field is not None and (field.has_length or field.is_message)
        mark = encoding.begin(out, field) if field is not None and is_sized else before
        try:
            if is_message and (field is None or field.is_message):
                end = self._message(None if field is None else field.inner(), start, depth + 1, None)
            elif not colon or (field is not None and field.is_message):
                raise self._unexpected("':' or '{'" if field is None else "'{'", start)
            else:
                end = self._scalar(field, start)
        except ParseError as error:
            error.offset = start if error.offset is None else error.offset
            del out[before:]
            raise
        if items is not None:
            items.append(Item(start, end))
        if field is None:
            del out[before:]
        elif is_sized:
            encoding.finish(out, field, mark)
        return end

    def _after_brackets(self, position: int) -> int:
        """Return the position after a sound message."""
        source = self.source
        level = 0
        while True:
            position = text_primitives.punctuation_at(source, position)
            character = source[position]
            if character in "'\"":
                position = self._after_string(position)
            elif character == "<" and self._at(position + 1) == "<":
                position = text_literals.read_multiline(self._out, source, position)
            elif character == "#":
                position = text_literals.skip_space(source, position)
            else:
                position += 1
                level += 1 if character in "{<" else -1
                if not level:
                    return position
                object_primitives.check_interrupt()

    def _after_string(self, start: int) -> int:
        end = text_primitives.json_plain_end(self.source, start + 1)
        if self._at(start) == '"' and self._at(end) == '"':
            return end + 1
        return text_literals.read_string(self._out, self.source, start)

    def _plain_elements(self, field: FieldModel, position: int) -> int:
        """Read the first elements of a list in batches, as long as they are plain and a comma follows each."""
        is_string = field.kind in ("string", "bytes")
        pattern = _STRINGS if is_string else _NUMBERS
        while run := pattern.match(self.source, position):
            if is_string:
                between_quotes = run[0].encode().split(b'"')[1::2]
                data = field.head + field.head.join(map(field.encode, between_quotes))
            elif numbers := encode_numerals(field, run[0].replace(",", " ").split()):
                data = numbers
            else:
                break
            self._out += data
            position = text_literals.skip_space(self.source, run.end())
        return position

    def _scalar(self, field: FieldModel | None, start: int) -> int:
        """Append the content of a string, or a whole field of any other scalar."""
        source = self.source
        if self._at(start) == "<" and self._at(start + 1) == "<" and (field is None or field.has_length):
            return text_literals.read_multiline(self._out, source, start)
        if self._at(start) in "'\"" and (field is None or field.has_length):
            mark = len(self._out)
            position = end = start
            while self._at(position) in "'\"":
                end = text_literals.read_string(self._out, source, position)
                position = text_literals.skip_space(source, end)
            if field is not None and field.kind == "string":
                field.check_utf8(self._out[mark:])
            return end
        sign = "-" if self._at(start) == "-" else ""
        match = text_literals.WORD.match(source, text_literals.skip_space(source, start + 1) if sign else start)
        if not match or not (field or text_literals.is_literal(match[0])):
            raise self._unexpected(text_literals.expectation(field) if field else "a value", start)
        if field is not None:
            encoding.append_number(self._out, field, text_literals.read_word(field, sign + match[0]))
        return match.end()

    def _separator(self, position: int) -> int:
        token = text_literals.skip_space(self.source, position)
        return token + 1 if self._at(token) in ",;" else position

    def _unexpected(self, expected: str, position: int) -> ParseError:
        return ParseError(
            f"expected {expected}, got {text_literals.describe_token(self.source, position)}", offset=position
        )

    def _explain(self, error: ParseError, model: TypeModel, field: FieldModel | None, out: bytes) -> None:
        """Add this message's step to an error's path, and a hint if a name unknown further in is a field here."""
        if self._unknown_name in model.by_text_name and not model.is_entry:
            error.reason += f"; the {model.name} around it has, so a closing bracket may be missing"
            error.suggestion = None
            self._unknown_name = ""
        if field is not None and field.is_redacted:
            without_value(error, field)
        if model.is_entry:
            entry = model.parse(out)
            has_key = entry.key or out.startswith(model.fields[0].head)
            prepend(error, brief_key_step(entry.key) if has_key else "[*]")
        elif field and field.repeated and not field.is_map:
            index = [part.field_number for part in wire.split(out) or ()].count(field.number)
            prepend(error, field.step + brief_key_step(index))
        elif field:
            prepend(error, field.step)


def _claim(field: FieldModel, seen: dict[str | int, FieldModel]) -> None:
    """Note that a field is set, and refuse it if it may not be set again."""
    if field.repeated:
        return
    slots = (1, 2) if field.packed_url else (field.exclusion,)  # The content of an Any sets both of its fields.
    for slot in slots:
        other = seen.get(slot)
        if other and other.text_name == field.text_name:
            raise ParseError("the field is set twice, but it is not repeated")
        if other:
            raise ParseError(f"{other.text_name} is already set, and only one of the two can be")
        seen[slot] = field
