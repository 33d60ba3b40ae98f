"""Binary records that go through a pass in blocks, as bytes, come out as they do one by one."""

import gzip
import io
import pickle
import random
import struct
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from checksums import checked
from google.protobuf.internal.encoder import _VarintBytes
from random_inputs import mutated
from random_messages import zoo_schema

import dynmsg
from dynmsg._paths.edit.programs import Program
from dynmsg.tf import AttrValue, Event, Example, FloatList, NodeDef

HEADERS = {
    "tfrecord": lambda size: checked(struct.pack("<Q", size)),
    "delimited": _VarintBytes,
    "fixed32be": struct.Struct(">I").pack,
    "fixed32le": struct.Struct("<I").pack,
    "grpc": struct.Struct(">xI").pack,
}
PlainEvent = type(dynmsg.to_protobuf(Event()))
LABEL = 'features.feature["label"]'


def framed(format, records):
    return b"".join(HEADERS[format](len(data)) + (checked(data) if format == "tfrecord" else data) for data in records)


def events(sizes, step=1):
    return [
        PlainEvent(step=step * index, file_version="v" * size).SerializeToString() for index, size in enumerate(sizes)
    ]


def opened(data, cls=Event, format="tfrecord", **options):
    return dynmsg.open(io.BytesIO(data), cls, format=format, **options)


def one_by_one(document):
    return document.apply(lambda message: message)


def outcome(work):
    """Return what some work writes, returns or raises, and warns of."""
    output = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = work(output)
        except dynmsg.Error as error:
            result = type(error), str(error), error.record, error.offset
    return output.getvalue(), result, [str(warning.message) for warning in caught]


@pytest.fixture
def no_messages(monkeypatch):
    monkeypatch.setattr(Program, "run", lambda *_: pytest.fail("a record was edited as a message"))


