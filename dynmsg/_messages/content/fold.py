"""Folding: applying a message's changes to a copy of its base, which gives an engine message or bytes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from google.protobuf import message as engine

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import UNMERGED_MARK, Descriptor, Raw
from dynmsg._messages.content import fresh
from dynmsg._messages.content.size_limit import Measurer, too_large
from dynmsg._messages.storage.base import BaseFacts
from dynmsg._messages.storage.core import UNKNOWN, Field, State, extensions_of, too_deep
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.fields import ListField, MapField, MessageField, ScalarField
from dynmsg._messages.storage.items import PORTION, Items, portions_of
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import utf8_of
from dynmsg._wire.unknown_sets import unknown_in
from dynmsg._wire.wire import MAX_DEPTH, MAX_SIZE

if TYPE_CHECKING:
    from dynmsg._wire.kept_file import SourceFile
    from dynmsg._wire.lazy_bytes import Piece

UnmergedFields = list[tuple[Descriptor, bytes]]  # For each message, its type and its unknown fields.

_UNUSED_NUMBER = 19_000  # protobuf reserves it, so no schema has such a field.
_PIECE = 8192  # From this average size in bytes, writing children one by one beats copying them all first.
_UNMEASURED = 1 << 25  # Once a fold has written this many bytes, it measures the whole message before it goes on.
_MESSAGE_COST = 64  # Roughly the engine's memory for one small message, in bytes.


class Fold:
    """One walk over a message's changes.

    Attributes:
        may_be_too_deep: Whether parsed content was moved down so far that it may now end past the nesting limit.
        unmerged: Where to note changed unknown fields, if they are not to be merged.
        allowance: How many more bytes may be written before the whole message is measured.
        copied: The bases that have been copied, by id, and `copied_bytes` their sizes as far as those are known.
        files: The files in which those bases have left bytes. What was written has their placeholders.
    """

    __slots__ = ("allowance", "copied", "copied_bytes", "files", "may_be_too_deep", "measurer", "root", "unmerged")

    def __init__(self, root: State, unmerged: UnmergedFields | None) -> None:
        self.root = root
        self.unmerged = unmerged
        self.may_be_too_deep = False
        self.allowance = _UNMEASURED
        self.copied: dict[int, Raw] = {}
        self.copied_bytes = 0
        self.files: set[SourceFile] = set()
        self.measurer: Measurer | None = None

    def count(self, size: int) -> None:
        """Count bytes that are about to be written, and refuse the message if it turns out to be too large."""
        object_primitives.check_interrupt()  # Each message and each entry of a map comes by here.
        self.allowance -= size
        if self.allowance < 0:
            self.allowance = 1 << 62
            self._measurer().check(self.root)

    def count_scalar(self, value: object) -> None:
        self.count(len(value) if isinstance(value, (str, bytes)) else 8)

    def count_base(self, state: State, depth: int) -> None:
        """Count a base from its second copy on. The first cannot take much more memory than the base itself does."""
        if depth and depth + state._facts.depth > MAX_DEPTH:
            self.may_be_too_deep = True
        self.note_file(state._facts)
        key = id(state._base)
        if key in self.copied:
            self.count(self._measurer().size_of_base(state))
            return
        self.copied[key] = state._base
        self.copied_bytes += state._facts.size
        if self.copied_bytes > MAX_SIZE:
            self.count(self.copied_bytes)

    def note_file(self, facts: BaseFacts) -> None:
        if facts.file is not None:
            self.files.add(facts.file)

    def _measurer(self) -> Measurer:
        if self.measurer is None:
            self.measurer = Measurer()
        return self.measurer

    def folded(self, state: State, depth: int) -> Raw:
        """Return a new engine message that equals `state`."""
        message_type = state._type
        raw = message_type.raw_class()
        self.message(raw, state, message_type.empty, depth)
        return raw

    def message(self, target: Raw, state: State, held: Raw, depth: int) -> None:
        """Make `target` equal to `state`. It is now a copy of the base `held`, or of anything if that is None."""
        message_type = state._type
        base = state._base
        if depth > MAX_DEPTH:
            raise too_deep(state)
        if base is not held and base is message_type.empty:
            message_type.raw_class.Clear(target)  # This also marks a child as present.
        elif base is not held:
            self.count_base(state, depth)
            message_type.raw_class.CopyFrom(target, base)
        self.count(_MESSAGE_COST)
        unknown = None
        for key, value in state._changes.items():
            field = message_type.by_key.get(key)
            if field is None:
                unknown = value.toByteArray()
            else:
                self.field(target, field, value, base, depth)
        if unknown:  # Last, as on the wire: the engine parses any extensions among them.
            self.count(len(unknown))
            if depth > 0 and depth + len(unknown) // 2 > MAX_DEPTH:
                self.may_be_too_deep = True
            if self.unmerged is not None and message_type.descriptor.extension_ranges:
                self.unmerged.append((message_type.descriptor, unknown))
                unknown = wire.delimited(_UNUSED_NUMBER, UNMERGED_MARK + unknown)
            message_type.raw_class.MergeFromString(target, unknown)

    def field(self, target: Raw, field: Field, value: Any, base: Raw, depth: int) -> None:
        """Write one field into `target`, where it now is as in `base`."""
        if value is None:
            _erase(target, field, base)
        elif isinstance(field, ScalarField):
            self.count_scalar(value)
            if type(value) is bytes and field.kind == "string":
                _merge_wire(target, field, value)
            elif field.is_extension:
                extensions_of(target)[field.descriptor] = value
            else:
                setattr(target, field.key, value)
        elif isinstance(field, MessageField):
            self.message(field.reach(target), value, None if base is field.owner.empty else field.read(base), depth + 1)
        elif isinstance(field, MapField):
            self.entries(target, field, value, base, depth + 1)
        elif field.holds_messages:
            self.messages(target, field, value, base, depth + 1)
        else:
            self.scalars(target, field, value, base)

    def messages(self, target: Raw, field: Field, items: Items, base: Raw, depth: int) -> None:
        in_place = _keep_or_erase(target, field, base, () if items.is_shifted else items.source)
        container = field.reach(target)
        empty = field.value_type.empty
        if not in_place:
            add = container.add
            for value in items:
                self.message(add(), value, empty, depth)
            return
        source = items.source
        parsed = size = len(source)
        for index, values in items.added():
            for value in values:
                if index >= size:
                    self.message(container.add(), value, empty, depth)
                    size += 1
                # An element that the rope has already replaced is no longer a copy of the parsed one.
                elif index < parsed and (items.rope is None or items.patches.get(index) is not value):
                    self.message(container[index], value, source[index], depth)
                else:
                    self.message(container[index], value, None, depth)
                index += 1

    def scalars(self, target: Raw, field: Field, items: Items, base: Raw) -> None:
        in_place = _keep_or_erase(target, field, base, () if items.is_shifted else items.source)
        if items.holder is not None and not items.is_shifted:
            self.count(len(items.source))
            field.owner.raw_class.MergeFrom(target, items.holder)
            in_place = True
        container = field.reach(target)
        runs = items.added() if in_place else [(0, items.to_list())]
        for start, values in runs:
            if field.kind not in ("string", "bytes"):
                self.count(8 * len(values))
            elif self._has_bytes(values) and field.kind == "string":
                _erase(target, field, None)
                for value in items:
                    _merge_wire(target, field, utf8_of(value))
                return
            replaced = min(len(container) - start, len(values)) if in_place else 0
            for index in range(replaced):
                object_primitives.check_interrupt()
                container[start + index] = values[index]
            _extend(container, values[replaced:] if replaced else values)

    def _has_bytes(self, values: list[Any]) -> bool:
        """Count strings or bytes values, and say whether any of them is `bytes`."""
        found = False
        size = 0
        for value in values:
            object_primitives.check_interrupt()
            size += len(value) + 1
            found |= type(value) is bytes
        self.count(size)
        return found

    def entries(self, target: Raw, field: Field, entries: Entries, base: Raw, depth: int) -> None:
        if depth > MAX_DEPTH and entries.size:
            raise too_deep(field.owner.default)
        in_place = _keep_or_erase(target, field, base, entries.source)
        container = field.reach(target)
        empty = field.value_type.empty if field.holds_messages else None
        to_write = entries.changes() if in_place or not entries.source else dict(entries.items())
        for key, value in to_write.items():
            self.count_scalar(key)
            if value is None:
                if key in container:
                    del container[key]
            elif type(key) is bytes or (type(value) is bytes and field.value_field.kind == "string"):
                entry_type = field.message_type
                entry = entry_type.raw_class()
                for name, part in (("key", key), ("value", value)):
                    self.field(entry, entry_type.by_key[name], part, entry_type.empty, depth)
                _merge_wire(target, field, entry_type.serialize(entry))
            elif field.holds_messages:
                self.message(container[key], value, entries.source.get(key) if in_place else empty, depth + 1)
            else:
                self.count_scalar(value)
                container[key] = value

    def pieces(self, state: State, depth: int, size: int, deterministic: bool) -> list[bytes]:
        """Serialize a message of about `size` bytes, child by child while its children are large."""
        if size <= _PIECE or not _may_split(state, depth):
            return [self.whole(state, depth, deterministic)]
        present = state._type.present(state)
        share = _size_of_each_child(present, size)
        if share < _PIECE or _has_suffix(state):
            return [self.whole(state, depth, deterministic)]
        message_type = state._type
        pieces = []
        for field, value in present:
            if _splits(field):
                for child in field.values(value):
                    body = self.pieces(child, depth + 1, share, deterministic)
                    pieces += [wire.tag(field.number, wire.LENGTH) + wire.varint(sum(map(len, body))), *body]
            elif type(value) is bytes:  # As it is: the engine would copy it twice more.
                pieces += [wire.tag(field.number, wire.LENGTH) + wire.varint(len(value)), value]
            else:
                raw = message_type.raw_class()
                self.field(raw, field, value, message_type.empty, depth)
                pieces.append(self.serialized(raw, deterministic))
        return pieces

    def whole(self, state: State, depth: int, deterministic: bool) -> bytes:
        """Serialize a message in one piece."""
        if state._changes:
            return self.serialized(self.folded(state, depth), deterministic)
        self.count_base(state, depth)
        return self.serialized(state._base, deterministic)

    def serialized(self, raw: Raw, deterministic: bool) -> bytes:
        serialize = type(raw).SerializePartialToString
        try:
            data: bytes = serialize(raw, deterministic=True) if deterministic else serialize(raw)
        except engine.EncodeError:
            raise too_large(self.root) from None
        return data

    def check_depth(self, data: bytes) -> None:
        """Raise if the serialized message is past the nesting limit. Only the engine's parser can tell for sure."""
        try:
            self.root._type.raw_class.FromString(data)
        except engine.DecodeError:
            raise too_deep(self.root) from None


