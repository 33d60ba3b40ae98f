"""Finding a type's view: that of a well-known type, or the one that a pack has for it."""

from __future__ import annotations

from dynmsg import _hooks
from dynmsg._messages.storage.core import MessageType
from dynmsg._messages.views.anys import AnyView
from dynmsg._messages.views.holders import WrapperView
from dynmsg._messages.views.structs import ListValueView, StructView, ValueView
from dynmsg._messages.views.times import DurationView, FieldMaskView, TimestampView
from dynmsg._messages.views.view import View

_WELL_KNOWN = {
    "Timestamp": TimestampView("Timestamp"),
    "Duration": DurationView("Duration"),
    "FieldMask": FieldMaskView("FieldMask"),
    "Struct": StructView(),
    "Value": ValueView(),
    "ListValue": ListValueView(),
    "Any": AnyView(),
}


def find_view(message_type: MessageType) -> View | None:
    if message_type.well_known:
        return _WELL_KNOWN.get(message_type.well_known) or WrapperView()
    view: View | None = _hooks.pack_view(message_type.name)
    return view if view and all(name in message_type.by_key for name in view.needs) else None
