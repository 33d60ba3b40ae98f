"""Patterns, folders, lists and URLs, and one task for each file."""

import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import distributed
import fsspec
import pytest
from running import run, snapshot

import dynmsg
from dynmsg import tf

pytestmark = pytest.mark.usefixtures("shards")
LABEL = 'features.feature["label"].values[0]'
SHARDS = [os.path.join("data", f"t.tfrecord-0000{index}-of-00003") for index in range(3)]


@pytest.fixture
def shards(samples):
    os.mkdir("data")
    dynmsg.open("train.tfrecord").convert("data/t.tfrecord", shards=3)


@pytest.fixture
def memory():
    yield fsspec.filesystem("memory")
    fsspec.filesystem("memory").store.clear()


def damage(path):
    Path(path).write_bytes(Path(path).read_bytes()[:-9])


@pytest.mark.parametrize("source", ["data", "data/t.*", Path("data/*"), SHARDS, [SHARDS[0], "data/*[12]-of-*"]])
def test_shards_read_as_one_stream(source):
    Path("data/_SUCCESS").touch()
    if isinstance(source, Path):
        os.remove("data/_SUCCESS")
    document = dynmsg.open(source)
    assert document.files == SHARDS
    assert list(document) == list(dynmsg.read_records("train.tfrecord"))
    assert document.progress == (os.path.getsize("train.tfrecord"),) * 2


def test_a_file_that_exists_is_no_pattern_and_a_pattern_must_match():
    shutil.copy("graph.pb", "g[1].pb")
    assert dynmsg.open("g[1].pb").message == dynmsg.read("graph.pb")
    with pytest.raises(FileNotFoundError, match="no file matches"):
        dynmsg.open("data/*.gz")


def test_a_missing_shard_and_a_second_split_are_warned_of_and_not_written():
    with pytest.raises(dynmsg.LossError, match="another split"):
        dynmsg.open("train.tfrecord").convert("data/t.tfrecord", shards=2)
    assert len(os.listdir("data")) == 3
    with dynmsg.allow("incomplete"), pytest.warns(dynmsg.DataWarning, match="another split"):
        dynmsg.open("train.tfrecord").convert("data/t.tfrecord", shards=2)
    with pytest.warns(dynmsg.DataWarning, match="read twice"):
        dynmsg.open("data")
    os.remove(SHARDS[1])
    with pytest.warns(dynmsg.DataWarning, match="00001-of-00003 is missing"):
        document = dynmsg.open("data/*-of-00003")
    before = snapshot()
    for write in (partial(document.save, "out/"), partial(document.convert, "all.tfrecord")):
        with pytest.raises(dynmsg.LossError, match="00001-of-00003"):
            write()
    assert snapshot() == before


def test_empty_shards_have_no_records():
    dynmsg.open("train.tfrecord").filter(limit=2).convert("few.tfrecord", shards=5)
    assert len(list(dynmsg.open("few.*"))) == 2
    assert dynmsg.open("few.*").edit(f"{LABEL} = 9").save("out/").changed == 2
    assert len(os.listdir("out")) == 5


def test_an_error_names_the_file_and_its_own_record():
    damage(SHARDS[1])
    with pytest.raises(dynmsg.ParseError) as caught:
        list(dynmsg.open("data"))
    assert (caught.value.file, caught.value.record) == (SHARDS[1], 32)


def test_files_of_two_types_are_refused_before_any_is_written():
    dynmsg.write_records(SHARDS[2], [tf.Event(wall_time=1.5, step=3, file_version="brain.Event:2")] * 5)
    before = snapshot()
    assert "holds tensorflow.Event" in run("edit", "data", f"{LABEL} = 9", "-i", status=2).stderr
    assert snapshot() == before


