"""Planning one output: a file, a model's folder or an open stream, and its format and compression."""

from __future__ import annotations

import io
import os
from typing import BinaryIO, NamedTuple, TypeGuard

from dynmsg._documents.opening.input_files import InputFile
from dynmsg._documents.opening.inputs import FilePath, hints_of
from dynmsg._documents.pack import model_folder_of
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.saving.sidecars import refuse_unloadable
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Remedy, warn
from dynmsg._files import storage
from dynmsg._files.file_formats import COMPRESSIONS, FORMATS, choice
from dynmsg._files.file_names import encoded_form, refuse_contradicting_name, refuse_export_name, suits_name
from dynmsg._files.file_paths import PortablePath, path_text, same_file
from dynmsg._files.storage.open_descriptors import descriptor_of
from dynmsg._files.storage.stamps import Stamp
from dynmsg._files.wrapping import Spelling
from dynmsg._formats.style import Style


class Form(NamedTuple):
    """How to write. What is None follows from the target's name, or else from the input."""

    format: str | None
    compression: str | None
    style: Style
    is_edit: bool  # An edit keeps the input's layout, framing and wrapping. A conversion writes afresh.
    encoding: str | None = None


class Destination(NamedTuple):
    """An output, with nothing left open.

    Attributes:
        name, stream: The file or folder, or else the caller's open stream.
        is_folder: Whether it is a new folder, which gets a copy of the input model's folder.
        is_input: Whether it is the file that the document was opened from.
        stamp: If it replaces the input, also one that came through standard input: the file's when it was read.
        is_alike: Whether it has the input's format and compression.
        keeps_encoding: Whether an input's base64 or hex goes around it, if its other wrapping does.
        is_alone: Whether the caller stages the message's sidecars. Then its findings are not judged either, since the
            sidecars on the disk are still the old ones.
        spelling: The base64 or hex that is asked for around all of it.
    """

    name: str | None
    stream: BinaryIO | None
    format: str
    compression: str
    style: Style
    is_edit: bool
    is_folder: bool = False
    is_input: bool = False
    stamp: Stamp | None = None
    is_alike: bool = False
    keeps_encoding: bool = True
    is_alone: bool = False
    spelling: Spelling | None = None


def destination_for(
    dataset: Dataset, target: FilePath | BinaryIO, form: Form, *, is_named_after_input: bool = False
) -> Destination:
    """Settle an output. One that is named after its input keeps that name, even if it does not suit the content."""
    file = dataset.files.first
    if form.format is not None:
        choice("format", form.format, FORMATS)
    if form.compression is not None:
        choice("compression", form.compression, COMPRESSIONS)
    if form.encoding is not None:
        return _encoded(dataset, target, form, is_named_after_input)
    if is_stream(target):
        _require_a_choice(form, None)
        planned = Destination(
            None, target, form.format or file.format, form.compression or "none", form.style, form.is_edit
        )
    elif not dataset.is_several and _is_own_file(file, path_text(target)):
        planned = _in_place(file, form)
    else:
        planned = _elsewhere(dataset, path_text(target), form, is_named_after_input)
    is_alike = (planned.format, planned.compression) == (file.format, file.compression)
    if planned.name and not planned.is_folder and not (planned.is_input and is_alike):
        refuse_unloadable(planned.name, planned.format, planned.compression)
    name = planned.name and PortablePath(planned.name)
    return planned._replace(name=name, is_alike=is_alike, keeps_encoding=planned.keeps_encoding or is_alike)


def _encoded(dataset: Dataset, target: FilePath | BinaryIO, form: Form, is_named_after_input: bool) -> Destination:
    """Settle an output in base64 or hex."""
    name = None if is_stream(target) else path_text(target)
    if name is not None and (is_named_after_input or _is_own_file(dataset.files.first, name)):
        raise ArgumentValueError("an encoding is for an output with a name of its own", file=name)
    hints = hints_of(name) if name else None
    format, compression, encoding = encoded_form(hints, form.format, form.compression, form.encoding, dataset.is_stream)
    stream = target if is_stream(target) else None
    portable = name and PortablePath(name)
    spelling = Spelling.plain(encoding) if encoding else None
    return Destination(portable, stream, format, compression, form.style, form.is_edit, spelling=spelling)


