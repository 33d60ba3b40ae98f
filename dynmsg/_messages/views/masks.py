"""`mask` and `merge_masked`: keeping or taking only the fields that a `FieldMask` names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import PathError, brief, nearest
from dynmsg._messages import interface as messages
from dynmsg._messages.content.merge import merge
from dynmsg._messages.interface import Field, Message, MessageField, MessageType, State
from dynmsg._messages.storage.core import full_name_of
from dynmsg._wire.wire import MAX_DEPTH

_M = TypeVar("_M", bound=Message)
_Tree = dict[Field, "_Tree"]  # The masked fields, each with those inside it. An empty tree is the whole field.


def mask(message: _M, paths: Message | Iterable[str]) -> _M:
    """Return a message with only the fields that a `FieldMask`, or a list of its paths, names.

    Raises:
        PathError: A path names no field, or goes on after one that is not a single message.
    """
    message = messages.checked_message(message)
    return merge_masked(message.getDefaultInstance(), message, paths)


def merge_masked(target: _M, source: _M, paths: Message | Iterable[str], *, replace: bool = False) -> _M:
    """Return `target` with the masked fields of `source`, as Java's `FieldMaskUtil.merge` does.

    A scalar is replaced, and cleared if `source` lacks it. A message is merged, and a list or a map extended; with
    `replace`, those are replaced too, as an update request usually means. Required fields are not checked.
    """
    target = messages.checked_message(target)
    message_type = messages.type_of(target)
    source = messages.message_of_type(source, message_type)
    builder = target.toBuilder()
    _merge(builder, source, _tree(message_type, paths), replace)
    return builder.buildPartial()


def _tree(message_type: MessageType, paths: object) -> _Tree:
    if full_name_of(paths) == "google.protobuf.FieldMask":
        paths = getattr(paths, "paths", None)
    if isinstance(paths, (str, bytes)) or not isinstance(paths, Iterable):
        raise wrong_type("", "a FieldMask or a list of its paths", paths)
    root: _Tree = {}
    # Longer paths go first, so that one which covers them replaces them.
    for fields in sorted((_fields(message_type, path) for path in paths), key=len, reverse=True):
        below = root
        for field in fields:
            below = below.setdefault(field, {})
        below.clear()
    return root


def _fields(message_type: MessageType, path: object) -> list[Field]:
    if not isinstance(path, str):
        raise wrong_type("", "a path as a str", path)
    fields: list[Field] = []
    column = 1
    for name in path.split("."):
        if fields and not (isinstance(fields[-1], MessageField) and len(fields) < MAX_DEPTH):
            raise PathError(f"a mask cannot go inside {fields[-1].key}", source=path, column=column)
        owner = fields[-1].value_type if fields else message_type
        if name not in owner.descriptor.fields_by_name:
            suggestion = nearest(name, owner.descriptor.fields_by_name)
            reason = f"{owner.name} has no field {brief(name, 100)}"
            raise PathError(reason, source=path, column=column, suggestion=suggestion)
        fields.append(owner.by_key[name])
        column += len(name) + 1
    return fields


def _merge(builder: State, source: State, tree: _Tree, replace: bool) -> None:
    for field, inside in tree.items():
        is_given = field.has(source)
        if isinstance(field, MessageField) and (inside or not replace):
            if inside and (is_given or field.has(builder)):
                _merge(field.child(builder), field.or_builder(source), inside, replace)
            elif is_given:
                merge(field.child(builder), field.stored(source))
            continue
        if replace or not field.repeated:
            field.clear(builder)
        if is_given:
            field.merge(builder, field.stored(source))
