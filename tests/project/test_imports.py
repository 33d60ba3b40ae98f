"""Imports point down and never go round. import-linter holds the layers for import statements; this does the rest."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import dynmsg

PACKAGE = Path(dynmsg.__file__).parent
PROJECT = Path(__file__).parents[2]
MAY_NAME_EACH_OTHER = {f"dynmsg._messages.classes.{name}" for name in ("message", "builder", "reflection")}

# Notes who asks for each module of dynmsg by name, and then uses every way in which a layer reaches a higher one.
WATCHED = """
import builtins, importlib, sys

def watching(function):
    def watched(name, *arguments, **options):
        caller = sys._getframe(1).f_globals.get("__name__", "")
        is_statement = len(arguments) == 4
        if caller.startswith("dynmsg") and name.startswith("dynmsg") and not is_statement:
            print("asked", caller, name)
        return function(name, *arguments, **options)
    return watched

importlib.import_module, builtins.__import__ = watching(importlib.import_module), watching(builtins.__import__)

import dynmsg
from google.protobuf import duration_pb2

dynmsg.load("pipeline.proto")
dynmsg.Message.newBuilder(duration_pb2.Duration.DESCRIPTOR)
for name in "model", "net.onnx", "train.tfrecord":
    dynmsg.open(name)._repr_html_()
for suffix in "pbtxt.gz", "json.xz", "yaml", "delimited":
    dynmsg.open("graph.pb").convert(f"copy.{suffix}")
    dynmsg.open(f"copy.{suffix}", "GraphDef").edit("node[0].device = d").save()
import dynmsg.tf.eager
dynmsg.tf.summary("model"), dynmsg.onnx.to_numpy, dynmsg.packs()["tensorflow"].commands()
"""


def level_of(module):
    """Return a module's place in import-linter's list of layers, from the top."""
    (listed,) = re.findall(r"(?ms)^layers = (\[.*?\])", (PROJECT / "pyproject.toml").read_text())
    part = module.split(".")[1]
    return next(level for level, names in enumerate(ast.literal_eval(listed)) if part in re.split(" [|:] ", names))


def test_no_module_is_imported_by_name_from_a_layer_below(samples):
    output = subprocess.check_output([sys.executable, "-c", WATCHED], text=True)
    asked = {tuple(line.split()[1:]) for line in output.splitlines() if line.startswith("asked ")}
    inner = {(caller, name) for caller, name in asked if "dynmsg" not in (caller, name)}  # The package is above all.
    assert len({caller for caller, _ in inner}) >= 3
    assert [(caller, name) for caller, name in inner if level_of(caller) > level_of(name)] == []


def name_of(path):
    return ".".join(("dynmsg", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__")


def imports_in(path, modules):
    """Yield the modules that a file imports anywhere, also in functions and for type checkers."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in modules else node.module


def test_only_the_three_message_classes_import_each_other():
    modules = {name_of(path): path for path in PACKAGE.rglob("*.py")}
    graph = {}
    for name, path in modules.items():
        imported = set(imports_in(path, modules)) - {name}
        graph[name] = imported - MAY_NAME_EACH_OTHER if name in MAY_NAME_EACH_OTHER else imported
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > len(modules)  # A circle is a CycleError.
