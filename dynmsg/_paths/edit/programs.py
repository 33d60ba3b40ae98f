"""Applying several statements to a message: all of them, or none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from dynmsg._errors import Error, NoMatchError, UninitializedMessageException, warn
from dynmsg._first_use import lazy
from dynmsg._messages.interface import (
    Message,
    MessageType,
    State,
    checked_message,
    is_untouched,
    missing,
    require,
    type_of,
)
from dynmsg._paths.anys import packed_type
from dynmsg._paths.edit.applying import BoundStatement
from dynmsg._paths.edit.copying import BoundCopy
from dynmsg._paths.edit.statements import Statement, statement_of
from dynmsg._paths.query.binder import DELETE
from dynmsg._paths.query.binding import WIDE, Binding
from dynmsg._paths.query.descent import quietly
from dynmsg._paths.query.selection import bound, no_match
from dynmsg._paths.query.walks import Keys
from dynmsg._paths.slots import MessageSlot, Slot
from dynmsg._paths.syntax import Path, parse_path
from dynmsg._paths.workspace import Workspace
from dynmsg._schema.schema import Schema

_M = TypeVar("_M", bound=Message)


class Program:
    """Statements bound to one type. `counts` says how many places each has matched, over all messages so far."""

    def __init__(
        self, statements: Iterable[Statement], message_type: MessageType, schemas: Sequence[Schema] = ()
    ) -> None:
        self.message_type, self.schemas = message_type, schemas
        self.statements: list[BoundStatement | BoundCopy] = []
        self.counts: list[int] = []
        self._bindings: dict[Hashable, Binding] = {}
        self._by_hand = False  # Whether any is not from a diff. Only then are required fields checked.
        self._writes_anys = False
        self._warned: set[tuple[str, str]] = set()
        self.extend(statements)

    def extend(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            each = (BoundStatement if statement.origin is None else BoundCopy)(statement, self._bind)
            self.statements.append(each)
            self.counts.append(0)
            if not statement.is_recorded:
                self._by_hand = True
                self._writes_anys |= statement.operation != "delete" and any(map(_has_any, each.binding.slots))

    def _bind(self, path: Path, purpose: str) -> tuple[Binding, Keys | None]:
        """Return a binding and the keys to run it with. A diff's many paths differ mostly in keys, and so share one."""
        without_keys: list[Any] = [purpose]
        for _, kind, argument in path.steps:
            if kind in WIDE or kind == "row":
                return bound(path, self.message_type, purpose, self.schemas), None
            # Text and numbers lead to different parts of a `Value`.
            without_keys += kind, (argument.form == "word", type(argument.value)) if kind == "key" else argument
        binding = self._bindings.get(tuple(without_keys))
        if binding is None:
            binding = self._bindings[tuple(without_keys)] = bound(path, self.message_type, purpose, self.schemas)
        return binding, binding.keys_of(path)

    def run(self, message: _M, allow_empty: bool) -> _M:
        workspace = Workspace(message)
        for index, each in enumerate(self.statements):
            count = each.run(workspace)
            self.counts[index] += count
            if not (count or allow_empty or each.statement.optional):
                raise self._no_match(each.statement, workspace.root)
        result: Any = workspace.result()
        if result is message or is_untouched(result, message):
            return message
        if self._by_hand and self.message_type.can_lack_required and message.isInitialized():
            require(result, UninitializedMessageException)
        if self._by_hand and (self._writes_anys or workspace.has_packed_partial):
            self._warn_of_partial_content(message, result)
        edited: _M = result
        return edited

    def _no_match(self, statement: Statement, message: State) -> NoMatchError:
        origin = statement.origin
        is_origin = origin is not None and not bound(origin, self.message_type, DELETE, self.schemas).run(message)
        return no_match(origin if origin and is_origin else statement.path, message, self.schemas)

    def _warn_of_partial_content(self, old: Message, new: Message) -> None:
        """Warn, once for each required field, if it is now missing from the content of more Anys than before."""
        now = [each for each in self._unset_in_anys(new) if each[0] not in self._warned]
        before = set(self._unset_in_anys(old)) if now else set()
        more = Counter(field for field, _ in now) - Counter(field for field, _ in before)
        for field, path in now:
            if (field, path) not in before and more.pop(field, 0):
                warn(path, f"the {field[0]} in this Any now lacks the required field {field[1]}")
                self._warned.add(field)

    def _unset_in_anys(self, message: Message) -> list[tuple[tuple[str, str], str]]:
        """Return each unset required field in an Any, as the content's type and a path in it, with the Any's path."""
        found = []
        with quietly(), suppress(Error):  # Content that is damaged has no fields to check.
            for place in self._anys.run(message):
                with suppress(Error):
                    if (content_type := packed_type(place.value)) and content_type.can_lack_required:
                        content = place.content(MessageSlot(content_type)).value
                        found += [((content_type.name, each), place.path()) for each in missing(content)]
        return found

    @lazy
    def _anys(self) -> Binding:
        return bound(parse_path("..(google.protobuf.Any)"), self.message_type)


def _has_any(slot: Slot) -> bool:
    """Say whether writing into a slot can write an Any, or one of an Any's own fields."""
    message_type = slot.field.value_type if slot.field and slot.field.holds_messages else slot.message_type
    if message_type is None:
        return slot.field is not None and slot.field.owner.well_known == "Any"
    return "google.protobuf.Any" in message_type.reachable


def edit(
    message: _M,
    *statements: str | tuple[str, Any | Callable[[Any], Any]] | tuple[str, str, object],
    allow_empty: bool = False,
    variables: Mapping[str, object] | None = None,
) -> _M:
    """Return a message with the statements applied in order. Large parts that they leave alone stay shared.

    Args:
        statements: Each is text, such as `'node[*].device = ""'`, or `(path, value)`, or `(path, operator, value)`.
            In a tuple the value is an object that the field's setter takes, or a function from old value to new.
        allow_empty: Let a statement match nothing.
        variables: What each `$name` in a key or a condition, or as a whole value, stands for: an object, or a `Text`.

    Raises:
        PathError: A statement is not well formed, or does not fit the message's type.
        NoMatchError: A statement matches nothing.
        EditError: A statement would discard another member of a oneof.
        UninitializedMessageException: The result would lack a required field.
    """
    message_type = type_of(checked_message(message))
    return Program([statement_of(each, variables) for each in statements], message_type).run(message, allow_empty)
