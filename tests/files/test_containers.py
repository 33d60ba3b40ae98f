"""Other people's wrappings: those that dynmsg takes off by itself, and those that it only names."""

import gzip
import io
import json
import random
import warnings
import zlib
from pathlib import Path

import cramjam
import pytest
from google.protobuf import type_pb2
from running import run

import dynmsg
from dynmsg import DataWarning, ParseError

pytestmark = pytest.mark.usefixtures("folder")
Enum = dynmsg.load(type_pb2)["google.protobuf.Enum"]


def wire(count, name="colours"):
    values = [{"name": f"COLOUR_{number}", "number": number} for number in range(count)]
    return type_pb2.Enum(name=name, enumvalue=values).SerializeToString()


def field(number, data):
    return bytes([number << 3 | 2, len(data)]) + data


def frame(data, flag=0):
    return bytes([flag]) + len(data).to_bytes(4, "big") + data


@pytest.mark.parametrize("name", ["body.snappy", "body"])
@pytest.mark.parametrize("count", [1, 3, 40, 30_000])
def test_a_snappy_block_is_detected_and_kept(name, count):
    Path(name).write_bytes(cramjam.snappy.compress_raw(wire(count)))
    assert dynmsg.read(io.BytesIO(Path(name).read_bytes()), Enum).toByteArray() == wire(count)
    edited = dynmsg.open(name, Enum).edit("name = hues")
    edited.save("copy.snappy")
    edited.save()
    for path in name, "copy.snappy":
        assert bytes(cramjam.snappy.decompress_raw(Path(path).read_bytes())) == wire(count, "hues")


def test_a_snappy_block_is_written_when_asked_for():
    dynmsg.write("a.pb.snappy", Enum.parseFrom(wire(9)), compression="snappy-block")
    assert bytes(cramjam.snappy.decompress_raw(Path("a.pb.snappy").read_bytes())) == wire(9)
    with pytest.raises(ParseError, match="snappy data is damaged"):
        dynmsg.read(io.BytesIO(Path("a.pb.snappy").read_bytes()[:-3]), Enum, compression="snappy-block")


def test_no_short_snappy_block_is_misread_in_silence():
    rng, guesses = random.Random(1), 0
    for length in range(1, 200):
        name = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=length))
        for data in (
            wire(0, name),
            type_pb2.Field(kind=9, name=name).SerializeToString(),
            field(9, b"\1" + name[:99].encode()),
        ):
            for stored in data, bytes(cramjam.snappy.compress_raw(data)):
                with warnings.catch_warnings(record=True) as warned:
                    warnings.simplefilter("always")
                    read = dynmsg.read(io.BytesIO(stored), "raw").toByteArray()
                is_guess = any("the compression is a guess" in str(warning.message) for warning in warned)
                assert read == data or is_guess
                guesses += is_guess
    assert guesses < 40


@pytest.mark.parametrize("name", ["body", "body.pb"])
@pytest.mark.parametrize(
    ("first", "rest", "is_taken_as_it_is"),
    [
        (b"\x08\x1c", field(2, b"abcdef"), True),
        (b"\x08\xf0\x07", field(2, b"abcdef"), True),
        (b"\x10\x3c", field(1, b"abcdefghijklmn"), False),
    ],
)
def test_a_message_that_is_a_sound_snappy_block_too_is_a_guess(name, first, rest, is_taken_as_it_is):
    data = first + rest
    assert bytes(cramjam.snappy.decompress_raw(data)) == rest
    Path(name).write_bytes(data)
    with pytest.warns(DataWarning, match="the compression is a guess"):
        document = dynmsg.open(name, "raw")
    assert document.message.toByteArray() == (data if is_taken_as_it_is else rest)
    with pytest.raises(dynmsg.LossError, match="give the compression"):
        document.edit(".9 = 5").save()
    assert dynmsg.read(name, "raw", compression="none").toByteArray() == data
    assert dynmsg.read(name, "raw", compression="snappy-block").toByteArray() == rest


@pytest.mark.parametrize(
    ("trailers", "said"),
    [
        (frame(b"grpc-status:13\r\ngrpc-message:db%20down\r\n", 0x80), "INTERNAL: 'db down'"),
        (frame(gzip.compress(b"Grpc-Status: 5\r\n", mtime=0), 0x81), "NOT_FOUND"),
        (frame(b"grpc-status: 77\r\n", 0x80), "77"),
        (frame(json.dumps({"error": {"code": "unavailable", "message": "busy"}}).encode(), 2), "UNAVAILABLE: 'busy'"),
        (frame(gzip.compress(b'{"error": {"code": "canceled"}}', mtime=0), 3), "CANCELLED"),
    ],
)
def test_a_failed_call_is_told(trailers, said):
    with pytest.warns(DataWarning, match=f"the call failed with the status {said}$"):
        assert len(list(dynmsg.read_records(io.BytesIO(frame(wire(2)) + trailers), Enum))) == 1
    if not trailers[0] & 1:
        with pytest.warns(DataWarning, match=said):
            assert list(dynmsg.read_records(io.BytesIO(trailers), Enum)) == []


@pytest.mark.parametrize("trailers", [frame(b"grpc-status: 0\r\n", 0x80), frame(b"{}", 2), frame(b"{[", 2)])
def test_a_call_that_went_well_gives_no_warning(trailers):
    assert len(list(dynmsg.read_records(io.BytesIO(frame(wire(2)) + trailers), Enum))) == 1


