"""How names in a schema become names in Python, by protobuf-java's rules where it has any."""

from __future__ import annotations

import keyword
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import TypeVar

from dynmsg._descriptors.engine import Descriptor, is_group_like, is_repeated

_T = TypeVar("_T")

# Java adds "_" to these, since their accessors would clash with inherited methods.
_FORBIDDEN_STEMS = frozenset(
    {
        "AllFields",
        "CachedSize",
        "Class",
        "DefaultInstanceForType",
        "DescriptorForType",
        "InitializationErrorString",
        "ParserForType",
        "SerializedSize",
        "UnknownFields",
    }
)
_WORD = re.compile(r"[A-Za-z]+|[0-9]+")


def camel(name: str) -> str:
    """Return `foo_bar2baz` as `FooBar2Baz`."""
    return "".join(word[0].upper() + word[1:] for word in _WORD.findall(name))


def stems(descriptor: Descriptor) -> dict[str, str]:
    """Return, by field name, the X of `getX`. Fields whose accessors would clash get their number added."""
    by_stem = defaultdict(list)
    for field in descriptor.fields:
        stem = camel(field.message_type.name if is_group_like(field) else field.name)
        by_stem[stem + "_" if stem in _FORBIDDEN_STEMS else stem].append(field)
    clashing: set[str] = set()
    for stem, fields in by_stem.items():
        if len(fields) > 1:
            clashing.update(field.name for field in fields)
        for field in fields:
            rivals = []
            if is_repeated(field):
                suffixed = by_stem.get(stem + "Count", []) + by_stem.get(stem + "List", [])
                rivals += [other for other in suffixed if not is_repeated(other)]
            if field.enum_type and not field.enum_type.is_closed:
                rivals += by_stem.get(stem + "Value", [])
            if rivals:
                clashing.update(other.name for other in (field, *rivals))
    return {
        field.name: f"{stem}{field.number}" if field.name in clashing else stem
        for stem, fields in by_stem.items()
        for field in fields
    }


def free_name(name: str, taken: Container[str] = ()) -> str:
    """Add `_` to a name until it is no keyword, no `__special__` name and not taken."""
    while keyword.iskeyword(name) or name in taken or _is_special(name):
        name += "_"
    return name


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__") and not name.endswith("___")


def assign_names(wanted: Iterable[tuple[str, _T]], taken: set[str]) -> dict[str, _T]:
    """Give each thing a free name, and add those to `taken`. A name that is free goes to the thing that asks for it."""
    pairs = list(wanted)
    names = [""] * len(pairs)
    for index, (name, _) in enumerate(pairs):
        if free_name(name, taken) == name:
            names[index] = name
            taken.add(name)
    for index, (name, _) in enumerate(pairs):
        if not names[index]:
            names[index] = free_name(name, taken)
            taken.add(names[index])
    return {name: thing for name, (_, thing) in zip(names, pairs, strict=True)}
