"""The matches of a path as exact values, for scripts."""

from __future__ import annotations

import json
import math
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, BinaryIO, NamedTuple

from dynmsg._errors import ArgumentValueError, Remedy
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.file_names import refuse_contradicting_name
from dynmsg._formats.style import Style
from dynmsg._messages.interface import Entries, Message, State, UnknownFieldSet, to_raw, type_of
from dynmsg._paths.slots import ListSlot, MapSlot, ScalarSlot, Slot, Stored, UnknownSlot
from dynmsg._wire.scalar_types import shortest_float32, utf8_of


class OutputForm(NamedTuple):
    """How values are written. `file` is the output's name, or None for a stream."""

    format: str | None
    style: Style
    file: str | None


class _Blob(bytes):
    """A value's own bytes, with no line end, which may be all of a file."""


Item = bytes | Message | None  # Scalars as they are printed, or a message. None only says that there is a match.


_LINES_AT_ONCE = 256
Run = tuple[Slot, Iterable[Stored]]  # Matches in a row that have one slot.


def items(runs: Iterable[Run], form: OutputForm) -> Iterator[Item]:
    """Yield the values of the matches, after a None for each run."""
    latest: Slot | None = None
    as_line = None
    for slot, values in runs:
        element = slot.element if isinstance(slot, ListSlot) else slot
        if slot is not latest:
            latest, as_line = slot, _plain_line(element, form)
        remaining = iter(values) if element is slot else chain.from_iterable(values)
        yield None
        if as_line is None:
            yield from map(partial(_item, element, form), remaining)
        while as_line and (lines := b"".join(map(as_line, islice(remaining, _LINES_AT_ONCE)))):
            yield lines


def _plain_line(slot: Slot, form: OutputForm) -> Callable[[Stored], bytes] | None:
    """Most values are integers or text, for which there is nothing to decide. Return what spells such a one."""
    if isinstance(slot, ScalarSlot) and form.format is None:
        kind = slot.field.value_field.kind
        if kind == "integer":
            return b"%d\n".__mod__
        if kind == "string" or (kind == "bytes" and not form.file):
            return _line
    return None


def _line(text: str | bytes) -> bytes:
    return utf8_of(text) + b"\n"


def _item(slot: Slot, form: OutputForm, stored: Stored) -> Item:
    if isinstance(slot, UnknownSlot):
        _, content = stored
        stored = content.toByteArray() if isinstance(content, UnknownFieldSet) else content
    elif form.format is None and isinstance(stored, State) and (scalar := _as_scalar(stored)) is not None:
        slot, stored = Slot(), scalar
    return stored if isinstance(stored, Message) else _spelled(slot, stored, form)


def write(found: Iterator[Item], stream: BinaryIO, form: OutputForm) -> None:
    """Write one scalar a line, and each run of messages as a stream, which is YAML if no format is given."""
    values: Iterator[bytes | Message] = (item for item in found if item is not None)
    if form.format == "binary" or form.file:
        first = list(islice(values, 2))
        if len(first) == 1 and type(first[0]) is _Blob:
            stream.write(first[0])
            return
        if len(first) > 1:
            _refuse_several(first, form)
        values = chain(first, values)
    runs: Iterator[tuple[bool, Iterator[Any]]] = groupby(values, lambda item: isinstance(item, bytes))
    for index, (are_scalars, run) in enumerate(runs):
        if index and form.format == "yaml":
            stream.write(b"---\n")
        if are_scalars:
            _write_scalars(run, stream, form)
        else:
            _write_messages(run, stream, form)


def _refuse_several(first: list[bytes | Message], form: OutputForm) -> None:
    """Refuse a format in which no reader could tell where one value ends and the next begins."""
    if form.format == "binary":
        raise _several("there are several values, and their bytes would be joined into one file", form)
    is_for_reading = form.file is None or form.file.lower().endswith(".txt")
    if form.format == "text" and not is_for_reading and not any(isinstance(item, bytes) for item in first):
        raise _several("there are several messages, and a file in text format holds one", form)


def _several(reason: str, form: OutputForm) -> ArgumentValueError:
    remedy = Remedy("name one by its index, take one record with {limit:1}, or write all with {format:jsonl}")
    return ArgumentValueError(reason, file=form.file, remedy=remedy)


