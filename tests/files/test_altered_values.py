"""A save refuses where parsing under another schema has dropped or changed a value, and nowhere else."""

import gzip
import random
from pathlib import Path

import pytest
from google.protobuf import descriptor_pool, json_format, message_factory

import dynmsg
from dynmsg._wire.wire import delimited, tag, varint
from dynmsg.tf import Example

SOURCE = """
syntax = "proto2";
import "google/protobuf/any.proto";
enum Colour { RED = 0; GREEN = 1; NEW_COLOUR }
message Part { optional int32 a = 1; optional int32 b = 2; }
message Entry { optional string key = 1; optional int32 value = 2; }
message Box {
  optional string note = 1;
  SINGULAR string tag = 2;
  optional INT32 small = 3;
  optional BOOL flag = 4;
  optional UINT32 size = 5;
  optional SINT32 delta = 6;
  repeated INT32 counts = 7 [packed = true];
  CHOICE
  SINGULAR Part part = 10;
  MAP table = 11;
  repeated Colour colours = 12;
  repeated Box boxes = 13;
  map<int32, Box> by_id = 14;
  optional group Lid = 15 { optional INT32 width = 1; }
  optional google.protobuf.Any extra = 16;
  optional bytes blob = 17;
  extensions 100 to 199;
}
extend Box { optional INT32 bonus = 100; }
"""
WORDS = {
    "NEW_COLOUR": ("", "BLUE = 2;"),
    "SINGULAR": ("optional", "repeated"),
    "UINT32": ("uint32", "uint64"),
    "SINT32": ("sint32", "sint64"),
    "INT32": ("int32", "int64"),
    "BOOL": ("bool", "int64"),
    "CHOICE": ("oneof pay { int32 card = 8; int32 cash = 9; }", "optional int32 card = 8; optional int32 cash = 9;"),
    "MAP": ("map<string, int32>", "repeated Entry"),
}
ALTERED = {
    "tag": {"tag": ["a", "a"]},
    "small": {"small": -5_000_000_000},  # Cut to 32 bits, it takes as many bytes as before.
    "flag": {"flag": 2},
    "size": {"size": 5_000_000_000},
    "delta": {"delta": -(2**31) - 1},
    "counts": {"counts": [1, 3_000_000_000]},
    "cash": {"card": 1, "cash": 2},
    "part": {"part": [{"a": 1}, {"b": 2}]},
    "table": {"table": [{"key": "k", "value": 1}, {"key": "j"}, {"key": "k", "value": 2}]},
    "colours": {"colours": [2, 1]},
    "lid.width": {"lid": {"width": 2**40}},
    "boxes[*].by_id[*].value.tag": {"boxes": [{}, {"by_id": {"7": {"tag": ["a", "b"]}}}]},
}


def number(field, value):
    return tag(field, 0) + varint(value)


SOUND = {
    "other packing": number(7, 1) + number(7, -2) + delimited(12, b"\0\1"),
    "padded varints": tag(3, 0) + b"\x81\x80\x80\x80\x80\x00" + tag(4, 0) + b"\x81\x00",
    "the ends of the ranges": number(3, -(2**31)) + number(5, 2**32 - 1) + number(6, 2**32 - 1) + number(8, 2**31 - 1),
    "a negative number in five bytes": number(3, 2**32 - 5),
    "another order": number(5, 1) + number(7, 1) + number(3, 0) + number(7, 2),
    "unknown fields": number(50, 1) + number(50, 2**40) + number(2, 1) + number(2, 2) + number(12, 1) + number(12, 2),
    "one message after another": (number(3, 1) + number(8, 1) + delimited(10, b"\x08\1")) * 2 + number(3, 2) + b"H\1",
    "maps that were joined": delimited(11, b"\n\1k") + number(3, 1) + delimited(11, b"\n\1j") + delimited(11, b"\n\1k"),
    "an entry without a key": delimited(11, number(2, 1)) + delimited(11, delimited(1, b"k")),
    "a damaged Any": delimited(16, delimited(1, b"x/Box") + delimited(2, b"\xff")),
}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """The older type as dynmsg's class, and the newer one as google.protobuf's."""
    schemas = []
    for index in range(2):
        text = SOURCE
        for word, spellings in WORDS.items():
            text = text.replace(word, spellings[index])
        (path := tmp_path_factory.mktemp("version") / "box.proto").write_text(text)
        schemas.append(dynmsg.load(path))
    pool = descriptor_pool.DescriptorPool()
    for file in schemas[1].descriptor_set().file:
        pool.Add(file)
    return schemas[0]["Box"], message_factory.GetMessageClass(pool.FindMessageTypeByName("Box"))


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


pytestmark = pytest.mark.filterwarnings("ignore:.*(unknown fields|content fits):dynmsg.DataWarning")


def edit(cls, data, statement="note = new", name="box.binpb"):
    Path(name).write_bytes(data)
    dynmsg.open(name, cls).edit(statement).save()
    return Path(name).read_bytes()


@pytest.mark.parametrize("path", ALTERED)
def test_a_value_that_parsing_alters_is_refused(versions, path):
    Old, New = versions
    data = json_format.ParseDict(ALTERED[path], New()).SerializeToString()
    assert New.FromString(Old.parseFrom(data).toByteArray()) != New.FromString(data)
    with pytest.raises(dynmsg.LossError, match="does not fit Box") as caught:
        edit(Old, data)
    assert (caught.value.kind, caught.value.path, Path("box.binpb").read_bytes()) == ("guess", path, data)
    with pytest.raises(dynmsg.LossError):
        dynmsg.open("box.binpb", Old).convert("box.json")
    assert dynmsg.open("box.binpb", Old).message.note == ""


