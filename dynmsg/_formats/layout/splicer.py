"""Replacing, adding and deleting parts of a text, with indentation and blank lines that match those around them."""

from __future__ import annotations

import re
from bisect import bisect_right
from operator import itemgetter

_LINE_END = re.compile(r"\r\n?|\n")
_SPACES = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?![^\r\n])")
_FIRST_INDENT = re.compile(r'^(\t| {1,8})[\w\[{"]', re.MULTILINE)
_DIRECTIVE = re.compile(r"#(?:!|\s*(?:proto-\w+|yaml-language-server):)")  # A comment that is about the whole file.
_IN_ONE_WORD = re.compile(r"[\w.]\w").fullmatch
_BLOCK = 1 << 14

Lines = list[str]  # The lines of one new entry, without line ends and without the indentation of its place.


class _LineStarts:
    """Where each line of a text starts. Only the blocks of the text that are asked about are looked at closely."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._block_starts = [0]  # Each block starts a line.
        self._first_numbers = [0]  # The numbers of those lines.
        self._blocks: dict[int, list[int]] = {}  # By block, the starts of its lines.
        self._has_returns = "\r" in source
        while cut := _LINE_END.search(source, self._block_starts[-1] + _BLOCK):
            self._first_numbers.append(self._first_numbers[-1] + self._line_ends(self._block_starts[-1], cut.end()))
            self._block_starts.append(cut.end())
        self._count = self._first_numbers[-1] + self._line_ends(self._block_starts[-1], len(source)) + 1

    def _line_ends(self, start: int, stop: int) -> int:
        count = self._source.count("\n", start, stop)
        if self._has_returns:
            count += self._source.count("\r", start, stop) - self._source.count("\r\n", start, stop)
        return count

    def _block(self, index: int) -> list[int]:
        if index not in self._blocks:
            start = self._block_starts[index]
            is_last = index + 1 == len(self._block_starts)
            stop = len(self._source) if is_last else self._block_starts[index + 1]
            self._blocks[index] = [start, *(match.end() for match in _LINE_END.finditer(self._source, start, stop))]
        return self._blocks[index]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> int:
        number %= self._count
        index = bisect_right(self._first_numbers, number) - 1
        return self._block(index)[number - self._first_numbers[index]]

    def number_at(self, position: int) -> int:
        index = max(bisect_right(self._block_starts, position) - 1, 0)
        return self._first_numbers[index] + bisect_right(self._block(index), position) - 1


class Splicer:
    """Collects changes at positions of the original text, and makes them all at once.

    Attributes:
        unit: One level of the text's indentation.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        indented = _FIRST_INDENT.search(source)
        self.unit = indented[1] if indented else "  "
        self._starts = _LineStarts(source)
        self._changes: list[tuple[int, int, str]] = []
        self._deletions: list[tuple[int, int]] = []

    # Questions about the original text.

    def line(self, position: int) -> int:
        return self._starts.number_at(position)

    def line_start(self, position: int) -> int:
        return self._starts[self.line(position)]

    def line_end(self, position: int) -> int | None:
        """Return the end of the line, if only space and a comment lie between a position and it."""
        match = _REST_OF_LINE.match(self.source, position)
        return match.end() if match else None

    def newline(self, position: int) -> str:
        """Return the line end of a position's line, or for the last line that of the one before."""
        if len(self._starts) == 1:
            return "\n"
        end = self._starts[min(self.line(position) + 1, len(self._starts) - 1)]
        return "\r\n" if self.source.endswith("\r\n", 0, end) else self.source[end - 1]

    def indent(self, position: int) -> str:
        """Return the indentation of the line that has a position."""
        start = self._starts[self.line(position)]
        return self.source[start : self._after_spaces(start)]

    def starts_line(self, position: int) -> bool:
        return self._after_spaces(self._starts[self.line(position)]) == position

    def has_blank_line(self, start: int, end: int) -> bool:
        return any(self._is_blank(line) for line in range(self.line(start) + 1, self.line(end)))

    def comments_above(self, position: int, following: int | None = None) -> tuple[int, int]:
        """Return the span of the lines of comment that lead an entry, which must start its line to have any.

        Those at the top of the text are its heading, unless the element at `following` is led by comments too.
        """
        line = self.line(position)
        nothing = self._starts[line], self._starts[line]
        if not self.starts_line(position):
            return nothing
        width = len(self.indent(position))
        first = line
        while first > 0 and self._is_comment(first - 1):
            above = self._starts[first - 1]
            if len(self.indent(above)) > width or _DIRECTIVE.match(self.source, above):
                break
            first -= 1
        if first == 0:
            is_habit = following is not None and self._is_comment(max(self.line(following) - 1, line))
            if not is_habit:
                return nothing
        return self._starts[first], self._starts[line]

    def comments_after(self, start: int, end: int) -> tuple[int, int]:
        """Return the span of the comments after and indented under an entry that has its lines to itself."""
        stop = self.line_end(end)
        line_start = self.line_start(start)
        if stop is None or self.source[line_start:start].strip(" \t-"):
            return end, end
        line = self.line(end) + 1
        while self._is_comment(line) and len(self.indent(self._starts[line])) > start - line_start:
            stop = self.line_end(self._starts[line]) or stop
            line += 1
        if "#" not in self.source[end:stop]:
            return end, end
        return end, stop

    def _after_spaces(self, position: int) -> int:
        match = _SPACES.match(self.source, position)
        return match.end() if match else position

    def _is_comment(self, line: int) -> bool:
        return self._first_character(line) == "#"

    def _is_blank(self, line: int) -> bool:
        return self._first_character(line) == ""

    def _first_character(self, line: int) -> str:
        """Return the first character of a line after its indentation, or "" if it is blank or past the end."""
        if line >= len(self._starts):
            return ""
        position = self._after_spaces(self._starts[line])
        return self.source[position : position + 1].strip("\r\n")

    # Changes. Those at one position are made in the order of the calls.

    def replace(self, start: int, end: int, text: str) -> None:
        self._changes.append((start, end, text))

    def replace_all(self, changes: list[tuple[int, int, str]]) -> None:
        self._changes += changes

    def insert(self, position: int, text: str) -> None:
        self._changes.append((position, position, text))

    def delete(self, start: int, end: int) -> None:
        """Remove a span, and its line if nothing else is left on it."""
        self._deletions.append((start, end))

    def add_after(self, position: int, entries: list[Lines], indent: str, *, spaced: bool = False) -> None:
        """Add entries on lines of their own if the position ends its line, `spaced` by blank ones; else on its line."""
        end = self.line_end(position)
        newline = self.newline(position)
        if end is None:
            joint = newline + self.indent(position)
            self.insert(position, "".join(" " + joint.join(lines) for lines in entries))
        else:
            joint = newline + indent
            lead = newline + joint if spaced else joint
            self.insert(end, "".join(lead + joint.join(lines) for lines in entries))

    def add_above(
        self, position: int | None, entries: list[Lines], *, spaced: bool, following: int | None = None
    ) -> None:
        """Add entries above a line and its `comments_above`. None is the end."""
        if position is None:
            start = len(self.source)
            indent, newline = "", self.newline(start)
            if start > self._starts[-1]:  # The last line has no line end.
                self.insert(start, newline)
        else:
            start, _ = self.comments_above(self._after_spaces(self.line_start(position)), following)
            indent, newline = self.indent(position), self.newline(position)
        gap = newline if spaced else ""
        blocks = ("".join(indent + line + newline for line in lines) + gap for lines in entries)
        self.insert(start, "".join(blocks))

    def add_inside(self, opening: int, entries: list[Lines], indent: str, *, padded: bool) -> None:
        """Add entries first after a bracket. `padded` puts a space between them and what follows on the line."""
        if self.line_end(opening + 1) is not None:
            self.add_after(opening + 1, entries, indent)
            return
        joint = self.newline(opening) + self.indent(opening)
        text = " ".join(joint.join(lines) for lines in entries)
        if self.source[opening : opening + 2] in ("{}", "<>"):
            text = " " + text
        if padded:
            text += " "
        self.insert(self._after_spaces(opening + 1), text)

    def unfold(self, opening: int, closing: int, entries: list[Lines]) -> None:
        """Put entries on lines of their own between two brackets that have only space between them."""
        outer = self.newline(opening) + self.indent(opening)
        inside = "".join(outer + self.unit + line for lines in entries for line in lines)
        self.replace(opening + 1, closing, inside + outer)

    def add_comments(self, position: int, comments: list[str]) -> None:
        """Add lines of comment right above a position's line."""
        indent, newline = self.indent(position), self.newline(position)
        self.insert(self.line_start(position), "".join(indent + comment + newline for comment in comments))

    # Making the changes.

    def result(self) -> str:
        changes = self._changes + [(*self._widened(start, end), "") for start, end in self._joined_deletions()]
        pieces = []
        done = 0
        for start, end, text in sorted(changes, key=itemgetter(0, 1)):
            if start < done and (line_end := _LINE_END.match(text)):  # The line that it was to follow is deleted.
                text = text[line_end.end() :] + line_end[0]
            pieces += [self.source[done:start], text]
            done = max(done, end)
        pieces.append(self.source[done:])
        pieces = [piece for piece in pieces if piece]
        for index in range(1, len(pieces)):  # Two words must not run into one.
            if _IN_ONE_WORD(pieces[index - 1][-1] + pieces[index][0]):
                pieces[index] = " " + pieces[index]
        return "".join(pieces)

    def _joined_deletions(self) -> list[tuple[int, int]]:
        """Return the deleted spans in order. Those with only spaces between them become one."""
        joined: list[tuple[int, int]] = []
        for start, end in sorted(self._deletions):
            if joined and self._after_spaces(joined[-1][1]) == start:
                start, _ = joined.pop()
            joined.append((start, end))
        return joined

    def _widened(self, start: int, end: int) -> tuple[int, int]:
        """Take into a deleted span the space that would be left over."""
        source = self.source
        after = self._after_spaces(end)
        ends_line = source[after : after + 1] in ("", "\r", "\n")
        if self.starts_line(start):
            return self._whole_lines(start, end) if ends_line else (start, after)
        before = start
        while source[before - 1] in " \t":
            before -= 1
        if ends_line or source[end] in "]}>":
            return before, after
        if before < start or source[start - 1] in "[{<":
            return start, after
        return start, end

    def _whole_lines(self, start: int, end: int) -> tuple[int, int]:
        """Widen a span to its lines. If it stood apart, one of the blank lines around it goes too."""
        first, stop = self.line(start), self.line(end) + 1
        if first == 0 or self._is_blank(first - 1):
            if stop < len(self._starts) - 1 and self._is_blank(stop):
                stop += 1
            elif first > 0 and self._first_character(stop) in ("", "}", ">", "]"):
                first -= 1
        if stop >= len(self._starts):
            return self._starts[first], len(self.source)
        return self._starts[first], self._starts[stop]


def reindented(text: str, old: str, new: str) -> str:
    """Return a text with another indentation at the start of each line but the first."""
    return re.sub(rf"(?<=[\r\n]){old}(?=[^\r\n])", new, text)
