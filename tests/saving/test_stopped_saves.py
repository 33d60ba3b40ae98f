"""A save that is killed, fails or is interrupted at any step leaves the old state or the new one."""

import io
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from stopped_saves import SCENARIOS

import dynmsg
from dynmsg.tf import NodeDef

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.skipif(os.name != "posix", reason="needs fork")]

# Several files cannot be replaced in one step. This is what a kill between two renames may leave.
BETWEEN = {
    "dataset in place": "refused as half saved",
    "model in place": "loads",
    "variable renamed in place": "loads",
    "external data": "only the sidecar is there",
}


def states(scenario, how):
    program = Path(__file__).with_name("stopped_saves.py")
    path = os.pathsep.join(filter(None, [str(program.parents[1]), os.environ.get("PYTHONPATH")]))
    command, environment = [sys.executable, program, scenario, how], {**os.environ, "PYTHONPATH": path}
    return set(subprocess.check_output(command, env=environment, text=True).splitlines())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_kill_at_each_step(scenario):
    assert states(scenario, "kill") == {"old", "new", BETWEEN.get(scenario, "old")}


@pytest.mark.parametrize("how", ["error", "interrupt"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_failure_at_each_step(scenario, how):
    assert states(scenario, how) == {"old", "new"}


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_workers_end_with_a_killed_command_and_replace_nothing():
    dynmsg.write_records("one", [NodeDef(name="old")] * 1000, format="tfrecord")
    data, shards = Path("one").read_bytes() * 500, [Path(f"t{index}.tfrecord") for index in range(4)]
    for shard in shards:
        shard.write_bytes(data)
    command = subprocess.Popen([sys.executable, "-m", "dynmsg", "edit", *shards, "name = new", "-ij2", "-tNodeDef"])
    while command.poll() is None and len(list(Path().glob(".*.tmp"))) < 2:
        time.sleep(0.005)
    workers = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
    command.kill()
    command.wait()
    for _ in range(600):
        if not any(map(is_running, workers)):
            break
        time.sleep(0.1)
    assert workers
    assert not any(map(is_running, workers))
    assert all(shard.read_bytes() == data for shard in shards)


@pytest.mark.parametrize(
    "arguments",
    [["get", "name", "--to", "binary"], ["convert", "-", "--to", "json"], ["edit", "op = x"], ["show", "--all"]],
    ids=lambda arguments: arguments[0],
)
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_that_is_cut_short_is_an_error(arguments, unbuffered):
    dynmsg.write("a.pb", NodeDef(name="x" * 50_000))
    script = 'ulimit -f 10; exec "$@" > out'
    command = ["bash", "-c", script, "-", sys.executable, "-m", "dynmsg", arguments[0], "a.pb", *arguments[1:]]
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run([*command, "-t", "NodeDef"], env=environment, capture_output=True, text=True)
    assert (result.returncode, "File too large" in result.stderr) == (2, True)


def test_an_unbuffered_stream_gets_all_of_each_write():
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:3])
            return len(data[:3])

    node = NodeDef(name="a rather long name")
    dynmsg.write("a.pb", node)
    document = dynmsg.open("a.pb", NodeDef)
    document.save(saved := Trickle())
    document.export("name", exported := Trickle(), format="binary")
    assert (saved.taken, exported.taken) == (node.toByteArray(), node.name.encode())
