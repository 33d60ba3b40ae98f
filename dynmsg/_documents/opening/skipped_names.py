"""Finding out whether `ignore_unknown` has skipped a name in the texts of an input."""

from __future__ import annotations

from dynmsg._errors import ParseError
from dynmsg._files.codec import parser
from dynmsg._files.reading import Input


class SkippedNameSearch:
    """Parses each text of an input again, without `ignore_unknown`. It then fails at the first name that was skipped.

    Attributes:
        first: The error for the first such name of the whole input, or None.
    """

    def __init__(self, opened: Input) -> None:
        self.first: ParseError | None = None
        self._opened = opened

    def error_in(self, text: str) -> ParseError | None:
        """Return the error for the first name skipped in a text. Once there is a `first`, damage counts too."""
        error = self._parsing_error(text, ignore_unknown=False)
        if error and self.first is None:
            if self._parsing_error(text, ignore_unknown=True):  # The text is damaged, which reading reports.
                return None
            self.first = error
        return error

    def _parsing_error(self, text: str, *, ignore_unknown: bool) -> ParseError | None:
        parse = parser(self._opened.message_class, self._opened.detection.format, ignore_unknown)
        try:
            parse(text)
        except ParseError as error:
            return error
        return None
