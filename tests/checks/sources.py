"""Check that every schema of a corpus, and each bundled one, prints as source that protoc compiles to the same.

Usage: python tests/checks/sources.py SHARED_DIR, where the schemas lie in SHARED_DIR/corpus/*/schemas.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dynmsg

sys.path.insert(0, str(Path(__file__).parents[1]))
from recompiling import comments, differing_files, protoc


def schemas(corpus: Path) -> Iterator[tuple[str, dynmsg.Schema]]:
    for name, pack in dynmsg.packs().items():
        yield name, pack.schema
    entries = json.loads((corpus / "manifest.json").read_bytes())
    unsound = {corpus / entry["path"] for entry in entries if entry["expect"] == "error"}
    for path in sorted(set(corpus.glob("*/schemas/*")) - unsound):
        yield path.relative_to(corpus).as_posix(), dynmsg.load(path)


def faults(schema: dynmsg.Schema) -> list[str]:
    original = schema.descriptor_set()
    with tempfile.TemporaryDirectory() as folder:
        try:
            dynmsg.write_schema(folder, schema, format="proto")
            again = protoc(folder, [file.name for file in original.file])
        except (dynmsg.Error, AssertionError) as error:
            return [str(error)]
    found = [f"{name} compiles to another descriptor" for name in differing_files(original, again)]
    compiled = {file.name: file for file in again.file}
    for file in original.file:
        if lost := comments(file) - comments(compiled[file.name]):
            found.append(f"{file.name} loses {len(lost)} comments, such as {min(lost)}")
    return found


def main(shared: str) -> int:
    schema_count = file_count = failures = 0
    for name, schema in schemas(Path(shared, "corpus")):
        schema_count += 1
        file_count += len(schema.descriptor_set().file)
        for fault in faults(schema):
            failures += 1
            print(f"{name}: {fault}")
    print(f"{file_count} files of {schema_count} schemas compiled again, with {failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
