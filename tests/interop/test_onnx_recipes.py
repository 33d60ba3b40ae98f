"""onnxruntime gives the same answers after each recipe, on models that others exported and on one with every scope."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors
import safetensors.numpy
from onnx import helper, numpy_helper
from onnx_judges import IN_WHEELS, ON_THE_HUB, answers, assert_same, exported, feeds_for, judged, ours, shipped_models
from running import run

import dynmsg
import dynmsg.onnx

NESTED = """
<ir_version: 10, opset_import: ["": 21, "local": 1]>
g (float[N,300] x, bool c) => (float[N,300] y, float[N,300] z)
    <float[300] w = {0}, float[300] unused = {0}, int64 n = {3}, bool go = {1}, float[N,300] a> {
    same = Identity (x)
    a = Mul (same, w)
    dead = local.Dead (a)
    b = If (c) <
        then_branch = yes () => (float[N,300] t) <float[300] bias = {0}> {
            s = Identity (a)  u = Add (s, bias)  t = Identity (u) },
        else_branch = no () => (float[N,300] e) <float[300] bias = {0}> {
            v = Sub (same, bias)  idle = Neg (w)  e = Dropout (v) }
    >
    d = Loop (n, go, b) <body = body (int64 i, bool more, float[N,300] state) => (bool again, float[N,300] next) {
        again = Identity (more)
        k = Constant <value = float[300] {0}> ()
        moved = Add (state, k)
        next = local.Scale (moved)
    }>
    first = Constant <value = float[300] {0}> ()
    total, z = Scan (first, d) <num_scan_inputs = 1,
        body = scan (float[300] sum, float[300] row) => (float[300] new, float[300] out) {
        new = Add (sum, row)
        kept = Identity (new)
        out = Mul (kept, w)
    }>
    y = Identity (d)
}
<domain: "local", opset_import: ["": 21]>
Scale (p) => (o) { f = Constant <value = float[300] {0}> ()  q = Identity (p)  r = Mul (q, f)  o = Identity (r) }
<domain: "local", opset_import: ["": 21]>
Dead (p) => (o) { o = Neg (p) }
"""
NAMES = ["nested", "nested and external", *IN_WHEELS, *ON_THE_HUB]


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def tensors_in(model):
    """Yield the name of each weight's value with its tensor."""
    for graph in (graph for root in (model.graph, *model.functions) for graph in graphs_in(root)):
        yield from ((tensor.name, tensor) for tensor in getattr(graph, "initializer", ()))
        constants = (node for node in graph.node if node.op_type == "Constant" and node.attribute[0].HasField("t"))
        yield from ((node.output[0], node.attribute[0].t) for node in constants)


def nested_model(seed=0):
    model, random = onnx.parser.parse_model(NESTED), np.random.default_rng(seed)
    for _, tensor in tensors_in(model):
        if tensor.dims == [300]:
            tensor.CopyFrom(numpy_helper.from_array(random.random(300, "float32"), tensor.name))
    return model


