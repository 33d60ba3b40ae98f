"""What is in a dataset of `Example`s: the kind, the lengths and the range of each feature."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dynmsg import Document
from dynmsg._displayed import DisplayedList
from dynmsg._errors import Error, brief, located, warn
from dynmsg._messages.interface import Message, to_raw
from dynmsg._packs.tensorflow.arguments import checked_as, type_name
from dynmsg._packs.tensorflow.examples.example_tables import ExampleSource, examples_in
from dynmsg._tensors.plain_numbers import as_printed

_BINS = 20  # At most.
_HELD = 4096  # Numbers are added up in batches of this size.


def features(source: ExampleSource) -> list[dict[str, Any]]:
    """Describe each feature of some `Example`s or `SequenceExample`s, in one pass and in constant memory.

    The source is as for `examples_to_table`. A feature that has values of two kinds is described once for each.

    Each description has:
        name, kind: The kind is `int64`, `float` or `bytes`, or None if the feature never has one.
        is_sequence: Whether it is a list of features, in a `SequenceExample`.
        records: How many have it.
        lengths: The fewest and the most values in one feature.
        min, max, mean: Of the finite numbers, or None if there are none. `not_finite` counts the others.
        histogram: The `counts` of bins of one `width`, of which the first begins at `start`.
    """
    examples = examples_in(source, None)
    try:
        found = _statistics_of(examples)
    except Error as error:
        raise located(error, file=examples.current_file if isinstance(examples, Document) else None) from None
    for (name, _), count in Counter(key[:2] for key in found if key[2]).items():
        if count > 1:
            warn(None, f"the feature {brief(name)} has values of {count} kinds, which no parser takes together")
    descriptions = DisplayedList()
    for name, is_sequence, kind in sorted(found, key=lambda key: (key[0], key[1], str(key[2]))):
        identity = {"name": name, "kind": kind.removesuffix("_list") if kind else None, "is_sequence": is_sequence}
        descriptions.append(identity | found[name, is_sequence, kind].result())
    return descriptions


def _statistics_of(examples: Iterable[Message]) -> dict[tuple[str, bool, str | None], _Statistics]:
    """Return the figures by a feature's name, whether it is a sequence, and its kind."""
    found: dict[tuple[str, bool, str | None], _Statistics] = {}
    for number, example in enumerate(examples):
        for name, is_sequence, feature in _features_in(checked_as(example, "Example", "SequenceExample")):
            kind = feature.WhichOneof("kind")
            if (key := (name, is_sequence, kind)) not in found:
                found[key] = _Statistics(kind)
            found[key].add(number, getattr(feature, kind).value if kind else ())
    return found


def _features_in(example: Message) -> Iterator[tuple[str, bool, Any]]:
    """Yield each of the engine's features after its name, and whether it is a step of a sequence."""
    raw = to_raw(example)
    is_sequence = type_name(example) == "SequenceExample"
    for name, feature in (raw.context if is_sequence else raw.features).feature.items():
        yield name, False, feature
    if is_sequence:
        for name, steps in raw.feature_lists.feature_list.items():
            for feature in steps.feature:
                yield name, True, feature


class _Statistics:
    """The figures of one feature. The histogram's bins double in width whenever the range outgrows them."""

    def __init__(self, kind: str | None) -> None:
        self._is_float = kind == "float_list"
        self._is_number = kind in ("float_list", "int64_list")
        self._records = 0
        self._latest_record = -1
        self._shortest, self._longest = math.inf, 0
        self._held: list[float] = []  # The numbers that are not added up yet.
        self._count = 0
        self._not_finite = 0
        self._low, self._high = math.inf, -math.inf
        self._total: float = 0
        self._width: float = 2.0**-149 if self._is_float else 1
        self._bins: Counter[float] = Counter()  # By a number's quotient by the width.

    def add(self, record: int, values: Sequence[float]) -> None:
        if record != self._latest_record:
            self._records += 1
            self._latest_record = record
        length = len(values)
        self._shortest, self._longest = min(self._shortest, length), max(self._longest, length)
        if self._is_number:
            self._held += values[:]
            if len(self._held) >= _HELD:
                self._add_up()

    def _add_up(self) -> None:
        numbers = list(filter(math.isfinite, self._held)) if self._is_float else self._held
        self._not_finite += len(self._held) - len(numbers)
        self._held = []
        if not numbers:
            return
        self._count += len(numbers)
        self._total += sum(numbers)
        self._low, self._high = min(self._low, min(numbers)), max(self._high, max(numbers))
        self._widen_bins()
        width = self._width
        self._bins.update(number // width for number in numbers)

    def _widen_bins(self) -> None:
        finest = max(-self._low, self._high) * 2.0**-24 if self._is_float else 0  # As a float tells numbers apart.
        factor = 1
        while (width := self._width * factor) < finest or self._high // width - self._low // width >= _BINS:
            factor *= 2
        wider: Counter[float] = Counter()
        for index, count in self._bins.items():
            wider[index // factor] += count
        self._bins = wider
        self._width = width

    def result(self) -> dict[str, object]:
        self._add_up()
        facts: dict[str, object] = {"records": self._records, "lengths": [self._shortest, self._longest]}
        if not self._count:
            return facts | {"min": None, "max": None, "mean": None, "not_finite": self._not_finite, "histogram": None}
        kind = "float" if self._is_float else "int64"
        first, last = int(min(self._bins)), int(max(self._bins))
        counts = [self._bins[index] for index in range(first, last + 1)]
        return facts | {
            "min": as_printed(self._low, kind),
            "max": as_printed(self._high, kind),
            "mean": self._total / self._count,
            "not_finite": self._not_finite,
            "histogram": {"start": first * self._width, "width": self._width, "counts": counts},
        }
