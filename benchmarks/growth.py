"""Peak memory, and how the commands grow with their input. Each figure comes from a process of its own."""

import os
import subprocess
import sys
import time

from contenders import DYNMSG
from inputs import path
from rows_models import JOBS, remove_outputs
from rows_tables import LABEL, TWO_COLUMNS

_VERSIONS = """
import sys, tracemalloc
from dynmsg.tf import GraphDef
versions = [GraphDef.parseFrom(open(sys.argv[1], "rb").read())]
tracemalloc.start()
for number in range(1000):
    builder = versions[-1].toBuilder()
    builder.getNodeBuilder(number % 200).setName(f"renamed_{number}")
    versions.append(builder.build())
print(tracemalloc.get_traced_memory()[0])
"""
_PARSE = "import sys, dynmsg.tf; dynmsg.read(sys.argv[1], dynmsg.tf.GraphDef)"


def measured(*arguments):
    """Run a command, and return its seconds and its peak in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if "diff" in arguments else (0,)):
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def memory():
    """Yield what is measured, its MB, and the most that it should be."""
    kept = subprocess.run([sys.executable, "-c", _VERSIONS, path("heavy.pb")], check=True, capture_output=True).stdout
    yield "1,000 versions of heavy add", int(kept) / 1e6, 10

    large, out = path("large.pb"), path("out.pb")
    for command, *rest in (("get", "node[100].name"), ("show",), ("info",), ("edit", "node[9].op = A", "-o", out)):
        yield f"`dynmsg {command}`, large", measured(*DYNMSG, command, large, *rest)[1], 100
    yield "`dynmsg diff`, large", measured(*DYNMSG, "diff", large, out)[1], 100
    peaks = {}
    for title, (_, *arguments) in JOBS.items():
        remove_outputs()
        peaks[title] = measured(*DYNMSG, *arguments)[1]
    highest = max(peaks, key=peaks.get)
    yield f"The highest of the rows on layered: {highest}", peaks[highest], 100

    start_up = measured(sys.executable, "-c", "import dynmsg.tf; dynmsg.read")[1]
    for title, name in (("wide", "wide.pbtxt"), ("one 20 MB string", "string.pbtxt")):
        most = start_up + 10 * os.path.getsize(path(name)) / 1e6
        yield f"Parsing text, {title}", measured(sys.executable, "-c", _PARSE, path(name))[1], most


def scaling():
    """Yield each command, and its seconds and MB on an input and on ten times that."""
    graphs, texts = ("narrow.pb", "wide.pb"), ("narrow.pbtxt", "wide.pbtxt")
    streams = "few_examples.tfrecord", "examples.tfrecord"
    jobs = [
        ("`show`, graph", graphs, "show"),
        ("`get`, graph", graphs, "get", "..name"),
        ("`edit`, graph", graphs, "edit", "del node[op == AddV2].device", "-o", "{}.edited"),
        ("`edit`, text", texts, "edit", 'node[*].device = ""', "-o", path("out.pbtxt")),
        ("`diff`, graph", graphs, "diff", "{}.edited"),
        ("`convert`, graph to text", graphs, "convert", path("out.pbtxt")),
        ("`info`, graph", graphs, "info"),
        ("`get`, records", streams, "get", LABEL),
        ("`edit`, records", streams, "edit", f"{LABEL}[0] = 11", "-o", "{}.edited"),
        ("`diff`, records", streams, "diff", "{}.edited"),
        ("`convert`, records to JSON Lines", streams, "convert", path("out.jsonl")),
        ("`get`, records to CSV", streams, "get", TWO_COLUMNS, "-o", path("out.csv")),
        ("`info`, records", streams, "info"),
    ]
    for title, names, command, *rest in jobs:
        files = map(path, names)
        yield title, *(measured(*DYNMSG, command, file, *(each.replace("{}", file) for each in rest)) for file in files)
