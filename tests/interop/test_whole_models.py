"""Real TensorFlow judges the summaries, diffs, checks and surgery on a Keras export, a frozen graph and a loop."""

import numpy as np
import pytest
import tensorflow as tf
from loaders import INPUTS, OUTPUTS, run_graph, run_v1, run_v2, v1
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import dynmsg
from dynmsg import tf as ours

ONE, THREE = (np.random.default_rng(0).random([size, 6, 6, 2], "float32") for size in (1, 3))


def network(seed, activation="relu"):
    tf.keras.utils.set_random_seed(seed)
    layers, image = tf.keras.layers, tf.keras.Input([6, 6, 2], batch_size=1, name="image")
    features = layers.BatchNormalization()(layers.Conv2D(3, 3, activation=activation)(image))
    return tf.keras.Model(image, layers.Dense(4, activation="softmax")(layers.GlobalAveragePooling2D()(features)))


def export(model, folder):
    model.export(str(folder), verbose=False, input_signature=[tf.TensorSpec([1, 6, 6, 2], name="image")])
    return folder


def expected(images):
    return np.concatenate([network(0)(image[None]) for image in images])


@pytest.fixture(scope="module")
def keras_model(tmp_path_factory):
    return export(network(0), tmp_path_factory.mktemp("keras") / "model")


@pytest.fixture(scope="module")
def frozen():
    model = network(0)
    function = tf.function(lambda image: model(image)).get_concrete_function(tf.TensorSpec([1, 6, 6, 2]))
    graph = convert_variables_to_constants_v2(function).graph.as_graph_def(add_shapes=True)
    return ours.GraphDef.parseFrom(graph.SerializeToString())


@pytest.fixture(scope="module", params=["old control flow", "functions"])
def loop(request):
    """y is 8 (x + 1), and `other` has a branch that y does not need."""
    v1.disable_control_flow_v2() if request.param == "old control flow" else None
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [1, 2], "x")
        near = tf.constant(0.0, name="near")
        with v1.colocate_with(near), tf.control_dependencies([tf.debugging.assert_non_negative(x)]):
            start = tf.debugging.check_numerics(x + 1, "start", name="start")
        double = lambda i, v: (i + 1, tf.debugging.check_numerics(v * 2, "inside", name="inside"))  # noqa: E731
        tf.identity(tf.while_loop(lambda i, _: i < 3, double, (0, start), name="loop")[1], "y")
        tf.identity(tf.cond(tf.reduce_sum(x) > 0, lambda: x, lambda: -x), "other")
    v1.enable_control_flow_v2()
    return ours.GraphDef.parseFrom(graph.as_graph_def(add_shapes=True).SerializeToString())


def assert_both_loaders_give(folder, images):
    assert ours.check(folder) == []
    for run in (run_v1, run_v2):
        np.testing.assert_allclose(
            run(folder, "serving_default", {"image": images})["output_0"], expected(images), 1e-4
        )


def saved(source, recipe, target):
    dynmsg.open(source).apply(recipe).save(target)
    return target


def test_mobilenet_exported_twice_differs_only_in_a_key_and_has_the_parameters_that_keras_counts(tmp_path):
    for name in ("a", "b"):
        tf.keras.utils.set_random_seed(0)
        model = tf.keras.applications.MobileNetV2(weights=None)
        model.export(str(tmp_path / name), verbose=False)
    assert dynmsg.read(tmp_path / "a") != dynmsg.read(tmp_path / "b")
    (change,) = ours.diff(tmp_path / "a", tmp_path / "b")  # Keras numbers an input that has no name.
    assert (change["part"], change["detail"][:14]) == ("signatures", "its key is now")
    summary = ours.summary(tmp_path / "a")
    assert summary["parameters"] == model.count_params()
    assert summary["ops"]["Conv2D"] == sum(type(layer) is tf.keras.layers.Conv2D for layer in model.layers)
    assert ours.check(tmp_path / "a") == []


