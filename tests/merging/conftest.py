import pytest

import dynmsg

PROTO = """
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


@pytest.fixture(scope="session")
def Site(tmp_path_factory):
    proto = tmp_path_factory.mktemp("schema") / "deploy.proto"
    proto.write_text(PROTO)
    return dynmsg.load(proto)["deploy.Site"]


@pytest.fixture
def project(folder):
    """A working folder with a schema and a project file."""
    (folder / "deploy.proto").write_text(PROTO)
    (folder / "dynmsg.yaml").write_text('schema: deploy.proto\ntypes: {"*.site.*": Site}\nkeys: {services: name}\n')
    return folder
