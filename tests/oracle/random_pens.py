"""Random `park.Pen`s, and random paths and statements for them. Values come from few choices, so that tests hit."""

from interpreter import (
    Compare,
    Delete,
    Descent,
    Index,
    Insert,
    Joined,
    Key,
    Name,
    Not,
    Present,
    Refused,
    Reorder,
    Slice,
    Transfer,
    Where,
    Write,
    edited,
    keys_at,
    matches,
    merge,
    spell_value,
)
from park_types import Pen, is_list, is_map, is_repeated, key_field, value_field

FIELDS = list(Pen.DESCRIPTOR.fields)
PARENTS = [field for field in FIELDS if value_field(field).message_type]
COMPARED = [field for field in FIELDS if field.type in (field.TYPE_STRING, field.TYPE_INT32)]
SIZES = "small", "heavy", "wide", "huge"


def random_scalar(rng, field):
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    choices = {
        field.TYPE_STRING: ["", "a", "b", "no", "010", "é: #1"],
        field.TYPE_INT32: [0, 1, 2, -7, 2**31 - 1],
        field.TYPE_BYTES: [b"", b"SAME", b"\xff\x00"],
        field.TYPE_DOUBLE: [0.0, 0.1, -2.5],
    }
    return rng.choice(choices[field.type])


def random_value(rng, field, is_element, depth=2):
    if is_repeated(field) and not is_element:
        elements = [random_value(rng, field, True, depth) for _ in range(rng.randrange(4))]
        if is_list(field):
            return elements
        return {random_scalar(rng, key_field(field)): element for element in elements}
    if value_field(field).message_type:
        return random_fields(rng, depth + 1)
    return random_scalar(rng, value_field(field))


def random_fields(rng, depth):
    fields = {}
    has_guard = False
    for field in rng.sample(FIELDS, [16, 7, 4, 3, 1][depth]):
        if (field in PARENTS and depth >= 3 + (not is_repeated(field))) or (field.containing_oneof and has_guard):
            continue
        has_guard = has_guard or field.containing_oneof is not None
        fields[field.name] = random_value(rng, field, False, depth)
    return fields


def random_pen(rng, size):
    """Return a message of one of `SIZES`.

    dynmsg edits a copy of a small message, and of a wide one where a statement matches all its stalls. It shares the
    rest of a heavy one. Opened from a file, a huge one leaves its photos there.
    """
    pen = merge(Pen(), random_fields(rng, 0))
    if size == "wide":
        for _ in range(90):
            merge(pen.stalls.add(), random_fields(rng, 2)).plan = rng.randbytes(100)
    elif size != "small":
        for holder in (pen, pen.annex, pen.stalls.add(), pen.stalls.add(), pen.wings["a"]):
            holder.photo = rng.randbytes(1000) * (900 if size == "huge" else 10)
    return pen


def random_condition(rng, field, depth=0):
    """Return a condition on one value of a field."""
    chance = rng.random()
    if depth < 2 and chance < 0.15:
        return Not(random_condition(rng, field, depth + 1))
    if depth < 2 and chance < 0.3:
        return Joined(rng.choice(["and", "or"]), [random_condition(rng, field, depth + 1) for _ in range(2)])
    sign = rng.choice(["==", "!=", "<", ">="])
    if field not in PARENTS:
        return Compare(None, sign, random_scalar(rng, value_field(field)))
    if chance < 0.5:
        return Present([rng.choice([Name, Name, Descent])(rng.choice(FIELDS))])
    compared = rng.choice(COMPARED)
    return Compare(compared, sign, random_scalar(rng, compared))


def one_element(rng, field):
    return Key(random_scalar(rng, key_field(field))) if is_map(field) else Index(rng.choice([0, 0, 1, -1, -2]))


def some_elements(rng, field):
    choices = [one_element(rng, field), Slice(), Slice(), Where(random_condition(rng, field))]
    if is_list(field):
        choices.append(rng.choice([Slice(1), Slice(None, -1), Slice(1, 3)]))
    return rng.choice(choices)


