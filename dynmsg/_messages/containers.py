"""The storage of repeated fields and maps: an engine container and the changes to it.

Both are copied on write, and a copy costs as much as the changes, not as the content.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from dynmsg._errors import ArgumentValueError, brief
from dynmsg._messages.state import UNCHANGED, new, wrapped

_C = TypeVar("_C", bound="Container")


class Container:
    """What lists and maps have in common.

    Attributes:
        source: The engine's container. It never changes, and is never indexed by a key that it lacks.
        cls: The class of the values if they are messages, else None.
        extent: The extent (see `State`) of the messages in `source`.
        shared: Whether a built message holds this container.
        borrower: A weak reference to the latest view of a builder's container.
        live: Whether a value may be a child builder. Such a container is never shared.
    """

    __slots__ = ("borrower", "cls", "extent", "live", "shared", "source")

    def __init__(self, source: Any, cls: Any, extent: int) -> None:
        self.source = source
        self.cls = cls
        self.extent = extent
        self.shared = self.live = False
        self.borrower: Callable[[], Any] | None = None

    def __len__(self) -> int:
        raise NotImplementedError

    def _copy(self: _C, convert: Callable[[Any], Any] | None = None) -> _C:
        raise NotImplementedError

    def writable(self: _C) -> _C:
        """Return this container, or a copy if a message or a view can see it."""
        if not self.shared and (self.borrower is None or self.borrower() is None):
            return self
        copy = self._copy()
        copy.live = self.live
        return copy

    def _frozen(self: _C, depth: int) -> _C:
        frozen = self._copy(lambda value: value._frozen(depth)) if self.live else self
        frozen.shared = True
        return frozen


class _Sparse(dict[int, Any]):
    def __missing__(self, index: int) -> None:
        return None


class Items(Container):
    """A list: `source` with some elements replaced, then `tail`.

    Attributes:
        patches: By index into `source`, the replacement or None. A dict while they are few, then a list.
        overlay: Scalar changes that each message of `source` has, unless it is replaced.
        holder: An engine message that has `source` and nothing else, if there is one.
        attached: How many of the first elements are known to be child builders.
    """

    __slots__ = ("attached", "holder", "overlay", "patches", "tail")

    def __init__(self, source: Any = (), cls: Any = None, extent: int = 0, holder: Any = None) -> None:
        Container.__init__(self, source, cls, extent)
        self.attached = 0
        self.holder = holder
        self.overlay = UNCHANGED
        self.patches: Any = _Sparse()
        self.tail: list[Any] = []

    def __len__(self) -> int:
        return len(self.source) + len(self.tail)

    def __getitem__(self, index: int) -> Any:
        size = len(self.source)
        if index >= size:
            return self.tail[index - size]
        value = self.patches[index]
        if value is not None:
            return value
        if self.cls is None:
            return self.source[index]
        return wrapped(self.cls, self.source[index], self.extent, self.overlay)

    def __iter__(self) -> Iterator[Any]:
        if self.patches:
            return map(self.__getitem__, range(len(self)))
        head = iter(self.source) if self.cls is None else self._wrappers()
        return chain(head, self.tail) if self.tail else head

    def _wrappers(self) -> Iterator[Any]:
        cls, extent, overlay = self.cls, self.extent, self.overlay
        for base in self.source:  # This is `wrapped`, without the cost of a call in the hottest loop there is.
            message = new(cls)
            message._base = base
            message._changes = overlay
            message._extent = extent
            yield message

    def patched(self) -> Iterable[tuple[int, Any]]:
        """Return the index and the value of each replaced element of `source`."""
        if isinstance(self.patches, dict):
            return self.patches.items()
        return ((index, value) for index, value in enumerate(self.patches) if value is not None)

    def __setitem__(self, index: int, value: Any) -> None:
        size = len(self.source)
        if index >= size:
            self.tail[index - size] = value
            return
        patches = self.patches
        patches[index] = value
        if type(patches) is _Sparse and len(patches) > 8 + size // 4:
            self.patches = list(map(patches.get, range(size)))

    def insert(self, index: int, value: Any) -> None:
        position = self._in_tail(index)
        self.tail.insert(position, value)
        self.attached = min(self.attached, index)

    def __delitem__(self, index: int) -> None:
        position = self._in_tail(index)
        del self.tail[position]
        self.attached -= index < self.attached

    def _in_tail(self, index: int) -> int:
        """Return an element's position in the tail. Indexes into `source` cannot shift, so it may have to go."""
        if index < len(self.source):
            self.tail = list(self)
            self.source, self.patches, self.holder = (), _Sparse(), None
        return index - len(self.source)

    def _copy(self, convert: Callable[[Any], Any] | None = None) -> Items:
        copy = Items(self.source, self.cls, self.extent, self.holder)
        copy.overlay = self.overlay
        copy.patches = type(self.patches)(self.patches)
        if convert is None:
            copy.tail = self.tail.copy()
        else:
            copy.tail = list(map(convert, self.tail))
            for index, value in self.patched():
                copy.patches[index] = convert(value)
        return copy


class Entries(Container):
    """A map: `source`, with `patches` holding the new value of a key, or None where it was removed."""

    __slots__ = ("_keys", "patches", "size")

    def __init__(self, source: Any = UNCHANGED, cls: Any = None, extent: int = 0) -> None:
        Container.__init__(self, source, cls, extent)
        self.patches: dict[Any, Any] = {}
        self.size = len(source)
        self._keys: list[Any] | None = None

    def __len__(self) -> int:
        return self.size

    def get(self, key: Any) -> Any:
        """Return the value of a checked key, or None."""
        if key in self.patches:
            return self.patches[key]
        if key not in self.source:
            return None
        return self.source[key] if self.cls is None else wrapped(self.cls, self.source[key], self.extent)

    def put(self, key: Any, value: Any) -> None:
        """Set the value of a key, or remove the key if the value is None."""
        had = self.patches[key] is not None if key in self.patches else key in self.source
        if value is None and key not in self.source:
            self.patches.pop(key, None)
        else:
            self.patches[key] = value
        if had != (value is not None):
            self.size += -1 if had else 1
            self._keys = None

    def keys(self) -> list[Any]:
        """Return the keys in ascending order; the engine's own order varies between processes."""
        if self._keys is None:
            keys = [key for key in self.source if key not in self.patches]
            keys += [key for key, value in self.patches.items() if value is not None]
            if bytes in map(type, keys):
                odd = next(key for key in keys if type(key) is bytes)
                raise ArgumentValueError(f"the map key {brief(odd)} is not UTF-8, so its map cannot be listed")
            self._keys = sorted(keys)
        return self._keys

    def items(self) -> Iterator[tuple[Any, Any]]:
        return ((key, self.get(key)) for key in self.keys())

    def _copy(self, convert: Callable[[Any], Any] | None = None) -> Entries:
        copy = Entries(self.source, self.cls, self.extent)
        copy.size = self.size
        copy.patches = {
            key: convert(value) if convert and value is not None else value for key, value in self.patches.items()
        }
        return copy
