"""The recipes change every place that they should, and no other."""

import json

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

import dynmsg
from dynmsg import tf
from dynmsg.tf import GraphDef, MetaGraphDef, OpList, SavedModel


def packed(message):
    return {"type_url": f"type.googleapis.com/{message.getDescriptor().full_name}", "value": dynmsg.encode(message)}


def serialized(*messages):
    return {"bytes_list": {"value": [dynmsg.encode(message) for message in messages]}}


def field(number, *parts):
    data = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return bytes([number << 3 | 2, len(data)]) + data


def colocated(*names):
    return {"_class": {"list": {"s": [f"loc:@{name}".encode() for name in names]}}}


def graph_naming(name):
    """Return a graph that has `name` wherever its node is meant, and "a.b" or the like wherever it is not."""
    own_node = [{"name": "a.b"}, {"name": "c", "input": ["a.b:output:0", "^a.b"], "attr": colocated("a.b")}]
    functions = [
        {"signature": {"name": "a.b"}, "node_def": own_node, "ret": {"y": "a.b:output:0"}},
        {"signature": {"input_arg": [{"name": "a.b"}]}, "node_def": [{"input": ["a.b"], "attr": colocated("a.b")}]},
        {
            "signature": {"name": "outward"},
            "node_def": [{"name": "inner", "attr": colocated(name)}],
            "arg_attr": {0: {"attr": colocated(name)}},
        },
    ]
    others = ["a.b/c", "a.b_1:0", "^a.bc", "c/a.b", "axb"]
    return GraphDef(
        node=[
            {"name": name, "op": "a.b", "attr": {"shared_name": {"s": b"a.b"}}},
            {"name": "a.b/c", "input": [name, f"{name}:12", f"^{name}", *others], "attr": colocated(name, "a.b/c")},
            {"name": "plain"},
        ],
        library={"function": functions},
        debug_info={"traces": {name: {}, "a.b@f": {}}, "name_to_trace_id": {f"{name}@": 1, "a.b@f": 2}},
    )


def meta_graph_naming(name):
    out = f"{name}:0"
    saver = tf.SaverDef(filename_tensor_name=out, save_tensor_name=out, restore_op_name=name)
    variable = tf.VariableDef(
        variable_name=out,
        initial_value_name=out,
        initializer_name=name,
        snapshot_name=out,
        save_slice_info_def={"full_name": "a.b"},
    )
    values = {"values": [out, "a.b/c:0"], "external_values": {out: "a.b/c:0", "a.b/c:1": out}}
    loop = tf.WhileContextDef(
        context_name="a.b",
        pivot_name=out,
        pivot_for_pred_name=out,
        pivot_for_body_name=out,
        loop_exit_names=[out],
        loop_enter_names=[out],
        maximum_iterations_name=out,
        values_def=values,
    )
    cond = tf.CondContextDef(pred_name=out, pivot_name=out, values_def=values, nested_contexts=[{"while_ctxt": loop}])
    runner = tf.QueueRunnerDef(queue_name=name, enqueue_op_name=[name], close_op_name=name, cancel_op_name=name)
    sparse = {"coo_sparse": {f"{part}_tensor_name": out for part in ("values", "indices", "dense_shape")}}
    asset = tf.AssetFileDef(tensor_info={"name": out}, filename="a.b")
    binding = field(1, out)
    old_signatures = field(1, field(1, field(2, binding))) + field(
        2, field(1, "a.b"), field(2, field(3, field(1, field(1, "a.b"), field(2, binding))))
    )
    variables = "variables trainable_variables local_variables model_variables metric_variables global_step"
    return MetaGraphDef(
        graph_def=graph_naming(name),
        saver_def=saver,
        signature_def={
            "a.b": {
                "inputs": {"a.b": {"name": out}, "sparse": sparse},
                "outputs": {"ragged": {"composite_tensor": {"components": [{"name": out}, sparse]}}},
            },
            "__saved_model_init_op": {"outputs": {"__saved_model_init_op": {"name": name}}},
        },
        asset_file_def=[asset],
        object_graph_def={"nodes": [{"constant": {"operation": name}}, {"variable": {"name": "a.b"}}]},
        collection_def={
            **dict.fromkeys([*variables.split(), "moving_average_variables"], serialized(variable)),
            "savers": serialized(saver),
            "queue_runners": serialized(runner),
            "cond_context": serialized(cond),
            "while_context": serialized(loop.toBuilder().addNestedContexts({"cond_ctxt": cond}).build()),
            "train_op": {"node_list": {"value": [name, out, "a.b/c"]}},
            "strings": {"bytes_list": {"value": [out.encode(), b"a.b/c:0", b"\xff:"]}},
            "numbers": {"int64_list": {"value": [1]}},
            "nothing": {},
            "saved_model_assets": {"any_list": {"value": [packed(asset)]}},
            "serving_graph": {"any_list": {"value": [packed(graph_naming(name))]}},
            "serving_signatures": {
                "any_list": {"value": [{"type_url": "/tensorflow.serving.Signatures", "value": old_signatures}]}
            },
            "serving_assets": {
                "any_list": {
                    "value": [
                        {"type_url": "/tensorflow.serving.AssetFile", "value": field(1, binding) + field(2, "a.b")}
                    ]
                }
            },
        },
    )


