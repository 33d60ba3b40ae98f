"""A checkpoint's files, which all start with its *prefix*, and finding that from what a user names.

They are read on a disk or at a URL.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from glob import escape, glob

from dynmsg import read
from dynmsg._errors import ArgumentValueError, FileError, ParseError, brief, file_error, listed, naming_file
from dynmsg._files import storage
from dynmsg._files.file_paths import path_text, relative
from dynmsg._files.storage.containment import is_inside, refuse_outside
from dynmsg._files.storage.ranges import have_same_content
from dynmsg._losses import refuse_unless_allowed
from dynmsg._packs.tensorflow import SAVED_MODEL
from dynmsg._packs.tensorflow.checkpoints.sorted_table import MAGIC
from dynmsg._packs.tensorflow.model_folders import model_file_in, sidecars_in

_SUFFIX = re.compile(r"\.(?:index|meta|data-[0-9]{5,}-of-[0-9]{5,})\Z")
_STATE = "checkpoint"  # The file that names a folder's latest checkpoint.


def index_of(prefix: str) -> str:
    return f"{prefix}.index"


def data_file(prefix: str, shard: int, shards: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{shards:05}"


def data_files_at(prefix: str) -> list[str]:
    folder, stem = os.path.split(prefix)
    names = (name for name in _names_in(folder) if name.startswith(f"{stem}.data-"))
    return [prefix + name.removeprefix(stem) for name in names if _SUFFIX.match(name, len(stem))]


def _names_in(folder: str) -> list[str]:
    """A folder may be missing, or allow no listing, as on many web servers. Files that are named still open."""
    try:
        return [os.path.basename(path) for path in storage.paths_in(folder)]
    except FileError:
        return []


def files_at(prefix: str) -> list[str]:
    """Return the index and the data files."""
    return [index_of(prefix), *sorted(data_files_at(prefix))]


def without_suffix(path: str) -> str:
    return _SUFFIX.sub("", path)


def prefix_in_model(folder: str) -> str:
    return os.path.join(folder, "variables", "variables")


def prefix_beside(file: str | None) -> str | None:
    """Return where the checkpoint of a SavedModel's file or of a `.meta` file would be."""
    if file is None:
        return None
    if os.path.basename(file) in SAVED_MODEL.message_files.values():
        return prefix_in_model(os.path.dirname(file))
    return file.removesuffix(".meta") if file.endswith(".meta") else None


def exists(prefix: str | None) -> bool:
    return prefix is not None and storage.is_file(index_of(prefix))


def have_same_bytes(one: str, other: str) -> bool:
    """Return True only if two checkpoints have data files, and all their files are the same."""
    ours, theirs = files_at(one), files_at(other)
    if len(ours) != len(theirs) or len(ours) == 1:
        return False
    try:
        return all(map(have_same_content, ours, theirs))
    except FileError:
        return False


def model_file_of(prefix: str) -> str | None:
    """Return the file of the SavedModel that a checkpoint belongs to, if any."""
    folder = os.path.dirname(os.path.dirname(prefix))
    if prefix == prefix_in_model(folder):
        return model_file_in(folder)
    absolute = os.path.abspath(prefix)  # Its own words may not tell, as from within the model's folder.
    folder = os.path.dirname(os.path.dirname(absolute))
    if absolute != prefix_in_model(folder):
        return None
    return model_file_in(folder if os.path.isabs(prefix) else os.path.relpath(folder))


def sidecars_of(file: str) -> Iterable[str]:
    """Return the files that belong with a file because of its name."""
    if os.path.basename(file) in SAVED_MODEL.message_files.values():
        return sidecars_in(os.path.dirname(file))
    if not file.endswith((".meta", ".index")):
        return ()
    prefix = without_suffix(file)
    files = [*files_at(prefix), f"{prefix}.meta", os.path.join(os.path.dirname(file), _STATE)]
    if model := model_file_of(prefix):
        files += [model, *sidecars_of(model)]
    return files


def weights_of(file: str) -> list[str]:
    """Return the files of the checkpoint that a graph in this file is loaded with, if there is one."""
    prefix = prefix_beside(file)
    return files_at(prefix) if prefix and exists(prefix) else []


