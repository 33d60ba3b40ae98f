"""A `dynmsg.yaml` and a file's header count in a bucket or an archive as they do on a disk."""

import shutil
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from running import run

import dynmsg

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
