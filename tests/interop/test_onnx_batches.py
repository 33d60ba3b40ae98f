"""A batch size that `set_shape` vouches for gives, for more examples, the answers that each had alone."""

import re
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_judges import answers, assert_same, exported, feeds_for, judged, node_cases, ours, shipped_models

import dynmsg
from dynmsg.onnx import extract, set_shape, summary

pytestmark = pytest.mark.filterwarnings("ignore:.*must have the same batch size")


def shapes_of(model, side):
    return {end["name"]: end["shape"] for end in summary(model)[side]}


def assert_follows(model, new, batches, tolerance=1e-4):
    """Run a model on each of some batches, and its new version on them all together."""
    old_inputs, new_inputs = shapes_of(model, "inputs"), shapes_of(new, "inputs")
    changed = [name for name in old_inputs if old_inputs[name] != new_inputs[name]]
    batches = [batches[0] | {name: batch[name] for name in changed} for batch in batches]
    apart = [answers(model, batch) for batch in batches]
    joined = batches[0] | {name: np.concatenate([batch[name] for batch in batches]) for name in changed}
    for name, output in answers(new, joined).items():
        parts = [own[name] for own in apart]
        grown = [axis for axis, size in enumerate(parts[0].shape) if size != output.shape[axis]]
        assert len(grown) <= 1
        for expected in [np.concatenate(parts, grown[0])] if grown else parts:
            if output.dtype == object:
                assert output.tolist() == expected.tolist()
            else:
                np.testing.assert_allclose(output.astype(float), expected.astype(float), tolerance, tolerance)


