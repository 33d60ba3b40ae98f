"""Applying several statements to a message: all of them, or none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from dynmsg._descriptors.well_known_types import is_any
from dynmsg._errors import InvalidProtocolBufferException, NoMatchError, UninitializedMessageException
from dynmsg._first_use import lazy
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import (
    Message,
    MessageType,
    State,
    checked_message,
    is_untouched,
    require,
    type_of,
)
from dynmsg._paths.anys import packed_type
from dynmsg._paths.current_file import refuse_file
from dynmsg._paths.edit.applying import BoundStatement
from dynmsg._paths.edit.copying import BoundCopy
from dynmsg._paths.edit.unnamed_values import UnnamedValues
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.query.binder import DELETE
from dynmsg._paths.query.binding import WIDE, Binding
from dynmsg._paths.query.selection import bound, no_match
from dynmsg._paths.scanner import TrackedVariables
from dynmsg._paths.slots import MessageSlot, Slot
from dynmsg._paths.statements.reading import statement_of
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.syntax_tree import Path
from dynmsg._paths.walking.misses import MissWatch, StoredRecord, is_quiet, quietly
from dynmsg._paths.walking.walks import Keys, Matches
from dynmsg._paths.workspace import Workspace, is_newly_partial, lacking
from dynmsg._schema.schema import Schema

_M = TypeVar("_M", bound=Message)


class Program:
    """Statements bound to one type."""

    def __init__(
        self, statements: Iterable[Statement], message_type: MessageType, schemas: Sequence[Schema] = ()
    ) -> None:
        self.message_type, self.schemas = message_type, schemas
        self.statements: list[BoundStatement | BoundCopy] = []
        self._bindings: dict[Hashable, Binding] = {}
        self._unnamed: dict[int, UnnamedValues] = {}  # By the index of a statement that may meet any.
        self._by_hand = False  # Whether any is not from a diff. Only then are required fields checked.
        self.writes_anys = False
        self.may_descend = False
        self.file_at: Path | None = None  # That of a statement with `@file`.
        self.extend(statements)

    def extend(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            checked: BoundStatement | BoundCopy
            if statement.origin is None:
                checked = BoundStatement(statement, self._bind)
            else:
                checked = BoundCopy(statement, self._bind)
            self.statements.append(checked)
            if statement.may_descend:
                self.may_descend = True
            if not statement.is_recorded:
                self._by_hand = True
                if statement.has_sign("@file"):
                    self.file_at = statement.path
                if statement.operation != "delete" and any(map(_has_any, checked.binding.slots)):
                    self.writes_anys = True
                if unnamed := UnnamedValues(statement, checked.binding):
                    self._unnamed[len(self.statements) - 1] = unnamed

    def _bind(self, path: Path, purpose: str) -> tuple[Binding, Keys | None]:
        """Return a binding and the keys to run it with. A diff's many paths differ mostly in keys, and so share one."""
        without_keys: list[Hashable] = [purpose]
        for _, kind, argument in path.steps:
            if kind in WIDE or kind == "row":
                return bound(path, self.message_type, purpose, self.schemas), None
            if kind == "key":  # Text and numbers lead to different parts of a `Value`.
                without_keys += [kind, (argument.form == "word", type(argument.value))]
            else:
                without_keys += [kind, argument]
        shape = tuple(without_keys)
        binding = self._bindings.get(shape)
        if binding is None:
            binding = self._bindings[shape] = bound(path, self.message_type, purpose, self.schemas)
        return binding, binding.keys_of(path)

    def run(
        self, message: _M, allow_empty: bool, record: StoredRecord | None = None, counts: list[int] | None = None
    ) -> _M:
        """Return the edited message.

        For a document's, `record` says how it was stored, and each statement's matches are added to `counts`.
        """
        if self.file_at is not None and counts is None:
            refuse_file(self.file_at)
        workspace = Workspace(message)
        for index, checked in enumerate(self.statements):
            dropped = self._unnamed[index].settle(workspace) if index in self._unnamed else 0
            count = _watched(checked, workspace, record) if checked.statement.may_descend else checked.run(workspace)
            count = count or dropped
            if counts is not None:
                counts[index] += count
            if not (count or allow_empty or checked.statement.optional):
                raise self._no_match(checked.statement, workspace.root)
        result = workspace.result()
        assert isinstance(result, type(message))
        if result is message or is_untouched(result, message):
            return message
        if self._by_hand and self.message_type.can_lack_required and is_newly_partial(message, result):
            require(result, UninitializedMessageException)
        if self._by_hand and (self.writes_anys or workspace.has_packed_partial):
            self._refuse_partial_content(message, result)
        return result

    def writes_only(self, full_names: Collection[str]) -> bool:
        """Say whether the statements surely write no other fields than some, and make no message to hold those."""
        for checked in self.statements:
            if not isinstance(checked, BoundStatement) or checked.statement.operation == "insert":
                return False
            binding = checked.binding
            may_make_parents = binding.writes and binding.is_concrete and len(binding.steps) > 1
            if may_make_parents or not all(slot.field and slot.field.full_name in full_names for slot in binding.slots):
                return False
        return True

    def _no_match(self, statement: Statement, message: State) -> NoMatchError:
        origin = statement.origin
        if origin is not None and not bound(origin, self.message_type, DELETE, self.schemas).run(message):
            return no_match(origin, message, self.schemas)
        return no_match(statement.path, message, self.schemas)

    def _refuse_partial_content(self, old: Message, new: Message) -> None:
        """Refuse if a required field is now missing from the content of more Anys than before."""
        now = list(self._unset_in_anys(new))
        if not now:
            return
        before = list(self._unset_in_anys(old))
        more = Counter(field for field, _ in now) - Counter(field for field, _ in before)
        known = set(before)
        new_ones_first = sorted(now, key=lambda unset: unset in known)
        for (type_name, field), path in new_ones_first:
            if (type_name, field) in more:
                reason = f"the {type_name} in this Any would lack the required field {field}"
                refuse_unless_allowed("broken", reason, path=path)
                return

    def _unset_in_anys(self, message: Message) -> Iterator[tuple[tuple[str, str], str]]:
        """Yield each unset required field in an Any, as the content's type and its name, with the Any's path."""
        places = Matches()
        with quietly(), suppress(InvalidProtocolBufferException):  # The Anys before a damaged one are still found.
            self._anys.walk(place_of(Place, None, self._anys.start, None, message), places)
        for place in places.places:
            with suppress(InvalidProtocolBufferException):  # Content that is damaged has no fields to check.
                if (content_type := packed_type(place.value)) and content_type.can_lack_required:
                    for field in lacking(place.content(MessageSlot(content_type)).value):
                        yield (content_type.name, field), place.path()

    @lazy
    def _anys(self) -> Binding:
        return bound(parse_path("..(google.protobuf.Any)"), self.message_type)


