"""Running the examples of the README or of a page of the docs.

A page's blocks run in order in one folder. A `proto` or `yaml` block whose first line is a comment with a file's name
is written to that file, and `python` blocks share a namespace. In a `console` block each `$` line is run, and what
follows it must be its output, where a line of `...` stands for any lines. Each page starts with the sample files.
"""

import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(python|console|proto|yaml)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_console(block):
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        if command.startswith("cd "):
            os.chdir(command.removeprefix("cd "))
            continue
        shell = [shutil.which("bash"), "-c", f"exec 2>&1\n{command}"]
        output = subprocess.run(shell, stdout=subprocess.PIPE, env=environment, encoding="utf-8").stdout
        lines = (r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) + r" *\n" for line in expected.splitlines())
        assert re.fullmatch("".join(lines), output), f"$ {command}\n{output}"


def run_page(page):
    """Run a page in the working folder, which must be empty, and return how many blocks it has."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    runpy.run_path(str(ROOT / "examples" / "sample_files.py"))["main"](Path.cwd())
    namespace = {"__name__": "example"}
    for language, block in blocks:
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            run_console(block)
        elif name := re.match(r"(?://|#) ([\w/]+\.(?:proto|yaml))\n", block):
            os.makedirs(os.path.dirname(name[1]) or ".", exist_ok=True)
            Path(name[1]).write_text(block, encoding="utf-8")
    return len(blocks)
