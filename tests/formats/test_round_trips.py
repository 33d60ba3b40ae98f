"""Messages come back the same from text, JSON and YAML, and mean the same to google.protobuf."""

import random

import pytest
from google.protobuf import json_format, text_format
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from random_texts import random_text

import dynmsg
from dynmsg._formats.text.text_out import render

pytestmark = pytest.mark.filterwarnings("ignore:.*looks like a Windows path")  # As some random strings do.
every_format = pytest.mark.parametrize("format", ["text", "json", "yaml"])


def samples(name, count=60):
    """Yield seeded random messages, each as a plain one and as ours."""
    rng = random.Random(name)
    for _ in range(count):
        raw = random_message(rng, zoo_class(name))
        yield raw, zoo_schema()[name].parseFrom(type(raw).SerializeToString(raw))


def through(message, format):
    return dynmsg.decode(dynmsg.encode(message, format=format), type(message), format=format)


@pytest.mark.parametrize("format", ["binary", "text", "json", "yaml"])
@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_messages_survive(name, format):
    for _, message in samples(name):
        assert through(message, format) == message


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_any_spelling_of_a_text_reads_the_same(name):
    rng = random.Random(0)
    for raw, message in samples(name):
        read = dynmsg.decode(random_text(rng, raw).encode(), type(message), format="text")
        if name == "zoo3.Known":  # The spelling shuffles map entries, whose order is part of an Any's bytes.
            assert render(dynmsg.to_protobuf(read), sort_all=True) == render(raw, sort_all=True)
        else:
            assert read == message


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_json_is_also_read_as_yaml(name):
    for _, message in samples(name):
        data = dynmsg.encode(message, format="json")
        if all(character.isprintable() for character in data.decode().replace("\n", "")):  # YAML refuses the others.
            assert dynmsg.decode(data, type(message), format="yaml") == message


@pytest.mark.parametrize("name", ["zoo3.Pen", "zoo3.Scalars", "zoo2.Ticket", "zoo2023.Visit"])
def test_google_protobuf_agrees(name):
    for raw, message in samples(name):
        assert text_format.Parse(dynmsg.encode(message, format="text"), type(raw)()) == raw
        assert dynmsg.decode(text_format.MessageToString(raw).encode(), type(message), format="text") == message
        if name != "zoo2.Ticket":  # 5.29 writes a repeated extension under its short name.
            assert dynmsg.decode(json_format.MessageToJson(raw).encode(), type(message), format="json") == message


@every_format
@pytest.mark.parametrize(
    ("url", "value"),
    [
        ("example.com/no.Such", b"\x08\x01\xff"),
        ("", b"no url"),
        ("type.googleapis.com/zoo3.Pen", b"\x0a\x05cut"),
        ("type.googleapis.com/zoo3.Pen", b"\xa0\x06\x01"),
        ("a b]/zoo3.Pen", b"\x10\x01"),
    ],
    ids=["unknown type", "no type", "damaged content", "unknown field", "odd url"],
)
def test_an_any_that_cannot_be_shown_as_fields_survives(zoo, format, url, value):
    known = zoo["zoo3.Known"](any={"type_url": url, "value": value})
    assert through(known, format) == known


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("text", "any { [x.org/zoo3.Pen] { area: 1 } }"),
        ("json", '{"any": {"area": 1, "@type": "x.org/zoo3.Pen"}}'),
        ("yaml", "any: {'@type': x.org/zoo3.Pen, area: 1}"),
    ],
)
def test_an_any_shows_its_fields_only_for_a_known_type(zoo, format, text):
    known = dynmsg.decode(text.encode(), zoo["zoo3.Known"], format=format)
    assert (known.any.type_url, known.any.value) == ("x.org/zoo3.Pen", b"\x10\x01")
    assert b"area" in dynmsg.encode(known, format=format)
    with pytest.raises(dynmsg.ParseError, match=r"the schema has no type for 'x\.org/zoo3\.Gone'"):
        dynmsg.decode(text.replace("Pen", "Gone").encode(), zoo["zoo3.Known"], format=format)


