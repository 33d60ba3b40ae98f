"""Naming the outputs of several files, and refusing one that may have been meant as an input."""

from __future__ import annotations

import os
from collections.abc import Sequence

from dynmsg._documents.destination import same_file
from dynmsg._documents.origin import Origin
from dynmsg._documents.pack import companions_of
from dynmsg._errors import ArgumentValueError, naming_file
from dynmsg._files import urls
from dynmsg._files.file_names import are_siblings


def is_folder(target: str) -> bool:
    return target.endswith(("/", os.sep)) or urls.is_folder(target)


def outputs_for(parts: Sequence[Origin], folder: str | None) -> list[str]:
    """Return each file itself, or its name in a folder. A model goes by the name of its own folder."""
    files = [part.file for part in parts if part.file]
    if len(files) < len(parts):
        raise ArgumentValueError("a pipe or an open stream has no name under which it could be saved")
    outputs = files
    if folder is not None:
        wholes = (os.path.dirname(os.path.abspath(each)) if companions_of(each) else each for each in files)
        outputs = [f"{folder.rstrip('/')}/{os.path.basename(each)}" for each in wholes]
    inputs = {os.path.realpath(each): each for each in files}
    seen: dict[str, str] = {}
    for file, output in zip(files, outputs, strict=True):
        if (real := os.path.realpath(output)) in seen:
            raise ArgumentValueError(f"both {seen[real]} and {file} would be written to this file", file=output)
        if folder is not None and real in inputs and len(files) > 1:
            raise ArgumentValueError("this output is also an input: name another folder, or edit in place", file=output)
        seen[real] = file
    return outputs


def make_folder(folder: str) -> None:
    with naming_file(folder):
        urls.make_folder(folder) if urls.is_url(folder) else os.makedirs(folder, exist_ok=True)


def refuse_input(inputs: Sequence[str], output: str, *, or_sibling: bool = True) -> None:
    """Refuse an output that is an input. If a shell's pattern follows `-o`, the output is only named like the others."""
    if not urls.is_file(output):
        return
    if any(same_file(output, each) for each in inputs):
        raise ArgumentValueError("this output is also an input: name another file", file=output)
    if sibling := next((each for each in inputs if or_sibling and are_siblings(each, output)), None):
        reason = f"this file exists and is named like another shard of {sibling}: to replace it, remove it first"
        raise ArgumentValueError(reason, file=output)
