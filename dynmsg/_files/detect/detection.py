"""The step that settles an input's format and type, and keeps the evidence for them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from dynmsg._errors import ParseError, Remedy, warn
from dynmsg._files import codec
from dynmsg._files.detect import diagnosis, sniff
from dynmsg._files.detect.contents import Contents
from dynmsg._files.detect.format_choice import format_of
from dynmsg._files.detect.sample import Sample, Schemas
from dynmsg._files.file_formats import Format
from dynmsg._files.file_names import Hints
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Source
from dynmsg._messages.interface import Message, type_of

if TYPE_CHECKING:
    from dynmsg._files.detect.type_ranking import Fit

DESCRIPTOR_SET = "google.protobuf.FileDescriptorSet"


class Detection(NamedTuple):
    """What an input is taken to be, and why. Types are ranked only when that is needed, or `fit` is asked for."""

    format: Format
    type: type[Message] | None  # None if it was not given, and there are no records to tell it by.
    is_type_given: bool
    named: Hints  # What the file's name said.
    sample: Sample  # The messages that the type was judged by.
    framing_guess: str | None  # Why the format is a guess, if it is.

    @property
    def fit(self) -> Fit | None:
        """How well the type fits the sample."""
        return self.sample.ranking.fit_of(type_of(self.type).name) if self.type else None


def detect(
    source: Source, given: type[Message] | None, options: ReadOptions, named: Hints, schemas: Schemas
) -> tuple[Detection, Contents]:
    """Settle what decompressed bytes are, and return that with their contents. Types come from all the schemas."""
    format, shown, framing_guess = format_of(source, given, options, named, schemas)
    contents = Contents(source, format, options, is_type_known=given is not None)
    sample = Sample(contents.parts, format, format.is_stream and contents.is_stream, schemas, named)
    cls = given
    if len(shown) > 1 and format.is_text:
        # Lines of `name: value` are both text format and YAML. The first that can read them wins.
        for syntax in shown:
            trial = Sample(contents.parts, syntax, False, schemas, named)
            try:
                found = cls or trial.choose_type(contents.head)
                codec.parser(found, syntax, options.ignore_unknown)(contents.text or "")
            except ParseError:
                continue
            cls = found
            sample = trial
            contents.format = syntax
            break
    has_messages = contents.parts or contents.damage or not contents.is_stream
    if cls is None and has_messages:
        may_be_raw = options.fallback and not format.is_text
        try:
            cls = detect_type(sample, contents)
        except ParseError as error:
            if contents.kept is not None:  # All of the file may tell more than its start.
                return detect(source, given, options._replace(may_keep_file=False), named, schemas)
            if not may_be_raw or error.candidates is None:
                raise
            cls = _raw(named, error.reason)
        else:
            if may_be_raw and not named.other and _is_bad_guess(cls, sample, schemas):
                cls = _raw(named, f"the content fits no type well, and {type_of(cls).name} least badly")
    if cls and schemas.own_class and not contents.is_stream and type_of(cls).name == DESCRIPTOR_SET:
        cls = schemas.own_class(contents.whole()) or cls
    return Detection(contents.format, cls, given is not None, named, sample, framing_guess), contents


def _is_bad_guess(cls: type[Message], sample: Sample, schemas: Schemas) -> bool:
    """Say whether a type is a bundled one that has little for it, and something against it."""
    if schemas.chosen and type_of(cls).name in schemas.chosen:
        return False
    return sample.is_guess(cls) and sample.is_contradicted(cls)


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
        place, data, _ = next(contents.frames, (1, b"", None))
        if isinstance(data, bytes) and (fault := diagnosis.syntax_error(data, format)):
            error = contents.placed(fault, 0, place)
    raise diagnosis.untyped(error, head, format)


def _raw(named: Hints, reason: str) -> type[Message]:
    from dynmsg._schema.schemaless import Raw

    remedy = Remedy("give the schema with {schema} and the type with {type}, or say {type:raw}")
    warn(named.path, f"{reason}, so it is read raw, by field numbers", remedy)
    return Raw
