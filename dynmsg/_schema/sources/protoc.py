"""Compiling .proto files with the protoc in grpcio-tools."""

from __future__ import annotations

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from dynmsg._errors import Remedy, SchemaError, brief, missing_extra
from dynmsg._schema.schema_files import WELL_KNOWN, File, distinct, same_meaning
from dynmsg._schema.sources.found import Uncompiled

_SHOWN = 5  # Lines of protoc's errors.
_NO_ERROR = re.compile(r"warning:|^WARNING: |^[IW]\d{4} ")  # Its warnings, and the log lines of older versions.
# An imported name that protoc cannot take for an option. Comments match too, so that no import is found inside one.
_IMPORT = re.compile(r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|\bimport\s*(?:(?:public|weak|option)\s*)?["'](\w[\w./ -]*)["']""")


def compiled(protos: list[Uncompiled], include: list[str], known: Callable[[set[str]], list[File]]) -> list[File]:
    """Compile some files. They may import those under the `include` folders, and the `known` ones.

    `known` is told which imports are in none of the folders.
    """
    if importlib.util.find_spec("grpc_tools") is None:
        raise missing_extra("reading .proto files", "proto")
    roots = [Path(root).resolve() for root in include]
    for given, root in zip(include, roots, strict=True):
        if not root.is_dir():
            raise SchemaError("this import root is not a folder", file=given)
    for path, default in sorted(protos, key=lambda proto: len(Path(proto.default_root).resolve().parts)):
        if _under(roots, path) is None:
            roots.append(Path(default).resolve())
    files = [_under(roots, path) or Path(path) for path, _ in protos]
    for passed in (*roots, *files):  # protoc takes one argument a line, and a list of roots in each.
        if not str(passed).isprintable() or (passed in roots and os.pathsep in str(passed)):
            reason = f"protoc cannot take a control character in a path, or {os.pathsep!r} in an import root"
            raise SchemaError(f"{reason}: {brief(str(passed), 200)}")
    names, absent = _once_each(files, roots)
    arguments = [*(f"--proto_path={root}" for root in roots), *names]
    others = {name: file.proto for name, file in distinct(known(absent)).items()}

    def is_new(proto: FileDescriptorProto) -> bool:
        """Tell a compiled file from a known one that protoc sends back, rewritten, because it was imported."""
        on_disk = _path_of(proto.name, roots) or WELL_KNOWN.fullmatch(proto.name)
        return proto.name not in others or bool(on_disk)

    made = {proto.name: proto for proto in _run(arguments, others) if is_new(proto)}
    if differing := {name for name in made.keys() & others if not same_meaning(made[name], others[name])}:
        for proto in _run(["--retain_options", *arguments], others):  # The known copy may have been made this way.
            if proto.name in differing and same_meaning(proto, others[proto.name]):
                made[proto.name] = proto
    origin = ", ".join(dict.fromkeys(root for _, root in protos))
    return [File(proto, origin, _path_of(name, roots)) for name, proto in made.items()]


def _path_of(name: str, roots: list[Path]) -> str | None:
    """Return the file that protoc takes for an imported name."""
    for root in roots:
        if os.path.isfile(root / name):
            return str(root / name)
    return None


def _under(roots: list[Path], given: str) -> Path | None:
    """Return a file's path through the first root that holds it. Links below the root are part of its name."""
    path = Path(given).absolute()
    for root in roots:
        for spelling in (path, path.parent.resolve() / path.name):
            for folder in spelling.parents:
                if ".." not in (name := spelling.relative_to(folder)).parts and folder.samefile(root):
                    return root / name
    return None


def _once_each(files: list[Path], roots: list[Path]) -> tuple[list[str], set[str]]:
    """Return one name of each file for protoc, and the imports that no root has.

    Links give a file several names, and then the one that is imported counts.
    """
    names = {file.resolve(): str(file) for file in reversed(files)}
    pending = list(names)
    seen: set[str] = set()
    absent = set()
    while pending:
        try:
            imported = imports_in(pending.pop().read_text("utf-8", "replace")) - seen
        except OSError:  # protoc will say so.
            continue
        seen |= imported
        for name in sorted(imported):
            if path := _path_of(name, roots):
                found = Path(path).resolve()
                pending.append(found)
                if found in names:
                    names[found] = name
            else:
                absent.add(name)
    return list(dict.fromkeys(names[file.resolve()] for file in files)), absent


def imports_in(text: str) -> set[str]:
    return set(_IMPORT.findall(text)) - {""}


def _run(arguments: list[str], known: dict[str, FileDescriptorProto]) -> list[FileDescriptorProto]:
    """Run protoc. It reports errors on file descriptor 2 and may abort, so it gets a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--include_imports", "--include_source_info", "--descriptor_set_out=out"]
        if known:
            Path(folder, "in").write_bytes(FileDescriptorSet(file=known.values()).SerializeToString())
            options.append("--descriptor_set_in=in")
        Path(folder, "arguments").write_text("\n".join([*options, *arguments]), encoding="utf-8")
        command = [sys.executable, "-m", "grpc_tools.protoc", "@arguments"]
        result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode:
            raise _failure(result.stderr)
        try:
            return list(FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file)
        except DecodeError:
            raise SchemaError("the files' declarations or options are nested too deeply") from None


def _failure(output: str) -> SchemaError:
    lines = [line for line in output.splitlines() if line and not _NO_ERROR.search(line)]
    reason = "protoc refused the files:" + "".join(f"\n  {line[:300]}" for line in lines[:_SHOWN])
    if "not found" in output:
        return SchemaError(reason, remedy=Remedy("imports are looked up under the roots given with {include}"))
    return SchemaError(reason)
