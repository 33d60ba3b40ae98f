"""The one generic builder, which every named accessor and every path statement stands on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypeVar, cast

from dynmsg._descriptors.engine import Descriptor, field_for, is_repeated
from dynmsg._descriptors.sameness import difference
from dynmsg._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    InvalidProtocolBufferException,
    UninitializedMessageException,
)
from dynmsg._formats import binary
from dynmsg._messages.classes.reflection import FieldName, MessageOrBuilder, field_shaped
from dynmsg._messages.content import meeting, parsing
from dynmsg._messages.content.extensions import ExtensionRegistry
from dynmsg._messages.content.merge import merge
from dynmsg._messages.content.parsing import Offset
from dynmsg._messages.content.required import require
from dynmsg._messages.content.unknown_fields import add_unknown, put_unknown
from dynmsg._messages.storage.base import NO_BASE
from dynmsg._messages.storage.core import Field, State, changing, frozen, full_name_of, wrong_message
from dynmsg._messages.storage.fields import ListField, MapField, MessageField
from dynmsg._messages.streams.unknown_field_set import UnknownFieldSet, checked_set

if TYPE_CHECKING:
    import typing_extensions

    from dynmsg._messages.classes.message import Message

    # With the default, a bare `Builder` is that of any message. `typing` has defaults only from Python 3.13.
    _Built = typing_extensions.TypeVar("_Built", bound=Message, covariant=True, default=Message)
else:
    _Built = TypeVar("_Built", covariant=True)

_B = TypeVar("_B", bound="Builder")
_F = TypeVar("_F", bound=Field)


class Builder(MessageOrBuilder, Generic[_Built]):
    """A message in the making. A setter returns the builder; one that raises has changed nothing.

    A message value may also be a builder, which is built, or a dict of fields. An enum value is a member, a name or a
    number. A builder is for one thread at a time. In an annotation, `Builder[M]` is one that builds an `M`.
    """

    __slots__ = ()

    def __init__(self) -> None:
        if not hasattr(self, "_type"):
            raise ArgumentTypeError("Builder is a base class: call newBuilder() on a type's class")
        self._base = self._type.empty
        self._changes = {}
        self._facts = NO_BASE
        self._watch = None
        self._is_builder = True
        self._has_lent = False

    def build(self) -> _Built:
        """Return the content as a message, which no later edit changes.

        Raises:
            UninitializedMessageException: Required fields are not set.
        """
        message: _Built = frozen(self, 0)
        if self._type.can_lack_required:
            self._facts = require(message, UninitializedMessageException)._facts
        return message

    def buildPartial(self) -> _Built:
        """Build, whether or not required fields are set."""
        message: _Built = frozen(self, 0)
        return message

    def getDefaultInstanceForType(self) -> _Built:
        """Return the message of this type that has nothing set."""
        return cast(_Built, self._type.default)

    def clear(self: _B) -> _B:
        """Clear all fields, unknown ones too. Child builders come loose."""
        changing(self).clear()
        self._base = self._type.empty
        self._facts = NO_BASE
        return self

    def clone(self: _B) -> _B:
        """Return an independent builder with the same content."""
        return cast(_B, self.buildPartial().toBuilder())

    def setField(self: _B, field: FieldName, value: object) -> _B:
        """Set a field. A repeated one takes an iterable, and a map takes a mapping or a list of entry messages."""
        self._type.field(field).set(self, value)
        return self

    def clearField(self: _B, field: FieldName) -> _B:
        """Return a field to its default."""
        self._type.field(field).clear(self)
        return self

    def clearOneof(self: _B, oneof: Descriptor | str) -> _B:
        """Clear whichever member of a oneof is set."""
        self._type.oneof(oneof).switch(self, None)
        return self

    def setRepeatedField(self: _B, field: FieldName, index: int, value: object) -> _B:
        """Replace one element of a repeated field, or one entry of a map."""
        field_shaped(self, field, "setRepeatedField", ListField, MapField).set_at(self, index, value)
        return self

    def addRepeatedField(self: _B, field: FieldName, value: object) -> _B:
        """Append an element to a repeated field, or put an entry message into a map."""
        field_shaped(self, field, "addRepeatedField", ListField, MapField).add(self, value)
        return self

    def getFieldBuilder(self, field: FieldName) -> Builder:
        """Return the attached builder of a message field, which makes the field present."""
        return cast(Builder, field_shaped(self, field, "getFieldBuilder", MessageField, MessageField).child(self))

    def getRepeatedFieldBuilder(self, field: FieldName, index: int) -> Builder:
        """Return the attached builder of one element of a repeated message field."""
        found = _of_messages(field_shaped(self, field, "getRepeatedFieldBuilder", ListField, ListField))
        return cast(Builder, found.child(self, index))

    def newBuilderForField(self, field: FieldName) -> Builder:
        """Return an empty builder, not attached, of a field's message type; for a map, of its entries."""
        found = self._type.field(field)
        if not found.is_map:
            found = _of_messages(found)
        builder: Builder = found.message_type.builder_class()
        return builder

    def setUnknownFields(self: _B, fields: UnknownFieldSet) -> _B:
        """Replace the unknown fields. One that a parser would read as a declared field is refused."""
        put_unknown(self, self._checked_unknown(fields))
        return self

    def mergeUnknownFields(self: _B, fields: UnknownFieldSet) -> _B:
        """Add to the unknown fields."""
        add_unknown(self, self._checked_unknown(fields))
        return self

    def _checked_unknown(self, fields: UnknownFieldSet) -> UnknownFieldSet:
        message_type = self._type
        try:
            parsed = binary.parse(checked_set(fields, message_type.name).toByteArray(), message_type.raw_class)
        except InvalidProtocolBufferException as error:
            reason = f"these unknown fields could not be read back: {error.reason}"
            raise ArgumentValueError(reason, path=message_type.name) from None
        # A zero of a field without presence leaves no trace in what was parsed, yet would overwrite the field.
        named = (field_for(message_type.descriptor, number, wire_type) for number, wire_type, _ in fields._records)
        implicit = [field for field in named if field and not (field.has_presence or is_repeated(field))]
        for field in (*implicit, *(field for field, _ in message_type.raw_class.ListFields(parsed))):
            if not field.is_extension:
                reason = f"expected unknown fields, got this field's number {field.number}: set the field itself"
                raise ArgumentValueError(reason, path=field.full_name)
        return fields

    def mergeFrom(
        self: _B,
        source: object,
        offset: Offset = None,
        length: int | None = None,
        registry: ExtensionRegistry | None = None,
    ) -> _B:
        """Merge a message, or what `parseFrom` takes: scalars are replaced, lists extended and messages merged.

        The message may be of another version of the type, also one of google.protobuf. Fields that this version lacks
        become unknown fields. Required fields are not checked until `build`.

        Raises:
            LossError: A value would not be the same under the same name in this version.
        """
        message_type = self._type
        name = full_name_of(source)
        if name is None:
            merge(self, *parsing.parse(message_type.message_class, source, offset, length, registry))
        elif name != message_type.name:
            raise wrong_message(message_type.name, message_type.name, source)
        elif (offset, length, registry) != (None, None, None):
            raise ArgumentTypeError("expected no other argument after a message", path=message_type.name)
        elif isinstance(source, State) and source._type is message_type:
            merge(self, source._frozen())
        else:
            data, theirs = meeting.bytes_of(source), meeting.descriptor_of(source)
            is_same = difference(message_type.descriptor, theirs) is None  # If not, the bytes may have explicit zeros.
            merge(self, meeting.crossed(message_type, data, theirs), None if is_same else data)
        return self

    def _merge_own(self: _B, message: object) -> _B:
        """Merge a message or a builder that must be of this very type."""
        content = message._frozen() if isinstance(message, State) else message
        merge(self, meeting.taken(self._type, content, self._type.name))
        return self

    def mergeDelimitedFrom(self, source: object, registry: ExtensionRegistry | None = None) -> bool:
        """Read a length and then a message from a binary file, and merge it. Return False at a clean end."""
        message, data = parsing.parse_delimited(self._type.message_class, source, registry)
        if message is not None:
            merge(self, message, data)
        return message is not None

    def __copy__(self: _B) -> _B:
        return self.clone()

    def __deepcopy__(self: _B, memo: object) -> _B:
        return self.clone()

    def __reduce__(self) -> tuple[object, ...]:
        return self._type.message_class.newBuilder, (self._frozen(),)


def _of_messages(field: _F) -> _F:
    if not field.holds_messages:
        raise ArgumentValueError("this field holds no messages, so it has no builder", path=field.full_name)
    return field
