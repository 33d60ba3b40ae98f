"""The three-way merge of texts, line by line, in which a line's comment counts apart from the rest of it.

It knows no syntax and may give a text that is wrong, so `merged_text.py` checks each result by parsing it.
"""

from __future__ import annotations

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dynmsg._formats.alignment import align, follow, gaps

# All up to a `#` that is not in quotes. A quote that is never closed counts as a plain character.
_BEFORE_COMMENT = re.compile(r"""(?:[^"'#]+|"(?:[^"\\]|\\.)*"|'[^']*'|["'])*""")
_MOST_AT_ONCE = 1024  # Lines.
_REMARK = re.compile(r"[ \t]*#+[^#]*?(?=[ \t]*(?:#|$))")


class LinesClash(Exception):
    """One side has written at a line that the other has removed, or perhaps only moved."""


class SplitLine(NamedTuple):
    """`comment` has the spaces before it, and `end` is the line's end."""

    code: str
    comment: str
    end: str

    @property
    def remarks(self) -> list[str]:
        """The parts of its comment, each from the spaces before a `#` on."""
        return _REMARK.findall(self.comment)


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def ended(lines: list[str], newline: str) -> list[str]:
    return [line if line[-1] in "\r\n" else line + newline for line in lines]


def differing_lines(old: list[str], new: list[str]) -> Iterator[tuple[range, range]]:
    """Yield the ranges in which two texts differ. Long stretches that are equal are compared as slices."""

    def matching(i: int, j: int, most: int) -> int:
        done, size = 0, 1
        while done < most and size:
            step = min(size, most - done)
            if old[i + done : i + done + step] == new[j + done : j + done + step]:
                done, size = done + step, min(2 * step, _MOST_AT_ONCE)
            else:
                size = step // 4 if step > 3 else step - 1
        return done

    i = j = 0
    for x, y, length in follow(matching, range(len(old)), range(len(new)), replacing=False):
        if length:
            if (i, j) != (x, y):
                yield range(i, x), range(j, y)
            i, j = x + length, y + length
    for olds, news in gaps(align(old[i:], new[j:]), len(old) - i, len(new) - j):
        yield range(i + olds.start, i + olds.stop), range(j + news.start, j + news.stop)


def split_line(line: str) -> SplitLine:
    content = line.rstrip("\r\n")
    code = content
    if "#" in content and (match := _BEFORE_COMMENT.match(content)) and match.end() < len(content):
        code = match[0].rstrip()
    return SplitLine(code, content[len(code) :], line[len(content) :])


def is_code(line: str) -> bool:
    return bool(split_line(line).code.strip())


class _SideLines:
    """What one side has made of the base's lines.

    Attributes:
        changed: By a line's index, what it is now, or None if it is gone.
        added: New lines, by the index of the line that they come before.
    """

    def __init__(self, base: list[str], lines: list[str]) -> None:
        self.changed: dict[int, str | None] = {}
        self.added: dict[int, list[str]] = defaultdict(list)
        for olds, news in differing_lines(base, lines):
            self._note(base, olds, lines[news.start : news.stop])

    def _note(self, base: list[str], olds: range, news: list[str]) -> None:
        """Pair the lines that differ only in their comments or spaces, and then those that start alike."""
        old_lines = base[olds.start : olds.stop]
        pairs = align(list(map(_code_of, old_lines)), list(map(_code_of, news)))
        for old_gap, new_gap in list(gaps(pairs, len(olds), len(news))):
            starts = align([_start_of(old_lines[i]) for i in old_gap], [_start_of(news[j]) for j in new_gap])
            pairs += [(old_gap[i], new_gap[j]) for i, j in starts]
        pairs.sort()
        for i, j in pairs:
            self.changed[olds[i]] = news[j]
        for old_gap, new_gap in gaps(pairs, len(olds), len(news)):
            self.changed |= dict.fromkeys(olds[old_gap.start : old_gap.stop])
            if new_gap:
                self.added[olds.start + old_gap.stop] += news[new_gap.start : new_gap.stop]


def _code_of(line: str) -> str:
    """A line of comment has no code, so all of it counts."""
    return split_line(line).code.strip() or line.strip()


def _start_of(line: str) -> str:
    code = split_line(line).code
    return code.partition(":")[0] if code.strip() else "#" if "#" in line else ""


