"""Random paths and statements give what the plain interpreter gives, however the message is stored."""

import pytest
from interpreter import Refused, edited, matches, spell_path
from random_pens import random_path, random_pen, random_statement, sound_statements
from subjects import FORMS, OurPen, ours, seeded, theirs

import dynmsg


def expected_of(pen, statements):
    try:
        return edited(pen, statements)
    except Refused:
        return "refused"


def result_of(message, statements):
    try:
        return theirs(dynmsg.edit(message, *map(str, statements)))
    except (dynmsg.EditError, dynmsg.NoMatchError):
        return "refused"


def spell_address(address):
    return ".".join(field.name + ("" if key is None else f"[{key!r}]") for field, key in address).replace("'", '"')


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_a_path_matches_the_same_places(form, size, tmp_path):
    for seed, rng in seeded(f"paths {form} {size}", 2):
        pen = random_pen(rng, size)
        message = ours(pen, form, tmp_path)
        for _ in range(40):
            steps = random_path(rng)[0]
            found = sorted(match.path for match in dynmsg.select(message, spell_path(steps)))
            assert found == sorted(map(spell_address, matches(pen, steps))), (seed, spell_path(steps))


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_one_statement_gives_the_same_message_or_is_refused_alike(form, size, tmp_path):
    wrong, changed = [], 0
    for seed, rng in seeded(f"statement {form} {size}", 2 if size == "huge" else 5):
        pen = random_pen(rng, size)
        message = ours(pen, form, tmp_path)
        for _ in range(40):
            statement = random_statement(rng, pen)
            expected = expected_of(pen, [statement])
            changed += expected not in ("refused", pen)
            if result_of(message, [statement]) != expected:
                wrong.append((seed, str(statement)))
        assert theirs(message) == pen
    assert not wrong
    assert changed > 20


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_several_statements_run_in_order(form, size, tmp_path):
    wrong = []
    for seed, rng in seeded(f"several {form} {size}", 1 if size == "huge" else 3):
        pen = random_pen(rng, size)
        message = ours(pen, form, tmp_path)
        for _ in range(8):
            statements, expected = sound_statements(rng, pen, 4)
            if result_of(message, statements) != expected:
                wrong.append((seed, list(map(str, statements))))
    assert not wrong


@pytest.mark.parametrize("size", ["small", "wide", "huge"])
def test_an_edit_in_place_saves_the_same_message(size, tmp_path):
    path = tmp_path / "pen.binpb"
    for seed, rng in seeded(f"saved {size}", 4):
        pen = random_pen(rng, size)
        path.write_bytes(pen.SerializeToString())
        statements, expected = sound_statements(rng, pen, 3)
        with dynmsg.open(path, OurPen) as document:
            document.edit(*map(str, statements)).save()
        is_right = type(pen).FromString(path.read_bytes()) == expected
        assert is_right, (seed, list(map(str, statements)))
