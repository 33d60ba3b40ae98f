"""Turning a bound path into the hops that a `Finder` follows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from dynmsg._messages.interface import ScalarField, parse_partial
from dynmsg._paths.on_bytes.finding import FARTHEST, KEY, ONE, RANGE, WHOLE, Hop, Irregular, WireTest
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.conditions import KeyCondition, LogicCondition, PathCondition
from dynmsg._paths.slots import Slot
from dynmsg._paths.walking import walks
from dynmsg._wire.scalar_types import utf8_of
from dynmsg._wire.wire import START_GROUP

# Gives the action of a hop at the path's end, from that hop and the walk that is left. It may raise `Irregular`.
Ending = Callable[[Hop, walks.Walk], object]


def first_hop(walk: walks.Walk, slot: Slot, keys: walks.Keys, ending: Ending) -> Hop:
    """Plan a walk that starts at a slot. Raise `Irregular` if it has a step that cannot run on bytes."""
    hop = _hop_at(slot)
    _go_on(hop, walk, keys, ending)
    return hop


def where_hop(condition: Binding) -> Hop | None:
    """Plan the condition of a `where` for `Tester.sift`, if it can be."""
    try:
        return first_hop(condition.first_walk, condition.start, condition.keys, partial(_comparing, None))
    except Irregular:
        return None


def _hop_at(slot: Slot) -> Hop:
    hop = Hop(slot)
    field, message_type = slot.field, slot.message_type
    if field is not None:
        hop.value_field = field.value_field
        message_type = field.value_type if field.holds_messages else None
    if message_type is not None:
        hop.parse = partial(parse_partial, message_type)
    return hop


def _go_on(hop: Hop, walk: walks.Walk, keys: walks.Keys, ending: Ending) -> None:
    tests = []
    while isinstance(walk, walks.OnlyIf):
        tests.append(_test_of(walk.condition, hop.slot))
        walk = walk.rest
    if tests:
        hop.test = WireTest()
        hop.test.parts = tests
    if isinstance(walk, walks.IntoField):
        hop.inner = [_into_field(walk, keys, ending)]
    elif isinstance(walk, walks.Branches):
        hop.inner = [_into_field(branch, keys, ending) for branch in walk.branches]
        hop.must_match = walk.if_none is not None
    else:
        hop.action = ending(hop, walk)


def _into_field(walk: walks.Walk, keys: walks.Keys, ending: Ending) -> Hop:
    if not isinstance(walk, walks.IntoField):
        raise Irregular
    field, rest = walk.field, walk.rest
    is_closed_list = field.repeated and field.value_field.is_closed_enum
    if is_closed_list or field.wire_type == START_GROUP or field.owner.is_message_set:
        raise Irregular
    if isinstance(rest, walks.IntoOneElement):
        hop = _hop_at(rest.element)
        _take_one(hop, keys[rest.position], field.is_map)
        hop.may_create = field.is_map and rest.may_create
        rest = rest.rest
    elif isinstance(rest, walks.IntoElements):
        hop = _hop_at(rest.element)
        _take_part(hop, rest.part)
        rest = rest.rest
    else:
        hop = _hop_at(walk.slot)
        hop.mode = WHOLE if field.repeated else ONE
        hop.even_unset, hop.may_create = walk.even_unset, walk.may_create
    hop.field, hop.is_first = field, False
    if field.is_map:
        hop.key_field = field.key_field
    if field.oneof and len(field.oneof.members) > 1:
        hop.rivals = {member.number for member in field.oneof.members.values() if member is not field}
    if isinstance(field, ScalarField):
        hop.default = field.default if walk.even_unset else None
        hop.minds_zero = not (field.has_presence or walk.even_unset)
    _go_on(hop, rest, keys, ending)
    return hop


def _take_one(hop: Hop, key: str | bytes | int, is_map: bool) -> None:
    if is_map:
        hop.mode = KEY
        hop.key = utf8_of(key) if isinstance(key, (str, bytes)) else key
    else:
        assert isinstance(key, int)
        _take_part(hop, slice(key, key + 1 or None))


def _take_part(hop: Hop, part: slice) -> None:
    if part.step is not None:
        raise Irregular
    hop.mode = RANGE
    hop.low = max(min(part.start or 0, FARTHEST), -FARTHEST)
    hop.high = FARTHEST if part.stop is None else max(min(part.stop, FARTHEST), -FARTHEST)


def _test_of(condition: walks.Condition, slot: Slot) -> WireTest:
    test = WireTest()
    if isinstance(condition, LogicCondition):
        test.parts = [_test_of(part, slot) for part in condition.parts]
        test.decisive, test.is_negated = condition.decisive, condition.is_negated
    elif isinstance(condition, KeyCondition):
        test.of_key = condition.compare
    elif isinstance(condition, PathCondition):
        test.path = first_hop(condition.walk, slot, condition.keys, partial(_comparing, condition))
    else:
        raise Irregular
    return test


def _comparing(condition: PathCondition | None, hop: Hop, rest: walks.Walk) -> object:
    if type(rest) is not walks.Walk:
        raise Irregular
    return None if condition is None else condition.comparison_at(hop.slot)
