"""Reading JSON text straight to wire bytes, with no tree in between.

It takes what printers write. Any other value, such as a string with escapes or a well-known type, is decoded by the
json module and converted by `Reader`. It says nothing useful about a faulty text, so the caller reads such a one again
as a tree.
"""

from __future__ import annotations

from collections.abc import Callable

from dynmsg._compiled import IS_COMPILED, byte_primitives, float_primitives, object_primitives
from dynmsg._compiled import text_primitives as text
from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import ParseError
from dynmsg._formats import encoding
from dynmsg._formats.protojson import tree_scalars
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.protojson.tree_in import Reader, is_absent
from dynmsg._wire.wire import FIXED64, MAX_DEPTH, VARINT

# In plain Python, a message of fewer characters than this is read in less time through the json module's tree.
LEAST = _LEAST = 0 if IS_COMPILED else 1 << 16


class JsonScanner(Reader):
    """Methods take the position of a token, and return the one after what they have read.

    They raise `ValueError` at a fault. Those for one kind of value return 0 if it is not written in the usual way.

    Args:
        decode: Returns the JSON value at a position of a text, and the position after it.
    """

    def __init__(self, source: str, decode: Callable[[str, int], tuple[Node, int]], ignore_unknown: bool) -> None:
        Reader.__init__(self, json=True, ignore_unknown=ignore_unknown)
        self._source = str.__str__(source)  # Compiled code takes no subclass.
        self._decode = decode
        self._key = ""
        self._words = [""] * (256 if len(source) > 4096 else 0)

    def document(self, model: TypeModel) -> Raw | None:
        """Return the message, or None if the text is faulty."""
        source = self._source
        try:
            end = self._object(model, text.json_space_end(source, 0), 0)
            return model.parse(self._out) if text.json_space_end(source, end) == len(source) else None
        except (ParseError, ValueError, IndexError, OverflowError, RecursionError):
            return None

    def _object(self, model: TypeModel, position: int, depth: int) -> int:
        source = self._source
        if text.character_at(source, position) != "{" or depth > MAX_DEPTH:
            raise ValueError
        position = text.json_space_end(source, position + 1)
        if text.character_at(source, position) == "}":
            return position + 1
        fields = model.json_fields()
        # What must not come twice: the low field numbers as bits, the first oneof, and all else in a set.
        low_numbers = 0
        first_oneof: object = None
        others: set[object] | None = None
        while True:
            position = self._read_key(position)
            field = fields.get(self._key)
            if field is None:
                field = self._extension(self._key, model)
            if field is None:
                others = _claimed(others, (self._key,))
                _, position = self._decode(source, position)
            else:
                if field.number >= 31:
                    others = _claimed(others, field.number)
                elif low_numbers >> field.number & 1:
                    raise ValueError
                else:
                    low_numbers |= 1 << field.number
                size = len(self._out)
                position = self._field(field, position, depth)
                if type(field.exclusion) is str and len(self._out) == size:
                    if self.ignore_unknown and first_oneof is not None:  # A skipped name may be that of a rival.
                        raise ValueError
                elif type(field.exclusion) is str:
                    if first_oneof is None:
                        first_oneof = field.exclusion
                    elif first_oneof == field.exclusion:
                        raise ValueError
                    else:
                        others = _claimed(others, field.exclusion)
            position = text.json_space_end(source, position)
            if text.character_at(source, position) == "}":
                return position + 1
            position = self._after_comma(position)

    def _read_key(self, position: int) -> int:
        """Set `_key`, and return the position of its value."""
        source = self._source
        if text.character_at(source, position) != '"':
            raise ValueError
        end = text.json_plain_end(source, position + 1)
        if text.character_at(source, end) == '"':
            self._key = text.word_at(source, position + 1, end, self._words)
            end += 1
        else:
            self._key, end = self._decode(source, position)
        end = text.json_space_end(source, end)
        if text.character_at(source, end) != ":":
            raise ValueError
        return text.json_space_end(source, end + 1)

    def _after_comma(self, position: int) -> int:
        if text.character_at(self._source, position) != ",":
            raise ValueError
        return text.json_space_end(self._source, position + 1)

    def _field(self, field: FieldModel, position: int, depth: int) -> int:
        character = text.character_at(self._source, position)
        if field.repeated and (field.holds_messages or not _LEAST):
            if field.is_map and character == "{":
                return self._entries(field, position, depth)
            if not field.is_map and character == "[":
                return self._elements(field, position, depth)
        elif not field.repeated and character != "n":
            return self._value(field, position, depth)
        node, position = self._decode(self._source, position)
        if node is None and is_absent(node, field):
            return position
        if field.repeated:
            self._collection(node, field, depth)
        else:
            self._one(node, field, depth)
        return position

    def _elements(self, field: FieldModel, position: int, depth: int) -> int:
        source = self._source
        position = text.json_space_end(source, position + 1)
        if text.character_at(source, position) == "]":
            return position + 1
        size = _LEAST  # Each element is expected to be about as large as the one before.
        while True:
            object_primitives.check_interrupt()
            end = self._value(field, position, depth) if size >= _LEAST else self._by_tree(field, position, depth)
            size = end - position
            position = text.json_space_end(source, end)
            if text.character_at(source, position) == "]":
                return position + 1
            position = self._after_comma(position)

    def _entries(self, field: FieldModel, position: int, depth: int) -> int:
        source, out = self._source, self._out
        position = text.json_space_end(source, position + 1)
        if text.character_at(source, position) == "}":
            return position + 1
        if depth >= MAX_DEPTH:
            raise ValueError
        key_field, value_field = field.inner().entry_key, field.inner().entry_value
        keys: set[object] | None = None
        while True:
            position = self._read_key(position)
            before = len(out)
            mark = encoding.begin(out, field)
            if key_field.is_string:
                keys = _claimed(keys, self._key)
                encoding.append_text(out, key_field, self._key)
            else:
                number = tree_scalars.read_key(key_field, self._key)
                keys = _claimed(keys, number)
                self._append(key_field, number)
            size = len(out)
            position = self._value(value_field, position, depth + 1)
            if len(out) > size:
                encoding.finish(out, field, mark)
            else:  # The value was skipped.
                del out[before:]
            position = text.json_space_end(source, position)
            if text.character_at(source, position) == "}":
                return position + 1
            position = self._after_comma(position)

    def _value(self, field: FieldModel, position: int, depth: int) -> int:
        out = self._out
        before = len(out)
        end = 0
        if field.is_message:
            if not field.inner().well_known:
                mark = encoding.begin(out, field)
                end = self._object(field.inner(), position, depth + 1)
                encoding.finish(out, field, mark)
        elif field.has_length:
            end = self._string(field, position)
        elif field.is_real:
            end = self._real(field, position)
        elif field.is_enum:
            end = self._name(field, position)
        elif not field.is_bool:
            end = self._integer(field, position)
        elif self._source[position : position + 4] == "true":
            encoding.append_number(out, field, 1)
            end = position + 4
        elif self._source[position : position + 5] == "false":
            encoding.append_number(out, field, 0)
            end = position + 5
        if end:
            return end
        if len(out) > before:
            del out[before:]
        return self._by_tree(field, position, depth)

    def _by_tree(self, field: FieldModel, position: int, depth: int) -> int:
        node, position = self._decode(self._source, position)
        self._one(node, field, depth)
        return position

    def _string(self, field: FieldModel, position: int) -> int:
        source, out = self._source, self._out
        if text.character_at(source, position) != '"' or field.hex_size:
            return 0
        mark = encoding.begin(out, field)
        if field.is_string:
            end = text.json_plain_end(source, position + 1)
            text.append_utf8(out, source, position + 1, end)
        else:
            end = text.decode_base64(out, source, position + 1)
        if text.character_at(source, end) != '"':
            return 0
        encoding.finish(out, field, mark)
        return end + 1

    def _name(self, field: FieldModel, position: int) -> int:
        source = self._source
        if text.character_at(source, position) != '"':
            return 0
        end = text.json_plain_end(source, position + 1)
        number = field.enum_numbers.get(text.word_at(source, position + 1, end, self._words))
        if number is None or text.character_at(source, end) != '"':
            return 0
        encoding.append_number(self._out, field, number)
        return end + 1

    def _integer(self, field: FieldModel, position: int) -> int:
        source = self._source
        is_quoted = text.character_at(source, position) == '"'
        start = position + is_quoted
        end = self._whole_part(start)
        if (
            not end
            or end - start > 20
            or text.character_at(source, end) in ".eE"
            or (text.character_at(source, end) == '"') != is_quoted
        ):
            return 0
        if end - start > 9 or text.character_at(source, start) == "-" or field.is_zigzag or field.wire_type != VARINT:
            encoding.append_number(self._out, field, field.check_integer(int(source[start:end])))
        else:  # Any such number fits, and is its own varint.
            number = int(self._digits_between(start, end))
            byte_primitives.append(self._out, field.head)
            byte_primitives.append_varint(self._out, number)
        return end + is_quoted

    def _real(self, field: FieldModel, start: int) -> int:
        source = self._source
        end = point = self._whole_part(start)
        if end and text.character_at(source, end) == ".":
            end = self._digits(end + 1)
        letter = end
        if end and text.character_at(source, end) in "eE":
            end = self._digits(end + 2 if text.character_at(source, end + 1) in "+-" else end + 1)
        if not end:
            return 0
        is_short = letter - start <= 15 and end - letter <= 4 and not _LEAST
        number = self._short_decimal(start, point, letter, end) if is_short else float(source[start:end])
        if not -1e38 < number < 1e38:  # `Reader` knows which of these fit.
            return 0
        byte_primitives.append(self._out, field.head)
        float_primitives.append_real(self._out, number, field.wire_type == FIXED64)
        return end

    def _short_decimal(self, start: int, point: int, letter: int, end: int) -> float:
        """A double holds up to 15 digits exactly, and a power of ten up to 1e22. One step with both rounds rightly."""
        digits = self._digits_between(start, letter)
        exponent = int(self._digits_between(letter, end))
        exponent -= letter - point - 1 if letter > point else 0
        if not -22 <= exponent <= 22:
            return float(self._source[start:end])
        power = 1.0
        for _ in range(-exponent if exponent < 0 else exponent):
            power *= 10
        return digits / power if exponent < 0 else digits * power

    def _digits_between(self, start: int, stop: int) -> float:
        """Return the whole number that the digits and any minus sign in a range spell."""
        number = 0
        sign = 1.0
        for index in range(start, stop):
            character = text.character_at(self._source, index)
            if "0" <= character <= "9":
                number = number * 10 + ord(character) - 48
            elif character == "-":
                sign = -1.0
        return sign * number

    def _whole_part(self, position: int) -> int:
        """Read a number's sign and first digits, which JSON does not let start with a needless zero."""
        if text.character_at(self._source, position) == "-":
            position += 1
        end = self._digits(position)
        return 0 if text.character_at(self._source, position) == "0" and end > position + 1 else end

    def _digits(self, position: int) -> int:
        end = text.digits_end(self._source, position)
        return end if end > position else 0


def _claimed(claims: set[object] | None, claim: object) -> set[object]:
    """Add what must not be there yet. Most objects need no set, so it is made only now."""
    if claims is None:
        return {claim}
    if claim in claims:
        raise ValueError
    claims.add(claim)
    return claims
