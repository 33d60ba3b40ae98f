"""Running one path over all the records of a document."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._documents.content import Content
from dynmsg._errors import Error, located
from dynmsg._messages.interface import type_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.selection import bound, no_match
from dynmsg._paths.syntax import Path


def matches(content: Content, path: Path) -> Iterator[tuple[int, list[Place]]]:
    """Yield the number and the matches of each record that has any. It is an error if none has."""
    origin, is_found = content.origin, False
    if origin.type:
        binding = bound(path, type_of(origin.type), schemas=origin.schemas)
        for number, _, message in content.rows():
            try:
                places = binding.run(message)
            except Error as error:
                raise origin.placed(error, number) from None
            if places:
                is_found = True
                yield number, places
    if not is_found:
        refuse_empty(content, path)


def refuse_empty(content: Content, path: Path) -> None:
    """After a pass with no match: raise, unless no record was asked for, or other files may match."""
    origin = content.origin
    if path.steps and content.limit != 0 and not origin.is_part:
        message = None if origin.is_stream else next((row[2] for row in content.rows()), None)
        raise located(no_match(path, message, origin.schemas), file=origin.name)
