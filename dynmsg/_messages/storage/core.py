"""A message, its type and its fields. The three refer to each other, so they are declared together.

A message is a frozen base and a dict of changes to it. Nothing ever writes into a base, so any number of messages and
builders can share one. `fields.py` has the operations of each shape of field.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar, cast

from google.protobuf.message import Message as EngineMessage

from dynmsg._compiled import object_primitives
from dynmsg._descriptors import engine, sameness
from dynmsg._descriptors.engine import PURE_PYTHON, Descriptor, FieldDescriptor, Raw, is_required
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._descriptors.redaction import without_value
from dynmsg._descriptors.schema_memory import SchemaMemory
from dynmsg._descriptors.type_graph import reachable
from dynmsg._descriptors.value_checks import Check, bytes_check, scalar_check
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, EncodeError, Error, brief, described, nearest
from dynmsg._first_use import lazy
from dynmsg._messages.storage.base import NO_BASE, Base, BaseFacts, facts_of
from dynmsg._wire.scalar_types import text_of
from dynmsg._wire.wire import MAX_DEPTH

if TYPE_CHECKING:
    from dynmsg._wire.kept_file import SourceFile

Owner = TypeVar("Owner", bound="State")  # A setter returns the builder that it was given.
Export = Callable[[Any], object] | None  # From a stored value to what a getter gives; None if that is the same.
Changes = dict[str, Any]

UNKNOWN = "?"  # The key of changed unknown fields. While it is there, the base has none of its own.
UNCHANGED: Changes = {}  # Shared by all messages without changes.
_DEEPEST_DICT = 1000  # A dict that is nested deeper is refused at once, since it might contain itself.


class Watch:
    """How the child builders in a list or a map report their edits, so that `build()` visits only the edited ones.

    It refers to no builder, so builders form no cycles and a large message is freed as soon as it is dropped.

    Attributes:
        edited: The container's set of the places whose children have reported.
        place: The child's key among the container's attached builders.
        above: The watch of the builder that has the container, if any. It is in a tuple, since Python frees a chain of
            those without recursion, however long it is.
    """

    __slots__ = ("above", "edited", "place")

    def __init__(self, edited: set[Hashable], place: Hashable, above: Watch | None) -> None:
        self.edited = edited
        self.place = place
        self.above = () if above is None else (above,)
        object_primitives.untrack(self)
        object_primitives.untrack(self.above)

    def report(self) -> None:
        watch = self
        watch.edited.add(watch.place)
        while watch.above:
            watch = watch.above[0]
            watch.edited.add(watch.place)


class State:
    """The storage of one message or builder.

    Attributes:
        _base: The frozen content.
        _changes: By field key: None for a cleared field, else a scalar, a message, a child builder,
            `Items` or `Entries`. Only a builder's may change, and only a builder's holds builders.
        _facts: What is known about `_base`.
        _watch: Only a builder has it: where to report an edit, or None if it is not inside a list or a map.
        _is_builder: Whether it may change.
        _has_lent: Only a builder has it: whether a built message shares `_changes`, so that an edit must copy them.
    """

    __slots__ = ("_base", "_changes", "_facts", "_has_lent", "_is_builder", "_watch")

    _type: ClassVar[MessageType]
    _base: Base
    _changes: Changes
    _facts: BaseFacts
    _watch: Watch | None
    _is_builder: bool
    _has_lent: bool

    def _frozen(self, depth: int = 0) -> Any:
        """Return the content as an immutable message: this one, or a new one that later edits do not change."""
        return frozen(self, depth)


class Stored:
    """A list or a map among a message's changes. `containers.py` has the rest of it."""

    __slots__ = ()

    def _frozen(self, depth: int) -> Stored:
        """Return a container with this content that never changes again. It may be this one."""
        raise NotImplementedError


def wrapped(cls: type[Owner], base: Base, facts: BaseFacts) -> Owner:
    """Make a message of class `cls` over an engine message that never changes again."""
    message: Owner = object_primitives.allocate(cls)
    message._base = base
    message._changes = UNCHANGED
    message._facts = facts
    message._is_builder = False
    object_primitives.untrack(message)
    return message


