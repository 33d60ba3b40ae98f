"""Enum classes: `IntEnum`s with protobuf-java's methods."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeVar
from weakref import WeakSet

from dynmsg._descriptors.engine import Descriptor
from dynmsg._descriptors.sameness import why_not_taken
from dynmsg._descriptors.value_checks import Check, as_int, integer_check, wrong_type
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, NotFoundError, brief, nearest
from dynmsg._messages.classes.python_names import assign_names, free_name
from dynmsg._wire.scalar_types import RANGES

_E = TypeVar("_E", bound="Enum")

_UNRECOGNIZED = 2**31  # No enum value has it, whereas Java's -1 may be taken.
_RESERVED_BY_ENUM = re.compile(r"_[^_](.*[^_])?_")


class EnumClass(enum.EnumMeta):
    """The class of enum classes."""

    _descriptor: Descriptor
    _by_name: dict[str, Any]
    _by_number: dict[int, Any]
    _value_descriptors: dict[int, Descriptor]  # By number. Among aliases, the first wins.
    _unrecognized: Any
    _reduction: Callable[[], tuple[object, ...]]

    def __getitem__(cls, name: str) -> Any:
        if name not in cls._member_map_:
            suggestion = nearest(name, cls._member_map_) if isinstance(name, str) else None
            raise NotFoundError(
                f"there is no value {brief(name)}", path=cls._descriptor.full_name, suggestion=suggestion
            )
        return cls._member_map_[name]

    def __dir__(cls) -> list[str]:  # Some versions of Python list only the members.
        return sorted({*super().__dir__(), *(name for name in (*vars(Enum), *vars(cls)) if name[0] != "_")})


class Enum(enum.IntEnum, metaclass=EnumClass):
    """Base of all synthesized enums, and of the cases of oneofs.

    An open enum also has `UNRECOGNIZED`, which Java-style getters return for a number that the schema lacks.
    It is left out of iteration, has no number and cannot be set.
    """

    def getNumber(self) -> int:
        """Return the value's number in the schema."""
        if self == _UNRECOGNIZED:
            reason = "UNRECOGNIZED has no number; read the field with its get...Value() accessor"
            raise ArgumentValueError(reason, path=type(self)._descriptor.full_name)
        return int(self)

    def getValueDescriptor(self) -> Descriptor:
        """Return this value's `EnumValueDescriptor`."""
        number, descriptor = self.getNumber(), self.getDescriptor()
        if not hasattr(descriptor, "values"):
            raise ArgumentValueError("the case of a oneof has no value descriptor", path=descriptor.full_name)
        return type(self)._value_descriptors[number]

    def getDescriptorForType(self) -> Descriptor:
        """Return the enum's descriptor."""
        return self.getDescriptor()

    def toString(self) -> str:
        """Return the value's name."""
        return self.name

    def equals(self, other: object) -> bool:
        """Say whether the other is this very value. `==` also takes its number."""
        return self is other

    @classmethod
    def _check_at(cls, path: str) -> Check:
        """Return the function that turns a member, name, number or value descriptor into the number to store."""
        return _enum_check(cls, path)

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ArgumentValueError(f"there is no value {brief(value)}", path=cls._descriptor.full_name)

    @classmethod
    def getDescriptor(cls) -> Descriptor:
        """Return the `EnumDescriptor`; for the cases of a oneof, the `OneofDescriptor`."""
        return cls._descriptor

    @classmethod
    def forNumber(cls: type[_E], number: int) -> _E | None:
        """Return the value with this number, or None."""
        return cls._by_number.get(as_int(number, cls._descriptor.full_name))

    @classmethod
    def valueOf(cls: type[_E], name: Any) -> _E:
        """Return the value with this name, number or `EnumValueDescriptor`; raise ValueError if there is none."""
        path = cls._descriptor.full_name
        member: _E | None
        if isinstance(name, str):
            member = cls._by_name.get(name)
        elif hasattr(name, "number") and hasattr(name, "type"):
            if (found := _why_not_ours(cls, name.type)) is not None:
                reason = f"the descriptor {brief(name.name)} belongs to another type: {found}"
                raise ArgumentValueError(reason, path=path)
            member = cls._by_number[name.number]
        else:
            member = cls.forNumber(name)
        if member is None:
            suggestion = nearest(name, cls._by_name) if isinstance(name, str) else None
            raise ArgumentValueError(f"there is no value {brief(name)}", path=path, suggestion=suggestion)
        return member

    @classmethod
    def values(cls: type[_E]) -> tuple[_E, ...]:
        """Return the values without aliases, and then `UNRECOGNIZED` if the enum is open."""
        return tuple(cls) if cls._unrecognized is None else (*cls, cls._unrecognized)

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return getattr, (type(self), self._name_)


