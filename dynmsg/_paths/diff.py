"""Comparing two messages by meaning."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor as Types

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, brief, described, nearest
from dynmsg._formats import wire
from dynmsg._formats.align import align, align_similar, gaps
from dynmsg._formats.descriptors import is_map, is_repeated
from dynmsg._formats.wire import MAX_DEPTH
from dynmsg._messages.bridge import checked_message, to_bytes
from dynmsg._messages.equality import same_scalar
from dynmsg._messages.kinds import wrong_message
from dynmsg._messages.layout import MessageType, all_fields
from dynmsg._messages.message import Message
from dynmsg._messages.state import PURE_PYTHON, UNKNOWN, too_deep
from dynmsg._messages.unknown import unknown_of
from dynmsg._paths.binding import DELETE
from dynmsg._paths.descent import types_within
from dynmsg._paths.editing import Program
from dynmsg._paths.patch import Patch, patch_of
from dynmsg._paths.places import CONTENT_RANK, Place, Slot, Unknowns, is_any, joined, packed_type, slot_of, unpacked
from dynmsg._paths.query import bound
from dynmsg._paths.statements import Statement
from dynmsg._paths.syntax import parse_path, quoted
from dynmsg._paths.values import Recorded, Written, same

Pairs = list[tuple[int, int]]
_Trie = dict[Any, Any]  # The ignored places below a place, by rank. It has the key None if all of it is ignored.

_NOTHING: _Trie = {}
_FEW = 8  # Up to this many changes in a list of scalars are always told one by one.


def diff(
    old: Message,
    new: Message,
    *,
    keys: Mapping[str, str] | None = None,
    ignore: str | Iterable[str] = (),
    tolerance: float = 0.0,
) -> Patch:
    """Return the changes from one message to another, with concrete paths and the old values.

    Without `ignore` and `tolerance`, applying the result to `old` gives a message equal to `new`.

    Args:
        keys: By a list field's name or full name, the field by which its elements are matched: `{"node": "name"}`.
            Other lists are aligned by their content.
        ignore: Paths whose matches, in either message, are not compared.
        tolerance: Floats count as equal if they differ by at most this, or by this share of the larger.
    """
    layout = checked_message(old)._type
    if checked_message(new)._type is not layout:
        raise wrong_message(layout.name, layout.name, new)
    return Differ(layout, keys, ignore, tolerance).patch(old, new)


class _At(NamedTuple):
    """A place in both messages: its path in the old one, and what is ignored below it in each."""

    path: str
    old_ignored: _Trie
    new_ignored: _Trie
    depth: int
    label: str = ""

    def below(self, step: str, old_rank: Any, new_rank: Any, levels: int = 0) -> _At:
        tries = self.old_ignored.get(old_rank, _NOTHING), self.new_ignored.get(new_rank, _NOTHING)
        return _At(joined(self.path, step), *tries, self.depth + levels, self.label)

    @property
    def is_ignored(self) -> bool:
        return None in self.old_ignored or None in self.new_ignored


class Differ:
    """The options of a diff, checked against a type."""

    def __init__(
        self, layout: MessageType, keys: Mapping[str, str] | None, ignore: str | Iterable[str], tolerance: float
    ) -> None:
        if isinstance(tolerance, bool) or not isinstance(tolerance, (int, float)) or not 0 <= tolerance < 1e300:
            raise ArgumentValueError(f"tolerance must be a number from 0 up, got {described(tolerance)}")
        paths = [ignore] if isinstance(ignore, str) or not isinstance(ignore, Iterable) else ignore
        self.layout = layout
        self.tolerance = tolerance
        self.ignored = [bound(parse_path(path), layout, DELETE) for path in paths]
        self.keys = _key_fields(layout, {} if keys is None else keys)
        self.changes: list[Statement] = []

    def patch(self, old: Message, new: Message) -> Patch:
        self.changes = []
        at = _At("", self._trie(old), self._trie(new), 0)
        self._value(at, Slot("message", None, self.layout), old, new)
        return patch_of(self.changes, self.layout.name)

    def _trie(self, message: Message) -> _Trie:
        root: _Trie = {}
        for place in (place for binding in self.ignored for place in binding.run(message)):
            trie = root
            for rank in place.address():
                trie = trie.setdefault(rank, {})
            trie[None] = None
        return root

    def _record(self, operation: str, at: _At, slot: Slot, old: Any, new: Any, length: int | None = None) -> None:
        change = Statement(operation, at.path, None if new is None else Recorded(slot, new))
        change.old, change.length, change.label = None if old is None else Recorded(slot, old), length, at.label
        self.changes.append(change)

    def _record_order(self, at: _At, element: Slot, elements: list[Any], order: list[int]) -> None:
        key = element.layout.field(self.keys[element.field.path])
        change = Statement("reorder", at.path, Written(order))
        change.key, change.old = (
            key.key,
            Written([Recorded(slot_of(key), key.stored(each)).node() for each in elements]),
        )
        self.changes.append(change)

    def _value(self, at: _At, slot: Slot, old: Any, new: Any) -> None:
        """Compare what a place holds; None is "not set"."""
        if at.is_ignored:
            return
        if old is None or new is None:
            self._record("add" if old is None else "delete", at, slot, old, new)
        elif slot.shape == "message":
            if _may_differ(old, new):
                self._message(at, old, new)
        elif slot.shape == "list":
            self._list(at, slot, old, new)
        elif slot.shape == "map":
            element = slot.element
            for key in sorted({*old.keys(), *new.keys()}):
                self._value(at.below(f"[{quoted(key)}]", key, key), element, old.get(key), new.get(key))
        elif not (same(slot, old, new) or self._is_close(old, new)):
            self._record("set", at, slot, old, new)

    def _is_close(self, old: Any, new: Any) -> bool:
        tolerance = self.tolerance
        return tolerance > 0 and type(old) is float and math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)

    def _message(self, at: _At, old: Any, new: Any) -> None:
        layout = old._type
        if at.depth > MAX_DEPTH:
            raise too_deep(old)
        if not (is_any(layout.descriptor) and self._content(at, old, new)):
            # A member of a oneof goes before another comes.
            for field in sorted(_suspects(old, new), key=lambda each: (not each.oneof or each.has(new), each.number)):
                rank, always = (field.number, False), not field.descriptor.has_presence
                pair = [field.stored(each) if always or field.has(each) else None for each in (old, new)]
                if pair[0] is not pair[1]:
                    self._value(at.below(f".{field.key}", rank, rank, 1), slot_of(field), *pair)
        if unknown_of(old) is not unknown_of(new):
            self._unknown(at, old, new)

    def _unknown(self, at: _At, old: Any, new: Any) -> None:
        ours, theirs, slot = unknown_of(old).asMap(), unknown_of(new).asMap(), Slot("unknowns")
        for number in sorted({*ours, *theirs}):
            place = Unknowns(Place(None, Slot("message", None, old._type), None, old), slot, number, None)
            pair = (fields[number]._values if number in fields else None for fields in (ours, theirs))
            self._value(at.below(place.step(), place.rank(), place.rank()), slot, *pair)

    def _content(self, at: _At, old: Any, new: Any) -> bool:
        """Compare two Anys by their content, if changing that gives the new one's very bytes. Say whether it does."""
        descriptor, start = packed_type(old), len(self.changes)
        if old.type_url != new.type_url or descriptor is None or at.depth > MAX_DEPTH // 2:
            return False
        slot = Slot("message", None, old._type.types.message_type(descriptor))
        try:
            contents = [unpacked(Place(None, slot, None, each), slot.layout) for each in (old, new)]
            self._value(at.below(f".({slot.layout.name})", CONTENT_RANK, CONTENT_RANK, 1), slot, *contents)
            if self.ignored or self.tolerance:
                return True
            statements = [change.from_inside(at.path) for change in self.changes[start:]]
            if Program(statements, old._type).run(old, allow_empty=False).value == new.value:
                return True
        except Error:
            pass
        del self.changes[start:]
        return False

    def _list(self, at: _At, slot: Slot, old: Any, new: Any) -> None:
        """Record changes inside elements, then deletes from the back, then a new order, then inserts from the front."""
        element, start = slot.element, len(self.changes)
        olds, news = list(old), list(new)
        pairs = self._pairs(element, olds, news)
        for i, j in pairs:
            if _may_differ(olds[i], news[j]) if element.layout else not same_scalar(olds[i], news[j]):
                inside = at.below(f"[{i}]", i, j)._replace(label=self._label(element, olds[i]) or at.label)
                self._value(inside, element, olds[i], news[j])
        partners = dict(pairs)
        kept = []
        for i in reversed(range(len(olds))):
            if i in partners or None in at.old_ignored.get(i, _NOTHING):
                kept.append(i)
            else:
                self._record("delete", at.below(f"[{i}]", i, -1), element, olds[i], None)
        kept.reverse()
        order = sorted(range(len(kept)), key=lambda index: partners.get(kept[index], len(news)))
        if slot.field.path in self.keys and order != sorted(order):
            self._record_order(at, element, [olds[i] for i in kept], order)
        matched, length, skipped = set(partners.values()), len(kept), 0
        for j in (j for j in range(len(news)) if j not in matched):
            if None in at.new_ignored.get(j, _NOTHING):
                skipped += 1
            else:
                self._record("insert", at.below(f"[{j - skipped}]", -1, j), element, None, news[j], length)
                length += 1
        is_plain = not (element.layout or at.old_ignored or at.new_ignored)
        if is_plain and len(self.changes) - start > max(_FEW, len(news) // 4):
            del self.changes[start:]
            self._record("set", at, slot, old, new)

    def _label(self, element: Slot, old: Any) -> str:
        """Return an element's key, or its `name` if it has one."""
        field = element.layout and element.layout.by_key.get(self.keys.get(element.field.path, "name"))
        return (
            f"{field.key}: {brief(field.get(old), 80)}" if field and field.shape == "scalar" and field.has(old) else ""
        )

    def _pairs(self, element: Slot, olds: list[Any], news: list[Any]) -> Pairs:
        """Say which old element is which new one."""
        if element.field.path in self.keys:
            key = element.layout.field(self.keys[element.field.path])
            waiting: dict[Hashable, deque[int]] = defaultdict(deque)
            for j, each in enumerate(news):
                waiting[_print_of(key.stored(each))].append(j)
            return [
                (i, queue.popleft()) for i, each in enumerate(olds) if (queue := waiting[_print_of(key.stored(each))])
            ]
        if olds and len(olds) == len(news) and (len(olds) == 1 or (self.tolerance and type(olds[0]) is float)):
            return [(i, i) for i in range(len(olds))]
        pairs = align(list(map(_print_of, olds)), list(map(_print_of, news)))
        for old_gap, new_gap in list(gaps(pairs, len(olds), len(news))):
            if element.layout and old_gap and new_gap and len(old_gap) + len(new_gap) > 2:
                similar = align_similar([_features(olds[i]) for i in old_gap], [_features(news[j]) for j in new_gap])
                pairs += [(old_gap[i], new_gap[j]) for i, j in similar]
            else:
                pairs += zip(old_gap, new_gap, strict=False)
        return sorted(pairs)


def _print_of(value: Any) -> Hashable:
    """Return a fingerprint. It only guides the alignment: elements that it pairs are still compared."""
    if isinstance(value, Message):
        return hash(to_bytes(value))
    return repr(value) if type(value) is float else value


def _features(message: Any) -> list[Hashable]:
    records = wire.split(to_bytes(message))
    return [hash((each.field_number, each.data)) for each in records if each.wire_type != wire.START_GROUP]


def _may_differ(old: Any, new: Any) -> bool:
    return old is not new and bool(old._changes or new._changes or PURE_PYTHON or old._base != new._base)


def _suspects(old: Any, new: Any) -> list[Any]:
    """Return the fields that may differ: all but those that the engine finds equal, or that both share."""
    layout = old._type
    keys = {*old._changes, *new._changes} - {UNKNOWN}
    if old._base is not new._base:
        ours, theirs = (dict(layout.raw_class.ListFields(each._base)) for each in (old, new))
        for descriptor in {*ours, *theirs}:
            field = layout.find(descriptor)
            if not _surely_equal(field, ours.get(descriptor), theirs.get(descriptor)):
                keys.add(field.key)
    return [layout.by_key[key] for key in keys]


def _surely_equal(field: Any, left: Any, right: Any) -> bool:
    """Compare the engine's values. Floats are left open, since Python finds 0.0 and -0.0 equal."""
    if left is None or right is None or field.kind.descriptor.type in (Types.TYPE_FLOAT, Types.TYPE_DOUBLE):
        return False
    if PURE_PYTHON and field.kind.is_message:  # That engine does so inside messages too.
        return False
    if field.shape != "map":
        return bool(left == right)
    return len(left) == len(right) and all(type(key) is not bytes and left[key] == right.get(key) for key in left)


def _key_fields(layout: MessageType, keys: Mapping[str, str]) -> dict[str, str]:
    """Return, by the full name of each list that the option names, its key field's name."""
    if not isinstance(keys, Mapping) or not all(isinstance(each, str) for pair in keys.items() for each in pair):
        raise ArgumentTypeError(f"keys must map names of lists to names of fields, got {described(keys)}")
    *_, types = types_within(layout) if keys else [[]]
    lists = [
        field
        for each in types
        for field in all_fields(each)
        if field.message_type and is_repeated(field) and not is_map(field)
    ]
    found: dict[str, str] = {}
    for name, key in keys.items():
        named = [field for field in lists if name in (field.name, field.full_name)]
        if not named:
            suggestion = nearest(name, {field.name for field in lists})
            raise ArgumentValueError(f"a {layout.name} has no list of messages {brief(name)}", suggestion=suggestion)
        scalars = {
            field: [each.name for each in field.message_type.fields if not (each.message_type or is_repeated(each))]
            for field in named
        }
        fitting = {field.full_name: key for field in named if key in scalars[field]}
        if not fitting:
            reason = f"the elements of {name} have no scalar field {brief(key)}"
            raise ArgumentValueError(reason, suggestion=nearest(key, scalars[named[0]]))
        found |= fitting
    return found
