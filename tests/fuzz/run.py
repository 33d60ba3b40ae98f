"""Fuzz one of dynmsg's parsers with atheris (pip install atheris).

    python tests/fuzz/run.py TARGET [--seconds N]

Each module tests/fuzz/targets_*.py has a dict TARGETS, from a name to two functions: one that takes bytes, and one that
returns seed inputs. The first may raise dynmsg.Error and give warnings. Any other exception, a hang or too much memory
is a find: the run stops and saves the input in build/fuzz/TARGET, where it also keeps its corpus.
"""

from __future__ import annotations

import argparse
import importlib
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CAPS = ["-rss_limit_mb=1024", "-timeout=10", "-max_len=8192"]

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


def main() -> None:
    import atheris

    # Fuzzing happens inside this block too, since dynmsg imports a format's module when it is first used.
    with atheris.instrument_imports(include=["dynmsg"]):
        targets = discover()
        parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("target", choices=targets)
        parser.add_argument("--seconds", type=int, default=180)
        options = parser.parse_args()

        function, seeds = targets[options.target]
        corpus = ROOT / "build" / "fuzz" / options.target / "corpus"
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (corpus / f"seed-{number}").write_bytes(seed)
        flags = [*CAPS, f"-max_total_time={options.seconds}", f"-artifact_prefix={corpus.parent}/"]
        atheris.Setup([sys.argv[0], *flags, str(corpus)], lambda data: attempt(function, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
