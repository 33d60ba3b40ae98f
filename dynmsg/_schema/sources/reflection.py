"""Asking a gRPC server for its files, through its reflection service.

The requests and their answers are read and written as plain fields, so they need no schema.
"""

from __future__ import annotations

import re
import time
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Protocol

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Remedy, SchemaError, brief, import_extra
from dynmsg._schema.schema_files import File
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import payloads, spans
from dynmsg._wire.wire import VARINT, delimited, read_varint, tag, varint

SECONDS = 10  # For all requests together.
_LARGEST = 64 << 20  # Of all answers together.
_ADDRESS = re.compile(r"grpc(s?)://((?:[\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5})/?", re.ASCII)
_BY_NAME, _BY_SYMBOL, _BY_EXTENSION, _EXTENSIONS_OF, _LIST = 3, 4, 5, 6, 7  # The fields of a ServerReflectionRequest.
_FILES, _NUMBERS, _SERVICES = 4, 5, 6  # Those of a ServerReflectionResponse.


class _StreamingCall(Protocol):
    def __call__(self, requests: Iterator[bytes], /, *, timeout: float) -> Iterable[bytes]: ...


def read(address: str, headers: Mapping[str, str]) -> list[File]:
    metadata = _metadata_for(headers)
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
                return _Server(partial(call, metadata=metadata), deadline, address).files()
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                    raise SchemaError(f"the server did not answer within {SECONDS} seconds", file=address) from None
                if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                    reason = f"cannot ask the server ({error.code().name}): {brief(error.details(), 200)}"
                    is_locked = error.code() in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)
                    remedy = Remedy("give credentials with {headers}") if is_locked else None
                    raise SchemaError(reason, file=address, remedy=remedy) from None
            except (WireFault, DecodeError, UnicodeDecodeError):
                raise SchemaError("the server's answer is damaged", file=address) from None
    raise SchemaError("the server has no reflection service: turn that on, or give its .proto files", file=address)


def _metadata_for(headers: Mapping[str, str]) -> list[tuple[str, str | bytes]]:
    """Check headers as gRPC needs them. A value is never quoted in an error, since it may be a secret."""
    if not (isinstance(headers, Mapping) and all(isinstance(text, str) for pair in headers.items() for text in pair)):
        raise ArgumentTypeError("headers must be a dict from str to str")
    metadata: list[tuple[str, str | bytes]] = []
    for name, value in headers.items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise ArgumentValueError("a header's name has only letters, digits, '.', '-' and '_'")
        if name.lower().endswith("-bin"):
            try:
                metadata.append((name.lower(), b64decode(value + "=" * (-len(value) % 4), validate=True)))
            except ValueError:
                raise ArgumentValueError(f"the header {name} is binary, so its value must be base64") from None
        elif value.isascii() and value.isprintable():
            metadata.append((name.lower(), value))
        else:
            raise ArgumentValueError(f"the value of the header {name} must be printable ASCII")
    return metadata


class _Server:
    def __init__(self, call: _StreamingCall, deadline: float, address: str) -> None:
        self._call = call
        self._deadline = deadline
        self._address = address
        self._received = 0
        self._protos: dict[str, FileDescriptorProto] = {}

    def files(self) -> list[File]:
        """Return the files of its services, with their imports and their types' extensions as far as it has them."""
        listed = (service for answer in self._ask(_LIST, [b""], _SERVICES) for service in payloads(answer, 1))
        services = {name for service in listed for name in payloads(service, 1)}
        new = self._fetch(_BY_SYMBOL, sorted(name for name in services if not name.startswith(b"grpc.reflection.")))
        if not new:
            raise SchemaError("the server's reflection service describes no other service", file=self._address)
        while new:
            imports = {name for proto in new for name in proto.dependency if isinstance(name, str)}
            missing = [name.encode() for name in sorted(imports - self._protos.keys())]
            new = self._fetch(_BY_EXTENSION, self._extensions_of(new)) + self._fetch(_BY_NAME, missing)
        return [File(proto, self._address) for proto in self._protos.values()]

    def _fetch(self, kind: int, arguments: list[bytes]) -> list[FileDescriptorProto]:
        """Ask for files, and return those that are new."""
        new = []
        for answer in self._ask(kind, arguments, _FILES):
            for proto in map(FileDescriptorProto.FromString, payloads(answer, 1)):
                if self._protos.setdefault(proto.name, proto) is proto:
                    new.append(proto)
        return new

    def _extensions_of(self, protos: list[FileDescriptorProto]) -> list[bytes]:
        """Return a request for each extension of some files' types. A file imports the options that it uses."""
        own = [proto for proto in protos if proto.package != "google.protobuf"]
        names = [name.encode() for proto in own for name in _extendable(proto.package, proto.message_type)]
        requests = []
        for answer in self._ask(_EXTENSIONS_OF, names, _NUMBERS):
            extended = b"".join(delimited(1, name) for name in payloads(answer, 1))
            requests += [extended + tag(2, VARINT) + varint(number) for number in _numbers_in(answer)]
        return requests

    def _ask(self, kind: int, arguments: list[bytes], answer: int) -> Iterator[bytes]:
        """Send requests, and yield the answers of one kind. What the server lacks gives none."""
        if not arguments:
            return
        requests = (delimited(kind, argument) for argument in arguments)
        for response in self._call(requests, timeout=max(self._deadline - time.monotonic(), 0)):
            self._received += len(response)
            if self._received > _LARGEST:
                raise SchemaError("the server's answers are past the limit of 64 MiB", file=self._address)
            yield from payloads(response, answer)


def _extendable(scope: str, messages: Iterable[DescriptorProto]) -> Iterator[str]:
    for message in messages:
        name = f"{scope}.{message.name}".removeprefix(".")
        if message.extension_range:
            yield name
        yield from _extendable(name, message.nested_type)


def _numbers_in(answer: bytes) -> Iterator[int]:
    """Yield the values of field 2, packed or not."""
    for number, _, _, position, stop, _ in spans(answer):
        while number == 2 and position < stop:
            value, position = read_varint(answer, position)
            yield value
