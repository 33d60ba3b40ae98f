"""Values that a closed enum has no name for, as when the data was written with a newer schema.

Parsing moves such a value to the message's unknown fields, which are written last. So for a reader that knows the
value, it would override whatever a statement has put into its field.
"""

from __future__ import annotations

from dynmsg._descriptors.locations import joined
from dynmsg._errors import EditError
from dynmsg._messages.interface import Field, UnknownFieldSet, records_of, unknown_of
from dynmsg._paths.places import Place, unknown_step
from dynmsg._paths.query.binder import READ
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.selection import bound
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax_tree import PathStep
from dynmsg._paths.walking.misses import quietly
from dynmsg._paths.workspace import Workspace
from dynmsg._wire.wire import LENGTH, VARINT


class UnnamedValues:
    """Deals with the unnamed values in the fields that one statement writes, or writes through."""

    def __init__(self, statement: Statement, binding: Binding) -> None:
        steps = statement.path.steps
        # A copy does not count, since it passes over a message that lacks its source.
        replaces = statement.operation in ("set", "delete") and not statement.is_computed
        self._fields: list[tuple[Binding, Field, bool]] = []  # The owners, the field, and whether it is replaced.
        for index, field in binding.fields:
            if not may_have_unnamed_values(field):
                continue
            to_owners = steps[:index]
            if steps[index].kind == "descent":
                at = steps[index].at
                to_owners += (PathStep(at, "descent", PathStep(at, "full_name", field.owner.name)),)
            owners = bound(statement.path._replace(steps=to_owners), binding.root, READ, binding.schemas)
            self._fields.append((owners, field, replaces and index == len(steps) - 1))

    def __bool__(self) -> bool:
        return bool(self._fields)

    def settle(self, workspace: Workspace) -> int:
        """Before the statement runs, call `settle` for each message that it meets. Return how many values went."""
        count = 0
        with quietly():  # The statement's own run reports what a descent cannot enter.
            for owners, field, replaces in self._fields:
                for owner in owners.run(workspace.result()):
                    if owner.slot.message_type is field.owner and records_of(unknown_of(owner.value)):
                        count += settle(workspace, owner, field, replaces)
        workspace.put_back()
        return count


def may_have_unnamed_values(field: Field) -> bool:
    """Say whether a field, or another member of its oneof, holds values of a closed enum."""
    return any(member.value_field.is_closed_enum for member in _with_rivals(field))


def settle(workspace: Workspace, owner: Place, field: Field, replaces: bool) -> bool:
    """Drop a field's unnamed values if an edit `replaces` it, and say whether it had any. Refuse any other edit."""
    builder = owner.builder(workspace)
    records = records_of(unknown_of(builder))
    present = {(number, wire_type) for number, wire_type, _ in records}
    closed = [member for member in _with_rivals(field) if member.value_field.is_closed_enum]
    affected = [member for member in closed if _form_of(member) in present]
    for member in affected:
        if not (member is field and replaces):
            raise _in_the_way(owner, member, field)
    if affected:
        builder.setUnknownFields(UnknownFieldSet(record for record in records if record[:2] != _form_of(field)))
    return bool(affected)


def _in_the_way(owner: Place, member: Field, edited: Field) -> EditError:
    start = "" if owner.parent is None else owner.path()
    reason = (
        f"{member.key} has a value that {member.value_field.type_name} lacks in this schema, which would spoil the "
        f"edit; give a schema that has it, or first run: del {start}{unknown_step(member.owner, member.number)}"
    )
    return EditError(reason, path=joined(start, edited.step))


def _with_rivals(field: Field) -> list[Field]:
    return list(field.oneof.members.values()) if field.oneof else [field]


def _form_of(field: Field) -> tuple[int, int]:
    """Return the number and the wire type of a field's unnamed values. Of a map, the whole entry is unknown."""
    return field.number, LENGTH if field.is_map else VARINT
