"""Counting the parts of a model that recipes remove."""

from __future__ import annotations

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, brief
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import as_bundled, checked_as
from dynmsg._paths.recipes import quiet_select

_PATHS = {
    "node": "..(tensorflow.NodeDef)",
    "attribute": "..(tensorflow.NodeDef).attr[*]",
    "device": '..device[@ != ""]',
}


def count_parts(model: Message, kind: str) -> int:
    """Return how many of one kind, `node`, `attribute` or `device`, a model has in its graphs and functions."""
    if string_check("kind")(kind) not in _PATHS:
        raise ArgumentValueError(f"expected one of {', '.join(_PATHS)}, got {brief(kind)}")
    own = as_bundled(checked_as(model, "GraphDef", "MetaGraphDef", "SavedModel"))
    return len(quiet_select(own, _PATHS[kind]))
