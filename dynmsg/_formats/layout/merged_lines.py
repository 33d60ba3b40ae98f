"""The three-way merge of texts, line by line, in which a line's comment counts apart from the rest of it.

It knows no syntax and may give a text that is wrong, so `merged_text.py` checks each result by parsing it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from dynmsg._formats.alignment import align, gaps

# All up to a `#` that is not in quotes. A quote that is never closed counts as a plain character.
_BEFORE_COMMENT = re.compile(r"""(?:[^"'#]+|"(?:[^"\\]|\\.)*"|'[^']*'|["'])*""")
_REMARK = re.compile(r"[ \t]*#+[^#]*?(?=[ \t]*(?:#|$))")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class LinesClash(Exception):
    """Both sides have changed one line, or one has written at a line that the other has removed."""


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
    return _LINE.findall(text)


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
        for olds, news in gaps(align(base, lines), len(base), len(lines)):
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


def merged_lines(base: str, ours: str, theirs: str, *, is_strict: bool = True, takes_code: bool = True) -> str:
    """Return our text with the changes of theirs.

    Args:
        is_strict: Raise `LinesClash` for one. Otherwise our code wins, and both sides' comments stay.
        takes_code: Whether to take all their changes, or only those to comments.
    """
    old = lines_of(base)
    our_side, their_side = _SideLines(old, lines_of(ours)), _SideLines(old, lines_of(theirs))
    if not takes_code:
        _keep_only_comments(old, their_side)
    touched = sorted({*our_side.changed, *our_side.added, *their_side.changed, *their_side.added})
    merged: list[str] = []
    done = 0
    for index in touched:
        merged += old[done:index]
        merged += _both_added(our_side.added.get(index, []), their_side.added.get(index, []))
        done = index + 1
        if index < len(old):
            our_line, their_line = (side.changed.get(index, old[index]) for side in (our_side, their_side))
            for line, other in ((our_line, their_side), (their_line, our_side)):
                if is_strict and line is None and index in other.added:
                    raise LinesClash
            merged += _one_line(old[index], our_line, their_line, is_strict)
    merged += old[done:]
    newline = "\r\n" if "\r\n" in ours else "\n"
    ended = [line if line.endswith(("\n", "\r")) else line + newline for line in merged[:-1]]
    return "".join(ended + merged[-1:])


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
        return lines_of(merged_lines(bare, "".join(ours), "".join(theirs), is_strict=False))
    return theirs + ours if "#" in ours[-1] and not is_code(ours[-1]) and their_code else ours + theirs


def _one_line(base: str, ours: str | None, theirs: str | None, is_strict: bool) -> list[str]:
    if theirs in (base, ours):
        return [] if ours is None else [ours]
    if ours == base:
        return [] if theirs is None else [theirs]
    if ours is None or theirs is None:
        if is_strict:
            raise LinesClash
        return [] if ours is None or is_code(base) else [ours]
    old, our, their = map(split_line, (base, ours, theirs))
    if is_strict and len({old.code, our.code, their.code}) == 3:
        raise LinesClash
    comment = their.comment if our.comment == old.comment else our.comment
    if old.comment not in (our.comment, their.comment):
        known = {remark.strip() for remark in (*old.remarks, *our.remarks)}
        added = (remark.strip() for remark in their.remarks if remark.strip() not in known)
        comment = "  ".join([comment, *added])
    return [(their.code if our.code == old.code else our.code) + comment + our.end]
