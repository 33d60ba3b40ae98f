"""Opaque bytes, which no schema describes: whether they could hold what a descent looks for."""

from __future__ import annotations

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.model import TypeModel
from dynmsg._formats.walking import Walker
from dynmsg._messages.interface import State, frozen, skim, type_of
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import LENGTH, MAX_DEPTH, START_GROUP


def could_hold(data: bytes, number: int | None) -> bool:
    """Say whether bytes parse as a message with any field, or with one of this number at some depth."""
    pending = [(memoryview(data), 0)]
    while pending:
        part, depth = pending.pop()
        has_number = False
        inner = []
        try:
            for found, wire_type, _, start, stop, _ in spans(part):
                has_number = has_number or number is None or found == number
                if wire_type in (LENGTH, START_GROUP) and not has_number and depth < MAX_DEPTH:
                    inner.append((part[start:stop], depth + 1))
        except WireFault:
            continue
        if has_number:
            return True
        pending += inner
    return False


def unknown_holder(message: State, number: int | None) -> str | None:
    """Return the steps to the first unknown field, at any depth, for which `could_hold` holds. Anys are not entered."""
    message_type = type_of(message)
    data = message_type.serialize(skim(frozen(message))[0], deterministic=False)
    return _Search(data, number).path_in(message_type, 0, len(data))


class _Search(Walker):
    """Goes over the engine's bytes, which is many times faster than asking each message for its unknown fields."""

    def __init__(self, data: bytes, number: int | None) -> None:
        Walker.__init__(self)
        self.data, self.wanted = data, number

    def path_in(self, model: TypeModel, position: int, stop: int) -> str | None:
        object_primitives.check_interrupt()
        while position < stop:
            field = self.read(model, self.data, position)
            end = self.end
            if field is None:
                unknown, wire_type, _, start, last, _ = next(spans(self.data, position))
                if wire_type in (LENGTH, START_GROUP) and could_hold(self.data[start:last], self.wanted):
                    return f".?{unknown}" if unknown in model.descriptor.fields_by_number else f".{unknown}"
            elif field.is_message and (below := self.path_in(field.inner(), self.start, self.stop)) is not None:
                if model.is_entry:
                    return below
                return f"{field.step}[*]{below}" if field.repeated else field.step + below
            position = end
        return None
