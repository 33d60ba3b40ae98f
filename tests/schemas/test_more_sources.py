"""Schemas from archives, packages, programs, servers and generated code, and what `describe` says of them."""

import gzip
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest
from google.protobuf import duration_pb2, type_pb2
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha import reflection, reflection_pb2
from running import run
from small_schemas import BILL, ITEM, ORDER, field, file, message, set_of

import dynmsg
from dynmsg import DataWarning, SchemaError
from dynmsg._schema.sources import reflection as our_reflection

SHOP = """syntax = "proto3";
package acme;
import "acme/item.proto";
import "google/protobuf/descriptor.proto";
extend google.protobuf.FieldOptions { bool secret = 50001; }
extend google.protobuf.MethodOptions { Item route = 50002; }
enum Size { SMALL = 0; HUGE = 1 [deprecated = true]; reserved 2 to 3; }
message Order { option deprecated = true; Item item = 1 [(secret) = true]; reserved 2, 9 to max; reserved "old"; }
// Sells things.
service Shop {
  // Finds them.
  rpc Find(Item) returns (stream Order) { option (route) = { name: "/find" }; }
}"""
FILES = {
    "acme/shop.proto": SHOP,
    "acme/item.proto": 'syntax = "proto3"; package acme; message Item { string name = 1; }',
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(name, files):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in files.items():
            archive.writestr(member, text)
    return name


@pytest.fixture
def shop():
    return dynmsg.load(zipped("shop.jar", FILES))


@pytest.mark.parametrize("root", ["", "repo-main/proto/"])
def test_an_archive_of_proto_files(root):
    schema = dynmsg.load(
        zipped("a.zip", {root + name: text for name, text in FILES.items()} | {"__MACOSX/._a.proto": "\0"})
    )
    assert schema["acme.Order"](item={"name": "x"}).item.name == "x"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"../a.proto": ""}, "leads out of the archive"),
        ({"a.class": ""}, r"no \.proto files"),
        ({"a.proto": "message {"}, r" (a\.jar/)?a\.proto:1"),  # An older protoc names only the file.
        ({"a.proto": " " * (257 << 20)}, "past the limit"),
    ],
)
def test_a_bad_archive(files, said):
    with pytest.raises(SchemaError, match=said):
        dynmsg.load(zipped("a.jar", files))


@pytest.mark.parametrize("name", ["set.binpb.gz", "set.json", "set.txtpb.zst", "set.yaml"])
def test_a_descriptor_set_in_any_format_keeps_its_custom_options(shop, name):
    dynmsg.write(name, shop["google.protobuf.FileDescriptorSet"].parseFrom(shop.descriptor_set().SerializeToString()))
    assert dynmsg.load(name).describe("Order") == shop.describe("Order")


def test_describe_shows_services_options_and_reserved_names(shop):
    assert shop.services() == ["acme.Shop"]
    assert shop.describe("Shop").splitlines() == [
        "// Sells things.",
        "service acme.Shop {  // acme/shop.proto",
        "  // Finds them.",
        "  rpc Find(acme.Item) returns (stream acme.Order) {",
        '    option (acme.route) = { name: "/find" };',
        "  }",
        "}",
    ]
    wanted = [
        "option deprecated = true;",
        "item = 1 [(acme.secret) = true];",
        "reserved 2, 9 to max;",
        'reserved "old";',
    ]
    assert all(line in shop.describe("Order") for line in wanted)
    assert "HUGE = 1 [deprecated = true];\n  reserved 2 to 3;" in shop.describe("Size")


def test_errors_name_the_schema_and_the_candidates(shop):
    for attempt in (lambda: dynmsg.edit(shop["acme.Order"](), "item = {nome: x}"), lambda: shop.find("Nothing")):
        with pytest.raises(dynmsg.Error, match=r"\(schema: shop\.jar\)"):
            attempt()
    with pytest.raises(dynmsg.NotFoundError, match=r"acme\.Item, shop\.Item") as caught:
        dynmsg.load(shop, set_of(ITEM)).describe("Item")
    assert caught.value.candidates == ("acme.Item", "shop.Item")


