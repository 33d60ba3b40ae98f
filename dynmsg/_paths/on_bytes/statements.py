"""Planning a program for `RecordSplicer`: the bytes that each statement writes are worked out once."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations, product

from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import Error
from dynmsg._messages.interface import Field, MessageType, State, to_bytes
from dynmsg._paths.edit.applying import BoundStatement
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.edit.unnamed_values import may_have_unnamed_values
from dynmsg._paths.on_bytes.finding import KEY, ONE, WHOLE, Hop, Irregular
from dynmsg._paths.on_bytes.planning import first_hop
from dynmsg._paths.on_bytes.splicing import RecordSplicer, WireStatement, Writing
from dynmsg._paths.slots import Stored
from dynmsg._paths.walking import walks
from dynmsg._wire import wire
from dynmsg._wire.reader import payloads
from dynmsg._wire.scalar_types import utf8_of

_Chain = tuple[Hop, ...]  # The hops from a record down to one, without the first.


def splicer_for(program: Program, where: Hop | None) -> RecordSplicer | None:
    """Return what runs a program on blocks, or None if one of its statements cannot run on bytes."""
    if program.writes_anys:
        return None
    try:
        hops = [_planned(checked, program.message_type) for checked in program.statements]
    except Irregular:
        return None
    ends = [list(_ends_below(hop, ())) for hop in hops]
    may_undo = any(_overlap(*chains) for pair in combinations(ends, 2) for chains in product(*pair))
    return RecordSplicer(list(map(WireStatement, hops)), where, program.message_type.parse if may_undo else None)


def _planned(checked: object, root: MessageType) -> Hop:
    if not isinstance(checked, BoundStatement) or checked.in_place is None or checked.is_computed:
        raise Irregular
    binding, keys = checked.binding, checked.in_place.keys
    hop = first_hop(binding.first_walk, binding.start, binding.keys if keys is None else keys, _must_end)
    if hop.inner is None:
        raise Irregular
    for inner in hop.inner:
        _add_writings(checked, root, (inner,))
    return hop


def _must_end(hop: Hop, rest: walks.Walk) -> None:
    if type(rest) is not walks.Walk:
        raise Irregular


def _add_writings(checked: BoundStatement, root: MessageType, chain: _Chain) -> None:
    """Give the last hop of a chain its action, and all that follow it theirs."""
    hop = chain[-1]
    field = hop.field
    if hop.rivals and may_have_unnamed_values(field):
        raise Irregular
    hop.minds_zero = not (field.has_presence or field.repeated)
    hop.action = writing = Writing(checked.statement.operation)
    for inner in hop.inner or ():
        _add_writings(checked, root, (*chain, inner))
    try:
        if hop.inner is not None:
            _plan_parent(hop, writing)
        elif writing.deletes:
            writing.is_irregular = field in field.owner.required
            writing.fresh_matches = int(hop.even_unset)
        else:
            _plan_value(hop, writing, checked.value_for(hop.slot))
            root.parse(_nested(chain, writing.tagged))  # This refuses what would lie too deep.
    except (Irregular, Error):
        writing.is_irregular = hop.inner is None
        writing.fresh = None


def _plan_parent(hop: Hop, writing: Writing) -> None:
    """Work out the message that is made if a statement writes into one that is missing."""
    if hop.may_create:
        content, writing.fresh_matches = RecordSplicer([], None, None).content_for(hop)
        if writing.fresh_matches:
            if hop.field.value_type.required:
                raise Irregular
            writing.fresh = _under_key(hop, _tagged(hop.value_field, content))


def _plan_value(hop: Hop, writing: Writing, stored: Stored) -> None:
    field = hop.field
    values = list(field.values(stored)) if hop.mode == WHOLE else [stored]
    if field.holds_messages and not all(value.isInitialized() for value in values):
        raise Irregular
    if hop.value_field.is_real and any(map(math.isnan, values)):  # It equals a NaN with other bits.
        raise Irregular
    if hop.mode == WHOLE:
        writing.tagged = _whole(field, stored)
        if field.is_map and writing.appends:
            raise Irregular
        if field.is_map or field.holds_messages:
            writing.parse, writing.stored = field.owner.parse, field.owner.parse(writing.tagged)
        else:
            writing.stored = values
            if field.is_packed:
                writing.payload = b"".join(payloads(writing.tagged, field.number))
        return
    if isinstance(stored, State):
        if writing.appends:
            raise Irregular
        content = to_bytes(stored)
        writing.parse, writing.stored = field.value_type.parse, field.value_type.parse(content)
    elif isinstance(stored, (str, bytes)):
        if hop.value_field.is_string and not isinstance(stored, str):
            raise Irregular
        writing.stored = stored
        writing.payload = content = utf8_of(stored)
    else:
        writing.stored = content = stored
        writing.payload = hop.value_field.encode(stored)
    writing.tagged = _whole(field, stored) if hop.mode == ONE else _tagged(hop.value_field, content)
    if hop.may_create or hop.even_unset:
        writing.fresh, writing.fresh_matches = _under_key(hop, writing.tagged), 1


def _whole(field: Field, stored: Stored) -> bytes:
    return to_bytes(field.put(field.owner.new_builder(), stored).buildPartial())


def _tagged(field: FieldModel, content: Stored) -> bytes:
    return field.head + field.encode(content)


def _under_key(hop: Hop, value: bytes) -> bytes:
    """Return a value's field as its message has it, which for a map is inside an entry."""
    if hop.mode != KEY:
        return value
    return wire.delimited(hop.field.number, _tagged(hop.key_field, hop.key) + value)


def _nested(chain: _Chain, tagged: bytes) -> bytes:
    """Return a record that has nothing but one value at the end of a chain."""
    for hop in reversed(chain):
        if hop is not chain[-1]:
            tagged = _tagged(hop.value_field, tagged)
        if hop.field.is_map and hop.mode != WHOLE:
            tagged = wire.delimited(hop.field.number, tagged)
    return tagged


def _ends_below(hop: Hop, chain: _Chain) -> Iterator[_Chain]:
    if hop.inner is None:
        yield chain
    for inner in hop.inner or ():
        yield from _ends_below(inner, (*chain, inner))


def _overlap(one: _Chain, other: _Chain) -> bool:
    """Say whether two statements may write the same place, or one a place inside the other's."""
    return all(
        ours.field is theirs.field and (ours.key is None or theirs.key is None or ours.key == theirs.key)
        for ours, theirs in zip(one, other, strict=False)
    )
