"""Refusing an edit whose result has a flaw that its input did not have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from dynmsg._documents.pack import Flaw, Inspector
from dynmsg._documents.running.passes import Record
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Entries, Field, Items, Message, fields_that_may_differ, may_differ

_MOST_NAMED = 3
_MOST_COMPARED = 500  # Changed messages. Beyond that, running the checks is quicker than finding out if they must run.


def refuse_new_flaws(inspector: Inspector, record: Record) -> None:
    """Judge a record that the steps have changed."""
    old, new = record.before, record.after
    if all(program and program.writes_only(inspector.unchecked_fields) for program, _ in record.changes):
        return
    if not _touches_checked_fields(old, new, inspector.unchecked_fields):
        return
    file = record.file.path
    after = [flaw for flaw in inspector.findings(new, file, False) if not flaw.is_minor]
    if not after:
        return
    before = [flaw for flaw in inspector.findings(old, file, False) if not flaw.is_minor]
    surplus = _counts_by_kind(after) - _counts_by_kind(before)
    if not surplus:
        return
    # The words tell which flaws are the new ones, unless the edit has also renamed old ones.
    suspects = [flaw for flaw in after if flaw.kind in surplus]
    known = set(before)
    fresh = [flaw for flaw in suspects if flaw not in known] or suspects
    reason = "after this edit, " + "; ".join(flaw.message for flaw in fresh[:_MOST_NAMED])
    if len(fresh) > _MOST_NAMED:
        reason += f"; and {len(fresh) - _MOST_NAMED:,} more"
    if record.file.is_stream:
        reason = f"record {record.number}: {reason}"
    refuse_unless_allowed("broken", reason, file=record.file.name, instead="mend that in the same edit")


def _counts_by_kind(flaws: Iterable[Flaw]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for flaw in flaws:
        counts[flaw.kind] += flaw.times
    return counts


def _touches_checked_fields(old: Message, new: Message, unchecked: frozenset[str]) -> bool:
    """Return False only if two messages surely differ in nothing but the `unchecked` fields."""
    pending = [(old, new)]
    for before, after in pending:
        for field in fields_that_may_differ(before, after):
            if field.descriptor.full_name in unchecked:
                continue
            children = _children_of(field, before, after)
            if children is None:
                return True
            for pair in children:
                if may_differ(*pair):
                    pending.append(pair)
                if len(pending) > _MOST_COMPARED:
                    return True
    return False


def _children_of(field: Field, old: Message, new: Message) -> Iterable[tuple[Message, Message]] | None:
    """Pair the messages in a field. Return None if it has scalars, or has gained or lost a message."""
    if not field.holds_messages or (not field.repeated and field.has(old) != field.has(new)):
        return None
    before, after = field.stored(old), field.stored(new)
    if isinstance(before, Items):
        return _elements_of(before, after) if len(before) == len(after) else None
    if isinstance(before, Entries):
        keys = before.keys()
        return ((before.get(key), after.get(key)) for key in keys) if set(keys) == set(after.keys()) else None
    return [(before, after)] if field.has(old) else []


def _elements_of(old: Items, new: Items) -> Iterator[tuple[Message, Message]]:
    if old.is_as_parsed and new.source is old.source and not new.is_shifted:
        for start, run in new.added():
            yield from ((old[index], new[index]) for index in range(start, start + len(run)))
    else:
        yield from zip(old, new, strict=True)
