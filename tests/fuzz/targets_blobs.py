"""Data without a schema, wrappings, and the sources of schemas that are not descriptor sets."""

from __future__ import annotations

import base64
import gzip
import io
import random
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema

import dynmsg
from dynmsg._documents.opening.project_file import read_project
from dynmsg._schema.sources import archives
from dynmsg._schema.sources.found import Archived

STATEMENTS = [".1.2 = 5", '.3[0].1 = "x"', "del ..2", "..1 = 1", ".4[*].6.1 += {1: 2}", "del .6[1]", ".11 = 1.5"]


def raw(data: bytes) -> None:
    """An edit can be undone by a diff, and a message is stored as it was read."""
    document = dynmsg.open(io.BytesIO(data), "raw", format="binary", compression="none")
    old = document.message
    document.show()
    document.show(whole=True)
    assert old.toByteArray() == data
    new = dynmsg.edit(old, *random.Random(zlib.crc32(data)).sample(STATEMENTS, 2), allow_empty=True)
    try:
        for one, other in ((old, new), (new, old)):
            assert dynmsg.Patch.from_yaml(dynmsg.diff(one, other).to_yaml()).apply(one) == other
    except dynmsg.Error as error:
        raise AssertionError(f"a diff does not apply: {error}") from error


def raw_seeds() -> Iterator[bytes]:
    rng = random.Random("raw")
    for name in ZOO_TYPES * 8:
        message = random_message(rng, zoo_class(name), unknown_fields=True)
        yield type(message).SerializePartialToString(message)


def wrapping(data: bytes) -> None:
    """What an edit writes in a wrapping reads back in it."""
    prefix, choice = divmod(data[0] if data else 0, 3)
    options = {"encoding": [None, "base64", "hex"][choice], "prefix": prefix % 8, "format": "binary"}
    edited, out = dynmsg.open(io.BytesIO(data[1:]), "raw", **options).edit(".77 = 1"), io.BytesIO()
    edited.save(out)
    with suppress(dynmsg.ParseError):  # Each line may have become a message by chance.
        assert dynmsg.read(io.BytesIO(out.getvalue()), "raw", **options) == edited.message


def wrapping_seeds() -> Iterator[bytes]:
    for data in list(raw_seeds())[:12]:
        yield from (b"\6ab" + data, b"\1" + base64.encodebytes(data), b"\2" + data.hex(" ").encode())


def log(data: bytes) -> None:
    """An edit of a log keeps its lines apart."""
    encoding = ["base64", "hex"][data[0] % 2 if data else 0]
    edited, out = dynmsg.open(io.BytesIO(data[1:]), "raw", encoding=encoding).edit(".77 = 1"), io.BytesIO()
    edited.save(out)
    options = {"encoding": encoding, "format": edited.format, "compression": edited.compression}
    again = dynmsg.open(io.BytesIO(data[1:]), "raw", encoding=encoding).edit(".77 = 1")
    assert list(dynmsg.open(io.BytesIO(out.getvalue()), "raw", **options)) == list(again)


def log_seeds() -> Iterator[bytes]:
    messages = [data for data in list(raw_seeds())[:12] if data]
    for count in 2, 5:
        yield b"\0" + b"\n".join(map(base64.b64encode, messages[:1] * count))
        yield b"\1" + b"\r\n".join(data.hex().encode() for data in messages[1:2] * count)


def schema_bytes(data: bytes) -> None:
    schema = dynmsg.load(data)
    for name in (*schema, *schema.services())[:20]:
        schema.describe(name)


def schema_seeds() -> Iterator[bytes]:
    files = zoo_schema().descriptor_set()
    for file in files.file:
        file.ClearField("source_code_info")
    small = [file.SerializeToString() for file in files.file if "descriptor" not in file.name]
    yield b"\x7fELF" + b"\0".join(small)
    yield b"MZ" + b"".join(gzip.compress(each, mtime=0)[:9] + b"\xff" + gzip.compress(each)[10:] for each in small)
    one = dynmsg.bundled("descriptor")["google.protobuf.FileDescriptorSet"].parseFrom(
        b"\n" + bytes([len(small[0]) % 128 + 128, len(small[0]) // 128]) + small[0]
    )
    for format in ("binary", "text", "json", "yaml"):
        yield from (encoded := dynmsg.encode(one, format=format), gzip.compress(encoded))


def archive(data: bytes) -> None:
    """Nothing is written outside the folder that an archive is unpacked into."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.zip").write_bytes(data)
        for found in archives.read(f"{folder}/a.zip"):
            if isinstance(found, Archived):
                files, _ = archives.unpacked(found, f"{folder}/out")
                assert all(Path(each.path).resolve().is_relative_to(Path(folder, "out").resolve()) for each in files)


def archive_seeds() -> Iterator[bytes]:
    for name in ("r/a/x.proto", "../x.proto", "x_pb2.py"):
        with zipfile.ZipFile(out := io.BytesIO(), "w") as written:
            written.writestr(name, 'import "a/x.proto";')
        yield out.getvalue()


def project(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "dynmsg.yaml").write_bytes(data)
        read_project(f"{folder}/dynmsg.yaml").type_of("/a/b/c.yaml")


def project_seeds() -> Iterator[bytes]:
    yield b'schema: [a.proto, tensorflow]\ninclude: protos\ntypes: {"*.yaml": A, "a/**/[bc]/*": raw}\n'


TARGETS = {
    "raw": (raw, raw_seeds),
    "wrapping": (wrapping, wrapping_seeds),
    "log": (log, log_seeds),
    "schema_bytes": (schema_bytes, schema_seeds),
    "archive": (archive, archive_seeds),
    "project": (project, project_seeds),
}
