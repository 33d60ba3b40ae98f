"""`dynmsg.onnx.check` finds what `onnx.checker` finds, and an edit is refused just if onnxruntime would refuse it."""

import numpy as np
import onnx
import pytest
from onnx_judges import IN_WHEELS, ON_THE_HUB, exported, node_cases, ours, session, shipped_models

import dynmsg
import dynmsg.onnx

SOUND = """
<ir_version: 10, opset_import: ["": 21, "local": 1], metadata_props: ["a": "b"]>
g (float[N,2] x, bool c) => (float[N,2] y) <float[2] w = {1, 2}> {
    [first] a = LeakyRelu <alpha = 0.1> (x)
    [second] b = local.Scale <by = 2.0> (a)
    [third] d = If (c) <
        then_branch = yes () => (float[N,2] t) { t = Add (b, w) },
        else_branch = no () => (float[N,2] e) { u = Neg (b)  e = Abs (u) }
    >
    [fourth] y = Concat <axis = 0> (d)
}
<domain: "local", opset_import: ["": 21]>
Scale <by> (i) => (o) { k = Constant <value_float: float = @by> ()  o = Mul (i, k) }
"""
THEN, ELSE, FUNCTION = "graph.node[2].attribute[0].g", "graph.node[2].attribute[1].g", "functions[0]"
W, X, Y = "graph.initializer[0]", "graph.input[0].type.tensor_type", "graph.output[0].type.tensor_type"
ALPHA = "graph.node[0].attribute[0]"
NO_BRANCH = "graph.node[2] = {op_type: Add, input: [b, w], output: [d]}"


def sparse(dims="[2]", indices="{dims: [1], data_type: INT64, int64_data: [1]}", values="dims: [1], float_data: [3]"):
    tensor = f"{{values: {{name: w, data_type: FLOAT, {values}}}, dims: {dims}, indices: {indices}}}"
    return ["del graph.initializer", f"graph.sparse_initializer += {tensor}"]