def wrap(cls: type[Owner], raw: Raw, size: int, file: SourceFile | None = None) -> Owner:
    """Adopt a parsed engine message, which nobody may change again. `size` is roughly that of its bytes.

    It must be at least twice the message's depth. `file` has the bytes for which the message has placeholders.
    """
    return wrapped(cls, raw, facts_of(size, file))


def builder_over(cls: type[Owner], base: Base, facts: BaseFacts, changes: Changes) -> Owner:
    """Make a builder of class `cls`, which takes over the dict of changes."""
    builder: Owner = object_primitives.allocate(cls)
    builder._base = base
    builder._changes = changes
    builder._facts = facts
    builder._watch = None
    builder._is_builder = True
    builder._has_lent = False
    object_primitives.untrack(builder)
    return builder


def thawed(state: State) -> Any:
    """Return a builder: the one that is given, or a new one that shares a message's content."""
    if state._is_builder:
        return state
    message_type = state._type
    return builder_over(message_type.class_of_builders(), state._base, state._facts, state._changes.copy())


def frozen(state: State, depth: int) -> Any:
    """Return a message: the one that is given, or a builder's content with all its child builders built."""
    if not state._is_builder:
        return state
    if depth > MAX_DEPTH:
        raise too_deep(state)
    object_primitives.check_interrupt()
    message_type = state._type
    message = wrapped(message_type.class_of_messages(), state._base, state._facts)
    changes = state._changes
    for key, value in state._changes.items():
        if isinstance(value, State):
            built = frozen(value, depth + 1)
        elif isinstance(value, Stored):
            container = value
            built = container._frozen(depth + 1)
        else:
            continue
        if built is not value:
            if changes is state._changes:
                changes = changes.copy()
            changes[key] = built
    if changes is state._changes:
        state._has_lent = True
    message._changes = changes
    object_primitives.untrack(changes)
    return message


def changing(builder: State) -> Changes:
    """Return a builder's changes, to be written into. Every edit starts here."""
    if builder._watch is not None:
        builder._watch.report()
    if builder._has_lent:
        builder._changes = builder._changes.copy()
        builder._has_lent = False
    return builder._changes


def too_deep(state: State) -> EncodeError:
    reason = f"nesting is deeper than the limit of {MAX_DEPTH} levels, so the message could not be read back"
    return EncodeError(reason, path=state._type.name)


def extensions_of(raw: Raw) -> Raw:
    return object.__getattribute__(raw, "Extensions")  # A field of that name would hide it.


