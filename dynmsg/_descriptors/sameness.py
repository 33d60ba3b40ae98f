"""The one rule for when two types are the same: they have one full name and one definition.

A message's definition is its fields: their names, numbers, labels, presence, oneofs, defaults, JSON names, checks of
UTF-8 and `debug_redact`, and the definitions of their types. An enum's is its values, and whether it is closed.

Nothing else counts: not comments, files, syntax, the order of declarations, packing, reserved numbers or other options.
Nor do extensions, which a pool may gain at any time. Each of those is compared by itself, where a message has it.

Each function returns the first difference in words, or None. "Here" in these is `ours`, and "there" is `theirs`.
"""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg import _hooks
from dynmsg._descriptors import engine
from dynmsg._descriptors.declarations import real_oneofs
from dynmsg._descriptors.engine import Descriptor, FieldDescriptor
from dynmsg._descriptors.pools import Pair, nearest_finding
from dynmsg._errors import brief


def difference(ours: Descriptor, theirs: Descriptor) -> str | None:
    """Compare two message types, or two enums."""
    if ours is theirs:
        return None
    if engine.is_message(ours):
        return nearest_finding(_own_difference, ours, theirs)
    return _enum_difference(ours, theirs, may_have_more=False)


def shortfall(ours: Descriptor, theirs: Descriptor) -> str | None:
    """Do the same where ours may have more fields and enum values, at any depth."""
    if engine.is_message(ours):
        return nearest_finding(_own_shortfall, ours, theirs)
    return _enum_difference(ours, theirs, may_have_more=True)


def why_not_taken(ours: Descriptor, theirs: Descriptor) -> str | None:
    """Say why the messages, fields and enum values of their type are not taken for ours.

    They are if the types are the same, or if one is a pack's, which `type_of` gives in the place of the other.
    """
    found = difference(ours, theirs)
    return None if found is None or _hooks.is_stand_in(ours, theirs) else found


def extension_difference(ours: FieldDescriptor, theirs: FieldDescriptor) -> str | None:
    """Compare two extensions, with their types and the types that they extend."""
    if ours is theirs:
        return None
    found = difference(ours.containing_type, theirs.containing_type) or _field_difference(ours, theirs, False)
    if found is None and ours.message_type is not None:
        return difference(ours.message_type, theirs.message_type)
    return found


def _enum_difference(ours: Descriptor, theirs: Descriptor, may_have_more: bool) -> str | None:
    if ours.full_name != theirs.full_name:
        return _contrast("the enum", ours.full_name, theirs.full_name)
    if ours.is_closed != theirs.is_closed:
        return _contrast(ours.full_name, *("closed" if enum.is_closed else "open" for enum in (ours, theirs)))
    our_numbers = {value.name: value.number for value in ours.values}
    their_numbers = {value.name: value.number for value in theirs.values}
    for name in their_numbers if may_have_more else their_numbers | our_numbers:
        here, there = our_numbers.get(name, "missing"), their_numbers.get(name, "missing")
        if here != there:
            return _contrast(f"{ours.full_name}.{name}", here, there)
    return None


def _own_difference(ours: Descriptor, theirs: Descriptor) -> tuple[str | None, list[Pair]]:
    return _compared(ours, theirs, may_have_more=False)


def _own_shortfall(ours: Descriptor, theirs: Descriptor) -> tuple[str | None, list[Pair]]:
    return _compared(ours, theirs, may_have_more=True)


def _compared(ours: Descriptor, theirs: Descriptor, may_have_more: bool) -> tuple[str | None, list[Pair]]:
    """Compare two types but for the message types of their fields. If they agree, return the pairs of those."""
    found = next(filter(None, _differences(ours, theirs, may_have_more)), None)
    if found is not None:
        return found, []
    holders = (field for field in theirs.fields if field.message_type is not None)
    return None, [(ours.fields_by_number[field.number].message_type, field.message_type) for field in holders]


def _differences(ours: Descriptor, theirs: Descriptor, may_have_more: bool) -> Iterator[str | None]:
    if ours.full_name != theirs.full_name:
        yield _contrast("the type", ours.full_name, theirs.full_name)
    for option in ("map_entry", "message_set_wire_format"):
        here, there = getattr(ours.GetOptions(), option), getattr(theirs.GetOptions(), option)
        if here != there:
            yield _contrast(f"the option {option} of {ours.full_name}", here, there)
    our_fields = {field.number: field for field in ours.fields}
    their_fields = {field.number: field for field in theirs.fields}
    our_oneofs, their_oneofs = _oneofs_by_number(ours), _oneofs_by_number(theirs)
    for number in sorted(our_fields | their_fields):
        our_field, their_field = our_fields.get(number), their_fields.get(number)
        if their_field is None and may_have_more and not engine.is_required(our_field):
            continue
        here, there = (field.name if field else "missing" for field in (our_field, their_field))
        if our_field is None or their_field is None or here != there:
            yield _contrast(f"field {number} of {ours.full_name}", here, there)
        elif our_oneofs.get(number) != their_oneofs.get(number):
            here, there = (oneofs.get(number, "in no oneof") for oneofs in (our_oneofs, their_oneofs))
            yield _contrast(our_field.full_name, here, there)
        else:
            yield _field_difference(our_field, their_field, may_have_more)


def _oneofs_by_number(message_type: Descriptor) -> dict[int, str]:
    return {field.number: f"in the oneof {oneof.name}" for oneof in real_oneofs(message_type) for field in oneof.fields}


def _field_difference(ours: FieldDescriptor, theirs: FieldDescriptor, may_have_more: bool) -> str | None:
    for (aspect, here), (_, there) in zip(_aspects(ours), _aspects(theirs), strict=True):
        if here != there:
            return _contrast(f"the {aspect} of {ours.full_name}", here, there)
    if ours.enum_type is not None:
        found = _enum_difference(ours.enum_type, theirs.enum_type, may_have_more)
        if found is not None:
            return found
    is_one_scalar = ours.message_type is None and not engine.is_repeated(ours)
    if is_one_scalar and repr(ours.default_value) != repr(theirs.default_value):  # `==` is wrong for NaN and -0.0.
        return _contrast(f"the default of {ours.full_name}", brief(ours.default_value), brief(theirs.default_value))
    return None


def _aspects(field: FieldDescriptor) -> Iterator[tuple[str, object]]:
    """Yield what defines a field, but for its oneof and its default. Fields that agree so far go on alike."""
    yield "name", field.full_name
    yield "number", field.number
    yield "type", engine.type_name(field)
    yield "kind", engine.TYPE_NAMES[field.type]  # A group or a message, or an enum of the same name.
    if engine.is_repeated(field):
        yield "label", "repeated"
    else:
        yield "label", "required" if engine.is_required(field) else "optional"
        yield "presence", "explicit" if field.has_presence else "implicit"
    if field.type == field.TYPE_STRING:
        yield "UTF-8", "checked" if engine.demands_utf8(field) else "not checked"
    if not field.is_extension:
        yield "JSON name", field.json_name
    yield "option debug_redact", field.GetOptions().debug_redact


def _contrast(subject: str, *states: object) -> str:
    here, there = (str(state).lower() if isinstance(state, bool) else state for state in states)
    return f"{subject} is {here} here and {there} there"
