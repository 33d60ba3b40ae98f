"""TensorFlow gives the same answers after `freeze`, new keys and new weights, through both of its loaders."""

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from loaders import INPUTS, OUTPUTS, run_graph, run_v1, run_v2, strict_session, v1
from running import run, snapshot

import dynmsg
import dynmsg.tf

X, IDS = np.float32([[1, 2, 3], [0, -1, 4]]).tolist(), [[0, 2], [4, 1]]


def assert_close(outputs, expected):
    assert sorted(outputs) == sorted(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(outputs[name], values, 1e-5, 1e-6, err_msg=name)


def keras_model(folder, build):
    tf.keras.utils.set_random_seed(0)
    x, ids = tf.keras.Input([3], name="x"), tf.keras.Input([2], dtype="int32", name="ids")
    outputs = build(tf.keras.layers, x, ids)
    tf.keras.Model({"x": x, "ids": ids}, outputs).export(str(folder), verbose=False)


def layers(folder):
    def build(layers, x, ids):
        words = layers.Flatten()(layers.Embedding(5, 4)(ids))
        hidden = layers.Dropout(0.5)(layers.BatchNormalization()(layers.Dense(4, "relu")(x)))
        return {"b": layers.Dense(2)(layers.Concatenate()([words, hidden])), "d": layers.Dense(3)(hidden), "f": words}

    keras_model(folder, build)


def recurrent(folder):
    def build(layers, x, ids):
        states = layers.Bidirectional(layers.GRU(3, return_sequences=True))(layers.Embedding(5, 4)(ids))
        return {"b": layers.LSTM(2)(states), "d": layers.Dense(3)(x)}

    keras_model(folder, build)


def module(folder, jit_compile=False):
    model = tf.Module()
    model.w, model.table = tf.Variable([2.0, 3.0, 4.0], name="w"), tf.Variable(np.float32(np.arange(10).reshape(5, 2)))
    model.steps, model.label = tf.Variable(3), tf.Variable("yes")

    @tf.function(jit_compile=jit_compile)
    def scaled(value):
        return value * model.w

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x"), tf.TensorSpec([None, 2], tf.int32, name="ids")])
    def serve(x, ids):
        tf.debugging.assert_all_finite(x, "x")
        tf.debugging.assert_non_negative(ids)
        for step in tf.range(model.steps):
            x = scaled(x) if step % 2 == 0 else x + model.w[0]
        chosen = tf.switch_case(ids[0, 0], [lambda: tf.gather(model.table, ids), lambda: tf.zeros([2, 2, 2])])
        size = tf.cast(
            tf.raw_ops.VariableShape(input=model.table.handle)[0] + tf.strings.length(model.label), tf.float32
        )
        return {"b": x, "d": chosen * size, "f": tf.gather_nd(model.table, ids % 2), "w": model.w}

    tf.saved_model.save(model, str(folder), serve)


def loaded_again(folder):
    module(folder.with_name("inner"))
    inner = tf.saved_model.load(str(folder.with_name("inner")))
    tf.saved_model.save(inner, str(folder), inner.signatures)


def first_version(folder):
    """It has both kinds of variable and a partitioned one, inside old loops and branches."""
    v1.disable_control_flow_v2()
    with v1.Session(graph=tf.Graph()) as session:
        x, ids = v1.placeholder(tf.float32, [None, 3], "in"), v1.placeholder(tf.int32, [None, 2], "x")
        w, bias = tf.Variable([2.0, 3.0, 4.0], name="w"), v1.Variable([1.0, 2.0, 3.0], name="b", use_resource=False)
        table = v1.get_variable("table", [5, 2], partitioner=v1.fixed_size_partitioner(2))
        looped = tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * w + bias + tf.gather(w, i)), (0, x))[1]
        outputs = {
            "b": tf.cond(x[0, 0] > 0, lambda: looped * w, lambda: x + bias),
            "d": tf.nn.embedding_lookup(table, ids),
        }
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x, "ids": ids}, outputs)
    v1.enable_control_flow_v2()