def saved_model_naming(name):
    return SavedModel(meta_graphs=[meta_graph_naming(name), {"graph_def": {"node": [{"name": "elsewhere"}]}}])


@pytest.mark.parametrize("make", [graph_naming, meta_graph_naming, saved_model_naming])
def test_rename_node_follows_every_reference_and_no_look_alike(make):
    assert tf.rename_node(make("a.b"), "a.b", "new/name") == make("new/name")


def test_rename_node_adds_no_empty_parts():
    assert tf.rename_node(MetaGraphDef(graph_def={"node": [{"name": "a"}]}), "a", "b") == MetaGraphDef(
        graph_def={"node": [{"name": "b"}]}
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("plane", "x", "the graph has no node 'plane'; did you mean plain"),
        ("a.b:0", "x", r"no node 'a\.b:0'; did you mean a\.b\?"),
        ("inner", "x", "that of the function 'outward' cannot be named"),
        ("a.b", "plain", "there is a node 'plain' already"),
        ("a.b", "a.b", "already"),
        *(("a.b", new, "not a valid name") for new in ["", "x:0", "^x", "_x", "a b", "é", "x\n"]),
        ("a.b", 3, "new: expected a str"),
    ],
)
def test_rename_node_refuses(old, new, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.rename_node(saved_model_naming("a.b"), old, new)


@pytest.mark.parametrize(
    "collection",
    [
        {"bytes_list": {"value": [b"input"]}},
        {"bytes_list": {"value": [b'{"feed": "input:0"}']}},
        {"any_list": {"value": [{"type_url": "/acme.Feeds", "value": field(1, "input") + field(6, "x")}]}},
    ],
)
def test_rename_node_is_a_guess_if_a_collection_that_it_cannot_read_may_name_it(collection):
    model = MetaGraphDef(graph_def={"node": [{"name": "input"}]}, collection_def={"mine": collection})
    with pytest.raises(dynmsg.LossError, match="the collection 'mine' may name the node"):
        tf.rename_node(model, "input", "x")
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning, match="may name the node"):
        assert tf.rename_node(model, "input", "x").collection_def == model.collection_def


def test_rename_node_names_a_damaged_collection():
    collections = {"variables": {"bytes_list": {"value": [b"\n\x09a"]}}}
    with pytest.raises(dynmsg.ParseError, match=r'collection_def\["variables"\]: expected serialized VariableDef'):
        tf.rename_node(MetaGraphDef(graph_def={"node": [{"name": "a"}]}, collection_def=collections), "a", "b")


