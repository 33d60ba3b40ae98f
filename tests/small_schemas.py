"""Descriptor sets for tests that need a schema of their own, made without protoc."""

import os
import subprocess
import sys
from pathlib import Path

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

import dynmsg


def field(name, number, type="int32", **rest):
    """Describe a field. A type that starts with a dot names a message or an enum."""
    typed = {"type_name": type} if type.startswith(".") else {"type": f"TYPE_{type.upper()}"}
    return {"name": name, "number": number, "label": "LABEL_OPTIONAL", **typed, **rest}


def message(name, *fields, **rest):
    return {"name": name, "field": fields, **rest}


def enum(name, *values):
    return {"name": name, "value": [{"name": value, "number": number} for number, value in enumerate(values)]}


def file(name, *messages, package="shop", **rest):
    return FileDescriptorProto(name=name, package=package, message_type=messages, **rest)


def set_of(*files):
    return FileDescriptorSet(file=files)


def plain_pool(*files):
    """Put files into a new pool of google.protobuf, beside `Any`. Return the function that gives a type's class."""
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
    for proto in files:
        pool.AddSerializedFile(proto.SerializeToString())
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def load(*files):
    return dynmsg.load(set_of(*files))


ITEM = file("item.proto", message("Item", field("name", 1, "string")), enum_type=[enum("Size", "SMALL", "LARGE")])
ORDER = file(
    "order.proto",
    message("Order", field("item", 1, ".shop.Item"), field("count", 2), nested_type=[message("Note")]),
    dependency=["item.proto"],
)
BILL = file("bill.proto", message("Bill", field("total", 1)), package="shop.billing")


def run_python(code, stdin=b"", **environment):
    """Run code in a fresh process, and return its output."""
    tests = Path(__file__).parent
    path = os.pathsep.join(map(str, [Path(dynmsg.__file__).parents[1], tests, tests / "schemas"]))
    environment = {**os.environ, "PYTHONPATH": path, **environment}
    result = subprocess.run([sys.executable, "-c", code], input=stdin, capture_output=True, env=environment)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


SITE_PROTO = """
syntax = "proto3";
package deploy;
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
message Limits { int32 cpu = 1; int32 memory = 2; }
message Service { string name = 1; int32 replicas = 2; string image = 3; Limits limits = 4; repeated string args = 5; }
message Site {
  string title = 1; int32 version = 2; bool is_public = 3; repeated Service services = 4;
  map<string, string> labels = 5;
  google.protobuf.Duration timeout = 6; google.protobuf.Struct notes = 7; google.protobuf.Any extra = 8;
  oneof home { string url = 9; Limits local = 10; }
  repeated int32 ports = 11;
}
"""
