"""Choosing the type of a schema that a sample fits best."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from dynmsg._descriptors.engine import Descriptor
from dynmsg._errors import ParseError, Remedy, listed
from dynmsg._files.detect.fit_binary import TagOutline
from dynmsg._files.detect.fit_names import NameOutline
from dynmsg._files.detect.sniff import HEAD, OPENING, comments_of
from dynmsg._files.file_formats import Format
from dynmsg._files.file_names import Hints

_EVIDENCE = 3  # A likely type wins a tie only if it explains this much, or the top level has this many fields.
# With no schema given, a type is more than a guess from this score on. docs/detection.md has the rates that result.
_SURE = 9
_SURE_IF_LIKELY = 7
_SURE_IF_LIKELY_AND_DEEP = 5
_DEEP = 3  # Levels of messages. A few strings side by side fit many types by chance, and such nesting does not.
_VERSION = re.compile(r"\.v[0-9]+(?=\w*\.)")  # Without the alpha or beta that may follow.
_CLEARLY = 2  # By how much a bundled type must beat those of the user's schema.
_MARGIN = 0.5  # It may trail the best by this much, since a bytes field earns less for a word than a string does.


class Fit(NamedTuple):
    """How well a type fits: how much of the sample it explains, and the cost of what contradicts it."""

    name: str
    explained: float
    cost: float

    @property
    def score(self) -> float:
        return self.explained - self.cost

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Ranking:
    """How well each type fits some messages, or the starts of them. `fits` has the best first.

    `chosen` has the types of the schema that the user chose, if any. Another counts only if it fits clearly better.
    """

    def __init__(
        self,
        samples: Sequence[bytes],
        format: Format,
        types: Collection[Descriptor],
        likely: Sequence[str],
        named: Hints,
        chosen: Container[str] = (),
    ) -> None:
        outline: TagOutline | NameOutline
        if format.is_text:
            outline = NameOutline(format, map(_opening, samples))
        else:
            outline = TagOutline((memoryview(sample), False) for sample in samples)
        self.has_content = bool(outline)
        self._width = len(outline.columns)
        fits = (Fit(type.full_name, *outline.fit(type)) for type in types if not type.GetOptions().map_entry)
        packages = named.conventions.packages()
        self._from_other_packages = {type.full_name for type in types if type.file.package not in packages}
        self._rank = {name: index - len(likely) for index, name in enumerate(likely)}
        self.fits = sorted(fits, key=lambda fit: (-fit.score, self._rank.get(fit.name, 0), fit.name))
        self._chosen = chosen
        if chosen_scores := [fit.score for fit in self.fits if fit.name in chosen]:
            to_beat = max(0, *chosen_scores) + _CLEARLY
            self.fits = [fit for fit in self.fits if fit.name in chosen or fit.score > to_beat]
        self._is_deep = isinstance(outline, TagOutline) and outline.levels() >= _DEEP
        self._samples = samples
        self._format = format
        self._conventions = named.conventions
        self._file = re.sub("[^a-z0-9]", "", os.path.basename(named.path).lower())

    def fit_of(self, name: str) -> Fit | None:
        return next((fit for fit in self.fits if fit.name == name), None)

    def leaders(self) -> list[Fit]:
        """Return the types that fit best after ties are broken: one, several in a real tie, or none."""
        if not self.fits or self.fits[0].score <= 0:
            return []
        best = self.fits[0]
        close = [fit for fit in self.fits if fit.score >= best.score - _MARGIN and fit.cost <= best.cost]
        tied = [fit for fit in close if fit.score == best.score]
        if named := self._in_file_name(tied):
            tied = close = named
        if versioned := self._of_version_in_urls(close):
            return versioned
        likely = [fit for fit in close if fit.name in self._rank and max(fit.explained, self._width) >= _EVIDENCE]
        if likely and not any(fit.name in self._from_other_packages for fit in tied):
            return likely[:1]
        return [fit for fit in tied if not fit.name.startswith("google.protobuf.")] or tied

    def _in_file_name(self, tied: list[Fit]) -> list[Fit]:
        """Return the types with the longest short name, of four letters or more, that is part of the file's name."""
        lengths = {fit: len(fit.short_name) for fit in tied if fit.short_name.lower() in self._file}
        longest = max([4, *lengths.values()])
        return [fit for fit, length in lengths.items() if length == longest]

    def leaves_no_doubt(self) -> bool:
        """Say whether a likely type explains so much, with nothing against it, that no other needs to be tried."""
        clean = (fit for fit in self.leaders() if fit.name in self._rank and not fit.cost)
        return any(fit.score >= _SURE_IF_LIKELY_AND_DEEP and not self.is_guess(fit.name) for fit in clean)

    def _of_version_in_urls(self, close: list[Fit]) -> list[Fit]:
        """If the types are versions of one, return those of the version that most of the sample's type URLs have."""
        if len(close) < 2 or len({re.sub(_VERSION.pattern + r"\w*", "", fit.name) for fit in close}) > 1:
            return []
        urls = (url for sample in self._samples for url in re.findall(rb"/([\w.]{1,300})", sample[:OPENING]))
        root = close[0].name.partition(".")[0] + "."
        names = [name for url in urls if (name := url.decode()).startswith(root)]
        counts = Counter(version for name in names for version in _VERSION.findall(name))
        votes = {fit: sum(counts[version] for version in _VERSION.findall(fit.name)) for fit in close}
        return [fit for fit in close if votes[fit] == max(1, *votes.values())]

    def is_guess(self, name: str) -> bool:
        """Say whether there is too little evidence for a type."""
        own = self.fit_of(name)
        is_likely = name in self._rank
        has_schema = name in self._chosen
        if own is None:
            return False
        if not self.has_content:
            return len(self.fits) > 1 and not self._is_named_after(name)
        if self._format.is_text:  # Names are evidence, unless many are unknown.
            return not has_schema and own.explained < 4 * own.cost
        enough = _SURE
        if is_likely:
            enough = _SURE_IF_LIKELY_AND_DEEP if self._is_deep else _SURE_IF_LIKELY
        if own.score >= enough and own.explained >= 4 * own.cost:
            return False
        if not own.cost and (self._is_named_after(name) or (is_likely and self._has_telltale())):
            return False
        return not has_schema or any(fit.score > own.score - 1 for fit in self.fits[:8] if fit is not own)

    def _is_named_after(self, name: str) -> bool:
        short = name.rpartition(".")[2].lower()
        if name in self._rank:
            short = re.sub("(?:proto|def)$", "", short)  # A GraphDef is in graph.pb.
        return len(short) >= 4 and short in self._file

    def _has_telltale(self) -> bool:
        words = (bytes([len(word)]) + word.encode() for word in self._conventions.telltales)
        is_own = self._format.name in self._conventions.own_formats
        return is_own or any(word in sample[:HEAD] for word in words for sample in self._samples)

    def better_than(self, name: str) -> list[str]:
        """Return the best types, if they explain more than this one with fewer contradictions, or far more."""
        own = self.fit_of(name)
        if own is None:
            return []
        far_more = max(2 * own.score, own.score + _EVIDENCE)
        better = []
        for fit in self.leaders():
            if fit.score > far_more or (fit.cost < own.cost and fit.score > own.score):
                better.append(fit.name)
        return better

    def choose(self) -> str:
        """Return the name of the one best type. The error's `candidates` are those that tie."""
        names = tuple(fit.name for fit in self.leaders())
        if not self.has_content:
            names = tuple(fit.name for fit in self.fits)
            if names and names[0] in self._rank:
                return names[0]
        if len(names) == 1:
            return names[0]
        advice = "give the type with {type}"
        if not self.has_content:
            reason = "there are no fields to tell the type by"
        elif names:
            reason = f"the content fits {len(names)} types equally well ({listed(names, 8)})"
        else:
            reason = "the content fits no type of the schema"
            advice = "give the file's schema with {schema}, or the type with {type} to see what differs"
        if self.has_content and not self._format.is_text:
            advice += "; {type:raw} reads it by field numbers"
        raise ParseError(reason, remedy=Remedy(advice), candidates=names)


def _opening(text: bytes) -> str:
    """Return the start of a text, from the first line that is not a comment."""
    start = text[:OPENING]
    first_line = len(comments_of(start).rstrip(b" \t"))
    return start[first_line : first_line + HEAD].decode(errors="replace")
