"""The file that `get -o` writes. It is a new thing, so it replaces nothing that was read, and is no easier to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from dynmsg._documents.origin import Origin
from dynmsg._documents.pack import has_links
from dynmsg._documents.saving import refusals, sidecars
from dynmsg._files import urls
from dynmsg._files.transaction import FILE_MODE, Transaction, mode_of_copy


@contextmanager
def staged_export(origin: Origin, also_read: Sequence[str], name: str) -> Iterator[BinaryIO]:
    """Yield a stream for a file that is made from a document. `also_read` are the other inputs, such as variables."""
    with refusals.transaction_for(origin, also_read) as transaction:
        if urls.is_file(name):
            for file in origin.files:
                sidecars.protect(file, None, name, transaction)
            if origin.type and has_links(origin.type) and not origin.is_stream:
                for _, message, _ in origin.rows():
                    sidecars.protect(origin.file, message, name, transaction)
        with _staged(transaction, origin.files, name) as stream:
            yield stream


@contextmanager
def staged_extract(files: Sequence[str], name: str) -> Iterator[BinaryIO]:
    """Do the same for a file that is made from other files than a document's, such as a checkpoint's."""
    with Transaction() as transaction:
        transaction.protect(files, "an input")
        with _staged(transaction, files, name) as stream:
            yield stream


def _staged(transaction: Transaction, files: Sequence[str], name: str) -> AbstractContextManager[BinaryIO]:
    transaction.refuse_if_protected(name)
    refusals.refuse_sibling(files, name)
    return transaction.stage(name, mode=mode_of_copy(files) & FILE_MODE)