def names_checkpoint(path: str | os.PathLike[str]) -> bool:
    """Say whether a path means a checkpoint alone, and not a graph or a model, which `dynmsg.open` would take."""
    name = path_text(path)
    if storage.is_folder(name):
        return model_file_in(name) is None
    is_part = without_suffix(name) != name and not name.endswith(".meta")
    return is_part or exists(name) or os.path.basename(name) == _STATE


def find_prefix(path: str) -> str:
    """Return the prefix for a model, or for a checkpoint's prefix, folder or any of its files."""
    if exists(path):
        prefix = path
    elif storage.is_folder(path):
        prefix = _prefix_in_folder(path)
    elif os.path.basename(path) == _STATE and storage.is_file(path):
        prefix = _latest(path)
    else:
        prefix = prefix_beside(path) or without_suffix(path)
    if exists(prefix):
        refuse_links_outside(prefix)
        return prefix
    if any(map(_is_table, (prefix, *glob(f"{escape(prefix)}-?????-of-?????")))):
        reason = "this checkpoint has the format from before TensorFlow 0.12, and is no tensor bundle"
        raise ParseError(f"{reason}: restore it with TensorFlow, and save it again", file=prefix)
    if prefix == path and storage.is_file(path):
        raise ParseError("this is not a checkpoint, and not a model with one", file=path)
    raise file_error(FileNotFoundError(2, "There is no checkpoint here: this file is missing"), index_of(prefix))


def refuse_links_outside(prefix: str) -> None:
    """Refuse a checkpoint whose files are links out of its folder, or out of its SavedModel's."""
    model = model_file_of(prefix) or index_of(prefix)
    folder = os.path.dirname(model) or os.curdir
    for file in files_at(prefix):
        refuse_outside(os.path.relpath(file, folder), folder, model)


def state_file_of(path: str) -> str | None:
    """Return the file `checkpoint`, if a path names that or its folder."""
    file = os.path.join(path, _STATE) if storage.is_folder(path) else path
    return file if os.path.basename(file) == _STATE and storage.is_file(file) else None


def _prefix_in_folder(folder: str) -> str:
    if model_file_in(folder):
        return prefix_in_model(folder)
    if state := state_file_of(folder):
        return _latest(state)
    names = [name for name in _names_in(folder) if not name.startswith(".")]
    stems = [without_suffix(name) for name in names if name.endswith(".index")]
    if len(stems) > 1:
        raise ArgumentValueError(f"this folder has several checkpoints ({listed(stems)}): name one", file=folder)
    if stems:
        return os.path.join(folder, stems[0])
    for name in names:
        if _is_table(path := os.path.join(folder, name)):  # A checkpoint in the old format, which gets its own error.
            return path
    return prefix_in_model(folder)


def _latest(state: str) -> str:
    """The file often has a path of the machine that trained the model. Then the files of that name beside it count."""
    folder = os.path.dirname(state)
    named = str(read(state, "tensorflow.CheckpointState").model_checkpoint_path)
    beside = os.path.join(folder, os.path.basename(named))
    as_named = os.path.join(folder, named)
    if "://" in named or "::" in named:  # Opening a file must not reach out to an address that it brings.
        if not is_inside(os.path.basename(named), folder):
            raise ParseError(f"{brief(named, 200)} is not the name of a checkpoint", file=state)
        return beside
    if not exists(as_named):
        return beside
    location = relative(os.path.realpath(os.path.dirname(as_named)), os.path.realpath(folder))
    if is_inside(location, folder):
        return beside if location == os.curdir else as_named
    if exists(beside):
        return beside
    reason = f"this names {brief(named, 200)}, which is outside the checkpoint's folder"
    refuse_unless_allowed("outside", reason, file=state, instead="name that checkpoint itself")
    return as_named


def _is_table(path: str) -> bool:
    if not os.path.isfile(path) or os.path.getsize(path) < len(MAGIC):
        return False
    with naming_file(path), open(path, "rb") as file:
        file.seek(-len(MAGIC), os.SEEK_END)
        return file.read() == MAGIC