MODELS = {
    "layers": layers,
    "recurrent": recurrent,
    "module": module,
    "compiled": lambda folder: module(folder, jit_compile=True),
    "loaded again": loaded_again,
    "first version": first_version,
}


@pytest.fixture(scope="module", params=MODELS)
def saved(request, tmp_path_factory):
    """A model's folder, and its answers."""
    folder = tmp_path_factory.mktemp("saved") / "model"
    MODELS[request.param](folder)
    assert dynmsg.tf.check(folder) == []
    return folder, run_v1(folder, "serving_default", {"x": X, "ids": IDS})


def assert_both_loaders(folder, feeds, expected):
    assert dynmsg.tf.check(folder) == []
    assert_close(run_v1(folder, "serving_default", feeds), expected)
    assert_close(run_v2(folder, "serving_default", feeds), expected)


def test_a_frozen_graph_answers_alike(saved, tmp_path):
    folder, expected = saved
    run("tf", "freeze", folder, "-o", tmp_path / "frozen.pb")
    graph = dynmsg.read(tmp_path / "frozen.pb")
    assert dynmsg.tf.check(graph) == []
    assert not dynmsg.select(graph, '..(tensorflow.NodeDef)[op =~ "Variable|VarHandle|Resource"]')
    outputs = run_graph(graph, {"x:0": X, "ids:0": IDS}, [f"{name}:0" for name in expected])
    assert_close({name.removesuffix(":0"): values for name, values in outputs.items()}, expected)

    definition = dynmsg.to_protobuf(graph, v1.GraphDef)
    wrapped = v1.wrap_function(lambda: tf.import_graph_def(definition, name=""), [])
    function = wrapped.prune(["x:0", "ids:0"], {name: f"{name}:0" for name in expected})
    assert_close(function(tf.constant(X), tf.constant(IDS)), expected)


@pytest.mark.parametrize("new", ["a", "c", "e", "Z z/1"])
def test_an_output_keeps_its_values_under_a_new_key(saved, new, tmp_path):
    folder, expected = saved
    run("tf", "rename-output", folder, "d", new, "-o", tmp_path / "new")
    renamed = {new if name == "d" else name: values for name, values in expected.items()}
    assert_both_loaders(tmp_path / "new", {"x": X, "ids": IDS}, renamed)
    run("tf", "rename-output", tmp_path / "new", new, "d", "-i")
    assert dynmsg.tf.diff(folder, tmp_path / "new") == []


@pytest.mark.parametrize("new", ["a", "z", "Image_1", "_x"])
def test_an_input_takes_its_values_under_a_new_key(saved, new, tmp_path):
    folder, expected = saved
    run("tf", "rename-input", folder, "x", new, "-o", tmp_path / "new")
    assert_both_loaders(tmp_path / "new", {new: X, "ids": IDS}, expected)


def test_a_renamed_model_can_be_saved_again_reshaped_and_frozen(tmp_path):
    layers(tmp_path / "model")
    expected = run_v2(tmp_path / "model", "serving_default", {"x": X, "ids": IDS})
    expected["z"] = expected.pop("b")
    renamed = dynmsg.tf.rename_output(dynmsg.tf.rename_input(tmp_path / "model", "x", "a"), "b", "z")
    dynmsg.tf.set_shape(renamed, "a", "2,3").save(tmp_path / "new")
    loaded = tf.saved_model.load(str(tmp_path / "new"))
    assert loaded.signatures["serving_default"].structured_input_signature[1]["a"].shape == [2, 3]
    tf.saved_model.save(loaded, str(tmp_path / "again"), loaded.signatures)
    assert_both_loaders(tmp_path / "again", {"a": X, "ids": IDS}, expected)
    frozen = run_graph(dynmsg.tf.freeze(tmp_path / "new"), {"a:0": X, "ids:0": IDS}, ["z:0"])
    assert_close(frozen, {"z:0": expected["z"]})


