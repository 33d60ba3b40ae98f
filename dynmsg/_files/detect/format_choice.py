"""Choosing among the formats that the first bytes allow, and saying so where the choice is a guess."""

from __future__ import annotations

from typing import NamedTuple

from dynmsg._files.detect import sniff
from dynmsg._files.detect.sample import Sample, Schemas
from dynmsg._files.detect.wrappings.headers import wrapped
from dynmsg._files.file_formats import BINARY, FORMATS, GRPC, JSON, JSON_ARRAY, JSONL, TEXT, Format
from dynmsg._files.file_names import Hints
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Source
from dynmsg._messages.interface import Message, type_of

_EMPTY_FRAME = bytes(5)


class FormatChoice(NamedTuple):
    """The format, and all that the first bytes allowed. A text may still turn out to be another of those."""

    format: Format
    shown: list[Format]
    guess: str | None = None  # Why it is a guess, if it is.


def format_of(
    source: Source, given: type[Message] | None, options: ReadOptions, named: Hints, schemas: Schemas
) -> FormatChoice:
    by_name = FORMATS.get(named.format or "")
    if options.given_format is None:
        shown = sniff.formats_of(source, by_name)
    elif options.given_format is JSON:  # That leaves the framing open.
        shown = sniff.recognised(source, JSON, JSON)
    else:
        shown = []
    if shown == [JSON_ARRAY] and given and type_of(given).well_known in ("ListValue", "Value"):
        is_lines = by_name is JSONL and not options.given_format
        return FormatChoice(JSONL if is_lines else JSON, [])  # An array is one message.
    if options.given_format:
        return FormatChoice(shown[0] if shown else options.given_format, [])
    head = source.at_hand()[: sniff.HEAD]
    if shown and (shown[0].is_text or shown[0].has_sure_headers):
        return FormatChoice(shown[0], shown)
    if len(head) >= 8 and sniff.is_text(head) and (in_wrapping := wrapped(head)):
        raise in_wrapping  # Such digits may well be sound as fields too.

    format = shown[0] if shown else _fallback(head, by_name, options.prefer_records)
    rival = None
    if len(shown) > 1:
        scores = {candidate: _score(candidate, head, given, named, schemas) for candidate in shown}
        # A less likely framing wins only if a type explains a field's worth of it.
        contenders = [shown[0], *(other for other in shown[1:] if scores[other] >= 1)]
        format = max(contenders, key=scores.__getitem__)
        rival = _rival(format, scores, head)
    if format.is_text or format is by_name or named.other:
        return FormatChoice(format, shown)
    guess = None
    if sniff.starts_empty(format, head):
        if in_wrapping := wrapped(head):
            raise in_wrapping
        guess = f"it is a guess that this is {format.title}, and that the zeros at its start are empty records"
    elif rival:
        guess = f"it is a guess that this is {format.title}: it is as sound as {rival.title}"
    return FormatChoice(format, shown, guess)


def _rival(format: Format, scores: dict[Format, float], head: bytes) -> Format | None:
    """Return another format in which the data is sound, and explained about as well."""
    for other, score in scores.items():
        is_close = score > scores[format] - 1 and (format.is_stream or score >= 1)
        if other is not format and is_close and sniff.is_sound(other, head) and not sniff.starts_empty(other, head):
            return other
    return None


def _score(format: Format, head: bytes, given: type[Message] | None, named: Hints, schemas: Schemas) -> float:
    """Return how well the type, or else the best one, explains data in a binary format."""
    records = format.framing.records_in(head) if format.is_stream else []
    if given and type_of(given).is_schemaless:
        # That one length after another leads to a sound message is evidence without any type.
        whole_records = [data for data, is_whole in records if data and is_whole]
        return max(len(whole_records) - 1, 0) if sniff.is_sound(format, head) else 0
    parts = [data for data, _ in records] if format.is_stream else [head]
    ranking = Sample(parts, format, format.is_stream, schemas, named).ranking
    if given is None:
        return ranking.fits[0].score if ranking.fits else 0
    fit = ranking.fit_of(type_of(given).name)
    return fit.score if fit else 0


def _fallback(head: bytes, named: Format | None, prefer_records: bool) -> Format:
    """Return the format in whose terms to read an empty input, or to explain one that is sound in none."""
    if named in (None, BINARY) and head == _EMPTY_FRAME and not prefer_records:
        return GRPC
    if prefer_records and named in (None, BINARY) and len(head) < 64 and not any(head):  # A few empty records.
        return FORMATS[BINARY.stream_name]
    if named:
        return named
    return TEXT if head and sniff.is_text(head) else BINARY
