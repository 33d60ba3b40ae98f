"""How well text, JSON or YAML fits each type, judged by the names in a sample.

The sample is skimmed, not parsed: it may stop anywhere or hold mistakes, which the format's parser reports later.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from google.protobuf.descriptor import FieldDescriptor as _Field

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor, is_map, is_repeated
from dynmsg._files.detect.type_index import TypeIndex
from dynmsg._files.file_formats import TEXT, YAML, Format
from dynmsg._formats.text.text_literals import without_multiline

_NAME = 2.0  # What a field earns. A name is better evidence than a number.
_FAULT = 1.5  # What a contradiction costs.
_MOST_LEVELS = 24
_MOST_ENTRIES = 48  # Judged of each map.
_TOKEN = re.compile(
    r"""\#[^\r\n]*|(
        (?:(?:"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"?|'[^'\\\r\n]*(?:\\.[^'\\\r\n]*)*'?)\s*)+
        |\[[A-Za-z_][\w./-]*\](?=\s*[:{<])
        |[\w.+-]+
        |[{}<>\[\]]
    )""",
    re.VERBOSE,
)


class _NameColumn:
    """The values of one name in all the messages of an outline."""

    def __init__(self) -> None:
        self.scalars: set[str] = set()  # A few, as they are written.
        self.repeats = False
        self.inner: NameOutline | None = None


class NameOutline:
    """The names in some messages that are at the same place in the data, and so of one type."""

    def __init__(self, format: Format, samples: Iterable[str] = (), index: TypeIndex[str] | None = None) -> None:
        self._index = index or TypeIndex(lambda field: _names_of(field, format))
        self._fits: dict[str, tuple[float, float]] = {}
        self._format = format
        self.columns: dict[str, _NameColumn] = {}
        for sample in samples:
            text = without_multiline(sample) if format is TEXT else sample
            tokens = _yaml_tokens(text) if format is YAML else filter(None, _TOKEN.findall(text))
            with suppress(StopIteration):
                if format is TEXT or next(tokens) == "{":
                    self._skim(tokens, 0)

    def __bool__(self) -> bool:
        return bool(self.columns)

    def _skim(self, tokens: Iterator[str], level: int) -> None:
        """Add the names of one message, up to its closing bracket."""
        seen = set()
        while level < _MOST_LEVELS and (name := next(tokens)) not in "}>":
            token = next(tokens)
            name = name.strip().strip('"')
            column = self.columns.setdefault(name, _NameColumn())
            column.repeats |= name in seen or token == "["
            seen.add(name)
            lists = 0
            while True:
                if token in "{<":
                    if column.inner is None:
                        column.inner = NameOutline(self._format, index=self._index)
                    column.inner._skim(tokens, level + 1)
                elif token in "[]":
                    lists += 1 if token == "[" else -1
                elif len(column.scalars) < 8 and token != "null":
                    column.scalars.add(token[:80].strip())
                if lists <= 0:
                    break
                token = next(tokens)
        if level >= _MOST_LEVELS:
            raise StopIteration

    def fit(self, descriptor: Descriptor) -> tuple[float, float]:
        """Return how much structure a type explains, and the cost of what contradicts it."""
        if "@type" in self.columns and descriptor.full_name == "google.protobuf.Any":
            return math.inf, 0.0  # No field can have that name.
        if descriptor.full_name not in self._fits:
            known = self._index.fields_among(descriptor, self.columns)
            unknown = len(self.columns) - len(known)
            if "<<" in self.columns:  # YAML's key for merging.
                unknown -= 1
            explained = 0.0
            cost = _FAULT * unknown
            for name, field in known:
                earned, lost = self._fit_field(self.columns[name], field)
                explained += earned
                cost += lost
            self._fits[descriptor.full_name] = explained, cost
        return self._fits[descriptor.full_name]

    def _fit_field(self, column: _NameColumn, field: FieldDescriptor) -> tuple[float, float]:
        held, inner = field.message_type, column.inner
        if held and _is_well_known(held):
            return _NAME, 0.0  # Those have forms of their own.
        is_other_kind = bool(column.scalars) if held else inner is not None
        if is_other_kind or (column.repeats and not is_repeated(field)):
            return 0.0, _FAULT
        if inner is None:
            takes_all = all(self._takes(field, scalar) for scalar in column.scalars)
            return (_NAME if takes_all else _NAME / 2), 0.0
        if self._format is not TEXT and is_map(field):
            first = islice(inner.columns.values(), _MOST_ENTRIES)
            entries = [inner._fit_field(entry, held.fields_by_name["value"]) for entry in first]
            explained = max((earned for earned, _ in entries), default=0.0)
            cost = max((lost for _, lost in entries), default=0.0)
            return _NAME + max(explained - _NAME / 2, 0), cost  # Any names fit as keys, which proves less.
        explained, cost = inner.fit(held)
        return _NAME + explained, cost

    def _takes(self, field: FieldDescriptor, scalar: str) -> bool:
        if field.cpp_type == _Field.CPPTYPE_STRING:
            return self._format is YAML or scalar[0] in "\"'"
        word = scalar.strip('"').lstrip("+-.")
        if field.enum_type:
            return word.isdigit() or not {word, word.upper()}.isdisjoint(field.enum_type.values_by_name)
        if field.cpp_type == _Field.CPPTYPE_BOOL:
            return word.lower() in ("true", "false", "t", "f", "0", "1")
        if field.cpp_type in (_Field.CPPTYPE_FLOAT, _Field.CPPTYPE_DOUBLE):
            return word[:1].isdigit() or word[:3].lower() in ("inf", "nan")
        return word[:1].isdigit() and "." not in word


def _is_well_known(descriptor: Descriptor) -> bool:
    is_googles = descriptor.full_name.startswith("google.protobuf.")
    return bool(is_googles and descriptor.file.name != "google/protobuf/descriptor.proto")


def _names_of(field: FieldDescriptor, format: Format) -> Iterator[str]:
    if field.is_extension:
        yield f"[{field.full_name}]"
        if field.message_type and field.containing_type.GetOptions().message_set_wire_format:
            yield f"[{field.message_type.full_name}]"
    else:
        yield field.name
        if format is not TEXT:
            yield field.json_name
        if field.type == field.TYPE_GROUP:
            yield field.message_type.name


def _yaml_tokens(sample: str) -> Iterator[str]:
    """Yield what the JSON of a YAML text would have as tokens. An alias stands as null."""
    import yaml

    from dynmsg._formats.yaml.yaml_in import LOADER

    brackets = {
        yaml.MappingStartEvent: "{",
        yaml.MappingEndEvent: "}",
        yaml.SequenceStartEvent: "[",
        yaml.SequenceEndEvent: "]",
        yaml.AliasEvent: "null",
    }
    with suppress(yaml.YAMLError):
        for event in yaml.parse(sample, LOADER):
            if isinstance(event, yaml.ScalarEvent):
                yield "null" if not event.style and event.value in ("", "~", "null") else f'"{event.value}"'
            elif type(event) in brackets:
                yield brackets[type(event)]
