"""Copying the files that a message names, such as an ONNX model's external data, to where the message is written."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from dynmsg._documents.pack import inspector_of
from dynmsg._errors import ArgumentValueError, listed, naming_file, warn
from dynmsg._files import urls
from dynmsg._files.atomic import atomic_write, descriptor_of
from dynmsg._messages.interface import Message


@contextmanager
def going_along(message: Message, source: str | None, target: str | None, format: str) -> Iterator[None]:
    """Copy a message's files from the folder `source`, for a block that writes it. If that fails, they go again.

    A file that is there already must have the same content, since it may belong to another model.
    """
    is_local = target is not None and not urls.is_url(target) and descriptor_of(target) is None
    folder = os.path.dirname(os.path.abspath(target)) if target and is_local else None
    inspector = inspector_of(type(message)) if source else None  # Finding one imports its pack.
    if not (inspector and source) or (folder and os.path.realpath(folder) == os.path.realpath(source)):
        yield
        return
    names = list(inspector.linked_files(message, source))
    if folder is None or format != "binary":
        if names:
            warn(target, f"the output lacks what is stored in {listed(names)}")
        yield
        return
    with ExitStack() as undo:
        for name in _to_copy(names, source, folder):
            _copy(os.path.join(source, name), os.path.join(folder, name), undo)
        yield
        undo.pop_all()


def _to_copy(names: Sequence[str], source: str, folder: str) -> list[str]:
    needed = []
    for name in names:
        original, copy = os.path.join(source, name), os.path.join(folder, name)
        with naming_file(original):
            if not os.path.isfile(original):
                warn(original, "the message names this file, but there is none to copy")
            elif not os.path.lexists(copy):
                needed.append(name)
            elif not (os.path.isfile(copy) and filecmp.cmp(original, copy, shallow=False)):
                reason = f"this file exists and differs from {original}: remove it, or write to another folder"
                raise ArgumentValueError(reason, file=copy)
    return needed if os.path.isdir(folder) else []  # Writing the message reports a missing folder.


def _copy(original: str, copy: str, undo: ExitStack) -> None:
    with naming_file(original), open(original, "rb") as file:
        _make_folder(os.path.dirname(copy), undo)
        with atomic_write(copy) as out:
            shutil.copyfileobj(file, out)
    undo.callback(_remove, copy)


def _make_folder(folder: str, undo: ExitStack) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder), undo)
        with naming_file(folder):
            os.mkdir(folder)
        undo.callback(_remove, folder)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.rmdir(path) if os.path.isdir(path) else os.unlink(path)
