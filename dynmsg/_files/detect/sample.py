"""The first messages of an input, and what they say about its type. Ranking all types is left for when it is needed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from google.protobuf.message import DecodeError

from dynmsg._descriptors.engine import Descriptor, Raw, field_for, is_map, is_repeated
from dynmsg._errors import NotFoundError, ParseError, Remedy, listed, warn
from dynmsg._files import dropped_fields
from dynmsg._files.detect.sniff import declared_files, declared_type, is_text
from dynmsg._files.file_formats import Format
from dynmsg._files.file_names import Hints
from dynmsg._first_use import lazy
from dynmsg._formats.binary import parse
from dynmsg._messages.interface import Message, parse_partial, type_of
from dynmsg._schema.schema import Schema, message_descriptors
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import LENGTH, delimited

if TYPE_CHECKING:
    from dynmsg._files.detect.type_ranking import Ranking

_WHOLE = 1 << 18  # Binary data up to this size is examined whole.
_START = 1 << 14  # How much of larger data is.


class Schemas(NamedTuple):
    """The schemas in which to look for a type.

    Attributes:
        chosen: The one among them that the user chose, if any.
        own_class: Takes a descriptor set, and returns the class that knows its custom options, if it declares any.
    """

    all: Sequence[Schema]
    chosen: Schema | None = None
    own_class: Callable[[bytes], type[Message] | None] | None = None


class Sample:
    """Some messages in one format, each of which may be only a start, and the schemas whose types they may have."""

    def __init__(self, parts: list[bytes], format: Format, are_records: bool, schemas: Schemas, named: Hints) -> None:
        self.parts = parts
        self.format = format
        self._schemas, self._chosen = schemas.all, schemas.chosen
        self._named = named
        self._likely = named.conventions.likely_records if are_records else named.conventions.likely_messages
        self.is_ranked = False  # Whether the content alone has chosen the type.
        self._doubt_of_name: str | None = None  # What speaks against the type that the file's name has chosen.
        self._ordinary: dict[type[Message], bool] = {}

    @lazy
    def ranking(self) -> Ranking:
        from dynmsg._files.detect.type_ranking import Ranking

        def among(schemas: Sequence[Schema]) -> Ranking:
            # Of two types with one name, that of the earlier schema counts.
            types = {type.full_name: type for schema in reversed(schemas) for type in message_descriptors(schema)}
            return Ranking(self.parts, self.format, types.values(), self._likely, self._named, self._chosen or ())

        # Where the first pack leaves no doubt, the others are not loaded, so each new pack costs its own files only.
        if self._chosen is None and (first := among([self._schemas[0]])).leaves_no_doubt():
            return first
        return among(self._schemas)

    def choose_type(self, head: bytes) -> type[Message]:
        """Return the type that a header declares, or else the usual one for the file's name, or else the best fit."""
        if self.format.is_text and (declared := declared_type(head)):
            return self._declared(declared)
        usual = self._named.type
        if usual and any(usual in schema for schema in self._schemas):
            found = self._find(usual)
            if self._is_ordinary(found):
                return found
            better = self.better_than(found)
            fit = self.ranking.fit_of(usual)
            if len(better) != 1:
                if better or (fit and fit.cost > 2 * fit.explained):
                    self._doubt_of_name = f"the type {usual} is only a guess, from the file's name"
                return found
            reason = f"the name suggests {usual}, but the content fits {better[0]} and is read as that"
            warn(self._named.path, reason)
        self.is_ranked = True
        return self._find(self.ranking.choose())

    def is_guess(self, cls: type[Message]) -> bool:
        return self.is_ranked and self.ranking.is_guess(type_of(cls).name) and not self._is_confirmed_by_view(cls)

    def doubt_about(self, cls: type[Message], head: bytes) -> str | None:
        """Say why a type that was detected is only a guess, if it is."""
        name = type_of(cls).name
        if type_of(cls).is_schemaless:
            return None
        if self.is_guess(cls):
            return f"the type {name} is only a guess, from little evidence"
        if self._doubt_of_name:
            return self._doubt_of_name
        if not self.format.is_text or declared_type(head) == name or (self._chosen and name in self._chosen):
            return None
        files = declared_files(head)
        if files and os.path.basename(cls.getDescriptor().file.name) not in map(os.path.basename, files):
            return f"the type {name} is only a guess: the header names {files[0]}, and it is not from there"
        return None

    def _is_confirmed_by_view(self, cls: type[Message]) -> bool:
        model = type_of(cls)
        if model.view is None or not (self.parts and self._is_ordinary(cls)):
            return False
        try:
            return all(model.view.is_telling(parse_partial(model, part)) for part in self.parts)
        except ParseError:  # It is only the start of a message.
            return False

    def is_contradicted(self, cls: type[Message]) -> bool:
        """Say whether binary data contradicts a type. For one that is not likely, anything unusual counts."""
        name = type_of(cls).name
        fit = self.ranking.fit_of(name)
        if fit and fit.cost:
            return True
        return name not in self._likely and not self._is_ordinary(cls)

    def better_than(self, cls: type[Message]) -> list[str]:
        return self.ranking.better_than(type_of(cls).name)

    def misfit(self, cls: type[Message], whole: Raw = None) -> str | None:
        """Say how binary data fails to fit a type. `whole` is the one message, parsed, if the sample is of one."""
        if self.format.is_text or type_of(cls).is_schemaless:
            return None
        found = [] if whole is None else dropped_fields.at_top(whole)
        if not found and self._is_ordinary(cls):
            return None
        raw_type = type_of(cls).raw_class
        for part in self.parts:
            try:
                found += dropped_fields.places(parse(_start_of(part, raw_type.DESCRIPTOR), raw_type), deep=False)
            except ParseError:
                continue
        name = type_of(cls).name
        remarks = [f"unknown fields for {name}: {listed(list(dict.fromkeys(found)))}"] if found else []
        if better := self.better_than(cls):
            remarks.append(f"the content fits {listed(better, 3)} better than {name}")
        return "; ".join(remarks) or None

    def _is_ordinary(self, cls: type[Message]) -> bool:
        """Say whether binary data shows no sign of another type. This check is far quicker than ranking all types."""
        if cls not in self._ordinary:
            raw_type = type_of(cls).raw_class
            starts = (_start_of(part, raw_type.DESCRIPTOR) for part in self.parts)
            self._ordinary[cls] = not self.format.is_text and all(_is_usual(start, raw_type) for start in starts)
        return self._ordinary[cls]

    def _find(self, name: str) -> type[Message]:
        for schema in self._schemas:
            if name in schema:
                return schema.find(name)
        return self._schemas[0].find(name)  # It may be a short name. If not, this gives the error.

    def _declared(self, name: str) -> type[Message]:
        """Return the type that a header names. The content decides if only the last part of the name matches."""
        try:
            return self._find(name)
        except NotFoundError as error:
            short = name.rpartition(".")[2]
            matches = [fit.name for fit in self.ranking.leaders() if fit.short_name == short]
            if len(matches) == 1:
                return self._find(matches[0])
            reason = f"cannot use the proto-message header: {error.reason}"
            remedy = Remedy("give the file's schema with {schema}, or the type with {type}")
            raise ParseError(reason, remedy=remedy, suggestion=error.suggestion) from None


