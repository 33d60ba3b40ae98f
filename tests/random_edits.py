"""Edits of plain google.protobuf messages, and the checks that a text keeps its layout under them.

A place is a tuple of steps. A step is a field of a model, with an index, a key or None.
"""

import copy
import re
from collections import Counter

from random_messages import random_message, random_scalar

from dynmsg._descriptors.locations import key_step
from dynmsg._descriptors.model import model_of
from dynmsg._formats.layout.text_layout import rewrite
from dynmsg._formats.text import text_in, text_out

# The checks tell comments from values without the parser that they check.
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_SPACE = r"(?:\s|#[^\r\n]*[\r\n])*"
_TOKEN = re.compile(rf"{_STRING}|#[^\r\n]*")
_VALUE = re.compile(rf"#[^\r\n]*|(?:{_STRING})(?:{_SPACE}(?:{_STRING}))*|(?:-{_SPACE})?[\w.][-+\w.]*")


def places(raw, path=()):
    """Yield the place of every value in a message, with the value."""
    model = model_of(type(raw))
    if content := text_out.expansion(model, raw, len(path)):
        yield from places(content[1], (*path, (content[0], None)))
        return
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        items = field.entries(value) if field.is_map else enumerate(value) if field.repeated else [(None, value)]
        for key, item in items:
            yield (place := (*path, (field, key))), item
            if _holds(field).kind == "message":
                yield from places(item, place)


def scalar_places(raw):
    """Return the places of the scalars that can have another value."""
    fields = ((place, _holds(place[-1][0])) for place, _ in places(raw))
    return [place for place, field in fields if field.kind != "message" and len(field.enum_names) != 1]


def spelled(place):
    return "".join(field.step + ("" if key is None else key_step(key)) for field, key in place)


def with_scalar_set(rng, raw, place):
    """Return a copy of a message that has another value at a place."""
    while (new := _changed(raw, place, lambda *target: _store(rng, *target))) == raw:
        pass
    return new


def random_edit(rng, raw):
    """Set, add or delete one value. Return the new message, and the place if one was deleted."""
    found = [place for place, _ in places(raw)]
    kind, scalars = rng.choice(["set", "add", "delete"]), scalar_places(raw)
    if kind == "delete" and found:
        place = rng.choice(found)
        return _changed(raw, place, _delete), place
    if kind == "set" and scalars:
        return _changed(raw, rng.choice(scalars), lambda *target: _store(rng, *target)), None
    parent = rng.choice([(), *(place for place in found if _holds(place[-1][0]).kind == "message")])
    return _changed(raw, (*parent, (None, None)), lambda owner, *_: _add(rng, owner)), None


def check_scalar_set(source, new):
    """Rewrite a text for a message that differs in one scalar: all around that value must stay."""
    result = _rewritten(source, new)
    first = next(index for index, (a, b) in enumerate(zip(source + "\0", result + "\1", strict=False)) if a != b)
    old_value, new_value = (next(m for m in _VALUE.finditer(text) if m.end() >= first) for text in (source, result))
    if comments(old_value[0]):
        assert comments(result) == comments(source), "a comment inside the value is lost"
    else:
        assert result == source[: old_value.start()] + new_value[0] + source[old_value.end() :], "other bytes changed"
    return result


def check_edit(source, old, new, deleted):
    """Rewrite a text for an edited message: every comment outside the deleted place must stay, in order."""
    result = _rewritten(source, new, keep_zeros=deleted is None)
    before, after = comments(source), comments(result)
    remaining = iter(before)
    assert all(comment in remaining for comment in after), "comments are new, changed or out of order"
    if lost := Counter(before) - Counter(after):
        inside = (Counter(comments(text)) for text in _texts_like(source, old, deleted)) if deleted else ()
        assert any(lost <= allowed for allowed in inside), f"comments are lost: {list(lost)}"
    if len(line_ends := set(re.findall(r"\r\n?|\n", source))) == 1:
        assert set(re.findall(r"\r\n?|\n", result)) <= line_ends, "the line ends changed"
    return result


