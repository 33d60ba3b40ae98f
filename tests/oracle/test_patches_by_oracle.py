"""A diff's patch makes the new message from the old one, and on any other changes the right element or refuses."""

import pytest
from interpreter import Hop, edited, merge, plain, put
from park_types import Pen
from random_pens import FIELDS, random_fields, random_pen, random_value, sound_statements
from subjects import FORMS, ours, seeded, theirs

import dynmsg

KEYS = {"spares": "name"}
CHANGES = "field", "field", "field", "add", "remove", "shuffle"
SPARES = Pen.DESCRIPTOR.fields_by_name["spares"]
NOT_KEYS = [field for field in FIELDS if field.name not in ("name", "spares") and not field.containing_oneof]


def through_yaml(patch):
    return dynmsg.Patch.from_yaml(patch.to_yaml())


@pytest.mark.parametrize("keys", [None, KEYS], ids=["by content", "keyed"])
@pytest.mark.parametrize(("form", "size"), FORMS)
def test_a_patch_makes_the_new_message(form, size, keys, tmp_path):
    for seed, rng in seeded(f"patch {form} {size}", 8 if size in ("small", "heavy") else 2):
        old = with_named_spares(rng, random_pen(rng, size))
        new = with_changed_spares(rng, old, "new") if keys else sound_statements(rng, old, rng.randint(1, 6))[1]
        message = ours(old, form, tmp_path)
        patch = dynmsg.diff(message, ours(new, "parsed", tmp_path), keys=keys)
        assert bool(patch) == (old != new), seed
        is_right = theirs(patch.apply(message)) == theirs(through_yaml(patch).apply(message)) == new
        assert is_right, (seed, patch.to_yaml()[:2000])


def named_spare(rng, name):
    """Most spares differ only in their names, so that a patch's old values fit the wrong ones too."""
    fields = random_fields(rng, 4) if rng.random() < 0.3 else {"area": 1, "notes": ["a"]}
    return {**fields, "name": name, "spares": []}


def with_named_spares(rng, pen):
    """Give a message a list of spares with distinct names, and no other such list."""

    def clear(message):
        message.ClearField("spares")
        children = [getattr(message, name) for name in ("annex", "shed", "tower") if message.HasField(name)]
        for child in (*children, *message.stalls, *message.wings.values()):
            clear(child)

    clear(pen)
    put(pen, Hop(SPARES), [named_spare(rng, f"old {number}") for number in range(rng.randint(2, 6))])
    return pen


def with_changed_spares(rng, pen, prefix, changes=CHANGES):
    spares = plain(SPARES, pen.spares, False)
    for number in range(rng.randint(1, 3)):
        change = rng.choice(changes)
        if change == "add" or not spares:
            spares.insert(rng.randint(0, len(spares)), named_spare(rng, f"{prefix} {number}"))
        elif change == "remove":
            spares.pop(rng.randrange(len(spares)))
        elif change == "shuffle":
            rng.shuffle(spares)
        else:
            field = rng.choice([field for field in NOT_KEYS if field.name in ("area", "notes", "stock", "level")])
            rng.choice(spares)[field.name] = random_value(rng, field, False)
    changed = edited(pen, [])
    put(changed, Hop(SPARES), spares)
    return changed


def by_name(pen):
    spares = {spare.name: spare for spare in pen.spares}
    assert len(spares) == len(pen.spares)
    return spares


@pytest.mark.parametrize("form", ["built", "parsed"])
@pytest.mark.parametrize(
    ("keys", "changes"), [(KEYS, CHANGES), (None, ("field",))], ids=["keyed", "fields of elements by content"]
)
def test_a_patch_changes_the_elements_that_it_was_made_for_or_refuses(form, keys, changes):
    applied = 0
    for seed, rng in seeded(f"drift {form}", 80):
        old = with_named_spares(rng, Pen())
        new = with_changed_spares(rng, old, "new", changes)
        drifted = with_changed_spares(rng, old, "other", changes=("add", "remove", "shuffle"))
        patch = through_yaml(dynmsg.diff(ours(old, form, None), ours(new, form, None), keys=keys))
        try:
            result = theirs(patch.apply(ours(drifted, form, None)))
        except (dynmsg.EditError, dynmsg.NoMatchError):
            continue
        applied += 1
        olds, news, expected = by_name(old), by_name(new), by_name(drifted)
        for name in olds.keys() - news.keys():
            expected.pop(name, None)
        expected |= {name: spare for name, spare in news.items() if spare != olds.get(name)}
        assert by_name(result) == expected, (seed, patch.to_yaml())
    assert applied > 10


@pytest.mark.parametrize("form", ["built", "parsed"])
def test_a_patch_leaves_other_fields_and_refuses_one_that_has_drifted(form):
    scalars = [field for field in NOT_KEYS if field.name in ("sign", "area", "level", "photo", "mood", "depth")]
    for seed, rng in seeded(f"fields {form}", 60):
        old = random_pen(rng, "small")
        changed, drifting = rng.choice(scalars), rng.choice(scalars)
        change = {changed.name: random_value(rng, changed, False)}
        new = merge(edited(old, []), change)
        drifted = merge(edited(old, []), {drifting.name: random_value(rng, drifting, False)})
        patch = through_yaml(dynmsg.diff(ours(old, form, None), ours(new, form, None)))
        if changed is drifting and old not in (new, drifted):
            with pytest.raises(dynmsg.EditError):
                patch.apply(ours(drifted, form, None))
        else:
            expected = drifted if new == old else merge(edited(drifted, []), change)
            assert theirs(patch.apply(ours(drifted, form, None))) == expected, seed