class Subject:
    """A model's file, with what it answers. For the nested one, that is in both of its branches."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        if name.startswith("nested"):
            self.path = folder / "source" / "m.onnx"
            self.path.parent.mkdir()
            is_external = name.endswith("external")
            onnx.save(
                nested_model(), self.path, save_as_external_data=is_external, location="w.bin", convert_attribute=True
            )
            x = np.random.default_rng(1).random((2, 300), "float32")
            self.feeds = [{"x": x, "c": np.array(choice)} for choice in (True, False)]
        else:
            self.path, self.feeds = exported(name), [feeds_for(name)]
        self.expected = [answers(self.path, feeds) for feeds in self.feeds]
        self.summary = dynmsg.onnx.summary(self.path)

    def after(self, command, *arguments, source=None, output="new.onnx"):
        run("onnx", command, source or self.path, *arguments, "-o", self.folder / output)
        return self.folder / output

    def assert_answers_alike(self, path, names=None):
        for feeds, expected in zip(self.feeds, self.expected, strict=True):
            renamed = [
                {(names or {}).get(name, name): array for name, array in own.items()} for own in (feeds, expected)
            ]
            assert_same(judged(path, renamed[0]), renamed[1])


@pytest.fixture(params=NAMES)
def subject(request, tmp_path):
    return Subject(request.param, tmp_path)


def test_renaming_inputs_outputs_and_weights(subject):
    ends = [subject.summary[side][0]["name"] for side in ("inputs", "outputs")]
    names = {name: f"new/{name}" for name in (*ends, subject.summary["largest"][0]["name"])}
    path = subject.after("rename", ends[0], names[ends[0]])
    for name in list(names)[1:]:
        run("onnx", "rename", path, name, names[name], "-i")
    subject.assert_answers_alike(path, names)
    assert not {match.value for match in dynmsg.select(dynmsg.read(path), "..(onnx.NodeProto).input[*]")} & set(names)


@pytest.mark.parametrize("name", ["nested", "silero"])
def test_renaming_every_value(name, tmp_path):
    subject = Subject(name, tmp_path)
    model = dynmsg.read(subject.path)
    paths = "..(onnx.NodeProto).input[*]", "..(onnx.NodeProto).output[*]"
    names = {match.value: f"new/{match.value}" for path in paths for match in dynmsg.select(model, path) if match.value}
    for old, new in names.items():
        model = dynmsg.onnx.rename(model, old, new)
    subject.assert_answers_alike(model, names)


def test_fixing_the_sizes(subject):
    path = subject.path
    for name, array in subject.feeds[0].items():
        path = subject.after("set-shape", name, ",".join(map(str, array.shape)), source=path, output=f"{name}.onnx")
    subject.assert_answers_alike(path)
    shapes = [end["shape"] for end in dynmsg.onnx.summary(path)["inputs"]]
    assert shapes == [list(array.shape) for array in subject.feeds[0].values()]


def test_pruning(subject):
    path = subject.after("extract")
    subject.assert_answers_alike(path)
    if subject.name.startswith("nested"):
        model = onnx.load(path)
        assert [function.name for function in model.functions] == ["Scale"]
        assert "unused" not in dict(tensors_in(model))
        assert "Neg" not in dynmsg.onnx.summary(path)["ops"]


@pytest.mark.filterwarnings("ignore:besides the given inputs")
def test_cutting_in_two(subject):
    """The value in the middle has no declared type in most, so it is inferred."""
    nodes = [node for node in onnx.load(subject.path).graph.node if node.op_type in ("Add", "Loop", "Equal")]
    middle = nodes[len(nodes) // 2].output[0]
    head = subject.after("extract", "--outputs", middle, output="head.onnx")
    tail = subject.after("extract", "--inputs", middle, output="tail.onnx")
    for feeds, expected in zip(subject.feeds, subject.expected, strict=True):
        assert_same(judged(tail, feeds | judged(head, feeds)), expected)
    assert dynmsg.onnx.summary(head)["parameters"] < subject.summary["parameters"]


@pytest.mark.filterwarnings("ignore:the Identity for the output")
def test_bypassing(subject, tmp_path):
    """Each model first gets a Dropout after some of its nodes, in every scope, also after its outputs."""
    model = onnx.load(subject.path)
    for number, graph in enumerate(list(graphs_in(model.graph))):
        nodes = []
        for node in graph.node:
            nodes.append(node)
            if node.op_type in ("Relu", "Sigmoid", "Softmax", "Tanh", "Erf"):
                name, node.output[0] = node.output[0], f"{node.output[0]}/{number}"
                nodes.append(helper.make_node("Dropout", [node.output[0]], [name]))
        for position, node in enumerate(nodes):
            if position >= len(graph.node) or graph.node[position] is not node:
                graph.node.insert(position, node)
    onnx.save(model, tmp_path / "padded.onnx")
    path = subject.after("bypass", "op_type in [Dropout, Identity]", source=tmp_path / "padded.onnx")
    subject.assert_answers_alike(path)
    ops = dynmsg.onnx.summary(path)["ops"]
    assert "Dropout" not in ops
    assert ops.get("Identity", 0) <= 1  # A loop's condition, which is both an input and an output of its body.


@pytest.mark.parametrize("format", ["safetensors", "npz"])
def test_weights_go_out_and_come_back(subject, format, tmp_path):
    file = tmp_path / f"weights.{format}"
    run("onnx", "weights", subject.path, "-o", file)
    arrays = safetensors.numpy.load_file(file) if format == "safetensors" else dict(np.load(file))
    model = onnx.load(subject.path)
    own = [(name, numpy_helper.to_array(tensor)) for name, tensor in tensors_in(model)]
    assert len(arrays) == len(own)
    for name, array in own:
        assert any(key.endswith(name) and np.array_equal(array, other) for key, other in arrays.items()), name

    changed = {name: array // 2 for name, array in arrays.items() if array.size > 100 and array.dtype != np.int64}
    np.savez(tmp_path / "changed.npz", **changed)
    path = subject.after("set-weights", tmp_path / "changed.npz", output="changed.onnx")
    for _, tensor in tensors_in(model):
        if (array := numpy_helper.to_array(tensor)).size > 100 and array.dtype != np.int64:
            tensor.CopyFrom(numpy_helper.from_array(array // 2, tensor.name))
    assert_same(judged(path, subject.feeds[0]), answers(model, subject.feeds[0]))
    assert {change["part"] for change in dynmsg.onnx.diff(subject.path, path)} == {"weights"}
    restored = subject.after("set-weights", file, source=path)
    subject.assert_answers_alike(restored)
    assert dynmsg.onnx.diff(subject.path, restored) == []


def test_moving_weights_out_and_in(subject):
    outside = subject.after("move-weights", "--external", "data/all.bin", output="outside.onnx")
    subject.assert_answers_alike(outside)
    left = [
        tensor for _, tensor in tensors_in(onnx.load(outside, load_external_data=False)) if not tensor.external_data
    ]
    assert max(numpy_helper.to_array(tensor).nbytes for tensor in left) < 1024
    inside = subject.after("move-weights", "--inline", source=outside)
    assert dynmsg.onnx.diff(subject.path, outside) == []
    (subject.folder / "data" / "all.bin").unlink()
    subject.assert_answers_alike(inside)
    assert dynmsg.onnx.diff(subject.path, inside) == []


def test_the_summary_agrees_with_onnx(subject):
    model = onnx.load(subject.path)
    arrays = [numpy_helper.to_array(tensor) for _, tensor in tensors_in(model)]
    assert subject.summary["parameters"] == sum(
        own.size for own in arrays if own.dtype.name in ("float32", "int8", "uint8")
    )
    if not model.functions:
        ops = [node.op_type for graph in graphs_in(model.graph) for node in graph.node]
        assert subject.summary["ops"] == {op: ops.count(op) for op in ops}


@pytest.mark.filterwarnings("ignore:the Identity for the output")
def test_old_models_whose_weights_are_inputs_too(tmp_path):
    path = next(path for path in shipped_models() if path.name == "light_squeezenet.onnx")
    feeds = {"data_0": np.random.default_rng(0).random((1, 3, 224, 224), "float32")}
    model = dynmsg.onnx.rename(dynmsg.onnx.bypass(dynmsg.read(path), "op_type == Dropout"), "conv1_b_0", "bias")
    assert_same(judged(model, feeds), answers(path, feeds))
    middle = model.graph.node[-20].output[0]
    head, tail = dynmsg.onnx.extract(model, middle), dynmsg.onnx.extract(model, inputs=model.graph.node[-2].input[0])
    assert len(tail.graph.node) == 2
    assert list(judged(head, feeds)) == [middle]


TYPES = [name for name in onnx.TensorProto.DataType.keys() if name not in ("UNDEFINED", "STRING")]  # noqa: SIM118


@pytest.mark.filterwarnings("ignore:.*file cannot hold")
@pytest.mark.parametrize("format", ["safetensors", "npz"])
@pytest.mark.parametrize("name", TYPES)
def test_every_data_type_goes_out_and_comes_back(name, format, tmp_path):
    number, file = getattr(onnx.TensorProto, name), tmp_path / f"w.{format}"
    given = [1, -1, 0, 1, 1, -2, 1] if "INT" in name and name[0] != "U" else [1, 2, 1, 0.5, 2, 1, 1]
    array = np.tile(given, (160_001, 1)).astype(helper.tensor_dtype_to_np_dtype(number))  # More than a block.

    def model_with(values):
        tensors = [numpy_helper.from_array(values, "raw"), helper.make_tensor("listed", number, [3, 7], values[:3])]
        return ours(helper.make_model(helper.make_graph([], "g", [], [], tensors)))

    if (name, format) == ("COMPLEX128", "safetensors"):
        with pytest.raises(dynmsg.EncodeError, match=r"write \.npz"):
            dynmsg.onnx.export_weights(model_with(array), file)
        return
    dynmsg.onnx.export_weights(model_with(array), file)
    if format == "npz":
        assert np.array_equal(np.load(file)["raw"], array.astype(np.load(file)["raw"].dtype))
    else:
        assert dict(safetensors.deserialize(file.read_bytes()))["raw"]["shape"] == list(array.shape)
    restored = dynmsg.onnx.set_weights(model_with(np.ones_like(array)), file)
    restored = dynmsg.edit(restored, "copy graph.initializer[0].values[1] to graph.initializer[0].values[1120003]")
    raw, listed = onnx.ModelProto.FromString(restored.toByteArray()).graph.initializer
    assert numpy_helper.to_array(listed).tobytes() == array[:3].tobytes()
    array.flat[1120003] = array.flat[1]
    assert numpy_helper.to_array(raw).tobytes() == array.tobytes()


def test_bfloat16_is_exchanged_with_the_safetensors_package(tmp_path):
    array = np.array([[1.5, -2], [0.25, 3]], ml_dtypes.bfloat16)
    model = ours(helper.make_model(helper.make_graph([], "g", [], [], [numpy_helper.from_array(array * 0, "w")])))
    safetensors.numpy.save_file({"w": array}, tmp_path / "theirs.safetensors", metadata={"format": "np"})
    dynmsg.onnx.export_weights(
        dynmsg.onnx.set_weights(model, tmp_path / "theirs.safetensors"), tmp_path / "ours.safetensors"
    )
    back = safetensors.numpy.load_file(tmp_path / "ours.safetensors")["w"]
    assert (back.dtype, back.tolist()) == (array.dtype, array.tolist())


MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "dynmsg", *sys.argv[1:]], stdout=subprocess.DEVNULL).returncode < 2 or sys.exit(2)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
"""