class Field(FieldModel):
    """The operations on one field or extension. Named accessors, reflection, constructors and statements all use them.

    A *stored* value is one as `State._changes` holds it. A method that takes a caller's value checks all of it before
    it changes anything.

    Attributes:
        read: Returns what a base holds for the field.
        reach: Returns the same from an engine message that is being written, where a read may add the field.
    """

    owner: MessageType
    message_type: MessageType
    key_field: Field
    value_field: Field

    def __init__(self, descriptor: FieldDescriptor, owner: MessageType) -> None:
        super().__init__(descriptor, owner)
        self.oneof: Oneof | None = None
        self._check: Check | None = None
        self.reach: Callable[[Raw], Raw] = attrgetter(self.key)
        if self.is_extension:
            self.reach = lambda raw: extensions_of(raw)[descriptor]
        self.read: Callable[[Base], Raw] = self._read_listed if self.is_extension and self.repeated else self.reach
        self._is_attribute = not (PURE_PYTHON or self.is_extension)

    # These are about one value: the field's only one, an element of its list, or a value of its map.

    @lazy
    def value_type(self) -> MessageType:
        """The type of one value, if that is a message."""
        return self.owner.related(self.value_descriptor.message_type)

    @lazy
    def value_class(self) -> Any:
        """The class of one value, if that is a message or an enum's member; else None."""
        named = self.value_descriptor.message_type or self.value_descriptor.enum_type
        return None if named is None else self.owner.types.class_of(named)

    def _scalar_check(self) -> Check:
        if self.value_descriptor.enum_type:
            check: Check = self.value_class._check_at(self.full_name)
            return check
        return scalar_check(self.value_descriptor, self.full_name)

    def check(self, value: object, depth: int = 0) -> object:
        """Turn a caller's value into the one to store, or raise.

        `depth` counts the dicts and constructor calls that it lies in. There, as in what `to_dict` gives, bytes stand
        for a string that is not UTF-8.
        """
        object_primitives.check_interrupt()  # Every loop over a caller's values comes by here.
        if self.is_string and type(value) is str and object_primitives.is_ascii(value):
            return value
        if type(value) is bytes and depth and self.value_field.is_string and text_of(value).encode() != value:
            return self.value_field.from_utf8(value)
        try:
            if self.holds_messages:
                value_type = self.value_type
                return value_type.converted(value, self.full_name, depth)
            if self._check is None:
                self._check = self._scalar_check()
            return self._check(value)
        except Error as error:
            self.redact(error)
            raise

    def redact(self, error: Error) -> Error:
        """Take a caller's value out of the error that refuses it, if this field is redacted. Return the error."""
        if self.is_redacted:
            without_value(error, self).path = self.full_name
        return error

    @lazy
    def export(self) -> Export:
        """Turns a stored value into what attributes and reflection give. An enum's unknown number stays a number."""
        if self.holds_messages:
            return lambda stored: frozen(stored, 0)
        if self.value_descriptor.enum_type:
            return lambda number: self.value_class._by_number.get(number, number)
        return text_of if self.value_descriptor.type == self.descriptor.TYPE_STRING else None

    @lazy
    def java_export(self) -> Export:
        """The same for Java's getters, where an enum's unknown number becomes `UNRECOGNIZED`."""
        if self.value_descriptor.enum_type:
            return lambda number: self.value_class._by_number.get(number, self.value_class._unrecognized)
        return self.export

    def exported(self, stored: object) -> object:
        return stored if type(stored) is str or self.export is None else self.export(stored)

    def from_utf8(self, data: object) -> str | bytes:
        """Check the argument of `setXBytes`. Invalid UTF-8 is stored as bytes, where the schema allows it."""
        try:
            checked: bytes = bytes_check(self.full_name)(data)
            return checked.decode()
        except Error as error:
            self.redact(error)
            raise
        except UnicodeDecodeError as error:
            reason = f"expected UTF-8, got {brief(checked)} with an invalid byte at offset {error.start}"
        if self.demands_utf8:
            raise self.redact(ArgumentValueError(reason, path=self.full_name))
        return checked

    # These are about the whole field.

    def takes_none(self) -> bool:
        """Say whether None is a value of the whole field: it is the null of a `Value`."""
        return self.type_name == "google.protobuf.Value" and not self.repeated

    def stored(self, owner: State) -> Any:
        """Return a scalar or its default, a message or None, `Items` or `Entries`."""
        raise NotImplementedError

    def stored_lazily(self, owner: State) -> Any:
        """Do as `stored` does, but give `LazyBytes` for a value that was left in a file."""
        file = owner._facts.file
        if file is None or self.kind != "bytes" or self.repeated or self.key in owner._changes:
            return self.stored(owner)
        return file.lazily(self.read(owner._base))

    def get(self, owner: State) -> object:
        """Return the value as attributes give it."""
        raise NotImplementedError

    def reflect(self, owner: State) -> object:
        """Return the value as `getField` gives it."""
        return self.get(owner)

    def has(self, owner: State) -> bool:
        """Say whether the field would be serialized."""
        changes = owner._changes
        return changes[self.key] is not None if self.key in changes else self.in_base(owner._base)

    def values(self, stored: Any) -> Iterable[Any]:
        """Return the single values in what is stored: itself, a list's elements or a map's values."""
        return (stored,)

    def checked(self, value: object, depth: int) -> object:
        """Turn a caller's value for the whole field into the one to store."""
        return self.check(value, depth)

    def set(self, builder: Owner, value: object) -> Owner:
        return self.put(builder, self.checked(value, 0))

    def put(self, builder: Owner, stored: object) -> Owner:
        """Store a value that is already checked."""
        if self.oneof is not None:
            self.oneof.switch(builder, self)
        changing(builder)[self.key] = stored
        object_primitives.untrack(builder._changes)
        return builder

    def clear(self, builder: Owner) -> Owner:
        changing(builder)[self.key] = None
        return builder

    def merge(self, builder: State, stored: Any) -> None:
        """Merge what another message stores for this field, unless both hold a singular message."""
        self.put(builder, stored)

    def _read_listed(self, base: Base) -> Raw:
        """Read a repeated extension. Before protobuf 7, asking for one that is absent adds it to the message."""
        for descriptor, value in type(base).ListFields(base):
            if descriptor is self.descriptor:
                return value
        return ()

    def read_from(self, base: Base, facts: BaseFacts) -> Raw:
        """Return what a base holds for the field. Bytes that were left in a file are read from there."""
        value = getattr(base, self.key) if self._is_attribute else self.read(base)
        return facts.file.filled(value) if facts.file is not None and type(value) is bytes else value

    def in_base(self, base: Base) -> bool:
        """Say whether a base has the field set."""
        if base is self.owner.empty:
            return False
        if self.repeated:
            return len(self.read(base)) > 0
        if not self.has_presence:
            return is_set(self.read(base))
        if self.is_extension:
            return type(base).HasExtension(base, self.descriptor)
        return self.owner.has_field(base, self.key)


