"""Diffs and edits of a text that walk two messages as bytes give what the general ways do, which the oracle judges."""

import io

import pytest
from google.protobuf import text_format
from interpreter import Refused, edited
from odd_records import respelled
from park_types import Pen
from random_edits import random_edit
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from random_pens import random_pen, random_statement, sound_statements
from random_texts import random_text
from subjects import OurPen, seeded

import dynmsg
from dynmsg._formats.layout import text_layout
from dynmsg._paths.diff.differ import Differ


def described(old, new, **options):
    """Return a diff's patch file, and its lines for people."""
    documents = (dynmsg.open(io.BytesIO(side.toByteArray()), type(side), format="binary") for side in (old, new))
    (difference,) = next(documents).diff(next(documents), **options)
    assert difference.patch.apply(old) == new
    return difference.patch.to_yaml(), str(difference)


@pytest.fixture
def generally(monkeypatch):
    """Runs a function without the walks in step."""

    def run(function, *arguments, **options):
        with monkeypatch.context() as patched:
            patched.setattr(Differ, "_changes_in_bytes", lambda *_: None)
            patched.setattr(Differ, "_not_in_step", lambda self, at, compared, pairs, *_: pairs)
            patched.setattr(text_layout, "IS_COMPILED", False)
            return function(*arguments, **options)

    return run


@pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
@pytest.mark.parametrize("keys", [None, {"stalls": "name"}])
def test_a_diff_of_pens(keys, generally):
    for seed, rng in seeded(f"diff in step {keys}", 60):
        old = random_pen(rng, "small")
        new = sound_statements(rng, old, rng.randint(1, 3))[1]
        odd = (respelled(rng, Pen.DESCRIPTOR, pen.SerializeToString(), rng.choice([0, 0.05])) for pen in (old, new))
        old, new = map(OurPen.parseFrom, odd)
        assert described(old, new, keys=keys) == generally(described, old, new, keys=keys), seed


@pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
@pytest.mark.parametrize("name", ZOO_TYPES)
def test_a_diff_of_any_kind_of_field(name, generally):
    cls = zoo_schema()[name]
    for seed, rng in seeded(f"diff in step {name}", 30):
        old = random_message(rng, zoo_class(name), unknown_fields=rng.random() < 0.3)
        new = random_edit(rng, random_edit(rng, old)[0])[0]
        old, new = (cls.newBuilder().mergeFrom(zoo_class(name).SerializePartialToString(raw)) for raw in (old, new))
        old, new = old.buildPartial(), new.buildPartial()
        assert described(old, new) == generally(described, old, new), seed


def rewritten(text, statements):
    dynmsg.open(io.BytesIO(text.encode()), OurPen, format="text").edit(*map(str, statements)).save(out := io.BytesIO())
    return out.getvalue().decode()


def with_remarks(rng, text):
    ends = ["\n"] * 20 + [" # why\n", "\n\n", "\n# next\n"]
    return "".join(line + rng.choice(ends) for line in text.splitlines())


LAYOUTS = {
    "printed": lambda rng, pen: text_format.MessageToString(pen),
    "CRLF": lambda rng, pen: text_format.MessageToString(pen).replace("\n", "\r\n"),
    "remarks": lambda rng, pen: with_remarks(rng, text_format.MessageToString(pen)),
    "one line": lambda rng, pen: text_format.MessageToString(pen, as_one_line=True),
    "any": random_text,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_of_a_text(layout, generally, monkeypatch):
    monkeypatch.setattr(text_layout, "IS_COMPILED", True)  # So that plain Python tests it too.
    for seed, rng in seeded(f"text in step {layout}", 10):
        pen = random_pen(rng, "small")
        text = LAYOUTS[layout](rng, pen)
        for _ in range(12):
            statements = [random_statement(rng, pen) for _ in range(rng.choice([1, 1, 2]))]
            try:
                expected = edited(pen, statements)
            except Refused:
                continue
            result = rewritten(text, statements)
            label = seed, *map(str, statements)
            assert result == generally(rewritten, text, statements), label
            is_right = layout == "any" or text_format.Parse(result, Pen()) == expected  # It lacks some spellings.
            assert is_right, label
