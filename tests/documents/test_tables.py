"""Rows as Arrow tables, as text and as arrays."""

import csv
import gzip
import io
import json
import random
import tracemalloc
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from running import run

import dynmsg
from dynmsg import tf
from dynmsg._descriptors.locations import key_step
from dynmsg._documents.tables import batches
from dynmsg._messages.interface import type_of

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
    with pytest.warns(dynmsg.DataWarning, match="microsecond"):
        document_of(Known(time={"nanos": 1})).table(".{time}")


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_any_message_makes_a_table_in_every_format(name, recwarn):
    rng, cls = random.Random(name), zoo_schema()[name]
    raws = [random_message(rng, zoo_class(name)) for _ in range(60)]
    document = document_of(*(cls.parseFrom(type(raw).SerializeToString(raw)) for raw in raws))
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
    examples = [tf.example_from_dict({"label": 1})] * 5000 + [tf.example_from_dict({"label": 0.5})]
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


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "\t=1", " =1"])
def test_a_csv_cell_never_becomes_a_formula(zoo, text):
    document = document_of(zoo["zoo3.Pen"](label=text, area=-1, photo=text.encode()))
    with pytest.warns(dynmsg.DataWarning, match="2 cells") as caught:
        guarded = exported(document, ".{label, area, photo}", format="csv")
    assert len(caught) == 1
    assert list(csv.reader(io.StringIO(guarded)))[1] == [f"'{text}", "-1", f"'{text}"]
    assert list(csv.reader(io.StringIO(exported(document, ".{label}", format="csv", exact=True))))[1] == [text]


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
