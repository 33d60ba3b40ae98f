"""`describe` finds its project and its type as the library does."""

import os
from pathlib import Path

import pytest
from running import run
from small_schemas import field, file, message, set_of

import dynmsg

pytestmark = pytest.mark.usefixtures("folder")


def write_project():
    schema = set_of(file("cake.proto", message("Cake", field("sugar", 1)), package="bakery"))
    Path("cake.binpb").write_bytes(schema.SerializeToString())
    Path("dynmsg.yaml").write_text("schema: cake.binpb\n")


def test_a_name_is_looked_up_in_the_project_above_and_then_in_the_packs(monkeypatch):
    assert dynmsg.default_schema() is dynmsg.bundled("tensorflow")
    write_project()
    os.mkdir("inner")
    monkeypatch.chdir("inner")
    assert list(dynmsg.default_schema()) == run("describe").stdout.split() == ["bakery.Cake"]
    assert "sugar" in dynmsg.describe("Cake")
    assert run("describe", "onnx.NodeProto").stdout == dynmsg.bundled("onnx").describe("NodeProto") + "\n"
    with pytest.raises(dynmsg.NotFoundError, match="Cake"):
        dynmsg.describe("Caek")


def test_a_project_file_of_another_user_is_passed_over(monkeypatch):
    write_project()
    monkeypatch.setattr("dynmsg._documents.opening.project_file.is_trusted", lambda path, data_file: False)
    assert "belongs to another user" in run("describe", "Cake", status=2).stderr
