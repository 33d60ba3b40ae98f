"""Rows as Arrow tables, as text and as arrays."""

import csv
import gzip
import io
import json
import random
import sys
import tracemalloc
from datetime import datetime, timedelta, timezone
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import yaml
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from running import run, snapshot
from small_schemas import run_python

import dynmsg
from dynmsg import tf
from dynmsg._descriptors.locations import key_step
from dynmsg._documents.running.passes import Pass
from dynmsg._messages.interface import type_of
from dynmsg._tables import batches

pytestmark = pytest.mark.usefixtures("samples")
LABEL = 'features.feature["label"].values[0]'


def document_of(*messages):
    dynmsg.write_records("rows.tfrecord", messages)
    return dynmsg.open("rows.tfrecord", type(messages[0]))


def exported(document, path, **options):
    document.export(path, stream := io.BytesIO(), **options)
    return stream.getvalue().decode()


def test_columns_have_the_types_of_the_schema_even_with_no_values(zoo):
    path = ".{a_float, a_uint32, a_sint64, a_fixed64, a_bool, a_string, a_bytes, a_diet, floats, by_number}"
    types = [pa.float32(), pa.uint32(), pa.int64(), pa.uint64(), pa.bool_(), pa.string(), pa.binary(), pa.string()]
    table = document_of(zoo["zoo3.Scalars"]()).filter(limit=0).table(path)
    assert table.schema.types == [*types, pa.list_(pa.float32()), pa.map_(pa.int64(), pa.string())]
    assert table.num_rows == 0


def test_well_known_types_are_their_values(zoo):
    when, Known = datetime(1, 1, 1, tzinfo=timezone.utc), zoo["zoo3.Known"]
    full = Known(time=when, span=timedelta(seconds=2), count=0, mask=["a"], struct={"k": [1]})
    rows = document_of(full, Known()).table(".{time, span, count, mask, struct}").to_pylist()
    assert json.loads(rows[0].pop("struct")) == {"k": [1]}
    assert rows[0] == {"time": when, "span": timedelta(seconds=2), "count": 0, "mask": ["a"]}
    assert set(rows[1].values()) == {None}


NEVER, FINE = {"seconds": 253402300799}, {"seconds": 1, "nanos": 123456789}


def piped(document):
    """Return a document that can be read only once."""
    return dynmsg.open(io.BytesIO(Path(document.name).read_bytes()), document.type, format="tfrecord")


def parquet_file(document, path):
    document.export(path, "times.parquet")
    return pyarrow.parquet.read_table("times.parquet")


def parquet_stream(document, path):
    document.export(path, stream := io.BytesIO(), format="parquet")
    return pyarrow.parquet.read_table(stream)


TO_ARROW = [
    dynmsg.Document.table,
    lambda document, path: document.batches(path).read_all(),
    lambda document, path: piped(document).table(path),
    parquet_file,
    parquet_stream,
]


@pytest.fixture
def many_batches(monkeypatch):
    """Make a batch of each record, so that the fortieth is past all that a pass holds to look ahead."""
    monkeypatch.setattr(Pass, "blocks", Pass.records)
    monkeypatch.setattr(batches, "_MOST_ROWS", 1)


@pytest.mark.parametrize("to_arrow", TO_ARROW)
@pytest.mark.parametrize("name", ["time", "span"])
def test_times_get_the_unit_that_holds_them_all(zoo, name, to_arrow, many_batches):
    def column_of(last):
        records = [zoo["zoo3.Known"](**{name: value}) for value in [{"nanos": 5000}] * 40 + [last]]
        return to_arrow(document_of(*records), f".{{{name}}}")[name]

    fine, far = column_of(FINE), column_of(NEVER)
    assert (fine.type.unit, fine.cast("int64").to_pylist()) == ("ns", [5000] * 40 + [1123456789])
    assert (far.type.unit, far.cast("int64").to_pylist()) == ("us", [5] * 40 + [253402300799 * 10**6])


