"""A .proto file's imports, from other compilers' sets and through links."""

import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg

pytest.importorskip("grpc_tools")

BASE = """syntax = "proto2"; package lib;
message Base {
  optional float rate = 1 [default = 1000000];
  extensions 5 to 6 [verification = UNVERIFIED];
}"""
USER = 'syntax = "proto2"; package lib; import "lib/base.proto"; message User { optional Base base = 1; }'


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("store/v1").mkdir(parents=True)
    Path("store/v1/base.proto").write_text(BASE)
    Path("store/v1/user.proto").write_text(USER)
    for root in ("root", "files/lib"):
        Path(root).mkdir(parents=True)
    Path("root/lib").symlink_to("../store/v1")
    Path("root/loop").symlink_to(".")
    Path("root/up").symlink_to("..")
    Path("alias").symlink_to("root")
    for name in ("base", "user"):
        Path(f"files/lib/{name}.proto").symlink_to(f"../../store/v1/{name}.proto")


@pytest.mark.parametrize(
    ("sources", "include"),
    [
        ("root/lib/user.proto root/lib/base.proto", "root"),
        ("root/lib/user.proto alias/lib/base.proto", "alias"),
        ("files/../root/lib/user.proto root/lib/../v1/base.proto", "files/../root"),
        ("store/v1/user.proto store/v1/base.proto root/lib/user.proto", "root"),
        ("root/lib", "root"),
        ("root", ""),
        ("alias", ""),
        ("files store/v1/base.proto", ""),
    ],
)
def test_a_file_with_several_names_is_compiled_once(sources, include):
    assert list(dynmsg.load(*sources.split(), include=include.split())) == ["lib.Base", "lib.User"]


def foreign_set():
    """Keep the options of source retention, and add a field and respell a default as buf does."""
    command = ["-m", "grpc_tools.protoc", "-Iroot", "--retain_options", "-oset", "lib/base.proto"]
    subprocess.run([sys.executable, *command], check=True)
    files = FileDescriptorSet.FromString(Path("set").read_bytes())
    files.file[0].MergeFromString(b"\xd2\xf6\x03\x02\x08\x00")
    files.file[0].message_type[0].field[0].default_value = "1.0e6"
    return files


@pytest.mark.parametrize("include", [[], ["root"]], ids=["only in the set", "also on disk"])
def test_a_file_imports_from_the_set_of_another_compiler(include):
    assert dynmsg.load(foreign_set(), "store/v1/user.proto", include=include)["lib.User"]().base.rate == 1e6


def test_a_file_on_disk_that_differs_from_the_set_is_still_refused():
    files = foreign_set()
    files.file[0].message_type[0].field[0].default_value = "2"
    with pytest.raises(dynmsg.SchemaError, match="different content"):
        dynmsg.load(files, "root")
