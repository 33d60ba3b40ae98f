"""Making a type's classes from closures over its fields. No source text is ever generated or compiled."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, update_wrapper
from types import FunctionType
from typing import cast

from dynmsg._descriptors.declarations import declaration, real_oneofs
from dynmsg._descriptors.engine import Descriptor
from dynmsg._errors import ArgumentValueError
from dynmsg._messages.classes import accessors
from dynmsg._messages.classes.builder import Builder
from dynmsg._messages.classes.getters import getter
from dynmsg._messages.classes.members import Members, Method
from dynmsg._messages.classes.message import Message
from dynmsg._messages.classes.reflection import MessageClass, MessageOrBuilder
from dynmsg._messages.content.parsing import Parser
from dynmsg._messages.storage.core import Field, MessageType, Oneof, State, TypeSource
from dynmsg._messages.storage.fields import ScalarField


class _Nested:
    """A nested class, made when it is first read."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._place = owner, name

    def __get__(self, instance: object, owner: object = None) -> object:
        cls = self._make()
        setattr(*self._place, cls)
        return cls


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def synthesize(message_type: MessageType, members: Members, module: str, qualname: str) -> type:
    """Return a type's message class, which holds its `Builder` and the `OrBuilder` base of both."""
    types = message_type.types
    descriptor = message_type.descriptor
    oneofs = set(real_oneofs(descriptor))
    docs: dict[Field | Oneof | None, str] = {
        field: paragraphs(declaration(field.descriptor, oneofs), types.comment(field.descriptor))
        for field in members.attributes.values()
    }
    for oneof in oneofs:
        docs[message_type.oneofs[oneof.name]] = paragraphs(f"oneof {oneof.name}", types.comment(oneof))

    getters: dict[str, object] = {name: _attribute(field, docs[field]) for name, field in members.attributes.items()}
    setters: dict[str, object] = {}
    for name, method in members.methods.items():
        space = setters if method.accessor.edits else getters
        function = space[name] = _renamed(method.accessor.function, name)
        function.__module__ = module
        function.__qualname__ = f"{qualname}.Builder.{name}" if method.accessor.edits else f"{qualname}.{name}"
        function.__doc__ = paragraphs(method.accessor.summary + ".", docs.get(method.subject, ""))
        if method.accessor.shortcut and (quicker := method.accessor.shortcut(function)) is not function:
            quicker = _renamed(quicker, name)
            update_wrapper(quicker, function)
            function = space[name] = quicker
        if name != method.java_name:
            _overload(space, method, function)

    def make(name: str, bases: tuple[type, ...], doc: str, space: dict[str, object], part: str | None) -> MessageClass:
        reduction = partial(types.reduction, descriptor) if part is None else lambda: (getattr, (cls, part))
        space.update(__slots__=(), __module__=module, __qualname__=name, __doc__=doc, _reduction=reduction)
        return MessageClass(name.rpartition(".")[2], bases, space)

    getters.update(_type=message_type, __match_args__=tuple(members.attributes))
    either = make(
        f"{qualname}OrBuilder", (MessageOrBuilder,), f"A {message_type.name}, or its builder.", getters, "OrBuilder"
    )
    builder = make(f"{qualname}.Builder", (either, Builder), f"Builds a {message_type.name}.", setters, "Builder")
    statics: dict[str, object] = {"Builder": builder, "OrBuilder": either, **members.constants, **members.extensions}
    statics |= {name: _Nested(partial(types.class_of, nested)) for name, nested in members.nested.items()}
    statics |= {name: _Nested(partial(_or_builder, types, nested)) for name, nested in members.or_builders.items()}
    listing = "\n".join(docs[field].partition("\n")[0] for field in members.attributes.values())
    doc = paragraphs(f"The message {message_type.name}.", types.comment(descriptor), listing)
    cls = make(qualname, (either, Message), doc, statics, None)
    cls._parser = Parser[object](cls)
    return cls


def _or_builder(types: TypeSource, descriptor: Descriptor) -> object:
    return types.class_of(descriptor).OrBuilder


def _attribute(field: Field, doc: str) -> property:
    def refuse(self: State, value: object) -> None:
        remedy = "call its setter" if isinstance(self, Builder) else "messages are immutable; edit toBuilder()"
        raise AttributeError(f"{field.full_name} cannot be assigned: {remedy}")

    get = getter(field, field.export) if isinstance(field, ScalarField) else field.get
    return property(get, refuse, doc=doc)


def _renamed(function: Callable[..., object], name: str) -> FunctionType:
    """Copy a function under a name of its own, which tracebacks and profiles then show."""
    if not isinstance(function, FunctionType):  # A compiled one. Each is a closure of its own already.
        function.__name__ = name
        return cast(FunctionType, function)
    code = function.__code__.replace(co_name=name)
    return FunctionType(code, function.__globals__, name, function.__defaults__, function.__closure__)


def _arities(function: FunctionType) -> set[int]:
    most = function.__code__.co_argcount - 1
    return set(range(most - len(function.__defaults__ or ()), most + 1))


def _overload(space: dict[str, object], method: Method, function: FunctionType) -> None:
    """Handle an accessor whose Java name is that of an inherited method, such as `getField` for a field `field`.

    The accessor has been renamed. Its Java name now calls either method, depending on the number of arguments. Where
    both take that many, it calls the inherited one, but refuses if Java would have read the argument as an index.
    """
    name = method.java_name
    inherited = getattr(Builder if method.accessor.edits else MessageOrBuilder, name, None)
    if any(name == accessor.name for accessor in accessors.OF_EXTENDABLE) and method.subject is not None:
        inherited = space.get(name)
    if inherited is None or not hasattr(inherited, "__code__") or hasattr(inherited, "__self__"):
        return
    own = _arities(function) - _arities(inherited)
    signatures = method.accessor.signatures.split("; ")
    indexed = {signature.count(":") for signature in signatures if signature.startswith("(index:")}
    if not own and not indexed & _arities(inherited):
        return

    list_name = method.subject and method.subject.descriptor.full_name

    def either(self: State, *arguments: object, **keywords: object) -> object:
        count = len(arguments) + len(keywords)
        if count in own:
            return function(self, *arguments, **keywords)
        if count in indexed and count in _arities(inherited) and arguments and hasattr(arguments[0], "__index__"):
            number = arguments[0]
            rest = ", ..." if count > 1 else ""
            key = getattr(self._type.find(number), "key", "name")
            raise ArgumentValueError(
                f"{name}({number}{rest}) could mean the field with that number, or as in Java an element of "
                f"{list_name}: call {function.__name__}({number}{rest}) for the element, "
                f'or {name}("{key}"{rest}) for a field'
            )
        return inherited(self, *arguments, **keywords)

    both = space[name] = _renamed(either, name)
    both.__module__ = function.__module__
    if not own:
        vars(both)["__wrapped__"] = inherited  # So that `help` and editors show its signature.
    both.__qualname__ = f"{function.__qualname__.rpartition('.')[0]}.{name}"
    other = "With other arguments" if own else f"{function.__name__} is Java's method of this name"
    both.__doc__ = paragraphs(inherited.__doc__ or "", f"{other}: {function.__doc__}")
