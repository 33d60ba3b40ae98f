"""Tables as text: aligned for people, or as CSV, JSON Lines or YAML."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain

from dynmsg._errors import Remedy, warn
from dynmsg._plain_text import readable_text
from dynmsg._tables.batches import Batch
from dynmsg._tables.cells import NUMBERS, TIMES, Kind, Spell, base64_of, jsonable, spelled_for_json
from dynmsg.display import counted, escaped

_WIDEST = 60
# What a spreadsheet takes for a formula. Some skip spaces first, and some take the signs of full width too.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")
_SIGNED_NUMBER = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n;\t]')  # The last two, since some spreadsheets split cells at them.


def text_or_base64(kind: Kind, data: bytes) -> str:
    """Spell bytes as the text that they are, or else as YAML marks base64."""
    text = readable_text(data)
    return f"!!binary {base64_of(data)}" if text is None or text.startswith("!!binary ") else text


def cell_text(kind: Kind, value: object, spell: Spell = text_or_base64) -> str:
    """Return a scalar as it is, and a list, a map or a message as JSON."""
    if type(value) is int and kind in NUMBERS:
        return str(value)
    plain = jsonable(kind, value, spell)
    if plain is None:
        return ""
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def csv(name: str, names: list[str], batches: Iterator[Batch], spell: Spell, exact: bool) -> Iterator[str]:
    guarded = 0

    def cell(kind: Kind, value: object) -> str:
        nonlocal guarded
        text = cell_text(kind, value, spell)
        if not exact and kind not in NUMBERS and _FORMULA.match(text) and not _is_harmless(kind, text):
            text = f"'{text}"
            guarded += 1
        return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text

    header = Batch([["string"] for _ in names], [[column] for column in names])
    for batch in chain([header], batches):
        columns = [list(map(cell, *column)) for column in zip(*batch, strict=True)]
        # Readers skip an empty line, which would lose a row.
        yield "".join([(",".join(row) or '""') + "\n" for row in zip(*columns, strict=True)])
    if guarded:
        reason = f"{counted(guarded, 'cell')} got a leading ', since a spreadsheet would run such text as a formula"
        warn(name, reason, Remedy("{exact} leaves them as they are"))


def _is_harmless(kind: Kind, text: str) -> bool:
    """Say whether a text that starts like a formula is only a signed number or a duration."""
    return kind in TIMES or _SIGNED_NUMBER.fullmatch(text) is not None


def _dicts(names: list[str], batch: Batch, spell: Spell) -> list[dict[str, object]]:
    return [
        {name: jsonable(kind, value, spell) for name, kind, value in zip(names, kinds, values, strict=True)}
        for kinds, values in batch.rows()
    ]


def json_lines(names: list[str], batches: Iterator[Batch]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for batch in batches:
        yield "".join([encode(row) + "\n" for row in _dicts(names, batch, spelled_for_json)])


def yaml_list(names: list[str], batches: Iterator[Batch], *, tags_text: bool) -> Iterator[str]:
    from dynmsg._formats.protojson import tree
    from dynmsg._formats.yaml import yaml_out

    def spell(kind: Kind, data: bytes) -> str:
        if kind == "string":
            return tree.scalar(base64_of(data), tag=tree.BINARY_TAG)
        text = readable_text(data) if tags_text else None
        return base64_of(data) if text is None else tree.scalar(text, tag=tree.TEXT_TAG)

    for batch in batches:
        yield yaml_out.dump(_dicts(names, batch, spell))


def count_lines(batches: Iterator[Batch], spell: Spell) -> Iterator[str]:
    """Yield each value after its count, as `uniq -c` does."""
    for batch in batches:
        yield "".join(
            f"{count:7} {escaped(cell_text(kind, value, spell))}\n" for (_, kind), (count, value) in batch.rows()
        )


def aligned(names: list[str], batches: Iterator[Batch], spell: Spell, *, cuts: bool) -> Iterator[str]:
    """Yield a table for people. The first batch sets the widths, and a column of numbers is aligned to the right."""
    widths: list[int] = []
    is_cut = False
    for batch in batches:
        columns = [
            [escaped(cell_text(kind, value, spell)) for kind, value in zip(kinds, values, strict=True)]
            for kinds, values in zip(batch.kinds, batch.values, strict=True)
        ]
        if cuts and any(len(text) > _WIDEST for column in columns for text in column):
            columns = [list(map(_cut, column)) for column in columns]
            is_cut = True
        if not widths:
            columns = [[escaped(name), *column] for name, column in zip(names, columns, strict=True)]
            widths = [max(_width(text[:_WIDEST]) for text in column) for column in columns]
            are_numbers = [all(kind is None or kind in NUMBERS for kind in kinds) for kinds in batch.kinds]
        rows = ("  ".join(map(_padded, row, widths, are_numbers)).rstrip() for row in zip(*columns, strict=True))
        yield "".join(f"{row}\n" for row in rows)
    if is_cut:
        yield "# long values are cut: --to csv or --to jsonl gives them whole\n"


def _cut(text: str) -> str:
    return text if len(text) <= _WIDEST else text[: _WIDEST - 3] + "..."


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(text: str, width: int, is_number: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if is_number else text + padding