def pinned(device):
    nodes = [{"name": "a", "device": device, "attr": colocated("b")}, {"name": "b"}]
    variable = {"device": device, "experimental_distributed_variable_components": [{"device": device}]}
    return MetaGraphDef(
        graph_def={"node": nodes, "library": {"function": [{"node_def": nodes}]}},
        object_graph_def={"nodes": [{"variable": variable}, {"resource": {"device": device}}, {"asset": {}}]},
    )


@pytest.mark.parametrize("device", ["/device:GPU:0", ""])
def test_clear_devices_reaches_functions_and_the_object_graph(device):
    before, after = pinned(device), pinned("")
    assert tf.clear_devices(before.graph_def) == after.graph_def
    assert tf.clear_devices(before) == after
    assert tf.clear_devices(SavedModel(meta_graphs=[before, before])) == SavedModel(meta_graphs=[after, after])


def keyed(key):
    """Return a meta graph with a signature `key`, and inside it a loaded model whose signature is "old"."""

    def children(**ids):
        return [{"local_name": name, "node_id": number} for name, number in ids.items()]

    signature_map = {"identifier": "signature_map"}
    return MetaGraphDef(
        signature_def={key: {"method_name": "m"}, "old_too": {}, "__saved_model_init_op": {}},
        object_graph_def={
            "nodes": [
                {"children": children(old=1, signatures=3)},
                {"children": children(signatures=2)},
                {"children": children(old=4), "user_object": signature_map},
                {"children": children(**{key: 4}, old_too=4), "user_object": signature_map},
                {"bare_concrete_function": {"concrete_function_name": "old"}},
            ]
        },
    )


def test_rename_signature_changes_both_places_and_no_inner_model():
    odd = 'new "$old" \\'
    assert tf.rename_signature(keyed("old"), "old", odd) == keyed(odd)
    before, after = (SavedModel(meta_graphs=[keyed(key), keyed("other")]) for key in ("old", "new"))
    assert tf.rename_signature(before, "old", "new") == after
    assert tf.rename_signature(MetaGraphDef(signature_def={"a": {}}), "a", "b") == MetaGraphDef(signature_def={"b": {}})


