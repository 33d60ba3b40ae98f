"""A `dynmsg.yaml` and a file's header count in a bucket or an archive as they do on a disk."""

import gzip
import io
import shutil
import tarfile
import tempfile
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from running import run

import dynmsg
from dynmsg._files.storage import file_systems

pytestmark = pytest.mark.usefixtures("folder")

JOB = """syntax = "proto3"; package work; import "parts/step.proto";
message Job { string name = 1; repeated Step steps = 2; } message Twin { string name = 1; repeated Step steps = 2; }"""
STEP = 'syntax = "proto3"; package work; message Step { string label = 1; int32 count = 2; }'
FILES = {
    "protos/job.proto": JOB,
    "protos/parts/step.proto": STEP,
    "protos/deep/headed.txtpb": "# proto-file: job.proto\n# proto-message: work.Twin\nsteps { count: 3 }\n",
    "team/dynmsg.yaml": "schema: [../protos/job.proto]\ntypes:\n  jobs/**: work.Job\nkeys: {steps: label}\n",
    "team/jobs/new/a.cfg": 'steps { label: "x" count: 1 } steps { label: "y" count: 2 }',
    "team/jobs/new/b.cfg": 'steps { label: "y" count: 2 } steps { label: "x" count: 5 }',
    "team/jobs/faulty.cfg": 'nmae: "a"',
    "team/notes.cfg": "not a message",
}


@pytest.fixture(params=["s3", "memory", "zip", "tar"])
def place(request, tmp_path):
    """A function that puts some files there and in the folder `local`, and returns a function from names to URLs."""

    def put(files):
        for name, text in files.items():
            Path("local", name).parent.mkdir(parents=True, exist_ok=True)
            Path("local", name).write_text(text)
        if request.param in ("zip", "tar"):
            return f"{request.param}://{{}}::{shutil.make_archive('files', request.param, 'local')}".format
        top = f"s3://{request.getfixturevalue('bucket')}" if request.param == "s3" else f"memory://{tmp_path.name}"
        for name, text in files.items():
            with fsspec.open(f"{top}/{name}", "wb") as file:
                file.write(text.encode())
        return f"{top}/{{}}".format

    yield put
    MemoryFileSystem.store.clear()


def test_the_project_and_the_header_give_schema_type_and_keys(place):
    url_of = place(FILES)
    assert dynmsg.read(url_of("team/jobs/new/a.cfg")).getDescriptorForType().full_name == "work.Job"
    assert dynmsg.read(url_of("protos/deep/headed.txtpb")).getDescriptorForType().full_name == "work.Twin"
    assert run("get", url_of("team/jobs/new/*.cfg"), "steps[*].count").stdout.split() == ["1", "2", "2", "5"]
    names = "team/jobs/new/a.cfg", "team/jobs/new/b.cfg"
    there = run("diff", *map(url_of, names), "--patch", status=1).stdout
    assert there == run("diff", *(f"local/{name}" for name in names), "--patch", status=1).stdout
    assert "label" in there
    assert "work.Step" in dynmsg.load(url_of("team/dynmsg.yaml"))
    assert "work.Step" in dynmsg.load(url_of(""), include=url_of("protos"))


@pytest.mark.parametrize("name", ["team", "team/jobs", "team/dynmsg.yaml"])
def test_check_takes_the_files_that_the_types_match(place, name):
    checked = {file.rpartition("/")[2]: findings for file, findings in dynmsg.check_each(place(FILES)(name))}
    assert checked.keys() - {"dynmsg.yaml"} == {"a.cfg", "b.cfg", "faulty.cfg"}
    assert [file for file, findings in checked.items() if findings] == ["faulty.cfg"]


def test_a_changed_import_is_loaded_again(place):
    assert dynmsg.read(place(FILES)("team/jobs/new/a.cfg")).steps[0].count == 1
    url_of = place({"protos/parts/step.proto": STEP.replace("int32 count", "int32 more = 3; int32 count")})
    assert dynmsg.read(url_of("team/jobs/new/a.cfg")).steps[0].more == 0


@pytest.mark.parametrize("path", ["../../job.proto", "/job.proto", "a::job.proto"])
def test_a_project_there_cannot_name_a_file_elsewhere(place, path):
    url_of = place({"team/dynmsg.yaml": f"schema: ['{path}']", "team/a.cfg": 'name: "a"'})
    with pytest.raises(dynmsg.SchemaError, match=r"dynmsg\.yaml.*leads out of the project's bucket or archive"):
        dynmsg.read(url_of("team/a.cfg"))


