"""Compiling .proto files with the protoc in grpcio-tools."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from dynmsg._errors import SchemaError, brief, missing_extra
from dynmsg._schema.files import File, distinct

_SHOWN = 5


def compiled(protos: list[tuple[str, str]], include: list[str], known: list[File]) -> bytes:
    """Return the descriptor set of some files, each given with the root to use if no `include` folder holds it."""
    if importlib.util.find_spec("grpc_tools") is None:
        raise missing_extra("reading .proto files", "proto")
    roots = [Path(root).resolve() for root in include]
    for given, root in zip(include, roots, strict=True):
        if not root.is_dir():
            raise SchemaError("this import root is not a folder", file=given)
    files = {Path(path).parent.resolve() / Path(path).name: Path(root).resolve() for path, root in protos}
    for file, root in sorted(files.items(), key=lambda pair: len(pair[1].parts)):
        if not any(map(file.is_relative_to, roots)):
            roots.append(root)
    for path in (*roots, *files):  # protoc takes one argument a line, and a list of roots in each.
        if not str(path).isprintable() or (path in roots and os.pathsep in str(path)):
            reason = f"protoc cannot take a control character in a path, or {os.pathsep!r} in an import root"
            raise SchemaError(f"{reason}: {brief(str(path), 200)}")
    # protoc reports errors on file descriptor 2 and may abort, so it gets a process of its own.
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["--include_imports", "--include_source_info", "--descriptor_set_out=out"]
        if known:
            others = FileDescriptorSet(file=[file.proto for file in distinct(known).values()])
            Path(folder, "in").write_bytes(others.SerializeToString())
            arguments.append("--descriptor_set_in=in")
        arguments += [*(f"--proto_path={root}" for root in roots), *map(str, files)]
        Path(folder, "arguments").write_text("\n".join(arguments), encoding="utf-8")
        command = [sys.executable, "-m", "grpc_tools.protoc", "@arguments"]
        result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode:
            raise _failure(result.stderr)
        return Path(folder, "out").read_bytes()


def _failure(output: str) -> SchemaError:
    lines = [line for line in output.splitlines() if line and "warning:" not in line]
    reason = "protoc refused the files:" + "".join(f"\n  {line[:300]}" for line in lines[:_SHOWN])
    if "not found" in output:
        reason += "\nimports are looked up under the roots given with include= (on the command line, -I)"
    return SchemaError(reason)
