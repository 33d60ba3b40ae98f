"""Right, or refused: the one way to refuse a loss, and the one way for a user to allow it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from dynmsg._errors import ArgumentValueError, DataWarning, LossError, Remedy, brief, give_warning, nearest

LOSS_KINDS = ("unknown", "comments", "damaged", "broken", "guess", "incomplete", "outside", "precision")


class _Permit:
    """Leave for one kind of loss, in one `allow` block."""

    has_warned = False


_PERMITS: ContextVar[Mapping[str, _Permit]] = ContextVar("allowed losses", default=MappingProxyType({}))


@contextmanager
def allow(*kinds: str) -> Iterator[None]:
    """Let the calls in a `with` block go ahead where they would raise a `LossError` of one of these kinds.

    It holds for the current thread or asyncio task, and for the work that dynmsg hands to an executor from there.
    Blocks nest. Each kind that is needed gives one `DataWarning`, at its first loss. `LOSS_KINDS` lists the kinds.
    """
    for kind in kinds:
        if kind not in LOSS_KINDS:
            reason = f"expected a kind of loss ({', '.join(LOSS_KINDS)}), got {brief(kind)}"
            raise ArgumentValueError(reason, suggestion=nearest(kind, LOSS_KINDS) if isinstance(kind, str) else None)
    with _permitting({**_PERMITS.get(), **{kind: _Permit() for kind in kinds}}):
        yield


def allowed_kinds() -> tuple[str, ...]:
    """Return what is allowed now, to hand to `allow_only` in a worker."""
    return tuple(_PERMITS.get())


@contextmanager
def allow_only(kinds: Iterable[str]) -> Iterator[None]:
    """Allow just these kinds. A forked worker would otherwise keep whatever was allowed when it started."""
    with _permitting({kind: _Permit() for kind in kinds}):
        yield


@contextmanager
def _permitting(permits: Mapping[str, _Permit]) -> Iterator[None]:
    token = _PERMITS.set(permits)
    try:
        yield
    finally:
        _PERMITS.reset(token)


def is_allowed(kind: str) -> bool:
    return kind in _PERMITS.get()


def refuse_unless_allowed(
    kind: str, reason: str, *, file: str | None = None, path: str | None = None, instead: str | None = None
) -> None:
    """Raise a `LossError`, or if its kind is allowed, warn and return. Call it before anything is written.

    Args:
        reason: What is lost, in words that suit both the refusal and the warning.
        instead: A way ahead that loses nothing, as the advice of a `Remedy`, such as "give the type with {type}".
    """
    assert kind in LOSS_KINDS
    if not is_allowed(kind):
        go_ahead = f"to go ahead anyway, use {{allow:{kind}}}"
        remedy = Remedy(f"{instead}, or {go_ahead}" if instead else go_ahead)
        raise LossError(reason, kind=kind, file=file, path=path, remedy=remedy)
    pass_on(DataWarning(": ".join(part for part in (file, path, reason) if part), kind=kind))


def pass_on(warning: DataWarning) -> None:
    """Give a warning, also one that was collected, unless it is of a loss that this `allow` block has warned of."""
    permit = _PERMITS.get().get(warning.kind or "")
    if permit is None:
        give_warning(warning)
    elif not permit.has_warned:
        permit.has_warned = give_warning(warning)
