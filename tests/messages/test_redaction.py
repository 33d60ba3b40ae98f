"""A field that is marked `debug_redact` stays out of all that a program may log."""

import traceback

import pytest

import dynmsg

SECRET = "sesame"
SCHEMA = """
syntax = "proto3";
import "google/protobuf/any.proto";
message Key { int32 cut = 1; string maker = 2; }
message Gate {
  string name = 1;
  string word = 2 [debug_redact = true];
  repeated string spares = 3 [debug_redact = true];
  map<string, string> codes = 4 [debug_redact = true];
  Key key = 5 [debug_redact = true];
  int32 pin = 6 [debug_redact = true];
  map<string, Gate> inner = 7;
  google.protobuf.Any extra = 8;
}
"""


@pytest.fixture(scope="module")
def Gate(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "gate.proto"
    path.write_text(SCHEMA)
    return dynmsg.load(path)["Gate"]


@pytest.fixture(scope="module")
def gate(Gate):
    inner = Gate(name="north", word=SECRET, spares=[SECRET], codes={SECRET: SECRET}, key={"maker": SECRET})
    extra = {"type_url": "x/Gate", "value": inner.toByteArray()}
    return inner.toBuilder().putInner("a", inner).setExtra(extra).build()


def test_it_is_in_no_text_for_people(gate):
    opaque = gate.extra.toBuilder().setValue(gate.extra.value + b"\xa0\x06\x01").build()  # It prints as bytes.
    for value in (gate, gate.toBuilder(), gate.spares, gate.codes, gate.inner, gate.extra, opaque):
        for text in (str(value), repr(value), f"{value}", value._repr_html_()):
            assert SECRET not in text
            assert "[REDACTED]" in text
    assert str(gate).startswith('name: "north"\nword: [REDACTED]\nspares: [REDACTED]\n')


def test_exact_forms_have_it(gate):
    assert gate.toString() == dynmsg.encode(gate, format="text").decode()
    assert gate.toString().count(SECRET) == 15


CALLS = [
    lambda Gate: Gate(pin=SECRET),
    lambda Gate: Gate(word=SECRET.encode()),
    lambda Gate: Gate(spares=SECRET),
    lambda Gate: Gate(codes=SECRET),
    lambda Gate: Gate(codes={SECRET.encode(): "a"}),
    lambda Gate: Gate(key={"cut": SECRET}),
    lambda Gate: Gate.newBuilder().setWordBytes(SECRET.encode() + b"\xff"),
    lambda Gate: Gate.newBuilder().setWord(SECRET + "\ud800"),
    lambda Gate: Gate().codes[SECRET],
    lambda Gate: dynmsg.from_dict(Gate, {"key": {"cut": SECRET}}),
    lambda Gate: dynmsg.decode(f"pin: {SECRET}", Gate, format="text"),
    lambda Gate: dynmsg.decode(f"word: {SECRET}", Gate, format="text"),
    lambda Gate: dynmsg.decode(f"codes {{ key: '{SECRET}' value: 1 }}", Gate, format="text"),
    lambda Gate: dynmsg.decode(f'{{"inner": {{"a": {{"pin": "{SECRET}"}}}}}}', Gate, format="json"),
    lambda Gate: dynmsg.decode(f"key: {{cut: {SECRET}}}", Gate, format="yaml"),
    lambda Gate: Gate.parseFrom(b"\x12\x07" + SECRET.encode() + b"\xff"),
]


@pytest.mark.parametrize("call", CALLS)
def test_an_error_does_not_quote_it(Gate, call):
    with pytest.raises(dynmsg.Error) as caught:
        call(Gate)
    assert caught.value.path
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
