"""A dataset that may lack a part can be read, with a warning, but not written. A choice of files is no gap."""

import gzip
import os
import re
from pathlib import Path

import pytest

import dynmsg
from dynmsg._files.storage.unfinished_saves import leave_notes
from dynmsg.tf import NodeDef


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(names):
    """Make a file of one record for each name. `NAME=FORMAT` gives another format than TFRecord."""
    for entry in names.split():
        name, _, format = entry.partition("=")
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if format == "prose":
            Path(name).write_text("Note: these are the nodes.\n")
        elif format in ("binary", "json"):
            dynmsg.write(name, NodeDef(name=name, op="Add"), format=format)
        else:
            dynmsg.write_records(name, [NodeDef(name=name, op="Add")] * 2, format=format or "tfrecord")


def converted(sources):
    dynmsg.open(sources.split(), NodeDef).convert("all.jsonl")
    return [node.name for node in dynmsg.read_records("all.jsonl", NodeDef)]


ENDS = "d/t-00000-of-00003 d/t-00002-of-00003"
TWO_SPLITS = "d/t-00000-of-00001 d/t-00000-of-00002 d/t-00001-of-00002"
# The files, what is opened, and the gap.
GAPS = [
    (ENDS, "d", "d/t-00001-of-00003 is missing"),
    (ENDS, "d/t-*", "d/t-00001-of-00003 is missing"),
    (ENDS, ENDS, "d/t-00001-of-00003 is missing"),
    (ENDS, "d/t-00000-of-00003 ./d/../d/t-00002-of-00003", "00001-of-00003 is missing"),
    ("d/t-00001-of-00002", "d", "d/t-00000-of-00002 is missing"),
    ("d/t-00001-of-00002", "d/*", "d/t-00000-of-00002 is missing"),
    ("d/t-1-of-3.tfrecord d/t-3-of-3.tfrecord", "d", "d/t-2-of-3.tfrecord is missing"),
    (f"{ENDS} d/t-00001-of-00003.tmp=prose", "d/*3", "d/t-00001-of-00003 is missing"),
    (TWO_SPLITS, "d", "in 1 and 2 shards"),
    (TWO_SPLITS, TWO_SPLITS, "in 1 and 2 shards"),
    ("d/t-00000-of-00001 d/t-00000-of-00001.gz", "d", "the same shard"),
    ("d/a.tfrecord d/x/y/b.tfrecord", "d", "d/x/y/b.tfrecord looks like a shard"),
    ("d/a.tfrecord d/x/part-0", "d/*", "d/x/part-0 looks like a shard"),
    ("d/a.tfrecord d/part-r-00001.gz", "d", "part-r-00001.gz looks like a shard"),
    ("d/a.tfrecord d/_b.tfrecord", "d", "_b.tfrecord looks like a shard"),
    ("d/a.delimited=delimited d/b.bin=delimited", "d", "b.bin looks like a shard"),
    ("d/a.jsonl=jsonl d/b.json=jsonl", "d", "b.json looks like a shard"),
    ("d/a.json=json d/old/b.json=json", "d", "b.json looks like a shard"),
    ("d/a.binpb=binary d/b=binary", "d", "d/b looks like a shard"),
]
# The files, what is opened, and how many files that is.
WHOLE = [
    (ENDS, "d/t-00000-of-00003", 1),
    (ENDS, "d/t-0000[02]-of-00003", 2),
    (ENDS, "d/t-00002-*", 1),
    (f"{ENDS} d/t-00001-of-00003", ENDS, 2),
    ("d/t-00000-of-00004 d/t-00001-of-00004 d/t-00002-of-00004", "d/t-00000-of-00004 d/t-00001-of-00004", 2),
    ("d/t-00001-of-00002 d/t-00002-of-00002", "d", 2),
    ("d/t-00000-of-00002 d/t-00001-of-00002.gz d/u-00000-of-00001", "d", 3),
    ("d/t-00000-of-00002-0123abcd.tfrecord d/t-00001-of-00002-4567cdef.tfrecord", "d", 2),
    ("a/t-00000-of-00002 b/t-00001-of-00002", "*/t-*", 2),
    ("a/t-00000-of-00001 b/t-00000-of-00002 b/t-00001-of-00002", "a b", 3),
    ("d/a.tfrecord d/x/b.tfrecord", "d/*.tfrecord", 1),
    ("d/a.tfrecord d/x/b.tfrecord", "d/**", 2),
    ("d/a.tfrecord d/x/b.tfrecord", "d d/x", 2),
    ("d/a.tfrecord d/_SUCCESS=prose d/_temporary/b.tfrecord d/.b.tfrecord", "d", 1),
    ("d/a.tfrecord d/b.tfrecord", "d/*.tfrecord d/a.* ./d/b.tfrecord d", 2),
]


@pytest.mark.parametrize(("files", "sources", "gap"), GAPS)
def test_a_gap_is_reported_and_stops_a_write(files, sources, gap):
    make(files)
    gap = re.escape(gap).replace("/", r"[/\\]")
    with pytest.warns(dynmsg.DataWarning, match=gap):
        document = dynmsg.open(sources.split(), NodeDef)
    assert next(iter(document)).op == "Add"
    with pytest.raises(dynmsg.LossError, match=gap) as caught:
        document.convert("all.jsonl")
    assert (caught.value.kind, os.path.exists("all.jsonl")) == ("incomplete", False)
    findings = dynmsg.check(*sources.split(), type=NodeDef)
    assert any(re.search(gap, str(finding.problem)) for finding in findings)
    with dynmsg.allow("incomplete"), pytest.warns(dynmsg.DataWarning, match=gap) as warned:
        assert converted(sources)
    assert sum(warning.message.kind == "incomplete" for warning in warned) == 1


@pytest.mark.parametrize(("files", "sources", "count"), WHOLE)
def test_a_whole_dataset_or_a_choice_is_written_with_each_file_once(files, sources, count):
    make(files)
    names = converted(sources)
    assert (len(names), len(set(names))) == (2 * count, count)


def test_other_files_in_the_folder_are_only_named():
    make("d/a.tfrecord d/README=prose d/info.json=json d/stats.pb=binary d/notes/LICENSE=prose")
    Path("d/words.gz").write_bytes(gzip.compress(b"one two"))
    os.symlink("..", "d/notes/up")
    with pytest.warns(dynmsg.DataWarning, match="not read from this folder: README, info.json, notes"):
        assert converted("d") == ["d/a.tfrecord"] * 2


def test_a_file_is_read_once_under_all_its_names():
    make("d/a.tfrecord")
    os.symlink("d", "e")
    os.symlink("a.tfrecord", "d/latest.tfrecord")
    assert converted(f"d e/* {os.path.abspath('d/a.tfrecord')}") == ["d/a.tfrecord"] * 2
    os.link("d/a.tfrecord", "d/b.tfrecord")
    with pytest.warns(dynmsg.DataWarning, match="b.tfrecord is a hard link"):
        assert len(list(dynmsg.open("d", NodeDef))) == 2


def test_equal_shards_may_be_links_to_one_file():
    make("blob")
    for number in range(2):
        os.symlink("blob", f"t-0000{number}-of-00002")
    assert converted("t-*") == ["blob"] * 4


@pytest.mark.filterwarnings("ignore:a save was killed")
def test_a_dataset_whose_save_was_killed_is_not_written():
    make("d/a.tfrecord d/b.tfrecord")
    leave_notes([("d/.b.tmp", "d/b.tfrecord")])
    with pytest.raises(dynmsg.LossError, match="a save was killed half way"):
        converted("d")
