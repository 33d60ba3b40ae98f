"""The state of a message while statements edit it.

Most of a message is edited in place, through builders. The content of an Any and a message's unknown fields are stored
in a form that would have to be rebuilt whole for each edit. So they are taken out as *drafts*, and put back later.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import islice
from typing import Protocol

from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.direct import scratch
from dynmsg._messages.interface import Builder, Message, MessageType, missing, to_bytes
from dynmsg._paths.slots import Stored

Address = tuple[Hashable, ...]  # Identifies a place in a message: see `Place.address`.


def lacking(message: Message) -> list[str]:
    """Return the names of the unset required fields without their places, so that one which moves stays the same."""
    return [path.rpartition(".")[2] for path in missing(message)]


def is_newly_partial(old: Message, new: Message) -> bool:
    """Say whether an edit has left a required field unset in more places than before."""
    now = Counter(lacking(new))
    return bool(now and now - Counter(lacking(old)))


def refuse_if_altered(message_type: MessageType, data: bytes, path: Callable[[], str]) -> None:
    """Refuse to rewrite the message in some bytes, if parsing it has dropped or changed one of its values."""
    from dynmsg._formats.faults.altered_values import first_alteration

    if fault := first_alteration(message_type, data):
        reason = f"these bytes do not fit {message_type.name}, so rewriting them would change more than the edit"
        refuse_unless_allowed("guess", f"{reason}: {fault}", path=path())


class Draft(Protocol):
    value: Stored  # What edits change.

    def put_back(self, workspace: Workspace) -> None: ...


class ContentDraft:
    """The content of an Any, as a builder."""

    def __init__(self, holder: Builder, content: Builder) -> None:
        self.holder = holder
        self.value = content

    def put_back(self, workspace: Workspace) -> None:
        content = self.value.buildPartial()
        self.holder.setField("value", to_bytes(content))
        if not content.isInitialized():
            workspace.has_packed_partial = True


class Workspace:
    """The message so far, which is a builder once one is needed, and the drafts that are out.

    Attributes:
        drafts: By address. Outer ones come first.
        indexes_by_key: For a patch: by a list's address and its key field, where each key was seen last.
        has_packed_partial: Whether content that lacks a required field went into an Any.
    """

    def __init__(self, message: Message) -> None:
        self._message = message
        self._root: Builder | None = None
        self.drafts: dict[Address, Draft] = {}
        self.indexes_by_key: dict[Hashable, dict[Hashable, list[int]]] = {}
        self.has_packed_partial = False

    @property
    def root(self) -> Builder:
        if self._root is None:
            self._root = self._message.toBuilder()
        return self._root

    def is_small(self) -> bool:
        """Say whether the message is small, and no builder has touched it."""
        return self._root is None and scratch.is_small(self._message)

    def replace(self, message: Message) -> None:
        """Go on from another message. No draft may be out."""
        self._message, self._root = message, None

    def put_back(self, keeping: Address = ()) -> bool:
        """Put back all drafts but those that contain an address. Say whether there was any to put back."""
        done = [address for address in self.drafts if address != keeping[: len(address)]]
        pending = list(done)
        while pending:
            draft = self.drafts.pop(pending.pop())
            others = len(self.drafts)
            draft.put_back(self)
            # Putting bytes back into an unknown field takes out further drafts, which are the last ones.
            pending += islice(reversed(self.drafts), len(self.drafts) - others)
        return bool(done)

    def result(self) -> Message:
        if self._root is None:
            return self._message
        self.put_back()
        return self._root.buildPartial()
