"""The view of an `Any`, which takes any message, or the dict with the key `@type` that `to_dict` gives."""

from __future__ import annotations

from collections.abc import Mapping

from dynmsg._descriptors.locations import prepend
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentTypeError, Error, NotFoundError, brief
from dynmsg._messages.content.fold import to_bytes
from dynmsg._messages.storage.core import MessageType, State, full_name_of
from dynmsg._messages.views.holders import packed
from dynmsg._messages.views.view import View


class AnyView(View):
    expected, annotation = "any message", "MessageOrBuilder"

    def takes(self, message_type: MessageType, value: object) -> bool:
        return full_name_of(value) is not None or (isinstance(value, Mapping) and "@type" in value)

    def message(self, message_type: MessageType, value: object, path: str, depth: int) -> State:
        if full_name_of(value) is not None or not isinstance(value, Mapping):
            return packed(message_type, value)
        try:
            return _from_dict(message_type, dict(value), depth)
        except Error as error:
            if path:
                prepend(error, path)
            raise


def _from_dict(any_type: MessageType, fields: dict[str, object], depth: int) -> State:
    # Here, since most programs that need a view never make an Any of a dict.
    from dynmsg._formats.protojson.tree import RAW_CONTENT_KEY
    from dynmsg._messages.views.plain_values import from_plain

    url = string_check("@type")(fields.pop("@type"))
    if list(fields) == [RAW_CONTENT_KEY]:
        data = fields[RAW_CONTENT_KEY]
    elif (content_type := any_type.packed_type(url)) is None:
        raise NotFoundError(f"the schema has no type for {brief(url, 120)}", schema=any_type.schema_name())
    elif content_type.view and list(fields) != ["value"]:
        raise ArgumentTypeError(f'an Any of {content_type.name} has the keys "@type" and "value", and no others')
    else:
        data = to_bytes(from_plain(content_type, fields["value"] if content_type.view else fields, depth + 1))
    holder: State = any_type.built(any_type.filled({"type_url": url, "value": data}))
    return holder
