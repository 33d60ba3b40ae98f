"""The commands for ONNX, each beside the fastest tool that does the same job. All are whole processes."""

import sys
from pathlib import Path

from contenders import DYNMSG, Row, process
from inputs import path

_MODEL, _OUT = path("layered.onnx"), ("-o", path("out.onnx"))

# For each row: the job's name in `onnx_scripts.py`, and dynmsg's arguments.
JOBS = {
    "`onnx summary`": ("summary", "onnx", "summary", _MODEL),
    "`onnx check`": ("check", "onnx", "check", _MODEL),
    "`onnx diff`": ("diff", "onnx", "diff", _MODEL, path("tuned.onnx")),
    "`onnx rename`": ("rename", "onnx", "rename", _MODEL, "x", "tokens", *_OUT),
    "`onnx set-shape`": ("set_shape", "onnx", "set-shape", _MODEL, "x", "8,128,768", *_OUT),
    "`onnx extract` of half": ("extract", "onnx", "extract", _MODEL, "--outputs", "8/down:float[1,128,768]", *_OUT),
    "`onnx extract`, no type given": ("extract", "onnx", "extract", _MODEL, "--outputs", "8/down", *_OUT),
    "`onnx bypass`": ("bypass", "onnx", "bypass", _MODEL, "op_type == Identity", *_OUT),
    "`onnx weights -o`": ("weights", "onnx", "weights", _MODEL, "-o", path("out.safetensors")),
    "`onnx set-weights` of all": ("set_weights", "onnx", "set-weights", _MODEL, path("tuned.safetensors"), *_OUT),
    "`onnx move-weights`": ("move_weights", "onnx", "move-weights", _MODEL, "--external", "out.bin", *_OUT),
    "`edit` of one weight's value": ("set_value", "edit", _MODEL, "graph.initializer[3].values[0] = 1", *_OUT),
}
_TOOLS = {
    "onnx": "summary check diff rename set_shape extract bypass weights set_weights move_weights set_value",
    "graphsurgeon": "rename set_shape extract bypass set_weights set_value",
    "onnxslim": "summary extract bypass",
}


def remove_outputs():
    """Else onnx appends to the last contender's data file, whose writing would also take this one's time."""
    for name in ("out.onnx", "out.bin", "out.safetensors"):
        Path(path(name)).unlink(missing_ok=True)


def _contenders(job, *arguments):
    script = Path(__file__).with_name("onnx_scripts.py")
    tools = {tool: process(sys.executable, script, tool, job) for tool, jobs in _TOOLS.items() if job in jobs.split()}
    return tools | {"dynmsg": process(*DYNMSG, *arguments, status=1 if job == "diff" else 0)}


ROWS = [Row(f"{title}, layered", 0.5, _contenders(*job), remove_outputs) for title, job in JOBS.items()]