def is_set(scalar: object) -> bool:
    """Say whether a field without presence is serialized if it has this value."""
    return bool(scalar) or (type(scalar) is float and math.copysign(1, scalar) < 0)


class Oneof:
    """A oneof. Setting a member clears the one before it, so members read like any other field."""

    def __init__(self, descriptor: Descriptor, owner: MessageType) -> None:
        self.descriptor = descriptor
        self.name: str = descriptor.name
        self._empty = owner.empty
        self.members: dict[str, Field] = {field.name: owner.by_key[field.name] for field in descriptor.fields}
        for member in self.members.values():
            member.oneof = self

    def which(self, owner: State) -> Field | None:
        changes = owner._changes
        if len(self.members) < len(changes):  # Go through the shorter of the two, since either may have thousands.
            for key in self.members:
                if changes.get(key) is not None:
                    return self.members[key]
        else:
            for key, value in changes.items():
                if value is not None and key in self.members:
                    return self.members[key]
        if owner._base is self._empty:
            return None
        name = type(owner._base).WhichOneof(owner._base, self.name)
        return None if name is None or name in changes else self.members[name]

    def switch(self, builder: Owner, member: Field | None) -> Owner:
        """Clear the current member, unless it is this one."""
        current = self.which(builder)
        if current is not None and current is not member:
            current.clear(builder)
            if not current.in_base(builder._base):  # There is nothing to hide, and `which` need not pass it again.
                del builder._changes[current.key]
        return builder


class TypeSource(Protocol):
    """Where a type finds the other types of its schema, and their classes."""

    revision: int  # Goes up when the schema gains files. What is remembered about it holds for one revision.
    memory: SchemaMemory
    name: str  # What errors call the schema, or "".

    def message_type(self, descriptor: Descriptor) -> MessageType: ...
    def make_field(self, descriptor: FieldDescriptor, owner: MessageType) -> Field: ...
    def taken(self, message_type: MessageType, value: object, path: str) -> Any: ...
    def catch_up(self, name: str) -> None: ...
    def class_of(self, descriptor: Descriptor) -> Any: ...
    def descriptor(self, name: str) -> Descriptor | None: ...
    def listed(self) -> dict[str, Descriptor]: ...
    def comment(self, descriptor: Descriptor) -> str: ...
    def view(self, message_type: MessageType) -> object: ...
    def reduction(self, descriptor: Descriptor) -> tuple[object, ...]: ...
    def message_reduction(
        self, message_type: MessageType, data: bytes, hidden: Sequence[str]
    ) -> tuple[object, ...]: ...