def _may_split(state: State, depth: int) -> bool:
    if depth >= MAX_DEPTH or state._facts.file is not None:
        return False
    return bool(state._changes) or (depth == 0 and _has_long_list(state))


def _size_of_each_child(present: list[tuple[Field, Any]], size: int) -> int:
    """Return the average size of a message's children, or 0 if it has none that could be written by itself."""
    if not any(_splits(field) for field, _ in present):
        return 0
    # The elements of other lists and maps count too, since they would go through Python one by one.
    count = 0
    for field, value in present:
        if field.repeated:
            count += len(value)
        elif _splits(field):
            count += 1
    return size // max(count, 1)


def _has_long_list(state: State) -> bool:
    return any(
        isinstance(field, ListField) and _splits(field) and field.count(state) > 1 for field in state._type.fields
    )


def _splits(field: Field) -> bool:
    return not isinstance(field, MapField) and field.descriptor.type == field.descriptor.TYPE_MESSAGE


def _has_suffix(state: State) -> bool:
    """Say whether extensions or unknown fields may follow the fields; the engine decides on their order."""
    return bool(state._type.descriptor.extension_ranges or UNKNOWN in state._changes or len(unknown_in(state._base)))


def _extend(container: Raw, values: list[object]) -> None:
    """Append to an engine's list. Many values go in portions, since the engine does not look for Ctrl-C."""
    if len(values) <= PORTION:
        container.extend(values)
        return
    for portion in portions_of(values):
        container.extend(portion)