FAULTS = {
    "no IR version": ["del ir_version"],
    "a negative IR version": ["ir_version = -1"],
    "a later IR version": ["ir_version = 99"],
    "opsets before IR 3": ["ir_version = 2", NO_BRANCH],
    "a weight that is no input in IR 3": ["ir_version = 3", NO_BRANCH],
    "a data type before its IR version": ["graph.value_info += {name: z, type: {tensor_type: {elem_type: INT2}}}"],
    "a repeated key": ["metadata_props += {key: a, value: c}"],
    "no opset": ["del opset_import"],
    "no default opset": ["del opset_import[0]"],
    "no opset for a domain": ["del opset_import[1]"],
    "an opset out of range": ["opset_import[1].version = 99999999999"],
    "no graph": ["del graph"],
    "a graph without a name": ["del graph.name"],
    "an inner graph without a name": [f"del {THEN}.name"],
    "an input without a name": ["graph.input += {type: {tensor_type: {elem_type: FLOAT, shape: {}}}}"],
    "an input without a type": ["del graph.input[0].type"],
    "an input without a data type": [f"del {X}.elem_type"],
    "an input with an unknown data type": [f"{X}.elem_type = 99"],
    "an input without a shape": [f"del {X}.shape"],
    "an output without a type": ["del graph.output[0].type"],
    "an output without a data type": [f"{Y}.elem_type = UNDEFINED"],
    "an output without a shape": [f"del {Y}.shape"],
    "a sequence of nothing": ["graph.input += {name: s, type: {sequence_type: {}}}"],
    "a map without keys": ["graph.input += {name: s, type: {map_type: {value_type: {tensor_type: {elem_type: 1}}}}}"],
    "a repeated input": ["copy graph.input[0] to graph.input[1]"],
    "a repeated weight": ["graph.initializer += {name: w, data_type: FLOAT, dims: [2], float_data: [1, 2]}"],
    "a weight without a name": ["graph.initializer += {data_type: FLOAT, float_data: [1]}"],
    "a weight without a data type": [f"del {W}.data_type"],
    "a weight with an unknown data type": [f"{W}.data_type = 99"],
    "too few values": [f"del {W}.float_data[0]"],
    "no values": [f"del {W}.float_data"],
    "values in the wrong field": [f"del {W}.float_data", f"{W}.int32_data = [1, 2]"],
    "values in two fields": [f"{W}.raw_data = abcdefgh"],
    "too few bytes": [f"del {W}.float_data", f"{W}.raw_data = abcd"],
    "a negative size": [f"{W}.dims = [-2]"],
    "values for no elements": ["graph.initializer += {name: z, data_type: FLOAT, dims: [0], float_data: [1]}"],
    "raw strings": ["graph.initializer += {name: z, data_type: STRING, raw_data: abc}"],
    "a segment outside its tensor": [f"{W}.segment = {{begin: 0, end: 9}}"],
    "external data without a location": [f"del {W}.float_data", f"{W}.data_location = EXTERNAL"],
    "a sparse index out of range": sparse(indices="{dims: [1], data_type: INT64, int64_data: [5]}"),
    "sparse indices out of order": sparse(
        indices="{dims: [2], data_type: INT64, int64_data: [1, 0]}", values="dims: [2], float_data: [3, 4]"
    ),
    "sparse indices of INT32": sparse(indices="{dims: [1], data_type: INT32, int32_data: [1]}"),
    "too many sparse indices": sparse(indices="{dims: [2], data_type: INT64, int64_data: [0, 1]}"),
    "a sparse tensor without dims": sparse(dims="[]"),
    "a dangling input": ["graph.node[0].input[0] = nope"],
    "a dangling input inside a branch": [f"{THEN}.node[0].input[0] = nope"],
    "a dangling input in a function": [f"{FUNCTION}.node[1].input[0] = nope"],
    "the graph's value in a function": [f"{FUNCTION}.node[1].input[0] = x"],
    "another branch's value": [f"{THEN}.node[0].input[0] = u"],
    "a dangling output": ["graph.output[0].name = nope"],
    "an outer value as a branch's output": [f"{THEN}.output[0].name = b"],
    "a cycle": ["graph.node[0].input[0] = y"],
    "a cycle through a branch": [f"{THEN}.node[0].input[0] = y"],
    "nodes out of order": ["move graph.node[0] to graph.node[3]"],
    "nodes out of order in a branch": [f"move {ELSE}.node[0] to {ELSE}.node[1]"],
    "nodes out of order in a function": [f"move {FUNCTION}.node[0] to {FUNCTION}.node[1]"],
    "two nodes with one output": ["graph.node += {op_type: Neg, input: [x], output: [a]}"],
    "an output named as an input": ["graph.node += {op_type: Neg, input: [y], output: [x]}"],
    "an output named as a weight": ["graph.node += {op_type: Neg, input: [y], output: [w]}"],
    "a branch that hides an outer value": [f"{ELSE}.node[0].output[0] = a", f"{ELSE}.node[1].input[0] = a"],
    "no op": ["del graph.node[0].op_type"],
    "an unknown op": ["graph.node[0].op_type = LeakyRelax"],
    "an op of a later opset": ["graph.node += {op_type: Swish, input: [x], output: [z]}"],
    "a deprecated op": ["graph.node += {op_type: Upsample, input: [x, w], output: [z]}"],
    "an op of the runtime's own": ["graph.node += {op_type: SimplifiedLayerNormalization, input: [x, w], output: [z]}"],
    "a node with no inputs or outputs": ["graph.node += {op_type: Nothing, domain: local}"],
    "too many inputs": ["graph.node[0].input += x"],
    "too few inputs": [f"del {THEN}.node[0].input[1]"],
    "a needed input that is left out": [f'{THEN}.node[0].input[1] = ""'],
    "too many outputs": ["graph.node[0].output += z"],
    "two of three outputs": ["graph.node += {op_type: BatchNormalization, input: [x, w, w, w, w], output: [p, q]}"],
    "an unknown attribute": [f"{ALPHA}.name = beta"],
    "an attribute without a name": [f"del {ALPHA}.name"],
    "an attribute without a type": [f"del {ALPHA}.type"],
    "an attribute of another type": [f"{ALPHA} = {{name: alpha, type: INT, i: 1}}"],
    "a value of another type": [f"{ALPHA} = {{name: alpha, type: FLOAT, i: 1}}"],
    "an attribute with two values": [f"{ALPHA}.i = 1"],
    "a repeated attribute": ["graph.node[0].attribute += {name: alpha, type: FLOAT, f: 1}"],
    "a missing attribute": ["del graph.node[3].attribute"],
    "a branch without a graph": [f"del {THEN}"],
    "a reference to no attribute": [f"{FUNCTION}.node[0].attribute[0].ref_attr_name = other"],
    "a repeated attribute of a function": [f"{FUNCTION}.attribute += by"],
    "a default without a value": [f"{FUNCTION}.attribute_proto += {{name: t, type: TENSOR}}"],
    "a function without a name": ["functions += {domain: local, input: [i], output: [i]}"],
    "a function without a domain": ["functions += {name: Other, input: [i], output: [i]}"],
    "a function without an opset": [f"del {FUNCTION}.opset_import"],
    "a function of another opset": [f"{FUNCTION}.opset_import[0].version = 13"],
    "a repeated function": ["functions += {name: Scale, domain: local, input: [i], output: [i]}"],
    "a repeated input of a function": [f"{FUNCTION}.input += i"],
    "a repeated output of a function": [f"{FUNCTION}.output += o"],
    "a function that calls itself": [
        f"{FUNCTION}.opset_import += {{domain: local, version: 1}}",
        f"{FUNCTION}.node[1] = {{op_type: Scale, domain: local, input: [i], output: [o]}}",
    ],
}
# The runtime drops a tensor or a node that nothing uses. And it passes over a second field of values.
REFUSED_THOUGH_IT_RUNS = (
    "values for no elements",
    "raw strings",
    "a node with no inputs or outputs",
    "values in two fields",
)


