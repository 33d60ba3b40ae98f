"""A YAML file to start a config from. It names every field, and sets only those that are required.

Prose follows `##`. A line after a single `#` is YAML, to be uncommented.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator

from dynmsg._descriptors.declarations import real_oneofs
from dynmsg._descriptors.engine import Descriptor, all_fields, engine_class, is_required
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import SchemaError, listed
from dynmsg._formats.yaml.yaml_out import one_line
from dynmsg._schema.catalog import Catalog
from dynmsg._wire.scalar_types import shortest_float32, text_of
from dynmsg._wire.wire import MAX_DEPTH
from dynmsg.display import escaped

_LEVELS = 4  # Below this, a message lists only its required fields.
_MOST_REQUIRED = 100_000  # Types that each require the next twice would double the text at each level.
_WELL_KNOWN = {
    "Any": "{}",
    "Duration": "0s",
    "FieldMask": "''",
    "ListValue": "[]",
    "Struct": "{}",
    "Timestamp": "'1970-01-01T00:00:00Z'",
    "Value": "null",
}


def skeleton(catalog: Catalog, descriptor: Descriptor) -> str:
    model = model_of(engine_class(descriptor))
    heading = _prose(f"{model.name}\n{catalog.comment(descriptor)}")
    if model.well_known:
        return "\n".join([*heading, _well_known_example(model)])
    lines = _SkeletonPrinter(catalog).message(model, ())
    return "\n".join([*heading, "", *lines, *([] if _has_keys(lines) else ["{}"])])


class _SkeletonPrinter:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._listed: set[str] = set()  # The types whose fields have all been listed. That is done once for each.
        self._required_count = 0

    def message(self, model: TypeModel, above: tuple[str, ...]) -> list[str]:
        fields = [model.by_descriptor[field] for field in all_fields(model.descriptor)]
        if model.name in self._listed or len(above) >= _LEVELS:
            fields = [field for field in fields if is_required(field.descriptor)]
        else:
            self._listed.add(model.name)
        oneofs = real_oneofs(model.descriptor)
        lines = []
        for field in fields:
            oneof = field.descriptor.containing_oneof
            if oneof in oneofs and field.name == oneof.fields[0].name:
                names = ", ".join(member.name for member in oneof.fields)
                lines += _prose(f"At most one of: {names}\n{self._catalog.comment(oneof)}")
            lines += _prose(self._catalog.comment(field.descriptor))
            lines += self._field(field, (*above, model.name))
        return lines

    def _field(self, field: FieldModel, above: tuple[str, ...]) -> Iterator[str]:
        key, value = _scalar(field.name) + ":", field.value_field
        must_be_set = is_required(field.descriptor)
        note = f"  ## {_kind(field, must_be_set)}"
        if must_be_set:
            self._required_count += 1
            if len(above) >= MAX_DEPTH or self._required_count > _MOST_REQUIRED:
                raise SchemaError(f"{above[0]} has no skeleton: its required fields require others without end")
        if value.is_message and not value.message_type.well_known:
            inner = self.message(value.message_type, above)
            if must_be_set:
                yield f"{key}{'' if _has_keys(inner) else ' {}'}{note}"
                yield from (f"  {line}" for line in inner)
            elif inner:
                yield key + note
                yield from (f"  # {line}" for line in _as_element(field, inner))
            else:
                yield f"{key}{_empty(field)}{note}"
        elif field.repeated:
            yield f"{key}{_empty(field)}{note}"
        elif must_be_set or not field.has_presence:
            yield f"{key} {_example(field)}{note}"
        elif field.type_name in ("google.protobuf.Value", "google.protobuf.NullValue"):  # Null would set it.
            yield f"# {key} null{note}"
        else:
            yield f"{key}{note}; {'such as' if field.is_message else 'default'} {_example(field)}"


def _as_element(field: FieldModel, lines: list[str]) -> list[str]:
    """Return a message's lines as the value of a field, which may be a list or a map."""
    if not field.repeated:
        return lines
    start = f"{_example(field.key_field)}:" if field.is_map else "-"
    return [start if _has_keys(lines) else f"{start} {{}}", *(f"  {line}" for line in lines)]


def _empty(field: FieldModel) -> str:
    if not field.repeated:
        return ""
    return " {}" if field.is_map else " []"


def _has_keys(lines: list[str]) -> bool:
    return any(not line.lstrip().startswith("#") for line in lines)


def _kind(field: FieldModel, must_be_set: bool) -> str:
    text = field.type_name
    if field.repeated and not field.is_map:
        text = f"list of {text}"
    if field.value_field.kind == "enum":
        text += f": {listed(list(field.value_field.enum_numbers), 20)}"
    if field.value_field.kind == "bytes":
        text += " in hex" if field.hex_size else " in base64"
    if field.descriptor.GetOptions().deprecated:
        text = f"deprecated {text}"
    return f"required {text}" if must_be_set else text


def _example(field: FieldModel) -> str:
    """Return a scalar's default, or a value of a well-known type."""
    if field.is_message:
        return _well_known_example(field.message_type)
    value = field.descriptor.default_value
    if field.kind == "enum":
        value = field.enum_names[value]
    elif field.kind == "bytes":
        value = base64.b64encode(value).decode()
    elif field.kind == "string":
        value = text_of(value)
    elif field.kind == "float" and math.isfinite(value):
        value = shortest_float32(value)
    return _scalar(value)


def _well_known_example(model: TypeModel) -> str:
    return _WELL_KNOWN.get(model.well_known) or _example(model.fields[0])


def _scalar(value: object) -> str:
    return one_line(value, "", in_flow=True)


def _prose(text: str) -> list[str]:
    return [f"## {escaped(line.expandtabs())}".rstrip() for line in text.splitlines()]
