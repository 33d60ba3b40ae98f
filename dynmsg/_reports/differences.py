"""How the records of two documents differ, and changes as lines for people to read."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, zip_longest
from typing import Any, NamedTuple, cast

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._documents.opening.input_files import InputFile
from dynmsg._documents.pack import Inspector, inspector_of
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Record
from dynmsg._errors import ArgumentTypeError, EncodeError, Error, LossError, ParseError
from dynmsg._formats.style import Style
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message, MessageType, to_raw, type_of
from dynmsg._paths.diff.by_value import natural_path
from dynmsg._paths.diff.differ import Differ, diff
from dynmsg._paths.edit.patch import Patch, statements_for
from dynmsg._paths.slots import CollectionSlot, MapSlot, Slot, Stored
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.values import RecordedValue
from dynmsg._reports import leaves, outline
from dynmsg._reports.passed_over import PassedOver
from dynmsg.display import Line, one_line, text_of

_MOST_LINES = 12  # Of one value.


class _Pair(NamedTuple):
    record: int
    old: Message | None
    new: Message | None
    patch: Patch | None


class Difference(_Pair):
    """How one record differs in two documents. Its `str` is what `dynmsg diff` prints, less `debug_redact` values.

    Attributes:
        record: Its number in the old file, or in the new one if only that has it.
        old, new: The two messages. One is None after the end of the shorter document.
        patch: The exact changes, which are none if the two are equal; None if one is missing.
        outside: The changes in what the two keep in other files, such as a model's variables, and what could not be
            read. It is no part of the tuple, which unpacks as the other four.
    """

    outside: Sequence[Line] = ()

    def whole_patch(self) -> Patch | None:
        """Return `patch`, or raise a `LossError` if it would not lead to the new model, since `outside` has lines."""
        if self.outside:
            first = text_of(self.outside[:1]).strip()
            refuse_unless_allowed("incomplete", f"a patch cannot hold what the models keep in other files ({first})")
        return self.patch

    def lines(self) -> Iterator[Line]:
        """Yield the changes, ready to be coloured. Long values are cut, and a time or a tensor is one change."""
        return self._lines(is_redacted=False)

    def _lines(self, is_redacted: bool) -> Iterator[Line]:
        start = type_of(cast(Message, self.new if self.old is None else self.old))
        hides_secrets = is_redacted and bool(self.patch) and start.may_hold_secrets
        for statement in self._by_value():
            path = natural_path(statement.text, start)
            if not hides_secrets:
                line = leaves.short_change(statement, path)
                yield from [line] if line else _lines(statement, path, statement.label, outline.Outliner)
                continue
            secret, label = _secret_on_way(statement, start)
            if secret is None:
                yield from _lines(statement, path, label, outline.Redacting)
            else:
                yield [(f"~ {secret}", "changed"), (f": {REDACTED}", "comment")]
        yield from self.outside

    def to_json(self) -> list[dict[str, object]]:
        """Return the changes as `dynmsg diff --to json` has them.

        Each has a `path` and the `change`: added, removed, changed or reordered. `old` and `new` are in ProtoJSON.
        Where a summary stands for those, as for a tensor, there is a `detail`. A change in another file has no path.
        """
        if self.old is None or self.new is None:
            return [{"path": ".", "change": "added" if self.old is None else "removed"}]
        changes = [_as_json(statement, type_of(self.old)) for statement in self._by_value()]
        outside = text_of(self.outside).splitlines()
        return changes + [{"path": None, "change": "changed", "detail": line} for line in outside]

    @property
    def differs(self) -> bool:
        """Whether the two differ in value. Tensors that only store their values differently do not."""
        return self.patch is None or bool(self.outside) or next(self._by_value(), None) is not None

    def _by_value(self) -> Iterator[Statement]:
        statements = statements_for(self.patch, type_of(self.old)) if self.patch and self.old is not None else ()
        for whole, run in groupby(statements, lambda statement: statement.whole):
            if whole is None:
                yield from run
            elif not whole.is_same:
                yield whole.statement(next(run).label)

    def __str__(self) -> str:
        return text_of(self._lines(is_redacted=True)).removesuffix("\n")


def differ_for(
    old: Dataset, new: Dataset, keys: Mapping[str, str] | None, ignore: str | Iterable[str], tolerance: float
) -> Differ | None:
    """Check that two documents can be compared. None means that both are empty."""
    cls = old.type or new.type
    if cls is None:
        return None
    if new.type not in (None, cls):
        raise ArgumentTypeError(f"expected a document of the other's {type_of(cls).name}: open it with that type")
    return Differ(type_of(cls), (old if old.type else new).list_keys(keys), ignore, tolerance)


def compared(differ: Differ, olds: Dataset, news: Dataset) -> Iterator[Difference]:
    """Pair the records by their position. Where no difference is found but a part was not read, that is an error."""
    inspector = inspector_of(olds.type)
    passes = PassedOver(olds), PassedOver(news)
    is_equal = True

    def refuse_unread() -> None:
        for dataset, pass_, other in zip((olds, news), passes, reversed(passes), strict=True):
            if reason := pass_.reason(other):
                reason = f"no difference was found, but not all was compared, since {reason}"
                raise ParseError(reason, file=dataset.name)

    for old, new in zip_longest(*(pass_.records() for pass_ in passes)):
        if old is None:
            assert new is not None
            pair = Difference(new.number, None, new.after, None)
        elif new is None:
            pair = Difference(old.number, old.after, None, None)
        else:
            pair = Difference(old.number, old.after, new.after, differ.patch(old.after, new.after))
            if inspector:
                pair.outside = _changes_outside(pair, inspector, old.file, new.file, differ.tolerance)
        is_equal = is_equal and not pair.differs
        if is_equal:
            for pass_ in passes:
                pass_.check_latest()
            if not (olds.is_stream or news.is_stream):
                refuse_unread()  # A caller may well ask for no more than the one pair.
        yield pair
    if is_equal:
        refuse_unread()


def _changes_outside(
    pair: Difference, inspector: Inspector, old: InputFile, new: InputFile, tolerance: float
) -> list[Line]:
    """Return the changes in other files. If those cannot be read, only a pair that differs anyway is an answer."""
    assert pair.old is not None
    assert pair.new is not None
    lines: list[Line] = []
    try:
        for line in inspector.differences((pair.old, old.path), (pair.new, new.path), tolerance):
            lines.append(line)
    except LossError:
        raise
    except Error as error:
        if not (lines or pair.differs):
            raise
        lines.append([("? not compared", "warning"), (f": {one_line(str(error))}", "")])
    return lines


def change_of(record: Record) -> Difference:
    """Return what the steps did to a record."""
    return Difference(record.number, record.before, record.after, diff(record.before, record.after))


def _secret_on_way(statement: Statement, start: MessageType) -> tuple[str | None, str]:
    """Return a change's path as far as its first redacted field, if it has one, and its label unless that is secret."""
    text, label = statement.text, statement.label
    steps, owner = parse_path(text).steps, start
    for index, step in enumerate(steps):
        if step.kind not in ("name", "full_name"):
            continue
        field = owner.find(step.argument if step.kind == "name" else f"({step.argument})")
        if field and (field.is_redacted or (owner.well_known == "Any" and field.key == "value")):
            end = steps[index + 1].at if index + 1 < len(steps) else len(text)
            return text[:end].rstrip(".["), ""
        inner = field.value_type if field and field.holds_messages else None
        if step.kind == "full_name" and owner.well_known == "Any":
            inner = owner.packed_type(step.argument)
        if inner is None:
            break
        owner = inner
        if (key := owner.find(label.partition(":")[0])) and key.is_redacted:
            label = ""
    return None, label


