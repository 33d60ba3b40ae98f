"""What the source of a document stands for: one file or stream, or several."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dynmsg._documents.opening.inputs import FilePath
from dynmsg._documents.pack import conventions
from dynmsg._files.detect.doubts import foretell
from dynmsg._files.file_paths import path_text
from dynmsg._files.listing import Listing, listing_of
from dynmsg._files.source import Stream, is_stream

Sources = FilePath | Stream | Iterable[FilePath | Stream]


class Gathered(NamedTuple):
    """Files and streams, each once, and the reasons why they may not be all of their dataset."""

    sources: list[str | Stream]
    gaps: tuple[str, ...] = ()


def listings_of(source: object) -> list[Listing | Stream]:
    """List a path, a pattern, a folder or a URL, or each in a list of these. A stream stands for itself."""
    if is_stream(source):
        return [source]
    if isinstance(source, (str, bytes, bytearray, memoryview, os.PathLike)) or not isinstance(source, Iterable):
        return [listing_of(path_text(source), conventions())]
    return [listing for part in source for listing in listings_of(part)]


def gathered(listings: Sequence[Listing | Stream]) -> Gathered:
    """Join listings, and warn of their gaps and of what else a folder has."""
    if len(listings) == 1 and not _is_chosen(listings[0]):
        (only,) = listings
        return Gathered([only.name if isinstance(only, Listing) else only])
    from dynmsg._documents.opening.gaps import distinct_files, gaps_in

    sources, gaps = distinct_files(listings)
    chosen = [listing for listing in listings if isinstance(listing, Listing)]
    gaps += gaps_in(chosen, {source for source in sources if isinstance(source, str)}, conventions())
    distinct_gaps = tuple(dict.fromkeys(gaps))
    for gap in distinct_gaps:
        foretell("incomplete", None, gap)
    return Gathered(sources, distinct_gaps)


def expanded(source: object) -> list[str | Stream]:
    """Return the files and streams for a path, a pattern, a folder, a URL or a stream, or for a list of these."""
    return gathered(listings_of(source)).sources


def _is_chosen(listing: Listing | Stream) -> bool:
    return isinstance(listing, Listing) and (listing.is_folder or listing.is_pattern)
