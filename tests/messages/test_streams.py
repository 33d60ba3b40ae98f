"""Parsers, binary files and coded streams."""

import io
import mmap
import pickle
import tempfile

import pytest
from google.protobuf.descriptor_pb2 import UninterpretedOption

import dynmsg
from dynmsg import CodedInputStream, CodedOutputStream, InvalidProtocolBufferException
from dynmsg.tf import NodeDef

NODE = NodeDef(name="a", input=["b"])
DATA = b"\x0a\x01a\x1a\x01b"
FRAMED = b"\x06" + DATA


class Trickle(io.RawIOBase):
    """Moves one byte a call, as a pipe may."""

    def __init__(self, data=b""):
        self.inner = io.BytesIO(data)

    def read(self, size):
        return self.inner.read(1)

    def write(self, data):
        return self.inner.write(data[:1])


def mapped():
    memory = mmap.mmap(-1, len(DATA))
    memory[:] = DATA
    return memory


SOURCES = {
    "bytes": lambda: (DATA,),
    "bytearray": lambda: (bytearray(DATA),),
    "strided": lambda: (memoryview(bytes(byte for each in DATA for byte in (each, 0)))[::2],),
    "wide items": lambda: (memoryview(DATA).cast("H"),),
    "range": lambda: (b"xx" + DATA + b"x", 2, len(DATA)),
    "file": lambda: (io.BytesIO(DATA),),
    "pipe": lambda: (Trickle(DATA),),
    "mmap": lambda: (mapped(),),
    "coded": lambda: (CodedInputStream.newInstance(b"x" + DATA, 1, len(DATA)),),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_parser_takes_every_source(source):
    for parse in (NodeDef.parseFrom, NodeDef.parser().parseFrom, NODE.getParserForType().parsePartialFrom):
        assert parse(*SOURCES[source]()) == NODE
    assert NodeDef(op="c").toBuilder().mergeFrom(*SOURCES[source]()).build() == NodeDef(name="a", op="c", input=["b"])


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("text",), TypeError),
        ((None,), TypeError),
        ((NODE,), TypeError),
        ((io.StringIO("a"),), TypeError),
        ((io.BytesIO(DATA), 0, 1), TypeError),
        ((DATA, -1, 2), IndexError),
        ((DATA, 1, len(DATA)), IndexError),
        ((DATA[:-1],), InvalidProtocolBufferException),
    ],
)
def test_other_sources_are_refused(arguments, error):
    with pytest.raises(error) as caught:
        NodeDef.parseFrom(*arguments)
    assert isinstance(caught.value, dynmsg.Error)


def test_a_wrapper_of_a_text_file_is_refused():
    with tempfile.SpooledTemporaryFile(mode="w+") as file, pytest.raises(dynmsg.ArgumentTypeError, match="binary file"):
        NodeDef.parseFrom(file)


def test_only_the_partial_methods_accept_missing_required_fields(zoo):
    parser = zoo["zoo2.Badge"].parser()
    assert parser.parsePartialFrom(b"\x10\x01") == parser.parsePartialDelimitedFrom(io.BytesIO(b"\x02\x10\x01"))
    for call in (lambda: parser.parseFrom(b""), lambda: parser.parseDelimitedFrom(io.BytesIO(b"\0"))):
        with pytest.raises(InvalidProtocolBufferException, match="owner"):
            call()


def test_delimited_messages_are_read_one_at_a_time():
    sink = Trickle()
    for message in (NODE, NodeDef(), NODE):
        message.writeDelimitedTo(sink)
    assert sink.inner.getvalue() == FRAMED + b"\0" + FRAMED
    stream, builder = io.BytesIO(sink.inner.getvalue()), NodeDef.newBuilder()
    assert (NodeDef.parseDelimitedFrom(stream), stream.tell()) == (NODE, len(FRAMED))
    assert [builder.mergeDelimitedFrom(stream) for _ in range(3)] == [True, True, False]
    assert (builder.build(), NodeDef.parseDelimitedFrom(stream)) == (NODE, None)


@pytest.mark.parametrize(
    "data", [b"\x80", b"\x06" + DATA[:3], b"\xff\xff\xff\xff\x07", b"\xff" * 9 + b"\1", b"\xff" * 11]
)
def test_a_false_length_is_an_error(data):
    with pytest.raises(InvalidProtocolBufferException):
        NodeDef.parseDelimitedFrom(io.BytesIO(data))