def comments(text):
    return [token for token in _TOKEN.findall(text) if token.startswith("#")]


def _rewritten(source, new, **options):
    result = rewrite(source, new, **options)
    written = text_in.parse(result, type(new))
    assert text_out.render(written, sort_all=True) == text_out.render(new, sort_all=True), "the message is another"
    return result


def _texts_like(source, raw, place):
    """Yield the statement at a place, and those that cannot be told from it: equal elements on the way."""
    parser, model = text_in.TextParser(source), model_of(type(raw))
    statements = parser.statements_at(model, 0, 0)

    def value_of(field, item):
        if field.kind == "message":
            return parser.message_at(field.message_type, item.start, 1)
        alone = f"{field.text_name}: {source[item.start : item.end]}"
        return field.owner.serialize(text_in.parse(alone, field.owner.raw_class))

    def search(statements, steps):
        (field, key), rest = steps[0], steps[1:]
        found = [(own, item) for own in statements if own.field.text_name == field.text_name for item in own.items]
        if field.is_map:
            found = [pair for pair in found if value_of(field, pair[1]).key == key]
            rest = rest and ((field.value_field, None), *rest)
        elif field.repeated:
            values = [value_of(field, item) for _, item in found]
            found = [pair for pair, value in zip(found, values, strict=True) if value == values[key]]
        for statement, item in found:
            if rest:
                inner = parser.statements_at(field.message_type, item.start, 1)
                yield from search(inner, rest)
            else:
                yield source[item.start if source[statement.value_start] == "[" else statement.start : item.end]

    return search(statements, place)


def _holds(field):
    return field.value_field


def _get(owner, field):
    return owner.Extensions[field.descriptor] if field.descriptor.is_extension else getattr(owner, field.name)


def _changed(raw, place, change):
    """Return a copy in which `change` has been given the last step's message, field and key."""
    owner = new = copy.deepcopy(raw)
    for number, (field, key) in enumerate(place[:-1], 1):
        if field.packed_url:
            owner.value = field.message_type.serialize(
                _changed(field.message_type.parse(owner.value), place[number:], change)
            )
            return new
        owner = _get(owner, field)[key] if field.repeated else _get(owner, field)
    change(owner, *place[-1])
    return new


def _random(rng, field):
    if field.kind == "message":
        return random_message(rng, field.message_type.raw_class)
    value = random_scalar(rng, field)
    return value.decode() if field.kind == "string" else bool(value) if field.kind == "bool" else value


def _store(rng, owner, field, key):
    value = _random(rng, _holds(field))
    if _holds(field).kind == "message":
        (_get(owner, field)[key] if field.repeated else _get(owner, field)).CopyFrom(value)
    elif field.repeated:
        _get(owner, field)[key] = value
    elif field.descriptor.is_extension:
        owner.Extensions[field.descriptor] = value
    else:
        setattr(owner, field.name, value)


def _delete(owner, field, key):
    if field.repeated:
        del _get(owner, field)[key]
    elif field.descriptor.is_extension:
        owner.ClearExtension(field.descriptor)
    else:
        owner.ClearField(field.name)


def _add(rng, owner):
    """Give a message a value that replaces none: an element, an entry, or a field that is not set."""
    model = model_of(type(owner))
    present = [model.by_descriptor[descriptor] for descriptor, _ in model.list_fields(owner)]
    taken = {field.exclusion for field in present}
    choices = [field for field in model.fields + present * 3 if field.repeated or field.exclusion not in taken]
    if not choices or model.well_known == "Any":
        return
    field = rng.choice(choices)
    if field.is_map:
        if (key := _random(rng, field.key_field)) not in _get(owner, field):
            _store(rng, owner, field, key)
    elif field.repeated:
        size = len(_get(owner, field))
        _get(owner, field).insert(rng.choice([size, rng.randint(0, size)]), _random(rng, field))
    else:
        _store(rng, owner, field, None)
