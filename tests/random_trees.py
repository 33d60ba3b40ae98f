"""JSON and YAML for a message, laid out at random, and the checks that such a text keeps its layout under edits."""

import json
import re
import warnings
from collections import Counter

from dynmsg._formats.json import json_in
from dynmsg._formats.layout.trees import json_layout, yaml_layout
from dynmsg._formats.protojson.tree_out import Writer
from dynmsg._formats.style import Style
from dynmsg._formats.text import text_out
from dynmsg._formats.yaml import yaml_format, yaml_out

SYNTAXES = {"json": (json_in.parse, json_layout.rewrite), "yaml": (yaml_format.parse, yaml_layout.rewrite)}
_COMMENT = re.compile(r"#note\d+")


def random_layout(rng, raw, syntax, *, anchors=False):
    style = Style(proto_names=rng.random() < 0.5, defaults=rng.random() < 0.15, enum_numbers=rng.random() < 0.3)
    style = style._replace(bytes=rng.choice([None, "text"]))
    node = Writer(json=syntax == "json", style=style).of_message(raw)
    text = _Json(rng).text(node) if syntax == "json" else _Yaml(rng, anchors).text(node)
    return text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))


def rewritten(source, new, syntax, **options):
    """Rewrite a text, which must not take the way out of printing afresh, and check what the result holds."""
    parse, rewrite = SYNTAXES[syntax]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = rewrite(source, new, **options)
    written = parse(result, type(new))
    assert text_out.render(written, sort_all=True) == text_out.render(new, sort_all=True), "the message is another"
    if "\n" in source:
        assert set(re.findall(r"\r?\n", result)) <= set(re.findall(r"\r?\n", source)), "the line ends changed"
    assert not Counter(comments(result)) - Counter(comments(source)), "a comment is new"
    return result


def comments(text):
    return _COMMENT.findall(text)


def _shuffled(rng, node):
    """The content of an Any keeps its order, since it compares by its bytes."""
    items = list(node.items())
    return items if rng.random() < 0.7 or "@type" in node else rng.sample(items, len(items))


class _Json:
    def __init__(self, rng):
        self.rng, self.unit = rng, rng.choice(["  ", "    ", "\t"])
        self.colon, self.comma = rng.choice([(": ", ", "), (":", ","), (" : ", ", ")])
        self.folds = rng.choice([0, 0.7, 1])

    def text(self, node):
        return self.value(node, "", False) + self.rng.choice(["", "\n", "\n\n"])

    def value(self, node, indent, is_in_any):
        if not isinstance(node, (dict, list)):
            return json.dumps(node)
        inner, brackets = indent + self.unit, "{}" if isinstance(node, dict) else "[]"
        if isinstance(node, dict):
            is_in_any |= "@type" in node
            pairs = node.items() if is_in_any else _shuffled(self.rng, node)
            keys = ((json.dumps(key if isinstance(key, str) else str(key).lower()), each) for key, each in pairs)
            items = [key + self.colon + self.value(each, inner, is_in_any) for key, each in keys]
        else:
            items = [self.value(each, inner, is_in_any) for each in node]
        if items and self.rng.random() < self.folds:
            return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{brackets[1]}"
        padding = " " * (self.rng.random() < 0.2)
        return brackets[0] + padding + self.comma.join(items) + padding + brackets[1]


