"""An array as a statement's value. It says more than a list, since it has a shape, and less than a whole tensor."""

from __future__ import annotations

from dynmsg._errors import EditError
from dynmsg._messages.interface import frozen, type_of
from dynmsg._messages.views.view import Computed
from dynmsg._paths.inner_places import Viewed
from dynmsg._paths.places import Place
from dynmsg._paths.slots import ListSlot, Stored
from dynmsg._paths.values import Value


def in_place_of(place: Place, old: Stored, value: Value, stored: Stored) -> Stored:
    """Return what to put at a place for an array, which its slot has turned into `stored`.

    A tensor keeps what an array does not say, such as its name. Its values take only an array that is flat or has the
    tensor's own shape: one that is transposed has as many values, in another order.
    """
    message_type = place.slot.message_type
    if message_type is not None:
        if old is None or message_type.view is None:
            return stored
        return message_type.view.replacing(frozen(old), stored)
    if isinstance(place.slot, ListSlot) and (shape := _shape_around(place)) is not None:
        given = list(value.shape())
        if len(given) > 1 and given != shape:
            reason = f"the tensor has the shape {shape}, and the array has {given}"
            raise EditError(f"{reason}; to change the shape, set the whole tensor", path=place.path())
    return stored


def _shape_around(place: Place) -> list[int] | None:
    """Return the shape of the tensor whose values a list is, as `.values` or as a real field; else None."""
    holder, name = place.parent, place.field.key
    if isinstance(holder, Viewed):
        holder = holder.parent
    if holder.value is None:
        return None
    view = type_of(holder.value).view
    if view is None:
        return None
    shape, values = view.members.get("shape"), view.members.get("values")
    if isinstance(shape, Computed) and isinstance(values, Computed) and name in ("values", *values.fields):
        return list(shape.read(holder.value).values)
    return None
