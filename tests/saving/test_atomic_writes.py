"""Whatever happens during a write, the file is the old one or the new one."""

import os
import random
import signal
import stat
import subprocess
import sys

import pytest

import dynmsg
from dynmsg.tf import NodeDef

OLD, NEW = NodeDef(name="old"), NodeDef(name="new")

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and processes")


@pytest.fixture
def path(tmp_path):
    dynmsg.write(tmp_path / "node.pb", OLD)
    return tmp_path / "node.pb"


def is_untouched(path):
    return list(path.parent.iterdir()) == [path] and path.read_bytes() == OLD.toByteArray()


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError("the source's own")])
def test_a_failing_source_leaves_nothing_behind(path, failure):
    def records():
        yield from [NodeDef(name="x" * 100_000)] * 3
        raise failure

    with pytest.raises(type(failure)) as caught:
        dynmsg.write_records(path, records())
    assert caught.value is failure
    assert is_untouched(path)


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_failing_last_step_leaves_nothing_behind(path, monkeypatch, call):
    def fail(*_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, call, fail)
    with pytest.raises(dynmsg.FileError, match=r"node\.pb: input/output error"):
        dynmsg.write(path, NEW)
    assert is_untouched(path)


def test_all_the_data_is_synced_before_the_rename(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, path.read_bytes())))
    dynmsg.write(path, NEW)
    assert synced[0] == (NEW.getSerializedSize(), OLD.toByteArray())


@posix
def test_a_full_disk_leaves_the_old_file(path):
    code = """if True:
        import resource, sys, dynmsg.tf
        node = dynmsg.tf.NodeDef(name="x" * 1000)
        for room, count in (0, 1), (500, 1), (70_000, 200), (200_999, 201):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, 1 << 20))
            try:
                dynmsg.write_records(sys.argv[1], [node] * count)
            except dynmsg.FileError as error:
                print(error)
    """
    assert python(code, path).stdout == f"{path}: file too large\n" * 4
    assert is_untouched(path)


KILLED = """if True:
    import os, signal, sys, dynmsg.tf
    path, points = sys.argv[1], map(float, sys.argv[2:])
    old, new = ([dynmsg.tf.NodeDef(name=letter * 40_000)] * 5 for letter in "ab")

    def write(last):
        calls = 0
        def count(*_):
            nonlocal calls
            calls += 1
            if calls == last:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.setprofile(count)
        dynmsg.write_records(path, new)
        sys.setprofile(None)
        return calls

    write(None)
    total = write(None)
    for point in points:
        dynmsg.write_records(path, old)
        if not os.fork():
            write(1 + int(point * (total - 1)))
            os._exit(0)
        status = os.wait()[1]
        found = list(dynmsg.read_records(path, "NodeDef"))
        print(os.waitstatus_to_exitcode(status), "old" if found == old else "new" if found == new else "mixed")
"""


@posix
def test_a_killed_writer_leaves_the_old_file_or_the_new_one(path):
    rng = random.Random(1)
    points = [*(rng.random() for _ in range(25)), *(rng.uniform(0.9, 1) for _ in range(15))]
    result = python(KILLED, path, *map(str, points), check=True)
    assert set(result.stdout.splitlines()) == {f"{-signal.SIGKILL} old", f"{-signal.SIGKILL} new"}


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_the_mode_is_kept(path, mode):
    path.chmod(mode)
    dynmsg.write(path, NEW)
    assert (stat.S_IMODE(path.stat().st_mode), dynmsg.read(path, NodeDef)) == (mode, NEW)


def test_a_new_file_gets_the_usual_mode(path):
    path.with_name("usual").write_bytes(b"")
    assert path.stat().st_mode == path.with_name("usual").stat().st_mode


@posix
@pytest.mark.parametrize("target", ["node.pb", "not_yet.pb"])
def test_a_symbolic_link_is_followed(path, target):
    link = path.with_name("link.pb")
    link.symlink_to(target)
    dynmsg.write(link, NEW)
    assert link.is_symlink()
    assert path.with_name(target).read_bytes() == NEW.toByteArray()


def test_a_read_only_file_is_refused(path):
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        dynmsg.write(path, NEW)
    assert is_untouched(path)


@pytest.mark.parametrize("name", ["missing/node.pb", "node.pb/node.pb", "", "new/"])
def test_a_path_that_cannot_be_a_file_is_refused(path, name):
    target = os.path.join(path.parent, name)
    with pytest.raises(dynmsg.FileError) as caught:
        dynmsg.write(target, NEW)
    assert caught.value.file == target
    assert is_untouched(path)


@posix
def test_a_named_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        dynmsg.write(tmp_path / "pipe", NEW)
        assert reader.read() == NEW.toByteArray()


def test_a_file_can_be_rewritten_from_itself(path):
    dynmsg.write_records(path, [OLD, NEW] * 8000, format="tfrecord")
    assert dynmsg.write_records(path, (node for node in dynmsg.read_records(path, NodeDef) if node.name == "new"))
    assert list(dynmsg.read_records(path, NodeDef)) == [NEW] * 8000


def test_every_run_writes_the_same_bytes(tmp_path):
    code = """if True:
        import dynmsg.tf
        keys = {f"key{number}" for number in range(30)}
        node = dynmsg.tf.NodeDef(attr={key: {"func": {"attr": {other: {} for other in keys}}} for key in keys})
        for suffix in "pb", "pbtxt", "json", "yaml", "jsonl.zz", "tfrecord.gz":
            dynmsg.write(f"node.{suffix}", node)
    """
    outputs = []
    for seed in "12":
        python(code, cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": seed}, check=True)
        outputs.append({file.name: file.read_bytes() for file in tmp_path.iterdir()})
    assert len(outputs[0]) == 6
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("missed_look", range(1, 7))
def test_a_file_that_another_writer_takes_away_for_a_moment_is_not_written_directly(path, monkeypatch, missed_look):
    real_stat, looks = os.stat, []

    def flickering_stat(name, **options):
        if str(name) == str(path):
            looks.append(name)
            if len(looks) == missed_look:
                raise FileNotFoundError(name)
        return real_stat(name, **options)

    def failing_records():
        yield NEW
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "stat", flickering_stat)
    with pytest.raises(KeyboardInterrupt):
        dynmsg.write_records(path, failing_records(), format="delimited")
    assert looks
    assert is_untouched(path)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows asks an open file for its name")
def test_a_write_does_not_follow_a_file_that_another_writer_moves_aside(path, monkeypatch):
    real_path = os.path.realpath
    monkeypatch.setattr(os.path, "realpath", lambda name: real_path(name).replace("node.pb", ".node.pb.old"))
    dynmsg.write(path, NEW)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == NEW.toByteArray()
