"""Record framing, detection, and all that reads binary messages. An input's first byte chooses the options.

Beyond not crashing: skipping damage loses no sound record that precedes it, and the locator finds a place.
"""

from __future__ import annotations

import io
import random
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from unittest import mock

from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema

import dynmsg
from dynmsg._files.binary.skeleton import skeleton_of
from dynmsg._files.file_formats import COMPRESSIONS, FORMATS, stream_formats
from dynmsg._files.writing import write_to
from dynmsg._formats.faults.altered_values import first_alteration
from dynmsg._messages.interface import type_of, wrap
from dynmsg._wire import file_changes, kept_file

FRAMINGS = list(product(stream_formats(), COMPRESSIONS))
NAMES = ["x", "x.pb", "x.pbtxt", "x.json", "x.yaml", "x.jsonl", "x.tfrecord", "x.delimited", "x.pb.gz", "x.zz"]
_LARGE_MARK, _LARGE_VALUE = b"<large>", b"z" * 33_000  # In an input, the first stands for the second.


def _written(rng: random.Random, name: str, format: str, compression: str) -> bytes:
    count = rng.randint(1, 3) if format in stream_formats() else 1
    raws = (random_message(rng, zoo_class(name)) for _ in range(count))
    stream = io.BytesIO()
    write_to(stream, [dynmsg.from_protobuf(raw, zoo_schema()) for raw in raws], format, compression)
    return stream.getvalue()


def framing(data: bytes) -> None:
    format, compression = FRAMINGS[data[0] % len(FRAMINGS) if data else 0]

    def records(skip_damaged: bool) -> dynmsg.Records[dynmsg.Message]:
        stream, pen = io.BytesIO(data[1:]), zoo_schema()["zoo3.Pen"]
        return dynmsg.read_records(stream, pen, format=format, compression=compression, skip_damaged=skip_damaged)

    lenient, sound, damaged = records(True), [], False
    saved = list(lenient)
    try:
        sound.extend(records(False))
    except dynmsg.ParseError:
        damaged = True
    assert saved[: len(sound)] == sound
    assert damaged == bool(lenient.skipped)


def framing_seeds() -> Iterator[bytes]:
    rng = random.Random("framing")
    for number, choice in [*enumerate(FRAMINGS)] * 3:
        yield bytes([number]) + _written(rng, "zoo3.Pen", *choice)


def detection(data: bytes) -> None:
    skip_damaged, number = divmod(data[0] if data else 0, 128)
    has_type, number = divmod(number, 64)
    stream = io.BytesIO(data[1:])
    stream.name = NAMES[number % len(NAMES)]
    type = "zoo3.Pen" if has_type else None
    list(dynmsg.read_records(stream, type, schema=zoo_schema(), skip_damaged=bool(skip_damaged)))


def detection_seeds() -> Iterator[bytes]:
    rng = random.Random("detection")
    yield b"\0# proto-message: zoo3.Pen\nlabel: 'x'\n"
    yield b"\0version https://git-lfs.github.com/spec/v1\n"
    for name, format in product(ZOO_TYPES, FORMATS):
        yield rng.randbytes(1) + _written(rng, name, format, rng.choice(["none", "none", *COMPRESSIONS]))


def locator(data: bytes) -> None:
    offset = 0
    try:
        zoo_schema()[ZOO_TYPES[data[0] % len(ZOO_TYPES) if data else 0]].parser().parsePartialFrom(data[1:])
    except dynmsg.InvalidProtocolBufferException as error:
        offset = error.offset
        raise
    finally:
        assert offset is not None, "the engine refuses data in which the locator finds no fault"
        assert 0 <= offset <= len(data)


def locator_seeds() -> Iterator[bytes]:
    rng = random.Random("locator")
    for number, name in [*enumerate(ZOO_TYPES)] * 8:
        raw = random_message(rng, zoo_class(name), unknown_fields=True)
        yield bytes([number]) + type(raw).SerializePartialToString(raw)


def printers(data: bytes) -> None:
    """The printers walk the engine's bytes. Unknown fields among those must not change how the known ones print."""
    message = zoo_schema()[ZOO_TYPES[data[0] % len(ZOO_TYPES) if data else 0]].parser().parsePartialFrom(data[1:])
    str(message)
    raw = dynmsg.to_protobuf(message)
    type(raw).DiscardUnknownFields(raw)
    known = message.parser().parsePartialFrom(type(raw).SerializePartialToString(raw))
    for format in ("text", "json"):
        assert dynmsg.encode(message, format=format) == dynmsg.encode(known, format=format)


def alterations(data: bytes) -> None:
    """The search takes all that parses, and finds nothing in what has been parsed and written again."""
    pen = zoo_schema()["zoo3.Pen"]
    message = pen.parseFrom(data)
    first_alteration(type_of(pen), data)
    found = first_alteration(type_of(pen), message.toByteArray())
    # An Any's bytes stay as they are, and so does a map's entry that has unknown parts.
    assert found is None or ".(" in found.path or "[*]" in found.path


def alterations_seeds() -> Iterator[bytes]:
    rng = random.Random(0)
    for _ in range(20):
        yield random_message(rng, zoo_class("zoo3.Pen")).SerializePartialToString()


def skeleton(data: bytes) -> None:
    """Reading with large values left in the file must give what a plain parse gives."""
    pen, data = zoo_schema()["zoo3.Pen"], data.replace(_LARGE_MARK, _LARGE_VALUE, 8)
    with tempfile.TemporaryFile(buffering=0) as file, mock.patch.object(file_changes, "_TICK", 0):
        file.write(data)
        kept = kept_file.KeptFile(file.fileno(), "file", "file")
        small = skeleton_of(kept, type_of(pen))
    try:
        expected = dynmsg.encode(pen.parseFrom(data))
    except dynmsg.ParseError:
        with suppress(dynmsg.ParseError):
            type_of(pen).parse(small)
            raise AssertionError("damage goes unseen") from None
        raise
    assert dynmsg.encode(wrap(pen, type_of(pen).parse(small), len(small), kept)) == expected


def skeleton_seeds() -> Iterator[bytes]:
    pen, large = zoo_schema()["zoo3.Pen"], {"photo": _LARGE_VALUE, "area": 5}
    for fields in (
        large,
        {"annex": large, "stalls": [{}, large]},
        {"wings": {"a": large}},
        {"tower": {"annex": large}},
    ):
        yield dynmsg.encode(pen(label="a", **fields)).replace(_LARGE_VALUE, _LARGE_MARK)


TARGETS = {
    "printers": (printers, locator_seeds),
    "alterations": (alterations, alterations_seeds),
    "skeleton": (skeleton, skeleton_seeds),
    "framing": (framing, framing_seeds),
    "detection": (detection, detection_seeds),
    "locator": (locator, locator_seeds),
}