def test_matches_nothing_is_judged_over_all_files():
    before = snapshot()
    run("edit", *SHARDS, 'del features.feature["nope"]', "-o", "out/", status=1)
    assert snapshot() == before
    result = run("edit", *SHARDS, f"{LABEL} = 9", "--where", '..values == "photo_99.png"', "-i")
    assert "changed 1 of 100 records in 3 files" in result.stderr
    assert [str(path) for path, data in snapshot().items() if before[path] != data] == SHARDS[2:]


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("target", [["-o", "new/out/"], ["-i"]])
def test_after_a_failure_in_one_shard_nothing_is_written(jobs, target):
    damage(SHARDS[1])
    before = snapshot(), sorted(os.listdir())
    command = sys.executable, "-m", "dynmsg", "edit", "data", f"{LABEL} = 9", *target, "--jobs", jobs
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert SHARDS[1] in result.stderr
    assert "nothing was written" in result.stderr
    assert (snapshot(), sorted(os.listdir())) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["convert", *SHARDS],
        ["convert", *SHARDS[:2]],
        ["convert", "-o", *SHARDS],
        ["convert", *SHARDS, "-o", SHARDS[0]],
        ["convert", "data", "-o", "data/t.tfrecord", "--shards", "3"],
        ["get", "-o", *SHARDS, LABEL],
        ["edit", "-o", *SHARDS, f"{LABEL} = 9"],
        ["edit", *SHARDS, f"{LABEL} = 9"],
        ["edit", *SHARDS, f"{LABEL} = 9", "-o", "data/"],
        ["edit", *SHARDS, f"{LABEL} = 9", "-o", "out/", "--limit", "1"],
    ],
)
def test_no_input_is_taken_for_an_output(arguments):
    before = snapshot()
    run(*arguments, status=2)
    assert snapshot() == before


def test_two_files_of_one_name_cannot_share_a_folder():
    shutil.copy("train.tfrecord", "data")
    with pytest.raises(dynmsg.Error, match="both"):
        dynmsg.open(["train.tfrecord", "data/train.tfrecord"]).save("out/")


def test_each_file_keeps_its_layout_and_format():
    Path("a.pbtxt").write_text("# first\nnode { name: 'a' }\n")
    Path("b.yaml").write_text("node:  # second\n- name: b\n")
    document = dynmsg.open(["a.pbtxt", "b.yaml"], tf.GraphDef).edit("node[0].name = c")
    document.save()
    assert Path("a.pbtxt").read_text() == "# first\nnode { name: 'c' }\n"
    assert Path("b.yaml").read_text() == "node:  # second\n- name: c\n"
    assert document.edit("node[0].name = d").save().changed == 2
    run("convert", "a.pbtxt", "graph.pb", "-o", "json/", "--to", "json", "-t", "GraphDef")
    assert sorted(os.listdir("json")) == ["a.json", "graph.json"]


def test_convert_joins_and_samples():
    run("convert", *SHARDS, "-o", "all.tfrecord")
    assert Path("all.tfrecord").read_bytes() == Path("train.tfrecord").read_bytes()
    taken = [run("convert", "data", "-", "--to=jsonl", "--sample=0.3", f"--seed={seed}").stdout for seed in (1, 1, 2)]
    assert taken[0] == taken[1] != taken[2]
    assert 15 < taken[0].count("\n") < 45


def test_the_commands_take_several_files():
    assert f"# {SHARDS[0]}, record 0" in run("show", *SHARDS).stdout
    Path("features").touch()
    assert "photo_0" in run("show", *SHARDS, "features").stdout
    facts, whole = (json.loads(run("info", each, "--to=json").stdout) for each in ("data", "train.tfrecord"))
    assert facts == whole | {"file": "data", "files": 3}
    assert "checked 4 files: no findings" in run("check", "data", "graph.pb").stderr
    assert f"{SHARDS[2]}, record 33" in run("edit", "data", f"{LABEL} = 9", "--dry-run").stdout


