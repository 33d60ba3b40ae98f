# cython: annotation_typing=True
"""The getters and setters of scalar fields, which are the busiest methods of all.

The first line lets Cython take C types from the annotations, since a `.pxd` file cannot describe a closure.
"""

from __future__ import annotations

from collections.abc import Callable

from dynmsg._compiled import object_primitives
from dynmsg._messages.storage.core import Export, State
from dynmsg._messages.storage.fields import ScalarField


def getter(field: ScalarField, export: Export) -> Callable[[State], object]:
    """Return a function that can serve as a class's getter as it is. It cannot fail, so no traceback shows it."""
    key, is_plain = field.key, field.is_plain

    def get(self: State) -> object:
        value = getattr(self._base, key) if is_plain and not self._changes else field.stored(self)
        return value if export is None or type(value) is str else export(value)

    return get


def with_shortcut(field: ScalarField, setter: Callable[..., State]) -> Callable[..., State]:
    """Return a setter that itself stores plain text and integers that fit. For all else it calls the one given."""
    is_text, is_integer = field.is_string, field.kind == "integer"
    _, low, high = field.range

    def set(self: State, value: object = ...) -> State:
        if is_text and type(value) is str and object_primitives.is_ascii(value):
            return field.put(self, value)
        if is_integer and type(value) is int and low <= value <= high:
            return field.put(self, value)
        if value is ...:  # The setter's error has its own name.
            return setter(self)
        return setter(self, value)

    return set if is_text or is_integer else setter
