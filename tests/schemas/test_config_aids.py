"""The YAML skeleton and the JSON Schema of a type."""

import json
import random
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import jsonschema
import pytest
import yaml
from google.protobuf import __version__ as engine_version
from google.protobuf import json_format
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from running import run

import dynmsg

SOURCE = """
syntax = "proto2";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
// A job.
// proto-message: Other
message Job {
  // What it is called.
  // name: evil
  required string job_name = 1 [default = "a: #b\\n"];
  required Limits limits = 2;
  required google.protobuf.Duration ttl = 3;
  optional Job next = 4;
  repeated Limits more = 5;
  map<int32, Limits> by_id = 6;
  oneof place { string host = 7; Limits pool_size = 8; google.protobuf.Value other = 9; }
  optional Mode on = 10;
  optional google.protobuf.Timestamp at = 11;
  optional google.protobuf.UInt32Value tries = 12;
  optional bytes key = 13;
  optional float ratio = 14;
  extensions 100;
}
extend Job { optional bool urgent = 100; }
message Limits { required Mode mode = 1; optional int64 most = 2; required Nothing nothing = 3; }
message Nothing {}
message Endless { required Endless again = 1; }
enum Mode { NO = 1; FAST = 2; }
"""
LIMITS = {"mode": "NO", "nothing": {}}
JOB = {"job_name": "a: #b\n", "limits": LIMITS, "ttl": "0s"}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    path = tmp_path_factory.mktemp("jobs") / "job.proto"
    path.write_text(SOURCE)
    return dynmsg.load(path)


def validator(schema, name):
    rules = json.loads(schema.describe(name, format="jsonschema"))
    jsonschema.Draft7Validator.check_schema(rules)
    return jsonschema.validators.validator_for(rules)(rules)


@cache
def zoo_validator(name):
    return validator(zoo_schema(), name)


def test_every_skeleton_reads_back_with_no_finding(folder, zoo):
    messages = [name for name in zoo if issubclass(zoo[name], dynmsg.Message)]
    assert len(messages) > 20
    for name in messages:
        text = zoo.describe(name, format="yaml")
        Path("new.yaml").write_text(text, encoding="utf-8")
        assert dynmsg.check("new.yaml", type=zoo[name]) == [], text
        zoo_validator(name).validate(yaml.safe_load(text))


def test_a_skeleton_names_every_field_and_sets_only_the_required(folder, jobs):
    dynmsg.write_schema("job.binpb", jobs)
    text = run("describe", "Job", "-s", "job.binpb", "--to", "yaml").stdout
    Path("new.yaml").write_text(text)
    assert dynmsg.check("new.yaml", type=jobs["Job"]) == []
    assert dynmsg.read("new.yaml", jobs["Job"]) == dynmsg.decode(json.dumps(JOB), jobs["Job"], format="json")
    assert len(yaml.safe_load(text)) == 14
    for part in ("# other: null", "## What it is called.", "## At most one of: host, pool_size, other", "NO, FAST"):
        assert part in text


def test_the_commented_lines_of_a_skeleton_are_yaml(jobs):
    text = re.sub(r"(?m)^( +)# ", r"\1", jobs.describe("Job", format="yaml"))
    job = dynmsg.decode(text, jobs["Job"], format="yaml")
    assert (job.hasNext(), len(job.more), list(job.by_id)) == (True, 1, [0])


def test_a_type_that_requires_itself_has_no_skeleton(jobs):
    with pytest.raises(dynmsg.SchemaError, match="without end"):
        jobs.describe("Endless", format="yaml")


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_the_json_schema_takes_what_dynmsg_writes(name):
    rng = random.Random(name)
    for _ in range(40):
        message = zoo_schema()[name].parseFrom(random_message(rng, zoo_class(name)).SerializeToString())
        text = dynmsg.encode(message, format="json", defaults=rng.random() < 0.5, proto_names=rng.random() < 0.5)
        assert list(zoo_validator(name).iter_errors(json.loads(text))) == []


@pytest.mark.parametrize("name", sorted(set(ZOO_TYPES) - {"zoo3.Clashes"}))  # Its fields hide what json_format needs.
def test_the_json_schema_takes_what_protobuf_writes_and_no_typo(name):
    if name == "zoo2.Ticket" and engine_version.startswith("5."):
        pytest.skip("that version writes a repeated extension under its bare name, which is not ProtoJSON")
    rng, pool = random.Random(name), zoo_class(name).DESCRIPTOR.file.pool
    trees = []
    for _ in range(60):
        raw = random_message(rng, zoo_class(name))
        style = {"preserving_proto_field_name": rng.random() < 0.5, "use_integers_for_enums": rng.random() < 0.5}
        with suppress(TypeError):  # An Any of a type that the schema lacks.
            trees.append(json_format.MessageToDict(raw, descriptor_pool=pool, **style))
    assert len(trees) > 20
    for tree in trees:
        assert list(zoo_validator(name).iter_errors(tree)) == []
        for key in list(tree)[:3]:
            assert not zoo_validator(name).is_valid({f"{key}q": tree[key]} | tree)


@pytest.mark.parametrize(
    ("change", "is_valid"),
    [
        ({}, True),
        ({"job_name": None, "jobName": "x"}, True),
        ({"jobName": "x"}, False),
        ({"job_name": None}, False),
        ({"job_name": 1}, False),
        ({"next": JOB, "more": [LIMITS], "byId": {"-1": LIMITS}}, True),
        ({"next": {**JOB, "nxet": None}}, False),
        ({"more": [None]}, False),
        ({"more": LIMITS}, False),
        ({"by_id": {"one": LIMITS}}, False),
        ({"host": "h", "poolSize": None}, True),
        ({"host": "h", "poolSize": LIMITS}, False),
        ({"host": "h", "other": None}, False),
        *(({"on": value}, True) for value in ("FAST", "fast", 2, "2", None)),
        *(({"on": value}, False) for value in ("FATS", 3, True)),
        *(({"tries": value}, True) for value in (3, "3", 3.0, "3e2")),
        *(({"tries": value}, False) for value in (-1, "-1", 2**32, 1.5, "many", {"value": 3})),
        ({"at": "2030-01-31T12:00:00.5+01:00", "ttl": "-1.5s"}, True),
        ({"at": "2030-01-31"}, False),
        ({"ttl": "5m"}, False),
        ({"key": "_-8=", "ratio": "-Infinity", "[urgent]": True}, True),
        ({"key": "not base64"}, False),
        ({"ratio": 1e39}, False),
        ({"[urgent]": "true"}, False),
    ],
)
def test_the_json_schema_agrees_with_dynmsg(jobs, change, is_valid):
    tree = JOB | change
    try:
        is_read = dynmsg.decode(json.dumps(tree), jobs["Job"], format="json") is not None
    except dynmsg.ParseError:
        is_read = False
    assert (validator(jobs, "Job").is_valid(tree), is_read) == (is_valid, is_valid)


def test_the_json_schema_has_the_comments(jobs):
    rules = json.loads(jobs.describe("Job", format="jsonschema"))
    assert rules["description"].startswith("A job.")
    assert rules["properties"]["jobName"]["description"].startswith("What it is called.")


@pytest.mark.parametrize("format", ["yaml", "jsonschema"])
def test_only_a_message_has_them(jobs, format):
    with pytest.raises(dynmsg.NotFoundError, match="an enum, not a message"):
        jobs.describe("Mode", format=format)
