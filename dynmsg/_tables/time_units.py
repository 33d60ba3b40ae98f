"""Choosing Arrow's unit for the times and the durations of a column.

Arrow counts in 64 bits. Nanoseconds then reach only the years 1677 to 2262, and not 1 and 9999, which often stand for
"never". Microseconds reach every year, but lack three digits.
"""

from __future__ import annotations

from collections.abc import Iterable

from dynmsg._tables.cells import TIMES, Kind, element_kind

Route = tuple[str, ...]  # A column's name, and the names of the fields that lead from its cells down to times.
_MOST_NANOSECONDS = 2**63 - 1


class TimeUnits:
    """What is known about the times in some rows. Each field of a struct has a unit of its own.

    Attributes:
        fine: The routes that have a value which microseconds do not hold.
        far: The routes that are in microseconds, since they have a value which nanoseconds do not reach.
    """

    def __init__(self) -> None:
        self.fine: set[Route] = set()
        self.far: set[Route] = set()

    def unit(self, route: Route) -> str:
        return "us" if route in self.far else "ns"

    def learn(self, route: Route, kind: Kind, values: Iterable[object]) -> None:
        """Take note of some cells of one kind. Those that are None have nothing to tell."""
        if kind in TIMES:
            times = [value for value in values if isinstance(value, int)]
            if any(time % 1000 for time in times):
                self.fine.add(route)
            if max(map(abs, times), default=0) > _MOST_NANOSECONDS:
                self.far.add(route)
        elif not isinstance(kind, tuple) or not time_routes(route, kind):
            return
        elif kind[0] == "struct":
            structs = [value for value in values if isinstance(value, dict)]
            for name, part in kind[1]:
                self.learn((*route, name), part, [struct.get(name) for struct in structs])
        else:
            elements = [element for value in values if isinstance(value, list) for element in value]
            if kind[0] == "map":
                elements = [element for _, element in elements]
            self.learn(route, element_kind(kind), elements)

    def converted(self, route: Route, kind: Kind, value: object) -> object:
        """Return a cell with each of its times in the unit of its route."""
        if value is None:
            return None
        if not isinstance(kind, tuple):
            is_far = kind in TIMES and route in self.far
            return value // 1000 if is_far and isinstance(value, int) else value
        if kind[0] == "struct":
            assert isinstance(value, dict)
            return {name: self.converted((*route, name), part, value.get(name)) for name, part in kind[1]}
        assert isinstance(value, list)
        if kind[0] == "list":
            return [self.converted(route, kind[1], element) for element in value]
        return [(key, self.converted(route, kind[2], element)) for key, element in value]


def time_routes(route: Route, kind: Kind) -> list[Route]:
    """Return the routes to the times that a kind has."""
    if not isinstance(kind, tuple):
        return [route] if kind in TIMES else []
    if kind[0] == "struct":
        return [found for name, part in kind[1] for found in time_routes((*route, name), part)]
    return time_routes(route, kind[-1])
