"""What cannot be opened is explained, and what is lost or missing is said."""

import gzip
import io
import pickle
import warnings
import zipfile

import pytest

import dynmsg
from dynmsg._wire.wire import delimited
from dynmsg.tf import GraphDef, NodeDef

GRAPH = GraphDef(node=[{"name": f"n{number}", "op": "Placeholder"} for number in range(3)])
BINARY, TEXT = GRAPH.toByteArray(), dynmsg.encode(GRAPH, format="text")
NEWER = GraphDef.parseFrom(BINARY + delimited(1, b"\n\1x\x98\x06\x01") + b"\x90\x06\x01")


def zipped():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("graph.pb", BINARY)
    return stream.getvalue()


@pytest.mark.parametrize("type", [None, GraphDef])
@pytest.mark.parametrize("name", ["x.pb", "x.pbtxt", "x.json", "x.yaml", "x.tfrecord", "x.jsonl"])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page"),
        (b'// Orders.\nsyntax = "proto3";\nmessage Order {}\n', r"\.proto source"),
        (zipped(), "zip archive"),
        (pickle.dumps({"weights": [1.5]}), "pickle"),
        (bytes(4096), "zeros"),
        (TEXT.decode().encode("utf-16"), "must be UTF-8.*UTF-16 is the usual cause"),
        (b"\xfe\xff" + "item {\n  id: 1\n}".encode("utf-16-be"), "must be UTF-8.*UTF-16 is the usual cause"),
    ],
    ids=["LFS", "HTML", "proto", "zip", "pickle", "zeros", "UTF-16", "UTF-16BE"],
)
def test_what_is_not_protobuf_is_named(tmp_path, type, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(dynmsg.ParseError, match=words) as caught:
        dynmsg.read(tmp_path / name, type)
    assert caught.value.file == str(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "data", "options", "words"),
    [
        ("x.pb", b"Access denied, sign in first\n", {}, "plain text, not protobuf: 'Access denied, sign in first'"),
        ("x.pb", b'{"refusal": "no access"}', {}, 'fits no type.*it starts with \'{"refusal"'),
        ("x.pb", b"\7\1\2\3", {}, "offset 0: not protobuf, or damaged: there is no wire type 7"),
        ("x.yaml", b"node:\n\t- name: x\n", {}, "line 2, column 1: not valid YAML"),
        ("x.jsonl", b'\n{"nodes" []}\n{}\n', {}, "record 0, line 2, column 10: not valid JSON"),
        ("x.pbtxt", b"wishes {", {}, "line 1, column 8: .* never closed"),
        ("variables.index", b"\0\0\6\x08\1\x1a\2\x08\1", {}, "part of a checkpoint"),
        ("x", TEXT, {"type": GraphDef, "format": "binary"}, "this is text format, not binary"),
        ("x", BINARY, {"type": GraphDef, "format": "text"}, "this is binary, not text format"),
        ("x", TEXT, {"type": GraphDef, "format": "json"}, "line 1, column 1: .*looks like text format"),
        ("x", gzip.compress(BINARY, mtime=0), {"compression": "none"}, "this is gzip data"),
        ("x", BINARY, {"compression": "gzip"}, "the gzip data is damaged"),
        ("x", gzip.compress(BINARY, mtime=0)[:-9], {}, "truncated: the gzip data ends early"),
        ("x", BINARY[:-3], {}, r"offset 44: node\[2\].op: truncated: tensorflow.GraphDef ends after 54 of .* 57 bytes"),
        ("x", TEXT.replace(b"n1", b"caf\xe9").replace(b"\n", b"\r"), {}, "line 6, column 13: .*must be UTF-8"),
        ("x", TEXT.replace(b"op", b"ops", 1), {}, r"line 3, column 3: node\[0\]: .*did you mean op"),
        ("x", b"# a\n---\nnode:\n- nme: x\n", {"type": GraphDef}, "line 4, column 3: .*did you mean name"),
    ],
)
def test_an_error_says_where_and_why(tmp_path, name, data, options, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(dynmsg.ParseError, match=words):
        dynmsg.read(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("data", "offset", "path", "words"),
    [
        (delimited(4, b"") + delimited(4, b"\n\2\xc3("), 4, "stalls[1].label", "a string is not UTF-8"),
        (delimited(3, b"\n\5ab") + b"\x10\1", 2, "annex.label", "runs past the end of its message"),
        (delimited(13, b"12345"), 0, "weights", "5 bytes are not packed float values"),
        (b"\x10\1" + b"\x10" + b"\x80" * 10 + b"\1", 3, None, "longer than 10 bytes"),
        (delimited(3, b"\x0c"), 2, "annex", "group 1 ends but has not started"),
        (b"\x10\1\0", 2, None, "0 is not a valid field number"),
        (b"\x72\xff\xff\xff\xff\x07abc", 0, "photo", "truncated"),
    ],
)
def test_binary_faults_are_located(zoo, data, offset, path, words):
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match=words) as caught:
        dynmsg.decode(data, zoo["zoo3.Pen"])
    assert (caught.value.offset, caught.value.path) == (offset, path)


