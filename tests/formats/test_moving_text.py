"""Comments and skipped names stay with their element, whatever an edit does to the elements around it."""

import io
import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pytest
import random_texts
import random_trees
import yaml
from random_messages import ZOO_TYPES, random_message, zoo_class

import dynmsg

SCHEMA = """
syntax = "proto3";
import "google/protobuf/any.proto";
import "google/protobuf/struct.proto";
message Bed { int32 size = 1; repeated Bed parts = 2; Bed left = 3; Bed right = 4; }
message Plot {
  string name = 1;
  repeated Bed beds = 2;
  repeated Bed spare = 3;
  map<string, Bed> named = 4;
  Bed best = 5;
  repeated int32 rows = 6;
  google.protobuf.Any extra = 7;
  google.protobuf.Struct notes = 8;
  string owner = 9;
}
"""


@pytest.fixture(scope="module")
def Plot(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "plot.proto"
    path.write_text(SCHEMA)
    return dynmsg.load(path)["Plot"]


@pytest.fixture
def edited(Plot, folder):
    """Edit a text in place, by statements or by a function of the message."""

    def edited(suffix, text, *edits):
        path = folder / f"plot.{suffix}"
        path.write_text(text)
        document = dynmsg.open(path, Plot, ignore_unknown=True)
        (document.apply(edits[0]) if callable(edits[0]) else document.edit(*edits)).save()
        return path.read_text()

    return edited


@dataclass
class Bed:
    """The oracle's element. `tag` is in a skipped name and in its comments; a copy has only the inner comment."""

    size: int
    tag: str | None = None
    is_copy: bool = False


def spelled(suffix, lists):
    if suffix in ("json", "jsonl"):
        plain = {name: [{"size": bed.size, "tag": bed.tag} for bed in beds] for name, beds in lists.items()}
        return json.dumps(plain, indent=2 if suffix == "json" else None) + "\n"
    text = 'name: "plot"\n'
    for name, beds in lists.items():
        text += f"{name}:\n" if suffix == "yaml" else ""
        for bed in beds:
            size, tag = bed.size, bed.tag
            if suffix == "yaml":
                text += f"# above {tag}\n- size: {size}  # inside {tag}\n  tag: {tag}  # after {tag}\n"
            else:
                text += f'# above {tag}\n{name} {{\n  size: {size}  # inside {tag}\n  tag: "{tag}"\n}}  # after {tag}\n'
    return text


def read_back(suffix, text):
    """Return each list's sizes and tags."""
    if suffix != "txtpb":
        plain = yaml.safe_load(text)
        return {name: [(bed["size"], bed.get("tag")) for bed in plain[name]] for name in ("beds", "spare")}
    found = {"beds": [], "spare": []}
    for name, size, tag in re.findall(r'(beds|spare) \{\s*size: (\d+)[^\n]*\s*(?:tag: "(\w+)")?', text):
        found[name].append((int(size), tag or None))
    return found


def random_statement(rng, lists):
    """Return a statement, and do what it says to the lists."""
    name, other = rng.sample(sorted(lists), 2)
    beds, others, size = lists[name], lists[other], rng.randint(1, 3)
    index, second, far = rng.randrange(len(beds)), rng.randrange(len(beds)), rng.randrange(len(others))
    kind = rng.choice(["set", "insert", "append", "merge", "reorder", "reorder", "copy", "replace", "delete", "move"])
    if kind == "insert":
        beds.insert(index, Bed(size))
        return f"insert {name}[{index}] = {{size: {size}}}"
    if kind == "append":
        beds.append(Bed(size))
        return f"{name} += {{size: {size}}}"
    if kind == "reorder":
        beds.insert(second, beds.pop(index))
        return f"move {name}[{index}] to {name}[{second}]"
    if kind == "copy":
        others[far] = replace(beds[index], is_copy=True)
        return f"copy {name}[{index}] to {other}[{far}]"
    if kind == "replace":
        beds[index] = Bed(size)
        return f"{name}[{index}] = {{size: {size}}}"
    if kind == "delete" and len(beds) > 1:
        del beds[index]
        return f"del {name}[{index}]"
    if kind == "move" and len(beds) > 1:
        others[far] = beds.pop(index)
        return f"move {name}[{index}] to {other}[{far}]"
    beds[index].size = size
    return f"{name}[{index}] *= {{size: {size}}}" if kind == "merge" else f"{name}[{index}].size = {size}"


@pytest.mark.parametrize("suffix", ["txtpb", "yaml", "json", "jsonl"])
def test_random_statements_agree_with_a_list_in_python(edited, suffix):
    for seed in range(60):
        rng = random.Random(seed)
        lists = {name: [Bed(rng.randint(1, 3), f"{name}{index}") for index in range(4)] for name in ("beds", "spare")}
        before = spelled(suffix, lists)
        statements = [random_statement(rng, lists) for _ in range(rng.randint(1, 9))]
        after = edited(suffix, before, *statements, "owner = me")
        context = seed, statements, after
        expected = {name: [(bed.size, bed.tag) for bed in beds] for name, beds in lists.items()}
        assert read_back(suffix, after) == expected, context
        if suffix not in ("txtpb", "yaml"):
            continue
        for bed in lists["beds"] + lists["spare"]:
            if bed.tag and not bed.is_copy:
                own = rf"# above {bed.tag}\n.*\n?.*size: {bed.size}  # inside {bed.tag}\n.*\n?.*# after {bed.tag}\b"
                assert re.search(own, after), context
        assert after.count("# above") == 8, context


CASES = [
    ("txtpb", "rows: 1  # one\nrows: 2  # two\n", ["rows[0] = 2", "rows[1] = 3"], "rows: 2  # one\nrows: 3  # two\n"),
    ("yaml", "rows:\n- 1  # one\n- 2  # two\n", ["move rows[0] to rows[1]"], "rows:\n- 2  # two\n- 1  # one\n"),
    ("yaml", "rows:\n- 1  # one\n- 2  # two\n", ["rows = [2, 1]"], "rows:\n- 2  # two\n- 1  # one\n"),
    (
        "txtpb",
        "rows: [\n  1,  # one\n  2  # two\n]\n",
        ["move rows[0] to rows[1]"],
        "rows: [\n  2,  # two\n  1  # one\n]\n",
    ),
    (
        "yaml",
        "rows: [\n  # one\n  1,\n  2\n]\n",
        ["insert rows[0] = 5"],
        "rows: [\n  5,\n  # one\n  1,\n  2\n]\n",
    ),
    (
        "txtpb",
        "# proto-message: Plot\n# a\nbeds { size: 1 }\n# b\nbeds { size: 2 }\n",
        ["move beds[1] to beds[0]"],
        "# proto-message: Plot\n# b\nbeds { size: 2 }\n# a\nbeds { size: 1 }\n",
    ),
    (
        "txtpb",
        "# a\nbeds { size: 1 }\n# b\nbeds { size: 2 }\n",
        ["insert beds[0] = {size: 3}"],
        "beds { size: 3 }\n# a\nbeds { size: 1 }\n# b\nbeds { size: 2 }\n",
    ),
    (
        "txtpb",
        "# The heading.\nbeds { size: 1 }\nbeds { size: 2 }\n",
        ["move beds[1] to beds[0]"],
        "# The heading.\nbeds { size: 2 }\nbeds { size: 1 }\n",
    ),
    ("yaml", "name: a  # who\nrows: [1]\n", ["move name to owner"], "rows: [1]\nowner: a  # who\n"),
    (
        "yaml",
        "named:\n  # first\n  a: {size: 1, new: x}  # one\n  b: {}\n",
        ['move named["a"] to named["c"]'],
        "named:\n  b: {}\n  # first\n  c: {size: 1, new: x}  # one\n",
    ),
    (
        "txtpb",
        'name: "p"\n# first\nnamed {\n  key: "a"\n  value {\n    new: 1  # one\n  }\n}\n',
        ['move named["a"] to best'],
        'name: "p"\n# first\nbest {\n  new: 1  # one\n}\n',
    ),
    (
        "yaml",
        "beds:\n- new: 1  # one\n  other: 2\n- size: 2\n",
        ["move beds[0] to best.left"],
        "beds:\n- size: 2\nbest:\n  left:\n    new: 1  # one\n    other: 2\n",
    ),
    (
        "txtpb",
        "beds { size: 1 new: 1 }  # one\nbeds { size: 2 }  # two\n",
        ["move beds to spare"],
        "spare { size: 1 new: 1 }  # one\nspare { size: 2 }  # two\n",
    ),
    (
        "json",
        '{"beds": [{"size": 1, "new": 1}], "name": "p"}',
        ["move beds to spare"],
        '{"name": "p", "spare": [{"size": 1, "new": 1}]}',
    ),
    (
        "json",
        '{"best": {"left": {"a": 1, "left": {"size": 1, "b": 2}}}}',
        ["move ..(Bed).left to ..(Bed).right"],
        '{"best": {"right": {"a": 1, "right": {"size": 1, "b": 2}}}}',
    ),
    (
        "yaml",
        "extra:\n  '@type': x/Bed\n  parts:\n  - size: 1  # one\n  - size: 2  # two\n",
        ["move extra.(Bed).parts[0] to extra.(Bed).parts[1]"],
        "extra:\n  '@type': x/Bed\n  parts:\n  - size: 2  # two\n  - size: 1  # one\n",
    ),
    (
        "txtpb",
        "extra { [x/Bed] {\n  parts { size: 1 }  # one\n  parts { size: 1 }  # two\n} }\n",
        ["del extra.(Bed).parts[0]"],
        "extra { [x/Bed] {\n  # one\n  parts { size: 1 }  # two\n} }\n",
    ),
    (
        "yaml",
        "notes:\n  list:\n  - a  # one\n  - b  # two\n",
        ["move notes.list[0] to notes.list[1]"],
        "notes:\n  list:\n  - b  # two\n  - a  # one\n",
    ),
    (
        "yaml",
        "best: &usual {size: 1}\nbeds:\n- <<: *usual  # one\n  new: 1\n- size: 2\n",
        ["move beds[0] to beds[1]"],
        "best: &usual {size: 1}\nbeds:\n- size: 2\n- <<: *usual  # one\n  new: 1\n",
    ),
    (
        "yaml",
        "beds:\n- size: 1  # one\n  new: 1\nspare: [{size: 2}]\n",
        ["move beds[0] to spare[0]"],
        "# one\nspare: [{size: 1, new: 1}]\n",
    ),
    (
        "yaml",
        "beds:\n- size: 1\n  # more\n- size: 2\n",
        ["insert beds[1] = {size: 3}"],
        "beds:\n- size: 1\n  # more\n- size: 3\n- size: 2\n",
    ),
    (
        "yaml",
        "name: p\nbest:\n  size: 1  # one\n  left: {}\n",
        ["del best.size", "del best.left"],
        "name: p\n# one\nbest: {}\n",
    ),
    (
        "yaml",
        "# Keep.\nname: |+  # too\n  a\nrows: [1]\n\nowner: b\n",
        ["del rows"],
        '# Keep.\nname: "a\\n"  # too\n\nowner: b\n',
    ),
    ("yaml", "beds:\n- size: 1  # one\n- size: 2  # two\n", ["del beds[1]"], "beds:\n- size: 1  # one\n"),
    ("json", '{"best": {"size": 1, "secret": 1}, "new": 2}', ["best = {size: 2}"], '{"best": {"size": 2}, "new": 2}'),
    (
        "yaml",
        "name: a\n---\nrows:\n- 1  # one\n- 2  # two\n",
        ["move rows[0] to rows[1]"],
        "name: a\n---\nrows:\n- 2  # two\n- 1  # one\n",
    ),
]


@pytest.mark.parametrize(("suffix", "before", "statements", "after"), CASES)
def test_a_value_takes_its_text_along(edited, suffix, before, statements, after):
    assert edited(suffix, before, *statements) == after


def test_a_patch_that_reorders_and_changes(edited, Plot):
    old, new = (Plot(beds=[{"size": size} for size in sizes]) for sizes in ([1, 2, 3], [3, 1, 2]))
    patch = dynmsg.diff(old, new, keys={"beds": "size"})
    after = edited("yaml", "beds:\n- size: 1  # a\n- size: 2  # b\n- size: 3  # c\n", patch, "beds[0].size = 4")
    assert after == "beds:\n- size: 4  # c\n- size: 1  # a\n- size: 2  # b\n"


TWO = "beds:\n- size: 1  # one\n  new: a\n- size: 2  # two\n  new: b\n"


def test_builders_tell_which_element_is_which(edited):
    def grown(plot):
        builder = plot.toBuilder()
        for bed in builder.getBedsBuilderList():
            bed.setSize(bed.size + 1)
        return builder.build()

    def swapped(plot):
        first, second = plot.beds
        return plot.toBuilder().setBeds(0, second).setBeds(1, first.toBuilder().setSize(7)).build()

    assert edited("yaml", TWO, grown) == "beds:\n- size: 2  # one\n  new: a\n- size: 3  # two\n  new: b\n"
    assert edited("yaml", TWO, swapped) == "beds:\n- size: 2  # two\n  new: b\n- size: 7  # one\n  new: a\n"
    rows = edited(
        "txtpb", "rows: 1  # one\nrows: 2  # two\n", lambda p: p.toBuilder().setRows(0, 2).setRows(1, 3).build()
    )
    assert rows == "rows: 2  # one\nrows: 3  # two\n"


def test_a_fresh_message_is_matched_by_content(edited, Plot):
    swapped = edited("yaml", TWO, lambda _: Plot(beds=[{"size": 2}, {"size": 1}]))
    assert swapped == "beds:\n- size: 2  # two\n  new: b\n- size: 1  # one\n  new: a\n"
    moved = edited("yaml", TWO, lambda _: Plot(beds=[{"size": 2}], best={"size": 1}))
    assert moved == "beds:\n- size: 2  # two\n  new: b\nbest:\n  size: 1  # one\n  new: a\n"


@pytest.mark.parametrize("suffix", ["txtpb", "yaml", "json"])
@pytest.mark.parametrize(("old", "new"), [([1, 2], [2, 3]), ([1, 1], [1])])
def test_a_guess_that_may_drop_skipped_names_is_refused(edited, Plot, folder, suffix, old, new):
    before = spelled(suffix, {"beds": [Bed(size, f"bed{index}") for index, size in enumerate(old)]})
    with pytest.raises(dynmsg.LossError, match="no field 'tag'") as refusal:
        edited(suffix, before, lambda _: Plot(beds=[{"size": size} for size in new]))
    assert refusal.value.kind == "unknown"
    assert (folder / f"plot.{suffix}").read_text() == before


def test_other_numbers_are_no_move_but_other_names_are(edited, Plot):
    assert edited("yaml", "rows:\n- 1  # a\n- 2  # b\n", "rows = [2, 4]") == "rows:\n- 2  # a\n- 4  # b\n"
    before = "beds:\n- size: 1  # a\n- size: 2  # b\n"
    after = edited("yaml", before, lambda plot: dynmsg.edit(plot, "beds[0].size = 2", "beds[1].size = 4"))
    assert after == "beds:\n- size: 2  # a\n- size: 4  # b\n"
    assert (
        edited("yaml", "notes:\n  k:\n  - x\n  - y  # b\n", "notes.k = [y, z]") == "notes:\n  k:\n  - y  # b\n  - z\n"
    )


NOTE = re.compile(r"# ?note ?\d+")


def long_lists(message, path=""):
    """Yield the path and the length of each list in a message that has several elements."""
    for descriptor, value in message.getAllFields().items():
        is_map = descriptor.message_type and descriptor.message_type.GetOptions().map_entry
        step = f"{path}.({descriptor.full_name})" if descriptor.is_extension else f"{path}.{descriptor.name}"
        if isinstance(value, dynmsg.Message):
            yield from long_lists(value, step)
        elif isinstance(value, Sequence) and not isinstance(value, (str, bytes)) and not is_map and len(value) > 1:
            yield step, len(value)
            if isinstance(value[-1], dynmsg.Message):
                yield from long_lists(value[-1], f"{step}[{len(value) - 1}]")


@pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
@pytest.mark.parametrize("format", ["text", "json", "yaml"])
def test_a_move_in_a_random_layout_keeps_every_comment(zoo, format):
    moves = 0
    for seed in range(80):
        rng = random.Random(seed)
        name = rng.choice(ZOO_TYPES)
        raw = random_message(rng, zoo_class(name))
        if format == "text":
            before = random_texts.random_text(rng, raw)
        else:
            before = random_trees.random_layout(rng, raw, format, anchors=seed % 3 == 0)
        old = dynmsg.read(io.BytesIO(before.encode()), zoo[name], format=format)
        for path, size in list(long_lists(old))[:2]:
            statement = f"move {path}[{rng.randrange(size)}] to {path}[{rng.randrange(size)}]"
            out = io.BytesIO()
            dynmsg.open(io.BytesIO(before.encode()), zoo[name], format=format).edit(statement).save(out)
            after = out.getvalue().decode()
            assert dynmsg.decode(after, zoo[name], format=format, partial=True) == dynmsg.edit(old, statement), seed
            assert sorted(NOTE.findall(after)) == sorted(NOTE.findall(before)), seed
            moves += 1
    assert moves > 20
