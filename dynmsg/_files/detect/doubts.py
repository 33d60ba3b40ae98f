"""What speaks against an input's type or framing, and the warnings of it."""

from __future__ import annotations

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import DataWarning, ParseError, Remedy, warn, without_secrets
from dynmsg._files.detect import diagnosis
from dynmsg._files.detect.detection import Detection
from dynmsg._losses import is_allowed, pass_on
from dynmsg._messages.interface import Message

MAY_BE_A_BLOCK = "the compression is a guess: this is sound both as it is and as a snappy-block"


def foretell(kind: str, file: str | None, reason: str, remedy: Remedy | None = None) -> None:
    """Warn of what would make a write a loss. Where that kind of loss is allowed, this is its one warning."""
    text = f"{without_secrets(file)}: {reason}" if file else reason
    pass_on(DataWarning(text, remedy, kind if is_allowed(kind) else None))


class Doubts:
    """The doubts about one input, which starts with `head`.

    Attributes:
        type_guess: Why the type is a guess, if it is.
        misfits: Whether it has warned that the data does not fit the type.
    """

    def __init__(self, detection: Detection, head: bytes) -> None:
        self._detection = detection
        self._head = head
        self._name = detection.named.path
        self.type_guess = None
        if detection.type and not detection.is_type_given:
            self.type_guess = detection.sample.doubt_about(detection.type, head)
        self.misfits = self._has_warned_of_guess = False

    def warn_of_guesses(self, *, is_whole: bool) -> None:
        """Warn at once, since a path may fail before any parsing. A type that the data contradicts waits for that."""
        detection = self._detection
        if detection.framing_guess:
            remedy = Remedy("give the format with {from_format}, or the length of a header with {prefix}")
            if detection.framing_guess == MAY_BE_A_BLOCK:
                remedy = Remedy("give the compression with {from_compression}")
            foretell("guess", self._name, detection.framing_guess, remedy)
        if not self.type_guess:
            return
        if not detection.sample.ranking.has_content:  # An empty file has its own warning.
            self._has_warned_of_guess = True
        elif not detection.format.is_text and (fit := detection.fit) and not fit.cost:
            self._warn(self.type_guess, is_whole)

    def check_fit(self, cls: type[Message], whole: Raw) -> None:
        """Warn or raise if binary data parses, but not as its type would. `whole` is the one message, or None."""
        if misfit := self._detection.sample.misfit(cls, whole):
            self.misfits = True
            self._warn(misfit, whole is not None)
        elif self.type_guess and not self._has_warned_of_guess:
            self._warn(self.type_guess, whole is not None)

    def _warn(self, reason: str, is_whole: bool) -> None:
        """Warn, or raise if the data is something else altogether."""
        detection = self._detection
        if is_whole and (mistake := diagnosis.mistaken(self._head, detection.format)):
            raise mistake
        if detection.is_type_given:
            warn(self._name, reason)
            return
        if detection.named.other:
            raise ParseError(reason)
        self._has_warned_of_guess = True
        if self.misfits:
            reason += "; the type was detected, so the file may need another schema"
        advice = "give the schema with {schema} and the type with {type}"
        if not detection.format.is_text:
            advice += ", or read it by field numbers with {type:raw}"
        if self.type_guess:
            foretell("guess", self._name, reason, Remedy(advice))
        else:
            warn(self._name, reason, Remedy(advice))
