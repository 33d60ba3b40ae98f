"""Writing each match of a path to a numbered file of its own, as for the images in a dataset."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from dynmsg._documents.pack import has_links
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.saving import refusals, sidecars
from dynmsg._documents.saving.model_folders import refuse_unless_empty
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.storage.transaction import FILE_MODE, mode_of_copy
from dynmsg._messages.interface import Message
from dynmsg._tables import exact_values

# By how some bytes start, the suffix with which other programs open them.
_SUFFIXES = {
    "png": rb"\x89PNG\r\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
    "tif": rb"II\*\0|MM\0\*",
    "bmp": rb"BM.{4}\0{4}",
    "wav": rb"RIFF.{4}WAVE",
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "mp3": rb"ID3[\2-\4]\0",
    "mp4": rb".{4}ftyp(?:isom|mp4)",
    "npy": rb"\x93NUMPY",
    "pdf": rb"%PDF-",
    "gz": rb"\x1f\x8b\x08",
}
_START = re.compile(b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _SUFFIXES.items()), re.DOTALL)


def write_each(
    dataset: Dataset, items: Iterable[exact_values.Item], folder: str, form: exact_values.OutputForm
) -> None:
    """Write all the files or none. The folder must have no others, which could pass for some of them."""
    assert form.format is not None
    refuse_unless_empty(folder)
    format, mode = FORMATS[form.format], mode_of_copy(dataset.files.paths) & FILE_MODE
    with refusals.transaction_for(dataset) as transaction:
        transaction.stage_folder(folder)
        for number, value in enumerate(item for item in items if item is not None):
            if isinstance(value, Message) or format.is_text:
                suffix = (format.suffixes or format.name).split()[0]
            else:
                start = _START.match(value)
                suffix = start.lastgroup or "" if start else "bin"
            name = os.path.join(folder, f"{number:06}.{suffix}")
            if isinstance(value, Message) and has_links(type(value)):
                value = sidecars.stage_linked_files(value, dataset.path, name, transaction, is_edited=False)
            with transaction.stage(name, mode=mode) as stream:
                exact_values.write(iter([value]), stream, form._replace(file=name))
