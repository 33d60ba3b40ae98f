"""`load`, which knows the packs as well as the sources that `_schema` reads."""

from __future__ import annotations

import os
from collections.abc import Iterable

from dynmsg._documents.pack import bundled, packs
from dynmsg._schema.schema import Schema
from dynmsg._schema.sources import loading

_Path = str | os.PathLike[str]


def load(*sources: object, include: _Path | Iterable[_Path] = ()) -> Schema:
    """Load types from any number of sources into a pool of their own. A pack's name is its bundled schema."""
    return loading.load(*(bundled(each) if _names_a_pack(each) else each for each in sources), include=include)


def _names_a_pack(source: object) -> bool:
    return isinstance(source, str) and source in packs() and not os.path.exists(source)
