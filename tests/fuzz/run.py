"""Fuzz dynmsg's parsers with atheris, under its AddressSanitizer. `make fuzz` sets up what that needs.

    .venv-fuzz/bin/python tests/fuzz/run.py [TARGET...] [--seconds N]

Each module tests/fuzz/targets_*.py has a dict TARGETS, from a name to two functions: one that takes bytes, and one that
returns seed inputs. The first may raise dynmsg.Error and give warnings. Any other exception, a bad access to memory,
a hang or too much memory is a find: the run stops and saves the input in build/fuzz/TARGET, beside its corpus.
"""

from __future__ import annotations

import argparse
import importlib
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CAPS = ["-rss_limit_mb=1024", "-timeout=10", "-max_len=8192"]
# Python's own allocator would hide the bounds of small objects, and Python does not free everything at its exit.
SANITIZER = {"PYTHONMALLOC": "malloc", "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=64", "DYNMSG_PLAIN": ""}

Target = tuple[Callable[[bytes], object], Callable[[], Iterable[bytes]]]


def discover() -> dict[str, Target]:
    """Return all targets by name. Their modules may import the helpers in tests/."""
    sys.path += [folder for folder in (str(ROOT / "tests" / "fuzz"), str(ROOT / "tests")) if folder not in sys.path]
    modules = (importlib.import_module(path.stem) for path in sorted(ROOT.glob("tests/fuzz/targets_*.py")))
    return {name: target for module in modules for name, target in module.TARGETS.items()}


def attempt(function: Callable[[bytes], object], data: bytes) -> bool:
    """Say whether a target takes an input. It refuses one with dynmsg.Error; other exceptions pass through."""
    import dynmsg  # Not before atheris is ready to instrument it.

    with suppress(dynmsg.Error), warnings.catch_warnings():
        warnings.simplefilter("ignore", dynmsg.DataWarning)
        function(data)
        return True
    return False


def fuzz(target: str, seconds: int) -> None:
    import atheris

    # Fuzzing happens inside this block too, since dynmsg imports a format's module when it is first used.
    with atheris.instrument_imports(include=["dynmsg"]):
        import dynmsg._wire.wire

        if b"__asan_" not in Path(dynmsg._wire.wire.__spec__.origin).read_bytes():
            sys.exit(f"{dynmsg.__path__[0]} was not compiled with the sanitizer: use `make fuzz`")
        function, seeds = discover()[target]
        corpus = ROOT / "build" / "fuzz" / target / "corpus"
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (corpus / f"seed-{number}").write_bytes(seed)
            attempt(function, seed)  # The first run instruments what it imports, which would count as a hang.
        flags = [*CAPS, f"-max_total_time={seconds}", f"-artifact_prefix={corpus.parent}/"]
        atheris.Setup([sys.argv[0], *flags, str(corpus)], lambda data: attempt(function, data))
        atheris.Fuzz()


def main() -> None:
    import atheris

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        fuzz(options.targets[0], options.seconds)
    os.environ["DYNMSG_PLAIN"] = "1"  # The binaries cannot load into this process, which has no sanitizer.
    sanitized = os.environ | SANITIZER | {"LD_PRELOAD": os.path.join(atheris.path(), "asan_with_fuzzer.so")}
    for target in options.targets or discover():
        command = [sys.executable, __file__, target, f"--seconds={options.seconds}", "--child"]
        subprocess.run(command, env=sanitized, check=True)


if __name__ == "__main__":
    main()
