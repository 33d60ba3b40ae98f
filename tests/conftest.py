import ctypes
import os
import runpy
import sys
from contextlib import suppress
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


def pytest_collection_modifyitems(items):
    """Skip what wine cannot do, though Windows can."""
    if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
        for item in items:
            if marker := item.get_closest_marker("not_under_wine"):
                item.add_marker(pytest.mark.skip(f"{marker.args[0]} under wine"))


@pytest.fixture(scope="session")
def has_symbolic_links(tmp_path_factory):
    """Windows wants a privilege for them, and wine only pretends to make them."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        os.symlink("target", link)
    return link.is_symlink()


@pytest.fixture(autouse=True)
def skipping_at_a_link(has_symbolic_links, request, monkeypatch):
    """Where there are no symbolic links, a test runs up to the first one that it makes."""
    if not has_symbolic_links:
        request.getfixturevalue("tmp_path")  # pytest makes a link to that.
        monkeypatch.setattr(os, "symlink", lambda *_, **__: pytest.skip("it makes a symbolic link"))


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