def _keep_or_erase(target: Raw, field: Field, base: Raw, source: Raw) -> bool:
    """Say whether `target` holds a copy of the container `source`, which can be patched. If not, clear the field."""
    if len(source) > 0 and source is field.read(base):
        return True
    _erase(target, field, base)
    return False


def _erase(target: Raw, field: Field, base: Raw) -> None:
    """Clear a field that now is as in `base`."""
    if base is field.owner.empty:
        return
    if field.is_extension:
        field.owner.raw_class.ClearExtension(target, field.descriptor)
    else:
        field.owner.raw_class.ClearField(target, field.key)


def _merge_wire(target: Raw, field: Field, payload: bytes) -> None:
    """Store a string that is not UTF-8, which the engine parses but does not let anyone set."""
    field.owner.raw_class.MergeFromString(target, wire.delimited(field.number, payload))


def to_raw(message: State, unmerged: UnmergedFields | None = None) -> Raw:
    """Return an engine message with the same content, to be read and never changed.

    The engine takes an unknown field that has an extension's number for the extension. With `unmerged`, the changed
    unknown fields of an extendable message, the only ones that can be such, are listed there, and are
    hidden from the engine behind `UNMERGED_MARK`.
    """
    if not message._changes and message._facts.file is None:
        return message._base
    fold = Fold(message, unmerged)
    raw = fold.folded(message, 0)
    if fold.may_be_too_deep:
        fold.check_depth(fold.serialized(to_raw(message) if unmerged else raw, False))
    if fold.files:
        return message._type.parse(b"".join(map(bytes, _checked(message, fold, [fold.serialized(raw, False)]))))
    return raw


