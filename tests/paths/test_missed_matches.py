"""A `..` that may have missed a match stops what is written, and never what only looks."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import dynmsg
from dynmsg import DataWarning, LossError, NoMatchError, Patch, PathError, edit, select

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown fields for")

PROTO = """
syntax = "proto3";
import "google/protobuf/any.proto";
import "google/protobuf/struct.proto";
message Login { string user = 1; string api_key = 3; int32 tries = 4; }
message Part { string code = 1; Part next = 2; }
message Job {
  reserved "old";
  string id = 1;
  Login login = 2;
  repeated Part parts = 3;
  map<string, Part> spares = 4;
  google.protobuf.Any extra = 5;
  google.protobuf.Struct meta = 6;
  repeated Job steps = 7;
}
"""
HIDDEN = b"\x9a\x06\x03\x1a\x01k"  # The field 99, with a message that has a field 3.
FOREIGN = {"type_url": "x/other.Login", "value": b"\x1a\x01k"}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    file = tmp_path_factory.mktemp("schema") / "job.proto"
    file.write_text(PROTO)
    return dynmsg.load(file)


@pytest.fixture
def Job(schema):
    return schema["Job"]


def document(message):
    return dynmsg.open(io.BytesIO(message.toByteArray()), type(message), format="binary")


@contextmanager
def refused(words=None):
    with pytest.raises(LossError, match=words) as caught:
        yield caught
    assert caught.value.kind == "unknown"


@pytest.mark.parametrize(
    "statement",
    [
        "del ..api_key",
        "..api_key = x",
        "del ..(Login).api_key",
        "del ..(Login)",
        "del ..*[@ == k]",
        "move ..(Login).api_key to ..(Login).user",
        "copy ..api_key to id",
        "del steps[not ..api_key]",
        "del ..(Job)[not ..api_key].extra",
        "del steps[..extra[not ..api_key]]",
    ],
)
def test_a_statement_refuses_an_any_that_it_cannot_enter(Job, statement):
    job = Job(login={"api_key": "k"}, steps=[{"extra": FOREIGN}])
    patch = Patch(statement)
    with dynmsg.allow("unknown"), pytest.warns(DataWarning) as caught:
        assert patch.apply(job) != job
    assert len(caught) == 1
    for run in (patch.apply, lambda job: edit(job, statement, allow_empty=True)):
        with refused(r"steps\[0\]\.extra.*other\.Login"):
            run(job)


@pytest.mark.parametrize(
    "statements",
    [
        ["..(Login).tries = 1"],
        ["del login..api_key"],
        ["del ..extra"],
        ["del ..(google.protobuf.Any)"],
        ["del extra", "del ..api_key"],
        [".[..api_key].id = a"],
    ],
)
def test_an_any_that_cannot_change_the_result_stops_nothing(Job, statements):
    job = Job(login={"api_key": "k"}, extra=FOREIGN)
    assert edit(job, *statements) == document(job).edit(*statements).message != job


def test_a_function_that_looks_is_not_refused(Job):
    with pytest.warns(DataWarning):
        job = edit(Job(login={}), ("..login", lambda _: {"tries": len(select(Job(extra=FOREIGN), "..user")) + 1}))
    assert job.login.tries == 1


def hiding_places(schema):
    Job, part = schema["Job"], schema["Part"].parseFrom(HIDDEN)
    deep = part
    for _ in range(90):
        deep = schema["Part"](next=deep)
    return {
        ".99": Job.parseFrom(HIDDEN),
        ".98": Job.parseFrom(b"\x93\x06\x1a\x01k\x94\x06"),
        "parts[*].99": Job(parts=[{}, part]),
        "spares[*].99": Job(spares={"a": part}),
        "extra.(Part).99": Job(extra={"type_url": "x/Part", "value": HIDDEN}),
        "parts[*]" + ".next" * 90 + ".99": Job(parts=[deep]),
    }


@pytest.mark.parametrize("statement", ["del ..api_key", "del ..(Login).api_key"])
def test_a_document_refuses_unknown_fields_wherever_they_are(schema, statement):
    for path, hiding in hiding_places(schema).items():
        job = edit(hiding, "login.api_key = k")
        with refused() as caught:
            document(job).edit(statement).save(io.BytesIO())
        assert f"field {path}," in str(caught.value)
        assert document(job).edit(f"del {path}", statement).message == edit(job, statement, f"del {path}")
        assert document(job).edit("del login..api_key").message == edit(job, statement)


@pytest.mark.parametrize(
    ("unknown", "statement"),
    [
        (b"\x98\x06\x07", "del ..api_key"),
        (b"\x9a\x06\x04none", "del ..api_key"),
        (b"\x9a\x06\x00", "del ..api_key"),
        (b"\x9a\x06\x04\x0a\x02\x08\x01", "del ..(Login).api_key"),
    ],
)
def test_unknown_fields_that_cannot_hold_the_match_stay(Job, unknown, statement):
    job = Job.parseFrom(b"\x12\x03\x1a\x01k" + unknown)
    assert document(job).edit(statement).message.toByteArray() == b"\x12\x00" + unknown


def test_a_number_counts_at_any_depth(Job):
    with refused():
        document(Job.parseFrom(b"\x9a\x06\x05\x0a\x03\x1a\x01k")).edit("del ..(Login).api_key").save(io.BytesIO())


@pytest.mark.parametrize("has_workers", [False, True])
@pytest.mark.parametrize("hiding", [HIDDEN, b"\x2a\x0a\x0a\x03x/T\x12\x03\x1a\x01k"])
def test_a_filter_refuses_when_it_chooses_what_is_written(Job, folder, has_workers, hiding):
    dynmsg.write_records("a.tfrecord", [Job(id="a")])
    dynmsg.write_records("b.tfrecord", [Job(id="b")] * 50 + [Job.parseFrom(hiding)])
    jobs = dynmsg.open("*.tfrecord", Job)
    with ThreadPoolExecutor(2) as pool:
        options = {"executor": pool if has_workers else None}
        with refused("record 50"):
            jobs.filter("not ..api_key").convert("out.delimited", **options)
        with refused("record 50"):
            jobs.edit("id = c", where="not ..api_key").convert("out.delimited", **options)
    assert not Path("out.delimited").exists()


def test_a_look_is_not_stopped_and_does_not_excuse_a_later_save(Job):
    chosen = document(Job.parseFrom(b"\n\x01a" + HIDDEN)).filter("not ..api_key").edit("id = b")
    assert chosen.message.id == "b"
    with refused():
        chosen.save(io.BytesIO())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("j.json", '{"login": {"apiKey": "k"}, "parts": [{"newer": [{"apiKey": "k"}]}]}'),
        ("j.json", '{"login": {"apiKey": "k"}, "spares": {"a": {"api\\u005fkey": "k"}}}'),
        ("j.json", '{"login": {"apiKey": "k"}, "extra": {"@type": "x/other.Login", "apiKey": "k"}}'),
        ("j.json", '{"login": {"apiKey": "k"}, "extra": {"@type": "x/Part", "apiKey": "k"}}'),
        ("j.jsonl", '{"login": {"apiKey": "k"}}\n{"newer": {"apiKey": "k"}}\n'),
        ("j.yaml", "login: {api_key: k}\nnewer: {api_key: k}\n"),
        ("j.txtpb", 'login { api_key: "k" } spares { key: "a" value { newer { api_key: "k" } } }'),
        ("j.txtpb", 'login { api_key: "k" } extra { [x/other.Login] { api_key: "k" } }'),
    ],
)
def test_skipped_text_that_holds_the_name_is_refused(Job, folder, name, text):
    Path(name).write_text(text)
    jobs = dynmsg.open(name, Job, ignore_unknown=True)
    with refused("skipped"):
        jobs.edit("del ..api_key").save()
    assert Path(name).read_text() == text
    assert jobs.edit("del login..api_key", "..user = u").save().changed == 1


def test_a_reserved_name_is_skipped_text_too(Job, folder):
    Path("j.txtpb").write_text('login { api_key: "k" user: "u" } old { api_key: "k" note: "user: u" }')
    with refused("'old'"):
        dynmsg.open("j.txtpb", Job).edit("del ..api_key").save()
    assert dynmsg.open("j.txtpb", Job).edit("del ..user").save().changed == 1


def test_skipped_text_that_was_deleted_is_no_miss(Job, folder):
    Path("j.json").write_text('{"login": {"apiKey": "k"}, "parts": [{"apiKey": "k"}]}')
    dynmsg.open("j.json", Job, ignore_unknown=True).edit("del parts", "del ..api_key").save()
    assert json.loads(Path("j.json").read_text()) == {"login": {}}


@pytest.mark.parametrize("is_parsed", [False, True])
def test_a_name_matches_the_keys_that_a_struct_has(Job, is_parsed):
    job = Job(login={"api_key": "k"}, meta={"api_key": "k", "list": [{"api_key": 1, "b": 2}, {}], "c": {}})
    job = Job.parseFrom(job.toByteArray()) if is_parsed else job
    assert [match.value for match in select(job, "..api_key")] == ["k", "k", 1]
    assert edit(job, "del ..api_key") == Job(login={}, meta={"list": [{"b": 2}, {}], "c": {}})
    meta = {"api_key": "x", "list": [{"api_key": "x", "b": 2}, {}], "c": {}}
    assert edit(job, "..api_key = x") == Job(login={"api_key": "x"}, meta=meta)
    assert edit(job, "del meta.list", "..api_key += s") == Job(login={"api_key": "ks"}, meta={"api_key": "ks", "c": {}})
    assert edit(job, "meta..api_key = x").meta == Job(meta=meta).meta
    assert [match.value for match in select(edit(job, "..b = 3"), "..b")] == [3]


def test_a_struct_does_not_hide_typos(Job):
    with pytest.raises(NoMatchError, match="one is called api_key"):
        edit(Job(meta={"a": 1}), "..api_kye = x")
    for statement in ("..login.usr = x", "..tries = many", "del steps[..tries == many]"):
        with pytest.raises(PathError):
            edit(Job(), statement)


def test_without_a_schema_a_message_that_looks_like_text_is_refused():
    raw = dynmsg.Raw.parseFrom(b"\x28\x01\x0a\x02(A\x12\x02hi")
    with refused(r"\.1, which looks like text"):
        edit(raw, "del ..5")
    assert edit(raw, "del ..2").toByteArray() == b"\x28\x01\x0a\x02(A"
