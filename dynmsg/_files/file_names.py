"""What a file's name says about its content."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from dynmsg._errors import ArgumentValueError
from dynmsg._files.file_formats import BINARY, COMPRESSIONS, FORMATS, LOGS, Compression, Format, choice
from dynmsg._files.storage.url_forms import base_name

# Compressions and archives that dynmsg does not write.
_FOREIGN_SUFFIXES = (
    *("lzma", "lz", "lz4", "lzo", "sz", "br", "brotli", "z"),
    *("deflate", "bgz", "zip", "7z", "rar", "tar", "tgz", "tbz2", "txz"),
)
# The compression that such a suffix stands for in Hadoop and elsewhere. It must be asked for, since they are ambiguous.
_MEANT_BY_FOREIGN = {".deflate": "zlib", ".z": "zlib"}
# By suffix, the formats that only `get` writes.
EXPORT_SUFFIXES = {"csv": "csv", "parquet": "parquet", "pq": "parquet", "npy": "npy"}
# Formats that dynmsg never writes. Only a bytes value can be such a file's content.
_OTHER_FORMATS = (
    *("safetensors", "npz", "gguf", "h5", "hdf5", "keras", "tflite", "ort", "pt", "pth", "pkl", "pickle", "joblib"),
    *("tsv", "xls", "xlsx", "ods", "arrow", "feather", "orc", "avro", "sqlite", "db", "msgpack", "cbor", "bson"),
    *("proto", "py", "pyi", "xml", "html", "htm", "toml", "ini", "md", "pdf", "docx", "ipynb", "whl", "jar"),
    *("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "svg", "wav", "mp3", "flac", "mp4"),
)
# Suffixes that promise no more than text, or binary data.
_ANY_TEXT = ("txt", "config")
_ANY_BINARY = ("bin",)


class Conventions(NamedTuple):
    """What a community calls its files, and which types it keeps in them. Types that a schema lacks are passed over.

    Attributes:
        files: A lower-case pattern for a file's name, with the format (or None) and the type that it implies.
        other_files: A pattern for the name of a file that is not protobuf, with what it is.
        folder_files: The files that stand for the folder that holds them, best first.
        likely_messages: The types that files of one message usually hold. The first of them wins a tie.
        likely_records: The same for streams.
        telltales: Strings that the community's data often has and other data seldom. They confirm a likely type.
        own_formats: The formats that are the community's own, and confirm a likely type too.
        types_with_links: The types whose messages may name files beside their own. They remember their folder.
        packages: The community's protobuf packages. A likely type wins no tie against a type from any other.
    """

    files: Sequence[tuple[str, str | None, str]]
    other_files: Sequence[tuple[str, str]]
    folder_files: Sequence[str]
    likely_messages: Sequence[str]
    likely_records: Sequence[str]
    telltales: Sequence[str] = ()
    own_formats: Sequence[str] = ()
    types_with_links: Sequence[str] = ()
    packages: Callable[[], Container[str]] = frozenset


class Hints:
    """What a file's name suggests. Each attribute is None if the name does not tell.

    Attributes:
        format, compression: As the options spell them.
        packing: All the suffixes for compressions and archives, such as `.tar.gz`; empty if there are none.
        type: A full name.
        other: What the file is, if it is not protobuf.
    """

    def __init__(self, path: str, conventions: Conventions) -> None:
        name, suffix, packings = _parts_of(path)
        self.packing = "".join(f".{packing}" for packing in packings)
        self.compression = _entry_for(packings[-1], COMPRESSIONS) if packings else None
        self.format = _entry_for(suffix, FORMATS)
        self.type: str | None = None
        for pattern, usual_format, usual_type in conventions.files:
            if fnmatchcase(name, pattern):
                self.format = self.format or usual_format
                self.type = usual_type
                break
        self.path = path
        self.conventions = conventions
        self._name = name

    @property
    def other(self) -> str | None:
        for pattern, what in self.conventions.other_files:
            if fnmatchcase(self._name, pattern):
                return what
        return None

    def suits(self, compression: str) -> bool:
        """Say whether the name has a suffix of a compression."""
        suffixes = COMPRESSIONS[compression].suffixes.split()
        return self.packing[1:] in suffixes or compression == _MEANT_BY_FOREIGN.get(self.packing)

    def compression_to_write(self, given: str | None = None) -> str | None:
        """Return the compression that is given or that the name asks for. Refuse one that contradicts the name."""
        if not self.packing:
            return given
        named = _entry_for(self.packing[1:], COMPRESSIONS)
        if given is None and named:
            return named
        if given is not None and self.suits(given):
            return given
        if named:
            raise ArgumentValueError(f"the name says {named}, but the compression is {given}", file=self.path)
        usual = ", ".join({f".{entry.suffixes.split()[0]}": None for entry in COMPRESSIONS.values() if entry.suffixes})
        raise ArgumentValueError(f"cannot write {self.packing}: name it one of {usual}", file=self.path)


def refuse_contradicting_name(path: str, format: str | None) -> None:
    """Refuse to write a format under a suffix that says another.

    `format` is one of `FORMATS` or `EXPORT_SUFFIXES`; any other word, such as `table`, stands for plain text. None
    stands for a bytes value, which may be anything.
    """
    if format is None or suits_name(path, format):
        return
    suffix = _parts_of(path).suffix
    if suffix in _OTHER_FORMATS:
        raise ArgumentValueError(f"cannot write .{suffix}: give the output another suffix", file=path)
    if format in FORMATS:
        refuse_export_name(path)
    named = EXPORT_SUFFIXES.get(suffix) or _entry_for(suffix, FORMATS)
    raise ArgumentValueError(f"the name says {named}, but the content would be {format}", file=path)


def refuse_export_name(path: str) -> None:
    """Refuse to write whole messages under the name of a table or an array."""
    if named := EXPORT_SUFFIXES.get(_parts_of(path).suffix):
        reason = f"the name says {named}, which holds values and not messages: get (in Python, export) writes those"
        raise ArgumentValueError(reason, file=path)


def encoded_form(
    named: Hints | None, format: str | None, compression: str | None, encoding: object, is_stream: bool
) -> tuple[str, str, str | None]:
    """Settle an output in base64 or hex: its format, its compression, and the encoding around those two, if any.

    Binary records become a log, which has its compression outside. So does a message under a name such as `.gz`.
    """
    log = LOGS[choice("encoding", encoding, LOGS)]
    if named:
        refuse_contradicting_name(named.path, log.encoding)
        compression = named.compression_to_write(compression)
    is_packed = bool(named and named.packing)
    if format == log.name or (format in (None, BINARY.name) and (is_stream or is_packed)):
        return log.name, compression or "none", None
    if is_packed or (format and FORMATS[choice("format", format, FORMATS)].encoding):
        reason = f"{format} in {log.encoding} cannot be written {'under this name' if is_packed else 'at all'}"
        raise ArgumentValueError(reason, file=named.path if named else None)
    return format or BINARY.name, compression or "none", log.encoding


def suits_name(path: str, format: str) -> bool:
    """Say whether a file's suffix has nothing against a format."""
    suffix = _parts_of(path).suffix
    entry = FORMATS.get(format)
    if entry and entry.encoding:  # To other programs, it is plain text.
        entry = None
    is_text = entry.is_text if entry else format not in ("parquet", "npy")
    if suffix in _ANY_TEXT or suffix in _ANY_BINARY:
        return is_text == (suffix in _ANY_TEXT)
    if suffix in EXPORT_SUFFIXES:
        return EXPORT_SUFFIXES[suffix] == format
    named = FORMATS.get(_entry_for(suffix, FORMATS) or "")
    if named is None:
        return suffix not in _OTHER_FORMATS
    if entry is not None and named.is_single:  # A suffix such as .pb or .json leaves the framing open.
        return entry.syntax is named.syntax
    return entry is named