@every_format
def test_a_proto2_string_that_is_not_utf8_survives(zoo, format):
    ticket = zoo["zoo2.Ticket"].parseFrom(b"\x0a\x02a\xff" + b"\x72\x06\x0a\x01\xfe\x12\x01x")
    assert through(ticket, format) == ticket


@every_format
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.rstrip(b"\n"),
        lambda data: b"\n" + data.replace(b"\n", b"  \n\n"),
    ],
    ids=["BOM", "CRLF", "CR", "no final newline", "blank lines"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(zoo, tmp_path, format, save):
    pen = zoo["zoo3.Pen"](label="café 日本", stalls=[{"area": 1}], notes=["a", "b"])
    heading = b"" if format == "json" else "# résumé\n".encode()
    path = tmp_path / f"PEN.{'pbtxt' if format == 'text' else format}".upper()
    path.write_bytes(save(heading + dynmsg.encode(pen, format=format)))
    assert dynmsg.read(path, type(pen)) == pen


@every_format
def test_utf16_is_named_as_the_likely_cause(zoo, format):
    text = dynmsg.encode(zoo["zoo3.Pen"](area=1), format=format).decode()
    with pytest.raises(dynmsg.ParseError, match=r"must be UTF-8.*UTF-16"):
        dynmsg.decode(text.encode("utf-16"), zoo["zoo3.Pen"], format=format)


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
def test_an_any_keeps_the_order_of_its_map_entries(zoo, format):
    Pen = zoo["zoo3.Pen"]

    def inside(tag, *parts):
        return tag + bytes([sum(map(len, parts))]) + b"".join(parts)

    stock = b"".join(Pen(stock={key: 0}).toByteArray() for key in "bca")
    wings = [inside(b"\x32", inside(b"\x0a", key), inside(b"\x12", stock)) for key in (b"z", b"y")]
    content = inside(b"\x1a", stock) + inside(b"\x22", stock) + b"".join(wings)
    known = zoo["zoo3.Known"](any={"type_url": "type.googleapis.com/zoo3.Pen", "value": content})
    data = dynmsg.encode(known, format=format)
    assert b"wings" in data
    assert dynmsg.decode(data, type(known), format=format) == known


@every_format
def test_an_any_keeps_the_order_of_its_extensions_and_of_maps_beside_groups(zoo, format):
    Ticket = zoo["zoo2.Ticket"]
    parts = [Ticket(stamp={"hour": 1}), *(Ticket(tags={key: ""}) for key in "bca")]
    extensions = [Ticket(**{"zoo2.discount": 1}), Ticket(**{"zoo2.perks": ["tea"]})]
    for ending in (extensions, extensions[::-1]):
        content = b"".join(part.toByteArray() for part in (*parts, *ending))
        known = zoo["zoo3.Known"](any={"type_url": "x/zoo2.Ticket", "value": b"\x5a%c" % len(content) + content})
        assert b"tea" in dynmsg.encode(known, format=format)
        assert through(known, format) == known


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
def test_a_map_entry_that_is_kept_as_unknown_hides_no_known_field(zoo, format):
    known = dynmsg.edit(zoo["zoo2.Ticket"](title="t", price=2), ".(zoo2.discount) = 1")
    entry_with_a_third_part = b"\x32\x05\x0a\x01k\x18\x01"
    ticket = zoo["zoo2.Ticket"].parseFrom(known.toByteArray() + entry_with_a_third_part)
    with dynmsg.allow("unknown"), pytest.warns(dynmsg.DataWarning, match="drops unknown fields"):
        assert dynmsg.encode(ticket, format=format) == dynmsg.encode(known, format=format)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("text", "a_float: nan a_double: NaN"),
        ("json", '{"a_float": "NaN", "a_double": "NaN"}'),
        ("yaml", "{a_float: .nan, a_double: NaN}"),
    ],
)
def test_nan_has_the_bits_that_other_parsers_give_it(zoo, format, text):
    data = dynmsg.decode(text, zoo["zoo3.Scalars"], format=format).toByteArray()
    assert b"\0\0\xc0\x7f" in data
    assert b"\0\0\0\0\0\0\xf8\x7f" in data
