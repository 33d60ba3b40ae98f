"""Replacing, adding and deleting parts of a text, with indentation and blank lines that match those around them."""

from __future__ import annotations

import re
from bisect import bisect_right

_LINE_END = re.compile(r"\r\n?|\n")
_SPACES = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?![^\r\n])")
_FIRST_INDENT = re.compile(r'^(\t| {1,8})[\w\[{"]', re.MULTILINE)
_DIRECTIVE = re.compile(r"#(?:!|\s*(?:proto-\w+|yaml-language-server):)")  # A comment that is about the whole file.
_BLOCK = 1 << 14

Lines = list[str]


class _LineStarts:
    """Where each line of a text starts. Only the blocks of the text that are asked about are looked at closely."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._block_starts, self._first_numbers = [0], [0]  # Each block starts a line.
        self._blocks: dict[int, list[int]] = {}
        has_returns = "\r" in source
        while True:
            start, cut = self._block_starts[-1], _LINE_END.search(source, self._block_starts[-1] + _BLOCK)
            stop = cut.end() if cut else len(source)
            ends = source.count("\n", start, stop)
            ends += source.count("\r", start, stop) - source.count("\r\n", start, stop) if has_returns else 0
            if not cut:
                self._count = self._first_numbers[-1] + ends + 1
                return
            self._block_starts.append(stop)
            self._first_numbers.append(self._first_numbers[-1] + ends)

    def _block(self, index: int) -> list[int]:
        if index not in self._blocks:
            start, stop = (*self._block_starts[index : index + 2], len(self._source))[:2]
            self._blocks[index] = [start, *(match.end() for match in _LINE_END.finditer(self._source, start, stop))]
        return self._blocks[index]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> int:
        index = bisect_right(self._first_numbers, number := number % self._count) - 1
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

    def line(self, position: int) -> int:
        return self._starts.number_at(position)

    def line_start(self, position: int) -> int:
        return self._starts[self.line(position)]

    def indent(self, position: int) -> str:
        """Return the indentation of the line that has a position."""
        start = self._starts[self.line(position)]
        return self.source[start : self._after_spaces(start)]

    def starts_line(self, position: int) -> bool:
        return self._after_spaces(self._starts[self.line(position)]) == position

    def line_end(self, position: int) -> int | None:
        """Return the end of the line, if only space and a comment lie between a position and it."""
        match = _REST_OF_LINE.match(self.source, position)
        return match.end() if match else None

    def has_blank_line(self, start: int, end: int) -> bool:
        return any(self._first_character(line) == "" for line in range(self.line(start) + 1, self.line(end)))

    def replace(self, start: int, end: int, text: str) -> None:
        self._changes.append((start, end, text))

    def delete(self, start: int, end: int) -> None:
        """Remove a span, and its line if nothing else is left on it."""
        self._deletions.append((start, end))

    def add_after(self, position: int, entries: list[Lines], indent: str, *, spaced: bool = False) -> None:
        """Add entries on lines of their own if the position ends its line, `spaced` by blank ones; else on its line."""
        end, newline = self.line_end(position), self.newline(position)
        if end is None:
            joint = newline + self.indent(position)
            self.replace(position, position, "".join(" " + joint.join(lines) for lines in entries))
        else:
            joint = newline + indent
            self.replace(end, end, "".join(newline * spaced + joint + joint.join(lines) for lines in entries))

    def add_inside(self, opening: int, entries: list[Lines], indent: str, *, padded: bool) -> None:
        """Add entries first after a bracket. `padded` puts a space between them and what follows on the line."""
        if self.line_end(opening + 1) is not None:
            self.add_after(opening + 1, entries, indent)
        else:
            joint, start = self.newline(opening) + self.indent(opening), self._after_spaces(opening + 1)
            lead = " " if self.source[opening : opening + 2] in ("{}", "<>") else ""
            self.replace(start, start, lead + " ".join(joint.join(lines) for lines in entries) + " " * padded)

    def unfold(self, opening: int, closing: int, entries: list[Lines]) -> None:
        """Put entries on lines of their own between two brackets that have only space between them."""
        outer = self.newline(opening) + self.indent(opening)
        self.replace(opening + 1, closing, "".join(outer + self.unit + line for e in entries for line in e) + outer)

    def comments_above(self, position: int, following: int | None = None) -> tuple[int, int]:
        """Return the span of the lines of comment that lead an entry, which must start its line to have any.

        Those at the top of the text are its heading, unless the element at `following` is led by comments too.
        """
        line = first = self.line(position)
        width = len(self.indent(position))
        while first > 0 and self._is_comment(first - 1) and len(self.indent(self._starts[first - 1])) <= width:
            if _DIRECTIVE.match(self.source, self._starts[first - 1]):
                break
            first -= 1
        is_heading = first == 0 and (following is None or not self._is_comment(max(self.line(following) - 1, line)))
        if is_heading or not self.starts_line(position):
            first = line
        return self._starts[first], self._starts[line]

    def comments_after(self, start: int, end: int) -> tuple[int, int]:
        """Return the span of the comments after and indented under an entry that has its lines to itself."""
        stop, line_start = self.line_end(end), self.line_start(start)
        if stop is None or self.source[line_start:start].strip(" \t-"):
            return end, end
        line = self.line(end) + 1
        while self._is_comment(line) and len(self.indent(self._starts[line])) > start - line_start:
            stop, line = self.line_end(self._starts[line]) or stop, line + 1
        return end, stop if "#" in self.source[end:stop] else end

    def add_comments(self, position: int, comments: list[str]) -> None:
        """Add lines of comment right above a position's line."""
        start, indent, newline = self.line_start(position), self.indent(position), self.newline(position)
        self.replace(start, start, "".join(indent + comment + newline for comment in comments))

    @staticmethod
    def indented(text: str, old: str, new: str) -> str:
        """Return a text with another indentation at the start of each line but the first."""
        return re.sub(rf"(?<=[\r\n]){old}(?=[^\r\n])", new, text)

    def add_above(
        self, position: int | None, entries: list[Lines], *, spaced: bool, following: int | None = None
    ) -> None:
        """Add entries above a line and its `comments_above`. None is the end."""
        if position is None:
            start, indent, newline = len(self.source), "", self.newline(len(self.source))
            self.replace(start, start, newline * (start > self._starts[-1]))
        else:
            start = self.comments_above(self._after_spaces(self.line_start(position)), following)[0]
            indent, newline = self.indent(position), self.newline(position)
        blocks = ("".join(indent + line + newline for line in lines) + newline * spaced for lines in entries)
        self.replace(start, start, "".join(blocks))

    def result(self) -> str:
        merged: list[tuple[int, int]] = []
        for start, end in sorted(self._deletions):
            if merged and self._after_spaces(merged[-1][1]) == start:
                start = merged.pop()[0]
            merged.append((start, end))
        changes = self._changes + [(*self._widened(*span), "") for span in merged]
        pieces, done = [], 0
        for start, end, text in sorted(changes, key=lambda change: change[:2]):
            if start < done and (line_end := _LINE_END.match(text)):  # The line that it was to follow is deleted.
                text = text[line_end.end() :] + line_end[0]
            pieces += [self.source[done:start], text]
            done = max(done, end)
        pieces = [piece for piece in (*pieces, self.source[done:]) if piece]
        for index in range(1, len(pieces)):  # Two words must not run into one.
            if re.fullmatch(r"[\w.]\w", pieces[index - 1][-1] + pieces[index][0]):
                pieces[index] = " " + pieces[index]
        return "".join(pieces)

    def _widened(self, start: int, end: int) -> tuple[int, int]:
        """Take into a deleted span the space that would be left over."""
        source, after, before = self.source, self._after_spaces(end), start
        ends_line = source[after : after + 1] in ("", "\r", "\n")
        if self.starts_line(start):
            if not ends_line:
                return start, after
            first, last = self.line(start), self.line(end) + 1
            if first == 0 or self._first_character(first - 1) == "":
                if last < len(self._starts) - 1 and self._first_character(last) == "":
                    last += 1
                elif first > 0 and self._first_character(last) in ("", "}", ">", "]"):
                    first -= 1
            return self._starts[first], self._starts[last] if last < len(self._starts) else len(source)
        while source[before - 1] in " \t":
            before -= 1
        if ends_line or source[end] in "]}>":
            return before, after
        return start, after if before < start or source[start - 1] in "[{<" else end

    def _after_spaces(self, position: int) -> int:
        match = _SPACES.match(self.source, position)
        return match.end() if match else position

    def _is_comment(self, line: int) -> bool:
        return self._first_character(line) == "#"

    def _first_character(self, line: int) -> str:
        """Return the first character of a line after its indentation, or "" if it is blank or past the end."""
        position = self._after_spaces(self._starts[line]) if line < len(self._starts) else len(self.source)
        return self.source[position : position + 1].strip("\r\n")

    def newline(self, position: int) -> str:
        """Return the line end of a position's line, or for the last line that of the one before."""
        if len(self._starts) == 1:
            return "\n"
        end = self._starts[min(self.line(position) + 1, len(self._starts) - 1)]
        return "\r\n" if self.source.endswith("\r\n", 0, end) else self.source[end - 1]
