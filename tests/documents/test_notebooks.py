"""What a notebook shows: a bounded tree in which data stays text."""

import io
import pickle
import random
from html.parser import HTMLParser

import numpy as np
import pytest
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from small_models import constant

import dynmsg
from dynmsg import tf
from dynmsg._displayed import short_repr

HOSTILE = '"><script>alert(1)</script> $x$'
PNG = b"\x89PNG\r\n\x1a\n"


class Page(HTMLParser):
    def __init__(self, value):
        super().__init__()
        self.html, self.tags, self.text, self.images = value._repr_html_(), set(), "", []
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.images += [value for name, value in attrs if name == "src"]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def graph():
    return tf.GraphDef(node=[{"name": HOSTILE, "attr": {HOSTILE: {"s": HOSTILE.encode() * 50}}}] * 20_000)


@pytest.mark.parametrize(
    "part",
    [
        lambda graph: graph,
        lambda graph: graph.toBuilder(),
        lambda graph: graph.node,
        lambda graph: graph.node[0].attr,
        lambda graph: dynmsg.select(graph, "node[*]"),
        lambda graph: dynmsg.select(graph, "node")[0],
        lambda graph: dynmsg.select(graph, "node[*].{name, attr}"),
        lambda graph: dynmsg.diff(tf.GraphDef(), graph),
        lambda graph: dynmsg.Patch.from_yaml(dynmsg.diff(tf.NodeDef(), tf.NodeDef(name=HOSTILE)).to_yaml()),
        lambda graph: dynmsg.open(io.BytesIO(graph.toByteArray()), tf.GraphDef),
        lambda graph: tf.summary(dynmsg.edit(graph, "node[*].op = Placeholder")),
    ],
)
def test_it_is_bounded_and_data_stays_text(graph, part):
    value = part(graph)
    page = Page(value)
    assert page.tags <= {"div", "style", "details", "summary", "span", "b"}
    assert "<script>alert(1)</script> $x$" in page.text
    assert "$x$" not in page.html
    assert len(page.html) < 200_000
    assert len(short_repr(value)) < 50_000


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_any_message_is_shown(name, recwarn):
    for raw in (random_message(random.Random(seed), zoo_class(name), unknown_fields=True) for seed in range(20)):
        message = zoo_schema()[name].parseFrom(type(raw).SerializeToString(raw))
        assert name in Page(message).text
        assert "match" in Page(dynmsg.select(message, "..*") or dynmsg.select(message, ".")).text


def test_tensors_are_summarized_and_images_are_thumbnails_within_a_budget():
    assert "shape: [1000, 1000]" in Page(constant("w", np.ones([1000, 1000], "float32"))).text
    page = Page(tf.example_from_dict({"png": [PNG + bytes(1_500_000)] * 2, "jpeg": b"\xff\xd8\xff", "svg": "<svg/>"}))
    assert [each.partition(";")[0] for each in page.images] == ["data:image/jpeg", "data:image/png"]
    assert "too much to show" in page.text


def test_a_secret_is_hidden_as_in_a_repr(tmp_path):
    (tmp_path / "a.proto").write_text('syntax = "proto3"; message A { string key = 1 [debug_redact = true]; }')
    message = dynmsg.load(tmp_path / "a.proto")["A"](key="hunter2")
    for value in (message, dynmsg.select(message, "key"), dynmsg.diff(type(message)(), message)):
        assert "hunter2" not in Page(value).html


@pytest.mark.usefixtures("samples")
def test_showing_a_stream_does_not_use_it_up():
    assert "the first 10 records" in Page(dynmsg.open("train.tfrecord")).text
    with open("train.tfrecord", "rb") as file:
        document = dynmsg.open(file)
        assert "only once" in Page(document).text
        assert len(list(document)) == 100


def test_keys_complete_and_reports_stay_plain(graph):
    assert graph.node[0].attr._ipython_key_completions_() == [HOSTILE]
    assert type(pickle.loads(pickle.dumps(tf.summary(tf.GraphDef())))) is dict
