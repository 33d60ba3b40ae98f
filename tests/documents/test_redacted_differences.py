"""The `str` of a `Difference` may reach a log, so it leaves out what is marked `debug_redact`."""

from pathlib import Path

import pytest

import dynmsg
from dynmsg.display import text_of

SCHEMA = """syntax = "proto3"; import "google/protobuf/any.proto";
message User { string name = 1 [debug_redact = true]; int32 age = 2; }
message Team {
  repeated User users = 1; User chief = 2 [debug_redact = true]; map<string, int32> keys = 3 [debug_redact = true];
  google.protobuf.Any extra = 4;
}"""


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("statement", "shown"),
    [
        ("users[0].name = x", "~ users[0].name: [REDACTED]"),
        ("users[0].age = 2", "~ users[0].age: 1 -> 2"),
        ("del users[0]", "age: 1"),
        ("chief.name = x", "~ chief: [REDACTED]"),
        ('keys["hunter2"] = 2', "~ keys: [REDACTED]"),
        ("extra.(User).name = x", "~ extra.(User).name: [REDACTED]"),
    ],
)
def test_only_the_lines_have_the_secret(statement, shown):
    Path("team.proto").write_text(SCHEMA)
    schema, user = dynmsg.load("team.proto"), {"name": "hunter2", "age": 1}
    extra = {"type_url": "a/User", "value": schema["User"](**user).toByteArray()}
    dynmsg.write("t.binpb", schema["Team"](users=[user], chief=user, keys={"hunter2": 1}, extra=extra))
    found = []
    dynmsg.open("t.binpb", schema["Team"]).edit(statement).preview(found.append)
    assert "hunter2" in text_of(found[0].lines())
    assert shown in str(found[0])
    assert "hunter2" not in f"{found[0]} {found[0]!r}"
