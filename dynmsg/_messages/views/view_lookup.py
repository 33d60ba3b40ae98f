"""Finding a type's view: that of a well-known type, or the one that a pack has for it."""

from __future__ import annotations

import dynmsg
from dynmsg._messages.storage.core import MessageType
from dynmsg._messages.views.holders import AnyView, WrapperView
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
    """Types go by name, so a pack's views also serve another version of its schema that the user has loaded."""
    if message_type.well_known:
        return _WELL_KNOWN.get(message_type.well_known) or WrapperView()
    for pack in dynmsg.packs().values():
        if message_type.name.startswith(f"{pack.package}.") and (view := pack.view(message_type.name)):
            return view if all(name in message_type.by_key for name in view.needs) else None
    return None
