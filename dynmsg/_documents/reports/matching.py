"""Running one path over all the records of a document."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._documents.origin import Origin, Row
from dynmsg._errors import Error, located
from dynmsg._messages.interface import type_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.selection import bound, no_match
from dynmsg._paths.syntax import parse_path


def matches(origin: Origin, rows: Iterator[Row], path: str, limit: int | None) -> Iterator[tuple[int, list[Place]]]:
    """Yield the number and the matches of each record that has any. It is an error if none has, unless `limit` is 0."""
    parsed = parse_path(path)
    message, is_found = None, False
    if origin.type:
        binding = bound(parsed, type_of(origin.type))
        for number, _, message in rows:
            try:
                places = binding.run(message)
            except Error as error:
                raise origin.placed(error, number) from None
            if places:
                is_found = True
                yield number, places
    if not is_found and parsed.steps and limit != 0:
        raise located(no_match(parsed, None if origin.is_stream else message), file=origin.name)
