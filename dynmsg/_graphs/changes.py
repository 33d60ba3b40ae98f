"""How two models differ, part by part: in their nodes, and in the values of their weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dynmsg
from dynmsg._errors import Error, LossError, warn
from dynmsg._messages.interface import Message
from dynmsg._tensors.distances_in_blocks import gap_between
from dynmsg._tensors.elements import StoredTensor
from dynmsg.display import Line, one_line

Change = dict[str, Any]
Parts = dict[tuple[str, str], Message]  # Small messages, by their part of the report and their place.

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_IN_SCOPE = ", node "


def change_of(part: str, place: str, change: str, detail: str = "") -> Change:
    return {"part": part, "place": place, "change": change, "detail": detail}


def change_lines(change: Change) -> Iterator[Line]:
    """Yield one of the changes that `diff` returns as lines for people to read, ready to be coloured."""
    title = f"{_SIGNS[change['change']]} {one_line(change['place'])}", change["change"]
    details = change["detail"].splitlines()
    if len(details) > 1:
        yield [title]
        for detail in details:
            yield [(f"    {detail}", "")]
    elif any(details):
        yield [title, (f": {details[0].removeprefix('~ ')}", "")]
    else:
        yield [title]


def check_tolerance(tolerance: float) -> None:
    """Refuse what `dynmsg.diff` would, also for models that turn out to be equal."""
    dynmsg.diff(dynmsg.Raw(), dynmsg.Raw(), tolerance=tolerance)


def add_node(parts: Parts, part: str, owner: str, name: str, node: Message) -> None:
    """Add a node by its name, so that its position does not count. `owner` is its scope's place, if that has one."""
    place = f"{owner}{_IN_SCOPE}{name}" if owner else f"node {name}"
    while (part, place) in parts:
        place += " (again)"
    parts[part, place] = node


def changes_between(
    before: Parts,
    after: Parts,
    tolerance: float,
    label: Callable[[Message], str],
    is_weight: Callable[[dynmsg.Difference], bool] | None = None,
) -> Iterator[Change]:
    """Compare the messages at each place.

    Args:
        label: What to say of one that only one model has.
        is_weight: Whether a difference belongs to the part `weights` instead.
    """
    for part, place in {**before, **after}:
        old, new = before.get((part, place)), after.get((part, place))
        if old is not None and new is not None:
            if old != new:
                difference = dynmsg.Difference(0, old, new, dynmsg.diff(old, new, tolerance=tolerance))
                if difference.differs:
                    own_part = "weights" if is_weight and is_weight(difference) else part
                    yield change_of(own_part, place, "changed", str(difference))
            continue
        owner = part, place.partition(_IN_SCOPE)[0]
        # The nodes of a scope that only one model has would say nothing more.
        if owner[1] == place or (owner in before) == (owner in after):
            message = before[part, place] if new is None else new
            yield change_of(part, place, "removed" if new is None else "added", label(message))


def weight_changes(
    old_forms: Mapping[str, str], new_forms: Mapping[str, str], compare: Callable[[str], Change | None]
) -> Iterator[tuple[str, Change]]:
    """Yield the name of each weight that differs, with a change whose place is left for the caller.

    Args:
        old_forms, new_forms: By name, each weight's dtype and shape in words.
        compare: Says how the values of one differ that has the same form in both models.
    """
    for name in {**old_forms, **new_forms}:
        if name not in old_forms:
            yield name, change_of("weights", "", "added", new_forms[name])
        elif name not in new_forms:
            yield name, change_of("weights", "", "removed", old_forms[name])
        elif old_forms[name] != new_forms[name]:
            yield name, change_of("weights", "", "changed", f"{old_forms[name]} -> {new_forms[name]}")
        elif change := compare(name):
            yield name, change


def change_of_values(olds: Iterable[StoredTensor], news: Iterable[StoredTensor], tolerance: float) -> Change | None:
    """Compare two tensors that come in blocks, as `weight_changes` needs it."""
    gap = gap_between(olds, news, tolerance)
    if not gap.differing:
        return None
    return change_of("weights", "", "changed", str(gap)) | {"differing": gap.differing, "largest": gap.largest}


@contextmanager
def as_far_as_readable(changes: list[Change]) -> Iterator[None]:
    """Let an error end a comparison with a warning, if that has already shown that the models differ."""
    try:
        yield
    except LossError:
        raise
    except Error as error:
        if not changes:
            raise
        warn(None, f"the two may differ in more: {error}")
