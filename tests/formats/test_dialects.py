"""What other writers put in text, JSON and YAML, and the options for what dynmsg writes."""

import io
import json

import pytest
from small_schemas import enum, field, file, load, message

import dynmsg
from dynmsg import ParseError, decode, encode

TRACE = "5b8efff798038103d269b633813fc60c"


@pytest.mark.parametrize(("format", "text"), [("text", "a: %s"), ("json", '{"a": "%s"}'), ("yaml", "a: %s")])
@pytest.mark.parametrize("ignore_unknown", [False, True])
def test_an_enum_name_in_another_case_reads_where_one_value_fits(format, text, ignore_unknown):
    cls = load(
        file("a.proto", message("M", field("a", 1, ".shop.E")), enum_type=[enum("E", "OFF", "LOUD", "Up", "UP")])
    )
    assert decode(text % "loud", cls["shop.M"], format=format, ignore_unknown=ignore_unknown).a == 1
    assert decode(text % "UP", cls["shop.M"], format=format).a == 3
    with pytest.raises(ParseError, match="has no value 'up'"):
        decode(text % "up", cls["shop.M"], format=format)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_multi_line_strings_read_and_stay_so(zoo, line_end):
    text = 'annex {\n  label: <<END\nSay "hi" # {\n\nC:\\temp\\new ENDS\nEND\n  notes: <<X\nX\n}\n'.replace(
        "\n", line_end
    )
    document, out = dynmsg.open(io.BytesIO(text.encode()), zoo["zoo3.Pen"]), io.BytesIO()
    assert (document.message.annex.label, document.message.annex.notes) == ('Say "hi" # {\n\nC:\\temp\\new ENDS', [""])
    document.edit(("annex.notes[0]", "a\nb"), "annex.area = 1").save(out)
    wanted = text.replace("\r", "").replace("<<X\n", "<<X\na\nb\n").replace("\nEND\n", "\nEND\n  area: 1\n")
    assert out.getvalue().decode() == wanted.replace("\n", line_end)
    document.edit(("annex.label", "END")).save(out := io.BytesIO())
    assert b'label: "END"' in out.getvalue()


@pytest.fixture
def Span():
    span = message("Span", field("trace_id", 1, "bytes"), field("other", 2, "bytes"))
    return load(file("t.proto", span, package="opentelemetry.proto.trace.v1"))["opentelemetry.proto.trace.v1.Span"]


def test_otlp_ids_are_hex(Span):
    span = Span(trace_id=bytes.fromhex(TRACE), other=b"\xff")
    assert json.loads(encode(span, format="json")) == {"traceId": TRACE, "other": "/w=="}
    for format in ("json", "yaml"):
        assert decode(f'{{"traceId": "{TRACE.upper()}", "other": "/w=="}}', Span, format=format) == span
        assert b"W47/95gDgQPSabYzgT/GDA==" in (data := encode(span, format=format, bytes="base64"))
        assert decode(data, Span, format=format) == decode(encode(span, format=format), Span, format=format) == span
        assert decode(encode(Span(trace_id=b"\xff" * 3), format=format), Span, format=format).trace_id == b"\xff" * 3
    assert dynmsg.edit(Span(other=b"\xff"), f"trace_id = {TRACE}") == span
    assert dynmsg.select(span, f'.[trace_id == "{TRACE}"]')
    with pytest.raises(ParseError, match="expected 32 hexadecimal digits"):
        decode(f'{{"traceId": "x{TRACE[1:]}"}}', Span, format="json")


def test_an_otlp_id_from_outside_is_hex(Span, tmp_path):
    span, variables = Span(trace_id=bytes.fromhex(TRACE), other=TRACE.encode()), {"t": dynmsg.Text(TRACE)}
    assert dynmsg.edit(Span(), "trace_id = $t", "other = $t", variables=variables) == span
    assert dynmsg.edit(Span(), ". = {trace_id: $t, other: $t}", variables=variables) == span
    assert dynmsg.select(span, ".[trace_id == $t]", variables=variables)
    (tmp_path / "id.txt").write_text(TRACE + "\n")
    document = dynmsg.open(io.BytesIO(b"{}"), Span).edit("trace_id = $t", variables={"t": tmp_path / "id.txt"})
    assert document.message.trace_id == span.trace_id
    with pytest.raises(dynmsg.PathError, match="expected 32 hexadecimal digits"):
        dynmsg.edit(Span(), f"trace_id = {TRACE[1:]}")


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_an_any_of_an_unknown_type_is_passed_over_on_request(zoo, format):
    text = '{"any": {"@type": "x/other.Thing", "size": 2}, "count": 1}'
    with pytest.raises(ParseError, match=r"no type for 'x/other\.Thing'.*ignore_unknown="):
        decode(text, zoo["zoo3.Known"], format=format)
    assert decode(text, zoo["zoo3.Known"], format=format, ignore_unknown=True).any.type_url == "x/other.Thing"


def test_output_options(zoo):
    pen, scalars = zoo["zoo3.Pen"](diet="MEAT", photo=b"SAME", stalls=[{}]), zoo["zoo3.Scalars"](a_int32=1)
    assert encode(scalars, format="json", proto_names=True, compact=True) == b'{"a_int32":1}\n'
    assert encode(pen, format="yaml", enum_numbers=True, compact=True, bytes="base64") == (
        b"{stalls: [{}], diet: 2, photo: U0FNRQ==}\n"
    )
    blank = {"label": "", "area": 0, "stalls": [], "notes": [], "wings": {}, "stock": {}}
    blank |= {"diet": "DIET_UNKNOWN", "weights": [], "photo": ""}
    written = json.loads(encode(pen, format="json", defaults=True))
    assert list(written.items()) == list((blank | {"stalls": [blank], "diet": "MEAT", "photo": "U0FNRQ=="}).items())
    with pytest.raises(dynmsg.ArgumentValueError, match="does not apply to text; leave out compact="):
        encode(pen, format="text", compact=True)
    with pytest.raises(dynmsg.ArgumentValueError, match="bytes must be base64"):
        encode(pen, format="yaml", bytes="hex")


def test_a_time_as_yaml_libraries_write_it(zoo):
    assert decode("time: 1970-01-01 00:00:05+00:00", zoo["zoo3.Known"], format="yaml").time.seconds == 5
