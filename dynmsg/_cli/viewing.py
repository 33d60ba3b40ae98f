"""The commands that print what is in a file: `show` for eyes, and `get` for scripts."""

from __future__ import annotations

import json
import math
from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, TO, Source, class_of, placed, source_options
from dynmsg._errors import Error, located
from dynmsg._files.reading import Input
from dynmsg._files.tables import FORMATS
from dynmsg._messages.interface import to_raw, type_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.selection import bound, no_match
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot, Slot, UnknownSlot
from dynmsg._paths.syntax import Path, parse_path
from dynmsg._wire.scalar_types import shortest_float32, utf8_of

_RECORDS = 10
_LINES = 500
_LINES_A_RECORD = 80


def _matches(source: Source, opened: Input, path: Path) -> Iterator[tuple[int, list[Place]]]:
    """Yield the number and the matches of each chosen record that has any. It is an error if none has."""
    cls = class_of(opened)
    binding = None if cls is None else bound(path, type_of(cls))
    message, found = None, False
    for number, message in source.records(opened) if binding else ():
        try:
            places = binding.run(message) if binding else []
        except Error as error:
            raise placed(error, opened, number) from None
        if places:
            found = True
            yield number, places
    if not found and path.steps and source.limit != 0:
        raise located(no_match(path, None if opened.is_stream else message), file=opened.name)


@click.command(short_help="Look at a file, or at a part of it.")
@click.argument("file", type=FILE)
@click.argument("path", default=".")
@click.option("--all", "whole", is_flag=True, help="Leave nothing out.")
@TO
@source_options
def show(file: str, path: str, whole: bool, to: str | None, source: Source) -> None:
    """Print FILE, or what PATH matches in it, as YAML for eyes.

    Long lists and values are cut, and a stream stops after 10 records; comments say what is left out. Other formats
    than YAML are printed in full, as by 'get'.

    \b
    Examples:
      dynmsg show model/ '..signature_def'
      dynmsg show train.tfrecord --limit 2
    """
    parsed = parse_path(path)
    with source.open(file) as opened:
        if to not in (None, "yaml"):
            _print_values(source, opened, parsed, to)
        else:
            _print_outlines(source, opened, parsed, whole)


def _print_outlines(source: Source, opened: Input, path: Path, whole: bool) -> None:
    from dynmsg._cli import outline

    cls = class_of(opened)
    packing = "" if opened.compression == "none" else f", {opened.compression}"
    title = [] if path.steps or not cls else [[(f"# {type_of(cls).name} ({opened.format}{packing})", "comment")]]
    is_single = cls is not None and bound(path, type_of(cls)).is_concrete
    most = _RECORDS if source.limit is None and not whole else source.limit
    shown, elided = 0, False
    for number, places in _matches(source, opened, path):

        def build(outliner: outline.Outliner, places: list[Place] = places) -> Any:
            if is_single and len(places) == 1:
                return outliner.value(places[0].slot, places[0].value)
            entries = ((place.path(), place.slot, place.value) for place in places)
            return outliner.branch(entries, len(places), 0, outliner.elements)

        if whole:
            lines: Any = outline.lines(build(outline.Outliner()))
        else:
            lines, is_cut = outline.fitted(build, _LINES_A_RECORD if opened.is_stream and most != 1 else _LINES)
            elided |= is_cut
        terminal.emit([*title, *([[(f"--- # record {number}", "comment")]] if opened.is_stream else [])])
        terminal.emit(lines)
        title, shown = [], shown + 1
        if shown == most and opened.is_stream:
            _remark(
                f"stopped after {terminal.counted(shown, 'record')}: --limit N shows more, 'dynmsg info' counts them"
            )
            break
    if not shown and source.limit != 0:
        terminal.emit([*title, [("# no records", "comment")]])
    if elided:
        _remark("some values are left out: a PATH narrows the view, and --all shows everything")


def _remark(text: str) -> None:
    terminal.emit([[(f"# {text}", "comment")]])


@click.command(short_help="Print exact values, for scripts.")
@click.argument("file", type=FILE)
@click.argument("path")
@TO
@source_options
def get(file: str, path: str, to: str | None, source: Source) -> None:
    """Print what PATH matches in FILE: one scalar a line, and messages as YAML.

    Strings, bytes and times are raw, and enums are names. With --to json each value is a line of JSON; with
    --to binary, bytes have no line end after them.

    \b
    Examples:
      dynmsg get graph.pb 'node[op == "Placeholder"].name'
      dynmsg get train.tfrecord '..feature["image"]..value[0]' --limit 1 --to binary > first.png
    """
    parsed = parse_path(path)
    with source.open(file) as opened:
        _print_values(source, opened, parsed, to)


