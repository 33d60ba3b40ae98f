"""One pass that writes several files: a sample with its rest, and a file for each value."""

import os
from pathlib import Path

import pytest
from google.protobuf import json_format, type_pb2
from running import run, snapshot

import dynmsg
from dynmsg.tf import AttrValue

pytestmark = pytest.mark.usefixtures("folder")


def numbers(*files):
    return [value.i for file in files for value in dynmsg.read_records(file, AttrValue)]


@pytest.mark.parametrize("suffixes", [("tfrecord", "tfrecord"), ("jsonl", "delimited.gz")])
@pytest.mark.parametrize("source", ["tfrecord", "jsonl"])
def test_a_sample_and_its_rest_are_all_that_was_chosen(source, suffixes):
    for shard in range(2):
        dynmsg.write_records(f"in{shard}.{source}", [AttrValue(i=500 * shard + number) for number in range(500)])
    test, train = f"test.{suffixes[0]}", f"train.{suffixes[1]}"
    flags = f"in*.{source}", "-t", "AttrValue", "--sample", "0.2", "--seed", "3", "--where", "i >= 10"
    said = run("convert", *flags, "-o", test, "--rest", train).stderr
    run("convert", *flags, "-o", "alone.tfrecord")
    assert numbers(test) == numbers("alone.tfrecord")
    assert numbers(train) == sorted(set(range(10, 1000)) - set(numbers(test)))
    assert f"wrote {len(numbers(test))} records" in said
    run("convert", *flags, "-o", "a.tfrecord", "--rest", "b.tfrecord", "--shards", "2")
    assert numbers("b.tfrecord-00000-of-00002", "b.tfrecord-00001-of-00002") == numbers(train)


@pytest.mark.parametrize(
    "rest", ["in.tfrecord", "test.tfrecord", "rest.parquet", "missing/rest.tfrecord", "rest.pbtxt"]
)
def test_a_rest_that_is_refused_leaves_no_sample(rest):
    dynmsg.write_records("in.tfrecord", [AttrValue(i=number) for number in range(50)])
    before = snapshot()
    run("convert", "in.tfrecord", "-t", "AttrValue", "-o", "test.tfrecord", "--sample", "0.5", "--rest", rest, status=2)
    assert snapshot() == before
    with pytest.raises(ValueError, match="the last step"):
        dynmsg.open("in.tfrecord", AttrValue).convert("a.tfrecord", rest="b.tfrecord")


def test_each_bytes_value_gets_a_file_named_by_its_content():
    values = [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"", b"words\n"]
    dynmsg.write_records("in.tfrecord", [AttrValue(list={"s": values[:3]}), AttrValue(list={"s": values[3:]})])
    run("get", "in.tfrecord", "list.s", "-t", "AttrValue", "-o", "out/")
    names = ["000000.png", "000001.jpg", "000002.bin", "000003.bin"]
    assert sorted(os.listdir("out")) == names
    assert [Path("out", name).read_bytes() for name in names] == values
    assert "not empty" in run("get", "in.tfrecord", "list.s", "-t", "AttrValue", "-o", "out", status=2).stderr


def test_each_message_gets_a_file():
    original = type_pb2.Enum(enumvalue=[{"name": "A"}, {"name": "B", "number": 1}])
    dynmsg.write("in.binpb", dynmsg.from_protobuf(original))
    document = dynmsg.open("in.binpb", dynmsg.type_of(type_pb2.Enum.DESCRIPTOR))
    document.export("enumvalue", "binary/")
    document.export("enumvalue", "json/", format="json")
    assert type_pb2.EnumValue.FromString(Path("binary/000001.pb").read_bytes()) == original.enumvalue[1]
    assert json_format.Parse(Path("json/000001.json").read_text(), type_pb2.EnumValue()) == original.enumvalue[1]
    for path in "enumvalue[*].number", "enumvalue[*].{name}", "enumvalue[number == 9]":
        with pytest.raises(dynmsg.Error):
            document.export(path, "refused/")
        assert not Path("refused").exists()


def test_converting_to_a_table_names_the_command_for_that():
    dynmsg.write("in.pb", AttrValue(i=1))
    assert " get " in run("convert", "in.pb", "out.parquet", "-t", "AttrValue", status=2).stderr
