"""Schemas in which each type has a field of the next."""

import pickle

import pytest
from small_schemas import field, file, load, message, run_python

import dynmsg


def link(number, length):
    onward = [field("next", 1, f".shop.T{number + 1}")] if number + 1 < length else [field("last", 3)]
    return message(f"T{number}", field("value", 2), *onward)


def in_one_file(length):
    return load(file("a.proto", *(link(n, length) for n in range(length))))


def in_a_file_each(length):
    return load(*(file(f"{n}", link(n, length), dependency=[f"{n + 1}"][: length - n - 1]) for n in range(length)))


@pytest.mark.parametrize("make", [in_one_file, in_a_file_each])
def test_the_first_type_of_a_long_chain_works_like_any_other(make):
    cls = make(2000)["shop.T0"]
    first = cls(next={"next": {"value": 1}})
    assert (dynmsg.get(first, "..next.next.value"), dynmsg.select(first, "..last")) == (1, [])
    assert pickle.loads(pickle.dumps(first)) == dynmsg.from_protobuf(dynmsg.to_protobuf(first)) == first
    for name in ("binary", "text", "json", "yaml"):
        assert dynmsg.decode(dynmsg.encode(first, format=name), cls, format=name) == first


def test_the_pure_python_engine_takes_a_long_chain():
    code = "from test_long_chains import *; print(in_one_file(600)['shop.T0'].parseFrom(b'\\n\\2\\x10\\7').next.value)"
    assert run_python(code, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION="python").strip() == b"7"
