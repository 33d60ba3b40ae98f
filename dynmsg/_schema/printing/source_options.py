"""The options of a declaration, as .proto source."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dynmsg._descriptors.engine import Descriptor, Raw, RawValue, engine_class, is_message
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import ParseError
from dynmsg._formats.text import text_out
from dynmsg._schema.catalog import Catalog
from dynmsg._schema.printing.spelling import References, Unprintable, identifier, string_literal
from dynmsg._wire.reader import spans
from dynmsg._wire.unknown_sets import unknown_in

_FEATURES = "google.protobuf.FeatureSet"
_WIDTH = 72  # A message that takes more characters than this gets a line for each field.


class Assignment(NamedTuple):
    """One option as `name = value`, and its path below the options, at which `source_code_info` has its comments."""

    text: str
    path: tuple[int, ...]
    is_element: bool  # Whether it adds to a list.


class OptionPrinter:
    def __init__(self, catalog: Catalog, references: References) -> None:
        self._catalog = catalog
        self._references = references

    def assignments(self, declaration: Raw, scope: str) -> list[Assignment]:
        """Return a declaration's options, in the order in which its descriptor has them."""
        if not declaration.HasField("options"):
            return []
        data = declaration.options.SerializePartialToString()
        records: dict[int, dict[int, bytes]] = defaultdict(dict)  # By an option's number, and then by their offsets.
        for number, _, offset, _, _, end in spans(data):
            records[number][offset] = data[offset:end]
        by_offset: dict[int, list[Assignment]] = {}
        for number, own in records.items():
            by_offset |= self._option(declaration.options, number, own, scope)
        found = []
        counts: Counter[tuple[int, ...]] = Counter()
        for offset in sorted(by_offset):
            for assignment in by_offset[offset]:
                index = (counts[assignment.path],) if assignment.is_element else ()
                counts[assignment.path] += 1
                found.append(assignment._replace(path=assignment.path + index))
        return found

    def _option(self, declared: Raw, number: int, records: dict[int, bytes], scope: str) -> dict[int, list[Assignment]]:
        """Print one option. Each of its records was a statement, and is one again unless a value is set twice."""
        model, whole = self._parsed(declared, number, b"".join(records.values()))
        if not model.raw_class.IsInitialized(whole):
            raise Unprintable(f"the option with the number {number} lacks a required field")
        if len(records) > 1:
            pieces = {
                offset: list(self._assignments(model, model.parse(record), scope, is_piece=True))
                for offset, record in records.items()
            }
            if not _overlap([assignment for piece in pieces.values() for assignment in piece]):
                return pieces
        return {min(records): list(self._assignments(model, whole, scope))}

    def _parsed(self, declared: Raw, number: int, record: bytes) -> tuple[TypeModel, Raw]:
        """Parse one option. Only the schema's copy of the options' type has custom ones, but it may lack newer ones."""
        own: Descriptor = self._catalog.descriptor(declared.DESCRIPTOR.full_name)
        if is_message(own) and (number in own.fields_by_number or number not in declared.DESCRIPTOR.fields_by_number):
            model = model_of(engine_class(own))
        else:
            model = model_of(engine_class(declared.DESCRIPTOR))
        try:
            return model, model.parse(record)
        except ParseError:
            raise Unprintable(f"the option with the number {number} is damaged") from None

    def _assignments(self, model: TypeModel, raw: Raw, scope: str, *, is_piece: bool = False) -> Iterator[Assignment]:
        """Features are set field by field, as `a.b = 1`, and so is the one field in a piece of an option."""
        for field, stored in _set_fields(model, raw):
            if field.full_name.endswith("Options.uninterpreted_option"):
                raise Unprintable("it has options that its compiler did not interpret")
            name = f"({self._references.option(field.full_name, scope)})" if field.is_extension else field.name
            if field.is_message and not field.repeated and _is_set_by_field(field, stored, is_piece):
                for inner in self._assignments(field.message_type, stored, scope, is_piece=is_piece):
                    yield Assignment(f"{name}.{inner.text}", (field.number, *inner.path), inner.is_element)
            else:
                for value in stored if field.repeated else [stored]:
                    yield Assignment(f"{name} = {self._whole_value(field, value)}", (field.number,), field.repeated)

    def _whole_value(self, field: FieldModel, value: RawValue) -> str:
        if field.kind == "enum" and value not in field.enum_names:
            raise Unprintable(f"the option {field.full_name} is {value}, for which its enum has no name")
        return self._value(field, value)

    def _value(self, field: FieldModel, value: RawValue) -> str:
        if field.kind in ("string", "bytes"):
            return string_literal(value)
        if not field.is_message:
            return text_out.spell(field, value)
        return _braced(list(self._members(field.message_type, value)))

    def _members(self, model: TypeModel, raw: Raw) -> Iterator[str]:
        """Print a message's fields. An Any keeps its bytes, which protoc could encode otherwise from their text."""
        for field, stored in _set_fields(model, raw):
            if field.is_extension:
                name = f"[{self._references.extension_in_value(field.full_name, model.name)}]"
            else:
                name = identifier(field.text_name)
            if field.is_map:
                for key, value in field.entries(stored, raw):
                    pair = [f"key: {self._value(field.key_field, key)}"]
                    yield f"{name}: {_braced([*pair, f'value: {self._value(field.value_field, value)}'])}"
            else:
                yield from (
                    f"{name}: {self._value(field, value)}" for value in (stored if field.repeated else [stored])
                )


def _set_fields(model: TypeModel, raw: Raw) -> list[tuple[FieldModel, RawValue]]:
    for unknown in unknown_in(raw):
        raise Unprintable(f"an option has field {unknown.field_number} of {model.name}, which the schema cannot read")
    return [(model.by_descriptor[field], stored) for field, stored in model.list_fields(raw)]


def _is_set_by_field(field: FieldModel, value: RawValue, is_piece: bool) -> bool:
    members = _set_fields(field.message_type, value)
    if not members or any(member.is_map for member, _ in members):
        return False
    return _FEATURES in (field.type_name, field.owner.name) or (is_piece and len(members) == 1)


def _overlap(assignments: list[Assignment]) -> bool:
    """Say whether one assignment sets a value, or a part of a value, that another one sets."""
    whole = Counter(assignment.path for assignment in assignments if not assignment.is_element)
    holders = {assignment.path[:size] for assignment in assignments for size in range(len(assignment.path))}
    return any(count > 1 or path in holders for path, count in whole.items())


def _braced(members: list[str]) -> str:
    line = " ".join(members)
    if len(line) <= _WIDTH and "\n" not in line:
        return f"{{ {line} }}" if members else "{}"
    return "\n  ".join(["{", *"\n".join(members).split("\n")]) + "\n}"
