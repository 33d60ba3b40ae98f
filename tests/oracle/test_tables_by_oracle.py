"""A table has the values that google.protobuf parses, also where dynmsg reads them straight from odd bytes."""

import json

import pytest
from interpreter import Index, Key, Name, Slice, matches, read, spell_path
from odd_records import random_record, sized
from park_types import Reading, is_list, is_map, is_repeated, key_field, value_field
from subjects import SCHEMA, seeded

import dynmsg

pytestmark = pytest.mark.filterwarnings("ignore:.*(unknown fields|does not fit|fits):dynmsg.DataWarning")

OurReading = SCHEMA["park.Reading"]
FIELDS = Reading.DESCRIPTOR.fields_by_name
PARENTS = [field for field in FIELDS.values() if value_field(field).message_type]
LEAVES = [field for field in FIELDS.values() if field not in PARENTS]


def one_element(rng, field):
    if is_list(field):
        return Index(rng.choice([0, 1, -1]))
    key = key_field(field)
    choices = {key.TYPE_STRING: ["", "a"], key.TYPE_BOOL: [False, True], key.TYPE_UINT32: [0, 1, 2**32 - 1]}
    return Key(rng.choice(choices.get(key.type, [0, 1, -1, -2])))


def random_column(rng):
    steps = []
    for field in [*rng.sample(PARENTS, rng.choice([0, 0, 1])), rng.choice(LEAVES)]:
        steps.append(Name(field))
        if is_repeated(field) and (field in PARENTS or rng.random() < (0.9 if is_map(field) else 0.5)):
            steps.append(one_element(rng, field))
    return steps


def cell(field, value, is_element):
    if is_map(field) and not is_element:
        return [(key, cell(field, value[key], True)) for key in sorted(value)]
    if is_list(field) and not is_element:
        return [cell(field, element, True) for element in value]
    enum = value_field(field).enum_type
    if enum is None:
        return value
    return enum.values_by_number[value].name if value in enum.values_by_number else str(value)


def expected_rows(records, to_rows, columns):
    rows = []
    for message in map(Reading.FromString, records):
        for start in matches(message, to_rows):
            row = dict.fromkeys(columns)
            for name, steps in columns.items():
                for address in matches(message, steps, start):
                    field, key = address[-1]
                    row[name] = cell(field, read(message, address), key is not None)
            rows.append(row)
    return rows


def exact(rows):
    """Return rows as texts, in which -0.0 is not 0.0, and 1 is not True. A map is its pairs, sorted by key."""
    return [json.dumps(row, sort_keys=True, default=repr) for row in rows]


@pytest.mark.parametrize("oddness", [0, 0.05, 0.3])
def test_a_table_of_records_has_what_the_parser_gives(oddness, tmp_path):
    filled = 0
    for seed, rng in seeded(f"tables {oddness}", 100):
        to_rows = rng.choice([[], [], [Name(FIELDS["history"]), Slice()], [Name(FIELDS["relay"])]])
        columns = {name: random_column(rng) for name in "ab"}
        steps = [*to_rows, *columns["a"], *columns["b"]]
        fields = [step.field for step in steps if isinstance(step, Name)]
        fields += [rival for field in fields if field.containing_oneof for rival in field.containing_oneof.fields][:2]
        records = [random_record(rng, fields, oddness) for _ in range(12)]
        row_step = ", ".join(f"{name}: {spell_path(column)}" for name, column in columns.items())
        path = f"{spell_path(to_rows)}.{{{row_step}}}"
        expected = expected_rows(records, to_rows, columns)
        filled += sum(row["a"] is not None for row in expected)

        file = tmp_path / "readings.delimited"  # The records of a stream object are always parsed.
        file.write_bytes(b"".join(map(sized, records)))
        with dynmsg.open(file, OurReading, format="delimited") as document:
            rows = document.table(path).to_pylist()
        assert exact(rows) == exact(expected), (seed, path)
    assert filled > 300


def test_a_table_of_one_large_file_has_its_bytes(tmp_path):
    for seed, rng in seeded("large table", 2):
        reading = Reading.FromString(random_record(rng, [FIELDS["history"], FIELDS["uint32"]], 0.3))
        for _ in range(5):
            reading.history.add(blob=rng.randbytes(1000) * 900)
        (tmp_path / "large.binpb").write_bytes(reading.SerializeToString())
        with dynmsg.open(tmp_path / "large.binpb", OurReading) as document:
            rows = document.table("history[*].{uint32, blob}").to_pylist()
        is_right = rows == [{"uint32": past.uint32, "blob": past.blob} for past in reading.history]
        assert is_right, seed
