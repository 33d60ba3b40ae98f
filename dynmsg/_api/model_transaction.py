"""Writing a model whose sidecars a pack's function has made anew."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence

from dynmsg._api import document
from dynmsg._documents.opening.inputs import hints_of
from dynmsg._documents.saving.destination import Form, destination_for
from dynmsg._documents.saving.exports import staged_extract
from dynmsg._documents.saving.model_folders import stage_copy
from dynmsg._documents.saving.sidecars import remove_digests
from dynmsg._documents.saving.staging import stage
from dynmsg._errors import ArgumentValueError, file_error
from dynmsg._files import storage
from dynmsg._files.file_names import refuse_contradicting_name
from dynmsg._files.file_paths import path_text, same_file
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._files.storage.transaction import FOLDER_MODE, Transaction, mode_of_copy
from dynmsg._files.storage.url_forms import is_url
from dynmsg._files.writing import write_to
from dynmsg._formats.style import USUAL
from dynmsg._messages.interface import Message, type_of


class ModelTransaction(Transaction):
    """A transaction in which a pack writes a model's sidecars itself, such as a checkpoint."""

    def copy_model_folder(self, model_file: str, target: str, left_out: Sequence[str]) -> str:
        """Stage a copy of a model's folder for a changed model, and return the path for its message there."""
        return stage_copy(model_file, target, hints_of(model_file).format or "binary", "none", self, True, left_out)

    def make_folder_like(self, original: str, target: str) -> None:
        self.make_folder(target, mode_of_copy([original], FOLDER_MODE))

    def prepare_sidecar(self, path: str, model_file: str | None, originals: Sequence[str], is_in_place: bool) -> int:
        """Check that a sidecar may be written, and return the mode for its files.

        Args:
            model_file: The message in whose folder it lies, if any. That model is about to change.
            originals: The files that it is made from, which only an edit in place may replace.
        """
        if model_file:
            folder = os.path.dirname(model_file) or os.curdir
            refuse_outside(os.path.relpath(path, folder), folder)
            remove_digests(model_file, self)
        if not is_in_place:
            self.protect(originals, "a file of the input")
        return mode_of_copy(originals)

    def stage_message(
        self, file: str, target: str, cls: type[Message], recipe: Callable[[Message], Message] | None
    ) -> None:
        """Stage a model's message, with a recipe applied or else as it is. Its sidecars are the caller's to stage."""
        if recipe is not None:
            with document.open(file, cls) as opened:
                edited = opened.apply(recipe)._dataset
                destination = destination_for(edited, target, Form(None, None, USUAL, is_edit=True))
                stage(edited, destination._replace(is_alone=True), self)
        elif not same_file(file, target):
            with storage.open_to_read(file) as original, self.stage(target, mode=mode_of_copy([file])) as copy:
                shutil.copyfileobj(original, copy)


def write_made_from(files: Sequence[str], target: str | os.PathLike[str], message: Message) -> None:
    """Write a new message as `write` does. It replaces none of the files that it was made from, nor their sidecars."""
    name = path_text(target)
    hints = hints_of(name)
    format, compression = hints.format or "binary", hints.compression_to_write() or "none"
    refuse_contradicting_name(name, format)
    if hints.type not in (None, type_of(message).name):
        raise ArgumentValueError(f"the name says {hints.type}, but the content is a {type_of(message).name}", file=name)
    with staged_extract(files, name) as stream:
        write_to(stream, message, format, compression, name=name)


def require_folder_for(path: str) -> None:
    """Refuse a path for sidecars in a local folder that does not exist."""
    if not (is_url(path) or os.path.isdir(os.path.dirname(path) or os.curdir)):
        raise file_error(FileNotFoundError("the folder that should hold it does not exist: make that first"), path)