VALUES = {
    "Double": -2.5,
    "Float": 0.25,
    "Int32": -1,
    "Int64": -(2**63),
    "UInt32": 2**32 - 1,
    "UInt64": 2**64 - 1,
    "SInt32": -(2**31),
    "SInt64": 2**63 - 1,
    "Fixed32": 2**32 - 1,
    "Fixed64": 2**64 - 1,
    "SFixed32": -2,
    "SFixed64": -3,
    "Bool": True,
    "String": "é",
    "Bytes": b"\0",
    "Enum": -1,
}


def test_coded_streams_agree_with_the_engine_on_every_type(zoo):
    numbered = list(enumerate(VALUES.items(), 1))
    expected = zoo["zoo3.Scalars"].newBuilder()
    buffer = bytearray(sum(getattr(CodedOutputStream, f"compute{name}Size")(n, value) for n, (name, value) in numbered))
    output = CodedOutputStream.newInstance(buffer)
    for number, (name, value) in numbered:
        getattr(output, f"write{name}")(number, value)
        expected.setField(number, value)
    output.checkNoSpaceLeft()
    assert buffer == expected.build().toByteArray()
    stream = CodedInputStream.newInstance(io.BytesIO(buffer))
    assert [(stream.readTag() >> 3, (name, getattr(stream, f"read{name}")())) for name in VALUES] == numbered
    assert (stream.readTag(), stream.isAtEnd(), stream.getTotalBytesRead()) == (0, True, len(buffer))


def test_raw_numbers_are_written_as_they_are_read():
    sink = io.BytesIO()
    output = CodedOutputStream.newInstance(sink)
    output.writeRawVarint32(output.encodeZigZag32(-(2**31)))
    output.writeRawVarint32(-1)
    stream = CodedInputStream.newInstance(sink.getvalue())
    assert (stream.decodeZigZag32(stream.readRawVarint32()), stream.readRawVarint32()) == (-(2**31), -1)


def test_messages_go_into_and_come_out_of_coded_streams():
    sink = io.BytesIO()
    output = CodedOutputStream.newInstance(sink)
    output.writeMessage(1, NODE)
    output.writeMessageNoTag(NODE)
    output.writeGroup(2, NODE)
    NODE.writeTo(output)
    output.flush()
    assert sink.getvalue() == b"\x0a" + FRAMED * 2 + b"\x13" + DATA + b"\x14" + DATA
    assert output.getTotalBytesWritten() == sink.tell()
    stream = CodedInputStream.newInstance(sink.getvalue())
    assert (stream.readTag(), stream.readMessage(NodeDef.parser())) == (10, NODE)
    assert stream.readMessage(NodeDef.newBuilder()).build() == NODE
    assert stream.skipField(stream.readTag())
    assert NodeDef.parseFrom(stream) == NODE


def test_a_pushed_limit_ends_a_message():
    stream = CodedInputStream.newInstance(FRAMED + b"\x05")
    old = stream.pushLimit(stream.readRawVarint32())
    with pytest.raises(InvalidProtocolBufferException, match="past the current limit"):
        stream.pushLimit(7)
    assert (stream.getBytesUntilLimit(), NodeDef.parseFrom(stream), stream.isAtEnd()) == (6, NODE, True)
    stream.popLimit(old)
    assert (stream.getBytesUntilLimit(), stream.readRawByte()) == (1, 5)


def test_the_end_of_bytes_is_a_limit_and_that_of_a_file_is_not():
    of_bytes, of_file = CodedInputStream.newInstance(FRAMED, 1, 4), CodedInputStream.newInstance(io.BytesIO(DATA))
    assert (of_bytes.getBytesUntilLimit(), of_file.getBytesUntilLimit()) == (4, -1)
    with pytest.raises(InvalidProtocolBufferException, match="past the current limit"):
        of_bytes.pushLimit(5)
    of_file.pushLimit(50)
    assert (of_bytes.getBytesUntilLimit(), of_file.getBytesUntilLimit()) == (4, 50)


def test_skipped_fields_can_be_copied_or_kept_as_unknown():
    data = DATA + b"\x23\x08\x81\x01\x24\x2d1234\x3112345678"
    CodedInputStream.newInstance(data).skipMessage(CodedOutputStream.newInstance(copied := io.BytesIO()))
    stream, builder = CodedInputStream.newInstance(data + b"\x0c"), dynmsg.UnknownFieldSet.newBuilder()
    assert builder.build().isEmpty()
    while builder.mergeFieldFrom(stream.readTag(), stream):
        assert not builder.build().isEmpty()
    written = io.BytesIO()
    for number, field in builder.asMap().items():
        field.writeTo(number, CodedOutputStream.newInstance(written))
    assert copied.getvalue() == written.getvalue() == data


