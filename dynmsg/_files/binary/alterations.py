"""Finding the values that parsing has dropped or changed, as it does where a type does not fit the data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg._descriptors.model import TypeModel
from dynmsg._errors import Error
from dynmsg._messages.interface import Message, to_bytes
from dynmsg._wire.kept_file import KeptFile

if TYPE_CHECKING:
    from dynmsg._formats.faults.altered_values import AlterationSearch


class AlterationCheck:
    """Holds the bytes of the message that was parsed last, in case it is written anew.

    Attributes:
        latest: That message's number, if it is a record, and its bytes.
        kept_file: The file that the placeholders in those bytes stand for parts of.
    """

    def __init__(self, model: TypeModel, is_likely_record: bool) -> None:
        self.latest: tuple[int | None, bytes] | None = None
        self.kept_file: KeptFile | None = None
        self._model = model
        self._is_likely_record = is_likely_record
        self._search: AlterationSearch | None = None

    def first(self, as_binary: Message | None) -> Error | None:
        """Return the first value that was dropped or changed.

        `as_binary` is what is written for the message, if that is in binary. An Any that it still has as it was loses
        nothing.
        """
        if self.latest is None:
            return None
        search = self.search()
        number, data = self.latest
        if number is not None and search.is_plainly_intact(data, 0, len(data)):
            return None
        found = search.first(data, self.kept_file, as_binary)
        if found is not None:
            return Error(f"the data does not fit {self._model.name}: {found.reason}", record=number, path=found.path)
        if number is None and not search.has_spared_an_any:  # No other output can lose anything either.
            self.latest = self.kept_file = None
        return None

    def search(self) -> AlterationSearch:
        if self._search is None:
            from dynmsg._formats.faults.altered_values import AlterationSearch

            self._search = AlterationSearch(self._model, self._is_likely_record, to_bytes)
        return self._search
