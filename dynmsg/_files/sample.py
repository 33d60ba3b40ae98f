"""The first messages of an input, and what they say about its type. Ranking all types is left for when it is needed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from dynmsg._errors import Error, ParseError
from dynmsg._files import unknown
from dynmsg._files.names import BINARY_FORMATS
from dynmsg._files.notices import listed, warn
from dynmsg._files.sniff import declared_type
from dynmsg._formats.binary import parse
from dynmsg._formats.descriptors import Raw
from dynmsg._messages.bridge import raw_class
from dynmsg._messages.message import Message
from dynmsg._schema.schema import Schema, message_descriptors

if TYPE_CHECKING:
    from dynmsg._files.detect import Ranking


class Sample:
    """Some messages in one format. Each may be only the start of a message."""

    def __init__(self, parts: list[bytes], format: str, schema: Schema, file: str, likely: Sequence[str]) -> None:
        self.parts = parts
        self.format = format
        self._schema = schema
        self._file = file
        self._likely = likely
        self._plain: dict[type[Message], bool] = {}

    @cached_property
    def ranking(self) -> Ranking:
        from dynmsg._files.detect import Ranking

        return Ranking(self.parts, self.format, message_descriptors(self._schema), self._file, self._likely)

    def detect(self, head: bytes, usual: str | None) -> type[Message]:
        """Return the type that a header declares, or else the `usual` one for the file's name, or else the best."""
        declared = None if self.format in BINARY_FORMATS else declared_type(head)
        if found := self._find(declared):
            return found
        if usual and usual in self._schema:
            found = self._schema.find(usual)
            better = [] if self._is_plain(found) else self.better_than(found)
            if len(better) != 1:
                return found
            warn(self._file, f"the name suggests {usual}, but the content fits {better[0]} and is read as that")
        try:
            return self._schema.find(self.ranking.choose())
        except ParseError as error:
            if declared and not self.ranking.leaders():
                reason = f"the header names the type {declared[:200]}, which the schema lacks: give the file's schema"
                raise ParseError(reason) from None
            raise error

    def better_than(self, cls: type[Message]) -> list[str]:
        return self.ranking.better_than(raw_class(cls).DESCRIPTOR.full_name)

    def misfit(self, cls: type[Message], whole: Raw = None) -> str | None:
        """Say how binary data fails to fit a type. `whole` is the one message, parsed, if the sample is of one."""
        if self.format not in BINARY_FORMATS:
            return None
        found = [] if whole is None else unknown.at_top(whole)
        if not found and self._is_plain(cls):
            return None
        raw_type = raw_class(cls)
        for part in self.parts:
            try:
                found += unknown.places(parse(unknown.sample_of(part, raw_type.DESCRIPTOR), raw_type), deep=False)
            except ParseError:
                continue
        name = raw_type.DESCRIPTOR.full_name
        remarks = [f"unknown fields for {name}: {listed(list(dict.fromkeys(found)))}"] if found else []
        if better := self.better_than(cls):
            remarks.append(f"the content fits {listed(better, 3)} better than {name}")
        return "; ".join(remarks) or None

    def _is_plain(self, cls: type[Message]) -> bool:
        if cls not in self._plain:
            raw_type = raw_class(cls)
            self._plain[cls] = self.format in BINARY_FORMATS and all(
                unknown.is_plain(unknown.sample_of(part, raw_type.DESCRIPTOR), raw_type) for part in self.parts
            )
        return self._plain[cls]

    def _find(self, name: str | None) -> type[Message] | None:
        try:
            return self._schema.find(name) if name else None
        except Error:
            return None
