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


UNSURE = {
    "little evidence": ("x.pb", PAIRS.toByteArray(), None),
    "an empty file": ("x.pb", b"", None),
    "a name that the content contradicts": ("x.meta", b"\xf8\x07\x01\xfa\x7f\x01a", None),
    "zeros that may be a header": ("x", bytes(2) + b"\x05\n\x03abc", "NodeDef"),
}


@pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
@pytest.mark.parametrize(("name", "data", "type"), UNSURE.values(), ids=UNSURE)
def test_a_guess_is_read_but_neither_replaced_nor_given_names(tmp_path, name, data, type):
    (path := tmp_path / name).write_bytes(data)
    document = dynmsg.open(path, type).apply(lambda old: old.toBuilder().mergeFrom(b"\xa0\x06\x01").build())
    assert list(document)
    for write in (document.save, lambda: dynmsg.open(path, type).convert(tmp_path / "out.jsonl")):
        with pytest.raises(dynmsg.LossError, match="a guess") as caught:
            write()
        assert caught.value.kind == "guess"
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (data, [path])


def test_a_guess_that_is_allowed_gives_one_warning(tmp_path):
    (path := tmp_path / "x.pb").write_bytes(PAIRS.toByteArray())
    with dynmsg.allow("guess"), pytest.warns(DataWarning, match="only a guess") as caught:
        dynmsg.open(path).edit("node[0].op = red").save()
    assert (len(caught), GraphDef.parseFrom(path.read_bytes()).node[0].op) == (1, "red")


def test_unknown_fields_do_not_make_a_sure_type_a_guess(tmp_path):
    graph = GraphDef(node=[{"name": "x", "op": "Placeholder"}])
    (path := tmp_path / "model.meta").write_bytes(delimited(2, graph.toByteArray()) + b"\xa0\x06\x01")
    with pytest.warns(DataWarning, match="unknown fields"):
        dynmsg.open(path).edit("graph_def.node[0].device = d").save()
    assert path.read_bytes().endswith(b"\x01d\xa0\x06\x01")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (b'my_password: "hunter2"\nmy_user { }', {}),
        (b"my password = hunter2", {"format": "binary"}),
        (b'[{"name": "a"}, "password": "hunter2"}]', {"type": "NodeDef"}),
    ],
)
def test_an_error_quotes_no_value_from_a_text_that_it_cannot_place(text, options):
    with pytest.raises(ParseError) as caught:
        list(dynmsg.open(io.BytesIO(text), **options))
    assert "hunter2" not in str(caught.value)