def test_diff_tells_another_export_from_other_weights_and_another_structure(keras_model, tmp_path):
    def parts(name, model):
        return {change["part"] for change in ours.diff(keras_model, export(model, tmp_path / name))}

    assert parts("again", network(0)) == set()
    assert parts("seed", network(1)) == {"weights"}
    assert parts("tanh", network(0, "tanh")) == {"structure"}


def test_a_model_that_was_loaded_and_saved_again_has_the_same_weights(tf2_model, tmp_path):
    loaded = tf.saved_model.load(str(tf2_model))
    for name in ("a", "b"):
        tf.saved_model.save(loaded, str(tmp_path / name), dict(loaded.signatures))
    assert ours.diff(tmp_path / "a", tmp_path / "b") == []
    assert "weights" not in {change["part"] for change in ours.diff(tf2_model, tmp_path / "a")}


def test_sound_models_have_no_findings_even_on_tensorflows_own_ops(folder, frozen, loop):
    ops = dynmsg.read("descriptors/tensorflow_ops.binpb", ours.OpList)
    assert [ours.check(model, ops=ops) for model in (folder, frozen, loop)] == [[], [], []]


@pytest.mark.parametrize(
    "statement",
    [
        'del ..node[op == "Placeholder"]',
        'del ..function[signature.name =~ "__call__"]',
        '..node[name == "NoOp"].name = Const',
        '..node_def[op == "Const"].attr["value"].tensor[dtype == DT_FLOAT].tensor_content = abc',
        '..signature_def["serving_default"].outputs[*].name = gone:0',
        '..tensor.string_val[@ =~ "^variables/0/"] = gone',
    ],
)
def test_what_check_finds_does_stop_tensorflow(keras_model, tmp_path, statement):
    with dynmsg.allow("broken"), pytest.warns(dynmsg.DataWarning, match="after this edit"):
        dynmsg.open(keras_model).edit(statement).save(tmp_path / "m")
    assert ours.check(tmp_path / "m")
    with pytest.raises((ValueError, KeyError, tf.errors.OpError)):
        run_v1(tmp_path / "m", "serving_default", {"image": ONE})


@pytest.mark.parametrize("shape", ["?,6,6,2", "3,6,6,2"])
def test_both_loaders_take_a_new_batch_size(keras_model, tmp_path, shape):
    with pytest.raises(ValueError, match="Cannot feed"):
        run_v1(keras_model, "serving_default", {"image": THREE})
    with pytest.raises(TypeError):
        tf.saved_model.load(str(keras_model)).serve(THREE)
    folder = saved(keras_model, lambda model: ours.set_shape(model, "image", shape), tmp_path / "m")
    assert_both_loaders_give(folder, THREE)
    loaded = tf.saved_model.load(str(folder))
    np.testing.assert_allclose(loaded.serve(THREE), expected(THREE), 1e-4)
    assert ours.summary(folder)["outputs"][0]["shape"] == [-1, 4]


def test_a_batch_size_can_be_fixed_and_changed_again_in_models_with_loops(folder, recwarn):
    for shape in ("1,2", "2,2"):
        dynmsg.open(folder).apply(lambda model, shape=shape: ours.set_shape(model, "x", shape)).save()
    for run in (run_v1, run_v2):
        assert run(folder, "serving_default", INPUTS | {"x": INPUTS["x"] * 2})["y"] == OUTPUTS["y"] * 2


def test_graphs_take_a_new_batch_size(frozen, loop):
    result = run_graph(ours.set_shape(frozen, "image", "?,6,6,2"), {"image:0": THREE}, ["Identity:0"])
    np.testing.assert_allclose(result["Identity:0"], expected(THREE), 1e-4)
    assert run_graph(ours.set_shape(loop, "x", [2, 2]), {"x:0": [[0, 1]] * 2}, ["y:0"]) == {"y:0": [[8, 16]] * 2}


