"""Anys in paths: those that a descent cannot enter, and required fields inside them."""

import re

import pytest

from dynmsg import DataWarning, LossError, Patch, UninitializedMessageException, allow, diff, edit, select, tf


@pytest.fixture
def Known(zoo):
    return zoo["zoo3.Known"]


@pytest.mark.parametrize(
    "use",
    [
        lambda known: select(known, "..label"),
        lambda known: select(known, "anys[..label == a or ..area]"),
        lambda known: diff(known, known, ignore="..label"),
    ],
)
def test_a_descent_warns_once_of_each_type_that_it_cannot_enter(Known, use):
    known = Known(anys=[{}, *({"type_url": f"x/other.{name}", "value": b"\x08\x01"} for name in "AAB")])
    for _ in range(2):
        with pytest.warns(DataWarning) as caught:
            use(known)
        named = [re.search(r"at (\S+),.*'(.*)'", str(each.message)).groups() for each in caught]
        assert named == [("anys[1]", "other.A"), ("anys[3]", "other.B")]


def test_a_recipe_does_not_warn_of_a_users_anys():
    held = {"mine": {"any_list": {"value": [{"type_url": "x/other.A", "value": b"\x22\x01x"}]}}}
    model = tf.MetaGraphDef(graph_def={"node": [{"name": "a", "device": "gpu"}]}, collection_def=held)
    assert tf.rename_node(tf.clear_devices(model), "a", "b").graph_def.node == [tf.NodeDef(name="b")]


@pytest.mark.parametrize(
    "statement",
    [
        "del any.(zoo2.Badge).owner",
        "del ..owner",
        "any.(zoo2.Badge) = {}",
        "any = {'@type': x/zoo2.Badge}",
        "anys += {'@type': x/zoo3.Known, any: {'@type': x/zoo2.Badge}}",
        'any.value = ""',
    ],
)
def test_a_required_field_left_unset_in_an_any_is_refused(Known, statement):
    whole = edit(Known(), "any.(zoo2.Badge).owner = a")
    patch = Patch(statement)
    with allow("broken"), pytest.warns(DataWarning, match="zoo2.Badge.*required field owner"):
        partial = patch.apply(whole)
    with pytest.raises(LossError, match=r"zoo2\.Badge.*required field owner") as caught:
        patch.apply(whole)
    assert caught.value.kind == "broken"
    assert edit(partial, "anys += {}") != partial  # That edit is not the cause.


def test_an_old_unset_field_may_move_but_does_not_excuse_a_new_one(zoo, Known):
    ticket = zoo["zoo2.Ticket"].newBuilder().mergeFrom(b"\x2a\x03\n\x01a\x2a\x00").buildPartial()
    assert len(edit(ticket, "move badges[1] to badge").badges) == 1
    with pytest.raises(UninitializedMessageException):
        edit(ticket, "del badges[0].owner")
    known = Known(any={"type_url": "x/zoo2.Ticket", "value": ticket.toByteArray()})
    assert edit(known, "del any.(zoo2.Ticket).badges[0]").any.value == b"\x2a\x00"
    with pytest.raises(LossError):
        edit(known, "del ..owner")


def test_a_required_field_may_be_set_by_a_later_statement(Known):
    known = edit(Known(), "any = {'@type': x/zoo2.Badge}", "span = 1s", "any.(zoo2.Badge).owner = a")
    assert [match.value for match in select(known, "..owner")] == ["a"]
