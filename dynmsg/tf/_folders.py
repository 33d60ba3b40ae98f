"""A SavedModel is a folder: its message, and files that must go with it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from dynmsg._errors import ArgumentValueError, Error, file_error
from dynmsg._files.notices import warn

_FILES = {"binary": "saved_model.pb", "text": "saved_model.pbtxt"}
_FINGERPRINT = "fingerprint.pb"
_COMPANIONS = ("variables", "assets", "assets.extra", "debug", "keras_metadata.pb", _FINGERPRINT)


def is_model(path: str) -> bool:
    return os.path.basename(path) in _FILES.values()


def wants_folder(source: str, target: str, format: str | None) -> bool:
    """Say whether an output for this input means a folder: it is one, or is new and has no format."""
    is_folder = os.path.isdir(target) or not os.path.basename(target)
    return is_model(source) and (is_folder or not (format or os.path.exists(target)))


@contextmanager
def copied(source: str, target: str, format: str) -> Iterator[str]:
    """Yield the path for a model's message. The folder appears when the block ends, whole or not at all."""
    if format not in _FILES:
        raise ArgumentValueError(f"a SavedModel folder holds binary or text: for {format}, name a file", file=target)
    final = os.path.realpath(target)
    staged = os.path.join(os.path.dirname(final), f".{os.path.basename(final)[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        if os.path.isdir(final) and os.listdir(final):
            raise ArgumentValueError("this folder is not empty: name a new one, or remove it first", file=target)
        companions = [os.path.join(os.path.dirname(source), name) for name in _COMPANIONS]
        files = [file for path in companions for file in _contents(path)]  # Listed first: the target may lie inside.
        os.mkdir(staged)
        for file in files:
            copy = os.path.join(staged, os.path.relpath(file, os.path.dirname(source) or os.curdir))
            os.mkdir(copy) if os.path.isdir(file) else shutil.copyfile(file, copy)
        yield os.path.join(staged, _FILES[format])
        os.replace(staged, final)
    except OSError as error:
        if isinstance(error, Error):
            raise
        is_source = error.filename and not error.filename.startswith(staged)
        raise file_error(error, error.filename if is_source else target) from None
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _contents(path: str) -> Iterator[str]:
    """Yield a path, if it exists, and all below it. Links are followed."""
    if os.path.exists(path):
        yield path
    for name in sorted(os.listdir(path)) if os.path.isdir(path) else ():
        yield from _contents(os.path.join(path, name))


def warn_if_stale(source: str, folder: str) -> None:
    fingerprint = os.path.join(folder, _FINGERPRINT)
    if is_model(source) and os.path.exists(fingerprint):
        warn(fingerprint, "this is now stale: it describes the model before the edit; the model also loads without it")