_TAKEN = frozenset({*vars(Enum), *EnumClass.__annotations__, *dir(int), "mro", "name", "value"})


class _Taken(set[str]):
    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or bool(_RESERVED_BY_ENUM.fullmatch(str(name)))


def make_enum(name: str, descriptor: Descriptor, values: Iterable[tuple[str, int]], *, is_open: bool) -> EnumClass:
    """Make an enum class. The caller gives it its module, qualified name, docstring and reduction."""
    taken = _Taken(_TAKEN)
    named = assign_names(((original, (original, number)) for original, number in values), taken)
    members = [(original, python, number) for python, (original, number) in named.items()]
    # The class is named afterwards: enum would take a member `_Name__x` of a class `Name` for private.
    cls: Any = Enum("?", [(python, number) for _, python, number in members])  # type: ignore[call-arg, arg-type]
    cls.__name__ = name
    cls._descriptor = descriptor
    cls._by_name = {original: cls[python] for original, python, _ in members}
    cls._by_number = {int(member): member for member in cls}
    cls._unrecognized = None
    if is_open:
        member = cls._unrecognized = int.__new__(cls, _UNRECOGNIZED)
        member._name_ = free_name("UNRECOGNIZED", taken)
        member._value_ = _UNRECOGNIZED
        setattr(cls, member._name_, member)
        cls._by_name.setdefault("UNRECOGNIZED", member)
    if hasattr(descriptor, "values"):  # The cases of a oneof have no such constants.
        cls._value_descriptors = {value.number: value for value in reversed(descriptor.values)}
        for original, _, number in members:
            if original + "_VALUE" not in taken:
                setattr(cls, original + "_VALUE", number)
    return cls  # type: ignore[no-any-return]


def _why_not_ours(cls: type[Enum], other: Descriptor) -> str | None:
    """Say why the values of an enum, given by its descriptor, are not taken for those of a class."""
    if not (hasattr(other, "values") and hasattr(cls._descriptor, "values")):
        return "one of the two is no enum"
    return why_not_taken(cls._descriptor, other)


def _enum_check(cls: type[Enum], path: str) -> Check:
    name = cls._descriptor.full_name
    in_range = integer_check(path, RANGES["enum"])
    twins: WeakSet[type] = WeakSet()  # The classes that other schemas have for this enum, as far as they were met.

    def number_of_twin(member: enum.Enum) -> int:
        if not (isinstance(member, Enum) and member.getDescriptor().full_name == name):
            raise wrong_type(path, f"a value of {name}", member)
        if type(member) not in twins:
            if (found := _why_not_ours(cls, member.getDescriptor())) is not None:
                reason = f"expected a value of this schema's {name}, got one of another definition: {found}"
                raise ArgumentTypeError(reason, path=path)
            twins.add(type(member))
        if member == _UNRECOGNIZED:
            raise ArgumentValueError(f"expected a value of {name}, got {brief(member.name)}", path=path)
        return int(member)

    def check(value: Any) -> object:
        if type(value) is cls and value is not cls._unrecognized:
            return value._value_
        if isinstance(value, enum.Enum) and type(value) is not cls:
            return number_of_twin(value)
        if value is None or isinstance(value, (bool, float, bytes)):
            raise wrong_type(path, f"a member, name or number of {name}", value)
        if cls._unrecognized is not None and type(value) is not cls and hasattr(value, "__index__"):
            return in_range(value)
        try:
            return (value if type(value) is cls else cls.valueOf(value)).getNumber()
        except ArgumentValueError as error:
            reason = f"expected a value of {name}, got {brief(value.name if type(value) is cls else value)}"
            raise ArgumentValueError(reason, path=path, suggestion=error.suggestion) from None
        except TypeError:
            raise wrong_type(path, f"a member, name or number of {name}", value) from None

    return check
