"""The file that `get -o` writes. It is a new thing, so it replaces nothing that was read, and is no easier to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from dynmsg._documents.pack import has_links
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.saving import refusals, sidecars
from dynmsg._files import storage
from dynmsg._files.storage.transaction import FILE_MODE, Transaction, mode_of_copy
from dynmsg._messages.interface import Message


@contextmanager
def staged_export(dataset: Dataset, name: str, message: Message | None = None) -> Iterator[BinaryIO]:
    """Yield a stream for a file that is made from a document.

    If it gets just one `message`, that may be a model or a part of one, and is written with its sidecars.
    """
    with refusals.transaction_for(dataset) as transaction:
        if message is not None:
            transaction.refuse_if_protected(name)
            sidecars.stage_beside_new(name, message, dataset.path, transaction)
        if storage.is_file(name):
            for file in dataset.files.paths:
                sidecars.protect(file, None, name, transaction)
            if dataset.type and has_links(dataset.type) and not dataset.is_stream:
                for record in dataset._replace(steps=()).start().records():
                    sidecars.protect(dataset.path, record.before, name, transaction)
        with _staged(transaction, dataset.files.paths, name) as stream:
            yield stream


@contextmanager
def staged_extract(files: Sequence[str], name: str) -> Iterator[BinaryIO]:
    """Do the same for a file that is made from other files than a document's, such as a checkpoint's."""
    with Transaction() as transaction:
        transaction.protect(files, "an input")
        for file in files:
            sidecars.protect(file, None, name, transaction)
        with _staged(transaction, files, name) as stream:
            yield stream


def _staged(transaction: Transaction, files: Sequence[str], name: str) -> AbstractContextManager[BinaryIO]:
    transaction.refuse_if_protected(name)
    refusals.refuse_sibling(files, name)
    return transaction.stage(name, mode=mode_of_copy(files) & FILE_MODE)