def _lines(statement: Statement, path: str, title: str, cls: type[outline.Outliner]) -> Iterator[Line]:
    label = [(f"  # {title}", "comment")] if title else []
    remark = statement.whole.remark if statement.whole else None
    if statement.operation == "reorder":
        remark = "the order differs"
    if remark:
        yield [(f"~ {path}", "changed"), (f": {remark}", ""), *label]
        return
    sides = [side for side in (("-", "removed", statement.old), ("+", "added", statement.value)) if side[2]]
    shown = [_shown(value, cls) for _, _, value in sides]
    if len(shown) == 2 and shown[0] == shown[1]:
        label.append(("  # they differ in the part that is left out", "comment"))
    if len(shown) == 2 and all(len(lines) == 1 and len(lines[0]) <= 2 for lines in shown):
        yield [(f"~ {path}", "changed"), (": ", ""), *shown[0][0], (" -> ", ""), *shown[1][0], *label]
        return
    for (sign, role, _), lines in zip(sides, shown, strict=True):
        if len(lines) == 1:
            yield [(f"{sign} {path}", role), (": ", ""), *lines[0], *label]
        else:
            yield [(f"{sign} {path}", role), (":", ""), *label]
            yield from ([(f"{sign}   ", role), *line] for line in lines)


def _as_json(statement: Statement, start: MessageType) -> dict[str, object]:
    facts: dict[str, object] = {"path": natural_path(statement.text, start) or "."}
    if statement.operation == "reorder":
        return facts | {"change": "reordered"}
    if statement.whole and statement.whole.remark:
        return facts | {"change": "changed", "detail": statement.whole.remark}
    sides = {"old": statement.old, "new": statement.value}
    values = {name: _in_json(side.slot, side.value) for name, side in sides.items() if isinstance(side, RecordedValue)}
    return facts | {"change": "changed" if len(values) == 2 else "added" if "new" in values else "removed"} | values


def _in_json(slot: Slot, stored: Stored) -> object:
    """What has no form in ProtoJSON, such as an unknown field, is bytes in base64 or a number."""
    from dynmsg._formats.protojson.tree_out import Writer

    if isinstance(slot, MapSlot):
        return {
            str(key).lower() if type(key) is bool else str(key): _in_json(slot.element, own)
            for key, own in slot.items(stored)
        }
    if isinstance(slot, CollectionSlot):
        return [_in_json(slot.element, element) for element in stored]
    writer = Writer(json=True, style=Style(proto_names=True))
    with suppress(EncodeError):
        if slot.message_type:
            return writer.of_message(to_raw(stored))
        if slot.field:
            return writer.of_element(stored, slot.field)
    content = slot.public(stored)
    if isinstance(content, int):
        return content
    return b64encode(content if isinstance(content, bytes) else cast(Message, content).toByteArray()).decode()


def _shown(value: Any, cls: type[outline.Outliner]) -> list[Line]:
    """Return a value on one line if it fits, and else as an outline."""

    def build(outliner: outline.Outliner) -> outline.Leaf | outline.Branch:
        outliner.notes_readings = False
        return outliner.value(value.slot, value.value)

    if inline := outline.inline(build, _MOST_LINES, cls):
        return [inline]
    tree, lines, _ = outline.fitted(build, _MOST_LINES, cls)
    inline = None if tree.note else outline.flow(tree)
    return [inline] if inline else list(lines)
