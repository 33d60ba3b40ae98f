"""A type is taken in silence only on real evidence."""

import io

import pytest
from small_schemas import field, file, load, message

import dynmsg
from dynmsg import DataWarning, ParseError
from dynmsg._wire.wire import delimited
from dynmsg.tf import GraphDef

STRANGER = b"\n\r\n\tphoto.png\x10\x07\x10*\x1a\x05hello"
PAIRS = GraphDef(node=[{"name": "colour", "op": "green"}] * 50)


def named(data, name):
    stream = io.BytesIO(data)
    stream.name = name
    return stream


@pytest.mark.parametrize("data", [STRANGER, PAIRS.toByteArray()])
def test_a_weak_guess_warns_and_names_the_ways_out(data):
    with pytest.warns(DataWarning, match="only a guess") as caught:
        dynmsg.read(io.BytesIO(data))
    assert set(caught[0].message.remedy.options) == {"schema", "type"}
    assert 'type="raw"' in str(caught[0].message)


def test_a_name_a_telltale_or_a_type_ends_the_doubt():
    assert dynmsg.read(named(PAIRS.toByteArray(), "my_graph.pb")) == PAIRS
    assert dynmsg.read(io.BytesIO(PAIRS.toByteArray()), "GraphDef") == PAIRS
    graph = GraphDef(node=[{"name": "x", "op": "Placeholder"}])
    assert dynmsg.read(io.BytesIO(graph.toByteArray())) == graph


def test_what_nothing_fits_is_refused_or_on_request_read_raw():
    data = b"\xf8\x07\x01\xfa\x7f\x01a"
    with pytest.raises(ParseError, match=r'fits no type.*type="raw"'):
        dynmsg.open(io.BytesIO(data))
    with pytest.warns(DataWarning, match="so it is read raw"):
        assert dynmsg.open(io.BytesIO(data), fallback="raw").type is dynmsg.Raw
    with pytest.raises(ParseError, match="HTML"):
        dynmsg.open(io.BytesIO(b"<html><body>"), fallback="raw")


def test_skipping_names_does_not_make_any_text_tensorflows():
    with pytest.warns(DataWarning, match="only a guess"):
        dynmsg.read(io.BytesIO(b'{"node": [{"op": "a"}], "colour": 1, "size": 2}'), ignore_unknown=True)


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_the_type_urls_choose_between_versions_of_one_type(version):
    config = message("Config", field("port", 1), field("extra", 2, ".google.protobuf.Any"))
    imports = {"dependency": ["google/protobuf/any.proto"]}
    versions = (file(f"{each}.proto", config, package=f"proxy.core.{each}", **imports) for each in ("v2", "v3"))
    schema = load(*versions)
    text = f'port: 1\nextra:\n  "@type": type.googleapis.com/proxy.filters.{version}alpha.Cors\n'.encode()
    found = dynmsg.open(io.BytesIO(text), schema=schema, ignore_unknown=True).type
    assert found is schema[f"proxy.core.{version}.Config"]
    with pytest.raises(ParseError, match="equally well"):
        dynmsg.open(io.BytesIO(b'{"port": 1}'), schema=schema)


def test_a_descriptor_set_opens_as_data(zoo):
    files = dynmsg.read(io.BytesIO(zoo.descriptor_set().SerializeToString()))
    assert type(files) is dynmsg.bundled("descriptor")["google.protobuf.FileDescriptorSet"]
    assert dynmsg.get(files, 'file[name == "zoo3.proto"].package') == "zoo3"
    assert "zoo3.Pen" in dynmsg.load(files)


def test_a_well_known_type_by_name_is_still_that_of_the_default_pack():
    name = "google.protobuf.Any"
    assert type(dynmsg.decode(b"", name)) is dynmsg.bundled("tensorflow")[name]
    assert type(dynmsg.decode(b"", "FileDescriptorSet")).getDescriptor().name == "FileDescriptorSet"


def test_the_guess_is_known_before_a_path_can_fail():
    with pytest.warns(DataWarning, match="only a guess") as caught:
        document = dynmsg.open(io.BytesIO(STRANGER))
    assert (len(caught), document.message.name) == (1, "hello")


def test_a_capture_is_not_taken_for_a_type_that_reads_a_message_as_text():
    user = delimited(1, b"user-42") + delimited(2, b"ann@example.com")
    data = delimited(1, user) + delimited(2, delimited(1, b"sku") + b"\x10\2") + b"\x28\x80\xe2\xcf\xaa\x06"
    with pytest.warns(DataWarning, match="so it is read raw"):
        document = dynmsg.open(io.BytesIO(len(data).to_bytes(5, "big") + data), fallback="raw")
    assert (document.type, document.format) == (dynmsg.Raw, "grpc")
