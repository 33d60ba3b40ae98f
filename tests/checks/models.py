"""Check that real TensorFlow still runs a corpus's models after each recipe. Needs tensorflow-cpu beside dynmsg.

Usage: python tests/checks/models.py SHARED_DIR, where SHARED_DIR/corpus/manifest.json lists the models.

Every job works on a copy, through the command line where it can. The outputs must be the manifest's, or for a model
that it has none for, those from before the job. Devices are cleared first, since there may be no GPU.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dynmsg
from dynmsg.tf import Checkpoint, example_from_dict, rename_node

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "interop"))
from loaders import plain, run_graph, run_v1, run_v2, strict_session, v1  # noqa: E402

Job = Callable[[Path], None]

IMAGE = np.ones([1, 8, 8, 3])
RECORDS = [example_from_dict({"x": 3.0, "x2": 4.0}).toByteArray()]


def python(*arguments: str | Path) -> str:
    result = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    if result.returncode:
        raise AssertionError(result.stderr)
    return result.stdout


recipe = partial(python, "-m", "dynmsg", "tf")


def assert_close(outputs: dict[str, Any], expected: dict[str, Any]) -> None:
    np.testing.assert_equal(sorted(outputs), sorted(expected))
    for name, values in expected.items():
        np.testing.assert_allclose(outputs[name], values, rtol=1e-4, err_msg=name)


def copied(source: Path, folder: Path) -> Path:
    """Copy a folder, whose files may be read-only."""
    for file in filter(Path.is_file, source.rglob("*")):
        target = folder / "copy" / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return folder / "copy"


def rename_all(file: Path) -> None:
    """Rename every node, so that any reference that was not followed names a node that is gone."""
    model = dynmsg.read(file)
    for name in dict.fromkeys(match.value for match in dynmsg.select(model, "..(tensorflow.GraphDef).node[*].name")):
        model = rename_node(model, name, f"renamed/{name}")
    dynmsg.write(file, model)


def run_signatures(folder: Path, run: dict[str, Any] | None, renamed: str = "") -> dict[str, Any]:
    """Run the manifest's signature, else all of them, through both loaders."""
    outputs = {}
    for key, signature in dynmsg.read(folder).meta_graphs[0].signature_def.items():
        original = key.removeprefix(renamed)
        if original == run["signature"] if run else not key.startswith("__"):
            made = {
                name: RECORDS if info.dtype.name == "DT_STRING" else np.full([1] * len(info.tensor_shape.dim), 3.0)
                for name, info in signature.inputs.items()
            }
            inputs = run["inputs"] if run else made
            first = run_v1(folder, key, inputs)
            if "counter" not in key:  # tf.saved_model.load cannot run these even before the job.
                assert_close(run_v2(folder, key, inputs), first)
            outputs |= first if run else {f"{original} {name}": value for name, value in first.items()}
    return outputs


def saved_model_jobs(file: Path, run: dict[str, Any] | None) -> Iterator[tuple[str, Job]]:
    def job(change: Callable[[Path], object], scratch: Path, *, clears: bool = False, renamed: str = "") -> None:
        folder = copied(file.parent, scratch)
        expected = run["outputs"] if run else run_signatures(by_tensorflow(folder, scratch), None)
        if not clears:
            recipe("clear-devices", folder, "-i")
        change(folder)
        assert_close(run_signatures(folder, run, renamed), expected)

    def rename_signatures(folder: Path) -> None:
        for key in json.loads(recipe("signatures", folder, "--to", "json"))[0]["signatures"]:
            if not key.startswith("__"):
                recipe("rename-signature", folder, key, f"new_{key}", "-i")
        keys = dynmsg.read(folder).meta_graphs[0].signature_def
        np.testing.assert_equal([key for key in keys if not key.startswith(("new_", "__"))], [])

    def rename_an_output(folder: Path) -> None:
        path = 'meta_graphs[0].signature_def[not @key =~ "^__"].outputs[*].name'
        recipe("rename-node", folder, dynmsg.select(dynmsg.read(folder), path)[0].value.split(":")[0], "result", "-i")

    def by_example(folder: Path) -> None:
        python(ROOT / "examples/clear_devices.py", folder.rename(folder.with_name("pinned")), folder)

    def by_edit(folder: Path) -> None:
        python("-m", "dynmsg", "edit", folder, '..(tensorflow.NodeDef).device = ""', "-i")

    def rename_variables(folder: Path) -> None:
        for number, key in enumerate(list(Checkpoint(folder))):
            if not key.startswith("_") and ("/.ATTRIBUTES/" not in key or key.endswith("VARIABLE_VALUE")):
                recipe("rename-variable", folder, key, f"renamed/{number}", "-i")

    yield "check", lambda _: recipe("check", file)
    yield "rename-variable", partial(job, rename_variables)
    yield "clear-devices", partial(job, lambda folder: recipe("clear-devices", folder, "-i"), clears=True)
    yield "edit", partial(job, by_edit, clears=True)
    yield "examples/clear_devices.py", partial(job, by_example, clears=True)
    yield "rename-node", partial(job, rename_an_output)
    yield "rename_node of every node", partial(job, lambda folder: rename_all(folder / file.name))
    yield "signatures and rename-signature", partial(job, rename_signatures, renamed="new_")
    yield "strip-default-attrs", partial(job, lambda folder: recipe("strip-default-attrs", folder, "-i"))