def is_stream(target: FilePath | BinaryIO) -> TypeGuard[BinaryIO]:
    if isinstance(target, io.TextIOBase):
        raise ArgumentTypeError("expected a binary stream, got a text stream")
    return hasattr(target, "writelines")


def _is_own_file(file: InputFile, name: str) -> bool:
    """Say whether a target is the input's file, or for a model its folder."""
    if file.path is None or descriptor_of(name) is not None:
        return False
    is_model = model_folder_of(file.path) is not None
    return same_file(name, file.path) or (is_model and same_file(name, os.path.dirname(file.path)))


def _in_place(file: InputFile, form: Form) -> Destination:
    """A file keeps the format that it has, whatever its name says."""
    assert file.path is not None
    if form.format not in (None, file.format):
        reason = f"writing in place keeps the format, {file.format}: give another target"
        raise ArgumentValueError(reason, file=file.name)
    hints = hints_of(file.path)
    if form.compression not in (None, file.compression):
        hints.compression_to_write(form.compression)
    elif hints.packing and file.compression == "none":
        warn(file.name, f"the name says {hints.packing}, but the file is not compressed, and stays so")
    compression = form.compression or file.compression
    return Destination(
        file.path, None, file.format, compression, form.style, form.is_edit, is_input=True, stamp=file.stamp
    )


def _elsewhere(dataset: Dataset, name: str, form: Form, is_named_after_input: bool) -> Destination:
    file, hints = dataset.files.first, hints_of(name)
    chosen = form.format or hints.format
    is_plain_folder = not os.path.basename(name) or storage.is_folder(name)
    compression = form.compression
    if not (is_plain_folder or is_named_after_input):
        if compression is None and hints.compression and hints.suits(file.compression):
            compression = file.compression  # Two kinds of snappy have one suffix.
        compression = hints.compression_to_write(compression)
    says_file = bool(chosen or compression not in (None, "none"))
    is_model = dataset.path is not None and model_folder_of(dataset.path) is not None
    is_folder = is_model and (is_plain_folder or not (says_file or Stamp.of(name)))
    if not (is_folder or is_plain_folder or is_named_after_input or chosen):
        refuse_export_name(name)
    if not is_folder:
        _require_a_choice(form._replace(format=chosen, compression=hints.compression), name)

    # To an edit, a name such as .bin or .json says only the syntax, and the framing stays.
    keeps_framing = form.is_edit and form.format is None and chosen == FORMATS[file.format].syntax.name
    if FORMATS[file.format].encoding:  # A log is text to other programs.
        keeps_framing = form.is_edit and form.format is None and suits_name(name, file.format)
    format = file.format if keeps_framing or not chosen else chosen
    if compression is None:
        compression = "none" if chosen else file.compression
    if not (is_plain_folder or is_named_after_input):
        refuse_contradicting_name(name, format)
    now = Stamp.of(name) if file.stamp and descriptor_of(name) is None else None
    is_redirected_input = now and file.stamp and now.identity == file.stamp.identity
    stamp = file.stamp if is_redirected_input else None
    return Destination(
        name,
        None,
        format,
        compression,
        form.style,
        form.is_edit,
        is_folder=is_folder,
        stamp=stamp,
        keeps_encoding=not hints.packing,
    )


def _require_a_choice(form: Form, name: str | None) -> None:
    """A conversion must be told something about the format, or by the name about the compression."""
    if not (form.is_edit or form.format or (name and form.compression)):
        reason = f"the output's name does not tell which of {', '.join(FORMATS)} to write"
        raise ArgumentValueError(reason, file=name, remedy=Remedy("give the format with {format}"))
