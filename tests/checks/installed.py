"""Check dynmsg as users get it: installed in a fresh environment, and used from another folder.

Usage: python tests/checks/installed.py, with the `lint` extra installed. The wheel is built from the working tree, by
way of an sdist; the install from git takes the last commit. The sdist is also installed without a C compiler,
and the pre-commit hook by pre-commit.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TYPED = ROOT / "tests" / "typed"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MYPYPATH")}

# A user's module of types, by its name: its file, and the package that it installs.
OWN_MODULES = {"shop": ("shop.py", "acme.shop"), "app.awkward": ("app/awkward/__init__.py", "awkward")}
INSTALLER = """\
import dynmsg as _dynmsg  # The package awkward has a type named dynmsg.

_dynmsg.load("protos").install(__name__, package={package!r})
"""

Findings = dict[tuple[Path, int], str]  # A checker's complaints, by file and line.


def run(folder: Path, *command: str | Path, statuses: tuple[int, ...] = (0,)) -> str:
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    if result.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, command))} ended with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def install(folder: Path, *requirements: str) -> Path:
    """Make an environment, and return the folder of its programs."""
    venv.create(folder, with_pip=True, symlinks=True)
    run(folder, folder / "bin" / "python", "-m", "pip", "install", "--no-compile", *requirements)
    return folder / "bin"


def mypy_findings(folder: Path, python: Path) -> Findings:
    options = ("--strict", "--output=json", "--python-executable", python, "--cache-dir", python.parent.parent / "mypy")
    output = run(folder, sys.executable, "-m", "mypy", *options, ".", statuses=(0, 1))
    reports = [json.loads(line) for line in output.splitlines() if line]
    return {(folder / each["file"], each["line"]): each["message"] for each in reports}


def pyright_findings(folder: Path, python: Path) -> Findings:
    output = run(folder, sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", python, ".", statuses=(0, 1))
    reports = json.loads(output)["generalDiagnostics"]
    return {(Path(each["file"]), each["range"]["start"]["line"] + 1): each["message"] for each in reports}


def check_types(folder: Path, python: Path) -> None:
    """Hold both checkers to complaining about the lines that end in `# flagged`, and about no others."""
    sources = sorted(folder.rglob("*.py"))
    flagged = {
        (path, number)
        for path in sources
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if line.endswith("# flagged")
    }
    faults = []
    for checker, findings in (("mypy", mypy_findings(folder, python)), ("pyright", pyright_findings(folder, python))):
        for path, line in sorted(flagged.symmetric_difference(findings)):
            faults.append(f"{checker}: {path}:{line}: {findings.get((path, line), 'not flagged')}")
    if faults:
        sys.exit("\n".join(faults))
    print(f"{folder.name}: mypy and pyright agree on {len(sources)} files, with {len(flagged)} mistakes flagged")


def check_bundled(folder: Path, programs: Path, implementation: str = "compiled") -> None:
    folder.mkdir()
    if f"({implementation}" not in (version := run(folder, programs / "dynmsg", "--version")):
        sys.exit(f"{folder.name}: expected {implementation}, got {version}")
    shutil.copy(TYPED / "use_tensorflow.py", folder)
    run(folder, programs / "python", "use_tensorflow.py")
    (folder / "kernels.pbtxt").write_text('kernel { op: "Add" }')
    for command in ([programs / "dynmsg"], [programs / "python", "-m", "dynmsg"]):
        answer = run(folder, *command, "get", "kernels.pbtxt", "kernel[0].op", "-t", "KernelList")
        if answer != "Add\n":
            sys.exit(f"dynmsg get printed {answer!r}")
    print(f"{folder.name}: the bundled schema and the command work, {implementation}")


def check_own_schema(folder: Path, programs: Path) -> None:
    shutil.copytree(TYPED, folder, ignore=shutil.ignore_patterns("use_tensorflow.py"))
    scripts = sorted(folder.glob("*.py"))
    for module, (file, package) in OWN_MODULES.items():
        run(folder, programs / "dynmsg", "stubs", module, "-s", "protos", "--package", package, "-o", ".")
        (folder / file).write_text(INSTALLER.format(package=package))
    (folder / "app" / "__init__.py").touch()
    for script in scripts:
        run(folder, programs / "python", script)
    check_types(folder, programs / "python")


def check_hook(folder: Path) -> None:
    """The hook of the last commit finds a mistake, and has been installed without compiling."""
    folder.mkdir()
    ENVIRONMENT["PRE_COMMIT_HOME"] = str(folder.with_name("hook-environments"))
    commit = run(ROOT, "git", "rev-parse", "HEAD").strip()
    hooks = {"repos": [{"repo": str(ROOT), "rev": commit, "hooks": [{"id": "dynmsg-check"}]}]}
    (folder / ".pre-commit-config.yaml").write_text(json.dumps(hooks))
    (folder / "a.proto").write_text('syntax = "proto3"; message A { int32 size = 1; }')
    (folder / "a.txtpb").write_text("# proto-file: a.proto\n# proto-message: A\nsise: 1\n")
    run(folder, "git", "init")
    said = run(folder, sys.executable, "-m", "pre_commit", "run", "--files", "a.txtpb", statuses=(1,))
    (program,) = Path(ENVIRONMENT["PRE_COMMIT_HOME"]).glob("*/py_env*/bin/dynmsg")
    if "did you mean size" not in said or "not compiled" not in run(folder, program, "--version"):
        sys.exit(f"the hook is compiled, or has missed the mistake:\n{said}")
    print("hook: it installs as plain Python, and finds a mistake")


def main(scratch: Path) -> None:
    run(scratch, sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    (wheel,) = scratch.glob("dist/*.whl")
    ENVIRONMENT["CC"] = "no-such-compiler"
    programs = install(scratch / "wheel-environment", "--only-binary=:all:", f"{wheel}[all]", "distributed")
    del ENVIRONMENT["CC"]
    print(run(scratch, programs / "python", ROOT / "tests" / "checks" / "wheel_at_work.py"), end="")
    check_bundled(scratch / "wheel", programs)
    check_types(scratch / "wheel", programs / "python")
    check_own_schema(scratch / "own-schema", programs)
    check_types(shutil.copytree(ROOT / "examples", scratch / "examples"), programs / "python")

    programs = install(scratch / "git-environment", f"git+{ROOT.as_uri()}")
    check_bundled(scratch / "git", programs)
    # Only now, so that the program has run without any extra: its annotations need these.
    run(scratch, programs / "python", "-m", "pip", "install", "--no-compile", "numpy", "typing_extensions")
    check_types(scratch / "git", programs / "python")

    check_hook(scratch / "hooked")

    ENVIRONMENT["CC"] = "no-such-compiler"
    (sdist,) = scratch.glob("dist/*.tar.gz")
    programs = install(scratch / "plain-environment", "--no-cache-dir", str(sdist), "numpy")
    check_bundled(scratch / "no-compiler", programs, "plain Python")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name).resolve())
