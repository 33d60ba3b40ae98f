"""Places that are only read: a web server, and zip and tar archives. Also `file://` URLs."""

import gzip
import os
import shutil
import socket
import tarfile
import tracemalloc
from pathlib import Path

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from running import run, snapshot
from small_models import write_model

import dynmsg
from dynmsg import FileError, onnx, tf

pytestmark = pytest.mark.usefixtures("folder")


def write_files():
    os.mkdir("all")
    write_model("all/model")
    np.float32([0, 1, 2]).tofile("all/w.bin")
    place = [{"key": "location", "value": "w.bin"}, {"key": "offset", "value": "4"}]
    weight = {"name": "w", "data_type": 1, "dims": [2], "data_location": 1, "external_data": place}
    model = onnx.ModelProto(ir_version=8, opset_import=[{"version": 17}], graph={"name": "g", "initializer": [weight]})
    Path("all/m.onnx").write_bytes(model.toByteArray())
    os.mkdir("all/data")
    for shard in range(2):
        dynmsg.write_records(f"all/data/n.tfrecord.gz-0000{shard}-of-00002", [tf.NodeDef(name=f"n{shard}")])
    Path("all/a.proto").write_text('syntax = "proto3"; import "b.proto"; message A { B b = 1; }')
    Path("all/b.proto").write_text('syntax = "proto3"; message B {}')


@pytest.fixture(params=["http", "zip", "tar", "gztar", "zip on the web", "tar in a zip", "file"])
def url_of(request, web):
    """A function from a name below the folder `all` to its URL."""
    write_files()
    kind = request.param
    if kind == "http":
        return f"{web}/all/{{}}".format
    if kind == "file":
        os.rename("all", "a ü")
        shutil.copytree("a ü", "all")
        return f"{Path('a ü').resolve().as_uri()}/{{}}".format
    archive = os.path.basename(shutil.make_archive("files", kind.split()[0], "all"))
    if kind == "tar in a zip":
        archive = f"zip://{archive}::{shutil.make_archive('outer', 'zip', '.', archive)}"
    elif kind == "zip on the web":
        archive = f"{web}/{archive}"
    return f"{'zip' if kind.startswith('zip') else 'tar'}://{{}}::{archive}".format


def test_models_datasets_and_schemas_read_as_on_a_disk(url_of):
    assert tf.summary(url_of("model")) == tf.summary("all/model")
    run("tf", "diff", url_of("model"), "all/model")
    assert run("onnx", "weights", url_of("m.onnx"), "w").stdout == run("onnx", "weights", "all/m.onnx", "w").stdout
    assert run("check", url_of("m.onnx"), url_of("model")).stdout == run("check", "all/m.onnx", "all/model").stdout
    for name in "data", "data/n.*":
        assert run("get", url_of(name), "name", "-t", "NodeDef").stdout == "n0\nn1\n"
    assert "B" in dynmsg.load(url_of("a.proto"))
    run("edit", url_of("model"), "saved_model_schema_version = 1", "-o", "copy/")
    run("tf", "diff", "copy", "all/model")
    run("edit", url_of("m.onnx"), "graph.name = h", "-o", "m.onnx")
    assert Path("w.bin").read_bytes() == Path("all/w.bin").read_bytes()
    with pytest.raises(FileNotFoundError, match="no such file"):
        dynmsg.read(url_of("missing.pb"))


@pytest.mark.parametrize("url_of", ["http", "zip", "tar"], indirect=True)
def test_writing_there_is_refused(url_of):
    before = snapshot()
    assert "is only read" in run("edit", url_of("m.onnx"), "graph.name = h", "-i", status=2).stderr
    assert "is only read" in run("convert", "all/m.onnx", url_of("new.json"), status=2).stderr
    assert snapshot() == before


def test_an_archive_is_read_anew_after_it_changed_and_is_no_output():
    os.mkdir("all")
    for name in "a", "bc":
        dynmsg.write("all/n.pb", tf.NodeDef(name=name))
        shutil.copyfile(shutil.make_archive("new", "zip", "all"), "files")
        assert dynmsg.read("zip://n.pb::files", tf.NodeDef).name == name
    assert (
        "also an input" in run("edit", "zip://n.pb::files", "op = A", "-t", "NodeDef", "-o", "files", status=2).stderr
    )
    Path("files").write_bytes(b"PK\3\4 and no more")
    with pytest.raises(FileError, match="not a zip file"):
        dynmsg.read("zip://n.pb::files")


def test_a_large_file_comes_from_a_server_that_sends_no_parts(web):
    dynmsg.write("n.pb", tf.NodeDef(name="x", attr={"a": {"s": bytes(12 << 20)}}))
    assert dynmsg.read(f"{web}/n.pb?signature=a*b", tf.NodeDef).toByteArray() == Path("n.pb").read_bytes()


