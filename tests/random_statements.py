"""Random statements for a message of any type. Most fit it, and some are refused."""

from random_messages import random_message, random_scalar

from dynmsg._descriptors.engine import all_fields
from dynmsg._descriptors.locations import key_step
from dynmsg._messages.interface import type_of


def random_statement(rng, message):
    path, field, is_element = _path(rng, message)
    operation = rng.choice(["=", "=", "=", "+=", "del", "function", "insert", "copy", "move", "fields"])
    if operation in ("copy", "move"):
        others = (_path(rng, message) for _ in range(20))
        target = next((each for each, other, element in others if (other, element) == (field, is_element)), path)
        return f"{operation} {path} to {target}"
    if operation == "fields":
        step = rng.choice([".*", "..*"]) if field.holds_messages and (is_element or not field.repeated) else ""
        names = ", ".join(f'"{each.name}"' for each in rng.sample(field.owner.descriptor.fields[:], 1) * 2)
        return f"del {path}{step}" if step else f"del ..*[@field.name in [{names}]]"
    if operation == "insert":
        return path, "insert" if is_element and not field.is_map else "=", _value(rng, field.value_field)
    if operation == "del":
        return f"del {path}"
    if operation == "function":
        return path, lambda old: old + old if isinstance(old, (str, bytes, float)) else old
    if is_element or not field.repeated:
        return path, operation, _value(rng, field.value_field)
    values = [_value(rng, field.value_field) for _ in range(rng.randrange(3))]
    return path, operation, {_value(rng, field.key_field): each for each in values} if field.is_map else values


def _path(rng, message):
    """Return a path, its last field, and whether it ends in an element of that. It mostly follows what is set."""
    path = ""
    while True:
        message_type = type_of(message)
        fields = [message_type.find(each) for each in all_fields(message_type.descriptor)]
        present = [field for field, _ in message_type.present(message)]
        field = rng.choice(present if present and rng.random() < 0.7 else fields)
        path += rng.choice(["", "", "", "", "."]) + field.step
        value, is_element = field.get(message), field.repeated and rng.random() < 0.75
        if is_element:
            keys = list(value) if field.is_map else list(range(len(value)))
            key = rng.choice([*keys, *keys, _value(rng, field.key_field) if field.is_map else -1])
            others = ["[*]"] if field.is_map else ["[*]", "[1:]", "[:-1]"]
            path += rng.choice([key_step(key), "[*]", rng.choice(others)])
            value = value[key] if key in keys else field.holds_messages and field.value_type.default
        can_go_on = field.holds_messages and (is_element or not field.repeated) and field.value_type.fields
        if not can_go_on or rng.random() < 0.25:
            return path, field, is_element
        if rng.random() < 0.2:
            path += f"[{rng.choice(['', 'not '])}{rng.choice(field.value_type.fields).key}]"
        message = value


def _value(rng, field):
    if field.kind == "message":
        message_type = field.value_type
        return message_type.message_class.parseFrom(message_type.serialize(random_message(rng, message_type.raw_class)))
    value = random_scalar(rng, field)
    return value.decode() if field.kind == "string" else bool(value) if field.kind == "bool" else value
