"""Naming the outputs of several files, and refusing one that may have been meant as an input."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from dynmsg._documents.origin import Origin
from dynmsg._documents.pack import companions_of
from dynmsg._documents.read_write import hints_of
from dynmsg._errors import ArgumentValueError, naming_file
from dynmsg._files import urls
from dynmsg._files.file_names import are_siblings
from dynmsg._files.stamps import Stamp
from dynmsg._files.tables import COMPRESSIONS, FORMATS, choice


def folder_for(origin: Origin, target: str, needs_one: bool) -> str | None:
    """Return a target if it is a folder to put each file into. A model's own new folder is not one.

    If several files need one, a new name that tells no format is one too, since a `pathlib.Path` drops a final slash.
    """
    if origin.path and companions_of(origin.path):
        return None
    if target.endswith(("/", os.sep)) or urls.is_folder(target):
        return target
    hints = hints_of(target)
    is_new = needs_one and origin.is_several and not (hints.format or hints.packing or Stamp.of(target))
    return target if is_new else None


def outputs_for(parts: Sequence[Origin], folder: str | None, format: str | None, compression: str | None) -> list[str]:
    """Return each file itself, or its name in a folder."""
    files = [part.file for part in parts if part.file]
    if len(files) < len(parts):
        raise ArgumentValueError("a pipe or an open stream has no name under which it could be saved")
    outputs = files
    if folder is not None:
        outputs = [f"{folder.rstrip('/')}/{_name_for(part, format, compression)}" for part in parts]
        refuse_inputs(files, outputs)
    seen: dict[str, str] = {}
    for file, output in zip(files, outputs, strict=True):
        if (real := os.path.realpath(output)) in seen:
            raise ArgumentValueError(f"both {seen[real]} and {file} would be written to this file", file=output)
        seen[real] = file
    return outputs


def _name_for(part: Origin, format: str | None, compression: str | None) -> str:
    """Return a file's name, with the suffixes of another format or compression. A model goes by its folder's name."""
    if companions_of(part.name):
        return os.path.basename(os.path.dirname(os.path.abspath(part.name))) + "/"
    name = os.path.basename(part.name)
    old, old_packing = FORMATS[part.format], COMPRESSIONS[part.compression]
    new = FORMATS[choice("format", format or old.name, FORMATS)]
    packing = COMPRESSIONS[choice("compression", compression or old_packing.name, COMPRESSIONS)]
    if (new, packing) == (old, old_packing):
        return name
    name = _without(name, old_packing.suffixes)
    if new is not old:
        name = f"{_without(name, old.suffixes)}.{(new.suffixes or new.name).split()[0]}"
    return f"{name}.{packing.suffixes.split()[0]}" if packing.suffixes else name


def _without(name: str, suffixes: str) -> str:
    stem, suffix = os.path.splitext(name)
    return stem if suffix[1:].lower() in suffixes.split() else name


@contextmanager
def made(folder: str | None) -> Iterator[None]:
    """Make the folder for a block's outputs. If it is new, and the block fails and leaves it empty, it goes again."""
    is_new = folder is not None and not urls.is_folder(folder)
    if folder and is_new:
        with naming_file(folder):
            urls.make_folder(folder) if urls.is_url(folder) else os.makedirs(folder, exist_ok=True)
    try:
        yield
    except BaseException:
        if folder and is_new:
            with suppress(OSError):
                os.rmdir(folder)
        raise


def refuse_inputs(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Refuse an output that is one of the inputs, under whatever name."""
    existing = {stamp.identity: each for each in outputs if (stamp := Stamp.of(each))}
    for stamp in map(Stamp.of, inputs) if existing else ():
        if stamp and stamp.identity in existing:
            reason = "this output is also an input: give it another name, or edit in place"
            raise ArgumentValueError(reason, file=existing[stamp.identity])


def refuse_input(inputs: Sequence[str], output: str) -> None:
    """Refuse an output that is an input. After `-o PATTERN`, the output is only named like the inputs."""
    refuse_inputs(inputs, [output])
    if urls.is_file(output) and (sibling := next((each for each in inputs if are_siblings(each, output)), None)):
        reason = f"this file exists and is named like another shard of {sibling}: to replace it, remove it first"
        raise ArgumentValueError(reason, file=output)