def test_two_extracted_halves_compute_the_whole(frozen):
    middle = dynmsg.get(frozen, "node[op == Mean].name")
    body, head = ours.extract(frozen, middle), ours.extract(frozen, "Identity", middle)
    features = run_graph(body, {"image:0": ONE}, [f"{middle}:0"])
    np.testing.assert_allclose(run_graph(head, features, ["Identity:0"])["Identity:0"], expected(ONE), 1e-4)


def test_extract_keeps_the_loop_the_control_input_and_the_colocation(loop):
    part = ours.extract(loop, ["y"])
    assert run_graph(part, {"x:0": [[0, 1]]}, ["y:0"]) == {"y:0": [[8, 16]]}
    with pytest.raises(tf.errors.InvalidArgumentError, match="assertion"):
        run_graph(part, {"x:0": [[-1, 1]]}, ["y:0"])
    assert not [each for each in part.library.function if each.signature.name.startswith("cond_")]
    assert run_graph(ours.extract(loop, "y", "start"), {"start:0": [[1, 3]]}, ["y:0"]) == {"y:0": [[8, 24]]}


def test_a_graph_of_a_keras_export_keeps_just_its_inference_functions(keras_model):
    graph = dynmsg.read(keras_model).meta_graphs[0].graph_def
    part = ours.extract(graph, "StatefulPartitionedCall")
    assert len(part.library.function) == 2 < len(graph.library.function)
    assert run_graph(part, {}, []) == {}


def test_bypass_computes_the_same(keras_model, frozen, loop, tmp_path):
    lean = ours.bypass(frozen, 'op == Identity and name != "Identity"')
    assert len(lean.node) < len(frozen.node)
    np.testing.assert_allclose(run_graph(lean, {"image:0": ONE}, ["Identity:0"])["Identity:0"], expected(ONE), 1e-4)
    lean = ours.bypass(loop, "op == CheckNumerics")
    assert run_graph(lean, {"x:0": [[0, np.inf]]}, ["y:0"]) == {"y:0": [[8, np.inf]]}
    folder = saved(keras_model, lambda model: ours.bypass(model, "op == Softmax"), tmp_path / "logits")
    for run in (run_v1, run_v2):
        logits = run(folder, "serving_default", {"image": ONE})["output_0"]
        np.testing.assert_allclose(tf.nn.softmax(logits), expected(ONE), 1e-4)


def test_each_node_is_either_refused_or_leaves_a_graph_that_runs(loop, recwarn):
    done = 0
    for node in (node for node in loop.node if node.name != "y"):
        try:
            lean = ours.bypass(loop, "name == $name", variables={"name": node.name})
        except (dynmsg.EditError, dynmsg.LossError):
            continue
        done += 1
        assert run_graph(lean, {"x:0": [[0, 1]]}, ["y:0"]) == {"y:0": [[8, 16]]}, node.name
    assert done >= 2


def test_variables_of_a_keras_export_are_renamed_and_defaults_stripped(keras_model, frozen, loop, tmp_path):
    ours.rename_variable(keras_model, "variables/0", "first", tmp_path / "m")
    assert_both_loaders_give(tmp_path / "m", ONE)
    result = run_graph(ours.strip_default_attrs(frozen), {"image:0": ONE}, ["Identity:0"])
    np.testing.assert_allclose(result["Identity:0"], expected(ONE), 1e-4)
    assert run_graph(ours.strip_default_attrs(loop), {"x:0": [[0, 1]]}, ["y:0"]) == {"y:0": [[8, 16]]}


def test_both_kinds_of_summary_are_read(tmp_path):
    with tf.summary.create_file_writer(str(tmp_path / "new")).as_default() as writer:
        tf.raw_ops.WriteScalarSummary(writer=writer._resource, step=1, tag="old", value=0.5)
        metadata = v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        tf.summary.write("loss", tf.constant(0.25), 2, metadata)
        tf.summary.write("note", tf.constant(3.0), 2)
        writer.flush()
    rows = [(row["run"], row["tag"], row["step"], row["value"]) for row in ours.scalars(tmp_path)]
    assert rows == [("new", "old", 1, 0.5), ("new", "loss", 2, 0.25)]