def test_keys_change_in_a_model_with_assets_and_several_signatures(folder):
    run("tf", "rename-input", folder, "word", "a_word", "-i")
    run("tf", "rename-output", folder, "y", "a", "-i")
    feeds = {"x": INPUTS["x"], "a_word": INPUTS["word"]}
    assert_both_loaders(folder, feeds, {"a": OUTPUTS["y"], "index": OUTPUTS["index"]})


@pytest.mark.parametrize("format", ["safetensors", "npz"])
def test_weights_go_out_and_come_in(saved, format, tmp_path):
    folder, expected = saved
    file = tmp_path / f"weights.{format}"
    run("tf", "variables", folder, "-o", file)
    arrays = safetensors.numpy.load_file(file) if format == "safetensors" else dict(np.load(file))
    reader = tf.train.load_checkpoint(str(folder / "variables" / "variables"))
    keys = [key for key, dtype in reader.get_variable_to_dtype_map().items() if dtype != tf.string]
    assert sorted(arrays) == sorted(keys)
    for key in keys:
        np.testing.assert_array_equal(arrays[key], reader.get_tensor(key), strict=True)

    np.savez(tmp_path / "half.npz", **{key: array / 2 for key, array in arrays.items() if array.dtype == np.float32})
    run("tf", "set-weights", folder, tmp_path / "half.npz", "-o", tmp_path / "half")
    loaded = tf.saved_model.load(str(tmp_path / "half"))
    if hasattr(loaded, "graph"):  # It is of the first version, so its variables cannot be assigned here.
        halved = run_v1(tmp_path / "half", "serving_default", {"x": X, "ids": IDS})
        np.testing.assert_allclose(halved["d"], np.divide(expected["d"], 2))
    else:
        loaded = tf.saved_model.load(str(folder))  # It owns the variables, so it must outlive the call.
        signature = loaded.signatures["serving_default"]
        for variable in signature.variables:
            if variable.dtype == tf.float32:
                variable.assign(variable / 2)
        halved = signature(x=tf.constant(X), ids=tf.constant(IDS))
    assert_both_loaders(tmp_path / "half", {"x": X, "ids": IDS}, halved)
    run("tf", "set-weights", tmp_path / "half", file, "-i")
    assert_both_loaders(tmp_path / "half", {"x": X, "ids": IDS}, expected)


def test_a_scope_is_renamed_in_a_saved_model(saved, tmp_path):
    folder, expected = saved
    run("tf", "rename-variable", folder, "--regex", "^", "student/", "-o", tmp_path / "new")
    assert_both_loaders(tmp_path / "new", {"x": X, "ids": IDS}, expected)


def test_what_a_graph_alone_cannot_hold_is_refused(folder, tmp_path, monkeypatch):
    model = tf.Module()
    model.count = tf.Variable(0.0)
    counting = tf.function(lambda x: {"y": tf.cond(x > 0, lambda: (model.count.assign_add(x), x)[1], lambda: x)})
    tf.saved_model.save(model, str(tmp_path / "counter"), counting.get_concrete_function(tf.TensorSpec([])))
    monkeypatch.chdir(tmp_path)
    before = snapshot()
    assert "table" in run("tf", "freeze", folder, "-o", "g.pb", status=2).stderr
    assert "assigns the variable" in run("tf", "freeze", "counter", "-o", "g.pb", status=2).stderr
    assert snapshot() == before


def test_a_training_checkpoint_is_frozen_and_loses_its_optimizer(tmp_path):
    prefix, small = str(tmp_path / "model.ckpt"), str(tmp_path / "small.ckpt")

    def network():
        x = v1.placeholder(tf.float32, [None, 3], "x")
        return tf.matmul(x, v1.get_variable("net/w", [3, 2], use_resource=False), name="y")

    with v1.Session(graph=tf.Graph()) as session:
        step = v1.train.AdamOptimizer().minimize(tf.reduce_sum(network()))
        session.run(v1.global_variables_initializer())
        session.run(step, {"x:0": X})
        expected = {"y:0": session.run("y:0", {"x:0": X})}
        v1.train.Saver().save(session, prefix)
    assert_close(run_graph(dynmsg.tf.freeze(f"{prefix}.meta", outputs="y"), {"x:0": X}, ["y:0"]), expected)
    assert "would no longer load" in run("tf", "drop-variables", prefix, "Adam|_power", "-i", status=2).stderr
    run("tf", "drop-variables", prefix, "Adam|_power", "-o", small)
    assert tf.train.list_variables(small) == [("net/w", [3, 2])]
    with strict_session() as session:
        network()
        v1.train.Saver().restore(session, small)
        assert_close({"y:0": session.run("y:0", {"x:0": X})}, expected)


