"""Awkward files whose cost must grow in proportion to their size. Each function returns the work to time."""

import io
import struct
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import google_crc32c
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

import dynmsg
from dynmsg._files.compression.gzip_zlib import deflate
from dynmsg._wire.wire import varint


def _detect(n, format):
    """Find the type of a message of n fields among n types."""
    files = FileDescriptorSet()
    file = files.file.add(name="wide.proto", syntax="proto3")
    number = {"type": FieldDescriptorProto.TYPE_INT32, "label": FieldDescriptorProto.LABEL_OPTIONAL}
    wide = file.message_type.add(name="Wide")
    for index in range(n):
        wide.field.add(name=f"f{index}", number=index + 1, **number)
        file.message_type.add(name=f"Narrow{index}").field.add(name=f"f{index}", number=index + 1, **number)
    schema = dynmsg.load(files)
    data = dynmsg.encode(schema["Wide"](**{f"f{index}": 1 for index in range(n)}), format=format)
    return lambda: dynmsg.read(io.BytesIO(data), schema=schema, format=format)


def _false_length(n, format, compression, *, is_there=False, skip_damaged=False):
    """Read a record of n MiB that claims to be longer, or that is all there and has a wrong checksum."""
    length = n << 20 if is_there else 2**31 - 9
    header = varint(length)
    if format == "tfrecord":
        crc = google_crc32c.value(struct.pack("<Q", length))
        header = struct.pack("<QI", length, ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)
    pieces = [header, *[bytes(1 << 20)] * n, bytes(4)]
    folder = tempfile.TemporaryDirectory()
    with Path(folder.name, "records").open("wb") as file:
        file.writelines(pieces if compression == "none" else deflate(pieces, compression))

    def work():
        options = {"format": format, "compression": compression, "skip_damaged": skip_damaged}
        with suppress(dynmsg.ParseError), warnings.catch_warnings():
            warnings.simplefilter("ignore", dynmsg.DataWarning)
            list(dynmsg.read_records(Path(folder.name, "records"), "Example", **options))

    return work


def detect_text(n):
    return _detect(n, "text")


def detect_json(n):
    return _detect(n, "json")


def detect_yaml(n):
    return _detect(n, "yaml")


def detect_binary(n):
    return _detect(n, "binary")


def false_tfrecord_length(n):
    return _false_length(n, "tfrecord", "gzip")


def false_delimited_length(n):
    return _false_length(n, "delimited", "zlib")


def false_uncompressed_length(n):
    return _false_length(n, "tfrecord", "none")


def skipped_false_length(n):
    return _false_length(n, "tfrecord", "gzip", skip_damaged=True)


def wrong_checksum(n):
    return _false_length(n, "tfrecord", "gzip", is_there=True)


ROWS = [
    ("Detect the type of text, n fields and n types", detect_text, 200),
    ("Detect the type of JSON, n fields and n types", detect_json, 200),
    ("Detect the type of YAML, n fields and n types", detect_yaml, 200),
    ("Detect the type of binary, n fields and n types", detect_binary, 200),
    ("Refuse a false TFRecord length before n MiB, gzip", false_tfrecord_length, 20),
    ("Refuse a false delimited length before n MiB, zlib", false_delimited_length, 20),
    ("Refuse a false TFRecord length before n MiB, uncompressed", false_uncompressed_length, 20),
    ("Skip a false TFRecord length before n MiB, gzip", skipped_false_length, 20),
    ("Refuse a TFRecord of n MiB with a wrong checksum, gzip", wrong_checksum, 20),
]
