"""What lenient reading leaves out, so that no comparison or check vouches for it."""

from __future__ import annotations

from dynmsg._documents.origin import Origin
from dynmsg._errors import ParseError, collected_warnings
from dynmsg._files.codec import parser
from dynmsg._files.reading import Input
from dynmsg.display import counted


class SkippedNames:
    """Watches an input that is read with `ignore_unknown`. Make it before the input is read.

    Attributes:
        first: What is wrong with the first name that was skipped, or None.
        digest: Of the texts that had such names, and of their places. If two inputs agree in it, so do those names.
    """

    def __init__(self, opened: Input) -> None:
        from hashlib import sha256

        self.first: str | None = None
        self.digest = sha256()
        self._opened = opened
        if opened.detection.format.is_text:
            opened.watch(self._look)

    def _look(self, text: str) -> None:
        self.digest.update(b"\xff")  # It parts the records, since UTF-8 has no such byte.
        try:
            parser(self._opened.message_class, self._opened.detection.format, False)(text)
        except ParseError as error:
            self.first = self.first or error.reason
            self.digest.update(text.encode(errors="surrogatepass"))


class PassedOver:
    """What one pass over a document leaves out. Make it before the pass."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._names = SkippedNames(origin.input()) if origin.ignore_unknown and not origin.is_several else None

    @property
    def is_possible(self) -> bool:
        return self._origin.ignore_unknown or self._origin.skip_damaged or bool(self._origin.gaps)

    def reason(self, other: PassedOver | None = None) -> str | None:
        """After the pass, say what it has not read, if anything. Text that another pass has met too does not count."""
        if self._origin.gaps:
            return self._origin.gaps[0]
        if self._origin.skipped:
            return f"it has {counted(self._origin.skipped, 'damaged record')}"
        if self._names and other and other._names and self._names.digest.digest() == other._names.digest.digest():
            return None
        name = self._names.first if self._names else self._first_name_in_parts()
        return None if name is None else f"a name was skipped: {name}"

    def _first_name_in_parts(self) -> str | None:
        """Several files are each opened only during the pass, so they are read again."""
        if not self._origin.ignore_unknown:
            return None
        with collected_warnings():  # The pass has given them.
            for part in self._origin.parts():
                names = SkippedNames(part.input())
                for _ in part.rows():
                    pass
                if names.first:
                    return names.first
        return None
