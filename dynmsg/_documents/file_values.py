"""A variable whose value is the content of a file, as `--arg-file` gives it."""

from __future__ import annotations

import io
import os
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from dynmsg._documents.read_write import open_input
from dynmsg._errors import ArgumentValueError, Error, ParseError, located, naming_file
from dynmsg._files import codec
from dynmsg._files.source import Source
from dynmsg._formats.protojson import tree
from dynmsg._messages.interface import Message, MessageType
from dynmsg._paths.slots import ListSlot, MessageSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.syntax import Variables
from dynmsg._paths.values import Text, Value
from dynmsg._schema.schema import schema_of


def with_files(variables: Variables) -> Variables:
    """Read each variable that is a `pathlib.Path`. That is done now, so that other processes need no file."""
    if not isinstance(variables, Mapping):
        return variables
    return {name: FileValue(each) if isinstance(each, os.PathLike) else each for name, each in variables.items()}


class FileValue(Value):
    """Bytes, text, a message in any format or a `.npy` array, as each place needs."""

    def __init__(self, path: os.PathLike[str]) -> None:
        self.name = os.fsdecode(path)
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

    def node(self) -> tree.Node:
        return tree.scalar(b64encode(self.data).decode(), tag=tree.BINARY_TAG)

    def to_merge(self, slot: MessageSlot) -> tuple[Message, object]:
        return self.stored(slot), None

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
        kind = field.value_field.kind if field and not message_type else "message" if message_type else "bytes"
        if kind == "bytes":
            return slot.from_object([self.data] if isinstance(slot, ListSlot) else self.data)
        if self.is_array:
            array = self.array()
            if isinstance(slot, ListSlot):
                return slot.from_object([array] if kind == "message" else array.reshape(-1))
            return slot.from_object(array if message_type or array.size != 1 else array.item())
        if isinstance(slot, ListSlot) and slot.element.message_type:
            return slot.from_object(self._messages(slot.element.message_type))
        if message_type is None:
            text = codec.text_of(self.data).removeprefix("\ufeff")
            return Text(text if kind == "string" else text.strip()).stored(slot)
        messages = self._messages(message_type)
        if len(messages) != 1:
            raise ParseError(f"expected one message, got {len(messages)}")
        return slot.from_object(messages[0])

    def array(self) -> Any:
        from dynmsg._documents.tables.npy import numpy

        if not self.is_array:
            raise ParseError("expected a .npy file, as numpy.save writes it", file=self.name)
        try:
            return numpy().load(io.BytesIO(self.data), allow_pickle=False)
        except (ValueError, EOFError, SyntaxError, MemoryError) as error:
            raise ParseError(f"not a sound .npy file of numbers or text: {error}", file=self.name) from None

    def _messages(self, message_type: MessageType) -> list[Message]:
        stream: Any = io.BytesIO(self.data)
        stream.name = self.name
        with open_input(stream, message_type.message_class, schema=schema_of(message_type.message_class)) as opened:
            return list(opened)
