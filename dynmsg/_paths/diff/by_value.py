"""A diff as people read it: a time or a tensor changes as one value, however its fields store that."""

from __future__ import annotations

from dynmsg._errors import Error
from dynmsg._first_use import lazy
from dynmsg._messages.interface import Message, MessageType, fields_that_may_differ, portions_of, type_of, unknown_of
from dynmsg._messages.views.view import Computed, Listed
from dynmsg._paths.diff.distances import distance
from dynmsg._paths.places import plain_key_step
from dynmsg._paths.slots import MessageSlot, slot_of
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.values import RecordedValue


class WholeChange:
    """The change of a message whose view is one value. The patch still has the exact changes of its fields."""

    def __init__(self, path: str, old: Message, new: Message, tolerance: float) -> None:
        self._path = path
        self._old, self._new = old, new
        self._tolerance = tolerance
        members = type_of(old).view.members
        self._members = {name: member for name, member in members.items() if isinstance(member, Computed)}
        self._stored_in = {name for member in self._members.values() for name in member.fields}

    @classmethod
    def of(cls, path: str, old: Message, new: Message, tolerance: float) -> WholeChange | None:
        """Return the change, or None if the two hold more than one value each, and are better told field by field."""
        whole = cls(path, old, new, tolerance)
        if unknown_of(old) != unknown_of(new):
            return None
        view = type_of(old).view
        if view.members:
            has_summaries = view.summary(old) is not None and view.summary(new) is not None
            return whole if has_summaries and whole._shows_all() else None
        routes = [type_of(old).by_key[route[0]] for route in (view.to_map, view.to_list) if route]
        return None if any(field.has(old) and field.has(new) for field in routes) else whole

    def _shows_all(self) -> bool:
        """Say whether each field that differs is in the view's summary, or holds one of its members."""
        return self._stored_in.union(type_of(self._old).view.summary(self._old)).issuperset(self._differing)

    @lazy
    def _differing(self) -> list[str]:
        old, new = self._old, self._new
        names = []
        for field in fields_that_may_differ(old, new):
            if field.has(old) and field.has(new):
                is_same = slot_of(field).same(field.stored_lazily(old), field.stored_lazily(new))
            else:
                is_same = field.has(old) == field.has(new)
            if not is_same:
                names.append(field.key)
        return names

    @lazy
    def remark(self) -> str | None:
        """How the values in a tensor's last member differ: "" if they do not, and None if something else does."""
        if not self._members or not self._stored_in.issuperset(self._differing):
            return None
        *others, (name, last) = self._members.items()
        try:
            if any(member.read(self._old) != member.read(self._new) for _, member in others):
                return None
            old, new = last.read(self._old), last.read(self._new)
        except Error:
            return None
        count, largest = _distance(old, new, self._tolerance)
        return how_different(count, largest, old.size, name) if count else ""

    @property
    def is_same(self) -> bool:
        return self.remark == ""

    def statement(self, label: str) -> Statement:
        """Return the change as one statement, which is only for showing."""
        slot = MessageSlot(type_of(self._old))
        change = Statement("set", self._path or ".", RecordedValue(slot, self._new))
        change.old = RecordedValue(slot, self._old)
        change.label = label
        change.whole = self
        return change


def _distance(old: Listed, new: Listed, tolerance: float) -> tuple[int, float | None]:
    """Do as `distance` does. Lazy lists are unpacked a portion at a time."""
    if not (old.is_lazy and new.is_lazy):
        return distance(old.values[:], new.values[:], old.size, tolerance)
    count, gaps = 0, []
    for ours, theirs in zip(portions_of(old.values), portions_of(new.values), strict=True):
        differing, gap = distance(ours, theirs, len(ours), tolerance)
        count += differing
        if gap is not None:
            gaps.append(gap)
    return count, max(gaps, default=None)


def how_different(count: int, largest: float | None, size: int, name: str = "values") -> str:
    """Put a result of `distance` into words."""
    words = f"{count:,} of {size:,} {name} {'differs' if count == 1 else 'differ'}"
    if largest is None:
        return words
    amount = f"{largest:.6g}" if isinstance(largest, float) else largest
    return f"{words}, by up to {amount}" if count > 1 else f"{words}, by {amount}"


def natural_path(text: str, start: MessageType) -> str:
    """Return a concrete path with its steps inside a `Struct` as a user writes them: `meta.a[0]`."""
    if "fields[" not in text and "values[" not in text:
        return text
    path = parse_path(text)
    owner = start
    for index, step in enumerate(path.steps):
        if step.kind == "name" and owner.well_known in ("Struct", "Value", "ListValue"):
            keys = [later.argument for later in path.steps[index:] if later.kind == "key"]
            if path.steps[-1].kind != "key":
                return text
            inside = "".join(f"[{key.value}]" if key.form == "word" else plain_key_step(key.value) for key in keys)
            return text[: step.at - 1] + inside if step.at else inside.removeprefix(".")
        if step.kind == "key":
            continue
        field = owner.find(step.argument if step.kind == "name" else f"({step.argument})")
        inner = field.value_type if field and field.holds_messages else None
        if step.kind == "full_name" and owner.well_known == "Any":
            inner = owner.packed_type(step.argument)
        if inner is None:
            return text
        owner = inner
    return text
