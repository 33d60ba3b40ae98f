"""From a JSON or YAML tree to protobuf values: the reading half of the ProtoJSON mapping."""

from __future__ import annotations

from operator import attrgetter

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Raw, RawValue
from dynmsg._descriptors.locations import brief_key_step, prepend
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._descriptors.redaction import without_value
from dynmsg._errors import ParseError, Remedy, brief
from dynmsg._formats import encoding
from dynmsg._formats.any_content import content_field
from dynmsg._formats.numerals import BATCH, encode_numerals
from dynmsg._formats.protojson import tree, tree_scalars
from dynmsg._formats.protojson.tree import Node, Number, Scalar, at_node, is_bare, is_null, unexpected
from dynmsg._formats.protojson.tree_scalars import READERS, Encodable
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._wire.wire import MAX_DEPTH, TOO_DEEP


class Reader:
    """Converts nodes into values, without checking required fields. Errors have a path from the node that was given.

    Scalars come out as the engine gives them: an enum as its number, a string that is not UTF-8 as bytes.

    Attributes:
        json: Take only what ProtoJSON allows, and look a key up among the JSON names first.
        ignore_unknown: Skip names of fields and of enum values that the schema lacks, and the content of such an Any.
        bytes_as_text: Read as in a statement: untagged bytes are text instead of base64, and a field's
            `named_numbers` count. `!!binary` is base64 in either case.
    """

    def __init__(self, *, json: bool = False, ignore_unknown: bool = False, bytes_as_text: bool = False) -> None:
        self.json = json
        self.ignore_unknown = ignore_unknown
        self.bytes_as_text = bytes_as_text
        self.trail: list[str | int] = []  # After an error: the keys and indexes that lead to it, innermost first.
        self._out = bytearray()

    def message(self, node: object, raw_class: type[Raw]) -> Raw:
        model = model_of(raw_class)
        self._out = bytearray()
        try:
            self._message(node, model, 0)
        except ParseError as error:
            raise at_node(error, node) from None
        return model.parse(self._out)

    def element(self, node: Node, field: FieldModel) -> RawValue:
        """Return one value of a field: its only one, an element of a list, or a value of a map."""
        value_field = field.value_field
        try:
            if value_field.is_message:
                return self.message(node, value_field.message_type.raw_class)
            return _as_engine_value(value_field, self._scalar(node, value_field))
        except ParseError as error:
            if field.is_redacted:
                without_value(error, field)
            raise at_node(error, node) from None

    def key(self, node: Node, field: FieldModel) -> RawValue:
        """Return a key of a map field."""
        field = field.key_field
        try:
            return _as_engine_value(field, tree_scalars.read_key(field, node))
        except ParseError as error:
            raise at_node(error, node) from None

    # The rest append wire bytes. A `depth` is that of the message being converted, or of the one that has the field.

    def _message(self, node: object, model: TypeModel, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ParseError(TOO_DEEP)
        if model.well_known and (self.json or model.well_known not in STRING_FORMS or not isinstance(node, dict)):
            self._well_known(node, model, depth)
            return
        if not isinstance(node, dict):
            raise unexpected(f"a mapping for {model.name}", node)
        fields = model.by_json_key if self.json else model.by_yaml_key
        seen: dict[str | int, FieldModel] = {}
        for key, value in node.items():
            field = fields.get(key)
            if field is None and (field := self._extension(key, model)) is None:
                continue
            if (value is None or type(value) is Scalar) and is_absent(value, field):
                continue
            size = len(self._out)
            try:
                if (other := seen.get(field.exclusion)) is not None:
                    twice = "the field is set twice, under both of its names"
                    clash = f"{other.name} is already set, and only one of the two can be"
                    raise at_node(ParseError(twice if other is field else clash), key)
                if field.repeated:
                    self._collection(value, field, depth)
                else:
                    self._one(value, field, depth)
            except ParseError as error:
                if field.is_redacted:
                    without_value(error, field)
                raise self._located(error, key, field.step, value) from None
            if len(self._out) > size:
                seen[field.exclusion] = field

    def _extension(self, key: object, model: TypeModel) -> FieldModel | None:
        """Look up a key that names no declared field. None means that it is to be skipped."""
        name = str(key)
        field = model.extension(name[1:-1]) if name.startswith("[") and name.endswith("]") else None
        if field or self.ignore_unknown:
            return field
        self.trail.append(name)
        raise at_node(model.no_such_field(name), key)

    def _collection(self, node: object, field: FieldModel, depth: int) -> None:
        if field.is_map:
            self._map(node, field, depth)
        elif not isinstance(node, list):
            raise unexpected("a list", node)
        elif len(node) > 4 and not field.has_length and (numbers := _numerals(node, field)):
            self._out += numbers
        else:
            for index, element in enumerate(node):
                object_primitives.check_interrupt()
                try:
                    self._one(element, field, depth)
                except ParseError as error:
                    raise self._located(error, index, brief_key_step(index), element) from None

    def _map(self, node: object, field: FieldModel, depth: int) -> None:
        if not isinstance(node, dict):
            raise unexpected("a mapping", node)
        if node and depth >= MAX_DEPTH:
            raise ParseError(TOO_DEEP)
        out = self._out
        key_field, value_field = field.inner().entry_key, field.inner().entry_value
        keys: set[Encodable] = set()
        for name, value in node.items():
            key = place = name  # What an error names, and the node that it points at.
            try:
                is_plain = type(name) is str and key_field.has_length and object_primitives.is_ascii(name)
                key = str.encode(name) if is_plain else tree_scalars.read_key(key_field, name)
                if key in keys:
                    raise ParseError("the key is there twice")
                keys.add(key)
                place = value
                if not self._is_skipped(value, value_field):
                    start = encoding.begin(out, field)
                    self._append(key_field, key)
                    self._one(value, value_field, depth + 1)
                    encoding.finish(out, field, start)
            except ParseError as error:
                raise self._located(error, name, brief_key_step(key), place) from None

    def _one(self, node: object, field: FieldModel, depth: int) -> None:
        """Append one value with its tag, or nothing if it is skipped."""
        if field.is_message:
            start = encoding.begin(self._out, field)
            self._message(node, field.inner(), depth + 1)
            encoding.finish(self._out, field, start)
        elif field.is_string and type(node) is str and object_primitives.is_ascii(node):
            encoding.append_bytes(self._out, field, str.encode(node))
        elif not self._is_skipped(node, field):
            self._append(field, self._scalar(node, field))

    def _append(self, field: FieldModel, value: Encodable) -> None:
        if isinstance(value, bytes):
            encoding.append_bytes(self._out, field, value)
        else:
            encoding.append_number(self._out, field, value)

    def _is_skipped(self, node: Node, field: FieldModel) -> bool:
        return self.ignore_unknown and tree_scalars.is_unknown_name(field, node)

    def _scalar(self, node: Node, field: FieldModel) -> Encodable:
        if field.hex_size:
            data = tree_scalars.read_hex(field, node, is_json=self.json, as_text=self.bytes_as_text)
            if data is not None:
                return data
        if self.bytes_as_text and field.kind == "bytes":
            return tree_scalars.read_bytes(node, as_text=True)
        if self.bytes_as_text and isinstance(node, str) and node.isidentifier() and field.named_numbers:
            return field.number_named(node)
        return READERS[field.kind](field, node)

    def _well_known(self, node: object, model: TypeModel, depth: int) -> None:
        if form := STRING_FORMS.get(model.well_known):
            text = tree_scalars.read_text(node, form.description)
            is_yaml_time = model.well_known == "Timestamp" and not self.json  # YAML's own may have a space for the T.
            values = form.read(text.replace(" ", "T", 1) if is_yaml_time else text)
            if values is None:
                raise unexpected(form.description, node)
            self._out += model.serialize(model.raw_class(**values))
        elif model.well_known == "Any":
            self._any(node, model, depth)
        elif not (model.well_known == "Value" and type(node) is Scalar and node.tag == tree.UNSET_TAG):
            field = model.by_text_name[_kind_of_value(node)] if model.well_known == "Value" else model.fields[0]
            if field.repeated:
                self._collection(node, field, depth)
            else:
                self._one(node, field, depth)

    def _any(self, node: object, model: TypeModel, depth: int) -> None:
        if not isinstance(node, dict):
            raise unexpected(f"a mapping for {model.name}", node)
        if not node:
            return
        rest = dict(node)
        if "@type" not in rest:
            raise ParseError(f'an Any needs "@type" to name its content, but starts with {brief(next(iter(rest)))}')
        url_field, value_field = model.fields
        url = tree_scalars.read_utf8(url_field, rest.pop("@type"))
        if list(rest) == [tree.RAW_CONTENT_KEY]:
            self._append(url_field, url)
            self._append(value_field, tree_scalars.read_base64(rest[tree.RAW_CONTENT_KEY]))
            return
        field = content_field(model, url.decode(errors="replace"))
        if field is None and self.ignore_unknown:
            self._append(url_field, url)
            return
        if field is None:
            remedy = Remedy(
                "load a schema that has the type{with_schema}, or pass over its content with {ignore_unknown}"
            )
            error = ParseError(f"the schema has no type for {brief(node['@type'], 120)}", remedy=remedy)
            raise self._located(error, "@type")
        if field.type_name == "google.protobuf.Empty" and rest == {"value": {}}:  # As some writers have it.
            rest = {}
        wrapped = bool(field.message_type.well_known)
        if wrapped and ("value" not in rest or (len(rest) > 1 and not self.ignore_unknown)):
            raise ParseError(f'an Any of {field.type_name} has the keys "@type" and "value", and no others')
        content = rest["value"] if wrapped else rest
        try:
            self._one(content, field, depth)
        except ParseError as error:
            raise self._located(error, "value" if wrapped else None, field.step, content) from None

    def _located(self, error: ParseError, key: str | int | None, step: str = "", node: object = None) -> ParseError:
        """Add a key or an index to the place of an error, as it passes up through a mapping or a list."""
        if key is not None:
            self.trail.append(key)
        if step:
            prepend(error, step)
        return at_node(error, node)


def _numerals(nodes: list[Node], field: FieldModel) -> bytes | None:
    """Encode a list in batches, if it holds nothing but plainly written numbers."""
    kinds = set(map(type, nodes))
    is_untagged_yaml = kinds == {Scalar} and not any(map(attrgetter("tag"), nodes))
    if not (is_untagged_yaml or kinds <= {Number, str}):
        return None
    parts = []
    for start in range(0, len(nodes), BATCH):
        if not (part := encode_numerals(field, nodes[start : start + BATCH])):
            return None
        parts.append(part)
    return b"".join(parts)


def is_absent(node: object, field: FieldModel) -> bool:
    """Say whether a node leaves a field unset. Null does, unless it is one of the field's values."""
    if not is_null(node):
        return False
    if field.repeated:
        return True
    if field.type_name in ("google.protobuf.Value", "google.protobuf.NullValue"):
        return False
    return is_null(node, textual=field.kind in ("string", "bytes", "enum"))


def _kind_of_value(node: Node) -> str:
    """Name the field of a google.protobuf.Value that a node goes into. Only JSON's spellings are not strings."""
    if isinstance(node, (dict, list)):
        return "struct_value" if isinstance(node, dict) else "list_value"
    if is_null(node):
        return "null_value"
    bare = node.lower() if is_bare(node) else ""
    if isinstance(node, bool) or bare in ("true", "false"):
        return "bool_value"
    if type(node) in (Number, int, float) or bare in (".inf", "-.inf", ".nan") or tree.JSON_NUMBER.fullmatch(bare):
        return "number_value"
    return "string_value"


def _as_engine_value(field: FieldModel, value: Encodable) -> Encodable | str:
    """Turn a string's bytes into a str, unless they are not UTF-8."""
    try:
        return value.decode() if isinstance(value, bytes) and field.kind == "string" else value
    except UnicodeDecodeError:
        return value
