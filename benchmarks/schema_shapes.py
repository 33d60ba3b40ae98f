"""Schemas of many types, and types of many fields, in the shapes that could make a first use slow."""

from google.protobuf.descriptor_pb2 import FileDescriptorProto


def _file(name, syntax="proto3", **parts):
    return FileDescriptorProto(name=f"{name}.proto", package="p", syntax=syntax, **parts)


def _field(name, number, type="TYPE_INT64", **parts):
    return {"name": name, "number": number, "type": type, "label": "LABEL_OPTIONAL", **parts}


def _link(name, number, target, **parts):
    return _field(name, number, "TYPE_MESSAGE", type_name=f".p.{target}", **parts)


def _type(index, *fields, **parts):
    """Every schema has the types `p.T0`, `p.T1` and so on, each with the fields `id` and `name`."""
    return {"name": f"T{index}", "field": [_field("id", 1), _field("name", 2, "TYPE_STRING"), *fields], **parts}


def _enum(name, size):
    return {"name": name, "value": [{"name": f"{name}_{number}", "number": number} for number in range(size)]}


def independent(count):
    return [_file("all", message_type=[_type(index) for index in range(count)])]


def chain(count):
    types = [_type(index, _link("next", 3, f"T{index + 1}")) for index in range(count)]
    return [_file("all", message_type=[*types, _type(count)])]


def cycle(count):
    types = [_type(index, _link("next", 3, f"T{(index + 1) % count}")) for index in range(count)]
    return [_file("all", message_type=types)]


def hub(count):
    """Each type names the hub, which names them all."""
    center = {"name": "Hub", "field": [_link(f"t{index}", index + 1, f"T{index}") for index in range(count)]}
    return [_file("all", message_type=[center, *(_type(index, _link("hub", 3, "Hub")) for index in range(count))])]


def many_files(count):
    """Each type has a file, which imports that of the type with half its number."""
    files = [_file(0, message_type=[_type(0)])]
    for index in range(1, count):
        message = _type(index, _link("next", 3, f"T{index // 2}"))
        files.append(_file(index, dependency=[f"{index // 2}.proto"], message_type=[message]))
    return files


def many_enums(count):
    types = [_type(index, _field("kind", 3, "TYPE_ENUM", type_name=f".p.E{index}")) for index in range(count)]
    return [_file("all", message_type=types, enum_type=[_enum(f"E{index}", 3) for index in range(count)])]


def one_large_enum(count):
    types = [_type(index, _field("kind", 3, "TYPE_ENUM", type_name=".p.E")) for index in range(count)]
    return [_file("all", message_type=types, enum_type=[_enum("E", count)])]


def extensions(count):
    """Each type names one base, and extends it."""
    base = {"name": "Base", "extension_range": [{"start": 1, "end": count + 1}]}
    types = [_type(index, _link("base", 3, "Base")) for index in range(count)]
    added = [_link(f"t{index}", index + 1, f"T{index}", extendee=".p.Base") for index in range(count)]
    return [_file("all", "proto2", message_type=[base, *types], extension=added)]


def wide(count, members):
    """Return the type `p.Wide`, whose fields `f0`, `f1` and so on are in oneofs of so many members."""
    fields = [
        _field(f"f{index}", index + 1, oneof_index=index // members, proto3_optional=members == 1)
        for index in range(count)
    ]
    oneofs = [{"name": f"_f{index}"} for index in range(0, count, members)]
    return [_file("wide", message_type=[{"name": "Wide", "field": fields, "oneof_decl": oneofs}])]
