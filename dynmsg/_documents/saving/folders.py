"""Naming the outputs of several files, or of one that goes into a folder."""

from __future__ import annotations

import os
from collections.abc import Sequence

from dynmsg._documents.opening.input_files import InputFile
from dynmsg._documents.opening.inputs import hints_of
from dynmsg._documents.pack import model_folder_of
from dynmsg._documents.running.dataset import Dataset
from dynmsg._errors import ArgumentValueError
from dynmsg._files import storage
from dynmsg._files.file_formats import COMPRESSIONS, FORMATS, choice
from dynmsg._files.storage.stamps import Stamp
from dynmsg._files.storage.url_forms import base_name


def folder_for(dataset: Dataset, target: str, *, needs_one: bool) -> str | None:
    """Return a target if it is a folder to put each file into. A model's own new folder is not one.

    If several files need one, a new name that tells no format is one too, since a `pathlib.Path` drops a final slash.
    """
    if dataset.path and model_folder_of(dataset.path):
        return None
    if target.endswith(("/", os.sep)) or storage.is_folder(target):
        return target
    hints = hints_of(target)
    is_new = needs_one and dataset.is_several and not (hints.format or hints.packing or Stamp.of(target))
    return target if is_new else None


def outputs_for(
    parts: Sequence[InputFile], folder: str | None, format: str | None, compression: str | None
) -> list[str]:
    """Return each file itself, or its name in a folder."""
    files = [part.path for part in parts if part.path]
    if len(files) < len(parts):
        raise ArgumentValueError("a pipe or an open stream has no name under which it could be saved", file=folder)
    outputs = files
    if folder is not None:
        outputs = [f"{folder.rstrip('/')}/{_name_for(part, format, compression)}" for part in parts]
    seen: dict[str, str] = {}
    for file, output in zip(files, outputs, strict=True):
        if (real := os.path.realpath(output)) in seen:
            raise ArgumentValueError(f"both {seen[real]} and {file} would be written to this file", file=output)
        seen[real] = file
    return outputs


def _name_for(part: InputFile, format: str | None, compression: str | None) -> str:
    """Return a file's name, with the suffixes of another format or compression. A model goes by its folder's name."""
    if model_folder_of(part.name):
        return os.path.basename(os.path.dirname(os.path.abspath(part.name))) + "/"
    name = base_name(part.name)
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
