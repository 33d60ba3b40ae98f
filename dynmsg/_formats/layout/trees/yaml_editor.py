"""Changes to a YAML text, whose collections may also be laid out by indentation."""

from __future__ import annotations

import re
from collections import Counter

from dynmsg._first_use import lazy
from dynmsg._formats.layout.matching import AT_START
from dynmsg._formats.layout.splicer import Lines
from dynmsg._formats.layout.trees.tree_editor import Editor, Entry, New, Part, collection_of
from dynmsg._formats.layout.trees.yaml_parts import BLOCK_SCALARS, Anchor, YamlParts, comments_between, last_scalar
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.yaml import yaml_out

_QUOTES = ("'", '"')
_CHOMPING = re.compile(r"[^|>]*[|>][0-9]?([-+]?)")  # This sign says what becomes of a block scalar's last line ends.
_BLOCK_START = re.compile(r"[^|>]*[|>][-+]?(?P<comment>[^\r\n0-9][^\r\n]*)?(?:[\r\n]+ *)*?[\r\n](?P<indent> +)\S")
_PROPERTIES = re.compile(r"(?:[ \t]+[&!][^\s]*)*")
_WORD = re.compile(r"(?!true|false|null)[a-z/]")


class YamlEditor(Editor):
    """Besides making changes, it notes those that it cannot make in one place, for `yaml_retries.py`.

    Attributes:
        entered: The aliases whose value should change.
        disinherited: By a mapping's entry: the keys from a merge whose values should change, each with whether it goes.
        touched: The parts that have changed.
        gone: The spans that were deleted or replaced.
    """

    is_json = False

    def __init__(self, source: str, parts: YamlParts) -> None:
        super().__init__(source)
        assert parts.root is not None
        self.parts, self.root = parts, parts.root
        self.entered: list[Entry] = []
        self.disinherited: dict[Entry, dict[str, bool]] = {}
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
        keys = []
        for entry in part.entries:
            if entry.key and tree.is_merge_key(entry.key.node):
                merged = self.tree_of(entry.value)
                mappings = merged if isinstance(merged, list) else [merged]
                for mapping in mappings:
                    keys += mapping.keys()
        return keys

    def disinherit(self, holder: Entry, key: Node, *, is_deleted: bool) -> None:
        self.disinherited.setdefault(holder, {})[key] = is_deleted

    def column(self, position: int) -> int:
        return position - self.splicer.line_start(position)

    # Replacing a value.

    def replace(self, entry: Entry, node: Node, anchor: str = "", *, is_flow: bool = False) -> None:
        """`anchor` is put before the value. `is_flow` asks for brackets."""
        old, owner, splicer = entry.value, entry.owner, self.splicer
        self.gone.append((old.start, old.end))
        in_flow = owner is not None and owner.style == "flow"
        if _is_filled_collection(node) and not (is_flow or in_flow or _has_brackets(old)):
            self._replace_by_block(entry, node, anchor)
            return

        quote = old.style if old.kind == "scalar" and not tree.is_null(old.node) else self._quote
        text = self._literal(old, node) or self._inline(node, quote, in_flow=in_flow)
        if anchor:
            text = f"{anchor} {text}"
        if old.style == "block" and owner and splicer.starts_line(old.start):  # The value moves up to its key's line.
            splicer.insert(self._after_properties(entry), " " + text)
            splicer.delete(old.start, old.end)
            return
        if entry.key and entry.head == entry.key.end:  # In braces, a key without a value needs no colon.
            text = ": " + text
        elif self.source[old.start - 1 : old.start] not in " \t\r\n[{,":
            text = " " + text
        splicer.replace(old.start, old.end, text)

    def _replace_by_block(self, entry: Entry, node: Node, anchor: str) -> None:
        old, splicer = entry.value, self.splicer
        lines = self._block(node)
        newline = splicer.newline(old.start)
        is_same_kind = (old.kind == "list") == isinstance(node, list)
        if old.style == "block" and (is_same_kind or not entry.key) and not anchor:  # It starts where the old one did.
            splicer.replace(old.start, old.end, (newline + " " * self.column(old.start)).join(lines))
        elif entry.owner is None:
            lead = newline if self.column(old.start) > 0 else ""  # The root may have followed `---`.
            splicer.replace(old.start, old.end, lead + newline.join(lines))
        elif not entry.key and not anchor and self.source[entry.head : old.start] == " ":  # It starts after its dash.
            splicer.replace(old.start, old.end, (newline + " " * (self.column(entry.start) + 2)).join(lines))
        else:  # It starts on the next line.
            head = self._after_properties(entry)
            if anchor:
                splicer.insert(head, f" {anchor}")
            if old.end > old.start:
                splicer.delete(old.start, old.end)
            line_end = splicer.line_end(head if splicer.starts_line(old.start) else old.end)
            step = self._step(node) if entry.key else 2
            indent = " " * (self.column(entry.start) + step)
            splicer.add_after(old.end if line_end is None else line_end, [lines], indent)

    def _after_properties(self, entry: Entry) -> int:
        """Return the position after an entry's colon or dash, and after an anchor that follows on that line."""
        match = _PROPERTIES.match(self.source, entry.head, max(entry.head, entry.value.start))
        return match.end() if match else entry.head

    def drop(self, anchor: Anchor) -> None:
        """Delete an anchor. If it stood alone after a dash, the value moves up into its place."""
        part = anchor.part
        before = self.source[self.splicer.line_start(anchor.start) : anchor.start]
        is_alone = before.rstrip().endswith("-") and not self.source[anchor.end : part.start].strip()
        if part.style == "block" and is_alone and self.column(part.start) == len(before):
            self.splicer.replace(anchor.start, part.start, "")
        else:
            self.splicer.delete(anchor.start, anchor.end)

    # Deleting and adding entries.

    def rearrange(self, holder: Entry, kept: set[int], added: dict[int, list[New]]) -> None:
        part = holder.value
        self.gone += [(entry.start, entry.end) for index, entry in enumerate(part.entries) if index not in kept]
        if not kept:  # The collection is written afresh, but the comments between its entries stay.
            spans = [(entry.start, entry.end) for entry in part.entries]
            self.splicer.add_comments(holder.start, comments_between(self.source, part.start, part.end, spans))
            self.replace(holder, collection_of(part, added))
        elif part.style == "block":
            self._rearrange_block(part, kept, added)
        elif self.source[part.start] in "{[":
            super().rearrange(holder, kept, added)
        else:  # A single pair in a list needs no braces, until now.
            self.splicer.insert(part.start, "{")
            super().rearrange(holder, kept, added)
            self.splicer.insert(part.end, "}")

    def _rearrange_block(self, part: Part, kept: set[int], added: dict[int, list[New]]) -> None:
        splicer, entries = self.splicer, part.entries
        first = entries[min(kept)]
        indent = " " * self.column(part.start)
        spaced = part.kind == "list" and len(entries) > 1 and splicer.has_blank_line(entries[0].end, entries[1].start)
        leading = [self._entry(new, first) for new in added.get(AT_START, [])]
        # The first entry may share its line with a dash, and then the one that takes its place moves up.
        moves_up = not splicer.starts_line(part.start) and "#" not in self.source[part.start : first.start]
        if moves_up:
            joint = splicer.newline(part.start) + indent
            splicer.replace(part.start, first.start, "".join(line + joint for lines in leading for line in lines))
        elif leading:
            splicer.add_above(first.start, leading, spaced=spaced)

        for index, entry in enumerate(entries):
            is_overwritten = moves_up and entry.start < first.start
            if index not in kept and not is_overwritten:
                self._delete(entry)
            elif added.get(index):
                self._before_line_end(entry)
                _, end = splicer.comments_after(entry.start, entry.end)
                splicer.add_after(end, [self._entry(new, entry) for new in added[index]], indent, spaced=spaced)

    def _delete(self, entry: Entry) -> None:
        end = entry.end
        if entry.value.style == "block":  # The comments after it are those of its last entry, and so inside it.
            _, end = self.splicer.comments_after(entry.start, entry.end)
        self.splicer.delete(entry.start, end)

    def _before_line_end(self, entry: Entry) -> None:
        """Keep a block scalar at the very end of the text from taking the line end that will now follow it."""
        last = last_scalar(entry.value)
        is_at_risk = last.style in BLOCK_SCALARS and last.end == len(self.source) and last not in self.touched
        if is_at_risk and (header := _CHOMPING.match(self.source, last.start)):
            self.splicer.replace(*header.span(1), "-")

    # Spelling what is new.

    def spelled(self, new: New, sibling: Entry) -> Lines:
        value = self._inline(new.value, self._quote_like(sibling, new), in_flow=True)
        if new.key is None:
            return [value]
        return [f"{self._key(new.key, sibling, in_flow=True)}: {value}"]

    def _entry(self, new: New, sibling: Entry | None) -> Lines:
        """Write a new entry of a collection without brackets."""
        is_block = _is_filled_collection(new.value) and not (sibling and _suggests_brackets(sibling, new))
        lines = self._block(new.value) if is_block else [self._inline(new.value, self._quote_like(sibling, new))]
        if new.key is None:
            dash = self._dash_like(sibling)
            return [dash + lines[0], *(" " * len(dash) + line for line in lines[1:])]
        key = self._key(new.key, sibling)
        if not is_block:
            return [f"{key}: {lines[0]}"]
        indent = " " * self._step(new.value)
        return [f"{key}:", *(indent + line for line in lines)]

    def _dash_like(self, sibling: Entry | None) -> str:
        gap = self.source[sibling.head : sibling.value.start] if sibling else ""
        is_spaces = gap and not gap.strip(" ")
        return "-" + gap if is_spaces else "- "

    def _block(self, node: Node) -> Lines:
        if isinstance(node, dict):
            news = [New(key, value) for key, value in node.items()]
        else:
            news = [New(None, element) for element in node]
        return [line for new in news for line in self._entry(new, None)]

    def _inline(self, node: Node, quote: str, *, in_flow: bool = False) -> str:
        if isinstance(node, list):
            return "[" + ", ".join(self._inline(element, self._quote, in_flow=True) for element in node) + "]"
        if not isinstance(node, dict):
            return yaml_out.one_line(node, quote if quote in _QUOTES else "", in_flow=in_flow)
        if not node:
            return "{}"
        pairs = (
            f"{self._key(key, None, in_flow=True)}: {self._inline(value, self._quote, in_flow=True)}"
            for key, value in node.items()
        )
        return "{" + self._padding + ", ".join(pairs) + self._padding + "}"

    def _key(self, key: Node, sibling: Entry | None, *, in_flow: bool = False) -> str:
        like = sibling.key if sibling else None
        # A key that starts with @ or [ needs its quotes, so it shows no habit.
        quote = like.style if like and not like.node.startswith(("@", "[")) else self._key_quote
        if not quote and key == "@type":
            quote = self._quote
        return self._inline(key, quote, in_flow=in_flow)

    def _literal(self, old: Part, node: Node) -> str | None:
        """Write a string as the block scalar that it replaces was, if such a scalar can hold it."""
        if old.style not in BLOCK_SCALARS or type(node) is not str or old.end == len(self.source):
            return None
        body = node.removesuffix("\n")
        if not body or body != body.strip() or not body.replace("\n", "").replace("\t", "").isprintable():
            return None
        start = _BLOCK_START.match(self.source, old.start, old.end)
        if start is None:
            return None
        header = ("|" if node.endswith("\n") else "|-") + (start["comment"] or "")
        lines = (start["indent"] + line if line else "" for line in body.split("\n"))
        return self.splicer.newline(old.start).join([header, *lines])

    # The text's habits.

    def _quote_like(self, sibling: Entry | None, new: New) -> str:
        if sibling and new.key is None and sibling.value.kind == "scalar":
            return sibling.value.style
        return self._quote

    def _step(self, node: Node) -> int:
        """Return how far the text indents a mapping or a list under a key."""
        usual = self._steps.get("mapping") or self._steps.get("list") or 2
        if isinstance(node, dict):
            return usual
        return self._steps.get("list", 0 if usual == 2 else usual)

    @lazy
    def _steps(self) -> dict[str, int]:
        """By kind of collection, its commonest indentation under a key."""
        counts = Counter(
            (entry.value.kind, self.column(entry.value.start) - self.column(entry.start))
            for entry in self.parts.all_entries
            if entry.key and entry.value.style == "block"
        )
        steps: dict[str, int] = {}
        for (kind, step), _ in counts.most_common():
            steps.setdefault(kind, step)
        return steps

    @lazy
    def _quote(self) -> str:
        """The quote around most of the values that are words, or ""."""
        values = (entry.value for entry in self.parts.all_entries)
        return _commonest([part.style for part in values if part.kind == "scalar" and _WORD.match(part.node)])

    @lazy
    def _key_quote(self) -> str:
        keys = (entry.key for entry in self.parts.all_entries if entry.key)
        return _commonest([key.style for key in keys if key.node[:1].isalpha()])

    @lazy
    def _padding(self) -> str:
        """What the text has just inside its braces."""
        values = (entry.value for entry in self.parts.all_entries)
        mappings = (part for part in values if part.kind == "mapping" and _has_brackets(part))
        return _commonest([" " if self.source.startswith("{ ", part.start) else "" for part in mappings])


def _is_filled_collection(node: Node) -> bool:
    return isinstance(node, (dict, list)) and len(node) > 0


def _has_brackets(part: Part) -> bool:
    """Say whether a collection has brackets by choice. An empty one needs them."""
    return part.style == "flow" and len(part.entries) > 0


def _suggests_brackets(sibling: Entry, new: New) -> bool:
    """Say whether a new collection stands beside one of its kind in brackets. A list under another key is no guide."""
    like = sibling.value
    if new.key is not None and like.kind != "mapping":
        return False
    return _has_brackets(like) and (like.kind == "list") == isinstance(new.value, list)


def _commonest(choices: list[str]) -> str:
    return Counter(choices).most_common(1)[0][0] if choices else ""
