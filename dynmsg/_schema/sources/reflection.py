"""Asking a gRPC server for its files, through its reflection service.

The three kinds of request and their answers are read and written as plain fields, so they need no schema.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from typing import Protocol

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from dynmsg._errors import SchemaError, brief, import_extra
from dynmsg._schema.schema_files import File
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import payloads
from dynmsg._wire.wire import delimited

SECONDS = 10  # For all requests together.
_LARGEST = 64 << 20  # Of all answers together.
_ADDRESS = re.compile(r"grpc(s?)://((?:[\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5})/?", re.ASCII)
_BY_NAME, _BY_SYMBOL, _LIST = 3, 4, 7  # The fields of a ServerReflectionRequest.
_FILES, _SERVICES = 4, 6  # Those of a ServerReflectionResponse.


class _StreamingCall(Protocol):
    def __call__(self, requests: Iterator[bytes], /, *, timeout: float) -> Iterable[bytes]: ...


def read(address: str) -> list[File]:
    match = _ADDRESS.fullmatch(address)
    if not match:
        raise SchemaError("expected grpc://HOST:PORT, or grpcs://HOST:PORT for TLS", file=address)
    grpc = import_extra("grpc", "gRPC reflection", "grpc")
    target = f"dns:///{match[2]}"
    options = [("grpc.max_receive_message_length", _LARGEST)]
    if match[1]:
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(), options)
    else:
        channel = grpc.insecure_channel(target, options)
    deadline = time.monotonic() + SECONDS
    with channel:
        for version in ("v1", "v1alpha"):
            call = channel.stream_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
            try:
                return _Server(call, deadline, address).files()
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                    raise SchemaError(f"the server did not answer within {SECONDS} seconds", file=address) from None
                if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                    reason = f"cannot ask the server ({error.code().name}): {brief(error.details(), 200)}"
                    raise SchemaError(reason, file=address) from None
            except (WireFault, DecodeError, UnicodeDecodeError):
                raise SchemaError("the server's answer is damaged", file=address) from None
    raise SchemaError("the server has no reflection service: turn that on, or give its .proto files", file=address)


class _Server:
    def __init__(self, call: _StreamingCall, deadline: float, address: str) -> None:
        self._call = call
        self._deadline = deadline
        self._address = address
        self._received = 0

    def files(self) -> list[File]:
        """Return the files of its services, with their imports as far as it has them."""
        services = [name for service in self._ask(_LIST, [b""], _SERVICES) for name in payloads(service, 1)]
        kind = _BY_SYMBOL
        wanted = {name for name in services if not name.startswith(b"grpc.reflection.")}
        protos: dict[str, FileDescriptorProto] = {}
        asked: set[str] = set()
        while wanted:
            for proto in map(FileDescriptorProto.FromString, self._ask(kind, sorted(wanted), _FILES)):
                protos.setdefault(proto.name, proto)
            missing = {name for proto in protos.values() for name in proto.dependency} - protos.keys() - asked
            kind = _BY_NAME
            wanted = {name.encode() for name in missing if isinstance(name, str)}
            asked |= missing
        if not protos:
            raise SchemaError("the server's reflection service describes no other service", file=self._address)
        return [File(proto, self._address) for proto in protos.values()]

    def _ask(self, kind: int, arguments: Iterable[bytes], answer: int) -> Iterator[bytes]:
        """Send requests, and yield the items in the answers. What the server lacks gives none."""
        requests = (delimited(kind, argument) for argument in arguments)
        for response in self._call(requests, timeout=max(self._deadline - time.monotonic(), 0)):
            self._received += len(response)
            if self._received > _LARGEST:
                raise SchemaError("the server's answers are past the limit of 64 MiB", file=self._address)
            yield from (item for part in payloads(response, answer) for item in payloads(part, 1))