def with_placeholders(message: State) -> tuple[Raw, set[SourceFile]]:
    """Do as `to_raw` does, but leave the placeholders in, and also return the files that they may refer to."""
    fold = Fold(message, None)
    fold.note_file(message._facts)
    raw = fold.folded(message, 0) if message._changes else message._base
    return raw, fold.files


def to_ranges(message: State, deterministic: bool = True) -> list[Piece]:
    """Serialize, in pieces whose concatenation is the message. Bytes that were left in a file stay ranges of it.

    With `deterministic`, which takes longer, a message gives the same bytes on every run.

    Raises EncodeError past a limit.
    """
    fold = Fold(message, None)
    pieces = fold.pieces(message, 0, message._facts.size, deterministic)
    if fold.may_be_too_deep:
        pieces = [b"".join(pieces)]
        fold.check_depth(pieces[0])
    return _checked(message, fold, pieces)


def _checked(message: State, fold: Fold, pieces: list[Any]) -> list[Piece]:
    """Put ranges in the place of placeholders, and refuse a message that is too large."""
    if fold.files:
        from dynmsg._wire.kept_file import with_ranges

        pieces = with_ranges(b"".join(pieces), fold.files)
    size = 0
    for piece in pieces:
        size += len(piece)
    if size > MAX_SIZE:
        raise too_large(message)
    return pieces


def to_pieces(message: State, deterministic: bool = True) -> list[bytes]:
    """The same as `to_ranges`, with all bytes in memory."""
    if not message._changes and message._facts.most <= _PIECE and message._facts.file is None:
        return [message._type.serialize(message._base, deterministic)]
    return [piece if type(piece) is bytes else bytes(piece) for piece in to_ranges(message, deterministic)]


def to_bytes(message: State, deterministic: bool = True) -> bytes:
    data = None if deterministic else fresh.fresh_bytes(message)
    return b"".join(to_pieces(message, deterministic)) if data is None else data
