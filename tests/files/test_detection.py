"""Compression, format and type are told from the content, for any schema."""

import gzip
import io
import random
import zlib
from contextlib import nullcontext

import pytest
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema

import dynmsg
from dynmsg._documents.opening.inputs import open_input
from dynmsg._files.detect import type_ranking
from dynmsg._files.file_formats import COMPRESSIONS, FORMATS, stream_formats
from dynmsg._files.read_options import ReadOptions
from dynmsg._formats import binary
from dynmsg.tf import Event, Example, GraphDef, SavedModel, SequenceExample, TensorProto

GRAPH = GraphDef(node=[{"name": f"n{n}", "op": "Add", "attr": {"T": {"type": "DT_FLOAT"}}} for n in range(4)])
MODEL = SavedModel(saved_model_schema_version=1, meta_graphs=[{"graph_def": GRAPH}])
FEATURES = {"feature": {"id": {"int64_list": {"value": [7]}}}}
EXAMPLE = Example(features=FEATURES)
SHOP = """
syntax = "proto3";
package shop;
message Item { string sku = 1; int32 count = 2; }
message Order { string buyer = 1; repeated Item items = 2; double total = 3; }
message Review { string author = 1; string words = 2; int32 stars = 3; }
message Cat { fixed32 lives = 9; }
message Tiger { fixed32 lives = 9; }
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.proto"
    path.write_text(SHOP)
    return dynmsg.load(path)


@pytest.fixture
def saved(tmp_path):
    def save(data, name="data"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("format", [name for name, format in FORMATS.items() if not format.encoding])
@pytest.mark.parametrize("name", ["data", "data.pb", "data.pbtxt", "DATA.JSON.GZ", "data.tfrecord"])
def test_the_content_decides_whatever_the_name(tmp_path, shop, name, format, compression):
    order = shop["shop.Order"](buyer="Zoë", items=[{"sku": "tea", "count": 2}], total=4.5)
    path, orders = tmp_path / "written", [order] * (3 if format in stream_formats() else 1)
    if format in stream_formats():
        dynmsg.write_records(path, orders, format=format, compression=compression)
    else:
        dynmsg.write(path, order, format=format, compression=compression)
    # The order's snappy block parses as it is too, which a name that says a compression does not leave open.
    is_guess = (format, compression) == ("binary", "snappy-block") and name != "DATA.JSON.GZ"
    warning = pytest.warns(dynmsg.DataWarning, match="the compression is a guess") if is_guess else nullcontext()
    with warning, open_input(path.rename(tmp_path / name), options=ReadOptions(schema=shop)) as opened:
        assert (opened.format, opened.compression, list(opened)) == (format, compression, orders)


@pytest.mark.filterwarnings("ignore:.*the file is empty", "ignore:.*are empty records")
@pytest.mark.parametrize("suffix", ["pb", "txtpb", "json", "yaml", "tfrecord", "delimited", "jsonl"])
def test_random_messages_read_back_from_the_file_that_they_were_written_to(tmp_path, suffix):
    rng, path = random.Random(suffix), tmp_path / f"data.{suffix}"
    others = [f"google.protobuf.{name}" for name in ("Timestamp", "FloatValue", "Value", "ListValue")]
    for name in (ZOO_TYPES + others) * 3:
        messages = [dynmsg.from_protobuf(random_message(rng, zoo_class(name)), zoo_schema()) for _ in range(3)]
        if suffix not in stream_formats()[:-1]:
            dynmsg.write(path, messages[0])
            assert dynmsg.read(path, type(messages[0])) == messages[0]
        if suffix not in ("txtpb", "json"):
            dynmsg.write_records(path, messages)
            assert list(dynmsg.read_records(path, type(messages[0]))) == messages


@pytest.mark.parametrize("format", ["binary", "text", "json", "yaml"])
@pytest.mark.parametrize(
    "message",
    [
        GRAPH,
        MODEL,
        EXAMPLE,
        SequenceExample(context=FEATURES, feature_lists={"feature_list": {"t": {"feature": [{"float_list": {}}]}}}),
        TensorProto(dtype="DT_FLOAT", tensor_shape={}, tensor_content=b"\0\0@@"),
        Event(wall_time=1.7e9, step=3, summary={"value": [{"tag": "loss", "simple_value": 0.5}]}),
    ],
    ids=lambda message: type(message).__name__,
)
def test_tensorflows_types_are_told_apart(message, format):
    is_slight = format == "binary" and type(message) in (TensorProto, Event)
    with pytest.warns(dynmsg.DataWarning, match="only a guess") if is_slight else nullcontext():
        assert dynmsg.read(io.BytesIO(dynmsg.encode(message, format=format))) == message


def test_types_with_the_same_tags_are_told_apart_by_what_they_hold(shop):
    order = shop["shop.Order"](buyer="Ann", items=[{"sku": "tea", "count": 2}])
    review = shop["shop.Review"](author="Ann", words="fine tea")
    for message in (order, review):
        assert dynmsg.read(io.BytesIO(message.toByteArray()), schema=shop) == message


@pytest.mark.parametrize("format", ["binary", "text", "json", "yaml"])
def test_a_real_tie_lists_the_candidates_unless_the_name_breaks_it(saved, shop, format):
    tiger = shop["shop.Tiger"](lives=9)
    with pytest.raises(dynmsg.ParseError, match=r"equally well \(shop.Cat, shop.Tiger\)") as caught:
        dynmsg.read(saved(dynmsg.encode(tiger, format=format)), schema=shop)
    assert caught.value.candidates == ("shop.Cat", "shop.Tiger")
    assert dynmsg.read(saved(dynmsg.encode(tiger, format=format), "old_tiger"), schema=shop) == tiger


@pytest.mark.parametrize("name", ["shop.Tiger", "Tiger", ".shop.Tiger"])
def test_a_header_gives_the_type(saved, shop, name):
    text = f"\ufeff# proto-file: shop.proto\r\n# proto-message: {name}\r\n\r\nlives: 9"
    assert dynmsg.read(saved(text.encode()), schema=shop) == shop["shop.Tiger"](lives=9)


def test_a_header_is_not_overruled_by_a_guess(saved, shop):
    with pytest.raises(dynmsg.ParseError, match=r"header: .* no type 'shop.Ordr'.*did you mean shop.Order"):
        dynmsg.read(saved(b"# proto-message: shop.Ordr\nsku: 'tea'\n"), schema=shop)
    moved = saved(b"# proto-message: old.place.Item\nsku: 'tea'\n")
    assert dynmsg.read(moved, schema=shop) == shop["shop.Item"](sku="tea")


def test_tensorflows_names_give_the_type(tmp_path, saved):
    saved(SavedModel(saved_model_schema_version=1).toByteArray(), "saved_model.pb")
    assert dynmsg.read(tmp_path) == SavedModel(saved_model_schema_version=1)
    dynmsg.write_records(tmp_path / "events.out.tfevents.1.host", [Event(step=1)])
    assert dynmsg.read(tmp_path / "events.out.tfevents.1.host", format="tfrecord") == Event(step=1)


def test_every_type_that_the_conventions_name_exists():
    from dynmsg._packs.tensorflow.conventions import conventions

    usual = conventions()
    names = {*usual.likely_messages, *usual.likely_records, *(name for *_, name in usual.files)}
    assert names <= set(dynmsg.bundled("tensorflow"))


def test_a_frozen_graph_named_like_a_saved_model_is_noticed(saved):
    path = saved(GRAPH.toByteArray(), "saved_model.pb")
    with pytest.warns(dynmsg.DataWarning, match="the name suggests tensorflow.SavedModel"):
        assert dynmsg.read(path) == GRAPH
    with pytest.warns(dynmsg.DataWarning, match="unknown fields .* fits tensorflow.GraphDef better"):
        assert not dynmsg.read(path, SavedModel).meta_graphs


def test_a_message_that_passes_for_a_string_is_noticed(saved):
    with pytest.warns(dynmsg.DataWarning, match="fits tensorflow.Example better than tensorflow.GraphDef"):
        dynmsg.read(saved(EXAMPLE.toByteArray()), GraphDef)


def test_records_of_a_wider_type_are_noticed(tmp_path):
    wider = SequenceExample(context=FEATURES, feature_lists={"feature_list": {"t": {}}})
    dynmsg.write_records(tmp_path / "data", [wider] * 3)
    with pytest.warns(dynmsg.DataWarning, match="fits tensorflow.SequenceExample better"):
        assert len(list(dynmsg.read_records(tmp_path / "data", Example))) == 3


@pytest.mark.parametrize("format", ["binary", "text", "json", "yaml"])
def test_an_error_names_the_type_that_fits(saved, format):
    graph = GraphDef(node=[{"name": "x" * 200, "op": "Add"}])
    with pytest.raises(dynmsg.ParseError, match=r"tensorflow\.NodeDef.*the content fits tensorflow\.GraphDef"):
        dynmsg.read(saved(dynmsg.encode(graph, format=format)), "NodeDef")


def test_data_from_a_newer_schema_is_detected_and_kept(saved):
    data = GRAPH.toByteArray() + b"\x90\x06\x01"
    with pytest.warns(dynmsg.DataWarning, match="unknown fields for tensorflow.GraphDef: 98; the type was detected"):
        assert dynmsg.read(saved(data)).toByteArray() == data


@pytest.mark.parametrize("format", ["binary", "text", "json", "yaml"])
def test_data_of_another_schema_fits_no_type(saved, shop, format):
    with pytest.raises(dynmsg.ParseError, match="fits no type of the schema"):
        dynmsg.read(saved(dynmsg.encode(Event(wall_time=1.5, step=3), format=format)), schema=shop)


def test_a_message_does_not_pass_for_packed_numbers(saved, zoo):
    with pytest.raises(dynmsg.ParseError, match="fits no type"):
        dynmsg.read(saved(b"\xba\x01\x0a" + b"\n\x06weight\x10\x01"), schema=zoo)


def test_a_message_of_unknown_fields_does_not_pass_for_a_cut_off_stream(saved):
    with pytest.warns(dynmsg.DataWarning, match="unknown fields for tensorflow.GraphDef: 23"):
        dynmsg.read(saved(b"\xba\x01\x02\x10\x01"), GraphDef)


def test_lines_that_text_format_and_yaml_share(shop):
    for text, format in [(b'sku: "tea"\ncount: 2\n', "text"), (b"sku: tea\ncount: 2\n", "yaml")]:
        with open_input(io.BytesIO(text), options=ReadOptions(schema=shop)) as opened:
            assert (opened.format, list(opened)) == (format, [shop["shop.Item"](sku="tea", count=2)])


def test_long_comments_and_long_blanks_do_not_hide_the_content(saved):
    assert dynmsg.read(saved(b"# licence\n" * 9000 + dynmsg.encode(EXAMPLE, format="text"))) == EXAMPLE
    assert dynmsg.read(saved(b"version: 1\nnode" + b" " * 200_000 + b"{}"), GraphDef) == GraphDef(version=1, node=[{}])


@pytest.mark.parametrize("length", [0x8B1F, 0x9C78])
def test_a_record_length_that_looks_like_compression(tmp_path, length):
    record = TensorProto(tensor_content=bytes(length - 4))
    dynmsg.write_records(tmp_path / "data", [record])
    assert (tmp_path / "data").read_bytes()[:2] in (gzip.compress(b"")[:2], zlib.compress(b"")[:2])
    assert dynmsg.read(tmp_path / "data", TensorProto) == record


def test_a_message_that_starts_like_zlib(saved):
    assert dynmsg.read(saved(b"\x08\x1d"), SavedModel) == SavedModel(saved_model_schema_version=29)


def test_a_large_file_is_parsed_once(saved, monkeypatch):
    heavy = GraphDef(node=[{"name": "w", "attr": {"value": {"tensor": {"tensor_content": bytes(1 << 20)}}}}] * 3)
    sizes, parse = [], binary.parse
    monkeypatch.setattr(binary, "parse", lambda data, cls: sizes.append(len(data)) or parse(data, cls))
    assert dynmsg.read(saved(heavy.toByteArray())) == heavy
    assert [size for size in sizes if size > 1 << 18] == [heavy.getSerializedSize()]


def test_a_sound_file_of_a_known_type_is_not_ranked(saved, monkeypatch):
    monkeypatch.delattr(type_ranking, "Ranking")
    assert dynmsg.read(saved(MODEL.toByteArray(), "saved_model.pb")) == MODEL
    assert dynmsg.read(saved(GRAPH.toByteArray()), GraphDef) == GRAPH


def test_of_two_likely_types_the_better_fit_wins():
    lists = SequenceExample(feature_lists={"feature_list": {"a": {"feature": [{"int64_list": {"value": [1]}}]}}})
    assert dynmsg.read(io.BytesIO(lists.toByteArray())) == lists


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_a_document_that_names_its_type_is_an_any(format):
    cls = dynmsg.bundled("tensorflow")["google.protobuf.Any"]
    packed = cls(type_url="type.googleapis.com/tensorflow.GraphDef", value=GRAPH.toByteArray())
    assert dynmsg.read(io.BytesIO(dynmsg.encode(packed, format=format))) == packed


@pytest.mark.filterwarnings("ignore:.*only a guess")
def test_a_likely_type_wins_no_tie_against_a_type_of_the_users(tmp_path):
    (tmp_path / "fleet.proto").write_text(
        'syntax = "proto3"; package fleet;'
        "message Server { string host = 1; string rack = 2; } message Fleet { repeated Server servers = 1; }"
    )
    schema = dynmsg.load(tmp_path / "fleet.proto", dynmsg.bundled("tensorflow"))
    data = schema["fleet.Fleet"](servers=[{"host": "alpha", "rack": "north"}]).toByteArray()
    with pytest.raises(dynmsg.ParseError) as caught:
        dynmsg.read(io.BytesIO(data), schema=schema)
    assert {"fleet.Fleet", "tensorflow.GraphDef"} <= set(caught.value.candidates)
    assert type(dynmsg.read(io.BytesIO(data))) is GraphDef
