"""`@field`: the declaration of the field that a place is in, as a `FieldDescriptorProto` that paths can go into."""

from __future__ import annotations

from functools import lru_cache

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from dynmsg._messages.interface import Field, MessageType, type_of
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.slots import MessageSlot
from dynmsg._paths.stand_ins import is_stand_in
from dynmsg._schema.by_descriptor import declaration_of
from dynmsg._schema.conversion import class_beside


@lru_cache(maxsize=16)
def declaration_slot(root: MessageType) -> MessageSlot:
    """Return the slot of the declarations in a type's schema, which knows that schema's custom options."""
    return MessageSlot(type_of(class_beside(root.descriptor.file.pool, FieldDescriptorProto)))


def declaration_place(field: Field | None, slot: MessageSlot) -> Place | None:
    """Return the place of a field's declaration. The root, an Any's content and unknown data have none."""
    if field is None or is_stand_in(field):
        return None
    return place_of(Place, None, slot, None, declaration_of(field.descriptor, slot.message_type.message_class))
