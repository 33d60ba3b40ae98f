"""An error advises only options that the function which was called has."""

import inspect
import re

import pytest

import dynmsg
from dynmsg.tf import MetaGraphDef, NodeDef

NEWER = NodeDef.parseFrom(b"\xf8\x07\x01")
FOREIGN = MetaGraphDef(meta_info_def={"any_info": {"type_url": "x/shop.Item", "value": b"\x08\x01"}})
FOREIGN_JSON = '{"metaInfoDef": {"anyInfo": {"@type": "x/shop.Item", "count": 1}}}'

CALLS = [
    (dynmsg.decode, (FOREIGN_JSON, MetaGraphDef), {"format": "json"}, "load a schema"),
    (dynmsg.decode, (FOREIGN_JSON, MetaGraphDef), {"format": "yaml"}, "ignore_unknown="),
    (dynmsg.decode, ("{}{}", NodeDef), {"format": "json"}, "read_records()"),
    (dynmsg.decode, (b"{}{}", NodeDef), {"format": "json"}, "read_records()"),
    (dynmsg.encode, (NEWER,), {"format": "json"}, "give a schema"),
    (dynmsg.encode, (dynmsg.Raw.parseFrom(b"\x08\x01"),), {"format": "json"}, 'format="text"'),
    (dynmsg.write, ("out.json", NEWER), {}, "give a schema"),
    (dynmsg.write_records, ("out.jsonl", [NEWER]), {}, "give a schema"),
    (dynmsg.edit, (FOREIGN, "del ..name"), {}, "load a schema"),
]


@pytest.mark.parametrize(("function", "arguments", "options", "advice"), CALLS)
def test_an_error_names_only_its_functions_options(function, arguments, options, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dynmsg.Error) as caught:
        function(*arguments, **options)
    text = str(caught.value)
    assert advice in text
    assert set(re.findall(r"(\w+)=", text)) <= set(inspect.signature(function).parameters)
