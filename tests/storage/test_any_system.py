"""What differs between systems, Windows above all. These tests run on each."""

import gzip
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from running import run

import dynmsg
from dynmsg._files.storage import disk
from dynmsg._messages.interface import with_placeholders
from dynmsg.tf import AttrValue, NodeDef

pytestmark = pytest.mark.usefixtures("folder")
COMMAND = sys.executable, "-m", "dynmsg"
AWKWARD = b"\n\r\n\x1a\r\0\xff"  # Text mode would change these, or stop at them.


def test_large_values_stay_in_a_file_that_is_replaced_meanwhile():
    dynmsg.write("n.pb", NodeDef(name="a", attr={"w": {"s": bytes(5 << 20)}}))
    document = dynmsg.open("n.pb", NodeDef)
    old = document.message
    assert with_placeholders(old)[1]
    document.edit("name = b").save()
    assert (old.attr["w"].s, dynmsg.read("n.pb", NodeDef).name) == (bytes(5 << 20), "b")


def test_records_are_replaced_while_they_are_read():
    dynmsg.write_records("n.tfrecord", [NodeDef(name="a" * 1000)] * 1000)
    with dynmsg.read_records("n.tfrecord", NodeDef) as records:
        next(records)
        dynmsg.write_records("n.tfrecord", [NodeDef(name="b")])
        assert len(list(records)) == 999
    assert (os.listdir(), dynmsg.read("n.tfrecord", NodeDef).name) == (["n.tfrecord"], "b")


def test_a_second_writer_waits_for_the_lock():
    writer = threading.Thread(target=dynmsg.write, args=("n.pb", NodeDef(name="a")))
    with disk.locked(os.getcwd()):
        writer.start()
        writer.join(0.5)
        assert not os.path.exists("n.pb")
    writer.join()
    assert os.listdir() == ["n.pb"]


def test_patterns_need_no_shell_and_a_path_may_have_a_drive():
    root = Path("my data").absolute()
    root.mkdir()
    for name in "ab":
        (root / f"{name}.proto").write_text(f'syntax = "proto3"; message {name.upper()} {{ string name = 1; }}')
        (root / f"{name}1.txtpb").write_text(f'name: "{name}"')
    patterns, flags = (root / "a*.txtpb", root / "b?.txtpb"), ("-s", root / "*.proto", "-t", "B")
    subprocess.run([*COMMAND, "edit", *patterns, "name += x", "-i", *flags], check=True)
    assert run("get", (root / "b1.txtpb").as_uri(), "name", *flags).stdout == "bx\n"
    assert run("get", *patterns, "name", *flags).stdout == "ax\nbx\n"


def test_bytes_pass_the_standard_streams_unchanged():
    data = AttrValue(s=AWKWARD).toByteArray()
    arguments = "convert", "-", "-", "-t", "AttrValue", "--to", "binary", "--compression", "gzip"
    assert gzip.decompress(subprocess.check_output([*COMMAND, *arguments], input=data)) == data
    assert subprocess.check_output([*COMMAND, "get", "-", "s", "-t", "AttrValue"], input=data) == AWKWARD + b"\n"


def test_pipes_get_utf8_whatever_the_code_page():
    dynmsg.write("節.pb", NodeDef(name="節"))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    found, missing = (
        subprocess.run([*COMMAND, "get", name, "name", "-t", "NodeDef"], capture_output=True, env=environment)
        for name in ("節.pb", "無.pb")
    )
    assert found.stdout == "節\n".encode()
    assert "無.pb".encode() in missing.stderr


def test_a_closed_pipe_ends_the_command_quietly():
    dynmsg.write_records("n.tfrecord", [NodeDef(name="a" * 1000)] * 3000)
    command = *COMMAND, "get", "n.tfrecord", "name", "-t", "NodeDef"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
