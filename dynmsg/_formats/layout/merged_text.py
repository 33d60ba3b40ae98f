"""The text of a merged message, with the layout and the comments of both sides, and with git's markers at conflicts.

The message itself is merged by field. Mostly, merging the three texts by line gives a text that holds just that.
Where it does not, each text is first edited so that it holds the merged message. They then differ only in layout and
comments, and are merged by line again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._descriptors.model import model_of
from dynmsg._errors import Error, brief, collected_warnings
from dynmsg._first_use import lazy
from dynmsg._formats.alignment import align
from dynmsg._formats.layout.comparing import reads_as
from dynmsg._formats.layout.merged_lines import (
    LineMerge,
    LinesClash,
    differing_lines,
    ended,
    is_code,
    lines_of,
    newline_of,
    split_line,
)
from dynmsg._formats.layout.trails import Trail
from dynmsg._losses import refuse_unless_allowed


class MergeTarget(NamedTuple):
    """A merged message, and the trail to it from each of the three."""

    message: RawMessage
    trails: Sequence[Trail]


class TextMerger:
    """Merges the texts of the base, ours and theirs. A text that is in another syntax than ours is None.

    Args:
        messages: What each of the three holds.
        parse, rewrite: Those of our syntax.
    """

    def __init__(
        self,
        texts: Sequence[str | None],
        messages: Sequence[RawMessage],
        parse: Callable[[str], Raw],
        rewrite: Callable[..., str],
    ) -> None:
        self._given, self._messages, self._parse, self._rewrite = texts, messages, parse, rewrite
        self._texts = [text and text.replace(newline_of(text), newline_of(texts[1] or "")) for text in texts]
        self._written = [_comments_in(text) - _comments_in(texts[0]) for text in texts[1:]]  # By each side.

    def text_of(self, target: MergeTarget) -> str:
        """Return the text for a merge without conflicts."""
        base, ours, theirs = self._given
        assert ours is not None
        if theirs is not None and theirs in (base, ours):
            return ours
        if theirs is not None and base == ours:
            return theirs
        text = self._by_lines(target, takes_theirs=False)
        return self._with_lost_comments(self._by_way_of_edits(target) if text is None else text, target, "")

    def with_markers(self, as_ours: MergeTarget, as_theirs: MergeTarget) -> str:
        """Return a text that has both outcomes of the conflicts, with markers around the lines in which they differ."""
        our_text = self._by_lines(as_ours, takes_theirs=False)
        their_text = None if our_text is None else self._by_lines(as_theirs, takes_theirs=True)
        if our_text is None or their_text is None:  # Both must come the same way, or they would differ in more.
            our_text, their_text = self._by_way_of_edits(as_ours), self._by_way_of_edits(as_theirs)
            our_text, their_text = (
                self._with_comments_of_kept_lines(1, our_text, as_ours, their_text),
                self._with_comments_of_kept_lines(2, their_text, as_theirs, our_text),
            )
        ours, theirs = lines_of(self._with_lost_comments(our_text, as_ours, their_text)), lines_of(their_text)
        newline = newline_of(their_text)
        lines: list[str] = []
        done = 0
        for our_gap, their_gap in differing_lines(ours, theirs):
            lines += ours[done : our_gap.start]
            done = our_gap.stop
            our_part, their_part = ours[our_gap.start : our_gap.stop], theirs[their_gap.start : their_gap.stop]
            if not any(map(is_code, (*our_part, *their_part))):
                lines += dict.fromkeys((*our_part, *their_part))
                continue
            lines += ["<<<<<<< ours", *self._without_comments_of(1, our_part, their_part), "======="]
            lines += [*self._without_comments_of(0, their_part, our_part), ">>>>>>> theirs"]
        return "".join(ended(lines, newline) + ours[done:])

    def _without_comments_of(self, side: int, lines: list[str], its_lines: list[str]) -> Iterator[str]:
        """In a conflict, what one side says of its value stays with that value."""
        its_own = (self._written[side] - self._written[1 - side]) & _comments_in("".join(its_lines))
        for line in map(split_line, lines):
            comment = "".join(remark for remark in line.remarks if remark.strip() not in its_own)
            if line.code or comment or not line.comment:
                yield line.code + comment + line.end

    def _with_comments_of_kept_lines(self, side: int, text: str, target: MergeTarget, other_text: str) -> str:
        """What the other side has deleted with its comments has those again in this side's half of the conflict."""
        source = lines_of(self._texts[side] or "")
        missing = _comments_in(self._texts[side]).keys() - _comments_in(text).keys()
        ours, others = (Counter(split_line(line).code.strip() for line in lines_of(own)) for own in (text, other_text))
        only_here = ours - others
        wanted: set[str] = set()
        pending: list[str] = []  # The comments since the last line of code.
        for line in map(split_line, source if missing else ()):
            pending += [remark.strip() for remark in line.remarks]
            if code := line.code.strip():
                wanted.update(pending if code in only_here else ())
                pending = []
        if wanted & missing and self._holds(restored := _with_comments(text, source, wanted & missing)[0], target):
            return restored
        return text

    def _holds(self, text: str, target: MergeTarget) -> bool:
        try:
            with collected_warnings():
                return reads_as(model_of(type(target.message)), self._parse(text), target.message)
        except Error:
            return False

    @lazy
    def _lines(self) -> LineMerge | None:
        base, ours, theirs = self._texts
        return None if base is None or ours is None or theirs is None else LineMerge(base, ours, theirs)

    def _by_lines(self, target: MergeTarget, *, takes_theirs: bool) -> str | None:
        with suppress(LinesClash):
            text = self._lines.text(is_strict=True, takes_theirs=takes_theirs) if self._lines else None
            if text is not None and self._holds(text, target):
                return text
        return None

    def _by_way_of_edits(self, target: MergeTarget) -> str:
        def edited(index: int) -> str:
            old, trail = self._messages[index], target.trails[index]
            return self._rewrite(self._texts[index], target.message, old=old, trail=trail, keep_zeros=False)

        ours = edited(1)
        if self._texts[2] is None:
            return ours
        theirs = edited(2)
        # Without a text of the base, every comment counts as new.
        base = edited(0) if self._texts[0] else _without_comments(ours)
        if theirs in (base, ours):
            return ours
        lines = LineMerge(base, ours, theirs)
        lines.follow_moves()
        if self._holds(text := lines.text(), target):
            return text
        lines.drop_their_code()
        return text if self._holds(text := lines.text(), target) else ours

    def _with_lost_comments(self, text: str, target: MergeTarget, elsewhere: str) -> str:
        """Put back what a side has written beside something that is gone, after the nearest line that is left."""
        for source, written in zip(self._texts[1:], self._written, strict=True):
            lost = written.keys() - _comments_in(f"{text}\n{elsewhere}").keys() if written else set()
            if source is None or not lost:
                continue
            in_place, at_end = _with_comments(text, lines_of(source), lost)
            if self._holds(in_place, target):
                text = in_place
            elif self._holds(at_end, target):
                text = at_end
            else:
                refuse_unless_allowed("comments", f"the merged text has no place for the comment {brief(min(lost))}")
        return text


