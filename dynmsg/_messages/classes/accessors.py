"""The named accessors that protobuf-java generates: one table for classes, stubs and `describe`.

In a signature, `{value}` is what a setter takes, `{java}` what a getter returns, `{key}` a map's key, `{child}` and
`{either}` the value's Builder and OrBuilder types, and `{self}` the builder that has the method.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from dynmsg._descriptors.value_checks import as_int
from dynmsg._errors import ArgumentValueError
from dynmsg._messages.classes.enums import EnumClass
from dynmsg._messages.classes.getters import getter, with_shortcut
from dynmsg._messages.classes.reflection import field_shaped
from dynmsg._messages.content.merge import merge
from dynmsg._messages.storage.core import Export, Field, Oneof, State
from dynmsg._messages.storage.fields import ListField, MapField, MessageField, ScalarField
from dynmsg._wire.scalar_types import utf8_of

_F = TypeVar("_F", bound=Field)


class _Omitted:
    def __repr__(self) -> str:
        return "..."


_OMITTED = _Omitted()


class Accessor(NamedTuple):
    """One method.

    Attributes:
        name: With `{}` for the field's name in camel case.
        signatures: Its overloads, without `self`, separated by `; `.
        edits: Whether only builders have it.
        shortcut: Takes the function, and returns one that is quicker on the usual arguments.
    """

    name: str
    signatures: str
    summary: str
    function: Callable[..., object]
    edits: bool = False
    shortcut: Callable[[Any], Callable[..., object]] | None = None


def _edit(name: str, parameters: str, summary: str, function: Callable[..., object]) -> Accessor:
    signatures = "; ".join(f"({overload}) -> {{self}}" for overload in parameters.split("; "))
    return Accessor(name, signatures, summary, function, edits=True)


def _child(name: str, signatures: str, summary: str, function: Callable[..., object]) -> Accessor:
    return Accessor(name, signatures, summary, function, edits=True)


def of_field(f: Field) -> Iterator[Accessor]:
    """The busiest accessors call a method that was bound beforehand, which saves a look-up each time."""
    clear = f.clear
    if isinstance(f, ScalarField):
        yield from _scalar(f)
    elif isinstance(f, MessageField):
        yield from _message(f)
    elif isinstance(f, ListField):
        yield from _list(f)
    elif isinstance(f, MapField):
        yield from _map(f)
    yield _edit("clear{}", "", "Return the field to its default", lambda self: clear(self))


def _is_open_enum(f: Field) -> bool:
    enum = f.value_descriptor.enum_type
    return enum is not None and not enum.is_closed


def _is_string(f: Field) -> bool:
    return f.kind == "string"


def _number(f: Field, value: object) -> int:
    return as_int(value, f.full_name, "an enum's number")


def _scalar(f: ScalarField) -> Iterator[Accessor]:
    store = f.set
    if f.has_presence:
        yield Accessor("has{}", "() -> bool", "Say whether the field is set", lambda self: f.has(self))
    yield Accessor("get{}", "() -> {java}", "Return the value, or the default", getter(f, f.java_export))
    setter = _edit("set{}", "value: {value}", "Set the value", lambda self, value: store(self, value))
    yield setter._replace(shortcut=partial(with_shortcut, f))
    if _is_string(f):
        yield Accessor("get{}Bytes", "() -> bytes", "Return the value as UTF-8", lambda self: utf8_of(f.stored(self)))
        yield _edit("set{}Bytes", "value: bytes", "Set from UTF-8", lambda self, value: f.put(self, f.from_utf8(value)))
    if _is_open_enum(f):
        yield Accessor("get{}Value", "() -> int", "Return the number, known or not", getter(f, None))
        yield _edit("set{}Value", "value: int", "Set any number", lambda self, value: f.set(self, _number(f, value)))


def _message(f: MessageField) -> Iterator[Accessor]:
    def merge_child(self: State, value: object) -> State:
        message = f.checked(value, 0)
        assert isinstance(message, State)
        if not f.has(self):
            return f.put(self, message)
        merge(f.child(self), message)
        return self

    yield Accessor("has{}", "() -> bool", "Say whether the field is set", lambda self: f.has(self))
    yield Accessor("get{}", "() -> {java}", "Return the message, or an empty one", lambda self: f.get(self))
    yield Accessor(
        "get{}OrBuilder",
        "() -> {either}",
        "Return the attached builder, else the message",
        lambda self: f.or_builder(self),
    )
    yield _edit("set{}", "value: {value}", "Set the message", lambda self, value: f.set(self, value))
    yield _edit("merge{}", "value: {value}", "Merge a message into the field", merge_child)
    yield _child("get{}Builder", "() -> {child}", "Set the field, and return its builder", lambda self: f.child(self))


def _list(f: ListField) -> Iterator[Accessor]:
    java, at, set_at, add_all = f.java_export, f.java_at, f.set_at, f.add_all
    yield Accessor("get{}Count", "() -> int", "Return the number of elements", lambda self: f.count(self))
    yield Accessor("get{}List", "() -> Sequence[{java}]", "Return the elements", lambda self: f.view(self, java))
    yield Accessor("get{}", "(index: int) -> {java}", "Return one element", lambda self, index: at(self, index))
    yield _edit(
        "set{}",
        "index: int, value: {value}",
        "Replace one element",
        lambda self, index, value: set_at(self, index, value),
    )
    yield _edit("addAll{}", "values: Iterable[{value}]", "Append elements", lambda self, values: add_all(self, values))
    if f.holds_messages:
        yield from _list_of_messages(f)
    else:
        yield _edit("add{}", "value: {value}", "Append an element", lambda self, value: f.add(self, value))
    if _is_string(f):
        yield Accessor(
            "get{}Bytes",
            "(index: int) -> bytes",
            "Return one element as UTF-8",
            lambda self, index: utf8_of(f.element(self, index)),
        )
        yield _edit(
            "add{}Bytes", "value: bytes", "Append from UTF-8", lambda self, value: f.append(self, f.from_utf8(value))
        )
    if _is_open_enum(f):
        yield Accessor("get{}ValueList", "() -> Sequence[int]", "Return the numbers", lambda self: f.view(self, None))
        yield Accessor(
            "get{}Value", "(index: int) -> int", "Return one number", lambda self, index: f.element(self, index)
        )
        yield _edit(
            "set{}Value",
            "index: int, value: int",
            "Replace one number",
            lambda self, index, value: f.set_at(self, index, _number(f, value)),
        )
        yield _edit("add{}Value", "value: int", "Append any number", lambda self, value: f.add(self, _number(f, value)))
        yield _edit(
            "addAll{}Value", "values: Iterable[int]", "Append any numbers", lambda self, values: f.add_all(self, values)
        )


def _list_of_messages(f: ListField) -> Iterator[Accessor]:
    def add(self: State, index_or_value: object, value: object = _OMITTED, /) -> State:
        return f.add(self, index_or_value) if value is _OMITTED else f.insert(self, index_or_value, value)

    def add_builder(self: State, index: object = _OMITTED) -> object:
        return f.add_child(self, f.count(self) if index is _OMITTED else index)

    yield Accessor(
        "get{}OrBuilder",
        "(index: int) -> {either}",
        "Return an element's attached builder, else the message",
        lambda self, index: f.element(self, index),
    )
    yield Accessor(
        "get{}OrBuilderList",
        "() -> Sequence[{either}]",
        "Return that for every element",
        lambda self: f.view(self, None),
    )
    yield _edit("add{}", "value: {value}, /; index: int, value: {value}, /", "Append an element, or insert it", add)
    yield _edit("remove{}", "index: int", "Remove one element", lambda self, index: f.remove(self, index))
    yield _child(
        "get{}Builder",
        "(index: int) -> {child}",
        "Return an element's builder",
        lambda self, index: f.child(self, index),
    )
    yield _child(
        "get{}BuilderList", "() -> Sequence[{child}]", "Return every element's builder", lambda self: f.children(self)
    )
    yield _child(
        "add{}Builder", "() -> {child}; (index: int) -> {child}", "Add an element, and return its builder", add_builder
    )


def _map(f: MapField) -> Iterator[Accessor]:
    yield Accessor("get{}Count", "() -> int", "Return the number of entries", lambda self: f.count(self))
    yield Accessor(
        "contains{}",
        "(key: {key}) -> bool",
        "Say whether a key is there",
        lambda self, key: f.lookup(self, key) is not None,
    )
    yield Accessor(
        "get{}", "() -> Mapping[{key}, {java}]", "Return the entries", lambda self: f.view(self, f.java_export)
    )
    yield from _map_values(f, "", "{java}", "{value}", f.java_export)
    if _is_open_enum(f):
        yield from _map_values(f, "Value", "int", "int", None)
    yield _edit("remove{}", "key: {key}", "Remove a key, if it is there", lambda self, key: f.remove(self, key))
    if f.holds_messages:
        yield _child(
            "put{}BuilderIfAbsent",
            "(key: {key}) -> {child}",
            "Add a key if need be, and return its value's builder",
            lambda self, key: f.child(self, key),
        )


def _map_values(f: MapField, suffix: str, out: str, into: str, export: Export) -> Iterator[Accessor]:
    stem, key = "{}" + suffix, "key: {key}"
    yield Accessor(
        f"get{stem}Map", f"() -> Mapping[{{key}}, {out}]", "Return the entries", lambda self: f.view(self, export)
    )
    yield Accessor(
        f"get{stem}OrDefault",
        f"({key}, default: _T) -> {out} | _T",
        "Return a key's value, or the default",
        lambda self, key, default: f.value(self, key, export, default),
    )
    yield Accessor(
        f"get{stem}OrThrow",
        f"({key}) -> {out}",
        "Return a key's value, or raise KeyError",
        lambda self, key: f.value(self, key, export),
    )
    yield _edit(
        f"put{stem}",
        f"{key}, value: {into}",
        "Set a key's value",
        lambda self, key, value: f.put_value(self, key, value),
    )
    yield _edit(
        f"putAll{stem}",
        f"values: Mapping[{{key}}, {into}]",
        "Set several keys",
        lambda self, values: f.put_all(self, values),
    )


def of_oneof(oneof: Oneof, cases: Callable[[], EnumClass]) -> Iterator[Accessor]:
    """`{java}` is here the enum of the cases."""

    def get_case(self: State) -> object:
        member = oneof.which(self)
        return cases()._by_number[0 if member is None else member.number]

    yield Accessor("get{}Case", "() -> {java}", "Return which member is set", get_case)
    yield _edit("clear{}", "", "Clear whichever member is set", lambda self: oneof.switch(self, None))


def _extension(field: _F, call: str) -> _F:
    if not field.is_extension:
        raise ArgumentValueError(f"{call} takes an extension, and this is an ordinary field", path=field.full_name)
    return field


def _repeated_extension(self: State, extension: object, call: str) -> ListField:
    return _extension(field_shaped(self, extension, call, ListField, ListField), call)


def _has_extension(self: State, extension: object) -> bool:
    field = field_shaped(self, extension, "hasExtension", ScalarField, MessageField)
    return _extension(field, "hasExtension").has(self)


def _get_extension(self: State, extension: object, index: object = _OMITTED) -> object:
    if index is _OMITTED:
        return _extension(self._type.field(extension), "getExtension").get(self)
    return _repeated_extension(self, extension, "getExtension with an index").at(self, index)


def _set_extension(self: State, extension: object, index_or_value: object, value: object = _OMITTED, /) -> State:
    if value is _OMITTED:
        return _extension(self._type.field(extension), "setExtension").set(self, index_or_value)
    return _repeated_extension(self, extension, "setExtension with an index").set_at(self, index_or_value, value)


OF_EXTENDABLE = (
    Accessor(
        "hasExtension",
        "(extension: Any) -> bool",
        "Say whether a singular extension is set",
        _has_extension,
    ),
    Accessor(
        "getExtensionCount",
        "(extension: Any) -> int",
        "Return the number of elements of a repeated extension",
        lambda self, extension: _repeated_extension(self, extension, "getExtensionCount").count(self),
    ),
    Accessor(
        "getExtension",
        "(extension: Any) -> Any; (extension: Any, index: int) -> Any",
        "Return an extension's value, or one element",
        _get_extension,
    ),
    _edit(
        "setExtension",
        "extension: Any, value: Any, /; extension: Any, index: int, value: Any, /",
        "Set an extension, or one element",
        _set_extension,
    ),
    _edit(
        "addExtension",
        "extension: Any, value: Any",
        "Append to a repeated extension",
        lambda self, extension, value: _repeated_extension(self, extension, "addExtension").add(self, value),
    ),
    _edit(
        "clearExtension",
        "extension: Any",
        "Clear an extension",
        lambda self, extension: _extension(self._type.field(extension), "clearExtension").clear(self),
    ),
)
