"""Editing a text of any syntax so that it holds another message, and taking each moved value's text along.

A first pass writes the difference, in which a value that has moved is deleted and written afresh. Then its old text is
pasted over that, with the comments above and after it. Whatever else became of the value is another such edit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import TypeModel
from dynmsg._errors import ParseError
from dynmsg._formats.layout import matching
from dynmsg._formats.layout.splicer import Splicer
from dynmsg._formats.layout.spots import Spot, Spots, without_space
from dynmsg._formats.layout.trails import Guide, Leftovers, Move, MoveSource, Trail, moves_on
from dynmsg._losses import refuse_unless_allowed

_V = TypeVar("_V")


_Transplant = tuple[Move, Spot[_V]]  # With the spot of its source.


@dataclass
class Rewriter(Generic[_V]):
    """A subclass knows one syntax.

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

    def edited(self, text: str, old: Raw, new: Raw, guide: Guide) -> str:
        """Return the text with the difference written into it, after checking that it parses to `new`."""
        raise NotImplementedError

    def spots(self, text: str) -> Spots[_V] | None:
        """Return None for a text that is blank."""
        raise NotImplementedError

    def rewrite(self, text: str, new: Raw, old: Raw = None, trail: Trail | None = None) -> str:
        """Return a text that parses to `new` and keeps every byte of this one that the difference does not concern.

        Args:
            old: What the text parses to, if the caller knows.
            trail: What the edit did. Without it, values are matched by their content.

        Raises:
            ParseError: The text does not parse.
            EncodeError: No text can hold the message.
            LossError: A comment or a skipped name might be lost.
        """
        old, trail = self.parse(text) if old is None else old, trail or Trail("unknown")
        if not trail.below and matching.are_same(self.model, old, new):
            return text
        has_comments = "#" in text
        leftovers = Leftovers() if has_comments or self.ignore_unknown else None
        guide = Guide(trail, trail.fate or "edited", leftovers)
        result = self.edited(text, old, new, guide)
        moves = list(moves_on(trail))
        if leftovers:
            moves += [*leftovers.moves.values(), *_equal_values(leftovers)]
        if leftovers and self.ignore_unknown:
            self._refuse_doubts(text, leftovers)
        before, after = (self.spots(text), self.spots(result)) if moves else (None, None)
        if before is None or after is None:
            return result
        transplants = list(_transplants(moves, before, after, has_comments))
        stripped = _without_comments(before, transplants)
        if stripped != text:
            result = self.edited(stripped, old, new, guide._replace(leftovers=leftovers and Leftovers()))
        try:
            result, written, rest = self._pasted(result, before, transplants, verbatim=True)
        except ParseError:  # As when an alias now comes before its anchor.
            result, written, rest = self._pasted(result, before, transplants, verbatim=False)
        return self.rewrite(result, new, written, rest)

    def _pasted(
        self, text: str, before: Spots[_V], transplants: list[_Transplant[_V]], *, verbatim: bool
    ) -> tuple[str, Raw, Trail]:
        """Return the text with the old texts in it, what that parses to, and the trail from there."""
        spots, rest = self.spots(text), Trail()
        assert spots is not None
        for (source, target, trail), origin in transplants:
            spot = spots.find(target)
            assert spot is not None
            is_pasted = has_comments = False
            if source.is_same_type:
                is_pasted, has_comments = spots.paste(spot, before, origin, verbatim=verbatim)
            if is_pasted:
                trail.rebase(source.route, target)
                rest.at(target[:-1]).below[target[-1]] = Trail(trail.fate, trail.below, trail.origins)
            if not source.is_copy:
                _add_comments(spots, spot, before, origin, before.comments_in(origin, with_value=not has_comments))
        result = spots.splicer.result()
        return result, self.parse(result), rest.pruned()

    def _refuse_doubts(self, text: str, leftovers: Leftovers) -> None:
        """Refuse to drop skipped names with a value, unless it surely is the one that was deleted."""
        new_types = {loose.field.value_field.type_name for loose in leftovers.come.values()}
        doubtful = [
            route
            for route, loose in leftovers.gone.items()
            if route in leftovers.unexplained and loose.field.value_field.type_name in new_types
        ]
        spots = self.spots(text) if doubtful or leftovers.rivals else None
        if spots is None:
            return
        suspects = [(spots.find(route), "whether a value was deleted, or moved and changed") for route in doubtful]
        for routes in leftovers.rivals.items():
            one, other = map(spots.find, routes)
            if one and other and without_space(spots, one) != without_space(spots, other):
                suspects += [(spot, "which element is which") for spot in (one, other)]
        for spot, doubt in suspects:
            if spot and (skipped := spots.skipped_in(spot)):
                reason = f"it is unclear {doubt}, so what was skipped may be lost: {skipped.reason}"
                instead = "say what is meant in statements"
                refuse_unless_allowed("unknown", reason, path=spot.field.key, instead=instead)
                return


def _equal_values(leftovers: Leftovers) -> Iterator[Move]:
    """Yield a move for each value that is gone from one place and new in one other, and take it off the leftovers."""
    gone, come = (Counter(loose.identity for loose in side.values()) for side in (leftovers.gone, leftovers.come))
    sources = {loose.identity: route for route, loose in leftovers.gone.items()}
    for target, (_, identity) in list(leftovers.come.items()):
        if gone[identity] == come[identity] == 1:
            del leftovers.come[target]
            leftovers.unexplained.discard(sources[identity])
            yield Move(MoveSource(sources[identity]), target, Trail())


def _transplants(
    moves: list[Move], before: Spots[_V], after: Spots[_V], has_comments: bool
) -> Iterator[_Transplant[_V]]:
    """Yield the moves that have a text at both ends, and something in it that the value lacks."""
    for move in moves:
        source = before.find(move.source.route)
        if source is None or after.find(move.target) is None:
            # A whole list has no one place in the text format, so its elements move one by one.
            parts = (
                Move(trail.source, (*move.target, step), trail)
                for step, trail in move.trail.parts.items()
                if trail.source
            )
            yield from _transplants(list(parts), before, after, has_comments)
        elif has_comments or source.field.holds_messages:
            yield move, source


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
    splicer, old = spots.splicer, before.splicer
    above = old.source[slice(*old.comments_above(origin.start, origin.following))].splitlines() + inner
    after = old.source[slice(*old.comments_after(origin.start, origin.end))]
    line_end = splicer.line_end(spot.end)
    if after and line_end is not None and spots.takes_comment(spot):
        splicer.replace(
            line_end, line_end, splicer.indented(after, old.indent(origin.start), splicer.indent(spot.start))
        )
    else:
        above += after.splitlines()
    splicer.add_comments(spot.start, [line.strip() for line in above if line.strip()])
