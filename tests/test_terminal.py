"""The command as a process: terminals, pipes and signals."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import dynmsg
from dynmsg.tf import GraphDef, NodeDef

pty = pytest.importorskip("pty")

DYNMSG = [sys.executable, "-m", "dynmsg"]


@pytest.fixture(autouse=True)
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    dynmsg.write(
        "graph.pb", GraphDef(node=[{"name": "\x1b]0;title\x07[bold]", "op": "NoOp", "attr": {"T": {"type": 1}}}])
    )


def screen_of(terminal, until=None):
    data = b""
    with suppress(OSError):  # Reading fails when the process has closed its side.
        while not (until and until in data) and (chunk := os.read(terminal, 65536)):
            data += chunk
    return data


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*DYNMSG, *arguments], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = screen_of(ours)
    os.close(ours)
    return process.returncode, screen


def test_colour_only_on_a_terminal_that_wants_it(monkeypatch):
    _, screen = on_terminal("show", "graph.pb")
    assert b"\x1b[" in screen
    assert b"[bold]" in screen
    assert b"\x1b]" not in screen
    monkeypatch.setenv("NO_COLOR", "1")
    assert b"\x1b" not in on_terminal("show", "graph.pb")[1]


def test_get_escapes_control_characters_on_a_terminal():
    assert on_terminal("get", "graph.pb", "node[0].name") == (0, b"\\x1b]0;title\\x07[bold]\r\n")


@pytest.mark.parametrize("arguments", [["edit", "graph.pb", "del node"], ["get", "graph.pb", ".", "--to", "binary"]])
def test_binary_output_to_a_terminal_is_refused(arguments):
    status, screen = on_terminal(*arguments)
    assert status == 2
    assert b"garble" in screen


def test_a_pipe_does_not_load_heavy_modules():
    command = [sys.executable, "-X", "importtime", "-m", "dynmsg", "get", "graph.pb", "node[0].op"]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "click" in imported
    assert not imported & {"rich", "yaml", "numpy"}


def test_a_closed_pipe_is_quiet():
    dynmsg.write("wide.pb", GraphDef(node=[{"name": "n" * 1000, "attr": {"T": {"type": 1}}}] * 2000))
    with subprocess.Popen(
        [*DYNMSG, "get", "wide.pb", "..name"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*DYNMSG, "show", "graph.pb"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "error: standard output: No space left on device\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_long_work_shows_progress_and_an_interrupt_leaves_the_target_whole(number, tmp_path):
    dynmsg.write_records("out.tfrecord", [NodeDef(name="old")])
    before = (tmp_path / "out.tfrecord").read_bytes()
    ours, theirs = pty.openpty()
    command = [*DYNMSG, "edit", "-", "name = new", "-t", "NodeDef", "--from", "tfrecord", "-o", "out.tfrecord"]

    def interruptible():  # A test run in the background ignores SIGINT, and so would its children.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, preexec_fn=interruptible) as process:
        os.close(theirs)
        process.stdin.write(before * 20_000)
        process.stdin.flush()
        assert "━".encode() in screen_of(ours, until="━".encode())
        while not list(tmp_path.glob(".*.tmp")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        screen = screen_of(ours)
    os.close(ours)
    assert process.returncode == 130
    assert b"interrupted" in screen
    assert b"Traceback" not in screen
    assert (tmp_path / "out.tfrecord").read_bytes() == before
    assert not list(tmp_path.glob(".*.tmp"))


@pytest.mark.parametrize(("words", "expected"), [("dynmsg des", "describe"), ("dynmsg show x -t GraphD", "GraphDef")])
def test_completion(words, expected):
    request = {"_DYNMSG_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    result = subprocess.run(DYNMSG, env=os.environ | request, capture_output=True, text=True)
    assert f"plain,{expected}" in result.stdout.splitlines()