@pytest.mark.parametrize(
    ("status", "kind", "said"),
    [(403, PermissionError, "403 Forbidden"), (401, PermissionError, "401"), (503, FileError, "503 Service")],
)
def test_a_servers_refusal_is_not_called_a_missing_file(web, status, kind, said):
    for read in dynmsg.read, dynmsg.open, dynmsg.load:
        with pytest.raises(kind, match=said) as caught:
            read(f"{web}/status-{status}.pb")
        assert not isinstance(caught.value, FileNotFoundError)


def test_nor_is_a_server_that_is_down():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(FileError, match="cannot connect"):
            dynmsg.read(f"http://127.0.0.1:{unused.getsockname()[1]}/n.pb")


class Store(MemoryFileSystem):
    """Like Google's store, it takes a content type and metadata on opening, and copies them along."""

    protocol = "store"
    properties = {}  # noqa: RUF012

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("store://"))

    def _open(self, path, mode="rb", content_type=None, metadata=None, **options):
        if "w" in mode:
            self.properties[path] = {"contentType": content_type, "metadata": metadata}
        return super()._open(path, mode, **options)

    def info(self, path, **options):
        return super().info(path) | self.properties.get(self._strip_protocol(path), {})

    def cp_file(self, source, target, **options):
        super().cp_file(source, target)
        self.properties[target] = self.properties[source]


def test_another_store_keeps_an_objects_properties_or_the_edit_is_refused(tmp_path):
    fsspec.register_implementation("store", Store, clobber=True)
    url, path = f"store://{tmp_path.name}/n.pb", f"/{tmp_path.name}/n.pb"
    dynmsg.write(url, tf.NodeDef(name="a"))
    Store.properties[path] = {"contentType": "a/b", "metadata": {"team": "vision"}}
    dynmsg.open(url, tf.NodeDef).edit("name = b").save()
    assert Store.properties[path] == {"contentType": "a/b", "metadata": {"team": "vision"}}
    Store.properties[path]["kmsKeyName"] = "the-key"
    with pytest.raises(FileError, match="would lose its kmsKeyName"):
        dynmsg.open(url, tf.NodeDef).edit("name = c").save()
    assert (dynmsg.read(url, tf.NodeDef).name, Store().ls(tmp_path.name, detail=False)) == ("b", [path])


@pytest.mark.parametrize("damage", ["a header", "cut in a header", "the checksum"])
def test_a_damaged_tar_archive_is_an_error(damage):
    with tarfile.open("a.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in "a.pb", "b.pb":
            dynmsg.write(name, tf.NodeDef(name="sound"))
            archive.add(name, f"./{name}" if name == "a.pb" else name)
    assert dynmsg.read("tar://a.pb::a.tar", tf.NodeDef) == dynmsg.read("tar://b.pb::a.tar", tf.NodeDef)
    data, name = Path("a.tar").read_bytes(), "b.tar.gz" if damage == "the checksum" else "b.tar"
    if damage == "the checksum":
        data = gzip.compress(data, 0).replace(b"sound", b"wrong")
    Path(name).write_bytes(
        {"a header": data.replace(b"b.pb", b"c.pb"), "cut in a header": data[:1100]}.get(damage, data)
    )
    with pytest.raises(FileError, match=r"damaged|(?i:crc)"):
        dynmsg.read(f"tar://a.pb::{name}", tf.NodeDef)


def test_a_password_or_a_signature_is_neither_printed_nor_put_into_a_name(web):
    dynmsg.write("n.pb", tf.NodeDef(name="a"))
    said = run("show", web.replace("://", "://me:secret@") + "/gone.pb?token=secret", status=2).stderr
    assert "no such file" in said
    assert "secret" not in said
    run("edit", f"{web}/n.pb?token=secret", "name = b", "-t", "NodeDef", "-o", "out/")
    assert os.listdir("out") == ["n.pb"]


def test_large_values_stay_out_of_memory(web):
    graph = tf.GraphDef(node=[{"name": f"n{n}", "attr": {"a": {"s": bytes([n]) * (1 << 20)}}} for n in range(40)])
    dynmsg.write("g.pb", graph)
    shutil.make_archive("files", "zip", ".", "g.pb")
    dynmsg.open("g.pb", tf.GraphDef).edit("version = 2").save("expected.pb")
    for url in f"{web}/g.pb", "zip://g.pb::files.zip":
        tracemalloc.start()
        try:
            dynmsg.open(url, tf.GraphDef).edit("version = 2").save("out.pb")
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < 20 << 20
        assert Path("out.pb").read_bytes() == Path("expected.pb").read_bytes()


def test_a_large_file_is_read_again_where_its_start_does_not_tell_enough(web):
    data = b"\xfa\x7f\x80\x80\xc0\x02" + bytes(5 << 20) + b"\xf0\x7f\x07"  # No type has the fields 2047 and 2046.
    Path("g.pb").write_bytes(data)
    with pytest.warns(dynmsg.DataWarning, match="read raw"):
        assert dynmsg.open(f"{web}/g.pb", fallback="raw").message.toByteArray() == data
