"""An Any whose URL has no slash names its type all the same, in every format, in paths and in diffs."""

import json

import pytest

import dynmsg


@pytest.fixture
def holding(zoo):
    def make(url, seconds):
        content = zoo["google.protobuf.Duration"](seconds=seconds).toByteArray()
        return zoo["zoo3.Known"](any=zoo["google.protobuf.Any"](type_url=url, value=content))

    return make


BARE = "google.protobuf.Duration"
SECONDS = f"any.({BARE}).seconds"


@pytest.mark.parametrize("url", [BARE, f"example.com/{BARE}"])
def test_every_reader_finds_the_content(holding, url):
    old, new = holding(url, 3), holding(url, 4)
    assert json.loads(dynmsg.encode(old, format="json")) == {"any": {"@type": url, "value": "3s"}}
    assert b"value: '3s'" in dynmsg.encode(old, format="yaml")
    assert dynmsg.get(old, SECONDS) == 3
    assert dynmsg.edit(old, f"{SECONDS} = 4") == new
    patch = dynmsg.diff(old, new)
    assert [change.path.startswith(f"any.({BARE})") for change in patch] == [True]
    assert patch.apply(old) == new


@pytest.mark.parametrize("format", ["text", "json", "yaml"])
@pytest.mark.parametrize("url", [BARE, "no.such.Type", "google.protobuf.NullValue"])
def test_the_url_and_the_bytes_come_back(holding, url, format):
    message = holding(url, 3)
    assert dynmsg.decode(dynmsg.encode(message, format=format), type(message), format=format) == message


def test_text_keeps_the_bytes_since_brackets_without_a_slash_name_an_extension(holding):
    assert str(holding(BARE, 3).any) == f'type_url: "{BARE}"\nvalue: "\\010\\003"\n'


@pytest.mark.parametrize("url", ["no.such.Type", "google.protobuf.NullValue"])
def test_no_reader_finds_content_under_a_name_that_is_no_message(holding, url):
    old, new = holding(url, 3), holding(url, 4)
    assert json.loads(dynmsg.encode(old, format="json")) == {"any": {"@type": url, "@bytes": "CAM="}}
    assert b"'@bytes': CAM=" in dynmsg.encode(old, format="yaml")
    with pytest.warns(dynmsg.DataWarning, match="cannot look inside"):
        assert not dynmsg.select(old, "..seconds")
    assert [change.path for change in dynmsg.diff(old, new)] == ["any.value"]