@pytest.mark.parametrize("damage", [b"\x10", b"\x22\x05a", b"\x22\x01\xff", b"\x2a\x02\x12\x05", b"\x00", b"\x0c"])
@pytest.mark.parametrize("source", [bytes, bytearray, io.BytesIO])
def test_an_error_has_the_fields_before_the_damage(damage, source):
    with pytest.raises(InvalidProtocolBufferException) as caught:
        NodeDef.parseFrom(source(DATA + damage))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert error.getUnfinishedMessage() == NODE


def test_an_error_has_the_message_that_lacks_required_fields():
    with pytest.raises(InvalidProtocolBufferException) as caught:
        type(dynmsg.from_protobuf(UninterpretedOption.NamePart(name_part="", is_extension=True))).parseFrom(
            b"\x0a\x01a"
        )
    assert pickle.loads(pickle.dumps(caught.value)).getUnfinishedMessage().name_part == "a"


def test_a_limit_past_the_end_of_a_file_is_truncation():
    with pytest.raises(InvalidProtocolBufferException, match="truncated"):
        CodedInputStream.newInstance(io.BytesIO(b"\x06" + DATA[:3])).readMessage(NodeDef.parser())


def test_the_size_limit_counts_from_the_last_reset():
    stream = CodedInputStream.newInstance(io.BytesIO(FRAMED * 3))
    stream.setSizeLimit(len(FRAMED))
    assert NodeDef.parseDelimitedFrom(stream) == NODE
    stream.resetSizeCounter()
    assert NodeDef.parseDelimitedFrom(stream) == NODE
    with pytest.raises(InvalidProtocolBufferException, match="size limit"):
        NodeDef.parseDelimitedFrom(stream)


def test_the_recursion_limit_counts_levels_below_the_root(zoo):
    def parse(limit):
        stream = CodedInputStream.newInstance(pen.toByteArray())
        assert stream.setRecursionLimit(limit) == 100
        return pen.parseFrom(stream)

    pen = zoo["zoo3.Pen"](annex={"wings": {"a": {}}})
    assert parse(3) == pen
    with pytest.raises(InvalidProtocolBufferException, match="recursion limit"):
        parse(2)


@pytest.mark.parametrize("data", [b"\x00", b"\x0f", b"\x0b\x08\x01", b"\x0b\x14", b"\x0a\x05a", b"\x0b" * 5000])
def test_skipping_damaged_fields_is_an_error(data):
    with pytest.raises(InvalidProtocolBufferException):
        CodedInputStream.newInstance(data).skipMessage()


def test_a_write_that_is_refused_writes_nothing():
    buffer = bytearray(7)
    output = CodedOutputStream.newInstance(buffer, 1, 5)
    for call in (lambda: NODE.writeTo(output), lambda: output.writeInt32(1, 2**31), lambda: output.writeBool(0, True)):
        with pytest.raises(dynmsg.Error):
            call()
    assert (buffer, output.spaceLeft()) == (bytes(7), 5)
    with pytest.raises(TypeError, match="read-only"):
        CodedOutputStream.newInstance(b"abc")


def test_raw_bytes_and_strict_strings():
    buffer = bytearray(CodedOutputStream.computeTagSize(16) + 3)
    output = CodedOutputStream.newInstance(buffer)
    output.writeTag(16, 2)
    output.writeRawByte(2)
    with pytest.raises(dynmsg.EncodeError, match="2 bytes of the buffer are not written"):
        output.checkNoSpaceLeft()
    output.writeRawBytes(b"-a\xff-", 1, 2)
    lenient, strict = CodedInputStream.newInstance(buffer), CodedInputStream.newInstance(buffer)
    assert lenient.readTag() == strict.readTag() == strict.getLastTag() == 16 << 3 | 2
    assert lenient.readString() == "a\ufffd"
    with pytest.raises(InvalidProtocolBufferException, match="not UTF-8"):
        strict.readStringRequireUtf8()


def test_a_buffer_size_may_follow_a_file():
    NODE.writeTo(CodedOutputStream.newInstance(file := io.BytesIO(), 4096))
    assert NodeDef.parseFrom(CodedInputStream.newInstance(io.BytesIO(file.getvalue()), 4096)) == NODE
