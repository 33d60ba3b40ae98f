"""A JSON Schema (draft-07) for the JSON and YAML files of a message type.

Null leaves a field unset, so the schema of each field takes it. Lists and maps exclude it again for their elements.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dynmsg._descriptors.engine import Descriptor, all_fields, engine_class, is_required
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._schema.catalog import Catalog

_Rule = dict[str, Any]

_NOT_NULL: _Rule = {"not": {"type": "null"}}
_DECIMAL = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"
_INTEGER = r"[-+]?([0-9]+(\.0*)?|[0-9]*\.?[0-9]+[eE][-+]?[0-9]+)"
_FLOAT_LIMIT = 3.4028235677973362e38  # The largest number that rounds to a finite float.
_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[-+][0-9]{2}:[0-9]{2})"


def _text(pattern: str, *other_types: str) -> _Rule:
    return {"type": [*other_types, "string", "null"], "pattern": f"^({pattern})$"}


_SCALARS: dict[str, _Rule] = {
    "bool": {"type": ["boolean", "null"]},
    "string": {"type": ["string", "null"]},
    "bytes": _text(r"[A-Za-z0-9+/_\n-]*(=\n?){0,2}"),
    "double": _text(f"{_DECIMAL}|NaN|-?Infinity", "number"),
}
_SCALARS["float"] = {**_SCALARS["double"], "minimum": -_FLOAT_LIMIT, "maximum": _FLOAT_LIMIT}
_WELL_KNOWN: dict[str, _Rule] = {
    "Any": {
        "type": ["object", "null"],
        "properties": {"@type": {"type": "string", "description": "The URL of the content's type."}},
        "anyOf": [{"required": ["@type"]}, {"maxProperties": 0}],
    },
    "Duration": _text(r"-?[0-9]{1,12}(\.[0-9]{1,9})?s"),
    "FieldMask": _text(r"([^_,]+(,[^_,]+)*)?"),
    "ListValue": {"type": ["array", "null"]},
    "Struct": {"type": ["object", "null"]},
    "Timestamp": _text(_TIME),
    "Value": {},
}


def json_schema(catalog: Catalog, descriptor: Descriptor) -> str:
    definitions = _Definitions(catalog)
    root = definitions.message(model_of(engine_class(descriptor)))
    document = {"$schema": "http://json-schema.org/draft-07/schema#", "title": descriptor.full_name, **root}
    return json.dumps({**document, "definitions": definitions.completed()}, indent=2)


class _Definitions:
    """The rules of the messages and enums that are referred to. They are made in a loop, since chains can be long."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._pending: list[FieldModel] = []

    def completed(self) -> dict[str, _Rule]:
        rules: dict[str, _Rule] = {}
        while self._pending:
            field = self._pending.pop()
            if field.type_name not in rules:
                rules[field.type_name] = self.message(field.message_type) if field.is_message else self._enum(field)
        return dict(sorted(rules.items()))

    def message(self, model: TypeModel) -> _Rule:
        if model.well_known:
            return _WELL_KNOWN[model.well_known] if model.well_known in _WELL_KNOWN else self._value(model.fields[0])
        fields = [model.by_descriptor[field] for field in all_fields(model.descriptor)]
        properties: dict[str, _Rule] = {}
        for field in fields:
            rule = self._described(field.descriptor, self._field(field))
            for key in _keys(field):  # One field's name may be another's JSON name.
                properties[key] = {"anyOf": [properties[key], rule]} if key in properties else rule
        rule = {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
        if conditions := list(_conditions(fields)):
            rule |= {"if": {"type": "object"}, "then": {"allOf": conditions}}
        return self._described(model.descriptor, rule)

    def _described(self, descriptor: Descriptor, rule: _Rule) -> _Rule:
        comment = self._catalog.comment(descriptor)
        return {"description": comment, **rule} if comment else rule

    def _field(self, field: FieldModel) -> _Rule:
        rule = self._value(field.value_field)
        if not field.repeated:
            return rule
        element = rule if _holds_null(field.value_field) else rule | _NOT_NULL
        if not field.is_map:
            return {"type": ["array", "null"], "items": element}
        return {"type": ["object", "null"], **_map_keys(field.key_field), "additionalProperties": element}

    def _value(self, field: FieldModel) -> _Rule:
        if field.kind in ("message", "enum"):
            self._pending.append(field)
            return {"allOf": [{"$ref": f"#/definitions/{field.type_name}"}]}  # Draft-07 ignores all beside a $ref.
        return _integer(field) if field.kind == "integer" else _SCALARS[field.kind]

    def _enum(self, field: FieldModel) -> _Rule:
        enum = field.descriptor.enum_type
        comments = {value.name: self._catalog.comment(value) for value in enum.values}
        names = list(field.enum_numbers | field.enum_json_numbers)
        named: _Rule = {"enum": names}
        if any(comments.values()):
            named["enumDescriptions"] = [comments.get(name, "") for name in names]
        in_any_case = [_any_case(name) for name in comments if field.enum_number_in_any_case(name) is not None]
        if field.is_closed_enum:
            numbers = list(field.enum_names)
            others = [{"enum": numbers}, _text("|".join([*in_any_case, *map(str, numbers)]))]
        else:
            others = [_integer(field) | _text("|".join([*in_any_case, _INTEGER]), "integer")]
        return self._described(enum, {"anyOf": [named, *others]})


def _any_case(name: str) -> str:
    """Return a pattern for a name in any letter case. The patterns of JSON Schema have no flag for that."""
    return "".join(f"[{letter.upper()}{letter.lower()}]" if letter.isalpha() else letter for letter in name)


def _integer(field: FieldModel) -> _Rule:
    _, low, high = field.range
    return {**_text(_integer_pattern(field), "integer"), "minimum": low, "maximum": high}


def _integer_pattern(field: FieldModel) -> str:
    _, low, _ = field.range
    return _INTEGER if low else _INTEGER.replace("[-+]", r"\+", 1)


def _map_keys(key: FieldModel) -> _Rule:
    """A YAML loader may hand over a key as a number or a bool, and no pattern applies to those."""
    if key.is_string:
        return {}
    return {"propertyNames": {"pattern": f"^({'true|false' if key.kind == 'bool' else _integer_pattern(key)})$"}}


def _keys(field: FieldModel) -> list[str]:
    return list(dict.fromkeys([field.name, field.json_name]))


def _holds_null(field: FieldModel) -> bool:
    return not field.repeated and field.type_name in ("google.protobuf.Value", "google.protobuf.NullValue")


def _conditions(fields: list[FieldModel]) -> Iterator[_Rule]:
    """Yield that required fields are set, and that neither a oneof nor a field with two names is set twice."""
    exclusive: dict[str | int, list[_Rule]] = defaultdict(list)
    for field in fields:
        ways = [_is_set(field, key) for key in _keys(field) if _is_only_for(field, key)]
        exclusive[field.exclusion] += ways
        if ways and is_required(field.descriptor):
            yield {"anyOf": ways}
    for ways in exclusive.values():
        if len(ways) == 2:
            yield {"not": {"allOf": ways}}
        elif len(ways) > 2:
            yield {"oneOf": [*ways, {"not": {"anyOf": ways}}]}


def _is_only_for(field: FieldModel, key: str) -> bool:
    return field.is_extension or field.owner.by_json_key[key] is field.owner.by_yaml_key[key]


def _is_set(field: FieldModel, key: str) -> _Rule:
    rule: _Rule = {"required": [key]}
    return rule if _holds_null(field) else {**rule, "properties": {key: _NOT_NULL}}
