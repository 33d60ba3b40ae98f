"""The step that settles an input's format and type, and keeps the evidence for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._errors import ParseError
from dynmsg._files import codec
from dynmsg._files.detect import diagnosis, sniff
from dynmsg._files.detect.contents import Contents, ReadOptions
from dynmsg._files.detect.sample import Sample
from dynmsg._files.file_names import Hints
from dynmsg._files.source import Source
from dynmsg._files.tables import BINARY, FORMATS, TEXT, Format
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.schema import Schema

if TYPE_CHECKING:
    from dynmsg._files.detect.type_ranking import Fit


class Detection(NamedTuple):
    """What an input is taken to be, and why. Types are ranked only when that is needed, or `fit` is asked for."""

    format: Format
    type: type[Message] | None  # None if it was not given, and there are no records to tell it by.
    given: ReadOptions  # What the caller said.
    named: Hints  # What the file's name said.
    shown: Sequence[Format]  # The formats that the first bytes allowed, likeliest first; empty if one was given.
    sample: Sample  # The messages that the type was judged by.

    @property
    def fit(self) -> Fit | None:
        """How well the type fits the sample."""
        return self.sample.ranking.fit_of(type_of(self.type).name) if self.type else None

    @property
    def runners_up(self) -> list[Fit]:
        """The other types that explain more of the sample than contradicts them, best first."""
        own = self.fit
        return [fit for fit in self.sample.ranking.fits if fit.score > 0 and fit is not own]


def detect(source: Source, given: ReadOptions, named: Hints, schemas: Sequence[Schema]) -> tuple[Detection, Contents]:
    """Settle what decompressed bytes are, and return that with their contents. Types come from all the schemas."""
    named_format = FORMATS.get(named.format or "")
    shown = [] if given.format else sniff.formats_of(source, named_format)
    head = source.at_hand()[: sniff.HEAD]

    def score(format: Format) -> float:
        parts = [data for data, _ in format.framing.records_in(head)] if format.is_stream else [head]
        ranking = Sample(parts, format, format.is_stream, schemas, named).ranking
        fit = ranking.fit_of(type_of(given.type).name) if given.type else next(iter(ranking.fits), None)
        return fit.score if fit else 0

    format = given.format or (shown[0] if shown else _fallback(head, named_format, given.prefer_records))
    if len(shown) > 1 and not format.is_text:
        # The bytes are sound in several framings. A less likely one wins only if a type explains a field's worth of it.
        scores = {each: score(each) for each in shown}
        format = max((each for each in shown if each is format or scores[each] >= 1), key=scores.__getitem__)
    contents = Contents(source, format, given)
    sample = Sample(contents.parts, format, format.is_stream and contents.is_stream, schemas, named)
    cls = given.type
    if len(shown) > 1 and format.is_text:
        # Lines of `name: value` are both text format and YAML. The first that can read them wins.
        for trial in (Sample(contents.parts, each, False, schemas, named) for each in shown):
            try:
                found = cls or trial.choose_type(contents.head)
                codec.parser(found, trial.format, given.ignore_unknown)(contents.text or "")
            except ParseError:
                continue
            cls, sample, contents.format = found, trial, trial.format
            break
    if cls is None and (contents.parts or contents.damage or not contents.is_stream):
        try:
            cls = detect_type(sample, contents)
        except ParseError:
            if contents.kept is None:
                raise
            return detect(source, given._replace(may_keep_file=False), named, schemas)  # All of it may tell more.
    return Detection(contents.format, cls, given, named, shown, sample), contents


def detect_type(sample: Sample, contents: Contents) -> type[Message]:
    """Return the sample's type. Damage or a mistake in the syntax can hide it, and is then the error."""
    head, format = contents.head, contents.format
    try:
        return sample.choose_type(head)
    except ParseError as failure:
        error = failure
    if contents.damage and not contents.parts:
        raise diagnosis.explained(contents.damage, head, format)
    if contents.text is not None and len(contents.text) <= sniff.OPENING:
        error = diagnosis.syntax_error(contents.text, format) or error
    elif format.is_text and contents.is_stream:
        place, data = next(contents.frames, (1, b""))
        if isinstance(data, bytes) and (fault := diagnosis.syntax_error(data, format)):
            error = contents.placed(fault, 0, place)
    raise diagnosis.untyped(error, head, format)


def _fallback(head: bytes, named: Format | None, prefer_records: bool) -> Format:
    """Return the format in whose terms to read an empty input, or to explain one that is sound in none."""
    if prefer_records and named in (None, BINARY) and len(head) < 64 and not any(head):  # A few empty records.
        return FORMATS[BINARY.stream_name]
    return named or (TEXT if head and sniff.is_text(head) else BINARY)
