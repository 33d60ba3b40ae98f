"""How one stub file spells what it refers to, so that no name or text from a schema can change its meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from dynmsg._messages.classes.python_names import free_name
from dynmsg.display import escaped

_ENGINE = "google.protobuf.message"
_SOURCES = {
    "builtins": "bool bytearray bytes classmethod float int memoryview property str",
    "collections.abc": "Iterable Mapping Sequence",
    "datetime": "datetime timedelta",
    "dynmsg": "Builder Enum Message MessageOrBuilder",
    _ENGINE: "EngineMessage",
    "typing": "Any Final SupportsFloat SupportsIndex TypeAlias TypeVar overload",
}
_SOURCE_OF = {name: module for module, names in _SOURCES.items() for name in names.split()}
_REFERENCE = re.compile(r"\{(\w+)\}|\b(\w+)\b(?!:)")  # A placeholder, or a word that is not a parameter's name.


class StubScope:
    """The imports of one stub. What the schema declares keeps its name, and an import of that name gets an alias.

    Args:
        top: The names that the module declares.
        inner: The names that its classes declare, at any depth.
    """

    def __init__(self, module: str, top: Iterable[str], inner: Iterable[str]) -> None:
        self._module = module
        self._inner = set(inner)
        self._taken = {*top, *self._inner}
        self._names: dict[str, str] = {}
        self._modules: dict[str, str] = {}

    def spell(self, template: str, /, **parts: str) -> str:
        """Return one of our own annotations or signatures with its names in scope and its placeholders filled."""
        return _REFERENCE.sub(lambda match: parts[match[1]] if match[1] else self._name(match[2]), template)

    def _name(self, name: str) -> str:
        if name not in self._names:
            if name == "_T":
                self._name("TypeVar")
            elif name not in _SOURCE_OF:
                return name
            self._names[name] = self._alias(name) if name in self._taken else name
            self._taken.add(name)
        return self._names[name]

    def _alias(self, name: str) -> str:
        alias = free_name(f"_{name.strip('_')}", self._taken)
        self._taken.add(alias)
        return alias

    def reference(self, module: str, qualname: str) -> str:
        """Return a class of this stub or of another."""
        if module == self._module and qualname.partition(".")[0] not in self._inner:
            return qualname
        if module not in self._modules:
            self._modules[module] = self._alias(f"{module.rpartition('.')[2]}_module")
        return f"{self._modules[module]}.{qualname}"

    def preamble(self, exports: Mapping[str, str]) -> list[str]:
        """Return the lines that bind all that was spelled, and that export names from the modules given for them."""
        lines = [f"import {module} as {alias}" for module, alias in sorted(self._modules.items())]
        for module, names in _SOURCES.items():
            imported = []
            used = [name for name in names.split() if name in self._names]
            if used and module == _ENGINE:  # Its stubs are a package of their own, which the user may lack.
                alias = self._names["EngineMessage"]
                lines.append(f"from {module} import Message as {alias}  # type: ignore[import-untyped, unused-ignore]")
                continue
            for name in used:
                if self._names[name] != name:
                    imported.append(f"{name} as {self._names[name]}")
                elif module != "builtins":
                    imported.append(name)
            if imported:
                lines.append(f"from {module} import {', '.join(imported)}")
        lines += [f"from {module} import {name} as {name}" for name, module in exports.items()]
        if variable := self._names.get("_T"):
            lines += ["", f'{variable} = {self._names["TypeVar"]}("{variable}")']
        return lines


def docstring(text: str | None) -> list[str]:
    """Return the lines of a string literal that holds any text."""
    if not text:
        return []
    lines = escaped(text.replace("\\", "\\\\").replace('"', '\\"'), keep="\n").split("\n")
    lines[0] = '"""' + lines[0]
    return [lines[0] + '"""'] if len(lines) == 1 else [*lines, '"""']


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]