def _comments_in(text: str | None) -> Counter[str]:
    lines = (line for line in lines_of(text or "") if "#" in line) if text and "#" in text else ()
    return Counter(remark.strip() for line in lines for remark in split_line(line).remarks)


def _without_comments(text: str) -> str:
    lines = map(split_line, lines_of(text))
    return "".join(code + end for code, comment, end in lines if code or not comment)


def _with_comments(text: str, source: list[str], comments: set[str]) -> tuple[str, str]:
    """Return a text with some comments of another: about where they stood there, and else at its end."""
    newline = newline_of(text)
    lines = ended(lines_of(text), newline)
    pairs = align([split_line(line).code for line in source], [split_line(line).code for line in lines])
    positions = {i: j for i, j in pairs if is_code(source[i])}
    added: dict[int, list[str]] = {}  # By the index of the line that they follow.
    position = -1
    for index, line in enumerate(source):
        position = positions.get(index, position)
        comment = "".join(remark for remark in split_line(line).remarks if remark.strip() in comments)
        if comment and index in positions:
            lines[position] = lines[position].rstrip("\r\n") + comment + newline
        elif comment:
            indent = line[: len(line) - len(line.lstrip())]
            added.setdefault(position, []).append(indent + comment.strip() + newline)
    in_place = added.get(-1, []) + [own for index, line in enumerate(lines) for own in (line, *added.get(index, ()))]
    return "".join(in_place), "".join([*lines, *(line.lstrip() for group in added.values() for line in group)])