def test_an_installed_package_is_read_and_never_run(monkeypatch, tmp_path):
    for name, proto in {"sales/order_pb2.py": ORDER, "item_pb2.py": ITEM}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"raise SystemExit\npool.AddSerializedFile({proto.SerializeToString()!r})")
    Path("sales/__init__.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    for source in ("py:sales", "py:sales.order_pb2"):
        assert "shop.Item" in dynmsg.load(source)
    assert "sales" not in sys.modules
    assert "grpc.reflection.v1alpha.ErrorResponse" in dynmsg.load("py:grpcio-reflection")
    with pytest.raises(SchemaError, match=r"no package 'sales\.nothing' is installed"):
        dynmsg.load("py:sales.nothing")
    with pytest.raises(FileNotFoundError):
        dynmsg.load(Path("py:sales"))


def test_generated_code_in_memory(zoo):
    for source in (type_pb2, type_pb2.DESCRIPTOR, type_pb2.Field, type_pb2.Field.DESCRIPTOR):
        assert {"google.protobuf.Type", "google.protobuf.Any"} <= set(dynmsg.load(source))
    assert {"zoo3.Pen", "google.protobuf.Duration"} <= set(dynmsg.load(zoo["zoo3.Pen"], duration_pb2))


def test_a_program_gives_the_files_that_fit_together():
    old_go = gzip.compress(BILL.SerializeToString(), mtime=0)
    lonely = file("lonely.proto", message("Lonely"), dependency=["gone.proto"])
    # Go leaves no byte between one constant and the next, which here starts like the field `syntax`.
    parts = [ORDER.SerializeToString(), b"b\x02ad", ITEM.SerializeToString(), lonely.SerializeToString(), b"\0"]
    Path("server").write_bytes(b"\x7fELF\n\x07x.proto\x12" + b"".join(parts) + old_go[:9] + b"\xff" + old_go[10:])
    with pytest.warns(DataWarning, match=r"1 of its 4 files.*lonely\.proto"):
        assert {"shop.Order", "shop.Item", "shop.billing.Bill"} <= set(dynmsg.load("server"))
    with pytest.raises(SchemaError, match="no descriptors"):
        dynmsg.load(b"\x7fELF" + bytes(100))


def test_imports_that_a_pack_has_may_be_left_out():
    imported = "tensorflow/core/framework/tensor.proto"
    Path("a.proto").write_text(f'syntax = "proto3"; import "{imported}"; message A {{ tensorflow.TensorProto t = 1; }}')
    compiled = file("a.proto", message("A", field("t", 1, ".tensorflow.TensorProto")), dependency=[imported])
    for source in ("a.proto", set_of(compiled)):
        assert dynmsg.load(source).find("A")(t={"dtype": "DT_FLOAT"}).t.dtype == 1


@contextmanager
def server(version, answer):
    """Serve reflection on a loopback port. The two versions have the same messages."""
    codecs = (
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    methods = {"ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(answer, *codecs)}
    handler = grpc.method_handlers_generic_handler(f"grpc.reflection.{version}.ServerReflection", methods)
    running = grpc.server(ThreadPoolExecutor(2), [handler])
    port = running.add_insecure_port("127.0.0.1:0")
    running.start()
    try:
        yield f"grpc://127.0.0.1:{port}"
    finally:
        running.stop(0).wait()


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection(shop, version):
    pool = DescriptorPool()
    for proto in shop.descriptor_set().file:
        pool.Add(proto)
    with server(version, reflection.ReflectionServicer(["acme.Shop"], pool).ServerReflectionInfo) as address:
        schema = dynmsg.load(address)
    assert (schema.services(), list(schema)) == (["acme.Shop"], list(shop))


def test_reflection_fetches_extensions_from_files_that_no_service_imports():
    sources = {
        "base.proto": "package p; message A { message In { extensions 1 to 9; } optional In in = 1; }"
        " service S { rpc F(A) returns (A); }",
        "first.proto": 'import "base.proto"; message B { extensions 1 to 9; } extend p.A.In { optional B b = 2; }',
        "second.proto": 'import "first.proto"; extend B { optional string tag = 3; }',
    }
    for name, text in sources.items():
        Path(name).write_text(f'syntax = "proto2"; {text}')
    pool = DescriptorPool()
    for proto in dynmsg.load(".").descriptor_set().file:
        pool.Add(proto)
    with server("v1", reflection.ReflectionServicer(["p.S"], pool).ServerReflectionInfo) as address:
        message = dynmsg.load(address)["p.A"].parseFrom(b"\n\x06\x12\x04\x1a\x02hi")
    assert dynmsg.get(message, "in.(b).(tag)") == "hi"


def test_reflection_sends_headers(shop):
    pool = DescriptorPool()
    for proto in shop.descriptor_set().file:
        pool.Add(proto)

    def guarded(requests, context):
        sent = dict(context.invocation_metadata())
        if (sent.get("authorization"), sent.get("trace-bin")) != ("Bearer a: b", b"\0\1"):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "who are you")
        return reflection.ReflectionServicer(["acme.Shop"], pool).ServerReflectionInfo(requests, context)

    with server("v1", guarded) as address:
        assert "acme.Order" in dynmsg.load(address, headers={"Authorization": "Bearer a: b", "trace-bin": "AAE"})
        flags = "--header", "Authorization: Bearer a: b", "--header", "trace-bin:AAE="
        assert "acme.Order" in run("describe", "-s", address, *flags).stdout
        assert "give credentials with --header" in run("describe", "-s", address, status=2).stderr
        for headers in {"a b": "secret"}, {"a": "secret\n"}, {"a-bin": "secret!"}, {"a": b"secret"}:
            with pytest.raises(dynmsg.Error) as caught:
                dynmsg.load(address, headers=headers)
            assert "secret" not in str(caught.value)
    with pytest.raises(ValueError, match="no source is one"):
        dynmsg.load("tensorflow", headers={"a": "b"})


@pytest.mark.not_under_wine("gRPC's TLS aborts the process")
def test_a_server_without_tls():
    with server("v1", None) as address, pytest.raises(SchemaError, match="cannot ask the server"):
        dynmsg.load(address.replace("grpc:", "grpcs:"))


def test_a_server_that_does_not_help(monkeypatch):
    with server("v0", None) as address, pytest.raises(SchemaError, match="no reflection service"):
        dynmsg.load(address)
    monkeypatch.setattr(our_reflection, "SECONDS", 0.3)
    done = threading.Event()
    with server("v1", lambda *_: iter([done.wait()][:0])) as address:
        with pytest.raises(SchemaError, match="did not answer within"):
            dynmsg.load(address)
        done.set()
    with pytest.raises(SchemaError, match="expected grpc://HOST:PORT"):
        dynmsg.load("grpc://no port")