def by_tensorflow(folder: Path, scratch: Path) -> Path:
    """Return a copy of a binary SavedModel whose devices were cleared without dynmsg."""
    from tensorflow.python.saved_model.loader_impl import parse_saved_model

    model, copy = parse_saved_model(str(folder)), copied(folder, scratch / "reference")
    for node in model.meta_graphs[0].graph_def.node:
        node.device = ""
    (copy / "saved_model.pb").write_bytes(model.SerializeToString())
    return copy


def graph_jobs(file: Path, expected: list[Any], ops: Path, compute: Any) -> Iterator[tuple[str, Job]]:
    """The frozen graph and the checkpoint are of one network, from `input` to `probs`."""

    def job(change: Callable[[Path], object], feed: str, fetch: str, scratch: Path) -> None:
        copy = Path(shutil.copyfile(file, scratch / file.name))
        recipe("clear-devices", copy, "-i")
        change(copy)
        assert_close(compute(copy, {f"{feed}:0": IMAGE}, [f"{fetch}:0"]), {f"{fetch}:0": expected})

    def strip(copy: Path) -> None:
        size = copy.stat().st_size
        recipe("strip-default-attrs", copy, "-i", *(() if file.suffix == ".meta" else ("--ops", ops)))
        np.testing.assert_array_less(copy.stat().st_size, size)

    yield "check", lambda _: recipe("check", file, "--ops", ops)
    yield "set-shape", partial(job, lambda copy: recipe("set-shape", copy, "input", "?,8,8,3", "-i"), "input", "probs")
    yield "clear-devices", partial(job, lambda copy: None, "input", "probs")
    yield "rename-node", partial(job, lambda copy: recipe("rename-node", copy, "input", "in", "-i"), "in", "probs")
    yield "rename_node of every node", partial(job, rename_all, "renamed/input", "renamed/probs")
    yield "strip-default-attrs", partial(job, strip, "input", "probs")


def run_frozen(file: Path, feeds: dict[str, Any], fetches: list[str]) -> Any:
    return run_graph(dynmsg.read(file, "GraphDef"), feeds, fetches)


def run_checkpoint(prefix: Path, file: Path, feeds: dict[str, Any], fetches: list[str], **options: Any) -> Any:
    with strict_session() as session:
        v1.train.import_meta_graph(str(file), **options).restore(session, str(prefix))
        return plain(session.run({name: name for name in fetches}, feeds))


def all_jobs(corpus: Path) -> Iterator[tuple[str, Iterator[tuple[str, Job]]]]:
    entries = {entry["path"]: entry for entry in json.loads((corpus / "manifest.json").read_text())}
    ops = corpus / "made/op_list.pb"
    for path, entry in entries.items():
        file, run = corpus / path, entries.get(entry.get("same_as"), entry).get("run")
        if entry["type"] == "tensorflow.SavedModel" and (file.parent / "variables").is_dir():
            yield path, saved_model_jobs(file, run)
        elif entry["type"] == "tensorflow.GraphDef" and run:
            yield path, graph_jobs(file, run["outputs"]["probs:0"], ops, run_frozen)
        elif entry["type"] == "tensorflow.MetaGraphDef" and file.with_suffix(".index").exists():
            compute = partial(run_checkpoint, file.with_suffix(""))
            before = compute(file, {"input:0": IMAGE}, ["probs:0"], clear_devices=True)
            yield path, graph_jobs(file, before["probs:0"], ops, compute)


def main(shared: str) -> int:
    outcomes = []
    for path, jobs in all_jobs(Path(shared) / "corpus"):
        for name, job in jobs:
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    job(Path(scratch))
                    outcomes.append(True)
                except Exception as error:
                    outcomes.append(False)
                    print(f"{path}: {name}: {type(error).__name__}: {error}")
    print(f"{sum(outcomes)} of {len(outcomes)} jobs gave the expected outputs")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