@pytest.mark.parametrize("place", ["memory"], indirect=True)
def test_a_project_that_may_not_be_seen_or_is_another_users_is_passed_over(place, monkeypatch):
    url = place({"dynmsg.yaml": "no: project", "a/dynmsg.yaml": "nor: this", "a/graph.pbtxt": "node { op: 'A' }"})
    info = MemoryFileSystem.info

    def with_owners(self, path, **options):
        if path.endswith("a/dynmsg.yaml"):
            raise PermissionError("Forbidden")
        return info(self, path, **options) | {"owner": "another" if path.endswith(".yaml") else "me"}

    monkeypatch.setattr(MemoryFileSystem, "info", with_owners)
    with pytest.warns(dynmsg.DataWarning, match="belongs to another user"):
        assert dynmsg.read(url("a/graph.pbtxt"), "GraphDef").node[0].op == "A"


def test_nothing_is_looked_for_on_a_web_server(web):
    Path("dynmsg.yaml").write_text("<html>The page for any address</html>")
    Path("graph.pbtxt").write_text("node { op: 'A' }")
    assert dynmsg.read(f"{web}/graph.pbtxt", "GraphDef").node[0].op == "A"


@pytest.mark.parametrize("place", ["memory"], indirect=True)
def test_a_user_who_may_not_list_gets_imports_and_packs_by_name(place, monkeypatch):
    url_of = place(FILES | {"tf/dynmsg.yaml": "schema: [tensorflow]", "tf/graph.pbtxt": "node { op: 'A' }"})
    info = MemoryFileSystem.info

    def refuse(*arguments, **options):
        raise PermissionError("Forbidden")

    monkeypatch.setattr(MemoryFileSystem, "ls", refuse)
    monkeypatch.setattr(
        MemoryFileSystem, "info", lambda self, path: info(self, path) if path in self.store else refuse()
    )
    assert dynmsg.read(url_of("team/jobs/new/a.cfg")).steps[0].count == 1
    assert dynmsg.read(url_of("protos/deep/headed.txtpb")).steps[0].count == 3
    assert dynmsg.read(url_of("tf/graph.pbtxt"), "GraphDef").node[0].op == "A"


@pytest.mark.parametrize("place", ["zip"], indirect=True)
def test_schemas_come_from_signed_addresses_whose_secrets_stay_out_of_errors(place, web):
    place(FILES | {"bad/dynmsg.yaml": "schema: [a.proto]", "bad/a.proto": "message A { required B b = 1; }"})
    for name in "team/dynmsg.yaml", "protos/job.proto":
        assert "work.Step" in dynmsg.load(f"{web}/local/{name}?signature=a/b")
    assert "work.Step" in dynmsg.load("local/protos/job.proto", include=f"{web}/local/protos")
    archive = web.replace("://", "://me:secret@") + "/files.zip?signature=secret"
    for name, named in ("team/jobs/faulty.cfg", "!/team/jobs/faulty.cfg"), ("bad/dynmsg.yaml", "a.proto:1:"):
        said = run("check", f"zip://{name}::{archive}", status=2).output
        assert named in said
        assert "secret" not in said


@pytest.mark.parametrize("limit", [1, 1 << 30])
def test_a_compressed_tar_archive_is_decompressed_once_if_its_copy_is_small_enough(monkeypatch, limit):
    with tarfile.open("files.tgz", "w:gz") as archive:
        for owner, (name, text) in enumerate((FILES | {"large": "#" * 100_000}).items(), 1):
            member = tarfile.TarInfo(name)
            member.size, member.uid = len(text), owner
            archive.addfile(member, io.BytesIO(text.encode()))
    monkeypatch.setattr(file_systems, "_LARGEST_UNPACKED", limit)
    seeks, seek = [], gzip.GzipFile.seek
    monkeypatch.setattr(gzip.GzipFile, "seek", lambda self, *place: seeks.append(place) or seek(self, *place))
    assert dynmsg.read("tar://team/jobs/new/a.cfg::files.tgz").steps[0].count == 1
    assert bool(seeks) == (limit == 1)


def test_an_error_in_making_a_temporary_copy_names_the_url(web, monkeypatch):
    Path("large.pb").write_bytes(b"\x08\x01" * (3 << 20))
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    with pytest.raises(dynmsg.FileError, match=r"large\.pb: cannot make a temporary copy .* TMPDIR"):
        dynmsg.open(f"{web}/large.pb", "raw")
