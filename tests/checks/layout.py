"""Check that editing the text, JSON and YAML files of a corpus keeps their layout.

Usage: python tests/checks/layout.py SHARED_DIR, where SHARED_DIR/corpus/manifest.json lists the files.

Setting any one scalar must change only that value's bytes. Seeded random sets, appends and deletes must keep every
comment outside what they delete. google.protobuf's own parser must read the result of each run of them.
"""

from __future__ import annotations

import json
import random
import re
import sys
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from google.protobuf import text_format

import dynmsg
from dynmsg._formats.text import text_in, text_out

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from random_edits import check_edit, check_scalar_set, random_edit, scalar_places, spelled, with_scalar_set
from random_trees import SYNTAXES

MOST_SCALARS = 1000  # A file with more has a sample of them set.
RUNS, EDITS_IN_A_RUN = 10, 10


def check_with_peer(text: str, wanted: Any) -> None:
    pool = wanted.DESCRIPTOR.file.pool
    read = text_format.Parse(text, type(wanted)(), descriptor_pool=pool)
    assert text_out.render(read) == text_out.render(wanted), "google.protobuf reads another message"


def problems(name: str, source: str, raw: Any) -> Iterator[str]:
    rng, found = random.Random(name), scalar_places(raw)
    chosen = rng.sample(found, min(len(found), MOST_SCALARS))
    for place in chosen:
        try:
            check_scalar_set(source, with_scalar_set(rng, raw, place))
        except (AssertionError, dynmsg.Error) as error:
            yield f"setting {spelled(place)}: {error}"
    for run in range(RUNS):
        text, old = source, raw
        try:
            for _ in range(EDITS_IN_A_RUN):
                new, deleted = random_edit(rng, old)
                text, old = check_edit(text, old, new, deleted), new
            check_with_peer(text, old)
        except (AssertionError, dynmsg.Error, text_format.ParseError) as error:
            yield f"run {run} of random edits: {error}"
    print(f"{name}: {len(chosen)} of {len(found)} scalars, {RUNS * EDITS_IN_A_RUN} random edits")


def tree_problems(name: str, source: str, raw: Any, syntax: str) -> Iterator[str]:
    """Edit JSON or YAML. Setting a number must change one line, and no edit may have to print the file afresh."""
    rng, options = random.Random(name), {"ignore_unknown": True}
    parse, rewrite = SYNTAXES[syntax]
    fields = ((place, place[-1][0].value_field) for place in scalar_places(raw))
    numbers = [
        place for place, field in fields if field.kind in ("integer", "bool", "enum") and not field.owner.well_known
    ]
    for place in rng.sample(numbers, min(len(numbers), EDITS_IN_A_RUN)):
        lines = rewrite(source, with_scalar_set(rng, raw, place), **options).splitlines()
        changed = sum(a != b for a, b in zip_longest(source.splitlines(), lines))
        if changed != 1 and not re.search(r"[:-] [&*]\w", source):
            yield f"setting {spelled(place)} changes {changed} lines"
    for _ in range(EDITS_IN_A_RUN):
        new, deleted = random_edit(rng, raw)
        try:
            source = rewrite(source, new, keep_zeros=not deleted, **options)
        except dynmsg.EncodeError as error:
            if "cannot be made in the YAML" in error.reason or "the edited JSON" in error.reason:
                yield str(error)
        raw = parse(source, type(raw), **options)


def trees_failing(corpus: Path) -> int:
    kinds = (
        ("envoy/*.yaml", "xds", "envoy.config.bootstrap.v3.Bootstrap"),
        *(
            (f"otlp/{name}.json", "opentelemetry", type_name)
            for name, type_name in (("trace", "TracesData"), ("metrics", "MetricsData"), ("logs", "LogsData"))
        ),
    )
    count = failed = 0
    for pattern, schema_name, type_name in kinds:
        schema = dynmsg.load(corpus / "public" / "schemas" / f"{schema_name}.binpb")
        for path in sorted((corpus / "public").glob(pattern)):
            document = dynmsg.open(path, type_name, schema=schema, ignore_unknown=True)
            raw = dynmsg.to_protobuf(document.message)
            found = list(tree_problems(path.name, path.read_bytes().decode("utf-8-sig"), raw, document.format))
            count, failed = count + 1, failed + bool(found)
            for problem in found:
                print(f"FAIL {path.name}: {problem}")
    print(f"{count - failed} of {count} JSON and YAML files keep their layout")
    return failed if count else 1


def main(shared: str) -> int:
    corpus = Path(shared, "corpus")
    entries = json.loads((corpus / "manifest.json").read_bytes())
    texts = [entry for entry in entries if (entry["format"], entry["expect"]) == ("text", "ok")]
    failed = 0
    for entry in texts:
        name = entry["schema"]
        schema: Any = dynmsg.bundled(name) if name == "tensorflow" else dynmsg.load(corpus / name)
        source = (corpus / entry["path"]).read_bytes().decode("utf-8-sig")
        raw = text_in.parse(source, type(dynmsg.to_protobuf(schema[entry["type"]]())))
        found = list(problems(entry["path"], source, raw))
        failed += bool(found)
        for problem in found:
            print(f"FAIL {entry['path']}: {problem}")
    print(f"{len(texts) - failed} of {len(texts)} text files keep their layout")
    return 1 if trees_failing(corpus) or failed or not texts else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
