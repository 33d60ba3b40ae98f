"""A statement runs on a scratch copy or through builders, whichever costs less. The result must be the same."""

import random
import tracemalloc
import warnings

import pytest
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from random_statements import random_statement

import dynmsg
from dynmsg._descriptors.engine import PURE_PYTHON
from dynmsg._paths.edit import applying
from dynmsg.tf import GraphDef, NodeDef


def outcome(message, statements):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = dynmsg.edit(message, *statements)
        except dynmsg.Error as error:
            return type(error), str(error)
    return str(result), result == message, {str(each.message) for each in caught}


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_statements_give_what_builders_give(name, monkeypatch):
    rng, cls, changes = random.Random(name), zoo_schema()[name], 0
    for _ in range(600):
        raw = random_message(rng, zoo_class(name), unknown_fields=True)
        message = cls.parseFrom(type(raw).SerializeToString(raw))
        before = dynmsg.encode(message)
        statements = [random_statement(rng, message) for _ in range(rng.choice([1, 1, 2]))]
        in_place = outcome(message, statements)
        with monkeypatch.context() as patch:
            patch.setattr(applying, "InPlace", lambda *_: None)
            assert outcome(message, statements) == in_place, statements
        assert dynmsg.encode(message) == before
        changes += in_place[1] is False
    assert changes > 100


def graph(count, **fields):
    nodes = [
        NodeDef(name=f"n{n}", op="AB"[n % 2], input=["x", "y"], attr={"T": {"i": n}}, **fields) for n in range(count)
    ]
    return GraphDef.parseFrom(GraphDef(node=nodes).toByteArray())


@pytest.mark.parametrize(
    "statement",
    [
        '..(tensorflow.NodeDef).device = ""',
        "node[100:-3].device = cpu",
        'node[op == "A"].attr["new"].list.i += [1, 2]',
        'node[*].attr["T"].s = clash',
        'del node[*].attr["T"]',
        'del node[op == "A"]',
        "del node[*].input[0]",
        "node[*].name += _copy",
        "node[*] = {name: same}",
        'node[name in [n3, n4] or attr["T"].i in [7, 8]].device = cpu',
        "del node[*].*[@field.number > 3]",
        'del ..*[@field.name == "input"]',
        "insert node[*].input[1] = z",
        "copy node[*].name to node[*].device",
        'move node[*].attr["T"] to node[*].attr["U"]',
    ],
)
def test_a_statement_with_many_matches_gives_what_builders_give(statement, monkeypatch):
    parsed = graph(1000, device="gpu")
    for message in (parsed, parsed.toBuilder().removeNode(5).addNode({"op": "A"}).build()):
        in_place = outcome(message, [statement])
        with monkeypatch.context() as patch:
            patch.setattr(applying, "InPlace", lambda *_: None)
            assert outcome(message, [statement]) == in_place
    assert parsed == graph(1000, device="gpu")


def test_a_function_is_called_once_for_each_match_even_if_builders_take_over(zoo):
    known = dynmsg.edit(zoo["zoo3.Known"](anys=[{}]), "anys[0].(zoo3.Pen) = {label: a, stalls: [{label: b}]}")
    for message, path, expected in ((dynmsg.compact(known), "..label", 2), (graph(300), "node[*].name", 300)):
        seen = []
        edited = dynmsg.edit(message, (path, lambda old, seen=seen: seen.append(old) or old + "!"))
        assert len(seen) == len(set(seen)) == expected
        assert {match.value for match in dynmsg.select(edited, path)} == {each + "!" for each in seen}


@pytest.mark.parametrize("statement", ['node[*].device = ""', "..(tensorflow.NodeDef).op = X", "node[:].input += a"])
def test_an_edit_of_all_nodes_shares_their_large_values(statement):
    node = NodeDef(device="gpu", attr={"value": {"tensor": {"tensor_content": bytes(100_000)}}})
    old = GraphDef.parseFrom(GraphDef(node=[node] * 100).toByteArray())
    new = dynmsg.edit(old, statement)
    assert new != old
    assert new.node[70].attr["value"]._base is old.node[70].attr["value"]._base


@pytest.mark.skipif(PURE_PYTHON, reason="tracemalloc would count the copy too")
def test_a_few_matches_share_the_rest_and_many_keep_no_object_each():
    old = graph(20_000)
    assert dynmsg.edit(old, 'node[name == "n7"].op = X').node[8]._base is old.node[8]._base
    tracemalloc.start()
    try:
        new = dynmsg.edit(old, "node[*].op = X")
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()
    assert new.node[-1].op == "X"