class _NameParts(NamedTuple):
    name: str  # In lower case, and without the suffixes of our compressions.
    suffix: str  # The one for the format.
    packings: list[str]  # The suffixes for compressions and archives.


def _parts_of(path: str) -> _NameParts:
    """Take a file's name apart.

    A shard's number may follow any suffix, as in train.tfrecord-00001-of-00010.gz and train.tfrecord.gz.1.
    """
    stem, *suffixes = base_name(path).lower().split(".")
    packings: list[str] = []
    for index in reversed(range(len(suffixes))):
        word = re.split("-|_(?=[0-9]|part|shard)", suffixes[index])[0]
        compression = _entry_for(word, COMPRESSIONS)
        if compression:
            suffixes[index] = suffixes[index].removeprefix(word)
        else:
            suffixes[index] = "." + suffixes[index]
        if compression or word in _FOREIGN_SUFFIXES:
            packings.insert(0, word)
        elif not (word.isdigit() or word in ("part", "shard")):
            return _NameParts(".".join([stem, *suffixes[:index]]) + "".join(suffixes[index:]), word, packings)
    return _NameParts(stem + "".join(suffixes), "", packings)


def are_siblings(one: str, other: str) -> bool:
    """Say whether two paths differ only in their numbers, and perhaps their compression, as those of shards do."""
    first, second = _without_compression(one), _without_compression(other)
    return first != second and re.split("[0-9]+", first) == re.split("[0-9]+", second)


def _without_compression(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), _parts_of(path).name)


def _entry_for(suffix: str, table: Mapping[str, Format | Compression]) -> str | None:
    """Return the name of the format or the compression that has a suffix."""
    for name, entry in table.items():
        if suffix in entry.suffixes.split():
            return name
    return None
