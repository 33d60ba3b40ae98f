"""Text, JSON, YAML and the layout rewrite. An input's first byte chooses the type, and whether to skip unknown names.

Beyond not crashing, what parses must come back the same from its own format.
"""

from __future__ import annotations

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from random_edits import check_edit, random_edit
from random_messages import ZOO_TYPES, random_message, zoo_class
from random_texts import random_text
from random_trees import SYNTAXES, random_layout

import dynmsg
from dynmsg._descriptors.model import model_of
from dynmsg._formats.json import json_in, json_out
from dynmsg._formats.layout import text_layout
from dynmsg._formats.text import text_in, text_out
from dynmsg._formats.yaml import yaml_format, yaml_in

FORMATS: dict[str, tuple[Any, Any]] = {
    "text": (text_in.parse, text_out.printed),
    "json": (json_in.parse, json_out.printed),
    "yaml": (yaml_format.parse, yaml_format.printed),
}
# What the writers never write, for zoo3.Pen.
HANDWRITTEN = {
    "text": r'label: "\u00e9\U0001F992\x7\1\?" lost [a, 1] [no.such] { x: -inf } weights: [.5f, 1e+3, nan]',
    "json": r'{"area": "1e2", "lost": [null], "diet": 1.0, "depth": "NaN", "label": "\ud83e\udd92", "photo": "-_8"}',
    "yaml": "annex: &a {area: 0x10, photo: !!binary AA==} # c\nstalls: [*a, {<<: [*a], label: !!str 1}]\nlost: >\n x",
}


def _split(data: bytes) -> tuple[str, Any, bool]:
    ignore_unknown, number = divmod(data[0] if data else 0, 128)
    return (
        data[1:].decode("utf-8-sig", errors="replace"),
        zoo_class(ZOO_TYPES[number % len(ZOO_TYPES)]),
        bool(ignore_unknown),
    )


@contextmanager
def _no_refusal() -> Iterator[None]:
    try:
        yield
    except dynmsg.Error as error:
        raise AssertionError(f"sound input is refused: {error}") from error


def round_trip(format: str, data: bytes) -> None:
    (parse, render), (source, raw_class, ignore_unknown) = FORMATS[format], _split(data)
    raw = parse(source, raw_class, ignore_unknown=ignore_unknown)
    if format == "yaml":
        yaml_in.has_comments(source)
    written = render(raw)[0].decode()
    with _no_refusal():
        assert text_out.render(parse(written, raw_class)) == text_out.render(raw)


def json_scanned(data: bytes) -> None:
    """What the scanner takes, it must read as the json module's tree is read."""
    source, raw_class, ignore_unknown = _split(data)
    model = model_of(raw_class)
    scanned = None if model.well_known else json_in.scanned(source, model, ignore_unknown)
    try:
        expected = json_in.through_tree(source, raw_class, ignore_unknown)
    except dynmsg.ParseError:
        assert scanned is None, "a fault goes unseen"
        raise
    assert scanned is None or text_out.render(scanned) == text_out.render(expected)


def rewrite(data: bytes) -> None:
    """Rewrite a text to hold the message of a second one, which follows a NUL; without one, make a random edit."""
    both, raw_class, ignore_unknown = _split(data)
    source, separator, other = both.partition("\0")
    old = text_in.parse(source, raw_class, ignore_unknown=ignore_unknown)
    new = text_in.parse(other, raw_class)
    edit = None
    if not separator and not ignore_unknown:
        with suppress(UnicodeDecodeError):  # The engine cannot edit a map with a key that is not UTF-8.
            edit = random_edit(random.Random(zlib.crc32(data)), old)
    with _no_refusal():
        if edit and "<<" not in source:  # The check does not know multi-line strings.
            check_edit(source, old, *edit)
        else:
            text_layout.rewrite(source, edit[0] if edit else new, ignore_unknown=ignore_unknown)


def rewrite_tree(syntax: str, data: bytes) -> None:
    """Make a random edit in JSON or YAML. A YAML layout that cannot be kept may cost a warning or a refusal."""
    source, raw_class, ignore_unknown = _split(data)
    parse, rewrite = SYNTAXES[syntax]
    old = parse(source, raw_class, ignore_unknown=ignore_unknown)
    try:
        new, deleted = random_edit(random.Random(zlib.crc32(data)), old)
    except UnicodeDecodeError:
        return
    FORMATS[syntax][1](new)  # JSON cannot hold every message.
    with nullcontext() if ignore_unknown else _no_refusal():
        result = rewrite(source, new, keep_zeros=deleted is None, ignore_unknown=ignore_unknown)
    written = parse(result, raw_class, ignore_unknown=ignore_unknown)
    assert text_out.render(written, sort_all=True) == text_out.render(new, sort_all=True)


def tree_seeds(syntax: str) -> Iterator[bytes]:
    rng = random.Random(syntax)
    yield b"\x80" + HANDWRITTEN[syntax].encode()
    for number, name in [*enumerate(ZOO_TYPES)] * 8:
        yield bytes([number]) + random_layout(rng, random_message(rng, zoo_class(name)), syntax, anchors=True).encode()


def seeds(format: str) -> Iterator[bytes]:
    rng = random.Random(format)
    yield b"\x80" + HANDWRITTEN.get(format, HANDWRITTEN["text"]).encode()
    if format in ("text", "layout"):
        yield b'\0label: <<END\n# "a" {\nEND\nannex { notes: <<X\n>\nX }'
    for number, name in [*enumerate(ZOO_TYPES)] * 8:
        raw = random_message(rng, zoo_class(name))
        text = random_text(rng, raw) if format in ("text", "layout") else FORMATS[format][1](raw)[0].decode()
        if format == "layout" and rng.random() < 0.5:
            text += "\0" + text_out.render(random_edit(rng, raw)[0])
        yield bytes([number]) + text.encode()


TARGETS = {
    **{format: (partial(round_trip, format), partial(seeds, format)) for format in FORMATS},
    "json_scanned": (json_scanned, partial(seeds, "json")),
    **{f"{syntax}_layout": (partial(rewrite_tree, syntax), partial(tree_seeds, syntax)) for syntax in SYNTAXES},
    "layout": (rewrite, partial(seeds, "layout")),
}
