"""Changes to a YAML text, whose collections may also be laid out by indentation."""

from __future__ import annotations

import re
from collections import Counter

from dynmsg._first_use import lazy
from dynmsg._formats.layout.splicer import Lines
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry, New, Part, collection_of
from dynmsg._formats.layout.trees.yaml_parts import Anchor, YamlParts, comments_between, last_scalar
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.yaml import yaml_out

_QUOTES = ("'", '"')
_HEADER = re.compile(r"[^|>]*[|>][0-9]?([-+]?)")  # Of a block scalar. The sign says what becomes of its last line ends.


class YamlEditor(Editor):
    """Besides making changes, it notes those that it cannot make in one place, for `yaml_layout.py`.

    Attributes:
        entered: The aliases whose value should change.
        disinherited: By a mapping's entry: the keys from a merge whose values should change, and whether any goes.
        touched: The parts that have changed.
        gone: The spans that were deleted or replaced.
    """

    is_json = False

    def __init__(self, source: str, parts: YamlParts) -> None:
        super().__init__(source)
        assert parts.root is not None
        self.parts, self.root = parts, parts.root
        self.entered: list[Entry] = []
        self.disinherited: dict[Entry, dict[Node, bool]] = {}
        self.touched: set[Part] = set()
        self.gone: list[tuple[int, int]] = []

    def enter(self, entry: Entry) -> bool:
        if entry.value.kind == "alias":
            self.entered.append(entry)
        self.touched.add(entry.value)
        return entry.value.kind != "alias"

    def tree_of(self, part: Part) -> Node:
        return self.parts.tree_of(part)

    def inherited(self, part: Part) -> list[Node]:
        merges = (
            self.tree_of(entry.value) for entry in part.entries if entry.key and tree.is_merge_key(entry.key.node)
        )
        return [key for merge in merges for other in (merge if isinstance(merge, list) else [merge]) for key in other]

    def disinherit(self, holder: Entry, key: Node, *, is_deleted: bool) -> None:
        self.disinherited.setdefault(holder, {})[key] = is_deleted

    def replace(self, entry: Entry, node: Node, anchor: str = "", *, is_flow: bool = False) -> None:
        """`anchor` is put before the value. `is_flow` asks for brackets."""
        old, owner, splicer = entry.value, entry.owner, self.splicer
        self.gone.append((old.start, old.end))
        in_flow = owner is not None and owner.style == "flow"
        is_flow = is_flow or in_flow or (old.style == "flow" and bool(old.entries))
        column = self.column(entry.start) if owner else 0
        if not is_flow and isinstance(node, (dict, list)) and node:
            self._replace_by_block(entry, node, anchor, column)
            return
        quote = old.style if old.kind == "scalar" and not tree.is_null(old.node) else self._quote
        text = self._literal(old, node) or self._inline(node, quote, in_flow=in_flow)
        text = f"{anchor} {text}" if anchor else text
        if old.style == "block" and owner and splicer.starts_line(old.start):  # The value moves up to its key's line.
            head = self._after_properties(entry)
            splicer.replace(head, head, " " + text)
            splicer.delete(old.start, old.end)
        else:
            lead = (
                ": "
                if entry.key and entry.head == entry.key.end
                else " " * (self.source[old.start - 1 : old.start] not in " \t\r\n[{,")
            )
            splicer.replace(old.start, old.end, lead + text)

    def drop(self, anchor: Anchor) -> None:
        """Delete an anchor. If it stood alone after a dash, the value moves up into its place."""
        part, before = anchor.part, self.source[self.splicer.line_start(anchor.start) : anchor.start]
        is_alone = before.rstrip().endswith("-") and not self.source[anchor.end : part.start].strip()
        if part.style == "block" and is_alone and self.column(part.start) == len(before):
            self.splicer.replace(anchor.start, part.start, "")
        else:
            self.splicer.delete(anchor.start, anchor.end)

    def _replace_by_block(self, entry: Entry, node: Node, anchor: str, column: int) -> None:
        old, splicer, lines = entry.value, self.splicer, self._block(node)
        newline, head = splicer.newline(old.start), self._after_properties(entry)
        is_same_kind = (old.kind == "list") == isinstance(node, list)
        if old.style == "block" and (is_same_kind or not entry.key) and not anchor:
            splicer.replace(old.start, old.end, (newline + " " * self.column(old.start)).join(lines))
        elif entry.owner is None:
            splicer.replace(old.start, old.end, newline * (self.column(old.start) > 0) + newline.join(lines))
        elif not entry.key and not anchor and self.source[entry.head : old.start] == " ":
            splicer.replace(old.start, old.end, (newline + " " * (column + 2)).join(lines))
        else:
            splicer.replace(head, head, f" {anchor}" if anchor else "")
            if old.end > old.start:
                splicer.delete(old.start, old.end)
            line_end = splicer.line_end(head) if splicer.starts_line(old.start) else splicer.line_end(old.end)
            indent = " " * (column + (self._step(node) if entry.key else 2))
            splicer.add_after(old.end if line_end is None else line_end, [lines], indent)

    def spelled(self, new: New, sibling: Entry) -> Lines:
        value = self._inline(new.value, self._quote_like(sibling, new), in_flow=True)
        return [value if new.key is None else f"{self._key(new.key, sibling, in_flow=True)}: {value}"]

    def rearrange(self, holder: Entry, kept: set[int], added: dict[int, list[New]]) -> None:
        part, splicer = holder.value, self.splicer
        entries = part.entries
        self.gone += [(entry.start, entry.end) for index, entry in enumerate(entries) if index not in kept]
        if not kept:  # The collection is written afresh, but the comments between its entries stay.
            spans = [(entry.start, entry.end) for entry in entries]
            splicer.add_comments(holder.start, comments_between(self.source, part.start, part.end, spans))
        if part.style == "flow":
            if self.source[part.start] not in "{[":  # A single pair in a list needs no braces, until now.
                splicer.replace(part.start, part.start, "{" * bool(kept))
            super().rearrange(holder, kept, added)
            if self.source[part.start] not in "{[":
                splicer.replace(part.end, part.end, "}" * bool(kept))
            return
        if not kept:
            self.replace(holder, collection_of(part, added))
            return
        first, indent = entries[min(kept)], " " * self.column(part.start)
        spaced = len(entries) > 1 and splicer.has_blank_line(entries[0].end, entries[1].start) and part.kind == "list"
        leading = [self._entry(new, first) for new in added.get(-1, [])]
        # The first entry may share its line with a dash, and then the one that takes its place moves up.
        moves_up = not splicer.starts_line(part.start) and "#" not in self.source[part.start : first.start]
        if moves_up:
            joint = splicer.newline(part.start) + indent
            splicer.replace(part.start, first.start, "".join(line + joint for lines in leading for line in lines))
        elif leading:
            splicer.add_above(first.start, leading, spaced=spaced)
        for index, entry in enumerate(entries):
            if index not in kept and not (moves_up and entry.start < first.start):
                # After a block collection, the comments are those of its last entry, and so inside it.
                is_block = entry.value.style == "block"
                splicer.delete(
                    entry.start, splicer.comments_after(entry.start, entry.end)[1] if is_block else entry.end
                )
            elif added.get(index):
                self._before_line_end(entry)
                end = splicer.comments_after(entry.start, entry.end)[1]
                splicer.add_after(end, [self._entry(new, entry) for new in added[index]], indent, spaced=spaced)

    def _before_line_end(self, entry: Entry) -> None:
        """Keep a block scalar at the very end of the text from taking the line end that will now follow it."""
        last = last_scalar(entry.value)
        is_at_risk = last.style in ("|", ">") and last.end == len(self.source) and last not in self.touched
        if is_at_risk and (header := _HEADER.match(self.source, last.start)):
            self.splicer.replace(*header.span(1), "-")

    def _entry(self, new: New, sibling: Entry | None) -> Lines:
        """Write a new entry of a collection without brackets."""
        like = sibling.value if sibling and (new.key is None or sibling.value.kind == "mapping") else None
        has_brackets = (
            like and like.style == "flow" and like.entries and (like.kind == "list") == isinstance(new.value, list)
        )
        is_block = isinstance(new.value, (dict, list)) and new.value and not has_brackets
        lines = self._block(new.value) if is_block else [self._inline(new.value, self._quote_like(sibling, new))]
        if new.key is None:
            gap = self.source[sibling.head : sibling.value.start] if sibling else " "
            dash = "-" + (gap if gap and not gap.strip(" ") else " ")
            return [dash + lines[0], *(" " * len(dash) + line for line in lines[1:])]
        key = self._key(new.key, sibling)
        return (
            [f"{key}:", *(" " * self._step(new.value) + line for line in lines)] if is_block else [f"{key}: {lines[0]}"]
        )

    def _block(self, node: Node) -> Lines:
        news = [New(*item) for item in node.items()] if isinstance(node, dict) else [New(None, each) for each in node]
        return [line for new in news for line in self._entry(new, None)]

    def _inline(self, node: Node, quote: str, *, in_flow: bool = False) -> str:
        if isinstance(node, dict):
            pairs = (
                f"{self._key(key, None, in_flow=True)}: {self._inline(each, self._quote, in_flow=True)}"
                for key, each in node.items()
            )
            return "{" + self._padding * bool(node) + ", ".join(pairs) + self._padding * bool(node) + "}"
        if isinstance(node, list):
            return "[" + ", ".join(self._inline(each, self._quote, in_flow=True) for each in node) + "]"
        return yaml_out.one_line(node, quote if quote in _QUOTES else "", in_flow=in_flow)

    def _key(self, key: Node, sibling: Entry | None, *, in_flow: bool = False) -> str:
        is_special = sibling and sibling.key and sibling.key.node.startswith(("@", "["))  # It needs its quotes.
        quote = sibling.key.style if sibling and sibling.key and not is_special else self._key_quote
        return self._inline(key, quote or (self._quote if key == "@type" else ""), in_flow=in_flow)

    def _literal(self, old: Part, node: Node) -> str | None:
        """Write a string as the block scalar that it replaces was, if such a scalar can hold it."""
        if old.style not in ("|", ">") or type(node) is not str or old.end == len(self.source):
            return None
        body = node.removesuffix("\n")
        found = re.match(
            r"[^|>]*[|>][-+]?([^\r\n0-9][^\r\n]*)?(?:[\r\n]+ *)*?[\r\n]( +)\S", self.source[old.start : old.end]
        )
        if not (
            found and body[:1].strip() and body[-1:].strip() and body.replace("\n", "").replace("\t", "").isprintable()
        ):
            return None
        lines = (found[2] + line if line else "" for line in body.split("\n"))
        return self.splicer.newline(old.start).join(["|" + "-" * (body == node) + (found[1] or ""), *lines])

    def column(self, position: int) -> int:
        return position - self.splicer.line_start(position)

    def _after_properties(self, entry: Entry) -> int:
        """Return the position after an entry's colon or dash, and after an anchor that follows on that line."""
        match = re.compile(r"(?:[ \t]+[&!][^\s]*)*").match(self.source, entry.head, max(entry.head, entry.value.start))
        return match.end() if match else entry.head

    def _quote_like(self, sibling: Entry | None, new: New) -> str:
        return sibling.value.style if sibling and new.key is None and sibling.value.kind == "scalar" else self._quote

    def _step(self, node: Node) -> int:
        """Return how far the text indents a mapping or a list under a key."""
        usual = self._steps.get("mapping") or self._steps.get("list") or 2
        return usual if isinstance(node, dict) else self._steps.get("list", 0 if usual == 2 else usual)

    @lazy
    def _steps(self) -> dict[str, int]:
        blocks = (each for each in self.parts.all_entries if each.key and each.value.style == "block")
        counts = Counter((each.value.kind, self.column(each.value.start) - self.column(each.start)) for each in blocks)
        return dict(step for step, _ in reversed(counts.most_common()))

    @lazy
    def _quote(self) -> str:
        """The quote around most of the values that are words, or ""."""
        words = (each.value for each in self.parts.all_entries if each.value.kind == "scalar")
        return _commonest([part.style for part in words if re.match(r"(?!true|false|null)[a-z/]", part.node)])

    @lazy
    def _key_quote(self) -> str:
        return _commonest(
            [each.key.style for each in self.parts.all_entries if each.key and each.key.node[:1].isalpha()]
        )

    @lazy
    def _padding(self) -> str:
        """What the text has just inside its braces."""
        flows = (each.value for each in self.parts.all_entries if each.value.style == "flow" and each.value.entries)
        return _commonest([" " * self.source.startswith("{ ", part.start) for part in flows if part.kind == "mapping"])


def _commonest(choices: list[str]) -> str:
    return Counter(choices).most_common(1)[0][0] if choices else ""
