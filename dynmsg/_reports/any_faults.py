"""Checking what Anys hold. To the parser that is only bytes, so reading a file says nothing about it."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import brief_key_step
from dynmsg._descriptors.well_known_types import is_any
from dynmsg._errors import ParseError, brief, listed
from dynmsg._files.dropped_fields import places
from dynmsg._messages.interface import Message, MessageType, missing, parse_partial, to_raw, type_of
from dynmsg._wire.wire import MAX_DEPTH


class AnyChecker:
    """Looks into the Anys of one file's records. It reports each sort of fault once for each packed type."""

    def __init__(self) -> None:
        self._reported: set[tuple[str, str]] = set()

    def faults_in(self, message: Message) -> Iterator[str]:
        if type_of(message).can_hold(is_any):
            yield from self._walk(message, "", 0)

    def _walk(self, message: Message, path: str, depth: int) -> Iterator[str]:
        """Go through messages, and not the engine's: for those, large values would have to be fetched from the file."""
        message_type = type_of(message)
        if message_type.well_known == "Any":
            yield from self._look_inside(to_raw(message), message_type, path, depth)
            return
        for field, value in message_type.present(message):
            if not (field.holds_messages and field.value_type.can_hold(is_any)):
                continue
            if not field.repeated:
                yield from self._walk(value, path + field.step, depth + 1)
                continue
            for key, child in value.items() if field.is_map else enumerate(value):
                yield from self._walk(child, path + field.step + brief_key_step(key), depth + 1)

    def _look_inside(self, holder: Raw, any_type: MessageType, path: str, depth: int) -> Iterator[str]:
        name, packed = str(holder.type_url).rpartition("/")[2], any_type.packed_type(holder.type_url)
        faults: dict[str, str] = {}
        content = None
        if depth >= MAX_DEPTH:
            faults["is not checked"] = "it is nested too deeply"
        elif packed is None:
            if holder.value:
                faults["is not checked"] = f"the schema has no type {brief(name, 100)}"
        else:
            try:
                content = parse_partial(packed, holder.value)
            except ParseError as error:
                faults["is damaged"] = error.reason
        if content is not None and (unknown := places(to_raw(content))):
            faults["has unknown fields"] = listed(unknown)
        if content is not None and (unset := list(missing(content))):
            faults["lacks required fields"] = listed(unset)
        for fault, detail in faults.items():
            if (name, fault) not in self._reported:
                self._reported.add((name, fault))
                yield f"the Any at {path.removeprefix('.') or '.'} {fault}: {detail}"
        if content is not None and type_of(content).can_hold(is_any):
            yield from self._walk(content, f"{path}.({name})", depth + 1)
