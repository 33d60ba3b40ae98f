"""A field's number after bytes goes inside them, as in an Any of a type that the schema lacks."""

import tracemalloc
from pathlib import Path

import pytest
from google.protobuf import type_pb2

import dynmsg
from dynmsg import EditError
from dynmsg.tf import AttrValue, MetaGraphDef


def holding(**fields):
    inner = type_pb2.Field(**fields).SerializeToString()
    return MetaGraphDef(meta_info_def={"any_info": {"type_url": "x/other.Field", "value": inner}})


def test_an_any_of_an_unknown_type_is_read_and_edited_by_numbers():
    old = holding(number=7, name="a", options=[{"name": "deep"}])
    (match,) = dynmsg.select(old, "meta_info_def.any_info.value.9.1")
    assert (match.value, dynmsg.get(old, match.path)) == (b"deep", b"deep")
    new = dynmsg.edit(old, "meta_info_def.any_info.value.3 = 300", "del meta_info_def.any_info.value.9")
    assert new == holding(number=300, name="a")
    assert dynmsg.select(old, "meta_info_def.any_info[value.3 == 7].type_url")[0].value == "x/other.Field"


def test_bytes_that_are_no_message_match_nothing_and_get_no_field():
    values = AttrValue(list={"s": [b"\x08\x01", b"\xff", b"\x08\x02"]})
    assert [match.value for match in dynmsg.select(values, "list.s[*].1")] == [1, 2]
    assert dynmsg.edit(values, "list.s[*].1 = 5").list.s == [b"\x08\x05", b"\xff", b"\x08\x05"]
    with pytest.raises(dynmsg.Error, match="not a sound message"):
        dynmsg.edit(values, "list.s[1].1 = 5")
    with pytest.raises(dynmsg.Error, match="not a sound message"):
        dynmsg.edit(AttrValue(list={"s": [b"\n\x01a", b"\n\x06secret\x12\x09"]}), "del list.s[*].1")
    with pytest.raises(EditError, match="do not look like a message"):
        dynmsg.edit(AttrValue(s=b"hi"), "s.1 = 5")
    assert dynmsg.edit(AttrValue(), "s.1 = 5").s == b"\x08\x05"


@pytest.mark.parametrize("before", [b"", b"\x0a\xc0\x9a\x0c"], ids=["at the top", "inside"])
def test_show_makes_no_object_of_a_raw_field_that_it_leaves_out(folder, before):
    Path("many.bin").write_bytes(before + b"\x08\x07" * 99_999 + b"\x10\x03")
    document = dynmsg.open("many.bin", "raw", format="binary")
    tracemalloc.start()
    shown = document.show()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "more of 99,999" in shown
    assert "2: 3" in shown
    assert peak < 4_000_000