def envelope(name):
    return b"k8s\0" + field(1, field(1, b"apps/v1") + field(2, b"Job")) + field(2, field(1, name)) + field(3, b"")


def test_kubernetes_envelope_opens_and_stays():
    Path("protos").mkdir()
    Path("protos/runtime.proto").write_text(
        'syntax = "proto2"; package k8s.io.apimachinery.pkg.runtime;'
        " message TypeMeta { optional string apiVersion = 1; optional string kind = 2; }"
        " message Unknown { optional TypeMeta typeMeta = 1; optional bytes raw = 2; optional string encoding = 3; }"
    )
    for group in "apps", "batch":
        text = f'syntax = "proto2"; package k8s.io.api.{group}.v1; message Job {{ optional string name = 1; }}'
        Path(f"protos/{group}.proto").write_text(text)
    Path("job").write_bytes(envelope(b"a"))
    path = "raw.(k8s.io.api.apps.v1.Job)"
    assert f"at the path {path}" in run("show", "job", "-s", "protos").stdout
    assert "at the path .2" in run("show", "job").stdout
    assert path in run("get", "job", "name", "-s", "protos", "-t", "apps.v1.Job", status=2).stderr
    assert "envelope around a Job" in run("info", "job", status=2).stderr
    run("edit", "job", f"{path}.name = longer", "-i", "-s", "protos")
    assert Path("job").read_bytes() == envelope(b"longer")
    run("edit", "job", '.2.1 = "b"', "-i", "-t", "raw")
    run("convert", "job", "copy.bin", "-s", "protos")
    assert Path("copy.bin").read_bytes() == envelope(b"b")
    assert run("get", "job", "typeMeta.kind", "--prefix", "4", "-s", "protos", "-t", "Unknown").stdout == "Job\n"


def openstreetmap():
    def block(kind, content):
        blob = b"\x10" + bytes([len(content)]) + field(3, zlib.compress(content))
        header = field(1, kind) + b"\x18" + bytes([len(blob)])
        return len(header).to_bytes(4, "big") + header + blob

    return block(b"OSMHeader", field(4, b"OsmSchema-V0.6")) + block(b"OSMData", b"\n\x02\n\x00")


CONTAINERS = {
    "OpenStreetMap": openstreetmap(),
    "Chrome extension": b"Cr24\3\0\0\0" + len(wire(2)).to_bytes(4, "little") + wire(2) + b"PK\3\4",
    "update payload": b"CrAU" + (2).to_bytes(8, "big") + len(wire(2)).to_bytes(8, "big") + bytes(4) + wire(2),
    "Riegeli": b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f" + bytes(8) + b"\x40" + bytes(47),
    "MCAP": b"\x89MCAP0\r\n\x01" + (8).to_bytes(8, "little") + bytes(8),
    "etcd": bytes(8) + b"\4" + bytes(7) + b"\xed\xda\x0c\xed\2\0\0\0" + b"\0\x10\0\0" + bytes(4068),
    "packet capture": b"\xd4\xc3\xb2\xa1\2\0\4\0" + bytes(8) + b"\0\0\4\0\1\0\0\0",
    "encrypted": b"k8s:enc:aescbc:v1:key1:" + random.Random(0).randbytes(64),
}


@pytest.mark.parametrize("flags", [(), ("-t", "raw"), ("-t", "GraphDef"), ("--skip-damaged",)], ids=" ".join)
@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_is_named_and_not_called_damaged(name, flags):
    Path("file").write_bytes(CONTAINERS[name])
    said = run("show", "file", *flags, status=2).stderr
    assert name in said
    assert not any(word in said for word in ("truncated", "damaged"))


@pytest.mark.parametrize("count", [2, 3, 50, 9_000])
@pytest.mark.parametrize("type", [Enum, "raw"])
def test_newlines_between_binary_messages_are_named(count, type):
    data = b"".join(wire(1, f"name {number}") + b"\n" for number in range(count))
    with pytest.raises(ParseError, match="a newline after each"):
        list(dynmsg.read_records(io.BytesIO(data), type))


def test_a_message_that_is_cut_off_is_not_blamed_on_newlines():
    whole = wire(40)
    for length in range(1, len(whole)):
        try:
            dynmsg.decode(whole[:length], Enum)
        except ParseError:
            with pytest.raises(ParseError) as caught:
                dynmsg.read(io.BytesIO(whole[:length]), Enum, format="binary")
            assert "after each" not in str(caught.value)


@pytest.mark.parametrize("suffix", ["binpb", "json", "txtpb", "yaml"])
def test_a_descriptor_set_explains_its_own_options(suffix):
    Path("a.proto").write_text(
        'syntax = "proto3"; package p; import "google/protobuf/descriptor.proto";'
        " extend google.protobuf.FieldOptions { string unit = 50001; } message A { int32 age = 1 [(unit) = 'years']; }"
    )
    run("schema", "a.proto", "-o", "set.pb")
    run("convert", "set.pb", f"copy.{suffix}")
    result = run("get", f"copy.{suffix}", 'file[name == "a.proto"].message_type[0].field[0].options.(p.unit)')
    assert (result.stdout, result.stderr) == ("years\n", "")
