"""The command as a process: terminals, pipes and signals."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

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
    dynmsg.write("wide.pb", GraphDef(node=[{"name": "n" * 1000, "op": "Const", "attr": {"T": {"type": 1}}}] * 2000))
    with subprocess.Popen(
        [*DYNMSG, "get", "wide.pb", "..name"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_that_is_not_utf8(monkeypatch, no_colour):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    monkeypatch.setenv("NO_COLOR", no_colour)
    dynmsg.write("graph.pb", GraphDef(node=[{"name": "café", "op": "NoOp", "attr": {"T": {"type": 1}}}]))
    for command, words in (("show", b"caf\\xe9"), ("info", b"####")):
        status, screen = on_terminal(command, "graph.pb")
        assert (status, screen.isascii(), words in screen) == (0, True, True)


def with_closed_pipe(stream, *arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return subprocess.run([*DYNMSG, *arguments], **{stream: pipe}).returncode


def test_an_edit_goes_on_when_nobody_reads_its_counts():
    assert with_closed_pipe("stderr", "edit", "graph.pb", "node[0].op = Abs", "-i") == 0
    assert dynmsg.read("graph.pb").node[0].op == "Abs"


def test_files_still_differ_when_nobody_reads_how():
    dynmsg.write("new.pb", GraphDef(node=[{"name": "new"}]))
    assert with_closed_pipe("stdout", "diff", "graph.pb", "new.pb") == 1


def in_shell(line):
    return subprocess.run(f"{shlex.join(DYNMSG)} {line}", shell=True, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("edit graph.pb 'del node' -i >&-", 0, "1 match"),
        ("edit graph.pb 'del node' 2>&-", 0, ""),
        ("show graph.pb >&-", 2, "error: standard output"),
        ("show - <&-", 2, "bad file descriptor"),
    ],
)
def test_closed_standard_streams(line, status, words):
    result = in_shell(line)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_a_pipe_is_not_edited_in_place():
    command = [*DYNMSG, "edit", "/dev/stdin", "del node", "-i"]
    result = subprocess.run(command, input=Path("graph.pb").read_bytes(), capture_output=True)
    assert (result.returncode, b"-i needs a file" in result.stderr) == (2, True)


def test_standard_output_by_name_is_appended_to():
    Path("log").write_text("first\n")
    in_shell("convert graph.pb /dev/stdout --to text >> log")
    assert Path("log").read_text().startswith("first\nnode {")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*DYNMSG, "show", "graph.pb"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "error: standard output: No space left on device\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_long_work_shows_progress_and_an_interrupt_leaves_the_target_whole(number, tmp_path):
    dynmsg.write_records("out.tfrecord", [NodeDef(name="old")])
    before = (tmp_path / "out.tfrecord").read_bytes()
    ours, theirs = pty.openpty()
    command = [*DYNMSG, "edit", "-", "name = new", "-t", "NodeDef", "--from", "tfrecord", "-o", "out.tfrecord"]

    def interruptible():  # A test run in the background ignores some signals, and so would its children.
        signal.signal(number, signal.SIG_DFL)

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


def test_a_warning_does_not_land_in_the_progress_bar():
    dynmsg.write_records("in.tfrecord", [NodeDef(name="old")] * 200)
    ours, theirs = pty.openpty()
    command = [*DYNMSG, "convert", "-", "out.jsonl", "-t", "NodeDef", "--skip-damaged"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        process.stdin.write(Path("in.tfrecord").read_bytes()[:-1])
        process.stdin.flush()
        screen = screen_of(ours, until="━".encode())
        process.stdin.close()
        screen += screen_of(ours)
    os.close(ours)
    before, warning, _ = screen.partition(b"warning: ")
    assert warning
    assert "━".encode() not in before.rpartition(b"\x1b[2K")[2]  # What follows the last erasing of the line.


@pytest.mark.parametrize(("words", "expected"), [("dynmsg des", "describe"), ("dynmsg show x -t GraphD", "GraphDef")])
def test_completion(words, expected):
    request = {"_DYNMSG_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    result = subprocess.run(DYNMSG, env=os.environ | request, capture_output=True, text=True)
    assert f"plain,{expected}" in result.stdout.splitlines()
