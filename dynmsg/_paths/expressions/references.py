"""Binding the paths in an expression, which start at the place, at a holder or at the field's declaration."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from dynmsg._errors import PathError
from dynmsg._messages.interface import Field
from dynmsg._paths.expressions.surroundings import AtHolder
from dynmsg._paths.jq_spellings import advice_for
from dynmsg._paths.places import Place
from dynmsg._paths.query.binder import READ, Binder
from dynmsg._paths.query.declared import declaration_place, declaration_slot
from dynmsg._paths.slots import Slot
from dynmsg._paths.syntax_tree import Reference


class BoundPath(NamedTuple):
    """`find` gives the matches for a place. `bindings` has one for each type that the path may start from."""

    bindings: list[Binder]
    find: Callable[[Place], list[Place]]
    holder: AtHolder[Binder] | None = None

    @property
    def slots(self) -> list[Slot]:
        return [slot for binding in self.bindings for slot in binding.slots]

    @property
    def may_repeat(self) -> bool:
        return any(binding.may_repeat for binding in self.bindings)


def bound_path(binder: Binder, reference: Reference, slot: Slot, purpose: str) -> BoundPath:
    """Bind a reference whose subject is `@`, `@field` or a holder, for the places that have a slot."""
    if reference.subject == "@field":
        return _from_declaration(binder, reference, purpose)
    if reference.subject == "@":
        try:
            inner = binder.inner(reference.steps, slot, purpose)
        except PathError as error:
            raise _with_holder_advice(error, binder, reference, slot) from None
        return BoundPath([inner], inner.below)
    bind = partial(binder.inner, reference.steps, purpose=purpose)
    holder: AtHolder[Binder] = AtHolder(binder, reference.at, len(reference.subject), slot, bind)

    def find(place: Place) -> list[Place]:
        found = holder.find(place)
        return [] if found is None else found[1].below(found[0])

    return BoundPath(holder.candidates, find, holder)


def _with_holder_advice(error: PathError, binder: Binder, reference: Reference, slot: Slot) -> PathError:
    """If a path's first field is not the place's own but a holder's, say how to reach that."""
    first = reference.steps[0]
    if first.kind == "name" and error.column == first.at + 1:
        for levels in range(1, 4):
            try:
                AtHolder(binder, first.at, levels, slot, partial(binder.inner, (first,), purpose=READ))
            except PathError:
                continue
            error.suggestion = f"{'^' * levels}.{first.argument}"
            return error
        if first.argument in ("ascii_downcase", "ascii_upcase", "tostring"):
            error.reason += f"; {advice_for(first.argument)}"
    return error


def _from_declaration(binder: Binder, reference: Reference, purpose: str) -> BoundPath:
    declared = declaration_slot(binder.root)
    inner = binder.inner(reference.steps, declared, purpose)

    @cache
    def of_field(field: Field | None) -> list[Place]:
        start = declaration_place(field, declared)
        return [] if start is None else inner.below(start)

    return BoundPath([inner], lambda place: of_field(place.field))
