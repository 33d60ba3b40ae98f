"""Printing .proto source that compiles to a file's descriptor again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto, Edition, FieldDescriptorProto, FileDescriptorProto

from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, Raw
from dynmsg._errors import SchemaError, brief
from dynmsg._schema.catalog import Catalog
from dynmsg._schema.printing import source_fields
from dynmsg._schema.printing.source_notes import Locations, SourceNotes, SourcePath, commented
from dynmsg._schema.printing.source_options import OptionPrinter
from dynmsg._schema.printing.source_order import SourcePart, in_order, lines_of
from dynmsg._schema.printing.spelling import (
    References,
    Unprintable,
    dotted,
    identifier,
    string_literal,
    symbol_files,
    within,
)
from dynmsg._wire.wire import MAX_FIELD_NUMBER

_MAX_INT32 = 2**31 - 1
_MOST_NESTED = 31  # protoc's limit for messages within messages.
_WIDTH = 100  # Past this, each option in brackets gets a line.
_VISIBILITIES = {1: "local ", 2: "export "}


def source_texts(catalog: Catalog) -> dict[str, str]:
    """Return the source of each file by its name."""
    symbols = symbol_files(catalog)
    return {name: _FilePrinter(catalog, symbols, file.proto).text() for name, file in catalog.files.items()}


def source_of(catalog: Catalog, descriptor: Descriptor) -> str:
    """Return the file of a type or a service, without the top-level declarations that this does not need."""
    file = catalog.files[descriptor.file.name].proto
    return _FilePrinter(catalog, symbol_files(catalog), file).text(descriptor.full_name).removesuffix("\n")


class _Declared(NamedTuple):
    """A part of a file's descriptor, with its path and its full name. A file's name is here its package."""

    proto: Raw
    path: SourcePath
    name: str

    def path_to(self, part: str, *rest: int) -> SourcePath:
        return (*self.path, self.proto.DESCRIPTOR.fields_by_name[part].number, *rest)

    def members(self, part: str) -> list[_Declared]:
        return [
            _Declared(member, self.path_to(part, index), within(self.name, getattr(member, "name", "")))
            for index, member in enumerate(getattr(self.proto, part))
        ]

    def messages(self) -> list[_Declared]:
        return self.members("nested_type" if self.path else "message_type")

    @property
    def scope(self) -> str:
        return self.name.rpartition(".")[0]


class _FilePrinter:
    def __init__(self, catalog: Catalog, symbols: dict[str, str], file: FileDescriptorProto) -> None:
        self._pool = catalog.pool
        self._file = _Declared(file, (), file.package)
        self._syntax = file.syntax or "proto2"
        self._notes = SourceNotes(file)
        self._references = References(catalog, symbols, file)
        self._options = OptionPrinter(catalog, self._references)

    def text(self, only: str | None = None) -> str:
        try:
            header = SourcePart(list(self._header()), (), uses=set(self._references.used))
            parts = self._contents(self._file)
        except Unprintable as refusal:
            name = brief(self._file.proto.name, 200)
            raise SchemaError(f"{name} cannot be printed as source that means the same: {refusal}") from None
        if only is not None:
            parts = _needed(parts, {self._references.top_level(only), *header.uses})
        return "\n".join(lines_of([header, *parts])).strip("\n") + "\n"

    def _header(self) -> Iterator[str]:
        file, proto = self._file, self._file.proto
        if self._syntax == "editions":
            first = f"edition = {string_literal(Edition.Name(proto.edition).removeprefix('EDITION_'))}"
        else:
            first = f"syntax = {string_literal(self._syntax)}"
        yield from commented([*self._notes.at(file.path_to("syntax")), *self._notes.at(file.path_to("edition"))], first)
        yield ""
        if proto.package:
            yield from commented(self._notes.at(file.path_to("package")), f"package {dotted(proto.package)}")
            yield ""
        kinds = dict.fromkeys(proto.weak_dependency, "weak ") | dict.fromkeys(proto.public_dependency, "public ")
        for index, name in enumerate(proto.dependency):
            statement = f"import {kinds.get(index, '')}{string_literal(name)}"
            yield from commented(self._notes.at(file.path_to("dependency", index)), statement)
        for index, name in enumerate(getattr(proto, "option_dependency", ())):
            statement = f"import option {string_literal(name)}"
            yield from commented(self._notes.at(file.path_to("option_dependency", index)), statement)
        yield ""
        yield from self._option_statements(file)
        yield ""

    def _option_statements(self, owner: _Declared) -> list[str]:
        lines = []
        for text, path, _ in self._options.assignments(owner.proto, owner.name):
            lines += commented(self._notes.below(owner.path_to("options", *path)), f"option {text}")
        return lines

    def _with_options(self, statement: str, owner: _Declared, first: Sequence[str] = ()) -> str:
        options = [*first, *(option.text for option in self._options.assignments(owner.proto, owner.scope))]
        if not options:
            return statement
        line = f"{statement} [{', '.join(options)}]"
        if len(options) == 1 or (len(line) <= _WIDTH and "\n" not in line):
            return line
        return f"{statement} [\n  " + ",\n".join(options).replace("\n", "\n  ") + "\n]"

    def _block(self, owner: _Declared, heading: str, parts: Sequence[SourcePart]) -> list[str]:
        options = self._option_statements(owner)
        body = lines_of([SourcePart([*options, ""], ()), *parts] if options else parts)
        return commented(self._notes.at(owner.path), heading, body)

    def _part(self, declared: _Declared, lines: list[str]) -> SourcePart:
        return SourcePart(lines, self._notes.start(declared.path), names={declared.proto.name})

    def _contents(self, owner: _Declared) -> list[SourcePart]:
        """Return all that a file or a message declares."""
        types = {message.name: message for message in owner.messages()}
        extensions = self._noting_uses(self._extend_blocks(owner, types))
        fields = list(self._fields(owner, types)) if owner.path else []
        implied = {index for part in (*fields, *extensions) for index in part.types}
        messages = self._noting_uses(self._message(one) for one in types.values() if one.path[-1] not in implied)
        enums = self._noting_uses(map(self._enum, owner.members("enum_type")))
        if owner.path:
            kinds = [enums, messages, fields, extensions, *self._message_ranges(owner)]
        else:
            kinds = [enums, messages, extensions, self._noting_uses(map(self._service, owner.members("service")))]
        return in_order(kinds, len(types), owner.name or "the file")

    def _noting_uses(self, parts: Iterable[SourcePart]) -> list[SourcePart]:
        """Print parts one by one, and give each the references that were made meanwhile."""
        references, printed = self._references, []
        outer, references.used = references.used, set()
        for part in parts:
            part.uses, references.used = references.used, set()
            outer |= part.uses
            printed.append(part)
        references.used = outer
        return printed

    def _message(self, message: _Declared) -> SourcePart:
        if message.proto.options.map_entry:
            raise Unprintable(f"{message.name} is marked map_entry, but no map beside it has such entries")
        part = self._part(message, self._message_block(message, _heading("message", message)))
        part.types.append(message.path[-1])
        return part

    def _message_block(self, message: _Declared, heading: str) -> list[str]:
        if len(message.path) > 2 * _MOST_NESTED:
            raise Unprintable(f"protoc takes no messages that are nested more than {_MOST_NESTED} deep")
        return self._block(message, heading, self._contents(message))

    def _fields(self, message: _Declared, types: dict[str, _Declared]) -> Iterator[SourcePart]:
        source_fields.check_oneofs(message.proto)
        oneofs = message.members("oneof_decl")
        for index, members in groupby(message.members("field"), _oneof_index):
            parts = [self._field(member, types) for member in members]
            if index is None:
                yield from parts
            else:
                oneof = oneofs[index]
                lines = self._block(oneof, f"oneof {identifier(oneof.proto.name)}", parts)
                yield _enclosing(lines, parts)

    def _extend_blocks(self, owner: _Declared, types: dict[str, _Declared]) -> Iterator[SourcePart]:
        def block_of(extension: _Declared) -> tuple[str, object]:
            return extension.proto.extendee, self._notes.statement_of(extension.path)

        for _, group in groupby(owner.members("extension"), block_of):
            members = list(group)
            extended = self._pool.FindExtensionByName(members[0].name).containing_type.full_name
            heading = f"extend {self._references.type(extended, owner.name)}"
            parts = [self._field(member, types) for member in members]
            yield _enclosing(commented(self._notes.statement_of(members[0].path), heading, lines_of(parts)), parts)

    def _field(self, field: _Declared, types: dict[str, _Declared]) -> SourcePart:
        proto: FieldDescriptorProto = field.proto
        beside = types.get(self._named_type(field))
        label, name = source_fields.label_of(proto, self._syntax), identifier(proto.name)
        first = source_fields.pseudo_options(proto)
        if proto.type == proto.TYPE_GROUP:
            group = beside.proto.name if beside else ""
            if beside is None or self._syntax != "proto2" or group.lower() != name or not group[0].isupper():
                raise Unprintable(
                    f"{field.name} is a group, but not one of proto2 that is named after a type beside it"
                )
            heading = self._with_options(f"{label}group {identifier(group)} = {proto.number}", field, first)
            lines = self._message_block(beside, heading)
            return SourcePart(lines, self._notes.start(field.path), [beside.path[-1]], {name, group})
        implied = []
        if beside and beside.proto.options.map_entry and proto.label == proto.LABEL_REPEATED and not proto.extendee:
            source_fields.check_map(proto, beside.proto)
            kind = "map<{}, {}>".format(*map(self._type, beside.members("field")))
            implied.append(beside.path[-1])
        else:
            kind = label + self._type(field)
        statement = self._with_options(f"{kind} {name} = {proto.number}", field, first)
        lines = commented(self._notes.at(field.path), statement)
        return SourcePart(lines, self._notes.start(field.path), implied, {name})

    def _named_type(self, field: _Declared) -> str:
        """Return the full name of a field's message or enum, or "". A descriptor may have a relative name."""
        name: str = field.proto.type_name
        if not name or name.startswith("."):
            return name[1:]
        if field.proto.extendee:
            resolved = self._pool.FindExtensionByName(field.name)
        else:
            resolved = self._pool.FindMessageTypeByName(field.scope).fields_by_name[field.proto.name]
        named = resolved.message_type or resolved.enum_type
        return str(named.full_name) if named else ""

    def _type(self, field: _Declared) -> str:
        named = self._named_type(field)
        return self._references.type(named, field.scope) if named else TYPE_NAMES[field.proto.type]

    def _message_ranges(self, message: _Declared) -> list[list[SourcePart]]:
        proto: DescriptorProto = message.proto
        highest = _MAX_INT32 - 1 if proto.options.message_set_wire_format else MAX_FIELD_NUMBER

        def spell(numbers: Raw) -> str:
            return _range(numbers.start, numbers.end - 1, highest)

        return [self._listings(message, "extensions", "extension_range", spell), *self._reserved(message, spell)]

    def _reserved(self, owner: _Declared, spell_range: Callable[[Raw], str]) -> list[list[SourcePart]]:
        spell_name = identifier if self._syntax == "editions" else string_literal
        return [
            self._listings(owner, "reserved", "reserved_range", spell_range),
            self._listings(owner, "reserved", "reserved_name", spell_name),
        ]

    def _listings(self, owner: _Declared, keyword: str, part: str, spell: Callable[[Raw], str]) -> list[SourcePart]:
        """Return statements that list ranges or names, grouped as they were in the original source."""

        def statement_of(member: _Declared) -> tuple[Locations, bytes | None]:
            has_options = keyword == "extensions"  # All the ranges of a statement share them.
            options = member.proto.options.SerializePartialToString() if has_options else None
            return self._notes.statement_of(member.path), options

        statements = []
        for (locations, options), group in groupby(owner.members(part), statement_of):
            members = list(group)
            statement = f"{keyword} {', '.join(spell(member.proto) for member in members)}"
            lines = commented(locations, self._with_options(statement, members[0]) if options else statement)
            statements.append(SourcePart(lines, self._notes.start(members[0].path)))
        return statements

    def _enum(self, enum: _Declared) -> SourcePart:
        values = []
        for value in enum.members("value"):
            if value.proto.name in ("option", "reserved"):
                raise Unprintable(f"{enum.name} has a value named {value.proto.name}, which protoc takes for a keyword")
            statement = self._with_options(f"{identifier(value.proto.name)} = {value.proto.number}", value)
            values.append(self._part(value, commented(self._notes.at(value.path), statement)))
        reserved = self._reserved(enum, lambda numbers: _range(numbers.start, numbers.end, _MAX_INT32))
        return self._part(enum, self._block(enum, _heading("enum", enum), in_order([values, *reserved], 0, enum.name)))

    def _service(self, service: _Declared) -> SourcePart:
        resolved = self._pool.FindServiceByName(service.name).methods_by_name
        methods = []
        for method in service.members("method"):
            proto, types = method.proto, resolved[method.proto.name]
            request = self._rpc_argument(types.input_type, proto.client_streaming, service.name)
            response = self._rpc_argument(types.output_type, proto.server_streaming, service.name)
            signature = f"rpc {identifier(proto.name)}({request}) returns ({response})"
            body = self._option_statements(method) if proto.HasField("options") else None  # Even `{}` sets them.
            methods.append(self._part(method, commented(self._notes.at(method.path), signature, body)))
        return self._part(service, self._block(service, _heading("service", service), methods))

    def _rpc_argument(self, message: Descriptor, is_stream: bool, scope: str) -> str:
        name = self._references.type(message.full_name, scope)
        return f"stream {name}" if is_stream else name


def _heading(keyword: str, declared: _Declared) -> str:
    visibility = _VISIBILITIES.get(getattr(declared.proto, "visibility", 0), "")
    return f"{visibility}{keyword} {identifier(declared.proto.name)}"


def _oneof_index(field: _Declared) -> int | None:
    return field.proto.oneof_index if source_fields.is_in_oneof(field.proto) else None


def _range(first: int, last: int, highest: int) -> str:
    return str(first) if first == last else f"{first} to {'max' if last == highest else last}"


def _enclosing(lines: list[str], fields: list[SourcePart]) -> SourcePart:
    """Return a `oneof` or an `extend` block, which declares what its fields do."""
    types = [index for field in fields for index in field.types]
    return SourcePart(lines, fields[0].start, types, {name for field in fields for name in field.names})


def _needed(parts: list[SourcePart], names: set[str]) -> list[SourcePart]:
    """Return the parts that declare some names, and those that they refer to in turn."""
    by_name = {name: part for part in parts for name in part.names}
    needed: set[SourcePart] = set()
    pending = list(names)
    while pending:
        part = by_name[pending.pop()]
        if part not in needed:
            needed.add(part)
            pending += part.uses
    return [part for part in parts if part in needed]
