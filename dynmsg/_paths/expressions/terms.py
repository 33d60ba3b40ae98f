"""Running a checked expression. Each *term* gives a value for a place, or None if a path in it matches nothing."""

from __future__ import annotations

from collections.abc import Callable

from dynmsg._errors import EditError, Error
from dynmsg._messages.storage.core import Field
from dynmsg._paths import places
from dynmsg._paths.expressions.kinds import Operand, stored_for
from dynmsg._paths.expressions.operations import calculated
from dynmsg._paths.places import Place
from dynmsg._paths.slots import ScalarSlot, Slot, Stored

_LARGEST = 1.7976931348623157e308


class Term:
    def value(self, place: Place) -> Operand:
        raise NotImplementedError


class ConstantTerm(Term):
    def __init__(self, constant: Operand) -> None:
        self.constant = constant

    def value(self, place: Place) -> Operand:
        return self.constant


class OwnScalar(Term):
    """`@`, where that is a number or text."""

    def __init__(self, default: Operand) -> None:
        self.default = default

    def value(self, place: Place) -> Operand:
        return self.default if place.stored is None else place.stored


class SiblingScalar(Term):
    """`^.name`, where that is a number or text in the same message."""

    def __init__(self, slot: ScalarSlot) -> None:
        self.slot, self.field = slot, slot.field

    def value(self, place: Place) -> Operand:
        return places.member(_holder(place), self.slot, self.field).stored


def _holder(place: Place) -> Place:
    holder: Place = place.parent.parent if place.is_element else place.parent
    if holder.is_released:
        holder.resume()
    return holder


class FoundTerm(Term):
    """Any other value that depends on the place."""

    def __init__(self, find: Callable[[Place], Operand]) -> None:
        self.find = find

    def value(self, place: Place) -> Operand:
        return self.find(place)


class Arithmetic(Term):
    def __init__(self, sign: str, left: Term, right: Term) -> None:
        self.sign, self.left, self.right = sign, left, right

    def value(self, place: Place) -> Operand:
        left, right = self.left.value(place), self.right.value(place)
        if left is None or right is None:
            return None
        kind = type(left)
        if kind is type(right) and self.sign != "/":  # The usual cases need no table.
            if kind is str and self.sign == "+":
                return left + right
            if kind is int or kind is float:
                result = left + right if self.sign == "+" else left - right if self.sign == "-" else left * right
                if kind is int or abs(result) <= _LARGEST:
                    return result
        return calculated(self.sign, left, right)


class FunctionTerm(Term):
    """A function of one value or of two."""

    def __init__(self, function: Callable[..., Operand], first: Term, second: Term | None = None) -> None:
        self.function, self.first, self.second = function, first, second

    def value(self, place: Place) -> Operand:
        first = self.first.value(place)
        if first is None:
            return None
        if self.second is None:
            return self.function(first)
        second = self.second.value(place)
        return None if second is None else self.function(first, second)


class RightSide:
    """The right side of a `|=`, for the places that have one slot. `text` is how it was written."""

    def __init__(self, term: Term, slot: Slot, text: str) -> None:
        self.term, self.slot, self.text = term, slot, text
        self.field: Field | None = slot.field if isinstance(slot, ScalarSlot) else None
        kind = self.field.value_field.kind if self.field is not None else None
        # Results of this class need only the field's own check.
        self.usual: type | None = {"string": str, "integer": int, "bytes": bytes}.get(kind or "")
        self.takes_floats = kind in ("float", "double")

    def stored(self, place: Place) -> Stored:
        """Return what to store at a place."""
        try:
            value = self.term.value(place)
            if self.field is not None:
                if type(value) is self.usual:
                    return self.field.check(value)
                if self.takes_floats and type(value) is float and abs(value) > 1e-30:  # It cannot become zero.
                    return self.field.check(value)
            if value is None:
                raise EditError(f"{self.text} has no value here, since something in it is not set or matches nothing")
            return stored_for(self.slot, value)
        except Error as error:
            error.path = place.path()
            if place.is_secret():
                error.reason = f"{self.text} gives no value that this can hold"
            raise
