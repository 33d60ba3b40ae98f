"""A variable whose value is the content of a file, as `--arg-file` gives it."""

from __future__ import annotations

import io
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import TYPE_CHECKING

from dynmsg._documents.opening.inputs import FilePath, open_input
from dynmsg._errors import (
    ArgumentValueError,
    Error,
    ParseError,
    collected_warnings,
    import_extra,
    listed,
    located,
    naming_file,
)
from dynmsg._files import codec
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.file_paths import path_text
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.reading import Input
from dynmsg._files.source import Source
from dynmsg._formats.protojson import tree
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message, MessageType, records_of, to_bytes, type_of, unknown_of, wrap
from dynmsg._paths.scanner import Variables
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.stand_ins import is_stand_in
from dynmsg._paths.values import Text, Value
from dynmsg._wire.wire import MAX_DEPTH

if TYPE_CHECKING:
    from dynmsg._messages.storage.arrays import Array


def with_files(variables: Variables) -> Variables:
    """Read each variable that is a `pathlib.Path`. That is done now, so that other processes need no file."""
    if not isinstance(variables, Mapping):
        return variables
    return {name: FileValue(value) if isinstance(value, os.PathLike) else value for name, value in variables.items()}


class FileValue(Value):
    """Bytes, text, a message in any format or a `.npy` array, as each place needs."""

    def __init__(self, path: FilePath) -> None:
        self.name = path_text(path)
        source = Source(self.name)
        try:
            with naming_file(self.name):
                self.data = source.take_all()
        except Error as error:
            raise located(error, file=self.name) from None
        finally:
            source.close()
        self.is_array = self.data.startswith(b"\x93NUMPY")

    def is_list(self) -> bool:
        return self.is_array

    def choices(self) -> list[object]:
        if self.is_array:
            return list(self.array().reshape(-1).tolist())
        return [Text(line.strip()) for line in codec.text_of(self.data).splitlines() if line.strip()]

    def node(self) -> tree.Node:
        return tree.scalar(b64encode(self.data).decode(), tag=tree.BINARY_TAG)

    def to_merge(self, slot: MessageSlot) -> tuple[Message, object]:
        message = self.stored(slot)
        message_type = slot.message_type
        if self.is_array:
            return message, self.array()
        if message_type.view and message_type.view.wraps:
            return message, None
        with collected_warnings():  # `stored` has given them.
            return message, self._written_fields(message_type)

    def _written_fields(self, message_type: MessageType) -> tree.Node:
        """Return which fields the one message in the file writes out, zeros too."""
        from dynmsg._paths.edit.written_fields import written_in

        with self._opened(message_type) as opened:
            next(iter(opened))
            text = opened.latest_text
        if text is not None:
            source = text if isinstance(text, str) else codec.text_of(text)
            return written_in(source, FORMATS[opened.format].syntax.name, message_type)
        with open_input(
            io.BytesIO(self.data), "raw", ReadOptions(format=opened.format, compression=opened.compression)
        ) as raw:
            return written_in(to_bytes(next(iter(raw))), "binary", message_type)

    def stored(self, slot: Slot) -> Stored:
        try:
            return self._stored(slot)
        except ParseError as error:  # Its place is in this file, and not in the statement.
            raise ArgumentValueError(str(located(error, file=self.name))) from None

    def _stored(self, slot: Slot) -> Stored:
        message_type, field = slot.message_type, slot.field
        if message_type and message_type.view and message_type.view.wraps:
            field = message_type.by_key[message_type.view.wraps]
            return slot.from_object(self._stored(ScalarSlot(field)))
        kind = _kind_of(slot)
        if isinstance(slot, MapSlot):
            return self._entries(slot)
        if field and field.hex_size and re.fullmatch(rb"\s*[0-9a-fA-F]{%d}\s*" % (2 * field.hex_size), self.data):
            return Text(self.data.decode().strip()).stored(slot)
        if kind == "bytes" and not (self.is_array and field and is_stand_in(field)):  # A tensor of strings.
            return slot.from_object([self.data] if isinstance(slot, ListSlot) else self.data)
        if self.is_array:
            array = self.array()
            if isinstance(slot, ListSlot):
                return slot.from_object([array] if kind == "message" else array.reshape(-1))
            return slot.from_object(array if message_type or array.size != 1 else array.item())
        if isinstance(slot, ListSlot) and slot.element.message_type:
            return slot.from_object(self._messages(slot.element.message_type))
        if message_type is None:
            text = codec.text_of(self.data)
            return Text(text if kind == "string" else text.strip()).stored(slot)
        messages = self._messages(message_type)
        if len(messages) != 1:
            raise ParseError(f"expected one message, got {len(messages)}")
        return slot.from_object(messages[0])

    def shape(self) -> tuple[int, ...]:
        return self.array().shape

    def array(self) -> Array:
        if not self.is_array:
            raise ParseError("expected a .npy file, as numpy.save writes it", file=self.name)
        numpy = import_extra("numpy", "a .npy file", "numpy")
        try:
            array: Array = numpy.load(io.BytesIO(self.data), allow_pickle=False)
        except (ValueError, EOFError, SyntaxError, MemoryError) as error:
            raise ParseError(f"not a sound .npy file of numbers or text: {error}", file=self.name) from None
        return array

    def _entries(self, slot: MapSlot) -> Stored:
        """Read a YAML or JSON mapping, as it would stand in a file of the message that has the map."""
        from dynmsg._formats.protojson.tree_in import Reader
        from dynmsg._formats.yaml import yaml_in

        owner = slot.field.owner
        node = yaml_in.load(codec.text_of(self.data))
        raw = Reader().message({slot.field.name: node}, owner.raw_class)
        return slot.field.stored(wrap(owner.message_class, raw, len(self.data) + 2 * MAX_DEPTH))

    def _messages(self, message_type: MessageType) -> list[Message]:
        messages = []
        with self._opened(message_type) as opened:
            for message in opened:
                opened.refuse_if_altered(message)
                messages.append(message)
            better = opened.better_types()
        if better or any(map(_is_of_another_type, messages)):
            sign = f"fits {listed(better, 3)} better" if better else "has other fields"
            reason = f"a {message_type.name} is needed here, and the content {sign}"
            refuse_unless_allowed("guess", reason, file=self.name)
        return messages

    def _opened(self, message_type: MessageType) -> Input:
        stream = io.BytesIO(self.data)
        stream.name = self.name
        return open_input(stream, message_type.message_class, ReadOptions(may_keep_file=True))


def _is_of_another_type(message: Message) -> bool:
    """A newer version of a type has more fields. Another type has none of ours, or some in another encoding."""
    message_type = type_of(message)
    unknown = {number for number, _, _ in records_of(unknown_of(message))}
    if not unknown or message_type.is_schemaless:
        return False
    declared = [field for field in map(message_type.find, unknown) if field]
    return not message_type.present(message) or any(not field.value_field.is_closed_enum for field in declared)


def _kind_of(slot: Slot) -> str:
    """Return the kind of a slot's value, or of its elements. An unknown field takes a file as bytes."""
    if slot.message_type:
        return "message"
    return slot.field.value_field.kind if slot.field else "bytes"
