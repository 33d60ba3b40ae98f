"""Messages as YAML documents."""

from __future__ import annotations

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._errors import ParseError
from dynmsg._formats.protojson.tree import CUT_REMARK
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.protojson.tree_out import Writer
from dynmsg._formats.style import USUAL, Style
from dynmsg._formats.yaml import yaml_in, yaml_out


def parse(source: str, raw_class: type[Raw], *, ignore_unknown: bool = False) -> Raw:
    """Parse one document, without checking required fields. A text that has none is an empty message."""
    if f"\n# {CUT_REMARK}" in source:
        raise ParseError("this is an outline from show, which leaves out some values: convert the original instead")
    root = yaml_in.load(source)
    return raw_class() if root is None else Reader(ignore_unknown=ignore_unknown).message(root, raw_class)


def printed(raw: RawMessage, *, style: Style = USUAL) -> tuple[bytes, bool]:
    """Print a document with no `---` before it, and say whether unknown fields were left out."""
    writer = Writer(style=style)
    node = writer.of_message(raw)
    is_flow = style.compact and isinstance(node, (dict, list))
    text = yaml_out.dump(node, flow=is_flow)
    if is_flow:
        text += "\n"
    return text.encode(), writer.has_unknown