def test_a_model_past_two_gibibytes_takes_little_memory(tmp_path, monkeypatch):
    """Its one table is itself past the limit. The file is sparse, with numbers only in the last row."""
    monkeypatch.chdir(tmp_path)
    rows, row = 540_000, np.arange(1024, dtype="float32")
    with open("table.bin", "wb") as file:
        file.seek((rows - 1) * row.nbytes)
        file.write(row.tobytes())
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (int64[1] ids) => (float[1,1024] y) { rows = Gather (table, ids)  y = Identity (rows) }""")
    table = model.graph.initializer.add(name="table", data_type=1, dims=[rows, 1024], data_location="EXTERNAL")
    table.external_data.add(key="location", value="table.bin")
    onnx.save(model, "m.onnx")

    def command(*arguments):
        assert int(subprocess.check_output([sys.executable, "-c", MEASURED, *arguments])) < 100, arguments

    command("onnx", "rename", "m.onnx", "table", "embedding", "-i")
    command("onnx", "set-shape", "m.onnx", "ids", "N", "-i")
    command("onnx", "bypass", "m.onnx", "op_type == Identity", "-i")
    command("onnx", "extract", "m.onnx", "-i")
    command("onnx", "summary", "m.onnx")
    command("onnx", "check", "m.onnx")
    command("edit", "m.onnx", "graph.initializer[0].values[-1] = -1", "-o", "edited.onnx")
    command("onnx", "diff", "m.onnx", "edited.onnx")
    command("onnx", "weights", "edited.onnx", "-o", "w.safetensors")
    (tmp_path / "edited.onnx.data").unlink()
    command("onnx", "set-weights", "m.onnx", "w.safetensors", "-i")
    (tmp_path / "w.safetensors").unlink()
    command("onnx", "move-weights", "m.onnx", "--external", "moved.bin", "-o", "moved.onnx")
    (tmp_path / "m.onnx.data").unlink()
    assert "2 GiB" in run("onnx", "move-weights", "moved.onnx", "--inline", "-o", "whole.onnx", status=2).stderr
    assert answers("moved.onnx", {"ids": np.array([0, rows - 1])})["y"].tolist() == [[0] * 1024, [*row[:-1], -1]]
    (tmp_path / "moved.bin").unlink()