@pytest.mark.parametrize(
    ("model", "old", "new", "words"),
    [
        (keyed("old"), "olde", "x", "no signature 'olde': there are 'old', 'old_too'; did you mean old"),
        (keyed("old"), "old", "old_too", "there is a signature 'old_too' already"),
        (keyed("old"), "old", "", "cannot be empty"),
        (keyed("old"), "__saved_model_init_op", "x", "reserved"),
        (keyed("old"), "old", "__saved_model_train_op", "reserved"),
        (GraphDef(), "old", "x", "this GraphDef has none"),
    ],
)
def test_rename_signature_refuses(model, old, new, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.rename_signature(model, old, new)


def test_signatures_are_plain_values():
    shape = {"dim": [{"size": -1}, {"size": 4}]}
    state = {"tuple_value": {"values": [{"tensor_shape_value": shape}, {"tensor_dtype_value": "DT_STRING"}]}}
    sparse = {"indices_tensor_name": "i:0", "values_tensor_name": "v:0", "dense_shape_tensor_name": "d:0"}
    inputs = {
        "dense": {"name": "x:0", "dtype": "DT_FLOAT", "tensor_shape": shape},
        "sparse": {"coo_sparse": sparse, "dtype": "DT_INT64", "tensor_shape": {"unknown_rank": True}},
        "ragged": {"composite_tensor": {"type_spec": {"type_state": state}, "components": [{"name": "r:0"}]}},
    }
    signature = {"inputs": inputs, "outputs": {"y": {"name": "y:0", "dtype": "DT_FLOAT_REF"}}, "method_name": "m"}
    model = SavedModel(meta_graphs=[{"meta_info_def": {"tags": ["serve"]}, "signature_def": {"s": signature}}, {}])
    described = {
        "method": "m",
        "inputs": {
            "dense": {"name": "x:0", "dtype": "DT_FLOAT", "shape": [-1, 4]},
            "sparse": {"name": None, "dtype": "DT_INT64", "shape": None, "components": ["i:0", "v:0", "d:0"]},
            "ragged": {"name": None, "dtype": "DT_STRING", "shape": [-1, 4], "components": ["r:0"]},
        },
        "outputs": {"y": {"name": "y:0", "dtype": "DT_FLOAT_REF", "shape": []}},
    }
    expected = [{"tags": ["serve"], "signatures": {"s": described}}, {"tags": [], "signatures": {}}]
    assert json.loads(json.dumps(tf.signatures(model))) == expected
    assert tf.signatures(GraphDef()) == []


DEFAULTS = {"flip": {"b": False}, "sizes": {"list": {}}, "bias": {"f": 0.0}}
ATTRS = [{"name": "T"}, *({"name": name, "default_value": value} for name, value in DEFAULTS.items())]
OPS = OpList(op=[{"name": "Mul", "attr": ATTRS}, {"name": "Shadowed", "attr": ATTRS}])


def graph_with(defaults):
    nodes = [
        {"op": "Mul", "attr": {"T": {}, "_hint": {"b": False}, **defaults}},
        {"op": "Mul", "attr": {"flip": {"b": True}, "sizes": {"placeholder": "sizes"}, "bias": {"f": -0.0}}},
        {"op": "Unlisted", "attr": DEFAULTS},
        {"op": "Shadowed", "attr": DEFAULTS},
    ]
    return GraphDef(node=nodes, library={"function": [{"signature": {"name": "Shadowed"}, "node_def": nodes}]})


def test_strip_default_attrs_takes_the_given_op_list_or_the_models_own():
    assert tf.strip_default_attrs(graph_with(DEFAULTS), ops=OPS) == graph_with({})
    before = MetaGraphDef(graph_def=graph_with(DEFAULTS), meta_info_def={"stripped_op_list": OPS})
    after = {"graph_def": graph_with({}), "meta_info_def": {"stripped_op_list": OPS, "stripped_default_attrs": True}}
    assert tf.strip_default_attrs(SavedModel(meta_graphs=[before])) == SavedModel(meta_graphs=[after])
    assert tf.strip_default_attrs(before, ops=OpList(op=[{"name": "Other"}])).graph_def == before.graph_def


@pytest.mark.parametrize(
    ("ops", "words"),
    [(OpList(), "op list is empty"), (GraphDef(), "TensorFlow's OpList")],
)
def test_strip_default_attrs_needs_an_op_list(ops, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.strip_default_attrs(graph_with(DEFAULTS), ops=ops)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (OPS, r"expected TensorFlow's GraphDef, MetaGraphDef or SavedModel, got tensorflow\.OpList"),
        (GraphDef.newBuilder(), r"call build\(\)"),
        (SavedModel(), "has no meta graphs"),
    ],
)
def test_only_a_model_is_taken(model, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.clear_devices(model)


def test_a_model_of_an_older_schema_is_edited_even_where_that_has_no_fields():
    file = FileDescriptorProto(name="old.proto", package="tensorflow", message_type=[{"name": "MetaGraphDef"}])
    Old = dynmsg.load(FileDescriptorSet(file=[file]))["tensorflow.MetaGraphDef"]
    cleared = tf.clear_devices(Old.parseFrom(pinned("/device:GPU:0").toByteArray()))
    assert type(cleared) is Old
    assert MetaGraphDef.parseFrom(cleared.toByteArray()) == pinned("")


def test_unknown_fields_stay():
    unknown = b"\x98\x06\x01"
    node = tf.NodeDef.parseFrom(tf.NodeDef(name="a", op="Mul", device="d", attr=DEFAULTS).toByteArray() + unknown)
    graph = GraphDef.parseFrom(GraphDef(node=[node]).toByteArray() + unknown)
    edited = tf.strip_default_attrs(tf.rename_node(tf.clear_devices(graph), "a", "b"), ops=OPS)
    assert edited.toByteArray() == field(1, tf.NodeDef(name="b", op="Mul").toByteArray(), unknown) + unknown