def is_refused_by_checker(model):
    try:
        onnx.checker.check_model(model.toByteArray())
    except onnx.checker.ValidationError:
        return True
    return False


def runs(model):
    try:
        session(model).run(None, {"x": np.float32([[1, 2]]), "c": np.array(True)})
    except Exception:
        return False
    return True


def is_refused_as_an_edit(model, tmp_path):
    dynmsg.write(tmp_path / "m.onnx", ours(onnx.parser.parse_model(SOUND)))
    try:
        dynmsg.open(tmp_path / "m.onnx").replace(model).save()
    except dynmsg.LossError as error:
        return error.kind == "broken"
    return False


def test_the_model_without_faults_is_sound():
    model = ours(onnx.parser.parse_model(SOUND))
    assert (is_refused_by_checker(model), runs(model), dynmsg.onnx.check(model)) == (False, True, [])


@pytest.mark.parametrize("fault", FAULTS)
def test_what_the_checker_refuses_is_found_and_stops_an_edit_unless_it_runs(fault, tmp_path):
    model = dynmsg.edit(ours(onnx.parser.parse_model(SOUND)), *FAULTS[fault])
    assert is_refused_by_checker(model)
    assert dynmsg.onnx.check(model)
    assert is_refused_as_an_edit(model, tmp_path) == (fault in REFUSED_THOUGH_IT_RUNS or not runs(model))


def test_repeated_names_of_nodes_pass_the_checker_but_not_the_runtime(tmp_path):
    model = dynmsg.edit(ours(onnx.parser.parse_model(SOUND)), "graph.node[1].name = first")
    assert (is_refused_by_checker(model), runs(model), is_refused_as_an_edit(model, tmp_path)) == (False, False, True)


def test_text_that_is_not_utf8_is_found():
    data = onnx.parser.parse_model(SOUND).SerializeToString().replace(b"fourth", b"four\xff\xfe")
    model = dynmsg.onnx.ModelProto.parseFrom(data)
    assert is_refused_by_checker(model)
    assert [finding["kind"] for finding in dynmsg.onnx.check(model)] == ["not UTF-8"]


def test_the_models_that_onnx_ships_as_tests_have_no_findings():
    models = {path.name: path for path in shipped_models()} | {case.name: ours(case.model) for case in node_cases()}
    assert len(models) > 1500
    findings = {name: found for name, model in models.items() if (found := dynmsg.onnx.check(model))}
    assert {name: found for name, found in findings.items() if not is_refused_by_checker(models[name])} == {}


@pytest.mark.parametrize("name", [*IN_WHEELS, *ON_THE_HUB])
def test_models_that_others_exported_have_no_findings(name):
    assert dynmsg.onnx.check(exported(name)) == []
