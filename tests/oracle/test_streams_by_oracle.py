"""Records that are chosen, edited and read as bytes come out as with google.protobuf, however they are spelled."""

import io
import warnings

import pytest
from google.protobuf import proto
from interpreter import Delete, Index, Key, Name, Refused, Slice, Write, edited, matches, spell_path
from odd_records import random_record, respelled, sized
from park_types import Pen, Reading, is_list, is_map, is_repeated, key_field, value_field
from random_pens import PARENTS, random_condition, random_path, random_pen, random_statement
from subjects import SCHEMA, OurPen, seeded

import dynmsg
from dynmsg._paths.edit.programs import Program

pytestmark = pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
ODDNESS = [0, 0.1]


def stream_of(records, cls=OurPen):
    return dynmsg.open(io.BytesIO(b"".join(map(sized, records))), cls, format="delimited")


def records_in(output, cls):
    output.seek(0)
    return list(iter(lambda: proto.parse_length_prefixed(cls, output), None))


def odd_pens(rng, oddness, count=10):
    pens = [random_pen(rng, "small") for _ in range(count)]
    return [respelled(rng, Pen.DESCRIPTOR, pen.SerializeToString(), oddness) for pen in pens]


def simple_statement(rng):
    while True:
        statement = random_statement(rng, Pen())
        is_simple = isinstance(statement, Delete) or (isinstance(statement, Write) and statement.sign != "*=")
        if is_simple and ".." not in str(statement):
            return statement


def simple_condition(rng):
    while ".." in str(condition := random_condition(rng, PARENTS[0])):
        pass
    return condition


def after(pen, statements):
    """In a stream, a statement need not match in each record."""
    for statement in statements:
        try:
            pen = edited(pen, [statement])
        except Refused as refusal:
            if str(refusal) != "nothing matches":
                raise
    return pen


@pytest.fixture
def ordinary_runs(monkeypatch):
    """Gets an entry for each record that an edit runs on as a message."""
    runs, run = [], Program.run
    monkeypatch.setattr(Program, "run", lambda *arguments: runs.append(1) or run(*arguments))
    return runs


@pytest.mark.parametrize("oddness", ODDNESS)
def test_an_edit_of_records_gives_the_same_messages(oddness, ordinary_runs):
    changed = total = 0
    for seed, rng in seeded(f"stream edits {oddness}", 30):
        records = odd_pens(rng, oddness)
        pens = list(map(Pen.FromString, records))
        for _ in range(8):
            statements = [simple_statement(rng) for _ in range(rng.choice([1, 1, 2, 3]))]
            where = simple_condition(rng) if rng.random() < 0.3 else None
            document = stream_of(records).edit(*map(str, statements), where=where and str(where), allow_empty=True)
            label = seed, str(where), *map(str, statements)
            try:
                expected = [after(pen, statements) if not where or where.holds(pen, ()) else pen for pen in pens]
            except Refused:
                with pytest.raises(dynmsg.EditError):
                    document.save(io.BytesIO())
                continue
            report = document.save(output := io.BytesIO())
            is_right = records_in(output, Pen) == expected
            assert is_right, label
            assert report.changed == sum(old != new for old, new in zip(pens, expected, strict=True)), label
            changed += report.changed
            total += report.records
    assert changed > 300
    assert len(ordinary_runs) < total / 2


@pytest.mark.parametrize("oddness", ODDNESS)
def test_a_condition_chooses_the_same_records_and_they_keep_their_bytes(oddness):
    kept = 0
    for seed, rng in seeded(f"stream conditions {oddness}", 15):
        records = odd_pens(rng, oddness)
        for _ in range(10):
            where = simple_condition(rng)
            expected = [data for data in records if where.holds(Pen.FromString(data), ())]
            stream_of(records).filter(str(where), allow_empty=True).convert(output := io.BytesIO(), format="delimited")
            is_right = records_in(output, Pen) == list(map(Pen.FromString, expected))
            assert is_right, (seed, str(where))
            kept += bool(expected) and output.getvalue() == b"".join(map(sized, expected))
    assert kept > 60


def outcome(document, work):
    """Return what some work gives or raises, with its warnings."""
    output = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = work(document, output)
        except dynmsg.Error as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught], output


def both_ways(records, cls, work):
    """A function among the steps makes each record a message."""
    return outcome(stream_of(records, cls), work), outcome(stream_of(records, cls).apply(lambda same: same), work)


@pytest.mark.parametrize("oddness", ODDNESS)
def test_get_prints_what_it_does_for_messages(oddness):
    filled = 0
    for seed, rng in seeded(f"stream values {oddness}", 15):
        records = odd_pens(rng, oddness)
        for _ in range(12):
            steps = random_path(rng)[0]
            path, format = spell_path(steps), rng.choice([None, "jsonl", "csv"])
            ours, ordinary = both_ways(records, OurPen, lambda it, out: it.export(path, out, format=format))  # noqa: B023
            assert (*ours[:2], ours[2].getvalue()) == (*ordinary[:2], ordinary[2].getvalue()), (seed, path)
            has_matches = any(matches(Pen.FromString(data), steps) for data in records)
            assert format == "csv" or has_matches or not ours[2].getvalue(), (seed, path)
            filled += bool(ours[2].getvalue())
    assert filled > 80


def reading_statement(rng):
    """Return a statement on any way to store a number, and the fields that it goes through."""
    fields = list(Reading.DESCRIPTOR.fields)
    parents = [field for field in fields if value_field(field).message_type]
    chain = [*rng.sample(parents, rng.choice([0, 1])), rng.choice([field for field in fields if field not in parents])]
    steps = []
    for field in chain:
        steps.append(Name(field))
        if is_map(field):
            keys = {field.TYPE_STRING: ["", "a"], field.TYPE_BOOL: [False, True]}.get(key_field(field).type, [0, 1, 2])
            steps.append(rng.choice([Key(rng.choice(keys)), Slice()]))
        elif is_list(field) and (field in parents or rng.random() < 0.6):
            steps.append(rng.choice([Index(0), Index(-1), Slice(), Slice(1)]))
    leaf = value_field(chain[-1])
    value = rng.choice(["true", "false"] if leaf.type == leaf.TYPE_BOOL else ["0", "2"])
    forms = ["del {}", "{} = " + value]
    if is_repeated(chain[-1]) and isinstance(steps[-1], Name):
        forms = ["del {}", "{} += " + value, f"{{}} = [{value}]"]
    if leaf.enum_type and value == "2":
        forms = forms[:1]
    rivals = [rival for field in chain if field.containing_oneof for rival in field.containing_oneof.fields]
    return rng.choice(forms).format(spell_path(steps)), chain + rivals[:2]


@pytest.mark.parametrize("oddness", [0, 0.03, 0.1])
def test_an_edit_of_odd_bytes_is_reported_or_refused_as_one_of_messages_is(oddness):
    refused = written = 0
    for seed, rng in seeded(f"odd edits {oddness}", 150):
        statement, fields = reading_statement(rng)
        records = [random_record(rng, fields, oddness) for _ in range(3)]
        ours, ordinary = both_ways(records, SCHEMA["park.Reading"], lambda it, out: it.edit(statement).save(out))  # noqa: B023
        assert ours[:2] == ordinary[:2], (seed, statement)
        if isinstance(ours[0], dynmsg.Report):
            is_right = records_in(ours[2], Reading) == records_in(ordinary[2], Reading)
            assert is_right, (seed, statement)
            written += 1
        else:
            refused += 1
    assert written > 5 < refused
