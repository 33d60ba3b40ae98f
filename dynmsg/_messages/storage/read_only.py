"""The read-only lists and maps that getters return."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dynmsg._descriptors.engine import FieldDescriptor, Raw
from dynmsg._descriptors.redaction import REDACTED
from dynmsg._displayed import Displayed, PrettyPrinter, short_repr
from dynmsg._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    Error,
    NotFoundError,
    OutOfRangeError,
    brief,
    described,
)
from dynmsg._messages.storage.containers import Container
from dynmsg._messages.storage.core import Export
from dynmsg._messages.storage.entries import Entries, Key
from dynmsg._messages.storage.items import Items, items_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from dynmsg._messages.storage.arrays import Array


class _View(Displayed):
    __slots__ = ("__weakref__", "_earlier", "_export", "_field")

    def __init__(self, container: Container, export: Export, field: FieldDescriptor, borrowed: bool) -> None:
        self._export = export
        self._field = field
        if borrowed:
            # A builder copies a container only while a view of it is alive, so `b.node[i]` in a loop of edits
            # costs nothing. All views of one container keep the first alive, which is the one that is watched.
            self._earlier = container.borrower() if container.borrower else None
            if self._earlier is None:
                container.borrower = weakref.ref(self)

    def _iterator(self, elements: Iterator[object]) -> Iterator[object]:
        return self._holding(elements) if hasattr(self, "_earlier") else elements

    def _holding(self, elements: Iterator[object]) -> Iterator[object]:
        """Keep a borrowed view alive as long as its iterator, so that the builder copies before it writes."""
        yield from elements

    def _is_secret(self) -> bool:
        return bool(self._field.GetOptions().debug_redact)

    def _repr_pretty_(self, printer: PrettyPrinter, is_cycle: bool) -> None:
        printer.text(REDACTED if self._is_secret() else short_repr(self))


class RepeatedView(_View, Sequence[object]):
    """The elements of a repeated field. It equals a list or tuple of the same elements."""

    __slots__ = ("_base", "_items")

    def __init__(
        self, items: Items, export: Export, field: FieldDescriptor, borrowed: bool = False, base: Raw = None
    ) -> None:
        _View.__init__(self, items, export, field, borrowed)
        self._base = base
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int | slice) -> Any:
        items = self._items
        try:
            chosen = range(len(items))[index]
        except IndexError:
            reason = f"index {brief(index)} is out of range for {len(items)} elements"
            raise OutOfRangeError(reason, path=self._field.full_name) from None
        except ValueError:
            raise ArgumentValueError("a slice's step cannot be 0", path=self._field.full_name) from None
        except TypeError:
            reason = f"expected an int or a slice as index, got {described(index)}"
            raise ArgumentTypeError(reason, path=self._field.full_name) from None
        if isinstance(chosen, range):
            return RepeatedView(items_of([items[position] for position in chosen]), self._export, self._field)
        return items[chosen] if self._export is None else self._export(items[chosen])

    def __iter__(self) -> Iterator[object]:
        elements = iter(self._items) if self._export is None else map(self._export, self._items)
        return self._iterator(elements)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (RepeatedView, list, tuple)):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return REDACTED if self._is_secret() else repr(list(self))

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """Return the elements as a new NumPy array of the field's own type."""
        from dynmsg._messages.storage import arrays

        return arrays.to_array(self, self._items, self._field, self._base, dtype, copy)


class MapView(_View, Mapping[object, object]):
    """The entries of a map field, in ascending order of keys. Looking up a key never adds it."""

    __slots__ = ("_check_key", "_entries")

    def __init__(
        self,
        entries: Entries,
        export: Export,
        field: FieldDescriptor,
        borrowed: bool,
        check_key: Callable[[object], Key],
    ) -> None:
        _View.__init__(self, entries, export, field, borrowed)
        self._entries = entries
        self._check_key = check_key

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[object]:
        return self._iterator(iter(self._entries.keys()))

    def __getitem__(self, key: object) -> object:
        try:
            value = self._entries.get(self._check_key(key))
        except Error:
            value = None
        if value is None:
            shown = REDACTED if self._is_secret() else brief(key)
            raise NotFoundError(f"there is no key {shown}", path=self._field.full_name)
        return value if self._export is None else self._export(value)

    def __repr__(self) -> str:
        return REDACTED if self._is_secret() else repr(dict(self))

    def _ipython_key_completions_(self) -> list[object]:
        return list(self)

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)
