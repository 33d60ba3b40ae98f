"""Text for people to read, as `Document.outline` and `Difference.lines` give it and the command prints it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

# One line, as pieces of text that each have a role by which to colour them: key, string, number, name, comment, title,
# added, removed, changed, or an empty role for punctuation.
Line = list[tuple[str, str]]


def text_of(lines: Iterable[Line]) -> str:
    """Return lines as plain text, each with its line end."""
    return "".join(["".join([text for text, _ in line]) + "\n" for line in lines])


def columns(rows: Sequence[Sequence[str]], roles: Sequence[str]) -> Iterator[Line]:
    """Yield rows of text as aligned lines, with a role for each column. A cell with a line break is escaped."""
    cells = [[one_line(text) for text in row] for row in rows]
    widths = [min(max(map(len, column)), 80) for column in zip(*cells, strict=True)]
    for row in cells:
        last = max((index for index, text in enumerate(row) if text), default=0)
        padded = [*(f"{text:{width}}  " for text, width in zip(row[:last], widths, strict=False)), row[last]]
        yield list(zip(padded, roles, strict=False))


def escaped(text: str, *, keep: str = "") -> str:
    """Write the characters that do not print as Python's escapes, except for those in `keep`."""
    rest = text
    for character in keep:
        rest = rest.replace(character, "")
    if rest.isprintable():
        return text
    escapes = {ord(character): ascii(character)[1:-1] for character in set(rest) if not character.isprintable()}
    return text.translate(escapes)


def one_line(text: str) -> str:
    """Return a name as it is, or as a Python literal if it has a character that does not print."""
    return text if text.isprintable() else ascii(text)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun: `1 record`, `2,000 records`."""
    if count != 1:
        noun = plural or noun + "s"
    return f"{count:,} {noun}"


def sized(size: float) -> str:
    """Write a number of bytes to three digits: `12.3 kB`."""
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} GB"
