"""A second pack is only new files: nothing else in dynmsg changes, and other work does not load it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from small_schemas import field, file, message, set_of

import dynmsg

SCHEMA = set_of(
    file(
        "cake.proto",
        message("Icing", field("sugar", 1)),
        message("Cake", field("name", 1, "string"), field("icing", 2, ".bakery.Icing")),
        package="bakery",
    ),
    file("oven.proto", message("Oven"), package="bakery.tools"),
)
CAKE = dynmsg.load(SCHEMA)["bakery.Cake"](name="sponge", icing={"sugar": 3}).toByteArray()
PUBLIC_MODULE = """
import time
from dynmsg._packs.bakery import PACK

time.sleep(0.05)  # Time for another thread to ask for a sub-module.
PACK.schema.install(__name__, package=PACK.package)
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    root = tmp_path_factory.mktemp("installation")
    package = shutil.copytree(Path(dynmsg.__file__).parent, root / "dynmsg")
    shutil.copytree(Path(__file__).parents[2] / "descriptors", package / "descriptors", dirs_exist_ok=True)
    pack = shutil.copytree(Path(__file__).with_name("bakery"), package / "_packs" / "bakery")
    (pack / "schema.binpb").write_bytes(SCHEMA.SerializeToString())
    (pack / "commands.py").rename(package / "_cli" / "bake.py")
    (package / "bakery").mkdir()
    (package / "bakery" / "__init__.py").write_text(PUBLIC_MODULE)
    return root


@pytest.fixture
def python(installation, tmp_path):
    """Run Python with that installation, in a folder that has a cake. Return its output and its errors."""
    (tmp_path / "sponge.cake").write_bytes(CAKE)

    def run(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(installation)}
        result = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout, result.stderr

    return run


BY_NAME = """
import pathlib, pickle, dynmsg
from google.protobuf import descriptor_pool, message_factory

assert list(dynmsg.packs()) == ["tensorflow", "bakery", "descriptor", "onnx", "serving"]
cake = dynmsg.decode(pathlib.Path("sponge.cake").read_bytes(), "bakery.Cake")
assert type(cake) is dynmsg.bundled("bakery")["bakery.Cake"]
assert type(cake).__module__ == "dynmsg.bakery"

pool = descriptor_pool.DescriptorPool()
pool.Add(dynmsg.bundled("bakery").descriptor_set().file[0])
plain = message_factory.GetMessageClass(pool.FindMessageTypeByName("bakery.Cake"))()
assert type(dynmsg.from_protobuf(plain)) is type(cake)

pathlib.Path("stored").write_bytes(pickle.dumps(cake))
"""


def test_its_schema_is_found_by_its_name_by_a_type_and_from_a_pickle(python, tmp_path):
    python("-c", BY_NAME)
    assert b"cake.proto" not in (tmp_path / "stored").read_bytes()
    assert python("-c", "import pickle; print(pickle.load(open('stored', 'rb')).name)")[0] == "sponge\n"
    assert python("-m", "dynmsg", "describe", "-s", "bakery")[0] == "bakery.Cake\nbakery.Icing\nbakery.tools.Oven\n"


def test_its_file_names_choose_its_schema_and_its_views_are_shown(python):
    shown, _ = python("-m", "dynmsg", "show", "sponge.cake")
    assert "name: sponge" in shown
    assert "sweetness" in shown
    assert "sugar" not in shown
    code = "import dynmsg.bakery; print(dynmsg.to_dict(cake := dynmsg.bakery.Cake(icing='**')), cake.icing.sugar)"
    assert python("-c", code)[0] == "{'icing': '**'} 2\n"


def test_its_commands_are_listed_and_run(python):
    assert "Recipes for cakes." in python("-m", "dynmsg", "--help")[0]
    assert python("-m", "dynmsg", "bake", "taste", "sponge.cake")[0] == "sponge tastes good\n"


def test_its_companion_files_go_along(python, tmp_path):
    (tmp_path / "menu.pb").write_bytes(CAKE)
    (tmp_path / "photo.jpg").write_bytes(b"a photo")
    (tmp_path / "price.txt").write_text("of the old cake")
    python("-m", "dynmsg", "edit", "menu.pb", "name = tart", "-o", "new")
    assert not (tmp_path / "new" / "price.txt").exists()
    assert (tmp_path / "new" / "photo.jpg").read_bytes() == b"a photo"
    assert b"tart" in (tmp_path / "new" / "menu.pb").read_bytes()
    (tmp_path / "photo.jpg").write_bytes(b"another")
    code = "import dynmsg; print(*dynmsg.open('menu.pb').diff(dynmsg.open('new/menu.pb'), ignore='name'))"
    assert python("-c", code)[0] == "~ the photo\n"


def test_its_checks_watch_an_edit(python):
    edit = "edit", "sponge.cake", "icing.sugar = 9", "-i", "--allow", "broken"
    assert "after this edit, it is too sweet" in python("-m", "dynmsg", *edit)[1]


def test_its_sub_modules_can_be_imported_while_another_thread_imports_its_module(python):
    code = """
import sys, threading, dynmsg
threading.Thread(target=__import__, args=["dynmsg.bakery"]).start()
while "dynmsg.bakery" not in sys.modules:
    pass
from dynmsg.bakery.tools import Oven
print(Oven.__module__)
"""
    assert python("-c", code)[0] == "dynmsg.bakery.tools\n"


def test_work_with_another_pack_does_not_load_it(python, tmp_path):
    dynmsg.write(tmp_path / "graph.pb", dynmsg.tf.GraphDef(node=[{"name": "x", "op": "Const"}]))
    shown, errors = python("-m", "dynmsg", "show", "graph.pb", "-t", "GraphDef")
    assert "op: Const" in shown
    assert "loading the bakery" not in errors
    assert "loading the bakery" in python("-m", "dynmsg", "show", "sponge.cake")[1]


def test_importing_a_pack_loads_only_its_schema(python):
    code = "import sys, dynmsg.tf; print(*sorted(name for name in sys.modules if '._packs.' in name))"
    assert python("-c", code)[0] == "dynmsg._packs.tensorflow\n"
