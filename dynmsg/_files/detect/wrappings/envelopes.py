"""Kubernetes' envelope: after its header comes a message that names a kind of object, and has that object as bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

from dynmsg._errors import ParseError, Remedy
from dynmsg._files.detect.sample import Schemas
from dynmsg._messages.interface import Message, type_of
from dynmsg._schema.schemaless import Raw
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import payloads, spans

_ENVELOPE = "k8s.io.apimachinery.pkg.runtime.Unknown"


def envelope_type(
    head: bytes, given: type[Message] | None, schemas: Schemas, may_be_raw: bool
) -> tuple[type[Message], str]:
    """Return the type to read an envelope as, and a remark on the path to its object."""
    version, kind = _version_and_kind(head)
    what = f"Kubernetes' envelope around a {kind}"
    if given is None and schemas.chosen and _ENVELOPE in schemas.chosen:
        given = schemas.chosen[_ENVELOPE]
    if given is Raw or (given is None and may_be_raw):
        return Raw, f"this is {what}, which is at the path .2"
    if given is None:
        raise ParseError(f"this is {what}", remedy=Remedy("give its schema with {schema}, or use {type:raw}"))
    path = f"raw.({_name_for(version, kind, schemas.chosen or ())})"
    if type_of(given).name.rpartition(".")[2] != _ENVELOPE.rpartition(".")[2]:
        raise ParseError(f"this is {what}: leave out the type, and start each path with {path}")
    return given, f"this is {what}, which is at the path {path}"


def _version_and_kind(head: bytes) -> tuple[str, str]:
    """They are the two strings in the first field, such as `apps/v1` and `Deployment`."""
    with suppress(WireFault, StopIteration, ValueError):
        _, _, _, start, stop, _ = next(spans(head))
        (version,), (kind,) = payloads(head[start:stop], 1), payloads(head[start:stop], 2)
        if re.fullmatch(rb"\w{1,100}", kind):
            return version.decode(errors="replace"), kind.decode()
    return "", "Kind"


def _name_for(version: str, kind: str, names: Iterable[str]) -> str:
    """Return the kind if that is a unique short name, and else the full name in the object's group and version."""
    matching = [name for name in names if name.endswith(f".{kind}")]
    group, _, number = version.rpartition("/")
    ending = f".{group.partition('.')[0] or 'core'}.{number}.{kind}"
    exact = [name for name in matching if name.endswith(ending)]
    return exact[0] if len(matching) > 1 and exact else kind