@pytest.mark.parametrize("case", SOUND)
def test_what_other_writers_spell_differently_needs_no_leave(versions, case):
    Old, _ = versions
    expected = Old.parseFrom(SOUND[case]).toBuilder().setNote("new").build()
    assert Old.parseFrom(edit(Old, SOUND[case])) == expected


def test_an_edit_is_refused_just_where_it_would_change_another_value(versions):
    Old, New = versions
    chance, outcomes = random.Random(18), set()
    numbers = [0, 1, 1, 1, 1, 1, 2, 2**31 - 1, 2**31, 2**32, 2**62]

    def fields(depth):
        every = {
            **{name: chance.choice(numbers) for name in ("flag", "size")},
            **{name: chance.choice(numbers) * chance.choice([1, -1]) for name in ("small", "delta")},
            "counts": chance.choices(numbers, k=2),
            "tag": ["t"] * chance.randint(1, 2),
            "part": [{"a": 1}] * chance.randint(1, 2),
            "card": 1,
            "cash": 2,
            "colours": chance.choices(range(3), k=2),
            "boxes": [fields(depth - 1)] if depth else [],
        }
        return dict(chance.sample(sorted(every.items()), 3))

    for _ in range(150):
        data = New(**fields(2)).SerializeToString()
        is_intact = New.FromString(Old.parseFrom(data).toByteArray()) == New.FromString(data)
        outcomes.add(is_intact)
        if is_intact:
            assert New.FromString(edit(Old, data)) == New.FromString(delimited(1, b"new") + data)
        else:
            with pytest.raises(dynmsg.LossError):
                edit(Old, data)
    assert outcomes == {True, False}


def test_a_late_record_is_refused(versions):
    Old, _ = versions
    records = [number(3, 1)] * 500 + [number(100, 2**40)]
    data = gzip.compress(b"".join(varint(len(record)) + record for record in records))
    with pytest.raises(dynmsg.LossError, match=r"record 500: \(bonus\): .* does not fit in int32"):
        edit(Old, data, name="boxes.delimited.gz")
    assert Path("boxes.delimited.gz").read_bytes() == data


def test_a_record_that_is_copied_as_it_is_loses_nothing(versions):
    Old, _ = versions
    frames = [len(record).to_bytes(5, "big") + record for record in (number(5, 1), number(3, 2**40))]
    Path("body.bin").write_bytes(b"".join(frames))
    dynmsg.open("body.bin", Old, format="grpc").edit("size = 2", where="size == 1").save()
    assert Path("body.bin").read_bytes() == frames[0][:-1] + b"\2" + frames[1]


@pytest.mark.parametrize("size", [0, 5_000_000])
def test_an_any_counts_once_its_content_is_written_anew(versions, size):
    Old, New = versions
    content = New(tag=["a", "b"], blob=bytes(size)).SerializeToString()
    data = New(extra={"type_url": "x/Box", "value": content}).SerializeToString()
    assert New.FromString(edit(Old, data)).extra.value == content
    with pytest.raises(dynmsg.LossError, match="several values"):
        edit(Old, data, "extra.(Box).note = new")
    document = dynmsg.open("box.binpb", Old)
    document.convert("box.delimited")
    with pytest.raises(dynmsg.LossError, match=r"extra.\(Box\).tag"):
        document.convert("box.json")


def test_a_large_file_is_checked_also_if_it_was_parsed_before(versions):
    Old, New = versions
    Path("box.binpb").write_bytes(New(blob=bytes(5_000_000), boxes=[{"flag": 2}]).SerializeToString())
    document = dynmsg.open("box.binpb", Old)
    assert document.message.boxes[0].flag is True
    with pytest.raises(dynmsg.LossError, match="does not fit in bool"):
        document.edit("note = new").save("new.binpb")
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning, match="does not fit in bool"):
        document.edit("note = new").save("new.binpb")
    assert New.FromString(Path("new.binpb").read_bytes()).boxes[0].flag == 1


def test_examples_that_were_joined_are_one_example():
    parts = [Example(features={"feature": {name: {"int64_list": {"value": [1]}}}}) for name in "ab"]
    data = edit(Example, b"".join(part.toByteArray() for part in parts), 'del features.feature["a"]')
    assert Example.parseFrom(data) == parts[1]


@pytest.mark.parametrize("floats", [0, 5])
def test_a_dropped_value_in_a_record_is_found_though_other_packing_makes_up_its_size(floats):
    def entry(key, feature):
        return delimited(1, delimited(1, key) + delimited(2, feature))

    one_float = delimited(2, tag(1, 5) + bytes(4))  # Packed, it takes a byte more.
    rivals = delimited(1, delimited(1, b"x")) + delimited(3, b"")
    record = delimited(1, b"".join(entry(b"%d" % n, one_float) for n in range(floats)) + entry(b"k", rivals))
    assert (Example.parseFrom(record).getSerializedSize() == len(record)) == bool(floats)
    with pytest.raises(dynmsg.LossError, match=r"record 0: .*bytes_list of the same oneof"):
        edit(Example, varint(len(record)) + record, 'features.feature["new"] = {}', name="examples.delimited")