def test_tensorflow_2_restores_a_checkpoint_without_its_optimizer(tmp_path):
    def objects(value):
        net, optimizer = tf.Module(), tf.Module()
        net.w, optimizer.step, optimizer.moment = tf.Variable(value), tf.Variable(value), tf.Variable(value)
        return tf.train.Checkpoint(net=net, optimizer=optimizer)

    objects(7.0).write(str(tmp_path / "all"))
    assert len(dynmsg.tf.drop_variables(tmp_path / "all", "^optimizer/", tmp_path / "small")) == 2
    restored = objects(0.0)
    restored.read(str(tmp_path / "small")).expect_partial()
    assert (float(restored.net.w), float(restored.optimizer.step)) == (7, 0)


@pytest.mark.filterwarnings("ignore:.*kept 4 variables")
@pytest.mark.parametrize("pattern", ["optimizer", "^optimizer/"])
def test_a_keras_model_keeps_the_weights_whose_keys_lie_below_its_optimizer(pattern, tmp_path):
    def network():
        return tf.keras.Sequential([tf.keras.Input([3]), tf.keras.layers.Dense(2), tf.keras.layers.Dense(1)])

    trained, fresh = network(), network()
    trained.compile("adam", "mse")
    trained.fit(np.float32(X), np.ones([2, 1]), verbose=0)
    tf.train.Checkpoint(model=trained, optimizer=trained.optimizer).write(str(tmp_path / "all"))
    assert len(dynmsg.tf.drop_variables(tmp_path / "all", pattern, tmp_path / "small")) == 10
    tf.train.Checkpoint(model=fresh).read(str(tmp_path / "small")).expect_partial()
    assert fresh(np.float32(X)).numpy().tolist() == trained(np.float32(X)).numpy().tolist()


def test_bfloat16_variables_open_in_the_safetensors_package(tmp_path):
    variable = tf.Variable([1.5, -2], dtype=tf.bfloat16)
    tf.train.Checkpoint(w=variable).write(str(tmp_path / "c"))
    dynmsg.tf.export_variables(tmp_path / "c", tmp_path / "w.safetensors", own_names=True)
    array = safetensors.numpy.load_file(tmp_path / "w.safetensors")["Variable"]
    assert (array.dtype.name, array.tolist()) == ("bfloat16", [1.5, -2])


BROKEN = {
    "cycle": 'node {name: "y" op: "Relu" input: "z" FLOAT} node {name: "z" op: "Relu" input: "y" FLOAT}',
    "wrong dtype": 'node {name: "y" op: "Const" attr {key: "dtype" value {type: DT_FLOAT}} DOUBLE}',
    "no reference": """node {name: "c" op: "Const" attr {key: "dtype" value {type: DT_DOUBLE}} DOUBLE}
        node {name: "y" op: "Assign" input: "c" input: "c" attr {key: "T" value {type: DT_DOUBLE}}}""",
}


@pytest.mark.parametrize("kind", BROKEN)
def test_what_check_finds_in_a_graph_does_not_run(kind):
    text = BROKEN[kind].replace(" FLOAT}", ' attr {key: "T" value {type: DT_FLOAT}}}')
    text = text.replace(" DOUBLE}", ' attr {key: "value" value {tensor {dtype: DT_DOUBLE double_val: 1}}}}')
    graph = dynmsg.decode(text, dynmsg.tf.GraphDef, format="text")
    assert [finding["kind"] for finding in dynmsg.tf.check(graph)] == [kind]
    with pytest.raises((ValueError, tf.errors.OpError)):
        run_graph(graph, {}, ["y:0"])