class LineMerge:
    """Three texts, with what each side has changed in the first."""

    def __init__(self, base: str, ours: str, theirs: str) -> None:
        self._old = lines_of(base)
        self._ours, self._theirs = _SideLines(self._old, lines_of(ours)), _SideLines(self._old, lines_of(theirs))
        self._newline = newline_of(ours)

    def follow_moves(self) -> None:
        """Take one side's comments on a line along to where the other side has moved that line."""
        old = self._old
        for mover, writer in ((self._ours, self._theirs), (self._theirs, self._ours)):
            gone = [index for index, line in mover.changed.items() if line is None and is_code(old[index])]
            codes = Counter(_code_of(old[index]) for index in gone)
            come = defaultdict(list)
            for lines in mover.added.values():
                for line in lines:
                    come[_code_of(line)].append((lines, line))
            for index in gone:
                code = _code_of(old[index])
                if codes[code] == len(come[code]) == 1:
                    lines, line = come[code][0]
                    above = writer.added.pop(index) if not any(map(is_code, writer.added[index])) else []
                    written = writer.changed.get(index) or old[index]
                    at = lines.index(line)
                    lines[at : at + 1] = [*above, *_one_line(old[index], line, written, takes_theirs=False)]
                    writer.changed[index] = None

    def drop_their_code(self) -> None:
        """From now on, take only their changes to comments."""
        _keep_only_comments(self._old, self._theirs)

    def text(self, *, is_strict: bool = False, takes_theirs: bool = False) -> str:
        """Return the base with the changes of both. Of a line that both have changed, ours wins, or else theirs.

        If it `is_strict`, that is a `LinesClash` where one side has written at a line that the other has removed.
        """
        old, ours, theirs = self._old, self._ours, self._theirs
        merged: list[str] = []
        done = 0
        for index in sorted({*ours.changed, *ours.added, *theirs.changed, *theirs.added}):
            merged += old[done:index]
            lines = _both_added(ours.added.get(index, []), theirs.added.get(index, []))
            if index < len(old):
                our_line, their_line = (side.changed.get(index, old[index]) for side in (ours, theirs))
                for line, other in ((our_line, theirs), (their_line, ours)):
                    if is_strict and line is None and (index in other.added or other.changed.get(index) is not None):
                        raise LinesClash
                lines = lines + _one_line(old[index], our_line, their_line, takes_theirs)
            if lines:  # Only a text's last line can lack its end.
                merged[-1:] = ended(merged[-1:], self._newline)
                merged += [*ended(lines[:-1], self._newline), lines[-1]]
            done = index + 1
        if old[done:]:
            merged[-1:] = ended(merged[-1:], self._newline)
        return "".join(merged + old[done:])


def _keep_only_comments(base: list[str], side: _SideLines) -> None:
    for index, lines in side.added.items():
        side.added[index] = [line for line in lines if "#" in line and not is_code(line)]
    for index, line in side.changed.items():
        if is_code(base[index]):
            comment = split_line(base[index] if line is None else line).comment
            side.changed[index] = "".join(split_line(base[index])._replace(comment=comment))


def _both_added(ours: list[str], theirs: list[str]) -> list[str]:
    """Ours come first, unless they end in a comment, which is about the line that follows."""
    if not (ours and theirs) or ours == theirs:
        return ours or theirs
    our_code, their_code = ([split_line(line).code for line in side if is_code(line)] for side in (ours, theirs))
    if our_code and our_code == their_code:  # They have added the same, each with its own comments.
        bare = "".join(code + split_line(ours[0]).end for code in our_code)
        return lines_of(LineMerge(bare, "".join(ours), "".join(theirs)).text())
    return theirs + ours if "#" in ours[-1] and not is_code(ours[-1]) and their_code else ours + theirs


def _one_line(base: str, ours: str | None, theirs: str | None, takes_theirs: bool) -> list[str]:
    if theirs in (base, ours):
        return [] if ours is None else [ours]
    if ours == base:
        return [] if theirs is None else [theirs]
    if ours is None or theirs is None:
        return [] if ours is None or is_code(base) else [ours]
    old, our, their = map(split_line, (base, ours, theirs))
    comment = their.comment if our.comment == old.comment else our.comment
    if old.comment not in (our.comment, their.comment):
        known = {remark.strip() for remark in (*old.remarks, *our.remarks)}
        added = (remark.strip() for remark in their.remarks if remark.strip() not in known)
        comment = "  ".join([comment, *added])
    is_theirs = our.code == old.code or (takes_theirs and their.code != old.code)
    return [(their.code if is_theirs else our.code) + comment + our.end]
