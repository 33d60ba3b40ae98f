"""`@field`: the declaration of the field that a place is in, as a `FieldDescriptorProto` that paths can go into."""

from __future__ import annotations

from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from dynmsg._messages.interface import Field, MessageType, type_of
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.slots import MessageSlot
from dynmsg._paths.stand_ins import is_stand_in
from dynmsg._schema.by_descriptor import declaration_of
from dynmsg._schema.conversion import class_beside


def declaration_slot(root: MessageType) -> MessageSlot:
    """Return the slot of the declarations in a type's schema, which knows that schema's custom options."""
    return root.memory.kept(_slot_in, root.descriptor.file.pool)


def _slot_in(pool: DescriptorPool) -> MessageSlot:
    return MessageSlot(type_of(class_beside(pool, FieldDescriptorProto)))


def declaration_place(field: Field | None, slot: MessageSlot) -> Place | None:
    """Return the place of a field's declaration. The root, an Any's content and unknown data have none."""
    if field is None or is_stand_in(field):
        return None
    return place_of(Place, None, slot, None, declaration_of(field, slot.message_type.message_class))
