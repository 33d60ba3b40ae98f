"""How .proto source spells names and values. Nothing from a descriptor reaches the source unchecked."""

from __future__ import annotations

import re
from collections.abc import Iterator

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import brief
from dynmsg._schema.catalog import Catalog
from dynmsg._wire.scalar_types import ENCODINGS, utf8_of

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
# Words that protoc takes for something else where a type's name may start.
_KEYWORDS = {
    *ENCODINGS,
    *("enum", "export", "extend", "extensions", "group", "local", "map", "message", "oneof", "option", "optional"),
    *("repeated", "required", "reserved", "stream"),
}


class Unprintable(Exception):
    """No source compiles to this part of a descriptor. The printer turns it into a `SchemaError`."""


def identifier(name: str) -> str:
    if not (isinstance(name, str) and _IDENTIFIER.fullmatch(name)):
        raise Unprintable(f"{brief(name)} is not an identifier")
    return name


def dotted(name: str) -> str:
    return ".".join(map(identifier, name.split(".")))


def within(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def string_literal(value: str | bytes) -> str:
    """Quote a string or bytes. What is not printable UTF-8 is escaped byte by byte."""
    return '"' + "".join(map(_in_literal, utf8_of(value).decode(errors="surrogateescape"))) + '"'


def _in_literal(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogateescape"))


def symbol_files(catalog: Catalog) -> dict[str, str]:
    """Return every full name that a schema declares, with its file's name. A package has "" for that."""
    symbols = {}
    for name, file in catalog.files.items():
        symbols.update(dict.fromkeys(_scopes(file.proto.package), ""))
        symbols.update(dict.fromkeys(_declared_in(file.proto, file.proto.package), name))
    return symbols


def _declared_in(proto: Raw, scope: str) -> Iterator[str]:
    for part, members in proto.ListFields():
        if part.name in ("field", "extension", "oneof_decl", "method"):
            yield from (within(scope, member.name) for member in members)
        elif part.name in ("message_type", "nested_type", "service"):
            for member in members:
                yield within(scope, member.name)
                yield from _declared_in(member, within(scope, member.name))
        elif part.name == "enum_type":  # An enum's values lie beside it.
            yield from (within(scope, named.name) for enum in members for named in (enum, *enum.value))


def _scopes(scope: str) -> Iterator[str]:
    """Yield a scope and those around it, the innermost first."""
    while scope:
        yield scope
        scope = scope.rpartition(".")[0]
    yield ""


class References:
    """Spells the names by which one file refers to types and extensions, so that protoc resolves them rightly.

    Attributes:
        used: The file's own top-level declarations that have been referred to.
    """

    def __init__(self, catalog: Catalog, symbols: dict[str, str], file: FileDescriptorProto) -> None:
        self.used: set[str] = set()
        self._symbols = symbols
        self._file = file
        self._prefix = f"{file.package}." if file.package else ""
        self._visible = {file.name}
        pending = [*file.dependency, *getattr(file, "option_dependency", ())]
        while pending:
            name = pending.pop()
            if name not in self._visible and name in catalog.files:
                self._visible.add(name)
                imported = catalog.files[name].proto
                pending += (imported.dependency[index] for index in imported.public_dependency)

    def top_level(self, full_name: str) -> str:
        """Return the name of the top-level declaration that holds one of the file's symbols."""
        return full_name.removeprefix(self._prefix).partition(".")[0]

    def type(self, full_name: str, scope: str) -> str:
        """Return the shortest name for a type of this package, and the full one for any other."""
        holders = [outer for outer in _scopes(scope) if len(outer) >= len(self._file.package)]
        return self._first_fitting(full_name, scope, holders) or f".{full_name}"

    def option(self, full_name: str, scope: str) -> str:
        """Return the name of a custom option. protoc starts to look for it in `scope`, or in the scope around that."""
        return self._first_fitting(full_name, scope, [self._file.package]) or f".{full_name}"

    def extension_in_value(self, full_name: str, extended: str) -> str:
        """Return the name of an extension within an option's value, where it cannot start with a dot."""
        name = self._first_fitting(full_name, extended, []) or self._first_fitting(
            full_name, extended, list(_scopes(extended))[1:]
        )
        if name is None:
            raise Unprintable(f"another name hides the extension {full_name} in the value of an option")
        return name

    def _first_fitting(self, full_name: str, scope: str, holders: list[str]) -> str | None:
        home = self._symbols.get(dotted(full_name))
        if home not in self._visible:
            raise Unprintable(f"it uses {full_name}, but does not import {brief(home, 200)}")
        if home == self._file.name:
            self.used.add(self.top_level(full_name))
        names = [full_name[len(holder) + 1 :] for holder in holders if full_name.startswith(f"{holder}.")]
        return next((name for name in (*names, full_name) if self._resolved(name, scope) == full_name), None)

    def _resolved(self, name: str, scope: str) -> str | None:
        """Look a name up as protoc does: its first part decides. Any symbol counts, though protoc passes over some."""
        first = name.partition(".")[0]
        if first in _KEYWORDS:
            return None
        return next((within(outer, name) for outer in _scopes(scope) if within(outer, first) in self._symbols), None)