def test_a_repeated_group_with_a_length_is_kept_or_located(zoo):
    data = b"\x10\2" + delimited(9, b"\x0c")
    try:
        outcome = dynmsg.decode(data, zoo["zoo2.Ticket"]).toByteArray()
    except dynmsg.ParseError as error:  # Which it is depends on the version of google.protobuf.
        outcome = str(error)
    assert outcome in (data, "offset 2: not a valid zoo2.Ticket: ridelog cannot have wire type 2")


def test_decode_also_recognises_what_is_not_protobuf():
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match="Git LFS pointer"):
        dynmsg.decode(b"version https://git-lfs.github.com/spec/v1\n", GraphDef)


def test_decode_takes_any_bytes_and_a_text_also_as_a_string():
    assert dynmsg.decode(bytearray(BINARY), "GraphDef") == dynmsg.decode(memoryview(BINARY), GraphDef) == GRAPH
    assert dynmsg.decode("\ufeff" + TEXT.decode(), GraphDef, format="text") == GRAPH


def test_the_systems_refusals_keep_their_classes(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"lost\.pb: no such file") as caught:
        dynmsg.read_records(tmp_path / "lost.pb")
    assert isinstance(caught.value, dynmsg.FileError)
    with pytest.raises(IsADirectoryError, match=r"no saved_model\.pb"):
        dynmsg.read(tmp_path)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: dynmsg.decode("x", GraphDef), TypeError, "expected bytes, got str"),
        (lambda: dynmsg.decode(b"", GRAPH), TypeError, "type must be a message class"),
        (lambda: dynmsg.decode(b"", "GrafDef"), KeyError, "did you mean tensorflow.GraphDef"),
        (lambda: dynmsg.encode(GRAPH.toBuilder()), TypeError, r"call build\(\)"),
        (lambda: dynmsg.encode(GRAPH, format="jsno"), ValueError, "did you mean json"),
        (lambda: dynmsg.encode(GRAPH, format="json", unknown_fields=True), ValueError, "cannot hold unknown fields"),
        (lambda: dynmsg.read(BINARY), TypeError, "expected a file's path, got bytes"),
        (lambda: dynmsg.read(io.StringIO()), TypeError, "expected a binary stream"),
        (lambda: dynmsg.read("x", schema="x.binpb"), TypeError, "schema must be a Schema"),
        (lambda: dynmsg.write("x", GRAPH, compression="gz"), ValueError, "did you mean gzip"),
        (lambda: dynmsg.write("x", [GRAPH]), TypeError, "expected a dynmsg message"),
        (lambda: dynmsg.write_records("x", GRAPH), TypeError, "expected an iterable"),
        (lambda: dynmsg.write_records("x", [GRAPH, BINARY]), TypeError, "record 1: expected a dynmsg message"),
        (lambda: dynmsg.write_records("x.pbtxt", [GRAPH]), ValueError, "holds one message"),
    ],
)
def test_wrong_arguments_are_refused_and_write_nothing(tmp_path, monkeypatch, call, kind, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kind, match=words) as caught:
        call()
    assert isinstance(caught.value, dynmsg.Error)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "data"), [("x.pb", b""), ("x.pbtxt", b"# To do.\n"), ("x.yaml", b"\n---\n")])