class _Yaml:
    def __init__(self, rng, anchors):
        self.rng, self.step = rng, rng.choice([2, 2, 3, 4])
        self.list_step, self.has_anchors = rng.choice([0, self.step]), anchors
        self.count, self.anchors = 0, {}

    def text(self, node):
        head = self.rng.choice(["", "", "---\n", self.own_line(0, 1), "%YAML 1.1\n---\n"])
        body = self.block(node, 0, False) if node and self.rng.random() < 0.9 else self.flow(node, 0, False) + "\n"
        return head + body + self.rng.choice(["", "", "...\n", self.own_line(0, 1)])

    def note(self, chance=0.2):
        self.count += 1
        return f"  #note{self.count}" if self.rng.random() < chance else ""

    def own_line(self, column, chance=0.1):
        note = self.note(chance)
        return f"{' ' * column}{note.strip()}\n" if note else "\n" * (self.rng.random() < 0.03)

    def scalar(self, node, in_flow):
        return yaml_out.one_line(node, self.rng.choice(["", "", "'", '"']), in_flow=in_flow)

    def shared(self, node):
        """Return an alias for a value or None, and an anchor for it or nothing."""
        key = yaml_out.dump([node], flow=True)
        if self.has_anchors and key in self.anchors and self.rng.random() < 0.8:
            return f"*{self.anchors[key][0]}", ""
        self.count += 1
        return None, f"&a{self.count}" if self.has_anchors and self.rng.random() < 0.4 else ""

    def note_anchor(self, node, anchor):
        if anchor:
            self.anchors[yaml_out.dump([node], flow=True)] = anchor[1:], node

    def flow(self, node, column, is_in_any, in_flow=False):
        alias, anchor = self.shared(node)
        if alias:
            return alias + " " * in_flow
        if isinstance(node, dict):
            is_in_any |= "@type" in node
            pairs = node.items() if is_in_any else _shuffled(self.rng, node)
            items = [f"{self.scalar(key, True)}: {self.flow(each, column, is_in_any, True)}" for key, each in pairs]
        elif isinstance(node, list):
            items = [self.flow(each, column, is_in_any, True) for each in node]
        self.note_anchor(node, anchor)
        if not isinstance(node, (dict, list)):
            return f"{anchor} {self.scalar(node, in_flow)}".lstrip(" ")
        (opening, closing), indent = "{}" if isinstance(node, dict) else "[]", " " * (column + 2)
        if items and self.rng.random() < 0.2:
            commas = [","] * (len(items) - 1) + [self.rng.choice(["", ","])]
            lines = "".join(f"{indent}{item}{comma}{self.note()}\n" for item, comma in zip(items, commas, strict=True))
            return f"{anchor} {opening}\n{lines}{indent}{closing}".lstrip()
        return f"{anchor} {opening}{', '.join(items)}{closing}".lstrip()

    def block(self, node, column, is_in_any):
        if isinstance(node, list):
            return "".join(self.entry("-", each, column, is_in_any) for each in node)
        is_in_any |= "@type" in node
        pairs, merge = list(node.items()) if is_in_any else _shuffled(self.rng, node), ""
        for name, other in () if is_in_any else self.anchors.values():
            if isinstance(other, dict) and other and other.keys() <= node.keys() and not merge:
                merge = f"{' ' * column}<<: *{name}\n"
                pairs = [
                    (key, each)
                    for key, each in pairs
                    if repr(other.get(key, ())) != repr(each)
                    or hasattr(each, "tag")
                    or isinstance(each, (dict, list))
                    or hasattr(other[key], "tag")
                ]
        return merge + "".join(
            self.entry(self.scalar(key, False) + ":", each, column, is_in_any) for key, each in pairs
        )

    def entry(self, lead, node, column, is_in_any):
        start = self.own_line(column) + " " * column + lead
        if type(node) is str and re.fullmatch(r"(\w+\n)+", node) and self.rng.random() < 0.7:
            return f"{start} |{self.note()}\n" + "".join(f"{' ' * (column + 2)}{line}\n" for line in node.split())
        if not (isinstance(node, (dict, list)) and node) or self.rng.random() < 0.25:
            return f"{start} {self.flow(node, column, is_in_any)}{self.note()}\n"
        alias, anchor = self.shared(node)
        if alias:
            return f"{start} {alias}{self.note()}\n"
        inner = column + (2 if lead == "-" else self.list_step if isinstance(node, list) else self.step)
        text = self.block(node, inner, is_in_any)
        self.note_anchor(node, anchor)
        if lead == "-" and not anchor and text[inner : inner + 1] not in "#\n" and text.startswith(" " * inner):
            return f"{start} {text[inner:]}"
        return f"{start} {anchor}".rstrip(" ") + f"{self.note()}\n{text}"
