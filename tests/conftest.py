import os
import runpy
import sys
from pathlib import Path

import pytest
from small_schemas import SITE_PROTO

import dynmsg

if os.environ.get("TEST_WITHOUT_LIBYAML"):
    sys.modules["yaml._yaml"] = None

PROTOS = Path(__file__).with_name("protos")


def pytest_runtest_setup(item):
    if item.get_closest_marker("plain") and dynmsg.implementation() == "compiled":
        pytest.skip("it watches or replaces Python functions, so it runs only with DYNMSG_PLAIN=1")


@pytest.fixture(scope="session")
def zoo():
    """The schema of tests/protos: packages zoo2, zoo3 and zoo2023."""
    return dynmsg.load(PROTOS)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DYNMSG_TRACEBACK", "1")
    return tmp_path


@pytest.fixture
def samples(folder):
    """A working folder with the README's sample files."""
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "sample_files.py"))["main"](folder)


@pytest.fixture(scope="session")
def Site(tmp_path_factory):
    proto = tmp_path_factory.mktemp("schema") / "deploy.proto"
    proto.write_text(SITE_PROTO)
    return dynmsg.load(proto)["deploy.Site"]


@pytest.fixture
def site_project(folder):
    """A working folder with a schema and a project file."""
    (folder / "deploy.proto").write_text(SITE_PROTO)
    (folder / "dynmsg.yaml").write_text('schema: deploy.proto\ntypes: {"*.site.*": Site}\nkeys: {services: name}\n')
    return folder