def with_settings(case):
    """Return one of onnx's cases with its small lists as constants, as an exporter has them, and its other inputs."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    feeds = dict(zip((info.name for info in model.graph.input), case.data_sets[0][0], strict=True))
    for info in list(model.graph.input)[1:]:
        if np.ndim(feeds[info.name]) <= 1:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(feeds.pop(info.name)), info.name))
            model.graph.input.remove(info)
    return ours(model), feeds


def cases_that_run():
    for case in node_cases():
        arrays = [*case.data_sets[0][0], *case.data_sets[0][1]]
        is_plain = all(isinstance(array, (np.ndarray, np.generic)) and array.size for array in arrays)
        may_differ = "training_dropout" in case.name or case.name.startswith("test_shape")
        if is_plain and not may_differ and case.data_sets[0][0] and np.ndim(arrays[0]):
            model, feeds = with_settings(case)
            try:
                answers(model, feeds)
            except Exception:  # The runtime lacks its op or its opset.
                continue
            yield case.name, model, feeds


def test_every_op_is_followed_rightly_or_refused():
    followed, wrong = [], []
    for name, model, feeds in cases_that_run():
        first, array = next(iter(feeds.items()))
        other = {key: np.flip(values).copy() for key, values in feeds.items()}
        for size in ("N", 7 * len(array)):
            try:
                new = set_shape(model, first, [size, *array.shape[1:]])
            except dynmsg.LossError:
                continue
            followed.append(name)
            try:
                assert_follows(model, new, [feeds, other] * 3 + [feeds], 2e-3)
            except Exception as error:
                wrong.append((name, size, str(error)[:200]))
    assert wrong == []
    assert len(set(followed)) > 400


def test_extract_declares_the_true_type_of_every_ops_result_or_refuses(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx.shape_inference", None)  # So the same rules must give the shapes.
    declared, wrong = 0, []
    for name, model, feeds in cases_that_run():
        expected = answers(model, feeds)
        bare = dynmsg.edit(model, "graph.value_info = []", "graph.output = []")
        try:
            new = extract(bare, list(expected))
        except dynmsg.MissingExtraError:
            continue
        declared += 1
        for info, old, array in zip(new.graph.output, model.graph.output, expected.values(), strict=True):
            tensor = info.type.tensor_type
            sizes = [dim.dim_value if dim.hasDimValue() else None for dim in tensor.shape.dim]
            fits = len(sizes) == array.ndim and all(a in (None, b) for a, b in zip(sizes, array.shape, strict=True))
            if not fits or tensor.elem_type != old.type.tensor_type.elem_type:
                wrong.append((name, sizes, array.shape))
    assert wrong == []
    assert declared > 600


def parsed(text, opset=17):
    return ours(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{text}'))


def random_feeds(model, seed):
    random = np.random.default_rng(seed)
    inputs = summary(model)["inputs"]
    return {end["name"]: random.random(end["shape"], "float32") if end["shape"] else np.array(True) for end in inputs}


FOLLOWED = {
    "flattening": "g (float[B,2,3] x) => (float[B,6] y) <int64[2] s = {B, 6}> { y = Reshape (x, s) }",
    "flattening to the rest": "g (float[B,2,3] x) => (float[B,6] y) <int64[2] s = {B, -1}> { y = Reshape (x, s) }",
    "a Constant's shape": """g (float[B,6] x) => (float[B,2,3] y) {
        s = Constant <value_ints = [B, 2, 3]> ()  y = Reshape (x, s) }""",
    "a shape that a weight shares": """g (float[B,6] x) => (float[B,2,3] y, float[B,2,3] z)
        <int64[3] s = {B, 2, 3}, int64[1] n = {SIX}> {
        y = Reshape (x, s)  c = ConstantOfShape (n)  z = Reshape (c, s) }""",
    "rows for a product": """g (float[B,3,2] x) => (float[B,3,2] y)
        <int64[2] s = {-1, 2}, int64[3] t = {B, 3, 2}, float[2,2] w = {1, 2, 3, 4}> {
        a = Reshape (x, s)  b = MatMul (a, w)  y = Reshape (b, t) }""",
    "heads of attention": """g (float[B,3,4] x) => (float[B,3,4] y)
        <int64[3] s = {3, TWO, 2}, int64[3] t = {3, B, 4}> {
        a = Transpose <perm = [1, 0, 2]> (x)  b = Reshape (a, s)  q = Transpose <perm = [1, 0, 2]> (b)
        k = Transpose <perm = [1, 2, 0]> (b)  c = MatMul (q, k)  d = Softmax (c)  e = MatMul (d, q)
        f = Transpose <perm = [1, 0, 2]> (e)  h = Reshape (f, t)  y = Transpose <perm = [1, 0, 2]> (h) }""",
    "a computed shape": """g (float[B,2,3] x) => (float[B,6] y)
        <int64 zero = {0}, int64[1] axes = {0}, int64[1] rest = {-1}> {
        s = Shape (x)  n = Gather (s, zero)  v = Unsqueeze (n, axes)
        t = Concat <axis = 0> (v, rest)  y = Reshape (x, t) }""",
    "two inputs that are joined": "g (float[B,2] x, float[B,3] z) => (float[B,5] y) { y = Concat <axis = 1> (x, z) }",
    "a branch": """g (float[B,2,3] x, bool c) => (float[B,6] y) <int64[2] s = {B, 6}> { y = If (c) <
        then_branch = t () => (float[B,6] a) { a = Reshape (x, s) },
        else_branch = e () => (float[B,6] b) { b = Flatten (x) } > }""",
    "a loop": """g (float[B,6] x) => (float[B,6] y, float[3,B,2,3] z) <int64 n = {3}, bool go = {1}> {
        y, z = Loop (n, go, x) <
        body = b (int64 i, bool c, float[B,6] v) => (bool d, float[B,6] w, float[B,2,3] r) <int64[3] s = {B, 2, 3}> {
        d = Identity (c)  w = Add (v, x)  r = Reshape (w, s) } > }""",
    "a scan": """g (float[B,3,2] x) => (float[B,2] y, float[3,B,2] z) <int64[2] s = {B, 2}, int64[1] axes = {1}> {
        first = ReduceSum <keepdims = 0> (x, axes)
        y, z = Scan (first, x) <num_scan_inputs = 1, scan_input_axes = [1],
        body = b (float[B,2] v, float[B,2] r) => (float[B,2] w, float[B,2] o) {
        w = Add (v, r)  o = Reshape (w, s) } > }""",
    "a function": """g (float[B,2,3] x) => (float[B,6] y) { y = local.Flat (x) }
        <domain: "local", opset_import: ["": 17]>
        Flat (i) => (o) { s = Constant <value_ints = [B, 6]> ()  o = Reshape (i, s) }""",
}
REFUSED = {
    "a mean over the batch": "g (float[B,2] x) => (float[1,2] y) { y = ReduceMean <axes = [0]> (x) }",
    "a softmax over the batch": "g (float[B,2] x) => (float[B,2] y) { y = Softmax <axis = 0> (x) }",
    "a token for the old size": """g (float[B,2,3] x) => (float[B,3,3] y) <int64[3] s = {B, 1, 3}> {
        t = ConstantOfShape (s)  y = Concat <axis = 1> (t, x) }""",
    "dividing by the batch size": """g (float[B,2] x) => (float[B,2] y) {
        s = Shape <end = 1> (x)  n = Cast <to = 1> (s)  y = Div (x, n) }""",
    "examples that meet": "g (float[B,2] x) => (float[B,B] y) { t = Transpose (x)  y = MatMul (x, t) }",
    "interleaving": """g (float[B,3,2] x) => (float[THREE,2] y) <int64[2] s = {-1, 2}> {
        a = Transpose <perm = [1, 0, 2]> (x)  b = Reshape (a, s)  y = Softmax (b) }""",
    "a squeeze of all": "g (float[B,2,1] x) => (float[?] y) { y = Squeeze (x) }",
    "an op of another domain": "g (float[B,2] x) => (float[B,2] y) { y = local.Unknown (x) }",
    "a state for the old size": """g (float[B,2] x) => (float[B,2] y)
        <int64 n = {3}, bool go = {1}, int64[2] s = {B, 2}> {
        zeros = ConstantOfShape (s)
        y = Loop (n, go, zeros) <body = b (int64 i, bool c, float[B,2] v) => (bool d, float[B,2] w) {
        d = Identity (c)  w = Add (v, x) } > }""",
}


def with_batch(text, size):
    for word, factor in {"B": 1, "TWO": 2, "THREE": 3, "SIX": 6}.items():
        text = re.sub(rf"\b{word}\b", str(size * factor), text)
    return parsed(text)


@pytest.mark.parametrize("old", [1, 2])
@pytest.mark.parametrize("is_free", [True, False])
@pytest.mark.parametrize("name", FOLLOWED)
def test_a_batch_size_is_followed(name, old, is_free):
    model = with_batch(FOLLOWED[name], old)
    new = set_shape(model, "x", ["N" if is_free else 3 * old, *shapes_of(model, "inputs")["x"][1:]])
    onnx.checker.check_model(new.toByteArray(), full_check=True)
    assert_follows(model, new, [random_feeds(model, seed) for seed in range(3)])


@pytest.mark.parametrize("old", [1, 2])
@pytest.mark.parametrize("name", REFUSED)
def test_what_depends_on_the_batch_size_is_refused(name, old):
    model = with_batch(REFUSED[name], old)
    with pytest.raises(dynmsg.LossError, match="another batch size"):
        set_shape(model, "x", ["N", *shapes_of(model, "inputs")["x"][1:]])


@pytest.mark.parametrize("name", ["bvlc_alexnet", "inception_v2", "resnet50", "shufflenet", "squeezenet"])
def test_the_classic_networks_take_any_batch(name):
    model = dynmsg.read(next(path for path in shipped_models() if path.name == f"light_{name}.onnx"))
    (image,) = shapes_of(model, "inputs")
    new = set_shape(model, image, "N,3,224,224")
    assert [shape[0] for shape in shapes_of(new, "outputs").values()] == ["N"]
    assert_follows(model, new, [random_feeds(model, seed) for seed in range(2)])


@pytest.mark.parametrize("name", ["magika", "ocr", "minilm"])
def test_an_exported_model_is_fixed_and_freed_again(name):
    model, feeds = dynmsg.read(exported(name)), feeds_for(name, 3)
    one = {key: array[:1] for key, array in feeds.items()}
    fixed = model
    for key, array in one.items():
        fixed = set_shape(fixed, key, array.shape)
    assert_same(answers(fixed, one), answers(model, one))
    free = fixed
    for key, array in feeds.items():
        free = set_shape(free, key, ["N", *array.shape[1:]])
    assert_same(answers(free, feeds), answers(model, feeds))


def test_a_transformer_whose_shapes_were_folded_into_constants_takes_any_batch(tmp_path):
    """Exporters and optimizers write a model with fixed sizes this way."""
    import onnxslim

    model, feeds = dynmsg.read(exported("minilm")), feeds_for("minilm", 3)
    fixed = set_shape(model, dims={"batch_size": 1, "sequence_length": 9})
    assert shapes_of(fixed, "outputs") == {"last_hidden_state": [1, 9, 384]}
    free = ours(onnxslim.slim(onnx.ModelProto.FromString(fixed.toByteArray())))
    assert "Shape" not in summary(free)["ops"]
    for key in feeds:
        free = set_shape(free, key, "N,9")
    assert_same(judged(free, feeds), answers(model, feeds), 1e-4)


def test_quantizing_at_run_time_mixes_the_examples_and_is_refused():
    fixed = set_shape(dynmsg.read(exported("quantized minilm")), dims={"batch_size": 1})
    with pytest.raises(dynmsg.LossError, match="DynamicQuantizeLinear"):
        set_shape(fixed, "input_ids", "N,sequence_length")
