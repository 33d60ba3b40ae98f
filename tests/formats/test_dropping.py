"""What a written form cannot hold is refused, and other readers take its bytes as they are."""

import base64
import io
import json

import pytest
import small_schemas
import yaml
from small_schemas import field, file, message

import dynmsg

UNKNOWN = b"\xa0\x06\x01"  # The field 100.


@pytest.fixture(scope="module")
def Seed():
    fields = field("name", 1, "string"), field("code", 2, "bytes"), field("twin", 3, ".shop.Seed")
    return small_schemas.load(file("seed.proto", message("Seed", *fields, reserved_name=["sown"])))["shop.Seed"]


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
def test_unknown_fields_are_refused_at_any_depth(Seed, format):
    seed = Seed(name="a", twin=Seed.parseFrom(UNKNOWN))
    with pytest.raises(dynmsg.LossError, match=r"twin\.100") as refusal:
        dynmsg.encode(seed, format=format)
    assert refusal.value.kind == "unknown"
    with dynmsg.allow("unknown"), pytest.warns(dynmsg.DataWarning, match="twin.100"):
        assert dynmsg.decode(dynmsg.encode(seed, format=format), Seed, format=format) == Seed(name="a", twin={})


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
@pytest.mark.parametrize("name", ["Any", "Timestamp"])
def test_so_are_those_of_a_well_known_type(zoo, format, name):
    start = b"\x0a\x0ax/zoo3.Pen" if name == "Any" else b"\x08\x01"
    with pytest.raises(dynmsg.LossError, match="100"):
        dynmsg.encode(zoo[f"google.protobuf.{name}"].parseFrom(start + UNKNOWN), format=format)


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
def test_those_in_the_content_of_an_any_are_kept(zoo, format):
    packed = zoo["google.protobuf.Any"](type_url="x/zoo3.Pen", value=UNKNOWN)
    assert dynmsg.decode(dynmsg.encode(packed, format=format), type(packed), format=format) == packed


@pytest.mark.filterwarnings("ignore:.*unknown fields for")
def test_a_stream_gets_nothing_of_the_record_that_is_refused(Seed, folder):
    dynmsg.write_records("seeds.delimited", [Seed(name="a"), Seed.parseFrom(UNKNOWN), Seed.parseFrom(UNKNOWN)])
    (folder / "seeds.jsonl").write_text('{"name": "a"}\n{"new": 1}\n{"new": 2}\n')
    for name in ("seeds.delimited", "seeds.jsonl"):
        document, out = dynmsg.open(name, Seed, ignore_unknown=True), io.BytesIO()
        with pytest.raises(dynmsg.LossError):
            document.convert(out, format="jsonl")
        assert [json.loads(line) for line in out.getvalue().splitlines()] == [{"name": "a"}]
        with dynmsg.allow("unknown"), pytest.warns(dynmsg.DataWarning) as warnings:
            assert document.convert(io.BytesIO(), format="jsonl").records == 3
        assert [warning.message.kind for warning in warnings].count("unknown") == 1


def test_records_of_two_types_are_refused(Seed, zoo, folder):
    with pytest.raises(dynmsg.ArgumentTypeError, match=r"record 1: this is a zoo3\.Pen"):
        dynmsg.write_records("mixed.jsonl", [Seed(), zoo["zoo3.Pen"]()])
    assert not list(folder.iterdir())


def test_a_reserved_name_stays_or_is_refused(Seed, folder):
    (path := folder / "seed.txtpb").write_text('name: "sown: 1"\n')
    dynmsg.open(path, Seed).convert("sound.json")
    path.write_text('name: "a"\nsown: 3\n')
    with pytest.raises(dynmsg.LossError, match="'sown'"):
        dynmsg.open(path, Seed).convert("seed.json")
    dynmsg.open(path, Seed).edit("name = b").save()
    assert path.read_text() == 'name: "b"\nsown: 3\n'


@pytest.mark.parametrize(
    "text",
    [
        "name: a  # Note.\n",
        "name: a\n---\nname: b  # Note.\n",
        "name: a\n---\n# Note.\n---\nname: b\n",
        "name: a\n---\nname: b\n...\n# Note.\n",
    ],
)
def test_comments_are_dropped_only_from_a_copy(Seed, folder, text):
    (path := folder / "seeds.yaml").write_text(text)
    edited = dynmsg.open(path, Seed).edit("name = c")
    edited.save("copy.yaml", compact=True)
    with pytest.raises(dynmsg.LossError) as refusal:
        edited.save(compact=True)
    assert (refusal.value.kind, path.read_text()) == ("comments", text)
    path.write_text(text.replace("# Note.", "").replace("name: a", "name: '#a'"))
    dynmsg.open(path, Seed).edit("name = c").save(compact=True)
    assert "{name: c}" in path.read_text()


@pytest.mark.parametrize("name", ["seed.txtpb", "seed.json", "seed.yaml"])
def test_an_edit_cannot_put_unknown_fields_into_a_text(Seed, folder, name):
    dynmsg.write(name, Seed(name="a"))
    edited = dynmsg.open(name, Seed).edit(("twin", Seed.parseFrom(UNKNOWN)))
    with pytest.raises(dynmsg.LossError, match=r"twin\.100"):
        edited.save()
    with dynmsg.allow("unknown"), pytest.warns(dynmsg.DataWarning):
        edited.save()
    assert dynmsg.read(name, Seed) == Seed(name="a", twin={})


def test_yaml_has_base64_unless_text_is_asked_for(Seed):
    seed = Seed(code=b"SAME")
    assert base64.b64decode(yaml.safe_load(dynmsg.encode(seed, format="yaml"))["code"]) == b"SAME"
    assert dynmsg.encode(seed, format="yaml", bytes="text") == b"code: !text SAME\n"
    with pytest.raises(dynmsg.ArgumentValueError, match="only YAML"):
        dynmsg.encode(seed, format="json", bytes="text")


@pytest.mark.parametrize("code", [b"SAME", b"two words", b"12", b"\xff\x00", b"", b"AAAA" * 100, b"\xff" * 100])
def test_what_show_prints_reads_back_the_same_or_not_at_all(Seed, folder, code):
    dynmsg.write("seed.binpb", Seed(name="a", code=code))
    shown = dynmsg.open("seed.binpb", Seed).show()
    if len(code) < 100:
        assert dynmsg.decode(shown, Seed, format="yaml").code == code
    else:
        with pytest.raises(dynmsg.ParseError):
            dynmsg.decode(shown, Seed, format="yaml")
