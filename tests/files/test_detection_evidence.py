"""Detection keeps what it went by: what was given, what the name said, what the content showed, and the fits."""

import io

import dynmsg
from dynmsg._documents.pack import conventions
from dynmsg._files.detect.detection import detect
from dynmsg._files.detect.sample import Schemas
from dynmsg._files.detect.sniff import formats_in
from dynmsg._files.file_formats import JSON, TEXT, YAML
from dynmsg._files.file_names import Hints
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Source
from dynmsg.tf import GraphDef, NodeDef

TENSORFLOW = dynmsg.bundled("tensorflow")
GRAPH = GraphDef(node=[{"name": "input", "op": "Placeholder"}])


def detected(data, name="data", schemas=(TENSORFLOW,), type=None, **options):
    source = Source(io.BytesIO(data))
    return detect(source, type, ReadOptions(**options), Hints(name, conventions()), Schemas(schemas))[0]


def test_the_name_and_the_content_are_kept_apart():
    found = detected(dynmsg.encode(GRAPH, format="json"), "graph.pb")
    assert (found.format, found.type) == (JSON, GraphDef)
    assert (found.is_type_given, found.named.format) == (False, "binary")


def test_content_that_two_formats_allow_shows_both():
    data = b"name: input\nop: Placeholder\n"
    found = detected(data, type=NodeDef)
    assert (found.format, formats_in(data)) == (YAML, [TEXT, YAML])


def test_a_type_that_won_a_tie_has_runners_up_that_fit_as_well():
    found = detected(GRAPH.toByteArray())
    assert found.fit == ("tensorflow.GraphDef", 3, 0)
    assert [fit.score for fit in found.sample.ranking.fits[:2]] == [found.fit.score] * 2


def test_a_given_type_is_judged_too():
    found = detected(dynmsg.encode(GRAPH), type=NodeDef, format="binary")
    assert (found.type, found.is_type_given) == (NodeDef, True)
    assert found.sample.ranking.fits[0].name == "tensorflow.GraphDef"
    assert found.sample.ranking.fits[0].score > found.fit.score


def test_an_empty_stream_has_no_type_and_no_fit():
    found = detected(b"", "a.tfrecord")
    assert (found.type, found.fit) == (None, None)


def test_types_come_from_all_the_schemas(tmp_path):
    (tmp_path / "fleet.proto").write_text('syntax = "proto3"; message Server { string rack = 1; int32 slot = 2; }')
    schemas = [TENSORFLOW, dynmsg.load(tmp_path / "fleet.proto")]
    assert detected(b'rack: "north" slot: 3', schemas=schemas).type is schemas[1]["Server"]
    assert detected(dynmsg.encode(GRAPH, format="text"), schemas=schemas[::-1]).type is GraphDef
