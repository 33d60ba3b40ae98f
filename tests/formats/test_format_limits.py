"""Text, JSON and YAML stop at the depth where the binary format does, and bound YAML's aliases."""

import pytest
from random_messages import zoo_class

import dynmsg
from dynmsg._formats.json import json_out
from dynmsg._formats.layout import text_layout
from dynmsg._formats.text import text_out
from dynmsg._formats.yaml import yaml_format
from dynmsg._wire import wire

# What opens and what closes a message in a message, and a message in a map, which is two levels.
NESTINGS = {
    ("text", 1): ("annex {", "}"),
    ("text", 2): ("wings { key: 'k' value {", "}}"),
    ("json", 1): ('"annex": {', "}"),
    ("json", 2): ('"wings": {"k": {', "}}"),
    ("yaml", 1): ("stalls: [{", "}]"),
    ("yaml", 2): ("wings: {k: {", "}}"),
}


def nested(format, step, count):
    opening, closing = NESTINGS[format, step]
    text = opening * count + closing * count
    return (text if format == "text" else f"{{{text}}}").encode()


@pytest.mark.parametrize(("format", "step"), NESTINGS)
def test_a_hundred_levels_pass_through_every_format(zoo, format, step):
    pen = dynmsg.decode(nested(format, step, 100 // step), zoo["zoo3.Pen"], format=format)
    for other in ("binary", "text", "json", "yaml"):
        assert dynmsg.decode(dynmsg.encode(pen, format=other), type(pen), format=other) == pen


@pytest.mark.parametrize("levels", [102, 100_000])
@pytest.mark.parametrize(("format", "step"), NESTINGS)
def test_deeper_input_is_refused_briefly(zoo, format, step, levels):
    with pytest.raises(dynmsg.ParseError, match="past the limit of 100 levels") as caught:
        dynmsg.decode(nested(format, step, levels // step), zoo["zoo3.Pen"], format=format)
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("text", "any { [a/zoo3.Known] { " * 500 + "}}" * 500),
        ("text", "skipped { " * 5000 + "}" * 5000),
        ("json", '{"value": ' + "[" * 60 + "]" * 60 + "}"),
        ("yaml", "value:\n" + "- " * 100_000),
    ],
    ids=["Any", "skipped field", "Value", "block lists"],
)
def test_no_other_way_leads_deeper(zoo, format, text):
    with pytest.raises(dynmsg.ParseError, match="past the limit of 100 levels"):
        dynmsg.decode(text.encode(), zoo["zoo3.Known"], format=format, ignore_unknown=True)


@pytest.mark.parametrize("render", [text_out.printed, json_out.printed, yaml_format.printed])
def test_what_could_not_be_read_back_is_not_written(render):
    inner = root = zoo_class("zoo3.Pen")()
    for _ in range(101):
        inner = inner.stalls.add()
    with pytest.raises(dynmsg.Error, match="past the limit of 100 levels"):
        render(root)


def test_the_deepest_value_is_rewritten_in_place():
    inner = root = zoo_class("zoo3.Pen")()
    for _ in range(100):
        inner = inner.stalls.add()
    inner.area = 2
    text = "stalls { " * 100 + "area: %d" + " }" * 100
    assert text_layout.rewrite(text % 1, root) == text % 2


@pytest.mark.parametrize(
    ("format", "text"), [("text", 'label: "%s"'), ("json", '{"label": "%s"}'), ("yaml", "label: %s")]
)
def test_a_message_past_the_size_limit_is_refused(zoo, monkeypatch, format, text):
    monkeypatch.setattr(wire, "MAX_SIZE", 100)
    with pytest.raises(dynmsg.ParseError, match="would take 101 bytes, past the limit of 2 GiB"):
        dynmsg.decode((text % ("x" * 99)).encode(), zoo["zoo3.Pen"], format=format)


def test_aliases_may_not_expand_without_bound(zoo):
    lines = [f"- &a{level + 1} {{stalls: [{', '.join([f'*a{level}'] * 10)}]}}" for level in range(12)]
    with pytest.raises(dynmsg.ParseError, match="aliases expand past the limit"):
        dynmsg.decode("\n".join(["stalls:", "- &a0 {label: x}", *lines]).encode(), zoo["zoo3.Pen"], format="yaml")
