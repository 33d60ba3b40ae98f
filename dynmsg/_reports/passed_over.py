"""What lenient reading leaves out, so that no comparison or check vouches for it."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from dynmsg._documents.opening.input_files import InputFile
from dynmsg._documents.opening.skipped_names import SkippedNameSearch
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Records
from dynmsg._errors import Error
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
        self._search = SkippedNameSearch(opened)
        if opened.detection.format.is_text:
            opened.watch(self._look)

    def _look(self, text: str) -> None:
        self.digest.update(b"\xff")  # It parts the records, since UTF-8 has no such byte.
        if error := self._search.error_in(text):
            self.first = self.first or error.reason
            self.digest.update(text.encode(errors="surrogatepass"))


class PassedOver:
    """A pass that notes what it leaves out. Read its `records`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._names: list[SkippedNames] = []
        self._pass = dataset.start(guard=self._watch)
        self._altered: Error | None = None

    def _watch(self, file: InputFile, opened: Input) -> AbstractContextManager[None]:
        if self._dataset.ignore_unknown:
            self._names.append(SkippedNames(opened))
        return nullcontext()

    def records(self) -> Records:
        return self._pass.records()

    def check_latest(self) -> None:
        """Note if parsing has dropped or changed a value of the record that was read last."""
        self._altered = self._altered or self._pass.input.alteration()

    def reason(self, other: PassedOver | None = None) -> str | None:
        """After the pass, say what it has not read, if anything. Text that another pass has met too does not count."""
        if self._dataset.gaps:
            return self._dataset.gaps[0]
        if self._pass.skipped:
            return f"it has {counted(self._pass.skipped, 'damaged record')}"
        if self._altered:
            return f"{self._altered.reason}, at {self._altered.path}"
        if other and self._digests() == other._digests():
            return None
        return next((f"a name was skipped: {names.first}" for names in self._names if names.first), None)

    def _digests(self) -> list[bytes]:
        return [names.digest.digest() for names in self._names]
