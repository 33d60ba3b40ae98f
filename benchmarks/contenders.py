"""What the rows of the benchmarks are made of. Calling a contender prepares its input, and returns the work to time."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import inputs
from inputs import path, plain, read

DYNMSG = sys.executable, "-m", "dynmsg"


class Row(NamedTuple):
    title: str
    target: float  # Our time over the baseline's, at most.
    contenders: dict  # By name. "dynmsg" is always there, with "baseline" or with several tools that do the job.
    reset: Callable | None = None  # It runs before each turn, and is not timed.


def ours(name="GraphDef"):
    import dynmsg.tf

    return getattr(dynmsg.tf, name)


@cache
def peer(name="GraphDef"):
    """Return protobuf-py's class. It is much slower at JSON unless the descriptors have their JSON names filled in."""
    from google.protobuf import descriptor_pb2
    from protobuf.wkt import FileDescriptorSet

    files = descriptor_pb2.FileDescriptorSet.FromString(inputs.DESCRIPTORS.read_bytes())
    types = [each for file in files.file for each in file.message_type]
    for each in types:
        types += each.nested_type
        for field in each.field:
            first, *others = field.name.split("_")
            field.json_name = field.json_name or first + "".join(word[:1].upper() + word[1:] for word in others)
    return FileDescriptorSet.from_binary(files.SerializeToString()).to_registry().message(f"tensorflow.{name}").type


def process(*arguments, status=0):
    def work():
        if subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode != status:
            raise RuntimeError(f"{arguments} failed")

    return lambda: work


def script(name, *arguments):
    """Run a function of `plain_scripts.py`, which does a job as a user of google.protobuf would."""
    return process(sys.executable, Path(__file__).with_name("plain_scripts.py"), name, inputs.DESCRIPTORS, *arguments)


def buf(file, source_format, format, target="-"):
    source, type = f"--from={path(file)}#format={source_format}", f"--type=tensorflow.{inputs.type_of(file)}"
    program = Path(sys.executable).with_name("buf")
    return process(program, "convert", inputs.DESCRIPTORS, type, source, f"--to={target}#format={format}")


def on_bytes(file, dynmsg, baseline, protobuf_py=None):
    """Contenders that each take their class and the file's bytes."""
    name = inputs.type_of(file)
    return {
        "dynmsg": lambda: partial(dynmsg, ours(name), read(file)),
        "baseline": lambda: partial(baseline, plain(name), read(file)),
        **({"protobuf-py": lambda: partial(protobuf_py, peer(name), read(file))} if protobuf_py else {}),
    }


def on_message(file, dynmsg, baseline, protobuf_py=None):
    """Contenders that each take their parsed message."""
    name = inputs.type_of(file)
    return {
        "dynmsg": lambda: partial(dynmsg, ours(name).parseFrom(read(file))),
        "baseline": lambda: partial(baseline, plain(name).FromString(read(file))),
        **({"protobuf-py": lambda: partial(protobuf_py, peer(name).from_binary(read(file)))} if protobuf_py else {}),
    }
