"""Finding the type that a path names in parentheses."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from dynmsg._errors import NotFoundError, brief
from dynmsg._messages.interface import MessageType, type_of
from dynmsg._paths.syntax_tree import Path, PathStep
from dynmsg._schema.schema import Schema, schema_of


def type_named(path: Path, step: PathStep, beside: MessageType, others: Iterable[Schema] = ()) -> MessageType:
    """Return the type with a full or a unique short name: in the schema of another type, or else in one of `others`."""
    suggestion = None
    for schema in chain([schema_of(beside.message_class)], others):
        try:
            return type_of(schema.find(step.argument))
        except NotFoundError as error:
            if error.candidates:
                raise path.error(step.at, error.reason) from None
            suggestion = suggestion or error.suggestion
    raise path.error(step.at, f"the schema has no message type {brief(step.argument, 100)}", suggestion)