def test_a_url_is_read_and_replaced_whole_or_not_at_all(memory):
    dynmsg.open("data").save("memory://bucket/set/")
    document = dynmsg.open("memory://bucket/set/*-of-*")
    assert document.edit(f"{LABEL} = 9").save().changed == 100
    assert set(dynmsg.open("memory://bucket/set").table(LABEL)[0].to_pylist()) == {9}
    before = memory.cat(memory.find("/bucket"))
    with pytest.raises(dynmsg.ParseError):
        dynmsg.open("cut.tfrecord").save(f"memory://bucket/set/{os.path.basename(SHARDS[0])}")
    assert memory.cat(memory.find("/bucket")) == before
    with pytest.raises(dynmsg.FileError, match="changed"):
        list(document)


def test_a_local_url_is_a_path(folder, memory):
    assert dynmsg.open(f"file://{folder}/data/*").info()["records"] == 100
    dynmsg.write("memory://a/graph.pbtxt", dynmsg.read(f"file://{folder}/graph.pb"))
    assert dynmsg.read("memory://a/graph.pbtxt") == dynmsg.read("graph.pb")
    for url in ("memory://a/none.pb", "nonsense://a.pb"):
        with pytest.raises(dynmsg.FileError, match=url):
            dynmsg.open(url)


def results(document, executor, out):
    """Do every kind of work that takes an executor."""
    edited, options = document.edit("area = 0", where="area > 40"), {"executor": executor}
    reports = edited.save(f"{out}/", **options), edited.sample(0.5).convert(f"{out}/joined.jsonl", **options)
    printed = io.BytesIO()
    for path, count in (("label", False), ("annex", False), ("area", True), (".{label, area}", False)):
        edited.export(path, printed, count=count, **options)
    files = {path.name: path.read_bytes() for path in Path(out).iterdir()}
    checked = dynmsg.check(document.files, type=document.type, **options)
    return reports, files, printed.getvalue(), edited.table(**options), edited.info(**options), checked


@pytest.fixture
def pens(zoo):
    records = (zoo["zoo3.Pen"](label=f"p{area}", area=area, annex={"area": 1}) for area in range(60))
    dynmsg.write_records("pens.tfrecord", records)
    dynmsg.open("pens.tfrecord", zoo["zoo3.Pen"]).convert("pen.tfrecord.gz", shards=4)
    return dynmsg.open("pen.*", zoo["zoo3.Pen"])


def test_threads_and_processes_give_what_one_process_gives(pens):
    alone = results(pens, None, "alone")
    with ThreadPoolExecutor(2) as threads:
        assert results(pens, threads, "threads") == alone
    with ProcessPoolExecutor(2, get_context("spawn"), os.chdir, ["/"]) as processes:
        assert results(pens, processes, "processes") == alone


@pytest.mark.not_under_wine("Dask's workers do not start")
def test_two_dask_workers_with_a_users_schema_give_what_one_process_gives(pens, zoo):
    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        with distributed.Client(cluster) as client:
            assert results(pens, client.get_executor(pure=False), "dask") == results(pens, None, "alone")
            assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 4 * 9
        dynmsg.write_schema("zoo.binpb", zoo)
        arguments = "get", "pen.*", "label", "-s", "zoo.binpb", "-t", "Pen"
        assert run(*arguments, "--scheduler", cluster.scheduler_address).stdout == run(*arguments).stdout


def test_a_document_keeps_to_its_files_when_the_working_folder_changes(monkeypatch):
    shutil.copytree("data", "other/data")
    document, others = dynmsg.open("data").edit(f"{LABEL} = 9"), [Path("other", name).read_bytes() for name in SHARDS]
    monkeypatch.chdir("other")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert document.save(executor=pool).changed == 100
    assert [Path(name).read_bytes() for name in SHARDS] == others
    assert set(dynmsg.open("../data").table(LABEL)[0].to_pylist()) == {9}


def test_a_tasks_warnings_and_damage_reach_the_caller():
    damage(SHARDS[0])
    document = dynmsg.open("data", skip_damaged=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, pytest.warns(dynmsg.DataWarning, match="skipped 1"):
        assert document.table(LABEL, executor=pool).num_rows == 99
    assert document.skipped == 1
