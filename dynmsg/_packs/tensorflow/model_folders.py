"""A SavedModel is a folder: its message, and files that must go with it. This module is the pack's `Companions`."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dynmsg._errors import ArgumentValueError, Error, file_error, listed, warn
from dynmsg._files.atomic import temporary_name

_FILES = {"binary": "saved_model.pb", "text": "saved_model.pbtxt"}
_FINGERPRINT = "fingerprint.pb"
_COMPANIONS = ("variables", "assets", "assets.extra", "debug", "keras_metadata.pb", _FINGERPRINT)


def model_file_in(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in _FILES.values())
    return next(filter(os.path.isfile, paths), None)


def wants_folder(target: str, is_file: bool) -> bool:
    """Say whether an output means a folder: it is one, or it is new and nothing says that it is a file."""
    is_folder = os.path.isdir(target) or not os.path.basename(target)
    return is_folder or not (is_file or os.path.exists(target))


def check_target(target: str, is_folder: bool, format: str, compression: str) -> None:
    """Refuse to write a model's message in a form that TensorFlow would not read."""
    if is_folder and (format not in _FILES or compression != "none"):
        reason = "a SavedModel folder holds binary or text, not compressed: for anything else, name a file"
        raise ArgumentValueError(reason, file=target)
    name = os.path.basename(target)
    if not is_folder and name in _FILES.values() and (_FILES.get(format), compression) != (name, "none"):
        raise ArgumentValueError("the model would no longer load: name a new folder or file", file=target)


@contextmanager
def copied(source: str, target: str, format: str, left_out: Iterable[str] = ()) -> Iterator[str]:
    """Yield the path for a model's message. The folder appears when the block ends, whole or not at all.

    `left_out` are files that the caller writes anew.
    """
    origin, final = os.path.dirname(source) or os.curdir, os.path.realpath(target)
    exists = os.path.isdir(final)  # If so, it is filled and not replaced: it may be mounted, or a shell may be in it.
    name = temporary_name(os.path.basename(final))
    staged = os.path.join(final if exists else os.path.dirname(final), name)
    try:
        if exists and os.listdir(final):
            raise ArgumentValueError("this folder is not empty: name a new one, or remove it first", file=target)
        if not os.path.exists(os.path.dirname(final)):
            raise file_error(
                FileNotFoundError("the folder that should hold it does not exist: make that first"), target
            )
        others = sorted(set(os.listdir(origin)) - {*_COMPANIONS, os.path.basename(source)})
        others = [name for name in others if name[0] != "." and os.path.realpath(os.path.join(origin, name)) != final]
        companions = [os.path.join(origin, name) for name in _COMPANIONS]
        files = [file for path in companions for file in _contents(path)]  # Listed first: the target may lie inside.
        replaced = set(map(os.path.abspath, left_out))
        os.mkdir(staged)
        for file in (each for each in files if os.path.abspath(each) not in replaced):
            copy = os.path.join(staged, os.path.relpath(file, origin))
            os.mkdir(copy) if os.path.isdir(file) else shutil.copyfile(file, copy)
        yield os.path.join(staged, _FILES[format])
        if exists:
            # The message is moved last, since loaders take a folder that has it for a whole model.
            for name in sorted(os.listdir(staged), key=lambda name: name == _FILES[format]):
                os.replace(os.path.join(staged, name), os.path.join(final, name))
        else:
            os.replace(staged, final)
        if others:
            warn(target, f"not copied from the model's folder: {listed(others)}")
    except OSError as error:
        if isinstance(error, Error):
            raise
        is_source = error.filename and not error.filename.startswith(staged)
        raise file_error(error, error.filename if is_source else target) from None
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _contents(path: str) -> Iterator[str]:
    """Yield a path, if it exists, and all below it. Links are followed, and a broken one is not passed over."""
    if os.path.lexists(path):
        yield path
    for name in sorted(os.listdir(path)) if os.path.isdir(path) else ():
        yield from _contents(os.path.join(path, name))


def warn_if_stale(folder: str) -> None:
    fingerprint = os.path.join(folder, _FINGERPRINT)
    if os.path.exists(fingerprint):
        warn(fingerprint, "this is now stale: it describes the model before the edit; the model also loads without it")
