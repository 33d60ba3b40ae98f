"""Check that every file of a corpus behaves as its manifest says.

Usage: python tests/checks/corpus.py SHARED_DIR, where SHARED_DIR/corpus/manifest.json lists the files.
"""

from __future__ import annotations

import io
import json
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2

import dynmsg
from dynmsg._documents.opening.inputs import open_input
from dynmsg._files.read_options import ReadOptions

Entry = dict[str, Any]

MESSAGE_FORMATS = ("binary", "text", "json", "yaml")
STREAM_FORMATS = ("tfrecord", "delimited", "jsonl", "yaml")


class Outcome:
    """The messages, the warnings and the error of one attempt."""

    def __init__(self, attempt: Callable[[], Iterator[dynmsg.Message]]) -> None:
        self.messages: list[dynmsg.Message] = []
        self.error: dynmsg.Error | None = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                for message in attempt():
                    self.messages.append(message)
            except dynmsg.Error as error:
                self.error = error
        self.warnings = "\n".join(str(warning.message) for warning in caught)


class Corpus:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.entries: dict[str, Entry] = {e["path"]: e for e in json.loads((root / "manifest.json").read_bytes())}
        self.schema = cache(self._load)

    def _load(self, name: str | None) -> dynmsg.Schema:
        if name is None:
            files = descriptor_pb2.FileDescriptorSet()
            descriptor_pb2.DESCRIPTOR.CopyToProto(files.file.add())
            return dynmsg.load(files)
        return dynmsg.bundled(name) if name == "tensorflow" else dynmsg.load(self.root / name)

    def read(self, entry: Entry) -> Outcome:
        """Read a file with exactly the type, format and compression that the manifest gives."""
        path, name = self.root / entry["path"], entry["type"]
        options = {
            "schema": self.schema(entry["schema"]),
            "format": entry["format"],
            "compression": entry["compression"],
        }
        if entry["format"] in MESSAGE_FORMATS:
            return Outcome(lambda: iter([dynmsg.read(path, name, **options)]))
        return Outcome(lambda: dynmsg.read_records(path, name, **options))

    def problems(self, entry: Entry) -> Iterator[str]:
        outcome = self.read(entry)
        if entry.get("role") == "schema":
            yield from self.as_expected(entry, Outcome(lambda: self.loaded(entry)))
        else:
            yield from self.as_expected(entry, outcome)
        if len(outcome.messages) != entry["records"]:
            yield f"{len(outcome.messages)} records, not {entry['records']}"
        if "same_as" in entry and outcome.messages != self.read(self.entries[entry["same_as"]]).messages:
            yield f"differs from {entry['same_as']}"
        is_ordinary = entry["expect"] == "ok" and entry["path"].startswith(("made/", "public/"))
        if is_ordinary or "actual_type" in entry or "actual_format" in entry:
            yield from self.detected(entry)
        if entry["expect"] == "ok" and "warn" not in entry:
            yield from round_trips(outcome.messages, self.schema(entry["schema"]))
        if is_ordinary and "warn" not in entry:
            yield from self.written(entry)

    def written(self, entry: Entry) -> Iterator[str]:
        """Convert a sound file and replace a copy of it, with its type detected and with no loss allowed."""
        path = self.root / entry["path"]
        schema = None if entry["schema"] in (None, "tensorflow") else self.schema(entry["schema"])
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copyfile(path, Path(folder, path.name))
            try:
                dynmsg.open(path, schema=schema).convert(Path(folder, "converted.jsonl"))
                dynmsg.open(copy, schema=schema).apply(dynmsg.compact).save()
            except dynmsg.Error as error:
                yield f"not written: {error}"

    def loaded(self, entry: Entry) -> Iterator[dynmsg.Message]:
        dynmsg.load(self.root / entry["path"])
        return iter(())

    def as_expected(self, entry: Entry, outcome: Outcome) -> Iterator[str]:
        if (outcome.error is None) != (entry["expect"] == "ok"):
            yield f"expected {entry['expect']}, got {outcome.error or 'no error'}"
        elif outcome.error:
            said = str(outcome.error)
            path = str(self.root / entry["path"])
            if Path(path).name not in said:
                yield f"the error does not name the file: {said}"
            said = said.replace(path, "")
            yield from (f"the error lacks {fact!r}: {said}" for fact in entry["must_name"] if fact not in said)
        else:
            said = outcome.warnings.replace(str(self.root / entry["path"]), "")
            yield from (f"no warning has {fact!r}: {said}" for fact in entry.get("warn", ()) if fact not in said)
            if said and "warn" not in entry:
                yield f"unexpected warning: {said}"

    def detected(self, entry: Entry) -> Iterator[str]:
        """Detect from the schema alone: once with the file's name, and once without."""
        path = self.root / entry["path"]
        wanted = (
            entry.get("actual_type", entry["type"]),
            entry.get("actual_format", entry["format"]),
            entry["compression"],
        )
        for file in (path, io.BytesIO(path.read_bytes())):
            try:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    schema = None if entry["schema"] in (None, "tensorflow") else self.schema(entry["schema"])
                    with open_input(file, options=ReadOptions(schema=schema)) as opened:
                        name = next(iter(opened)).getDescriptorForType().full_name
            except dynmsg.Error as error:
                if file is not path and wanted[0] in getattr(error, "candidates", ()):
                    print(f"{entry['path']}: ambiguous without its name: {error.reason}")
                else:
                    yield f"not detected: {error}"
                continue
            if (found := (name, opened.format, opened.compression)) != wanted:
                yield f"{opened.name} is detected as {found}"
            if caught and file is path and not ("warn" in entry or entry["path"].startswith("awkward/")):
                yield f"detection warns: {caught[0].message}"


def round_trips(messages: list[dynmsg.Message], schema: dynmsg.Schema) -> Iterator[str]:
    for format in MESSAGE_FORMATS:
        if not all(m == dynmsg.decode(dynmsg.encode(m, format=format), type(m), format=format) for m in messages):
            yield f"changes on its way through {format}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records")
        for format in STREAM_FORMATS if len(messages) > 1 else ():
            dynmsg.write_records(path, messages, format=format)
            if list(dynmsg.read_records(path, schema=schema)) != messages:
                yield f"changes on its way through a {format} stream"


def main(shared: str) -> int:
    warnings.simplefilter("error")
    corpus = Corpus(Path(shared, "corpus"))
    failed = 0
    for path, entry in corpus.entries.items():
        try:
            problems = list(corpus.problems(entry))
        except (dynmsg.Error, Warning) as error:
            problems = [f"{type(error).__name__}: {error}"]
        failed += bool(problems)
        for problem in problems:
            print(f"FAIL {path}: {problem}")
    print(f"{len(corpus.entries) - failed} of {len(corpus.entries)} files behave as the manifest says")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
