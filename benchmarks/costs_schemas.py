"""First uses of many types, and types of many fields. Each function prepares a size, and returns the work."""

from functools import partial

import schema_shapes as shapes
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg


def _use_each_type(files, count):
    """Nothing is pickled here: outside a module, a pickle has the type's files, and so is as large as those."""
    schema = dynmsg.load(files)  # Anew each time, or only the first run would be a first use.
    for index in range(count):
        cls = schema[f"p.T{index}"]
        kind = {"kind": 1} if hasattr(cls, "kind") else {}
        message = cls.parseFrom(cls(id=index, name="a", **kind).toByteArray())
        repr(message)
        hash(message)
        dynmsg.encode(message, format="json")
        dynmsg.get(message, "name")
    return schema


def first_use(shape, count):
    return partial(_use_each_type, FileDescriptorSet(file=shape(count)), count)


def _set_each_field(cls, names):
    builder = cls.newBuilder()
    for name in names:
        builder.setField(name, 1)
    return builder.build()


def set_fields(members, count):
    cls = dynmsg.load(FileDescriptorSet(file=shapes.wide(count, members)))["p.Wide"]
    return partial(_set_each_field, cls, [f"f{index}" for index in range(count)])


ROWS = [
    ("First use of n independent types", partial(first_use, shapes.independent), 200),
    ("First use of n types in a chain", partial(first_use, shapes.chain), 200),
    ("First use of n types around a hub", partial(first_use, shapes.hub), 200),
    ("First use of n types in n files", partial(first_use, shapes.many_files), 200),
    ("First use of n types with an enum each", partial(first_use, shapes.many_enums), 200),
    ("First use of n types that share an enum of n values", partial(first_use, shapes.one_large_enum), 200),
    ("First use of n types that extend one base", partial(first_use, shapes.extensions), 200),
    ("Set n `optional` fields", partial(set_fields, 1), 500),
    ("Set n members of one oneof in turn", partial(set_fields, 5000), 500),
]