@pytest.mark.parametrize("to_arrow", TO_ARROW)
@pytest.mark.parametrize("times", [[FINE, NEVER], [FINE] * 40 + [NEVER], [NEVER] * 40 + [FINE]])
def test_times_that_no_unit_holds_are_rounded_only_if_allowed(zoo, times, to_arrow, many_batches):
    document = document_of(*(zoo["zoo3.Known"](time=time) for time in times))
    with pytest.raises(dynmsg.LossError, match="'time' is rounded") as caught:
        to_arrow(document, ".{time}")
    assert caught.value.kind == "precision"
    assert not Path("times.parquet").exists()
    with dynmsg.allow("precision"), pytest.warns(dynmsg.DataWarning, match="rounded") as warned:
        column = to_arrow(document, ".{time}")["time"]
    assert len(warned) == 1
    assert set(column.cast("int64").to_pylist()) == {1123456, 253402300799 * 10**6}


def test_a_pipes_batches_keep_the_unit_that_they_began_with(zoo, many_batches):
    document = document_of(*(zoo["zoo3.Known"](time=time) for time in [{"seconds": 1}] * 40 + [NEVER]))
    with pytest.raises(dynmsg.LossError, match="begun in nanoseconds"):
        piped(document).batches(".{time}").read_all()
    with dynmsg.allow("precision"):
        assert piped(document).batches(".{time}").read_all()["time"][-1].as_py().year == 9999


def test_each_time_inside_a_cell_has_its_own_unit():
    Path("lease.proto").write_text("""
        syntax = "proto3";
        import "google/protobuf/timestamp.proto";
        message Lease { google.protobuf.Timestamp start = 1; map<string, google.protobuf.Timestamp> ends = 2; }
        message House { repeated Lease leases = 1; }
    """)
    house = dynmsg.load("lease.proto")["House"](leases=[{"start": FINE, "ends": {"a": NEVER}}, {}])
    leases = document_of(house).table(".{leases}")["leases"].combine_chunks().flatten()
    assert leases.field("start").cast("int64").to_pylist() == [1123456789, None]
    assert leases.field("ends").items.cast("int64").to_pylist() == [253402300799 * 10**6]


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_any_message_makes_a_table_in_every_format(name, recwarn):
    rng, cls = random.Random(name), zoo_schema()[name]
    raws = [random_message(rng, zoo_class(name)) for _ in range(60)]
    document = document_of(*(cls.parseFrom(type(raw).SerializeToString(raw)) for raw in raws))
    with dynmsg.allow("precision"):  # Random times have both nanoseconds and far years.
        document.export(".", "all.parquet")
        assert document.table().num_rows == pyarrow.parquet.read_table("all.parquet").num_rows == 60
    assert len(list(csv.reader(io.StringIO(exported(document, ".", format="csv").replace("\0", ""), newline="")))) == 61


def random_column(rng, message_type):
    path = ""
    while True:
        field = message_type.find(rng.choice(message_type.fields).number)
        path += f".{field.number}"
        if field.is_map:
            path += key_step(rng.choice(["", "a"]) if field.key_field.kind == "string" else field.key_field.default)
        elif field.repeated and rng.random() < 0.7:
            path += f"[{rng.choice([0, 1, -1])}]"
        elif field.repeated:
            return path
        if not (field.holds_messages and field.value_type.fields) or rng.random() < 0.2:
            return path
        message_type = field.value_type


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_cells_read_from_bytes_are_those_of_the_messages(name, monkeypatch, recwarn):
    """Some records are two messages joined, in which fields come twice and oneofs change."""
    rng, cls = random.Random(name), zoo_schema()[name]
    raws = (random_message(rng, zoo_class(name), unknown_fields=True) for _ in range(200))
    parts = [type(raw).SerializeToString(raw) for raw in raws]
    records = [*parts[:100], *map(bytes.__add__, parts[100:150], parts[150:])]
    Path("rows.bin").write_bytes(b"".join(len(each).to_bytes(4, "big") + each for each in records))
    document = dynmsg.open("rows.bin", cls, format="fixed32be")

    def outcome(path):
        try:
            return exported(document, path, format="jsonl")
        except dynmsg.Error as error:
            return str(error)

    for _ in range(60):
        path = f".{{a: {random_column(rng, type_of(cls))}, b: {random_column(rng, type_of(cls))}}}"
        scanned = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(batches, "scanner_for", lambda *_: None)
            assert outcome(path) == scanned, path