class MessageType(TypeModel):
    """One message type of one schema. Its classes are made when they are first asked for."""

    fields: Sequence[Field]
    by_descriptor: Mapping[FieldDescriptor, Field]
    entry_key: Field
    entry_value: Field

    def __init__(self, descriptor: Descriptor, types: TypeSource) -> None:
        self.types = types
        self._message_class: type[State] | None = None
        self._builder_class: type[State] | None = None
        self.by_key: dict[str, Field] = {}  # The fields, and the extensions that have been met.
        super().__init__(descriptor)
        self.oneofs = {oneof.name: Oneof(oneof, self) for oneof in descriptor.oneofs}
        self.required = [self.by_descriptor[field] for field in descriptor.fields if is_required(field)]
        self._known = {name: field for field in self.fields for name in (field.descriptor, field.key, field.number)}
        self.register()

    def _make_field(self, descriptor: FieldDescriptor) -> Field:
        field = self.types.make_field(descriptor, self)
        return self.by_key.setdefault(field.key, field)

    def related(self, descriptor: Descriptor) -> MessageType:
        return self.types.message_type(descriptor)

    @property
    def memory(self) -> SchemaMemory:
        return self.types.memory

    def schema_name(self) -> str | None:
        return self.types.name or None

    def packed_type(self, type_url: str | bytes) -> MessageType | None:
        return cast("MessageType | None", super().packed_type(type_url))

    @lazy
    def message_class(self) -> Any:
        return self.types.class_of(self.descriptor)

    @lazy
    def builder_class(self) -> Any:
        return self.message_class.Builder

    # Compiled code gets the two classes faster this way.

    def class_of_messages(self) -> type[State]:
        if self._message_class is None:
            self._message_class = self.message_class
        return self._message_class

    def class_of_builders(self) -> type[State]:
        if self._builder_class is None:
            self._builder_class = self.builder_class
        return self._builder_class

    @lazy
    def attributes(self) -> dict[str, Field]:
        """The fields, by the names under which they read as attributes."""
        return dict(zip(self.message_class.__match_args__, map(self.field, self.descriptor.fields), strict=True))

    @lazy
    def attribute_names(self) -> dict[Field, str]:
        return {field: name for name, field in self.attributes.items()}

    @lazy
    def default(self) -> State:
        """The message that has nothing set."""
        # Not by `wrapped`: this one is in a cycle with its class, so the garbage collector must see it.
        default: State = object_primitives.allocate(self.message_class)
        default._base = self.empty
        default._changes = UNCHANGED
        default._facts = NO_BASE
        default._is_builder = False
        return default

    @lazy
    def view(self) -> Any:
        """The type's `View`, or None."""
        return self.types.view(self)

    @lazy
    def reachable(self) -> dict[str, Descriptor]:
        """This type and all that it can contain. That may be the whole schema, so ask `can_hold` where it will do."""
        return reachable(self.descriptor)

    @lazy
    def can_lack_required(self) -> bool:
        return self.can_hold(_has_required_fields)

    @lazy
    def can_hold_extensions(self) -> bool:
        return self.can_hold(_is_extendable)

    def forget_contents(self) -> None:
        """Drop what is known of the types that this one can contain, since a new extension may add to them."""
        for name in ("reachable", "can_lack_required", "can_hold_extensions"):
            if name in vars(self):
                delattr(self, name)

    def catch_up(self) -> None:
        """If the schema mirrors a pool of google.protobuf, learn of the extensions that were imported since."""
        if self.can_hold_extensions:
            self.types.catch_up(self.name)

    def extension(self, name: str) -> FieldModel | None:
        found = super().extension(name)
        if found is None:
            self.catch_up()
            found = super().extension(name)
        return found

    def find(self, name: object) -> Field | None:
        """Return the field or extension with this descriptor, name or number, or None."""
        field = self._known.get(name)
        if field is None and self.is_extendable and (extension := self._find_extension(name)):
            field = self._known[name] = self.by_descriptor[extension]
        return field

    def _find_extension(self, name: object) -> FieldDescriptor | None:
        if isinstance(name, int):
            return engine.extension_with_number(self.descriptor, name)
        if isinstance(name, str):
            field = self.extension(name[1:-1] if name.startswith(("(", "[")) else name)
            return field.descriptor if field and name in (field.key, field.name, field.full_name) else None
        is_ours = getattr(name, "containing_type", None) is self.descriptor
        return name if is_ours and getattr(name, "is_extension", False) else None

    def field(self, name: object) -> Field:
        """Like `find`, but raise an error that says what is wrong with the argument."""
        is_descriptor = hasattr(name, "containing_oneof")
        if isinstance(name, bool) or not (is_descriptor or isinstance(name, (str, int))):
            reason = f"expected a field's descriptor, name or number, got {described(name)}"
            raise ArgumentTypeError(reason, path=self.name)
        field = self.find(name)
        if field is None and self.is_extendable:
            self.catch_up()
            field = self.find(name)
        if field is not None:
            return field
        if is_descriptor:
            return self._field_for_twin(name)
        keys = [engine.field_step(descriptor) for descriptor in engine.all_fields(self.descriptor)]
        suggestion = nearest(name, keys) if isinstance(name, str) else None
        raise ArgumentValueError(f"there is no field {brief(name)}", path=self.name, suggestion=suggestion)

    def oneof(self, name: Descriptor | str) -> Oneof:
        if isinstance(name, str):
            if name in self.oneofs:
                return self.oneofs[name]
            suggestion = nearest(name, self.oneofs)
            raise ArgumentValueError(f"there is no oneof {brief(name)}", path=self.name, suggestion=suggestion)
        if not (hasattr(name, "fields") and hasattr(name, "index")):
            raise ArgumentTypeError(f"expected a oneof's descriptor or name, got {described(name)}", path=self.name)
        if name.containing_type is not self.descriptor:
            self._check_holder("oneof", name)
        if name.name not in self.oneofs:  # It only stands for a proto3 `optional`, and this schema has another syntax.
            raise ArgumentValueError(f"there is no oneof {brief(name.name)}", path=self.name)
        return self.oneofs[name.name]

    def _field_for_twin(self, descriptor: FieldDescriptor) -> Field:
        """Return our field for the descriptor that another schema or google.protobuf has for it, or raise."""
        self._check_holder("field", descriptor)
        field = self.find(descriptor.number)
        if field is None:
            what = "extension" if descriptor.is_extension else "field"
            raise ArgumentValueError(f"this schema has no {what} {descriptor.full_name}", path=self.name)
        found = sameness.extension_difference(field.descriptor, descriptor) if descriptor.is_extension else None
        if found is not None:
            reason = f"the extension {descriptor.full_name} has another definition: {found}"
            raise ArgumentValueError(reason, path=self.name)
        return field

    def _check_holder(self, what: str, descriptor: Descriptor) -> None:
        """Raise unless a field or a oneof belongs to this type, in any schema."""
        holder = descriptor.containing_type
        start = f"the {what} {descriptor.full_name} belongs to"
        if holder.full_name != self.name:
            raise ArgumentValueError(f"{start} {holder.full_name}", path=self.name)
        if (found := sameness.why_not_taken(self.descriptor, holder)) is not None:
            reason = f"{start} a type with another definition: {found}; pass its name instead"
            raise ArgumentValueError(reason, path=self.name)

    def present(self, message: State, lazily: bool = False) -> list[tuple[Field, Any]]:
        """Return each field that is set and what is stored for it, in order of number. See `Field.stored_lazily`."""
        base, changes = message._base, message._changes
        parsed = () if base is self.empty else type(base).ListFields(base)  # The engine asks each field in turn.
        listed = {self.by_descriptor[descriptor] for descriptor, _ in parsed}
        fields = sorted(listed.union(self.by_key[key] for key in changes if key != UNKNOWN), key=attrgetter("number"))
        # The engine also lists a repeated extension that was parsed with no elements.
        fields = [field for field in fields if not (field.is_extension or field.key in changes) or field.has(message)]
        return [(field, field.stored_lazily(message) if lazily else field.stored(message)) for field in fields]

    def new_builder(self) -> Any:
        return builder_over(self.class_of_builders(), self.empty, NO_BASE, {})

    def filled(self, values: Mapping[str, object], depth: int = 0) -> Any:
        """Return a builder with the fields of a constructor call or a dict. None leaves most fields unset."""
        if self.well_known == "Any" and "@type" in values:
            return thawed(self.view.message(self, values, self.name, depth))
        builder = self.new_builder()
        attributes = self.attributes
        members: dict[str, object] | None = None  # Made only if needed, since most types have no view.
        for name, value in values.items():
            field = attributes.get(name)
            if field is None and not isinstance(name, (bool, float)):  # These would pass for a field's number.
                field = self.find(name)
            if field is None:
                self._check_member(name)
                if members is None:
                    members = {}
                members[name] = value
                continue
            if value is None and not field.takes_none():
                continue
            if field.oneof is not None and (rival := field.oneof.which(builder)) is not None:
                reason = f"{rival.key} and {field.key} are both given, but the oneof {field.oneof.name} holds only one"
                raise ArgumentValueError(reason, path=self.name)
            builder._changes[field.key] = field.checked(value, depth + 1)
        if members is not None:
            self.fill_members(builder, members)
        return builder

    def _check_member(self, name: str) -> None:
        if self.view is None or name not in self.view.members:
            suggestion = nearest(str(name), self.attributes)
            raise ArgumentTypeError(f"there is no field {brief(name)}", path=self.name, suggestion=suggestion)

    def fill_members(self, builder: State, members: Mapping[str, object]) -> None:
        """Set what was given under names that are not those of fields, such as a tensor's `values`."""
        for name in members:
            self._check_member(name)
        self.view.fill(builder, {name: value for name, value in members.items() if value is not None})

    def built(self, builder: State) -> Any:
        """Return a builder's content as a message, or raise if it lacks required fields."""
        return self.builder_class.build(builder) if self.can_lack_required else frozen(builder, 0)

    def converted(self, value: object, path: str, depth: int) -> Any:
        """Turn a caller's message, builder, dict or plain value into a message. `path` names the place in an error."""
        if type(value) is self.class_of_messages():
            return value
        if isinstance(value, State) and isinstance(value, self.builder_class):
            return self.built(value)
        # The engine's Struct is a mapping too.
        is_dict = isinstance(value, (dict, Mapping)) and not isinstance(value, EngineMessage)
        if not is_dict and full_name_of(value) == self.name:
            return self.types.taken(self, value, path)
        if (self.well_known or not is_dict) and self.view is not None and self.view.takes(self, value):
            return self.view.message(self, value, path, depth)
        if not is_dict:
            raise wrong_message(path, self.name, value, self.view and self.view.expected)
        try:
            if depth < _DEEPEST_DICT:
                return self.built(self.filled(value, depth))  # type: ignore[arg-type]
        except RecursionError:
            pass
        raise ArgumentValueError(f"nesting is deeper than {MAX_DEPTH} levels", path=path)


def _has_required_fields(descriptor: Descriptor) -> bool:
    return any(map(is_required, descriptor.fields))


def _is_extendable(descriptor: Descriptor) -> bool:
    return bool(descriptor.extension_ranges)


def full_name_of(value: object) -> str | None:
    """Return the type name of any message or builder, ours or google.protobuf's."""
    if isinstance(value, State):
        return value._type.name
    return str(type(value).DESCRIPTOR.full_name) if isinstance(value, EngineMessage) else None


def wrong_message(path: str, expected: str, value: object, plain: str | None = None) -> ArgumentTypeError:
    """`plain` says what else would do."""
    wanted = f"{expected} or {plain}" if plain else expected
    return ArgumentTypeError(f"expected a {wanted}, got {full_name_of(value) or described(value)}", path=path)
