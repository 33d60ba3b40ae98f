"""A patch changes the element that it was made for, or refuses."""

import pickle
import random

import pytest

import dynmsg
from dynmsg import EditError, Patch, diff, edit


@pytest.fixture
def Pen(zoo):
    return zoo["zoo3.Pen"]


def forms(patch):
    return patch, Patch.from_yaml(patch.to_yaml()), pickle.loads(pickle.dumps(patch))


def stalls(labels, **more):
    return [{"label": label, "area": 1, **more} for label in labels]


def test_a_keyed_patch_follows_its_elements_at_every_level(Pen):
    statements = (
        "stalls[label == b].stalls[label == y].area = 2",
        "del stalls[label == c]",
        "stalls[label == a].depth = 1",
    )
    base = Pen(stalls=stalls("abc", stalls=stalls("xy")))
    rng = random.Random(0)
    for patch in forms(diff(base, edit(base, *statements), keys={"stalls": "label"})):
        for _ in range(10):
            ours = [*stalls("abn", stalls=stalls(rng.sample("xyz", 3))), *stalls("c", stalls=stalls("xy"))]
            ours = Pen(stalls=rng.sample(ours, 4))
            assert patch.apply(ours) == edit(ours, *statements)


@pytest.mark.parametrize(("labels", "found"), [("ax", 0), ("bab", 2), ("", 0)])
def test_a_keyed_patch_refuses_a_key_that_is_gone_or_repeated(Pen, labels, found):
    base = Pen(stalls=stalls("ab"))
    for patch in forms(diff(base, edit(base, "stalls[1].area = 2"), keys={"stalls": "label"})):
        with pytest.raises(EditError, match=f"expected one element whose label is 'b', found {found}"):
            patch.apply(Pen(stalls=stalls(labels)))


def test_a_key_is_followed_inside_an_any(zoo):
    def known(labels):
        return edit(zoo["zoo3.Known"](), ("any.(zoo3.Pen).stalls", stalls(labels)))

    statements = "..stalls[label == a].area = 3", "..stalls[label == b].area = 2"
    for patch in forms(diff(known("ab"), edit(known("ab"), *statements), keys={"stalls": "label"})):
        assert patch.apply(known("nba")) == edit(known("nba"), *statements)


@pytest.mark.parametrize(
    ("base", "statement", "drift"),
    [
        ({"stalls": stalls("ab")}, "stalls[1].area = 2", "insert stalls[0] = {area: 1}"),
        ({"stalls": stalls("ab")}, "stalls[1].annex = {}", "move stalls[0] to stalls[1]"),
        ({"stalls": stalls("ab")}, "stalls[1].notes += n", "move stalls[0] to stalls[1]"),
        ({"stalls": stalls("a")}, "stalls[0].area = 2", "stalls[0].label = other"),
        ({"stalls": stalls("aa")}, "stalls[1].area = 2", "insert stalls[0] = {label: a, area: 1}"),
        ({"stalls": [{"weights": [1]}, {"weights": [2]}]}, "stalls[1].area = 2", "move stalls[0] to stalls[1]"),
        ({"stalls": [{"annex": {"area": 1}}, {}]}, "stalls[0].area = 2", "move stalls[0] to stalls[1]"),
        ({"stalls": [{}]}, "stalls[0].area = 2", "insert stalls[0] = {label: new}"),
        ({"weights": [1, 1, 5]}, "weights[1] = 2", "insert weights[0] = 0"),
        ({"notes": list("axaz")}, "del notes[2]", "notes = [n, m, a, x, a, z]"),
    ],
)
@pytest.mark.parametrize("keys", [None, {"stalls": "diet"}])
def test_without_a_telling_key_another_element_is_refused(Pen, base, statement, drift, keys):
    old = Pen(**base)
    new, drifted = edit(old, statement), edit(old, drift)
    for patch in forms(diff(old, new, keys=keys)):
        assert patch.apply(old) == new
        if keys and len(old.stalls) == 1:  # The key is unique then, and the element has it.
            continue
        with pytest.raises(EditError, match="the patch does not fit"):
            patch.apply(drifted)


@pytest.mark.parametrize("drift", ["stalls += {label: c}", "stalls[1].keeper = k", "stalls[0] = {}", "notes += z"])
def test_a_drift_that_moves_no_element_stops_nothing(Pen, drift):
    base, statements = Pen(stalls=stalls("ab"), notes=["x", "y"]), ("stalls[1].area = 2", "notes[0] = w")
    for patch in forms(diff(base, edit(base, *statements))):
        assert patch.apply(edit(base, drift)) == edit(base, drift, *statements)


def test_an_ignored_field_does_not_identify_an_element(Pen):
    base = Pen(stalls=stalls("ab"))
    patch = diff(base, edit(base, "stalls[1].area = 2"), ignore="..label")
    assert patch.apply(Pen(stalls=stalls("xy"))).stalls[1] == Pen(label="y", area=2)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("find: {label: a}", "a field of an element"),
        ("find: {'stalls[1].label': a}", "a field of an element"),
        ("find: {'stalls[0].annex': {}}", "must name a scalar"),
        ("expect: {'stalls[*].label': a}", "must name one place"),
        ("expect: [a]", "a mapping of paths"),
        ("lengths: {label: 1}", "must name a list"),
        ("lengths: {stalls: many}", "a number of elements"),
    ],
)
def test_a_bad_expectation_is_an_error(Pen, key, words):
    with pytest.raises(dynmsg.Error, match=words):
        Patch.from_yaml(f"dynmsg_patch: 1\nchanges:\n- set: stalls[0].area\n  value: 1\n  {key}").apply(
            Pen(stalls=[{}])
        )


def test_redacted_values_stay_out_of_what_is_logged(tmp_path):
    (tmp_path / "v.proto").write_text(
        'syntax = "proto3"; message V { string pin = 1 [debug_redact = true]; int32 n = 2; repeated V vs = 3; '
        "map<string, int32> codes = 4 [debug_redact = true]; }"
    )
    V = dynmsg.load(tmp_path / "v.proto")["V"]
    old, new = (
        V(pin="hush1", vs=[{"pin": "hush2"}, {}]),
        V(pin="hush3", vs=[{"pin": "hush2", "n": 1}, {}, {"pin": "hush4"}]),
    )
    patch = diff(old, edit(new, ("codes", {"hush5": 1})))
    logged = [str(patch), repr(list(patch)), repr(dynmsg.select(old, ".{pin}")), repr(dynmsg.select(old, ".{vs}"))]
    for fail in (lambda: patch.apply(new), lambda: edit(old, "copy pin to n"), lambda: edit(old, "pin = hush #6")):
        with pytest.raises(dynmsg.Error) as caught:
            fail()
        logged.append(str(caught.value))
    assert "hush" not in "".join(logged)
    assert "hush2" not in patch.to_yaml()
    assert Patch.from_yaml(patch.to_yaml()).apply(old) == edit(new, ("codes", {"hush5": 1}))
