"""Editing a text of any syntax so that it holds another message, and taking each moved value's text along.

A first pass writes the difference, in which a value that has moved is deleted and written afresh. Then its old text is
pasted over that, with the comments above and after it. Whatever else became of the value is another such edit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._descriptors.model import TypeModel
from dynmsg._errors import EncodeError, ParseError
from dynmsg._formats.layout.comparing import are_same, reads_as
from dynmsg._formats.layout.guide import Guide, Leftovers
from dynmsg._formats.layout.splicer import Splicer, reindented
from dynmsg._formats.layout.spots import Pasted, Spot, Spots
from dynmsg._formats.layout.trails import Move, MoveSource, Trail, moves_on
from dynmsg._losses import refuse_unless_allowed

_V = TypeVar("_V")  # What a syntax knows of a value in its text.

_Transplant = tuple[Move, Spot[_V]]  # A move, with the spot of its source in the old text.


@dataclass
class Rewriter(Generic[_V]):
    """A subclass knows one syntax, and has `parse`, `edited` and `spots`.

    Attributes:
        keep_zeros: A field without presence cannot tell "set to zero" from "deleted". With this it stays and shows
            the zero, and without, it goes.
        ignore_unknown: Whether the text may have names that the schema lacks. They stay with their message.
        in_place: Whether the result replaces the only copy of the text's comments.
    """

    model: TypeModel
    keep_zeros: bool = True
    ignore_unknown: bool = False
    in_place: bool = False

    def parse(self, text: str) -> Raw:
        raise NotImplementedError

    def edited(self, text: str, old: RawMessage, new: RawMessage, guide: Guide) -> str:
        """Return the text with the difference written into it, after checking that it parses to `new`."""
        raise NotImplementedError

    def spots(self, text: str) -> Spots[_V] | None:
        """Return None for a text that is blank."""
        raise NotImplementedError

    def rewrite(self, text: str, new: RawMessage, old: RawMessage | None = None, trail: Trail | None = None) -> str:
        """Return a text that parses to `new` and keeps every byte of this one that the difference does not concern.

        Args:
            old: What the text parses to, if the caller knows.
            trail: What the edit did. Without it, values are matched by their content.

        Raises:
            ParseError: The text does not parse.
            EncodeError: No text can hold the message.
            LossError: A comment or a skipped name might be lost.
        """
        if old is None:
            old = self.parse(text)
        if trail is None:
            trail = Trail("unknown")
        if not trail.below and are_same(self.model, old, new):
            return text

        # Write the difference. Moves are looked for only if the text may have more than the message does.
        has_comments = "#" in text
        leftovers = Leftovers() if has_comments or self.ignore_unknown else None
        guide = Guide(trail, trail.fate or "edited", leftovers)
        result = self.edited(text, old, new, guide)

        # Find what has moved.
        moves = list(moves_on(trail))
        if leftovers:
            moves += leftovers.moves.values()
            moves += _take_equal_values(leftovers)
            if self.ignore_unknown:
                self._refuse_doubts(text, leftovers)
        if not moves:
            return result
        before, after = self.spots(text), self.spots(result)
        if before is None or after is None:
            return result
        transplants = list(_transplants(moves, before, after, has_comments))

        # The comments around those values must not stay behind, so the difference is written again without them.
        stripped = _without_comments(before, transplants)
        if stripped != text:
            if leftovers:
                guide = guide._replace(leftovers=Leftovers())
            result = self.edited(stripped, old, new, guide)

        # Paste the old texts. They hold the old values, so what else became of those is written last.
        try:
            result, written, rest = self._pasted(result, before, transplants, verbatim=True)
        except ParseError:  # As when an alias now comes before its anchor.
            result, written, rest = self._pasted(result, before, transplants, verbatim=False)
        return self.rewrite(result, new, written, rest)

    def check(self, text: str, wanted: RawMessage, name: str, hint: str = "") -> None:
        """Raise an `EncodeError` unless an edited text holds a message. `name` is what the error calls the text."""
        try:
            written = self.parse(text)
        except ParseError as error:
            raise EncodeError(f"the edited {name} would not parse: {error.reason}", path=error.path) from error
        if not reads_as(self.model, written, wanted):
            raise EncodeError(f"the edited {name} would not equal the message{hint}")

    def _pasted(
        self, text: str, before: Spots[_V], transplants: list[_Transplant[_V]], *, verbatim: bool
    ) -> tuple[str, RawMessage, Trail]:
        """Return the text with the old texts in it, what that parses to, and the trail from there."""
        spots = self.spots(text)
        assert spots is not None
        rest = Trail()
        for (source, target, trail), origin in transplants:
            spot = spots.find(target)
            assert spot is not None
            pasted = Pasted.NOTHING
            if source.is_same_type:
                pasted = spots.paste(spot, before, origin, verbatim=verbatim)
            if pasted is not Pasted.NOTHING:
                trail.rebase(source.route, target)
                rest.at(target[:-1]).below[target[-1]] = Trail(trail.fate, trail.below, trail.origins)
            if not source.is_copy:
                left_behind = before.comments_in(origin, with_value=pasted is not Pasted.TEXT)
                _add_comments(spots, spot, before, origin, left_behind)
        result = spots.splicer.result()
        return result, self.parse(result), rest.pruned()

    def _refuse_doubts(self, text: str, leftovers: Leftovers) -> None:
        """Refuse to drop skipped names with a value, unless it surely is the one that was deleted."""
        for spots, spot, doubt in self._doubts(text, leftovers):
            if skipped := spots.skipped_in(spot):
                reason = f"it is unclear {doubt}, so what was skipped may be lost: {skipped.reason}"
                instead = "say what is meant in statements"
                refuse_unless_allowed("unknown", reason, path=spot.field.key, instead=instead)
                return

    def _doubts(self, text: str, leftovers: Leftovers) -> Iterator[tuple[Spots[_V], Spot[_V], str]]:
        """Yield each old value whose fate is a guess, with what is unclear about it."""
        new_types = {loose.field.value_field.type_name for loose in leftovers.come.values()}
        perhaps_moved = [
            route
            for route, loose in leftovers.gone.items()
            if route in leftovers.unexplained and loose.field.value_field.type_name in new_types
        ]
        if not perhaps_moved and not leftovers.rivals:
            return
        spots = self.spots(text)
        if spots is None:
            return
        for route in perhaps_moved:
            if spot := spots.find(route):
                yield spots, spot, "whether a value was deleted, or moved and changed"
        for route, rival_route in leftovers.rivals.items():
            spot, rival = spots.find(route), spots.find(rival_route)
            if spot and rival and spots.without_space(spot) != spots.without_space(rival):
                yield spots, spot, "which element is which"
                yield spots, rival, "which element is which"


def _take_equal_values(leftovers: Leftovers) -> list[Move]:
    """Return a move for each value that is gone from one place and new in one other, and take it off the leftovers."""
    times_gone = Counter(loose.identity for loose in leftovers.gone.values())
    times_come = Counter(loose.identity for loose in leftovers.come.values())
    sources = {loose.identity: route for route, loose in leftovers.gone.items()}
    moves = []
    for target, (_, identity) in list(leftovers.come.items()):
        if times_gone[identity] == 1 and times_come[identity] == 1:
            del leftovers.come[target]
            leftovers.unexplained.discard(sources[identity])
            moves.append(Move(MoveSource(sources[identity]), target, Trail()))
    return moves


def _transplants(
    moves: list[Move], before: Spots[_V], after: Spots[_V], has_comments: bool
) -> Iterator[_Transplant[_V]]:
    """Yield the moves that have a text at both ends, and may have something in it that the value lacks."""
    for move in moves:
        origin = before.find(move.source.route)
        if origin is None or after.find(move.target) is None:
            # A whole list has no one place in the text format, so its elements move one by one.
            parts = move.trail.parts.items()
            element_moves = [Move(trail.source, (*move.target, step), trail) for step, trail in parts if trail.source]
            yield from _transplants(element_moves, before, after, has_comments)
        elif has_comments or origin.field.holds_messages:
            yield move, origin


def _without_comments(spots: Spots[_V], transplants: list[_Transplant[_V]]) -> str:
    """Return a text without the comments above and after the values that leave."""
    splicer = Splicer(spots.splicer.source)
    leaving = {spot.start: spot for move, spot in transplants if not move.source.is_copy}
    for spot in leaving.values():
        splicer.replace(*splicer.comments_above(spot.start, spot.following), "")
        splicer.replace(*splicer.comments_after(spot.start, spot.end), "")
    return splicer.result()


def _add_comments(spots: Spots[_V], spot: Spot[_V], before: Spots[_V], origin: Spot[_V], inner: list[str]) -> None:
    """Put the comments around a value's old place around its new one. Those that fit nowhere else go above."""
    old, new = before.splicer, spots.splicer
    start, end = old.comments_above(origin.start, origin.following)
    above = old.source[start:end].splitlines() + inner
    start, end = old.comments_after(origin.start, origin.end)
    after = old.source[start:end]
    line_end = new.line_end(spot.end)
    if after and line_end is not None and spots.takes_comment(spot):
        new.insert(line_end, reindented(after, old.indent(origin.start), new.indent(spot.start)))
    else:
        above += after.splitlines()
    new.add_comments(spot.start, [line.strip() for line in above if line.strip()])