def _write_scalars(run: Iterator[bytes], stream: BinaryIO, form: OutputForm) -> None:
    if form.file:
        run = (_line_of(item, form) if type(item) is _Blob else item for item in run)
        first = next(run)
        refuse_contradicting_name(form.file, "lines of values" if form.format in (None, "text") else form.format)
        run = chain([first], run)
    if form.format == "yaml":  # Lines in a row would be one text.
        stream.write(next(run))
        stream.writelines(b"---\n" + line for line in run)
    elif form.format == "json-array":
        stream.write(b"[\n" + next(run)[:-1])
        stream.writelines(b",\n" + line[:-1] for line in run)
        stream.write(b"\n]\n")
    else:
        stream.writelines(run)


def _line_of(blob: bytes, form: OutputForm) -> bytes:
    text = blob.decode(errors="replace")
    if "\ufffd" in text or "\0" in text:
        raise _several("there are several values, and bytes that are not text would be joined into one file", form)
    return blob + b"\n"


def _write_messages(run: Iterator[Message], stream: BinaryIO, form: OutputForm) -> None:
    from dynmsg._files.writing import write_several

    first = next(run)
    format = form.format or ("text" if type_of(first).is_schemaless else "yaml")
    if form.file:
        refuse_contradicting_name(form.file, format)
    write_several(stream, chain([first], run), format, style=form.style, only_looks=True)


def _as_scalar(message: State) -> object:
    """Return the scalar that is the form of a well-known message, or None if it has none."""
    kind = type_of(message).well_known
    if kind in ("", "Any", "Struct", "ListValue"):
        return None
    from dynmsg._formats.protojson.tree_out import Writer
    from dynmsg._formats.well_known import STRING_FORMS

    raw = to_raw(message)
    if kind in STRING_FORMS:
        return STRING_FORMS[kind].write(raw)  # None if it is out of range.
    if kind != "Value":
        return shortest_float32(raw.value) if kind == "FloatValue" else raw.value
    held = raw.WhichOneof("kind")
    if held == "number_value" and math.isfinite(raw.number_value):
        return Writer().of_message(raw)  # A whole number has no ".0".
    if held in (None, "struct_value", "list_value"):
        return None
    return "null" if held == "null_value" else getattr(raw, held)


def _spelled(slot: Slot, stored: object, form: OutputForm) -> bytes:
    to = form.format
    if to and isinstance(slot, UnknownSlot) and isinstance(stored, bytes):
        is_tree = FORMATS[to].syntax.name in ("json", "yaml")
        if is_tree:
            return b'"%s"\n' % b64encode(stored)
    if to and not FORMATS[to].is_text:
        if to != "binary" or not isinstance(stored, (str, bytes)):
            raise ArgumentValueError(f"this value cannot be written as {to}: it is {slot}")
        return _Blob(utf8_of(stored))
    if isinstance(slot, MapSlot) or (to and slot.field):
        return _formatted(slot, stored, to or "yaml", form.style).rstrip("\n").encode(errors="backslashreplace") + b"\n"
    if form.file and to is None and isinstance(stored, bytes):
        return _Blob(stored)
    if slot.field:
        descriptor = slot.field.value_descriptor
        if descriptor.enum_type and (value := descriptor.enum_type.values_by_number.get(stored)):
            stored = value.name
        elif isinstance(stored, float) and descriptor.type == descriptor.TYPE_FLOAT:
            stored = shortest_float32(stored)
    return utf8_of(stored if isinstance(stored, (str, bytes)) else repr(stored).lower()) + b"\n"


def _formatted(slot: Slot, stored: object, to: str, style: Style) -> str:
    from dynmsg._formats.protojson.tree_out import Writer
    from dynmsg._formats.text import text_out
    from dynmsg._formats.yaml import yaml_out

    field = slot.field
    assert field is not None
    writer = Writer(json=to != "yaml", style=style)
    if isinstance(slot, MapSlot):
        assert isinstance(stored, Entries)
        entries = {key: to_raw(value) if field.holds_messages else value for key, value in stored.items()}
        if to == "text":
            return text_out.render_map(field, entries)
        node = writer.of_map(entries, field)
    elif to == "text":
        return text_out.spell(field.value_field, stored)
    else:
        node = writer.of_element(stored, field)
    if to == "yaml":
        return yaml_out.dump(node, flow=not isinstance(slot, MapSlot))
    return json.dumps(node, ensure_ascii=False)
