"""What tells an element of a list from the others. A patch records it, so that it cannot change another element.

Finding it takes a pass over the list, which a diff that is only looked at does not need. So all here is lazy.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

from dynmsg._descriptors.locations import joined, key_step
from dynmsg._first_use import lazy
from dynmsg._messages.direct.scratch import size_if_small
from dynmsg._messages.interface import Field, Items, Message, MessageField, ScalarField, type_of
from dynmsg._paths.slots import ListSlot, Stored, slot_of
from dynmsg._paths.statements.statement import EXPECT, FIND, LENGTHS, Expectation
from dynmsg._paths.values import RecordedValue

_Fields = tuple[Field, ...]  # From an element down to one of its scalars.

NAMING_FIELDS = "name", "id", "key"
_LONGEST = 256  # Bytes of a value that is recorded only to tell an element.
_MOST_FIELDS = 4  # That are recorded of an element without a name.


def fingerprint(scalar: Hashable) -> Hashable:
    """Return a key that is equal for scalars that a diff counts as equal: NaN is NaN, and 0.0 is not -0.0."""
    return repr(scalar) if type(scalar) is float else scalar


class ComparedList:
    """A list that has changes. `read` returns its two sides, once they are needed.

    Attributes:
        key: The field by which the user wants its elements matched, if any.
        ignored: The fields that the diff ignores somewhere. They may differ in the message that is patched.
        is_exact: Whether the diff has no option that lets values differ.
    """

    def __init__(
        self,
        path: str,
        slot: ListSlot,
        read: Callable[[], tuple[Items, Items]],
        key: Field | None,
        ignored: Collection[object],
        is_exact: bool,
    ) -> None:
        self.path = path
        self.slot = slot
        self._read = read
        self.key = key
        self.ignored = ignored
        self.is_exact = is_exact
        self._counts: dict[_Fields, Counter[Hashable]] = {}

    @lazy
    def sides(self) -> tuple[Items, Items]:
        """The old list and the new one."""
        return self._read()

    @property
    def items(self) -> Items:
        return self.sides[0]

    def is_unique(self, fields: _Fields, element: Stored) -> bool:
        """Say whether no other element has this one's value in some fields."""
        if fields not in self._counts:
            self._counts[fields] = Counter(fingerprint(_value_at(fields, other)) for other in self.items)
        return self._counts[fields][fingerprint(_value_at(fields, element))] == 1


class Identity:
    """One element that a change is in or of. It has a `new_index` if it stays; `length` is its list's at that time."""

    def __init__(self, owner: ComparedList, index: int, new_index: int | None, length: int) -> None:
        self._owner = owner
        self._index = index
        self._new_index = new_index
        self._length = length

    @lazy
    def _old(self) -> Stored:
        return self._owner.items[self._index]

    @lazy
    def _new(self) -> Stored:
        return None if self._new_index is None else self._owner.sides[1][self._new_index]

    @lazy
    def expectations(self) -> list[Expectation]:
        """A key if there is one, else a name that no other element has, else the length and the first small fields."""
        owner, old = self._owner, self._old
        length = Expectation(LENGTHS, owner.path, self._length)
        if owner.slot.element.message_type is None:  # The change itself records the old value.
            return [] if isinstance(old, (str, bytes)) and owner.is_unique((), old) else [length]
        key = owner.key
        if key is not None and (key.has(old) or not key.has_presence) and self._stays((key,)):
            if owner.is_unique((key,), old):
                return [self._of(FIND, (key,))]
            fields = dict.fromkeys([key, *self._small_fields()])  # The key may be one of the small fields.
            return [*self._expecting(fields), length]
        for name in sorted(self._names(old, ()), key=self._rank):
            if owner.is_unique(name, old):
                return [self._of(EXPECT, name)] if self._stays(name) else []  # If not, a change records its old value.
        if len(owner.items) == 1:
            return [length]
        return [*self._expecting(self._small_fields()), length]

    def _expecting(self, fields: Iterable[Field]) -> list[Expectation]:
        return [self._of(EXPECT, (field,)) for field in fields]

    def _of(self, kind: str, fields: _Fields) -> Expectation:
        path = joined(self._owner.path, key_step(self._index)) + "".join(field.step for field in fields)
        return Expectation(kind, path, RecordedValue(slot_of(fields[-1]), _value_at(fields, self._old)))

    def _stays(self, fields: _Fields) -> bool:
        """Say whether some fields are compared, and keep their value for as long as the patch works on the element."""
        if any(field in self._owner.ignored for field in fields):
            return False
        if self._new is None:
            return fields == (self._owner.key,)
        old, new = _value_at(fields, self._old), _value_at(fields, self._new)
        return new is not None and slot_of(fields[-1]).same(old, new)

    def _names(self, message: Message, above: _Fields) -> Iterator[_Fields]:
        """Yield the element's own short texts, and the fields called like a name in it or in a message just below."""
        for field, stored in type_of(message).present(message):
            if field.is_redacted or field in self._owner.ignored:
                continue
            if isinstance(field, MessageField) and not above and not field.value_type.well_known:
                yield from self._names(stored, (field,))
            elif isinstance(field, ScalarField) and field.kind in ("string", "bytes", "integer"):
                is_own_text = field.kind == "string" and not above
                if (is_own_text or field.key in NAMING_FIELDS) and _is_short(stored):
                    yield *above, field

    def _rank(self, fields: _Fields) -> tuple[bool, bool, bool, int]:
        """Put the likeliest name first."""
        is_name = fields[-1].key.rpartition("_")[2] in NAMING_FIELDS
        return not is_name, len(fields) > 1, not self._stays(fields), fields[0].number

    def _small_fields(self) -> list[Field]:
        """Return the first fields that the patch leaves as they are."""
        fields = []
        for field, stored in type_of(self._old).present(self._old):
            may_differ = not self._owner.is_exact and field.value_field.kind in ("message", "float", "double")
            is_secret = field.is_redacted or (field.holds_messages and field.value_type.may_hold_secrets)
            if not (may_differ or is_secret) and _is_short(stored) and self._stays((field,)):
                fields.append(field)
        return fields[:_MOST_FIELDS]


def _is_short(stored: Stored) -> bool:
    size = size_if_small(stored)
    return size is not None and size <= _LONGEST


def _value_at(fields: _Fields, value: Stored) -> Stored:
    """Return what some fields lead to, or None if one with presence is not set."""
    for field in fields:
        if field.has_presence and not field.has(value):
            return None
        value = field.stored(value)
    return value
