"""Writing a tree as YAML, through the events of PyYAML's emitter."""

from __future__ import annotations

import io
import re

import yaml

from dynmsg._errors import EncodeError
from dynmsg._formats.protojson.tree import Number, Scalar
from dynmsg._formats.yaml.yaml_in import MAX_NESTING
from dynmsg._wire.wire import TOO_DEEP

# Strings that a YAML 1.1 or 1.2 reader could take for something else.
_AMBIGUOUS = re.compile(
    r"[-+]?\.?[0-9]|[-+.]+_|[-+]?\.(?:inf|nan)$|(?:|~|null|true|false|yes|no|on|off|<<|=)$", re.IGNORECASE
)
_SPECIAL_FLOATS = {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}
_DUMPER: type[yaml.BaseDumper] = getattr(yaml, "CBaseDumper", yaml.BaseDumper)  # PyYAML may be built without libyaml.
_SHORT = 40  # Events for strings up to this length are kept, since keys and names come again and again.


def one_line(node: object, quote: str, *, in_flow: bool) -> str:
    """Write a scalar for a place in a text. A string gets the `quote`, if that can hold it."""
    is_flow = in_flow or (isinstance(node, str) and not node.isprintable())
    text = dump([node], flow=is_flow, quote=quote)
    return text[1:-1] if is_flow else text[2:-1]


def dump(root: object, *, flow: bool = False, quote: str = "") -> str:
    """Write a tree in block style with a final line end, or in `flow` style on one line without one."""
    stream = io.StringIO()
    dumper = _DUMPER(stream, allow_unicode=True, width=2**31 - 1)
    emit = dumper.emit
    mapping = yaml.MappingStartEvent(None, None, True, flow_style=flow), yaml.MappingEndEvent()
    sequence = yaml.SequenceStartEvent(None, None, True, flow_style=flow), yaml.SequenceEndEvent()
    known: dict[str, yaml.ScalarEvent] = {}

    def write(node: object, depth: int) -> None:
        if type(node) is str and len(node) <= _SHORT:
            emit(known.get(node) or known.setdefault(node, _scalar(node, flow, quote)))
        elif not isinstance(node, (dict, list, tuple)):
            emit(_scalar(node, flow, quote))
        elif depth >= MAX_NESTING:
            raise EncodeError(TOO_DEEP)
        elif isinstance(node, dict):
            emit(mapping[0])
            for key, value in node.items():
                is_blank = type(key) is Scalar and key == "" and not key.tag  # It must not become `null`.
                write("" if is_blank else key, depth)
                write(value, depth + 1)
            emit(mapping[1])
        else:
            emit(sequence[0])
            for value in node:
                write(value, depth + 1)
            emit(sequence[1])

    try:
        emit(yaml.StreamStartEvent())
        emit(yaml.DocumentStartEvent())
        write(root, 0)
        emit(yaml.DocumentEndEvent())
    except UnicodeEncodeError:
        raise EncodeError("a string has a lone surrogate, which is not a Unicode character") from None
    return stream.getvalue().removesuffix("\n") if flow else stream.getvalue()


def _scalar(node: object, flow: bool, quote: str) -> yaml.ScalarEvent:
    tag = node.tag if type(node) is Scalar else None
    style = ""
    if type(node) is Scalar and node.plain and tag is None and "\n" not in node:
        text = str(node) or "null"
    elif isinstance(node, str) and type(node) is not Number:
        text = str(node)
        style = quote if quote and text.isprintable() else _style(text, flow)
    elif isinstance(node, float):
        text = _SPECIAL_FLOATS.get(repr(node), repr(node))
        if "." not in text:  # YAML 1.1 reads 1e-08 as a string.
            text = text.replace("e", ".0e")
    else:
        text = "null" if node is None else str(node).lower()
    return yaml.ScalarEvent(None, tag, (tag is None, tag is None), text, style=style)


def _style(text: str, flow: bool) -> str:
    """Choose a string's quotes. The emitter adds those that the syntax needs."""
    if text.isprintable():
        return "'" if _AMBIGUOUS.match(text) else ""
    is_block = not flow and text.strip() and not text.endswith("\n\n") and text.replace("\n", "").isprintable()
    return "|" if is_block else '"'
