"""The examples in the README and the docs.

A page's blocks run in order in one folder. A `proto` or `yaml` block whose first line is a comment with a file's name
is written to that file, and `python` blocks share a namespace. In a `console` block each `$` line is run, and what
follows it must be its output, where a line of `...` stands for any lines. Each page starts with the sample files.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(python|console|proto|yaml)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text("utf-8"))
]


def run_console(block):
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        if command.startswith("cd "):
            os.chdir(command.removeprefix("cd "))
            continue
        script = f'PATH={shlex.quote(os.path.dirname(sys.executable))}:"$PATH"\nexec 2>&1\n{command}'
        output = subprocess.run(["bash", "-c", script], stdout=subprocess.PIPE, encoding="utf-8").stdout
        lines = (r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) + r" *\n" for line in expected.splitlines())
        assert re.fullmatch("".join(lines), output), f"$ {command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_work(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{name}", "test")
    blocks = BLOCK.findall(page.read_text("utf-8"))
    runpy.run_path(str(ROOT / "examples" / "sample_files.py"))["main"](tmp_path)
    namespace = {"__name__": "example"}
    for language, block in blocks:
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            run_console(block)
        elif name := re.match(r"(?://|#) ([\w/]+\.(?:proto|yaml))\n", block):
            os.makedirs(os.path.dirname(name[1]) or ".", exist_ok=True)
            Path(name[1]).write_text(block, encoding="utf-8")


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    prose = re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                assert anchor in anchors(target), f"{page.name} links to {name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    for page in ROOT.glob("docs/*.md"):
        assert f"](docs/{page.name})" in readme
