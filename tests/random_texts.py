"""Messages in the text format as nobody would print them: with every legal spelling, and comments anywhere."""

import itertools

from dynmsg._descriptors.model import model_of
from dynmsg._formats.text import text_out


def random_text(rng, raw):
    """Return a text of a plain google.protobuf message. No two of its comments are the same."""
    newline, numbers, parts = rng.choice(["\n", "\r\n"]), itertools.count(), []
    spaces = rng.choice(
        [[" "], [" ", " ", " ", "\n  ", "#"], ["", " ", "\t", "\n", "\n\n", "\n    ", "#", " #", "\n#"]]
    )
    previous = ""
    for token in [*_message(rng, raw), ""]:
        space = rng.choice(spaces).replace("#", f"# note {next(numbers)} }} 'x\n")
        joins = (previous[-1:].isalnum() or previous.endswith("_")) and token[:1] not in "{}<>[]:,;\"'"
        parts += [(space or " " * joins).replace("\n", newline), token]
        previous = token
    return "".join(parts).rstrip(rng.choice(["", "\r\n"]))


def _message(rng, raw):
    model = model_of(type(raw))
    if content := text_out.expansion(model, raw, 0):
        return _statement(rng, content[0], [content[1]])
    queues = []
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        values = field.entries(value) if field.is_map else list(value) if field.repeated else [value]
        if field.is_map:
            rng.shuffle(values)
        queues.append((field, values))
    tokens = []
    while queues := [queue for queue in queues if queue[1]]:
        field, values = rng.choice(queues)
        count = rng.choice([0, 1, 1, 1, 2, 4]) if field.repeated else 1
        tokens += _statement(rng, field, values[:count])
        del values[:count]
    return tokens


def _statement(rng, field, values):
    tokens = [field.text_name, ":"] if field.kind != "message" or rng.random() < 0.3 else [field.text_name]
    items = [token for value in values for token in (",", *_value(rng, field, value))][1:]
    tokens += ["[", *items, "]"] if len(values) != 1 or (field.repeated and rng.random() < 0.3) else items
    return tokens + rng.choice([[], [], [], [","], [";"]])


def _value(rng, field, value):
    if field.kind == "message":
        opening, closing = rng.choice(["{}", "{}", "<>"])
        if not field.is_map:
            return [opening, *_message(rng, value), closing]
        parts = [_statement(rng, part, [item]) for part, item in zip(field.message_type.fields, value, strict=True)]
        return [opening, *itertools.chain(*rng.sample(parts, 2)), closing]
    if field.kind in ("string", "bytes"):
        cut = rng.randint(0, len(value))
        pieces = [text_out.spell(field, piece) for piece in rng.choice([[value], [value], [value[:cut], value[cut:]]])]
        return [rng.choice([piece, f"'{piece[1:-1]}'"]) for piece in pieces]
    spellings = [text_out.spell(field, value)]
    if field.kind in ("float", "double"):
        spellings.append(spellings[0].upper() + "f" * spellings[0][-1].isdigit())
    else:
        spellings += [f"{value:d}", f"{value:#x}", f"{value:#o}".replace("o", "")]
    word = rng.choice(spellings)
    return ["-", word[1:]] if word[0] == "-" and rng.random() < 0.2 else [word]
