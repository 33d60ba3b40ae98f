"""Reflection lists a map's entries in the order of their keys, so setting one by index must not move any."""

import pytest

import dynmsg


@pytest.fixture(params=["built", "parsed"])
def builder(request, zoo):
    pen = zoo["zoo3.Pen"](stock={"b": 1, "d": 2, "f": 3})
    return (pen if request.param == "built" else pen.parseFrom(pen.toByteArray())).toBuilder()


def test_a_loop_over_the_indexes_changes_each_entry_once(builder):
    before = builder.build()
    for index in range(builder.getRepeatedFieldCount("stock")):
        entry = builder.getRepeatedField("stock", index)
        builder.setRepeatedField("stock", index, {"key": entry.key + "x", "value": entry.value * 10})
    assert list(builder.build().stock.items()) == [("bx", 10), ("dx", 20), ("fx", 30)]
    assert before.stock == {"b": 1, "d": 2, "f": 3}


@pytest.mark.parametrize(("index", "key"), [(0, "e"), (0, "z"), (2, "a"), (1, "b"), (1, "f"), (0, "f")])
def test_a_key_that_belongs_at_another_index_is_refused(builder, index, key):
    with pytest.raises(dynmsg.ArgumentValueError, match=f"cannot be at index {index}.*give setField all the entries"):
        builder.setRepeatedField("stock", index, {"key": key, "value": 9})
    assert builder.stock == {"b": 1, "d": 2, "f": 3}


def test_set_field_changes_all_keys_at_once(builder):
    entries = [entry.toBuilder().setKey(str(9 - entry.value)) for entry in builder.getField("stock")]
    assert builder.setField("stock", entries).stock == {"8": 1, "7": 2, "6": 3}


def test_a_running_loop_over_the_keys_keeps_them(builder):
    keys = iter(builder.putStock("b", 4).stock)
    builder.setRepeatedField("stock", 2, {"key": "g"})
    assert list(keys) == ["b", "d", "f"]