def path_to_messages(rng, *, may_descend=True):
    steps = []
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        field = rng.choice([*PARENTS, Pen.DESCRIPTOR.fields_by_name["stalls"]])
        steps.append(Descent(field) if may_descend and rng.random() < 0.15 else Name(field))
        if is_repeated(field):
            steps.append(some_elements(rng, field))
        elif rng.random() < 0.15:
            steps.append(Where(random_condition(rng, field)))
    return steps


def random_path(rng, fields=FIELDS, *, is_element=None):
    """Return steps that end in one of some fields, that field, and whether they go on to its elements."""
    field = rng.choice(fields)
    steps = [*path_to_messages(rng), Descent(field) if rng.random() < 0.2 else Name(field)]
    if is_element is None:
        is_element = is_repeated(field) and rng.random() < 0.6
    if is_element:
        steps.append(some_elements(rng, field))
    return steps, field, is_element


def _write(rng, sign, steps, field, is_element):
    value = random_value(rng, field, is_element)
    return Write(steps, sign, value, spell_value(field, value, is_element))


def _set(rng, pen):
    return _write(rng, "=", *random_path(rng))


def _append(rng, pen):
    fields = [field for field in FIELDS if is_repeated(field) or field.name == "name"]
    steps, field, _ = random_path(rng, fields, is_element=False)
    if is_list(field) and rng.random() < 0.5:
        element = random_value(rng, field, True)
        return Write(steps, "+=", [element], spell_value(field, element, True))
    return _write(rng, "+=", steps, field, False)


def _merge(rng, pen):
    field = rng.choice(PARENTS)
    is_element = is_list(field) or (is_map(field) and rng.random() < 0.7)
    return _write(rng, "*=", *random_path(rng, [field], is_element=is_element))


def _delete(rng, pen):
    return Delete(random_path(rng)[0])


def _insert(rng, pen):
    steps, field, _ = random_path(rng, list(filter(is_list, FIELDS)), is_element=False)
    element = random_value(rng, field, True)
    return Insert(steps, rng.choice([0, 0, 1, 2]), element, spell_value(field, element, True))


def _one_place(rng, field, is_element):
    steps = [Name(field), one_element(rng, field)] if is_element else [Name(field)]
    return [Name(Pen.DESCRIPTOR.fields_by_name["annex"]), *steps] if rng.random() < 0.2 else steps


def _type_of(field, is_element):
    if is_repeated(field) and not is_element:
        return field.message_type if is_map(field) else ("list", field.type)
    field = value_field(field)
    return field.message_type or field.enum_type or field.type


def _transfer(rng, pen):
    ends = [(field, False) for field in FIELDS] + [(field, True) for field in FIELDS if is_repeated(field)]
    source = rng.choice(ends)
    target = rng.choice([end for end in ends if _type_of(*end) == _type_of(*source)])
    source_steps, target_steps = _one_place(rng, *source), _one_place(rng, *target)
    if rng.random() < 0.2 and source[0].name != "spares":
        target_steps = [Name(Pen.DESCRIPTOR.fields_by_name["spares"]), Slice(), *target_steps]
    # A move within one list reorders it, and one into or out of what is moved depends on the order of its parts.
    may_overlap = source_steps[0] == target_steps[0]
    verb = "copy" if may_overlap else rng.choice(["copy", "move"])
    shared = path_to_messages(rng, may_descend=verb == "copy")
    return Transfer(verb, shared, source_steps, target_steps)


def _reorder(rng, pen):
    steps = [Name(rng.choice(list(filter(is_list, FIELDS))))]
    indexes = keys_at(pen, matches(pen, steps)[0])
    return Reorder(steps, rng.choice(indexes), rng.choice(indexes)) if indexes else _insert(rng, pen)


def random_statement(rng, pen):
    makers = [_set, _set, _append, _merge, _delete, _delete, _insert, _transfer, _transfer, _transfer, _reorder]
    return rng.choice(makers)(rng, pen)


def sound_statements(rng, pen, count):
    """Return statements that can run one after another, and their result."""
    statements = []
    while len(statements) < count:
        statement = random_statement(rng, pen)
        try:
            pen = edited(pen, [statement])
        except Refused:
            continue
        statements.append(statement)
    return statements, pen