@pytest.mark.parametrize("format", HEADERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_of_any_size_are_reframed(format, pack, tmp_path):
    rng = random.Random(format)
    sizes = [rng.choice([0, 5, 118, 119, 120, 600, 16_380]) for _ in range(300)] + [70_000, 3, 2_100_000, 0]
    (tmp_path / "in").write_bytes(pack(framed(format, events(sizes))))
    document = dynmsg.open(tmp_path / "in", Event, format=format).edit("del step")
    report = document.convert(tmp_path / "out", format=format, compression="none")
    assert (report.records, report.changed) == (304, 303)
    is_right = (tmp_path / "out").read_bytes() == framed(format, events(sizes, step=0))
    assert is_right


@pytest.mark.parametrize("format", ["tfrecord", "delimited", "fixed32be"])
@pytest.mark.parametrize("skip_damaged", [False, True])
def test_damage_is_reported_alike(format, skip_damaged):
    rng = random.Random(format)
    records = events([3] * 260)
    errors = 0
    for _ in range(40):
        at = rng.randrange(110, 260)  # After the records that are read ahead.
        if rng.random() < 0.5:
            data = framed(format, [*records[:at], mutated(rng, [records[at]]), *records[at + 1 :]])
        else:
            data = framed(format, records[:at]) + mutated(rng, [framed(format, records[at : at + 2])])
            data += framed(format, records[at + 2 :])

        def edit(way, output, data=data):
            return way(opened(data, format=format, skip_damaged=skip_damaged)).edit("wall_time = 1").save(output)

        (_, result, warned), ordinary = (
            outcome(lambda out: edit(lambda same: same, out)),
            outcome(lambda out: edit(one_by_one, out)),
        )
        assert (result, warned) == ordinary[1:]
        errors += bool(warned) or not isinstance(result, dynmsg.Report)
    assert errors > 15


STEPS = {
    "limit": lambda document: document.filter("step >= 10", limit=700),
    "limit of an edit": lambda document: document.edit("wall_time = 1", where="step > 3", limit=650),
    "limit after an edit": lambda document: document.edit("wall_time = 1").filter(limit=3),
    "sample": lambda document: document.sample(0.3, seed=4).edit("del step"),
    "edit, filter, edit": lambda it: (
        it.edit("wall_time = 2", where="step < 500").filter("wall_time == 2").edit("del step")
    ),
    "undone": lambda document: document.edit("wall_time = 1", "del wall_time"),
    "nothing chosen": lambda document: document.edit("wall_time = 1", where="step < 0"),
    "nothing matched": lambda document: document.edit("summary.value[*].tag = a"),
    "a rival": lambda document: document.edit("graph_def = a", where="step == 900"),
}


@pytest.mark.parametrize("steps", STEPS)
def test_steps_count_alike(steps, tmp_path):
    records = events([1, 100, 0] * 400)
    records[600] = b"\x10\x00" + records[600][3:]  # A zero that is written out, which goes the ordinary way.
    (tmp_path / "in.tfrecord").write_bytes(framed("tfrecord", records))
    document = dynmsg.open(tmp_path / "in.tfrecord", Event)
    ours, ordinary = (outcome(STEPS[steps](way).save) for way in (document, one_by_one(document)))
    assert ours[1:] == ordinary[1:]
    assert list(opened(ours[0])) == list(opened(ordinary[0]))


@pytest.mark.filterwarnings("ignore:.*unknown fields")
def test_an_edit_keeps_the_other_bytes_of_a_record(no_messages):
    odd = b"\xa0\x06\x81\x00" + b"\x1a\x82\x00ab" + b"\x10\x01"  # An unknown field first, and padded numbers.
    opened(framed("tfrecord", [odd] * 3)).edit("step = 300").save(output := io.BytesIO())
    assert output.getvalue() == framed("tfrecord", [odd[:-1] + b"\xac\x02"] * 3)


@pytest.mark.parametrize(
    ("statement", "values"),
    [
        (f"{LABEL}.values[0] = 7", [7, 2]),
        (f"{LABEL}.values += [3, -1]", [1, 2, 3, -1]),
        (f"del {LABEL}.values[@ < 2]", [2]),
        (f"del {LABEL}.int64_list.value[*]", []),
        (f"{LABEL} = {{int64_list: {{value: [5]}}}}", [5]),
    ],
)
def test_a_feature_is_edited_through_its_view(statement, values, no_messages):
    def stream(label):
        example = Example(features={"feature": {"label": {"int64_list": {"value": label}}}})
        return framed("tfrecord", [example.toByteArray()] * 2)

    opened(stream([1, 2]), Example).edit(statement).save(output := io.BytesIO())
    assert output.getvalue() == stream(values)


@pytest.mark.parametrize(
    ("cls", "record", "statement", "error"),
    [
        (Event, b"\x10\x01\x10\x02", "wall_time = 1", "record 1: step: the data does not fit"),
        (NodeDef, b"", 'attr["a"].tensor = {dtype: DT_FLOAT, tensor_content: abc}', "after this edit"),
        (AttrValue, b"", "func" + '.attr["a"].func' * 34 + ".name = deep", "deeper than the limit"),
        ("zoo2.Ticket", b"", "badge.level = 1", "required"),
    ],
)
@pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
def test_what_is_refused_for_a_message_is_refused_in_a_block(cls, record, statement, error):
    if isinstance(cls, str):
        cls = zoo_schema()[cls]
    data = framed("tfrecord", [b"" if cls is Event else record, record])
    ours, ordinary = (outcome(way(opened(data, cls)).edit(statement).save) for way in (lambda same: same, one_by_one))
    assert error in ours[1][1]
    assert ours[1] == ordinary[1]


@pytest.mark.parametrize("statement", ["value[0] = nan", "value = [nan]"])
def test_a_nan_with_other_bits_is_no_change(statement):
    data = framed("tfrecord", [b"\x0a\x04\0\0\xc0\xff"])
    ours, ordinary = (
        way.edit(statement).save(io.BytesIO()) for way in (opened(data, FloatList), one_by_one(opened(data, FloatList)))
    )
    assert ours == ordinary
    assert not ours.changed or statement == "value = [nan]"


def test_a_checked_type_stays_bytes_where_no_check_reads_the_field(no_messages):
    data = framed("tfrecord", [NodeDef(name="a", device="gpu").toByteArray()] * 2)
    opened(data, NodeDef).edit('device = ""').save(output := io.BytesIO())
    assert list(opened(output.getvalue(), NodeDef)) == [NodeDef(name="a")] * 2


def test_tasks_send_blocks_back(tmp_path):
    class Pickling(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            return super().submit(lambda: pickle.loads(pickle.dumps(function(*arguments))))

    for name in "ab":
        (tmp_path / f"{name}.tfrecord").write_bytes(framed("tfrecord", events([4] * 500)))
    with Pickling() as executor:
        document = dynmsg.open(str(tmp_path / "*.tfrecord"), Event).edit("del step")
        report = document.convert(tmp_path / "out.delimited", executor=executor, shards=2)
    assert (report.records, report.changed) == (1000, 998)
    assert (tmp_path / "out.delimited-00001-of-00002").read_bytes() == framed("delimited", events([4] * 500, step=0))


def test_a_large_value_for_each_record_takes_constant_memory(tmp_path):
    (tmp_path / "in.tfrecord").write_bytes(framed("tfrecord", events([1] * 200)))
    document = dynmsg.open(tmp_path / "in.tfrecord", Event).edit(("file_version", "v" * 500_000))
    tracemalloc.start()
    document.save(tmp_path / "out.tfrecord")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "out.tfrecord").stat().st_size / 3


def test_a_block_does_not_wait_for_a_pipe():
    has_written = threading.Event()

    class Pipe(io.RawIOBase):
        chunks = iter([framed("tfrecord", events([1] * 3))] * 2)
        waited = None

        def read(self, size=-1):
            if not size:
                return b""
            chunk = next(self.chunks, b"")
            if not chunk and self.waited is None:
                self.waited = has_written.is_set()
            return chunk

    class Output(io.BytesIO):
        def writelines(self, pieces):
            for piece in pieces:
                has_written.set()
                self.write(piece)

    pipe = Pipe()
    dynmsg.open(pipe, Event, format="tfrecord", compression="none").edit("step = 1").save(Output())
    assert pipe.waited