def _print_values(source: Source, opened: Input, path: Path, to: str | None) -> None:
    if to and not FORMATS[to].is_text:
        from dynmsg._cli.destination import refuse_terminal

        refuse_terminal(to)
    values = (value for _, places in _matches(source, opened, path) for place in places for value in _values(place))
    if to is None:
        values = (_as_scalar(*value) for value in values)
    for are_messages, run in groupby(values, lambda value: isinstance(value[0], MessageSlot)):
        if are_messages:
            from dynmsg._cli.destination import print_messages

            print_messages((message for _, message in run), to or "yaml")
        else:
            terminal.output().writelines(_spelled(slot, stored, to) for slot, stored in run)


def _values(place: Place) -> Iterator[tuple[Slot, Any]]:
    if isinstance(place.slot, ListSlot):
        element = place.slot.element
        yield from ((element, value) for value in place.value)
    else:
        yield place.slot, place.value


def _as_scalar(slot: Slot, stored: Any) -> tuple[Slot, Any]:
    """Return a well-known message whose form is a scalar as that scalar, and any other value as it is."""
    if not isinstance(slot, MessageSlot) or not type_of(stored).name.startswith("google.protobuf."):
        return slot, stored
    from dynmsg._descriptors.model import model_of
    from dynmsg._formats.protojson.tree_out import Writer
    from dynmsg._formats.well_known import STRING_FORMS

    raw = to_raw(stored)
    kind = model_of(type(raw)).well_known
    if not kind or kind in ("Any", "Struct", "ListValue"):
        return slot, stored
    value: Any
    if kind in STRING_FORMS:
        value = STRING_FORMS[kind].write(raw)  # None if it is out of range.
    elif kind != "Value":
        value = shortest_float32(raw.value) if type_of(stored).name.endswith(".FloatValue") else raw.value
    elif (held := raw.WhichOneof("kind")) == "number_value" and math.isfinite(raw.number_value):
        value = Writer().message(raw)  # A whole number has no ".0".
    elif held in (None, "struct_value", "list_value"):
        value = None
    else:
        value = "null" if held == "null_value" else getattr(raw, held)
    return (slot, stored) if value is None else (Slot(), value)


def _spelled(slot: Slot, stored: Any, to: str | None) -> bytes:
    if isinstance(slot, UnknownSlot):
        stored = stored[1].toByteArray() if hasattr(stored[1], "toByteArray") else stored[1]
        if to == "json" and isinstance(stored, bytes):
            return b'"%s"\n' % b64encode(stored)
    if to and not FORMATS[to].is_text:
        if to != "binary" or not isinstance(stored, (str, bytes)):
            raise click.UsageError(f"This value cannot be written as {to}: it is {slot}.")
        return utf8_of(stored)
    if isinstance(slot, MapSlot) or (to and slot.field):
        return _formatted(slot, stored, to or "yaml").rstrip("\n").encode(errors="backslashreplace") + b"\n"
    descriptor = slot.field and slot.field.value_descriptor
    if descriptor and descriptor.enum_type and (value := descriptor.enum_type.values_by_number.get(stored)):
        stored = value.name
    elif descriptor and descriptor.type == descriptor.TYPE_FLOAT:
        stored = shortest_float32(stored)
    return utf8_of(stored if isinstance(stored, (str, bytes)) else repr(stored).lower()) + b"\n"


def _formatted(slot: Slot, stored: Any, to: str) -> str:
    from dynmsg._formats.protojson.tree_out import Writer
    from dynmsg._formats.text import text_out
    from dynmsg._formats.yaml import yaml_out

    field, writer = slot.field, Writer(json=to != "yaml")
    assert field is not None
    if isinstance(slot, MapSlot):
        entries = {key: to_raw(value) if field.holds_messages else value for key, value in stored.items()}
        if to == "text":
            return text_out.render_field(field, entries)
        node = writer.field(entries, field)
    elif to == "text":
        return text_out.spell(field.value_field, stored)
    else:
        node = writer.element(stored, field)
    return (
        yaml_out.dump(node, flow=not isinstance(slot, MapSlot))
        if to == "yaml"
        else json.dumps(node, ensure_ascii=False)
    )