def _start_of(data: bytes, descriptor: Descriptor) -> bytes:
    """Return a message that holds the first fields of large data."""
    return data if len(data) <= _WHOLE else _first_fields(memoryview(data), descriptor, 8)


def _first_fields(data: memoryview, descriptor: Descriptor, levels: int) -> bytes:
    """Return the fields that end within `_START` bytes, and the first fields of a message that crosses that line."""
    kept = 0
    crossing = None
    try:
        for span in spans(data[: _START + 15]):  # The 15 bytes hold the tag and the length of a field at the line.
            if span[-1] > _START:
                crossing = span
                break
            kept = span[-1]
    except WireFault as fault:
        crossing = fault.field
    if levels and crossing:
        number, wire_type, _, start, stop, _ = crossing
        field = field_for(descriptor, number, wire_type)
        if wire_type == LENGTH and field and field.message_type:
            inner = _first_fields(data[start:stop], field.message_type, levels - 1)
            return bytes(data[:kept]) + delimited(number, inner)
    return bytes(data[:kept])


def _is_usual(data: bytes, raw_class: type[Raw]) -> bool:
    """Say whether data is what writers of this type produce: it parses, and nothing is unknown or overwritten.

    Its first strings must also be text, because the engine takes a small message for a string without complaint.
    """
    try:
        raw = raw_class.FromString(data)
    except (DecodeError, UnicodeDecodeError):  # The second comes from the pure Python engine.
        return False
    size = len(raw_class.SerializePartialToString(raw))
    raw_class.DiscardUnknownFields(raw)
    if not len(data) == size == len(raw_class.SerializePartialToString(raw)):
        return False
    return all(isinstance(text, str) and is_text(text[:256].encode()) for text in islice(_first_strings(raw), 8))


def _first_strings(raw: Raw) -> Iterator[object]:
    for field, value in type(raw).ListFields(raw):
        if field.type == field.TYPE_STRING:
            yield value[0] if is_repeated(field) else value
        elif field.message_type and not is_map(field):
            yield from _first_strings(value[0] if is_repeated(field) else value)
