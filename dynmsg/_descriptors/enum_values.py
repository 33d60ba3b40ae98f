"""The names and numbers of an enum, as the formats look them up."""

from __future__ import annotations

from dynmsg._descriptors.engine import Descriptor, custom_json_name
from dynmsg._first_use import lazy


class EnumValues:
    """The tables of one enum, which all fields of that type share. For None, they are empty."""

    def __init__(self, descriptor: Descriptor | None) -> None:
        self._values = () if descriptor is None else descriptor.values

    @lazy
    def numbers(self) -> dict[str, int]:
        return {value.name: value.number for value in self._values}

    @lazy
    def names(self) -> dict[int, str]:
        """The names by number. Among aliases, the first name wins."""
        return {number: name for name, number in reversed(self.numbers.items())}

    @lazy
    def json_numbers(self) -> dict[str, int]:
        """The numbers by the names that the option `pb.enumvalue.json` gives the values."""
        named = ((custom_json_name(value), value.number) for value in self._values)
        return {name: number for name, number in named if name is not None and name not in self.numbers}

    @lazy
    def json_names(self) -> dict[int, str]:
        """The names that JSON writes for the numbers. Among aliases, the first custom name wins."""
        return self.names | {number: name for name, number in reversed(self.json_numbers.items())}

    @lazy
    def numbers_by_lower_name(self) -> dict[str, set[int]]:
        numbers: dict[str, set[int]] = {}
        for name, number in self.numbers.items():
            numbers.setdefault(name.lower(), set()).add(number)
        return numbers
