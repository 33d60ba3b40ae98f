# cython: annotation_typing=True
"""The getters of scalar fields, which are the busiest methods of all.

The first line lets Cython take C types from the annotations, since a `.pxd` file cannot describe a closure.
"""

from __future__ import annotations

from collections.abc import Callable

from dynmsg._messages.storage.core import Export, State
from dynmsg._messages.storage.fields import ScalarField


def getter(field: ScalarField, export: Export) -> Callable[[State], object]:
    """Return a function that can serve as a class's getter as it is. It cannot fail, so no traceback shows it."""
    key, is_plain = field.key, field.is_plain

    def get(self: State) -> object:
        value = getattr(self._base, key) if is_plain and not self._changes else field.stored(self)
        return value if export is None or type(value) is str else export(value)

    return get
