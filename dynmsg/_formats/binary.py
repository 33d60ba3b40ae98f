"""Parsing the binary format, with errors that say where and why."""

from __future__ import annotations

from google.protobuf.message import DecodeError

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import InvalidProtocolBufferException
from dynmsg._wire.wire import MAX_SIZE


def parse(data: bytes | memoryview, raw_class: type[Raw]) -> Raw:
    """Parse into a new message, without checking required fields. A memoryview is one of single bytes."""
    if len(data) > MAX_SIZE:
        raise InvalidProtocolBufferException(f"{len(data)} bytes are past the limit of 2 GiB for one message")
    try:
        return raw_class.FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:  # The second comes from the pure Python engine.
        from dynmsg._formats.faults.binary_faults import locate

        raise locate(memoryview(data), raw_class.DESCRIPTOR, error) from None
