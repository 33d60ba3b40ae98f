"""`edit --merge`, a project's keys and files, and reports for scripts."""

import json
import re
from pathlib import Path

import pytest
import yaml
from running import run, snapshot

import dynmsg

pytestmark = pytest.mark.usefixtures("site_project")
BASE = """is_public: true
services:
- {name: a, replicas: 1}  # kept
- {name: b, replicas: 1, limits: {cpu: 1, memory: 1}}
"""
OVERLAYS = {
    "yaml": b"is_public: false\nservices: [{name: c}, {name: b, replicas: 0, limits: {cpu: 0}}]",
    "json": b'{"isPublic": false, "services": [{"name": "c"}, {"name": "b", "replicas": 0, "limits": {"cpu": 0}}]}',
    "txtpb": b'is_public: false services { name: "c" } services: [{ name: "b" replicas: 0 limits { cpu: 0 } }]',
    "binpb": b"\x18\x00\x22\x03\x0a\x01c\x22\x09\x0a\x01b\x10\x00\x22\x02\x08\x00",
}


@pytest.fixture
def base():
    Path("a.site.yaml").write_text(BASE)
    return "a.site.yaml"


@pytest.mark.parametrize("suffix", OVERLAYS)
def test_an_overlay_merges_by_the_projects_key_with_its_zeros(base, suffix):
    Path(f"prod.{suffix}").write_bytes(OVERLAYS[suffix])
    run("edit", base, "--merge", f"prod.{suffix}", "services[*].replicas += 1", "-i")
    assert dynmsg.to_dict(dynmsg.read(base)) == {
        "services": [
            {"name": "a", "replicas": 2},
            {"name": "b", "replicas": 1, "limits": {"memory": 1}},
            {"name": "c", "replicas": 1},
        ]
    }
    assert "# kept" in Path(base).read_text()


def test_overlays_apply_in_order_and_a_given_key_wins(base):
    Path("one.yaml").write_text("title: one\nservices: [{name: z, image: x}]")
    Path("two.yaml").write_text("title: two\nservices: [{name: y, image: x}]")
    merged = dynmsg.open(base).overlay("one.yaml", Path("two.yaml"), keys={"services": "image"}).message
    assert (merged.title, [service.name for service in merged.services]) == ("two", ["a", "b", "y"])


def test_a_plain_merge_statement_still_extends_a_list(base):
    assert len(dynmsg.open(base).edit(". *= {services: [{name: a}]}").message.services) == 3


@pytest.mark.parametrize(
    ("overlay", "options", "words"),
    [
        ("services: [{replicas: 2}]", ["-i"], "has no name"),
        ("services: [{name: a}, {name: a}]", ["-i"], "the overlay has several"),
        ("services: [{replicas: 1}]", ["-i", "--key", "services=replicas"], "there are several"),
        ("servces: []", ["-i"], "prod.yaml"),
        ("title: x", ["-o", "prod.yaml"], "prod.yaml"),
    ],
)
def test_a_bad_overlay_is_refused_and_nothing_is_written(base, overlay, options, words):
    Path("prod.yaml").write_text(overlay)
    before = snapshot()
    assert words in run("edit", base, "--merge", "prod.yaml", *options, status=2).stderr
    assert snapshot() == before


def test_a_diff_goes_by_the_projects_keys_and_prints_json(base):
    statements = "move services[0] to services[1]", "services[0].replicas = 2", "del is_public", "timeout = 1.5s"
    run("edit", base, *statements, "services += {name: c}", 'labels["k"] = v', "-o", "b.site.yaml")
    assert json.loads(run("diff", base, "b.site.yaml", "--to", "json", status=1).stdout) == [
        {"path": "is_public", "change": "changed", "old": True, "new": False},
        {"path": "services[1].replicas", "change": "changed", "old": 1, "new": 2},
        {"path": "services", "change": "reordered"},
        {"path": "services[2]", "change": "added", "new": {"name": "c"}},
        {"path": 'labels["k"]', "change": "added", "new": "v"},
        {"path": "timeout", "change": "added", "new": "1.500s"},
    ]
    assert json.loads(run("diff", base, base, "--to", "json").stdout) == []


def test_the_json_of_a_diff_has_records_and_unknown_fields():
    Path("a.bin").write_bytes(b"\x02\x08\x01")
    Path("b.bin").write_bytes(b"\x05\x08\x02\x12\x01\xff\x00")
    assert json.loads(
        run("diff", "a.bin", "b.bin", "-t", "raw", "--from", "delimited", "--to", "json", status=1).stdout
    ) == [
        {"record": 0, "path": ".1", "change": "changed", "old": [1], "new": [2]},
        {"record": 0, "path": ".2", "change": "added", "new": ["/w=="]},
        {"record": 1, "path": ".", "change": "added"},
    ]


def checked(*paths):
    return [Path(name).as_posix() for name, _ in dynmsg.check_each(*paths)]


def test_a_project_stands_for_the_files_that_its_types_match(base, monkeypatch):
    for name in ("x/b.site.yaml", "x/notes.yaml", ".cache/c.site.yaml", "inner/d.site.yaml", "inner/e.graph"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("title: t\n")
    Path("inner/dynmsg.yaml").write_text('schema: ../deploy.proto\ntypes: {"*.graph": Site}\n')
    everything = ["dynmsg.yaml", base, "inner/dynmsg.yaml", "inner/e.graph", "x/b.site.yaml"]
    assert checked() == checked(".") == checked("deploy.proto") == checked("dynmsg.yaml", base) == everything
    assert checked("x") == ["x/b.site.yaml"]
    Path("empty").mkdir()
    assert "types in dynmsg.yaml" in run("check", "empty", status=2).stderr
    monkeypatch.chdir("x")
    assert len(checked()) == len(everything)


def test_the_hook_finds_what_a_change_of_the_schema_alone_has_broken(base):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    assert all(re.search(hook["files"], name) for name in ("deploy.proto", "dynmsg.yaml", "x/dynmsg.yaml"))
    run("check", "deploy.proto")
    Path("deploy.proto").write_text(Path("deploy.proto").read_text().replace("replicas", "number_of_copies"))
    (finding,) = json.loads(run(*hook["entry"].split()[1:], "deploy.proto", "--to", "json", status=2).stdout)
    assert (finding["file"], finding["level"], finding["line"]) == (base, "error", 3)


def test_a_key_that_fits_no_type_is_a_finding(base):
    Path("dynmsg.yaml").write_text(Path("dynmsg.yaml").read_text().replace("name}", "nmae}"))
    assert "'nmae'" in run("check", status=2).stderr


def test_without_a_project_check_needs_files():
    Path("dynmsg.yaml").unlink()
    assert "no dynmsg.yaml" in run("check", status=2).stderr
