"""Parsing the text format, straight to wire bytes. The parser can also report where each field is written."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import brief_key_step, line_and_column, prepend
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import ParseError, brief
from dynmsg._formats.any_content import content_field
from dynmsg._formats.numerals import BATCH, encode_numerals
from dynmsg._formats.text import text_literals as literals
from dynmsg._formats.text.text_literals import read_word, skip_space
from dynmsg._wire import wire
from dynmsg._wire.wire import TOO_DEEP

# A shortcut through the grammar for what printers write: `name: "plain"`, `name: word`, `name {` and `}`, each with the
# space after it. It matches only where a name or a brace comes next, so that nothing can continue the statement.
_COMMON = re.compile(r'(?:(\w+)(?:: (?:"([^"\\\n\0]{0,1000})"\s*|(-?[\w.]+)\s+)(?=[\w}])|:? (\{)\s*)|\})', re.ASCII)
_BEFORE_NAME = re.compile(r"\s*(?=[\w}])", re.ASCII)
_NUMBERS = re.compile(rf"(?:[-+.0-9eE]{{1,40}},\s*){{1,{BATCH}}}", re.ASCII)
_STRINGS = re.compile(rf'(?:"[^"\\\n\0]{{0,1000}}",\s*){{1,{BATCH}}}', re.ASCII)
_CLOSERS = {"{": "}", "<": ">"}


@dataclass(slots=True)
class Item:
    """One value in the text: its span, its content or wire bytes, and the position of a comma after it in a list."""

    start: int
    end: int
    data: bytes | bytearray
    comma: int | None = None


@dataclass(slots=True)
class Statement:
    """A name with its value, or with a list of values.

    Attributes:
        field: None for a name that is skipped.
        value_start: The place of the value, or of the list's `[`; `value_end` is the position after either.
        end: The position after the statement, which takes in a `,` or `;` that follows.
    """

    field: FieldModel | None
    start: int
    value_start: int
    value_end: int
    end: int
    items: list[Item]


def parse(source: str, raw_class: type[Raw], *, ignore_unknown: bool = False) -> Raw:
    """Parse a message, without checking required fields. `ignore_unknown` skips names that the schema lacks."""
    return Parser(source, ignore_unknown).document(model_of(raw_class))


class Parser:
    """A recursive descent over one text. Methods take the position of a token and return the one after what they read.

    Inside, an error's `offset` is its position in the text. A model or a field of None means "skip this".
    """

    def __init__(self, source: str, ignore_unknown: bool = False) -> None:
        self.source = source
        self.ignore_unknown = ignore_unknown
        self._unknown_name = ""  # The name that caused a "no such field" error, for `_explain`.

    def document(self, model: TypeModel, statements: list[Statement] | None = None) -> Raw:
        """Parse the whole text, and add its outermost statements to the list if one is given."""
        try:
            return model.parse(self.message(model, int(self.source.startswith("\ufeff")), 0, statements)[0])
        except UnicodeEncodeError:
            raise ParseError("the text has a lone surrogate, which is not a Unicode character") from None
        except ParseError as error:
            if error.offset is not None:
                vars(error).update(line_and_column(self.source, error.offset), offset=None)
            raise

    def message(
        self, model: TypeModel | None, start: int, depth: int, statements: list[Statement] | None = None
    ) -> tuple[bytearray, int]:
        """Read the message that opens at `start`; at depth 0 it has no brackets."""
        if depth > wire.MAX_DEPTH:
            raise ParseError(TOO_DEEP, offset=start)
        source, out = self.source, bytearray()
        closer = _CLOSERS[source[start]] if depth else ""
        fields = model.by_text_name if model and statements is None else {}
        seen: dict[str | int, FieldModel] = {}
        common, field = _COMMON.match, None
        spaces = _BEFORE_NAME.match(source, start + bool(depth))
        position = spaces.end() if spaces else start + bool(depth)
        try:
            while True:
                if match := common(source, position):
                    name, string, word, brace = match.groups()
                    if name is None and closer == "}":
                        return out, position + 1
                    field = fields.get(name)
                    if field is not None and field.exclusion not in seen:
                        if not field.repeated:
                            seen[field.exclusion] = field
                        if brace and field.kind == "message":
                            data, end = self.message(field.message_type, match.start(4), depth + 1)
                            out += field.head + field.encode(data)
                            spaces = _BEFORE_NAME.match(source, end)
                            position = spaces.end() if spaces else self._separator(end)
                            continue
                        if string is not None and field.kind in ("string", "bytes"):
                            out += field.head + field.encode(string.encode())
                            position = match.end()
                            continue
                        if word:
                            position = match.start(3)
                            out += field.head + field.encode(read_word(field, word))
                            position = match.end()
                            continue
                        seen.pop(field.exclusion, None)

                field, token = None, skip_space(source, position)
                if token > position:
                    position = token
                elif source[position : position + 1] == closer:
                    return out, position + len(closer)
                elif position == len(source):
                    raise ParseError(f"this {source[start]!r} is never closed", offset=start)
                else:
                    field, end = self._name(model, position, closer)
                    if field:
                        _claim(field, seen)
                    position = self._statement(field, position, end, depth, out, statements)
        except ParseError as error:
            error.offset = position if error.offset is None else error.offset
            if model:
                self._explain(error, model, field, out)
            raise

    def _name(self, model: TypeModel | None, start: int, closer: str) -> tuple[FieldModel | None, int]:
        source = self.source
        if match := literals.NAME.match(source, start):
            name, end = match[0], match.end()
            field = model.by_text_name.get(name) if model else None
        elif source[start] == "[":
            inside, end = self._bracketed(start)
            name = f"[{inside}]"
            is_url = model and model.well_known == "Any" and "/" in inside
            field = None if not model else content_field(model, inside) if is_url else model.extension(inside)
            if model and model.well_known == "Any" and not field and not self.ignore_unknown:
                raise ParseError(f"the schema has no type for {brief(inside, 120)}")
        else:
            raise self._unexpected(f"a field name or {closer!r}" if closer else "a field name", start)
        if model and not field and not self.ignore_unknown and name not in model.reserved_names:
            self._unknown_name = name
            raise model.no_such_field(name)
        return field, end

    def _bracketed(self, start: int) -> tuple[str, int]:
        """Read an extension's name or a type URL, which space and comments may interrupt."""
        pieces, position = [], skip_space(self.source, start + 1)
        while (match := literals.URL_CHARACTERS.match(self.source, position)) and match[0]:
            pieces.append(match[0])
            position = skip_space(self.source, match.end())
        if not pieces or not self.source.startswith("]", position):
            raise self._unexpected("']'" if pieces else "the name of an extension or a type URL", position)
        if not literals.is_type_url(name := "".join(pieces)):
            raise ParseError("a % in a type URL needs two hexadecimal digits")
        return name, position + 1

    def _statement(
        self,
        field: FieldModel | None,
        start: int,
        after: int,
        depth: int,
        out: bytearray,
        found: list[Statement] | None,
    ) -> int:
        """Read what follows a name, which ends at `after`, into `out`."""
        source = self.source
        position = skip_space(source, after)
        if colon := source.startswith(":", position):
            position = skip_space(source, position + 1)
        elif field and field.kind != "message":
            raise self._unexpected("':'", position)
        value_start, items = position, []
        if listed := source.startswith("[", position):
            if field and not field.repeated:
                raise ParseError("the field is not repeated, so it takes one value and not a list", offset=position)
            position = skip_space(source, position + 1)

        more = not (listed and source.startswith("]", position))
        if listed and field and found is None:
            position = self._plain_elements(field, position, out)
        while more:
            if source[position : position + 1] in _CLOSERS and (not field or field.kind == "message"):
                data, end = self.message(field.message_type if field else None, position, depth + 1)
            elif not colon or (field and field.kind == "message"):
                raise self._unexpected("'{'" if field else "':' or '{'", position)
            else:
                data, end = self._scalar(field, position)
            if field:
                out += field.head
                out += field.encode(data) if field.kind in ("message", "string", "bytes") else data
            item = Item(position, end, data)
            if found is not None:
                items.append(item)
            position = skip_space(source, end) if listed else end
            if more := listed and source.startswith(",", position):
                item.comma, position = position, skip_space(source, position + 1)

        if listed and not source.startswith("]", position):
            raise self._unexpected("',' or ']'", position)
        end = self._separator(position + listed)
        if found is not None:
            found.append(Statement(field, start, value_start, position + listed, end, items))
        return end

    def _plain_elements(self, field: FieldModel, position: int, out: bytearray) -> int:
        """Read the first elements of a list in batches, as long as they are plain and a comma follows each."""
        is_string = field.kind in ("string", "bytes")
        while run := (_STRINGS if is_string else _NUMBERS).match(self.source, position):
            if is_string:
                data = field.head + field.head.join(map(field.encode, run[0].encode().split(b'"')[1::2]))
            elif not (data := encode_numerals(field, run[0].replace(",", " ").split()) or b""):
                break
            out += data
            position = skip_space(self.source, run.end())
        return position

    def _scalar(self, field: FieldModel | None, start: int) -> tuple[bytearray, int]:
        """Return the content of a string, or the encoding of any other scalar."""
        source = self.source
        try:
            if source.startswith(("'", '"'), start) and (not field or field.kind in ("string", "bytes")):
                data, end = literals.read_string(source, start)
                while source.startswith(("'", '"'), position := skip_space(source, end)):
                    piece, end = literals.read_string(source, position)
                    data += piece
                if field and field.kind == "string" and not data.isascii():
                    field.check_utf8(data)
                return data, end
            sign = "-" if source.startswith("-", start) else ""
            match = literals.WORD.match(source, skip_space(source, start + 1) if sign else start)
            if not match or not (field or literals.is_literal(match[0])):
                raise self._unexpected(literals.expectation(field) if field else "a value", start)
            return bytearray(field.encode(read_word(field, sign + match[0])) if field else b""), match.end()
        except ParseError as error:
            error.offset = start if error.offset is None else error.offset
            raise

    def _separator(self, position: int) -> int:
        token = skip_space(self.source, position)
        return token + 1 if self.source.startswith((",", ";"), token) else position

    def _unexpected(self, expected: str, position: int) -> ParseError:
        return ParseError(f"expected {expected}, got {literals.describe_token(self.source, position)}", offset=position)

    def _explain(self, error: ParseError, model: TypeModel, field: FieldModel | None, out: bytearray) -> None:
        """Add this message's step to an error's path, and a hint if a name unknown further in is a field here."""
        if self._unknown_name in model.by_text_name and not model.is_entry:
            error.reason += f"; the {model.name} around it has, so a closing bracket may be missing"
            error.suggestion, self._unknown_name = None, ""
        if model.is_entry:
            entry = model.parse(out)
            prepend(error, brief_key_step(entry.key) if out.startswith(model.fields[0].head) or entry.key else "[*]")
        elif field and field.repeated and not field.is_map:
            index = sum(part.field_number == field.number for part in wire.split(bytes(out)) or ())
            prepend(error, field.step + brief_key_step(index))
        elif field:
            prepend(error, field.step)


def _claim(field: FieldModel, seen: dict[str | int, FieldModel]) -> None:
    """Note that a field is set, and refuse it if it may not be set again."""
    if field.repeated:
        return
    for slot in (1, 2) if field.packed_url else (field.exclusion,):
        other = seen.get(slot)
        if other and other.text_name == field.text_name:
            raise ParseError("the field is set twice, but it is not repeated")
        if other:
            raise ParseError(f"{other.text_name} is already set, and only one of the two can be")
        seen[slot] = field
