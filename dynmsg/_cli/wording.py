"""The library's errors and warnings as the command words them: with flags in the place of keywords."""

from __future__ import annotations

import os

from dynmsg import DataWarning, Error, PathError

# By keyword of the library: its flag, where that is not simply the keyword after two dashes.
_FLAGS = {
    "schema": "-s",
    "with_schema": " with -s",
    "type": "-t",
    "include": "-I",
    "format": "--to",
    "from_format": "--from",
    "force": "-o OUT",
    "headers": "--header",
}


def text_of(problem: Error | Warning | str) -> str:
    if isinstance(problem, DataWarning) and problem.remedy:
        return problem.remedy.after(problem.reason, _flag)
    if isinstance(problem, PathError) and problem.source and os.path.isfile(problem.source):
        problem.reason += f"; {problem.source} is a file, but a path or a statement is expected after the files"
    if isinstance(problem, Error) and problem.remedy:
        problem.reason, problem.remedy = problem.remedy.after(problem.reason, _flag), None
    return str(problem)


def _flag(option: str) -> str:
    return _FLAGS.get(option) or "--" + option.replace("_", "-")
