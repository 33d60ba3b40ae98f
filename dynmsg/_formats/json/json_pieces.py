"""Reading a large JSON text piece by piece, so that only a small part of it is a tree at any time.

That is quicker than one tree, and takes less memory. It only finds the pieces: the json module decodes each, and
`Reader` converts it. It says nothing useful about a faulty text, so the caller reads such a one again as a whole.
"""

from __future__ import annotations

from collections.abc import Callable

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import ParseError
from dynmsg._formats import encoding
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._wire.wire import MAX_DEPTH

LARGE = 1 << 16  # In characters. A smaller message is decoded as one tree.


class PieceReader(Reader):
    """`decode` returns the JSON value at a position of a text, and the position after it."""

    def __init__(self, source: str, decode: Callable[[str, int], tuple[Node, int]], ignore_unknown: bool) -> None:
        Reader.__init__(self, json=True, ignore_unknown=ignore_unknown)
        self._source = str.__str__(source)  # Compiled code takes no subclass.
        self._decode = decode

    def document(self, model: TypeModel) -> Raw | None:
        """Return the message, or None if the text is faulty."""
        try:
            end = self._object(model, 0, 0)
            return model.parse(self._out) if self._token(end) == len(self._source) else None
        except (ParseError, ValueError, RecursionError):
            return None

    def _object(self, model: TypeModel, position: int, depth: int) -> int:
        """Read a message. Its children and its lists of children go first, and then all its other fields together."""
        others: dict[str, Node] = {}
        seen: set[object] = set()
        position = self._after("{", position)
        while not self._is_at("}", position):
            key, position = self._decode(self._source, self._after(",", position) if seen else position)
            field = model.by_json_key.get(key) if type(key) is str else None
            if type(key) is not str or (field or key) in seen:
                raise ValueError
            seen.add(field or key)
            position = self._after(":", position)
            if field is None or not (_is_plain_child(field) and self._is_at("[" if field.repeated else "{", position)):
                others[key], position = self._decode(self._source, position)
            elif field.repeated:
                position = self._list(field, position, depth)
            else:
                position = self._child(field, position, depth)
            position = self._token(position)
        self._message(others, model, depth)
        return position + 1

    def _list(self, field: FieldModel, position: int, depth: int) -> int:
        """Read a list of messages. Each is expected to be about as large as the one before."""
        position = first = self._after("[", position)
        size = LARGE
        while not self._is_at("]", position):
            object_primitives.check_interrupt()
            start = position if position == first else self._after(",", position)
            if size >= LARGE:
                position = self._child(field, start, depth)
            else:
                node, position = self._decode(self._source, start)
                self._one(node, field, depth)
            size = position - start
            position = self._token(position)
        return position + 1

    def _child(self, field: FieldModel, position: int, depth: int) -> int:
        if depth >= MAX_DEPTH:
            raise ValueError
        start = encoding.begin(self._out, field)
        position = self._object(field.inner(), position, depth + 1)
        encoding.finish(self._out, field, start)
        return position

    def _token(self, position: int) -> int:
        """Return the position after any white space."""
        while position < len(self._source) and self._source[position] in " \n\r\t":
            position += 1
        return position

    def _is_at(self, character: str, position: int) -> bool:
        return position < len(self._source) and self._source[position] == character

    def _after(self, character: str, position: int) -> int:
        """Return the position of the token after a character that must come next."""
        position = self._token(position)
        if not self._is_at(character, position):
            raise ValueError
        return self._token(position + 1)


def _is_plain_child(field: FieldModel) -> bool:
    """Say whether a field's messages are written as objects of their fields, and no other field excludes it."""
    is_alone = field.descriptor.containing_oneof is None
    return field.is_message and is_alone and not (field.is_map or field.inner().well_known)