def test_a_column_widens_if_later_records_have_another_kind():
    examples = [tf.example_from_dict({"label": 1})] * 10_000 + [tf.example_from_dict({"label": 0.5})]
    column = document_of(*examples).table(f".{{label: {LABEL}}}")["label"]
    assert (column.type, column[-1].as_py()) == (pa.float64(), 0.5)
    with pytest.raises(Exception, match="another type"):
        document_of(*examples).batches(f".{{label: {LABEL}}}").read_all()


def test_batches_take_the_same_memory_for_more_records():
    peaks = []
    for count in (10_000, 10_000, 50_000):
        document = document_of(*[tf.example_from_dict({"label": 1000})] * count)
        tracemalloc.start()
        assert sum(map(len, document.batches(LABEL))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_the_rows_before_a_damaged_record_come_before_its_error():
    result = run("get", "cut.tfrecord", f".{{label: {LABEL}}}", "--to", "csv", status=2)
    assert len(result.stdout.splitlines()) == 100
    assert "cut.tfrecord: record 99" in result.stderr


def test_a_record_that_is_damaged_outside_the_columns_is_an_error(zoo):
    Path("rows.bin").write_bytes(b"\0\0\0\2\x10\1" * 200 + b"\0\0\0\3\x0a\1\xff")
    with pytest.raises(dynmsg.ParseError, match="record 200"):
        dynmsg.open("rows.bin", zoo["zoo3.Pen"], format="fixed32be").table(".{area}")


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1-A1", "-1\n=1", "-", "-x", "@a", "\t=1", " =1"])
def test_a_csv_cell_never_becomes_a_formula(zoo, text):
    document = document_of(zoo["zoo3.Pen"](label=text, area=-1, photo=text.encode()))
    with pytest.warns(dynmsg.DataWarning, match="2 cells") as caught:
        guarded = exported(document, ".{label, area, photo}", format="csv")
    assert len(caught) == 1
    assert list(csv.reader(io.StringIO(guarded)))[1] == [f"'{text}", "-1", f"'{text}"]
    assert list(csv.reader(io.StringIO(exported(document, ".{label}", format="csv", exact=True))))[1] == [text]


@pytest.mark.parametrize("text", ["-5", "+4915100", "-0.25", "-.5", "+1e-3"])
def test_csv_leaves_a_signed_number_as_it_is(zoo, text):
    document = document_of(zoo["zoo3.Known"](text=text, blob=text.encode(), span={"seconds": -2}))
    assert exported(document, ".{text, blob, span}", format="csv").splitlines()[1] == f"{text},{text},-2s"


def test_a_table_for_a_script_has_long_values_whole(zoo):
    assert exported(document_of(zoo["zoo3.Pen"](label="a" * 99, area=1)), ".{label, area}").split()[2:] == [
        "a" * 99,
        "1",
    ]


def test_yaml_reads_back_as_the_same_rows_and_values(zoo):
    pen = zoo["zoo3.Pen"](label="1e3", photo=b"SAME", notes=["a", "b c"], stock={"k": 1}, annex={"area": 1})
    document = document_of(pen, pen)
    rows = exported(document, ".{label, photo}", format="yaml")
    assert "'1e3'" in rows
    assert yaml.safe_load(rows) == [{"label": "1e3", "photo": "U0FNRQ=="}] * 2
    assert "photo: !text SAME" in exported(document, ".{photo}", format="yaml", bytes="text").replace("'", "")
    assert list(yaml.safe_load_all(exported(document, "notes", format="yaml"))) == ["a", "b c"] * 2
    values = list(yaml.safe_load_all(exported(document.filter(limit=1), ".*", format="yaml")))
    assert values == ["1e3", {"area": 1}, "a", "b c", {"k": 1}, "U0FNRQ=="]
    assert json.loads(exported(document, "notes", format="json-array")) == ["a", "b c"] * 2


@pytest.mark.filterwarnings("ignore:.*the content fits")
def test_a_string_that_is_not_utf8_does_not_pass_for_its_base64(zoo):
    document = document_of(zoo["zoo2.Ticket"].parseFrom(b"\x0a\x02a\xff"))
    assert json.loads(exported(document, ".{title}", format="jsonl")) == {"title": "a\udcff"}
    assert yaml.safe_load(exported(document, ".{title}", format="yaml")) == [{"title": b"a\xff"}]


def test_a_time_a_duration_and_a_number_are_counted_apart(zoo):
    document = document_of(zoo["zoo3.Known"](time={"nanos": 5}, span={"nanos": 5}, count=5))
    assert exported(document, ".*", count=True).split()[::2] == ["1", "1", "1"]


def test_unknown_fields_never_stop_get(zoo):
    document = document_of(zoo["zoo3.Pen"].parseFrom(b"\x1a\x05\x10\x01\x98\x06\x01"))
    with pytest.warns(dynmsg.DataWarning, match="unknown fields for"):
        outputs = [exported(document, "annex", format=format) for format in (None, "json", "text", "csv")]
    assert all("area" in output for output in outputs)


def test_get_prints_rows_and_counts():
    assert run("get", "graph.pb", "node[:2].{name, op}").stdout == "name  op\nx     Placeholder\nw     Const\n"
    assert run("get", "train.tfrecord", LABEL, "--count").stdout.split() == ["34", "0", "33", "1", "33", "2"]
    assert run("get", "graph.pb", "node[*].device", "--count", "--to=csv").stdout.startswith("count,device\n2,/device")
    assert "Placeholder" in run("show", "graph.pb", "node[*].{name, op}").stdout


def test_an_outputs_name_chooses_its_format():
    for name in ("a.csv.gz", "a.jsonl", "a.parquet"):
        run("get", "graph.pb", "node[*].{name}", "-o", name)
    assert gzip.decompress(Path("a.csv.gz").read_bytes()) == b"name\nx\nw\ny\n"
    assert Path("a.jsonl").read_text().splitlines()[0] == '{"name": "x"}'
    assert pyarrow.parquet.read_table("a.parquet").to_pydict() == {"name": ["x", "w", "y"]}
    run("get", "graph.pb", "..tensor", "-o", "w.npy")
    assert np.load("w.npy").tolist() == [[0.5, -1], [2, 0.25]]
    run("get", "train.tfrecord", LABEL, "-o", "labels.npy")
    assert np.load("labels.npy").shape == (100,)


@pytest.mark.parametrize(
    ("path", "options", "name"),
    [
        ("node[*]", [], "w.safetensors"),
        ("node[0]", [], "w.npz.gz"),
        ("node[0]", ["--to", "binary"], "w.json"),
        ("node[0]", ["--to", "json"], "w.yaml"),
        ("node[*]", [], "several.pbtxt"),
        ("node[*].name", [], "w.png"),
        ("node[0].name", [], "w.pbtxt"),
        ("node[*].op", ["--count"], "w.xlsx"),
        ("node[*].{name}", [], "w.proto"),
        ("node[*].{name}", ["--to", "csv"], "w.parquet"),
        ("node[*].{name}", ["--to", "table"], "w.csv"),
        ("..tensor", ["--to", "npy"], "w.safetensors"),
    ],
)
def test_an_outputs_content_never_contradicts_its_name(path, options, name):
    before = snapshot()
    assert name in run("get", "graph.pb", path, *options, "-o", name, status=2).stderr
    assert snapshot() == before


@pytest.mark.parametrize("format", [None, "binary"])
@pytest.mark.parametrize("name", ["photo.png", "photo", "photo.bin"])
def test_a_file_takes_one_bytes_value_exactly_and_never_several(zoo, name, format):
    image = b"\x89PNG\r\n\x1a\n\0"
    document = document_of(*[zoo["zoo3.Pen"](photo=image)] * 2)
    with pytest.raises(dynmsg.ArgumentValueError, match="several values"):
        document.export("photo", name, format=format)
    assert not Path(name).exists()
    document.filter(limit=1).export("photo", name, format=format)
    assert Path(name).read_bytes() == image


def test_several_values_are_lines_of_text_or_are_not_joined():
    names = 'features.feature["name"].values'
    run("get", "train.tfrecord", names, "--limit", 2, "-o", "names")
    assert Path("names").read_text() == "photo_0.png\nphoto_1.png\n"
    assert run("get", "train.tfrecord", names, "--to", "binary", status=2).stdout == ""


def test_an_array_of_several_dtypes_has_their_values_or_is_refused():
    def saved(*arrays):
        document_of(*map(tf.from_numpy, arrays)).export(".", "all.npy")
        return np.load("all.npy").tolist()

    assert saved(np.int64([2**53]), np.float16([0.5]), np.array([3], ml_dtypes.bfloat16)) == [[2**53], [0.5], [3]]
    for other in (np.float32([0.5]), np.uint64([1])):
        with pytest.raises(dynmsg.EncodeError, match="no dtype holds all"):
            saved(np.int64([2**53 + 1]), other)
    with pytest.raises(dynmsg.EncodeError, match=r"different shapes, \(1,\) and \(\)"):
        saved(np.int64([1]), np.int64(1))


@pytest.mark.parametrize("path", ["stock", "notes", "diet", "annex", "stalls"])
def test_an_array_holds_only_numbers(zoo, path):
    document = document_of(zoo["zoo3.Pen"](stock={"a": 1}, notes=["a"], annex={}, stalls=[{}]))
    with pytest.raises(dynmsg.EncodeError, match="holds numbers"):
        document.export(path, "a.npy")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
@pytest.mark.parametrize("name", ["labels.npy", "labels.parquet", "labels.csv", "labels.txt"])
def test_an_output_that_does_not_fit_is_an_error_and_the_old_file_stays(name):
    Path(name).write_text("old")
    code = f"""if True:
        import resource, dynmsg, pyarrow.parquet
        resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150))
        try:
            dynmsg.open("train.tfrecord").export({LABEL!r}, {name!r})
        except dynmsg.FileError:
            print("refused")
    """
    assert run_python(code, PYTHONDONTWRITEBYTECODE="1").strip() == b"refused"
    assert Path(name).read_text() == "old"


def test_no_rows_write_no_file_and_the_input_is_no_output():
    run("get", "graph.pb", "node[op == None].{name}", "-o", "none.csv", status=1)
    assert not Path("none.csv").exists()
    assert "also an input" in run("get", "graph.pb", "node[0]", "-o", "./graph.pb", status=2).stderr


def test_examples_go_to_a_table_and_back():
    empty = tf.Example(features={"feature": {"a": {"int64_list": {}}}})
    examples = [tf.example_from_dict({"b": [b"x"]}), tf.example_from_dict({"a": [1, 2], "c": [0.5]}), empty]
    table = tf.examples_to_table(document_of(*examples).files)
    assert table.to_pydict() == {"a": [None, [1, 2], []], "b": [[b"x"], None, None], "c": [None, [0.5], None]}
    assert list(tf.examples_from_table(table)) == list(tf.examples_from_table(table.to_pandas())) == examples
    frame = pd.DataFrame({"n": [1], "s": ["é"]})
    assert list(tf.examples_from_table(frame)) == [tf.example_from_dict({"n": 1, "s": "é"})]
    with pytest.raises(dynmsg.Error, match=r"record 1: .*'a'"):
        tf.examples_to_table([examples[1], tf.example_from_dict({"a": 0.5})])
    with pytest.raises(dynmsg.Error, match="'t'"):
        tf.examples_from_table(pa.table({"t": [datetime(2020, 1, 1)]}))


def test_a_descent_has_the_same_matches_as_rows_and_as_values():
    graph = tf.GraphDef(node=[{"name": "a", "device": "cpu"}, {"name": "b"}])
    document = document_of(graph)
    assert document.table("..device")[0].to_pylist() == ["cpu"]
    assert document.table("..device.{of: ^.name}")[0].to_pylist() == ["a"]