def test_an_empty_file_reads_with_a_warning_at_the_callers_line(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.warns(dynmsg.DataWarning, match="the file is empty") as caught:
        assert dynmsg.read(tmp_path / name, NodeDef) == NodeDef()
    assert caught[0].filename == __file__


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
def test_output_that_drops_unknown_fields_says_where(format):
    with pytest.raises(dynmsg.LossError, match=rf"(?i){format}.* drops unknown fields: 98, node\[3\].99;"):
        dynmsg.encode(NEWER, format=format)


@pytest.mark.parametrize("suffix", ["pbtxt", "json", "yaml", "jsonl"])
def test_unknown_fields_are_found_at_any_depth(tmp_path, zoo, suffix):
    data = b"\x98\x06\x01"
    for _ in range(95):
        data = delimited(3, data)
    with pytest.raises(dynmsg.LossError, match=r"drops unknown fields: annex\..*\.annex\.99"):
        dynmsg.write(tmp_path / f"x.{suffix}", zoo["zoo3.Pen"].parseFrom(data))


def test_a_stream_warns_once_about_fields_that_it_may_drop(tmp_path):
    with dynmsg.allow("unknown"), pytest.warns(dynmsg.DataWarning, match="drops unknown fields: 98") as caught:
        dynmsg.write_records(tmp_path / "x.jsonl", [GRAPH, NEWER, NEWER, NEWER])
    assert len(caught) == 1


def test_a_loss_that_is_made_an_error_writes_nothing(tmp_path):
    with dynmsg.allow("unknown"), warnings.catch_warnings():
        warnings.simplefilter("error", dynmsg.DataWarning)
        with pytest.raises(dynmsg.DataWarning):
            dynmsg.write(tmp_path / "x.json", NEWER)
    assert not list(tmp_path.iterdir())


def test_output_that_keeps_unknown_fields_is_silent():
    assert dynmsg.decode(dynmsg.encode(NEWER), GraphDef) == NEWER
    assert dynmsg.encode(NEWER, format="text", unknown_fields=True).endswith(b"  99: 1\n}\n98: 1\n")


def test_unknown_names_are_skipped_only_on_request():
    text = TEXT + b"colour: RED\n"
    with pytest.raises(dynmsg.ParseError, match="no field 'colour'"):
        dynmsg.read(io.BytesIO(text))
    assert dynmsg.read(io.BytesIO(text), ignore_unknown=True) == GRAPH


@pytest.mark.parametrize("format", ["binary", "text", "json", "yaml"])
def test_a_file_that_lacks_required_fields_opens_but_decode_refuses(zoo, format):
    badge = zoo["zoo2.Badge"].newBuilder().setLevel(3).buildPartial()
    data = dynmsg.encode(badge, format=format)
    with pytest.warns(dynmsg.DataWarning, match="required fields are not set: owner"):
        assert dynmsg.read(io.BytesIO(data), type(badge)) == badge
    with pytest.raises(dynmsg.ParseError, match="required fields are missing: owner"):
        dynmsg.decode(data, type(badge), format=format)
    assert dynmsg.decode(data, type(badge), format=format, partial=True) == badge


@pytest.mark.parametrize(
    ("name", "data", "ending"),
    [
        ("x.yaml", b"input: x", "line 1, column 8: input: expected a list, got 'x'"),
        ("x.yaml", b"name: \x01", "and 0x1 is one"),
        ("x.json", b'{"name": "x"\n', "where the text ends, so it may be truncated"),
        ("x.pbtxt", 'name: "placeholder"'.encode("utf-16-le"), "this is text in UTF-16, and it must be UTF-8"),
        ("x.json", '{"name": "placeholder"}'.encode("utf-16-be"), "this is text in UTF-16, and it must be UTF-8"),
    ],
)
def test_a_faulty_text_is_explained_in_its_own_terms(tmp_path, name, data, ending):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(dynmsg.ParseError) as caught:
        dynmsg.read(tmp_path / name, NodeDef)
    assert str(caught.value).endswith(ending)


def test_a_checkpoint_that_happens_to_parse_is_not_given_a_type(tmp_path):
    (tmp_path / "variables.index").write_bytes(NEWER.toByteArray())
    with pytest.raises(dynmsg.ParseError, match="part of a checkpoint"):
        dynmsg.read(tmp_path / "variables.index")


def test_a_schema_that_is_something_else_is_named():
    with pytest.raises(dynmsg.SchemaError, match="Git LFS pointer"):
        dynmsg.load(b"version https://git-lfs.github.com/spec/v1\n")


def test_records_of_two_types_are_refused(tmp_path):
    with pytest.raises(dynmsg.ArgumentTypeError, match=r"record 1: this is a tensorflow.NodeDef, but record 0 is a"):
        dynmsg.write_records(tmp_path / "x.tfrecord", [GRAPH, *GRAPH.node])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.yaml", "name: a\nop:\u00a0b\ndevice: c\n", "line 2 has a no-break space"),
        ("a.yaml", "attr:\n  T:\n    i:\u00a01\n", "line 3 has a no-break space"),
        ("a.json", '{\n\u00a0 "name": "a"}', "line 2 has a no-break space"),
        ("a.pbtxt", 'name: "a"\nop:\u00a0"b"', "no-break space"),
        ("a.json", '{"name": "a", // the name\n "op": "b"}', "a comment"),
        ("a.json", '{"input": ["a",]}', "a trailing comma"),
        ("a.json", '```json\n{"name": "a"}\n```\n', "Markdown fence"),
    ],
)
def test_a_text_as_people_paste_it_gets_its_cause(tmp_path, name, text, said):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(dynmsg.ParseError, match=said):
        dynmsg.read(tmp_path / name, "NodeDef")