def _watched(checked: BoundStatement | BoundCopy, workspace: Workspace, record: StoredRecord | None) -> int:
    """Run a statement that may have a descent, and refuse if that may have missed a match."""
    watch = MissWatch(checked.path, record)
    count = watch.over(checked.run, workspace)
    if watch.miss and not watch.miss.is_in_condition and count and _may_remove_miss(checked.statement):
        watch.miss = None
        workspace.put_back()
        watch.over(checked.binding.run, workspace.root)
    watch.refuse_miss()
    return count


def _may_remove_miss(statement: Statement) -> bool:
    """Say whether a statement can delete or replace what it could not enter, so that another look settles it.

    That look must start from the same places, which a condition on the way to the descent might no longer choose.
    """
    wide = [step.kind for step in statement.path.steps if step.kind in ("descent", "condition")]
    is_removing = statement.operation in ("delete", "set") and not statement.is_computed
    return is_removing and wide[:1] == ["descent"] and wide.count("descent") == 1


def _has_any(slot: Slot) -> bool:
    """Say whether writing into a slot can write an Any, or one of an Any's own fields."""
    message_type = slot.message_type
    if slot.field and slot.field.holds_messages:
        message_type = slot.field.value_type
    if message_type is None:
        return slot.field is not None and slot.field.owner.well_known == "Any"
    return message_type.can_hold(is_any)


def edit(
    message: _M,
    *statements: str | tuple[str, Any | Callable[[Any], object]] | tuple[str, str, object],
    allow_empty: bool = False,
    variables: Mapping[str, object] | None = None,
) -> _M:
    """Return a message with the statements applied in order. Large parts that they leave alone stay shared.

    Args:
        statements: Each is text, such as `'node[*].device = ""'`, or `(path, value)`, or `(path, operator, value)`.
            In a tuple the value is an object that the field's setter takes, or a function from old value to new.
        allow_empty: Let a statement match nothing.
        variables: What each `$name` in a key or a condition, or as a whole value, stands for: an object, or a `Text`.
            One that no statement uses is an `ArgumentValueError`.

    Raises:
        PathError: A statement is not well formed, or does not fit the message's type.
        NoMatchError: A statement matches nothing.
        EditError: A statement would discard another member of a oneof.
        LossError: A `..` meets an Any that it cannot enter, or an Any's content would lack a required field.
        UninitializedMessageException: The result would lack a required field.
    """
    message = checked_message(message)
    message_type = type_of(message)
    tracked = None if variables is None else TrackedVariables(variables)
    program = Program([statement_of(statement, tracked) for statement in statements], message_type)
    if tracked is not None and not is_quiet():
        tracked.refuse_unused()
    return program.run(message, allow_empty)
