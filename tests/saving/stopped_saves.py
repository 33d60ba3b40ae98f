"""A program that stops a save at each of its steps in turn, and prints the state that each leaves.

A step is whatever opens, makes, links, renames or removes a file. Each save runs in a forked child, in a new copy of
the scenario's folder. Usage: stopped_saves.py SCENARIO kill|error|interrupt
"""

import itertools
import os
import shutil
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
from small_models import write_model

import dynmsg
from dynmsg import onnx, tf

STEPS = {"open", "os.mkdir", "os.link", "os.rename", "os.remove", "os.chmod", "os.chown"}


def one_file():
    Path("a.pbtxt").write_text("# kept\nname: 'old'\n")
    return lambda: dynmsg.open("a.pbtxt", tf.NodeDef).edit("name = new").save()


def dataset(target=None):
    os.mkdir("data")
    for index in range(3):
        dynmsg.write_records(f"data/t.tfrecord-0000{index}-of-00003", [tf.NodeDef(name="old")] * 2)
    return lambda: dynmsg.open("data", tf.NodeDef).edit("name = new").save(target)


def model(target=None):
    write_model("m")
    Path("m/fingerprint.pb").write_bytes(b"\x08\x01")
    return lambda: dynmsg.open("m").edit("saved_model_schema_version = 2").save(target)


def renamed_variable(target=None):
    model()
    return lambda: tf.rename_variable("m", "w", "kernel", target)


def external_data():
    os.mkdir("a"), os.mkdir("b")
    Path("a/w.bin").write_bytes(np.float32([1]).tobytes())
    location = [{"key": "location", "value": "w.bin"}]
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[1], data_location="EXTERNAL", external_data=location)
    dynmsg.write("a/m.onnx", onnx.ModelProto(ir_version=8, graph={"name": "g", "initializer": [tensor]}))
    return lambda: dynmsg.open("a/m.onnx").edit("doc_string = new").save("b/m.onnx")


SCENARIOS = {
    "one file": one_file,
    "dataset in place": dataset,
    "dataset into a new folder": lambda: dataset("out/"),
    "model in place": model,
    "copy of a model": lambda: model("n"),
    "variable renamed in place": renamed_variable,
    "variable renamed in a copy": lambda: renamed_variable("n"),
    "external data": external_data,
}


def content(hidden):
    paths = (path for path in Path().rglob("*") if hidden or not any(part.startswith(".") for part in path.parts))
    return {str(path): path.is_file() and path.read_bytes() for path in paths}


def state_between(old, new):
    """Describe files that are not byte for byte those from before or after."""
    now = content(hidden=False)
    if os.path.isdir("data"):
        try:
            dynmsg.open("data", tf.NodeDef).convert("all.tfrecord")
        except dynmsg.LossError as error:
            return "refused as half saved" if "killed half way" in str(error) else str(error)
    elif os.path.isdir("m") and not os.path.exists("n"):
        is_old = now["m/saved_model.pb"] == old["m/saved_model.pb"]
        weights = tf.Checkpoint("m")[
            "w" if is_old or "m/variables/variables.index" not in changed(old, new) else "kernel"
        ]
        if tf.check("m") == [] and weights.tolist() == [1, 2] and "m/fingerprint.pb" not in now:
            return "loads"
    elif changed(old, now) == {"b/w.bin"} and now["b/w.bin"] == old["a/w.bin"]:
        return "only the sidecar is there"
    return f"mixed: {sorted(changed(old, now))}"


def changed(one, other):
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}


def stop_at(last, how, save):
    """In the child. The exit status is 0 if the save has ended before the step, and 1 if it has raised."""
    count = 0

    def hook(event, arguments):
        nonlocal count
        count += event in STEPS
        if event in STEPS and count == last:
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise KeyboardInterrupt if how == "interrupt" else OSError(5, "Input/output error")

    sys.addaudithook(hook)
    try:
        save()
    except (KeyboardInterrupt, OSError):
        os._exit(1)
    os._exit(0 if count < last else 2)


def main(scenario, how):
    warnings.simplefilter("ignore")
    root = Path.cwd()

    def enter_copy(name):
        os.chdir(shutil.copytree(root / "start", root / name))

    os.mkdir("start"), os.chdir("start")
    save = SCENARIOS[scenario]()
    old = content(hidden=True)
    enter_copy("whole")
    save()
    new = content(hidden=True)
    for last in itertools.count(1):
        enter_copy(str(last))
        if not os.fork():
            stop_at(last, how, save)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == 0:
            return
        now = content(hidden=False)
        state = "old" if now == old else "new" if now == new else state_between(old, new)
        has_litter = state == "old" and how != "kill" and content(hidden=True) != old
        print("litter" if has_litter else "lost" if status == 2 and state != "new" else state)


if __name__ == "__main__":
    main(*sys.argv[1:])
