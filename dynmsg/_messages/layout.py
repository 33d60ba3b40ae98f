"""What the runtime knows about one message type: its fields, oneofs and engine class."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described, nearest
from dynmsg._first_use import lazy
from dynmsg._formats.descriptors import Descriptor, Raw, engine_class, is_required
from dynmsg._messages.fields import Field, Oneof, make_field
from dynmsg._messages.parsing import Parser
from dynmsg._messages.state import NO_BASE, UNKNOWN, State, wrapped


class TypeSource(Protocol):
    """Where a type finds the other types of its schema."""

    pool: Any
    revision: int  # Goes up when the schema gains files. What is remembered about it holds for one revision.

    def message_type(self, descriptor: Descriptor) -> MessageType: ...

    def class_of(self, descriptor: Descriptor) -> Any: ...

    def enum_class(self, descriptor: Descriptor) -> Any: ...

    def comment(self, descriptor: Any) -> str: ...

    def reduction(self, descriptor: Descriptor) -> tuple[Any, ...]: ...


def all_fields(descriptor: Descriptor) -> list[Any]:
    """Return the descriptors of a type's fields and of the extensions that its schema has for it."""
    extensions = descriptor.file.pool.FindAllExtensions(descriptor) if descriptor.extension_ranges else ()
    return [*descriptor.fields, *sorted(extensions, key=lambda extension: extension.number)]


def reachable(descriptor: Descriptor) -> dict[str, Descriptor]:
    """Return, by full name, a type and all the message types that it can contain."""
    found = {descriptor.full_name: descriptor}
    pending = [descriptor]
    while pending:
        for field in all_fields(pending.pop()):
            child = field.message_type
            if child is not None and child.full_name not in found:
                found[child.full_name] = child
                pending.append(child)
    return found


class MessageType:
    """One message type of one schema.

    The engine's methods are called through its class, since a field may shadow them on an instance.
    """

    message_class: Any
    builder_class: Any
    attributes: dict[str, Field]  # By the name under which a field reads as an attribute.

    def __init__(self, descriptor: Descriptor, types: TypeSource) -> None:
        self.descriptor = descriptor
        self.name: str = descriptor.full_name
        self.types = types
        self.raw_class: Any = engine_class(descriptor)
        self.empty: Raw = self.raw_class()
        self.has_field: Callable[[Raw, str], bool] = self.raw_class.HasField
        self.which_oneof: Callable[[Raw, str], str | None] = self.raw_class.WhichOneof
        self.serialize: Callable[..., bytes] = self.raw_class.SerializePartialToString

        self.fields = [make_field(field, self) for field in descriptor.fields]
        self.by_key = {field.key: field for field in self.fields}
        self.scalar_keys = frozenset(field.key for field in self.fields if field.shape == "scalar")
        self.oneofs = {oneof.name: Oneof(oneof, self) for oneof in descriptor.oneofs}
        self.required = [field for field in self.fields if is_required(field.descriptor)]
        self._known: dict[Any, Field] = {
            name: field for field in self.fields for name in (field.descriptor, field.key, field.number)
        }

    @lazy
    def default(self) -> Any:
        return wrapped(self.message_class, self.empty, NO_BASE)

    @lazy
    def parser(self) -> Parser[Any]:
        return Parser(self.message_class)

    @lazy
    def reachable(self) -> dict[str, Descriptor]:
        return reachable(self.descriptor)

    @lazy
    def can_lack_required(self) -> bool:
        return any(is_required(field) for descriptor in self.reachable.values() for field in descriptor.fields)

    @lazy
    def can_hold_extensions(self) -> bool:
        return any(descriptor.extension_ranges for descriptor in self.reachable.values())

    def forget_contents(self) -> None:
        """Drop what is known of the types that this one can contain, since a new extension may add to them."""
        for name in ("reachable", "can_lack_required", "can_hold_extensions"):
            if name in vars(self):
                delattr(self, name)

    def find(self, name: Any) -> Field | None:
        """Return the field or extension with this descriptor, name or number, or None."""
        field = self._known.get(name)
        if field is None and self.descriptor.extension_ranges:
            for extension in all_fields(self.descriptor)[len(self.fields) :]:
                if extension.number not in self._known:
                    made = make_field(extension, self)
                    made = self.by_key.setdefault(made.key, made)
                    self._known.setdefault(made.path, made)  # With no package, a field may have the same name.
                    self._known.update(dict.fromkeys((extension, made.key, made.number), made))
            field = self._known.get(name)
        return field

    def field(self, name: Any) -> Field:
        """Like `find`, but raise an error that says what is wrong with the argument."""
        is_descriptor = hasattr(name, "containing_oneof")
        if isinstance(name, bool) or not (is_descriptor or isinstance(name, (str, int))):
            reason = f"expected a field's descriptor, name or number, got {described(name)}"
            raise ArgumentTypeError(reason, path=self.name)
        field = self.find(name)
        if field is not None:
            return field
        if is_descriptor:
            raise self._foreign("field", name)
        suggestion = nearest(name, self.by_key) if isinstance(name, str) else None
        raise ArgumentValueError(f"there is no field {brief(name)}", path=self.name, suggestion=suggestion)

    def oneof(self, name: Any) -> Oneof:
        if isinstance(name, str):
            if name in self.oneofs:
                return self.oneofs[name]
            suggestion = nearest(name, self.oneofs)
            raise ArgumentValueError(f"there is no oneof {brief(name)}", path=self.name, suggestion=suggestion)
        if not (hasattr(name, "fields") and hasattr(name, "index")):
            raise ArgumentTypeError(f"expected a oneof's descriptor or name, got {described(name)}", path=self.name)
        if name.containing_type is not self.descriptor:
            raise self._foreign("oneof", name)
        return self.oneofs[name.name]

    def _foreign(self, what: str, descriptor: Any) -> ArgumentValueError:
        same_name = descriptor.containing_type.full_name == self.name
        origin = "another schema; pass its name instead" if same_name else descriptor.containing_type.full_name
        return ArgumentValueError(f"the {what} {descriptor.full_name} belongs to {origin}", path=self.name)

    def present(self, node: State) -> list[tuple[Any, Any]]:
        """Return each field that is set and what is stored for it, in order of number."""
        keys = {self._key(descriptor) for descriptor, _ in self.raw_class.ListFields(node._base)}
        fields = [self.by_key[key] for key in keys.union(node._changes) if key != UNKNOWN]
        fields.sort(key=lambda field: field.number)
        # The engine also lists a repeated extension that was parsed with no elements.
        fields = [
            field for field in fields if not (field.is_extension or field.key in node._changes) or field.has(node)
        ]
        return [(field, field.stored(node)) for field in fields]

    def _key(self, descriptor: Any) -> str:
        return (self._known.get(descriptor) or self.field(descriptor)).key

    def filled(self, values: Mapping[Any, Any]) -> Any:
        """Return a builder with the fields of a constructor call or a dict. None leaves a field unset."""
        builder = self.builder_class()
        for name, value in values.items():
            field = self.attributes.get(name) or self.find(name)
            if field is None or isinstance(name, (bool, float)):
                suggestion = nearest(str(name), self.attributes)
                raise ArgumentTypeError(f"there is no field {brief(name)}", path=self.name, suggestion=suggestion)
            if value is None:
                continue
            rival = field.oneof.which(builder) if field.oneof else None
            if field.oneof and rival is not None:
                reason = f"{rival.key} and {field.key} are both given, but the oneof {field.oneof.name} holds only one"
                raise ArgumentValueError(reason, path=self.name)
            field.set(builder, value)
        return builder
