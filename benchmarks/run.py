"""Run the benchmarks, and print their tables in Markdown.

Each row runs in a process of its own, where the contenders take turns and each one's best time counts. It runs twice:
with the compiled modules, and as plain Python.
"""

import argparse
import compileall
import gc
import importlib.util
import json
import os
import platform
import subprocess
import sys
import time
import timeit
from importlib.metadata import PackageNotFoundError, version

import growth
import inputs
import rows_changes
import rows_commands
import rows_formats
import rows_messages
import rows_models
import rows_paths
import rows_tables

import dynmsg

PEERS = ("protobuf-py", "buf", "ptars", "tf.io.parse_example")
ROUNDS, SECONDS = 15, 3  # A row stops at whichever comes first, but has at least three rounds.


def best_times(row, peers):
    works = {name: prepare() for name, prepare in row.contenders.items() if peers or name not in PEERS}
    best = dict.fromkeys(works, float("inf"))
    began = time.perf_counter()
    for round in range(ROUNDS):
        for name, work in works.items():
            if row.reset:
                row.reset()
            gc.collect()
            start = time.perf_counter()
            result = work()
            best[name] = min(best[name], time.perf_counter() - start)
            del result
        if round >= 2 and time.perf_counter() - began > SECONDS:
            break
    return best


def fastest_baseline(times):
    """Return its name and its seconds. A row may have several, each named for its tool."""
    name = min((name for name in times if name not in ("dynmsg", *PEERS)), key=times.get)
    return name, times[name]


def ratio(value):
    return f"1/{1 / value:,.0f}" if value < 0.13 else f"{value:.2f}" if value < 10 else f"{value:,.0f}"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def table(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    table(*cells)
    table(*["---"] * len(cells))


def speed(chosen, peers, plain):
    header("Work", "Baseline", "At most", "Compiled", "Plain", *PEERS)
    for index, row in chosen:
        best = times_in_child(index, peers, "")
        tool, baseline = fastest_baseline(best)
        shares = {name: seconds / baseline for name, seconds in best.items()}
        own = ratio(shares["dynmsg"]) + (" (missed)" if shares["dynmsg"] > row.target else "")
        uncompiled = times_in_child(index, False, "1") if plain else None
        others = (ratio(shares[name]) if name in shares else "" for name in PEERS)
        in_python = ratio(uncompiled["dynmsg"] / fastest_baseline(uncompiled)[1]) if uncompiled else ""
        named = "" if tool == "baseline" else f", {tool}"
        table(row.title, duration(baseline) + named, ratio(row.target), own, in_python, *others)


def times_in_child(index, peers, plain):
    command = sys.executable, __file__, "--child", str(index), *([] if peers else ["--no-peers"])
    environment = os.environ | {"DYNMSG_PLAIN": plain}
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout)


def memory_and_scaling():
    header("Memory", "MB", "At most")
    for title, used, most in growth.memory():
        table(title, f"{used:,.1f}" + (" (missed)" if used > most else ""), f"{most:,.0f}")
    header("Command", "Time at 5,000", "At 50,000", "Ratio", "Peak MB at each")
    for title, small, large in growth.scaling():
        table(
            title,
            duration(small[0]),
            duration(large[0]),
            f"{large[0] / small[0]:.1f}",
            f"{small[1]:.0f}, {large[1]:.0f}",
        )


def tenfold():
    """Time each job on an input and on ten times that. The best of three runs counts."""
    import costs_files
    import costs_messages
    import costs_paths
    import costs_schemas

    header("Work", "n", "Time at n", "At 10 n", "Ratio")
    for title, prepare, size in (*costs_messages.ROWS, *costs_schemas.ROWS, *costs_paths.ROWS, *costs_files.ROWS):
        small, large = (min(timeit.repeat(prepare(n), number=1, repeat=3)) for n in (size, 10 * size))
        table(title, f"{size:,}", duration(small), duration(large), f"{large / small:.1f}")


def versions():
    packages = (
        "protobuf protobuf-py protobuf-py-ext buf-bin ptars tensorflow-cpu PyYAML onnx onnx-graphsurgeon onnxslim"
    )
    for name in packages.split():
        try:
            yield f"{name} {version(name)}"
        except PackageNotFoundError:
            yield f"no {name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="only the rows whose title has one of these; or 'growth', or 'tenfold'"
    )
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="leave out the other tools")
    parser.add_argument("--no-plain", dest="plain", action="store_false", help="leave out the runs as plain Python")
    parser.add_argument("--child", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    modules = rows_messages, rows_formats, rows_paths, rows_changes, rows_commands, rows_models, rows_tables
    everything = [row for module in modules for row in module.ROWS]
    if options.child is not None:
        print(json.dumps(best_times(everything[options.child], options.peers)))
        return

    if dynmsg.implementation() != "compiled":
        sys.exit(f"dynmsg runs as {dynmsg.implementation()}; `make bench` compiles it")
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # Both keep TensorFlow quiet.
    compileall.compile_dir(importlib.util.find_spec("dynmsg").submodule_search_locations[0], quiet=1)
    if not (options.words and inputs.FOLDER.exists()):  # In another process, since children inherit this one's peak.
        subprocess.run([sys.executable, "-c", "import inputs; inputs.write_all()"], cwd=sys.path[0], check=True)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {', '.join(versions())}")
    chosen = [pair for pair in enumerate(everything) if any(word in pair[1].title for word in options.words or [""])]
    if chosen:
        speed(chosen, options.peers, options.plain)
    if not options.words or "growth" in options.words:
        memory_and_scaling()
    if not options.words or "tenfold" in options.words:
        tenfold()


if __name__ == "__main__":
    main()
