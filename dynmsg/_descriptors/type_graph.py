"""What a type can contain at any depth, through its fields and its extensions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from dynmsg._descriptors.engine import Descriptor, all_fields

Trait = Callable[[Descriptor], int]  # What a message type has by itself: a bool, or several as the bits of an int.


def reachable(descriptor: Descriptor) -> dict[str, Descriptor]:
    """Return, by full name, a type and all the message types that it can contain."""
    return {found.full_name: found for found in each_reachable(descriptor)}


def each_reachable(descriptor: Descriptor) -> Iterator[Descriptor]:
    """Yield the same types as they are found, for a search that may end early."""
    yield descriptor
    seen = {descriptor.full_name}
    pending = [descriptor]
    while pending:
        for field in all_fields(pending.pop()):
            child = field.message_type
            if child is not None and child.full_name not in seen:
                yield child
                seen.add(child.full_name)
                pending.append(child)


def gathered(descriptor: Descriptor, trait: Trait, known: dict[str, int]) -> int:
    """Return the `or` of a trait over a type and all the types that it can contain.

    `known` has the earlier answers by full name, and gains one for each type on the way. So each type is visited only
    once, however many others contain it.
    """
    root = descriptor.full_name
    if root in known:
        return known[root]
    found = {root: trait(descriptor)}
    holders = defaultdict(list)
    unvisited = [descriptor]
    while unvisited:
        holder = unvisited.pop()
        holder_name = holder.full_name
        for field in all_fields(holder):
            if (child := field.message_type) is None:
                continue
            name = child.full_name
            holders[name].append(holder_name)
            if name in found:
                continue
            if name in known:
                found[name] = known[name]
            else:
                found[name] = trait(child)
                unvisited.append(child)
    _pass_upward(found, holders)
    known.update(found)  # Only now, so that another thread never sees half an answer.
    return found[root]


def _pass_upward(found: dict[str, int], holders: dict[str, list[str]]) -> None:
    """Add each type's bits to those of the types that hold it, until nothing changes."""
    pending = [name for name, bits in found.items() if bits]
    while pending:
        name = pending.pop()
        for holder in holders[name]:
            bits = found[holder] | found[name]
            if bits != found[holder]:
                found[holder] = bits
                pending.append(holder)
