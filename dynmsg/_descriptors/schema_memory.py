"""Where to remember what has been worked out about a schema. A cache in a module would keep the schema alive."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from dynmsg._descriptors.engine import Descriptor
from dynmsg._descriptors.type_graph import Trait, gathered

_T = TypeVar("_T")


class SchemaMemory:
    """Results that all types of one schema share. The schema starts a new memory when it gains an extension.

    Keep no message here. The garbage collector does not look into messages, so the schema would never be freed.
    """

    def __init__(self) -> None:
        self._results: dict[Hashable, object] = {}
        self._gathered: dict[Trait, dict[str, int]] = {}

    def kept(self, make: Callable[..., _T], *arguments: Hashable) -> _T:
        """Return `make(*arguments)`, which is called only the first time."""
        key = make, arguments
        if key not in self._results:
            self._results.setdefault(key, make(*arguments))
        return cast(_T, self._results[key])

    def gathered(self, descriptor: Descriptor, trait: Trait) -> int:
        """Return the `or` of a trait over a type and all that it can contain. Pass the same function each time."""
        return gathered(descriptor, trait, self._gathered.setdefault(trait, {}))
